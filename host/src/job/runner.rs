//! Drives a VM so that the journal is always ahead of the world. It never waits, and reads no clock of its own.
//!
//! - A result is recorded before the VM gets it, and committed before anything that it led to is seen outside.
//! - A write leaves only after its `send` record is synced. All that are ready to leave share that sync.

mod keeping;

use std::collections::BTreeSet;

use foldhash::HashMap;
use keeping::Snapshot;
use llmol_vm::{Failed, Failure, Json, Limit, Request, RequestId, Status};

use super::error::{JobError, Result};
use super::format::{CallKind, End, Ending, Id, Record, Time};
use super::journal::Journal;
use super::player::Player;
use super::store::{JobStatus, Outside};
use super::view::EffectView;
use crate::run::{DELIVERIES, Progress, SLICE};
use crate::world::{PATIENCE, WaitReason};
use crate::{Observer, Outcome};

const PATIENCE_MICROS: Time = PATIENCE.as_micros() as Time;

/// How often a job that waits for an answer looks in its inbox.
const INBOX_MICROS: Time = 50_000;

/// How long a job that is asked to suspend waits for the writes that have left.
const GRACE_MICROS: Time = 5_000_000;

/// One hold of a job: its journal, its run, and what is under way.
pub struct Runner {
    pub(super) journal: Journal,
    pub(super) player: Player,
    pub(super) rewrite: Rewrite,
    /// Reads, writes and checkpoints that are still to begin.
    pub(super) outgoing: Vec<Id>,
    flying: BTreeSet<Id>,
    timers: BTreeSet<(Time, Id)>,
    waits: BTreeSet<Id>,
    in_doubt: BTreeSet<Id>,
    /// Whether the sets above have been made from the ledger since it was last suspended.
    is_active: bool,
    halt: Option<Halt>,
    inbox_due: Time,
    last_snapshot: Snapshot,
}

/// What is left to do of a new generation.
#[derive(Default)]
pub(super) struct Rewrite {
    /// Nothing is committed yet, so the job is still as it was.
    pub on_trial: bool,
    /// Once the program stands before the call to retry, what has not matched followed from its failure.
    pub is_retry: bool,
    /// How often the earlier generation showed each event.
    pub shown: HashMap<u32, u32>,
    /// Since when a write has been held back for the sake of recorded ones.
    pub held_since: Option<Time>,
}

/// The VM runs no more, but calls may be under way.
enum Halt {
    Checkpoint,
    Asked { by: Time },
    Limit(Failed),
}

impl Runner {
    pub(super) fn new(journal: Journal, player: Player, rewrite: Rewrite) -> Runner {
        Runner {
            journal,
            player,
            rewrite,
            outgoing: Vec::new(),
            flying: BTreeSet::new(),
            timers: BTreeSet::new(),
            waits: BTreeSet::new(),
            in_doubt: BTreeSet::new(),
            is_active: false,
            halt: None,
            inbox_due: 0,
            last_snapshot: Snapshot::default(),
        }
    }

    /// Does what can be done at once. After an error the runner is of no more use, and the job must be opened again.
    pub fn advance(&mut self, outside: &mut impl Outside, observer: &mut impl Observer) -> Result<Progress> {
        self.take_up(outside.now())?;
        let end_of_slice = self.player.vm.steps().saturating_add(SLICE);
        for _ in 0..DELIVERIES {
            if self.halt.is_some() {
                return self.wind_down(outside, observer);
            }
            let status = self.player.run(|| outside.now());
            self.forget_dropped(outside);
            match status {
                Status::Paused => break,
                Status::Done(Err(failed)) if failed.limit.is_some() => self.halt = Some(Halt::Limit(failed)),
                Status::Done(outcome) => return self.finish(outcome, observer),
                Status::Waiting => {
                    self.record_fresh();
                    if self.has_backlog() {
                        self.commit_beside_the_run(outside)?;
                    } else if !self.deliver_next()
                        && let Some(progress) = self.turn(outside, observer)?
                    {
                        return Ok(progress);
                    }
                }
            }
            if self.player.vm.steps() >= end_of_slice {
                break;
            }
        }
        self.collect_calls(outside);
        self.keep(outside, observer).map(|()| Progress::Busy)
    }

    /// When `advance` has something to do, unless a call ends sooner.
    pub fn deadline(&self) -> Option<u64> {
        match self.halt {
            Some(Halt::Asked { by }) => Some(by),
            Some(_) => None,
            None => {
                let inbox = self.has_waits().then_some(self.inbox_due);
                inbox.into_iter().chain(self.timers.first().map(|&(due, _)| due)).min()
            }
        }
    }

