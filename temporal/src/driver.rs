//! Answers a VM's requests from what a workflow knows. It calls nothing of Temporal's, and reads no clock of its own.

use std::cell::RefCell;
use std::collections::{BTreeMap, BTreeSet, VecDeque};
use std::io::{Read, Write};

use base64::prelude::{BASE64_STANDARD, Engine};
use flate2::Compression;
use flate2::read::DeflateDecoder;
use flate2::write::DeflateEncoder;
use llmol::job::JobError;
use llmol::{Event, Failure, Json, RequestId, Wait, WaitReason};
use llmol_vm::{Ask, ForeignCall, Output, Request, Status, Vm};
use serde::{Deserialize, Serialize};
use serde_json::json;

use crate::wire::{
    self, Answer, Decisions, Ending, Errand, Events, MAX_PAYLOAD_BYTES, Progress, Receipt, Reply, Terms, Told,
};

/// Microseconds since 1970.
pub type Time = u64;

/// As in a local run: one that needs an outside answer counts as suspended unless a timer is due this soon.
const PATIENCE: Time = 60_000_000;

/// The steps between two breaks, in which Temporal hears that the worker is alive: a second at most.
pub const STINT: u64 = 20_000_000;
const SLICE: u64 = 1_000_000;

const MAX_EVENT_BYTES: usize = 256 << 10;
const MAX_WAITS_LISTED: usize = 1000;

/// A history holds a saved state twice, as it arrives and as it leaves.
pub const MAX_SAVED_BYTES: usize = 8 * MAX_PAYLOAD_BYTES;
/// A state that takes more memory than this would hardly deflate to that within one task, and is not even tried.
const MAX_MEMORY_TO_SAVE: usize = 128 << 20;

pub struct Driver {
    /// Checking an answer changes nothing, and Temporal lends its validators only a shared reference.
    vm: RefCell<Vm>,
    pub terms: Terms,
    ledger: Ledger,
}

/// Every collection is ordered, so that a replay does the same.
#[derive(Default, Serialize, Deserialize)]
struct Ledger {
    now: Time,
    deadline: Option<Time>,
    stints: u64,
    ready: VecDeque<(RequestId, Reply)>,
    /// Calls without a result, with whether each has left before.
    calls: BTreeMap<RequestId, (ForeignCall, bool)>,
    outgoing: BTreeSet<RequestId>,
    timers: BTreeSet<(Time, RequestId)>,
    dues: BTreeMap<RequestId, Time>,
    turns: BTreeMap<String, Time>,
    waits: BTreeMap<RequestId, Wait>,
    stops: BTreeSet<RequestId>,
    /// Those of `ready` that are no longer wanted.
    withdrawn: BTreeSet<RequestId>,
    tokens: u64,
    events: Events,
    event_bytes: usize,
}

/// What only the workflow can do for the VM.
pub trait Surroundings {
    fn random(&mut self) -> f64;
    fn uuid(&mut self) -> String;
    /// Gives up a read, or lets the provider of a write stop it.
    fn cancel(&mut self, id: RequestId);
}

/// Why [`Driver::advance`] returned.
pub enum Pause {
    Waiting,
    /// It has computed for a stint.
    Break,
    Ended(Ending),
}

fn after(time: Time, ms: f64) -> Time {
    const CENTURY_MS: f64 = 100.0 * 365.0 * 24.0 * 3_600_000.0;
    time.saturating_add((ms.min(CENTURY_MS) * 1000.0) as Time)
}

impl Driver {
    pub fn start(terms: Terms, input: &Json, now: Time) -> Result<Driver, JobError> {
        let deadline = terms.bundle.timeout().map(|timeout| after(now, timeout.as_secs_f64() * 1000.0));
        Ok(Driver {
            vm: terms.bundle.start(input)?.into(),
            terms,
            ledger: Ledger { now, deadline, ..Ledger::default() },
        })
    }

