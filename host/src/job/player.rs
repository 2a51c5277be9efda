//! A VM beside its ledger: how the two are saved, and how they follow a journal. Nothing here reaches the world.

use llmol_vm::{Event, Json, Output, RequestId, Status, Vm};
use serde::{Deserialize, Serialize};

use super::error::{JobError, Result};
use super::format::{Call, CallKind, Ending, Header, Id, Record, Time, checksum};
use super::journal::{Journal, Mark};
use super::ledger::{Ledger, Open, describe};
use super::spares::Spares;
use crate::Program;
use crate::run::{SLICE, deliver};
use crate::world::{Wait, WaitReason};

/// Raise this when the ledger changes its layout or meaning.
const LEDGER_VERSION: u32 = 1;

/// A snapshot is the VM's own, this as JSON, the length of the former as 8 bytes, and a checksum of it all as 4.
#[derive(Serialize, Deserialize)]
struct Saved<L> {
    version: u32,
    journal: Mark,
    ledger: L,
}

pub(super) struct Player {
    pub vm: Vm,
    pub ledger: Ledger,
    /// Those that the journal does not have as shown.
    pub events: Vec<Event>,
    /// Recorded calls that the VM has withdrawn.
    pub dropped: Vec<Call>,
    /// Writes whose fibers have been cancelled, and whose providers do not know yet.
    pub abandoned: Vec<RequestId>,
}

impl Player {
    fn new(vm: Vm, ledger: Ledger) -> Player {
        Player { vm, ledger, events: Vec::new(), dropped: Vec::new(), abandoned: Vec::new() }
    }

    pub fn start(program: &Program, header: &Header, spares: Spares) -> Result<Player> {
        let vm = program.new_vm(&header.input).map_err(JobError::BadInput)?;
        Ok(Player::new(vm, Ledger::following(header.last_id, spares)))
    }

    /// The run as the journal leaves it: from the snapshot if that can be used, else from the start.
    pub fn restore(program: &Program, header: &Header, journal: &mut Journal) -> Result<Player> {
        let (mut player, after) = match Player::load(program, &journal.store.snapshot()?) {
            Some((player, mark)) if journal.holds(mark)? => (player, mark.number),
            Some((_, mark)) if mark.number > journal.length() => {
                return Err(JobError::Damaged("the end of its journal is missing".to_owned()));
            }
            _ => (Player::start(program, header, Spares::default())?, 1),
        };
        let mut has_asked = false;
        journal.read(after, |record| {
            has_asked |= matches!(record, Record::Ask(_));
            player.follow(record, &mut drop)
        })?;
        // The calls that a program makes between two waits are recorded together.
        if let Some((_, (ask, _))) = player.ledger.fresh.first_key_value().filter(|_| has_asked) {
            return Err(JobError::diverged(format!(
                "the program calls {}, which is not recorded",
                describe(ask).target
            )));
        }
        Ok(player)
    }

    pub fn save(&mut self, journal: Mark) -> Vec<u8> {
        let mut bytes = self.vm.snapshot();
        let length = bytes.len() as u64;
        let saved = Saved { version: LEDGER_VERSION, journal, ledger: &self.ledger };
        serde_json::to_writer(&mut bytes, &saved).expect("a ledger is plain JSON");
        bytes.extend(length.to_le_bytes());
        bytes.extend(checksum(0, &bytes).to_le_bytes());
        bytes
    }

    fn load(program: &Program, bytes: &[u8]) -> Option<(Player, Mark)> {
        let (bytes, _) = bytes.split_last_chunk().filter(|&(rest, sum)| checksum(0, rest).to_le_bytes() == *sum)?;
        let (bytes, length) = bytes.split_last_chunk()?;
        let (vm, saved) = bytes.split_at_checked(u64::from_le_bytes(*length).try_into().ok()?)?;
        let saved = serde_json::from_slice::<Saved<Ledger>>(saved).ok().filter(|it| it.version == LEDGER_VERSION)?;
        Some((Player::new(program.restore_vm(vm).ok()?, saved.ledger), saved.journal))
    }

    /// Runs one slice. Its requests count as made at one instant.
    pub fn run(&mut self, now: impl Fn() -> Time) -> Status {
        let (status, mut time) = (self.vm.run(SLICE), None);
        let ledger = &mut self.ledger;
        for output in self.vm.outputs() {
            match output {
                Output::Event(event) => {
                    ledger.events += 1;
                    self.events.extend((ledger.events > ledger.shown).then_some(event));
                }
                Output::Request(request) => {
                    ledger.fresh.insert(request.id, (request.ask, *time.get_or_insert_with(&now)));
                }
                Output::Withdraw(request) => self.dropped.extend(ledger.withdraw(request)),
                Output::Abandon(request) => self.abandoned.push(request),
            }
        }
        status
    }

    /// Gives a waiting VM the next recorded result, if there is one.
    pub fn deliver_next(&mut self) -> bool {
        self.ledger.next_ready().map(|(request, ending)| deliver(&mut self.vm, request, ending.into())).is_some()
    }

