//! Ending a run from outside, at once or at a deadline.

use std::collections::BTreeMap;
use std::sync::atomic::{AtomicBool, Ordering};
use std::sync::{Arc, Condvar, Mutex, MutexGuard, Once, PoisonError};
use std::task::{Poll, Waker};
use std::time::{Duration, Instant};

use futures_util::task::AtomicWaker;
use llmol_vm::Stopper;

use crate::world::FOREVER;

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

    /// Whether it has not been used, and nobody else could use it.
    pub(super) fn is_only_handle(&mut self) -> bool {
        Arc::get_mut(&mut self.0).is_some_and(|signal| !*signal.stopped.get_mut())
    }

    pub(super) fn is_cancelled(&self) -> bool {
        self.0.cancelled.load(Ordering::SeqCst)
    }

    pub(crate) fn poll(&self, waker: &Waker) -> Poll<()> {
        self.0.driver.register(waker);
        if self.is_stopped() { Poll::Ready(()) } else { Poll::Pending }
    }

    /// Stops the run after `timeout`, unless the alarm has been dropped by then.
    pub(crate) fn stop_after(&self, timeout: Duration) -> Alarm {
        static WATCHDOG: Once = Once::new();
        WATCHDOG.call_once(|| drop(std::thread::spawn(watch)));

        let deadline = Instant::now() + timeout.min(FOREVER);
        let mut alarms = alarms();
        alarms.count += 1;
        let key = (deadline, alarms.count);
        alarms.set.insert(key, self.clone());
        if alarms.asleep_until.is_none_or(|waking| deadline < waking) {
            alarms.asleep_until = Some(deadline);
            SOONER.notify_one();
        }
        Alarm(key)
    }
}

/// A deadline in the care of the watchdog: one thread for the whole process, since a run that is deep in a built-in
/// method cannot look at the clock itself.
pub(crate) struct Alarm((Instant, u64));

impl Drop for Alarm {
    fn drop(&mut self) {
        alarms().set.remove(&self.0);
    }
}

struct Alarms {
    set: BTreeMap<(Instant, u64), StopHandle>,
    count: u64,
    /// The watchdog is woken only for an earlier deadline, so a stream of short runs costs no system calls.
    asleep_until: Option<Instant>,
}

static SOONER: Condvar = Condvar::new();

fn alarms() -> MutexGuard<'static, Alarms> {
    static ALARMS: Mutex<Alarms> = Mutex::new(Alarms { set: BTreeMap::new(), count: 0, asleep_until: None });
    ALARMS.lock().unwrap_or_else(PoisonError::into_inner)
}

fn watch() {
    let mut alarms = alarms();
    loop {
        let now = Instant::now();
        while let Some(due) = alarms.set.first_entry().filter(|alarm| alarm.key().0 <= now) {
            due.remove().stop();
        }
        let earliest = alarms.set.first_key_value().map(|(&(deadline, _), _)| deadline);
        let promised = alarms.asleep_until.filter(|&waking| waking > now);
        alarms.asleep_until = promised.or(earliest);
        let nap = alarms.asleep_until.map_or(FOREVER, |waking| waking - now);
        alarms = SOONER.wait_timeout(alarms, nap).unwrap_or_else(PoisonError::into_inner).0;
    }
}
