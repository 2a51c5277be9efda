//! A run within one history: it advances the VM, sends its calls out as activities, and sheds a history that grows long.

use std::collections::BTreeMap;
use std::future::poll_fn;
use std::pin::{Pin, pin};
use std::task::Poll;
use std::time::Duration;

use llmol::{Failure, RequestId};
use temporalio_common::RetryPolicy;
use temporalio_sdk::{
    ActivityCancellationType, ActivityExecutionError, ActivityOptions, CancellableFuture, TimerResult, WorkflowContext,
    WorkflowResult,
};

use crate::activities::Activities;
use crate::driver::{Driver, MAX_SAVED_BYTES, Pause, Surroundings, Time};
use crate::history::{self, History};
use crate::wire::{self, Ending, Errand, Exact, MAX_PAYLOAD_BYTES, Receipt};
use crate::workflow::{ProgramRun, chore, micros, move_on};

/// Temporal allows 4 MiB for all the commands of one task.
const MAX_BYTES_IN_FLIGHT: usize = 2 * MAX_PAYLOAD_BYTES;

/// A worker that takes over computes the whole history again, within the ten seconds of one task.
const STINTS_PER_HISTORY: u64 = 5;

/// Providers have timeouts of their own, and a lost worker shows in its heartbeat.
const LONGEST_CALL: Duration = Duration::from_secs(365 * 24 * 3600);

type Pending<'c, T> = Pin<Box<dyn CancellableFuture<Output = T> + 'c>>;

struct Flight<'c> {
    activity: Pending<'c, Result<Exact<Receipt>, ActivityExecutionError>>,
    bytes: usize,
    is_write: bool,
}

pub struct Course<'c> {
    context: &'c WorkflowContext<ProgramRun>,
    flights: BTreeMap<RequestId, Flight<'c>>,
    /// One timer of Temporal's stands for the earliest of the run's.
    alarm: Option<(Time, Pending<'c, TimerResult>)>,
    history: History,
    has_warned: bool,
    /// The events and stints at which the history was last found impossible to shed, or began.
    shed_at: (u32, u64),
}

impl Surroundings for Course<'_> {
    fn random(&mut self) -> f64 {
        self.context.random()
    }

    fn uuid(&mut self) -> String {
        self.context.uuid4()
    }

    fn cancel(&mut self, id: RequestId) {
        self.flights.get(&id).inspect(|flight| flight.activity.cancel());
        self.flights.retain(|&other, flight| other != id || flight.is_write);
    }
}

