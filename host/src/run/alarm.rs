//! Time limits, in the care of a watchdog: one thread for the whole process, since a run that is deep in a built-in
//! method cannot look at the clock itself.
//!
//! An alarm stays on the watchdog's list when it is switched off or set later, and the watchdog finds that out when it
//! looks. So a stream of short runs takes no lock and makes no system call.

use std::collections::BTreeMap;
use std::sync::atomic::AtomicU64;
use std::sync::atomic::Ordering::{Relaxed, SeqCst};
use std::sync::{Arc, Condvar, LazyLock, Mutex, MutexGuard, PoisonError};
use std::time::{Duration, Instant};

use super::stop::{StopHandle, WeakStopHandle};
use crate::world::FOREVER;

/// Nanoseconds since the watchdog started.
type Time = u64;

const NEVER: Time = Time::MAX;
const RUNG: Time = 0;

/// Stops a run when its time is up, unless it has been switched off or dropped by then.
pub(crate) struct Alarm {
    clock: Arc<Clock>,
    timeout: Time,
}

struct Clock {
    due: AtomicU64,
    /// When the watchdog will look, which is never after `due`. It changes only under the lock.
    listed: AtomicU64,
    run: WeakStopHandle,
}

struct Watchdog {
    list: BTreeMap<(Time, usize), Arc<Clock>>,
    /// It is woken only for an earlier time.
    asleep_until: Time,
}

static SOONER: Condvar = Condvar::new();

fn now() -> Time {
    static START: LazyLock<Instant> = LazyLock::new(|| {
        std::thread::spawn(watch);
        Instant::now()
    });
    1 + START.elapsed().as_nanos() as Time
}

fn watchdog() -> MutexGuard<'static, Watchdog> {
    static WATCHDOG: Mutex<Watchdog> = Mutex::new(Watchdog { list: BTreeMap::new(), asleep_until: NEVER });
    WATCHDOG.lock().unwrap_or_else(PoisonError::into_inner)
}

impl Alarm {
    pub fn new(run: &StopHandle, timeout: Duration) -> Alarm {
        let clock = Clock { due: NEVER.into(), listed: NEVER.into(), run: run.downgrade() };
        Alarm { clock: Arc::new(clock), timeout: timeout.min(FOREVER).as_nanos() as Time }
    }

    /// Starts the time, unless it is running.
    pub fn set(self) -> Alarm {
        if self.clock.due.load(Relaxed) == NEVER {
            self.clock.due.store(now() + self.timeout, SeqCst);
            if self.clock.listed.load(SeqCst) == NEVER {
                watchdog().relist(&self.clock);
            }
        }
        self
    }

    /// No stop can follow this.
    pub fn switch_off(&self) {
        if self.clock.due.swap(NEVER, SeqCst) == RUNG {
            self.clock.run.stop();
        }
    }
}

impl Drop for Alarm {
    fn drop(&mut self) {
        self.clock.due.store(NEVER, SeqCst);
        watchdog().relist(&self.clock);
    }
}

impl Watchdog {
    fn relist(&mut self, clock: &Arc<Clock>) {
        let id = Arc::as_ptr(clock).addr();
        // Before `due` is read: whoever sets it later then sees that the clock is not listed.
        self.list.remove(&(clock.listed.swap(NEVER, SeqCst), id));
        let due = clock.due.load(SeqCst);
        if due != NEVER && due != RUNG {
            clock.listed.store(due, SeqCst);
            self.list.insert((due, id), clock.clone());
            if due < self.asleep_until {
                self.asleep_until = due;
                SOONER.notify_one();
            }
        }
    }
}

fn watch() {
    let mut watchdog = watchdog();
    loop {
        let now = now();
        while let Some((_, clock)) = watchdog.list.first_key_value().filter(|((listed, _), _)| *listed <= now) {
            let clock = clock.clone();
            if clock.due.try_update(SeqCst, SeqCst, |due| (due <= now).then_some(RUNG)).is_ok() {
                clock.run.stop();
            }
            watchdog.relist(&clock);
        }
        if watchdog.asleep_until <= now {
            watchdog.asleep_until = watchdog.list.first_key_value().map_or(NEVER, |(&(listed, _), _)| listed);
        }
        let nap = Duration::from_nanos(watchdog.asleep_until - now).min(FOREVER);
        watchdog = SOONER.wait_timeout(watchdog, nap).unwrap_or_else(PoisonError::into_inner).0;
    }
}
