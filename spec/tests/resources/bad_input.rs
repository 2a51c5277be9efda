//! No program or data overflows the native stack, aborts the process or outlasts its limits.

use llmol::{Engine, Failed, Json, Limit, Limits, Outcome, Source};
use serde_json::{Value, json};

use crate::{attempt, code, def, give, mutable, repeat, run, set};

const TIGHT: Limits = Limits { steps: Some(200_000), memory: 16 << 20, depth: 1000 };
const DEEP: usize = 500_000;

#[track_caller]
fn limit_reached(statements: &[Value], input: &str, limits: Limits) -> Limit {
    match run(statements, input, limits).0 {
        Outcome::Failed(failed) if failed.error.kind == "LimitExceeded" => failed.limit.unwrap(),
        other => panic!("{} ended with {other:.200?}", json!(statements)),
    }
}

#[track_caller]
fn value_of(statements: &[Value], input: &str, limits: Limits) -> Json {
    match run(statements, input, limits).0 {
        Outcome::Completed(value) => value,
        other => panic!("{} ended with {other:?}", json!(statements)),
    }
}

fn forever(body: &[Value]) -> Value {
    json!({"op": "while", "cond": true, "body": body})
}

fn print(expression: &str) -> Value {
    json!({"op": "call", "target": "core.print", "args": {"value": code(expression)}})
}

#[test]
fn an_endless_loop_reaches_the_step_limit_wherever_it_runs() {
    let spin = def("spin", json!([]), &[forever(&[])]);
    for statement in [
        forever(&[]),
        forever(&[json!({"op": "call", "target": "flow.continue"})]),
        attempt(&[forever(&[])]),
        json!({"op": "for", "var": "i", "in": "range(1000000000000000)", "body": []}),
        json!({"op": "parallel", "branches": [[forever(&[])], []]}),
        json!({"op": "call", "target": "task.spawn", "args": {"fn": "local.spin"}}),
        json!({"op": "call", "target": "local.spin", "timeout_ms": 1, "retry": {"attempts": 3}}),
        json!({"op": "while", "cond": false, "@invariant": "local.spin()", "body": []}),
    ] {
        assert_eq!(limit_reached(&[spin.clone(), statement], "null", TIGHT), Limit::Steps);
    }
}

#[test]
fn endless_recursion_reaches_the_depth_limit() {
    for call in ["1 + local.down(n)", "map([n], 'local.down')", "sort_by([n], m => local.down(m))"] {
        let program = [def("down", json!(["n"]), &[attempt(&[give(call)])]), give("local.down(0)")];
        assert_eq!(limit_reached(&program, "null", TIGHT), Limit::Depth);
    }
}

#[test]
fn recursion_through_fibers_reaches_a_limit() {
    let again = json!({"op": "call", "target": "local.down"});
    let spawn = json!({"op": "call", "target": "task.spawn", "args": {"fn": "local.down"}});
    let timed = json!({"op": "call", "target": "local.down", "timeout_ms": 600_000});
    for body in [vec![json!({"op": "parallel", "branches": [[again]]})], vec![spawn.clone(), spawn], vec![timed]] {
        limit_reached(&[def("down", json!([]), &body), again.clone()], "null", TIGHT);
    }
}

#[test]
fn recursion_within_the_depth_limit_needs_no_native_stack() {
    let program = [def("down", json!(["n"]), &[give("n == 0 ? 0 : 1 + local.down(n - 1)")]), give("local.down(input)")];
    let limits = Limits { depth: 1_000_000, ..Limits::default() };
    assert_eq!(value_of(&program, "500000", limits).text(), "500000");
}

#[test]
fn endless_growth_reaches_the_memory_limit() {
    let limits = Limits { steps: None, memory: 1 << 20, ..TIGHT };
    for (start, grown) in [
        ("[]", "push(x, 1)"),
        ("[]", "[x]"),
        ("[1]", "x + x"),
        ("'a'", "x + x"),
        ("{}", "set(x, str(len(x)), 1)"),
        ("'a'", "json_stringify([x, x])"),
    ] {
        let program = [mutable("x", start), attempt(&[forever(&[set("x", grown)])])];
        assert_eq!(limit_reached(&program, "null", limits), Limit::Memory, "{grown}");
    }
}

#[test]
fn memory_that_is_freed_can_be_used_again() {
    let garbage = set("x", "[repeat('a', 10000 + i), range(1000), {[str(i)]: pow(7, 500 + i)}]");
    let limits = Limits { steps: None, memory: 1 << 20, ..TIGHT };
    assert!(value_of(&[repeat(&[garbage])], "1000", limits).is_null());
}

/// Binds `a` and `b` to equal values that share nothing, by applying `wrap` to `#` as often as the input says.
fn twins(wrap: &str, then: &[Value]) -> Vec<Value> {
    let grow = repeat(&[set("a", &wrap.replace('#', "a")), set("b", &wrap.replace('#', "b"))]);
    [&[mutable("a", "[]"), mutable("b", "[]"), grow], then].concat()
}

#[test]
fn deep_arrays_are_built_compared_printed_and_dropped() {
    let facts = set("facts", "[a == b, a < b, a < [b], len(str(a)), len(unique([a, b])), contains([a], b)]");
    let program = twins("[#]", &[print("a"), facts, set("a", "null"), give("[facts, b]")]);
    let text = format!("{}{}", "[".repeat(DEEP + 1), "]".repeat(DEEP + 1));
    let expected = format!("[[true,false,true,{},1,true],{text}]", text.len());
    assert!(value_of(&program, &DEEP.to_string(), Limits::default()).text() == expected);
}