impl<'c> Course<'c> {
    /// `collected_bytes` of its state came from keepers.
    pub fn new(context: &'c WorkflowContext<ProgramRun>, collected_bytes: usize) -> Course<'c> {
        let stints = context.state(|state| state.driver.as_ref().map_or(0, Driver::stints));
        // Such a state makes the server find the history long at once.
        let shed_at = (if collected_bytes > 0 { context.history_length() } else { 0 }, stints);
        let mut history = History::default();
        history.add(collected_bytes);
        Course { context, flights: BTreeMap::new(), alarm: None, history, has_warned: false, shed_at }
    }

    fn with_driver<T>(&mut self, work: impl FnOnce(&mut Driver, &mut Self) -> T) -> T {
        let context = self.context;
        context.state_mut(|state| work(state.driver.as_mut().expect("the run was admitted"), self))
    }

    pub async fn run(mut self) -> WorkflowResult<Ending> {
        let ending = loop {
            let now = micros(self.context.workflow_time());
            let pause = self.with_driver(|driver, course| {
                driver.set_time(now);
                driver.advance(course)
            });
            if let Pause::Ended(ending) = pause {
                break ending;
            }
            if self.is_history_long()
                && self.flights.is_empty()
                && let Some(failure) = self.shed_history().await?
            {
                break failure.into();
            }
            if let Pause::Break = pause {
                self.context.execute_activity(Activities::take_break, (), chore()).await?;
                continue;
            }
            if !self.is_history_long() {
                self.dispatch();
            }
            let due = self.with_driver(|driver, _| driver.next_due().map(|due| (due, driver.now())));
            if due.is_none_or(|(due, now)| due > now) {
                self.set_alarm(due);
                self.wait().await?;
            }
        };
        // A limit can end the program while a write is on its way.
        for Flight { activity, .. } in self.flights.into_values().filter(|flight| flight.is_write) {
            let _too_late_to_matter = activity.await;
        }
        Ok(ending)
    }

    /// No call leaves then, so that those in flight end and the history can be shed.
    fn is_history_long(&mut self) -> bool {
        const EVENTS_BETWEEN_TRIES: u32 = 4000;
        let ((events, stints), length) = (self.shed_at, self.context.history_length());
        let is_worth_a_try = events == 0 || length >= events + EVENTS_BETWEEN_TRIES;
        (self.context.continue_as_new_suggested() && is_worth_a_try)
            || self.with_driver(|driver, _| driver.stints()) >= stints + STINTS_PER_HISTORY
            || self.is_history_full()
    }

    fn is_history_full(&self) -> bool {
        self.history.is_full(self.context.history_length())
    }

    /// Continues as a new workflow run. If the state is too large for that, it goes on as long as the history has room.
    async fn shed_history(&mut self) -> WorkflowResult<Option<Failure>> {
        let bytes = match self.with_driver(|driver, _| driver.save()) {
            Ok(saved) => match move_on(self.context, saved).await? {},
            Err(bytes) => bytes,
        };
        self.shed_at = (self.context.history_length(), self.with_driver(|driver, _| driver.stints()));
        let why = format!("its state takes {bytes} bytes, and at most {MAX_SAVED_BYTES} can move to a new history");
        if !std::mem::replace(&mut self.has_warned, true) {
            let (events, size) = (history::MAX_EVENTS, history::MAX_BYTES >> 20);
            let warning = format!(
                "the run will fail at {events} events or {size} MiB of history, unless it holds less by then: {why}"
            );
            self.with_driver(|driver, _| driver.warn(warning));
        }
        Ok(self.is_history_full().then(|| Failure::new("TooLarge", format!("the run's history is full: {why}"))))
    }

    fn dispatch(&mut self) {
        let mut room = MAX_BYTES_IN_FLIGHT - self.flights.values().map(|flight| flight.bytes).sum::<usize>();
        while self.flights.len() < self.history.calls_in_flight()
            && let Some((id, errand)) = self.with_driver(|driver, _| driver.next_errand(room))
        {
            let (bytes, is_write) = (errand.call.args.text().len(), errand.call.write);
            let options = self.with_driver(|driver, _| options(&errand, driver.terms.lost_after));
            let activity = Box::pin(self.context.execute_activity(Activities::call, Exact(errand), options));
            self.flights.insert(id, Flight { activity, bytes, is_write });
            self.history.add(bytes);
            room -= bytes;
        }
    }

    /// An alarm that is too early stays, since most are timeouts that never come to pass, and each costs history.
    fn set_alarm(&mut self, due: Option<(Time, Time)>) {
        let Some((due, now)) = due.filter(|&(due, _)| self.alarm.as_ref().is_none_or(|&(set, _)| due < set)) else {
            return;
        };
        self.alarm.take().inspect(|(_, timer)| timer.cancel());
        self.alarm = Some((due, Box::pin(self.context.timer(Duration::from_millis((due - now).div_ceil(1000))))));
    }

    /// Until a call ends, the alarm rings or a decision arrives. They are looked at in a fixed order.
    async fn wait(&mut self) -> WorkflowResult<()> {
        let context = self.context;
        context.state_mut(|state| state.is_idle = true);
        let (mut decided, mut returned, mut rung) =
            (pin!(context.wait_condition(|state| !state.is_idle)), Vec::new(), None);
        poll_fn(|waker| {
            self.flights.retain(|&id, flight| match flight.activity.as_mut().poll(waker) {
                Poll::Ready(result) => {
                    returned.push((id, result));
                    false
                }
                Poll::Pending => true,
            });
            rung = self.alarm.take_if(|(_, timer)| timer.as_mut().poll(waker).is_ready()).map(|(due, _)| due);
            match decided.as_mut().poll(waker) {
                Poll::Pending if returned.is_empty() && rung.is_none() => Poll::Pending,
                Poll::Pending => Poll::Ready(Ok(())),
                ready => ready,
            }
        })
        .await?;
        context.state_mut(|state| state.is_idle = false);
        self.with_driver(|driver, course| {
            for (id, result) in returned {
                let receipt = match result {
                    Ok(Exact(receipt)) => Some(receipt),
                    // The activity itself never cancels a write, so this one had not begun.
                    Err(ActivityExecutionError::Cancelled(_)) => {
                        Some(Receipt { reply: Err(Failure::new("Cancelled", "the call was cancelled")), tokens: 0 })
                    }
                    Err(_) => None,
                };
                course.history.add_answer(receipt.as_ref().map_or(0, wire::size));
                driver.returned(id, receipt);
            }
            if course.flights.is_empty() && !driver.has_errands() {
                course.history.forget_answers();
            }
            rung.into_iter().for_each(|due| driver.set_time(due));
        });
        Ok(())
    }
}

/// A provider's failure is a result, so Temporal repeats a call only for a lost worker, and only if that is harmless.
fn options(Errand { call, .. }: &Errand, lost_after: Duration) -> ActivityOptions {
    let attempts = if call.write && !call.idempotent { 1 } else { 0 };
    let cancellation = if call.write {
        ActivityCancellationType::WaitCancellationCompleted
    } else {
        ActivityCancellationType::TryCancel
    };
    ActivityOptions::with_start_to_close_timeout(LONGEST_CALL)
        .heartbeat_timeout(lost_after)
        .retry_policy(RetryPolicy::builder().maximum_attempts(attempts).backoff_coefficient(1.0).build())
        .cancellation_type(cancellation)
        .summary(call.target.to_string())
        .build()
}