    /// Has the job save its state and suspend, wherever it stands.
    pub fn suspend(&mut self, now: u64) {
        if matches!(self.halt, None | Some(Halt::Checkpoint)) {
            self.halt = Some(Halt::Asked { by: now + GRACE_MICROS });
        }
    }

    /// Stops waiting for the calls that a halted run has under way.
    pub(super) fn abandon_calls(&mut self, outside: &mut impl Outside) {
        if self.halt.is_some() {
            std::mem::take(&mut self.flying).into_iter().for_each(|id| outside.abort(RequestId(id)));
        }
    }

    /// The call that failed the run.
    pub fn failed_call(&self) -> Option<RequestId> {
        self.player.failed_call().map(RequestId)
    }

    /// Records an answer that was given at `at`. A timeout that was due by then comes first.
    pub(super) fn answer(&mut self, id: Id, ending: Ending, at: Time) -> Result<()> {
        self.player.check_answer(id, &ending, self.flying.contains(&id))?;
        self.fire_timers(at);
        self.record_result(id, ending);
        Ok(())
    }

    /// Has a write that is in doubt sent again. Gives whether it was.
    pub(super) fn send_again(&mut self, id: Id) -> bool {
        self.outgoing.extend(self.in_doubt.get(&id));
        self.in_doubt.remove(&id)
    }

    pub(super) fn is_in_doubt(&self, id: Id) -> bool {
        self.in_doubt.contains(&id)
    }

    /// Sorts the open calls of a job that was suspended or cut off, and reads its inbox.
    pub(super) fn take_up(&mut self, now: Time) -> Result<()> {
        if std::mem::replace(&mut self.is_active, true) {
            return Ok(());
        }
        self.last_snapshot.at = now;
        self.outgoing.clear();
        for id in Vec::from_iter(self.player.ledger.open.keys().copied()) {
            match self.player.ledger.unanswered(id) {
                Some(open) if open.is_stop() => self.record_result(id, Ending::Value(Json::null())),
                _ => self.place(id),
            }
        }
        self.read_inbox(now)
    }

    fn place(&mut self, id: Id) {
        let Some(open) = self.player.ledger.unanswered(id) else { return };
        match (Player::wait(open, false).map(|wait| wait.reason), open.call.due) {
            (Some(WaitReason::InDoubt), _) => drop(self.in_doubt.insert(id)),
            (Some(WaitReason::Answer | WaitReason::Approval), _) => drop(self.waits.insert(id)),
            (_, Some(due)) => drop(self.timers.insert((due, id))),
            _ => self.outgoing.push(id),
        }
    }

    fn has_waits(&self) -> bool {
        !(self.waits.is_empty() && self.in_doubt.is_empty())
    }

    fn record_fresh(&mut self) {
        while let Some((request, (ask, at))) = self.player.ledger.fresh.pop_first() {
            let id = self.player.ledger.open_new(request, &ask, at);
            let open = &self.player.ledger.open[&id];
            self.journal.write(Record::Ask(&open.call));
            if open.sends > 0 {
                self.journal.write(Record::Send(id));
            }
            self.place(id);
        }
    }

    fn record_result(&mut self, id: Id, ending: Ending) {
        self.waits.remove(&id);
        self.in_doubt.remove(&id);
        self.journal.write(Record::Result(id, &ending));
        self.player.ledger.accept(id, ending);
    }

    /// A write that has yet to leave is hurried once it has.
    fn hurry_abandoned(&mut self, outside: &mut impl Outside) {
        let Player { abandoned, ledger, .. } = &mut self.player;
        abandoned.retain(|request| match ledger.id_of(*request) {
            Some(id) if self.flying.contains(&id) => {
                outside.hurry(RequestId(id));
                false
            }
            id => id.is_some() || ledger.fresh.contains_key(request),
        });
    }

    fn forget_dropped(&mut self, outside: &mut impl Outside) {
        for call in self.player.dropped.drain(..) {
            self.journal.write(Record::Drop(call.id));
            self.waits.remove(&call.id);
            call.due.map(|due| self.timers.remove(&(due, call.id)));
            if self.flying.remove(&call.id) {
                outside.abort(RequestId(call.id));
            }
        }
    }

