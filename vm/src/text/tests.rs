use super::{float_text, json_text, parse_json, preview};
use crate::testing::{Random, in_heap, json, nested, outcome, value};

#[test]
fn floats_are_spelled_as_python_does() {
    let spellings = [
        "0.0",
        "-0.0",
        "2.0",
        "0.1",
        "0.0001",
        "1e-05",
        "1.5e-07",
        "123456789.125",
        "1000000000000000.0",
        "9999999999999998.0",
        "1e+16",
        "1.2345e+22",
        "1e+23",
        "1e+100",
        "5e-324",
        "1.7976931348623157e+308",
    ];
    for spelling in spellings {
        assert_eq!(float_text(spelling.parse().unwrap()), spelling);
    }
    let mut random = Random(1);
    for float in (0..5000).map(|_| random.float()) {
        assert_eq!(float_text(float).parse::<f64>().unwrap().to_bits(), float.to_bits());
    }
}

#[test]
fn documents_are_read_and_written_as_serde_json_does() {
    let mut random = Random(2);
    in_heap(|| {
        for _ in 0..1000 {
            let document = random.document(4);
            let (compact, pretty) = (document.to_string(), format!("{document:#}"));
            let read = value(&pretty);
            assert!(read.equals(&value(&compact)).unwrap());
            assert_eq!(serde_json::from_str::<serde_json::Value>(&json(&read)).unwrap(), document);
            // The two spell exponents differently.
            if !compact.contains("e-") && !compact.contains("0.0000") {
                assert_eq!(json_text(&read, Some(2)).unwrap().as_str().unwrap(), pretty);
            }
        }
    });
}

#[test]
fn damaged_documents_are_refused_as_serde_json_does() {
    let mut random = Random(3);
    in_heap(|| {
        for _ in 0..5000 {
            let mut chars = Vec::from_iter(random.document(2).to_string().chars());
            let at = random.below(chars.len());
            chars[at] =
                random.pick(&['"', '\\', ',', ':', '[', ']', '{', '}', '0', '-', '.', 'e', 'u', ' ', '\n', 'é']);
            let text = String::from_iter(chars);
            assert_eq!(parse_json(&text).is_ok(), serde_json::from_str::<serde_json::Value>(&text).is_ok(), "{text}");
        }
    });
}

#[test]
fn edges_of_the_grammar() {
    in_heap(|| {
        for (text, expected) in [
            ("-0", "0"),
            ("1E2", "100.0"),
            ("[999999999999999999,-9223372036854775808]", "[999999999999999999,-9223372036854775808]"),
            ("9223372036854775808", "9223372036854775808"),
            (r#"{"a":1,"b":2,"a":3}"#, r#"{"a":3,"b":2}"#),
            (r#"[{"a":1,"b":2},{"a":1},{"b":1,"a":2}]"#, r#"[{"a":1,"b":2},{"a":1},{"b":1,"a":2}]"#),
            (r#""\ud83d\ude00\/""#, r#""😀/""#),
            (r#""\ud83d""#, "ParseError: invalid JSON at line 1, column 1"),
            ("[\"é\",\n é]", "ParseError: invalid JSON at line 2, column 2"),
            ("01", "ParseError"),
            ("1e999", "ParseError"),
            ("", "ParseError"),
        ] {
            let found = outcome(parse_json(text));
            assert!(found == expected || (expected.starts_with("Parse") && found.starts_with(expected)), "{found}");
        }
    });
}

#[test]
fn depth_and_sharing_are_harmless() {
    in_heap(|| {
        let deep = "[".repeat(500_000) + &"]".repeat(500_000);
        assert!(json(&value(&deep)) == deep);
        let doubled = nested("1", 2, 80);
        assert!(outcome(json_text(&doubled, None)).starts_with("Limit"));
        assert!(preview(&doubled).len() < 100);
    });
}

#[test]
fn short_ints_have_their_usual_digits() {
    let around_powers = (0..=15).flat_map(|power| [-1, 0, 1, 7].map(|near| 10i64.pow(power) + near));
    let scattered = (0..200_000i64).map(|n| n * n * n % 10i64.pow(1 + n as u32 % 15));
    for int in around_powers.chain(scattered).chain([-1, i64::MIN, i64::MAX]) {
        let expected = (0..10i64.pow(15)).contains(&int).then(|| int.to_string());
        assert_eq!(super::short_int_text(int).as_ref().and_then(|text| text.as_str()), expected.as_deref());
    }
}
