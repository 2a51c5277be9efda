//! A program cut down to the parts in question, with something that can be proved and run in place of each hole.
//!
//! A hole becomes a call of a def that never returns, and says so. The prover therefore follows only the paths that
//! avoid holes, and sees nothing but the contract of a def whose body is one. A run that gets to a hole meets the
//! limit on depth, which shows nothing about any contract.

use foldhash::HashSet;
use llmol_compiler::tree::{
    Args, Callee, Checked, Clause, ConstId, Def, DefId, Expr, Literal, Position, Stmt, StmtKind, VarId,
};
use llmol_vm::Json;
use llmol_vm::methods::Builtin;

use super::Sketch;
use super::graph::Part;

/// The name of the def that stands for a hole. No program can have one like it.
const UNFILLED: &str = "?";
/// The clause that an alarm breaks.
pub const REACHED: &str = "the hole is reached";

impl Sketch<'_> {
    /// Every def keeps its id, but only those that `roots` reach keep their content. Any other def that has a
    /// hole keeps only its contract.
    pub(super) fn excerpt(&self, roots: impl IntoIterator<Item = Part>) -> Checked {
        let mut checked = self.with_holes_left(roots);
        stub_holes(&mut checked);
        checked
    }

    /// An excerpt for one def, in which a run that gets to a chosen hole of that def breaks the clause [`REACHED`].
    pub(super) fn with_alarms(&self, id: DefId, is_chosen: impl Fn(&str) -> bool) -> Checked {
        let mut probe = self.with_holes_left([Part::Def(id)]);
        let alarm = add(&mut probe, |def| Def { pre: vec![never(REACHED)], ..def });
        replace_holes(&mut probe[id], is_chosen, alarm);
        stub_holes(&mut probe);
        probe
    }

    fn with_holes_left(&self, roots: impl IntoIterator<Item = Part>) -> Checked {
        let roots = Vec::from_iter(roots);
        let is_opaque =
            |part| matches!(part, Part::Def(_)) && !self.graph.holes_in(part).is_empty() && !roots.contains(&part);
        let reached = HashSet::from_iter(self.graph.reach_around(&roots, is_opaque));
        let (pure, mut checked) = (self.bound_to_be_pure(), Checked { main: Vec::new(), ..self.checked().clone() });
        for (def, part) in checked.defs.iter_mut().zip((0..).map(|id| Part::Def(DefId(id)))) {
            if !reached.contains(&part) {
                *def = Def { name: def.name.clone(), at: def.at, ..blank(def.result) };
            } else if is_opaque(part) {
                def.body = unwritten(def.at, pure.contains(&part));
            }
        }
        for (constant, id) in checked.constants.iter_mut().zip(0..) {
            constant.shared = reached.contains(&Part::Constant(ConstId(id)));
        }
        checked
    }

    /// The parts in which no fill could put an effect.
    fn bound_to_be_pure(&self) -> HashSet<Part> {
        let declared = self.checked().def_ids().filter(|&id| self.def(id).pure);
        let in_expressions = self.analysis.calls.iter().filter(|site| site.in_expression);
        let in_expressions = in_expressions.filter_map(|site| site.callee.as_def());
        HashSet::from_iter(self.graph.reach(declared.chain(in_expressions).map(Part::Def)))
    }
}

/// A body that is one hole. Unless it has to be pure, two calls with the same arguments may give different results.
fn unwritten(at: Position, is_pure: bool) -> Vec<Stmt> {
    let callee = Callee::Builtin(Builtin::named("core.random").expect("it is in the catalogue"));
    let effect = (!is_pure).then(|| StmtKind::call(callee, Args::of([]), None));
    [StmtKind::Hole(UNFILLED.into())].into_iter().chain(effect).map(|kind| Stmt { at, kind }).collect()
}

fn stub_holes(checked: &mut Checked) {
    let (stub, mut is_used) = (DefId(checked.defs.len() as u32), false);
    checked.defs.iter_mut().for_each(|def| is_used |= replace_holes(def, |_| true, stub));
    if is_used {
        let body = vec![Stmt { at: Position::START, kind: StmtKind::Return(Some(call(stub))) }];
        add(checked, |def| Def { body, post: vec![never(UNFILLED)], name: UNFILLED.into(), ..def });
    }
}

/// Has the chosen holes of a def call `stub`, and says whether there were any.
fn replace_holes(def: &mut Def, is_chosen: impl Fn(&str) -> bool, stub: DefId) -> bool {
    let (mut found, stub) = (false, call(stub));
    let mut replace = |expr: &mut Expr| {
        expr.visit_mut(&mut |expr| {
            if matches!(expr, Expr::Hole(name) if is_chosen(name)) {
                (*expr, found) = (stub.clone(), true);
            }
        });
    };
    for statement in &mut def.body {
        statement.visit_mut(&mut |statement| {
            if let StmtKind::Hole(name) = &statement.kind
                && is_chosen(name)
            {
                // As a `raise`, it leaves no path on which the names that a fill would bind are unbound.
                let hole = Expr::Hole(name.clone());
                statement.kind = StmtKind::RaiseAgain(hole);
            }
            statement.exprs_mut().into_iter().for_each(&mut replace);
        });
    }
    def.params.iter_mut().filter_map(|param| param.default.as_mut()).for_each(&mut replace);
    def.decreases.iter_mut().for_each(|clause| replace(&mut clause.expr));
    found
}

/// Adds what `make` makes of a def with nothing in it.
pub fn add(checked: &mut Checked, make: impl FnOnce(Def) -> Def) -> DefId {
    let def = blank(checked.add_var("result"));
    checked.defs.push(make(def));
    DefId(checked.defs.len() as u32 - 1)
}

fn call(def: DefId) -> Expr {
    Expr::call(Callee::Def(def), Args::of([]))
}

/// A clause that does not hold.
fn never(text: &str) -> Clause {
    Clause { at: Position::START, text: text.into(), source: None, expr: Expr::Literal(Literal::Bool(false)) }
}

fn blank(result: VarId) -> Def {
    Def {
        name: "".into(),
        at: Position::START,
        params: Vec::new(),
        body: Vec::new(),
        hint: Json::null(),
        result_ty: None,
        result,
        pre: Vec::new(),
        post: Vec::new(),
        throws: None,
        decreases: None,
        pure: false,
        deterministic: false,
        allows: None,
        forbids: Vec::new(),
        examples: Vec::new(),
        weak_ok: None,
    }
}
