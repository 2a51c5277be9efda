//! The workflow: it runs the VM, sends its calls out as activities, and sheds its history when that grows long.

use std::collections::BTreeMap;
use std::error::Error;
use std::future::poll_fn;
use std::pin::{Pin, pin};
use std::task::Poll;
use std::time::{Duration, SystemTime};

use llmol::{Failure, RequestId};
use temporalio_common::RetryPolicy;
use temporalio_macros::{workflow, workflow_methods};
use temporalio_sdk::{
    ActivityCancellationType, ActivityExecutionError, ActivityOptions, ApplicationFailure, CancellableFuture,
    ContinueAsNewOptions, SyncWorkflowContext, TimerResult, WorkflowContext, WorkflowContextView, WorkflowResult,
};

use crate::activities::Activities;
use crate::driver::{Driver, Pause, Surroundings, Time};
use crate::wire::{
    self, Answer, Conclusion, Decisions, Ending, Errand, Events, Exact, MAX_PAYLOAD_BYTES, Progress, Receipt, Start,
};

/// Temporal allows 2000 pending activities, and 4 MiB for all the commands of one task.
const MAX_CALLS_IN_FLIGHT: usize = 200;
const MAX_BYTES_IN_FLIGHT: usize = 2 * MAX_PAYLOAD_BYTES;

/// A worker that takes over computes the whole history again, within the ten seconds of one task.
const STINTS_PER_HISTORY: u64 = 5;

/// Temporal ends a workflow at 51,200 events or 50 MiB, and tells the program's owner nothing of use.
const MAX_HISTORY_EVENTS: u32 = 48_000;
const MAX_HISTORY_BYTES: usize = 40 << 20;

/// Providers have timeouts of their own, and a lost worker shows in its heartbeat.
const LONGEST_CALL: Duration = Duration::from_secs(365 * 24 * 3600);
const LONGEST_CHORE: Duration = Duration::from_secs(30);

#[workflow]
pub struct ProgramRun {
    /// Taken when the workflow begins.
    start: Option<Start>,
    driver: Option<Driver>,
    /// Whether the VM waits, and nothing has been decided since.
    is_idle: bool,
}

#[workflow_methods]
impl ProgramRun {
    /// A continued run is restored here already, since an answer may arrive along with its first task.
    #[init]
    fn new(context: &WorkflowContextView, Exact(start): Exact<Start>) -> Self {
        // From anyone else, such a state would bring its own limits and approval rules.
        let is_own = context.continued_from_run_id().is_some();
        let driver = match &start {
            // It fails only the task, so that a worker with the right release can still take the run.
            Start::Continued(saved) if is_own => {
                Some(Driver::restore(saved).unwrap_or_else(|why| panic!("the run cannot be restored here: {why}")))
            }
            _ => None,
        };
        ProgramRun { start: driver.is_none().then_some(start), driver, is_idle: false }
    }

    #[run(name = "llmol")]
    pub async fn run(context: &mut WorkflowContext<Self>) -> WorkflowResult<Exact<Conclusion>> {
        let ending = match admit(context).await? {
            Ok(()) => Course::new(context).run().await?,
            Err(ending) => ending,
        };
        conclude(ending, context.state(|state| state.driver.as_ref().map(|it| it.events().clone()).unwrap_or_default()))
    }

    /// One that does not fit is dropped, since a signal has no reply.
    #[signal]
    pub fn answer(&mut self, context: &mut SyncWorkflowContext<Self>, answer: Exact<Answer>) {
        if let Some(driver) = &mut self.driver {
            driver.set_time(micros(context.workflow_time()));
            let _refused = driver.decide(Decisions { answers: vec![answer.0], ..Decisions::default() });
            self.is_idle = false;
        }
    }

    #[update_validator(resume)]
    fn check(&self, _: &WorkflowContextView, decisions: &Exact<Decisions>) -> Result<(), Box<dyn Error + Send + Sync>> {
        match &self.driver {
            Some(driver) => Ok(driver.check(&decisions.0)?),
            None if decisions.0.is_empty() => Ok(()),
            None => Err("the run has not begun".into()),
        }
    }

    /// Gives the number of events up to the suspension that it ends, if it ends one.
    #[update]
    pub fn resume(&mut self, context: &mut SyncWorkflowContext<Self>, decisions: Exact<Decisions>) -> u64 {
        let Some(driver) = &mut self.driver else { return 0 };
        let (events, was_suspended) = (driver.events(), self.is_idle && driver.is_suspended());
        let seen = if was_suspended { events.first + events.latest.len() as u64 } else { 0 };
        driver.set_time(micros(context.workflow_time()));
        let _checked_before = driver.decide(decisions.0);
        driver.pass_checkpoints();
        self.is_idle = false;
        seen
    }

    #[query]
    pub fn progress(&self, _: &WorkflowContextView, first_event: u64) -> Exact<Progress> {
        let progress = self.driver.as_ref().map(|driver| driver.progress(first_event)).unwrap_or_default();
        Exact(Progress { is_suspended: self.is_idle && progress.is_suspended, ..progress })
    }
}

