//! The quick paths against plain definitions, on seeded random arguments.

use super::lend;
use crate::methods::pure::sort_by_keys;
use crate::testing::{Random, array, in_heap, json, value};
use crate::value::Value;

fn text(text: &str) -> Value {
    Value::text(text).unwrap()
}

/// Makers of keys that can be ordered among themselves, one for each path of the sort.
const KEYS: [fn(&mut Random) -> Value; 9] = [
    |random| (random.below(50) as i64 - 25).into(),
    |random| (random.word() as i64 >> 32).into(),
    |random| random.pick(&[i64::MIN, i64::MAX, 0, -1]).into(),
    |random| Value::float(random.float()),
    |random| value(random.pick(&["0", "0.0", "-0.0", "1", "1.0", "-2.5"])),
    |random| value(random.pick(&["9007199254740993", "9007199254740992.0", "99999999999999999999", "1e20", "3"])),
    |random| text(&random.text(40)),
    |random| array([random.below(3).into(), text(&random.text(3)), Value::float(random.below(3) as f64)]),
    |random| array((0..random.below(12)).map(|_| (random.below(9) / 8).into())),
];

#[test]
fn sorting_is_stable_in_both_directions() {
    let mut random = Random(1);
    for (make, len) in KEYS.into_iter().flat_map(|make| [0, 1, 2, 6, 7, 64, 2500].map(|len| (make, len))) {
        in_heap(|| {
            let keys = Vec::from_iter((0..len).map(|_| make(&mut random)));
            for descending in [false, true] {
                let mut order = Vec::from_iter(0..len);
                order.sort_by(|&a, &b| {
                    if descending { keys[b].order(&keys[a]) } else { keys[a].order(&keys[b]) }.unwrap()
                });
                let sorted = sort_by_keys(array((0..len).map(Value::from)), &keys, descending).unwrap();
                assert_eq!(json(&sorted), json(&array(order.iter().map(|&at| at.into()))));
                if !descending {
                    let sorted = lend("sort", &[array(keys.clone())]).unwrap();
                    assert_eq!(json(&sorted), json(&array(order.iter().map(|&at| keys[at].clone()))));
                }
            }
        });
    }
}

#[test]
fn unique_keeps_the_first_of_equal_items() {
    let mut random = Random(2);
    in_heap(|| {
        let mut items = Vec::from_iter((0..600).map(|_| random.pick(&KEYS)(&mut random)));
        items.extend((0..300).map(|_| value(&random.document(2).to_string())));
        let is_first = |&at: &usize| !items[..at].iter().any(|earlier| earlier.equals(&items[at]).unwrap());
        let expected = array((0..items.len()).filter(is_first).map(|at| items[at].clone()));
        assert_eq!(json(&lend("unique", &[array(items)]).unwrap()), json(&expected));
    });
}

#[test]
fn text_methods_agree_with_the_standard_library() {
    let mut random = Random(3);
    in_heap(|| {
        for _ in 0..2000 {
            let (whole, part, count) = (random.text(80), random.text(3), random.below(700));
            let replaced = lend("replace", &[text(&whole), text(&part), text("<é>")]).unwrap();
            assert_eq!(replaced.as_str().unwrap(), whole.replace(&part, "<é>"));
            assert_eq!(lend("repeat", &[text(&part), count.into()]).unwrap().as_str().unwrap(), part.repeat(count));
            assert_eq!(lend("upper", &[text(&whole)]).unwrap().as_str().unwrap(), whole.to_uppercase());
            if !part.is_empty() {
                let parts = lend("split", &[text(&whole), text(&part)]).unwrap();
                assert_eq!(json(&parts), json(&array(whole.split(&part).map(text))));
                assert_eq!(lend("join", &[parts, text(&part)]).unwrap().as_str().unwrap(), whole);
            }
        }
    });
}

#[test]
fn rounding_agrees_with_the_exact_decimal_expansion() {
    let mut random = Random(4);
    in_heap(|| {
        for _ in 0..1500 {
            let (float, digits) = (random.float(), 1 + random.below(25));
            // The standard library rounds a tie to even, so ties are left to the listed cases.
            let exact = format!("{float:.1100}");
            let cut = exact.len() - 1100 + digits;
            if exact[cut..].trim_end_matches('0') == "5" {
                continue;
            }
            let (expected, arguments) = (format!("{float:.digits$}"), [Value::float(float), digits.into()]);
            assert_eq!(lend("fixed", &arguments).unwrap().as_str().unwrap(), expected);
            assert_eq!(lend("round", &arguments).unwrap().as_float(), expected.parse().ok());
        }
    });
}

#[test]
fn csv_reads_back_what_it_wrote() {
    let mut random = Random(5);
    in_heap(|| {
        for _ in 0..300 {
            let mut cell = || text(&random.text(20));
            let rows = array((0..4).map(|_| Value::record([("a,\"", cell()), ("b", cell())]).unwrap()));
            let written = lend("csv_stringify", std::slice::from_ref(&rows)).unwrap();
            assert_eq!(json(&lend("csv_parse", &[written, text(",")]).unwrap()), json(&rows));
        }
    });
}
