//! Each limit from both sides, on the 2 MB stack of a test's thread.

use llmol_compiler::limits::*;
use llmol_compiler::{Code, Contracts, Layout, emit, format, parse, show};

use crate::{check, source};

fn codes(program: &str) -> Vec<Code> {
    check(program).diagnostics.iter().map(|diagnostic| diagnostic.code).collect()
}

fn assert_limit(limit: usize, program: impl Fn(usize) -> String) {
    let largest = program(limit);
    assert_eq!(codes(&largest), []);
    assert!(emit(&check(&largest).checked, Contracts::Full).is_ok());
    assert!(parse(source(&largest)).is_ok() && show(source(&largest)).is_ok());
    assert!(format(source(&largest), Layout::Pretty).is_ok());
    assert_eq!(codes(&program(limit + 1)), [Code::ProgramTooLarge]);
}

/// Within as many `if`s as fit, and with an envelope to follow.
fn deep_inside(expression: &str) -> String {
    let (open, depth) = (r#"{"op":"if","cond":"r.IsSuccess","then":[],"else":["#, (MAX_NESTING - 1) / 2);
    let inner = format!(r#"{{"op":"assert","cond":"{expression}"}}"#);
    format!(r#"{{"op":"call","target":"core.now","bind":"r"}}{}{inner}{}"#, open.repeat(depth), "]}".repeat(depth))
}

#[test]
fn nesting() {
    assert_limit(MAX_NESTING - 1, |n| format!(r#"{{"op":"return","value":{}{}}}"#, "[".repeat(n), "]".repeat(n)));
    assert_limit(MAX_NESTING - 1, |n| {
        format!(r#"{{"op":"let","name":"a","value":1,"@shape":{}"int"{}}}"#, r#"{"a":"#.repeat(n), "}".repeat(n))
    });
}

#[test]
fn expression_nesting() {
    for (open, close) in [
        ("(", ")"),
        ("[", "]"),
        ("!", ""),
        ("{a:", "}"),
        ("r ? 1 : ", ""),
        ("r ?? ", ""),
        ("map(r, x => ", ")"),
        ("r[", "]"),
    ] {
        assert_limit(MAX_EXPRESSION_NESTING - 1, |n| deep_inside(&format!("{}r{}", open.repeat(n), close.repeat(n))));
    }
}

#[test]
fn expression_height() {
    for operator in [" + ", " && "] {
        assert_limit(MAX_EXPRESSION_HEIGHT, |n| deep_inside(&vec!["r"; n].join(operator)));
    }
}

#[test]
fn digits_and_params() {
    assert_limit(MAX_DIGITS, |n| format!(r#"{{"op":"return","value":{}}}"#, "9".repeat(n)));
    assert_limit(MAX_PARAMS, |n| {
        let params: String = (0..n).map(|index| format!(r#""p{index}","#)).collect();
        format!(r#"{{"op":"def","name":"f","params":[{params}],"@hint":{{"intent":"F."}},"body":[]}}"#)
    });
}

#[test]
fn source_size_and_module_depth() {
    assert_eq!(codes(&" ".repeat(MAX_SOURCE_BYTES + 1)), [Code::ProgramTooLarge]);
    let analysis = check(r#"{"op":"use","module":"endless","as":"m"}"#);
    assert_eq!(
        (analysis.diagnostics[0].code, analysis.checked.files.len()),
        (Code::ProgramTooLarge, MAX_MODULE_DEPTH + 1)
    );
}

#[test]
fn errors_past_the_limit_are_summed_up() {
    for line in ["{]\n", "{\"op\":\"return\",\"value\":\"$x\"}\n"] {
        let codes = codes(&line.repeat(2 * MAX_DIAGNOSTICS));
        assert_eq!((codes.len(), codes.last()), (MAX_DIAGNOSTICS + 1, Some(&Code::TooManyErrors)));
    }
}

#[test]
fn a_long_chain_of_type_constants_needs_containers() {
    let chain = |link: &str| {
        let constant = |n: usize| {
            format!(r#"{{"op":"let","name":"T{n}","value":"{}"}}"#, link.replace('T', &format!("T{}", n + 1)))
        };
        (0..5000).map(constant).collect::<String>() + r#"{"op":"let","name":"T5000","value":"int","@type":"T0|string"}"#
    };
    assert_eq!(codes(&chain("array<T>")), []);
    assert!(codes(&chain("T?")).contains(&Code::InvalidType));
}
