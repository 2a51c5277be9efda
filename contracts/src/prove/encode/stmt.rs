//! Statements other than loops.

use llmol_compiler::tree::{Binding, Block, CallLine, Callee, Expr, Pattern, Stmt, StmtKind, Target};
use llmol_vm::types::Types;
use num_bigint::BigInt;

use super::expr::Key;
use super::{About, Encoder, Raise};
use crate::prove::Kind;
use crate::prove::smt::{Sort, Term};
use crate::prove::value::{Tag, Value};

impl<'a> Encoder<'a> {
    pub(super) fn block(&mut self, block: &'a [Stmt]) -> Value {
        for stmt in block {
            if self.path.alive != Term::FALSE && !self.t.is_exhausted() {
                self.at = stmt.at;
                self.stmt(stmt);
            }
        }
        Value::NULL
    }

    fn stmt(&mut self, stmt: &'a Stmt) {
        let (t, v) = (self.t, self.v);
        match &stmt.kind {
            StmtKind::Constant(_) => {}
            StmtKind::Let { target, value, ty } => {
                let path = self.path_of(target);
                let value = self.expr(value);
                let name = if let Target::Name(binding) = target { self.name(*binding) } else { "value" };
                let value = self.expect(name, value, *ty);
                self.assign(target, &path, value);
            }
            StmtKind::Call(line) => self.call_line(line),
            StmtKind::If { cond, then, otherwise } => {
                let fork = self.fork(cond);
                self.branch(fork, |e| e.block(then), |e| e.block(otherwise));
            }
            StmtKind::While(_) | StmtKind::For(_) => self.repeat(stmt),
            StmtKind::Match { on, cases, default } => {
                let value = self.expr(on);
                self.about = About::Expr(on);
                self.require_type(t.not(v.is_any_of(value, &[Tag::Array, Tag::Object])));
                self.cases(value, cases, default.as_deref(), (stmt, on));
            }
            StmtKind::Try { body, catch, handler } => {
                let (_, caught) = self.catching(|e| e.block(body));
                let passed = self.path.clone();
                let envelope = self.failure(caught);
                catch.iter().for_each(|&catch| self.bind(catch, envelope));
                self.block(handler);
                self.join_paths([passed, self.path.clone()]);
            }
            StmtKind::Raise { kind, message, data } => {
                let message = message.as_ref().map_or(Value::text(Term::EMPTY_TEXT), |message| self.expr(message));
                let data = data.as_ref().map_or(Value::NULL, |data| self.expr(data));
                self.about = About::Text(format!("raise {kind}").into());
                self.raise(self.text(kind), message.must_be(Tag::Text).then_some((message.text, data)));
            }
            StmtKind::RaiseAgain(error) => {
                let value = self.expr(error);
                let (has, kind) = v.field(value.object, self.text("Kind"));
                self.about = About::Expr(error);
                self.require_type(t.and([value.is(Tag::Object), has, kind.is(Tag::Text)]));
                self.raise(kind.text, None);
            }
            StmtKind::Parallel(branches) => {
                self.unmodelled("parallel");
                branches.iter().flat_map(|branch| &branch.exports).for_each(|&var| self.bind(var, v.fresh(Types::ANY)));
            }
            StmtKind::Return(value) => {
                let value = value.as_ref().map_or(Value::NULL, |value| self.expr(value));
                let path = self.leave();
                self.returned.push((path, value));
            }
            StmtKind::Assert { cond, text, .. } => {
                let fork = self.fork(cond);
                self.about = About::Text((**text).into());
                self.broken.push((self.site(Kind::Assert), fork.no));
                self.path.alive = fork.yes;
            }
            StmtKind::Break | StmtKind::Continue => {
                let path = self.leave();
                let jumps = self.jumps.last_mut().expect("the checker allows these only in loops");
                if matches!(stmt.kind, StmtKind::Break) { &mut jumps.breaks } else { &mut jumps.continues }.push(path);
            }
            StmtKind::Hole(_) => self.unmodelled("a hole"),
        }
    }

    /// Ends the present path, and gives it.
    fn leave(&mut self) -> super::Path {
        let ended = self.path_if(Term::FALSE);
        std::mem::replace(&mut self.path, ended)
    }

    fn raise(&mut self, kind: Term, details: Option<(Term, Value)>) {
        let path = self.leave();
        self.raised.push(Raise { path, site: self.site(Kind::Throws), kind, details });
    }

    fn catching<T>(&mut self, run: impl FnOnce(&mut Self) -> T) -> (T, Vec<Raise<'a>>) {
        let outer = self.raised.len();
        (run(self), self.raised.split_off(outer))
    }

    /// Goes on from any of these raises, with its envelope.
    fn failure(&mut self, caught: Vec<Raise<'a>>) -> Value {
        let v = self.v;
        let unknown = (self.t.fresh(Sort::String), v.fresh(Types::ANY));
        let errors = caught.into_iter().map(|Raise { path, kind, details, .. }| {
            let (message, data) = details.unwrap_or(unknown);
            (path, v.record([("Kind", Value::text(kind)), ("Message", Value::text(message)), ("Data", data)]))
        });
        let error = self.join(errors.collect());
        v.record([("IsSuccess", Value::bool(Term::FALSE)), ("Value", Value::NULL), ("Error", error)])
    }

