//! Unknown values of a type, and whether a value has one.

use llmol_vm::types::{Type, TypeId, Types};

use super::{ArrayForm, ArrayId, Object, ObjectForm, Tag, Value, Values};
use crate::prove::smt::{Sort, Term, View};

/// How far a recursive type is unfolded over a value that does not end.
const MAX_UNFOLDED: u32 = 2;

impl Values<'_> {
    pub fn resolved(&self, ty: TypeId) -> Type {
        let types = self.types.borrow();
        types[types.resolve(ty)].clone()
    }

    pub fn intern(&self, ty: Type) -> TypeId {
        self.types.borrow_mut().intern(ty)
    }

    pub fn implies(&self, known: TypeId, wanted: TypeId) -> bool {
        self.types.borrow().implies(known, wanted)
    }

    /// A type of the catalogue, which is `any` if it cannot be read.
    pub fn parsed(&self, text: &str) -> TypeId {
        self.types.borrow_mut().parse(text).unwrap_or(Types::ANY)
    }

    /// A new unknown value of a type.
    pub fn fresh(&self, ty: TypeId) -> Value {
        match self.resolved(ty) {
            Type::Bool => Value::bool(self.t.fresh(Sort::Bool)),
            Type::Int => Value::int(self.t.fresh(Sort::Int)),
            Type::String => Value::text(self.t.fresh(Sort::String)),
            _ => self.unknown(self.t.fresh(Sort::Handle), ty),
        }
    }

    /// The value behind a handle, given that it has this type.
    pub fn unknown(&self, handle: Term, ty: TypeId) -> Value {
        let ty = self.types.borrow().resolve(ty);
        if let Some(&known) = self.unknowns.borrow().get(&(handle, ty)) {
            return known;
        }
        let t = self.t;
        let view = |view| t.view(view, &[handle]);
        let object =
            |size| Value::object(self.new_object(Object { size, handle, keys: None, form: ObjectForm::Unknown(ty) }));
        let value = match self.resolved(ty) {
            Type::Any | Type::Named(..) => Value {
                tags: Tag::ALL.map(|tag| self.has_tag(handle, tag)),
                bool: view(View::Bool),
                int: view(View::Int),
                float: handle,
                text: view(View::Text),
                array: self.unknown(handle, self.intern(Type::Array(Types::ANY))).array,
                object: self.unknown(handle, self.intern(Type::Map(Types::ANY))).object,
            },
            Type::Null => Value::NULL,
            Type::Bool => Value::bool(view(View::Bool)),
            Type::Int => Value::int(view(View::Int)),
            Type::Number => {
                self.choose(self.has_tag(handle, Tag::Float), Value::float(handle), Value::int(view(View::Int)))
            }
            Type::String => Value::text(view(View::Text)),
            Type::Literal(text) => Value::text(t.text(&text)),
            Type::Array(item) if item == self.never() => Value::array(ArrayId::EMPTY),
            Type::Array(_) => Value::array(self.new_array(view(View::Length), handle, ArrayForm::Unknown(ty))),
            Type::Tuple(members) => Value::array(self.new_array(t.int(members.len()), handle, ArrayForm::Unknown(ty))),
            Type::Map(item) if item == self.never() => self.record([]),
            Type::Map(_) => object(view(View::Size)),
            Type::Record(fields) => {
                object(t.max(view(View::Size), t.int(fields.iter().filter(|field| !field.optional).count())))
            }
            Type::Union(members) => self.unknown_member(handle, ty, &members),
        };
        self.unknowns.borrow_mut().insert((handle, ty), value);
        value
    }

    fn has_tag(&self, handle: Term, tag: Tag) -> Term {
        let (t, number) = (self.t, self.t.view(View::Tag, &[handle]));
        match tag {
            Tag::Null => t.le(number, Term::ZERO),
            Tag::Object => t.le(t.int(tag as u8), number),
            _ => t.eq(number, t.int(tag as u8)),
        }
    }

    fn unknown_member(&self, handle: Term, union: TypeId, members: &[TypeId]) -> Value {
        let t = self.t;
        let chosen = t.view(View::Member, &[handle, t.int(union.0)]);
        self.first_of(members.iter().zip(0..).map(|(&member, at)| {
            let is_scalar = !matches!(
                self.resolved(member),
                Type::Array(_) | Type::Tuple(_) | Type::Map(_) | Type::Record(_) | Type::Union(_)
            );
            let is_this =
                if is_scalar { self.fits(self.unknown(handle, Types::ANY), member) } else { t.eq(chosen, t.int(at)) };
            (is_this, self.unknown(handle, member))
        }))
    }

    pub fn fits(&self, value: Value, ty: TypeId) -> Term {
        self.fits_within(value, ty, 0)
    }

    fn fits_within(&self, value: Value, ty: TypeId, unfolded: u32) -> Term {
        let t = self.t;
        if t.is_exhausted() || self.implies(self.shape(value), ty) {
            return Term::TRUE;
        }
        let is_named = matches!(self.types.borrow()[ty], Type::Named(..));
        let unfolded = unfolded + u32::from(is_named && !self.is_written_out(value));
        if unfolded > MAX_UNFOLDED && (value.may_be(Tag::Array) || value.may_be(Tag::Object)) {
            return t.function("fits", Sort::Bool, &[self.handle(value), t.int(ty.0)]);
        }
        let fits = |value, ty| self.fits_within(value, ty, unfolded);
        let len = self.array(value.array).len;
        let (tag, content) = match self.resolved(ty) {
            Type::Any | Type::Named(..) => return Term::TRUE,
            Type::Number => return self.is_number(value),
            Type::Union(members) => return t.or(members.iter().map(|&member| fits(value, member))),
            Type::Null => (Tag::Null, Term::TRUE),
            Type::Bool => (Tag::Bool, Term::TRUE),
            Type::Int => (Tag::Int, Term::TRUE),
            Type::String => (Tag::Text, Term::TRUE),
            Type::Literal(text) => (Tag::Text, t.eq(value.text, t.text(&text))),
            Type::Array(_) | Type::Tuple(_) if !value.may_be(Tag::Array) => return Term::FALSE,
            Type::Map(_) | Type::Record(_) if !value.may_be(Tag::Object) => return Term::FALSE,
            Type::Array(wanted) => (Tag::Array, self.every_item(value.array, len, |item, _| fits(item, wanted))),
            Type::Tuple(members) => {
                let items =
                    members.iter().zip(0..).map(|(&wanted, at)| fits(self.item(value.array, t.int(at)), wanted));
                (Tag::Array, t.and(items.chain([t.eq(len, t.int(members.len()))])))
            }
            Type::Map(wanted) => (Tag::Object, self.every_field(value.object, |_, item| fits(item, wanted))),
            Type::Record(fields) => {
                let fields = fields.iter().map(|field| {
                    let (has, item) = self.field(value.object, t.text(&field.key));
                    let fits = fits(item, field.ty);
                    if field.optional { t.or([t.not(has), item.is(Tag::Null), fits]) } else { t.and([has, fits]) }
                });
                (Tag::Object, t.and(fields))
            }
        };
        t.and([value.is(tag), content])
    }

    /// Whether the program itself built the value's outer layer from a fixed number of parts.
    pub(super) fn is_written_out(&self, value: Value) -> bool {
        matches!(self.array(value.array).form, ArrayForm::List(_)) && self.object(value.object).keys.is_some()
    }

    /// The same value, put in terms of a type that it has just been found to have.
    pub fn narrowed(&self, value: Value, ty: TypeId) -> Value {
        if self.implies(self.shape(value), ty) {
            return value;
        }
        let (array, object) = (self.array(value.array), self.object(value.object));
        if value == self.unknown(array.handle, Types::ANY) {
            return self.unknown(array.handle, ty);
        }
        let (mut narrowed, model) = (value, self.unknown(Term::NULL, ty));
        for tag in Tag::ALL.into_iter().filter(|&tag| !model.may_be(tag)) {
            narrowed.tags[tag as usize] = Term::FALSE;
        }
        match (narrowed.must_be(Tag::Array), narrowed.must_be(Tag::Object), &array.form, object.form) {
            (true, _, &ArrayForm::Unknown(known), _) if self.implies(ty, known) => self.unknown(array.handle, ty),
            (_, true, _, ObjectForm::Unknown(known)) if self.implies(ty, known) => self.unknown(object.handle, ty),
            _ => narrowed,
        }
    }
}
