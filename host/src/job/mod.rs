//! Durable runs. A job is one file that holds a program, its input and a journal of its calls, so that the run outlives
//! its process and no completed write is made twice.
//!
//! [`Program::start_job`] makes one and [`Engine::resume`] takes it up again; either gives the [`Job`] that holds it.
//! [`Engine::answer`], [`Engine::inspect`] and [`Engine::replay`] work on a job whether it is held or not.

mod bundle;
mod error;
mod format;
mod history;
mod journal;
mod ledger;
mod origin;
mod player;
mod resume;
mod runner;
mod spares;
mod sqlite;
mod store;
mod view;

use std::future::poll_fn;
use std::path::{Path, PathBuf};
use std::pin::pin;
use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering};
use std::task::Poll;
use std::time::Duration;

pub use bundle::Bundle;
pub use error::JobError;
use error::Result;
pub use format::{CallKind, FORMAT_VERSION};
use format::{Ending, Header};
use futures_util::task::AtomicWaker;
use journal::Journal;
use llmol_vm::{Json, Request, RequestId};
use player::Player;
pub use resume::Resume;
use runner::Runner;
use sqlite::Sqlite;
pub use store::JobStatus;
use store::Outside;
pub use view::{EffectState, EffectView, Inspection, Summary, prune};

use crate::run::{Alarm, Progress, RUNTIME};
use crate::world::{Live, Next, Reply, World, wall_clock};
use crate::{Engine, Observer, Outcome, Program, StopHandle};

/// The core of a job without its file, clock and providers, for a simulator to drive.
#[doc(hidden)]
pub mod core {
    pub use super::runner::Runner;
    pub use super::store::{Change, Entry, Letter, Outside, Store};
    pub use crate::run::{Progress, deliver};
}

/// Deadlines go by the wall clock, which may jump while the machine sleeps.
const LONGEST_NAP: Duration = Duration::from_secs(1);

/// The one run that holds a job. Dropping it, or losing its process, lets go.
pub struct Job {
    runner: Runner,
    world: Live,
    program: Program,
    path: PathBuf,
    stop: StopHandle,
    suspend: SuspendHandle,
    /// How it ended, for good.
    ended: Option<Result<Outcome>>,
}

/// Has a job save its state and suspend, from any thread, also in the middle of a computation.
#[derive(Clone, Default)]
pub struct SuspendHandle(Arc<(AtomicBool, AtomicWaker)>);

impl SuspendHandle {
    pub fn suspend(&self) {
        self.0.0.store(true, Ordering::SeqCst);
        self.0.1.wake();
    }
}

impl Program {
    /// A durable run with this `$input`, not yet begun, in a new file that only its owner can read.
    pub fn start_job(&self, path: impl AsRef<Path>, input: &Json) -> Result<Job> {
        let header = Header::new(self, input.clone());
        let player = Player::start(self, &header, Default::default())?;
        let store = Sqlite::create(path.as_ref(), |draft| resume::write_header(draft, &header))?;
        let runner = Runner::new(Journal::open(Box::new(store))?.0, player, Default::default());
        Ok(Job::new(runner, self.clone(), header.key_prefix()?, path.as_ref()))
    }
}

impl Engine {
    /// Takes up a job with this engine's providers, grants and limits. The file is not changed before the job proceeds.
    pub fn resume(&self, path: impl AsRef<Path>, how: Resume) -> Result<Job> {
        let (runner, program, keys) = Runner::resume(self, Box::new(Sqlite::hold(path.as_ref())?), how, wall_clock())?;
        Ok(Job::new(runner, program, keys, path.as_ref()))
    }
}

impl Job {
    fn new(runner: Runner, program: Program, keys: u128, path: &Path) -> Job {
        let world = Live::with_keys(program.engine().settings().registry.clone(), keys);
        let (stop, suspend) = (StopHandle::new(runner.player.vm.stopper()), SuspendHandle::default());
        Job { runner, world, program, path: path.to_owned(), stop, suspend, ended: None }
    }

    /// Runs on this thread until the program ends or is suspended. Call it again to continue a suspended job. After a
    /// limit or an error, drop it and resume the file.
    ///
    /// # Panics
    /// If this thread is inside a tokio runtime. Use [`Job::proceed_async`] there.
    pub fn proceed(&mut self, observer: impl Observer) -> Result<Outcome> {
        RUNTIME.block_on(self.proceed_async(observer))
    }

