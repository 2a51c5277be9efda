//! Runs one def on the VM, touching nothing, and says whether it kept its contract.
//!
//! The program's top level is replaced by a harness. It asks the driver which def to call and with what, calls a copy
//! of that def without a body, which checks only the parameters' types and `@pre`, and then the def itself. So
//! arguments that are refused at the door are never confused with a `@pre` that a recursive call breaks.

use std::sync::Arc;

use llmol_compiler::tree::{
    Args, Binding, Callee, Checked, Def, DefId, Expr, ForeignId, Position, Stmt, StmtKind, Target,
};
use llmol_compiler::{Contracts, TooLarge};
use llmol_vm::methods::{Effect, Signature};
use llmol_vm::{Ask, Failed, Failure, Json, Limit, Limits, Output, Program, RequestId, Status, Vm};
use serde::{Deserialize, Serialize};

/// What one run may use, unless [`Executor::with_limits`] says otherwise.
pub const LIMITS: Limits = Limits { steps: Some(1_000_000), memory: 64 << 20, depth: 10_000 };

/// No program can name it, since a namespace has no space in it.
const DRIVER: &str = "the harness.driver";

/// How a call of a def ended.
#[derive(Clone, Debug, PartialEq)]
pub enum Outcome {
    /// It returned this, and every contract on the way held.
    Returned(Json),
    /// The arguments do not pass its own types or `@pre`, so they show nothing about it.
    Refused(Failure),
    /// It raised a kind that its `@throws` lists.
    Threw(Failure),
    /// The arguments are a counterexample.
    Broke(Box<Breach>),
    Limit(Limit),
    /// It asked the world, by this method, and no answer was supplied.
    Inconclusive(String),
}

/// A broken contract, or a raise that the def does not declare.
#[derive(Clone, Debug, PartialEq, Serialize)]
pub struct Breach {
    /// `@pre` (a callee's), `@post`, `@type`, `@invariant`, `assert`, or `@throws` for any other raise.
    pub contract: String,
    /// The clause or the type; the message of an `assert`; the kind of any other raise.
    pub clause: String,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub source: Option<String>,
    /// The def in which it happened, which may be a callee.
    pub def: String,
    pub line: u32,
    /// Only in a module.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub file: Option<String>,
    /// The line of the def under test that it happened on, or beneath.
    #[serde(skip)]
    pub entry_line: u32,
    pub error: Failure,
}

/// Answers what a def asks of the world, or declines to.
pub type Answers<'a> = &'a mut dyn FnMut(&Ask) -> Option<Result<Json, Failure>>;

/// A program, compiled once for any number of runs on any number of threads.
#[derive(Clone)]
pub struct Executor {
    program: Arc<Program>,
    throws: Arc<[Vec<Box<str>>]>,
    limits: Limits,
}

impl Executor {
    /// `checked` has no errors and no holes.
    pub fn new(checked: &Checked) -> Result<Executor, TooLarge> {
        let throws = checked.defs.iter().map(|def| def.throws.clone().unwrap_or_default()).collect();
        let program = Arc::new(llmol_compiler::emit(&with_harness(checked), Contracts::Full)?);
        Ok(Executor { program, throws, limits: LIMITS })
    }

    pub fn with_limits(&self, limits: Limits) -> Executor {
        Executor { limits, ..self.clone() }
    }

    /// Calls `def` with an object of named arguments. Timers take no time, and what is printed is dropped.
    pub fn run(&self, def: DefId, args: &Json, input: &Json) -> Outcome {
        self.run_answering(def, args, input, &mut |_| None)
    }

    pub fn run_answering(&self, def: DefId, args: &Json, input: &Json, answers: Answers) -> Outcome {
        self.drive(def, args, input, answers, Stage::Running)
    }

    /// Whether the arguments pass the def's types and `@pre`. Its body does not run.
    pub fn admits(&self, def: DefId, args: &Json, input: &Json) -> bool {
        matches!(self.drive(def, args, input, &mut |_| None, Stage::AtTheDoor), Outcome::Returned(_))
    }

    fn drive(&self, def: DefId, args: &Json, input: &Json, answers: Answers, last: Stage) -> Outcome {
        let unusable = |why: llmol_vm::Refused| Outcome::Refused(Failure::new("InvalidArgument", why.to_string()));
        let mut vm = match Vm::new(self.program.clone(), input, self.limits) {
            Ok(vm) => vm,
            Err(why) => return unusable(why),
        };
        let (mut stage, mut agenda) = (Stage::Starting, Agenda::default());
        loop {
            let status = vm.run(u64::MAX);
            vm.outputs().for_each(|output| agenda.note(output));
            match status {
                Status::Paused => continue,
                Status::Waiting => {}
                Status::Done(Ok(value)) => return Outcome::Returned(value),
                Status::Done(Err(Failed { limit: Some(limit), .. })) => return Outcome::Limit(limit),
                Status::Done(Err(failed)) if stage != Stage::Running => return Outcome::Refused(failed.error),
                Status::Done(Err(failed)) => return self.judge(def, failed),
            }
            let Some((id, ask)) = agenda.next() else { return Outcome::Inconclusive("events.wait".to_owned()) };
            let answer = match &ask {
                Ask::Call(call) if *call.target == *DRIVER => match stage {
                    _ if stage == last => {
                        return Outcome::Returned(call.args.decode::<Told>().unwrap_or_default().value);
                    }
                    Stage::Starting => {
                        stage = Stage::AtTheDoor;
                        Ok(Json::encode(&(def.0, args)).expect("arguments are JSON"))
                    }
                    _ => {
                        stage = Stage::Running;
                        Ok(Json::null())
                    }
                },
                Ask::Timer { .. } | Ask::Throttle { .. } | Ask::Checkpoint { .. } => Ok(Json::null()),
                _ => match answers(&ask) {
                    Some(answer) => answer,
                    None => return Outcome::Inconclusive(method_of(&ask).to_owned()),
                },
            };
            match vm.deliver(id, answer) {
                Ok(()) => {}
                Err(why) if stage == Stage::AtTheDoor => return unusable(why),
                Err(_) => return Outcome::Inconclusive(method_of(&ask).to_owned()),
            }
        }
    }

