//! Whole programs.

use serde_json::{Value, json};

use super::Dice;

/// Two ways to write the same assignments. The compiler has a special path for only one of them.
#[derive(Clone, Copy, PartialEq)]
pub enum Spelling {
    /// `x = push(x, v)`, which works in place and checks only what is new.
    Direct,
    /// The value goes through a name of its own, and a place is changed in a copy that is then assigned whole.
    ThroughCopies,
}

const DEFS: &str = r#"{"op":"let","name":"LIMIT","value":"${2 * 3}"}
{"op":"let","name":"TABLE","value":"${map(range(4), i => i * LIMIT)}"}
{"op":"let","name":"SCALE","value":"${len(TABLE) + 1}"}
{"op":"def","name":"half","params":["n"],"@hint":{"intent":"Half."},"@pre":"n != 7","@post":"result * 2 <= n","body":[{"op":"return","value":"$n // 2"}]}
{"op":"def","name":"depth","params":[{"name":"n","@type":"int"}],"@type":"int","@hint":{"intent":"Recurse."},"body":[{"op":"return","value":"${n <= 0 ? 0 : 1 + local.depth(n - 1)}"}]}
{"op":"def","name":"grown","params":[{"name":"xs","@type":"array<int>"},{"name":"x","default":"$LIMIT + 1"}],"@hint":{"intent":"Push."},"body":[{"op":"return","value":"${push(xs, x)}"}]}
{"op":"def","name":"nap","params":["ms",{"name":"v","default":null}],"@hint":{"intent":"Wait."},"@throws":["Timeout"],"body":[{"op":"call","target":"flow.sleep","args":{"ms":"$ms"}},{"op":"if","cond":"ms == 2","then":[{"op":"raise","kind":"Timeout","data":"$v"}]},{"op":"return","value":["$ms","$v"]}]}
"#;

/// A name, its first value, and the type that it may be given.
const NAMES: [(&str, &str, &str); 7] = [
    ("n", "1", "int"),
    ("f", "0.25", "number"),
    ("s", "'a'", "string"),
    ("xs", "[3, 1, 2]", "array<int>"),
    ("m", "{a: [1], b: []}", "map<array<int>>"),
    (
        "r",
        "{count: 0, tags: ['t'], grid: [[1, 2], range(70)]}",
        "{count: int, tags: array<string>, grid: array<array<int>>}",
    ),
    ("v", "null", "any"),
];

/// A place, and the values that it may get. `@` stands for the place.
const ASSIGNMENTS: &[(&[&str], &[&str])] = &[
    (
        &["n", "r.count", "xs[#P]", "r.grid[#P][#P]", "m.a[#P]"],
        &["#I", "@ + #I", "@ + #I + #I", "(@ ?? 0) + 1", "@ + #V"],
    ),
    (&["f"], &["#F", "@ + #F + #F"]),
    (&["s", "r.tags[#P]"], &["#S", "@ + #S", "@ + #S + @", "slice(@, 0, -1)", "(@ ?? '') + #V", "concat(@, #S)"]),
    (
        &["xs", "m[#K]", "m.a", "r.grid[#P]", "v"],
        &[
            "#A",
            "push(@, #I)",
            "push(@, #V)",
            "push(@ ?? [], #I)",
            "push(@ ?? #A, #I)",
            "@ + #A",
            "@ + #A + #V",
            "(@ ?? []) + [#I]",
            "@ + @",
            "set(@, #P, #I)",
            "set(@, #P, #V)",
            "remove(@, #P)",
            "slice(@, 1)",
            "slice(@, 0, -1)",
            "push(@, len(@))",
            "sort(@)",
        ],
    ),
    (&["m[str(n % 2)]"], &["push(get(m, str(n % 2), #A), #V)", "has(m, str(n % 2)) ? push(@, #V) : #A"]),
    (&["r.grid[n % 3]"], &["get(r.grid, n % 3, #V) + #A", "#B ? #A : slice(@, 1)"]),
    (&["m.a", "m[s]"], &["local.grown(@, #I)", "push(get(m, s, []), #I)", "push(m.b ?? [], len(m.a))"]),
    (
        &["r"],
        &["{tags: push(r.tags, #S), grid: r.grid + [#A], count: r.count + #I}", "set(r, 'tags', push(r.tags, #S))"],
    ),
    (
        &["v"],
        &[
            "{left: push(v?.left ?? [], #I), right: #B ? v?.right : #V}",
            "reduce(#A, (a, x) => [push(a[0], x), a[#P]], [[], 0])",
        ],
    ),
    (
        &["m"],
        &[
            "set(m, s, push(get(m, s, []), #I))",
            "set(m, 'a', push(m[#K], #I))",
            "set(m, s + 'a', push(get(m, s + 'a', []), len(keys(#V))))",
            "merge(m, {a: push(m.a, #I), [s]: #A})",
            "merge(m, {[str(n % 2)]: push(m[str(n % 2)] ?? [], #V)})",
            "#M",
            "set(@, #K, #A)",
            "remove(@, #K)",
            "merge(@, #M)",
            "set(@, #K, #V)",
        ],
    ),
    (&["r"], &["#R", "set(@, 'count', #V)", "set(@, #K, #V)", "remove(@, #K)", "merge(@, {count: #V})"]),
    (&["v", "v.left", "r[#K]", "r.more"], &["#V", "[@, @]", "{left: @}", "@"]),
];

