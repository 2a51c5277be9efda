//! Where the results of a VM's requests come from.
//!
//! The driver knows only [`World`]. [`Live`] is the real one: clocks, randomness and providers.

mod calls;
mod live;
mod timers;

use std::task::{Context, Poll};
use std::time::Instant;

pub(crate) use calls::{attempt, settle};
pub(crate) use live::{Live, PATIENCE, wall_clock};
use llmol_vm::{Failure, Json, Request, RequestId};
use serde::{Deserialize, Deserializer, Serialize, Serializer, de};
pub(crate) use timers::{FOREVER, duration};

pub(crate) type Reply = Result<Json, Failure>;

/// A source of results. It alone decides their order, and so everything about a run that the program does not.
pub(crate) trait World {
    fn ask(&mut self, request: Request);

    /// After this, `next` never gives the result of `id`.
    fn withdraw(&mut self, id: RequestId);

    /// The VM has stopped asking for now. Requests of one batch were made at the same instant.
    fn end_batch(&mut self);

    /// What to tell a VM that waits. It never blocks.
    fn next(&mut self) -> Next;

    /// When `next` will have something new, unless a call ends sooner.
    fn deadline(&self) -> Option<Instant>;

    /// Whether [`World::poll_calls`] has work, which needs a tokio runtime.
    fn has_calls(&self) -> bool;

    /// Lets the calls in flight advance. Ready if one has ended.
    fn poll_calls(&mut self, context: &mut Context<'_>) -> Poll<()>;

    /// Tells the provider of a write that only the record still wants its result.
    fn abandon(&mut self, id: RequestId);

    /// The run is over: drops all but the writes in flight.
    fn wind_down(&mut self);
}

pub(crate) enum Next {
    Reply(RequestId, Reply),
    NotYet,
    /// Only someone outside can move the run on.
    Suspend(Vec<Wait>),
}

/// Something that a suspended run waits for.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Wait {
    /// What [`Run::answer`](crate::Run::answer) takes.
    #[serde(serialize_with = "as_text", deserialize_with = "from_text")]
    pub id: RequestId,
    /// The method that waits.
    pub target: String,
    pub args: Json,
    pub reason: WaitReason,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
#[non_exhaustive]
pub enum WaitReason {
    /// `events.wait` wants an answer.
    Answer,
    /// `core.checkpoint` asked to stop. Continuing the run is its answer.
    Checkpoint,
    /// The call is made only if the answer is `true`.
    Approval,
    /// The write had left when its job was cut off, and may have happened.
    InDoubt,
}

pub(crate) fn as_text<S: Serializer>(id: &RequestId, serializer: S) -> Result<S::Ok, S::Error> {
    serializer.collect_str(id)
}

fn from_text<'de, D: Deserializer<'de>>(from: D) -> Result<RequestId, D::Error> {
    String::deserialize(from)?.parse().map(RequestId).map_err(de::Error::custom)
}
