//! Work that looks linear is linear.

use llmol::{Limits, Outcome};
use serde_json::{Value, json};

use crate::{attempt, code, def, give, mutable, repeat, run, set, typed};

/// How many times the steps grow when the input grows fourfold: 4 if linear, 16 if quadratic.
fn growth(statements: &[Value]) -> f64 {
    let [small, large] = ["1000", "4000"].map(|size| match run(statements, size, Limits::default()) {
        (Outcome::Completed(value), steps) if value.text() != r#""caught""# => steps as f64,
        (other, _) => panic!("{} ended with {other:?}", json!(statements)),
    });
    large / small
}

#[track_caller]
fn assert_linear(statements: &[Value]) {
    let growth = growth(statements);
    assert!(growth < 4.5, "the steps grew {growth:.1} times for {}", json!(statements));
}

/// Long enough that copying a string of such pieces shows in the steps.
const PIECE: &str = "'0123456789abcdef0123456789abcdef'";

#[test]
fn copying_is_counted() {
    for (start, update) in [("[]", "push(x, i)"), ("''", &format!("x + {PIECE}")), ("{}", "set(x, str(i), i)")] {
        let shared = [mutable("x", start), mutable("old", "x"), repeat(&[set("old", "x"), set("x", update)])];
        assert!(growth(&[&shared[..], &[give("len(old) + len(x)")]].concat()) > 8.0, "{update}");
    }
}

/// Each in-place form, as a start and an update of `#`.
fn updates() -> Vec<(&'static str, String)> {
    let forms = [
        ("[]", "push(#, i)"),
        ("[]", "push(#, len(#))"),
        ("[]", "# + [i]"),
        ("[]", "# + [i] + [i]"),
        ("null", "push(# ?? [], i)"),
        ("''", "# + PIECE"),
        ("'é'", "# + PIECE + str(i)"),
        ("null", "(# ?? '') + PIECE"),
        ("{}", "set(#, str(i), i)"),
        ("range(input)", "set(#, i, #[0])"),
        ("range(input)", "slice(#, 0, -1)"),
        ("range(input)", "remove(#, -1)"),
        ("count_by(range(input), n => n)", "remove(#, str(i))"),
    ];
    forms.map(|(start, update)| (start, update.replace("PIECE", PIECE))).into()
}

#[test]
fn a_part_that_is_not_read_again_is_moved_out() {
    let grow = def("grow", json!(["xs"]), &[give("push(xs, 0)")]);
    let passes: [&[Value]; 6] = [
        &[set("x", "{xs: push(x.xs, i), n: i > 1 ? x.n + 1 : 0}")],
        &[set("x", "{xs: x.xs + [i], n: x.n}")],
        &[set("x", "set(x, 'xs', push(x.xs, i))")],
        &[set("x.xs", "local.grow(x.xs)")],
        &[set("k", "'x' + 's'"), set("x[k]", "push(get(x, k, []), i)")],
        &[set("k", "'x' + 's'"), set("list", "x[k] ?? []"), set("x[k]", "push(list, i)")],
    ];
    for pass in passes {
        assert_linear(&[grow.clone(), mutable("x", "{xs: [], n: 0}"), repeat(pass), give("len(x.xs)")]);
    }
    assert_linear(&[give("reduce(range(input), (a, i) => {xs: push(a.xs, i), n: a.n + 1}, {xs: [], n: 0}).n")]);
}

#[test]
fn grouping_by_a_computed_key_in_any_spelling() {
    let passes: [&[Value]; 10] = [
        &[set("x[r.k]", "push(get(x, r.k, []), i)")],
        &[set("x[r.k]", "has(x, r.k) ? push(x[r.k], i) : [i]")],
        &[set("x.g[r.k]", "has(x.g, r.k) ? x.g[r.k] + [i] : [i]")],
        &[set("x.g[r.k]", "push(get(x.g, r.k, []), i)")],
        &[set("old", "x[r.k] ?? []"), set("x[r.k]", "push(old, i)")],
        &[set("x", "set(x, r.k, push(get(x, r.k, []), i))")],
        &[set("x", "merge(x, {[r.k]: push(x[r.k] ?? [], i)})")],
        &[set("x", "merge(x, {xs: push(x.xs, i), n: len(x.g)})")],
        &[set("x", "merge(x, {g: set(x.g, r.k, push(get(x.g, r.k, []), i))})")],
        &[set("x.g[str(i)]", "len(keys(x.g)) + len(entries(x.g))")],
    ];
    for pass in passes {
        let pass = [&[set("r", "{k: str(i % 2)}")], pass].concat();
        assert_linear(&[mutable("x", "{xs: [], g: {}}"), repeat(&pass), give("len(x)")]);
    }
    assert_linear(&[give(
        "len(reduce(range(input), (a, i) => set(a, str(i % 2), push(get(a, str(i % 2), []), i)), {}))",
    )]);
}

