//! The contracts that a refinement adds: each has to say something, and to ask nothing impossible.

use llmol_compiler::tree::{Args, Callee, Checked, Def, DefId, Expr, Param, Stmt, StmtKind};
use llmol_vm::Json;
use llmol_vm::types::Types;
use serde::Serialize;

use super::graph::Part;
use super::{Filled, Reason, Refusal, Result, stubs};
use crate::prove::{Prover, Shut};
use crate::testing::generate::Generator;
use crate::testing::subject::{SUBJECT, Subject};

/// The arguments for which the solver is asked whether any result would do.
const SAMPLES: usize = 48;
const SOLVER_SAMPLES: usize = 8;
const DRAWS: u32 = 400;
/// The defs of a fitting type whose contracts are compared with a new one.
const MAX_RIVALS: usize = 32;

/// A def whose contract implies that of a new one, taking the same arguments in the same order.
#[derive(Clone, Debug, PartialEq, Serialize)]
pub struct Reuse {
    pub def: String,
    pub existing: String,
}

impl Filled<'_, '_> {
    pub(super) fn vet_contracts(&self, prover: &Prover) -> Result<Vec<Reuse>> {
        let Filled { before, hole, after, added, .. } = self;
        let parent = hole.def.and_then(|def| after.def_named(&before.def(def).name)).map_or(Part::Main, Part::Def);
        let mut reuse = Vec::new();
        for id in added.iter().filter_map(|name| after.def_named(name)) {
            let name = &after.def(id).name;
            if !after.graph.reach([parent]).contains(&Part::Def(id)) {
                return Err(Refusal::new(
                    Reason::OutsideHole,
                    format!("The fill makes no use of the new def `{name}`."),
                ));
            } else if after.holes_of(Part::Def(id)).any(|hole| after.is_in_contract(hole)) {
                return Err(Refusal::new(Reason::EmptyContract, format!("The contract of `{name}` has a hole.")));
            } else if !after.graph.holes_in(Part::Def(id)).is_empty() {
                let excerpt = after.excerpt([Part::Def(id)]);
                check_meetable(&excerpt, id, prover)?;
                check_telling(excerpt, id, prover)?;
            }
            reuse.extend(self.rivals(id, prover).map(|rival| Reuse { def: name.to_string(), existing: rival }));
        }
        Ok(reuse)
    }

    fn rivals(&self, id: DefId, prover: &Prover) -> impl Iterator<Item = String> {
        let (after, def, types) = (&self.after, self.after.def(id), &self.after.checked().types);
        let implies = |known: Option<_>, wanted: Option<_>| {
            types.implies(known.unwrap_or(Types::ANY), wanted.unwrap_or(Types::ANY))
        };
        let may_fit = move |&rival: &DefId| {
            let other = after.def(rival);
            other.params.len() == def.params.len()
                && def.params.iter().zip(&other.params).all(|(given, taken)| implies(given.ty, taken.ty))
                && implies(other.result_ty, def.result_ty)
                && !other.post.is_empty()
                && !self.added.iter().any(|name| **name == *other.name)
                && !after.graph.reach([Part::Def(rival)]).contains(&Part::Def(id))
        };
        let fits = move |&rival: &DefId| {
            let mut probe = after.excerpt([id, rival].map(Part::Def));
            let args = Args::of(def.params.iter().map(|param| Expr::Var(param.var)));
            probe[id].body = returning(def, Expr::call(Callee::Def(rival), args));
            prover.proves(&probe, id)
        };
        after
            .checked()
            .def_ids()
            .filter(may_fit)
            .take(MAX_RIVALS)
            .filter(fits)
            .map(|rival| after.def(rival).name.to_string())
    }
}

fn returning(def: &Def, value: Expr) -> Vec<Stmt> {
    vec![Stmt { at: def.at, kind: StmtKind::Return(Some(value)) }]
}

/// A def's params, and then its result as one more.
fn params_and_result(def: &Def) -> Vec<Param> {
    def.params.iter().cloned().chain([Param { var: def.result, ty: def.result_ty, default: None }]).collect()
}

/// Refuses a contract that any value of the result's type meets.
fn check_telling(mut probe: Checked, id: DefId, prover: &Prover) -> Result<()> {
    let def = probe[id].clone();
    let (params, body) = (params_and_result(&def), returning(&def, Expr::Var(def.result)));
    let echo = stubs::add(&mut probe, |_| Def { params, body, ..def.clone() });
    if def.weak_ok.is_some() || !prover.proves(&probe, echo) {
        return Ok(());
    }
    let why = if def.post.is_empty() { "it has no @post" } else { "its @post holds of any result" };
    Err(Refusal::new(Reason::EmptyContract, format!("The contract of `{}` says nothing: {why}.", def.name)))
}

/// Refuses a contract if, for some arguments that it admits, no result meets it and it allows no raise either.
fn check_meetable(excerpt: &Checked, id: DefId, prover: &Prover) -> Result<()> {
    let (def, mut probe) = (&excerpt[id], excerpt.clone());
    let (params, pre) = (params_and_result(def), [&def.pre[..], &def.post].concat());
    let both = stubs::add(&mut probe, |blank| Def { params, pre, ..blank });
    let may_raise = def.throws.as_ref().is_some_and(|kinds| !kinds.is_empty());
    let samples = if may_raise { Vec::new() } else { samples(excerpt, id, prover) };
    let refusal = |why: &str| format!("No body can meet the contract of `{}`: {why}.", def.name);
    match prover.shut_out(&probe, both, &samples) {
        None => Ok(()),
        Some(Shut::Everything) if prover.shut_out(excerpt, id, &[]).is_some() => {
            let message = format!("The contract of `{}` says nothing: no arguments pass its @pre.", def.name);
            Err(Refusal::new(Reason::EmptyContract, message))
        }
        Some(Shut::Everything) => Err(Refusal::new(Reason::UnmeetableContract, refusal("no result passes its @post"))),
        Some(Shut::Arguments(args)) => {
            let message = refusal(&format!("for {args}, no result passes its @post"));
            Err(Refusal::shown_by(Reason::UnmeetableContract, message, &args))
        }
    }
}

/// Arguments that pass the def's types and `@pre`, the shortest first.
pub fn samples(excerpt: &Checked, id: DefId, prover: &Prover) -> Vec<Json> {
    let Ok(subject) = Subject::of(excerpt, id) else { return Vec::new() };
    let (mut generator, mut found) = (Generator::new(&subject, 0), prover.inputs(excerpt, id, SOLVER_SAMPLES));
    found.extend((0..DRAWS).map(|draw| generator.arguments(draw % 4 + 1).json()));
    found.sort_by(|a, b| (a.text().len(), a).cmp(&(b.text().len(), b)));
    found.dedup();
    found.retain(|args| subject.executor.admits(SUBJECT, args, &Json::null()));
    let stride = found.len().div_ceil(SAMPLES / 2).max(1);
    let is_kept = |at: usize| at < SAMPLES / 2 || at.is_multiple_of(stride);
    found.into_iter().enumerate().filter(|&(at, _)| is_kept(at)).map(|(_, args)| args).collect()
}
