//! Running as a job, `resume`, and why a job cannot go on.

use std::path::{Path, PathBuf};

use clap::Args;
use llmol::job::{Job, JobError, Resume, Summary};
use llmol::{Failure, Json, Outcome, Program, RequestId};
use serde_json::json;

use super::each::{self, EachArgs};
use super::events::EventPrinter;
use super::run;
use super::status::{self, JobFacts, Status};
use crate::args::{LimitArgs, ModuleArgs};
use crate::console::{Console, table};
use crate::problem::{Exit, Fault, Problem};
use crate::signals::{Signals, catch_signals, suspend_on};
use crate::state::{automatic_path, is_automatic};
use crate::{files, kinds};

#[derive(Args)]
pub struct JobArgs {
    /// Keep the run in this new file. By default, one that reaches outside gets a file in the state folder
    #[arg(long, value_name = "PATH")]
    pub job: Option<PathBuf>,
    /// Keep no job: the run cannot be resumed
    #[arg(long, conflicts_with = "job")]
    pub no_job: bool,
}

#[derive(Args)]
pub struct ResumeArgs {
    /// The job's file, or a batch's folder
    job: PathBuf,
    /// Answer a wait, approve or refuse a call with true or false, or give the Value of a write in doubt
    #[arg(long, value_name = "ID=JSON", value_parser = answer)]
    answer: Vec<(RequestId, Json)>,
    /// Send a write in doubt again, or make again the call that failed the job
    #[arg(long, value_name = "ID", value_parser = id)]
    retry: Vec<RequestId>,
    /// Fail a write in doubt with InDoubt
    #[arg(long, value_name = "ID", value_parser = id)]
    fail: Vec<RequestId>,
    /// The program, in place of the file that the job started from
    #[arg(long, value_name = "FILE")]
    program: Option<PathBuf>,
    /// Go on although the program has changed: its calls take the recorded results that match
    #[arg(long)]
    force: bool,
    /// Waive a recorded write that the changed program no longer makes
    #[arg(long, value_name = "ID", value_parser = id, requires = "force")]
    skip: Vec<RequestId>,
    #[command(flatten)]
    each: EachArgs,
    #[command(flatten)]
    modules: ModuleArgs,
    #[command(flatten)]
    limits: LimitArgs,
}

fn id(text: &str) -> Result<RequestId, &'static str> {
    text.parse().map(RequestId).map_err(|_| "write the id that the job's status shows, such as 3")
}

