//! A plain closure that the VM calls on the spot behaves as one whose calls are requests.

use std::sync::{Arc, Mutex, OnceLock};

use llmol::{Engine, Event, Failure, Json, Limits, Method, Outcome, StopHandle, Tier};
use serde_json::{Value, json};

use crate::{failure, load, print, sleep};

const DECLARATION: &str = r#"t.judge(n: number, text: string = "none", flag?: bool) -> any"#;

type Log = Arc<Mutex<Vec<String>>>;

fn judge(log: &Log, n: f64, text: String, flag: Option<bool>) -> Result<Json, Failure> {
    log.lock().unwrap().push(format!("{n} {text} {flag:?}"));
    match n as i64 {
        3 => Err(Failure::new("Timeout", "too slow")),
        4 => panic!("four"),
        5 => Ok(Json::parse("1e999").unwrap()),
        _ => Ok(json!([n, text]).into()),
    }
}

/// The outcome, the steps, and the calls and prints in their order.
fn observe(statements: &[Value], is_plain: bool, is_read: bool, steps: u64) -> (Outcome, u64, Vec<String>) {
    let log = Log::default();
    let events = log.clone();
    let judging = match is_plain {
        true => Method::new(DECLARATION, "Judges.", move |n, text, flag| judge(&log, n, text, flag)),
        false => Method::new_async(DECLARATION, "Judges.", move |n, text, flag| {
            std::future::ready(judge(&log, n, text, flag))
        }),
    };
    let doubling = match is_plain {
        true => Method::new("t.double(n: int) -> int", "Twice.", |n: u8| Ok(2 * i64::from(n))),
        false => Method::new_async("t.double(n: int) -> int", "Twice.", async |n: u8| Ok(2 * i64::from(n))),
    };
    let limits = Limits { steps: Some(steps), ..Limits::default() };
    let engine = Engine::builder().limits(limits).tier(Tier::Native).method(doubling.read()).unwrap();
    let engine = engine.method(if is_read { judging.read() } else { judging }).unwrap().build();
    let mut run = load(&engine, statements).start(&Json::null()).unwrap();
    let outcome = run.proceed(|event: Event| events.lock().unwrap().push(format!("{event:?}")));
    (outcome, run.steps(), events.lock().unwrap().clone())
}

#[test]
fn nothing_but_speed_tells_a_direct_call_from_a_request() {
    let judge = |args: Value| json!({"op": "call", "target": "t.judge", "args": args, "bind": "it"});
    let double = |n: &str| json!({"op": "call", "target": "t.double", "args": {"n": n}, "bind": "it"});
    let mut retried = judge(json!({"n": "$i"}));
    retried["retry"] = json!({"attempts": 2, "backoff_ms": 0});
    let bodies = [
        vec![double("${i * 5}")],
        vec![double("${i == 50 ? 'a' : i == 51 ? pow(2, 70) : i}")],
        vec![judge(json!({"n": "$i"}))],
        vec![judge(json!({"n": "$i / 2", "text": "${repeat('é', i * 9)}", "flag": "${i > 2 ? null : true}"}))],
        vec![judge(json!("${{n: i, flag: false}}"))],
        vec![print("$i"), judge(json!({"n": "$i"}))],
        vec![retried],
    ];
    for mut body in bodies {
        body.push(json!({"op": "let", "name": "all", "value": "${push(all, it.IsSuccess ? it.Value : it.Error)}"}));
        let statements = [
            json!({"op": "use", "provider": "t"}),
            json!({"op": "let", "name": "all", "value": [], "mut": true}),
            json!({"op": "for", "var": "i", "in": "range(60)", "body": body}),
            json!({"op": "call", "target": "events.wait", "args": {"name": "end", "data": "$all"}}),
        ];
        for (is_read, steps) in [(true, 1 << 20), (false, 1 << 20), (true, 40), (false, 41)] {
            let [direct, requested] = [true, false].map(|is_plain| observe(&statements, is_plain, is_read, steps));
            assert_eq!(direct, requested, "{body:?}");
        }
    }
}

#[test]
fn a_call_waits_its_turn_behind_other_fibers() {
    let judge = |n: u8| json!({"op": "call", "target": "t.judge", "args": {"n": n}});
    let branches = json!([[judge(0), judge(1), sleep(5.0), judge(2)], [judge(6), judge(7)]]);
    let statements = [json!({"op": "use", "provider": "t"}), json!({"op": "parallel", "branches": branches})];
    let (_, _, calls) = observe(&statements, true, true, 1000);
    assert_eq!(Vec::from_iter(calls.iter().map(|call| &call[..1])), ["0", "6", "1", "7", "2"]);
}

#[test]
fn no_call_follows_the_one_in_which_the_run_was_cancelled() {
    let (stop, calls) = (Arc::new(OnceLock::<StopHandle>::new()), Arc::new(Mutex::new(0)));
    let (handle, count) = (stop.clone(), calls.clone());
    let quit = Method::new("t.quit() -> null", "Cancels.", move || {
        *count.lock().unwrap() += 1;
        handle.wait().cancel();
        Ok(())
    });
    let call = json!({"op": "call", "target": "t.quit"});
    let statements = [json!({"op": "use", "provider": "t"}), call.clone(), call];
    let mut run = load(&Engine::builder().method(quit).unwrap().build(), &statements).start(&Json::null()).unwrap();
    stop.get_or_init(|| run.stop_handle());
    assert_eq!((&*failure(run.proceed(drop)).kind, *calls.lock().unwrap()), ("Cancelled", 1));
}
