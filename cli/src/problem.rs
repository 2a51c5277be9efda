//! How a command ends, and what it then says on standard error.

use std::fmt::Display;
use std::path::Path;

use llmol::proving::NoSolver;
use llmol::{Code, Diagnostic, Failed, Report, Severity, Source};
use serde::Serialize;

use crate::console::Console;
use crate::kinds;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Exit {
    Done = 0,
    Failed = 1,
    Usage = 2,
    Unproved = 3,
    Invalid = 4,
    Suspended = 5,
    Denied = 6,
    Limit = 7,
    /// The job cannot go on.
    Job = 8,
    Internal = 70,
    /// What a shell reports for a process that SIGPIPE has killed.
    BrokenPipe = 141,
}

impl Exit {
    /// How a command ends on account of a program's diagnostics.
    pub fn for_diagnostics(diagnostics: &[Diagnostic]) -> Exit {
        let errors = diagnostics.iter().filter(|it| it.severity == Severity::Error).map(|it| match it.code {
            Code::MissingGrant => Exit::Denied,
            Code::Refuted => Exit::Failed,
            Code::Unproved | Code::NoSolver => Exit::Unproved,
            _ => Exit::Invalid,
        });
        let errors = Vec::from_iter(errors);
        let gravest_first = [Exit::Denied, Exit::Invalid, Exit::Failed, Exit::Unproved];
        gravest_first.into_iter().find(|exit| errors.contains(exit)).unwrap_or(Exit::Done)
    }
}

/// One line of standard error. Whatever its cause, it has the fields of a diagnostic, or those of them that apply.
#[derive(Debug, Serialize)]
pub struct Problem {
    pub code: String,
    pub severity: Severity,
    pub message: String,
    #[serde(flatten)]
    pub place: Option<Place>,
    pub fix: String,
}

#[derive(Debug, Serialize)]
pub struct Place {
    pub file: String,
    pub line: u32,
    pub column: u32,
    pub pointer: String,
}

impl Problem {
    pub fn new(code: &str, message: impl Into<String>, fix: impl Into<String>) -> Problem {
        Problem {
            code: code.to_owned(),
            severity: Severity::Error,
            message: message.into(),
            place: None,
            fix: fix.into(),
        }
    }

    /// With the fix that `llmol help` gives for the code.
    pub fn of_kind(code: &str, message: impl Into<String>) -> Problem {
        Problem::new(code, message, kinds::named(code).map_or("", |kind| kind.fix))
    }

    pub fn on_line(self, file: &str, line: u32) -> Problem {
        Problem { place: Some(Place { file: file.to_owned(), line, column: 1, pointer: String::new() }), ..self }
    }

    /// The failure that ended a run of `program`, at the line where it was raised.
    pub fn of_run(failed: &Failed, program: &str) -> Problem {
        let problem = Problem::new(&failed.error.kind, &failed.error.message, kinds::fix_for(failed));
        match failed.trace.first() {
            Some(frame) => problem.on_line(frame.file.as_deref().unwrap_or(program), frame.line),
            None => problem,
        }
    }
}

impl From<&Diagnostic> for Problem {
    fn from(diagnostic: &Diagnostic) -> Problem {
        let Diagnostic { code, severity, message, file, line, column, pointer, fix } = diagnostic.clone();
        Problem { code: code.to_string(), severity, message, place: Some(Place { file, line, column, pointer }), fix }
    }
}

/// Why a command could not do its work.
#[derive(Debug)]
pub enum Fault {
    Problem(Exit, Box<Problem>),
    Invalid(Vec<Diagnostic>, Vec<Source>),
}

impl Fault {
    pub fn new(exit: Exit, problem: Problem) -> Fault {
        Fault::Problem(exit, Box::new(problem))
    }

    pub fn usage(message: impl Into<String>, fix: impl Into<String>) -> Fault {
        Fault::new(Exit::Usage, Problem::new("Usage", message, fix))
    }

    pub fn unreadable(path: &Path, why: impl Display) -> Fault {
        let message = format!("Cannot read {}: {why}.", path.display());
        let fix = "Give the path of a UTF-8 file, or - for standard input.";
        Fault::new(Exit::Usage, Problem::new("UnreadableFile", message, fix))
    }

    pub fn bad_input(why: impl Display) -> Fault {
        let fix = "Give one strict JSON value, or a file with --input-file. Text needs its quotes, also inside the \
                   shell's: --input '\"text\"'.";
        let problem = Problem::new("InvalidInput", format!("The input is not a JSON value: {why}."), fix);
        Fault::new(Exit::Usage, problem)
    }

    pub fn internal(panic: &str) -> Fault {
        let fix = "This is a fault of llmol, not of the program. Please report it, with the program and its input.";
        Fault::new(Exit::Internal, Problem::new("InternalError", format!("llmol {panic}"), fix))
    }

    pub fn report(self, console: &mut Console) -> Exit {
        match self {
            Fault::Problem(exit, problem) => {
                console.problem(&problem, []);
                exit
            }
            Fault::Invalid(diagnostics, sources) => {
                diagnostics.iter().for_each(|diagnostic| console.problem(&diagnostic.into(), &sources));
                Exit::for_diagnostics(&diagnostics)
            }
        }
    }
}

impl From<NoSolver> for Fault {
    fn from(why: NoSolver) -> Fault {
        Fault::new(Exit::Unproved, Problem::new(Code::NoSolver.name(), why.to_string(), NoSolver::FIX))
    }
}

impl From<Report> for Fault {
    fn from(report: Report) -> Fault {
        Fault::Invalid(report.diagnostics().to_vec(), report.sources().cloned().collect())
    }
}
