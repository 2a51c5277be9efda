//! `run`, and the status line that ends it.

use std::path::Path;

use llmol::{Engine, Failure, Limits, Outcome, Report, Severity, TraceFrame, Wait};
use serde::Serialize;

use super::events::EventPrinter;
use crate::args::{ModuleArgs, ProgramArgs, RunArgs};
use crate::console::{Console, table};
use crate::problem::{Exit, Fault, Problem};
use crate::{access, files};

const DEFAULT_MEMORY: usize = (u32::MAX as usize).saturating_add(1);
const DEFAULT_DEPTH: u32 = 1_000_000;

/// Without `completed`, whose value is JSON text already and may be large.
#[derive(Serialize)]
#[serde(tag = "status", rename_all = "snake_case")]
enum Status<'a> {
    Failed { error: &'a Failure, trace: &'a [TraceFrame] },
    Suspended { waiting: &'a [Wait] },
    Invalid { errors: usize },
    Denied { errors: usize },
}

pub fn run(
    ProgramArgs { source, modules }: &ProgramArgs,
    args: &RunArgs,
    console: &mut Console,
) -> Result<Exit, Fault> {
    let input = files::input(args, &source.file)?;
    let program = match engine(modules, args, &source.file)?.load(files::source(&source.file)?) {
        Ok(program) => program,
        Err(report) => return Ok(reject(&report, console)),
    };
    console.diagnostics(program.report());
    let mut run = program.start(&input).map_err(Fault::bad_input)?;
    drop(input);
    let exit = conclude(&run.proceed(EventPrinter::new(console)), program.report(), console);
    // The process is about to end, which frees a large heap far sooner than walking it would.
    std::mem::forget((run, program));
    Ok(exit)
}

pub fn engine(modules: &ModuleArgs, args: &RunArgs, program: &Path) -> Result<Engine, Fault> {
    let config = modules.access.config()?;
    let limits = Limits {
        steps: args.max_steps.or(config.max_steps),
        memory: args.max_memory.or(config.max_memory).unwrap_or(DEFAULT_MEMORY),
        depth: args.max_depth.or(config.max_depth).unwrap_or(DEFAULT_DEPTH),
    };
    let builder = access::engine(&config)?.module_root(files::module_root(modules, program)?);
    Ok(builder.limits(limits).timeout(args.timeout.or(config.timeout)).contracts(args.contracts.into()).build())
}

pub fn reject(report: &Report, console: &mut Console) -> Exit {
    console.diagnostics(report);
    let errors = count(report, Severity::Error);
    let (status, exit) = match report.lacks_grants() {
        true => (Status::Denied { errors }, Exit::Denied),
        false => (Status::Invalid { errors }, Exit::Invalid),
    };
    if !console.is_text() {
        console.json(&status);
    }
    exit
}

pub fn count(report: &Report, severity: Severity) -> usize {
    report.diagnostics().iter().filter(|diagnostic| diagnostic.severity == severity).count()
}

/// Shows how far the program of this report got.
pub fn conclude(outcome: &Outcome, report: &Report, console: &mut Console) -> Exit {
    match outcome {
        Outcome::Completed(value) => {
            if !console.is_text() {
                console.line(format_args!(r#"{{"status":"completed","value":{value}}}"#));
            } else if !value.is_null() {
                console.line(value);
            }
            Exit::Done
        }
        Outcome::Failed(failed) => {
            let program = report.sources().next().map_or("", |source| &source.name);
            console.problem(&Problem::of_run(failed, program), report.sources());
            if console.is_text() {
                if !failed.error.data.is_null() {
                    console.note(&format!("  data: {}", failed.error.data));
                }
                for TraceFrame { def, line, file } in &failed.trace {
                    console.note(&format!("  in {def}, at {}:{line}", file.as_deref().unwrap_or(program)));
                }
            } else {
                console.json(&Status::Failed { error: &failed.error, trace: &failed.trace });
            }
            if failed.limit.is_some() { Exit::Limit } else { Exit::Failed }
        }
        Outcome::Suspended(waiting) => {
            let row = |Wait { id, target, args, .. }: &Wait| format!("  {id}\t{target}\t{args}");
            let text = || format!("Suspended, waiting for:\n{}", table(waiting.iter().map(row)));
            console.say(&Status::Suspended { waiting }, text);
            Exit::Suspended
        }
    }
}
