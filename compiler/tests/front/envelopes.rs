//! `UnhandledResult` against a plain reference that iterates loops to a fixed point, on generated programs.

use std::collections::BTreeSet;

use crate::check;

/// Each statement is on a line of its own, and all are about one mutable name, `r`.
enum Statement {
    Bind(u32),
    Assign,
    Inspect,
    ReadValue,
    Return,
    Break,
    Continue,
    /// The condition inspects `r` on the way to the first body, the second, both or neither.
    If([bool; 2], [Vec<Statement>; 2]),
    Loop {
        endless: bool,
        body: Vec<Statement>,
    },
    Try([Vec<Statement>; 2]),
}

struct Generator {
    random: fastrand::Rng,
    lines: Vec<String>,
}

impl Generator {
    /// It has no dead code.
    fn body(&mut self, depth: u32, in_loop: bool) -> Vec<Statement> {
        let mut body = Vec::new();
        for _ in 0..self.random.u32(1..4) {
            body.push(self.statement(depth, in_loop));
            if Flow::default().block(&body, Some(BTreeSet::new())).is_none() {
                break;
            }
        }
        body
    }

    fn bodies(&mut self, [open, between]: [&str; 2], depth: u32, in_loop: bool) -> [Vec<Statement>; 2] {
        let bodies = [open, between].map(|line| {
            self.lines.push(line.to_owned());
            self.body(depth + 1, in_loop)
        });
        self.lines.push("]},".to_owned());
        bodies
    }

    fn statement(&mut self, depth: u32, in_loop: bool) -> Statement {
        let (statement, line) = match self.random.u32(..if depth < 3 { 16 } else { 10 }) {
            0..=2 => (Statement::Bind(self.lines.len() as u32 + 1), r#""call","target":"core.now","bind":"r""#),
            3 => (Statement::Assign, r#""let","name":"r","value":0"#),
            4 => (Statement::ReadValue, r#""assert","cond":"r.Value""#),
            5 => (Statement::Return, r#""return""#),
            6 if in_loop => (Statement::Break, r#""call","target":"flow.break""#),
            7 if in_loop => (Statement::Continue, r#""call","target":"flow.continue""#),
            6..=9 => (Statement::Inspect, r#""assert","cond":"r.IsSuccess""#),
            10..=12 => {
                let inspects = [self.random.bool(), self.random.bool()];
                let cond = match inspects {
                    [true, true] => "r.Error || input",
                    [true, false] => "input && r.IsSuccess",
                    [false, true] => "!(input && r.Error)",
                    [false, false] => "input",
                };
                let open = format!(r#"{{"op":"if","cond":"{cond}","then":["#);
                return Statement::If(inspects, self.bodies([&open, r#"],"else":["#], depth, in_loop));
            }
            13 => return Statement::Try(self.bodies([r#"{"op":"try","body":["#, r#"],"handler":["#], depth, in_loop)),
            _ => {
                let endless = self.random.bool();
                self.lines
                    .push(format!(r#"{{"op":"while","cond":"{}","body":["#, if endless { "true" } else { "input" }));
                let body = self.body(depth + 1, true);
                self.lines.push("]},".to_owned());
                return Statement::Loop { endless, body };
            }
        };
        self.lines.push(format!(r#"{{"op":{line}}},"#));
        statement
    }
}

/// The lines whose envelope `r` may hold uninspected; none where no path leads.
type State = Option<BTreeSet<u32>>;

fn join(a: State, b: State) -> State {
    a.into_iter().chain(b).reduce(|a, b| &a | &b)
}

#[derive(Default)]
struct Flow {
    bound: BTreeSet<u32>,
    inspected: BTreeSet<u32>,
    read_too_soon: BTreeSet<u32>,
    broken: State,
    continued: State,
    raised: State,
}

impl Flow {
    fn block(&mut self, block: &[Statement], state: State) -> State {
        block.iter().try_fold(state?, |held, statement| self.statement(statement, held))
    }

    fn statement(&mut self, statement: &Statement, held: BTreeSet<u32>) -> State {
        let (state, clear) = (Some(held.clone()), Some(BTreeSet::new()));
        self.raised = join(self.raised.take(), state.clone());
        match statement {
            Statement::Bind(line) => {
                self.bound.insert(*line);
                return Some([*line].into());
            }
            Statement::Assign => return clear,
            Statement::Inspect => {
                self.inspected.extend(held);
                return clear;
            }
            Statement::ReadValue => {
                self.read_too_soon.extend(held);
                return state;
            }
            Statement::If(inspects, bodies) => {
                self.inspected.extend(held.iter().filter(|_| inspects.contains(&true)));
                let [a, b] =
                    [0, 1].map(|arm| self.block(&bodies[arm], if inspects[arm] { &clear } else { &state }.clone()));
                return join(a, b);
            }
            Statement::Loop { endless, body } => return self.repeat(*endless, body, state),
            Statement::Try([body, handler]) => {
                let outer = self.raised.take();
                let (after, raised) = (self.block(body, state), std::mem::replace(&mut self.raised, outer));
                return join(after, self.block(handler, raised));
            }
            Statement::Break => self.broken = join(self.broken.take(), state),
            Statement::Continue => self.continued = join(self.continued.take(), state),
            Statement::Return => {}
        }
        None
    }

    fn repeat(&mut self, endless: bool, body: &[Statement], mut head: State) -> State {
        let outer = (self.broken.take(), self.continued.take());
        loop {
            let next = join(join(self.block(body, head.clone()), self.continued.take()), head.clone());
            if std::mem::replace(&mut head, next) == head {
                break;
            }
        }
        let after = join(self.broken.take(), head.filter(|_| !endless));
        (self.broken, self.continued) = outer;
        after
    }
}

#[test]
fn the_checker_agrees_with_the_reference() {
    for seed in 0..5000 {
        let first = r#"{"op":"let","name":"r","value":0,"mut":true}"#.to_owned();
        let mut generator = Generator { random: fastrand::Rng::with_seed(seed), lines: vec![first] };
        let (body, mut flow) = (generator.body(0, false), Flow::default());
        flow.block(&body, Some(BTreeSet::new()));
        let program = generator.lines.join("\n");

        let (ignored, early): (Vec<_>, Vec<_>) =
            check(&program).diagnostics.into_iter().partition(|it| it.pointer.ends_with("/bind"));
        let expected = &(&flow.bound - &flow.inspected) - &flow.read_too_soon;
        assert_eq!(ignored.iter().map(|it| it.line).collect::<BTreeSet<_>>(), expected, "seed {seed}\n{program}");
        assert_eq!(early.is_empty(), flow.read_too_soon.is_empty(), "seed {seed}\n{program}");
    }
}
