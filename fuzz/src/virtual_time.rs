//! Drives a bare VM in virtual time, optionally replacing it with its own snapshot as it goes.

use std::collections::{BTreeMap, BTreeSet};
use std::sync::Arc;

use llmol_vm::{
    Ask, Event, Failed, Failure, ForeignCall, Json, Limits, Output, Program, Request, RequestId, Status, Tier, Vm,
};

type Answer = Result<Json, Failure>;

/// How many milliseconds a provider's call takes, and its answer.
pub type Provider = fn(&ForeignCall) -> (f64, Answer);

/// For programs that use no provider.
pub const NO_PROVIDER: Provider = |call| panic!("nothing provides {}", call.target);

#[derive(Clone, Copy, Debug)]
pub enum Mode {
    /// The interpreter alone.
    Plain,
    /// Every instruction takes its general path.
    NoShortcuts,
    /// The VM is saved and restored after this many steps, and on both sides of each delivery.
    RestoredEvery(u64),
    /// Whatever has run once is compiled. The run pauses after this many steps, and every nth guard fails if given.
    Native { pause_every: u64, fail_every: Option<u32> },
    /// As `RestoredEvery`, into each tier in turn.
    AcrossTiers(u64),
    /// In a VM that has run the program before, with other inputs and then this one.
    Reused { native: bool },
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
    simulate_counting(program, input, limits, provider, mode).0
}

/// Also gives the steps that were taken in native code.
pub fn simulate_counting(
    program: &Arc<Program>,
    input: &Json,
    limits: Limits,
    provider: Provider,
    mode: Mode,
) -> (Observed, u64) {
    let (mut lives, mut native_steps) = (0, 0);
    let mut in_its_tier = |mut vm: Vm| {
        lives += 1;
        match mode {
            Mode::NoShortcuts => vm.take_no_shortcuts(),
            Mode::Native { fail_every, .. } => vm.stress_native_tier(fail_every),
            Mode::Reused { native: true } => vm.stress_native_tier(None),
            Mode::AcrossTiers(_) if lives % 3 != 0 => vm.stress_native_tier(None),
            _ => vm.set_tier(Tier::Interpreter),
        }
        vm
    };
    let mut vm = in_its_tier(Vm::new(program.clone(), input, limits).expect("the input is a value"));
    if let Mode::Reused { .. } = mode {
        for next in [&Json::parse("5").expect("it is JSON"), &Json::null(), input, input] {
            drive(&mut vm, u64::MAX, provider, |_| ());
            if vm.clear() {
                vm.begin(next).expect("the input is a value");
            } else {
                vm = in_its_tier(Vm::new(program.clone(), next, limits).expect("the input is a value"));
            }
        }
    }
    let reborn = |vm: &mut Vm| {
        if matches!(mode, Mode::RestoredEvery(_) | Mode::AcrossTiers(_)) {
            native_steps += vm.native_work().steps;
            *vm = in_its_tier(Vm::restore(program.clone(), &vm.snapshot(), limits).expect("its own snapshot fits"));
        }
    };
    let budget = match mode {
        Mode::Plain | Mode::NoShortcuts | Mode::Reused { .. } => u64::MAX,
        Mode::RestoredEvery(steps) | Mode::AcrossTiers(steps) | Mode::Native { pause_every: steps, .. } => steps,
    };
    let observed = drive(&mut vm, budget, provider, reborn);
    (observed, native_steps + vm.native_work().steps)
}

/// `at_rest` may replace the VM wherever it could be saved.
fn drive(vm: &mut Vm, budget: u64, provider: Provider, mut at_rest: impl FnMut(&mut Vm)) -> Observed {
    let mut world = World::default();
    let end = loop {
        let status = vm.run(budget);
        world.drain(vm, provider);
        if let Status::Done(end) = status {
            break Some(end);
        }
        at_rest(vm);
        if status == Status::Waiting {
            let pending: BTreeSet<_> = vm.pending().iter().map(|request| request.id).collect();
            assert_eq!(pending, world.open, "the VM and its driver disagree on what is pending");
            let Some((id, answer)) = world.next_answer() else { break None };
            vm.deliver(id, answer).expect("a waiting VM takes the answer to a pending request");
            world.drain(vm, provider);
            at_rest(vm);
        }
    };
    Observed { events: world.events, end, steps: vm.steps() }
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
