use llmol_contracts::prove::Prover;
use llmol_contracts::testing::{Options, Property, Verdict, test, test_property};

use crate::{checked, def, id_of, returns};

fn property(lines: &[String], seed: u64) -> Property {
    let checked = checked(lines);
    test_property(&checked, id_of(&checked, "f"), &Options { seed, ..Options::default() }, None)
}

fn claim(params: &str, pre: &str, post: &str) -> [String; 1] {
    [def("f", params, &format!(r#""@pre":"{pre}","@post":"{post}""#), "")]
}

#[test]
fn every_seed_finds_the_plainest_counterexample() {
    let claims = [
        ("n: int", "true", "n != 20011", r#"{"n":20011}"#),
        ("n: int", "true", "n < 1000", r#"{"n":1000}"#),
        ("n: int", "n > 0", "n < pow(2, 63)", r#"{"n":9223372036854775808}"#),
        ("a: int; b: int", "a > 5", "a != b", r#"{"a":6,"b":6}"#),
        ("a: int; b: int", "a > 5", "b != a + 1", r#"{"a":6,"b":7}"#),
        ("x: number", "x > 0", "x >= 1", r#"{"x":0.5}"#),
        ("x: number", "true", "x != 1e308", r#"{"x":1e+308}"#),
        ("s: string", "true", "len(s) < 3", r#"{"s":"aaa"}"#),
        ("xs: array<int>; i: int", "i > 1 && i <= len(xs)", "has(xs, i)", r#"{"xs":[0,0],"i":2}"#),
        ("m: map<int>; k: string", "has(m, k)", "m[k] < 2", r#"{"m":{"":2},"k":""}"#),
        ("r: {id: int, note?: string}", "true", "has(r, 'note')", r#"{"r":{"id":0}}"#),
        ("v: 'on'|'off'|null", "true", "v != 'off'", r#"{"v":"off"}"#),
    ];
    for (params, pre, post, plainest) in claims {
        for seed in 0..3 {
            let found = property(&claim(params, pre, post), seed).counterexample;
            assert_eq!(found.map(|found| found.args.to_string()).as_deref(), Some(plainest), "{post}, seed {seed}");
        }
    }
}

#[test]
fn what_is_generated_has_its_type() {
    let tree = r#"{"op":"let","name":"Tree","value":"null|[Tree, Tree, Tree]|{kids: array<Tree>, tag?: 'a'|int}"}"#;
    let report = property(&[tree.to_owned(), def("f", "t: Tree; m: map<[number, bool?]>", "", "")], 0);
    assert_eq!((report.status, report.passed), (Verdict::Passed, 200));
    // Only a changed copy of earlier arguments can lose its type.
    assert!(report.refused < 50, "{report:?}");
}

#[test]
fn sorted_arrays_and_known_keys_pass_pre_often_enough() {
    let sorted = "len(xs) > 3 && all(range(1, len(xs)), i => xs[i - 1] <= xs[i])";
    for lines in [
        claim("xs: array<int>", sorted, "true"),
        claim("m: map<int>; a: string; b: string", "has(m, a) && has(m, b)", "true"),
    ] {
        assert_eq!(property(&lines, 0).passed, 200);
    }
}

#[test]
fn nothing_shown_is_not_a_pass() {
    let endless = def("f", "n: int", "", r#"{"op":"while","cond":true,"body":[]}"#);
    let infinite = [r#"{"op":"let","name":"T","value":"[T, T]"}"#.to_owned(), def("f", "t: T", "", "")];
    let skipped: [(&[String], &str); 5] = [
        (&claim("n: int", "n > 1 && n < 0", "false"), "no solver"),
        (&infinite, "No arguments"),
        (&[endless], "limit"),
        (&[def("f", "x", "", &returns("x + 1"))], "no type"),
        (&[def("f", "n: int", "", &returns("local.g()")), def("g", "", "", &returns("?rest"))], "`?rest`"),
    ];
    for (lines, why) in skipped {
        let report = property(lines, 0);
        assert!(report.status == Verdict::Skipped && report.note.as_ref().unwrap().contains(why), "{report:?}");
    }
}

#[test]
fn a_def_whose_time_grows_with_its_argument_is_still_tested() {
    let report = property(&[def("f", "n: int", "", r#"{"op":"for","var":"i","in":"range(n)","body":[]}"#)], 0);
    assert!(report.status == Verdict::Passed && report.passed > 40 && report.limited > 0, "{report:?}");
}

#[test]
fn a_counterexample_that_needs_chance_shows_the_answers() {
    let body = format!(r#"{{"op":"call","target":"core.random","bind":"r","unwrap":true}},{}"#, returns("r"));
    let found = property(&[def("f", "", r#""@post":"result > 0""#, &body)], 0).counterexample.unwrap();
    assert_eq!(found.answers[0].text(), "0.0");
}

#[test]
fn a_seed_fixes_the_cases_whatever_else_is_in_the_file() {
    let [f] = claim("xs: array<int>", "len(xs) != 2", "true");
    let alone = property(std::slice::from_ref(&f), 7);
    assert_eq!(
        test(
            &checked(&[def("g", "s: string", "", ""), f.clone()]),
            &Options { seed: 7, ..Options::default() },
            None,
            &Default::default()
        )
        .defs[1]
            .property,
        alone
    );
    assert!((8..12).any(|seed| property(std::slice::from_ref(&f), seed) != alone));
}

#[test]
fn the_solver_makes_arguments_that_chance_would_not() {
    let checked = checked(&claim("a: int; b: int", "a * 7 + b * 11 == 90001 && a > 1234 && b > 4321", "false"));
    let tested = |prover| test_property(&checked, id_of(&checked, "f"), &Options::default(), prover);
    assert_eq!(tested(None).status, Verdict::Skipped);
    let report = tested(Some(&Prover::find().unwrap()));
    assert!(report.status == Verdict::Failed && report.from_solver > 0, "{report:?}");
}
