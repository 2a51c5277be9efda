//! Closures as methods.

use std::sync::atomic::{AtomicU32, Ordering};
use std::sync::{Arc, Mutex, mpsc};
use std::time::Duration;

use llmol::{BadProvider, CallError, Config, Engine, Failure, Json, Method, Mocks, Outcome, Signature, Standard};
use serde::Deserialize;
use serde_json::{Value, json};

use crate::{failure, load, run, value};

fn engine(methods: impl IntoIterator<Item = Method>) -> Engine {
    methods.into_iter().try_fold(Engine::builder(), |builder, method| builder.method(method)).unwrap().build()
}

/// A program that returns the value of this one call.
fn calling(target: &str, args: Value) -> [Value; 3] {
    [
        json!({"op": "use", "provider": "t"}),
        json!({"op": "call", "target": target, "args": args, "bind": "it", "unwrap": true}),
        json!({"op": "return", "value": "$it"}),
    ]
}

#[test]
fn arguments_arrive_by_name_with_their_defaults() {
    #[derive(Deserialize)]
    struct Point {
        x: i64,
    }
    let show = |at: Point, id: Json, times: u8, note: Option<String>| Ok(format!("{} {id} {times} {note:?}", at.x));
    let declaration = "t.show(at: {x: int}, id: int, times: int = 2, note?: string) -> string";
    let engine = engine([Method::new(declaration, "Shows.", show), Method::new("t.one() -> int", "One.", || Ok(1))]);
    let shown = |args| value(run(&engine, &calling("t.show", args)).0);

    assert_eq!(shown(json!({"id": "${pow(10, 30)}", "at": {"x": 1}})), format!("1 1{} 2 None", "0".repeat(30)));
    assert_eq!(shown(json!("${{note: 'é', times: 3, id: 7, at: {x: -1}}}")), "-1 7 3 Some(\"é\")");
    assert_eq!(value(run(&engine, &calling("t.one", json!({}))).0), 1);

    let unfit = failure(run(&engine, &calling("t.show", json!({"at": {"x": 1}, "id": 1, "times": 300}))).0);
    let why = "InvalidArgument: t.show cannot use its argument `times`: invalid value: integer `300`, expected u8";
    assert_eq!(unfit.to_string(), why);
}

#[test]
fn a_method_that_cannot_work_is_refused_when_it_is_added() {
    let why = |declaration, hint| {
        let builder = Engine::builder().method(Method::new("t.first(n: int) -> int", "First.", |n: u8| Ok(n)));
        builder.unwrap().method(Method::new(declaration, hint, |n: u8| Ok(n))).err().unwrap()
    };
    assert!(why("t.f(n: int) -> int", " ").to_string().contains("its hint is empty"));
    assert!(matches!(why("t.f() -> int", "F."), BadProvider::WrongArity { declared: 0, taken: 1, .. }));
    assert!(matches!(why("t.f(n: integer) -> int", "F."), BadProvider::UnknownType { .. }));
    assert_eq!(why("t.first(n: int) -> int", "F."), BadProvider::RepeatedMethod("t.first".into()));
    assert_eq!(why("core.f(n: int) -> int", "F."), BadProvider::NamespaceTaken("core".into()));
}

#[test]
fn a_write_that_panics_or_loses_its_connection_is_in_doubt() {
    let lost = || Err::<(), _>(Failure::new("NetworkError", "lost"));
    let broken = || -> Result<(), Failure> { panic!("broken") };
    let engine = engine([
        Method::new("t.lost() -> null", "Fails.", lost),
        Method::new("t.lost_read() -> null", "Fails.", lost).read(),
        Method::new("t.broken() -> null", "Panics.", broken),
        Method::new("t.broken_read() -> null", "Panics.", broken).read(),
    ]);
    let kinds = ["t.lost", "t.lost_read", "t.broken", "t.broken_read"]
        .map(|target| failure(run(&engine, &calling(target, json!({}))).0).kind);
    assert_eq!(kinds, ["InDoubt", "NetworkError", "InDoubt", "InternalError"]);
}

