//! The calls of providers that are in flight.

use std::any::Any;
use std::panic::{self, AssertUnwindSafe};
use std::sync::Arc;
use std::sync::atomic::AtomicU64;
use std::task::{Context, Poll};

use foldhash::HashMap;
use futures_util::future::{AbortHandle, Abortable, BoxFuture};
use futures_util::stream::FuturesUnordered;
use futures_util::{FutureExt, StreamExt};
use llmol_providers::Call;
use llmol_vm::{Failure, ForeignCall, RequestId};

use super::Reply;
use super::timers::duration;
use crate::registry::Registry;

/// The calls are polled by the run itself, not spawned: no call outlives its run, and none changes threads.
pub(super) struct Calls {
    pub registry: Arc<Registry>,
    /// Drawn at the first call, so that a run without any asks the system for no randomness.
    pub run: Option<u128>,
    pub tokens: Arc<AtomicU64>,
    futures: FuturesUnordered<Abortable<BoxFuture<'static, (RequestId, Reply)>>>,
    flights: HashMap<RequestId, Flight>,
}

struct Flight {
    abort: AbortHandle,
    call: Arc<Call>,
}

impl Calls {
    pub fn new(registry: Arc<Registry>) -> Calls {
        Calls {
            registry,
            run: None,
            tokens: Arc::default(),
            futures: FuturesUnordered::new(),
            flights: HashMap::default(),
        }
    }

    pub fn start(&mut self, id: RequestId, request: ForeignCall) {
        let registry = self.registry.clone();
        let (abort, registration) = AbortHandle::new_pair();
        let timeout_ms = request.timeout_ms;
        let call = Call::new(request, *self.run.get_or_insert_with(rand::random));
        let call = Arc::new(call.counting_tokens_in(self.tokens.clone()));
        self.flights.insert(id, Flight { abort, call: call.clone() });
        let attempt = async move { (id, attempt(&registry, &call, timeout_ms).await) };
        self.futures.push(Abortable::new(attempt.boxed(), registration));
    }

    pub fn is_plain(&self, request: &ForeignCall) -> bool {
        self.registry.is_plain(&request.target)
    }

    pub fn make_plain(&mut self, request: ForeignCall) -> Reply {
        let call = Call::new(request, *self.run.get_or_insert_with(rand::random));
        settle(&call, panic::catch_unwind(AssertUnwindSafe(|| self.registry.call_plain(&call))))
    }

    pub fn abort(&mut self, id: RequestId) -> bool {
        self.flights.remove(&id).map(|flight| flight.abort.abort()).is_some()
    }

    pub fn abandon(&self, id: RequestId) {
        self.flights.get(&id).into_iter().for_each(|flight| flight.call.abandon());
    }

    pub fn abort_reads(&mut self) {
        self.flights.extract_if(|_, flight| !flight.call.request().write).for_each(|(_, read)| read.abort.abort());
    }

    pub fn clear(&mut self) {
        self.futures.clear();
        self.flights.clear();
    }

    /// An aborted call counts until the next poll has dropped it.
    pub fn is_empty(&self) -> bool {
        self.futures.is_empty()
    }

    pub fn poll(&mut self, context: &mut Context<'_>, mut ended: impl FnMut(RequestId, Reply)) -> Poll<()> {
        let mut progress = Poll::Pending;
        while let Poll::Ready(Some(call)) = self.futures.poll_next_unpin(context) {
            progress = Poll::Ready(());
            if let Ok((id, reply)) = call {
                self.flights.remove(&id);
                ended(id, reply);
            }
        }
        progress
    }
}

pub(crate) async fn attempt(registry: &Registry, call: &Call, timeout_ms: Option<f64>) -> Reply {
    let guarded = AssertUnwindSafe(registry.call(call)).catch_unwind();
    let ended = match timeout_ms {
        None => guarded.await,
        Some(ms) => tokio::time::timeout(duration(ms), guarded).await.unwrap_or_else(|_| {
            Ok(Err(Failure::new("Timeout", format!("{} gave no answer within {ms} ms", call.target()))))
        }),
    };
    settle(call, ended)
}

pub(crate) fn settle(call: &Call, ended: std::thread::Result<Reply>) -> Reply {
    match ended {
        // The VM repeats a write after these kinds, so they must mean that it never left.
        Ok(Err(failure)) if matches!(&*failure.kind, "Timeout" | "NetworkError") => Err(call.interrupted(failure)),
        Ok(reply) => reply,
        Err(panic) => {
            let message = format!("the provider of {} panicked: {}", call.target(), panic_message(&*panic));
            Err(call.interrupted(Failure::new("InternalError", message)))
        }
    }
}

fn panic_message(panic: &(dyn Any + Send)) -> &str {
    let formatted = panic.downcast_ref::<String>().map(String::as_str);
    formatted.or(panic.downcast_ref::<&str>().copied()).unwrap_or("no message")
}
