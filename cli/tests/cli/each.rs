//! `run --each` for programs that keep nothing.

use std::io::{BufRead, BufReader, Write};

use serde_json::{Value, json};

use crate::{Ran, command, finish, folder_with};

const DIVIDE: &str = r#"{"op":"call","target":"core.print","args":{"value":"$input"}}
{"op":"return","value":"${100 // input}"}"#;
const ECHO: &str = r#"{"op":"return","value":"$input"}"#;

fn each(program: &str, options: &[&str], lines: impl AsRef<[u8]>) -> Ran {
    let folder = folder_with(&[("p.jsonl", program)]);
    std::fs::write(folder.path().join("lines.jsonl"), lines).unwrap();
    let mut command = command(&["run", "p.jsonl", "--each", "lines.jsonl"]);
    finish(command.args(options).current_dir(folder.path()).spawn().unwrap(), "")
}

#[test]
fn lines_keep_their_order_whatever_each_costs() {
    let program = r#"{"op":"return","value":"${[input, len(range(input % 97 == 0 ? 5000 : 1))][0]}"}"#;
    let ran = each(program, &["--threads", "5"], String::from_iter((0..5000).map(|n| format!("{n}\n"))));
    assert_eq!((ran.exit, &*ran.stderr), (0, ""));
    assert_eq!(ran.lines(), Vec::from_iter((0..5000).map(|n| json!({"status": "completed", "value": n}))));
}

#[test]
fn a_bad_line_fails_alone_and_events_come_before_their_status() {
    let ran = each(DIVIDE, &[], b"50\n\n0\n{oops\n1e999\n\"\xff\"\n4");
    let brief = |line: &Value| match line["status"].as_str() {
        None => format!("print {}", line["text"].as_str().unwrap()),
        Some("completed") => line["value"].to_string(),
        Some(_) => format!("{} on {}", line["error"]["Kind"].as_str().unwrap(), line["line"]),
    };
    let expected = "print 50, 2, print 0, DivideByZero on 3, InvalidInput on 4, InvalidInput on 5, InvalidInput on 6, \
                    print 4, 25";
    assert_eq!(Vec::from_iter(ran.lines().iter().map(brief)).join(", "), expected);
    assert_eq!(ran.verdict(), (1, "DivideByZero InvalidInput InvalidInput InvalidInput".into()));
    assert_eq!((&ran.problems()[1]["file"], &ran.problems()[1]["line"]), (&json!("lines.jsonl"), &json!(4)));
}

#[test]
fn a_file_as_editors_save_it_gives_the_same() {
    let clean = each(ECHO, &[], "{\"id\":123456789012345678901234567890}\n\"é\"\n");
    assert!(clean.stdout.contains("123456789012345678901234567890"));
    assert_eq!(each(ECHO, &[], "\u{feff}{\"id\":123456789012345678901234567890}\r\n \r\n\"é\"").stdout, clean.stdout);
    assert_eq!(each(ECHO, &[], b"\xff\xfe1").verdict(), (2, "UnreadableFile".into()));
    for (lines, cause) in
        [("[NaN]", "at column 2: write null for NaN"), ("// note", "no comments"), ("1\r2", "bare CR")]
    {
        assert!(each(ECHO, &[], lines).stdout.contains(cause), "{lines}");
    }
    let empty = each(ECHO, &[], "");
    assert_eq!((empty.exit, &*empty.stdout), (0, ""));
}

#[test]
fn limits_count_for_each_line() {
    let ran =
        each(r#"{"op":"for","var":"i","in":"range($input)","body":[]}"#, &["--max-steps", "100"], "60\n200\n60\n");
    assert_eq!(
        Vec::from_iter(ran.lines().iter().map(|line| line["status"].clone())),
        ["completed", "failed", "completed"]
    );
    assert_eq!(ran.verdict(), (1, "LimitExceeded".into()));
}

#[test]
fn a_line_is_answered_before_the_next_arrives() {
    let folder = folder_with(&[("p.jsonl", ECHO)]);
    let mut child = command(&["run", "p.jsonl", "--each", "-"]).current_dir(folder.path()).spawn().unwrap();
    let (mut input, mut output) = (child.stdin.take().unwrap(), BufReader::new(child.stdout.take().unwrap()).lines());
    for n in 0..20 {
        writeln!(input, "{n}").unwrap();
        assert_eq!(output.next().unwrap().unwrap(), format!(r#"{{"status":"completed","value":{n}}}"#));
    }
    drop(input);
    assert!(child.wait().unwrap().success());
}

#[test]
fn text_has_a_value_for_each_line_and_a_tally() {
    let ran = each(ECHO, &["--text"], "1\nnull\n?\n");
    assert_eq!((ran.exit, &*ran.stdout), (1, "1\nnull\n"));
    assert!(ran.stderr.ends_with("3 done: 2 completed, 1 failed, 0 suspended\n"), "{}", ran.stderr);
}

#[test]
fn options_that_do_not_go_together_are_refused() {
    for options in [["--input", "1"], ["--threads", "0"]] {
        assert_eq!(each(ECHO, &options, "1\n").verdict(), (2, "Usage".into()));
    }
    assert_eq!(crate::llmol(&["run", "-", "--each", "-"], ECHO).verdict(), (2, "Usage".into()));
    assert_eq!(crate::llmol(&["run", "-", "--threads", "2"], ECHO).verdict(), (2, "Usage".into()));
}
