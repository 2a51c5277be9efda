//! The pure methods of arrays and objects, and those that strings share with them.

use llmol_compiler::tree::BinaryOp;
use llmol_vm::methods::Signature;

use super::Encoder;
use super::calls::Arguments;
use crate::prove::smt::{Sort, Term};
use crate::prove::value::{ArrayForm, ArrayId, ObjectId, Tag, Value, Values};

impl<'a> Encoder<'a> {
    pub(super) fn sequence_method(&mut self, signature: &Signature, arguments: &Arguments) -> Option<Value> {
        let (t, v, name) = (self.t, self.v, signature.method());
        let (x, b, c) = (arguments.value(0), arguments.value(1), arguments.value(2));
        let handle = || self.of_arguments("result", Sort::Handle, signature, arguments);
        let len = v.array(x.array).len;
        Some(match name {
            "len" => {
                self.require_declared_types(signature, arguments);
                Value::int(v.len(x))
            }
            "range" => self.range(x, b, c),
            "push" => {
                self.require_declared_types(signature, arguments);
                Value::array(v.joined(x.array, v.list(vec![b])))
            }
            "concat" if x.must_be(Tag::Array) => {
                let mut parts = v.listed(x.array)?.into_iter();
                let first = parts.next().unwrap_or(Value::array(ArrayId::EMPTY));
                self.require_tag(first, &[Tag::Text, Tag::Array]);
                parts.fold(first, |joined, part| self.operate(BinaryOp::Add, joined, part))
            }
            "slice" => {
                self.require_declared_types(signature, arguments);
                v.each_kind(x, |tag| self.slice(x.only(tag), b, c))
            }
            "contains" => Value::bool(self.contains(x, b)),
            "index_of" => {
                Value::int(self.index_of(x, b, self.of_arguments("position", Sort::Int, signature, arguments)))
            }
            "reverse" | "repeat" => {
                let handle = handle();
                self.require_declared_types(signature, arguments);
                let times = if name == "repeat" { t.max(b.int, Term::ZERO) } else { Term::ONE };
                let (text, is_reversed) = (v.unknown(handle, v.parsed("string")), name == "reverse");
                self.assume(t.implies(x.is(Tag::Text), t.eq(v.len(text), t.mul(t.text_len(x.text), times))));
                let place = move |t: &crate::prove::smt::Terms, at| match is_reversed {
                    true => t.sub(t.sub(len, Term::ONE), at),
                    false if len == Term::ONE => Term::ZERO,
                    false => t.divide(at, len).1,
                };
                let items = v.computed(t.mul(len, times), handle, move |v, at| v.item(x.array, place(v.t, at)));
                v.each_kind(x, |tag| match tag {
                    Tag::Text => text,
                    Tag::Array => Value::array(items),
                    _ => Value::NEVER,
                })
            }
            "zip" => {
                let pair = move |v: &Values, at| Value::array(v.list(vec![v.item(x.array, at), v.item(b.array, at)]));
                let pairs = v.computed(t.min(len, v.array(b.array).len), handle(), pair);
                self.require_declared_types(signature, arguments);
                Value::array(pairs)
            }
            "sort" if ["array<number>", "array<string>"].iter().any(|ty| v.implies(v.shape(x), v.parsed(ty))) => {
                let sorted = self.permuted(x.array, handle());
                let in_order = |later, end| v.every_item(sorted, end, |item, _| t.not(v.less(later, item)));
                self.assume(v.every_item(sorted, len, in_order));
                Value::array(sorted)
            }
            "unique" => {
                let handle = handle();
                self.require_declared_types(signature, arguments);
                let kept = self.selected(x.array, handle, |_, _, _| Term::TRUE);
                let count = v.array(kept).len;
                let is_new = |later, end| v.every_item(kept, end, |item, _| t.not(v.equal(later, item)));
                self.assume(t.and([
                    v.every_item(kept, count, is_new),
                    t.implies(t.lt(Term::ZERO, len), t.lt(Term::ZERO, count)),
                ]));
                Value::array(kept)
            }
            _ => return None,
        })
    }

