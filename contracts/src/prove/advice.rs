//! What is still open, and which stronger contract of a callee would close it.
//!
//! Simple clauses about a callee's result are tried. One is offered only if the callee is proved to keep it and the
//! caller's obligation is then proved.

use std::collections::{BTreeMap, BTreeSet};

use llmol_compiler::tree::{Args, BinaryOp, Callee, Checked, Clause, DefId, Expr, Literal, StmtKind};
use llmol_vm::methods::Builtin;
use llmol_vm::types::{Type, TypeId};
use rayon::prelude::*;
use serde::Serialize;

use super::encode::About;
use super::graph::{calls_in_block, defs_called_in};
use super::proof::Proof;
use super::{Kind, Level, Obligation, Prover, Report, Status};

/// A callee's result is compared with this many of its params.
const MAX_PARAMS: usize = 4;

#[derive(Clone, Debug, PartialEq, Serialize)]
pub struct OpenObligation {
    pub def: String,
    #[serde(flatten)]
    pub obligation: Obligation,
    /// Together, these close it.
    pub closed_by: Vec<StrongerContract>,
}

/// A clause to add to a callee.
#[derive(Clone, Debug, PartialEq, Serialize)]
pub struct StrongerContract {
    pub def: String,
    pub post: String,
}

type Addition = (DefId, Clause);

impl Prover {
    /// Each obligation of the report that is not proved.
    pub fn open_obligations(&self, checked: &Checked, report: &Report) -> Vec<OpenObligation> {
        let (mut open, mut kept) = (Vec::new(), BTreeMap::new());
        for (def, id) in report.defs.iter().zip((0..).map(DefId)) {
            let mut callees = BTreeSet::new();
            let body = &checked[id].body;
            calls_in_block(body, &mut |call| callees.extend(call.methods().filter_map(Callee::as_def)));
            callees.retain(|&callee| callee != id && def.level != Level::Refuted);
            for obligation in def.obligations.iter().filter(|obligation| obligation.status != Status::Proved) {
                let clauses = callees.iter().flat_map(|&callee| {
                    kept.entry(callee).or_insert_with(|| self.clauses_kept_by(checked, callee)).clone()
                });
                let closed_by =
                    self.closing(checked, id, obligation, clauses.collect()).into_iter().map(|(callee, post)| {
                        StrongerContract { def: checked[callee].name.to_string(), post: post.text.into() }
                    });
                open.push(OpenObligation {
                    def: def.name.clone(),
                    obligation: obligation.clone(),
                    closed_by: closed_by.collect(),
                });
            }
        }
        open
    }

    /// The def's obligations after a quick attempt, if the callees had these further clauses.
    fn supposing(&self, checked: &Checked, id: DefId, additions: &[Addition]) -> Option<Vec<Obligation>> {
        let mut checked = checked.clone();
        additions.iter().for_each(|(callee, post)| checked[*callee].post.push(post.clone()));
        self.ask(&checked, id, |subject, session| {
            let mut proof = Proof::new(subject, session)?;
            proof.try_quickly();
            Some(proof.obligations())
        })
    }

    fn clauses_kept_by(&self, checked: &Checked, callee: DefId) -> Vec<Addition> {
        let holds = |obligation: &Obligation| obligation.status == Status::Proved || obligation.kind == Kind::Decreases;
        let is_kept = |addition: &Addition| {
            self.supposing(checked, callee, std::slice::from_ref(addition)).is_some_and(|all| all.iter().all(holds))
        };
        self.threads.install(|| {
            candidates(checked, callee).into_par_iter().map(|post| (callee, post)).filter(is_kept).collect()
        })
    }

    /// As few of the additions as close the obligation, or none. The weakest come first and are kept longest.
    fn closing(
        &self,
        checked: &Checked,
        id: DefId,
        wanted: &Obligation,
        mut additions: Vec<Addition>,
    ) -> Vec<Addition> {
        let is_open = |it: &Obligation| {
            it.status != Status::Proved && (it.kind, it.line, &it.clause) == (wanted.kind, wanted.line, &wanted.clause)
        };
        let closes =
            |additions: &[Addition]| self.supposing(checked, id, additions).is_some_and(|all| !all.iter().any(is_open));
        if additions.is_empty() || !closes(&additions) {
            return Vec::new();
        }
        for at in (0..additions.len()).rev() {
            let removed = additions.remove(at);
            if !closes(&additions) {
                additions.insert(at, removed);
            }
        }
        additions
    }
}

fn candidates(checked: &Checked, id: DefId) -> Vec<Clause> {
    use BinaryOp::*;
    let def = &checked[id];
    let method = |name, var| {
        let callee = Callee::Builtin(Builtin::named(name).expect("it is in the catalogue"));
        Expr::call(callee, Args::of([Expr::Var(var)]))
    };
    let size = |var, ty: Option<TypeId>| match ty.map(|ty| &checked.types[checked.types.resolve(ty)]) {
        Some(Type::String | Type::Array(_) | Type::Map(_)) => method("len", var),
        _ => Expr::Var(var),
    };
    let compare = |op, a: &Expr, b: Expr| Expr::Binary(op, Box::new([a.clone(), b]));
    let (result, measured) = (Expr::Var(def.result), size(def.result, def.result_ty));
    let mut claims = vec![compare(Ne, &result, Expr::Literal(Literal::Null))];
    if def.result_ty.is_none() {
        let named = |name: &str| compare(Eq, &method("type", def.result), Expr::text(name));
        claims.extend(["int", "string", "bool", "array", "object"].map(named));
    }
    let params = def.params.iter().take(MAX_PARAMS).map(|param| size(param.var, param.ty));
    for other in [Expr::Literal(Literal::Int(0))].into_iter().chain(params) {
        claims.extend([Ge, Le, Gt, Lt].map(|op| compare(op, &measured, other.clone())));
    }
    if let [only] = &def.body[..]
        && let StmtKind::Return(Some(value)) = &only.kind
        && defs_called_in(value).is_empty()
    {
        claims.push(compare(Eq, &result, value.clone()));
    }
    let clause = |expr| Clause { at: def.at, text: About::Expr(&expr).show(checked).into(), source: None, expr };
    claims.into_iter().map(clause).filter(|clause| !clause.text.contains('…')).collect()
}