#[test]
fn deep_objects_are_built_compared_checked_and_dropped() {
    let chain = json!({"op": "let", "name": "Chain", "value": "{next: Chain}|array"});
    let check = json!({"op": "let", "name": "c", "@type": "Chain", "value": "$a"});
    let program = twins("{next: #}", &[chain, check, give("[c == b, len(json_stringify(b))]")]);
    let expected = format!("[true,{}]", DEEP * r#"{"next":}"#.len() + 2);
    assert_eq!(value_of(&program, &DEEP.to_string(), Limits::default()).text(), expected);
}

#[test]
fn deep_json_text_is_read_or_refused() {
    let program = [attempt(&[give("len(json_parse(repeat('[', input) + repeat(']', input)))")])];
    assert!(["1", r#""caught""#].contains(&value_of(&program, &DEEP.to_string(), Limits::default()).text()));
}

#[test]
fn a_value_doubled_by_sharing_is_cheap_to_hold() {
    assert_eq!(value_of(&twins("[#, #]", &[give("len(a[0][1]) + len(b)")]), "80", TIGHT).text(), "4");
}

#[test]
fn spelling_out_a_value_doubled_by_sharing_reaches_a_limit() {
    let walks = ["a", "str(a)", "json_stringify(a, 2)", "join(a)"];
    let raise = json!({"op": "raise", "kind": "Big", "data": "$a"});
    let emit = json!({"op": "call", "target": "events.emit", "args": {"name": "big", "data": "$a"}});
    for statement in walks.map(give).into_iter().chain([print("a"), raise, emit]) {
        limit_reached(&twins("[#, #]", &[statement]), "80", TIGHT);
    }
}

#[test]
fn comparing_values_doubled_by_sharing_gives_the_answer_or_reaches_a_limit() {
    for truth in ["a == b", "a <= b", "len(unique([a, b])) == 1", "len(sort([a, b])) == 2", "contains([a], b)"] {
        match run(&twins("[#, #]", &[give(truth)]), "80", TIGHT).0 {
            Outcome::Completed(value) => assert_eq!(value.text(), "true", "{truth}"),
            other => assert!(matches!(other, Outcome::Failed(Failed { limit: Some(_), .. })), "{truth}: {other:?}"),
        }
    }
}

#[test]
fn a_broken_contract_does_not_spell_out_a_value_doubled_by_sharing() {
    let check = json!({"op": "let", "name": "c", "@type": "array<int>", "value": "$a"});
    let Outcome::Failed(failed) = run(&twins("[#, #]", &[check]), "80", TIGHT).0 else { panic!("it passed") };
    assert!(failed.error.message.len() < 1000, "{failed}");
}

#[test]
fn a_huge_result_is_refused_before_it_is_built() {
    for size in ["1000000000000", "9223372036854775807", "1000000000000000000000000000000"] {
        for huge in [
            "pow(3, input)",
            "shl(1, input)",
            "repeat('ab', input)",
            "repeat([1, 2], input)",
            "pad_start('a', input)",
            "pad_end('a', input, 'é')",
            "len(push(range(input), 0))",
            "range(input, -input, -1)",
        ] {
            limit_reached(&[attempt(&[give(huge)])], size, Limits::default());
        }
    }
}

#[test]
fn a_huge_constant_does_not_hold_up_the_load() {
    for huge in ["pow(3, 1000000000000)", "repeat('ab', 1000000000000)", "range(1000000000000)"] {
        limit_reached(
            &[set("HUGE", huge), def("read", json!([]), &[give("HUGE")]), give("local.read()")],
            "null",
            TIGHT,
        );
    }
}

#[test]
fn repeated_squaring_reaches_a_limit() {
    limit_reached(&[mutable("n", "3"), forever(&[set("n", "n * n")])], "null", TIGHT);
}

#[test]
fn deep_source_is_refused() {
    let nest = |open: &str, inner: &str, close: &str| format!("{}{inner}{}", open.repeat(DEEP), close.repeat(DEEP));
    let expressions = [nest("(", "1", ")"), nest("[", "", "]"), nest("!", "1", ""), nest("abs(", "1", ")")];
    let others = [
        format!(r#"{{"op":"return","value":{}}}"#, nest("[", "", "]")),
        format!(r#"{{"op":"let","name":"a","value":[],"@type":"{}"}}"#, nest("array<", "int", ">")),
        nest(r#"{"op":"if","cond":true,"then":["#, "", "]}"),
    ];
    for text in expressions.map(|expression| give(&expression).to_string()).into_iter().chain(others) {
        let report = Engine::default().validate(Source::new("deep.jsonl", &text));
        assert!(!report.is_valid(), "{}", &text[..80]);
    }
}

#[test]
fn a_long_chain_of_operators_is_run_or_refused() {
    for link in [" + input", " && input", " ?? input", " ? 1 : input", ".a", "[0]"] {
        let text = give(&format!("input{}", link.repeat(100_000))).to_string();
        match Engine::default().load(Source::new("long.jsonl", text)) {
            Ok(program) => drop(program.run(&Json::parse("0").unwrap(), |_| {}).unwrap()),
            Err(report) => assert_eq!(report.diagnostics().len(), 1, "{link}"),
        }
    }
}
