//! Submitting a run, answering it and following it.

use std::pin::pin;
use std::time::Duration;

use llmol::job::Bundle;
use llmol::{Event, Failure, Json, Wait};
use temporalio_client::errors::{WorkflowGetResultError, WorkflowStartError, WorkflowUpdateError};
use temporalio_client::{WorkflowHandle, WorkflowStartOptions};
use temporalio_common::error::IncomingError;
use tokio::runtime::Runtime;
use tokio::time::{Instant, sleep_until};

use crate::wire::{self, Conclusion, Decisions, Ending, Events, Exact, MAX_PAYLOAD_BYTES, Start, TRY_AGAIN, Told};
use crate::workflow::ProgramRun;
use crate::{Cluster, Error};

/// Events are asked for by query, which adds nothing to the run's history.
const POLL: Duration = Duration::from_millis(250);
/// A run whose workers are silent for this long is reported, once.
const SILENCE: Duration = Duration::from_secs(15);

/// The server's words, and its only sign, for a run that is moving to a new history.
const CLOSING: &str = "workflow is closing";

/// A connection to a cluster. Its methods block.
pub struct Client {
    temporal: temporalio_client::Client,
    queue: String,
    runtime: Runtime,
}

/// What [`Client::follow`] reports while the run goes on.
pub enum Update {
    Event(Event),
    /// This many events came faster than they were fetched, and are gone.
    Missed(u64),
    /// No worker answers. The run goes on once one does.
    Unattended,
    /// Nothing more has happened so far.
    Lull,
}

/// How far a run got.
pub enum Standing {
    Ended(Ending),
    Suspended(Vec<Wait>),
}

impl Client {
    pub fn connect(cluster: &Cluster) -> Result<Client, Error> {
        let runtime = tokio::runtime::Builder::new_current_thread().enable_all().build().map_err(Error::cluster)?;
        Ok(Client { temporal: runtime.block_on(cluster.connect())?, queue: cluster.queue.clone(), runtime })
    }

    /// Starts a run under this workflow id. It begins once a worker serves the queue.
    pub fn submit(&self, id: &str, bundle: Bundle, input: Json) -> Result<(), Error> {
        let start = Start::Submitted { bundle: Box::new(bundle), input };
        if let bytes @ MAX_PAYLOAD_BYTES.. = wire::size(&start) {
            return Err(Error::TooLarge(wire::too_large("the program with its modules and input", bytes)));
        }
        // An id is never used twice, so that a command that is repeated does not repeat its writes.
        let options = WorkflowStartOptions::new(&self.queue, id)
            .id_reuse_policy(temporalio_client::WorkflowIdReusePolicy::RejectDuplicate);
        match self.runtime.block_on(self.temporal.start_workflow(ProgramRun::run, Exact(start), options.build())) {
            Ok(_) => Ok(()),
            Err(WorkflowStartError::AlreadyStarted { .. }) => Err(Error::Exists),
            Err(why) => Err(Error::cluster(why)),
        }
    }

    /// Has a run go on. Gives the number of the first event that is new.
    pub fn resume(&self, id: &str, decisions: Decisions) -> Result<u64, Error> {
        if let bytes @ MAX_PAYLOAD_BYTES.. = wire::size(&decisions) {
            return Err(Error::TooLarge(wire::too_large("the answers' JSON", bytes)));
        }
        let (is_empty, run) = (decisions.is_empty(), self.run(id));
        let update = || run.execute_update(ProgramRun::resume, Exact(decisions.clone()), Default::default());
        let answer = loop {
            match self.runtime.block_on(update()) {
                Err(WorkflowUpdateError::Failed(failure)) if failure.message == TRY_AGAIN => std::thread::sleep(POLL),
                Err(why) if format!("{why:?}").contains(CLOSING) => std::thread::sleep(POLL),
                answer => break answer,
            }
        };
        match answer {
            Ok(first_event) => Ok(first_event),
            // Following it will tell whether it has ended or never was.
            Err(WorkflowUpdateError::NotFound(_) | WorkflowUpdateError::Failed(_)) if is_empty => Ok(0),
            Err(WorkflowUpdateError::NotFound(_)) => Err(Error::Refused("no run with this id is under way".to_owned())),
            Err(WorkflowUpdateError::Failed(failure)) => Err(Error::Refused(failure.message)),
            Err(why) => Err(Error::cluster(why)),
        }
    }

    /// Reports the events from number `first_event` on, until the run ends or is suspended.
    pub fn follow(&self, id: &str, mut first_event: u64, mut report: impl FnMut(Update)) -> Result<Standing, Error> {
        let run = self.run(id);
        self.runtime.block_on(async {
            let mut result = pin!(run.get_result(Default::default()));
            let mut complain_at = Some(Instant::now() + SILENCE);
            loop {
                let progress = async {
                    tokio::time::sleep(POLL).await;
                    run.query(ProgramRun::progress, first_event, Default::default()).await
                };
                let progress = tokio::select! {
                    biased;
                    result = &mut result => {
                        let Conclusion { ending, events } = conclusion(result)?;
                        show(events, &mut first_event, &mut report);
                        return Ok(Standing::Ended(ending));
                    }
                    progress = progress => progress,
                    () = sleep_until(complain_at.unwrap_or_else(Instant::now)), if complain_at.is_some() => {
                        complain_at = None;
                        [Update::Unattended, Update::Lull].into_iter().for_each(&mut report);
                        continue;
                    }
                };
                // A query fails while no worker is there. Whatever else is wrong also ends the wait for the result.
                let Ok(Exact(progress)) = progress else { continue };
                complain_at = Some(Instant::now() + SILENCE);
                show(progress.events, &mut first_event, &mut report);
                if progress.is_suspended {
                    return Ok(Standing::Suspended(progress.waiting));
                }
            }
        })
    }

    fn run(&self, id: &str) -> WorkflowHandle<temporalio_client::Client, ProgramRun> {
        self.temporal.get_workflow_handle(id)
    }
}

/// Reports those from number `next` on.
fn show(Events { first, latest }: Events, next: &mut u64, report: &mut impl FnMut(Update)) {
    if first > *next {
        report(Update::Missed(first - *next));
    }
    let (seen, end) = (next.saturating_sub(first) as usize, first + latest.len() as u64);
    latest.into_iter().skip(seen).for_each(|Told(event)| report(Update::Event(event)));
    report(Update::Lull);
    *next = end.max(*next);
}

fn conclusion(result: Result<Exact<Conclusion>, WorkflowGetResultError>) -> Result<Conclusion, Error> {
    let cut_short =
        |why: String| Conclusion { ending: Failure::new("Cancelled", why).into(), events: Events::default() };
    match result {
        Ok(Exact(conclusion)) => Ok(conclusion),
        Err(WorkflowGetResultError::Failed(error)) => match &*error {
            IncomingError::Application(failure) if let Ok(Some(Exact(conclusion))) = failure.details() => {
                Ok(conclusion)
            }
            error => Err(Error::cluster(format_args!("the workflow failed: {error}"))),
        },
        Err(WorkflowGetResultError::Cancelled { .. }) => Ok(cut_short("the workflow was cancelled".to_owned())),
        Err(WorkflowGetResultError::Terminated { .. }) => Ok(cut_short("the workflow was terminated".to_owned())),
        Err(WorkflowGetResultError::NotFound(_)) => Err(Error::Unknown),
        Err(why) => Err(Error::cluster(why)),
    }
}