    fn judge(&self, def: DefId, Failed { error, mut trace, .. }: Failed) -> Outcome {
        #[derive(Deserialize)]
        struct Violation {
            contract: String,
            clause: String,
            source: Option<String>,
        }
        let is_violation = error.kind == "ContractViolation";
        if !is_violation && self.throws[def.0 as usize].iter().any(|kind| **kind == error.kind) {
            return Outcome::Threw(error);
        }
        let (contract, clause, source) = match error.data.decode::<Violation>() {
            Ok(Violation { contract, clause, source }) if is_violation => (contract, clause, source),
            _ if error.kind == "AssertionError" => ("assert".to_owned(), error.message.clone(), None),
            _ => ("@throws".to_owned(), error.kind.clone(), None),
        };
        trace.retain(|frame| frame.line != HARNESS.line);
        let entry_line = trace.last().map_or(0, |frame| frame.line);
        let (def, line, file) = trace.into_iter().next().map(|at| (at.def, at.line, at.file)).unwrap_or_default();
        Outcome::Broke(Box::new(Breach { contract, clause, source, def, line, file, entry_line, error }))
    }
}

#[derive(Clone, Copy, PartialEq)]
enum Stage {
    Starting,
    AtTheDoor,
    Running,
}

/// The arguments of a call of the driver.
#[derive(Default, Deserialize)]
#[serde(default)]
struct Told {
    value: Json,
}

/// The open requests, on a clock that moves only when nothing but timers is left.
#[derive(Default)]
struct Agenda {
    now: u64,
    open: std::collections::BTreeMap<(u64, RequestId), Ask>,
    withdrawn: foldhash::HashSet<RequestId>,
}

impl Agenda {
    fn note(&mut self, output: Output) {
        match output {
            Output::Request(request) => {
                let microseconds = if let Ask::Timer { ms } = request.ask { (ms * 1e3) as u64 } else { 0 };
                self.open.insert((self.now.saturating_add(microseconds), request.id), request.ask);
            }
            Output::Withdraw(id) => drop(self.withdrawn.insert(id)),
            Output::Abandon(_) | Output::Event(_) => {}
        }
    }

    fn next(&mut self) -> Option<(RequestId, Ask)> {
        let mut due = std::iter::from_fn(|| self.open.pop_first());
        let ((at, id), ask) = due.find(|((_, id), _)| !self.withdrawn.remove(id))?;
        self.now = at;
        Some((id, ask))
    }
}

fn method_of(ask: &Ask) -> &str {
    match ask {
        Ask::Timer { .. } => "flow.sleep",
        Ask::Throttle { .. } => "flow.throttle",
        Ask::Now => "core.now",
        Ask::Random => "core.random",
        Ask::Uuid => "core.uuid",
        Ask::Checkpoint { .. } => "core.checkpoint",
        Ask::Answer { .. } => "events.wait",
        Ask::Approval { target, .. } => target,
        Ask::Call(call) => &call.target,
    }
}

/// Lines count from 1, so this one marks the harness in a trace.
const HARNESS: Position = Position { file: 0, line: 0, column: 0 };

fn with_harness(original: &Checked) -> Checked {
    let mut checked = Checked { main: Vec::new(), ..original.clone() };
    let [job, which, args, value] =
        ["job", "which", "args", "value"].map(|name| Binding { var: checked.add_var(name), keeps: None });
    let driver = Callee::Foreign(ForeignId(checked.foreign.len() as u32));
    let signature =
        Signature::new("harness.driver(value?: any) -> any", "Reports progress.").expect("it is well formed");
    checked.foreign.push(Arc::new(Signature { name: DRIVER.to_owned(), ..signature.effect(Effect::Read) }));

    let line = |kind| Stmt { at: HARNESS, kind };
    let call = |callee, args, bind: Option<Binding>| line(StmtKind::call(callee, args, bind.map(Target::Name)));
    let mut add = |def: Def| {
        checked.defs.push(def);
        DefId(checked.defs.len() as u32 - 1)
    };
    let cases = original.defs.iter().enumerate().map(|(id, def)| {
        let door = add(Def { body: Vec::new(), result_ty: None, post: Vec::new(), throws: None, ..def.clone() });
        // Without its `@throws`, an undeclared raise keeps its own kind and line.
        let entry = if def.throws.is_some() { add(Def { throws: None, ..def.clone() }) } else { DefId(id as u32) };
        let body = vec![
            call(Callee::Def(door), Args::Computed(Expr::Var(args.var)), None),
            call(driver, Args::of([]), None),
            call(Callee::Def(entry), Args::Computed(Expr::Var(args.var)), Some(value)),
            call(driver, Args::of([Expr::Var(value.var)]), None),
        ];
        (id.to_string().into(), body)
    });
    let dispatch = StmtKind::Match { on: Expr::Var(which.var), cases: cases.collect(), default: None };
    checked.main = vec![
        call(driver, Args::of([]), Some(job)),
        line(StmtKind::Let { target: Target::Unpack(vec![which, args]), value: Expr::Var(job.var), ty: None }),
        line(dispatch),
    ];
    checked
}
