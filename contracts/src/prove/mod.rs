//! Proofs of contracts, by Z3.

mod report;

use std::path::PathBuf;

use llmol_compiler::tree::{Checked, DefId};
use llmol_vm::Json;
pub use report::{DefReport, Kind, Level, Obligation, Report, Status};

/// Z3 could not be started.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct NoSolver(pub String);

impl std::fmt::Display for NoSolver {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        f.write_str(&self.0)
    }
}

impl std::error::Error for NoSolver {}

/// Keeps its solver processes between calls, and may be shared among threads. Every method takes a program that has
/// no errors.
#[derive(Debug)]
pub struct Prover {}

impl Prover {
    /// Uses the Z3 that `LLMOL_Z3` names, or else the one on `PATH`.
    pub fn find() -> Result<Prover, NoSolver> {
        Prover::at(std::env::var_os("LLMOL_Z3").map_or("z3".into(), PathBuf::from))
    }

    pub fn at(solver: PathBuf) -> Result<Prover, NoSolver> {
        Err(NoSolver(format!("this build cannot drive {}", solver.display())))
    }

    /// Every def, on all cores. It gives no def the level `tested`.
    pub fn verify(&self, _checked: &Checked) -> Report {
        Report { defs: Vec::new() }
    }

    /// Whether the def's own obligations are all proved, taking its callees' contracts for granted. It looks for no
    /// counterexample, so it is the quick way to try a changed body.
    pub fn proves(&self, _checked: &Checked, _def: DefId) -> bool {
        false
    }

    /// Up to `count` different objects of named arguments that, by the solver's account, pass the def's types and
    /// `@pre`. What the solver does not model may still fail when they are run.
    pub fn inputs(&self, _checked: &Checked, _def: DefId, _count: usize) -> Vec<Json> {
        Vec::new()
    }
}
