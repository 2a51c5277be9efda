//! What the journal says of a run that its VM does not know. A snapshot holds the two together.

use std::collections::{BTreeMap, VecDeque};

use llmol_vm::{Ask, ForeignCall, Json, RequestId};
use serde::{Deserialize, Serialize};
use serde_json::json;

use super::format::{Call, CallKind, Ending, Id, Time};
use super::spares::Spares;
use crate::world::duration;

/// How far back the call that failed a run is looked for.
const FAILURES_KEPT: usize = 4096;

#[derive(Default, Serialize, Deserialize)]
pub(super) struct Ledger {
    pub last_id: Id,
    /// Requests since the VM last waited, with when they were made. They are recorded only once it waits again, since
    /// whether one that is withdrawn before then is seen at all depends on where the VM paused.
    pub fresh: BTreeMap<RequestId, (Ask, Time)>,
    /// Recorded calls whose result the VM has not been given.
    pub open: BTreeMap<Id, Open>,
    ids: BTreeMap<RequestId, Id>,
    /// Recorded results, in the order in which the VM is to get them.
    ready: VecDeque<(Id, Ending)>,
    /// Results from an earlier generation, by rank, that are not recorded in this one yet.
    pub recalled: BTreeMap<u64, (Id, Ending)>,
    pub spares: Spares,
    /// The key of a request is its number plus the offset at or before it here. An entry is made only for a change.
    key_offsets: BTreeMap<RequestId, u64>,
    /// The next free turn under each key of `flow.throttle`.
    pub turns: BTreeMap<String, Time>,
    pub failures: VecDeque<(RequestId, Id)>,
    /// The call whose result the VM got last, if that was a failure.
    pub last_failure: Option<Id>,
    pub events: u64,
    pub shown: u64,
    pub has_ended: bool,
}

#[derive(Serialize, Deserialize)]
pub(super) struct Open {
    pub call: Call,
    pub request: RequestId,
    /// How often a write has left.
    pub sends: u32,
    pub has_result: bool,
    /// The rank of its recalled result.
    pub rank: Option<u64>,
    pub idempotent: bool,
    pub timeout_ms: Option<f64>,
}

/// A request as the journal spells it, without an id.
pub(super) fn describe(ask: &Ask) -> Call {
    let none = || Json::from(json!({}));
    let (kind, target, args) = match ask {
        Ask::Timer { ms } => (CallKind::Timer, "flow.sleep", json!({ "ms": ms }).into()),
        Ask::Throttle { key, per_second } => {
            (CallKind::Timer, "flow.throttle", json!({ "key": key, "per_second": per_second }).into())
        }
        Ask::Now => (CallKind::Read, "core.now", none()),
        Ask::Random => (CallKind::Read, "core.random", none()),
        Ask::Uuid => (CallKind::Read, "core.uuid", none()),
        Ask::Checkpoint { label, stop } => {
            (CallKind::Checkpoint, "core.checkpoint", json!({ "label": label, "stop": stop }).into())
        }
        Ask::Answer { args } => (CallKind::Answer, "events.wait", args.clone()),
        Ask::Approval { target, args } => (CallKind::Approval, &**target, args.clone()),
        Ask::Call(call) => {
            (if call.write { CallKind::Write } else { CallKind::Read }, &*call.target, call.args.clone())
        }
    };
    Call { id: 0, kind, target: target.to_owned(), args, key: None, due: None }
}

fn after(time: Time, ms: f64) -> Time {
    time.saturating_add(duration(ms).as_micros() as u64)
}

impl Open {
    pub fn wants_result(&self) -> bool {
        !self.has_result && self.rank.is_none()
    }

    pub fn is_stop(&self) -> bool {
        self.call.kind == CallKind::Checkpoint && self.call.args.text().ends_with(r#""stop":true}"#)
    }

    /// What to ask of the world for a read or a write.
    pub fn ask(&self) -> Ask {
        match &*self.call.target {
            "core.now" => Ask::Now,
            "core.random" => Ask::Random,
            "core.uuid" => Ask::Uuid,
            _ => Ask::Call(self.call.foreign(self.idempotent, self.timeout_ms)),
        }
    }
}

impl Call {
    pub fn foreign(&self, idempotent: bool, timeout_ms: Option<f64>) -> ForeignCall {
        let (write, key) = (self.kind == CallKind::Write, RequestId(self.key.unwrap_or(self.id)));
        ForeignCall { target: self.target.as_str().into(), args: self.args.clone(), write, idempotent, key, timeout_ms }
    }
}

impl Ledger {
    pub fn following(last_id: Id, spares: Spares) -> Ledger {
        Ledger { last_id, spares, ..Ledger::default() }
    }

