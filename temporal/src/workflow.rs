//! The workflow as Temporal sees it: how a run begins, moves to a new history and ends, and the messages that it takes.

use std::convert::Infallible;
use std::error::Error;
use std::time::{Duration, SystemTime};

use base64::prelude::{BASE64_STANDARD, Engine};
use llmol::Failure;
use serde::{Deserialize, Serialize};
use temporalio_macros::{workflow, workflow_methods};
use temporalio_sdk::{
    ActivityOptions, ApplicationFailure, ContinueAsNewOptions, SyncWorkflowContext, WorkflowContext,
    WorkflowContextView, WorkflowResult,
};

use crate::activities::Activities;
use crate::course::Course;
use crate::driver::{Driver, Time};
use crate::keeper;
use crate::wire::{
    self, Answer, Conclusion, Decisions, Ending, Events, Exact, MAX_PAYLOAD_BYTES, Progress, Start, TRY_AGAIN,
};

const LONGEST_CHORE: Duration = Duration::from_secs(30);

#[workflow]
pub struct ProgramRun {
    /// Taken when the workflow begins.
    start: Option<Start>,
    pub driver: Option<Driver>,
    /// Whether the VM waits, and nothing has been decided since.
    pub is_idle: bool,
    /// While the state is with keepers: what has been decided since it was saved.
    late: Option<Vec<Decided>>,
    /// The parts of that state which have come back, and the digests of all.
    parts: Vec<String>,
    digests: Vec<String>,
}

#[derive(Clone, Serialize, Deserialize)]
struct Decided {
    at: Time,
    decisions: Decisions,
    passes_checkpoints: bool,
}

#[workflow_methods]
impl ProgramRun {
    /// A continued run is restored here already, since an answer may arrive along with its first task.
    #[init]
    fn new(context: &WorkflowContextView, Exact(start): Exact<Start>) -> Self {
        // From anyone else, such a state would bring its own limits and approval rules.
        let is_own = context.continued_from_run_id().is_some();
        let mut run = ProgramRun {
            start: None,
            driver: None,
            is_idle: false,
            late: None,
            parts: Vec::new(),
            digests: Vec::new(),
        };
        match start {
            Start::Continued(saved) if is_own => run.restore(&saved),
            Start::Parted(digests) if is_own => (run.digests, run.late) = (digests, Some(Vec::new())),
            start => run.start = Some(start),
        }
        run
    }

    #[run(name = "llmol")]
    pub async fn run(context: &mut WorkflowContext<Self>) -> WorkflowResult<Exact<Conclusion>> {
        let collected_bytes = collect(context).await?;
        let ending = match admit(context).await? {
            Ok(()) => Course::new(context, collected_bytes).run().await?,
            Err(ending) => ending,
        };
        conclude(ending, context.state(|state| state.driver.as_ref().map(|it| it.events().clone()).unwrap_or_default()))
    }

    /// One that does not fit is dropped, since a signal has no reply.
    #[signal]
    pub fn answer(&mut self, context: &mut SyncWorkflowContext<Self>, answer: Exact<Answer>) {
        let decisions = Decisions { answers: vec![answer.0], ..Decisions::default() };
        self.decide(Decided { at: micros(context.workflow_time()), decisions, passes_checkpoints: false });
    }

    /// From a keeper.
    #[signal]
    pub fn part(&mut self, _: &mut SyncWorkflowContext<Self>, part: Exact<String>) {
        if self.digests.get(self.parts.len()) == Some(&keeper::digest(&part.0)) {
            self.parts.push(part.0);
        }
    }

    #[update_validator(resume)]
    fn check(&self, _: &WorkflowContextView, decisions: &Exact<Decisions>) -> Result<(), Box<dyn Error + Send + Sync>> {
        match &self.driver {
            Some(driver) => Ok(driver.check(&decisions.0)?),
            None if self.late.is_some() => Err(TRY_AGAIN.into()),
            None if decisions.0.is_empty() => Ok(()),
            None => Err("the run has not begun".into()),
        }
    }

    /// Gives the number of events up to the suspension that it ends, if it ends one.
    #[update]
    pub fn resume(&mut self, context: &mut SyncWorkflowContext<Self>, decisions: Exact<Decisions>) -> u64 {
        let Some(driver) = &self.driver else { return 0 };
        let (events, was_suspended) = (driver.events(), self.is_idle && driver.is_suspended());
        let seen = if was_suspended { events.first + events.latest.len() as u64 } else { 0 };
        self.decide(Decided { at: micros(context.workflow_time()), decisions: decisions.0, passes_checkpoints: true });
        seen
    }

