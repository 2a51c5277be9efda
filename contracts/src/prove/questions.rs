//! Single questions about a def. Each answer is "no" unless the solver proves otherwise.

use llmol_compiler::tree::{Checked, DefId};
use llmol_vm::Json;

use super::encode::Mode;
use super::graph::CallGraph;
use super::proof::{NEVER_RETURNS, Proof};
use super::smt::{Answer, Strategy};
use super::{Prover, model};
use crate::testing::datum::Datum;

/// What cannot pass a def's types and `@pre`.
pub enum Shut {
    Everything,
    /// Whatever starts with these arguments.
    Arguments(Json),
}

impl Prover {
    /// Whether no run of the def gives a result that its contract allows.
    pub(crate) fn never_returns(&self, checked: &Checked, def: DefId) -> bool {
        self.threads.install(|| {
            self.about(checked, &CallGraph::new(checked), def, |subject, session| {
                Proof::new(subject, session).is_some_and(|mut proof| proof.vacuity() == Some(NEVER_RETURNS))
            })
        })
    }

    /// Each sample has values for the def's first params, in their order.
    pub(crate) fn shut_out(&self, checked: &Checked, def: DefId, samples: &[Json]) -> Option<Shut> {
        self.threads.install(|| {
            self.about(checked, &CallGraph::new(checked), def, |subject, mut session| {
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
        })
    }
}
