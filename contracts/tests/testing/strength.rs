use llmol_compiler::tree::DefId;
use llmol_contracts::prove::Prover;
use llmol_contracts::strength::{Baseline, coverage};
use llmol_contracts::testing::Options;

use crate::{checked, def, returns};

/// For each def, the measure if it can be taken.
fn measured<T>(lines: &[String], measure: impl Fn(Baseline) -> Option<T>) -> Vec<Option<T>> {
    let (checked, options, prover) = (checked(lines), Options::default(), Prover::find().unwrap());
    (0..lines.len() as u32).map(|id| Baseline::new(&checked, DefId(id), &options, &prover).and_then(&measure)).collect()
}

/// The larger of two ints, under this `@post`.
fn larger(name: &str, post: &str) -> String {
    def(name, "a: int; b: int", &format!(r#""@type":"int","@post":"{post}""#), &returns("a > b ? a : b"))
}

#[test]
fn a_contract_is_weak_if_a_trivial_body_that_is_wrong_meets_it() {
    let lines = [
        larger("exact", "result >= a && result >= b && (result == a || result == b)"),
        larger("one_sided", "result >= b"),
        larger("broken", "result == a"),
        def("identity", "a: int", r#""@post":"result == a""#, &returns("a")),
        // No test finds the one point at which a constant fails, but the solver does.
        def("rare", "n: int", r#""@type":"int","@post":"n * 7 != 864192 || result == 5""#, &returns("5")),
        def(
            "sorted",
            "xs: array<int>",
            r#""@type":"array<int>","@post":"sort(result) == result""#,
            &returns("sort(xs)"),
        ),
    ];
    let weak = measured(&lines, |baseline| baseline.weakness().map(|found| found.body));
    assert_eq!(
        Vec::from_iter(weak.iter().map(Option::as_deref)),
        [None, Some("return $b"), None, None, None, Some("return []")]
    );
}

#[test]
fn a_stronger_contract_rules_out_more() {
    let lines = [larger("a", "true"), larger("b", "result >= b"), larger("c", "result == max(a, b)")];
    let power = Vec::from_iter(measured(&lines, |baseline| Some(baseline.power())).into_iter().flatten());
    // `>=` for `>` is no wrong body, and so is not counted.
    assert_eq!(
        Vec::from_iter(power.iter().map(|power| (power.ruled_out, power.wrong_bodies))),
        [(0, 10), (6, 10), (10, 10)]
    );
    let missed = &power[1].survivors[0];
    assert_ne!(missed.gives, missed.instead_of);
}

#[test]
fn an_assert_in_the_body_earns_the_contract_nothing() {
    let body =
        format!(r#"{{"op":"let","name":"r","value":"$n + 1"}},{{"op":"assert","cond":"r - 1 == n"}},{}"#, returns("r"));
    let lines = [def("f", "n: int", r#""@type":"int""#, &body)];
    assert_eq!(measured(&lines, |baseline| baseline.power().score), [Some(0.0)]);
}

#[test]
fn coverage_names_what_is_missing() {
    let lines =
        [larger("half", "result >= b"), def("bare", "x", "", ""), def("glue", "", r#""@weak_ok":"Only prints.""#, "")];
    let coverage = coverage(&checked(&lines));
    assert_eq!((coverage.defs, coverage.specified, coverage.excused, coverage.score), (3, 1, 1, Some(0.5)));
    assert_eq!(coverage.gaps[0].missing, ["a @post that reads $a"]);
    assert_eq!(coverage.gaps[1].missing, ["a type for $x", "a type for the result", "a @post that reads $result"]);
}
