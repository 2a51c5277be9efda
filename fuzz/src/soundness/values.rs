//! The types that generated defs use, and values of each. A value's text is both JSON and an expression.

use fastrand::Rng;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Ty {
    Int,
    Bool,
    Text,
    Ints,
    Grid,
    Map,
    Pair,
    Record,
    Tagged,
    MaybeInt,
    Number,
    Any,
}

use Ty::*;

pub const ALL: [Ty; 12] = [Int, Bool, Text, Ints, Grid, Map, Pair, Record, Tagged, MaybeInt, Number, Any];

const SMALL_INTS: [&str; 10] = ["0", "0", "1", "1", "2", "3", "5", "-1", "-2", "-7"];
const HUGE_INTS: [&str; 6] = [
    "9007199254740993",
    "9223372036854775807",
    "9223372036854775808",
    "-9223372036854775808",
    "-9223372036854775809",
    "1000000000000000000000000000007",
];
const FLOATS: [&str; 7] = ["0.0", "1.0", "2.0", "0.5", "-1.5", "9007199254740992.0", "1e308"];
const KEYS: [&str; 4] = ["", "a", "b", "id"];
/// Some mean something in SMT-LIB, and the last lies beyond the characters that Z3 has.
const ODD_TEXTS: [&str; 12] =
    ["ab", "aba", "1", "-1", "true", "é", "e\u{301}", "😀a", "\u{ffff}", "\")|;\n", "\\u{61}", "\u{10ffff}"];

pub fn pick<T: Copy>(rng: &mut Rng, items: &[T]) -> T {
    items[rng.usize(..items.len())]
}

impl Ty {
    pub fn written(self) -> &'static str {
        match self {
            Int => "int",
            Bool => "bool",
            Text => "string",
            Ints => "array<int>",
            Grid => "array<array<int>>",
            Map => "map<int>",
            Pair => "[int, int]",
            Record => "{id: int, note?: string}",
            Tagged => "{tag: 'n', n: int}|{tag: 's', s: string}",
            MaybeInt => "int?",
            Number => "number",
            Any => "any",
        }
    }

    /// With `huge`, an int may be past a machine word.
    pub fn value(self, rng: &mut Rng, huge: bool) -> String {
        let list = |rng: &mut Rng, item: Ty| {
            format!("[{}]", Vec::from_iter((0..rng.u8(..4)).map(|_| item.value(rng, huge))).join(","))
        };
        match self {
            Int if huge && rng.u8(..4) == 0 => pick(rng, &HUGE_INTS).to_owned(),
            Int => pick(rng, &SMALL_INTS).to_owned(),
            Bool => rng.bool().to_string(),
            Text => {
                let texts = if rng.bool() { &KEYS[..] } else { &ODD_TEXTS };
                serde_json::Value::from(pick(rng, texts)).to_string()
            }
            Ints => list(rng, Int),
            Grid => list(rng, Ints),
            Map => {
                let mut keys = KEYS;
                rng.shuffle(&mut keys);
                let entries = keys[..rng.usize(..4)].iter().map(|key| format!("\"{key}\":{}", Int.value(rng, huge)));
                format!("{{{}}}", Vec::from_iter(entries).join(","))
            }
            Pair => format!("[{},{}]", Int.value(rng, huge), Int.value(rng, huge)),
            Record => {
                let rest = pick(rng, &["", r#","note":null"#, r#","note":"a""#, r#","a":[1]"#]);
                format!(r#"{{"id":{}{rest}}}"#, Int.value(rng, huge))
            }
            Tagged if rng.bool() => {
                format!(r#"{{"tag":"n","n":{}{}}}"#, Int.value(rng, huge), pick(rng, &["", "", r#","s":1"#]))
            }
            Tagged => format!(r#"{{"tag":"s","s":{}}}"#, Text.value(rng, huge)),
            MaybeInt if rng.u8(..3) == 0 => "null".to_owned(),
            Number if rng.bool() => pick(rng, &FLOATS[..if huge { 7 } else { 5 }]).to_owned(),
            MaybeInt | Number => Int.value(rng, huge),
            Any if rng.u8(..6) == 0 => pick(rng, &["null", "[1.0]", "[null,\"a\"]", r#"{"a":1.0}"#]).to_owned(),
            Any => pick(rng, &ALL[..ALL.len() - 1]).value(rng, huge),
        }
    }
}
