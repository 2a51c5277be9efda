//! What a VM and its driver say to each other.

use std::collections::BTreeSet;
use std::fmt;
use std::sync::Arc;

use serde::{Deserialize, Serialize};

use crate::Json;

/// What one run may use. `None` is no limit.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Limits {
    /// A step is a call, a pass of a loop, or a like amount of work inside a built-in method.
    pub steps: Option<u64>,
    /// Bytes.
    pub memory: usize,
    /// Nested calls.
    pub depth: u32,
}

impl Default for Limits {
    /// Tight enough for a program that nobody has read.
    fn default() -> Limits {
        Limits { steps: Some(100_000_000), memory: 256 << 20, depth: 10_000 }
    }
}

/// How bytecode is executed. Only speed depends on it.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
pub enum Tier {
    Interpreter,
    /// Compiles each loop and def to machine code once it has run a few times.
    Native,
    /// Compiles what has run long enough to repay that.
    #[default]
    Auto,
}

/// Counts of what the native tier did in a run.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct NativeWork {
    /// Loops and defs that were compiled, or compiled again.
    pub compiled: u64,
    /// The times that native code was entered.
    pub stays: u64,
    /// The steps that were taken in it.
    pub steps: u64,
    /// Guards that failed.
    pub misses: u64,
}

/// Why `Vm::run` returned.
#[derive(Clone, Debug, PartialEq)]
pub enum Status {
    Done(Result<Json, Failed>),
    /// Every fiber waits: deliver the result of one request, then run again.
    Waiting,
    /// The budget is spent, or output has piled up: run again.
    Paused,
}

/// Something that the driver must show or do, in the order in which it happened.
#[derive(Clone, Debug, PartialEq)]
pub enum Output {
    Event(Event),
    Request(Request),
    /// Nobody wants this result any more: abort the read or timer. A write is never withdrawn.
    Withdraw(RequestId),
    /// The fiber that made this write has been cancelled. The write still needs its result, and a provider that can
    /// stop it may give one early.
    Abandon(RequestId),
}

#[derive(Clone, Debug, PartialEq, Serialize)]
#[serde(tag = "event", rename_all = "snake_case")]
pub enum Event {
    Print { text: String },
    Log { level: String, message: String, data: Json },
    Progress { done: Json, total: Json, label: Json },
    Emit { name: String, data: Json },
    HandlerFailed { name: String, error: Failure },
}

/// Counts the requests of a run from 1.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, Deserialize)]
pub struct RequestId(pub u64);

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Request {
    pub id: RequestId,
    pub ask: Ask,
}

/// A question that only the world can answer.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub enum Ask {
    /// Answer null after this long. Sleeps, timeouts and backoff are all timers.
    Timer {
        ms: f64,
    },
    /// Answer null once it is this caller's turn under `key`.
    Throttle {
        key: String,
        per_second: f64,
    },
    /// Epoch milliseconds.
    Now,
    /// A float in `[0, 1)`.
    Random,
    /// A random UUID, as text.
    Uuid,
    /// Answer null once the state is saved; with `stop`, once the run is resumed.
    Checkpoint {
        label: Option<String>,
        stop: bool,
    },
    /// `events.wait`: an answer from outside. `args` has `name`, `data` and `shape`.
    Answer {
        args: Json,
    },
    /// Whether this call may be made: `true` or `false`. If so, it follows as a request of its own.
    Approval {
        target: Arc<str>,
        args: Json,
    },
    Call(ForeignCall),
}

/// The providers' methods and namespaces whose calls wait for an [`Ask::Approval`].
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct Approvals(pub BTreeSet<String>);

impl Approvals {
    pub fn cover(&self, target: &str) -> bool {
        !self.0.is_empty()
            && (self.0.contains(target) || target.split_once('.').is_some_and(|(group, _)| self.0.contains(group)))
    }
}

/// A call of a provider's method.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct ForeignCall {
    /// `namespace.method`.
    pub target: Arc<str>,
    /// An object of the named arguments, checked against the method's parameter types.
    pub args: Json,
    pub write: bool,
    /// The line or the method says that repeating the write is harmless.
    pub idempotent: bool,
    /// The same for each repeat of one write under `retry`, and unique otherwise.
    pub key: RequestId,
    /// The driver enforces it, since only the provider knows whether a write had left by then.
    pub timeout_ms: Option<f64>,
}

/// The `Error` of a failure envelope.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, thiserror::Error)]
#[serde(rename_all = "PascalCase")]
#[error("{kind}: {message}")]
pub struct Failure {
    pub kind: String,
    pub message: String,
    pub data: Json,
}

impl Failure {
    pub fn new(kind: impl Into<String>, message: impl Into<String>) -> Failure {
        Failure { kind: kind.into(), message: message.into(), data: Json::null() }
    }

    pub fn with_data(self, data: impl Into<Json>) -> Failure {
        Failure { data: data.into(), ..self }
    }

    /// The failure of a write that may have happened, with `self` as its cause.
    pub fn in_doubt(self) -> Failure {
        let message = format!("the write may have happened: {self}");
        let data = Json::encode(&self).expect("a failure is plain JSON");
        Failure { kind: "InDoubt".to_owned(), message, data }
    }
}

/// How a run ended badly.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, thiserror::Error)]
#[error("{error}")]
pub struct Failed {
    pub error: Failure,
    /// Innermost first, cut to a readable length.
    pub trace: Vec<TraceFrame>,
    /// Set when a limit ended the run. A program cannot fake this by raising `LimitExceeded`.
    pub limit: Option<Limit>,
}

#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct TraceFrame {
    pub def: String,
    pub line: u32,
    /// Only for a frame in a module.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub file: Option<String>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Limit {
    Steps,
    Memory,
    Depth,
    Time,
    /// One int, string or container outgrew its fixed maximum.
    Size,
}

impl fmt::Display for RequestId {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.0.fmt(f)
    }
}

/// Why a VM did not take an input or a result. Its state is unchanged.
#[derive(Clone, Debug, PartialEq, thiserror::Error)]
pub enum Refused {
    #[error("the VM takes results only while it is waiting")]
    NotWaiting,
    #[error("no request {0} is pending")]
    UnknownRequest(RequestId),
    #[error("the answer does not fit the shape: {0}")]
    BadShape(String),
    /// JSON that is no LLMOL value, such as `1e999`.
    #[error("{0}")]
    BadValue(String),
}

/// A provider can answer with JSON that is no LLMOL value. Its call then fails with this.
impl From<Refused> for Failure {
    fn from(refused: Refused) -> Failure {
        Failure::new("ParseError", format!("the answer cannot be used: {refused}"))
    }
}