    /// Takes in one record. The VM runs only as far as it must to make the recorded call.
    pub fn follow(&mut self, record: Record, show: &mut impl FnMut(Event)) -> Result<()> {
        match record {
            Record::Ask(call) => self.expect(call, show)?,
            Record::Send(id) => drop(self.ledger.open.entry(id).and_modify(|open| open.sends += 1)),
            Record::Result(id, ending) => self.ledger.accept(id, ending),
            Record::Drop(id) => drop(self.ledger.close(id)),
            Record::Shown(digests) => self.ledger.shown += digests.len() as u64,
            Record::Spare(spare) => self.ledger.spares.add(*spare),
            Record::End(_) => self.ledger.has_ended = true,
        }
        Ok(())
    }

    fn expect(&mut self, call: Call, show: &mut impl FnMut(Event)) -> Result<()> {
        let differs = |instead: &str| {
            let recorded = format!("call {} is recorded as {} {}", call.id, call.target, excerpt(&call.args));
            Err(JobError::diverged(format!("{recorded}, but the program {instead}")))
        };
        loop {
            let status = self.run(|| 0);
            self.events.drain(..).for_each(&mut *show);
            self.dropped.clear();
            match status {
                Status::Paused => {}
                Status::Done(Err(failed)) if failed.limit.is_some() => return Err(JobError::Limit(Box::new(failed))),
                Status::Done(_) => return differs("ends before it"),
                Status::Waiting => match self.ledger.fresh.pop_first() {
                    Some((request, (ask, _))) => {
                        let made = describe(&ask);
                        if (made.kind, &made.target, &made.args) != (call.kind, &call.target, &call.args) {
                            return differs(&format!("calls {} {}", made.target, excerpt(&made.args)));
                        }
                        self.ledger.open_recorded(request, &ask, call);
                        return Ok(());
                    }
                    None if self.deliver_next() => {}
                    None => return differs("waits for something else"),
                },
            }
        }
    }

    /// Runs on past the last record, for at most so many slices or until the program needs something new.
    pub fn play_out(&mut self, slices: u64, show: &mut impl FnMut(Event)) -> Status {
        let mut paused = 0;
        loop {
            let status = self.run(|| 0);
            self.events.drain(..).for_each(&mut *show);
            match status {
                Status::Paused if paused < slices => paused += 1,
                Status::Waiting if self.ledger.fresh.is_empty() && self.deliver_next() => {}
                status => return status,
            }
        }
    }

    /// The call that failed the run: the one whose error it was, or else one that had just failed.
    pub fn failed_call(&self) -> Option<Id> {
        let cause = self.ledger.failures.iter().find(|&&(request, _)| Some(request) == self.vm.failed_request());
        cause.map(|&(_, id)| id).or(self.ledger.last_failure)
    }

    /// What only someone outside can give. A write without a result is among that unless it is under way.
    pub fn wait(open: &Open, under_way: bool) -> Option<Wait> {
        let reason = match open.call.kind {
            _ if !open.wants_result() => return None,
            CallKind::Answer => WaitReason::Answer,
            CallKind::Approval => WaitReason::Approval,
            CallKind::Checkpoint if open.is_stop() => WaitReason::Checkpoint,
            CallKind::Write if open.sends > 0 && !open.idempotent && !under_way => WaitReason::InDoubt,
            _ => return None,
        };
        let Call { id, target, args, .. } = open.call.clone();
        Some(Wait { id: RequestId(id), target, args, reason })
    }

    pub fn waits(&self, under_way: bool) -> Vec<Wait> {
        self.ledger.open.values().filter_map(|open| Player::wait(open, under_way)).collect()
    }

    /// Whether the job waits for an answer under this id, and would take this one.
    pub fn check_answer(&mut self, id: Id, ending: &Ending, under_way: bool) -> Result<WaitReason> {
        let open = self.ledger.open.get(&id);
        let wait = open.and_then(|open| Some((open.request, Player::wait(open, under_way)?.reason)));
        let Some((request, reason)) = wait.filter(|&(_, reason)| reason != WaitReason::Checkpoint) else {
            return Err(self.not_waiting(id, under_way));
        };
        let refused = |why| JobError::Refused(format!("the answer to {id} is refused: {why}"));
        self.vm.check(request, &ending.clone().into()).map(|()| reason).map_err(refused)
    }

    fn not_waiting(&self, id: Id, under_way: bool) -> JobError {
        let waits = self.waits(under_way).into_iter().filter(|wait| wait.reason != WaitReason::Checkpoint);
        let ids = Vec::from_iter(waits.take(20).map(|wait| wait.id.to_string()));
        let open = if ids.is_empty() { "nothing does".to_owned() } else { format!("these do: {}", ids.join(", ")) };
        JobError::Refused(format!("{id} does not wait for an answer; {open}"))
    }
}

fn excerpt(json: &Json) -> String {
    json.text().char_indices().nth(200).map_or_else(|| json.to_string(), |(cut, _)| format!("{}…", &json.text()[..cut]))
}
