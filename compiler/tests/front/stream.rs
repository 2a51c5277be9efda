//! The streaming validator against the batch checker.

use llmol_compiler::{Code, Ending, Validator, Verdict};

use crate::{Library, all_programs, catalogue, check, damaged_programs};

/// Feeds `size` characters at a time.
fn stream(program: &str, size: usize) -> (Vec<Verdict>, Ending) {
    let catalogue = catalogue();
    let mut validator = Validator::new("main.jsonl", &catalogue, &Library);
    let characters: Vec<_> = program.chars().collect();
    let verdicts = characters.chunks(size).flat_map(|chunk| validator.feed(&String::from_iter(chunk))).collect();
    (verdicts, validator.finish())
}

#[test]
fn every_diagnostic_comes_once_however_the_text_is_cut() {
    for program in all_programs() {
        let mut expected = check(program).diagnostics;
        expected.sort_by_key(ToString::to_string);
        for size in [1, 7, usize::MAX] {
            let (verdicts, Ending { verdicts: last, late, analysis }) = stream(program, size);
            assert_eq!(analysis.diagnostics, check(program).diagnostics);
            let mut told: Vec<_> = verdicts.into_iter().chain(last).flat_map(|it| it.diagnostics).chain(late).collect();
            told.sort_by_key(ToString::to_string);
            assert_eq!(told, expected);
        }
    }
}

#[test]
fn no_verdict_faults_a_valid_program() {
    for program in damaged_programs() {
        let (verdicts, ending) = stream(&program, 5);
        assert_eq!(ending.analysis.diagnostics, check(&program).diagnostics, "{program}");
        assert!(verdicts.iter().all(|it| it.valid) || !ending.analysis.diagnostics.is_empty(), "{program}");
    }
}

#[test]
fn a_statement_is_answered_at_its_closing_brace_and_forward_references_at_the_end() {
    let catalogue = catalogue();
    let mut validator = Validator::new("main.jsonl", &catalogue, &Library);
    let mut feed = |chunk| validator.feed(chunk).iter().map(|it| (it.line, it.valid)).collect::<Vec<_>>();
    assert_eq!(feed(r#"{"op":"call","target":"local.never","args":{}"#), []);
    assert_eq!(feed("}"), [(1, true)]);
    assert_eq!(feed("\n{\"op\":\"call\",\"target\":\"core.now\",\"bind\":\"r\"}\n"), [(2, true)]);
    assert_eq!(feed("{\"op\":\"assert\",\n\"cond\":\"nope\"}\n{\"op\" 1"), [(3, false), (5, false)]);
    let late: Vec<_> = validator.finish().late.iter().map(|it| (it.line, it.code)).collect();
    assert_eq!(late, [(1, Code::UnknownMethod), (2, Code::UnhandledResult)]);
}