pub fn answer(text: &str) -> Result<(RequestId, Json), String> {
    let (wait, value) = text.split_once('=').ok_or("write the id, = and a JSON value, such as 3=true")?;
    let not_json = |why| format!(r#"the answer is not JSON ({why}); text needs its quotes, as in '3="yes"'"#);
    Ok((id(wait)?, Json::parse(value).map_err(not_json)?))
}

pub fn start(
    program: &Program,
    file: &Path,
    input: Json,
    path: Option<&Path>,
    console: &mut Console,
) -> Result<Exit, Fault> {
    let is_automatic = path.is_none();
    let path = path.map_or_else(|| automatic_path(file), |path| Ok(path.to_owned()))?;
    let signals = catch_signals()?;
    let job = match program.start_job(&path, &input) {
        Ok(job) => job,
        Err(error) => return stop(error, &path, console),
    };
    drop(input);
    if is_automatic {
        announce(&path, console);
    }
    proceed(job, signals, is_automatic, console)
}

pub fn announce(path: &Path, console: &mut Console) {
    if console.is_text() {
        return console.note(&format!("job: {}", path.display()));
    }
    console.json(&json!({ "event": "job", "path": path.to_string_lossy() }));
    console.flush();
}

pub fn resume(args: ResumeArgs, console: &mut Console) -> Result<Exit, Fault> {
    let ResumeArgs { job: path, answer: answers, retry, fail, program, force, skip, each, modules, limits } = args;
    // A changed program finds its modules where the job's did, whatever the working folder is now.
    let root = match (&modules.module_root, &program) {
        (None, None) => Summary::read(&path).ok().and_then(|summary| summary.module_root),
        _ => Some(files::module_root(&modules, program.as_deref().unwrap_or(&path))?),
    };
    let engine = run::limited_engine(&modules.access.config()?, &limits)?.module_root(root.unwrap_or(".".into()));
    let program = program.as_deref().map(files::source).transpose()?;
    let how = Resume { answers, retry, fail, program, force, skip };
    if path.is_dir() {
        return each::resume(&engine.build(), &path, how, &each, console);
    }
    each.refuse()?;
    let job = match engine.build().resume(&path, how) {
        Ok(job) => job,
        Err(error) => return stop(error, &path, console),
    };
    proceed(job, catch_signals()?, is_automatic(&path), console)
}

fn proceed(mut job: Job, signals: Signals, is_automatic: bool, console: &mut Console) -> Result<Exit, Fault> {
    let handle = job.suspend_handle();
    suspend_on(signals, move || handle.suspend());
    let outcome = job.proceed(EventPrinter::new(console));
    let (path, program, call) = (job.path().to_owned(), job.program().clone(), job.failed_call());
    let mut spent = None;
    if is_automatic && matches!(outcome, Ok(Outcome::Completed(_))) {
        spent = Some(job);
    } else {
        // Whoever reads the status may resume at once.
        job.close_for_exit();
    }
    let outcome = match outcome {
        Ok(outcome) => outcome,
        Err(error) => return stop(error, &path, console),
    };
    let exit = status::conclude_job(&outcome, program.report(), &JobFacts::new(&path, call), console);
    if let Some(mut job) = spent {
        console.flush();
        // The result is out, so a job that stays behind harms nobody, and `jobs --prune` finds it.
        let _ = job.delete();
        job.close_for_exit();
    }
    Ok(exit)
}

/// Reports why a command that would have ended with a status line cannot go on.
pub fn stop(error: JobError, path: &Path, console: &mut Console) -> Result<Exit, Fault> {
    let unmatched = match &error {
        JobError::Invalid(report) => return Ok(status::reject(report, console)),
        JobError::Diverged { unmatched, .. } => unmatched.clone(),
        _ => Vec::new(),
    };
    let (exit, problem) = match fault(error, path) {
        Fault::Problem(exit @ (Exit::Job | Exit::Limit), problem) => (exit, problem),
        other => return Err(other),
    };
    console.problem(&problem, []);
    if !console.is_text() {
        let data = std::collections::BTreeMap::from([("unmatched", &unmatched)]);
        let data = Json::encode(&(!unmatched.is_empty()).then_some(data)).expect("effects are plain JSON");
        let error = Failure::new(problem.code, problem.message).with_data(data);
        console.json(&Status::Failed { error: &error, trace: &[], job: &JobFacts::new(path, None) });
    } else if !unmatched.is_empty() {
        console.note(table(unmatched.iter().map(super::jobs::effect_row)).trim_end());
    }
    Ok(exit)
}

pub fn fault(error: JobError, path: &Path) -> Fault {
    let (exit, code) = match &error {
        JobError::Foreign if path.is_dir() && Summary::read(path).is_ok() => {
            let fix = "Name the job of one line, which its status gives as `job`. `llmol resume` shows each status.";
            return Fault::usage(format!("{} is a batch, not one job.", path.display()), fix);
        }
        JobError::Exists => (Exit::Job, "JobExists"),
        JobError::Busy => (Exit::Job, "JobBusy"),
        JobError::Foreign | JobError::Newer(_) | JobError::Damaged(_) | JobError::LostLog => (Exit::Job, "JobCorrupt"),
        JobError::Storage(_) => (Exit::Job, "JobStorage"),
        JobError::Drift { .. } => (Exit::Job, "ProgramDrift"),
        JobError::Diverged { .. } => (Exit::Job, "ReplayDiverged"),
        JobError::Refused(_) => (Exit::Usage, "AnswerRefused"),
        JobError::Unreadable(_) => (Exit::Usage, "UnreadableFile"),
        JobError::Limit(_) => (Exit::Limit, "LimitExceeded"),
        JobError::BadInput(why) => return Fault::bad_input(why),
        JobError::Invalid(report) => {
            return Fault::Invalid(report.diagnostics().to_vec(), report.sources().cloned().collect());
        }
    };
    let fix = match &error {
        JobError::Newer(_) => "Use the llmol that wrote it, or a later one.",
        JobError::LostLog => {
            "Put the -wal file back beside it. A job that was cut off is both files until it is resumed."
        }
        JobError::Unreadable(_) => "Give the path of a job. `llmol jobs` lists those in the state folder.",
        JobError::Limit(failed) => kinds::fix_for(failed),
        _ => kinds::named(code).map_or("", |kind| kind.fix),
    };
    Fault::new(exit, Problem::new(code, format!("The job {}: {error}.", path.display()), fix))
}
