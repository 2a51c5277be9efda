//! When a runner commits, and when it takes a snapshot.

use std::thread;

use llmol_vm::{Event, Status};

use super::Runner;
use crate::Observer;
use crate::job::error::Result;
use crate::job::format::{Record, Spare, Time, digest};
use crate::job::store::{JobStatus, Outside};

/// Between two snapshots that nobody asked for lie at least this, and this many times the cost of one.
const SNAPSHOT_MICROS: Time = 250_000;
const SNAPSHOT_RATIO: u64 = 40;

/// The same for those of checkpoints, unless they are cheap.
const CHECKPOINT_RATIO: u64 = 4;
const CHEAP_SNAPSHOT_MICROS: Time = 1000;

/// What a snapshot is expected to cost for each byte of memory that the last one did not have.
const SNAPSHOT_BYTES_PER_MICRO: u64 = 200;

#[derive(Default)]
pub(super) struct Snapshot {
    pub at: Time,
    cost: Time,
    memory: usize,
    steps: u64,
}

impl Runner {
    /// Passes on the events, once the journal has them as shown.
    pub(super) fn show(&mut self, observer: &mut impl Observer) -> Result<()> {
        if self.player.events.is_empty() {
            return Ok(());
        }
        let (mut events, mut digests) = (std::mem::take(&mut self.player.events), Vec::new());
        events.retain(|event: &Event| {
            digests.push(digest(event));
            let earlier = self.rewrite.shown.get_mut(&digests[digests.len() - 1]).filter(|times| **times > 0);
            earlier.map(|times| *times -= 1).is_none()
        });
        self.player.ledger.shown += digests.len() as u64;
        self.journal.write(Record::Shown(digests));
        self.commit(JobStatus::Running, false)?;
        events.into_iter().for_each(|event| observer.event(event));
        observer.flush();
        Ok(())
    }

    /// Commits what there is, with a snapshot if one is due.
    pub(super) fn keep(&mut self, outside: &mut impl Outside, observer: &mut impl Observer) -> Result<()> {
        self.show(observer)?;
        let Snapshot { at, cost, memory, steps } = self.last_snapshot;
        let cost = cost + self.player.vm.memory().saturating_sub(memory) as u64 / SNAPSHOT_BYTES_PER_MICRO;
        let is_due = outside.now().saturating_sub(at) >= SNAPSHOT_MICROS.max(cost * SNAPSHOT_RATIO);
        if is_due && self.player.vm.steps() != steps {
            self.snapshot(JobStatus::Running, false, outside)
        } else {
            self.commit(JobStatus::Running, false)
        }
    }

    /// The journal makes a checkpoint durable. Its snapshot only saves a replay, so a large one is not always taken.
    pub(super) fn checkpoint(&mut self, outside: &impl Outside) -> Result<()> {
        let Snapshot { at, cost, .. } = self.last_snapshot;
        if cost <= CHEAP_SNAPSHOT_MICROS || outside.now().saturating_sub(at) >= cost * CHECKPOINT_RATIO {
            self.snapshot(JobStatus::Running, true, outside)
        } else {
            self.commit(JobStatus::Running, true)
        }
    }

    /// Whether the journal may be written: a new generation not before it is known to fit the old one, or has to wait.
    fn may_commit(&mut self, status: JobStatus) -> bool {
        let ledger = &self.player.ledger;
        let fits = !ledger.spares.any_owed() || status == JobStatus::Suspended;
        if self.rewrite.on_trial && fits && ledger.recalled.is_empty() && !self.rewrite.is_retry {
            self.rewrite.on_trial = false;
            for spare in Vec::<Spare>::from(ledger.spares.clone()) {
                self.journal.write(Record::Spare(Box::new(spare)));
            }
        }
        !self.rewrite.on_trial
    }

    pub(super) fn commit(&mut self, status: JobStatus, sync: bool) -> Result<()> {
        if self.may_commit(status) { self.journal.commit(status, None, sync) } else { Ok(()) }
    }

    pub(super) fn has_backlog(&self) -> bool {
        self.journal.has_backlog() && self.player.ledger.has_ready() && !self.rewrite.on_trial
    }

    /// Has a long result go to the disk while the VM reads it and works on it. Nothing leaves meanwhile.
    pub(super) fn commit_beside_the_run(&mut self, outside: &impl Outside) -> Result<()> {
        let Runner { journal, player, .. } = self;
        thread::scope(|scope| {
            let storing = scope.spawn(|| journal.commit(JobStatus::Running, None, true));
            player.deliver_next();
            while !storing.is_finished()
                && player.events.is_empty()
                && matches!(player.run(|| outside.now()), Status::Paused)
            {}
            storing.join().unwrap_or_else(|panic| std::panic::resume_unwind(panic))
        })
    }

    pub(super) fn snapshot(&mut self, status: JobStatus, sync: bool, outside: &impl Outside) -> Result<()> {
        if self.may_commit(status) {
            let began = outside.now();
            self.player.ledger.turns.retain(|_, turn| *turn > began);
            let snapshot = self.player.save(self.journal.end());
            self.journal.commit(status, Some(&snapshot), sync)?;
            let (at, vm) = (outside.now(), &self.player.vm);
            self.last_snapshot =
                Snapshot { at, cost: at.saturating_sub(began), memory: vm.memory(), steps: vm.steps() };
        }
        Ok(())
    }
}
