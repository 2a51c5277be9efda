//! Whether a failed call is tried again, after how long, and under which keys its writes then go.

use std::collections::{BTreeMap, VecDeque};
use std::sync::Arc;

use serde::{Deserialize, Serialize};

use crate::code::RetryPolicy;
use crate::fault::Result;
use crate::ops::to_float;
use crate::value::Value;
use crate::value::heap::Reservation;
use crate::{Json, RequestId};

/// Doubling stops here, unless the first backoff is longer.
const MAX_BACKOFF_MS: f64 = 60_000.0;

/// A server that asks for a longer wait gets this one.
const MAX_RETRY_AFTER_MS: f64 = 300_000.0;

/// 529 is how Anthropic's API says 503.
const TRANSIENT: [&str; 9] = ["Timeout", "NetworkError", "BadShape", "408", "429", "502", "503", "504", "529"];

/// Of a write, these mean that it did not happen. Had it left, it would have failed with `InDoubt`.
const NEVER_SENT: [&str; 3] = ["Timeout", "NetworkError", "429"];

/// A target and its arguments. Only the same write gets the same key: under an old key a server would ignore a new one.
pub(super) type Write = (Arc<str>, Json);

#[derive(Default, Serialize, Deserialize)]
pub(super) struct Attempts {
    failed: u32,
    /// The failure of an attempt that may have written. A later refusal does not undo that.
    doubt: Option<Value>,
    keys_of_this_attempt: Vec<(Write, RequestId)>,
    spare_keys: BTreeMap<Write, VecDeque<RequestId>>,
    paid: Reservation,
}

pub(super) enum Decision {
    RepeatAfter(f64),
    Fail(Value),
}

impl Attempts {
    pub fn has_spare_key(&self, write: &Write) -> bool {
        self.spare_keys.get(write).is_some_and(|keys| !keys.is_empty())
    }

    pub fn reuse_key(&mut self, write: &Write) -> Option<RequestId> {
        self.spare_keys.get_mut(write)?.pop_front()
    }

    pub fn note_key(&mut self, write: &Write, key: RequestId) -> Result<()> {
        self.paid.grow_by(write.0.len() + write.1.text().len() + size_of::<(Write, RequestId)>())?;
        self.keys_of_this_attempt.push((write.clone(), key));
        Ok(())
    }

    pub fn decide(&mut self, policy: &RetryPolicy, error: Value) -> Decision {
        self.failed = self.failed.saturating_add(1);
        let in_doubt = is_any_of(&error, &["InDoubt"]);
        let cause = error.field("Data").filter(|_| in_doubt).unwrap_or(&error);
        let is_listed = match &policy.on {
            Some(listed) => is_any_of(&error, listed) || is_any_of(cause, listed),
            None => is_any_of(cause, &TRANSIENT),
        };
        let is_safe = !policy.at_most_once || (!in_doubt && is_any_of(&error, &NEVER_SENT));
        if !is_listed || !is_safe || self.failed >= policy.attempts {
            return Decision::Fail(self.doubt.take().filter(|_| !in_doubt).unwrap_or(error));
        }
        let doubled = policy.backoff_ms * libm::exp2(f64::from(self.failed.min(64) - 1));
        let asked = cause.field("Data").and_then(|data| to_float(data.field("retry_after_ms")?).ok()).unwrap_or(0.0);
        let delay = doubled.min(MAX_BACKOFF_MS.max(policy.backoff_ms)).max(asked.min(MAX_RETRY_AFTER_MS));
        if in_doubt {
            self.doubt = Some(error);
        }
        for (write, key) in self.keys_of_this_attempt.drain(..).rev() {
            self.spare_keys.entry(write).or_default().push_front(key);
        }
        Decision::RepeatAfter(delay)
    }
}

/// Whether an `Error` has one of these kinds, or one of these statuses in its `Data`.
fn is_any_of(error: &Value, names: &[impl AsRef<str>]) -> bool {
    let kind = error.field("Kind").and_then(Value::as_str);
    let status = error.field("Data").and_then(|data| data.field("status")?.as_int());
    names
        .iter()
        .map(AsRef::as_ref)
        .any(|name| Some(name) == kind || status.is_some_and(|status| name.parse() == Ok(status)))
}