    /// For a run with no call in flight. Gives the size instead if that is too much to carry over.
    pub fn save(&mut self) -> Result<String, usize> {
        let vm = self.vm.get_mut();
        if vm.memory() > MAX_MEMORY_TO_SAVE {
            return Err(vm.memory());
        }
        self.ledger.turns.retain(|_, turn| *turn > self.ledger.now);
        let line = Json::encode(&(&self.terms, &self.ledger)).expect("a ledger is plain JSON");
        let mut deflater = DeflateEncoder::new(Vec::new(), Compression::fast());
        let deflated = deflater.write_all(&[line.text().as_bytes(), b"\n", &vm.snapshot()].concat());
        let saved = BASE64_STANDARD.encode(deflated.and_then(|()| deflater.finish()).expect("a Vec takes every write"));
        if saved.len() > MAX_SAVED_BYTES { Err(saved.len()) } else { Ok(saved) }
    }

    pub fn restore(saved: &str) -> Result<Driver, Box<dyn std::error::Error>> {
        let mut bytes = Vec::new();
        DeflateDecoder::new(&*BASE64_STANDARD.decode(saved)?).read_to_end(&mut bytes)?;
        let (line, snapshot) = bytes.split_at(bytes.iter().position(|&byte| byte == b'\n').ok_or("it is cut short")?);
        let (terms, ledger): (Terms, Ledger) = serde_json::from_slice(line)?;
        Ok(Driver { vm: terms.bundle.restore(&snapshot[1..])?.into(), terms, ledger })
    }

    /// Gives the VM each result that there is. Breaks go by its steps alone, and so do not depend on where it pauses.
    pub fn advance(&mut self, outside: &mut impl Surroundings) -> Pause {
        let Driver { vm, ledger, .. } = self;
        let vm = vm.get_mut();
        if ledger.deadline.is_some_and(|deadline| deadline <= ledger.now) {
            vm.stopper().stop();
        }
        loop {
            let status = vm.run(SLICE);
            for output in vm.outputs() {
                match output {
                    Output::Event(event) => ledger.tell(event),
                    Output::Request(request) => ledger.ask(request, outside),
                    Output::Withdraw(id) => ledger.withdraw(id, outside),
                    Output::Abandon(id) => ledger.abandon(id, outside),
                }
            }
            if ledger.stints < vm.steps() / STINT {
                ledger.stints = vm.steps() / STINT;
                return Pause::Break;
            }
            match status {
                Status::Paused => {}
                Status::Done(outcome) => return Pause::Ended(outcome.map_or_else(Ending::Failed, Ending::Completed)),
                Status::Waiting => match ledger.next_ready() {
                    Some((id, reply)) => llmol::job::core::deliver(vm, id, reply),
                    None => return Pause::Waiting,
                },
            }
        }
    }

    /// Moves the clock on, never back, and fires the timers that are due.
    pub fn set_time(&mut self, now: Time) {
        let ledger = &mut self.ledger;
        ledger.now = ledger.now.max(now);
        while let Some(&(due, id)) = ledger.timers.first().filter(|(due, _)| *due <= ledger.now) {
            ledger.timers.remove(&(due, id));
            ledger.dues.remove(&id);
            ledger.ready.push_back((id, Ok(Json::null())));
        }
    }

    pub fn now(&self) -> Time {
        self.ledger.now
    }

    pub fn stints(&self) -> u64 {
        self.ledger.stints
    }

    /// When the run has something to do by itself.
    pub fn next_due(&self) -> Option<Time> {
        self.ledger.timers.first().map(|&(due, _)| due).into_iter().chain(self.ledger.deadline).min()
    }

    pub fn warn(&mut self, message: String) {
        self.ledger.tell(Event::Log { level: "warn".to_owned(), message, data: Json::null() });
    }

    pub fn has_errands(&self) -> bool {
        !self.ledger.outgoing.is_empty()
    }

