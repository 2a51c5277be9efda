//! A job as anyone may see it, also while another process runs it.

use std::path::{Path, PathBuf};

use llmol_vm::{Failure, FrameView, Json, RequestId, Status};
use serde::Serialize;

use super::error::{JobError, Result};
use super::format::{CallKind, End, Ending, Record, Spare, digest};
use super::history::{History, Past};
use super::journal::{Journal, read_header};
use super::player::Player;
use super::spares::Spares;
use super::sqlite::Sqlite;
use super::store::{JobStatus, Letter, Store};
use crate::run::Alarm;
use crate::run::StopHandle;
use crate::world::{Wait, as_text, wall_clock};
use crate::{Engine, Observer, Outcome, Program};

/// How far past its last record a job that has not ended is followed: a fraction of a second.
const LOOK_AHEAD: u64 = 50;

/// What can be told of a job without running its program.
#[derive(Clone, Debug, Serialize)]
pub struct Summary {
    pub job: PathBuf,
    pub status: JobStatus,
    /// The name of its program.
    pub program: String,
    /// Counts from 1. Each forced resume, and each retry of a failed job, begins another.
    pub generation: u32,
    #[serde(skip)]
    pub module_root: Option<PathBuf>,
}

/// Where a job stands, what it has done, and what it waits for.
#[derive(Clone, Debug, Serialize)]
pub struct Inspection {
    #[serde(flatten)]
    pub summary: Summary,
    pub input: Json,
    pub approve: Vec<String>,
    /// The frames of each fiber, innermost first.
    pub fibers: Vec<Vec<FrameView>>,
    pub effects: Vec<EffectView>,
    pub waiting: Vec<Wait>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub value: Option<Json>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub error: Option<Failure>,
}

/// One recorded call.
#[derive(Clone, Debug, Serialize)]
pub struct EffectView {
    #[serde(serialize_with = "as_text")]
    pub id: RequestId,
    pub kind: CallKind,
    pub target: String,
    pub args: Json,
    pub state: EffectState,
    /// When a timer runs out, in epoch milliseconds.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub due: Option<u64>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub value: Option<Json>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub error: Option<Failure>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize)]
#[serde(rename_all = "snake_case")]
pub enum EffectState {
    Pending,
    /// A write that has left, and has no result.
    Sent,
    Done,
    Failed,
    Cancelled,
}

fn split(ending: Option<Ending>) -> (Option<Json>, Option<Failure>) {
    match ending {
        Some(Ending::Value(value)) => (Some(value), None),
        Some(Ending::Error(error)) => (None, Some(error)),
        None => (None, None),
    }
}

impl From<Spare> for EffectView {
    fn from(Spare { call, sent, result, .. }: Spare) -> EffectView {
        let (value, error) = split(result.map(|(_, ending)| ending));
        let state = match (&value, &error) {
            (Some(_), _) => EffectState::Done,
            (_, Some(_)) => EffectState::Failed,
            _ if sent => EffectState::Sent,
            _ => EffectState::Pending,
        };
        let (id, due) = (RequestId(call.id), call.due.map(|due| due / 1000));
        EffectView { id, kind: call.kind, target: call.target, args: call.args, state, due, value, error }
    }
}

impl Summary {
    /// Of a job, or of the folder of a [batch](crate::batch).
    pub fn read(job: impl AsRef<Path>) -> Result<Summary> {
        if job.as_ref().is_dir() {
            return crate::batch::summary(job.as_ref());
        }
        Summary::of(&mut Sqlite::view(job.as_ref())?, job.as_ref())
    }

