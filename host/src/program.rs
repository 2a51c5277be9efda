//! A program that has passed every static check.

use std::fmt;
use std::sync::Arc;

use llmol_vm::{Json, Listing, Refused, Vm};

use crate::world::Live;
use crate::{Engine, Observer, Outcome, Report, Run};

/// Compiled once, run any number of times. It is cheap to clone, and its runs may be on different threads.
#[derive(Clone)]
pub struct Program {
    engine: Engine,
    code: Arc<llmol_vm::Program>,
    report: Arc<Report>,
}

impl Program {
    pub(crate) fn new(engine: Engine, code: llmol_vm::Program, report: Report) -> Program {
        Program { engine, code: Arc::new(code), report: Arc::new(report) }
    }

    /// A run with this `$input`, not yet begun. JSON that is no LLMOL value, such as `1e999`, is refused.
    pub fn start(&self, input: &Json) -> Result<Run, Refused> {
        let settings = self.engine.settings();
        let vm = Vm::new(self.code.clone(), input, settings.limits)?;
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
