//! A run that begins in the place of an earlier one can tell nothing of it.

use llmol::{Engine, Json, Method, Outcome, Signature};
use serde_json::{Value, json};

use crate::{load, value};

#[test]
fn each_run_has_its_own_input_constants_and_steps() {
    let body = [json!({"op": "return", "value": "${input.n * TABLE[i % 3] % MOD}"})];
    let statements = [
        json!({"op": "let", "name": "TABLE", "value": "${map(range(3), i => i + 1)}"}),
        json!({"op": "let", "name": "MOD", "value": "${pow(10, 3) + len(TABLE)}"}),
        json!({"op": "def", "name": "part", "params": ["i"], "@hint": {"intent": "A part."}, "body": body}),
        json!({"op": "let", "name": "rows", "@type": "array<array<int>>", "value": [[1, 2], [3]]}),
        json!({"op": "return", "value": "${sum(map(range(input.count), i => local.part(i))) + len(rows)}"}),
    ];
    let [reused, first] = [(); 2].map(|()| load(&Engine::default(), &statements));
    for round in 0..1500 {
        let n = [json!(round), json!(0.5), json!("x"), json!(i64::MAX)]
            [if round % 50 < 47 { 0 } else { round % 50 - 46 }]
        .clone();
        let input = Json::from(json!({"n": n, "count": round % 400}));
        let [mut again, mut fresh] = [&reused, &first].map(|program| program.start(&input).unwrap());
        assert_eq!((again.proceed(drop), again.steps()), (fresh.proceed(drop), fresh.steps()), "{input}");
        reused.recycle(again);
    }
}

#[test]
fn an_old_stop_handle_reaches_no_later_run() {
    let program = load(&Engine::default(), &[json!({"op": "return", "value": "${sum(range(input))}"})]);
    let mut run = program.start(&json!(3).into()).unwrap();
    let (stop, _) = (run.stop_handle(), run.proceed(drop));
    program.recycle(run);
    let mut next = program.start(&json!(4).into()).unwrap();
    stop.cancel();
    assert_eq!(value(next.proceed(drop)), 6);
}

#[test]
fn a_saved_run_holds_no_key_of_an_earlier_input() {
    let wait = json!({"op": "call", "target": "events.wait", "args": {"name": "go"}});
    let statements = [
        json!({"op": "if", "cond": "has(input, 'waits')", "then": [wait]}),
        json!({"op": "return", "value": "$input"}),
    ];
    let program = load(&Engine::default(), &statements);
    program.call::<Value>(&json!({"patient-4711": {"shared": 1}})).unwrap();
    let input = json!({"waits": {"shared": 2}});
    let mut run = program.start(&input.clone().into()).unwrap();
    let Outcome::Suspended(waits) = run.proceed(drop) else { panic!("it waits") };
    let bytes = run.save().unwrap();
    assert!(!String::from_utf8_lossy(&bytes).contains("patient"));
    let mut run = program.restore(&bytes).unwrap();
    run.answer(waits[0].id, Json::null()).unwrap();
    assert_eq!(value(run.proceed(drop)), input);
}

#[test]
fn each_run_has_idempotency_keys_of_its_own() {
    let signature = Signature::new("t.key() -> string", "Its key.").unwrap();
    let engine = Engine::builder().method(Method::untyped(signature, |call| call.reply(&call.key().to_string())));
    let statements = [
        json!({"op": "use", "provider": "t"}),
        json!({"op": "call", "target": "t.key", "bind": "key", "unwrap": true}),
        json!({"op": "return", "value": "$key"}),
    ];
    let program = load(&engine.unwrap().build(), &statements);
    assert_ne!(program.call::<String>(&()).unwrap(), program.call::<String>(&()).unwrap());
}

#[test]
fn a_key_that_an_earlier_run_had_costs_the_same_steps() {
    let statements = [
        json!({"op": "let", "name": "key", "value": "${repeat(input, 4000)}"}),
        json!({"op": "let", "name": "n", "value": "${len(set({a: 1}, key, 1))}"}),
        json!({"op": "return", "value": "${n + len(key + 'y')}"}),
    ];
    let program = load(&Engine::default(), &statements);
    let steps = [(); 2].map(|()| {
        let mut run = program.start(&json!("k").into()).unwrap();
        assert_eq!(value(run.proceed(drop)), 4003);
        let steps = run.steps();
        program.recycle(run);
        steps
    });
    assert_eq!(steps[0], steps[1]);
}
