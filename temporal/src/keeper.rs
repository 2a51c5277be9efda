//! Carries a state that is too large for a payload from one history to the next.
//!
//! The old run leaves each part with a keeper, a workflow of its own, and passes on only the parts' digests. The new run
//! asks for the parts one by one. A keeper stays open until then, so no retention period can remove its part.

use std::time::Duration;

use base64::prelude::{BASE64_STANDARD, Engine};
use serde::{Deserialize, Serialize};
use sha2::{Digest, Sha256};
use temporalio_macros::{workflow, workflow_methods};
use temporalio_sdk::{ChildWorkflowOptions, ParentClosePolicy, SyncWorkflowContext, WorkflowContext, WorkflowResult};

use crate::wire::{Exact, MAX_PAYLOAD_BYTES};
use crate::workflow::ProgramRun;

/// For a keeper whose run was terminated before it could ask.
const LONGEST_KEEPING: Duration = Duration::from_secs(365 * 24 * 3600);

#[derive(Serialize, Deserialize)]
pub struct Deposit {
    /// The run's workflow id.
    owner: String,
    part: String,
}

#[workflow]
#[derive(Default)]
pub struct Keeper {
    is_asked: bool,
}

#[workflow_methods]
impl Keeper {
    #[run(name = "llmol.keeper")]
    pub async fn run(context: &mut WorkflowContext<Self>, deposit: Exact<Deposit>) -> WorkflowResult<()> {
        let Deposit { owner, part } = deposit.0;
        context.wait_condition(|keeper| keeper.is_asked).await?;
        Ok(context.external_workflow(owner, None).signal(ProgramRun::part, Exact(part), Default::default()).await?)
    }

    #[signal]
    pub fn ask(&mut self, _: &mut SyncWorkflowContext<Self>) {
        self.is_asked = true;
    }
}

/// Anyone may signal a run, so it takes only a part that it knows by this.
pub fn digest(part: &str) -> String {
    BASE64_STANDARD.encode(Sha256::digest(part))
}

fn keeper_id(run_id: &str, position: usize) -> String {
    format!("llmol-keeper-{run_id}-{position}")
}

/// Leaves ASCII text with further keepers, and adds the digests of its parts.
pub async fn deposit(
    context: &WorkflowContext<ProgramRun>,
    text: &str,
    digests: &mut Vec<String>,
) -> WorkflowResult<()> {
    for part in text.as_bytes().chunks(MAX_PAYLOAD_BYTES).map(String::from_utf8_lossy) {
        let options = ChildWorkflowOptions::builder()
            .workflow_id(keeper_id(context.run_id(), digests.len()))
            .parent_close_policy(ParentClosePolicy::Abandon)
            .execution_timeout(LONGEST_KEEPING);
        digests.push(digest(&part));
        let deposit = Deposit { owner: context.workflow_id().to_owned(), part: part.into_owned() };
        context.start_child_workflow(Keeper::run, Exact(deposit), options.build()).await?;
    }
    Ok(())
}

/// Has a keeper of the run before this one signal its part.
pub async fn ask(context: &WorkflowContext<ProgramRun>, position: usize) -> WorkflowResult<()> {
    let keeper = keeper_id(context.info().continued_from_run_id().unwrap_or_default(), position);
    Ok(context.external_workflow(keeper, None).signal(Keeper::ask, (), Default::default()).await?)
}
