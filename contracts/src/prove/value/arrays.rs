//! Arrays: a length, and a way to the item at any position.

use std::rc::Rc;

use llmol_vm::types::{Type, TypeId};
use num_traits::ToPrimitive;

use super::{Value, Values};
use crate::prove::smt::{Sort, Term, Terms, View};

/// An array of a known length up to this is handled item by item.
const MAX_LISTED: usize = 64;

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct ArrayId(u32);

impl ArrayId {
    pub const EMPTY: ArrayId = ArrayId(0);
}

pub struct Array {
    pub len: Term,
    pub handle: Term,
    pub form: ArrayForm,
}

type ItemAt = Box<dyn Fn(&Values, Term) -> Value>;

pub enum ArrayForm {
    /// Known only by its handle and its type, which is an array or a tuple.
    Unknown(TypeId),
    List(Vec<Value>),
    Choice(Term, ArrayId, ArrayId),
    Joined(ArrayId, ArrayId),
    Stored(ArrayId, Term, Value),
    /// The items of another from this position on.
    Slice(ArrayId, Term),
    /// The ints from this one up.
    Counting(Term),
    Computed(ItemAt),
}

impl Array {
    pub(super) fn empty(t: &Terms) -> Array {
        Array { len: Term::ZERO, handle: t.function("[]", Sort::Handle, &[]), form: ArrayForm::List(Vec::new()) }
    }
}

