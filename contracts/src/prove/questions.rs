//! Single questions about a def. Each answer is "no" or "none" unless the solver shows otherwise.

use llmol_compiler::tree::{Checked, DefId};
use llmol_vm::Json;

use super::encode::Mode;
use super::proof::{BOUNDS, NEVER_RETURNS, Proof};
use super::smt::{Answer, Strategy, Term};
use super::{Prover, model};
use crate::testing::datum::Datum;

/// What cannot pass a def's types and `@pre`.
pub enum Shut {
    Everything,
    /// Whatever starts with these arguments.
    Arguments(Json),
}

impl Prover {
    /// Whether the def's own obligations are all proved, taking its callees' contracts for granted. It looks for no
    /// counterexample, so it is the quick way to try a changed body.
    pub fn proves(&self, checked: &Checked, def: DefId) -> bool {
        self.ask(checked, def, |subject, session| {
            Proof::new(subject, session).is_some_and(|mut proof| {
                proof.decide(false);
                proof.holds()
            })
        })
    }

    /// Up to `count` different objects of named arguments that, by the solver's account, pass the def's types and
    /// `@pre`. What the solver does not model may still fail when they are run.
    pub fn inputs(&self, checked: &Checked, def: DefId, count: usize) -> Vec<Json> {
        self.ask(checked, def, |subject, mut session| {
            let mut found = Vec::new();
            for mode in [BOUNDS[1], Mode::Proof { guess: false }] {
                let mut claim = subject.admitted(mode).unwrap_or(Term::FALSE);
                for _ in found.len()..count {
                    let Some(args) = model::example(&mut session, subject, claim, Strategy::Quick).1 else { break };
                    found.extend(Some(args.json()).filter(|args| !found.contains(args)));
                    let Datum::Object(named) = &args else { break };
                    let same = subject
                        .params
                        .iter()
                        .zip(named)
                        .map(|(&param, (_, datum))| model::resembles(subject.v, param, datum));
                    claim = session.t.and([claim, session.t.not(session.t.and(same))]);
                }
            }
            found
        })
    }

    /// Whether no run of the def gives a result that its contract allows.
    pub(crate) fn never_returns(&self, checked: &Checked, def: DefId) -> bool {
        self.ask(checked, def, |subject, session| {
            Proof::new(subject, session).is_some_and(|mut proof| proof.vacuity() == Some(NEVER_RETURNS))
        })
    }

    /// Each sample has values for the def's first params, in their order.
    pub(crate) fn shut_out(&self, checked: &Checked, def: DefId, samples: &[Json]) -> Option<Shut> {
        self.ask(checked, def, |subject, mut session| {
            let (t, admitted) = (session.t, subject.admitted(Mode::Proof { guess: false })?);
            if session.check(admitted, Strategy::Quick) == Answer::Unsat {
                return Some(Shut::Everything);
            }
            let is_shut_out = |sample: &&Json| {
                let Some(Datum::Object(named)) = Datum::read(sample) else { return false };
                let pairs = subject.params.iter().zip(&named);
                let pinned = pairs.map(|(&param, (_, datum))| model::resembles(subject.v, param, datum));
                session.check(t.and(pinned.chain([admitted])), Strategy::Quick) == Answer::Unsat
            };
            samples.iter().find(is_shut_out).cloned().map(Shut::Arguments)
        })
    }
}
