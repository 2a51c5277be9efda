//! Objects: a size, and a way to what any key holds.

use std::rc::Rc;

use llmol_vm::types::{Type, TypeId, Types};

use super::{Tag, Value, Values};
use crate::prove::smt::{Sort, Term, Terms, View};

/// An object with more keys than this is handled as if they were not known.
const MAX_KNOWN_KEYS: usize = 64;

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct ObjectId(u32);

impl ObjectId {
    pub const EMPTY: ObjectId = ObjectId(0);
}

pub struct Object {
    pub size: Term,
    pub handle: Term,
    /// If known, terms among which all of its keys are.
    pub keys: Option<Vec<Term>>,
    pub form: ObjectForm,
}

#[derive(Clone, Copy)]
pub enum ObjectForm {
    /// Known only by its handle and its type, which is a map or a record.
    Unknown(TypeId),
    Empty,
    Choice(Term, ObjectId, ObjectId),
    Put(ObjectId, Term, Value),
    Removed(ObjectId, Term),
    Merged(ObjectId, ObjectId),
}

impl Object {
    pub(super) fn empty(t: &Terms) -> Object {
        let handle = t.function("{}", Sort::Handle, &[]);
        Object { size: Term::ZERO, handle, keys: Some(Vec::new()), form: ObjectForm::Empty }
    }
}

fn both(first: &Object, second: Option<&[Term]>) -> Option<Vec<Term>> {
    let mut keys = first.keys.clone()?;
    keys.extend(Vec::from_iter(second?.iter().filter(|key| !keys.contains(key))));
    (keys.len() <= MAX_KNOWN_KEYS).then_some(keys)
}

impl Values<'_> {
    pub fn object(&self, id: ObjectId) -> Rc<Object> {
        self.objects.borrow()[id.0 as usize].clone()
    }

    pub(super) fn new_object(&self, object: Object) -> ObjectId {
        let mut objects = self.objects.borrow_mut();
        objects.push(Rc::new(object));
        ObjectId(objects.len() as u32 - 1)
    }

    pub fn record<const N: usize>(&self, fields: [(&str, Value); N]) -> Value {
        let put = |object, (key, value)| self.put(object, self.t.text(key), value);
        Value::object(fields.into_iter().fold(ObjectId::EMPTY, put))
    }

    pub(super) fn choose_object(&self, cond: Term, then: ObjectId, otherwise: ObjectId) -> ObjectId {
        if cond == Term::TRUE || cond == Term::FALSE || then == otherwise {
            return if cond == Term::FALSE { otherwise } else { then };
        }
        let (t, a, b) = (self.t, self.object(then), self.object(otherwise));
        self.new_object(Object {
            size: t.ite(cond, a.size, b.size),
            handle: t.ite(cond, a.handle, b.handle),
            keys: both(&a, b.keys.as_deref()),
            form: ObjectForm::Choice(cond, then, otherwise),
        })
    }

    pub fn put(&self, id: ObjectId, key: Term, value: Value) -> ObjectId {
        let (t, object) = (self.t, self.object(id));
        self.new_object(Object {
            size: t.add(object.size, t.ite(self.field(id, key).0, Term::ZERO, Term::ONE)),
            handle: t.function("put", Sort::Handle, &[object.handle, key, self.handle(value)]),
            keys: both(&object, Some(&[key])),
            form: ObjectForm::Put(id, key, value),
        })
    }

    pub fn removed(&self, id: ObjectId, key: Term) -> ObjectId {
        let (t, object) = (self.t, self.object(id));
        self.new_object(Object {
            size: t.sub(object.size, t.ite(self.field(id, key).0, Term::ONE, Term::ZERO)),
            handle: t.function("removed", Sort::Handle, &[object.handle, key]),
            keys: object.keys.clone(),
            form: ObjectForm::Removed(id, key),
        })
    }

    pub fn merged(&self, first: ObjectId, second: ObjectId) -> ObjectId {
        let (t, a, b) = (self.t, self.object(first), self.object(second));
        let handle = t.function("merged", Sort::Handle, &[a.handle, b.handle]);
        let size = match &b.keys {
            Some(keys) if keys.iter().all(|&key| t.as_text(key).is_some()) => {
                let is_new = |key| t.and([self.field(second, key).0, t.not(self.field(first, key).0)]);
                keys.iter().fold(a.size, |size, &key| t.add(size, t.ite(is_new(key), Term::ONE, Term::ZERO)))
            }
            _ => t.min(t.max(t.view(View::Size, &[handle]), t.max(a.size, b.size)), t.add(a.size, b.size)),
        };
        let keys = both(&a, b.keys.as_deref());
        self.new_object(Object { size, handle, keys, form: ObjectForm::Merged(first, second) })
    }

    /// Whether the object has a key, and what it holds if so.
    pub fn field(&self, id: ObjectId, key: Term) -> (Term, Value) {
        if let Some(&known) = self.fields.borrow().get(&(id, key)) {
            return known;
        }
        let (t, object) = (self.t, self.object(id));
        let either =
            |cond, (has, value), (other_has, other)| (t.ite(cond, has, other_has), self.choose(cond, value, other));
        let found = match object.form {
            ObjectForm::Unknown(ty) => self.unknown_field(object.handle, ty, key),
            ObjectForm::Empty => (Term::FALSE, Value::NEVER),
            ObjectForm::Choice(cond, then, otherwise) => {
                either(cond, self.field(then, key), self.field(otherwise, key))
            }
            ObjectForm::Put(_, place, value) if place == key => (Term::TRUE, value),
            ObjectForm::Put(base, place, value) => either(t.eq(key, place), (Term::TRUE, value), self.field(base, key)),
            ObjectForm::Removed(base, place) => {
                let (has, value) = self.field(base, key);
                (t.and([has, t.not(t.eq(key, place))]), value)
            }
            ObjectForm::Merged(first, second) => {
                let (has, value) = self.field(second, key);
                either(has, (Term::TRUE, value), self.field(first, key))
            }
        };
        self.fields.borrow_mut().insert((id, key), found);
        found
    }

    fn unknown_field(&self, handle: Term, ty: TypeId, key: Term) -> (Term, Value) {
        let t = self.t;
        let (has, content) = (t.view(View::Has, &[handle, key]), |key| t.view(View::Field, &[handle, key]));
        let fields = match self.resolved(ty) {
            Type::Map(item) => return (has, self.unknown(content(key), item)),
            Type::Record(fields) => fields,
            _ => unreachable!("an unknown object has a map or record type"),
        };
        let (mut has, mut value) = (has, self.unknown(content(key), Types::ANY));
        for field in &fields {
            let name = t.text(&field.key);
            let is_this = t.eq(key, name);
            if is_this == Term::FALSE {
                continue;
            }
            let mut typed = self.unknown(content(name), field.ty);
            if field.optional {
                typed = self.choose(self.unknown(content(name), Types::ANY).is(Tag::Null), Value::NULL, typed);
            } else {
                has = t.or([has, is_this]);
            }
            value = self.choose(is_this, typed, value);
        }
        (has, value)
    }

    /// That `claim` holds of each key and its value.
    pub fn every_field(&self, id: ObjectId, mut claim: impl FnMut(Term, Value) -> Term) -> Term {
        let mut about = |key| match self.field(id, key) {
            (Term::FALSE, _) => Term::TRUE,
            (has, value) => self.t.implies(has, claim(key, value)),
        };
        match &self.object(id).keys {
            Some(keys) => self.t.and(keys.iter().map(|&key| about(key))),
            None => self.t.forall(Sort::String, about),
        }
    }
}
