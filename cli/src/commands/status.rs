//! The status line that ends a run, and the exit code that goes with it.

use std::path::Path;

use llmol::{Failure, Outcome, Report, RequestId, Severity, Source, TraceFrame, Wait, WaitReason};
use serde::Serialize;

use crate::console::{Console, table, word};
use crate::problem::{Exit, Problem};

/// Without `completed`, whose value is JSON text already and may be large.
#[derive(Serialize)]
#[serde(tag = "status", rename_all = "snake_case")]
pub enum Status<'a> {
    Failed {
        error: &'a Failure,
        trace: &'a [TraceFrame],
        #[serde(flatten)]
        job: &'a JobFacts,
    },
    Suspended {
        #[serde(flatten)]
        job: &'a JobFacts,
        waiting: &'a [Wait],
    },
    Invalid {
        errors: usize,
    },
    Unproved {
        errors: usize,
    },
    Denied {
        errors: usize,
    },
}

/// What a status line adds for a run that is kept.
#[derive(Default, Serialize)]
pub struct JobFacts {
    #[serde(skip_serializing_if = "Option::is_none")]
    job: Option<String>,
    /// The call that failed it.
    #[serde(skip_serializing_if = "Option::is_none")]
    call: Option<String>,
    /// Of the input, in a batch.
    #[serde(skip_serializing_if = "Option::is_none")]
    line: Option<u64>,
    /// That of its workflow, on Temporal.
    #[serde(skip_serializing_if = "Option::is_none")]
    id: Option<String>,
}

impl JobFacts {
    pub fn new(job: &Path, call: Option<RequestId>) -> JobFacts {
        JobFacts { job: Some(job.display().to_string()), call: call.map(|id| id.to_string()), ..JobFacts::default() }
    }

    #[cfg(feature = "temporal")]
    pub fn of_workflow(id: &str) -> JobFacts {
        JobFacts { id: Some(id.to_owned()), ..JobFacts::default() }
    }

    pub fn on_line(self, line: u64) -> JobFacts {
        JobFacts { line: Some(line), ..self }
    }
}

pub fn reject(report: &Report, console: &mut Console) -> Exit {
    console.diagnostics(report);
    let errors = count(report, Severity::Error);
    let exit = Exit::for_diagnostics(report.diagnostics());
    let status = match exit {
        Exit::Denied => Status::Denied { errors },
        Exit::Failed | Exit::Unproved => Status::Unproved { errors },
        _ => Status::Invalid { errors },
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
    conclude_job(outcome, report, &JobFacts::default(), console)
}

pub fn conclude_job(outcome: &Outcome, report: &Report, job: &JobFacts, console: &mut Console) -> Exit {
    conclude_with(outcome, report.sources(), job, console)
}

/// `sources` begin with the program.
pub fn conclude_with<'a>(
    outcome: &Outcome,
    sources: impl IntoIterator<Item = &'a Source>,
    job: &JobFacts,
    console: &mut Console,
) -> Exit {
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
            let mut sources = sources.into_iter().peekable();
            let program = sources.peek().map_or("", |&source| &source.name);
            console.problem(&Problem::of_run(failed, program), sources);
            if console.is_text() {
                if !failed.error.data.is_null() {
                    console.note(&format!("  data: {}", failed.error.data));
                }
                for TraceFrame { def, line, file } in &failed.trace {
                    console.note(&format!("  in {def}, at {}:{line}", file.as_deref().unwrap_or(program)));
                }
                if let JobFacts { job: Some(job), call: Some(call), .. } = job {
                    console.note(&format!("To make the failed call again: llmol resume {job} --retry {call}"));
                }
            } else {
                console.json(&Status::Failed { error: &failed.error, trace: &failed.trace, job });
            }
            if failed.limit.is_some() { Exit::Limit } else { Exit::Failed }
        }
        Outcome::Suspended(waiting) => {
            let text = || {
                let waits = if waiting.is_empty() { ".\n" } else { ", waiting for:\n" };
                let next = job.job.as_ref().map(|job| {
                    format!(
                        "To go on, with the same grants: llmol resume {job}{}",
                        waiting.first().map(resolution).unwrap_or_default()
                    )
                });
                let next = next.or(job.id.as_ref().map(|id| format!("To go on: llmol submit --id {id}")));
                format!("Suspended{waits}{}{}", wait_table(waiting), next.unwrap_or_default())
            };
            console.say(&Status::Suspended { job, waiting }, text);
            Exit::Suspended
        }
    }
}

/// The flags of `resume` that end a wait.
fn resolution(Wait { id, reason, .. }: &Wait) -> String {
    match reason {
        WaitReason::Answer => format!(" --answer {id}=JSON"),
        WaitReason::Approval => format!(" --answer {id}=true (or false)"),
        WaitReason::InDoubt => format!(", and one of --answer {id}=JSON, --retry {id} and --fail {id}"),
        _ => String::new(),
    }
}

/// Arguments are whole, since they are what a person approves.
pub fn wait_table(waiting: &[Wait]) -> String {
    table(waiting.iter().map(|Wait { id, target, args, reason }| format!("  {id}\t{}\t{target}\t{args}", word(reason))))
}
