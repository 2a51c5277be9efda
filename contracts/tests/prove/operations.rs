//! Each encoded operation against the VM: what the VM does on some operands, the prover must never rule out.

use llmol_compiler::tree::DefId;
use llmol_contracts::execute::{Executor, Outcome};
use llmol_vm::Json;
use serde_json::json;

use crate::{PROVER, checked, def};

const INTS: &[&str] = &["-7", "0", "2", "-9223372036854775809"];
const INDEXES: &[&str] = &["-2", "1", "3"];
const NUMBERS: &[&str] = &["-2.5", "1", "1.0"];
const TEXTS: &[&str] = &[r#""""#, r#""é""#, "\"aé😀\u{e0041}\""];
const ARRAYS: &[&str] = &["[]", "[3,-1,3]"];
const OBJECTS: &[&str] = &[r#"{"é":1,"":null}"#];

/// Expressions over `a` and `b`, and the operands to try them on.
const OPERATIONS: &[(&str, &[&str], &[&str])] = &[
    (
        "[a + b, a - b, a * b, -a, abs(a), min(a, b), max(a, b), a < b, a >= b, a == b, a && b, a || b, a // b, a % b]",
        INTS,
        INTS,
    ),
    ("[shr(a, 1), shl(a, 3), bit_and(a, 255), pow(a, 2), str(a), len(range(-7, 9, b))]", INTS, INDEXES),
    ("[a == b, a < b, -a, abs(a), floor(a), ceil(a), int(a), type(a), !a]", NUMBERS, NUMBERS),
    ("[a + b, len(a), contains(a, b), starts_with(a, b), ends_with(a, b), index_of(a, b), a < b]", TEXTS, TEXTS),
    ("[slice(a, b), slice(a, 0, b), a[b] ?? 0, len(pad_start(a, b)), len(chars(a)), ord(a[-1])]", TEXTS, INDEXES),
    (
        "[slice(a, b), slice(a, 1, b), push(a, b), has(a, b), get(a, b), contains(a, b), index_of(a, b), reverse(a)]",
        ARRAYS,
        INDEXES,
    ),
    ("[a[-1], a[b], set(a, b, 0), remove(a, b)]", ARRAYS, INDEXES),
    (
        "[all(a, x => x < b), any(a, x => x == b), find(a, x => x < b), map(a, x => x + b), repeat(a, b)]",
        ARRAYS,
        INDEXES,
    ),
    ("[len(a), has(a, b), get(a, b, 5), set(a, b, 2), remove(a, b), merge(a, {[b]: 3}), a?.[b], a[b]]", OBJECTS, TEXTS),
];

#[test]
fn the_encoding_allows_what_the_vm_does() {
    for &(expr, firsts, seconds) in OPERATIONS {
        let attempt = json!([{"op": "try", "body": [{"op": "return", "value": format!("${{{expr}}}")}],
            "catch": "e", "handler": [{"op": "return", "value": "$e.Error.Kind"}]}]);
        let executor = Executor::new(&checked(&def("f", json!(["a", "b"]), "true", attempt.clone()))).unwrap();
        for (a, b) in firsts.iter().flat_map(|a| seconds.iter().map(move |b| (a, b))) {
            let args = Json::parse(&format!(r#"{{"a":{a},"b":{b}}}"#)).unwrap();
            let Outcome::Returned(result) = executor.run(DefId(0), &args, &Json::null()) else {
                panic!("{expr} on {args}")
            };
            let bind = |name, value| json!({"op": "let", "name": name, "value": format!("${{{value}}}")});
            let body = json!([bind("a", a), bind("b", b), attempt[0]]);
            let denial = checked(&def("f", json!([]), &format!("result != {result}"), body));
            assert!(!PROVER.proves(&denial, DefId(0)), "{expr} on {args} gives {result}");
        }
    }
}
