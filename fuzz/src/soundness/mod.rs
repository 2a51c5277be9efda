//! Looks for false proofs: whatever the prover says of a def, no run of it on the VM may say otherwise.

mod bodies;
mod draft;
mod operations;
mod trials;
mod values;

use std::fmt;

use llmol_compiler::tree::{Checked, DefId};
use llmol_contracts::execute::{Executor, Outcome};
use llmol_contracts::prove::{DefReport, Level, Prover, refutes};
use llmol_contracts::testing::{Options, test_property};
use llmol_vm::{Json, Limit};
use trials::Trial;

/// Boundary and random arguments for each verified def.
const CASES: u32 = 100;

/// What has been tried.
#[derive(Clone, Copy, Debug, Default)]
pub struct Tally {
    pub programs: u64,
    pub defs: u64,
    pub verified: u64,
    pub total: u64,
    pub refuted: u64,
    /// Runs of verified defs that kept their contracts.
    pub runs: u64,
}

/// A verdict that a run contradicts.
pub struct Finding {
    pub what: String,
    /// The def, after any that it calls.
    pub source: String,
}

impl fmt::Debug for Finding {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{}\n{}", self.what, self.source)
    }
}

/// How many operations [`Tally::operation`] goes through before it repeats one with other operands.
pub const OPERATIONS: u64 = operations::OPERATIONS.len() as u64;

impl Tally {
    /// Holds the prover to the VM on one random body, under several contracts.
    pub fn program(&mut self, prover: &Prover, seed: u64) -> Result<(), Finding> {
        self.judge(prover, &trials::of_program(seed), seed)
    }

    /// Holds the prover to the VM on one operation, with operands that the seed picks.
    pub fn operation(&mut self, prover: &Prover, seed: u64) -> Result<(), Finding> {
        self.judge(prover, &trials::of_operation(seed), seed)
    }

    fn judge(&mut self, prover: &Prover, trial: &Trial, seed: u64) -> Result<(), Finding> {
        let invalid = || Finding { what: format!("seed {seed}: it is not valid"), source: trial.source.clone() };
        let checked = trials::check(&trial.source).ok_or_else(invalid)?;
        let executor = Executor::new(&checked).map_err(|_| invalid())?;
        self.programs += 1;
        for ((id, report), line) in (0..).map(DefId).zip(prover.verify(&checked).defs).zip(trial.source.lines()) {
            self.defs += 1;
            let contradiction = match report.level {
                Level::Verified => self.contradict_proof(&checked, &executor, id, report.total, trial, seed),
                Level::Refuted => {
                    self.refuted += 1;
                    contradict_refutation(&checked, &executor, id, &report)
                }
                _ => None,
            };
            if let Some(what) = contradiction {
                let callee = trial.source.lines().next().filter(|_| line.contains("local.callee"));
                let source = Vec::from_iter(callee.into_iter().chain([line])).join("\n");
                return Err(Finding { what: format!("seed {seed}: {} {what}", report.name), source });
            }
        }
        Ok(())
    }

    fn contradict_proof(
        &mut self,
        checked: &Checked,
        executor: &Executor,
        def: DefId,
        total: bool,
        trial: &Trial,
        seed: u64,
    ) -> Option<String> {
        self.verified += 1;
        self.total += u64::from(total);
        for args in &trial.witnesses {
            match executor.run(def, args, &Json::null()) {
                Outcome::Broke(breach) => return Some(format!("is verified, but fails on {args}: {}", breach.error)),
                Outcome::Limit(Limit::Steps | Limit::Depth) if total && trial.is_tame => {
                    return Some(format!("is total, but does not seem to end on {args}"));
                }
                Outcome::Returned(_) | Outcome::Threw(_) => self.runs += 1,
                _ => {}
            }
        }
        if !trial.is_open {
            return None;
        }
        let property = test_property(checked, def, &Options { seed, cases: CASES, ..Options::default() }, None);
        self.runs += u64::from(property.passed);
        property.counterexample.map(|found| format!("is verified, but fails on {}: {}", found.args, found.breach.error))
    }
}

fn contradict_refutation(checked: &Checked, executor: &Executor, def: DefId, report: &DefReport) -> Option<String> {
    let mut shown = report.obligations.iter().filter_map(|obligation| obligation.counterexample.as_ref());
    let is_real = shown.any(|args| match executor.run(def, args, &Json::null()) {
        // The prover allows a counterexample more steps than a test has.
        Outcome::Limit(_) => refutes(checked, def, args),
        outcome => matches!(outcome, Outcome::Broke(_)),
    });
    (!is_real).then(|| "is refuted, but no counterexample of its report breaks it".to_owned())
}
