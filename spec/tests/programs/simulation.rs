//! Drives a bare VM in virtual time, optionally replacing it with its own snapshot as it goes.

use std::collections::{BTreeMap, BTreeSet};
use std::sync::Arc;

use libtest_mimic::Failed;
use llmol_vm::{Ask, Event, Failure, Json, Limits, Output, Program, Request, RequestId, Status, Vm};

use crate::expectation::Transcript;
use crate::stub::Order;

type Answer = Result<Json, Failure>;

#[derive(Clone, Copy, Debug)]
pub enum Mode {
    Plain,
    /// Every instruction takes its general path.
    NoShortcuts,
    /// The VM is saved and restored after this many steps, and on both sides of each delivery.
    RestoredEvery(u64),
}

/// Runs to the end and counts the steps.
pub fn simulate(program: &Arc<Program>, input: &Json, mode: Mode) -> Result<(Transcript, u64), Failed> {
    let reborn = |mut vm: Vm| match mode {
        Mode::RestoredEvery(_) => Vm::restore(program.clone(), &vm.snapshot(), Limits::default()),
        Mode::Plain | Mode::NoShortcuts => Ok(vm),
    };
    let budget = if let Mode::RestoredEvery(steps) = mode { steps } else { u64::MAX };
    let mut vm = Vm::new(program.clone(), input, Limits::default())?;
    if let Mode::NoShortcuts = mode {
        vm.take_no_shortcuts();
    }
    let mut world = World::default();
    loop {
        vm = reborn(vm)?;
        let status = vm.run(budget);
        world.hear(&mut vm);
        match status {
            Status::Done(end) => return Ok((Transcript { events: world.events, end }, vm.steps())),
            Status::Paused => {}
            Status::Waiting => {
                vm = reborn(vm)?;
                let pending: BTreeSet<_> = vm.pending().iter().map(|request| request.id).collect();
                assert_eq!(pending, world.open, "the VM and its driver disagree on what is pending");
                let (id, answer) = world.next_answer().ok_or("it waits for an answer from outside")?;
                vm.deliver(id, answer)?;
                world.hear(&mut vm);
            }
        }
    }
}

#[derive(Default)]
struct World {
    events: Vec<Event>,
    microseconds: u64,
    open: BTreeSet<RequestId>,
    due: BTreeMap<(u64, RequestId), Answer>,
}

impl World {
    /// A snapshot leaves out what has not been heard.
    fn hear(&mut self, vm: &mut Vm) {
        for output in vm.outputs() {
            match output {
                Output::Event(event) => self.events.push(event),
                Output::Request(request) => self.accept(request),
                Output::Withdraw(id) => self.withdraw(id),
            }
        }
    }

    fn accept(&mut self, Request { id, ask }: Request) {
        self.open.insert(id);
        let (ms, answer) = match ask {
            Ask::Timer { ms } => (ms, Ok(Json::null())),
            Ask::Throttle { per_second, .. } => (1000.0 / per_second, Ok(Json::null())),
            Ask::Checkpoint { .. } => (0.0, Ok(Json::null())),
            Ask::Now => (0.0, Ok(Json::encode(&(self.microseconds / 1000)).unwrap())),
            Ask::Random => (0.0, Ok(Json::encode(&0.5).unwrap())),
            Ask::Uuid => (0.0, Ok(Json::encode(&format!("00000000-0000-4000-8000-{:012}", id.0)).unwrap())),
            Ask::Answer { .. } => return,
            Ask::Call(call) => {
                let order: Order = call.args.decode().unwrap();
                let timeout = Failure::new("Timeout", "too slow");
                match call.timeout_ms.filter(|&limit| limit < order.ms) {
                    Some(limit) => (limit, Err(if call.write { timeout.in_doubt() } else { timeout })),
                    None => (order.ms, order.answer()),
                }
            }
        };
        self.due.insert((self.microseconds + (ms * 1000.0) as u64, id), answer);
    }

    fn withdraw(&mut self, id: RequestId) {
        assert!(self.open.remove(&id), "request {id} was withdrawn, but is not open");
        self.due.retain(|&(_, other), _| other != id);
    }

    fn next_answer(&mut self) -> Option<(RequestId, Answer)> {
        let ((time, id), answer) = self.due.pop_first()?;
        self.microseconds = time;
        self.open.remove(&id);
        Some((id, answer))
    }
}
