//! One def under test, cut out of its program and ready to run.

use std::sync::LazyLock;

use fastrand::Rng;
use foldhash::HashMap;
use llmol_compiler::tree::{Callee, Checked, Def, DefId, Expr, Stmt, StmtKind};
use llmol_compiler::{Catalogue, NoModules, Source};
use llmol_vm::{Ask, Json, Limits};

use crate::execute::{Executor, Outcome};

/// The def under test is the first of its slice.
pub(crate) const SUBJECT: DefId = DefId(0);

/// A generated case that needs more than this is set aside. Huge ints make many such cases, so it is tight.
const CASE_LIMITS: Limits = Limits { steps: Some(100_000), memory: 16 << 20, depth: 10_000 };

pub(crate) struct Subject {
    /// The def and those that it reaches, so that a run costs the same however large the program is.
    pub slice: Checked,
    pub executor: Executor,
}

impl Subject {
    /// Fails with the reason why the def cannot be run.
    pub fn new(checked: &Checked, def: Def, id: DefId) -> Result<Subject, String> {
        let slice = slice(checked, def, id);
        let mut hole = None;
        for_each_statement(&slice, |statement| {
            if let StmtKind::Hole(name) = &statement.kind {
                hole.get_or_insert(name);
            }
        });
        for_each_expr(&slice, |expr| {
            if let Expr::Hole(name) = expr {
                hole.get_or_insert(name);
            }
        });
        if let Some(name) = hole {
            return Err(format!("It reaches the hole `?{name}`."));
        }
        let executor = Executor::new(&slice).map_err(|why| format!("It cannot be compiled: {why}."))?;
        Ok(Subject { slice, executor: executor.with_limits(CASE_LIMITS) })
    }

    pub fn of(checked: &Checked, id: DefId) -> Result<Subject, String> {
        Subject::new(checked, checked[id].clone(), id)
    }

    pub fn def(&self) -> &Def {
        &self.slice[SUBJECT]
    }

    /// Runs it with a clock and randomness that `world` fixes. Also gives the answers that it got from them.
    pub fn run(&self, args: &Json, input: &Json, world: u64) -> (Outcome, Vec<Json>) {
        Subject::run_on(&self.executor, args, input, world)
    }

    pub fn run_within(&self, limits: Limits, args: &Json, input: &Json, world: u64) -> (Outcome, Vec<Json>) {
        Subject::run_on(&self.executor.with_limits(limits), args, input, world)
    }

    fn run_on(executor: &Executor, args: &Json, input: &Json, world: u64) -> (Outcome, Vec<Json>) {
        let (mut rng, mut given) = (Rng::with_seed(world), Vec::new());
        let mut now = rng.u64(1_000_000_000_000..4_000_000_000_000);
        let outcome = executor.run_answering(SUBJECT, args, input, &mut |ask| {
            let answer: serde_json::Value = match ask {
                Ask::Now => {
                    now += rng.u64(0..3) * rng.u64(0..1000);
                    now.into()
                }
                Ask::Random if rng.u8(..8) == 0 => [0.0, 0.5, 1.0_f64.next_down()][rng.usize(..3)].into(),
                Ask::Random => rng.f64().into(),
                Ask::Uuid => format!("{:08x}-0000-4000-8000-{:012x}", rng.u32(..), rng.u64(..1 << 48)).into(),
                _ => return None,
            };
            given.push(Json::from(answer));
            given.last().cloned().map(Ok)
        });
        (outcome, given)
    }
}

/// A program of `def`, standing in for `id`, and then the defs that it reaches.
fn slice(checked: &Checked, def: Def, id: DefId) -> Checked {
    let (mut defs, mut waiting) = (Vec::new(), std::collections::VecDeque::from([def]));
    let mut places = HashMap::from_iter([(id, SUBJECT)]);
    while let Some(mut def) = waiting.pop_front() {
        def.for_each_method_mut(|method| {
            let Callee::Def(id) = method else { return };
            let next = DefId(places.len() as u32);
            *id = *places.entry(*id).or_insert_with(|| {
                waiting.push_back(checked[*id].clone());
                next
            });
        });
        defs.push(def);
    }
    let Checked { files, constants, vars, foreign, types, .. } = checked;
    let (files, constants, vars) = (files.clone(), constants.clone(), vars.clone());
    Checked { files, main: Vec::new(), defs, constants, vars, foreign: foreign.clone(), types: types.clone() }
}

pub(crate) fn for_each_statement<'a>(slice: &'a Checked, mut f: impl FnMut(&'a Stmt)) {
    slice.defs.iter().flat_map(|def| &def.body).for_each(|statement| statement.visit(&mut f));
}

/// Every expression of the defs and of the constants that defs read, at any depth.
pub(crate) fn for_each_expr<'a>(slice: &'a Checked, mut f: impl FnMut(&'a Expr)) {
    slice.defs.iter().flat_map(Def::header_exprs).for_each(|expr| expr.visit(&mut f));
    for_each_statement(slice, |statement| statement.for_each_expr(|expr| expr.visit(&mut f)));
    slice.constants.iter().filter(|constant| constant.shared).for_each(|constant| constant.value.visit(&mut f));
}

/// The language's own `==`.
pub(crate) fn equal(a: &Json, b: &Json) -> bool {
    static EQUAL: LazyLock<Executor> = LazyLock::new(|| {
        let text = r#"{"op":"def","name":"equal","params":["a","b"],"@hint":{"intent":"Compare."},
            "body":[{"op":"return","value":"$a == $b"}]}"#;
        let analysis = llmol_compiler::check(Source::new("equal", text), &Catalogue::default(), &NoModules);
        Executor::new(&analysis.checked).expect("it is one line").with_limits(Limits::default())
    });
    a == b || {
        let args = Json::parse(&format!(r#"{{"a":{a},"b":{b}}}"#)).expect("both are JSON");
        matches!(EQUAL.run(SUBJECT, &args, &Json::null()), Outcome::Returned(answer) if answer.text() == "true")
    }
}