    /// What an earlier generation recorded comes before anything new.
    fn deliver_next(&mut self) -> bool {
        self.player.deliver_next()
            || self.player.ledger.recalled.pop_first().is_some_and(|(_, (id, ending))| {
                self.record_result(id, ending);
                self.player.deliver_next()
            })
    }

    /// The world's turn: the VM has had every result. Gives `None` if there are new ones.
    fn turn(&mut self, outside: &mut impl Outside, observer: &mut impl Observer) -> Result<Option<Progress>> {
        // Events first, so that the moment in which a kill loses them does not take in the wait for the disk.
        self.show(observer)?;
        if std::mem::take(&mut self.rewrite.is_retry) {
            let spares = Vec::from(std::mem::take(&mut self.player.ledger.spares));
            self.player.ledger.spares = Vec::from_iter(spares.into_iter().filter(|spare| spare.sent)).into();
            self.rewrite.shown.clear();
        }
        self.dispatch(outside)?;
        self.collect_calls(outside);
        let now = outside.now();
        if self.has_waits() && now >= self.inbox_due {
            self.read_inbox(now)?;
        }
        self.fire_timers(now);
        if self.player.ledger.has_ready() || self.halt.is_some() {
            return Ok(None);
        }
        if self.is_worth_waiting(now)? {
            return self.keep(outside, observer).map(|()| Some(Progress::Idle));
        }
        self.read_inbox(now)?;
        if self.player.ledger.has_ready() {
            return Ok(None);
        }
        let is_answer = |id: &Id| self.player.ledger.open[id].call.kind == CallKind::Answer;
        if !self.waits.iter().any(is_answer) {
            self.refuse_unmatched("can go on only by a new write")?;
        }
        self.come_to_rest(outside, observer).map(Some)
    }

    fn is_worth_waiting(&mut self, now: Time) -> Result<bool> {
        if !self.outgoing.is_empty() {
            let patience = *self.rewrite.held_since.get_or_insert(now) + PATIENCE_MICROS;
            let mut near = self.timers.iter().take_while(|&&(due, _)| due <= patience);
            let sleeps = |(_, id): &(Time, Id)| !self.player.vm.is_deadline(self.player.ledger.open[id].request);
            if self.flying.is_empty() && !near.any(sleeps) {
                self.refuse_unmatched("can go on only by a new write")?;
            }
            return Ok(true);
        }
        let timer_is_near = self.timers.first().is_some_and(|&(due, _)| due <= now + PATIENCE_MICROS);
        Ok(!self.flying.is_empty() || (self.in_doubt.is_empty() && (self.waits.is_empty() || timer_is_near)))
    }

    fn refuse_unmatched(&self, program: &str) -> Result<()> {
        if !self.player.ledger.spares.any_owed() {
            return Ok(());
        }
        let mut owed = Vec::from(self.player.ledger.spares.clone());
        owed.retain(|spare| spare.owed);
        owed.sort_by_key(|spare| spare.call.id);
        let ids = Vec::from_iter(owed.iter().take(20).map(|spare| spare.call.id.to_string()));
        let more = if owed.len() > ids.len() { ", …" } else { "" };
        let why = format!("the program {program}, and has not made these recorded writes: {}{more}", ids.join(", "));
        Err(JobError::Diverged { why, unmatched: owed.into_iter().map(EffectView::from).collect() })
    }

    fn dispatch(&mut self, outside: &mut impl Outside) -> Result<()> {
        let ledger = &self.player.ledger;
        self.outgoing.retain(|&id| ledger.unanswered(id).is_some());
        if self.outgoing.iter().any(|id| ledger.open[id].is_stop()) {
            self.halt = Some(Halt::Checkpoint);
            return Ok(());
        }
        let may_leave = |id: &mut Id| !ledger.spares.any_owed() || ledger.open[id].call.kind != CallKind::Write;
        let (mut requests, mut checkpoint, mut writes) = (Vec::new(), false, false);
        for id in Vec::from_iter(self.outgoing.extract_if(.., may_leave)) {
            let Some(open) = self.player.ledger.open.get_mut(&id) else { continue };
            if open.call.kind == CallKind::Checkpoint {
                checkpoint = true;
                self.record_result(id, Ending::Value(Json::null()));
                continue;
            }
            if open.call.kind == CallKind::Write {
                (open.sends, writes) = (open.sends + 1, true);
                self.journal.write(Record::Send(id));
            }
            requests.push(Request { id: RequestId(id), ask: open.ask() });
        }
        if checkpoint {
            self.checkpoint(outside)?;
        } else if requests.iter().any(|request| matches!(request.ask, llmol_vm::Ask::Call(_))) {
            self.commit(JobStatus::Running, writes)?;
        }
        for request in requests {
            self.flying.insert(request.id.0);
            outside.start(request);
        }
        Ok(())
    }

