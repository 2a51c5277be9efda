//! Expressions, for their values and as conditions.

use llmol_compiler::tree::{BinaryOp, Callee, ConstId, Expr, Literal, Step};
use llmol_vm::methods::{Builtin, HigherOrder};
use llmol_vm::types::{TypeId, Types};

use super::{About, Encoder, Path};
use crate::prove::Kind;
use crate::prove::smt::{Sort, Term};
use crate::prove::value::{ObjectId, Tag, Value};

/// When a run goes each way.
#[derive(Clone, Copy)]
pub(super) struct Fork {
    pub yes: Term,
    pub no: Term,
    /// If there is one, a plain condition that tells the ways apart, from the path as it is when the fork is made.
    pub cond: Option<Term>,
}

impl Fork {
    pub fn swapped(self, e: &Encoder) -> Fork {
        Fork { yes: self.no, no: self.yes, cond: self.cond.map(|cond| e.t.not(cond)) }
    }
}

/// A key or an index.
#[derive(Clone, Copy)]
pub(super) struct Key {
    pub value: Value,
    /// Written as a negative literal.
    pub from_end: bool,
}

impl From<Value> for Key {
    fn from(value: Value) -> Key {
        Key { value, from_end: false }
    }
}

/// Whether its truth comes straight from an `all` or `any`.
fn is_quantified(expr: &Expr) -> bool {
    match expr {
        Expr::Not(operand) => is_quantified(operand),
        Expr::Binary(BinaryOp::And | BinaryOp::Or, operands) => operands.iter().any(is_quantified),
        Expr::Choose(parts) => parts.iter().any(is_quantified),
        Expr::Call(call) => {
            matches!(call.callee, Callee::Builtin(Builtin::HigherOrder(HigherOrder::All | HigherOrder::Any)))
        }
        _ => false,
    }
}

impl<'a> Encoder<'a> {
    pub(super) fn expr(&mut self, expr: &'a Expr) -> Value {
        let (t, v) = (self.t, self.v);
        if self.path.alive == Term::FALSE || t.is_exhausted() {
            return Value::NEVER;
        }
        match expr {
            Expr::Literal(Literal::Null) => Value::NULL,
            Expr::Literal(Literal::Bool(bool)) => Value::bool(t.bool(*bool)),
            Expr::Literal(Literal::Int(int)) => Value::int(t.int(*int)),
            Expr::Literal(Literal::Big(int)) => Value::int(t.int((**int).clone())),
            Expr::Literal(Literal::Float(float)) => v.float(*float),
            Expr::Literal(Literal::Text(text)) => Value::text(t.text(text)),
            Expr::Var(var) => self.path.env.get(var).copied().unwrap_or_else(|| v.fresh(Types::ANY)),
            Expr::Constant(id) => self.constant(*id),
            Expr::Input => self.subject.input,
            Expr::Array(items) => Value::array(v.list(items.iter().map(|item| self.expr(item)).collect())),
            Expr::Object(entries) => {
                let entries = Vec::from_iter(entries.iter().map(|(key, value)| (self.expr(key), self.expr(value))));
                self.about = About::Expr(expr);
                Value::object(entries.into_iter().fold(ObjectId::EMPTY, |object, (key, value)| {
                    self.require_tag(key, &[Tag::Text]);
                    v.put(object, key.text, value)
                }))
            }
            Expr::Template(parts) => {
                Value::text(parts.iter().fold(Term::EMPTY_TEXT, |text, part| t.join(text, v.text_of(self.expr(part)))))
            }
            Expr::Negate(operand) => {
                let operand = self.expr(operand);
                self.about = About::Expr(expr);
                self.negate(operand)
            }
            Expr::Not(operand) => Value::bool(t.not(v.truthy(self.expr(operand)))),
            Expr::Binary(op @ (BinaryOp::And | BinaryOp::Or | BinaryOp::Coalesce), operands) => {
                let left = match &operands[0] {
                    chain @ Expr::Chain(..) if *op == BinaryOp::Coalesce => self.chain(chain, true),
                    left => self.expr(left),
                };
                let (decides, decided) = match op {
                    BinaryOp::And => (t.not(v.truthy(left)), left),
                    BinaryOp::Or => (v.truthy(left), left.without(Tag::Null)),
                    _ => (t.not(left.is(Tag::Null)), left.without(Tag::Null)),
                };
                self.branch(self.fork_on(decides), |_| decided, |e| e.expr(&operands[1]))
            }
            Expr::Binary(op, operands) => {
                let (a, b) = (self.expr(&operands[0]), self.expr(&operands[1]));
                self.about = About::Expr(expr);
                self.operate(*op, a, b)
            }
            Expr::Choose(parts) => {
                let fork = self.fork(&parts[0]);
                self.branch(fork, |e| e.expr(&parts[1]), |e| e.expr(&parts[2]))
            }
            Expr::Chain(..) => self.chain(expr, false),
            Expr::Call(call) => {
                let arguments = self.arguments(call);
                self.invoke(call.callee, arguments)
            }
            Expr::Hole(_) => {
                self.unmodelled("a hole");
                v.fresh(Types::ANY)
            }
        }
    }

