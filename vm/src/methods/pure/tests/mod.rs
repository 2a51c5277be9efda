//! Each line of a file in `cases/` is `method [arguments] => outcome`. The outcome is the result's JSON, or the kind of
//! failure and, after a colon, a part of its message.

mod cost;
mod properties;

use super::{Args, PureMethod};
use crate::code::{ConstId, Reg, Source, Src};
use crate::fault::Result;
use crate::frame::Frame;
use crate::methods::Builtin;
use crate::testing::{in_heap, json, outcome, value};
use crate::value::Value;

fn run(name: &str, registers: &mut [Value], constants: &[Value], sources: &[Src]) -> Result<Value> {
    let method = PureMethod::named(name).unwrap_or_else(|| panic!("there is no method {name}"));
    method.run(&mut Args { frame: Frame { registers, constants }, sources, method })
}

/// Calls a method that may take its arguments.
fn give(name: &str, arguments: &mut [Value]) -> Result<Value> {
    let sources = Vec::from_iter((0..arguments.len()).map(|at| Source::Last(Reg::new(at)).into()));
    run(name, arguments, &[], &sources)
}

/// Calls a method with arguments that are read again later.
fn lend(name: &str, arguments: &[Value]) -> Result<Value> {
    let sources = Vec::from_iter((0..arguments.len()).map(|at| Src::from(ConstId::new(at))));
    run(name, &mut [], arguments, &sources)
}

/// The arguments in this JSON array, with the defaults of those that it leaves out.
fn arguments(name: &str, written: &str) -> Vec<Value> {
    let mut arguments = value(written).as_array().unwrap().to_vec();
    let params = &Builtin::named(name).unwrap().signature().params;
    let omitted = params.iter().skip(arguments.len()).filter(|param| !param.variadic);
    arguments.extend(omitted.map(|param| value(param.default.as_ref().map_or("null", |default| default.text()))));
    arguments
}

const CASES: [&str; 8] = [
    include_str!("cases/numbers.txt"),
    include_str!("cases/strings.txt"),
    include_str!("cases/containers.txt"),
    include_str!("cases/patterns.txt"),
    include_str!("cases/codecs.txt"),
    include_str!("cases/tables.txt"),
    include_str!("cases/schema.txt"),
    include_str!("cases/time.txt"),
];

fn cases() -> impl Iterator<Item = (&'static str, &'static str, &'static str)> {
    CASES.into_iter().flat_map(str::lines).filter(|line| !line.is_empty() && !line.starts_with('#')).map(|line| {
        let (call, expected) = line.split_once(" => ").unwrap();
        let (name, written) = call.split_once(' ').unwrap();
        (name, written, expected)
    })
}

fn is_as_expected(found: &str, expected: &str) -> bool {
    if !expected.starts_with(char::is_uppercase) {
        return found == json(&value(expected));
    }
    let (kind, part) = expected.split_once(": ").unwrap_or((expected, ""));
    found.starts_with(kind) && found.contains(part)
}

#[test]
fn every_case_holds_whether_the_arguments_are_lent_or_given() {
    let mut wrong = Vec::new();
    for (name, written, expected) in cases() {
        in_heap(|| {
            let all = |arguments: &[Value]| Vec::from_iter(arguments.iter().map(json));
            let (lent, mut given) = (arguments(name, written), arguments(name, written));
            let before = all(&lent);
            let found = outcome(lend(name, &lent));
            if !is_as_expected(&found, expected) {
                wrong.push(format!("{name} {written} => {found}\n    expected {expected}"));
            }
            assert_eq!(outcome(give(name, &mut lent.clone())), found, "{name} {written}, shared");
            assert_eq!(all(&lent), before, "{name} {written} changed a shared value");
            assert_eq!(outcome(give(name, &mut given)), found, "{name} {written}, in place");
            if found.starts_with(char::is_uppercase) && !found.starts_with("Limit") {
                assert_eq!(all(&given), before, "{name} {written} failed, and lost an argument");
            }
        });
    }
    assert!(wrong.is_empty(), "{}", wrong.join("\n"));
}

#[test]
fn every_method_has_a_case_and_declares_how_its_cases_fail() {
    for signature in PureMethod::all().map(|method| Builtin::Pure(method).signature()) {
        let own = Vec::from_iter(cases().filter(|(name, ..)| *name == signature.method()));
        assert!(!own.is_empty(), "{} has no case", signature.name);
        for kind in own.iter().filter_map(|(.., expected)| expected.split(':').next()) {
            let is_particular = kind.starts_with(char::is_uppercase) && !["TypeMismatch", "Limit"].contains(&kind);
            assert!(!is_particular || signature.fails.iter().any(|declared| declared == kind), "{}", signature.name);
        }
    }
}

#[test]
fn a_negative_literal_counts_from_the_end() {
    in_heap(|| {
        let sources = [Source::Last(Reg::new(0)), Source::FromEnd(ConstId::new(0)), Source::Constant(ConstId::new(1))];
        for (name, expected) in [("get", "3"), ("has", "true"), ("set", "[1,2,0]"), ("remove", "[1,2]")] {
            let result = run(name, &mut [value("[1,2,3]")], &[value("-1"), value("0")], &sources.map(Src::from));
            assert_eq!(outcome(result), expected);
        }
    });
}

#[test]
fn one_register_may_be_two_arguments() {
    let (last, borrow) = (Src::from(Source::Last(Reg::new(0))), Src::from(Reg::new(0)));
    for (name, argument, expected) in [
        ("push", "[1]", "[1,[1]]"),
        ("add", "[1]", "[1,1]"),
        ("concat", r#""ab""#, r#""abab""#),
        ("merge", r#"{"a":1}"#, r#"{"a":1}"#),
    ] {
        for sources in [[last, borrow], [borrow, last]] {
            in_heap(|| assert_eq!(outcome(run(name, &mut [value(argument)], &[], &sources)), expected));
        }
    }
}