struct Writer<'a, 'b> {
    dice: &'a mut Dice<'b>,
    spelling: Spelling,
    fresh: usize,
    in_loop: bool,
    in_branch: bool,
    /// Prints and waits leave native code, so most are left out.
    is_hot: bool,
    /// A def that expressions call has none at all.
    is_pure: bool,
    /// The calls of generated defs that may be written.
    calls: Vec<String>,
}

/// The same bytes give the same program in either spelling. It prints all its names after each failure that it catches.
pub fn program(dice: &mut Dice, spelling: Spelling) -> String {
    let mut writer = Writer::new(dice, spelling, false);
    let mut lines = writer.names(|_, value| value);
    for _ in 0..1 + writer.dice.below(8) {
        let body = writer.block(3);
        lines.extend(if writer.dice.one_in(5) { body } else { vec![attempt(body)] });
    }
    lines.push(json!({"op": "return", "value": "${[n, f, s, xs, m, r, v]}"}));
    let (mut source, in_def) = (DEFS.to_owned(), writer.dice.one_in(3));
    if in_def {
        let def = json!({"op": "def", "name": "all", "@hint": {"intent": "All."}, "body": lines});
        lines = vec![
            def,
            json!({"op": "call", "target": "local.all", "bind": "result", "unwrap": true}),
            json!({"op": "return", "value": "$result"}),
        ];
    }
    source.extend(lines.iter().map(|line| format!("{line}\n")));
    source
}

/// A loop of many passes over statements that may fail, which call generated defs, some of them recursive.
pub fn hot_program(dice: &mut Dice) -> String {
    let mut writer = Writer::new(dice, Spelling::Direct, true);
    let mut lines = Vec::new();
    for name in ["first", "second"].into_iter().take(writer.dice.below(3)) {
        let call = |depth| format!("local.{name}({depth}, #I, #F, #S, #A, #M, #R, #V)");
        let mut body = writer.names(|name, _| format!("{name}_given"));
        body.extend(writer.block(1));
        if writer.dice.one_in(2) {
            let again = json!({"op": "let", "name": "v", "value": writer.shallow_value(&call("depth - 1"))});
            body.push(json!({"op": "if", "cond": "depth > 0", "then": [again]}));
            body.extend(writer.block(0));
        }
        let result = writer.dice.pick(&["#V", "#I", "#A", "r", "[n, xs]", "{left: v, s: s}"]);
        body.push(json!({"op": "return", "value": writer.value(result)}));
        let params =
            Vec::from_iter(["depth".to_owned()].into_iter().chain(NAMES.map(|(name, ..)| format!("{name}_given"))));
        lines.push(json!({"op": "def", "name": name, "params": params, "@hint": {"intent": "Any."}, "body": body}));
        writer.calls.push(call(writer.dice.pick(&["0", "2", "9"])));
    }
    writer.is_pure = false;
    lines.extend(writer.names(|_, value| value));
    lines.push(json!({"op": "let", "name": "log", "value": [], "mut": true}));
    let failed = [json!({"op": "let", "name": "log", "value": "${push(log, [pass, e.Error.Message])}"})];
    let mut body =
        vec![json!({"op": "let", "name": "n", "value": writer.dice.pick(&["$pass", "$n + pass", "$pass - 5"])})];
    writer.in_loop = true;
    for _ in 0..1 + writer.dice.below(4) {
        body.push(json!({"op": "try", "body": writer.block(2), "catch": "e", "handler": failed}));
    }
    if writer.dice.one_in(2) {
        body.push(json!({"op": "let", "name": "log", "value": "${push(log, str([n, f, s, xs, m, r, v]))}"}));
    }
    lines.push(json!({"op": "for", "var": "pass", "in": "range(14)", "body": body}));
    lines.push(json!({"op": "return", "value": "${[n, f, s, xs, m, r, v, log]}"}));
    lines.iter().fold(DEFS.to_owned(), |source, line| format!("{source}{line}\n"))
}