    /// As [`Job::proceed`], in a tokio runtime that has timers. It blocks its thread while the disk syncs.
    pub async fn proceed_async(&mut self, mut observer: impl Observer) -> Result<Outcome> {
        let _alarm = self.program.engine().settings().timeout.map(|timeout| Alarm::new(&self.stop, timeout).set());
        loop {
            if let Some(ended) = &self.ended {
                return ended.clone();
            }
            if self.suspend.0.0.swap(false, Ordering::SeqCst) {
                self.runner.suspend(wall_clock());
            }
            if self.stop.is_stopped() {
                self.runner.abandon_calls(&mut self.world);
            }
            match self.runner.advance(&mut self.world, &mut observer) {
                Ok(Progress::Reached(suspended @ Outcome::Suspended(_))) => return Ok(suspended),
                Ok(Progress::Reached(end)) => self.ended = Some(Ok(end)),
                Err(error) => self.ended = Some(Err(error)),
                Ok(Progress::Idle) => self.sleep().await,
                Ok(Progress::Busy) => {
                    let _ = poll_fn(|context| Poll::Ready(self.world.poll_calls(context))).await;
                    tokio::task::yield_now().await;
                }
            }
        }
    }

    /// Answers a wait of a suspended job. It is recorded when the job proceeds. One that is refused changes nothing.
    pub fn answer(&mut self, id: RequestId, value: Json) -> Result<()> {
        self.runner.answer(id.0, Ending::Value(value), wall_clock())
    }

    /// Of a job that has failed, the call that [`Resume::retry`] can make again.
    pub fn failed_call(&self) -> Option<RequestId> {
        let has_failed = matches!(&self.ended, Some(Ok(Outcome::Failed(failed))) if failed.limit.is_none());
        self.runner.failed_call().filter(|_| has_failed)
    }

    pub fn program(&self) -> &Program {
        &self.program
    }

    pub fn path(&self) -> &Path {
        &self.path
    }

    pub fn stop_handle(&self) -> StopHandle {
        self.stop.clone()
    }

    pub fn suspend_handle(&self) -> SuspendHandle {
        self.suspend.clone()
    }

    /// Removes the job's file. That is quicker than closing it and then calling [`prune`].
    pub fn delete(&mut self) -> Result<()> {
        self.ended.get_or_insert(Err(JobError::Storage("it has been deleted".to_owned())));
        self.runner.journal.store.delete()
    }

    /// Lets go of the job, but leaves the run's memory to the end of the process, which frees it far sooner.
    pub fn close_for_exit(self) {
        std::mem::forget(self.runner.player);
    }

    async fn sleep(&mut self) {
        let nap = |due: u64| Duration::from_micros(due.saturating_sub(wall_clock())).min(LONGEST_NAP);
        let mut timer = pin!(self.runner.deadline().map(|due| tokio::time::sleep(nap(due))));
        poll_fn(|context| {
            self.suspend.0.1.register(context.waker());
            let woken = self.world.poll_calls(context).is_ready()
                || self.stop.poll(context.waker()).is_ready()
                || self.suspend.0.0.load(Ordering::SeqCst)
                || timer.as_mut().as_pin_mut().is_some_and(|timer| timer.poll(context).is_ready());
            if woken { Poll::Ready(()) } else { Poll::Pending }
        })
        .await;
        // Calls that end at once would otherwise keep this task from ever yielding.
        tokio::task::coop::consume_budget().await;
    }
}

impl Outside for Live {
    fn now(&self) -> u64 {
        wall_clock()
    }

    fn start(&mut self, request: Request) {
        self.ask(request);
    }

    fn abort(&mut self, id: RequestId) {
        self.withdraw(id);
    }

    fn hurry(&mut self, id: RequestId) {
        self.abandon(id);
    }

    fn finished(&mut self) -> Option<(RequestId, Reply)> {
        match self.next() {
            Next::Reply(id, reply) => Some((id, reply)),
            Next::NotYet | Next::Suspend(_) => None,
        }
    }
}
