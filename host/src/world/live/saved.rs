//! What the world owes a run that has no call in flight, in a form that outlives the process.

use std::sync::Arc;
use std::sync::atomic::Ordering;
use std::time::{Duration, Instant};

use foldhash::HashSet;
use llmol_vm::{Request, RequestId};
use serde::{Deserialize, Serialize};

use super::{Live, Ready, wall_clock};
use crate::registry::Registry;
use crate::world::{FOREVER, Reply, World};

/// Times are microseconds since 1970.
#[derive(Serialize, Deserialize)]
pub(crate) struct Owed {
    keys: Option<u128>,
    tokens: u64,
    replies: Vec<(RequestId, Reply)>,
    timers: Vec<(RequestId, u64)>,
    turns: Vec<(String, u64)>,
}

impl Live {
    pub fn save(&self) -> Owed {
        let (now, wall) = (Instant::now(), wall_clock());
        let by_the_wall = |due: Instant| wall + due.saturating_duration_since(now).as_micros() as u64;
        let reply = |(id, ready): &(RequestId, Ready)| match ready {
            Ready::Reply(reply) if !self.withdrawn.contains(id) => Some((*id, reply.clone())),
            _ => None,
        };
        Owed {
            keys: self.calls.run,
            tokens: self.calls.tokens.load(Ordering::Relaxed),
            replies: self.ready.iter().filter_map(reply).collect(),
            timers: self.timers.iter().map(|(due, id)| (id, by_the_wall(due))).collect(),
            turns: self.throttles.free_at.iter().map(|(key, &due)| (key.clone(), by_the_wall(due))).collect(),
        }
    }

    /// A pending request that has neither a result nor a timer is asked anew.
    pub fn restore(registry: Arc<Registry>, owed: Owed, pending: Vec<Request>) -> Live {
        let (mut live, now, wall) = (Live::new(registry), Instant::now(), wall_clock());
        let instant = |due: u64| match due.checked_sub(wall) {
            Some(ahead) => now + Duration::from_micros(ahead).min(FOREVER),
            None => now.checked_sub(Duration::from_micros(wall - due)).unwrap_or(now),
        };
        let mut unasked = HashSet::from_iter(pending.iter().map(|request| request.id));
        (live.calls.run, live.has_been_asked) = (owed.keys, true);
        live.calls.tokens.store(owed.tokens, Ordering::Relaxed);
        live.throttles.free_at.extend(owed.turns.into_iter().map(|(key, due)| (key, instant(due))));
        let replies = owed.replies.into_iter().filter(|(id, _)| unasked.remove(id));
        live.ready.extend(replies.map(|(id, reply)| (id, Ready::Reply(reply))));
        for (id, due) in owed.timers.into_iter().filter(|(id, _)| unasked.remove(id)) {
            live.timers.insert(id, instant(due));
        }
        pending.into_iter().filter(|request| unasked.contains(&request.id)).for_each(|request| live.ask(request));
        live.end_batch();
        live
    }
}
