//! `run` and `repl`.

use std::io::{BufRead, BufReader, Write};

use serde_json::json;

use crate::{HELLO, command, finish, folder_with, llmol, llmol_in};

const ECHO: &str = r#"{"op":"return","value":"$input"}"#;
const FOREVER: &str = r#"{"op":"while","cond":true,"body":[]}"#;
const DIVIDES: &str = r#"{"op":"def","name":"share","params":["n"],"@hint":{"intent":"Share."},"body":[
  {"op":"return","value":"${12 // $n}"}]}
{"op":"call","target":"local.share","args":{"n":0}}"#;

#[test]
fn events_come_first_and_the_status_last_on_every_tier() {
    for tier in ["auto", "interpreter", "native"] {
        let ran = llmol(&["run", "-", "--tier", tier], HELLO);
        assert_eq!(ran.stdout, "{\"event\":\"print\",\"text\":\"hello\"}\n{\"status\":\"completed\",\"value\":42}\n");
        assert_eq!(ran.verdict(), (0, "".into()));
    }
}

#[test]
fn text_is_asked_for_by_flag_or_environment() {
    assert_eq!(llmol(&["--text", "run", "-"], HELLO).stdout, "hello\n42\n");
    let with_format = |format| finish(command(&["run", "-"]).env("LLMOL_FORMAT", format).spawn().unwrap(), HELLO);
    assert_eq!(with_format("text").stdout, "hello\n42\n");
    assert_eq!(with_format("yaml").verdict(), (2, "Usage".into()));
}

#[test]
fn each_kind_of_event_has_a_text_form() {
    let program = r#"{"op":"call","target":"core.log","args":{"message":"m","data":{"a":1}}}
        {"op":"call","target":"core.progress","args":{"done":1,"total":3,"label":"rows"}}
        {"op":"call","target":"events.emit","args":{"name":"sold"}}"#;
    assert_eq!(llmol(&["run", "-", "--text"], program).stdout, "[info] m {\"a\":1}\nrows: 1/3\n[emit] sold\n");
}

#[test]
fn input_comes_out_as_it_went_in() {
    let value = r#"{"id":123456789012345678901234567890,"x":2.0}"#;
    let folder =
        folder_with(&[("p.jsonl", ECHO), ("in.json", &format!("\u{feff}{}\r\n", value.replace(',', ",\r\n  ")))]);
    for input in [["--input", value], ["--input-file", "in.json"]] {
        let ran = llmol_in(folder.path(), &["run", "p.jsonl", input[0], input[1]]);
        assert_eq!(ran.stdout, format!("{{\"status\":\"completed\",\"value\":{value}}}\n"));
    }
    assert_eq!(llmol(&["run", "-", "--input", "-5"], ECHO).last()["value"], -5);
}

#[test]
fn bad_input_runs_nothing() {
    for input in ["", "hello", "{a:1}", "[1,]", "1 2", "1e999", r#""\ud800""#] {
        let ran = llmol(&["run", "-", "--input", input], HELLO);
        assert_eq!((ran.verdict(), &*ran.stdout), ((2, "InvalidInput".into()), ""), "{input}");
    }
    assert_eq!(llmol(&["run", "-", "--input-file", "-"], HELLO).verdict(), (2, "Usage".into()));
}

#[test]
fn a_file_that_cannot_be_read_is_exit_2() {
    let folder = folder_with(&[("p.jsonl", HELLO)]);
    for args in
        [&["run", "absent.jsonl"][..], &["run", "."], &["run", "p.jsonl", "--input-file", "absent"], &["fmt", "absent"]]
    {
        assert_eq!(llmol_in(folder.path(), args).verdict(), (2, "UnreadableFile".into()), "{args:?}");
    }
    assert_eq!(llmol(&["run", "-"], b"\xff\xfe{").verdict(), (2, "UnreadableFile".into()));
}