    fn range(&mut self, start: Value, end: Value, step: Value) -> Value {
        let (t, v) = (self.t, self.v);
        [start, end, step].into_iter().for_each(|bound| self.require_tag(bound, &[Tag::Int]));
        let (start, end, step) = (start.int, end.int, step.int);
        self.require_argument(t.not(t.eq(step, Term::ZERO)));
        let handle = t.function("range", Sort::Handle, &[start, end, step]);
        let count = if step == Term::ONE { t.sub(end, start) } else { t.neg(t.divide(t.sub(start, end), step).0) };
        let len = t.max(count, Term::ZERO);
        Value::array(match step {
            Term::ONE => v.new_array(len, handle, ArrayForm::Counting(start)),
            _ => v.computed(len, handle, move |v, at| Value::int(v.t.add(start, v.t.mul(at, step)))),
        })
    }

    fn slice(&self, x: Value, start: Value, end: Value) -> Value {
        let (t, len) = (self.t, self.v.len(x));
        let place = |bound| match bound {
            Term::ZERO => Term::ZERO,
            _ => t.ite(t.lt(bound, Term::ZERO), t.max(t.add(bound, len), Term::ZERO), t.min(bound, len)),
        };
        let start = place(start.int);
        let end = t.ite(
            end.is(Tag::Null),
            len,
            if start == Term::ZERO { place(end.int) } else { t.max(place(end.int), start) },
        );
        match x.possible_tags().next() {
            Some(Tag::Text) => Value::text(t.theory("str.substr", Sort::String, &[x.text, start, t.sub(end, start)])),
            Some(Tag::Array) => Value::array(self.v.slice(x.array, start, end)),
            _ => Value::NEVER,
        }
    }

    /// That no item before `end` equals `wanted`.
    fn lacks(&self, items: ArrayId, end: Term, wanted: Value) -> Term {
        self.v.every_item(items, end, |item, _| self.t.not(self.v.equal(item, wanted)))
    }

    fn contains(&mut self, x: Value, item: Value) -> Term {
        let (t, v) = (self.t, self.v);
        self.require_tag(x, &[Tag::Text, Tag::Array, Tag::Object]);
        self.require_type(t.or([v.is_any_of(x, &[Tag::Array]), v.is_any_of(item, &[Tag::Text])]));
        v.by_tag(x, |tag| match tag {
            Tag::Text => t.theory("str.contains", Sort::Bool, &[x.text, item.text]),
            Tag::Array => t.not(self.lacks(x.array, v.array(x.array).len, item)),
            _ => v.field(x.object, item.text).0,
        })
    }

    /// `at` is an unknown that stands for the answer.
    fn index_of(&mut self, x: Value, item: Value, at: Term) -> Term {
        let (t, v) = (self.t, self.v);
        self.require_type(t.or([v.is_any_of(x, &[Tag::Array]), t.and([x.is(Tag::Text), item.is(Tag::Text)])]));
        if x.may_be(Tag::Array) {
            let (len, is_absent) = (v.array(x.array).len, t.eq(at, t.int(-1)));
            let is_there = t.and([t.within(at, Term::ZERO, len), v.equal(v.item(x.array, at), item)]);
            let first = t.and([t.or([is_absent, is_there]), self.lacks(x.array, t.ite(is_absent, len, at), item)]);
            self.assume(t.implies(x.is(Tag::Array), first));
        }
        t.ite(x.is(Tag::Text), t.theory("str.indexof", Sort::Int, &[x.text, item.text, Term::ZERO]), at)
    }

    /// Some of the items, each at most once. `claim` is about each that is kept and where it came from.
    pub(super) fn selected(
        &mut self,
        items: ArrayId,
        handle: Term,
        mut claim: impl FnMut(&mut Self, Value, Term) -> Term,
    ) -> ArrayId {
        let (t, v) = (self.t, self.v);
        let (len, count) = (v.array(items).len, t.view(crate::prove::smt::View::Length, &[handle]));
        let kept = v.computed(count, handle, move |v, at| v.item(items, source(v, handle, at)));
        let each = v.every(Term::ZERO, count, |at| {
            let from = source(v, handle, at);
            let is_traced = t.and([t.within(from, Term::ZERO, len), t.eq(destination(v, handle, from), at)]);
            t.and([is_traced, claim(self, v.item(kept, at), from)])
        });
        self.assume(t.and([t.le(count, len), each]));
        kept
    }

