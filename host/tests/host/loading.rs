//! From source to program: validation, holes and the module root.

use std::fs;
use std::path::Path;

use llmol::{Code, Engine, Json, Report, Source};
use serde_json::json;

use crate::{print, source, value};

const ONE: &str = r#"{"op":"def","name":"one","@hint":{"intent":"One."},"body":[{"op":"return","value":1}]}"#;

fn codes(report: &Report) -> Vec<Code> {
    report.diagnostics().iter().map(|diagnostic| diagnostic.code).collect()
}

fn using(path: &str) -> Source {
    source(&[json!({"op": "use", "module": path, "as": "m"}), json!({"op": "return", "value": "${m.one()}"})])
}

fn write(path: &Path, text: &str) {
    fs::create_dir_all(path.parent().unwrap()).unwrap();
    fs::write(path, text).unwrap();
}

#[test]
fn a_program_with_a_hole_validates_but_does_not_load() {
    let holed = || source(&[json!({"op": "return", "value": "${?answer}"})]);
    let report = Engine::default().validate(holed());
    assert!(report.is_valid());
    assert_eq!(&*report.holes()[0].name, "answer");
    assert_eq!(codes(&Engine::default().load(holed()).unwrap_err()), [Code::UnfilledHole]);
}

#[test]
fn the_checker_and_the_call_graph_report_in_one_pass_whole_or_streamed() {
    let text = source(&[
        json!({"op": "let", "name": "t", "value": "${[now(), local.say()]}"}),
        json!({"op": "def", "name": "say", "@hint": {"intent": "Say."}, "body": [print("$nope")]}),
    ]);
    let engine = Engine::default();
    let whole = engine.validate(text.clone());
    assert_eq!(codes(&whole), [Code::EffectViolation, Code::EffectViolation, Code::UnknownName]);

    let mut stream = engine.validate_stream(&text.name);
    let verdicts = stream.feed(&text.text);
    let ending = stream.finish();
    assert_eq!(ending.report.diagnostics(), whole.diagnostics());
    assert_eq!(verdicts.iter().map(|verdict| verdict.diagnostics.len()).sum::<usize>() + ending.late.len(), 3);
    assert!(!verdicts[0].valid);
}

#[test]
fn modules_are_relative_to_the_file_that_uses_them() {
    let root = tempfile::tempdir().unwrap();
    write(&root.path().join("one.jsonl"), ONE);
    let relay = r#"{"op":"use","module":"../one.jsonl","as":"base"}
        {"op":"def","name":"one","@hint":{"intent":"One."},"body":[{"op":"return","value":"${base.one()}"}]}"#;
    write(&root.path().join("app/relay.jsonl"), relay);
    write(&root.path().join("app/main.jsonl"), &using("./relay.jsonl").text);

    let engine = Engine::builder().module_root(root.path()).build();
    for program in [llmol::read_source(root.path().join("app/main.jsonl")).unwrap(), using("app/relay.jsonl")] {
        assert_eq!(value(engine.load(program).unwrap().run(&Json::null(), drop).unwrap()), 1);
    }
    assert!(codes(&Engine::default().validate(using("one.jsonl"))).contains(&Code::InvalidModule));
}

#[cfg(unix)]
#[test]
fn no_path_or_link_leads_out_of_the_module_root() {
    let folder = tempfile::tempdir().unwrap();
    let (root, secret) = (folder.path().join("root"), folder.path().join("root-secret/one.jsonl"));
    write(&secret, ONE);
    write(&root.join("sub/one.jsonl"), ONE);
    std::os::unix::fs::symlink(&secret, root.join("file.jsonl")).unwrap();
    std::os::unix::fs::symlink(secret.parent().unwrap(), root.join("folder")).unwrap();
    std::os::unix::fs::symlink("sub/one.jsonl", root.join("inside.jsonl")).unwrap();

    let engine = Engine::builder().module_root(root).build();
    assert!(engine.validate(using("inside.jsonl")).is_valid());
    for path in ["../root-secret/one.jsonl", "file.jsonl", "folder/one.jsonl", "sub", "", secret.to_str().unwrap()] {
        assert!(!engine.validate(using(path)).is_valid(), "{path}");
    }
    let refusal = |path| engine.validate(using(path)).diagnostics()[0].message.replace(path, "");
    assert_eq!(refusal("../root-secret/one.jsonl"), refusal("../root-secret/two.jsonl"));
}

#[cfg(unix)]
#[test]
fn a_file_that_is_no_program_is_never_read_as_a_module() {
    let root = tempfile::tempdir().unwrap();
    write(&root.path().join("keys.json"), ONE);
    std::os::unix::fs::symlink("keys.json", root.path().join("link.jsonl")).unwrap();
    let engine = Engine::builder().module_root(root.path()).build();
    for path in ["keys.json", "link.jsonl"] {
        assert!(codes(&engine.validate(using(path))).contains(&Code::InvalidModule), "{path}");
    }
}

#[test]
fn a_file_in_another_encoding_is_named_as_such() {
    let why = |bytes: &[u8]| llmol::read_source_from("p", bytes).unwrap_err().to_string();
    assert_eq!(why(b"\xff\xfe{"), "it starts as UTF-16, but has half a character; save it again as UTF-8");
    assert_eq!(why(b"// a\n// caf\xe9\n"), "line 2 is not UTF-8; save it as UTF-8");
}

#[test]
fn an_endless_source_is_refused() {
    let endless = llmol::read_source_from("p", std::io::repeat(b' ')).unwrap();
    assert_eq!(codes(&Engine::default().validate(endless)), [Code::ProgramTooLarge]);
}
