//! The real world.

mod saved;

use std::collections::{BTreeMap, VecDeque};
use std::sync::Arc;
use std::task::{Context, Poll};
use std::time::{Duration, Instant, SystemTime};

use foldhash::HashSet;
use llmol_vm::{Ask, ForeignCall, Json, Request, RequestId};
use serde::Serialize;
use serde_json::json;

use super::calls::Calls;
use super::timers::{Throttles, Timers, duration};
use super::{Next, Reply, Wait, WaitReason, World};
use crate::registry::Registry;

/// A run that needs an outside answer keeps going only for a timer that is due this soon.
pub(crate) const PATIENCE: Duration = Duration::from_secs(60);

/// A timer takes less room than its result, so those that are due together become results in batches.
const TIMER_BATCH: usize = 1024;

/// Microseconds since 1970.
pub(crate) fn wall_clock() -> u64 {
    SystemTime::UNIX_EPOCH.elapsed().unwrap_or_default().as_micros() as u64
}

enum Ready {
    Reply(Reply),
    /// Of a plain closure, which is called when its turn comes.
    Call(ForeignCall),
}

pub(crate) struct Live {
    /// Results in the order in which they came about, so that no busy fiber starves another.
    ready: VecDeque<(RequestId, Ready)>,
    /// Those of `ready` that are no longer wanted.
    withdrawn: HashSet<RequestId>,
    timers: Timers,
    /// How many of `ready` are to go before the next batch of timers joins them.
    until_timers: usize,
    throttles: Throttles,
    calls: Calls,
    /// What only someone outside can give.
    waits: BTreeMap<RequestId, Wait>,
    /// The checkpoints among `waits`.
    stops: Vec<RequestId>,
    batch_time: Option<Instant>,
    has_been_asked: bool,
}

impl Live {
    pub fn new(registry: Arc<Registry>) -> Live {
        Live {
            ready: VecDeque::new(),
            withdrawn: HashSet::default(),
            timers: Timers::default(),
            until_timers: 0,
            throttles: Throttles::default(),
            calls: Calls::new(registry),
            waits: BTreeMap::new(),
            stops: Vec::new(),
            batch_time: None,
            has_been_asked: false,
        }
    }

    /// For a run that began earlier, and whose idempotency keys start with this.
    pub fn with_keys(registry: Arc<Registry>, prefix: u128) -> Live {
        let mut live = Live::new(registry);
        live.calls.run = Some(prefix);
        live
    }

    /// Makes it as good as new, unless a call is in flight.
    pub fn clear(&mut self) -> bool {
        if self.has_been_asked && self.calls.is_empty() {
            *self = Live::new(self.calls.registry.clone());
        }
        !self.has_been_asked
    }

    pub fn wants_answer(&self, id: RequestId) -> bool {
        self.waits.get(&id).is_some_and(|wait| wait.reason != WaitReason::Checkpoint)
    }

    /// A timeout that is due by now comes first.
    pub fn answer(&mut self, id: RequestId, value: Json) {
        self.collect_due_timers(usize::MAX);
        self.waits.remove(&id);
        self.ready.push_back((id, Ready::Reply(Ok(value))));
    }

    /// Drops the writes too.
    pub fn drop_calls(&mut self) {
        self.calls.clear();
    }

    fn batch_time(&mut self) -> Instant {
        *self.batch_time.get_or_insert_with(Instant::now)
    }

    fn reply(&mut self, id: RequestId, value: impl Serialize) {
        self.ready.push_back((id, Ready::Reply(Ok(Json::encode(&value).expect("a scalar is JSON")))));
    }

    fn wait(&mut self, id: RequestId, target: &str, args: Json, reason: WaitReason) {
        self.waits.insert(id, Wait { id, target: target.to_owned(), args, reason });
    }

    /// Gives whether there may be more than `most`.
    fn collect_due_timers(&mut self, most: usize) -> bool {
        let Some(now) = self.timers.earliest().map(|_| Instant::now()) else { return false };
        (0..most).all(|_| self.timers.pop_due(now).map(|id| self.reply(id, ())).is_some())
    }