    fn collect_calls(&mut self, outside: &mut impl Outside) {
        self.hurry_abandoned(outside);
        while let Some((RequestId(id), reply)) = outside.finished() {
            if self.flying.remove(&id) {
                let is_repeat = self.player.ledger.open.get(&id).is_some_and(|open| open.sends > 1);
                self.record_result(id, reply.map_err(|error| if is_repeat { of_repeat(error) } else { error }).into());
            }
        }
    }

    fn fire_timers(&mut self, now: Time) {
        while let Some(&(_, id)) = self.timers.first().filter(|&&(due, _)| due <= now) {
            self.timers.pop_first();
            self.record_result(id, Ending::Value(Json::null()));
        }
    }

    fn read_inbox(&mut self, now: Time) -> Result<()> {
        self.inbox_due = now + INBOX_MICROS;
        for letter in self.journal.store.inbox()? {
            if !self.player.ledger.spares.has(letter.id) && !self.journal.opened.contains(&letter.id) {
                self.journal.opened.push(letter.id);
                // It was checked when it was left, so it is refused only if its wait has ended since.
                let _ = self.answer(letter.id, Ending::Value(letter.value), letter.at);
            }
        }
        Ok(())
    }

    /// Reads are abandoned, and made again on resume. Writes that have left are awaited, so as not to be in doubt.
    fn wind_down(&mut self, outside: &mut impl Outside, observer: &mut impl Observer) -> Result<Progress> {
        self.collect_calls(outside);
        let (keep_reads, keep_writes) = match &self.halt {
            Some(Halt::Asked { by }) => (false, outside.now() < *by),
            Some(Halt::Limit(failed)) => (false, failed.limit != Some(Limit::Time)),
            _ => (true, true),
        };
        let is_kept = |id: &Id| if self.player.ledger.open[id].sends > 0 { keep_writes } else { keep_reads };
        self.flying.extract_if(.., |id| !is_kept(id)).for_each(|id| outside.abort(RequestId(id)));
        self.show(observer)?;
        if !self.flying.is_empty() {
            return self.commit(JobStatus::Running, false).map(|()| Progress::Idle);
        }
        match self.halt.take() {
            Some(Halt::Limit(failed)) => {
                self.commit(JobStatus::Stopped, true).map(|()| Progress::Reached(Outcome::Failed(failed)))
            }
            // The file is still as it was, and knows none of this generation's waits.
            Some(Halt::Asked { .. }) if self.rewrite.on_trial => Ok(Progress::Reached(Outcome::Suspended(Vec::new()))),
            _ => {
                self.read_inbox(outside.now())?;
                self.come_to_rest(outside, observer)
            }
        }
    }

    fn come_to_rest(&mut self, outside: &impl Outside, observer: &mut impl Observer) -> Result<Progress> {
        self.show(observer)?;
        self.snapshot(JobStatus::Suspended, true, outside)?;
        self.is_active = false;
        Ok(Progress::Reached(Outcome::Suspended(self.player.waits(false))))
    }

    fn finish(&mut self, outcome: Result<Json, Failed>, observer: &mut impl Observer) -> Result<Progress> {
        self.show(observer)?;
        self.refuse_unmatched(if outcome.is_ok() { "ends" } else { "fails" })?;
        self.rewrite.is_retry = false;
        let (status, call) =
            if outcome.is_ok() { (JobStatus::Completed, None) } else { (JobStatus::Failed, self.player.failed_call()) };
        if !std::mem::replace(&mut self.player.ledger.has_ended, true) {
            let outcome = outcome.clone().map_err(|failed| failed.error).into();
            self.journal.write(Record::End(End { outcome, call }));
        }
        self.commit(status, true)?;
        Ok(Progress::Reached(outcome.map_or_else(Outcome::Failed, Outcome::Completed)))
    }
}

/// That the repeat of a write did not arrive says nothing of the one before it.
pub(super) fn of_repeat(error: Failure) -> Failure {
    if matches!(&*error.kind, "Timeout" | "NetworkError" | "PermissionDenied") { error.in_doubt() } else { error }
}