    /// Takes the oldest call that is to leave, if its arguments have at most `room` bytes.
    pub fn next_errand(&mut self, room: usize) -> Option<(RequestId, Errand)> {
        let ledger = &mut self.ledger;
        let id = *ledger.outgoing.first().filter(|_| ledger.stops.is_empty())?;
        let (call, has_left) = ledger.calls.get_mut(&id).filter(|(call, _)| call.args.text().len() <= room)?;
        ledger.outgoing.remove(&id);
        let (keys, is_repeat) = (format!("{:032x}", self.terms.bundle.keys()), std::mem::replace(has_left, true));
        Some((id, Errand { call: call.clone(), keys, tokens: ledger.tokens, is_repeat }))
    }

    /// `None` if the worker that had the call was lost.
    pub fn returned(&mut self, id: RequestId, receipt: Option<Receipt>) {
        let ledger = &mut self.ledger;
        let Some((call, _)) = ledger.calls.get(&id) else { return };
        match receipt {
            Some(Receipt { reply, tokens }) => {
                ledger.tokens += tokens;
                ledger.resolve(id, reply);
            }
            None if call.write && !call.idempotent => {
                let (target, args) = (call.target.clone(), call.args.clone());
                ledger.wait(id, &target, args, WaitReason::InDoubt);
            }
            None => drop(ledger.outgoing.insert(id)),
        }
    }

    /// Whether all of these would be taken. Nothing changes.
    pub fn check(&self, Decisions { answers, retry, fail }: &Decisions) -> Result<(), String> {
        let mut decided = BTreeSet::new();
        let mut find = |id: &str| {
            let wait = wire::request_id(id).and_then(|id| self.ledger.waits.get(&id));
            let wait = wait.filter(|wait| wait.reason != WaitReason::Checkpoint && decided.insert(wait.id));
            wait.ok_or_else(|| format!("{id} does not wait for an answer"))
        };
        for Answer { id, value } in answers {
            let checked = self.vm.borrow_mut().check(find(id)?.id, &Ok(value.clone()));
            checked.map_err(|why| format!("the answer to {id} is refused: {why}"))?;
        }
        retry.iter().chain(fail).try_for_each(|id| match find(id)?.reason {
            WaitReason::InDoubt => Ok(()),
            _ => Err(format!("{id} is not a write that is in doubt")),
        })
    }

    pub fn decide(&mut self, decisions: Decisions) -> Result<(), String> {
        self.check(&decisions)?;
        let (ledger, id) = (&mut self.ledger, |text: &String| wire::request_id(text).expect("it was checked"));
        decisions.answers.into_iter().for_each(|answer| ledger.resolve(id(&answer.id), Ok(answer.value)));
        for id in decisions.fail.iter().map(id) {
            ledger
                .resolve(id, Err(Failure::new("Interrupted", "its worker was lost before the answer came").in_doubt()));
        }
        for id in decisions.retry.iter().map(id) {
            ledger.waits.remove(&id);
            ledger.outgoing.insert(id);
        }
        Ok(())
    }

    pub fn pass_checkpoints(&mut self) {
        std::mem::take(&mut self.ledger.stops).into_iter().for_each(|id| self.ledger.resolve(id, Ok(Json::null())));
    }

    pub fn events(&self) -> &Events {
        &self.ledger.events
    }

    /// Whether only someone outside can move the run on.
    pub fn is_suspended(&self) -> bool {
        let Ledger { waits, calls, outgoing, ready, stops, timers, now, .. } = &self.ledger;
        let in_doubt = waits.values().filter(|wait| wait.reason == WaitReason::InDoubt).count();
        let has_work = !ready.is_empty() || !outgoing.is_empty();
        let timer_is_near = timers.first().is_some_and(|&(due, _)| due <= now + PATIENCE);
        let is_stuck = !waits.is_empty() && !has_work && (in_doubt > 0 || !timer_is_near);
        calls.len() == outgoing.len() + in_doubt && (is_stuck || !stops.is_empty())
    }

