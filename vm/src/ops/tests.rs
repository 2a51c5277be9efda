use num_bigint::BigInt;
use num_integer::Integer;

use super::Arithmetic::{Add, Div, FloorDiv, Mod, Mul, Sub};
use super::{Index, store};
use crate::testing::{Random, in_heap, json, outcome, value};
use crate::value::Value;

#[test]
fn int_arithmetic_is_exact_across_the_two_sizes() {
    let mut random = Random(1);
    let mut int = || -> BigInt {
        let small = [random.int(), random.int(), i64::MIN, i64::MAX, -1, 0];
        (BigInt::from(random.pick(&small)) << random.pick(&[0, 0, 1, 70])) + random.pick(&[0, 0, 1])
    };
    in_heap(|| {
        for _ in 0..4000 {
            let (a, b) = (int(), int());
            let mut expected = vec![(Add, &a + &b), (Sub, &a - &b), (Mul, &a * &b)];
            if b != BigInt::ZERO {
                expected.extend([(FloorDiv, a.div_floor(&b)), (Mod, a.mod_floor(&b))]);
            }
            for (operator, exact) in expected {
                let found = operator.apply(&value(&a.to_string()), &value(&b.to_string())).unwrap();
                assert_eq!(json(&found), exact.to_string(), "{a} {operator:?} {b}");
                assert_eq!(found.as_int(), i64::try_from(exact).ok(), "an int has one form");
            }
        }
    });
}

#[test]
fn division_gives_what_python_does() {
    let huge = format!("1{}", "0".repeat(400));
    in_heap(|| {
        for (a, operator, b, expected) in [
            ("-7.5", FloorDiv, "2", "-4.0"),
            ("1", FloorDiv, "0.1", "9.0"),
            ("-0.0", FloorDiv, "1", "-0.0"),
            ("-7.5", Mod, "2", "0.5"),
            ("7.5", Mod, "-2", "-0.5"),
            ("4.0", Mod, "-2", "-0.0"),
            ("-1e-30", Mod, "1", "1.0"),
            ("9007199254740993", Div, "3", "3002399751580331.0"),
            (&huge, Div, &huge[..400], "10.0"),
            ("1", Div, &huge, "0.0"),
            (&huge, Div, "3", "Overflow"),
            (&huge, Add, "0.5", "Overflow"),
            ("1", FloorDiv, "0", "DivideByZero"),
            ("1.0", Mod, "-0.0", "DivideByZero"),
            ("true", Add, "1", "TypeMismatch"),
        ] {
            let found = outcome(operator.apply(&value(a), &value(b)));
            assert_eq!(found.split(':').next(), Some(expected), "{a} {operator:?} {b}");
        }
    });
}

#[test]
fn a_store_leaves_other_holders_alone_and_a_failed_one_changes_nothing() {
    const BEFORE: &str = r#"{"a":[{"b":1}]}"#;
    in_heap(|| {
        for (path, expected) in [
            (r#"["a",0,"b"]"#, r#"{"a":[{"b":2}]}"#),
            (r#"["a",0,"c"]"#, r#"{"a":[{"b":1,"c":2}]}"#),
            (r#"["a",1]"#, BEFORE),
            (r#"["x","y"]"#, BEFORE),
        ] {
            let (original, path) = (value(BEFORE), value(path));
            let mut changed = original.clone();
            let result = store(&mut changed, path.as_array().unwrap().iter().map(Index::from), &mut Value::from(2i64));
            assert_eq!((json(&changed).as_str(), result.is_err()), (expected, expected == BEFORE));
            assert_eq!(json(&original), BEFORE);
        }
    });
}