    fn constant(&mut self, id: ConstId) -> Value {
        if let Some(&known) = self.constants.get(&id) {
            return known;
        }
        let (constant, alive) = (&self.subject.checked[id], self.path.alive);
        let raised = self.raised.len();
        let value = self.expr(&constant.value);
        let value = self.expect(&constant.name, value, constant.ty);
        if self.path.alive == alive && self.raised.len() == raised && self.t.bound().is_empty() {
            self.constants.insert(id, value);
        }
        value
    }

    /// Checks a `@type` whose failure a `try` may catch.
    pub(super) fn expect(&mut self, name: &'a str, value: Value, ty: Option<TypeId>) -> Value {
        let Some(ty) = ty else { return value };
        self.about = About::Type(name, ty);
        self.raise_if(Kind::Type, self.text("ContractViolation"), self.t.not(self.v.fits(value, ty)));
        self.v.narrowed(value, ty)
    }

    pub(super) fn fork_on(&self, cond: Term) -> Fork {
        Fork { yes: self.path_if(cond).alive, no: self.path_if(self.t.not(cond)).alive, cond: Some(cond) }
    }

    pub(super) fn fork(&mut self, expr: &'a Expr) -> Fork {
        let t = self.t;
        let from = |e: &mut Self, alive, expr| {
            e.path.alive = alive;
            e.fork(expr)
        };
        let (yes, no) = match expr {
            _ if !is_quantified(expr) => {
                let value = self.expr(expr);
                return self.fork_on(self.v.truthy(value));
            }
            Expr::Not(operand) => return self.fork(operand).swapped(self),
            Expr::Binary(op, operands) => {
                let left = self.fork(&operands[0]);
                if *op == BinaryOp::And {
                    let right = from(self, left.yes, &operands[1]);
                    (right.yes, t.or([left.no, right.no]))
                } else {
                    let right = from(self, left.no, &operands[1]);
                    (t.or([left.yes, right.yes]), right.no)
                }
            }
            Expr::Choose(parts) => {
                let test = self.fork(&parts[0]);
                let (then, otherwise) = (from(self, test.yes, &parts[1]), from(self, test.no, &parts[2]));
                (t.or([then.yes, otherwise.yes]), t.or([then.no, otherwise.no]))
            }
            Expr::Call(call) => {
                let arguments = self.arguments(call);
                return self
                    .quantify(call.callee == Callee::Builtin(Builtin::HigherOrder(HigherOrder::All)), &arguments);
            }
            _ => unreachable!("nothing else is quantified"),
        };
        Fork { yes, no, cond: None }
    }

    /// Takes both ways of a fork, and goes on from their ends.
    pub(super) fn branch(
        &mut self,
        fork: Fork,
        then: impl FnOnce(&mut Self) -> Value,
        otherwise: impl FnOnce(&mut Self) -> Value,
    ) -> Value {
        let before = self.path.clone();
        self.path.alive = fork.yes;
        let (first, first_path) = (then(self), self.path.clone());
        self.path = Path { alive: fork.no, env: before.env };
        let (second, second_path) = (otherwise(self), self.path.clone());
        let Some(cond) = fork.cond else { return self.join(vec![(first_path, first), (second_path, second)]) };
        let (a, b) = (first_path.alive, second_path.alive);
        let alive = if (a, b) == (fork.yes, fork.no) { before.alive } else { self.t.or([a, b]) };
        self.merge(cond, alive, first_path, second_path);
        self.v.choose(
            if a == Term::FALSE || b == Term::FALSE { self.t.bool(b == Term::FALSE) } else { cond },
            first,
            second,
        )
    }

    pub(super) fn key(&mut self, key: &'a Expr) -> Key {
        Key { value: self.expr(key), from_end: matches!(key, Expr::Literal(Literal::Int(..0))) }
    }

    /// In a `lenient` chain, the left of `??`, every step is as if it were written with `?.`.
    fn chain(&mut self, chain: &'a Expr, lenient: bool) -> Value {
        let Expr::Chain(base, steps) = chain else { return self.expr(chain) };
        let container = if lenient { self.chain(base, true) } else { self.expr(base) };
        self.steps(chain, container, steps, lenient)
    }