fn micros(time: Option<SystemTime>) -> Time {
    time.and_then(|time| time.duration_since(SystemTime::UNIX_EPOCH).ok()).unwrap_or_default().as_micros() as Time
}

fn chore() -> ActivityOptions {
    ActivityOptions::start_to_close_timeout(LONGEST_CHORE)
}

/// The terms come from an activity, and so are in the history: a replay on any worker compiles the same program.
async fn admit(context: &WorkflowContext<ProgramRun>) -> WorkflowResult<Result<(), Ending>> {
    let (bundle, input) = match context.state_mut(|state| state.start.take()) {
        None => return Ok(Ok(())),
        Some(Start::Submitted { bundle, input }) => (bundle, input),
        Some(Start::Continued(_)) => {
            return Ok(Err(Failure::new("PermissionDenied", "only a run itself can be continued").into()));
        }
    };
    let Exact(terms) = context.execute_activity(Activities::admit, Exact(*bundle), chore()).await?;
    let start = |terms| {
        let started = Driver::start(terms, &input, micros(context.workflow_time()));
        started.map_err(|why| Failure::new("InvalidInput", why.to_string()).into())
    };
    Ok(terms.and_then(start).map(|driver| context.state_mut(|state| state.driver = Some(driver))))
}

/// A run that fails is a workflow that fails, so that Temporal's own tools show it as one.
fn conclude(ending: Ending, events: Events) -> WorkflowResult<Exact<Conclusion>> {
    let ending = match wire::size(&ending) {
        bytes if bytes > MAX_PAYLOAD_BYTES => wire::too_large("the program has ended, but its result", bytes).into(),
        _ => ending,
    };
    let (kind, message) = match &ending {
        Ending::Completed(_) => return Ok(Exact(Conclusion { ending, events })),
        Ending::Failed(failed) => (failed.error.kind.clone(), &failed.error.message),
        Ending::Rejected(objections) => (objections[0].code.clone(), &objections[0].message),
    };
    let failure = ApplicationFailure::builder(String::from_iter(message.chars().take(1000))).type_name(kind);
    Err(failure.non_retryable(true).details(Exact(Conclusion { ending, events })).build().into())
}

type Pending<'c, T> = Pin<Box<dyn CancellableFuture<Output = T> + 'c>>;

struct Flight<'c> {
    activity: Pending<'c, Result<Exact<Receipt>, ActivityExecutionError>>,
    bytes: usize,
    is_write: bool,
}

/// A run within one history.
struct Course<'c> {
    context: &'c WorkflowContext<ProgramRun>,
    flights: BTreeMap<RequestId, Flight<'c>>,
    /// One timer of Temporal's stands for the earliest of the run's.
    alarm: Option<(Time, Pending<'c, TimerResult>)>,
    history_bytes: usize,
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
    fn new(context: &'c WorkflowContext<ProgramRun>) -> Course<'c> {
        let stints = context.state(|state| state.driver.as_ref().map_or(0, Driver::stints));
        Course { context, flights: BTreeMap::new(), alarm: None, history_bytes: 0, shed_at: (0, stints) }
    }

    fn with_driver<T>(&mut self, work: impl FnOnce(&mut Driver, &mut Self) -> T) -> T {
        let context = self.context;
        context.state_mut(|state| work(state.driver.as_mut().expect("the run was admitted"), self))
    }

    async fn run(mut self) -> WorkflowResult<Ending> {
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
                && let Some(failure) = self.shed_history()?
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
        self.context.history_length() > MAX_HISTORY_EVENTS || self.history_bytes > MAX_HISTORY_BYTES
    }

    /// Continues as a new workflow run. If the state is too large for that, it goes on as long as the history has room.
    fn shed_history(&mut self) -> WorkflowResult<Option<Failure>> {
        let bytes = match self.with_driver(|driver, _| driver.save()) {
            Ok(saved) => {
                match self.context.continue_as_new(Exact(Start::Continued(saved)), ContinueAsNewOptions::default())? {}
            }
            Err(bytes) => bytes,
        };
        self.shed_at = (self.context.history_length(), self.with_driver(|driver, _| driver.stints()));
        Ok(self.is_history_full().then(|| wire::too_large("the run's history is full, and its state", bytes)))
    }

    fn dispatch(&mut self) {
        let mut room = MAX_BYTES_IN_FLIGHT - self.flights.values().map(|flight| flight.bytes).sum::<usize>();
        while self.flights.len() < MAX_CALLS_IN_FLIGHT
            && let Some((id, errand)) = self.with_driver(|driver, _| driver.next_errand(room))
        {
            let (bytes, is_write) = (errand.call.args.text().len(), errand.call.write);
            let options = self.with_driver(|driver, _| options(&errand, driver.terms.lost_after));
            let activity = Box::pin(self.context.execute_activity(Activities::call, Exact(errand), options));
            self.flights.insert(id, Flight { activity, bytes, is_write });
            (room, self.history_bytes) = (room - bytes, self.history_bytes + bytes);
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
                course.history_bytes += receipt.as_ref().map_or(0, wire::size);
                driver.returned(id, receipt);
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
