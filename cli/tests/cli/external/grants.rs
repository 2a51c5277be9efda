//! What a load asks for, the config file, and mocks.

use std::fs;

use serde_json::{Value, json};

use super::{Bench, call, with};
use crate::{finish, folder_with, llmol_in};

const REPORT: &str = r#"{"op":"use","provider":"http"}
{"op":"use","provider":"fs"}
{"op":"def","name":"fetch","@hint":{"intent":"Fetch."},"body":[
  {"op":"call","target":"http.get","args":{"url":"https://shop.example/orders/${input}"}}]}
{"op":"call","target":"core.print","args":{"value":"started"}}
{"op":"call","target":"local.fetch"}
{"op":"call","target":"fs.write","args":{"path":"out/a.txt","text":"a"}}
"#;

#[test]
fn a_missing_grant_stops_the_load_and_spells_its_flag() {
    let folder = folder_with(&[("p.jsonl", REPORT)]);
    let flags = ["--allow fs.write=out", "--allow http=shop.example"];
    let ran = llmol_in(folder.path(), &["run", "p.jsonl"]);
    assert_eq!(ran.verdict(), (6, "MissingGrant MissingGrant".into()));
    assert!(flags.iter().all(|flag| ran.stderr.contains(flag)) && !ran.stdout.contains("started"), "{}", ran.stderr);
    assert_eq!(llmol_in(folder.path(), &["describe", "p.jsonl"]).last()["flags"], json!(flags));
    assert_eq!(llmol_in(folder.path(), &["validate", "p.jsonl"]).exit, 0);
}

#[test]
fn describe_spells_the_secrets_that_a_run_can_send() {
    let get = |url, headers| call("http.get", json!({"url": url, "headers": headers}));
    let def = |name, body| json!({"op": "def", "name": name, "@hint": {"intent": "Fetch."}, "body": body});
    let bench = Bench::ungranted("http");
    let program = bench.program(&[
        json!({"op": "let", "name": "auth", "value": {"Authorization": {"secret": "SHOP", "prefix": "Bearer "}}}),
        json!({"op": "let", "name": "later", "mut": true, "value": {"X-Key": {"secret": "LOOSE"}}}),
        def("unused", [get("https://c.example", json!({"X-Key": {"secret": "NEVER"}}))]),
        get("https://a.example/${input}", json!("$auth")),
        get("https://b.example", json!({"X-Key": {"secret": "BANK"}})),
        get("https://b.example", json!("$later")),
        json!({"op": "return", "value": {"secret": "data", "id": 1}}),
    ]);
    let flags = finish(bench.command(&["describe", "-"]).spawn().unwrap(), program).last()["flags"].take();
    let secrets = ["--secret BANK@b.example", "--secret LOOSE@HOST", "--secret SHOP@a.example"];
    assert_eq!(flags.as_array().unwrap()[2..], secrets);
}

#[test]
fn a_config_counts_only_when_named_and_its_paths_start_beside_it() {
    let read = r#"{"op":"use","provider":"fs"} {"op":"call","target":"fs.read","args":{"path":"site/data/a.txt"}}"#;
    let folder = folder_with(&[
        ("p.jsonl", read),
        ("llmol.toml", "allow = [\"fs=.\"]"),
        ("site/data/a.txt", "a"),
        ("site/c.toml", "\u{feff}# Grants\r\nallow = [\"fs.read=data\"]\r\n"),
        ("typo.toml", "alow = []"),
    ]);
    let run = |flags: &[&str]| llmol_in(folder.path(), &[&["run", "p.jsonl"], flags].concat()).verdict();
    assert_eq!(run(&[]), (6, "MissingGrant".into()));
    assert_eq!(run(&["--config", "site/c.toml"]), (0, "".into()));
    for mistake in [["--config", "typo.toml"], ["--allow", "htp"], ["--allow", "fs.read"], ["--secret", "TOKEN"]] {
        assert_eq!(run(&mistake), (2, "Usage".into()), "{mistake:?}");
    }
}

fn mocked(rules: &[Value]) -> Bench {
    let bench = Bench::ungranted("fs").flags(&["--mock", "m.jsonl"]);
    fs::write(bench.path("m.jsonl"), String::from_iter(rules.iter().map(|rule| format!("{rule}\r\n")))).unwrap();
    bench
}

#[test]
fn a_mock_answers_by_the_first_rule_that_fits_and_touches_nothing() {
    let read = |path: &str| call("fs.read", json!({"path": path}));
    let append = |path: &str| call("fs.append", json!({"path": path, "text": "x"}));
    let bench = mocked(&[
        json!({"target": "fs.read", "args": {"path": "a"}, "answers": [{"error": {"Kind": "NotFound"}}, {"value": "A"}]}),
        json!({"target": "fs.read", "args": {"path": "slow"}, "value": "", "delay_ms": 60_000}),
        json!({"target": "fs.read", "like": {"path": "*.txt"}, "value": "text"}),
        json!({"target": "fs.append", "args": {"path": "lost"}, "error": {"Kind": "Timeout"}}),
        json!({"target": "fs.append", "args": {"path": "unsent"}, "error": {"Kind": "Timeout"}, "sent": false}),
        json!({"target": "fs.append", "value": null}),
    ]);
    bench.expect([
        (read("a"), "NotFound: "),
        (read("a"), "\"A\""),
        (read("a"), "\"A\""),
        (with(read("slow"), json!({"timeout_ms": 1})), "Timeout: "),
        (read("b.txt"), "\"text\""),
        (read("b"), "NoMock: fs.read"),
        (append("lost"), "InDoubt: "),
        (append("unsent"), "Timeout: "),
        (append("log"), "null"),
    ]);
    assert!(!bench.path("log").exists());
}

#[test]
fn a_mistake_in_a_mock_is_refused_with_its_line() {
    for mistake in [
        json!({"target": "fs.raed", "value": 1}),
        json!({"target": "fs.read", "args": {"file": "a"}, "value": 1}),
        json!({"target": "fs.read", "result": 1}),
    ] {
        let bench = mocked(&[json!({"target": "fs.exists", "value": true}), mistake]);
        let ran = finish(bench.command(&["run", "-"]).spawn().unwrap(), "");
        assert!(ran.exit == 2 && ran.stderr.contains("line 2"), "{}", ran.stderr);
    }
}
