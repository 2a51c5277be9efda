//! A program that has passed every static check.

use std::fmt;
use std::sync::Arc;

use llmol_compiler::tree::Callee;
use llmol_compiler::{Analysis, CallSite};
use llmol_contracts::describe::{ReachedEffect, describe};
use llmol_vm::methods::{BUILT_IN_NAMESPACES, Builtin, EffectMethod};
use llmol_vm::{Json, Listing, Refused, SnapshotError, Vm};

use crate::registry::namespace_of;
use crate::world::Live;
use crate::{Engine, Observer, Outcome, Report, Run};

/// Compiled once, run any number of times. It is cheap to clone, and its runs may be on different threads.
#[derive(Clone)]
pub struct Program {
    engine: Engine,
    code: Arc<llmol_vm::Program>,
    report: Arc<Report>,
    reaches_outside: bool,
}

impl Program {
    pub(crate) fn new(engine: Engine, code: llmol_vm::Program, analysis: Analysis) -> Program {
        let is_outside = |site: &CallSite| {
            use EffectMethod::{Checkpoint, Wait};
            matches!(site.callee, Callee::Foreign(_) | Callee::Builtin(Builtin::Effect(Wait | Checkpoint)))
        };
        let is_reached = |effect: &ReachedEffect| {
            matches!(&*effect.target, "events.wait" | "core.checkpoint")
                || !BUILT_IN_NAMESPACES.contains(&namespace_of(&effect.target))
        };
        let reaches_outside =
            analysis.calls.iter().any(is_outside) && describe(&analysis).effects.iter().any(is_reached);
        Program { engine, code: Arc::new(code), report: Arc::new(analysis.into()), reaches_outside }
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
        vm
    }

    /// Whether a run can reach a provider, `events.wait` or `core.checkpoint`, and so has something to gain from
    /// [`Program::start_job`].
    pub fn reaches_outside(&self) -> bool {
        self.reaches_outside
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