    #[query]
    pub fn progress(&self, _: &WorkflowContextView, first_event: u64) -> Exact<Progress> {
        let progress = self.driver.as_ref().map(|driver| driver.progress(first_event)).unwrap_or_default();
        Exact(Progress { is_suspended: self.is_idle && progress.is_suspended, ..progress })
    }
}

impl ProgramRun {
    /// Decisions that do not fit are dropped.
    fn decide(&mut self, decided: Decided) {
        self.late.iter_mut().for_each(|late| late.push(decided.clone()));
        let Some(driver) = &mut self.driver else { return };
        driver.set_time(decided.at);
        let _refused = driver.decide(decided.decisions);
        if decided.passes_checkpoints {
            driver.pass_checkpoints();
        }
        self.is_idle = false;
    }

    /// From the saved driver, and a further line for each batch of late decisions. A panic fails only the task, so that
    /// a worker with the right release can still take the run.
    fn restore(&mut self, text: &str) {
        let (mut lines, latest) = (text.lines(), self.late.take().unwrap_or_default());
        let mut read = || -> Result<(Driver, Vec<Decided>), Box<dyn Error>> {
            let (driver, mut late) = (Driver::restore(lines.next().unwrap_or_default())?, Vec::new());
            for line in &mut lines {
                late.extend(serde_json::from_slice::<Vec<Decided>>(&BASE64_STANDARD.decode(line)?)?);
            }
            Ok((driver, late))
        };
        let (driver, late) = read().unwrap_or_else(|why| panic!("the run cannot be restored here: {why}"));
        self.driver = Some(driver);
        late.into_iter().chain(latest).for_each(|decided| self.decide(decided));
    }
}

/// Continues as a new workflow run, from a saved driver.
pub async fn move_on(context: &WorkflowContext<ProgramRun>, saved: String) -> WorkflowResult<Infallible> {
    if saved.len() <= MAX_PAYLOAD_BYTES {
        return context.continue_as_new(Exact(Start::Continued(saved)), ContinueAsNewOptions::default());
    }
    let (mut text, mut digests) = (saved, Vec::new());
    loop {
        context.state_mut(|state| state.late = Some(Vec::new()));
        keeper::deposit(context, &text, &mut digests).await?;
        let Some(late) = context.state_mut(|state| state.late.take_if(|late| !late.is_empty())) else {
            return context.continue_as_new(Exact(Start::Parted(digests)), ContinueAsNewOptions::default());
        };
        text = format!("\n{}", BASE64_STANDARD.encode(serde_json::to_vec(&late).expect("they are plain JSON")));
    }
}

/// Fetches a state that is with keepers, and gives its size.
async fn collect(context: &WorkflowContext<ProgramRun>) -> WorkflowResult<usize> {
    for position in 0..context.state(|state| state.digests.len()) {
        keeper::ask(context, position).await?;
        context.wait_condition(|state| state.parts.len() > position).await?;
    }
    Ok(context.state_mut(|state| {
        state.digests.clear();
        let text = std::mem::take(&mut state.parts).concat();
        if !text.is_empty() {
            state.restore(&text);
        }
        text.len()
    }))
}

pub fn micros(time: Option<SystemTime>) -> Time {
    time.and_then(|time| time.duration_since(SystemTime::UNIX_EPOCH).ok()).unwrap_or_default().as_micros() as Time
}

pub fn chore() -> ActivityOptions {
    ActivityOptions::start_to_close_timeout(LONGEST_CHORE)
}

/// The terms come from an activity, and so are in the history: a replay on any worker compiles the same program.
async fn admit(context: &WorkflowContext<ProgramRun>) -> WorkflowResult<Result<(), Ending>> {
    let (bundle, input) = match context.state_mut(|state| state.start.take()) {
        None => return Ok(Ok(())),
        Some(Start::Submitted { bundle, input }) => (bundle, input),
        Some(Start::Continued(_) | Start::Parted(_)) => {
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
        Ending::Rejected(errors) => (errors[0].code.to_string(), &errors[0].message),
    };
    let failure = ApplicationFailure::builder(String::from_iter(message.chars().take(1000))).type_name(kind);
    Err(failure.non_retryable(true).details(Exact(Conclusion { ending, events })).build().into())
}
