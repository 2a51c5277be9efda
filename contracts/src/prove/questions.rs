//! Single questions about a def. Each answer is "no" or "none" unless the solver shows otherwise.

use llmol_compiler::tree::{Checked, DefId};
use llmol_vm::Json;

use super::encode::{Mode, Subject};
use super::proof::{BOUNDS, MAX_MODELS, NEVER_RETURNS, Proof};
use super::runs::Runs;
use super::smt::{Answer, Session, Strategy, Term};
use super::{Prover, model};
use crate::testing::datum::Datum;

/// What cannot pass a def's types and `@pre`.
pub enum Shut {
    Everything,
    /// Whatever includes these arguments.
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
                    claim = session.t.and([claim, session.t.not(model::pinned(subject, &args))]);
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

    /// Arguments that pass the def's door, and on which no run ends as its contract allows, whatever its callees do
    /// within theirs. `samples` are tried, and then the solver's own suspects. Breaking the clause `excuse` is no fault.
    pub(crate) fn dooming(&self, checked: &Checked, def: DefId, samples: Vec<Json>, excuse: &str) -> Option<Json> {
        self.ask(checked, def, |subject, mut session| {
            let (encoding, runs) = (subject.encode(Mode::Proof { guess: false })?, Runs::new(checked, def));
            let (excused, faults): (Vec<_>, Vec<_>) =
                encoding.broken.iter().partition(|(site, _)| site.about.show(checked) == excuse);
            let ends_well = session.t.or(excused.iter().map(|it| it.1).chain([encoding.returns, encoding.throws]));
            let faults = faults.iter().filter(|(_, broken)| *broken != Term::FALSE).take(MAX_MODELS);
            let answers = faults.map(|it| model::example(&mut session, subject, it.1, Strategy::Quick));
            // A def that is beyond the solver once would use up its effort on every other clause too.
            let answers = answers.take_while(|(answer, _)| *answer != Answer::Unknown);
            let suspects = Vec::from_iter(answers.filter_map(|(_, args)| Some(args?.json())));
            let mut all = samples.into_iter().chain(suspects);
            all.find(|args| rules_out(&mut session, subject, args, ends_well) && runs.admits(args))
        })
    }

    /// A sample may leave out some params, which can then have any values.
    pub(crate) fn shut_out(&self, checked: &Checked, def: DefId, samples: &[Json]) -> Option<Shut> {
        self.ask(checked, def, |subject, mut session| {
            let admitted = subject.admitted(Mode::Proof { guess: false })?;
            if session.check(admitted, Strategy::Quick) == Answer::Unsat {
                return Some(Shut::Everything);
            }
            samples.iter().find(|args| rules_out(&mut session, subject, args, admitted)).cloned().map(Shut::Arguments)
        })
    }
}

/// Whether the claim is false of every run on these arguments.
fn rules_out(session: &mut Session, subject: &Subject, args: &Json, claim: Term) -> bool {
    let both = Datum::read(args).map(|args| session.t.and([model::pinned(subject, &args), claim]));
    both.is_some_and(|both| session.check(both, Strategy::Quick) == Answer::Unsat)
}
