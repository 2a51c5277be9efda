//! The tools that run a program, and what an agent may not decide about a job.

use std::path::{Path, PathBuf};
use std::sync::{Arc, Mutex, MutexGuard, PoisonError};

use indexmap::IndexMap;
use llmol::job::{CallKind, Inspection, Job, JobError, Resume};
use llmol::proving::Cancel;
use llmol::{Event, Json, Observer, Outcome, RequestId, WaitReason};
use tokio::sync::mpsc;

use super::denied;
use super::tools::Call;
use crate::commands::job;
use crate::commands::status::{self, JobFacts};
use crate::problem::{Exit, Fault};
use crate::state;

/// Only jobs with such a name are resumed, and its random part is what shows that one is the caller's.
const JOB_PREFIX: &str = "mcp-";

/// Between a call's thread and the task that waits for it.
pub struct Link {
    pub progress: mpsc::Sender<Event>,
    pub brake: Arc<Brake>,
}

/// Ends a call's proofs and its run, whether it is pulled before they begin or after.
#[derive(Default)]
pub struct Brake {
    pub pulled: Cancel,
    stop: Mutex<Option<Box<dyn FnOnce() + Send>>>,
}

impl Brake {
    pub fn pull(&self) {
        self.pulled.set();
        self.lock().take().into_iter().for_each(|stop| stop());
    }

    fn connect(&self, stop: impl FnOnce() + Send + 'static) {
        let mut connected = self.lock();
        if self.pulled.is_set() { stop() } else { *connected = Some(Box::new(stop)) }
    }

    fn lock(&self) -> MutexGuard<'_, Option<Box<dyn FnOnce() + Send>>> {
        self.stop.lock().unwrap_or_else(PoisonError::into_inner)
    }
}

impl Observer for &mut Call<'_> {
    fn event(&mut self, event: Event) {
        self.events.add(&event, self.host.max_result);
        if matches!(event, Event::Progress { .. }) {
            // A client that cannot keep up misses reports, rather than holding up the run.
            let _ = self.link.progress.try_send(event);
        }
    }
}

pub fn run(call: &mut Call) -> Result<Exit, Fault> {
    let (source, input) = (call.source()?, call.input()?);
    let program = match call.engine().load(source) {
        Ok(program) => program,
        Err(report) => return Ok(status::reject(&report, &mut call.console)),
    };
    call.console.diagnostics(program.report());
    if program.reaches_outside() {
        let path = state::made_state_folder()?.join(format!("{JOB_PREFIX}{}.job", uuid::Uuid::new_v4().simple()));
        return proceed(program.start_job(&path, &input), &path, call);
    }
    let mut run = program.start(&input).map_err(Fault::bad_input)?;
    let handle = run.stop_handle();
    call.link.brake.connect(move || handle.stop());
    let outcome = run.proceed(&mut *call);
    Ok(status::conclude(&outcome, program.report(), &mut call.console))
}

pub fn resume(call: &mut Call) -> Result<Exit, Fault> {
    let path = own_job(&call.arguments.or_default::<String>("job")?)?;
    let ids =
        |name| call.arguments.or_default::<Vec<Json>>(name)?.iter().map(|it| id(it.text())).collect::<Result<_, _>>();
    let answers = call.arguments.or_default::<IndexMap<String, Json>>("answers")?.into_iter();
    let answers = answers.map(|(wait, value)| Ok((id(&wait)?, value))).collect::<Result<_, Fault>>()?;
    let program = call.source_if_given()?;
    let how = Resume {
        answers,
        retry: ids("retry")?,
        fail: ids("fail")?,
        force: program.is_some(),
        program,
        skip: Vec::new(),
    };
    if !(how.answers.is_empty() && how.retry.is_empty()) {
        check_authority(&call.host.engine.inspect(&path).map_err(|error| job::fault(error, &path))?, &how)?;
    }
    proceed(call.engine().resume(&path, how), &path, call)
}

fn id(text: &str) -> Result<RequestId, Fault> {
    let unusable = |_| Fault::usage(format!("`{text:.40}` is not an id."), "Use the ids in the job's last result.");
    text.trim_matches('"').parse().map(RequestId).map_err(unusable)
}

fn own_job(given: &str) -> Result<PathBuf, Fault> {
    let path = state::state_folder()?.join(Path::new(given).file_name().unwrap_or_default());
    if path.file_name().is_some_and(|name| name.to_string_lossy().starts_with(JOB_PREFIX)) && path.is_file() {
        return Ok(path);
    }
    let message = format!("There is no job `{given:.200}` that llmol_run started and that has not completed.");
    Err(denied(message, "Pass the `job` of a result as it is."))
}

/// An approval is a person's, and covers one call: an agent neither gives it nor has that call made twice.
fn check_authority(job: &Inspection, how: &Resume) -> Result<(), Fault> {
    let path = job.summary.job.display();
    for (id, _) in &how.answers {
        match job.waiting.iter().find(|wait| wait.id == *id).map(|wait| wait.reason) {
            Some(WaitReason::Approval) => {
                let fix =
                    format!("Ask a person to run `llmol answer {path} {id}=true`, then resume without this answer.");
                return Err(denied(format!("{id} is an approval, which an agent cannot answer."), &fix));
            }
            // It might become an approval before the answer is applied.
            None => return Err(job::fault(JobError::Refused(format!("{id} is not waiting")), &job.summary.job)),
            Some(_) => {}
        }
    }
    let needs_approval =
        |target: &str| job.effects.iter().any(|it| it.kind == CallKind::Approval && it.target == target);
    match job.effects.iter().find(|effect| how.retry.contains(&effect.id) && needs_approval(&effect.target)) {
        Some(effect) => {
            let fix = format!("Ask a person to run `llmol resume {path} --retry {}`.", effect.id);
            Err(denied(format!("Calls of {} need approval, so an agent cannot repeat one.", effect.target), &fix))
        }
        None => Ok(()),
    }
}

fn proceed(job: Result<Job, JobError>, path: &Path, call: &mut Call) -> Result<Exit, Fault> {
    let ended = job.and_then(|mut job| {
        let handle = job.suspend_handle();
        call.link.brake.connect(move || handle.suspend());
        Ok((job.proceed(&mut *call)?, job.program().clone(), job.failed_call()))
    });
    let (outcome, program, failed_call) = match ended {
        Ok(ended) => ended,
        Err(error) => return job::stop(error, path, &mut call.console),
    };
    if matches!(outcome, Outcome::Completed(_)) {
        // One that stays behind harms nobody, and `jobs --prune` finds it.
        let _ = llmol::job::prune(path);
    }
    Ok(status::conclude_job(&outcome, program.report(), &JobFacts::new(path, failed_call), &mut call.console))
}
