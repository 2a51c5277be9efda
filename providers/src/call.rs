//! One call, as its provider sees it.

use std::fmt;
use std::sync::atomic::{AtomicBool, AtomicU64, Ordering};
use std::sync::{Arc, OnceLock};
use std::time::Duration;

use llmol_vm::{Failure, ForeignCall, Json, RequestId};
use serde::{Deserialize, Serialize};
use tokio::sync::Notify;

/// The method and arguments of a call, and whether its write has left.
///
/// A write counts as sent from the moment its provider is called, which is always safe: if it then times out, loses
/// its connection or panics, the program gets `InDoubt`. A provider that knows better brackets its preparation with
/// [`Call::mark_unsent`] and [`Call::mark_sent`], and a failure in between may then be retried.
#[derive(Debug)]
pub struct Call {
    request: ForeignCall,
    run: u128,
    sent: AtomicBool,
    abandoned: Notify,
    tokens: OnceLock<Arc<AtomicU64>>,
}

/// Names one write among all runs, and stays the same when `retry` repeats it: an idempotency key.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct WriteKey {
    run: u128,
    write: RequestId,
}

impl Call {
    /// `run` is a random number that tells this run's keys from those of any other.
    pub fn new(request: ForeignCall, run: u128) -> Call {
        Call { request, run, sent: AtomicBool::new(true), abandoned: Notify::new(), tokens: OnceLock::new() }
    }

    /// Makes [`Call::tokens_spent`] a count that the calls of one run share.
    pub fn counting_tokens_in(self, count: Arc<AtomicU64>) -> Call {
        Call { tokens: count.into(), ..self }
    }

    /// What models have cost the run so far. A provider that asks one adds to it.
    pub fn tokens_spent(&self) -> &AtomicU64 {
        self.tokens.get_or_init(Arc::default)
    }

    /// Gives up on `answer` after `patience`, unless the line has a `timeout_ms` of its own.
    pub async fn within<T>(
        &self,
        patience: Duration,
        answer: impl Future<Output = Result<T, Failure>>,
    ) -> Result<T, Failure> {
        if self.request.timeout_ms.is_some() {
            return answer.await;
        }
        tokio::time::timeout(patience, answer).await.unwrap_or_else(|_| {
            let message = format!("{} gave no answer within {patience:?}; `timeout_ms` sets this", self.target());
            Err(Failure::new("Timeout", message))
        })
    }

    /// `namespace.method`.
    pub fn target(&self) -> &str {
        &self.request.target
    }

    /// All that the VM asked for.
    pub fn request(&self) -> &ForeignCall {
        &self.request
    }

    /// The same for every call of one run.
    pub fn run(&self) -> u128 {
        self.run
    }

    /// The target without its namespace.
    pub fn method(&self) -> &str {
        self.target().split_once('.').map_or(self.target(), |(_, method)| method)
    }

    /// The object of named arguments, as any type that can be read from it. [`Json`] keeps a part exact.
    pub fn args<'a, T: Deserialize<'a>>(&'a self) -> Result<T, Failure> {
        let unusable =
            |why| Failure::new("InvalidArgument", format!("{} cannot use its arguments: {why}", self.target()));
        self.request.args.decode().map_err(unusable)
    }

    /// A successful answer.
    pub fn reply(&self, value: &(impl Serialize + ?Sized)) -> Result<Json, Failure> {
        let not_json =
            |why| Failure::new("InternalError", format!("the answer of {} is not JSON: {why}", self.target()));
        Json::encode(value).map_err(|why| self.interrupted(not_json(why)))
    }

    pub fn key(&self) -> WriteKey {
        WriteKey { run: self.run, write: self.request.key }
    }

    /// Says that nothing has left so far, for example while a connection is being made.
    pub fn mark_unsent(&self) {
        self.sent.store(false, Ordering::SeqCst);
    }

    /// Says that the write may take effect from now on. Call it before the first byte leaves.
    pub fn mark_sent(&self) {
        self.sent.store(true, Ordering::SeqCst);
    }

    /// Ends [`Call::abandoned`]. The host calls it.
    pub fn abandon(&self) {
        self.abandoned.notify_one();
    }

    /// Ends when the fiber that made this write is cancelled. The host goes on awaiting a write, so a provider that can
    /// stop its work should then do so, and answer with [`Call::interrupted`].
    pub async fn abandoned(&self) {
        self.abandoned.notified().await;
    }

    /// The failure of this call if `cause` cuts it short now: `InDoubt` for a write that has left, else the cause.
    pub fn interrupted(&self, cause: Failure) -> Failure {
        if self.request.write && self.sent.load(Ordering::SeqCst) { cause.in_doubt() } else { cause }
    }
}

impl fmt::Display for WriteKey {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{:032x}-{}", self.run, self.write)
    }
}
