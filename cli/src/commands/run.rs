//! `run`, and the engine that its flags describe.

use std::path::Path;

use llmol::{Builder, Config, Engine, Limits};

use super::each::{self, EachArgs};
use super::events::EventPrinter;
use super::job::JobArgs;
use super::status::{conclude, reject};
use crate::args::{LimitArgs, ModuleArgs, ProgramArgs, RunArgs};
use crate::console::Console;
use crate::problem::{Exit, Fault};
use crate::{access, files};

const DEFAULT_MEMORY: usize = (u32::MAX as usize).saturating_add(1);
const DEFAULT_DEPTH: u32 = 1_000_000;

pub fn run(
    ProgramArgs { source, modules }: &ProgramArgs,
    args: &RunArgs,
    each: &EachArgs,
    job: &JobArgs,
    console: &mut Console,
) -> Result<Exit, Fault> {
    each.check(args, &source.file)?;
    let input = files::input(args, &source.file)?;
    let program = match engine(modules, args, &source.file)?.load(files::source(&source.file)?) {
        Ok(program) => program,
        Err(report) => return Ok(reject(&report, console)),
    };
    console.diagnostics(program.report());
    if let Some(inputs) = &each.each {
        return each::start(&program, &source.file, inputs, each, job, console);
    }
    if job.job.is_some() || (!job.no_job && program.reaches_outside()) {
        return super::job::start(&program, &source.file, input, job.job.as_deref(), console);
    }
    let mut run = program.start(&input).map_err(Fault::bad_input)?;
    drop(input);
    let exit = conclude(&run.proceed(EventPrinter::new(console)), program.report(), console);
    run.leak_values();
    Ok(exit)
}

pub fn engine(modules: &ModuleArgs, args: &RunArgs, program: &Path) -> Result<Engine, Fault> {
    let builder = limited_engine(&modules.access.config()?, &args.limits)?;
    Ok(builder
        .module_root(files::module_root(modules, program)?)
        .contracts(args.contracts.into())
        .tier(args.tier.into())
        .require_proof(args.require_proof)
        .build())
}

pub fn limited_engine(config: &Config, args: &LimitArgs) -> Result<Builder, Fault> {
    let limits = Limits {
        steps: args.max_steps.or(config.max_steps),
        memory: args.max_memory.or(config.max_memory).unwrap_or(DEFAULT_MEMORY),
        depth: args.max_depth.or(config.max_depth).unwrap_or(DEFAULT_DEPTH),
    };
    Ok(access::engine(config)?.limits(limits).timeout(args.timeout.or(config.timeout)))
}
