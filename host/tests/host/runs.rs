//! Runs that need no provider: timers, the clock, limits and suspension.

use std::time::Duration;

use llmol::{Contracts, Engine, Json, Limit, Outcome, Refused, RequestId, Wait, WaitReason};
use serde_json::{Value, json};

use crate::{collect_prints, failure, load, print, run, sleep, value};

fn bind(target: &str, args: Value, name: &str) -> Value {
    json!({"op": "call", "target": target, "args": args, "bind": name, "unwrap": true})
}

fn give(value: Value) -> Value {
    json!({"op": "return", "value": value})
}

fn forever() -> Value {
    json!({"op": "while", "cond": true, "body": []})
}

#[track_caller]
fn waiting(outcome: Outcome) -> Vec<Wait> {
    let Outcome::Suspended(waiting) = outcome else { panic!("not suspended: {outcome:?}") };
    waiting
}

fn ran_out_of_time(outcome: &Outcome) -> bool {
    matches!(outcome, Outcome::Failed(failed) if failed.limit == Some(Limit::Time))
}

#[test]
fn sleepers_wake_by_deadline_and_then_in_the_order_in_which_they_slept() {
    let branches = [(3.0, "d"), (2.0, "b"), (1.0, "a"), (2.0, "c")].map(|(ms, text)| [sleep(ms), print(text)]);
    assert_eq!(run(&Engine::default(), &[json!({"op": "parallel", "branches": branches})]).1, ["a", "b", "c", "d"]);
}

#[test]
fn a_hundred_thousand_fibers_sleep_at_once() {
    let nap = json!({"op": "def", "name": "nap", "params": ["n"], "@hint": {"intent": "Nap."}, "body": [sleep(50.0), give("$n".into())]});
    let all = bind("flow.map", json!({"items": "${range(100000)}", "fn": "local.nap", "concurrency": 100_000}), "all");
    assert_eq!(value(run(&Engine::default(), &[nap, all, give("${sum($all)}".into())]).0), 4_999_950_000_u64);
}

#[test]
fn sleep_and_throttle_wait_at_least_as_long_as_they_say() {
    let throttle = json!({"op": "call", "target": "flow.throttle", "args": {"key": "k", "per_second": 100}});
    let turns = json!({"op": "for", "var": "i", "in": "range(4)", "body": [throttle]});
    let lines = [
        bind("core.now", json!({}), "a"),
        sleep(20.0),
        turns,
        bind("core.now", json!({}), "b"),
        give("$b - $a".into()),
    ];
    assert!(value(run(&Engine::default(), &lines).0).as_i64().unwrap() >= 50);
}

#[test]
fn randomness_is_in_range_and_does_not_repeat() {
    let draws = [("random", "x"), ("random", "y"), ("uuid", "u"), ("uuid", "v")];
    let mut lines = draws.map(|(method, name)| bind(&format!("core.{method}"), json!({}), name)).to_vec();
    lines.push(give(json!(["$x", "$y", "$u", "$v"])));
    let (x, y, u, v): (f64, f64, String, String) =
        serde_json::from_value(value(run(&Engine::default(), &lines).0)).unwrap();
    assert!(x != y && (0.0..1.0).contains(&x));
    assert!(u != v && u.len() == 36 && &u[14..15] == "4", "{u}");
}

#[test]
fn the_time_limit_ends_a_loop_or_a_wait_of_any_length() {
    let limits = llmol::Limits { steps: None, ..Default::default() };
    let engine = Engine::builder().limits(limits).timeout(Duration::from_millis(10)).build();
    for endless in [forever(), sleep(1e300)] {
        let caught = json!({"op": "try", "body": [endless], "handler": []});
        assert!(ran_out_of_time(&run(&engine, &[caught]).0));
    }
}

#[tokio::test]
async fn a_run_that_computes_or_waits_yields_and_can_be_stopped() {
    let limits = llmol::Limits { steps: None, ..Default::default() };
    let engine = Engine::builder().limits(limits).timeout(None).build();
    for endless in [forever(), sleep(1e300)] {
        let mut run = load(&engine, &[endless]).start(&Json::null()).unwrap();
        let handle = run.stop_handle();
        tokio::spawn(async move { handle.stop() });
        assert!(ran_out_of_time(&run.proceed_async(drop).await));
    }
}

