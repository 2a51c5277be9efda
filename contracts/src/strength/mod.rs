//! How much a contract says. A proof shows that the body meets the contract; these show what else would.

mod coverage;
mod mutants;

use llmol_compiler::tree::{Checked, DefId};
use llmol_vm::{Json, Limits};
use serde::Serialize;

use crate::execute::Outcome;
use crate::prove::{Level, Prover};
use crate::testing::property::{self, Case};
use crate::testing::subject::{SUBJECT, Subject};
use crate::testing::{Ending, Options, Verdict, examples, is_specified};
pub use coverage::{Coverage, DefCoverage, coverage};
use mutants::Mutant;

/// A changed body that meets a limit this often is taken not to end, which no contract but `@decreases` forbids.
const LIMITED_RUNS: usize = 3;
const MUTANT_LIMITS: Limits = Limits { steps: Some(50_000), memory: 16 << 20, depth: 2_000 };
const SURVIVORS_SHOWN: usize = 5;

/// A trivial body that meets the contract, although it is not what the def does.
#[derive(Clone, Debug, PartialEq, Serialize)]
pub struct Weakness {
    /// Such as `return 0`.
    pub body: String,
    /// The solver showed that it meets the contract. Otherwise it only passed the property tests.
    pub proved: bool,
}

/// A contract's discriminating power: the share of wrong bodies that it rules out.
#[derive(Clone, Debug, PartialEq, Serialize)]
pub struct Power {
    /// None if no wrong body was found.
    pub score: Option<f64>,
    pub wrong_bodies: usize,
    pub ruled_out: usize,
    /// The first few that it lets through.
    pub survivors: Vec<Survivor>,
}

#[derive(Clone, Debug, PartialEq, Serialize)]
pub struct Survivor {
    pub line: u32,
    pub change: String,
    /// Arguments on which it differs from the def.
    pub args: Json,
    pub gives: Ending,
    pub instead_of: Ending,
}

/// A def that keeps its contract on many cases, against which other bodies are tried.
pub struct Baseline<'a> {
    subject: Subject,
    /// The shortest first.
    cases: Vec<Case>,
    options: &'a Options,
    prover: &'a Prover,
}

enum Fate {
    RuledOut,
    /// It did as the def does, as far as the cases show.
    Alike,
    /// It met the contract. `differs` is None if the def's own answers are unknown, because it has effects.
    Survives {
        differs: Option<Survivor>,
        proved: bool,
    },
}

impl<'a> Baseline<'a> {
    /// None for a def that has no contract, breaks it, or has no arguments that pass `@pre`.
    pub fn new(checked: &Checked, def: DefId, options: &'a Options, prover: &'a Prover) -> Option<Baseline<'a>> {
        let subject = Subject::of(checked, def).ok().filter(|subject| is_specified(subject.def()))?;
        let (report, mut cases) = property::test(&subject, options, Some(prover));
        cases.sort_by_key(|case| case.args.text().len());
        (report.status != Verdict::Failed && !cases.is_empty()).then_some(Baseline { subject, cases, options, prover })
    }

    pub fn weakness(&self) -> Option<Weakness> {
        mutants::trivial(&self.subject).into_iter().find_map(|mutant| match self.fate(&mutant) {
            Fate::Survives { proved, .. } => Some(Weakness { body: mutant.change, proved }),
            Fate::RuledOut | Fate::Alike => None,
        })
    }

    pub fn power(&self) -> Power {
        let (mut ruled_out, mut survivors) = (0, Vec::new());
        for mutant in mutants::edits(&self.subject).into_iter().chain(mutants::trivial(&self.subject)) {
            match self.fate(&mutant) {
                Fate::RuledOut => ruled_out += 1,
                Fate::Survives { differs, .. } => survivors.extend(differs),
                Fate::Alike => {}
            }
        }
        let wrong_bodies = ruled_out + survivors.len();
        survivors.truncate(SURVIVORS_SHOWN);
        Power { score: share(ruled_out, wrong_bodies), wrong_bodies, ruled_out, survivors }
    }

    fn fate(&self, mutant: &Mutant) -> Fate {
        let Ok(mut changed) = Subject::new(&self.subject.slice, mutant.def.clone(), SUBJECT) else {
            return Fate::Alike;
        };
        changed.executor = changed.executor.with_limits(MUTANT_LIMITS);
        let (mut differs, mut is_unknown, mut limited) = (None, false, 0);
        let ending = |outcome| examples::ending(&mutant.def, outcome).map(|(ending, _)| ending);
        for case in &self.cases {
            match changed.run(&case.args, &self.options.input, case.world).0 {
                Outcome::Broke(_) => return Fate::RuledOut,
                Outcome::Limit(_) if limited + 1 == LIMITED_RUNS => break,
                Outcome::Limit(_) => limited += 1,
                outcome if differs.is_none() => match (ending(outcome), ending(case.outcome.clone())) {
                    (Ok(gives), Ok(instead_of)) if !gives.is(&instead_of) => {
                        let (line, change, args) = (mutant.line, mutant.change.clone(), case.args.clone());
                        differs = Some(Survivor { line, change, args, gives, instead_of });
                    }
                    (gives, instead_of) => is_unknown |= gives.is_ok() && instead_of.is_err(),
                },
                _ => {}
            }
        }
        // A def that only has effects and returns nothing has no result to say more about.
        let has_result = mutant.def.result_ty.is_some() || !mutant.def.post.is_empty();
        if differs.is_none() && !(is_unknown && has_result) {
            return Fate::Alike;
        }
        // The cases may have missed the arguments that tell against it.
        match self.prover.verify(&changed.slice).defs[SUBJECT.0 as usize].level {
            Level::Refuted => Fate::RuledOut,
            level => Fate::Survives { differs, proved: level == Level::Verified },
        }
    }
}

/// To three places.
fn share(part: usize, whole: usize) -> Option<f64> {
    (whole > 0).then(|| (part as f64 / whole as f64 * 1000.0).round() / 1000.0)
}