#[test]
fn a_type_is_checked_again_only_where_a_swap_changed() {
    for (ty, start, first, second) in [
        ("array<{d: int}>", "map(range(input), d => {d: d})", "i", "input - 1 - i"),
        ("map<{d: int}>", "from_entries(map(range(input), d => [str(d), {d: d}]))", "str(i)", "str(i // 2)"),
    ] {
        let size = def("size", json!([{"name": "all", "@type": ty}]), &[give("len(all)")]);
        let pass =
            [set(&format!("x[{first}]"), "{d: 0}"), set(&format!("x[{second}]"), "{d: 1}"), set("n", "local.size(x)")];
        assert!(growth(&[size, mutable("x", start), repeat(&pass), give("len(x)")]) < 6.0, "{ty}");
    }
}

#[test]
fn updates_of_a_name_or_a_nested_place() {
    for (holder, place) in [("#", "x"), ("{a: {b: #}}", "x.a.b"), ("[{k0: #}]", "x[i * 0]['k' + str(0)]")] {
        for (start, update) in updates() {
            let update = set(place, &update.replace('#', place));
            assert_linear(&[mutable("x", &holder.replace('#', start)), repeat(&[update]), give("len(x)")]);
        }
    }
}

#[test]
fn updates_under_a_handler_that_reads_the_name() {
    for (start, update) in updates() {
        let guarded = json!({"op": "try", "body": [set("x", &update.replace('#', "x"))], "handler": [give("x")]});
        assert_linear(&[mutable("x", start), repeat(&[guarded])]);
    }
}

#[test]
fn updates_between_reads() {
    let peek = def("peek", json!(["xs"]), &[give("xs[-1]")]);
    for read in [
        set("n", "len(x.rows) + x.rows[-1]"),
        set("n", "local.peek(x.rows)"),
        set("n", "any(x.rows, v => true)"),
        set("alias", "x.rows"),
        json!({"op": "for", "var": "v", "in": "x.rows", "body": [{"op": "call", "target": "flow.break"}]}),
        json!({"op": "call", "target": "local.peek", "args": {"xs": "$x.rows"}}),
        json!({"op": "if", "cond": "x.rows && x != null", "then": []}),
    ] {
        let pass = repeat(&[set("x.rows", "push(x.rows, i)"), read, set("x.rows[0]", "i")]);
        assert_linear(&[peek.clone(), mutable("x", "{rows: []}"), attempt(&[pass])]);
    }
}

#[test]
fn updates_of_a_typed_name() {
    for (ty, start, place, update) in [
        ("array<int>", "[]", "x", "push(x, i)"),
        ("array<int>", "[]", "x", "x + [i]"),
        ("array<int>", "range(input)", "x[i]", "0"),
        ("array<int>", "range(input)", "x", "slice(x, 0, -1)"),
        ("array<int>?", "[]", "x", "push(x, i)"),
        ("map<{n: int}>", "{}", "x[str(i)]", "{n: i}"),
        ("{rows: map<array<int>>}", "{rows: {}}", "x.rows.k", "push(x.rows.k ?? [], i)"),
    ] {
        assert_linear(&[typed("x", ty, start), repeat(&[set(place, update)])]);
    }
}

