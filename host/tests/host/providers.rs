//! Calls of a provider: retries, timeouts, doubt, cancellation and panics.

use llmol::{BadProvider, Call, Effect, Engine, Failure, Json, Limit, Limits, Outcome, Provider, Signature, Source};
use serde_json::{Value, json};

use crate::scripted::Scripted;
use crate::{failure, load, run, sleep, value};

fn using() -> Value {
    json!({"op": "use", "provider": "shop"})
}

/// A `call` line of `shop.METHOD`, with further fields.
fn call(method: &str, plan: &[&str], mut line: Value) -> Value {
    line["op"] = "call".into();
    line["target"] = format!("shop.{method}").into();
    line["args"] = json!({"plan": plan});
    line
}

/// How one call ends (`ok`, its kind, or `InDoubt/CAUSE`), and after how many attempts.
#[track_caller]
fn check(method: &str, plan: &[&str], fields: Value, ending: &str, attempts: usize) {
    let shop = Scripted::default();
    let got = match run(&shop.engine(), &[using(), call(method, plan, fields)]).0 {
        Outcome::Completed(_) => "ok".to_owned(),
        other => match failure(other) {
            doubt if doubt.kind == "InDoubt" => format!("InDoubt/{}", doubt.data.decode::<Failure>().unwrap().kind),
            plain => plain.kind,
        },
    };
    assert_eq!((&*got, shop.attempts().len()), (ending, attempts));
}

fn retrying() -> Value {
    json!({"retry": {"attempts": 3, "backoff_ms": 1}, "timeout_ms": 5})
}

