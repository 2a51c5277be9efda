//! Random bodies and clauses. They are mostly well typed, so that they run far and can be proved.

use fastrand::Rng;
use serde_json::{Value, json};

use super::draft::{Draft, ITSELF, field, returning};
use super::operations::{OPERATIONS, written};
use super::values::Ty::{self, *};
use super::values::{ALL, pick};

#[derive(Clone)]
struct Name {
    text: String,
    ty: Ty,
    mutable: bool,
}

/// A def that a body may call.
#[derive(Clone)]
struct Callable {
    target: String,
    params: Vec<(String, Ty)>,
    result: Ty,
}

pub struct Writer {
    pub rng: Rng,
    /// Ints may be huge, so a loop may rightly take for ever.
    pub wild: bool,
    /// Each program keeps to a few types, so that its names meet.
    types: Vec<Ty>,
    scope: Vec<Name>,
    callable: Vec<Callable>,
    names_made: u32,
    loops_open: u32,
    result: Ty,
}

impl Writer {
    pub fn new(seed: u64) -> Writer {
        let mut rng = Rng::with_seed(seed);
        let mut types = vec![Int, Int, Bool];
        for ty in Vec::from_iter((0..rng.u8(..3)).map(|_| pick(&mut rng, &ALL))) {
            types.extend([ty, ty]);
            types.extend(match ty {
                Map | Record | Tagged => Some(Text),
                Grid => Some(Ints),
                _ => None,
            });
        }
        let (wild, scope, callable) = (rng.u8(..3) == 0, Vec::new(), Vec::new());
        Writer { rng, wild, types, scope, callable, names_made: 0, loops_open: 0, result: Int }
    }

    /// Lets later bodies call this def.
    pub fn offer(&mut self, name: &str, def: &Draft) {
        let (target, params) = (format!("local.{name}"), def.params.clone());
        self.callable.push(Callable { target, params, result: def.result.unwrap_or(Any) });
    }

    /// A def with types and perhaps a `@pre`, and as yet no promise.
    pub fn def(&mut self) -> Draft {
        self.scope.clear();
        let recurs = self.one_in(6);
        for at in 0..self.rng.u8(1..4) {
            let ty = if recurs && at == 0 { Int } else { self.some_type() };
            self.bind(ty, false);
        }
        self.result = self.some_type();
        let params = Vec::from_iter(self.scope.iter().map(|name| (name.text.clone(), name.ty)));
        let pre = Vec::from_iter((0..self.rng.u8(..5) / 2).map(|_| self.expr(Bool, 1)));
        let mut def = Draft { params, pre, result: Some(self.result), ..Draft::default() };
        if recurs {
            self.recursion(&mut def);
        }
        for _ in 0..self.rng.u8(..3) {
            let ty = self.some_type();
            def.body.push(self.declaration(ty));
        }
        for _ in 0..self.rng.u8(..4) {
            self.statement(2, &mut def.body);
        }
        def.body.push(self.exit());
        def
    }

    fn recursion(&mut self, def: &mut Draft) {
        let n = def.params[0].0.clone();
        let base = format!("{n} {}", pick(&mut self.rng, &["<= 0", "<= 0", "< 0", "== 0", "<= 1"]));
        def.body.push(json!({"op": "if", "cond": base, "then": [self.exit()]}));
        let mut args = vec![format!("{n} {}", pick(&mut self.rng, &["- 1", "- 1", "- 2", "// 2", "% 3"]))];
        args.extend(def.params[1..].iter().map(|(_, ty)| self.expr(*ty, 1)));
        let name = self.bind(self.result, false);
        def.body.push(json!({"op": "let", "name": name, "value": field(&format!("{ITSELF}({})", args.join(", ")))}));
        def.pre.extend(self.rng.bool().then(|| format!("{n} >= 0")));
        def.decreases = Some(n);
    }