    fn steps(&mut self, chain: &'a Expr, mut container: Value, steps: &'a [Step], lenient: bool) -> Value {
        for (at, step) in steps.iter().enumerate() {
            if !lenient && !step.optional {
                let key = self.key(&step.key);
                self.about = About::Expr(chain);
                container = self.index(container, key);
                continue;
            }
            let rest = |e: &mut Self, key| {
                e.about = About::Expr(chain);
                let (has, found) = e.look_up(container.without(Tag::Null), key);
                e.branch(e.fork_on(has), |e| e.steps(chain, found, &steps[at + 1..], lenient), |_| Value::NULL)
            };
            let is_null = container.is(Tag::Null);
            // Only the first step's key is evaluated before its container is found to be null.
            let key = (at == 0 && matches!(chain, Expr::Chain(_, all) if all.len() == steps.len()))
                .then(|| self.key(&step.key));
            return self.branch(
                self.fork_on(is_null),
                |_| Value::NULL,
                |e| {
                    let key = key.unwrap_or_else(|| e.key(&step.key));
                    rest(e, key)
                },
            );
        }
        container
    }

    /// Where a key points in a string or array of this length.
    pub(super) fn position(&self, key: Key, len: Term) -> Term {
        if key.from_end { self.t.add(len, key.value.int) } else { key.value.int }
    }

    /// Whether the container has the key, and what is there if so.
    pub(super) fn look_up(&mut self, container: Value, key: Key) -> (Term, Value) {
        let (t, v) = (self.t, self.v);
        let wanted = |tag| match tag {
            Tag::Text | Tag::Array => v.is_any_of(key.value, &[Tag::Int]),
            Tag::Object => v.is_any_of(key.value, &[Tag::Text]),
            _ => Term::FALSE,
        };
        self.require_type(v.by_tag(container, wanted));
        let find = |tag| {
            let len = v.len(container.only(tag));
            let at = self.position(key, len);
            match tag {
                Tag::Object => v.field(container.object, key.value.text),
                Tag::Array => (t.within(at, Term::ZERO, len), v.item(container.array, at)),
                _ => (
                    t.within(at, Term::ZERO, len),
                    Value::text(t.theory("str.at", Sort::String, &[container.text, at])),
                ),
            }
        };
        let cases = container
            .possible_tags()
            .filter(|&tag| wanted(tag) != Term::FALSE)
            .map(|tag| (container.is(tag), find(tag)));
        let either =
            |(_, (rest_has, rest)), (is, (has, value))| (is, (t.ite(is, has, rest_has), v.choose(is, value, rest)));
        cases.reduce(either).map_or((Term::FALSE, Value::NEVER), |(_, found)| found)
    }

    pub(super) fn index(&mut self, container: Value, key: Key) -> Value {
        let (has, value) = self.look_up(container, key);
        self.require_present(container, key, has);
        value
    }

    pub(super) fn require_present(&mut self, container: Value, key: Key, has: Term) {
        let t = self.t;
        let is_key = if key.value.may_be(Tag::Int) { container.is(Tag::Object) } else { Term::TRUE };
        for (applies, kind, error) in
            [(is_key, Kind::Key, "MissingKey"), (t.not(is_key), Kind::Index, "IndexOutOfRange")]
        {
            if applies != Term::FALSE {
                self.raise_if(kind, self.text(error), t.and([applies, t.not(has)]));
            }
        }
    }

    /// The container with a new value at the end of a path. The last step may add a key, never an index.
    pub(super) fn store(&mut self, container: Value, path: &[Key], value: Value) -> Value {
        let v = self.v;
        let Some((&key, rest)) = path.split_first() else { return value };
        self.require_tag(container, &[Tag::Array, Tag::Object]);
        let container = container.without(Tag::Text);
        let (has, old) = self.look_up(container, key);
        if !rest.is_empty() || container.may_be(Tag::Array) {
            let adds = if rest.is_empty() { container.is(Tag::Object) } else { Term::FALSE };
            self.require_present(container, key, self.t.or([has, adds]));
        }
        let value = self.store(old, rest, value);
        v.each_kind(container, |tag| match tag {
            Tag::Array if key.value.may_be(Tag::Int) => {
                Value::array(v.stored(container.array, self.position(key, v.array(container.array).len), value))
            }
            Tag::Object if key.value.may_be(Tag::Text) => Value::object(v.put(container.object, key.value.text, value)),
            _ => Value::NEVER,
        })
    }
}
