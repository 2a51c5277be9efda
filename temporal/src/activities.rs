//! All that needs a worker's providers, grants and secrets.

use std::pin::pin;
use std::sync::Arc;
use std::sync::atomic::{AtomicU64, Ordering};
use std::time::Duration;

use llmol::job::{Bundle, JobError};
use llmol::{Call, Engine, Failure, Severity};
use temporalio_macros::activities;
use temporalio_sdk::activities::{ActivityContext, ActivityError};

use crate::wire::{self, Ending, Errand, Exact, MAX_PAYLOAD_BYTES, Receipt, Terms};

const MAX_ERRORS: usize = 100;

pub struct Activities {
    pub engine: Engine,
    pub lost_after: Duration,
}

#[activities]
impl Activities {
    #[activity(name = "llmol.admit")]
    pub async fn admit(
        self: Arc<Self>,
        _context: ActivityContext,
        bundle: Exact<Bundle>,
    ) -> Result<Exact<Result<Terms, Ending>>, ActivityError> {
        let lost_after = self.lost_after;
        let admitted = tokio::task::spawn_blocking(move || self.engine.admit_bundle(bundle.0)).await?;
        Ok(Exact(admitted.map(|bundle| Terms { bundle, lost_after }).map_err(|error| match error {
            JobError::Invalid(report) => {
                let errors = report.diagnostics().iter().filter(|it| it.severity == Severity::Error);
                Ending::Rejected(errors.take(MAX_ERRORS).cloned().collect())
            }
            error => Failure::new("InvalidInput", format!("what was submitted is no program: {error}")).into(),
        })))
    }

    #[activity(name = "llmol.call")]
    pub async fn call(
        self: Arc<Self>,
        context: ActivityContext,
        errand: Exact<Errand>,
    ) -> Result<Exact<Receipt>, ActivityError> {
        let Errand { call, keys, tokens, is_repeat } = errand.0;
        let call =
            Call::new(call, u128::from_str_radix(&keys, 16)?).counting_tokens_in(Arc::new(AtomicU64::new(tokens)));
        let mut answer = pin!(self.engine.perform(&call, is_repeat || context.info().attempt > 1));
        let pace = context.info().heartbeat_timeout.unwrap_or(self.lost_after) / 4;
        let mut is_abandoned = false;
        let reply = loop {
            tokio::select! {
                reply = &mut answer => break reply,
                () = tokio::time::sleep(pace) => context.record_heartbeat(()).await?,
                () = context.cancelled(), if !is_abandoned => {
                    if !call.request().write {
                        return Err(ActivityError::cancelled());
                    }
                    is_abandoned = true;
                    call.abandon();
                }
            }
        };
        let reply = match wire::size(&reply) {
            bytes if bytes > MAX_PAYLOAD_BYTES => {
                Err(call.interrupted(wire::too_large(&format!("the answer of {}", call.target()), bytes)))
            }
            _ => reply,
        };
        Ok(Exact(Receipt { reply, tokens: call.tokens_spent().load(Ordering::Relaxed).saturating_sub(tokens) }))
    }

    /// Ends a workflow task in the middle of a computation. A timer would too, but Temporal's are coarse.
    #[activity(name = "llmol.break")]
    pub async fn take_break(_context: ActivityContext) -> Result<(), ActivityError> {
        Ok(())
    }
}
