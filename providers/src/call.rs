//! One call, as its provider sees it.

use std::fmt;
use std::sync::atomic::{AtomicBool, Ordering};

use llmol_vm::{Failure, ForeignCall, Json, RequestId};
use serde::{Deserialize, Serialize};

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
        Call { request, run, sent: AtomicBool::new(true) }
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