impl Values<'_> {
    pub fn array(&self, id: ArrayId) -> Rc<Array> {
        self.arrays.borrow()[id.0 as usize].clone()
    }

    pub fn new_array(&self, len: Term, handle: Term, form: ArrayForm) -> ArrayId {
        let mut arrays = self.arrays.borrow_mut();
        arrays.push(Rc::new(Array { len, handle, form }));
        ArrayId(arrays.len() as u32 - 1)
    }

    pub fn computed(&self, len: Term, handle: Term, item: impl Fn(&Values, Term) -> Value + 'static) -> ArrayId {
        self.new_array(len, handle, ArrayForm::Computed(Box::new(item)))
    }

    pub fn list(&self, items: Vec<Value>) -> ArrayId {
        let push = |list, &item| self.t.function("push", Sort::Handle, &[list, self.handle(item)]);
        let handle = items.iter().fold(self.array(ArrayId::EMPTY).handle, push);
        self.new_array(self.t.int(items.len()), handle, ArrayForm::List(items))
    }

    pub(super) fn choose_array(&self, cond: Term, then: ArrayId, otherwise: ArrayId) -> ArrayId {
        if cond == Term::TRUE || cond == Term::FALSE || then == otherwise {
            return if cond == Term::FALSE { otherwise } else { then };
        }
        let (t, a, b) = (self.t, self.array(then), self.array(otherwise));
        let form = ArrayForm::Choice(cond, then, otherwise);
        self.new_array(t.ite(cond, a.len, b.len), t.ite(cond, a.handle, b.handle), form)
    }

    pub fn joined(&self, first: ArrayId, second: ArrayId) -> ArrayId {
        let (a, b) = (self.array(first), self.array(second));
        match (&a.form, &b.form) {
            _ if a.len == Term::ZERO => second,
            _ if b.len == Term::ZERO => first,
            (ArrayForm::List(a), ArrayForm::List(b)) if a.len() + b.len() <= MAX_LISTED => {
                self.list([&a[..], b].concat())
            }
            _ => {
                let handle = self.t.function("joined", Sort::Handle, &[a.handle, b.handle]);
                self.new_array(self.t.add(a.len, b.len), handle, ArrayForm::Joined(first, second))
            }
        }
    }

    /// The items, if there is a small, known number of them.
    pub fn listed(&self, id: ArrayId) -> Option<Vec<Value>> {
        let len = self.t.as_int(self.array(id).len)?.to_usize().filter(|&len| len <= MAX_LISTED)?;
        Some((0..len).map(|at| self.item(id, self.t.int(at))).collect())
    }

    /// `at` is in range.
    pub fn stored(&self, id: ArrayId, at: Term, value: Value) -> ArrayId {
        let (t, array) = (self.t, self.array(id));
        if let Some(items) = self.listed(id) {
            let stored = items.iter().zip(0..).map(|(&item, here)| self.choose(t.eq(at, t.int(here)), value, item));
            return self.list(stored.collect());
        }
        let handle = t.function("stored", Sort::Handle, &[array.handle, at, self.handle(value)]);
        self.new_array(array.len, handle, ArrayForm::Stored(id, at, value))
    }

    /// The bounds are in order and within the array.
    pub fn slice(&self, id: ArrayId, start: Term, end: Term) -> ArrayId {
        let (t, array) = (self.t, self.array(id));
        let is_whole = t.and([t.eq(start, Term::ZERO), t.eq(end, array.len)]);
        let handle = t.ite(is_whole, array.handle, t.function("slice", Sort::Handle, &[array.handle, start, end]));
        self.new_array(t.sub(end, start), handle, ArrayForm::Slice(id, start))
    }

    /// The item at a position, or anything if that is out of range.
    pub fn item(&self, id: ArrayId, at: Term) -> Value {
        if let Some(&known) = self.items.borrow().get(&(id, at)) {
            return known;
        }
        let (t, array) = (self.t, self.array(id));
        let item = match &array.form {
            &ArrayForm::Unknown(ty) => self.unknown_item(array.handle, ty, at),
            ArrayForm::List(items) => match t.as_int(at) {
                Some(at) => at.to_usize().and_then(|at| items.get(at).copied()).unwrap_or(Value::NEVER),
                None => self.first_of(items.iter().zip(0..).map(|(&item, here)| (t.eq(at, t.int(here)), item))),
            },
            &ArrayForm::Choice(cond, then, otherwise) => {
                self.choose(cond, self.item(then, at), self.item(otherwise, at))
            }
            &ArrayForm::Joined(first, second) => {
                let split = self.array(first).len;
                self.choose(t.lt(at, split), self.item(first, at), self.item(second, t.sub(at, split)))
            }
            &ArrayForm::Stored(base, place, value) => self.choose(t.eq(at, place), value, self.item(base, at)),
            &ArrayForm::Slice(base, start) => self.item(base, t.add(start, at)),
            &ArrayForm::Counting(start) => Value::int(t.add(start, at)),
            ArrayForm::Computed(item) => item(self, at),
        };
        self.items.borrow_mut().insert((id, at), item);
        item
    }

    fn unknown_item(&self, handle: Term, ty: TypeId, at: Term) -> Value {
        let t = self.t;
        let item = |at, ty| self.unknown(t.view(View::Item, &[handle, at]), ty);
        match self.resolved(ty) {
            Type::Array(ty) => item(at, ty),
            Type::Tuple(members) => {
                self.first_of(members.iter().zip(0..).map(|(&ty, here)| (t.eq(at, t.int(here)), item(t.int(here), ty))))
            }
            _ => unreachable!("an unknown array has an array or tuple type"),
        }
    }

    /// Where the array starts in what it is a part of. A quantifier that counts from there reads `xs[k]` rather than
    /// `xs[start + k]`, which the solver could not match with other uses of `xs`.
    pub fn origin(&self, id: ArrayId) -> Term {
        match self.array(id).form {
            ArrayForm::Slice(base, start) => self.t.add(self.origin(base), start),
            ArrayForm::Counting(start) => start,
            _ => Term::ZERO,
        }
    }

    /// That `claim` holds of each item and its position, before the position `end`.
    pub fn every_item(&self, id: ArrayId, end: Term, mut claim: impl FnMut(Value, Term) -> Term) -> Term {
        let (t, origin) = (self.t, self.origin(id));
        self.every(origin, t.add(origin, end), |at| claim(self.item(id, t.sub(at, origin)), t.sub(at, origin)))
    }

    /// The sum of the items before `end`, which are ints.
    pub fn total(&self, id: ArrayId, end: Term) -> Term {
        self.total_within(id, end, 8)
    }

    fn total_within(&self, id: ArrayId, end: Term, depth: u32) -> Term {
        let (t, array) = (self.t, self.array(id));
        let added = |count| {
            let part = |at| t.ite(t.lt(at, end), self.item(id, at).int, Term::ZERO);
            t.combine((0..count).map(|at| (1.into(), part(t.int(at)))))
        };
        let before = |id, end| self.total_within(id, end, depth - 1);
        match array.form {
            _ if end == Term::ZERO => Term::ZERO,
            ArrayForm::List(ref items) => added(items.len()),
            _ if let Some(width) = self.width.get() => added(width as usize),
            _ if depth == 0 => t.view(View::Total, &[array.handle, end]),
            ArrayForm::Choice(cond, then, otherwise) => t.ite(cond, before(then, end), before(otherwise, end)),
            ArrayForm::Joined(first, second) => {
                let split = if end == array.len { self.array(first).len } else { t.min(self.array(first).len, end) };
                t.add(before(first, split), before(second, t.sub(end, split)))
            }
            ArrayForm::Stored(base, at, value) => {
                t.add(before(base, end), t.ite(t.lt(at, end), t.sub(value.int, self.item(base, at).int), Term::ZERO))
            }
            ArrayForm::Slice(base, start) => t.sub(before(base, t.add(start, end)), before(base, start)),
            _ => t.view(View::Total, &[array.handle, end]),
        }
    }
}
