//! Expressions, from a grammar of templates. In a template `#I` stands for an expression of the kind `I`.
//!
//! Every program has the same names: `n` (int), `f` (float), `s` (string), `xs` (ints), `m` (arrays of ints by key),
//! `r` (a record) and `v` (anything).

use super::Dice;

/// A kind, its leaves, and its branches.
const GRAMMAR: &[(char, &[&str], &[&str])] = &[
    (
        'I',
        &[
            "n",
            "0",
            "1",
            "2",
            "-1",
            "7",
            "-3",
            "64",
            "r.count",
            "len(xs)",
            "len(s)",
            "LIMIT",
            "9223372036854775807",
            "-9223372036854775808",
        ],
        &[
            "(#I + #I)",
            "(#I - #I)",
            "(#I * #I)",
            "(#I // #I)",
            "(#I % #I)",
            "(#I % 7)",
            "(#I // 10)",
            "(#I % 4294967296)",
            "-(#I)",
            "#A[#P]",
            "(#A[#P] ?? #I)",
            "r.grid[#P][#P]",
            "TABLE[#P]",
            "len(#A)",
            "len(#S)",
            "len(#M)",
            "sum(#A)",
            "abs(#I)",
            "min(#I, #I)",
            "max(#I, #I)",
            "bit_and(#I, #I)",
            "bit_xor(#I, #I)",
            "bit_or(#I, #I)",
            "shl(#I, #P)",
            "shl(#I, 62)",
            "shr(#I, #P)",
            "ord(#S[#P])",
            "int(#F)",
            "floor(#F)",
            "(#B ? #I : #I)",
            "(#I || #I)",
            "count(#A, x => x > #I)",
            "reduce(#A, (a, x) => a + x * #I, #I)",
            "min_by(#A, x => x % 3)",
            "local.half(#I)",
            "local.depth(#P)",
            "(#M?.a[#P] ?? 0)",
        ],
    ),
    ('P', &["0", "1", "2", "-1", "(n % 3)", "(len(xs) - 1)"], &["(#I % 4)"]),
    (
        'F',
        &["f", "0.5", "2.0", "-1.5", "0.0", "1e308"],
        &[
            "(#F + #F)",
            "(#F * #F)",
            "(#F - #I)",
            "(#I * #F)",
            "(#F / #F)",
            "(#I / #I)",
            "(#F % #F)",
            "(#F // #I)",
            "(f * 2)",
            "-(#F)",
            "abs(#F)",
            "sqrt(#F)",
            "float(#I)",
            "max(#F, #F)",
            "min(#I, #F)",
        ],
    ),
    (
        'S',
        &["s", "''", "'a'", "'b'", "'fourteen bytes'", "'héllo wörld, 😀 and then some more of it, well past 32'"],
        &[
            "(#S + #S)",
            "str(#V)",
            "#S[#P]",
            "slice(#S, #P)",
            "slice(#S, 0, -1)",
            "join(#A, #S)",
            "upper(#S)",
            "repeat(#S, #P)",
            "(r.tags[#P] ?? #S)",
            "reverse(#S)",
        ],
    ),
    ('K', &["'a'", "'b'", "s", "'a key that is too long to be short'"], &["str(#P)", "#S"]),
    (
        'A',
        &["xs", "[]", "[1, 2, 3]", "range(3)", "range(70)", "TABLE", "r.grid[0]"],
        &[
            "[#I, #I]",
            "(#A + #A)",
            "push(#A, #I)",
            "set(#A, #P, #I)",
            "remove(#A, #P)",
            "slice(#A, #P)",
            "sort(#A)",
            "reverse(#A)",
            "unique(#A)",
            "(#M[#K] ?? #A)",
            "map(#A, x => x + #I)",
            "map(#A, (x, i) => x * i)",
            "map(#A, 'local.half')",
            "filter(#A, x => #B || x > 1)",
            "flat_map(#A, x => [x, #I])",
            "sort_by(#A, x => -x, #B)",
            "map(range(#P, #P, -1), x => x)",
            "map(zip(#A, #A), ([a, b]) => a - b)",
            "reduce(#A, (a, x) => push(a, x), #A)",
            "local.grown(#A, #I)",
            "values(count_by(#A, x => x % 2))",
        ],
    ),
    (
        'M',
        &["m", "{}", "{a: [1]}"],
        &["{a: #A, [#K + '']: #A}", "set(#M, #K, #A)", "remove(#M, #K)", "merge(#M, #M)", "group_by(#A, x => x % 3)"],
    ),
    (
        'R',
        &["r"],
        &[
            "{count: #I, tags: [#S], grid: [#A, #A]}",
            "{grid: [#A], tags: [], count: #I, more: #V}",
            "merge(#R, {count: #I})",
        ],
    ),
    (
        'B',
        &["true", "false", "(n > 1)", "(s == 'a')", "(v != null)"],
        &[
            "(#I < #I)",
            "(#I >= #I)",
            "(#F <= #F)",
            "(#F > #I)",
            "(#S < #S)",
            "(#A <= #A)",
            "(#V == #V)",
            "(#V != #V)",
            "(#S == 'a')",
            "!#V",
            "(#B && #B)",
            "(#B || #B)",
            "has(#M, #K)",
            "contains(#A, #I)",
            "any(#A, x => x == #I)",
            "all(#A, x => x < #I)",
        ],
    ),
    (
        'V',
        &["v", "null", "input", "n", "xs", "r"],
        &[
            "#I",
            "#F",
            "#S",
            "#A",
            "#M",
            "#R",
            "#B",
            "[#V, #V]",
            "{left: #V}",
            "v?.left.left",
            "(#V ?? #V)",
            "(#V && #V)",
            "find(#A, x => x > #I)",
        ],
    ),
];

impl Dice<'_> {
    /// Fills in a template, with expressions at most this deep.
    pub fn expand(&mut self, template: &str, depth: usize) -> String {
        let mut parts = template.split('#');
        let mut text = parts.next().unwrap_or_default().to_owned();
        for part in parts {
            let kind = if self.one_in(40) { "V" } else { part };
            let (_, leaves, branches) =
                GRAMMAR.iter().find(|(name, ..)| kind.starts_with(*name)).expect("a known kind");
            let chosen = if depth > 0 && self.below(3) > 0 { self.pick(branches) } else { self.pick(leaves) };
            text += &self.expand(chosen, depth.saturating_sub(1));
            text += &part[1..];
        }
        text
    }
}