    /// The checkpoints are answered here already, since the VM hears of it only when the run is continued.
    fn suspend(&mut self) -> Next {
        let waiting = self.waits.values().cloned().collect();
        for id in std::mem::take(&mut self.stops) {
            self.waits.remove(&id);
            self.reply(id, ());
        }
        Next::Suspend(waiting)
    }
}

impl World for Live {
    fn ask(&mut self, Request { id, ask }: Request) {
        self.has_been_asked = true;
        match ask {
            Ask::Timer { ms } => {
                let deadline = self.batch_time() + duration(ms);
                self.timers.insert(id, deadline);
            }
            Ask::Throttle { key, per_second } => {
                let now = self.batch_time();
                self.timers.insert(id, self.throttles.take_turn(key, per_second, now));
            }
            Ask::Now => self.reply(id, wall_clock() / 1000),
            Ask::Random => self.reply(id, rand::random::<f64>()),
            Ask::Uuid => self.reply(id, uuid::Builder::from_random_bytes(rand::random()).into_uuid().to_string()),
            Ask::Checkpoint { stop: false, .. } => self.reply(id, ()),
            Ask::Checkpoint { stop: true, label } => {
                self.wait(id, "core.checkpoint", json!({ "label": label }).into(), WaitReason::Checkpoint);
                self.stops.push(id);
            }
            Ask::Answer { args } => self.wait(id, "events.wait", args, WaitReason::Answer),
            Ask::Approval { target, args } => self.wait(id, &target, args, WaitReason::Approval),
            Ask::Call(call) if self.calls.is_plain(&call) => self.ready.push_back((id, Ready::Call(call))),
            Ask::Call(call) => self.calls.start(id, call),
        }
    }

    fn withdraw(&mut self, id: RequestId) {
        if let Some(wait) = self.waits.remove(&id) {
            if wait.reason == WaitReason::Checkpoint {
                self.stops.retain(|&stop| stop != id);
            }
        } else if !self.timers.remove(id) && !self.calls.abort(id) {
            self.withdrawn.insert(id);
        }
    }

    fn abandon(&mut self, id: RequestId) {
        self.calls.abandon(id);
    }

    fn end_batch(&mut self) {
        self.batch_time = None;
    }

    fn next(&mut self) -> Next {
        if !self.stops.is_empty() {
            // Nothing polls the calls of a suspended run, so they end first. Their results keep.
            return if self.calls.is_empty() { self.suspend() } else { Next::NotYet };
        }
        if self.until_timers == 0 && self.collect_due_timers(TIMER_BATCH) {
            self.until_timers = self.ready.len();
        }
        while let Some((id, ready)) = self.ready.pop_front() {
            self.until_timers = self.until_timers.saturating_sub(1);
            if self.withdrawn.is_empty() || !self.withdrawn.remove(&id) {
                return match ready {
                    Ready::Reply(reply) => Next::Reply(id, reply),
                    Ready::Call(call) => Next::Reply(id, self.calls.make_plain(call)),
                };
            }
        }
        let timer_is_near = || self.timers.earliest().is_some_and(|due| due <= Instant::now() + PATIENCE);
        if self.waits.is_empty() || !self.calls.is_empty() || timer_is_near() { Next::NotYet } else { self.suspend() }
    }

    fn deadline(&self) -> Option<Instant> {
        self.timers.earliest().filter(|_| self.stops.is_empty())
    }

    fn has_calls(&self) -> bool {
        !self.calls.is_empty()
    }

    fn poll_calls(&mut self, context: &mut Context<'_>) -> Poll<()> {
        self.calls.poll(context, |id, reply| self.ready.push_back((id, Ready::Reply(reply))))
    }

    fn wind_down(&mut self) {
        if self.has_been_asked {
            self.timers = Timers::default();
            self.waits.clear();
            self.calls.abort_reads();
        }
    }
}
