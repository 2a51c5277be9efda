//! One run of a program, as its driver sees it.

#![allow(unsafe_code)]

use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering};

use crate::code::Constant;
use crate::fault::{Cause, Fault, Result};
use crate::fibers::{Idle, export_failure, refuse_unless_limit};
use crate::machine::Machine;
use crate::text::{export, parse_json};
use crate::value::heap::{self, OwnedHeap};
use crate::{
    Approvals, Failed, Failure, FrameView, Json, Limits, NativeWork, Output, Program, Refused, Request, RequestId,
    Responders, SnapshotError, Status, Tier, snapshot,
};

/// A run. It computes until it needs the world, and then says what it needs: see [`Vm::run`].
pub struct Vm {
    /// `None` only while it is being dropped.
    machine: Option<Box<Machine>>,
    ended: Option<Result<Json, Failed>>,
    failed_request: Option<RequestId>,
    /// A snapshot from outside may have changed the constants, and may put values where they leak.
    is_restored: bool,
    heap: OwnedHeap,
}

// SAFETY: no value leaves its run, so all that shares a non-atomic count moves to the other thread together.
unsafe impl Send for Vm {}

/// Ends a run from any thread, with [`Limit::Time`](crate::Limit::Time).
#[derive(Clone, Debug)]
pub struct Stopper(Arc<AtomicBool>);

impl Stopper {
    pub fn stop(&self) {
        self.0.store(true, Ordering::Relaxed);
    }
}

impl Vm {
    fn empty(program: Arc<Program>, limits: &Limits) -> Vm {
        Vm {
            machine: Some(Box::new(Machine::new(program, limits))),
            ended: None,
            failed_request: None,
            is_restored: false,
            heap: OwnedHeap::new(limits),
        }
    }

    pub fn new(program: Arc<Program>, input: &Json, limits: Limits) -> Result<Vm, Refused> {
        let mut vm = Vm::empty(program, &limits);
        vm.within_limits(|machine| {
            let values = || machine.program.code.constants.iter().map(Constant::value).collect::<Result<_>>();
            heap::current().uncounted(values).map(|values| machine.constants = values)
        });
        if vm.ended.is_none() {
            vm.begin(input)?;
        }
        Ok(vm)
    }

    /// Lets go of all that a run computed, if it has reached an end of its own. Says whether the VM is fit to
    /// [`begin`](Vm::begin) again, which is quicker than making one and keeps its native code.
    pub fn clear(&mut self) -> bool {
        let has_own_end = self.ended.take_if(|end| !end.as_ref().is_err_and(|failed| failed.limit.is_some())).is_some();
        self.failed_request = None;
        let machine =
            self.machine.as_mut().filter(|machine| has_own_end && !self.is_restored && machine.fibers.is_idle());
        machine.is_some_and(|machine| self.heap.enter(|| machine.clear())) && !self.heap.is_stopped()
    }

    /// Starts a run in a VM that [`Vm::clear`] found fit. It keeps its limits, tier, approvals, responders and stoppers.
    pub fn begin(&mut self, input: &Json) -> Result<(), Refused> {
        let begun = self.within_limits(|machine| {
            heap::current().uncounted(|| match refuse_unless_limit(parse_json(input.text()))? {
                Ok(input) => machine.begin(&input).map(Ok),
                Err(refused) => Ok(Err(refused)),
            })
        });
        begun.unwrap_or(Ok(()))
    }

    /// Runs `work` inside the heap. If it meets a limit, the run has ended.
    fn within_limits<T>(&mut self, work: impl FnOnce(&mut Machine) -> Result<T>) -> Option<T> {
        let machine = self.machine.as_mut()?;
        self.heap.enter(|| work(machine).map_err(|fault| self.ended = Some(Err(limit_reached(machine, &fault)))).ok())
    }

    /// Runs for about `budget` steps, or until every fiber waits or has ended. Drain [`Vm::outputs`] afterwards.
    ///
    /// Where the run pauses changes nothing about what it does.
    pub fn run(&mut self, budget: u64) -> Status {
        if self.ended.is_none() {
            self.heap.pause_after(budget);
            let mut failed_request = None;
            let status = self.within_limits(|machine| {
                heap::current().refuel()?;
                if machine.is_reused && heap::current().steps() == 0 {
                    // Samples fall where the fuel runs out, which a short run would never see.
                    heap::current().refill(heap::SLICE - machine.steps_of_earlier_runs % heap::SLICE - 1);
                }
                Ok(match machine.run_fibers()? {
                    Idle::Paused => Status::Paused,
                    Idle::Waiting => Status::Waiting,
                    Idle::Done(outcome) => Status::Done(match outcome {
                        Ok(value) => Ok(export(&value)?),
                        Err(raised) => {
                            failed_request = raised.request;
                            let trace = machine.show_trace(&raised.trace);
                            Err(Failed { error: export_failure(&raised.error)?, trace, limit: None })
                        }
                    }),
                })
            });
            match status {
                Some(Status::Done(outcome)) => (self.ended, self.failed_request) = (Some(outcome), failed_request),
                Some(status) => return status,
                None => {}
            }
        }
        self.ended.clone().map_or(Status::Paused, Status::Done)
    }

    /// Takes what has happened since the last call.
    pub fn outputs(&mut self) -> impl Iterator<Item = Output> {
        self.machine.iter_mut().flat_map(|machine| machine.fibers.outputs.drain(..))
    }

