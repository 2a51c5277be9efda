//! A program that has passed every static check.

use std::fmt;
use std::sync::Arc;

use llmol_compiler::tree::Callee;
use llmol_compiler::{Analysis, CallSite};
use llmol_contracts::describe::{ReachedEffect, describe};
use llmol_vm::methods::{BUILT_IN_NAMESPACES, Builtin, Effect, EffectMethod};
use llmol_vm::{Failed, Json, Listing, Refused, SnapshotError, Vm};
use serde::Serialize;
use serde::de::DeserializeOwned;

use crate::registry::namespace_of;
use crate::world::Live;
use crate::{Engine, Observer, Outcome, Report, Run, Wait};

/// Compiled once, run any number of times. It is cheap to clone, and its runs may be on different threads.
#[derive(Clone)]
pub struct Program {
    engine: Engine,
    code: Arc<llmol_vm::Program>,
    report: Arc<Report>,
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
        Program { engine, code: Arc::new(code), report: Arc::new(analysis.into()), reaches_outside, needs_journal }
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
        let settings = self.engine.settings();
        let vm = self.new_vm(input)?;
        Ok(Run::new(vm, Live::new(settings.registry.clone()), settings.timeout))
    }

    /// [`Program::start`], then [`Run::proceed`]: for a program that will not be continued if it is suspended.
    pub fn run(&self, input: &Json, observer: impl Observer) -> Result<Outcome, Refused> {
        Ok(self.start(input)?.proceed(observer))
    }

    /// [`Program::start`], then [`Run::proceed_async`].
    pub async fn run_async(&self, input: &Json, observer: impl Observer) -> Result<Outcome, Refused> {
        Ok(self.start(input)?.proceed_async(observer).await)
    }

    /// Runs it as a function from one Rust value to another. Its events are dropped.
    ///
    /// ```
    /// let program = llmol::Engine::default().load(r#"{"op":"return","value":"${sum($input)}"}"#)?;
    /// assert_eq!(program.call::<i64>(&[1, 2, 3])?, 6);
    /// # Ok::<(), Box<dyn std::error::Error>>(())
    /// ```
    pub fn call<T: DeserializeOwned>(&self, input: &(impl Serialize + ?Sized)) -> Result<T, CallError> {
        self.start_with(input)?.proceed(drop).value()
    }

    /// As [`Program::call`], in a tokio runtime that has timers.
    pub async fn call_async<T: DeserializeOwned>(&self, input: &(impl Serialize + ?Sized)) -> Result<T, CallError> {
        self.start_with(input)?.proceed_async(drop).await.value()
    }

    fn start_with(&self, input: &(impl Serialize + ?Sized)) -> Result<Run, CallError> {
        let input = Json::encode(input).map_err(|why| CallError::Input(why.to_string()))?;
        self.start(&input).map_err(|why| CallError::Input(why.to_string()))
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
