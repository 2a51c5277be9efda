//! What passes through Temporal. All of it is plain JSON, which its own tools can show and send.

use llmol::job::Bundle;
use llmol::{Diagnostic, Event, Failed, Failure, Json, RequestId, Wait};
use llmol_vm::ForeignCall;
use serde::de::DeserializeOwned;
use serde::{Deserialize, Serialize};
use temporalio_common::data_converters::{
    PayloadConversionError, SerializationContext, TemporalDeserializable, TemporalSerializable,
};
use temporalio_common::protos::temporal::api::common::v1::Payload;

/// Temporal takes 2 MiB. The rest is room for what goes with the value.
pub const MAX_PAYLOAD_BYTES: usize = 1536 << 10;

pub type Reply = Result<Json, Failure>;

pub fn too_large(what: &str, bytes: usize) -> Failure {
    let message = format!("{what} takes {bytes} bytes, and at most {MAX_PAYLOAD_BYTES} can pass through Temporal");
    Failure::new("TooLarge", message)
}

pub fn size(value: &impl Serialize) -> usize {
    Json::encode(value).expect("it is plain JSON").text().len()
}

/// A payload that is read straight from its text. The SDK reads by way of a tree that rounds ints and sorts keys.
pub struct Exact<T>(pub T);

impl<T: Serialize> TemporalSerializable for Exact<T> {
    fn to_payload(&self, _: &SerializationContext<'_>) -> Result<Payload, PayloadConversionError> {
        let data = serde_json::to_vec(&self.0).map_err(|why| PayloadConversionError::EncodingError(why.into()))?;
        Ok(Payload { metadata: [("encoding".into(), "json/plain".into())].into(), data, ..Payload::default() })
    }
}

impl<T: DeserializeOwned> TemporalDeserializable for Exact<T> {
    fn from_payload(_: &SerializationContext<'_>, payload: Payload) -> Result<Exact<T>, PayloadConversionError> {
        serde_json::from_slice(&payload.data)
            .map(Exact)
            .map_err(|why| PayloadConversionError::EncodingError(why.into()))
    }
}

/// The input of the workflow.
#[derive(Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Start {
    Submitted {
        bundle: Box<Bundle>,
        input: Json,
    },
    /// By the workflow itself, to shed its history: its state, deflated, in base64.
    Continued(String),
    /// Likewise, when the state is too large for that: the digests of its parts, each of which a keeper holds.
    Parted(Vec<String>),
}

/// What a worker grants a program that it admits.
#[derive(Clone, Serialize, Deserialize)]
pub struct Terms {
    pub bundle: Bundle,
    /// A worker that is silent for this long in the middle of a call counts as lost.
    pub lost_after: std::time::Duration,
}

#[derive(Serialize, Deserialize)]
pub struct Errand {
    pub call: ForeignCall,
    /// In hex, since few readers of JSON take 128 bits.
    pub keys: String,
    pub tokens: u64,
    pub is_repeat: bool,
}

#[derive(Serialize, Deserialize)]
pub struct Receipt {
    pub reply: Reply,
    /// What the call spent on models.
    pub tokens: u64,
}

/// The signal `answer`.
#[derive(Clone, Debug, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Answer {
    /// That of a wait, as text.
    pub id: String,
    pub value: Json,
}

/// The update `resume`. All of it is accepted, or none. It also lets a run go on from a checkpoint.
#[derive(Clone, Debug, Default, Serialize, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct Decisions {
    /// For an `events.wait`, an approval, or the `Value` of a write that is in doubt.
    pub answers: Vec<Answer>,
    /// Writes in doubt to send again.
    pub retry: Vec<String>,
    /// Writes in doubt that are to fail with `InDoubt`.
    pub fail: Vec<String>,
}

impl Decisions {
    pub fn is_empty(&self) -> bool {
        self.answers.is_empty() && self.retry.is_empty() && self.fail.is_empty()
    }
}

/// Why the update is refused while a run collects its state.
pub const TRY_AGAIN: &str = "the run is moving to a new history; try again in a moment";

pub fn request_id(text: &str) -> Option<RequestId> {
    text.parse().ok().map(RequestId)
}

/// The answer to the query `progress`.
#[derive(Default, Serialize, Deserialize)]
pub struct Progress {
    pub events: Events,
    pub waiting: Vec<Wait>,
    /// Only someone outside can move it on.
    pub is_suspended: bool,
}

/// The latest events of a run.
#[derive(Clone, Default, Serialize, Deserialize)]
pub struct Events {
    /// How many came before these.
    pub first: u64,
    pub latest: std::collections::VecDeque<Told>,
}

#[derive(Clone, Serialize, Deserialize)]
pub struct Told(#[serde(with = "EventByName")] pub Event);

/// With the name outside, since serde cannot keep a [`Json`] exact while it looks for a name within.
#[derive(Serialize, Deserialize)]
#[serde(remote = "Event", rename_all = "snake_case")]
enum EventByName {
    Print { text: String },
    Log { level: String, message: String, data: Json },
    Progress { done: Json, total: Json, label: Json },
    Emit { name: String, data: Json },
    HandlerFailed { name: String, error: Failure },
}

/// How a run ended.
#[derive(Clone, Debug, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Ending {
    Completed(Json),
    Failed(Failed),
    /// The worker did not admit the program, so nothing ran.
    Rejected(Vec<Diagnostic>),
}

impl From<Failure> for Ending {
    fn from(error: Failure) -> Ending {
        Ending::Failed(Failed { error, trace: Vec::new(), limit: None })
    }
}

/// The workflow's result, or the details of its failure.
#[derive(Serialize, Deserialize)]
pub struct Conclusion {
    pub ending: Ending,
    pub events: Events,
}
