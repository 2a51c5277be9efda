//! What a writer sees: each program above its diagnostics.

use std::collections::BTreeSet;
use std::fmt::Write;

use llmol_compiler::{Code, Diagnostic};

use crate::{TOPICS, all_programs, cases, check, damaged_programs};

fn render(title: &str, program: &str) -> String {
    let (analysis, mut out) = (check(program), format!("=== {title}\n"));
    for (number, line) in (1..).zip(program.lines()) {
        writeln!(out, "{number:>2} | {line}").unwrap();
    }
    for Diagnostic { code, message, file, line, column, pointer, fix, .. } in &analysis.diagnostics {
        writeln!(out, "\n{code} at {file}:{line}:{column} #{pointer}\n  {message}\n  fix: {fix}").unwrap();
    }
    for hole in &analysis.holes {
        writeln!(out, "\nhole ?{} at {}:{}", hole.name, hole.at.line, hole.at.column).unwrap();
    }
    if analysis.diagnostics.is_empty() { out + "\nvalid\n\n" } else { out + "\n" }
}

#[test]
fn snapshots() {
    for (name, topic) in TOPICS {
        let rendered: String = cases(topic).map(|(title, program)| render(title, program)).collect();
        insta::assert_snapshot!(name, rendered);
    }
}

#[test]
fn every_code_has_a_case() {
    let seen: BTreeSet<_> = all_programs().flat_map(|program| check(program).diagnostics).map(|it| it.code).collect();
    let unseen: Vec<_> = Code::ALL.iter().copied().filter(|code| !seen.contains(code)).collect();
    let of_later_phases = [Code::EffectViolation, Code::UnfilledHole, Code::MissingGrant];
    let of_proofs = [Code::Refuted, Code::Unproved, Code::NoSolver, Code::WeakContract];
    let of_limits = [Code::ProgramTooLarge, Code::TooManyErrors];
    assert_eq!(unseen, [&of_later_phases[..], &of_proofs, &of_limits].concat());
}

#[test]
fn damaged_programs_get_diagnostics_that_lie_in_the_text() {
    for program in damaged_programs() {
        for diagnostic in check(&program).diagnostics.iter().filter(|it| it.file == "main.jsonl") {
            let line = program.split('\n').nth(diagnostic.line as usize - 1).unwrap();
            assert!(diagnostic.column as usize <= line.chars().count(), "{diagnostic}\n{program}");
            assert!(!diagnostic.fix.is_empty(), "{diagnostic}");
        }
    }
}

#[test]
fn a_byte_order_mark_and_crlf_move_nothing() {
    for program in all_programs() {
        let windows = format!("\u{feff}{}", program.replace('\n', "\r\n"));
        assert_eq!(check(&windows).diagnostics, check(program).diagnostics);
    }
}
