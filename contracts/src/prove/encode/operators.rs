//! Arithmetic and comparison.

use llmol_compiler::tree::BinaryOp;

use super::Encoder;
use crate::prove::Kind;
use crate::prove::smt::{Sort, Term};
use crate::prove::value::{Tag, Value};

/// No sum, product or quotient overflows if its operands lie within this and its divisor is at least the inverse.
const SAFE_MAGNITUDE: f64 = 1e150;

impl Encoder<'_> {
    pub(super) fn operate(&mut self, op: BinaryOp, a: Value, b: Value) -> Value {
        let (t, v) = (self.t, self.v);
        Value::bool(match op {
            BinaryOp::Eq => v.equal(a, b),
            BinaryOp::Ne => t.not(v.equal(a, b)),
            BinaryOp::Lt => self.less(a, b),
            BinaryOp::Gt => self.less(b, a),
            BinaryOp::Le => t.not(self.less(b, a)),
            BinaryOp::Ge => t.not(self.less(a, b)),
            _ => return self.arithmetic(op, a, b),
        })
    }

    pub(super) fn less(&mut self, a: Value, b: Value) -> Term {
        let (t, v) = (self.t, self.v);
        let (texts, arrays) = (self.both(a, b, Tag::Text), self.both(a, b, Tag::Array));
        self.require_type(t.or([t.and([v.is_number(a), v.is_number(b)]), texts, arrays]));
        if arrays == Term::FALSE {
            return v.less(a, b);
        }
        self.may_raise(Kind::Type, arrays);
        t.ite(arrays, t.function("less", Sort::Bool, &[v.handle(a), v.handle(b)]), v.less(a, b))
    }

    fn both(&self, a: Value, b: Value, tag: Tag) -> Term {
        self.t.and([self.v.is_any_of(a, &[tag]), self.v.is_any_of(b, &[tag])])
    }

    fn arithmetic(&mut self, op: BinaryOp, a: Value, b: Value) -> Value {
        let (t, v) = (self.t, self.v);
        let numbers = t.and([v.is_number(a), v.is_number(b)]);
        let joins = |tag| if op == BinaryOp::Add { self.both(a, b, tag) } else { Term::FALSE };
        let (texts, arrays) = (joins(Tag::Text), joins(Tag::Array));
        self.require_type(t.or([numbers, texts, arrays]));
        if matches!(op, BinaryOp::Div | BinaryOp::FloorDiv | BinaryOp::Mod) {
            self.raise_if(Kind::Division, self.text("DivideByZero"), t.not(v.truthy(b)));
        }
        let ints = if op == BinaryOp::Div { Term::FALSE } else { self.both(a, b, Tag::Int) };
        let has_float = if op == BinaryOp::Div { Term::TRUE } else { t.or([a.is(Tag::Float), b.is(Tag::Float)]) };
        let floats = t.and([numbers, has_float]);
        let mut cases = Vec::new();
        if ints != Term::FALSE {
            let int = match op {
                BinaryOp::Add => t.add(a.int, b.int),
                BinaryOp::Sub => t.sub(a.int, b.int),
                BinaryOp::Mul => t.mul(a.int, b.int),
                BinaryOp::FloorDiv => t.divide(a.int, b.int).0,
                _ => t.divide(a.int, b.int).1,
            };
            cases.push((ints, Value::int(int)));
        }
        if floats != Term::FALSE {
            cases.push((floats, self.float_arithmetic(op, a, b, floats)));
        }
        cases.extend((texts != Term::FALSE).then(|| (texts, Value::text(t.join(a.text, b.text)))));
        cases.extend((arrays != Term::FALSE).then(|| (arrays, Value::array(v.joined(a.array, b.array)))));
        v.first_of(cases)
    }

    /// Rounding is not modelled: the result is some float, the same for the same operands.
    fn float_arithmetic(&mut self, op: BinaryOp, a: Value, b: Value, applies: Term) -> Value {
        let (t, v) = (self.t, self.v);
        let divides = matches!(op, BinaryOp::Div | BinaryOp::FloorDiv);
        let is_tiny = if divides { self.is_below(b, SAFE_MAGNITUDE.recip()) } else { Term::FALSE };
        let is_safe = t.and([self.is_moderate(a), self.is_moderate(b), t.not(is_tiny)]);
        let operands = [v.handle(a), v.handle(b)];
        let overflows = t.function(&format!("{op:?} overflows"), Sort::Bool, &operands);
        self.require(Kind::Type, "Overflow", t.not(t.and([applies, t.not(is_safe), overflows])));
        Value::float(t.function(&format!("{op:?}"), Sort::Handle, &operands))
    }

    /// Whether a number is far from the largest float.
    pub(super) fn is_moderate(&self, number: Value) -> Term {
        self.is_below(number, SAFE_MAGNITUDE)
    }

    fn is_below(&self, number: Value, magnitude: f64) -> Term {
        let v = self.v;
        self.t.and([v.less(v.float(-magnitude), number), v.less(number, v.float(magnitude))])
    }

    pub(super) fn negate(&mut self, number: Value) -> Value {
        let (t, v) = (self.t, self.v);
        self.require_type(v.is_number(number));
        let negated = Value::float(t.function("negated", Sort::Handle, &[number.float]));
        if number.may_be(Tag::Float) {
            let opposite = t.theory("-", Sort::Real, &[v.real(number.only(Tag::Float))]);
            self.assume(t.implies(number.is(Tag::Float), t.eq(v.real(negated), opposite)));
        }
        v.each_kind(number, |tag| match tag {
            Tag::Int => Value::int(t.neg(number.int)),
            Tag::Float => negated,
            _ => Value::NEVER,
        })
    }
}
