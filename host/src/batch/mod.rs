//! One program over many inputs: a run for each line of JSON, on all cores, reported in the order of the lines.
//!
//! ```
//! use llmol::batch::{Ended, Item};
//!
//! let program = llmol::Engine::default().load(r#"{"op":"return","value":"$input * 2"}"#)?;
//! let mut values = Vec::new();
//! program.batch().run("1\n2\nthree\n4\n".as_bytes(), |item| {
//!     if let Item::Ended(Ended { outcome, .. }) = item {
//!         values.push(outcome.ok().and_then(|outcome| outcome.value::<u8>().ok()));
//!     }
//! })?;
//! assert_eq!(values, [Some(2), Some(4), None, Some(8)]);
//! # Ok::<(), Box<dyn std::error::Error>>(())
//! ```

mod folder;
mod lines;
mod pool;

use std::io::{self, Read};
use std::num::NonZero;
use std::panic::{self, AssertUnwindSafe};
use std::path::{Path, PathBuf};
use std::sync::atomic::{AtomicBool, Ordering};
use std::sync::{Arc, Mutex, MutexGuard, PoisonError};

use folder::{Folder, Past, Results};
pub(crate) use folder::{prune, summary};
use foldhash::HashMap;
use lines::{Line, Lines};
use pool::Outbox;

use crate::job::{JobError, JobStatus, Resume, SuspendHandle};
use crate::{Engine, Event, Failed, Failure, Json, Observer, Outcome, Program, RequestId, Source};

/// The runs of one program, before they begin. Limits apply to each run by itself.
pub struct Batch {
    program: Program,
    threads: usize,
    kept: Option<(Folder, Results)>,
    /// For the job of each line that an earlier process left unfinished.
    resume: Resume,
    halt: HaltHandle,
}

/// What a batch reports, in the order of its lines.
#[derive(Debug)]
pub enum Item {
    Event(Event),
    Ended(Ended),
    /// Nothing more is ready: the time to show what has been buffered.
    Lull,
}

/// How far the run of one line got.
#[derive(Debug)]
pub struct Ended {
    /// Counts from 1. Blank lines count too, but have no run.
    pub line: u64,
    /// How far into the input this line ends, in bytes of its own encoding: for showing progress.
    pub offset: u64,
    pub outcome: Result<Outcome, LineError>,
    /// The line's own job, if something can still be done with it, and the call that failed it.
    pub job: Option<(PathBuf, Option<RequestId>)>,
}

/// Why one line has no outcome.
#[derive(Debug, thiserror::Error)]
pub enum LineError {
    #[error("{0}")]
    BadInput(String),
    #[error(transparent)]
    Job(#[from] JobError),
}

/// Why a batch stopped before the end of its input. What it has reported stands.
#[derive(Debug, thiserror::Error)]
pub enum BatchError {
    #[error(transparent)]
    Unreadable(io::Error),
    #[error("line {0} is not the one that the batch has run")]
    InputChanged(u64),
    #[error(transparent)]
    Job(#[from] JobError),
    #[error("it was halted")]
    Halted,
}

/// Has a batch begin no further line and suspend the jobs that are running, from any thread.
#[derive(Clone, Default)]
pub struct HaltHandle(Arc<(AtomicBool, Mutex<HashMap<u64, SuspendHandle>>)>);

impl HaltHandle {
    pub fn halt(&self) {
        self.0.0.store(true, Ordering::SeqCst);
        self.jobs().values().for_each(SuspendHandle::suspend);
    }

    fn is_halted(&self) -> bool {
        self.0.0.load(Ordering::SeqCst)
    }

    fn jobs(&self) -> MutexGuard<'_, HashMap<u64, SuspendHandle>> {
        self.0.1.lock().unwrap_or_else(PoisonError::into_inner)
    }
}

impl Program {
    /// A batch that keeps nothing on disk.
    pub fn batch(&self) -> Batch {
        let threads = std::thread::available_parallelism().map_or(1, NonZero::get);
        Batch { program: self.clone(), threads, kept: None, resume: Resume::default(), halt: HaltHandle::default() }
    }

    /// A batch that outlives its process, in a new folder that only its owner can read. If the program can write or
    /// wait, each line is a [job](crate::job) in there. `inputs` is kept for [`Batch::inputs`].
    pub fn start_batch(&self, folder: impl AsRef<Path>, inputs: Option<&Path>) -> Result<Batch, JobError> {
        Ok(Batch { kept: Some(Folder::create(folder.as_ref(), self, inputs)?), ..self.batch() })
    }
}

impl Engine {
    /// Takes up a batch, which is to be run on the same lines again. `program` and `force` are those of [`Resume`].
    pub fn resume_batch(
        &self,
        folder: impl AsRef<Path>,
        program: Option<Source>,
        force: bool,
    ) -> Result<Batch, JobError> {
        let (kept, resume) = (Folder::hold(folder.as_ref())?, Resume { program, force, ..Resume::default() });
        let batch = self.resume(folder::origin(folder.as_ref()), resume.clone())?.program().batch();
        Ok(Batch { kept: Some(kept), resume, ..batch })
    }
}

/// From a worker to the thread that reports.
enum Message {
    Event(Event),
    /// With the checksum of a line that the results do not have yet.
    Ended(Ended, Option<u32>),
}

struct Relay<'a, 'o>(&'a mut Outbox<'o, Message>);

impl Observer for Relay<'_, '_> {
    fn event(&mut self, event: Event) {
        self.0.push(Message::Event(event));
    }

    fn flush(&mut self) {
        self.0.send_if_slow();
    }
}

impl Batch {
    /// How many lines run at once. By default, one for each core.
    pub fn threads(self, threads: NonZero<usize>) -> Batch {
        Batch { threads: threads.get(), ..self }
    }

