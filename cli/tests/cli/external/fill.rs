//! `llmol fill`, with a loopback server for its model.

use std::fs;

use serde_json::json;

use super::Bench;
use super::model::{Model, saying};
use crate::{Ran, finish};

const PROGRAM: &str = r#"{"op":"def","name":"positive","params":[{"name":"n","@type":"int"}],"@hint":{"intent":"Above zero."},
  "@post":"result > 0","body":[{"op":"return","value":"${local.size(n) + ?margin}"}]}
{"op":"def","name":"size","params":[{"name":"n","@type":"int"}],"@type":"int","@hint":{"intent":"No sign."},
  "@post":"result >= 0","body":"?size"}
"#;

fn fill(model: &Model, flags: &[&str]) -> (Ran, Bench) {
    let bench = Bench::ungranted("llm").env("LLMOL_LLM_ENDPOINT", &model.url).flags(flags);
    fs::write(bench.path("p.jsonl"), PROGRAM).unwrap();
    let ran = finish(bench.command(&["fill", "p.jsonl"]).spawn().unwrap(), "");
    assert!(!bench.path(".p.jsonl.checkouts").exists());
    (ran, bench)
}

#[test]
fn callees_come_first_and_counterexamples_go_back() {
    let fenced = "Like so:\n```jsonl\n{\"op\":\"return\",\"value\":\"${abs(n)}\"}\n```";
    let model =
        Model::replying([r#"[{"op":"return","value":"$n"}]"#, fenced, r#"{"fill":"oops"}"#, "2 - 1"].map(saying));
    let (ran, bench) = fill(&model, &["--require-proof"]);
    let story = ran.lines().into_iter().map(|line| format!("{} {}", line["hole"], line["status"]).replace('"', ""));
    assert_eq!(
        Vec::from_iter(story),
        ["size rejected", "size applied", "margin rejected", "margin applied", "null filled"]
    );
    assert_eq!((ran.exit, &ran.last()["tokens"]), (0, &json!(160)));

    let said = |request: usize, turn: usize, bodies: &[serde_json::Value]| {
        bodies[request]["messages"][turn]["content"].to_string()
    };
    let bodies = model.bodies();
    assert!(said(0, 0, &bodies).contains("# Statements") && said(0, 1, &bodies).contains("result >= 0"));
    assert!(said(1, 3, &bodies).contains(r#"{\"n\":-1}"#) && said(3, 3, &bodies).contains("UnknownName"));
    assert_eq!(finish(bench.command(&["run", "p.jsonl"]).spawn().unwrap(), "").exit, 0);
}

#[test]
fn attempts_tokens_and_a_failing_model_each_end_it() {
    let stubborn = Model::answering(|_| (200, saying("I would rather not.").to_string()));
    let (ran, bench) = fill(&stubborn, &["--attempts", "2"]);
    assert_eq!((ran.verdict(), &ran.last()["calls"]), ((1, "UnfilledHole".into()), &json!(4)));
    assert_eq!(fs::read_to_string(bench.path("p.jsonl")).unwrap(), PROGRAM);

    let mut dear = saying(r#"[{"op":"return","value":0}]"#);
    dear["usage"]["prompt_tokens"] = json!(19_000);
    let (ran, _) = fill(&Model::replying([dear]), &["--max-tokens", "20000"]);
    assert_eq!((ran.verdict(), &ran.last()["holes"]), ((7, "BudgetSpent".into()), &json!(["margin"])));
    assert_eq!(fill(&Model::answering(|_| (401, "{}".into())), &[]).0.verdict(), (1, "LlmError".into()));
}
