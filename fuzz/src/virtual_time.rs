//! Drives a bare VM in virtual time, optionally replacing it with its own snapshot as it goes.

use std::collections::{BTreeMap, BTreeSet};
use std::sync::Arc;

use llmol_vm::{
    Ask, Event, Failed, Failure, ForeignCall, Json, Limits, Output, Program, Request, RequestId, Status, Vm,
};

type Answer = Result<Json, Failure>;

/// How many milliseconds a provider's call takes, and its answer.
pub type Provider = fn(&ForeignCall) -> (f64, Answer);

/// For programs that use no provider.
pub const NO_PROVIDER: Provider = |call| panic!("nothing provides {}", call.target);

#[derive(Clone, Copy, Debug)]
pub enum Mode {
    Plain,
    /// Every instruction takes its general path.
    NoShortcuts,
    /// The VM is saved and restored after this many steps, and on both sides of each delivery.
    RestoredEvery(u64),
}

/// All that can be observed of a run.
#[derive(Debug, PartialEq)]
pub struct Observed {
    pub events: Vec<Event>,
    /// `None` if it waits for an answer from outside.
    pub end: Option<Result<Json, Failed>>,
    pub steps: u64,
}

pub fn simulate(program: &Arc<Program>, input: &Json, limits: Limits, provider: Provider, mode: Mode) -> Observed {
    let reborn = |mut vm: Vm| match mode {
        Mode::RestoredEvery(_) => Vm::restore(program.clone(), &vm.snapshot(), limits).expect("its own snapshot fits"),
        Mode::Plain | Mode::NoShortcuts => vm,
    };
    let budget = if let Mode::RestoredEvery(steps) = mode { steps } else { u64::MAX };
    let mut vm = Vm::new(program.clone(), input, limits).expect("the input is a value");
    if let Mode::NoShortcuts = mode {
        vm.take_no_shortcuts();
    }
    let mut world = World::default();
    loop {
        let status = vm.run(budget);
        world.drain(&mut vm, provider);
        if let Status::Done(end) = status {
            return Observed { events: world.events, end: Some(end), steps: vm.steps() };
        }
        vm = reborn(vm);
        if status == Status::Waiting {
            let pending: BTreeSet<_> = vm.pending().iter().map(|request| request.id).collect();
            assert_eq!(pending, world.open, "the VM and its driver disagree on what is pending");
            let Some((id, answer)) = world.next_answer() else {
                return Observed { events: world.events, end: None, steps: vm.steps() };
            };
            vm.deliver(id, answer).expect("a waiting VM takes the answer to a pending request");
            world.drain(&mut vm, provider);
            vm = reborn(vm);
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
    fn drain(&mut self, vm: &mut Vm, provider: Provider) {
        for output in vm.outputs() {
            match output {
                Output::Event(event) => self.events.push(event),
                Output::Request(request) => self.accept(request, provider),
                Output::Withdraw(id) => self.withdraw(id),
                Output::Abandon(_) => {}
            }
        }
    }

    fn accept(&mut self, Request { id, ask }: Request, provider: Provider) {
        self.open.insert(id);
        let at_once = |value: serde_json::Value| (0.0, Ok(value.into()));
        let (ms, answer) = match ask {
            Ask::Timer { ms } => (ms, Ok(Json::null())),
            Ask::Throttle { per_second, .. } => (1000.0 / per_second, Ok(Json::null())),
            Ask::Checkpoint { .. } => at_once(().into()),
            Ask::Now => at_once((self.microseconds / 1000).into()),
            Ask::Random => at_once(0.5.into()),
            Ask::Uuid => at_once(format!("00000000-0000-4000-8000-{:012}", id.0).into()),
            Ask::Answer { .. } | Ask::Approval { .. } => return,
            Ask::Call(call) => {
                let ((ms, answer), timeout) = (provider(&call), Failure::new("Timeout", "too slow"));
                match call.timeout_ms.filter(|&limit| limit < ms) {
                    Some(limit) => (limit, Err(if call.write { timeout.in_doubt() } else { timeout })),
                    None => (ms, answer),
                }
            }
        };
        self.due.insert((self.microseconds.saturating_add((ms * 1000.0) as u64), id), answer);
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
