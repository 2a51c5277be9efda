//! `verify`, `replay-artifact`, and runs that rest on proofs.

use std::path::Path;

use serde_json::json;

use crate::{command, finish, folder_with, llmol, llmol_in};

const RIGHT: &str = r#"{"op":"def","name":"size","params":[{"name":"n","@type":"int"}],"@type":"int",
  "@hint":{"intent":"Give the absolute value."},"@post":{"expr":"result >= 0","source":"a textbook"},
  "body":[{"op":"return","value":"${n < 0 ? -n : n}"}]}
{"op":"return","value":"${local.size(-3)}"}
"#;

fn wrong() -> String {
    RIGHT.replace("n < 0 ?", "n < -1 ?")
}

/// `size` no longer says that its result is not negative, which its caller needs.
fn open() -> String {
    RIGHT.replace("result >= 0", "result >= n")
        + r#"{"op":"def","name":"padded","params":[{"name":"n","@type":"int"}],"@hint":{"intent":"Add one."},
          "@post":"result > 0","body":[{"op":"return","value":"${local.size(n) + 1}"}]}"#
}

#[test]
fn a_refutation_has_its_arguments_clause_and_source() {
    let ran = llmol(&["verify", "-"], wrong());
    assert_eq!(ran.verdict(), (1, "Refuted".into()));
    let refuted = json!({"kind": "post", "clause": "result >= 0", "line": 2, "source": "a textbook",
        "status": "refuted", "counterexample": {"n": -1}});
    assert!(ran.last()["defs"]["size"]["obligations"].as_array().unwrap().contains(&refuted), "{}", ran.stdout);
    assert!(llmol(&["verify", "-", "--text"], wrong()).stdout.contains(r#"{"n":-1} breaks the @post `result >= 0`"#));
}

#[test]
fn a_required_proof_decides_the_exit() {
    for args in [["verify", "-", "--strict"], ["run", "-", "--require-proof"]] {
        assert_eq!(llmol(&args, RIGHT).exit, 0);
        assert_eq!(llmol(&args, wrong()).verdict(), (1, "Refuted".into()));
        assert_eq!(llmol(&args, open()).verdict(), (3, "Unproved".into()));
    }
}

#[test]
fn an_open_obligation_names_the_contract_that_would_close_it() {
    let ran = llmol(&["verify", "-", "--obligations", "--trust-report"], open());
    assert_eq!(ran.exit, 0);
    assert_eq!(ran.last()["open_obligations"][0]["closed_by"], json!([{"def": "size", "post": "$result >= 0"}]));
    assert_eq!(ran.last()["trust_report"]["levels"], json!({"verified": ["size"], "tested": ["padded"]}));
}

#[test]
fn without_a_solver_nothing_is_proved() {
    for solver in ["/nonexistent/z3", "false"] {
        let without = |args: &[&str]| finish(command(args).env("LLMOL_Z3", solver).spawn().unwrap(), RIGHT).verdict();
        assert_eq!(without(&["verify", "-"]), (3, "NoSolver".into()));
        assert_eq!(without(&["run", "-", "--require-proof"]), (3, "NoSolver".into()));
        assert_eq!(without(&["run", "-", "--contracts", "unproven"]), (0, "NoSolver".into()));
        assert_eq!(without(&["run", "-"]), (0, String::new()));
        let (exit, codes) = without(&["repl", "--require-proof"]);
        assert!(exit == 0 && codes.starts_with("NoSolver"), "{exit} {codes}");
    }
}

#[test]
fn a_solver_whose_strings_are_bytes_is_refused() {
    let old = command(&["verify", "-"]).env("LLMOL_Z3", crate::STUCK_Z3).env("Z3_VERSION", "4.8.10").spawn();
    let ran = finish(old.unwrap(), RIGHT);
    assert_eq!(ran.verdict(), (3, "NoSolver".into()));
    assert!(ran.stderr.contains("need 4.8.12 or later") && ran.stderr.contains("pip install"), "{}", ran.stderr);
}

#[test]
fn unproven_keeps_the_checks_that_are_not_proved() {
    let is_checked = |text: &str| llmol(&["disasm", "-", "--contracts", "unproven"], text).stdout.contains("@post");
    assert_eq!([is_checked(RIGHT), is_checked(&wrong())], [false, true]);
    let ran = llmol(&["run", "-", "--contracts", "unproven"], wrong().replace("(-3)", "(-1)"));
    assert_eq!(ran.verdict(), (1, "ContractViolation".into()));
}

#[test]
fn an_artifact_matches_until_anything_changes() {
    let folder = folder_with(&[("src/p.jsonl", &wrong())]);
    let (artifact, replay) = (folder.path().join("a.json"), || llmol_in(folder.path(), &["replay-artifact", "a.json"]));
    llmol_in(folder.path(), &["verify", "src/p.jsonl", "--proof-artifact", "a.json"]);
    assert_eq!(replay().last()["matches"], true);
    let recorded = std::fs::read_to_string(&artifact).unwrap();
    let edits = [
        (r#""level": "refuted""#, r#""level": "verified""#, (1, "ArtifactMismatch")),
        (r#""n":-1"#, r#""n":5"#, (1, "ArtifactMismatch")),
        (r#""version": 1"#, r#""version": 2"#, (2, "InvalidArtifact")),
    ];
    for (old, new, (exit, code)) in edits {
        std::fs::write(&artifact, recorded.replace(old, new)).unwrap();
        assert_eq!(replay().verdict(), (exit, code.into()), "{new}");
    }
    std::fs::write(&artifact, recorded).unwrap();
    std::fs::write(folder.path().join("src/p.jsonl"), crate::as_powershell_saves(&wrong())).unwrap();
    assert_eq!(replay().last()["matches"], true);
    std::fs::write(folder.path().join("src/p.jsonl"), wrong() + "// changed").unwrap();
    assert_eq!(replay().verdict(), (1, "ArtifactMismatch".into()));
}

#[test]
fn an_artifact_of_version_1_still_replays() {
    let fixtures = Path::new(env!("CARGO_MANIFEST_DIR")).join("tests/cli/artifact");
    assert_eq!(llmol_in(&fixtures, &["replay-artifact", "proof.json"]).verdict(), (0, String::new()));
}