#[test]
fn one_program_runs_on_many_threads() {
    let program = &load(&Engine::default(), &[give(json!({"twice": "$input * 2"}))]);
    std::thread::scope(|scope| {
        for n in 0..4 {
            scope.spawn(move || {
                assert_eq!(value(program.run(&json!(n).into(), drop).unwrap()), json!({"twice": n * 2}))
            });
        }
    });
}

#[test]
fn an_input_that_is_no_value_is_refused() {
    let refused = load(&Engine::default(), &[]).start(&Json::parse("[1e999]").unwrap()).err();
    assert!(matches!(refused, Some(Refused::BadValue(_))));
}

#[test]
fn contracts_can_be_turned_off() {
    let lines = [json!({"op": "let", "name": "n", "value": "$input", "@type": "int"})];
    assert_eq!(failure(run(&Engine::default(), &lines).0).kind, "ContractViolation");
    assert_eq!(value(run(&Engine::builder().contracts(Contracts::None).build(), &lines).0), Value::Null);
}

#[test]
fn a_checkpoint_suspends_only_if_it_says_stop() {
    let checkpoint = |stop| json!({"op": "call", "target": "core.checkpoint", "args": {"label": "half", "stop": stop}});
    let lines = [checkpoint(false), print("before"), checkpoint(true), print("after"), give(1.into())];
    let (mut run, mut prints) = (load(&Engine::default(), &lines).start(&Json::null()).unwrap(), Vec::new());

    let [stop] = &waiting(run.proceed(collect_prints(&mut prints)))[..] else { panic!("one wait") };
    assert_eq!((stop.reason, stop.args.text()), (WaitReason::Checkpoint, r#"{"label":"half"}"#));
    assert_eq!(run.answer(stop.id, Json::null()), Err(Refused::UnknownRequest(stop.id)));
    assert_eq!(prints, ["before"]);

    for _ in 0..2 {
        assert_eq!(value(run.proceed(collect_prints(&mut prints))), 1);
    }
    assert_eq!(prints, ["before", "after"]);
}

#[test]
fn waits_are_answered_in_any_order_and_only_with_what_fits() {
    let ask = |name: &str| [bind("events.wait", json!({"name": name, "shape": "int", "timeout_ms": 3_600_000}), name)];
    let lines = [
        json!({"op": "parallel", "branches": [ask("a"), ask("b"), [sleep(2.0), print("slept")]]}),
        give(json!(["$a", "$b"])),
    ];
    let (mut run, mut prints) = (load(&Engine::default(), &lines).start(&Json::null()).unwrap(), Vec::new());

    let both = waiting(run.proceed(collect_prints(&mut prints)));
    assert_eq!(prints, ["slept"]);
    assert_eq!(
        both.iter().map(|wait| wait.args.decode::<Value>().unwrap()["name"].clone()).collect::<Vec<_>>(),
        ["a", "b"]
    );
    assert!(matches!(run.answer(both[1].id, json!("two").into()), Err(Refused::BadShape(_))));
    assert_eq!(run.answer(RequestId(999), Json::null()), Err(Refused::UnknownRequest(RequestId(999))));
    assert_eq!(waiting(run.proceed(drop)), both);

    run.answer(both[1].id, json!(2).into()).unwrap();
    assert_eq!(waiting(run.proceed(drop)), both[..1]);
    run.answer(both[0].id, json!(1).into()).unwrap();
    assert_eq!(value(run.proceed(drop)), json!([1, 2]));
}

#[test]
fn a_wait_that_times_out_soon_does_not_suspend() {
    let wait = json!({"op": "call", "target": "events.wait", "args": {"name": "go", "timeout_ms": 2}});
    assert_eq!(failure(run(&Engine::default(), &[wait]).0).kind, "Timeout");
}

#[test]
fn a_batch_counts_its_progress_in_bytes_of_the_input() {
    let text = "\"é\"\n\"😀\"\n";
    let utf16 = Vec::from_iter(format!("\u{feff}{text}").encode_utf16().flat_map(u16::to_be_bytes));
    for (input, ends) in [(text.as_bytes(), [5, 12]), (&utf16, [8, 18])] {
        let mut offsets = Vec::new();
        let note = |item| offsets.extend(if let llmol::batch::Item::Ended(it) = item { Some(it.offset) } else { None });
        load(&Engine::default(), &[]).batch().run(input, note).unwrap();
        assert_eq!(offsets, ends);
    }
}