fn print(expression: &str) -> Value {
    json!({"op": "call", "target": "core.print", "args": {"value": format!("${{{expression}}}")}})
}

fn attempt(body: Vec<Value>) -> Value {
    json!({"op": "try", "body": body, "handler": [print("['failed', n, f, s, xs, m, r, v]")]})
}

impl<'a, 'b> Writer<'a, 'b> {
    fn new(dice: &'a mut Dice<'b>, spelling: Spelling, is_hot: bool) -> Self {
        Writer {
            dice,
            spelling,
            fresh: 0,
            in_loop: false,
            in_branch: false,
            is_hot,
            is_pure: is_hot,
            calls: Vec::new(),
        }
    }

    /// Binds the names that every expression may read.
    fn names<T: std::fmt::Display>(&mut self, first_value: impl Fn(&str, &'static str) -> T) -> Vec<Value> {
        let bind = |(name, value, ty)| {
            let value = format!("${{{}}}", first_value(name, value));
            let mut line = json!({"op": "let", "name": name, "value": value, "mut": true});
            if self.dice.one_in(2) && ty != "any" {
                line["@type"] = Value::from(ty);
            }
            line
        };
        NAMES.map(bind).into()
    }

    fn shallow_value(&mut self, template: &str) -> String {
        format!("${{{}}}", self.dice.expand(template, 0))
    }

    /// In place of a statement that prints or waits.
    fn computation(&mut self) -> Vec<Value> {
        if self.calls.is_empty() || self.dice.one_in(3) {
            return self.assignment();
        }
        let call = self.calls[self.dice.below(self.calls.len())].clone();
        vec![json!({"op": "let", "name": self.dice.pick(&["v", "v", "r.more"]), "value": self.shallow_value(&call)})]
    }

    fn expression(&mut self, template: &str) -> String {
        self.dice.expand(template, 2)
    }

    fn value(&mut self, template: &str) -> String {
        format!("${{{}}}", self.expression(template))
    }

    fn name(&mut self) -> String {
        self.fresh += 1;
        format!("t{}", self.fresh)
    }

    fn block(&mut self, depth: usize) -> Vec<Value> {
        (0..1 + self.dice.below(3)).flat_map(|_| self.statement(depth)).collect()
    }

    fn loop_body(&mut self, depth: usize) -> Vec<Value> {
        let outer = std::mem::replace(&mut self.in_loop, true);
        let body = self.block(depth);
        self.in_loop = outer;
        body
    }

    fn statement(&mut self, depth: usize) -> Vec<Value> {
        let inner = depth.saturating_sub(1);
        vec![match self.dice.below(if depth == 0 { 10 } else { 19 }) {
            0..=5 if !self.in_branch => return self.assignment(),
            6 | 7 | 9 | 18 if self.is_pure || (self.is_hot && !self.in_branch && !self.dice.one_in(8)) => {
                return self.computation();
            }
            6 => return self.call(),
            7 => return self.task(),
            8 => {
                let jumps = [
                    json!({"op": "raise", "kind": "Mine", "data": self.value("#V")}),
                    json!({"op": "call", "target": "flow.break"}),
                    json!({"op": "call", "target": "flow.continue"}),
                ];
                let jump = jumps[self.dice.below(if self.in_loop { 3 } else { 1 })].clone();
                json!({"op": "if", "cond": self.expression("#B"), "then": [jump]})
            }
            10 | 11 => {
                json!({"op": "if", "cond": self.expression("#B"), "then": self.block(inner), "else": self.block(inner)})
            }
            12 | 13 => {
                let (item, index, items) =
                    (self.name(), self.name(), self.dice.pick(&["#A", "range(#P, 4)", "range(n % 5)", "xs"]));
                let both = format!("[{item}, {index}]");
                let note = json!({"op": "let", "name": "v", "value": format!("${{{both}}}")});
                let mut body = vec![if self.is_hot && !self.in_branch { note } else { print(&both) }];
                body.extend(self.loop_body(inner));
                json!({"op": "for", "var": item, "index": index, "in": self.expression(items), "@invariant": format!("{index} < 60"), "body": body})
            }
            14 => {
                let counter = self.name();
                let mut body = vec![json!({"op": "let", "name": counter, "value": format!("${counter} + 1")})];
                body.extend(self.loop_body(inner));
                let cond = self.expression(&format!("{counter} < 3 && ({counter} == 0 || #B)"));
                return vec![
                    json!({"op": "let", "name": counter, "value": 0, "mut": true}),
                    json!({"op": "while", "cond": cond, "body": body}),
                ];
            }
            15 | 16 if self.is_pure => json!({"op": "try", "body": self.block(inner), "handler": []}),
            15 | 16 => attempt(self.block(inner)),
            17 => {
                let on = self.dice.pick(&["#P", "#S", "#F"]);
                json!({"op": "match", "on": self.expression(on), "cases": {"0": self.block(inner), "a": self.block(inner), "_": self.block(0)}})
            }
            18 => return self.parallel(inner),
            _ => print(&self.expression("#V")),
        }]
    }

    fn assignment(&mut self) -> Vec<Value> {
        let (places, values) = self.dice.pick(ASSIGNMENTS);
        let (place, value) = (self.dice.pick(places), self.dice.pick(values));
        let place = self.expression(place);
        let value = self.value(value).replace('@', &place);
        let (held, copy) = (self.name(), self.name());
        if self.spelling == Spelling::Direct {
            return vec![json!({"op": "let", "name": place, "value": value})];
        }
        let (root, steps) = place.split_at(place.find(['.', '[']).unwrap_or(place.len()));
        vec![
            json!({"op": "let", "name": held, "value": value}),
            json!({"op": "let", "name": copy, "value": format!("${root}"), "mut": true}),
            json!({"op": "let", "name": format!("{copy}{steps}"), "value": format!("${held}")}),
            json!({"op": "let", "name": root, "value": format!("${{[{copy}, {root}][0]}}")}),
        ]
    }

    fn call(&mut self) -> Vec<Value> {
        let (target, args) = match self.dice.below(6) {
            0 => ("local.nap", json!({"ms": self.value("#P"), "v": self.value("#V")})),
            1 => ("local.grown", json!(self.value("{xs: #A}"))),
            2 => ("core.push", json!({"items": self.value("#A"), "item": self.value("#V")})),
            3 => ("core.max", json!({"items": self.value("#A")})),
            4 => (
                "flow.map",
                json!({"items": self.value("[#P, #P, 1]"), "fn": "local.nap", "args": {"v": self.value("#V")}, "settle": self.value("#B")}),
            ),
            _ => ("flow.map", json!({"items": self.value("[3, #P, #P]"), "fn": "local.nap", "concurrency": 2})),
        };
        let result = self.name();
        let mut line = json!({"op": "call", "target": target, "args": args, "bind": result});
        for (key, value) in [
            ("timeout_ms", json!(1.5)),
            ("retry", json!({"attempts": 2, "backoff_ms": 1})),
            ("@type", json!("array<int>")),
        ] {
            if self.dice.one_in(3) {
                line[key] = value;
            }
        }
        if !self.in_branch && self.dice.one_in(2) {
            (line["bind"], line["unwrap"]) = (self.dice.pick(&["v", "xs"]).into(), true.into());
            return vec![line];
        }
        vec![line, print(&format!("{result}.IsSuccess ? {result}.Value : {result}.Error.Kind"))]
    }

    fn task(&mut self) -> Vec<Value> {
        let tokens = [self.name(), self.name()];
        let spawn = |token: &String| {
            let args = json!({"fn": "local.nap", "args": {"ms": self.dice.below(4), "v": self.value("#V")}});
            json!({"op": "call", "target": "task.spawn", "args": args, "bind": token, "unwrap": true})
        };
        let mut lines = Vec::from(tokens.each_ref().map(spawn));
        let [first, second] = tokens.map(|token| format!("${token}"));
        let (target, args) = match self.dice.below(5) {
            0 => ("task.cancel", json!({"token": first})),
            1 => ("task.race", json!({"tokens": [first, second]})),
            2 => ("task.await", json!({"token": second, "timeout_ms": 1.5})),
            3 => ("task.is_done", json!({"token": first})),
            _ => ("task.gather", json!({"tokens": [first, second]})),
        };
        let settle =
            json!({"op": "call", "target": "task.gather", "args": {"tokens": [first, second], "settle": true}});
        let result = self.name();
        lines.push(json!({"op": "call", "target": target, "args": args, "bind": result}));
        lines.extend([print(&format!("{result}.IsSuccess && {result}.Value")), settle]);
        lines
    }

    fn parallel(&mut self, depth: usize) -> Vec<Value> {
        let outer = (self.in_loop, self.in_branch);
        (self.in_loop, self.in_branch) = (false, true);
        let names = [self.name(), self.name()];
        let branches = names.each_ref().map(|name| {
            let mut body = self.block(depth);
            body.push(json!({"op": "let", "name": name, "value": self.value("#V")}));
            body
        });
        (self.in_loop, self.in_branch) = outer;
        vec![json!({"op": "parallel", "branches": branches}), print(&format!("[{}]", names.join(", ")))]
    }
}
