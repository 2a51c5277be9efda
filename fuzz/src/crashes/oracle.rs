//! Whether an outcome is one that an unbroken run could give: a bare VM, with none of the job's code, is given the
//! results that the journal lists, each of which the world must really have given to that very call.

use std::collections::{BTreeMap, BTreeSet, VecDeque};
use std::sync::Arc;

use llmol::{Engine, Outcome, Source};
use llmol_vm::{Approvals, Ask, Event, Json, Limits, Output, Request, Status, Vm};
use serde_json::Value;

use super::disk::Image;
use super::program::GUARDED;
use super::world::World;

/// An id, and its `value` or `error`.
type Recorded = (u64, BTreeMap<String, Json>);

/// Gives the events of the unbroken run.
pub fn check(
    engine: &Engine,
    source: Source,
    disk: &Image,
    world: &World,
    outcome: &Outcome,
) -> Result<Vec<Event>, String> {
    let (mut asks, mut results, mut recorded) = (VecDeque::new(), VecDeque::new(), BTreeSet::new());
    for (_, entry) in &disk.entries[1..] {
        for line in String::from_utf8_lossy(entry).lines() {
            let record = parsed(line);
            asks.extend(record.get("ask").cloned());
            // Read apart, since a `Value` would put the keys of a failure's data in another order.
            let exact = serde_json::from_str::<BTreeMap<String, Recorded>>(line);
            results.extend(exact.ok().and_then(|mut record| record.remove("result")));
            recorded.extend([&record["ask"]["args"], &record["spare"]["call"]["args"]].map(Value::to_string));
        }
    }
    if let Some(write) = world.applied.keys().find(|args| !recorded.contains(&parsed(args).to_string())) {
        return Err(format!("the write {write} took effect, and the job has forgotten it"));
    }

    let analysis = llmol_compiler::check(source, engine.catalogue(), &llmol_compiler::NoModules);
    let code = llmol_compiler::emit(&analysis.checked, Default::default()).map_err(|why| why.to_string())?;
    let mut vm = Vm::new(Arc::new(code), &Json::null(), Limits::default()).map_err(|why| why.to_string())?;
    vm.require_approval(&Approvals([GUARDED.to_owned()].into()));
    let (mut events, mut open, mut newest) = (Vec::new(), BTreeMap::new(), 0);
    loop {
        let status = vm.run(u64::MAX);
        events.extend(
            vm.outputs().filter_map(|output| if let Output::Event(event) = output { Some(event) } else { None }),
        );
        match status {
            Status::Paused => continue,
            Status::Waiting => {}
            Status::Done(unbroken) => {
                let unbroken = unbroken.map_or_else(Outcome::Failed, Outcome::Completed);
                let differs = || format!("the job gave {outcome:?}, and an unbroken run {unbroken:?}");
                return (unbroken == *outcome && asks.is_empty()).then_some(events).ok_or_else(differs);
            }
        }
        let pending = vm.pending();
        for Request { id, ask } in &pending {
            if id.0 > newest {
                let record = asks.pop_front().ok_or("a call is not in the journal")?;
                if matches!(ask, Ask::Call(call) if parsed(call.args.text()) != record["args"]) {
                    return Err(format!("{ask:?} is recorded as {record}"));
                }
                newest = id.0;
                open.insert(record["id"].as_u64(), *id);
            }
        }
        let wanted = |(id, result): Recorded| {
            let id = open.get(&Some(id))?;
            Some((pending.iter().find(|request| request.id == *id)?, result))
        };
        let (request, result) =
            std::iter::from_fn(|| results.pop_front()).find_map(wanted).ok_or("a result is missing")?;
        let reply = match result.get("value") {
            Some(value) => Ok(value.clone()),
            None => Err(result["error"].decode().map_err(|why| why.to_string())?),
        };
        if let (Ask::Call(call), Ok(value)) = (&request.ask, &reply)
            && !world.given.contains(&(call.args.to_string(), value.to_string()))
        {
            return Err(format!("{} got {value}, which the world never gave it", call.args));
        }
        vm.deliver(request.id, reply).map_err(|why| why.to_string())?;
    }
}

fn parsed(json: &str) -> Value {
    serde_json::from_str(json).unwrap_or_default()
}
