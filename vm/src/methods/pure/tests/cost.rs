//! What methods cost, and that no size or shape of value gets past the meter.

use super::{arguments, cases, give, lend};
use crate::Limits;
use crate::methods::{Builtin, PureMethod};
use crate::testing::{array, in_heap, json, nested, outcome, value};
use crate::value::heap::{self, OwnedHeap};
use crate::value::{Value, tag};

fn steps<T>(work: impl FnOnce() -> T) -> u64 {
    let before = heap::current().steps();
    work();
    heap::current().steps() - before
}

#[test]
fn an_unshared_first_argument_changes_at_the_cost_of_the_change() {
    let items = format!("[{}0]", "0,".repeat(9999));
    let object = format!("{{{}}}", Vec::from_iter((0..9999).map(|key| format!(r#""{key}":0"#))).join(","));
    let text = format!("{:?}", "é".repeat(99_999));
    for (name, first, rest) in [
        ("push", &items, "1"),
        ("add", &items, "[1]"),
        ("add", &text, r#""a""#),
        ("concat", &items, "[1], [2]"),
        ("slice", &items, "0, -1"),
        ("slice", &items, "1"),
        ("slice", &text, "0, -1"),
        ("set", &items, "5, 1"),
        ("set", &object, r#""new", 1"#),
        ("remove", &items, "0"),
        ("remove", &items, "9999"),
        ("remove", &object, r#""5""#),
        ("merge", &object, r#"{"5":1,"new":2}"#),
    ] {
        in_heap(|| {
            let mut arguments = arguments(name, &format!("[{first}, {rest}]"));
            assert!(steps(|| lend(name, &arguments).unwrap()) > 1000, "{name} copies for free");
            assert!(steps(|| give(name, &mut arguments).unwrap()) < 10, "{name} {rest} copies");
        });
    }
}

#[test]
fn steps_do_not_depend_on_caches_or_seeds() {
    for (name, written, _) in cases().filter(|(.., expected)| !expected.starts_with("Limit")) {
        in_heap(|| {
            let arguments = arguments(name, written);
            assert_eq!(steps(|| lend(name, &arguments)), steps(|| lend(name, &arguments)), "{name} {written}");
        });
    }
}

#[test]
fn merged_records_stay_records() {
    in_heap(|| {
        for written in [r#"[{"a":1},{"b":2,"c":3}]"#, r#"[{},{"b":2}]"#, r#"[{"a":1,"b":2},{"a":3}]"#] {
            assert_eq!(lend("merge", &arguments("merge", written)).unwrap().tag(), tag::RECORD, "{written}");
        }
    });
}

#[test]
fn unique_reads_deep_and_doubled_values_once() {
    for (width, depth) in [(1, 100_000), (2, 80)] {
        in_heap(|| {
            let items = array(["1", "1.0", "2"].map(|leaf| nested(leaf, width, depth)));
            assert_eq!(lend("unique", &[items]).unwrap().as_array().unwrap().len(), 2);
        });
    }
}

#[test]
fn unique_is_linear_in_items_that_differ_only_at_the_end() {
    in_heap(|| {
        let items = array((0..500).map(|last| value(&format!("[{}{last}]", "0,".repeat(99)))));
        assert!(steps(|| lend("unique", &[items]).unwrap()) < 500 * 102);
    });
}

/// Tries each of some awkward values in each place of each method, beside plain arguments.
#[test]
fn no_argument_makes_a_method_panic_or_run_away() {
    let heap = OwnedHeap::new(&Limits { steps: Some(20_000), ..Limits::default() });
    heap.enter(|| {
        let scalars = ["null", "0", "-1", "-9223372036854775808", "9223372036854775807", "1e308", "5e-324", r#""""#];
        let mut awkward = Vec::from(scalars.map(value));
        awkward.extend(["99999999999999999999", "-99999999999999999999", r#""é%$😀\\""#, "[]", "{}"].map(value));
        for (width, depth) in [(1, 50_000), (2, 80)] {
            let [one, other] = heap.uncounted(|| ["1", "2"].map(|leaf| nested(leaf, width, depth)));
            awkward.extend([Value::record([("items", one.clone())]).unwrap(), array([one, other])]);
        }
        for name in PureMethod::all().map(|method| Builtin::Pure(method).signature().method()) {
            let (_, written, _) = cases().find(|case| case.0 == name).unwrap();
            for (at, odd) in (0..arguments(name, written).len()).flat_map(|at| awkward.iter().map(move |odd| (at, odd)))
            {
                let mut arguments = arguments(name, written);
                arguments[at] = odd.clone();
                let message = give(name, &mut arguments).err().map(|fault| fault.message());
                assert!(message.is_none_or(|message| message.len() < 500), "{name} has a long message");
                heap.set_steps(0);
            }
        }
    });
}

#[test]
fn validate_bounds_schemas_that_multiply_or_chain() {
    let chain = |links: usize, link: fn(&str) -> String| {
        let links =
            (0..links).map(|at| format!(r#""{at}":{}"#, link(&format!(r##"{{"$ref":"#/$defs/{}"}}"##, at + 1))));
        let last = links.len();
        value(&format!(r##"{{"$ref":"#/$defs/0","$defs":{{{},"{last}":true}}}}"##, Vec::from_iter(links).join(",")))
    };
    in_heap(|| {
        let doubling = chain(80, |next| format!(r#"{{"allOf":[{next},{next}]}}"#));
        assert!(outcome(lend("validate", &[value("1"), doubling])).starts_with("Limit"));
        let long = chain(3000, |next| format!(r#"{{"items":{next}}}"#));
        assert_eq!(outcome(lend("validate", &[value("[[1]]"), long])), "[]");
        let recursive = value(r##"{"type":"array","items":{"$ref":"#"}}"##);
        let violations = lend("validate", &[nested("1", 1, 190), recursive]).unwrap();
        assert!(json(&violations).contains(&"/0".repeat(190)));
    });
}
