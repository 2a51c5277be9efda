//! What running a def has shown. Only a run refutes a def, and a proof counts only if some run gets past `@pre`.

use std::cell::OnceCell;

use llmol_compiler::tree::{Checked, DefId};
use llmol_vm::{Json, Limits};

use crate::execute::{Breach, LIMITS, Outcome};
use crate::testing::datum::Datum;
use crate::testing::subject::{SUBJECT, Subject};
use crate::testing::{Options, Verdict, property, shrink};

/// For the one further try of arguments that met the usual limit on steps.
const PATIENT_LIMITS: Limits = Limits { steps: Some(30_000_000), ..LIMITS };
/// A counterexample has to break the def whatever the clock and random numbers say, so it is tried with this many.
const WORLDS: u64 = 8;
const MAX_SHRINKING_RUNS: u32 = 300;

/// Whether a run of the def on these arguments breaks its contract.
pub fn refutes(checked: &Checked, def: DefId, args: &Json) -> bool {
    let breaks = |subject: Subject| subject.run_within(PATIENT_LIMITS, args, &Json::null(), 0).0;
    Subject::of(checked, def).is_ok_and(|subject| matches!(breaks(subject), Outcome::Broke(_)))
}

pub struct Runs<'a> {
    checked: &'a Checked,
    id: DefId,
    /// Nothing if the def cannot be run, as when it reaches a hole.
    subject: OnceCell<Option<Subject>>,
    /// Some arguments passed its types and `@pre`.
    pub admitted: bool,
    pub returned: bool,
    /// A run could not go on without the world.
    pub needs_world: bool,
    pub counterexamples: Vec<(Json, Breach)>,
    /// Whether the property test passed, once it has been run.
    tested: Option<bool>,
    is_patient: bool,
}

impl<'a> Runs<'a> {
    pub fn new(checked: &'a Checked, id: DefId) -> Runs<'a> {
        let (subject, counterexamples) = (OnceCell::new(), Vec::new());
        Runs {
            checked,
            id,
            subject,
            admitted: false,
            returned: false,
            needs_world: false,
            counterexamples,
            tested: None,
            is_patient: true,
        }
    }

    fn subject(&self) -> Option<&Subject> {
        self.subject.get_or_init(|| Subject::of(self.checked, self.id).ok()).as_ref()
    }

    pub fn can_run(&self) -> bool {
        self.subject().is_some()
    }

    pub fn is_refuted(&self) -> bool {
        !self.counterexamples.is_empty()
    }

    pub fn attempt(&mut self, args: Datum) {
        let Some(subject) = self.subject() else { return };
        let run = |limits| subject.run_within(limits, &args.json(), &Json::null(), 0).0;
        let outcome = match run(LIMITS) {
            Outcome::Limit(_) if self.is_patient => {
                let outcome = run(PATIENT_LIMITS);
                self.is_patient = !matches!(outcome, Outcome::Limit(_));
                outcome
            }
            outcome => outcome,
        };
        self.note(&outcome);
        if let Outcome::Broke(breach) = outcome {
            self.confirm(args, *breach);
        }
    }

    fn note(&mut self, outcome: &Outcome) {
        self.admitted |= !matches!(outcome, Outcome::Refused(_) | Outcome::Limit(_));
        self.returned |= matches!(outcome, Outcome::Returned(_));
        self.needs_world |= matches!(outcome, Outcome::Inconclusive(_));
    }

    /// Whether these pass the def's types and `@pre`, however long its body takes.
    pub fn admits(&self, args: &Json) -> bool {
        self.subject().is_some_and(|subject| subject.executor.admits(SUBJECT, args, &Json::null()))
    }

    pub fn knock(&mut self, args: &Datum) {
        self.admitted = self.admitted || self.admits(&args.json());
    }

    fn confirm(&mut self, args: Datum, breach: Breach) {
        let is_same = |a: &Breach, b: &Breach| {
            (&a.contract, &a.error.kind, a.line, a.entry_line) == (&b.contract, &b.error.kind, b.line, b.entry_line)
        };
        let Some(subject) = self.subject().filter(|_| {
            !self.counterexamples.iter().any(|(_, old)| is_same(old, &breach) && old.clause == breach.clause)
        }) else {
            return;
        };
        let (mut best, mut runs) = ((args.json(), breach), 0);
        shrink::shrink(args, |smaller| {
            runs += 1;
            match subject.run(&smaller.json(), &Json::null(), 0).0 {
                Outcome::Broke(breach)
                    if is_same(&breach, &best.1) && (breach.contract == "assert" || breach.clause == best.1.clause) =>
                {
                    best = (smaller.json(), *breach);
                    Some(true)
                }
                Outcome::Limit(_) => None,
                _ => (runs < MAX_SHRINKING_RUNS).then_some(false),
            }
        });
        let run = |world| subject.run_within(PATIENT_LIMITS, &best.0, &Json::null(), world);
        let breaks = |world| matches!(run(world).0, Outcome::Broke(_));
        if run(0).1.is_empty() || (1..WORLDS).all(breaks) {
            self.counterexamples.push(best);
        } else {
            self.tested = Some(false);
        }
    }

    /// Runs the property test, once, and says whether it passed.
    pub fn test(&mut self) -> bool {
        if self.tested.is_none() {
            let Some((report, cases)) =
                self.subject().map(|subject| property::test(subject, &Options::default(), None))
            else {
                return false;
            };
            self.tested = Some(report.status == Verdict::Passed);
            cases.iter().for_each(|case| self.note(&case.outcome));
            report
                .counterexample
                .and_then(|found| Datum::read(&found.args))
                .into_iter()
                .for_each(|args| self.attempt(args));
        }
        self.tested == Some(true)
    }
}