    /// Answers one request of a run that is [`Status::Waiting`]. Run it again before answering another.
    pub fn deliver(&mut self, id: RequestId, result: Result<Json, Failure>) -> Result<(), Refused> {
        if self.ended.is_some() || !self.machine.as_ref().is_some_and(|machine| machine.fibers.is_idle()) {
            return Err(Refused::NotWaiting);
        }
        self.within_limits(|machine| machine.deliver(id, &result)).unwrap_or(Ok(()))
    }

    /// Whether [`Vm::deliver`] would take this result, once the run waits. It changes nothing.
    pub fn check(&mut self, id: RequestId, result: &Result<Json, Failure>) -> Result<(), Refused> {
        let machine = self.machine.as_mut().filter(|_| self.ended.is_none()).ok_or(Refused::NotWaiting)?;
        self.heap.enter(|| match machine.admit(id, result) {
            Ok(admitted) => admitted.map(drop),
            Err(limit) => Err(Refused::BadValue(limit.message())),
        })
    }

    /// Has these calls wait for approval from now on. A snapshot does not hold them.
    pub fn require_approval(&mut self, approvals: &Approvals) {
        self.machine.iter_mut().for_each(|machine| machine.approvals.clone_from(approvals));
    }

    /// Lets these answer calls in place of the driver, where nothing else is under way. Give none for a call that needs
    /// approval. A snapshot does not hold them.
    pub fn lend_responders(&mut self, responders: Responders) {
        self.machine.iter_mut().for_each(|machine| machine.responders = Some(responders.clone()));
    }

    /// The request whose failure, passed on as it was, ended the run.
    pub fn failed_request(&self) -> Option<RequestId> {
        self.failed_request
    }

    /// Whether this pending timer is a `timeout_ms`, which no fiber sleeps on.
    pub fn is_deadline(&self, id: RequestId) -> bool {
        self.machine.as_ref().is_some_and(|machine| machine.fibers.is_deadline(id))
    }

    /// The innermost frames of the oldest fibers.
    pub fn fibers(&mut self) -> Vec<Vec<FrameView>> {
        self.machine.as_mut().map(|machine| self.heap.enter(|| machine.view_fibers())).unwrap_or_default()
    }

    /// The bytes in use, as the memory limit counts them.
    pub fn memory(&self) -> usize {
        self.heap.used()
    }

    /// The requests that have no answer yet, oldest first.
    pub fn pending(&self) -> Vec<Request> {
        self.machine.as_ref().map(|machine| machine.fibers.pending()).unwrap_or_default()
    }

    pub fn runs(&self, program: &Program) -> bool {
        self.machine.as_ref().is_some_and(|machine| std::ptr::eq(&*machine.program, program))
    }

    pub fn steps(&self) -> u64 {
        self.heap.steps()
    }

    pub fn stopper(&self) -> Stopper {
        Stopper(self.heap.stop_flag().clone())
    }

    /// Saves a run that has not ended, undrained outputs aside. Only this build can restore it, into the same program.
    pub fn snapshot(&mut self) -> Vec<u8> {
        let machine = self.machine.as_mut().filter(|_| self.ended.is_none());
        machine.map(|machine| self.heap.enter(|| snapshot::save(machine))).unwrap_or_default()
    }

    /// Validates the bytes as it reads them: whatever they hold, the run cannot corrupt memory or outlive its limits.
    pub fn restore(program: Arc<Program>, bytes: &[u8], limits: Limits) -> Result<Vm, SnapshotError> {
        let mut vm = Vm::empty(program, &limits);
        vm.is_restored = true;
        let machine = vm.machine.as_mut().expect("the machine was just made");
        vm.heap.enter(|| snapshot::load(machine, bytes))?;
        Ok(vm)
    }

    /// Chooses how the run is executed, before it starts. A snapshot does not hold the tier.
    #[cfg_attr(not(native), expect(unused_variables))]
    pub fn set_tier(&mut self, tier: Tier) {
        #[cfg(native)]
        self.machine.iter_mut().for_each(|machine| machine.native = tier.into());
    }

    /// Has every instruction take the general path, which is what the shortcuts are tested against.
    #[doc(hidden)]
    pub fn take_no_shortcuts(&mut self) {
        self.set_tier(Tier::Interpreter);
        self.machine.iter_mut().for_each(|machine| machine.slots.take_no_shortcuts());
    }

    /// Compiles whatever has run once, and makes every nth guard fail, if given.
    #[doc(hidden)]
    #[cfg_attr(not(native), expect(unused_variables))]
    pub fn stress_native_tier(&mut self, fail_every: Option<u32>) {
        #[cfg(native)]
        self.machine.iter_mut().for_each(|machine| machine.native = crate::native::Native::stressed(fail_every));
    }

    /// What the native tier has done so far.
    pub fn native_work(&self) -> NativeWork {
        #[cfg(native)]
        if let Some(machine) = &self.machine {
            return machine.native.work();
        }
        NativeWork::default()
    }
}

fn limit_reached(machine: &Machine, fault: &Fault) -> Failed {
    let trace = machine.show_trace(&machine.current_trace());
    match *fault.0 {
        Cause::Limit(limit, _) => {
            let error = Failure::new("LimitExceeded", fault.message()).with_data(serde_json::json!({ "limit": limit }));
            Failed { error, trace, limit: Some(limit) }
        }
        _ => Failed { error: Failure::new("InternalError", fault.message()), trace, limit: None },
    }
}

impl Drop for Vm {
    fn drop(&mut self) {
        self.heap.enter(|| {
            self.machine = None;
            #[cfg(debug_assertions)]
            assert!(self.is_restored || std::thread::panicking() || self.heap.leaked_blocks() == 0, "the run leaked");
        });
    }
}
