//! The commands that look at a program without running it.

use std::io::{BufRead, BufReader, Write};

use serde_json::{Value, json};

use crate::{HELLO, command, finish, llmol};

const GREETS: &str = r#"// Greets.
{"op":"def","name":"greet","params":[{"name":"who","@type":"string"}],"@hint":{"intent":"Say hello."},
  "@pre":"len(who) > 0","body":[{"op":"call","target":"core.print","args":{"value":"Hi ${who}"}}]}
{"op":"call","target":"local.greet","args":{"who":"Ada"}}
"#;
const MISSPELT: &str =
    "{\"op\":\"let\",\"name\":\"total\",\"value\":1}\r\n{\"op\":\"return\",\"value\":\"é ${totl + 1}\"}\r\n";

#[test]
fn validate_ends_with_its_verdict() {
    let valid = llmol(&["validate", "-"], r#"{"op":"return","value":"${?later}"}"#);
    assert_eq!(valid.exit, 0);
    assert_eq!(
        valid.lines(),
        [json!({"valid": true, "errors": 0, "warnings": 0, "holes": ["later"], "diagnostics": []})]
    );

    let invalid = llmol(&["validate", "-"], MISSPELT);
    assert_eq!((invalid.verdict(), &invalid.last()["valid"]), ((4, "UnknownName".into()), &json!(false)));
    assert_eq!(invalid.last()["diagnostics"], Value::Array(invalid.problems()));
}

#[test]
fn text_diagnostics_mark_the_source() {
    let ran = llmol(&["validate", "-", "--text"], MISSPELT);
    insta::assert_snapshot!(ran.stderr + &ran.stdout);
}

#[test]
fn a_stream_is_answered_before_it_ends_even_when_cut_inside_a_character() {
    let mut child = command(&["validate", "-", "--stream"]).spawn().unwrap();
    let mut answers = BufReader::new(child.stdout.take().unwrap())
        .lines()
        .map(|line| serde_json::from_str::<Value>(&line.unwrap()).unwrap());
    let (before, after) = MISSPELT.as_bytes().split_at(MISSPELT.find('é').unwrap() + 1);
    for (piece, line, valid) in [(before, 1, true), (after, 2, false)] {
        child.stdin.as_mut().unwrap().write_all(piece).unwrap();
        let answer = answers.next().unwrap();
        assert_eq!((&answer["line"], &answer["valid"]), (&json!(line), &json!(valid)));
    }
    assert_eq!(finish(child, "").verdict(), (4, "UnknownName".into()));
    assert_eq!(answers.next().unwrap()["errors"], 1);
    assert_eq!(llmol(&["validate", "-", "--stream"], b"// \xc3").verdict(), (2, "UnreadableFile".into()));
}

#[test]
fn fmt_prints_source_that_keeps_its_comments_and_meaning() {
    let canonical = llmol(&["fmt", "-"], GREETS).stdout;
    assert_eq!((canonical.lines().count(), canonical.lines().next()), (3, Some("// Greets.")));
    let pretty = llmol(&["fmt", "-", "--pretty"], GREETS).stdout;
    assert_eq!(llmol(&["fmt", "-"], &pretty).stdout, canonical);
    assert_eq!(llmol(&["run", "-", "--text"], &pretty).stdout, "Hi Ada\n");
}

#[test]
fn each_view_is_json_or_text_and_refuses_a_broken_program() {
    for view in ["parse", "show", "disasm", "describe"] {
        assert!(llmol(&[view, "-"], GREETS).lines().iter().any(|line| line.to_string().contains("greet")), "{view}");
        assert!(llmol(&[view, "-", "--text"], GREETS).stdout.contains("greet"), "{view}");
        assert_eq!(llmol(&[view, "-"], &HELLO[1..]).exit, 4, "{view}");
    }
}

#[test]
fn describe_shows_contracts_and_effects() {
    let description = llmol(&["describe", "-"], GREETS).last();
    assert_eq!(description["effects"][0]["via"], "main → local.greet (line 4) → core.print (line 3)");
    insta::assert_snapshot!(llmol(&["describe", "-", "--text"], GREETS).stdout);
}