#[test]
fn values_cross_exactly() {
    let text = r#"{"op":"use","provider":"shop"}
        {"op":"call","target":"shop.read","args":{"plan":["ok"],"echo":"$input"},"bind":"r","unwrap":true}
        {"op":"return","value":"$r"}"#;
    let input = Json::parse(r#"{"z":123456789012345678901234567890,"a":[2.0,1.5777777777770001,"é\n"]}"#).unwrap();
    let program = Scripted::default().engine().load(Source::new("echo", text)).unwrap();
    assert_eq!(program.run(&input, drop).unwrap(), Outcome::Completed(input));
}

#[test]
fn a_read_is_repeated_while_its_failure_is_transient() {
    check("read", &["network", "hang", "ok"], retrying(), "ok", 3);
    check("read", &["503", "429", "hang"], retrying(), "Timeout", 3);
    check("read", &["404", "ok"], retrying(), "HttpError", 1);
    check("read", &["network", "ok"], json!({}), "NetworkError", 1);
}

#[test]
fn a_write_that_may_have_left_is_in_doubt_and_sent_once() {
    check("write", &["hang", "ok"], retrying(), "InDoubt/Timeout", 1);
    check("write", &["network", "ok"], retrying(), "InDoubt/NetworkError", 1);
    check("write", &["panic", "ok"], retrying(), "InDoubt/InternalError", 1);
}

#[test]
fn a_write_that_surely_did_not_happen_is_repeated() {
    check("write", &["unsent hang", "unsent network", "ok"], retrying(), "ok", 3);
    check("write", &["429", "ok"], retrying(), "ok", 2);
    check("write", &["unsent hang"], json!({"timeout_ms": 5}), "Timeout", 1);
}

#[test]
fn a_panic_is_an_internal_error_that_the_program_can_handle() {
    check("write", &["unsent panic"], json!({}), "InternalError", 1);
    let lines = [using(), call("read", &["panic"], json!({"bind": "r"})), json!({"op": "return", "value": "$r.Error"})];
    let error = value(run(&Scripted::default().engine(), &lines).0);
    assert_eq!(error["Kind"], "InternalError");
    assert_eq!(error["Message"], "the provider of shop.read panicked: out of read");
}

#[test]
fn an_answer_that_is_no_value_fails_the_call() {
    check("read", &["infinite"], json!({}), "ParseError", 1);
}

#[test]
fn repeats_of_a_write_share_a_key_that_no_other_write_has() {
    let mut fields = retrying();
    fields["idempotent"] = true.into();
    let shop = Scripted::default();
    let lines = [using(), call("write", &["hang", "network", "ok"], fields), call("write", &["ok"], json!({}))];
    let program = load(&shop.engine(), &lines);
    for _ in 0..2 {
        value(program.run(&Json::null(), drop).unwrap());
    }
    let keys: Vec<_> = shop.attempts().iter().map(|attempt| attempt.key.to_string()).collect();
    let first_use: Vec<_> = keys.iter().map(|key| keys.iter().position(|other| other == key).unwrap()).collect();
    assert_eq!(first_use, [0, 0, 0, 3, 4, 4, 4, 7]);
}

#[test]
fn cancellation_aborts_a_read_but_awaits_a_write() {
    let shop = Scripted::default();
    let branches = json!([
        [call("read", &["hang"], json!({}))],
        [call("write", &["slow"], json!({})), call("write", &["ok"], json!({}))],
        [call("read", &["404"], json!({}))],
    ]);
    let (outcome, _) = run(&shop.engine(), &[using(), json!({"op": "parallel", "branches": branches})]);
    assert_eq!(failure(outcome).kind, "HttpError");
    assert_eq!(shop.attempts().iter().map(|attempt| attempt.finished).collect::<Vec<_>>(), [false, true, true]);
}

#[test]
fn a_write_in_a_def_that_times_out_is_awaited_and_in_doubt() {
    let shop = Scripted::default();
    let body = [call("write", &["slow"], json!({})), sleep(1e9)];
    let def = json!({"op": "def", "name": "pay", "@hint": {"intent": "Pay."}, "body": body});
    let (outcome, _) =
        run(&shop.engine(), &[using(), def, json!({"op": "call", "target": "local.pay", "timeout_ms": 1})]);
    assert_eq!(failure(outcome).kind, "InDoubt");
    assert!(shop.attempts()[0].finished);
}

#[test]
fn a_limit_does_not_cut_a_write_short() {
    let shop = Scripted::default();
    let limits = Limits { steps: Some(10_000), ..Limits::default() };
    let engine = Engine::builder().provider(shop.clone()).unwrap().limits(limits).build();
    let branches = json!([[call("write", &["slow"], json!({}))], [{"op": "while", "cond": true, "body": []}]]);
    let (outcome, _) = run(&engine, &[using(), json!({"op": "parallel", "branches": branches})]);
    assert!(matches!(outcome, Outcome::Failed(failed) if failed.limit == Some(Limit::Steps)));
    assert!(shop.attempts()[0].finished);
}

#[test]
fn a_fiber_that_polls_the_clock_does_not_starve_a_call() {
    let fetch = json!({"op": "def", "name": "fetch", "@hint": {"intent": "Fetch."}, "body": [call("read", &["slow"], json!({}))]});
    let spin = json!({"op": "def", "name": "spin", "@hint": {"intent": "Spin."}, "body": [
        {"op": "while", "cond": true, "body": [{"op": "call", "target": "core.now"}]}]});
    let spawn = |name: &str| json!({"op": "call", "target": "task.spawn", "args": {"fn": format!("local.{name}")}, "bind": name, "unwrap": true});
    let race = json!({"op": "call", "target": "task.race", "args": {"tokens": ["$spin", "$fetch"]}});
    let (outcome, _) = run(&Scripted::default().engine(), &[using(), fetch, spin, spawn("spin"), spawn("fetch"), race]);
    assert_eq!(value(outcome), Value::Null);
}

#[test]
fn a_checkpoint_that_stops_lets_calls_in_flight_end_first() {
    let shop = Scripted::default();
    let stop = json!({"op": "call", "target": "core.checkpoint", "args": {"stop": true}});
    let branches = json!([[call("write", &["slow"], json!({})), call("write", &["ok"], json!({}))], [stop]]);
    let program = load(&shop.engine(), &[using(), json!({"op": "parallel", "branches": branches})]);
    let mut run = program.start(&Json::null()).unwrap();
    assert!(matches!(run.proceed(drop), Outcome::Suspended(_)));
    assert_eq!(shop.attempts().iter().map(|attempt| attempt.finished).collect::<Vec<_>>(), [true]);
    value(run.proceed(drop));
    assert_eq!(shop.attempts().len(), 2);
}

#[tokio::test]
async fn a_run_can_be_a_task() {
    let shop = Scripted::default();
    let program = load(&shop.engine(), &[using(), sleep(1.0), call("read", &["network", "ok"], retrying())]);
    let task = tokio::spawn(async move { program.run_async(&Json::null(), drop).await });
    value(task.await.unwrap().unwrap());
    assert_eq!(shop.attempts().len(), 2);
}

#[test]
fn a_provider_that_cannot_work_is_refused() {
    struct Declares(&'static str, Vec<Signature>);
    impl Provider for Declares {
        fn namespace(&self) -> &str {
            self.0
        }
        fn methods(&self) -> Vec<Signature> {
            self.1.clone()
        }
        async fn call(&self, call: &Call) -> Result<Json, Failure> {
            call.reply(&())
        }
    }
    let method = |declaration| Signature::new(declaration, "Does it.").unwrap();
    let refusal = |namespace, methods| {
        Engine::builder().provider(Scripted::default()).unwrap().provider(Declares(namespace, methods)).err().unwrap()
    };
    assert_eq!(refusal("core", vec![]), BadProvider::NamespaceTaken("core".into()));
    assert_eq!(refusal("shop", vec![]), BadProvider::NamespaceTaken("shop".into()));
    assert!(matches!(refusal("a", vec![method("b.f() -> any")]), BadProvider::OutsideNamespace { .. }));
    assert_eq!(refusal("a", vec![method("a.f() -> any"); 2]), BadProvider::RepeatedMethod("a.f".into()));
    assert!(matches!(refusal("a", vec![method("a.f(x: strng) -> any")]), BadProvider::UnknownType { .. }));
    assert_eq!(refusal("a", vec![method("a.f(fn: fn) -> any")]), BadProvider::TakesFn("a.f".into()));
    assert_eq!(refusal("a", vec![method("a.f() -> any").effect(Effect::Pure)]), BadProvider::NotAnEffect("a.f".into()));
}

#[test]
fn a_lazy_provider_is_built_only_when_a_program_names_it() {
    let (built, builds) = std::sync::mpsc::channel();
    let build = move || Ok(Scripted::default()).inspect(|_| built.send(()).unwrap());
    let engine = Engine::builder().lazy_provider("shop", build).unwrap().build();
    load(&engine, &[sleep(0.0)]);
    assert!(builds.try_recv().is_err());
    value(run(&engine, &[using(), call("read", &["ok"], json!({}))]).0);
    assert_eq!(builds.try_iter().count(), 1);
}
