//! Each container against a plain model of it, under seeded random changes.

use std::collections::VecDeque;

use super::Value;
use crate::testing::{Random, array, in_heap, json, nested, value};

#[test]
fn numbers_and_strings_are_ordered_by_exact_value() {
    let ascending: [&[&[&str]]; 3] = [
        &[
            &["-1e300"],
            &["-9223372036854775809"],
            &["-9223372036854775808", "-9223372036854775808.0"],
            &["-1.5"],
            &["-1", "-1.0"],
            &["0", "0.0", "-0.0"],
            &["5e-324"],
            &["9007199254740992", "9007199254740992.0"],
            &["9007199254740993"],
            &["9223372036854775807"],
            &["9223372036854775808", "9223372036854775808.0"],
            &["9223372036854775809"],
        ],
        &[
            &[r#""""#],
            &[r#""a""#],
            &[r#""a\u0000""#],
            &[r#""aaaaaaaaaaaaaaaaa""#],
            &[r#""b""#],
            &[r#""\uffff""#],
            &[r#""😀""#],
        ],
        &[&["[]"], &["[[1]]", "[[1.0]]"], &["[[1],null]"], &["[[1],null,0]"], &["[[1,0]]"], &["[[2]]"]],
    ];
    in_heap(|| {
        for ranks in ascending {
            let all =
                || ranks.iter().enumerate().flat_map(|(rank, equals)| equals.iter().map(move |text| (rank, text)));
            for ((left, a), (right, b)) in all().flat_map(|a| all().map(move |b| (a, b))) {
                assert_eq!(value(a).order(&value(b)).unwrap(), left.cmp(&right), "{a} {b}");
                assert_eq!(value(a).equals(&value(b)).unwrap(), left == right, "{a} {b}");
            }
        }
    });
}

#[test]
fn other_types_have_equality_but_no_order() {
    in_heap(|| {
        for (a, b, equal) in [
            (r#"{"a":1,"b":[2]}"#, r#"{"b":[2.0],"a":1}"#, true),
            (r#"{"a":1}"#, r#"{"b":1}"#, false),
            ("null", "null", true),
            ("true", "1", false),
            ("0.0", "false", false),
            ("[]", "{}", false),
            (r#""1""#, "1", false),
        ] {
            assert_eq!(value(a).equals(&value(b)).unwrap(), equal, "{a} {b}");
            assert!(value(a).order(&value(b)).is_err(), "{a} {b}");
        }
    });
}

#[test]
fn deep_and_doubled_values_are_compared_and_dropped() {
    for (width, depth) in [(1, 500_000), (2, 80)] {
        in_heap(|| {
            let [one, same, more] = ["1", "1.0", "2"].map(|leaf| nested(leaf, width, depth));
            assert!(one.equals(&same).unwrap() && one.order(&same).unwrap().is_eq());
            assert!(!one.equals(&more).unwrap() && one.order(&more).unwrap().is_lt());
        });
    }
}

#[test]
fn a_string_keeps_its_count_and_landmarks_as_it_grows_and_shrinks() {
    let mut random = Random(1);
    in_heap(|| {
        let (mut string, mut model) = (Value::EMPTY_TEXT, String::new());
        for _ in 0..5000 {
            let other_holder = (random.below(8) == 0).then(|| (string.clone(), model.clone()));
            if random.below(3) == 0 {
                let cut = random.pick(&[5, 40, 400]);
                model.truncate(model.floor_char_boundary(model.len().saturating_sub(random.below(cut))));
                string.truncate_text(model.len()).unwrap();
            } else {
                let more = random.text(40);
                model.push_str(&more);
                string.append_text(&more).unwrap();
            }
            assert!(string.as_key().unwrap().matches(&Value::text(&model).unwrap()), "a string has one form");
            assert_eq!(string.char_count(), Some(model.chars().count()));
            assert_eq!(string.as_ascii().is_some(), model.is_ascii());
            let index = random.below(model.len() + 2);
            let offset = model.char_indices().nth(index).map_or(model.len(), |(offset, _)| offset);
            assert_eq!(string.byte_offset(index).unwrap(), offset);
            assert!(other_holder.is_none_or(|(held, was)| held.as_str() == Some(&was)));
        }
    });
}

#[test]
fn an_array_is_a_stack_and_a_queue() {
    let mut random = Random(2);
    in_heap(|| {
        let (mut items, mut model) = (array([]), VecDeque::new());
        for fresh in 0..5000 {
            let other_holder = (random.below(50) == 0).then(|| (items.clone(), json(&items)));
            let (changing, few) = (items.array_mut().unwrap(), random.below(4).min(model.len()));
            // Growing and shrinking take turns, so that the array passes through both of its forms.
            match random.below(if fresh / 200 % 2 == 0 { 8 } else { 4 }) {
                0 => {
                    changing.drop_front(few);
                    model.drain(..few);
                }
                1 => {
                    changing.truncate(model.len() - few);
                    model.truncate(model.len() - few);
                }
                2 if !model.is_empty() => {
                    let at = random.below(model.len());
                    changing.remove(at).unwrap();
                    model.remove(at);
                }
                _ => {
                    changing.push(array([fresh.into()])).unwrap();
                    model.push_back([fresh]);
                }
            }
            assert_eq!(json(&items), serde_json::to_string::<VecDeque<[usize; 1]>>(&model).unwrap());
            assert!(other_holder.is_none_or(|(held, was)| json(&held) == was));
        }
    });
}

#[test]
fn an_object_keeps_insertion_order_through_removals() {
    let mut random = Random(3);
    for distinct_keys in [4, 12, 150] {
        in_heap(|| {
            let (mut object, mut model) = (value(r#"{"0":0}"#), vec![("0".to_owned(), 0)]);
            for fresh in 1..3000usize {
                let number = random.below(distinct_keys);
                let key = format!("{number:0width$}", width = number % 2 * 20);
                let place = model.iter().position(|(known, _)| *known == key);
                assert_eq!(object.field(&key).and_then(Value::as_int), place.map(|at| model[at].1 as i64));
                let _other_holder = (random.below(50) == 0).then(|| object.clone());
                let changing = object.object_mut().unwrap();
                if random.below(10) < [1, 9][fresh / 500 % 2] {
                    changing.remove(key.as_str().into()).unwrap();
                    model.retain(|(known, _)| *known != key);
                } else {
                    changing.insert(&Value::text(&key).unwrap(), fresh.into()).unwrap();
                    match place {
                        Some(at) => model[at].1 = fresh,
                        None => model.push((key, fresh)),
                    }
                }
                let keys = changing.read().iter().map(|(key, _)| key.as_str().unwrap());
                assert!(keys.len() == model.len() && keys.eq(model.iter().map(|(key, _)| key)));
            }
        });
    }
}
