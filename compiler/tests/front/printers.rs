//! `fmt`, `show`, `parse` and `schema`.

use llmol_compiler::{Code, Layout, format, parse, schema, show};
use serde_json::Value;

use crate::{TOUR, all_programs, check, damaged_programs, source};

#[test]
fn the_tour_in_each_form() {
    assert_eq!(check(TOUR).diagnostics, []);
    insta::assert_snapshot!("canonical", format(source(TOUR), Layout::Canonical).unwrap());
    insta::assert_snapshot!("pretty", format(source(TOUR), Layout::Pretty).unwrap());
    insta::assert_snapshot!("show", show(source(TOUR)).unwrap());
    let trees: String = parse(source(TOUR)).unwrap().iter().map(|tree| format!("{tree}\n")).collect();
    insta::assert_snapshot!("parse", trees);
}

/// The statements of a program in the canonical layout, and how many comments it has.
fn content(text: &str) -> (Vec<String>, usize) {
    let canonical = format(source(text), Layout::Canonical).unwrap();
    let (mut statements, mut comments) = (Vec::new(), 0);
    for line in canonical.lines().filter(|line| !line.is_empty()) {
        let mut values = serde_json::Deserializer::from_str(line).into_iter::<serde::de::IgnoredAny>();
        let end = values.next().and_then(Result::ok).map_or(0, |_| values.byte_offset());
        statements.extend((end > 0).then(|| line[..end].to_owned()));
        comments += usize::from(end < line.len());
    }
    (statements, comments)
}

#[test]
fn formatting_is_idempotent_and_loses_nothing() {
    assert_eq!(content(TOUR).1, 7);
    for program in all_programs().map(str::to_owned).chain(damaged_programs()) {
        for layout in [Layout::Canonical, Layout::Pretty] {
            let Ok(once) = format(source(&program), layout) else { continue };
            assert_eq!(format(source(&once), layout).unwrap(), once, "{program}");
            assert_eq!(content(&once), content(&program), "{program}");
        }
    }
}

#[test]
fn parse_and_show_refuse_only_what_the_checker_does() {
    for program in damaged_programs() {
        assert_eq!(parse(source(&program)).err(), show(source(&program)).err());
        assert!(parse(source(&program)).is_ok() || !check(&program).diagnostics.is_empty(), "{program}");
    }
    let refused = parse(source(r#"{"op":"return","value":"$unknown +"}"#)).unwrap_err();
    assert_eq!(refused.iter().map(|it| it.code).collect::<Vec<_>>(), [Code::InvalidExpression]);
}

#[test]
fn the_schema_agrees_with_the_checker() {
    let validator = jsonschema::validator_for(&schema()).unwrap();
    for program in all_programs().filter(|program| format(source(program), Layout::Canonical).is_ok()) {
        for statement in content(program).0 {
            let fits = validator.is_valid(&serde_json::from_str::<Value>(&statement).unwrap());
            let only_expressions =
                |errors: Vec<llmol_compiler::Diagnostic>| errors.iter().all(|it| it.code == Code::InvalidExpression);
            let well_formed = parse(source(&statement)).err().is_none_or(only_expressions);
            assert!(if fits { well_formed } else { !check(&statement).diagnostics.is_empty() }, "{statement}");
        }
    }
}

#[test]
fn a_comment_that_moves_above_a_closing_line_stays_there() {
    let text = "{\"op\":\"try\",\"body\":[{\"op\":\"return\"}] // why\n,\"handler\":[]}";
    let pretty = |text: &str| llmol_compiler::format(crate::source(text), llmol_compiler::Layout::Pretty).unwrap();
    assert_eq!(pretty(&pretty(text)), pretty(text));
}
