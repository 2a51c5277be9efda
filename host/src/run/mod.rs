//! One run of a program, and the two ways to wait for it: on a thread, or in a tokio task.

mod driver;
mod stop;

use std::future::poll_fn;
use std::pin::pin;
use std::sync::{Arc, LazyLock};
use std::task::{Poll, Wake, Waker};
use std::thread::{self, Thread};
use std::time::{Duration, Instant};

pub use driver::Progress;
pub(crate) use driver::{DELIVERIES, SLICE, deliver};
use llmol_vm::{Event, Failed, Json, Refused, RequestId, Vm};
pub use stop::StopHandle;
use tokio::runtime::{self, Runtime};

use crate::world::{FOREVER, Live, Wait, World};

/// A program with its input, at some point between its start and its end.
pub struct Run {
    vm: Vm,
    world: Live,
    timeout: Option<Duration>,
    stop: StopHandle,
    /// How it ended, for good. Writes may still be in flight.
    ended: Option<Outcome>,
}

/// How far a run got.
#[derive(Clone, Debug, PartialEq)]
#[must_use]
pub enum Outcome {
    Completed(Json),
    Failed(Failed),
    /// It stopped at a checkpoint or needs an answer. Its timers keep their deadlines.
    Suspended(Vec<Wait>),
}

/// Hears what a run prints, logs and emits. Any `FnMut(Event)` is one.
pub trait Observer {
    fn event(&mut self, event: Event);

    /// Called before the run waits or returns, and every few milliseconds while it computes: the time to show events
    /// that have been buffered.
    fn flush(&mut self) {}
}

impl<F: FnMut(Event)> Observer for F {
    fn event(&mut self, event: Event) {
        self(event);
    }
}

/// Serves every blocking run of the process, so that what a provider keeps between runs, such as a pool of
/// connections, stays usable. It has no threads of its own.
pub(crate) static RUNTIME: LazyLock<Runtime> = LazyLock::new(|| {
    runtime::Builder::new_current_thread().enable_all().build().expect("the system refused tokio its event queue")
});

impl Run {
    pub(crate) fn new(vm: Vm, world: Live, timeout: Option<Duration>) -> Run {
        Run { stop: StopHandle::new(vm.stopper()), vm, world, timeout, ended: None }
    }

    /// Runs on this thread until the program ends or is suspended. Call it again to continue a suspended run.
    ///
    /// # Panics
    /// If the program calls a provider while this thread is inside a tokio runtime. Use [`Run::proceed_async`] there.
    pub fn proceed(&mut self, mut observer: impl Observer) -> Outcome {
        let _alarm = self.timeout.map(|timeout| self.stop.stop_after(timeout));
        while !self.world.has_calls() {
            match self.advance(&mut observer) {
                Progress::Reached(outcome) => return outcome,
                Progress::Idle if !self.world.has_calls() => self.sleep(),
                Progress::Idle | Progress::Busy => {}
            }
        }
        RUNTIME.block_on(self.drive(&mut observer))
    }

    /// As [`Run::proceed`], in a tokio runtime that has timers. A long computation yields to other tasks as it goes.
    /// If the future is dropped, the run stands still until it is continued.
    pub async fn proceed_async(&mut self, mut observer: impl Observer) -> Outcome {
        let _alarm = self.timeout.map(|timeout| self.stop.stop_after(timeout));
        self.drive(&mut observer).await
    }

    /// Answers one `events.wait` of a suspended run. Continue the run before answering another. An answer that is
    /// refused changes nothing.
    pub fn answer(&mut self, id: RequestId, value: Json) -> Result<(), Refused> {
        if !self.world.wants_answer(id) {
            return Err(Refused::UnknownRequest(id));
        }
        self.vm.deliver(id, Ok(value))?;
        self.world.withdraw(id);
        Ok(())
    }

    /// Drops the run, but leaves its values in memory: a process that is about to end frees a large heap far sooner
    /// than walking it would. Child processes and sessions still end with the last use of their engine.
    pub fn leak_values(self) {
        std::mem::forget(self.vm);
    }

    pub fn stop_handle(&self) -> StopHandle {
        self.stop.clone()
    }

    /// The steps taken so far, as the step limit counts them.
    pub fn steps(&self) -> u64 {
        self.vm.steps()
    }

    async fn drive(&mut self, observer: &mut impl Observer) -> Outcome {
        loop {
            match self.advance(observer) {
                Progress::Reached(outcome) => return outcome,
                Progress::Idle => self.sleep_async().await,
                Progress::Busy => {
                    let _ = poll_fn(|context| Poll::Ready(self.world.poll_calls(context))).await;
                    tokio::task::yield_now().await;
                }
            }
        }
    }

    fn advance(&mut self, observer: &mut impl Observer) -> Progress {
        if self.ended.is_none() {
            let progress = driver::advance(&mut self.vm, &mut self.world, observer);
            observer.flush();
            match progress {
                Progress::Reached(end @ (Outcome::Completed(_) | Outcome::Failed(_))) => self.ended = Some(end),
                _ => return progress,
            }
            self.world.wind_down();
        }
        // A limit can end the program while a write is on its way. Only running out of time cuts that short.
        match &self.ended {
            Some(end) if !self.world.has_calls() || self.stop.is_stopped() => Progress::Reached(end.clone()),
            _ => Progress::Idle,
        }
    }

    fn sleep(&self) {
        struct Unpark(Thread);
        impl Wake for Unpark {
            fn wake(self: Arc<Self>) {
                self.0.unpark();
            }
        }
        if self.stop.poll(&Waker::from(Arc::new(Unpark(thread::current())))).is_pending() {
            thread::park_timeout(self.world.deadline().map_or(FOREVER, |due| due - Instant::now()));
        }
    }

    async fn sleep_async(&mut self) {
        let mut timer = pin!(self.world.deadline().map(|due| tokio::time::sleep_until(due.into())));
        poll_fn(|context| {
            let woken = self.world.poll_calls(context).is_ready()
                || self.stop.poll(context.waker()).is_ready()
                || timer.as_mut().as_pin_mut().is_some_and(|timer| timer.poll(context).is_ready());
            if woken { Poll::Ready(()) } else { Poll::Pending }
        })
        .await;
        // Calls that end at once would otherwise keep this task from ever yielding.
        tokio::task::coop::consume_budget().await;
    }
}
