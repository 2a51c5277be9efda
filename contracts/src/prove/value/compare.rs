//! `==` and `<`.

use llmol_vm::types::Types;

use super::{ArrayId, ObjectId, Tag, Value, Values};
use crate::prove::smt::{Sort, Term};

/// Containers that the program did not write out are compared part by part down to here.
const MAX_COMPARED_DEPTH: u32 = 3;

impl Values<'_> {
    pub fn equal(&self, a: Value, b: Value) -> Term {
        self.equal_within(a, b, 0)
    }

    fn equal_within(&self, a: Value, b: Value, depth: u32) -> Term {
        if a == b || self.t.is_exhausted() {
            return Term::TRUE;
        }
        let t = self.t;
        let is_open = |value| self.shape(value) == Types::ANY;
        let is_endless = !self.is_written_out(a) && !self.is_written_out(b);
        let is_opaque = is_endless && (depth >= MAX_COMPARED_DEPTH || is_open(a) && is_open(b));
        let same_class = |a, b| t.eq(t.function("class", Sort::Int, &[a]), t.function("class", Sort::Int, &[b]));
        let same_kind = a.possible_tags().filter(|&tag| b.may_be(tag)).map(|tag| {
            let content = match tag {
                Tag::Null => Term::TRUE,
                Tag::Bool => t.eq(a.bool, b.bool),
                Tag::Int => t.eq(a.int, b.int),
                Tag::Float => t.eq(self.real(Value::float(a.float)), self.real(Value::float(b.float))),
                Tag::Text => t.eq(a.text, b.text),
                Tag::Array if is_opaque => same_class(self.array(a.array).handle, self.array(b.array).handle),
                Tag::Object if is_opaque => same_class(self.object(a.object).handle, self.object(b.object).handle),
                Tag::Array => self.equal_arrays(a.array, b.array, depth + 1),
                Tag::Object => self.equal_objects(a.object, b.object, depth + 1),
            };
            t.and([a.is(tag), b.is(tag), content])
        });
        let mixed =
            [(a, b), (b, a)].into_iter().filter(|(int, float)| int.may_be(Tag::Int) && float.may_be(Tag::Float));
        let mixed = mixed.map(|(int, float)| {
            t.and([int.is(Tag::Int), float.is(Tag::Float), t.eq(t.real(int.int), self.real(Value::float(float.float)))])
        });
        t.or(same_kind.chain(mixed))
    }

    fn equal_arrays(&self, first: ArrayId, second: ArrayId, depth: u32) -> Term {
        let (t, a, b) = (self.t, self.array(first), self.array(second));
        let same_len = t.eq(a.len, b.len);
        if a.handle == b.handle || same_len == Term::FALSE {
            return t.bool(a.handle == b.handle);
        }
        let len = if t.as_int(a.len).is_some() { a.len } else { b.len };
        let same_item = |at| self.equal_within(self.item(first, at), self.item(second, at), depth);
        t.and([same_len, self.every(Term::ZERO, len, same_item)])
    }

    fn equal_objects(&self, first: ObjectId, second: ObjectId, depth: u32) -> Term {
        let (t, a, b) = (self.t, self.object(first), self.object(second));
        let within = |inner, outer| {
            self.every_field(inner, |key, value| {
                let (has, other) = self.field(outer, key);
                t.and([has, self.equal_within(value, other, depth)])
            })
        };
        let keys_within = |inner, outer| self.every_field(inner, |key, _| self.field(outer, key).0);
        match (&a.keys, &b.keys) {
            _ if a.handle == b.handle => Term::TRUE,
            (Some(_), None) => t.and([t.eq(a.size, b.size), within(first, second)]),
            (None, Some(_)) => t.and([t.eq(a.size, b.size), within(second, first)]),
            _ => t.and([within(first, second), keys_within(second, first)]),
        }
    }

    /// `a < b` for two numbers or two strings.
    pub fn less(&self, a: Value, b: Value) -> Term {
        let t = self.t;
        let texts = t.and([a.is(Tag::Text), b.is(Tag::Text)]);
        let by_text = match t.as_text(a.text).zip(t.as_text(b.text)) {
            Some((a, b)) => t.bool(a < b),
            None => t.theory("str.<", Sort::Bool, &[a.text, b.text]),
        };
        let are_ints = match a.may_be(Tag::Float) || b.may_be(Tag::Float) {
            true => t.and([a.is(Tag::Int), b.is(Tag::Int)]),
            false => Term::TRUE,
        };
        t.ite(
            texts,
            by_text,
            t.ite(are_ints, t.lt(a.int, b.int), t.theory("<", Sort::Bool, &[self.real(a), self.real(b)])),
        )
    }
}
