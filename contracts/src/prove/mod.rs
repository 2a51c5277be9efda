//! Proofs of contracts, by Z3.
//!
//! [`encode`] turns a def into formulas over [`value`]s, [`smt`] puts them to the solver, [`infer`] finds invariants,
//! [`proof`] orders those attempts, [`runs`] tries on the VM what the solver suggests, and [`verdict`] gives the levels.

mod advice;
mod encode;
mod graph;
mod infer;
mod model;
mod proof;
mod questions;
mod report;
mod runs;
mod smt;
mod trust;
mod unproven;
mod value;
mod verdict;

use std::path::PathBuf;

pub use advice::{OpenObligation, StrongerContract};
use encode::Subject;
pub(crate) use encode::expression_text;
use graph::CallGraph;
use llmol_compiler::tree::{Checked, DefId};

use proof::Proof;
pub(crate) use questions::Shut;
use rayon::prelude::*;
pub use report::{DefReport, Kind, Level, Obligation, Report, Status};
pub use runs::refutes;
use smt::{Pool, Session, Terms};
pub use trust::{Trust, TrustReport};
pub use unproven::drop_proved_checks;
use value::Values;
use verdict::{Draft, judge_by_runs, undermined};

use crate::Cancel;
use crate::testing::is_specified;

/// A look-up in an array or object recurses once for each change that was made to it. Only what is used is committed.
const STACK_BYTES: usize = 1 << 30;

/// Z3 could not be started.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct NoSolver(pub String);

impl NoSolver {
    pub const FIX: &str = "Install Z3 (`apt install z3`, `brew install z3` or `pip install z3-solver`), and put it on PATH or name it in LLMOL_Z3.";
}

impl std::fmt::Display for NoSolver {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        f.write_str(&self.0)
    }
}

impl std::error::Error for NoSolver {}

/// Keeps its solver processes between calls, and may be shared among threads. Every method takes a program that has
/// no errors.
#[derive(Debug)]
pub struct Prover {
    pool: Pool,
    threads: rayon::ThreadPool,
}

impl Prover {
    /// Uses the Z3 that `LLMOL_Z3` names, or else the one on `PATH`.
    pub fn find() -> Result<Prover, NoSolver> {
        Prover::at(std::env::var_os("LLMOL_Z3").filter(|path| !path.is_empty()).map_or("z3".into(), PathBuf::from))
    }

    pub fn at(solver: PathBuf) -> Result<Prover, NoSolver> {
        let failed = |why: &dyn std::fmt::Display| {
            NoSolver(format!("Nothing was proved, since the solver `{}` cannot be used: {why}.", solver.display()))
        };
        let pool = Pool::open(solver.clone()).map_err(|why| failed(&why))?;
        let threads = rayon::ThreadPoolBuilder::new().stack_size(STACK_BYTES).build().map_err(|why| failed(&why))?;
        Ok(Prover { pool, threads })
    }

    /// Once that is set, it stops its solvers and proves nothing further.
    pub fn cancelled_by(mut self, cancel: Cancel) -> Prover {
        self.pool.cancel = cancel;
        self
    }

    /// Such as `4.8.12`.
    pub fn solver_version(&self) -> &str {
        &self.pool.version
    }

    fn about<T>(
        &self,
        checked: &Checked,
        graph: &CallGraph,
        id: DefId,
        work: impl for<'a> FnOnce(&'a Subject<'a>, Session<'a>) -> T,
    ) -> T {
        let t = Terms::new();
        let v = Values::new(&t, checked.types.clone());
        work(&Subject::new(checked, graph, id, &v), Session::new(&self.pool, &t))
    }

    /// As [`Prover::about`], for a question that stands alone.
    fn ask<T: Send>(
        &self,
        checked: &Checked,
        id: DefId,
        work: impl for<'a> FnOnce(&'a Subject<'a>, Session<'a>) -> T + Send,
    ) -> T {
        self.threads.install(|| self.about(checked, &CallGraph::new(checked), id, work))
    }

    /// Every def, on all cores.
    pub fn verify(&self, checked: &Checked) -> Report {
        let graph = &CallGraph::new(checked);
        let draft = |id: DefId| match is_specified(&checked[id]) {
            true if self.pool.cancel.is_set() => Draft::unproved(checked, id, Level::Asserted),
            true => self.about(checked, graph, id, |subject, session| match Proof::new(subject, session) {
                Some(mut proof) => Draft::new(checked, graph, id, &mut proof),
                None => Draft::too_large(checked, id),
            }),
            false => Draft::unproved(checked, id, Level::Unspecified),
        };
        self.threads.install(|| {
            let mut drafts: Vec<_> =
                (0..checked.defs.len() as u32).into_par_iter().with_max_len(1).map(DefId).map(draft).collect();
            let fallen = undermined(&drafts, |report| report.level == Level::Verified);
            let demote = |(at, cause): (usize, usize)| {
                let mut report = drafts[at].report.clone();
                report.reason = Some(format!("It rests on `{}`, which is not verified.", drafts[cause].report.name));
                report.level = Level::Asserted;
                self.about(checked, graph, DefId(at as u32), |subject, session| {
                    if let Some(mut proof) = Proof::new(subject, session).filter(|_| !self.pool.cancel.is_set()) {
                        proof.refute();
                        judge_by_runs(&mut report, &mut proof.runs);
                    }
                });
                (at, report)
            };
            let demoted: Vec<_> = fallen.into_par_iter().map(demote).collect();
            demoted.into_iter().for_each(|(at, report)| drafts[at].report = report);
            undermined(&drafts, |report| report.total).into_iter().for_each(|(at, _)| drafts[at].report.total = false);
            Report { defs: drafts.into_iter().map(|draft| draft.report).collect() }
        })
    }
}
