//! Runs as bytes.

use std::time::Duration;

use llmol::{CannotSave, Engine, Failure, Json, Method, Outcome, Program, Run, Signature, SnapshotError};
use serde_json::{Value, json};

use crate::{failure, load, sleep, value};

fn call(target: &str, args: Value, name: &str) -> Value {
    json!({"op": "call", "target": target, "args": args, "bind": name, "unwrap": true})
}

fn reborn(program: &Program, mut run: Run) -> Run {
    program.restore(&run.save().unwrap()).unwrap()
}

#[test]
fn a_restored_run_keeps_its_waits_answers_and_keys() {
    let key = Signature::new("t.key() -> string", "Its key.").unwrap();
    let engine = Engine::builder().method(Method::untyped(key, |call| call.reply(&call.key().to_string())));
    let ask = |name| [call("events.wait", json!({"name": name, "shape": "int"}), name)];
    let lines = [
        json!({"op": "use", "provider": "t"}),
        call("t.key", json!({}), "before"),
        json!({"op": "call", "target": "core.checkpoint", "args": {"stop": true}}),
        json!({"op": "parallel", "branches": [ask("a"), ask("b")]}),
        call("t.key", json!({}), "after"),
        json!({"op": "return", "value": ["$input", "$a", "$b", "${slice(before, 0, 32) == slice(after, 0, 32)}"]}),
    ];
    let program = load(&engine.unwrap().build(), &lines);
    let mut run = reborn(&program, program.start(&json!("in").into()).unwrap());
    assert!(matches!(run.proceed(drop), Outcome::Suspended(stops) if stops.len() == 1));

    run = reborn(&program, run);
    let Outcome::Suspended(waits) = run.proceed(drop) else { panic!("it waits") };
    run = reborn(&program, run);
    assert_eq!(run.proceed(drop), Outcome::Suspended(waits.clone()));
    run.answer(waits[1].id, json!(2).into()).unwrap();
    run = reborn(&program, run);
    assert!(run.answer(waits[1].id, json!(3).into()).is_err());
    run.answer(waits[0].id, json!(1).into()).unwrap();
    assert_eq!(value(run.proceed(drop)), json!(["in", 1, 2, true]));
    assert_eq!(run.save(), Err(CannotSave::Ended));
}

#[test]
fn a_timer_keeps_its_deadline_and_comes_before_a_late_answer() {
    let wait = json!({"op": "call", "target": "events.wait", "args": {"name": "go", "timeout_ms": 5}});
    let stop = json!({"op": "call", "target": "core.checkpoint", "args": {"stop": true}});
    let program = load(&Engine::default(), &[json!({"op": "parallel", "branches": [[wait], [stop], [sleep(1e9)]]})]);
    let mut run = program.start(&Json::null()).unwrap();
    let Outcome::Suspended(waits) = run.proceed(drop) else { panic!("it stops") };
    let bytes = run.save().unwrap();
    std::thread::sleep(Duration::from_millis(10));

    let mut run = program.restore(&bytes).unwrap();
    run.answer(waits.iter().find(|wait| wait.target == "events.wait").unwrap().id, Json::null()).unwrap();
    assert_eq!(failure(run.proceed(drop)).kind, "Timeout");
}

#[test]
fn a_call_in_flight_cannot_be_saved() {
    let never = Method::new_async("t.never() -> null", "Never answers.", std::future::pending::<Result<(), Failure>>);
    let lines = [json!({"op": "use", "provider": "t"}), json!({"op": "call", "target": "t.never"})];
    let mut run = load(&Engine::builder().method(never).unwrap().build(), &lines).start(&Json::null()).unwrap();
    assert_eq!(run.proceed_for(Duration::ZERO, drop), None);
    assert_eq!(run.save(), Err(CannotSave::CallInFlight));
}

#[test]
fn bytes_that_are_damaged_or_of_another_program_are_refused() {
    let program = load(&Engine::default(), &[sleep(1.0)]);
    let bytes = program.start(&json!("some input").into()).unwrap().save().unwrap();
    assert_eq!(load(&Engine::default(), &[sleep(2.0)]).restore(&bytes).err(), Some(SnapshotError::OtherProgram));
    assert_eq!(program.restore(b"{}").err(), Some(SnapshotError::Foreign));
    for at in 0..bytes.len() {
        let mut flipped = bytes.clone();
        flipped[at] ^= 1;
        assert!(program.restore(&flipped).is_err() && program.restore(&bytes[..at]).is_err(), "byte {at}");
    }
}
