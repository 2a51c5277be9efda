use llmol_contracts::testing::{Options, Verdict, test};

use crate::{checked, def, returns};

fn verdicts(fields: &str, body: &str, examples: &[&str]) -> Vec<Verdict> {
    let fields = format!(r#"{fields}"@examples":[{}]"#, examples.join(","));
    let report = test(&checked(&[def("f", "x", &fields, body)]), &Options::default(), None, &Default::default());
    report.defs[0].examples.iter().map(|example| example.status).collect()
}

#[test]
fn values_are_compared_as_the_language_does() {
    let examples = [
        r#"{"args":{"x":{"a":1,"b":2}},"value":{"b":2.0,"a":1}}"#,
        r#"{"args":{"x":100000000000000000001},"value":100000000000000000001}"#,
        r#"{"args":{"x":100000000000000000001},"value":100000000000000000000}"#,
        r#"{"args":{"x":1},"value":true}"#,
    ];
    assert_eq!(
        verdicts("", &returns("x"), &examples),
        [Verdict::Passed, Verdict::Passed, Verdict::Failed, Verdict::Failed]
    );
}

#[test]
fn an_error_is_the_kind_that_a_caller_sees() {
    let examples = [
        r#"{"args":{"x":0},"error":"DivideByZero"}"#,
        r#"{"args":{"x":0},"error":"ContractViolation"}"#,
        r#"{"args":{"x":-1},"error":"ContractViolation"}"#,
        r#"{"args":{"x":1},"error":"DivideByZero"}"#,
    ];
    let [passed, failed] = [Verdict::Passed, Verdict::Failed];
    assert_eq!(verdicts(r#""@pre":"x >= 0","#, &returns("1 // x"), &examples), [passed, failed, passed, failed]);
    assert_eq!(
        verdicts(r#""@pre":"x >= 0","@throws":[],"#, &returns("1 // x"), &examples),
        [failed, passed, passed, failed]
    );
}

#[test]
fn a_hole_or_a_wait_skips_an_example() {
    let example = [r#"{"args":{"x":0},"value":0}"#];
    assert_eq!(verdicts("", &returns("?later"), &example), [Verdict::Skipped]);
    assert_eq!(
        verdicts("", r#"{"op":"call","target":"events.wait","args":{"name":"go"}}"#, &example),
        [Verdict::Skipped]
    );
}
