//! A clock, and a bank that is slow, fails, and remembers every write that reached it.

use std::collections::{BTreeMap, BTreeSet};

use fastrand::Rng;
use llmol::job::core::Outside;
use llmol_vm::{Ask, Failure, ForeignCall, Json, Request, RequestId};

use super::disk::Disk;

type Reply = Result<Json, Failure>;

pub struct World {
    rng: Rng,
    disk: Disk,
    pub now: u64,
    /// By when they end.
    flying: BTreeMap<(u64, RequestId), Ask>,
    /// The key and the result of each write that took effect, by its arguments.
    pub applied: BTreeMap<String, (u64, Json)>,
    /// The arguments of each call with a value that it was given.
    pub given: BTreeSet<(String, String)>,
    /// Is added to each idempotency key, to plant a fault.
    pub key_drift: u64,
    pub violation: Option<String>,
}

impl World {
    pub fn new(rng: Rng, disk: Disk) -> World {
        let (flying, applied, given) = Default::default();
        World { rng, disk, now: 1 << 50, flying, applied, given, key_drift: 0, violation: None }
    }

    pub fn next_result_at(&self) -> Option<u64> {
        self.flying.first_key_value().map(|(&(at, _), _)| at)
    }

    /// The process is gone. Each call that it had begun arrives or does not.
    pub fn cut_off(&mut self) {
        for ask in std::mem::take(&mut self.flying).into_values() {
            if self.rng.bool() {
                let _ = self.serve(ask);
            }
        }
    }

    fn serve(&mut self, ask: Ask) -> Reply {
        let Ask::Call(call) = ask else { return Ok(serde_json::json!(self.rng.f64()).into()) };
        match self.rng.u8(..12) {
            0 => Err(Failure::new("NetworkError", "no connection")),
            1 => Err(Failure::new("Refused", "not today")),
            2 if call.write => {
                self.carry_out(&call);
                Err(Failure::new("NetworkError", "the answer was lost").in_doubt())
            }
            _ => Ok(self.carry_out(&call)),
        }
    }

    fn carry_out(&mut self, call: &ForeignCall) -> Json {
        let (key, mut value) =
            (call.key.0 + self.key_drift, serde_json::json!(format!("v{}", self.rng.u32(..))).into());
        if call.write {
            if self.applied.get(call.args.text()).is_some_and(|(first, _)| !call.idempotent || *first != key) {
                self.violation = Some(format!("the write {} took effect twice", call.args));
            }
            value = self.applied.entry(call.args.to_string()).or_insert((key, value)).1.clone();
        }
        self.given.insert((call.args.to_string(), Json::to_string(&value)));
        value
    }
}

impl Outside for World {
    fn now(&self) -> u64 {
        self.now
    }

    fn start(&mut self, Request { id, ask }: Request) {
        let result = format!(r#"{{"result":[{id},"#);
        if self.disk.platter().now.entries.iter().any(|(_, text)| String::from_utf8_lossy(text).contains(&result)) {
            self.violation = Some(format!("call {id} was made again although its result is recorded"));
        }
        let delay = if self.rng.u8(..4) == 0 { 0 } else { self.rng.u64(..300_000) };
        self.flying.insert((self.now + delay, id), ask);
    }

    fn abort(&mut self, id: RequestId) {
        self.flying.retain(|&(_, flying), _| flying != id);
    }

    fn finished(&mut self) -> Option<(RequestId, Reply)> {
        let ((_, id), ask) = self.flying.first_entry().filter(|call| call.key().0 <= self.now)?.remove_entry();
        Some((id, self.serve(ask)))
    }
}