    pub fn program(&self) -> &Program {
        &self.program
    }

    /// The file that a kept batch was started on.
    pub fn inputs(&self) -> Option<&Path> {
        self.kept.as_ref()?.0.inputs.as_deref()
    }

    pub fn halt_handle(&self) -> HaltHandle {
        self.halt.clone()
    }

    /// Runs each line of JSON Lines text, reading only a bounded way ahead of `report`, which is called on this thread.
    /// A resumed batch reports every line again, but runs none that had finished, and repeats no event of those.
    ///
    /// Gives `Failed` if any line has failed, else `Suspended` if any waits, else `Completed`.
    pub fn run(mut self, inputs: impl Read + Send, mut report: impl FnMut(Item)) -> Result<JobStatus, BatchError> {
        let (folder, results) = self.kept.take().unzip();
        let mut results = results.map(|results| results.with_jobs(self.program.needs_journal()));
        let folder = folder.as_ref();
        let mut lines = Lines::new(inputs, folder.map(Folder::past).transpose()?);
        let (mut status, mut trouble) = (JobStatus::Completed, None);
        if self.program.reaches_outside() {
            let _disconnected = crate::run::start_driver().recv();
        }
        // Whoever waits for the world would hold up the other lines of its chunk.
        let most = if self.program.reaches_outside() { 1 } else { usize::MAX };
        let read = |count: usize| if self.halt.is_halted() { None } else { lines.read(count.min(most)) };
        let work = |mut chunk: lines::Chunk, outbox: &mut Outbox<Message>| {
            for line in chunk.lines() {
                let is_new = line.past.is_none();
                let checksum = (is_new && folder.is_some()).then(|| line.checksum());
                let ended = self.settle(line, folder, &mut Relay(outbox));
                outbox.push(Message::Ended(ended, checksum));
            }
        };
        pool::in_order(self.threads, read, work, |message| {
            if let (Some(results), None) = (&mut results, &trouble) {
                let kept = match &message {
                    Some(Message::Ended(ended, Some(checksum))) => results.add(ended, *checksum),
                    Some(_) => Ok(()),
                    None => results.flush(),
                };
                trouble = kept.inspect_err(|_| self.halt.halt()).err();
            }
            let item = match message {
                Some(Message::Event(event)) => Item::Event(event),
                None => Item::Lull,
                Some(Message::Ended(ended, _)) => {
                    status = match (&ended.outcome, status) {
                        (Err(_) | Ok(Outcome::Failed(_)), _) => JobStatus::Failed,
                        (Ok(Outcome::Suspended(_)), JobStatus::Completed) => JobStatus::Suspended,
                        _ => status,
                    };
                    Item::Ended(ended)
                }
            };
            report(item);
        });
        let ended = trouble.map_or_else(|| lines.finish(), |trouble| Err(trouble.into()));
        let closed = results.map_or(Ok(()), |results| results.close(ended.is_ok().then_some(status)));
        ended.and(closed.map_err(Into::into)).map(|()| status)
    }

    fn settle(&self, mut line: Line<'_>, folder: Option<&Folder>, observer: &mut Relay) -> Ended {
        let mut ended =
            Ended { line: line.number, offset: line.offset, outcome: Ok(Outcome::Suspended(Vec::new())), job: None };
        let run = || match (line.past.take(), folder.filter(|_| self.program.needs_journal())) {
            (Some(Past::Completed(value)), _) => Ok(Outcome::Completed(value)),
            (Some(Past::Failed(failed)), _) => Ok(Outcome::Failed(failed)),
            (past, Some(folder)) => {
                let path = folder.job(line.number, line.checksum());
                let input = (!matches!(past, Some(Past::Kept)) && !path.exists()).then(|| line.value()).transpose()?;
                let (_, failed_call) = ended.job.insert((path.clone(), None));
                self.run_job(line.number, &path, input, failed_call, observer)
            }
            (_, None) => {
                self.program.run(&line.value()?, Relay(observer.0)).map_err(|why| LineError::BadInput(why.to_string()))
            }
        };
        ended.outcome = panic::catch_unwind(AssertUnwindSafe(run)).unwrap_or_else(|_| {
            let error = Failure::new("InternalError", "llmol broke down on this line");
            Ok(Outcome::Failed(Failed { error, trace: Vec::new(), limit: None }))
        });
        ended.job.take_if(|(path, failed_call)| match &ended.outcome {
            Ok(Outcome::Completed(_)) => true,
            Ok(Outcome::Failed(failed)) => failed.limit.is_none() && failed_call.is_none(),
            Ok(Outcome::Suspended(_)) => false,
            Err(_) => !path.exists(),
        });
        ended
    }

    /// Begins the job if it is given an input, and otherwise goes on with it.
    fn run_job(
        &self,
        line: u64,
        path: &Path,
        input: Option<Json>,
        failed_call: &mut Option<RequestId>,
        observer: &mut Relay,
    ) -> Result<Outcome, LineError> {
        let job = match input {
            Some(input) => self.program.start_job(path, &input),
            None => self.program.engine().resume(path, self.resume.clone()),
        };
        let mut job = job.map_err(|error| match error {
            JobError::BadInput(why) => LineError::BadInput(why.to_string()),
            error => error.into(),
        })?;
        self.halt.jobs().insert(line, job.suspend_handle());
        if self.halt.is_halted() {
            job.suspend_handle().suspend();
        }
        let outcome = job.proceed(Relay(observer.0));
        self.halt.jobs().remove(&line);
        *failed_call = job.failed_call();
        Ok(outcome?)
    }
}
