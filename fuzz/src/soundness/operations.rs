//! Every operation that the prover encodes, and a few that it treats as unknown.

use super::values::Ty::{self, *};

/// The result's type if nothing raises; the text, with `#0`, `#1` and `#2` for operands; and their types.
type Operation = (Ty, &'static str, &'static [Ty]);

#[rustfmt::skip]
pub const OPERATIONS: &[Operation] = &[
    (Int, "(#0 + #1)", &[Int, Int]), (Int, "(#0 - #1)", &[Int, Int]), (Int, "(#0 + 1)", &[Int]),
    (Int, "(#0 * #1)", &[Int, Int]), (Int, "(2 * #0)", &[Int]), (Int, "(-(#0))", &[Int]),
    (Int, "(#0 // #1)", &[Int, Int]), (Int, "(#0 % #1)", &[Int, Int]), (Int, "(#0 // -3)", &[Int]),
    (Int, "(#0 % -3)", &[Int]), (Int, "(#0 // 2)", &[Int]), (Int, "(#0 % 2)", &[Int]),
    (Int, "mod(#0, #1)", &[Int, Int]), (Int, "sub(#0, #1)", &[Int, Int]), (Int, "abs(#0)", &[Int]),
    (Int, "min(#0, #1)", &[Int, Int]), (Int, "max(#0, #1, #2)", &[Int, Int, Int]), (Int, "max(#0)", &[Ints]),
    (Int, "min(#0)", &[Ints]), (Int, "sum(#0)", &[Ints]), (Int, "len(#0)", &[Ints]), (Int, "len(#0)", &[Text]),
    (Int, "len(#0)", &[Map]), (Int, "len(#0)", &[Record]), (Int, "len(#0)", &[Any]), (Int, "len(keys(#0))", &[Map]),
    (Int, "#0[#1]", &[Ints, Int]), (Int, "#0[-1]", &[Ints]), (Int, "#0[-2]", &[Pair]), (Int, "#0[0]", &[Pair]),
    (Int, "#0[#1]", &[Map, Text]), (Int, "#0.a", &[Map]), (Int, "#0.id", &[Record]), (Int, "#0.n", &[Tagged]),
    (Int, "(#0[#1] ?? #2)", &[Ints, Int, Int]), (Int, "(#0[#1] ?? #2)", &[Map, Text, Int]),
    (Int, "(#0[#1][#2] ?? 0)", &[Grid, Int, Int]), (Int, "(#0[#1[0]] ?? 0)", &[Ints, Ints]),
    (Int, "(#0 ?? #1)", &[MaybeInt, Int]), (Int, "(#0 || #1)", &[MaybeInt, Int]), (Int, "(#0 && #1)", &[Int, Int]),
    (Int, "get(#0, #1, #2)", &[Ints, Int, Int]), (Int, "get(#0, -1, #1)", &[Ints, Int]),
    (Int, "get(#0, #1, #2)", &[Map, Text, Int]), (Int, "index_of(#0, #1)", &[Text, Text]),
    (Int, "index_of(#0, #1)", &[Ints, Int]), (Int, "count(#0, v => v > #1)", &[Ints, Int]),
    (Int, "int(#0)", &[Number]), (Int, "floor(#0)", &[Number]), (Int, "ord(#0)", &[Text]),
    (Int, "bit_and(#0, #1)", &[Int, Int]), (Int, "(#0 ? #1 : #2)", &[Any, Int, Int]),

    (Bool, "(#0 < #1)", &[Int, Int]), (Bool, "(#0 <= #1)", &[Int, Int]), (Bool, "(#0 > #1)", &[Int, Int]),
    (Bool, "(#0 >= #1)", &[Int, Int]), (Bool, "(#0 == #1)", &[Int, Int]), (Bool, "(#0 != #1)", &[Int, Int]),
    (Bool, "(#0 && #1)", &[Bool, Bool]), (Bool, "(#0 || #1)", &[Bool, Bool]), (Bool, "(!#0)", &[Bool]),
    (Bool, "(!#0)", &[Any]), (Bool, "(!#0)", &[Map]), (Bool, "(#0 == #1)", &[Any, Any]), (Bool, "(#0 < #1)", &[Any, Any]),
    (Bool, "(#0 == #1)", &[Number, Int]), (Bool, "(#0 <= #1)", &[Number, Number]), (Bool, "(#0 == #1)", &[Text, Text]),
    (Bool, "(#0 < #1)", &[Text, Text]), (Bool, "(#0 == #1)", &[Ints, Ints]), (Bool, "(#0 <= #1)", &[Ints, Ints]),
    (Bool, "(#0 == #1)", &[Ints, Pair]), (Bool, "(#0 != #1)", &[Grid, Grid]), (Bool, "(#0 == #1)", &[Map, Map]),
    (Bool, "(#0 == #1)", &[Record, Record]), (Bool, "(#0 == #1)", &[Map, Record]), (Bool, "(#0 == null)", &[MaybeInt]),
    (Bool, "([#0] == [#1])", &[Number, Number]), (Bool, "(#0.tag == 'n')", &[Tagged]),
    (Bool, "has(#0, #1)", &[Map, Text]), (Bool, "has(#0, #1)", &[Ints, Int]), (Bool, "has(#0, -2)", &[Ints]),
    (Bool, "has(#0, 'note')", &[Record]), (Bool, "has(#0, 's')", &[Tagged]), (Bool, "contains(#0, #1)", &[Text, Text]),
    (Bool, "contains(#0, #1)", &[Ints, Int]), (Bool, "contains(#0, #1)", &[Ints, Number]),
    (Bool, "contains(#0, #1)", &[Grid, Ints]), (Bool, "contains(keys(#0), #1)", &[Map, Text]),
    (Bool, "starts_with(#0, #1)", &[Text, Text]), (Bool, "ends_with(#0, #1)", &[Text, Text]),
    (Bool, "(type(#0) == 'int')", &[Number]), (Bool, "all(#0, v => v >= #1)", &[Ints, Int]),
    (Bool, "any(#0, v => v == #1)", &[Ints, Int]), (Bool, "all(#0, (v, at) => v != at)", &[Ints]),
    (Bool, "any(#0, v => 4 // v == 2)", &[Ints]), (Bool, "all(#0, v => 4 // v)", &[Ints]),
    (Bool, "all(range(#0), at => #1[at] > 0)", &[Int, Ints]), (Bool, "any(range(#0, #1), at => at % 3 == 0)", &[Int, Int]),
    (Bool, "any(range(#0, #1, -2), at => at == 1)", &[Int, Int]), (Bool, "all(values(#0), v => v >= 0)", &[Map]),
    (Bool, "any(#0, row => all(row, v => v < #1))", &[Grid, Int]),

    (Text, "(#0 + #1)", &[Text, Text]), (Text, "#0[#1]", &[Text, Int]), (Text, "#0[-1]", &[Text]),
    (Text, "slice(#0, #1)", &[Text, Int]), (Text, "slice(#0, #1, #2)", &[Text, Int, Int]), (Text, "type(#0)", &[Any]),
    (Text, "str(#0)", &[Int]), (Text, "str(#0)", &[Any]), (Text, "(#0.note ?? #1)", &[Record, Text]),
    (Text, "#0.tag", &[Tagged]), (Text, "#0.s", &[Tagged]), (Text, "(#0 || #1)", &[Text, Text]),
    (Text, "concat(#0, #1)", &[Text, Text]), (Text, "upper(#0)", &[Text]), (Text, "min(#0, #1)", &[Text, Text]),

    (Ints, "[#0, #1, #2]", &[Int, Int, Int]), (Ints, "(#0 + #1)", &[Ints, Ints]), (Ints, "push(#0, #1)", &[Ints, Int]),
    (Ints, "slice(#0, #1)", &[Ints, Int]), (Ints, "slice(#0, #1, #2)", &[Ints, Int, Int]), (Ints, "slice(#0, 0, -1)", &[Ints]),
    (Ints, "set(#0, #1, #2)", &[Ints, Int, Int]), (Ints, "set(#0, -1, #1)", &[Ints, Int]),
    (Ints, "remove(#0, #1)", &[Ints, Int]), (Ints, "range(#0)", &[Int]), (Ints, "range(#0, #1)", &[Int, Int]),
    (Ints, "range(#0, #1, #2)", &[Int, Int, Int]), (Ints, "#0[#1]", &[Grid, Int]), (Ints, "reverse(#0)", &[Ints]),
    (Ints, "sort(#0)", &[Ints]), (Ints, "values(#0)", &[Map]), (Ints, "map(#0, v => v + #1)", &[Ints, Int]),
    (Ints, "filter(#0, v => v > #1)", &[Ints, Int]), (Ints, "repeat(#0, #1)", &[Ints, Int]),
    (Grid, "[#0, #1]", &[Ints, Pair]), (Grid, "push(#0, #1)", &[Grid, Ints]), (Pair, "[#0, #1]", &[Int, Int]),

    (Map, "set(#0, #1, #2)", &[Map, Text, Int]), (Map, "remove(#0, #1)", &[Map, Text]), (Map, "merge(#0, #1)", &[Map, Map]),
    (Map, "{a: #0, [#1]: #2}", &[Int, Text, Int]), (Map, "{[#0]: 1, [#1]: 2}", &[Text, Text]),
    (Record, "{id: #0}", &[Int]), (Record, "{note: #1, id: #0}", &[Int, Text]), (Record, "set(#0, #1, #2)", &[Record, Text, Int]),
    (Tagged, "{tag: 'n', n: #0}", &[Int]), (Tagged, "{tag: 's', s: #0}", &[Text]), (Tagged, "set(#0, 'n', #1)", &[Tagged, Int]),

    (MaybeInt, "get(#0, #1)", &[Map, Text]), (MaybeInt, "get(#0, #1)", &[Ints, Int]), (MaybeInt, "(#0?.n)", &[Tagged]),
    (MaybeInt, "(#0 ? #1 : null)", &[Bool, Int]), (MaybeInt, "find(#0, v => v > #1)", &[Ints, Int]),
    (Number, "(#0 / #1)", &[Int, Int]), (Number, "(#0 + #1)", &[Number, Number]), (Number, "(#0 * #1)", &[Number, Int]),
    (Number, "(#0 // #1)", &[Number, Number]), (Number, "(#0 % #1)", &[Int, Number]), (Number, "(-(#0))", &[Number]),
    (Number, "abs(#0)", &[Number]), (Number, "max(#0, #1)", &[Number, Number]), (Number, "float(#0)", &[Int]),
    (Any, "(#0 + #1)", &[Any, Any]), (Any, "#0[#1]", &[Any, Any]), (Any, "(#0[#1] ?? 0)", &[Any, Any]),
    (Any, "(#0?.a.b)", &[Any]), (Any, "(#0 && #1)", &[Any, Any]), (Any, "get(#0, #1, 7)", &[Any, Any]),
    (Any, "has(#0, #1)", &[Any, Any]), (Any, "get(#0, 'note', 7)", &[Record]), (Any, "#0.note", &[Record]),
    (Any, "contains(#0, #1)", &[Any, Any]), (Any, "slice(#0, #1, #2)", &[Any, Number, MaybeInt]),
];

pub fn written(text: &str, operands: &[String]) -> String {
    let mut parts = text.split('#');
    let start = parts.next().unwrap_or_default().to_owned();
    parts.fold(start, |text, part| text + &operands[usize::from(part.as_bytes()[0] - b'0')] + &part[1..])
}