#[test]
fn async_methods_overlap_and_time_out() {
    let both = Arc::new(tokio::sync::Barrier::new(2));
    let meet = Method::new_async("t.meet(n: int) -> int", "Waits for another call.", move |n: u8| {
        let both = both.clone();
        async move { Ok((both.wait().await, n * 2).1) }
    });
    let engine = engine([meet.read()]);
    let together = calling("flow.map", json!({"items": [1, 2], "fn": "t.meet", "concurrency": 2}));
    assert_eq!(value(run(&engine, &together).0), json!([2, 4]));

    let mut alone = calling("t.meet", json!({"n": 1}));
    alone[1]["timeout_ms"] = 5.into();
    assert_eq!(failure(run(&engine, &alone).0).kind, "Timeout");
}

#[tokio::test]
async fn a_plain_method_needs_no_runtime_and_so_works_inside_one() {
    let program = load(&engine([Method::new("t.one() -> int", "One.", || Ok(1))]), &calling("t.one", json!({})));
    assert_eq!((program.call::<u8>(&()).unwrap(), program.call_async::<u8>(&()).await.unwrap()), (1, 1));
    assert!(matches!(program.call::<String>(&()), Err(CallError::Result(_))));
}

#[test]
fn cancelling_a_run_spares_the_calls_that_have_not_begun() {
    let (handles, handle) = mpsc::channel::<llmol::StopHandle>();
    let (handle, calls) = (Mutex::new(handle), Arc::new(AtomicU32::new(0)));
    let counted = calls.clone();
    let cancel = Method::new("t.cancel(n: int) -> null", "Cancels its run.", move |_: u8| {
        counted.fetch_add(1, Ordering::Relaxed);
        handle.lock().unwrap().try_iter().for_each(|run| run.cancel());
        Ok(())
    });
    let lines = calling("flow.map", json!({"items": [1, 2, 3], "fn": "t.cancel", "concurrency": 3}));
    let mut run = load(&engine([cancel]), &lines).start(&Json::null()).unwrap();
    handles.send(run.stop_handle()).unwrap();

    let Outcome::Failed(failed) = run.proceed(drop) else { panic!("it was cancelled") };
    assert_eq!((&*failed.error.kind, failed.limit, calls.load(Ordering::Relaxed)), ("Cancelled", None, 1));
}

#[test]
fn a_job_records_a_plain_method_and_mocks_stand_in_for_one() {
    let key = || {
        Method::untyped(Signature::new("t.key() -> string", "Its key.").unwrap(), |call| {
            call.reply(&call.key().to_string())
        })
    };
    let (lines, folder) = (calling("t.key", json!({})), tempfile::tempdir().unwrap());
    let (real, path) = (engine([key()]), folder.path().join("job"));
    let first = load(&real, &lines).start_job(&path, &Json::null()).unwrap().proceed(drop).unwrap();
    assert_eq!(Engine::default().replay(&path, drop).unwrap().0, first);

    let mocks = Mocks::parse(r#"{"target":"t.key","value":"canned"}"#).unwrap();
    let dry = Engine::builder().method(key()).unwrap().mocks(mocks).unwrap().build();
    assert_eq!(value(run(&dry, &lines).0), "canned");
}

#[test]
fn a_run_is_paused_while_it_computes_sleeps_or_calls() {
    let never = Method::new_async("t.never() -> null", "Never answers.", std::future::pending::<Result<(), Failure>>);
    let limits = llmol::Limits { steps: None, ..Default::default() };
    let engine = Engine::builder().method(never).unwrap().limits(limits).build();
    let endless = json!({"op": "while", "cond": true, "body": []});
    for lines in [&[endless][..], &[crate::sleep(1e9)], &calling("t.never", json!({}))] {
        let mut run = load(&engine, lines).start(&Json::null()).unwrap();
        assert_eq!(run.proceed_for(Duration::from_millis(2), drop), None);
        run.stop_handle().cancel();
        assert_eq!(failure(run.proceed(drop)).kind, "Cancelled");
    }
}

#[test]
fn standard_providers_are_opted_in_or_out() {
    let offered = |config: Config| {
        let engine = Engine::builder().standard_providers(&config).unwrap().build();
        Vec::from_iter(engine.catalogue().namespaces()).join(" ")
    };
    assert_eq!(offered(Config::default().without(Standard::Python).without(Standard::CSharp)), "fs http llm");
    assert_eq!(offered(Config::default().only([Standard::Fs, Standard::Fs])), "fs");
    assert_eq!(offered(Config::parse("providers = ['csharp']").unwrap()), "csharp");
}