    /// Something that may be true of a def's result.
    pub fn claim(&mut self, def: &Draft) -> String {
        let name = |text: &str, ty| Name { text: text.to_owned(), ty, mutable: false };
        let result = def.result.unwrap_or(Any);
        self.scope = def.params.iter().map(|(text, ty)| name(text, *ty)).collect();
        let (guard, other) = (self.expr(Bool, 1), self.expr(result, 1));
        let measured = self.about("result", result, Int);
        let claim = match self.rng.u8(..6) {
            0 => format!("result {} {other}", pick(&mut self.rng, &["==", "!="])),
            1 | 2 => self.about("result", result, Bool),
            _ => format!("{measured} {} {}", self.comparison(), self.expr(Int, 1)),
        };
        if self.one_in(3) { format!("{guard} || ({claim})") } else { claim }
    }

    /// An expression of the type `wanted` that reads `name`.
    fn about(&mut self, name: &str, ty: Ty, wanted: Ty) -> String {
        let fitting = OPERATIONS.iter().filter(|(result, _, operands)| *result == wanted && operands[0] == ty);
        match self.rng.choice(Vec::from_iter(fitting)) {
            Some((_, text, operands)) if ty != wanted => {
                let rest = operands[1..].iter().map(|ty| self.expr(*ty, 0));
                written(text, &Vec::from_iter([name.to_owned()].into_iter().chain(rest)))
            }
            _ if ty == Bool && wanted == Int => format!("({name} ? 1 : 0)"),
            _ => name.to_owned(),
        }
    }

    fn expr(&mut self, ty: Ty, depth: u8) -> String {
        let ty = match ty {
            Any | Number | MaybeInt if self.one_in(4) => Int,
            Any if self.rng.bool() => self.some_type(),
            _ if self.types.contains(&Any) && self.one_in(8) && self.named(|name| name.ty == Any).is_some() => {
                return self.named(|name| name.ty == Any).map(|name| name.text).unwrap_or_default();
            }
            _ => ty,
        };
        let name = self.named(|name| name.ty == ty);
        if depth > 0 && (name.is_none() || !self.one_in(4)) {
            let callable = self.callable.iter().find(|def| def.result == ty).cloned();
            if let Some(def) = callable.filter(|_| self.one_in(3)) {
                let args = Vec::from_iter(def.params.iter().map(|(_, ty)| self.expr(*ty, 0)));
                return format!("{}({})", def.target, args.join(", "));
            }
            let is_at_hand = |operands: &[Ty]| operands.iter().all(|ty| self.types.contains(ty));
            let fitting = OPERATIONS.iter().filter(|(result, _, operands)| *result == ty && is_at_hand(operands));
            if let Some((_, text, operands)) = self.rng.choice(Vec::from_iter(fitting)) {
                return written(text, &Vec::from_iter(operands.iter().map(|ty| self.expr(*ty, depth - 1))));
            }
        }
        match name {
            Some(name) if !self.one_in(4) => name.text,
            _ => ty.value(&mut self.rng, self.wild),
        }
    }

    fn statement(&mut self, depth: u8, into: &mut Vec<Value>) {
        let statement = match self.rng.u8(..if depth == 0 { 9 } else { 20 }) {
            0..5 => self.assignment(),
            5 if self.one_in(3) => json!({"op": "assert", "cond": self.relation()}),
            5 => {
                let (value, names) = (self.expr(Pair, 1), [self.bind(Int, false), self.bind(Int, true)]);
                json!({"op": "let", "name": names, "value": field(&value), "mut": true})
            }
            6 if !self.callable.is_empty() => return self.call(into),
            6..9 => json!({"op": "if", "cond": self.expr(Bool, 1), "then": [self.jump()]}),
            9..12 => {
                let cond = if self.one_in(4) { self.some_type() } else { Bool };
                json!({"op": "if", "cond": self.expr(cond, 2), "then": self.block(depth), "else": self.block(depth)})
            }
            12 | 13 => return self.while_loop(depth, into),
            14..17 => self.for_loop(depth),
            17 => self.choice(depth),
            _ => {
                let (body, caught) = (self.block(depth), self.fresh());
                let kind = pick(&mut self.rng, &["Own", "DivideByZero", "IndexOutOfRange", "ContractViolation"]);
                let again = json!({"op": "raise", "error": format!("${caught}.Error")});
                let test = json!({"op": "if", "cond": format!("{caught}.Error.Kind == '{kind}'"), "then": [again]});
                let handler = Vec::from_iter(self.rng.bool().then_some(test).into_iter().chain(self.block(depth)));
                json!({"op": "try", "body": body, "catch": caught, "handler": handler})
            }
        };
        into.push(statement);
    }

