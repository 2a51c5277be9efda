//! The VM's protocol: run, pass on the outputs, deliver one result, run again. It never waits and does no I/O.

use llmol_vm::{Output, RequestId, Status, Vm};

use super::{Observer, Outcome};
use crate::world::{Next, Reply, World};

/// The steps that the VM takes before events are shown and calls in flight are polled: a millisecond or so.
pub(crate) const SLICE: u64 = 200_000;

/// Likewise for results that are there at once, such as those of `core.random`.
pub(crate) const DELIVERIES: u32 = 4096;

pub enum Progress {
    /// There is more to do at once.
    Busy,
    /// Nothing will happen until the world has a result.
    Idle,
    Reached(Outcome),
}

pub(super) fn advance(vm: &mut Vm, world: &mut impl World, observer: &mut impl Observer) -> Progress {
    let end_of_slice = vm.steps().saturating_add(SLICE);
    for _ in 0..DELIVERIES {
        let status = vm.run(SLICE);
        for output in vm.outputs() {
            match output {
                Output::Event(event) => observer.event(event),
                Output::Request(request) => world.ask(request),
                Output::Withdraw(id) => world.withdraw(id),
                Output::Abandon(id) => world.abandon(id),
            }
        }
        world.end_batch();
        match status {
            Status::Done(Ok(value)) => return Progress::Reached(Outcome::Completed(value)),
            Status::Done(Err(failed)) => return Progress::Reached(Outcome::Failed(failed)),
            Status::Paused => break,
            Status::Waiting => match world.next() {
                Next::Reply(id, reply) => deliver(vm, id, reply),
                Next::NotYet => return Progress::Idle,
                Next::Suspend(waiting) => return Progress::Reached(Outcome::Suspended(waiting)),
            },
        }
        if vm.steps() >= end_of_slice {
            break;
        }
    }
    Progress::Busy
}

/// A provider can answer with JSON that is no LLMOL value, such as `1e999`. The call then fails.
pub fn deliver(vm: &mut Vm, id: RequestId, reply: Reply) {
    if let Err(refused) = vm.deliver(id, reply) {
        vm.deliver(id, Err(refused.into()))
            .expect("a waiting VM takes a plain failure for a request that it has pending");
    }
}