#[test]
fn an_accumulator_handed_through_calls() {
    let add = def("add", json!(["xs", "item"]), &[give("push(xs, item)")]);
    assert_linear(&[add, mutable("x", "[]"), repeat(&[set("x", "local.add(x, i)")])]);
    let fill = def("fill", json!(["xs", "n"]), &[give("n == 0 ? len(xs) : local.fill(push(xs, n), n - 1)")]);
    assert_linear(&[fill, give("local.fill([], input)")]);
    assert_linear(&[give("len(reduce(range(input), (acc, n) => push(acc, n), []))")]);
    assert_linear(&[give("len(reduce(range(input), (acc, n) => set(acc, str(n), n), {}))")]);
}

#[test]
fn a_container_that_a_def_changes_and_returns() {
    let pop = def("pop", json!(["xs"]), &[set("top", "xs[-1]"), mutable("rest", "slice(xs, 0, -1)"), give("rest")]);
    assert_linear(&[pop, mutable("x", "range(input)"), repeat(&[set("x", "local.pop(x)")])]);

    let note = def("note", json!(["state"]), &[mutable("s", "state"), set("s.log", "push(s.log, 1)"), give("s")]);
    let line = json!({"op": "call", "target": "local.note", "args": {"state": "$x"}, "bind": "x", "unwrap": true});
    for call in [set("x", "local.note(x)"), line] {
        assert_linear(&[note.clone(), mutable("x", "{log: []}"), repeat(&[call])]);
    }

    let take = def("take", json!(["xs"]), &[give("[xs[-1], slice(xs, 0, -1)]")]);
    let unpack = json!({"op": "let", "name": ["top", "x"], "value": code("local.take(x)")});
    assert_linear(&[take, mutable("x", "range(input)"), repeat(&[unpack])]);
}

#[test]
fn recursion_over_a_typed_array() {
    let params = json!([{"name": "rows", "@type": "array<{n: int}>"}, {"name": "i", "@type": "int"}]);
    let total = def("total", params, &[give("i == len(rows) ? 0 : rows[i].n + local.total(rows, i + 1)")]);
    assert_linear(&[total, give("local.total(map(range(input), n => {n: n}), 0)")]);
}

#[test]
fn recursion_over_a_typed_list() {
    let list = json!({"op": "let", "name": "List", "value": {"n": "int", "rest": "List?"}});
    let total = def("total", json!([{"name": "l", "@type": "List?"}]), &[give("l ? l.n + local.total(l.rest) : 0")]);
    assert_linear(&[list, total, give("local.total(reduce(range(input), (acc, n) => {n: n, rest: acc}, null))")]);
}

#[test]
fn a_typed_def_called_in_a_loop() {
    let at = def("at", json!([{"name": "xs", "@type": "array<int>"}, "i"]), &[give("xs[i]")]);
    assert_linear(&[at.clone(), set("xs", "range(input)"), repeat(&[set("n", "local.at(xs, i)")])]);
    assert_linear(&[
        at,
        typed("xs", "array<int>", "[]"),
        repeat(&[set("xs", "push(xs, i)"), set("n", "local.at(xs, i)")]),
    ]);
}

#[test]
fn walking_a_non_ascii_string_by_index() {
    for read in ["s[i]", "s[len(s) - 1 - i]", "s[i] == s[len(s) - 1 - i]", "s[i * 7919 % len(s)]", "slice(s, i, i + 2)"]
    {
        assert_linear(&[set("s", "repeat('aé€😀', input)"), repeat(&[set("c", read)])]);
    }
    assert_linear(&[mutable("s", "''"), repeat(&[set("s", "s + 'aé€😀'"), set("c", "s[len(s) // 2]")])]);
}

#[test]
fn many_fibers() {
    let same = def("same", json!(["n"]), &[give("n")]);
    let spawn = json!({"op": "call", "target": "task.spawn", "args": {"fn": "local.same", "args": {"n": "$i"}}, "bind": "t", "unwrap": true});
    let gather = json!({"op": "call", "target": "task.gather", "args": {"tokens": "$tokens"}});
    assert_linear(&[same.clone(), mutable("tokens", "[]"), repeat(&[spawn, set("tokens", "push(tokens, t)")]), gather]);
    let args = json!({"items": "${range(input)}", "fn": "local.same", "concurrency": 64});
    assert_linear(&[same, json!({"op": "call", "target": "flow.map", "args": args})]);
}