#[test]
fn a_suspended_run_says_how_to_answer_it() {
    let folder = folder_with(&[("p.jsonl", r#"{"op":"call","target":"events.wait","args":{"name":"go"}}"#)]);
    let ran = llmol_in(folder.path(), &["run", "p.jsonl", "--job", "j", "--text"]);
    assert!(ran.stdout.ends_with("llmol resume j --answer 1=JSON\n"), "{}", ran.stdout);
}

#[test]
fn an_invalid_program_runs_nothing() {
    let ran = llmol(&["run", "-"], HELLO.replace("42", r#""$nope""#));
    assert_eq!(ran.verdict(), (4, "UnknownName".into()));
    assert_eq!(ran.lines(), [json!({"status": "invalid", "errors": 1})]);
    let problem = &ran.problems()[0];
    assert_eq!(
        (&problem["file"], &problem["line"], &problem["pointer"]),
        (&json!("<stdin>"), &json!(2), &json!("/value"))
    );
}

#[test]
fn a_failure_has_a_trace_and_a_diagnostic() {
    let ran = llmol(&["run", "-"], DIVIDES);
    assert_eq!(ran.verdict(), (1, "DivideByZero".into()));
    assert_eq!(ran.last()["error"]["Kind"], "DivideByZero");
    assert_eq!(ran.last()["trace"], json!([{"def": "share", "line": 2}, {"def": "main", "line": 3}]));
    assert_eq!(ran.problems()[0]["line"], 2);
    insta::assert_snapshot!(llmol(&["run", "-", "--text"], DIVIDES).stderr);
}

#[test]
fn each_limit_is_exit_7_and_names_its_flag() {
    let recurses = r#"{"op":"def","name":"f","@hint":{"intent":"F."},"body":[{"op":"return","value":"${1 + local.f()}"}]}
        {"op":"call","target":"local.f"}"#;
    let grows = r#"{"op":"return","value":"${repeat('x', 2000000 + len([$input]))}"}"#;
    let cases = [
        ("--max-steps", "1000", FOREVER),
        ("--timeout", "20ms", FOREVER),
        ("--max-depth", "50", recurses),
        ("--max-memory", "1MiB", grows),
    ];
    for (flag, amount, program) in cases {
        let ran = llmol(&["run", "-", flag, amount], program);
        assert_eq!(ran.verdict(), (7, "LimitExceeded".into()), "{flag}");
        assert!(ran.problems()[0]["fix"].as_str().unwrap().contains(flag));
    }
}

#[test]
fn contracts_are_checked_unless_none() {
    let exit = |mode| {
        llmol(&["run", "-", "--contracts", mode], r#"{"op":"let","name":"n","value":"$input","@type":"int"}"#).exit
    };
    assert_eq!(["full", "unproven", "none"].map(exit), [1, 1, 0]);
}

#[test]
fn a_wait_for_an_answer_is_exit_5() {
    let ran =
        llmol(&["run", "-"], r#"{"op":"call","target":"events.wait","args":{"name":"approve","data":{"cents":5}}}"#);
    let (last, wait) = (ran.last(), &ran.last()["waiting"][0]);
    assert_eq!((ran.exit, &last["status"]), (5, &json!("suspended")));
    assert_eq!([&wait["id"], &wait["target"], &wait["reason"]], ["1", "events.wait", "answer"]);
    assert_eq!(wait["args"]["data"], json!({"cents": 5}));
}

#[test]
fn modules_lie_beneath_the_working_folder_or_else_the_programs_own() {
    let uses = |path| format!(r#"{{"op":"use","module":"{path}","as":"m"}}"#);
    let folder = folder_with(&[
        ("lib.jsonl", ""),
        ("app/near.jsonl", ""),
        ("other/x", ""),
        ("app/up.jsonl", &uses("../lib.jsonl")),
        ("app/beside.jsonl", &uses("near.jsonl")),
    ]);
    let exit = |working: &str, args: &[&str]| llmol_in(&folder.path().join(working), args).exit;
    assert_eq!(exit(".", &["run", "app/up.jsonl"]), 0);
    assert_eq!(exit("other", &["run", "../app/beside.jsonl"]), 0);
    assert_eq!(exit("other", &["run", "../app/up.jsonl"]), 4);
    assert_eq!(exit("app", &["run", "up.jsonl"]), 4);
    assert_eq!(exit("app", &["run", "up.jsonl", "--module-root", ".."]), 0);
}

#[test]
fn a_print_shows_while_the_program_still_computes_or_waits() {
    for endless in [FOREVER, r#"{"op":"call","target":"flow.sleep","args":{"ms":1e9}}"#] {
        let mut child = command(&["run", "-"]).spawn().unwrap();
        writeln!(child.stdin.take().unwrap(), "{}\n{endless}", HELLO.lines().next().unwrap()).unwrap();
        let first = BufReader::new(child.stdout.take().unwrap()).lines().next();
        child.kill().unwrap();
        child.wait().unwrap();
        assert_eq!(first.unwrap().unwrap(), r#"{"event":"print","text":"hello"}"#);
    }
}

#[test]
fn no_print_is_lost_before_a_failure() {
    let program = r#"{"op":"for","var":"i","in":"range(20000)","body":[{"op":"call","target":"core.print","args":{"value":"$i"}}]}
        {"op":"raise","kind":"Late"}"#;
    let lines = llmol(&["run", "-"], program).lines();
    assert_eq!((lines.len(), &lines[19_999]["text"]), (20_001, &json!("19999")));
}

#[test]
fn a_closed_pipe_ends_the_run_quietly() {
    let mut child = command(&["run", "-"]).spawn().unwrap();
    drop(child.stdout.take());
    let ran =
        finish(child, r#"{"op":"while","cond":true,"body":[{"op":"call","target":"core.print","args":{"value":1}}]}"#);
    assert_eq!(ran.verdict(), (141, "".into()));
}

#[test]
fn the_repl_answers_each_entry_and_outlives_mistakes() {
    let typed = "{\"op\":\"let\",\"name\":\"n\",\n \"value\":\"$input\"}\n\nnope\nn // 0\nn + 1";
    let ran = llmol(&["repl", "--input", "41"], typed);
    let statuses: Vec<_> = ran.lines().iter().map(|line| line["status"].clone()).collect();
    assert_eq!(statuses, ["completed", "invalid", "failed", "completed"]);
    assert_eq!((ran.verdict(), &ran.last()["value"]), ((0, "UnknownName DivideByZero".into()), &json!(42)));
    assert_eq!(ran.problems()[1]["line"], 5);
}
