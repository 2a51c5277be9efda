//! Thirty programs that a model wrote, with their expected values, after reading `llmol spec` and nothing else.
//!
//! They are kept as they were first written. One had a mistake, which a diagnostic has to mend in one round.

use std::fs;
use std::path::Path;

use serde_json::Value;

use crate::llmol;

/// A program, what it has wrong, the one fix that it is given, and what that says to write.
const MISTAKES: [(&str, &str, &str, &str); 1] = [("gcd_examples", r#""result":6"#, "Write `value`.", r#""value":6"#)];

#[test]
fn each_gives_its_value_at_once_or_after_its_one_fix() {
    let files = fs::read_dir(Path::new(env!("CARGO_MANIFEST_DIR")).join("tests/cli/from_spec")).unwrap();
    let programs = Vec::from_iter(files.map(|file| file.unwrap().path()).filter(|path| llmol::is_source_file(path)));
    assert_eq!(programs.len(), 30);
    for path in programs {
        let (mut source, mock) = (fs::read_to_string(&path).unwrap(), path.with_extension("mock"));
        for (_, wrong, fix, right) in MISTAKES.iter().filter(|mistake| path.file_stem().unwrap() == mistake.0) {
            let problems = llmol(&["validate", "-"], &source).problems();
            assert_eq!(Vec::from_iter(problems.iter().map(|problem| &problem["fix"])), [fix]);
            source = source.replace(wrong, right);
        }
        let comment = |key: &str| source.split_once(key).and_then(|(_, rest)| rest.lines().next());
        let mut args = vec!["run", "-", "--no-job", "--input", comment("// input: ").unwrap_or("null")];
        if mock.exists() {
            args.extend(["--mock", mock.to_str().unwrap()]);
        }
        let (ran, wanted) = (llmol(&args, &source), comment("// value: ").unwrap().parse::<Value>().unwrap());
        assert_eq!(ran.last()["value"], wanted, "{}: {}", path.display(), ran.stderr);
    }
}
