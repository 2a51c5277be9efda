//! One run of a program, and the two ways to wait for it: on a thread, or in a tokio task.

mod alarm;
mod driver;
mod runtime;
mod saved;
mod shared;
mod spares;
mod stop;

use std::future::poll_fn;
use std::pin::pin;
use std::sync::Arc;
use std::task::{Poll, Wake, Waker};
use std::thread::{self, Thread};
use std::time::{Duration, Instant};

pub(crate) use alarm::Alarm;
pub(crate) use driver::{DELIVERIES, SLICE};
pub use driver::{Progress, deliver};
use llmol_vm::{Event, Failed, Failure, Json, Limit, Refused, RequestId, Vm};
pub(crate) use runtime::{RUNTIME, start_driver};
pub use saved::CannotSave;
pub use shared::{NotHeld, SharedRun};
pub(crate) use spares::Spares;
pub use stop::StopHandle;

use crate::world::{FOREVER, Live, Wait, World};

/// A program with its input, at some point between its start and its end.
pub struct Run {
    vm: Vm,
    world: Live,
    timeout: Option<Duration>,
    stop: StopHandle,
    /// Between two turns. It is set only if [`Run::proceed_for`] has paused the run.
    alarm: Option<Alarm>,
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

impl Run {
    pub(crate) fn new(vm: Vm, world: Live, timeout: Option<Duration>) -> Run {
        Run { stop: StopHandle::new(vm.stopper()), vm, world, timeout, alarm: None, ended: None }
    }

    /// Runs on this thread until the program ends or is suspended. Call it again to continue a suspended run.
    ///
    /// # Panics
    /// If the program calls a provider or an async method while this thread is inside a tokio runtime. Use [`Run::proceed_async`] there.
    pub fn proceed(&mut self, mut observer: impl Observer) -> Outcome {
        self.proceed_until(None, &mut observer).expect("only an outcome ends a wait without a deadline")
    }

    /// As [`Run::proceed`], but gives the thread back after about this long, with `None`: for a host that has other
    /// things to look at, such as signals. The time limit goes on counting until an outcome is reached.
    pub fn proceed_for(&mut self, time: Duration, mut observer: impl Observer) -> Option<Outcome> {
        self.proceed_until(Some(Instant::now() + time.min(FOREVER)), &mut observer)
    }

    fn proceed_until(&mut self, until: Option<Instant>, observer: &mut impl Observer) -> Option<Outcome> {
        let alarm = self.take_alarm();
        let outcome = self.block(until, observer);
        self.alarm = alarm.inspect(|alarm| outcome.iter().for_each(|_| alarm.switch_off()));
        outcome
    }

    /// As [`Run::proceed`], in a tokio runtime that has timers. A long computation yields to other tasks as it goes.
    /// If the future is dropped, the run stands still until it is continued.
    pub async fn proceed_async(&mut self, mut observer: impl Observer) -> Outcome {
        let alarm = self.take_alarm();
        let outcome = self.drive(&mut observer).await;
        self.alarm = alarm.inspect(Alarm::switch_off);
        outcome
    }

    /// Answers an `events.wait` or an approval of a suspended run, which hears of it when it is continued. An answer
    /// that is refused changes nothing.
    pub fn answer(&mut self, id: RequestId, value: Json) -> Result<(), Refused> {
        if !self.world.wants_answer(id) {
            return Err(Refused::UnknownRequest(id));
        }
        self.vm.check(id, &Ok(value.clone()))?;
        self.world.answer(id, value);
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

    pub(crate) fn is_of(&self, code: &llmol_vm::Program) -> bool {
        self.vm.runs(code)
    }

    fn take_alarm(&mut self) -> Option<Alarm> {
        self.alarm.take().or_else(|| Some(Alarm::new(&self.stop, self.timeout?))).map(Alarm::set)
    }

    /// Needs no runtime until a call is in flight.
    fn block(&mut self, until: Option<Instant>, observer: &mut impl Observer) -> Option<Outcome> {
        while !self.world.has_calls() {
            match self.advance(observer) {
                Progress::Reached(outcome) => return Some(outcome),
                Progress::Idle if !self.world.has_calls() => self.sleep(until),
                Progress::Idle | Progress::Busy => {}
            }
            if until.is_some_and(|until| until <= Instant::now()) {
                return None;
            }
        }
        runtime::block_on(async {
            match until {
                Some(until) => tokio::time::timeout_at(until.into(), self.drive(observer)).await.ok(),
                None => Some(self.drive(observer).await),
            }
        })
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
                Progress::Reached(Outcome::Failed(Failed { limit: Some(Limit::Time), trace, .. }))
                    if self.stop.is_cancelled() =>
                {
                    let error = Failure::new("Cancelled", "the host cancelled the run");
                    self.ended = Some(Outcome::Failed(Failed { error, trace, limit: None }));
                }
                Progress::Reached(end @ (Outcome::Completed(_) | Outcome::Failed(_))) => self.ended = Some(end),
                _ => return progress,
            }
            self.world.wind_down();
        }
        // A limit can end the program while a write is on its way. Only running out of time cuts that short.
        if self.stop.is_stopped() {
            self.world.drop_calls();
        }
        match &self.ended {
            Some(end) if !self.world.has_calls() => Progress::Reached(end.clone()),
            _ => Progress::Idle,
        }
    }

    fn sleep(&self, until: Option<Instant>) {
        struct Unpark(Thread);
        impl Wake for Unpark {
            fn wake(self: Arc<Self>) {
                self.0.unpark();
            }
        }
        if self.stop.poll(&Waker::from(Arc::new(Unpark(thread::current())))).is_pending() {
            thread::park_timeout(
                until.into_iter().chain(self.world.deadline()).min().map_or(FOREVER, |due| due - Instant::now()),
            );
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
