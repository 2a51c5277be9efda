//! A program that has passed every static check.

use std::fmt;
use std::sync::Arc;

use llmol_compiler::tree::Callee;
use llmol_compiler::{Analysis, CallSite};
use llmol_contracts::describe::{ReachedEffect, describe};
use llmol_vm::code::ForeignSite;
use llmol_vm::methods::{BUILT_IN_NAMESPACES, Builtin, Effect, EffectMethod};
use llmol_vm::{Failed, Json, Listing, Refused, Responders, SnapshotError, Vm};
use serde::Serialize;
use serde::de::DeserializeOwned;

use crate::registry::namespace_of;
use crate::run::Spares;
use crate::world::Live;
use crate::{Engine, Observer, Outcome, Report, Run, Wait};

/// Compiled once, run any number of times. It is cheap to clone, and its runs may be on different threads.
#[derive(Clone)]
pub struct Program {
    engine: Engine,
    code: Arc<llmol_vm::Program>,
    report: Arc<Report>,
    responders: Responders,
    spares: Arc<Spares>,
    reaches_outside: bool,
    needs_journal: bool,
}

/// Why [`Program::call`] gave no value.
#[derive(Debug, thiserror::Error)]
#[non_exhaustive]
pub enum CallError {
    #[error("the input is not a JSON value: {0}")]
    Input(String),
    #[error(transparent)]
    Failed(Failed),
    #[error("the program waits for an answer or stopped at a checkpoint; begin such a program with `start`")]
    Suspended(Vec<Wait>),
    #[error("the program's result is not of the type that was asked for: {0}")]
    Result(serde_json::Error),
}

fn bad_input(why: impl fmt::Display) -> CallError {
    CallError::Input(why.to_string())
}

impl Outcome {
    /// The value of a completed run, as any type that serde can read.
    pub fn value<T: DeserializeOwned>(self) -> Result<T, CallError> {
        match self {
            Outcome::Completed(value) => value.decode().map_err(CallError::Result),
            Outcome::Failed(failed) => Err(CallError::Failed(failed)),
            Outcome::Suspended(waits) => Err(CallError::Suspended(waits)),
        }
    }
}

impl Program {
    pub(crate) fn new(engine: Engine, code: llmol_vm::Program, analysis: Analysis) -> Program {
        let is_outside = |site: &CallSite| {
            use EffectMethod::{Checkpoint, Wait};
            matches!(site.callee, Callee::Foreign(_) | Callee::Builtin(Builtin::Effect(Wait | Checkpoint)))
        };
        let effects = if analysis.calls.iter().any(is_outside) { describe(&analysis).effects } else { Vec::new() };
        let needs_journal = effects.iter().any(|ReachedEffect { target, effect, .. }| {
            matches!(&**target, "events.wait" | "core.checkpoint")
                || *effect == Effect::Write
                || engine.settings().approvals.cover(target)
        });
        let is_foreign = |effect: &ReachedEffect| !BUILT_IN_NAMESPACES.contains(&namespace_of(&effect.target));
        let reaches_outside = needs_journal || effects.iter().any(is_foreign);
        let settings = engine.settings();
        let responder =
            |site: &ForeignSite| settings.registry.responder(site).filter(|_| !settings.approvals.cover(&site.target));
        let (responders, spares) = (code.code().foreign.iter().map(responder).collect(), Arc::default());
        let (code, report) = (Arc::new(code), Arc::new(analysis.into()));
        Program { engine, code, report, responders, spares, reaches_outside, needs_journal }
    }

    pub(crate) fn engine(&self) -> &Engine {
        &self.engine
    }

    pub(crate) fn new_vm(&self, input: &Json) -> Result<Vm, Refused> {
        Vm::new(self.code.clone(), input, self.engine.settings().limits).map(|vm| self.guard(vm))
    }

    pub(crate) fn restore_vm(&self, snapshot: &[u8]) -> Result<Vm, SnapshotError> {
        Vm::restore(self.code.clone(), snapshot, self.engine.settings().limits).map(|vm| self.guard(vm))
    }

    fn guard(&self, mut vm: Vm) -> Vm {
        vm.require_approval(&self.engine.settings().approvals);
        vm.set_tier(self.engine.settings().tier);
        vm
    }

    /// Whether a run can reach a provider, `events.wait` or `core.checkpoint`, and so has something to gain from
    /// [`Program::start_job`].
    pub fn reaches_outside(&self) -> bool {
        self.reaches_outside
    }

    /// Whether a run can write or be suspended, so that running it again is no way to go on with it.
    pub(crate) fn needs_journal(&self) -> bool {
        self.needs_journal
    }

    /// A run with this `$input`, not yet begun. JSON that is no LLMOL value, such as `1e999`, is refused.
    pub fn start(&self, input: &Json) -> Result<Run, Refused> {
        self.begin(input).map(|run| *run)
    }

    fn begin(&self, input: &Json) -> Result<Box<Run>, Refused> {
        self.spares.begin(input).unwrap_or_else(|| {
            let world = Live::new(self.engine.settings().registry.clone());
            self.new_vm(input).map(|vm| Box::new(self.run_of(vm, world)))
        })
    }

    pub(crate) fn run_of(&self, mut vm: Vm, world: Live) -> Run {
        vm.lend_responders(self.responders.clone());
        Run::new(vm, world, self.engine.settings().timeout)
    }

    /// Drops a run, but lets a later one begin sooner and use its native code. Nothing else passes between the two.
    /// [`Program::run`] and [`Program::call`] do this themselves.
    pub fn recycle(&self, run: Run) {
        if run.is_of(&self.code) {
            self.spares.keep(Box::new(run));
        }
    }

    /// [`Program::start`], then [`Run::proceed`]: for a program that will not be continued if it is suspended.
    pub fn run(&self, input: &Json, observer: impl Observer) -> Result<Outcome, Refused> {
        let mut run = self.begin(input)?;
        let outcome = run.proceed(observer);
        self.spares.keep(run);
        Ok(outcome)
    }

    /// [`Program::start`], then [`Run::proceed_async`].
    pub async fn run_async(&self, input: &Json, observer: impl Observer) -> Result<Outcome, Refused> {
        let mut run = self.begin(input)?;
        let outcome = run.proceed_async(observer).await;
        self.spares.keep(run);
        Ok(outcome)
    }

    /// Runs it as a function from one Rust value to another. Its events are dropped.
    ///
    /// ```
    /// let program = llmol::Engine::default().load(r#"{"op":"return","value":"${sum($input)}"}"#)?;
    /// assert_eq!(program.call::<i64>(&[1, 2, 3])?, 6);
    /// # Ok::<(), Box<dyn std::error::Error>>(())
    /// ```
    pub fn call<T: DeserializeOwned>(&self, input: &(impl Serialize + ?Sized)) -> Result<T, CallError> {
        self.run(&Json::encode(input).map_err(bad_input)?, drop).map_err(bad_input)?.value()
    }

    /// As [`Program::call`], in a tokio runtime that has timers.
    pub async fn call_async<T: DeserializeOwned>(&self, input: &(impl Serialize + ?Sized)) -> Result<T, CallError> {
        let input = Json::encode(input).map_err(bad_input)?;
        self.run_async(&input, drop).await.map_err(bad_input)?.value()
    }

    /// Its warnings and sources.
    pub fn report(&self) -> &Report {
        &self.report
    }

    /// The bytecode of each function.
    pub fn disassemble(&self) -> Vec<Listing> {
        self.code.disassemble()
    }
}

impl fmt::Debug for Program {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_tuple("Program").field(&self.report.sources().next().map(|source| &source.name)).finish()
    }
}
