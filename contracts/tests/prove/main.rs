//! The prover, against a real Z3. In the programs here, each def's tags are the verdict that it must get.

mod operations;

use std::sync::LazyLock;

use llmol_compiler::tree::Checked;
use llmol_compiler::{Catalogue, NoModules, Source};
use llmol_contracts::prove::{Level, NoSolver, Prover, drop_proved_checks};
use serde_json::{Value, json};

static PROVER: LazyLock<Prover> =
    LazyLock::new(|| Prover::find().unwrap_or_else(|why| panic!("{why} {}", NoSolver::FIX)));

fn checked(text: &str) -> Checked {
    let analysis = llmol_compiler::check(Source::new("test.jsonl", text), &Catalogue::default(), &NoModules);
    assert_eq!(analysis.diagnostics, []);
    analysis.checked
}

fn def(name: &str, params: Value, post: &str, body: Value) -> String {
    json!({"op": "def", "name": name, "params": params, "@hint": {"intent": "Test."}, "@post": post, "body": body})
        .to_string()
        + "\n"
}

fn assert_verdicts(text: &str) {
    let checked = checked(text);
    let wrong = checked.defs.iter().zip(PROVER.verify(&checked).defs).filter_map(|(def, report)| {
        let found =
            Vec::from_iter([report.level.to_string()].into_iter().chain(report.total.then(|| "total".to_owned())));
        (def.hint.decode::<Value>().unwrap()["tags"] != json!(found))
            .then(|| format!("{}: {}", def.name, json!(report)))
    });
    assert_eq!(Vec::from_iter(wrong).join("\n"), "");
}

#[test]
fn loops_without_invariants() {
    assert_verdicts(include_str!("loops.jsonl"));
}

#[test]
fn values_calls_and_traps() {
    assert_verdicts(include_str!("values.jsonl"));
}

#[test]
fn a_hundred_ifs_in_a_row() {
    let step = |at| json!({"op": "if", "cond": format!("xs[{at}] ?? false"), "then": [{"op": "let", "name": "n", "value": "$n + 1"}]});
    let mut body = vec![json!({"op": "let", "name": "n", "value": 0, "mut": true})];
    body.extend((0..100).map(step).chain([json!({"op": "return", "value": "$n"})]));
    let params = json!([{"name": "xs", "@type": "array<bool>"}]);
    let text =
        def("right", params.clone(), "result <= 100", json!(body)) + &def("wrong", params, "result < 100", json!(body));
    let levels = PROVER.verify(&checked(&text)).defs.into_iter().map(|def| def.level);
    assert_eq!(Vec::from_iter(levels), [Level::Verified, Level::Refuted]);
}

#[test]
fn only_proved_checks_are_dropped() {
    let guarded = |name: &str, value: &str| {
        let params = json!([{"name": "n", "@type": "int"}]);
        def(name, params, "result > 0", json!([{"op": "return", "value": value}]))
            .replace("\"@post\"", "\"@pre\":\"n > 0\",\"@post\"")
    };
    let defs = [("inner", "$n"), ("outer", "${local.inner(n)}"), ("shared", "$n"), ("wrong", "${local.shared(n - 1)}")];
    let mut checked = checked(
        &(defs.map(|(name, value)| guarded(name, value)).concat()
            + r#"{"op":"return","value":"${local.outer(input)}"}"#),
    );
    let report = PROVER.verify(&checked);
    drop_proved_checks(&mut checked, &report);
    let left = checked.defs.iter().map(|def| (def.pre.len(), def.post.len()));
    assert_eq!(Vec::from_iter(left), [(0, 0), (1, 0), (1, 0), (1, 1)]);
}
