//! The type that a value has by its construction alone. A loop's variables start each pass as unknowns of such types.

use llmol_vm::types::{Field, Type, TypeId, Types};

use super::{ArrayForm, ArrayId, ObjectForm, ObjectId, Tag, Value, Values};
use crate::prove::smt::{Op, Sort, Term};

/// A wider union is given up for `any`.
const MAX_MEMBERS: usize = 32;
/// And so is what two types hold further down than this.
const MAX_JOIN_DEPTH: u32 = 6;

impl Values<'_> {
    /// The type of no value.
    pub fn never(&self) -> TypeId {
        self.intern(Type::Union(Box::new([])))
    }

    pub fn shape(&self, value: Value) -> TypeId {
        if value.possible_tags().count() == Tag::ALL.len() {
            return Types::ANY;
        }
        self.either_of(value.possible_tags().map(|tag| match tag {
            Tag::Null => self.intern(Type::Null),
            Tag::Bool => self.intern(Type::Bool),
            Tag::Int => self.intern(Type::Int),
            Tag::Float => self.intern(Type::Number),
            Tag::Text => self.text_shape(value.text),
            Tag::Array => self.array_shape(value.array),
            Tag::Object => self.object_shape(value.object),
        }))
    }

    fn text_shape(&self, text: Term) -> TypeId {
        let (mut pending, mut seen, mut literals) = (vec![text], Vec::new(), Vec::new());
        while let Some(term) = pending.pop() {
            let node = self.t.node(term);
            match &node.op {
                _ if seen.contains(&term) => continue,
                Op::Text(text) => literals.push(self.intern(Type::Literal(text.clone()))),
                Op::Theory("ite") if seen.len() < 4 * MAX_MEMBERS => pending.extend(&node.args[1..]),
                _ => return self.intern(Type::String),
            }
            seen.push(term);
        }
        if literals.len() > MAX_MEMBERS / 2 { self.intern(Type::String) } else { self.either_of(literals) }
    }

    fn array_shape(&self, id: ArrayId) -> TypeId {
        if let Some(&known) = self.array_shapes.borrow().get(&id) {
            return known;
        }
        let array_of = |items: &[TypeId]| self.intern(Type::Array(self.either_of(items.iter().copied())));
        let shape = match &self.array(id).form {
            &ArrayForm::Unknown(ty) => ty,
            ArrayForm::List(items) => self.intern(Type::Tuple(items.iter().map(|&item| self.shape(item)).collect())),
            &ArrayForm::Choice(_, a, b) => self.either(self.array_shape(a), self.array_shape(b)),
            &ArrayForm::Joined(a, b) => array_of(&[self.item_shape(a), self.item_shape(b)]),
            &ArrayForm::Stored(base, _, value) => array_of(&[self.item_shape(base), self.shape(value)]),
            &ArrayForm::Slice(base, _) => array_of(&[self.item_shape(base)]),
            ArrayForm::Counting(_) | ArrayForm::Computed(_) => {
                array_of(&[self.t.binding(Sort::Int, |at| self.shape(self.item(id, at)))])
            }
        };
        self.array_shapes.borrow_mut().insert(id, shape);
        shape
    }

    pub fn item_shape(&self, id: ArrayId) -> TypeId {
        self.content(self.array_shape(id))
    }

    /// A type of everything that a container of this type holds.
    fn content(&self, container: TypeId) -> TypeId {
        match self.resolved(container) {
            Type::Array(item) | Type::Map(item) => item,
            Type::Tuple(members) => self.either_of(members),
            Type::Union(members) => self.either_of(members.iter().map(|&member| self.content(member))),
            _ => Types::ANY,
        }
    }

    fn object_shape(&self, id: ObjectId) -> TypeId {
        if let Some(&known) = self.object_shapes.borrow().get(&id) {
            return known;
        }
        let map_of = |items: &[TypeId]| self.intern(Type::Map(self.either_of(items.iter().copied())));
        let shape = match self.object(id).form {
            ObjectForm::Unknown(ty) => ty,
            ObjectForm::Empty => map_of(&[]),
            ObjectForm::Choice(_, a, b) => self.either(self.object_shape(a), self.object_shape(b)),
            ObjectForm::Put(base, key, value) => {
                let record = self.t.as_text(key).and_then(|key| {
                    self.with_field(self.object_shape(base), &Field { key, ty: self.shape(value), optional: false })
                });
                record.unwrap_or_else(|| map_of(&[self.field_shape(base), self.shape(value)]))
            }
            ObjectForm::Removed(base, _) => map_of(&[self.field_shape(base)]),
            ObjectForm::Merged(a, b) => {
                let merged = self.written_fields(b).and_then(|fields| {
                    fields.iter().try_fold(self.object_shape(a), |record, field| self.with_field(record, field))
                });
                merged.unwrap_or_else(|| map_of(&[self.field_shape(a), self.field_shape(b)]))
            }
        };
        self.object_shapes.borrow_mut().insert(id, shape);
        shape
    }

    /// All of an object's fields, if it surely has just these.
    fn written_fields(&self, id: ObjectId) -> Option<Vec<Field>> {
        let field = |&key| {
            let (has, value) = self.field(id, key);
            (has == Term::TRUE).then_some(Field { key: self.t.as_text(key)?, ty: self.shape(value), optional: false })
        };
        self.object(id).keys.as_ref()?.iter().map(field).collect()
    }

    fn field_shape(&self, id: ObjectId) -> TypeId {
        self.t.binding(Sort::String, |key| self.shape(self.field(id, key).1))
    }

    fn with_field(&self, record: TypeId, field: &Field) -> Option<TypeId> {
        let mut fields = match self.resolved(record) {
            Type::Record(fields) => fields.into_vec(),
            Type::Map(item) if item == self.never() => Vec::new(),
            Type::Union(members) => {
                let members = members.iter().map(|&member| self.with_field(member, field));
                return Some(self.either_of(members.collect::<Option<Vec<_>>>()?));
            }
            _ => return None,
        };
        fields.retain(|old| old.key != field.key);
        fields.push(field.clone());
        fields.sort_by(|a, b| a.key.cmp(&b.key));
        Some(self.intern(Type::Record(fields.into())))
    }

    fn either_of(&self, types: impl IntoIterator<Item = TypeId>) -> TypeId {
        types.into_iter().fold(self.never(), |all, ty| self.either(all, ty))
    }

    /// A type that holds the values of both.
    pub fn either(&self, a: TypeId, b: TypeId) -> TypeId {
        self.either_within(a, b, MAX_JOIN_DEPTH)
    }

    fn either_within(&self, a: TypeId, b: TypeId, depth: u32) -> TypeId {
        if self.implies(b, a) {
            return a;
        }
        if self.implies(a, b) {
            return b;
        }
        let Some(depth) = depth.checked_sub(1) else { return Types::ANY };
        let members_of = |ty| if let Type::Union(members) = self.resolved(ty) { members.into_vec() } else { vec![ty] };
        let mut members = members_of(a);
        for new in members_of(b) {
            members.retain(|&old| !self.implies(old, new));
            match members.iter().enumerate().find_map(|(at, &old)| Some((at, self.fused(old, new, depth)?))) {
                Some((at, fused)) => members[at] = fused,
                None => members.push(new),
            }
        }
        members.sort_unstable();
        match members[..] {
            [only] => only,
            _ if members.len() > MAX_MEMBERS => Types::ANY,
            _ => self.intern(Type::Union(members.into())),
        }
    }

    /// One type, and no union, for two that are alike.
    fn fused(&self, a: TypeId, b: TypeId, depth: u32) -> Option<TypeId> {
        if self.implies(b, a) {
            return Some(a);
        }
        let either = |a, b| self.either_within(a, b, depth);
        Some(self.intern(match (self.resolved(a), self.resolved(b)) {
            (Type::Tuple(a), Type::Tuple(b)) if a.len() == b.len() => {
                Type::Tuple(a.iter().zip(b).map(|(&a, b)| either(a, b)).collect())
            }
            (Type::Array(_) | Type::Tuple(_), Type::Array(_) | Type::Tuple(_)) => {
                Type::Array(either(self.content(a), self.content(b)))
            }
            (Type::Map(a), Type::Map(b)) => Type::Map(either(a, b)),
            (Type::Record(a), Type::Record(b)) if a.iter().map(|a| &a.key).eq(b.iter().map(|b| &b.key)) => {
                let is_tag = |field: &Field| matches!(self.resolved(field.ty), Type::Literal(_));
                if a.iter().zip(&b).any(|(a, b)| a.ty != b.ty && is_tag(a) && is_tag(b)) {
                    return None;
                }
                let fused =
                    |(a, b): (&Field, Field)| Field { ty: either(a.ty, b.ty), optional: a.optional || b.optional, ..b };
                Type::Record(a.iter().zip(b).map(fused).collect())
            }
            _ => return None,
        }))
    }
}