    fn of(store: &mut Sqlite, job: &Path) -> Result<Summary> {
        let (status, mut header) = (store.status()?, read_header(store)?);
        let (program, generation) = (header.files.swap_remove(0).name, header.generation);
        Ok(Summary { job: job.to_owned(), status, program, generation, module_root: header.module_root })
    }
}

/// Deletes a job or batch that has completed or failed, and that no run holds. Gives whether it did.
pub fn prune(job: impl AsRef<Path>) -> Result<bool> {
    if job.as_ref().is_dir() {
        return crate::batch::prune(job.as_ref());
    }
    Sqlite::remove(job.as_ref(), |status| matches!(status, "completed" | "failed"))
}

impl Engine {
    /// Needs none of the job's providers, and changes nothing.
    pub fn inspect(&self, job: impl AsRef<Path>) -> Result<Inspection> {
        let mut store = Sqlite::view(job.as_ref())?;
        let summary = Summary::of(&mut store, job.as_ref())?;
        let (mut journal, header) = Journal::open(Box::new(store))?;
        let History { calls, spares, end, .. } = History::read(&mut journal)?;
        let (mut fibers, mut waiting) = (Vec::new(), Vec::new());
        if end.is_none() {
            let mut player = Player::restore(&header.load_for_replay(self)?, &header, &mut journal)?;
            player.play_out(LOOK_AHEAD, &mut drop);
            (fibers, waiting) = (player.vm.fibers(), player.waits(summary.status == JobStatus::Running));
        }
        // Writes that only an earlier generation made have happened all the same.
        let earlier = Vec::from(spares).into_iter().filter(|spare| spare.sent).map(EffectView::from);
        let effects = calls.into_iter().map(|Past { record, is_dropped }| match EffectView::from(record) {
            effect if is_dropped => EffectView { state: EffectState::Cancelled, ..effect },
            effect => effect,
        });
        let ((value, error), approve) = (split(end.map(|end| end.outcome)), header.approve.into_iter().collect());
        Ok(Inspection {
            summary,
            input: header.input,
            approve,
            fibers,
            effects: earlier.chain(effects).collect(),
            waiting,
            value,
            error,
        })
    }

    /// Leaves an answer for the run that holds the job, or else for the next. One that is refused changes nothing.
    pub fn answer(&self, job: impl AsRef<Path>, RequestId(id): RequestId, value: Json) -> Result<()> {
        let store = Sqlite::view(job.as_ref())?;
        let is_running = store.status()? == JobStatus::Running;
        let (mut journal, header) = Journal::open(Box::new(store))?;
        let mut player = Player::restore(&header.load_for_replay(self)?, &header, &mut journal)?;
        if player.ledger.has_ended {
            return Err(JobError::Refused("the job has ended".to_owned()));
        }
        player.check_answer(id, &Ending::Value(value.clone()), is_running)?;
        drop(journal);
        match Sqlite::post(job.as_ref(), &Letter { id, at: wall_clock(), value })? {
            true => Ok(()),
            false => Err(JobError::Refused(format!("{id} has an answer already"))),
        }
    }

    /// Runs the job's program again from its journal alone, and compares each call, each event and the outcome with
    /// the record. A job that has not ended comes out as suspended.
    pub fn replay(&self, job: impl AsRef<Path>, observer: impl Observer) -> Result<(Outcome, Program)> {
        self.replay_store(Box::new(Sqlite::view(job.as_ref())?), observer)
    }

    #[doc(hidden)]
    pub fn replay_store(&self, store: Box<dyn Store>, mut observer: impl Observer) -> Result<(Outcome, Program)> {
        let (mut journal, header) = Journal::open(store)?;
        let program = header.load_for_replay(self)?;
        let mut player = Player::start(&program, &header, Spares::default())?;
        let stop = StopHandle::new(player.vm.stopper());
        let _alarm = self.settings().timeout.map(|timeout| Alarm::new(&stop, timeout).set());
        let (mut made, mut recorded, mut end) = (Vec::new(), Vec::new(), None);
        let mut show = |event| {
            made.push(digest(&event));
            observer.event(event);
        };
        journal.read(1, |record| {
            match record {
                Record::Shown(digests) => recorded.extend(digests),
                Record::End(End { outcome, .. }) => end = Some(outcome),
                record => player.follow(record, &mut show)?,
            }
            Ok(())
        })?;
        let status = player.play_out(if end.is_some() { u64::MAX } else { LOOK_AHEAD }, &mut show);
        observer.flush();
        let outcome = match status {
            Status::Done(Err(failed)) if failed.limit.is_some() => return Err(JobError::Limit(Box::new(failed))),
            Status::Done(outcome) => outcome.map_or_else(Outcome::Failed, Outcome::Completed),
            Status::Waiting | Status::Paused => Outcome::Suspended(player.waits(false)),
        };
        let same_events = made.iter().zip(&recorded).take_while(|(made, recorded)| made == recorded).count();
        if same_events < if end.is_some() { made.len().max(recorded.len()) } else { made.len().min(recorded.len()) } {
            return Err(JobError::diverged(format!("event {} is not the one that was recorded", same_events + 1)));
        }
        match (end, &outcome) {
            (None, _) => {}
            (Some(Ending::Value(recorded)), Outcome::Completed(value)) if recorded == *value => {}
            (Some(Ending::Error(recorded)), Outcome::Failed(failed)) if recorded.kind == failed.error.kind => {}
            (Some(_), _) => return Err(JobError::diverged("the outcome is not the one that was recorded")),
        }
        Ok((outcome, program))
    }
}
