//! Entries, one after another.

use llmol::{Engine, Json, Outcome, Session};

use crate::collect_prints;

/// Each line is an entry, then ` => ` and its prints and value, failure kind or diagnostic.
#[track_caller]
fn check(transcript: &str) {
    let mut session = Session::new(Engine::default(), Json::parse("7").unwrap()).unwrap();
    for line in transcript.trim().lines() {
        let (entry, expected) = line.rsplit_once(" => ").unwrap();
        let mut said = Vec::new();
        let last = match session.enter(&format!("{entry}\n"), collect_prints(&mut said)) {
            Ok(None) => "nothing".to_owned(),
            Ok(Some((Outcome::Completed(value), _))) => value.to_string(),
            Ok(Some((Outcome::Failed(failed), _))) => format!("{} at {}", failed.error.kind, failed.trace[0].line),
            Ok(Some((Outcome::Suspended(_), _))) => "suspended".to_owned(),
            Err(report) => format!("{} at {}", report.diagnostics()[0].code, report.diagnostics()[0].line),
        };
        said.push(last);
        assert_eq!(said.join(" "), expected, "{entry}");
    }
}

#[test]
fn names_keep_their_values_mutability_and_types() {
    check(
        r#"
        {"op":"let","name":"xs","value":[1],"mut":true,"@type":"array<int>"} => null
        {"op":"let","name":"n","value":"$input + pow(10, 30)"} => null
        // a comment => nothing
        {"op":"for","var":"i","in":[2,3],"body":[{"op":"let","name":"xs","value":"${push($xs, $i)}"}]} => null
        {all: xs, n: $n, text: '$${x}', half: 7 // 2} => {"all":[1,2,3],"n":1000000000000000000000000000007,"text":"$${x}","half":3}
        {"op":"let","name":"n","value":0} => ImmutableAssignment at 6
        {"op":"let","name":"xs[0]","value":"${str($input)}"} => ContractViolation at 7
        i => UnknownName at 8
        {"op":"if","cond":"n > 0","then":[{"op":"let","name":"s","value":"$${n}"}],"else":[{"op":"let","name":"s","value":""}]} => null
        [s, xs, input] => ["${n}",[1,2,3],7]
        "#,
    );
}

#[test]
fn an_effect_happens_once() {
    check(
        r#"
        {"op":"call","target":"core.print","args":{"value":"hi"}} => hi null
        {"op":"call","target":"core.uuid","bind":"r"} => null
        {"op":"let","name":"first","value":"${r.IsSuccess ? r.Value : null}"} => null
        first == r.Value => true
        "#,
    );
}

#[test]
fn defs_see_constants_and_can_be_replaced() {
    check(
        r#"
        {"op":"let","name":"K","value":10} => null
        {"op":"def","name":"f","params":["x"],"@hint":{"intent":"F."},"body":[{"op":"return","value":"$K // $x"}]} => null
        local.f(2) => 5
        local.f(0) => DivideByZero at 2
        {"op":"def","name":"f","params":["x"],"body":[]} => MissingHint at 5
        local.f(5) => 2
        {"op":"def","name":"f","params":["x"],"@hint":{"intent":"F."},"body":[{"op":"return","value":"$K * $x"}]} => null
        ${local.f(5)} => 50
        "#,
    );
}

#[test]
fn an_entry_that_does_not_reach_its_end_changes_nothing() {
    check(
        r#"
        {"op":"let","name":"n","value":1,"mut":true} => null
        {"op":"if","cond":true,"then":[{"op":"let","name":"n","value":2},{"op":"raise","kind":"No"}]} => No at 2
        {"op":"let","name":"m","value":"${1 // 0}"} => DivideByZero at 3
        {"op":"call","target":"events.wait","args":{"name":"x"},"bind":"n","unwrap":true} => suspended
        {"op":"let","name":"m","value":"$n"} => null
        m => 1
        "#,
    );
}

#[test]
fn an_entry_ends_where_its_brackets_close() {
    let first = |typed: &'static str| Session::entry_length(typed).map(|length| &typed[..length]);
    assert_eq!(first("1 + 2\n3\n"), Some("1 + 2\n"));
    assert_eq!(first("{\"op\":\"if\", // }\n"), None);
    assert_eq!(first("{\"a\":\"}\\\"\",\n\"b\":1}\nx\n"), Some("{\"a\":\"}\\\"\",\n\"b\":1}\n"));
    assert_eq!(first("{\"a\":1} {\"b\":2}\n"), Some("{\"a\":1} "));
    assert_eq!(first("(7 // 2)\n"), Some("(7 // 2)\n"));
    assert_eq!(first("[1,\n\n2\n"), Some("[1,\n\n"));
}

#[test]
fn an_entry_pays_only_for_the_constants_that_it_reads() {
    let engine = Engine::builder().limits(llmol::Limits { steps: Some(15_000), ..Default::default() }).build();
    let mut session = Session::new(engine, Json::null()).unwrap();
    let constant = |name: &str| format!(r#"{{"op":"let","name":"{name}","value":"${{len(range(10000))}}"}}"#);
    let outcomes = [constant("a"), constant("b"), "b + 1".to_owned()].map(|entry| session.enter(&(entry + "\n"), drop));
    let values = outcomes.map(|outcome| crate::value(outcome.unwrap().unwrap().0));
    assert_eq!(serde_json::json!(values), serde_json::json!([null, null, 10001]));
}