    fn block(&mut self, depth: u8) -> Vec<Value> {
        let (outer, mut block) = (self.scope.len(), Vec::new());
        (0..self.rng.u8(1..3)).for_each(|_| self.statement(depth - 1, &mut block));
        self.scope.truncate(outer);
        block
    }

    fn declaration(&mut self, ty: Ty) -> Value {
        let value = field(&self.expr(ty, 1));
        let mut line = json!({"op": "let", "name": self.bind(ty, true), "value": value, "mut": true});
        if self.one_in(6) {
            line["@type"] = ty.written().into();
        }
        line
    }

    fn assignment(&mut self) -> Value {
        let Some(Name { text, ty, .. }) = self.named(|name| name.mutable) else { return self.declaration(self.result) };
        let (place, value) = match ty {
            Ints | Pair if self.rng.bool() => (format!("{text}[{}]", self.expr(Int, 0)), self.expr(Int, 1)),
            Grid if self.rng.bool() => (format!("{text}[{}][-1]", self.expr(Int, 0)), self.expr(Int, 1)),
            Map | Record if self.rng.bool() => (format!("{text}[{}]", self.expr(Text, 0)), self.expr(Int, 1)),
            Tagged if self.one_in(3) => (format!("{text}.tag"), pick(&mut self.rng, &["'n'", "'s'"]).to_owned()),
            Int if self.rng.bool() => (text.clone(), format!("{text} + {}", self.expr(Int, 0))),
            // A name without a `@type` may change its type.
            _ if self.one_in(25) => (text, self.expr(Any, 0)),
            _ if self.rng.bool() => (text, self.expr(ty, 2)),
            _ => (text, self.expr(ty, 1)),
        };
        json!({"op": "let", "name": place, "value": field(&value)})
    }

    fn call(&mut self, into: &mut Vec<Value>) {
        let (def, envelope) = (self.callable[0].clone(), self.fresh());
        let args = Value::from_iter(def.params.iter().map(|(name, ty)| (name, field(&self.expr(*ty, 1)))));
        into.push(json!({"op": "call", "target": def.target, "args": args, "bind": envelope}));
        let value = format!("{envelope}.IsSuccess ? {envelope}.Value : {}", self.expr(def.result, 0));
        into.push(json!({"op": "let", "name": self.bind(def.result, false), "value": field(&value)}));
    }

    fn jump(&mut self) -> Value {
        match self.rng.u8(..if self.loops_open > 0 { 7 } else { 3 }) {
            0 => json!({"op": "raise", "kind": "Own"}),
            1 | 2 => self.exit(),
            3 | 4 => json!({"op": "call", "target": "flow.break"}),
            _ => json!({"op": "call", "target": "flow.continue"}),
        }
    }

    fn exit(&mut self) -> Value {
        let (result, depth) = (self.result, self.rng.u8(..3));
        let changed = self.named(|name| name.ty == result && name.mutable).filter(|_| self.rng.bool());
        returning(&changed.map_or_else(|| self.expr(result, depth), |name| name.text))
    }