    /// That the item at a position is among those that were [selected](Self::selected).
    pub(super) fn is_selected(&self, kept: ArrayId, at: Term) -> Term {
        let (t, v, kept) = (self.t, self.v, self.v.array(kept));
        let to = destination(v, kept.handle, at);
        t.and([t.within(to, Term::ZERO, kept.len), t.eq(source(v, kept.handle, to), at)])
    }

    /// All the items, in some order.
    pub(super) fn permuted(&mut self, items: ArrayId, handle: Term) -> ArrayId {
        let (t, v, len) = (self.t, self.v, self.v.array(items).len);
        let kept = self.selected(items, handle, |_, _, _| Term::TRUE);
        let all = v.every(Term::ZERO, len, |at| {
            let moved = v.item(kept, destination(v, handle, at));
            t.and([self.is_selected(kept, at), t.eq(v.handle(moved), v.handle(v.item(items, at)))])
        });
        self.assume(t.and([t.eq(v.array(kept).len, len), all]));
        kept
    }

    pub(super) fn object_method(&mut self, signature: &Signature, arguments: &Arguments) -> Option<Value> {
        let (t, v, name) = (self.t, self.v, signature.method());
        let (x, c) = (arguments.value(0), arguments.value(2));
        if let "keys" | "values" | "entries" | "merge" = name {
            self.require_declared_types(signature, arguments);
            return Some(match name {
                "merge" => Value::object(v.merged(x.object, arguments.value(1).object)),
                _ => self.listing(name, x.object, self.of_arguments("result", Sort::Handle, signature, arguments)),
            });
        }
        let key = arguments.given(1).filter(|_| matches!(name, "has" | "get" | "set" | "remove"))?;
        if name == "set" {
            return Some(self.store(x, &[key], c));
        }
        self.require_tag(x, &[Tag::Array, Tag::Object]);
        let x = x.without(Tag::Text);
        let (has, found) = self.look_up(x, key);
        if name == "remove" && x.may_be(Tag::Array) {
            self.require_present(x, key, t.or([has, x.is(Tag::Object)]));
        }
        Some(match name {
            "has" => Value::bool(has),
            "get" => v.choose(has, found, c),
            _ => v.each_kind(x, |tag| match tag {
                Tag::Array => {
                    let len = v.array(x.array).len;
                    let at = self.position(key, len);
                    Value::array(
                        v.joined(v.slice(x.array, Term::ZERO, at), v.slice(x.array, t.add(at, Term::ONE), len)),
                    )
                }
                Tag::Object => Value::object(v.removed(x.object, key.value.text)),
                _ => Value::NEVER,
            }),
        })
    }

    /// The keys, values or entries of an object, in an order that is not known.
    fn listing(&mut self, name: &str, id: ObjectId, handle: Term) -> Value {
        let (t, v, object) = (self.t, self.v, self.v.object(id));
        let (owner, size) = (object.handle, object.size);
        let key_at = move |v: &Values, at| v.t.function("key at", Sort::String, &[owner, at]);
        let place_of = |key| t.function("place of", Sort::Int, &[owner, key]);
        let are_keys =
            v.every(Term::ZERO, size, |at| t.and([v.field(id, key_at(v, at)).0, t.eq(place_of(key_at(v, at)), at)]));
        let are_listed = v.every_field(id, |key, _| {
            t.and([t.within(place_of(key), Term::ZERO, size), t.eq(key_at(v, place_of(key)), key)])
        });
        self.assume(t.and([are_keys, are_listed]));
        let (has_key, has_value) = (name != "values", name != "keys");
        Value::array(v.computed(size, handle, move |v, at| {
            let (key, value) = (Value::text(key_at(v, at)), v.field(id, key_at(v, at)).1);
            match (has_key, has_value) {
                (true, true) => Value::array(v.list(vec![key, value])),
                (true, false) => key,
                _ => value,
            }
        }))
    }
}

/// Where an item of a selection was before.
pub(super) fn source(v: &Values, selection: Term, at: Term) -> Term {
    v.t.function("source", Sort::Int, &[selection, at])
}

fn destination(v: &Values, selection: Term, at: Term) -> Term {
    v.t.function("destination", Sort::Int, &[selection, at])
}