    fn cases(
        &mut self,
        on: Value,
        cases: &'a [(Box<str>, Block)],
        default: Option<&'a [Stmt]>,
        line: (&Stmt, &'a Expr),
    ) -> Value {
        match (cases.split_first(), default) {
            (Some(((key, body), rest)), _) if !self.t.is_exhausted() => {
                let fork = self.fork_on(self.is_case(on, key));
                self.branch(fork, |e| e.block(body), |e| e.cases(on, rest, default, line))
            }
            (_, Some(default)) => self.block(default),
            (_, None) => {
                (self.at, self.about) = (line.0.at, About::Expr(line.1));
                self.raise_if(Kind::Match, self.text("NoMatch"), Term::TRUE);
                Value::NULL
            }
        }
    }

    fn is_case(&self, on: Value, key: &str) -> Term {
        let (t, v) = (self.t, self.v);
        let whole = key.parse::<BigInt>().ok().filter(|int| int.to_string() == key).map(|int| Value::int(t.int(int)));
        let fraction = key.parse::<f64>().ok().filter(|float| float.is_finite() && float.fract() != 0.0);
        let fraction = fraction.filter(|&float| llmol_vm::float_text(float) == key);
        let number = whole.or(fraction.map(|float| v.float(float)));
        v.by_tag(on, |tag| match tag {
            Tag::Int | Tag::Float => number.map_or(Term::FALSE, |number| v.equal(on.only(tag), number)),
            Tag::Array | Tag::Object => Term::FALSE,
            _ => t.eq(v.text_of(on.only(tag)), t.text(key)),
        })
    }

    fn call_line(&mut self, line: &'a CallLine) {
        let (t, v) = (self.t, self.v);
        let arguments = self.arguments(&line.call);
        if let Some(timeout) = &line.timeout_ms {
            self.expr(timeout);
        }
        let (value, mut caught) = self.catching(|e| {
            e.about = About::Call(&line.call);
            e.may_raise(Kind::Throws, t.bool(line.timeout_ms.is_some()));
            let value = e.invoke(line.call.callee, arguments);
            e.expect("Value", value, line.ty)
        });
        let is_pure = matches!(line.call.callee, Callee::Def(def) if self.subject.graph.is_pure(def));
        if line.retry.is_some() && !is_pure {
            // Giving up on a write changes the kind of its failure.
            caught.iter_mut().for_each(|raise| (raise.kind, raise.details) = (t.fresh(Sort::String), None));
        }
        let value = if line.bind.is_some() && !line.unwrap {
            let success = v.record([("IsSuccess", Value::bool(Term::TRUE)), ("Value", value), ("Error", Value::NULL)]);
            let passed = self.path.clone();
            let failure = self.failure(caught);
            self.join(vec![(passed, success), (self.path.clone(), failure)])
        } else {
            self.raised.extend(caught);
            value
        };
        if let Some(target) = &line.bind {
            let path = self.path_of(target);
            self.assign(target, &path, value);
        }
    }

    fn name(&self, binding: Binding) -> &'a str {
        &self.subject.checked[binding.var].name
    }

    fn path_of(&mut self, target: &'a Target) -> Vec<Key> {
        target.steps().iter().map(|key| self.key(key)).collect()
    }

    fn assign(&mut self, target: &'a Target, path: &[Key], value: Value) {
        let (bindings, values) = match target {
            Target::Name(binding) => (std::slice::from_ref(binding), vec![value]),
            Target::Place(binding, keys) => {
                let root = self.path.env.get(&binding.var).copied().unwrap_or_else(|| self.v.fresh(Types::ANY));
                self.about = About::Place(binding.var, keys);
                (std::slice::from_ref(binding), vec![self.store(root, path, value)])
            }
            Target::Unpack(bindings) => (&bindings[..], self.parts(value, bindings.len())),
        };
        let check = |(&binding, value): (&Binding, _)| self.expect(self.name(binding), value, binding.keeps);
        let values = Vec::from_iter(bindings.iter().zip(values).map(check));
        bindings.iter().zip(values).for_each(|(binding, value)| self.bind(binding.var, value));
    }

    fn parts(&mut self, value: Value, count: usize) -> Vec<Value> {
        let (t, v) = (self.t, self.v);
        self.about = About::Text(format!("an array of {count} items to unpack").into());
        self.require_type(t.and([v.is_any_of(value, &[Tag::Array]), t.eq(v.array(value.array).len, t.int(count))]));
        (0..count).map(|at| v.item(value.array, t.int(at))).collect()
    }

    pub(super) fn unpack(&mut self, pattern: &Pattern, value: Value) {
        match pattern {
            Pattern::Name(var) => self.bind(*var, value),
            Pattern::Unpack(patterns) => {
                let parts = self.parts(value, patterns.len());
                patterns.iter().zip(parts).for_each(|(pattern, part)| self.unpack(pattern, part));
            }
        }
    }
}