    /// Opens the call for a request that no record of this generation has. Gives its id.
    pub fn open_new(&mut self, request: RequestId, ask: &Ask, at: Time) -> Id {
        let mut call = describe(ask);
        call.id = self.last_id + 1;
        match ask {
            Ask::Timer { ms } => call.due = Some(after(at, *ms)),
            Ask::Throttle { key, .. } => call.due = Some(self.turns.get(key).map_or(at, |&turn| turn.max(at))),
            Ask::Call(asked) if asked.write && asked.key != request => call.key = self.key_of(asked.key),
            _ => {}
        }
        let spare = self.spares.take(&call);
        if let Some(spare) = &spare {
            (call.id, call.key, call.due) = (spare.call.id, spare.call.key, spare.call.due.or(call.due));
        }
        let (sent, result) = spare.map(|spare| (spare.sent, spare.result)).unwrap_or_default();
        let open = self.open_call(request, ask, call, result);
        open.sends = sent.into();
        open.call.id
    }

    pub fn open_recorded(&mut self, request: RequestId, ask: &Ask, call: Call) {
        let spare = self.spares.has(call.id).then(|| self.spares.take(&call)).flatten();
        self.open_call(request, ask, call, spare.and_then(|spare| spare.result));
    }

    fn open_call(&mut self, request: RequestId, ask: &Ask, call: Call, recalled: Option<(u64, Ending)>) -> &mut Open {
        let (id, rank) = (call.id, recalled.as_ref().map(|&(rank, _)| rank));
        let mut open = Open { call, request, sends: 0, has_result: false, rank, idempotent: false, timeout_ms: None };
        match ask {
            Ask::Throttle { key, per_second } => {
                self.turns.insert(key.clone(), after(open.call.due.unwrap_or_default(), 1000.0 / per_second));
            }
            Ask::Call(asked) => {
                (open.idempotent, open.timeout_ms) = (asked.idempotent, asked.timeout_ms);
                let key = open.call.key.unwrap_or(id);
                if asked.write && self.key_of(request) != Some(key) {
                    self.key_offsets.insert(request, key.wrapping_sub(request.0));
                }
            }
            _ => {}
        }
        self.recalled.extend(recalled.map(|(rank, ending)| (rank, (id, ending))));
        self.last_id = self.last_id.max(id);
        self.ids.insert(request, id);
        self.open.entry(id).insert_entry(open).into_mut()
    }

    fn key_of(&self, request: RequestId) -> Option<Id> {
        self.key_offsets.range(..=request).next_back().map(|(_, offset)| request.0.wrapping_add(*offset))
    }

    /// The call, if nothing has answered it yet.
    pub fn unanswered(&self, id: Id) -> Option<&Open> {
        self.open.get(&id).filter(|open| open.wants_result())
    }

    /// Queues a result that has been recorded.
    pub fn accept(&mut self, id: Id, ending: Ending) {
        if let Some(open) = self.open.get_mut(&id) {
            open.has_result = true;
            open.rank.take().map(|rank| self.recalled.remove(&rank));
            self.ready.push_back((id, ending));
        }
    }

    pub fn has_ready(&self) -> bool {
        !self.ready.is_empty()
    }

    /// The next result that the VM still wants.
    pub fn next_ready(&mut self) -> Option<(RequestId, Ending)> {
        loop {
            let (id, ending) = self.ready.pop_front()?;
            let Some(Open { call, request, .. }) = self.close(id) else { continue };
            let is_effect = matches!(call.kind, CallKind::Read | CallKind::Write);
            self.last_failure = (is_effect && matches!(ending, Ending::Error(_))).then_some(id);
            if self.last_failure.is_some() {
                self.failures.truncate(FAILURES_KEPT);
                self.failures.push_front((request, id));
            }
            return Some((request, ending));
        }
    }

    pub fn id_of(&self, request: RequestId) -> Option<Id> {
        self.ids.get(&request).copied()
    }

    /// Gives the call, if the request had been recorded.
    pub fn withdraw(&mut self, request: RequestId) -> Option<Call> {
        self.fresh.remove(&request);
        self.close(*self.ids.get(&request)?).map(|open| open.call)
    }

    pub fn close(&mut self, id: Id) -> Option<Open> {
        let open = self.open.remove(&id)?;
        self.ids.remove(&open.request);
        open.rank.map(|rank| self.recalled.remove(&rank));
        Some(open)
    }
}
