use std::path::{Path, PathBuf};

use serde_json::{Value, json};

use crate::{command, finish, llmol};

const PROGRAM: &str = r#"{"op":"def","name":"half","params":[{"name":"n","@type":"int"}],"@hint":{"intent":"Halve."},
  "@post":{"expr":"2 * result == n","source":"the ledger rules"},
  "@examples":[{"args":{"n":4},"value":2},{"args":{"n":6},"value":4}],
  "body":[{"op":"return","value":"${n // 2}"}]}
{"op":"def","name":"scaled","params":[{"name":"n","@type":"int"}],"@type":"int","@hint":{"intent":"Scale."},
  "body":[{"op":"return","value":"${n * $input}"}]}
"#;

#[test]
fn a_failure_is_in_the_report_and_on_standard_error() {
    let ran = llmol(&["test", "-", "--input", "3", "--cases", "50"], PROGRAM);
    assert_eq!(ran.verdict(), (1, "TestFailed TestFailed".to_owned()));
    let defs = &ran.last()["defs"];
    let found = &defs["half"]["property"]["counterexample"];
    assert_eq!(
        [&found["args"], &found["source"], &found["line"]],
        [&json!({"n": 1}), &json!("the ledger rules"), &json!(2)]
    );
    assert_eq!(defs["half"]["examples"][1]["actual"], json!({"value": 3}));
    assert_eq!((&defs["scaled"]["status"], &defs["scaled"]["property"]["passed"]), (&json!("passed"), &json!(50)));
}

#[test]
fn it_works_without_a_solver_and_says_so() {
    let mut command = command(&["test", "-", "--input", "3", "--text"]);
    let ran = finish(command.env("LLMOL_Z3", "no-such-solver").spawn().unwrap(), PROGRAM);
    insta::assert_snapshot!(ran.stderr + &ran.stdout);
}

#[test]
fn nothing_runs_for_an_invalid_program_or_input() {
    assert_eq!(llmol(&["test", "-"], r#"{"op":"nope"}"#).verdict(), (4, "UnknownOp".to_owned()));
    assert_eq!(llmol(&["test", "-", "--input", "{"], PROGRAM).verdict(), (2, "InvalidInput".to_owned()));
    assert_eq!(llmol(&["test", "-"], r#"{"op":"raise","kind":"TopLevel"}"#).verdict(), (0, String::new()));
}

fn on_sample(command: &str, sample: &Path) -> (i32, serde_json::Map<String, Value>) {
    let ran = llmol(&[command, sample.to_str().unwrap()], "");
    (ran.exit, ran.last()["defs"].as_object().unwrap().clone())
}

fn proved_samples() -> PathBuf {
    Path::new(env!("CARGO_MANIFEST_DIR")).with_file_name("samples").join("proofs")
}

#[test]
fn each_sample_is_proved_and_each_wrong_twin_refuted() {
    let files = proved_samples().read_dir().unwrap().map(|entry| entry.unwrap().path());
    let samples = Vec::from_iter(files.filter(|path| path.extension().is_some_and(|extension| extension == "jsonl")));
    assert_eq!(samples.len(), 12);
    for sample in samples {
        let (exit, defs) = on_sample("verify", &sample);
        assert_eq!(exit, 1, "{} has no refuted twin", sample.display());
        for (name, def) in defs.iter().filter(|(_, def)| def["level"] != "unspecified") {
            let (level, total) = if name.ends_with("_wrong") { ("refuted", false) } else { ("verified", true) };
            assert_eq!((&def["level"], &def["total"]), (&json!(level), &json!(total)), "{name}: {def}");
        }
    }
}

#[test]
fn totp_gives_the_vectors_of_rfc_6238() {
    let (_, defs) = on_sample("test", &proved_samples().join("totp.jsonl"));
    let verdicts = Vec::from_iter(defs["rfc_vector"]["examples"].as_array().unwrap().iter().map(|it| &it["status"]));
    assert_eq!(verdicts, [&json!("passed"); 18]);
    assert_eq!([&defs["truncate"]["status"], &defs["truncate_wrong"]["status"]], [&json!("passed"), &json!("failed")]);
}