    fn while_loop(&mut self, depth: u8, into: &mut Vec<Value>) {
        let (start, end) = (pick(&mut self.rng, &[0, 0, 1, -1]), self.expr(Int, 1));
        let is_touched = self.one_in(4);
        let i = self.bind(Int, is_touched);
        into.push(json!({"op": "let", "name": i, "value": start, "mut": true}));
        let cond = format!("{i} {} {end}", pick(&mut self.rng, &["<", "<", "<", "<=", "!="]));
        let step = json!({"op": "let", "name": i, "value": format!("${i} + {}", pick(&mut self.rng, &[1, 1, 1, 2]))});
        let (invariants, mut body) = (self.invariants(), self.loop_body(depth));
        body.insert(if self.rng.bool() { 0 } else { body.len() }, step);
        let mut line = json!({"op": "while", "cond": cond, "body": body, "@invariant": invariants});
        if self.rng.bool() {
            line["@decreases"] = format!("{end} - {i} + {}", self.rng.u8(..3)).into();
        }
        into.push(line);
    }

    fn for_loop(&mut self, depth: u8) -> Value {
        let outer = self.scope.len();
        let (items, ty) = match self.rng.u8(..4) {
            0 if self.types.contains(&Map) => (format!("keys({})", self.expr(Map, 0)), Text),
            0 if self.types.contains(&Grid) => (self.expr(Grid, 0), Ints),
            1 | 2 if self.types.contains(&Ints) => (self.expr(Ints, 1), Int),
            1 => (
                format!("range({}, {}, {})", self.expr(Int, 0), self.expr(Int, 0), pick(&mut self.rng, &[1, 2, -1])),
                Int,
            ),
            _ => (format!("range({})", self.expr(Int, 0)), Int),
        };
        let (index, invariants) = (self.bind(Int, false), self.invariants());
        let (item, body) = (self.bind(ty, false), self.loop_body(depth));
        self.scope.truncate(outer);
        json!({"op": "for", "var": item, "index": index, "in": items, "body": body, "@invariant": invariants})
    }

    fn loop_body(&mut self, depth: u8) -> Vec<Value> {
        self.loops_open += 1;
        let body = self.block(depth);
        self.loops_open -= 1;
        body
    }

    fn invariants(&mut self) -> Vec<String> {
        self.one_in(4).then(|| self.relation()).into_iter().collect()
    }

    fn choice(&mut self, depth: u8) -> Value {
        let (on, labels) = match self.some_type() {
            Tagged => (format!("{}.tag", self.expr(Tagged, 0)), ["n", "s", "_"]),
            Bool => (self.expr(Bool, 1), ["true", "false", "1"]),
            Text => (self.expr(Text, 1), ["a", "1", "_"]),
            ty @ (Any | MaybeInt | Number) => (self.expr(ty, 0), ["1", "null", "_"]),
            _ => (self.expr(Int, 1), pick(&mut self.rng, &[["0", "-1", "_"], ["0", "1", "01"], ["-0", "1.0", "_"]])),
        };
        json!({"op": "match", "on": on, "cases": Value::from_iter(labels.map(|label| (label, self.block(depth))))})
    }

    fn relation(&mut self) -> String {
        format!("{} {} {}", self.expr(Int, 0), self.comparison(), self.expr(Int, 1))
    }

    fn comparison(&mut self) -> &'static str {
        pick(&mut self.rng, &["<=", "<=", ">=", ">=", "<", ">", "==", "!="])
    }

    fn named(&mut self, wanted: impl Fn(&Name) -> bool) -> Option<Name> {
        self.rng.choice(Vec::from_iter(self.scope.iter().filter(|name| wanted(name)))).cloned()
    }

    fn fresh(&mut self) -> String {
        self.names_made += 1;
        format!("v{}", self.names_made)
    }

    fn bind(&mut self, ty: Ty, mutable: bool) -> String {
        let text = self.fresh();
        self.scope.push(Name { text: text.clone(), ty, mutable });
        text
    }

    fn some_type(&mut self) -> Ty {
        pick(&mut self.rng, &self.types)
    }

    fn one_in(&mut self, times: u8) -> bool {
        self.rng.u8(..times) == 0
    }
}