    /// With the events from number `first` on. Arguments that would burst the payload are left out.
    pub fn progress(&self, first: u64) -> Progress {
        let Events { first: kept, latest } = &self.ledger.events;
        let latest = latest.iter().skip(first.saturating_sub(*kept) as usize).cloned().collect();
        let mut room = MAX_PAYLOAD_BYTES - MAX_EVENT_BYTES;
        let listed = |wait: &Wait| match room.checked_sub(wait.args.text().len()) {
            Some(left) => {
                room = left;
                wait.clone()
            }
            None => Wait { args: Json::null(), ..wait.clone() },
        };
        let waiting = self.ledger.waits.values().take(MAX_WAITS_LISTED).map(listed).collect();
        Progress { events: Events { first: first.max(*kept), latest }, waiting, is_suspended: self.is_suspended() }
    }
}

impl Ledger {
    fn ask(&mut self, Request { id, ask }: Request, outside: &mut impl Surroundings) {
        let mut reply = |value: serde_json::Value| self.ready.push_back((id, Ok(value.into())));
        match ask {
            Ask::Now => reply((self.now / 1000).into()),
            Ask::Random => reply(outside.random().into()),
            Ask::Uuid => reply(outside.uuid().into()),
            Ask::Checkpoint { stop: false, .. } => reply(().into()),
            Ask::Checkpoint { stop: true, label } => {
                self.wait(id, "core.checkpoint", json!({ "label": label }).into(), WaitReason::Checkpoint);
                self.stops.insert(id);
            }
            Ask::Timer { ms } => self.set_timer(id, after(self.now, ms)),
            Ask::Throttle { key, per_second } => {
                let turn = self.turns.get(&key).map_or(self.now, |&turn| turn.max(self.now));
                self.turns.insert(key, after(turn, 1000.0 / per_second));
                self.set_timer(id, turn);
            }
            Ask::Answer { args } => self.wait(id, "events.wait", args, WaitReason::Answer),
            Ask::Approval { target, args } => self.wait(id, &target, args, WaitReason::Approval),
            Ask::Call(call) if call.args.text().len() > MAX_PAYLOAD_BYTES => {
                let what = format!("{} was not called: its arguments' JSON", call.target);
                self.resolve(id, Err(wire::too_large(&what, call.args.text().len())));
            }
            Ask::Call(call) => {
                self.calls.insert(id, (call, false));
                self.outgoing.insert(id);
            }
        }
    }

    fn set_timer(&mut self, id: RequestId, due: Time) {
        self.timers.insert((due, id));
        self.dues.insert(id, due);
    }

    fn wait(&mut self, id: RequestId, target: &str, args: Json, reason: WaitReason) {
        self.waits.insert(id, Wait { id, target: target.to_owned(), args, reason });
    }

    fn resolve(&mut self, id: RequestId, reply: Reply) {
        self.calls.remove(&id);
        self.waits.remove(&id);
        self.ready.push_back((id, reply));
    }

    fn withdraw(&mut self, id: RequestId, outside: &mut impl Surroundings) {
        if let Some(due) = self.dues.remove(&id) {
            self.timers.remove(&(due, id));
        } else if self.calls.remove(&id).is_some() {
            self.outgoing.remove(&id);
            outside.cancel(id);
        } else if self.waits.remove(&id).is_some() {
            self.stops.remove(&id);
        } else {
            self.withdrawn.insert(id);
        }
    }

    /// A write that has yet to leave is made all the same, as in a local run.
    fn abandon(&mut self, id: RequestId, outside: &mut impl Surroundings) {
        if !self.outgoing.contains(&id) {
            outside.cancel(id);
        }
    }

    fn next_ready(&mut self) -> Option<(RequestId, Reply)> {
        let results = std::iter::from_fn(|| self.ready.pop_front_if(|_| self.stops.is_empty()));
        { results }.find(|(id, _)| !self.withdrawn.remove(id))
    }

    fn tell(&mut self, event: Event) {
        self.event_bytes += wire::size(&event);
        self.events.latest.push_back(Told(event));
        while let Some(Told(oldest)) = self.events.latest.pop_front_if(|_| self.event_bytes > MAX_EVENT_BYTES) {
            self.event_bytes -= wire::size(&oldest);
            self.events.first += 1;
        }
    }
}
