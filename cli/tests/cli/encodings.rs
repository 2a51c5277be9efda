//! Every kind of file that a command reads, as Windows saves it.

use crate::{as_powershell_saves, llmol, llmol_in};

const PROGRAM: &str = r#"{"op":"use","provider":"fs"}
{"op":"use","module":"lib.jsonl","as":"lib"}
{"op":"call","target":"fs.read","args":{"path":"é"},"bind":"text","unwrap":true} // mocked
{"op":"return","value":["$text","${lib.mark()}","${len(input)}"]}
"#;

const MODULE: &str = r#"{"op":"def","name":"mark","@hint":{"intent":"A mark."},
  "body":[{"op":"return","value":"€"}]}
"#;

fn outputs(save: fn(&str) -> Vec<u8>) -> [String; 3] {
    let folder = tempfile::tempdir().unwrap();
    // Long enough for a surrogate pair to lie across two reads.
    let input = format!("\"{}\"\n", "😀a".repeat(9000));
    for (name, text) in [
        ("p.jsonl", PROGRAM),
        ("lib.jsonl", MODULE),
        ("input", &input),
        ("lines", &input.repeat(2)),
        ("config", "mock = 'mock'\nmax-steps = 100000\n"),
        ("mock", "// files\n{\"target\":\"fs.read\",\"args\":{\"path\":\"é\"},\"value\":\"ü\"}\n"),
    ] {
        std::fs::write(folder.path().join(name), save(&format!("{text}\n\n"))).unwrap();
    }
    [
        "run p.jsonl --no-job --config config --input-file input",
        "run p.jsonl --no-job --config config --each lines",
        "validate p.jsonl --stream",
    ]
    .map(|args| {
        let ran = llmol_in(folder.path(), &Vec::from_iter(args.split(' ')));
        assert_eq!(ran.verdict(), (0, String::new()), "{args}: {}", ran.stderr);
        ran.stdout
    })
}

#[test]
fn marks_line_ends_and_utf16_change_nothing() {
    let clean = outputs(|text| text.into());
    assert_eq!(clean[0], "{\"status\":\"completed\",\"value\":[\"ü\",\"€\",18000]}\n");
    assert_eq!(outputs(|text| format!("\u{feff}{}", text.replace('\n', "\r\n")).into()), clean);
    assert_eq!(outputs(as_powershell_saves), clean);
    assert_eq!(outputs(|text| format!("\u{feff}{text}").encode_utf16().flat_map(u16::to_be_bytes).collect()), clean);
}

#[test]
fn a_space_pasted_from_a_web_page_is_named() {
    let ran = llmol(&["run", "-"], "{\"op\":\"return\",\u{a0}\"value\":1}");
    assert_eq!(ran.problems()[0]["fix"], "This is not a plain space: replace it with one.");
}
