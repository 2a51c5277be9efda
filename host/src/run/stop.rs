//! Ending a run from outside.

use std::sync::atomic::{AtomicBool, Ordering, fence};
use std::sync::{Arc, Weak};
use std::task::{Poll, Waker};

use futures_util::task::AtomicWaker;
use llmol_vm::Stopper;

/// Ends a run from any thread. The program cannot catch that, and calls in flight are dropped.
#[derive(Clone)]
pub struct StopHandle(Arc<Signal>);

struct Signal {
    vm: Stopper,
    stopped: AtomicBool,
    cancelled: AtomicBool,
    driver: AtomicWaker,
}

impl StopHandle {
    pub(crate) fn new(vm: Stopper) -> StopHandle {
        StopHandle(Arc::new(Signal { vm, stopped: false.into(), cancelled: false.into(), driver: AtomicWaker::new() }))
    }

    /// Fails a [`Run`](crate::Run) with the kind `Cancelled`. For a job it is the same as [`StopHandle::stop`].
    pub fn cancel(&self) {
        self.0.cancelled.store(true, Ordering::SeqCst);
        self.stop();
    }

    /// Ends it as if its time limit had been reached.
    pub fn stop(&self) {
        self.0.vm.stop();
        self.0.stopped.store(true, Ordering::SeqCst);
        self.0.driver.wake();
    }

    pub(crate) fn is_stopped(&self) -> bool {
        self.0.stopped.load(Ordering::SeqCst)
    }

    /// Whether it has not been used, and only an alarm could use it.
    pub(super) fn is_only_handle(&self) -> bool {
        let is_alone = Arc::strong_count(&self.0) == 1;
        // To see what was done through a handle before it was dropped.
        fence(Ordering::Acquire);
        is_alone && !self.is_stopped()
    }

    pub(super) fn is_cancelled(&self) -> bool {
        self.0.cancelled.load(Ordering::SeqCst)
    }

    pub(crate) fn poll(&self, waker: &Waker) -> Poll<()> {
        self.0.driver.register(waker);
        if self.is_stopped() { Poll::Ready(()) } else { Poll::Pending }
    }

    pub(super) fn downgrade(&self) -> WeakStopHandle {
        WeakStopHandle(Arc::downgrade(&self.0))
    }
}

pub(super) struct WeakStopHandle(Weak<Signal>);

impl WeakStopHandle {
    pub fn stop(&self) {
        self.0.upgrade().into_iter().for_each(|signal| StopHandle(signal).stop());
    }
}
