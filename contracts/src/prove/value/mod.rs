//! Values of the language, as terms.
//!
//! A value is kept unpacked: a condition for each kind that it may have, and its content as that kind. Arrays and
//! objects are descriptions of how they were made, which answer a look-up with another value. So the solver sees plain
//! ints, bools and strings, and a type costs no quantifier: an unknown `array<int>` simply yields ints.

mod arrays;
mod compare;
mod objects;
mod shapes;
mod typed;

use std::cell::{Cell, RefCell};
use std::rc::Rc;

pub use arrays::{Array, ArrayForm, ArrayId};
use foldhash::HashMap;
use llmol_vm::types::{TypeId, Types};
use num_traits::ToPrimitive;
pub use objects::{Object, ObjectForm, ObjectId};

use super::smt::{Op, Sort, Term, Terms, View};

/// A quantifier over this many known positions or fewer is written out.
const MAX_WRITTEN_OUT: i64 = 16;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Tag {
    Null,
    Bool,
    Int,
    Float,
    Text,
    Array,
    Object,
}

impl Tag {
    pub const ALL: [Tag; 7] = [Tag::Null, Tag::Bool, Tag::Int, Tag::Float, Tag::Text, Tag::Array, Tag::Object];

    pub fn name(self) -> &'static str {
        ["null", "bool", "int", "float", "string", "array", "object"][self as usize]
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct Value {
    /// By [`Tag`]. Exactly one holds wherever the value is used.
    tags: [Term; 7],
    pub bool: Term,
    pub int: Term,
    /// A handle, since a real number would not tell `0.0` from `-0.0`.
    pub float: Term,
    pub text: Term,
    pub array: ArrayId,
    pub object: ObjectId,
}

impl Value {
    /// What an operation gives where it cannot succeed.
    pub const NEVER: Value = Value {
        tags: [Term::FALSE; 7],
        bool: Term::FALSE,
        int: Term::ZERO,
        float: Term::NULL,
        text: Term::EMPTY_TEXT,
        array: ArrayId::EMPTY,
        object: ObjectId::EMPTY,
    };
    pub const NULL: Value = Value::tagged(Tag::Null);

    const fn tagged(tag: Tag) -> Value {
        let mut value = Value::NEVER;
        value.tags[tag as usize] = Term::TRUE;
        value
    }

    pub fn bool(bool: Term) -> Value {
        Value { bool, ..Value::tagged(Tag::Bool) }
    }

    pub fn int(int: Term) -> Value {
        Value { int, ..Value::tagged(Tag::Int) }
    }

    pub fn float(float: Term) -> Value {
        Value { float, ..Value::tagged(Tag::Float) }
    }

    pub fn text(text: Term) -> Value {
        Value { text, ..Value::tagged(Tag::Text) }
    }

    pub fn array(array: ArrayId) -> Value {
        Value { array, ..Value::tagged(Tag::Array) }
    }

    pub fn object(object: ObjectId) -> Value {
        Value { object, ..Value::tagged(Tag::Object) }
    }

    pub fn is(&self, tag: Tag) -> Term {
        self.tags[tag as usize]
    }

    pub fn may_be(&self, tag: Tag) -> bool {
        self.is(tag) != Term::FALSE
    }

    pub fn must_be(&self, tag: Tag) -> bool {
        self.possible_tags().eq([tag])
    }

    /// The value where it is known to be of this kind.
    pub fn only(self, tag: Tag) -> Value {
        Value { tags: Value::tagged(tag).tags, ..self }
    }

    /// The value where it is known not to be of this kind.
    pub fn without(mut self, tag: Tag) -> Value {
        self.tags[tag as usize] = Term::FALSE;
        if self.possible_tags().next().is_none() { Value::NEVER } else { self }
    }

    pub fn possible_tags(&self) -> impl Iterator<Item = Tag> + use<> {
        let value = *self;
        Tag::ALL.into_iter().filter(move |&tag| value.may_be(tag))
    }
}

/// The arrays and objects of one def's proof, and the operations on values.
pub struct Values<'a> {
    pub t: &'a Terms,
    /// The program's types, and those that are inferred.
    pub types: RefCell<Types>,
    /// While set, only sequences of up to this length are considered, and no quantifier ranges over positions. That is
    /// for finding examples, never for proofs.
    pub width: Cell<Option<u32>>,
    arrays: RefCell<Vec<Rc<Array>>>,
    objects: RefCell<Vec<Rc<Object>>>,
    unknowns: RefCell<HashMap<(Term, TypeId), Value>>,
    items: RefCell<HashMap<(ArrayId, Term), Value>>,
    fields: RefCell<HashMap<(ObjectId, Term), (Term, Value)>>,
    array_shapes: RefCell<HashMap<ArrayId, TypeId>>,
    object_shapes: RefCell<HashMap<ObjectId, TypeId>>,
}

impl<'a> Values<'a> {
    pub fn new(t: &'a Terms, types: Types) -> Values<'a> {
        Values {
            t,
            types: RefCell::new(types),
            width: Cell::new(None),
            arrays: RefCell::new(vec![Rc::new(Array::empty(t))]),
            objects: RefCell::new(vec![Rc::new(Object::empty(t))]),
            unknowns: RefCell::default(),
            items: RefCell::default(),
            fields: RefCell::default(),
            array_shapes: RefCell::default(),
            object_shapes: RefCell::default(),
        }
    }

    pub fn choose(&self, cond: Term, then: Value, otherwise: Value) -> Value {
        if cond == Term::TRUE || then == otherwise || otherwise == Value::NEVER {
            return then;
        }
        if cond == Term::FALSE || then == Value::NEVER {
            return otherwise;
        }
        let t = self.t;
        // Content that only one side has needs no choice.
        let when = |tag| if then.may_be(tag) && otherwise.may_be(tag) { cond } else { t.bool(then.may_be(tag)) };
        Value {
            tags: Tag::ALL.map(|tag| t.ite(cond, then.is(tag), otherwise.is(tag))),
            bool: t.ite(when(Tag::Bool), then.bool, otherwise.bool),
            int: t.ite(when(Tag::Int), then.int, otherwise.int),
            float: t.ite(when(Tag::Float), then.float, otherwise.float),
            text: t.ite(when(Tag::Text), then.text, otherwise.text),
            array: self.choose_array(when(Tag::Array), then.array, otherwise.array),
            object: self.choose_object(when(Tag::Object), then.object, otherwise.object),
        }
    }

    /// The first case whose condition holds, given that one does.
    pub fn first_of(&self, cases: impl IntoIterator<Item = (Term, Value)>) -> Value {
        let cases = Vec::from_iter(cases.into_iter().filter(|&(cond, _)| cond != Term::FALSE));
        cases.into_iter().rev().fold(Value::NEVER, |rest, (cond, value)| self.choose(cond, value, rest))
    }

    /// A term that is worked out for each kind that the value may have.
    pub fn by_tag(&self, value: Value, mut case: impl FnMut(Tag) -> Term) -> Term {
        let mut tags = value.possible_tags();
        let first = case(tags.next().unwrap_or(Tag::Null));
        tags.fold(first, |rest, tag| self.t.ite(value.is(tag), case(tag), rest))
    }

    /// The same for a value. The kinds that an operation refuses give [`Value::NEVER`].
    pub fn each_kind(&self, value: Value, mut case: impl FnMut(Tag) -> Value) -> Value {
        self.first_of(value.possible_tags().map(|tag| (value.is(tag), case(tag))))
    }

    pub fn is_any_of(&self, value: Value, tags: &[Tag]) -> Term {
        if value.possible_tags().all(|tag| tags.contains(&tag)) {
            return Term::TRUE;
        }
        self.t.or(tags.iter().map(|&tag| value.is(tag)))
    }

    pub fn is_number(&self, value: Value) -> Term {
        self.is_any_of(value, &[Tag::Int, Tag::Float])
    }

    /// The exact value of a number.
    pub fn real(&self, number: Value) -> Term {
        let is_int = if number.may_be(Tag::Float) { number.is(Tag::Int) } else { Term::TRUE };
        self.t.ite(is_int, self.t.real(number.int), self.t.view(View::Real, &[number.float]))
    }

    pub fn float(&self, float: f64) -> Value {
        Value::float(self.t.make(Op::Float(float.to_bits()), Sort::Handle, &[]))
    }

    /// The length of a string, array or object.
    pub fn len(&self, value: Value) -> Term {
        self.by_tag(value, |tag| match tag {
            Tag::Text => self.t.text_len(value.text),
            Tag::Array => self.array(value.array).len,
            Tag::Object => self.object(value.object).size,
            _ => Term::ZERO,
        })
    }

    pub fn truthy(&self, value: Value) -> Term {
        let t = self.t;
        self.by_tag(value, |tag| match tag {
            Tag::Null => Term::FALSE,
            Tag::Bool => value.bool,
            Tag::Int => t.not(t.eq(value.int, Term::ZERO)),
            Tag::Float => t.not(t.eq(t.view(View::Real, &[value.float]), t.real(Term::ZERO))),
            Tag::Text => t.not(t.eq(value.text, Term::EMPTY_TEXT)),
            Tag::Array => t.lt(Term::ZERO, self.array(value.array).len),
            Tag::Object => t.lt(Term::ZERO, self.object(value.object).size),
        })
    }

    /// The value as one term, to be the argument of a function. Equal handles mean that nothing tells two values apart.
    pub fn handle(&self, value: Value) -> Term {
        let boxed = |name, content| self.t.function(name, Sort::Handle, &[content]);
        self.by_tag(value, |tag| match tag {
            Tag::Null => Term::NULL,
            Tag::Bool => boxed("bool", value.bool),
            Tag::Int => boxed("int", value.int),
            Tag::Float => value.float,
            Tag::Text => boxed("string", value.text),
            Tag::Array => self.array(value.array).handle,
            Tag::Object => self.object(value.object).handle,
        })
    }

    /// What `str` gives.
    pub fn text_of(&self, value: Value) -> Term {
        let t = self.t;
        let digits = |int| t.theory("str.from_int", Sort::String, &[int]);
        self.by_tag(value, |tag| match tag {
            Tag::Null => t.text("null"),
            Tag::Bool => t.ite(value.bool, t.text("true"), t.text("false")),
            Tag::Int if let Some(int) = t.as_int(value.int) => t.text(&int.to_string()),
            Tag::Int => {
                t.ite(t.le(Term::ZERO, value.int), digits(value.int), t.join(t.text("-"), digits(t.neg(value.int))))
            }
            Tag::Text => value.text,
            _ => t.function("json", Sort::String, &[self.handle(value)]),
        })
    }

    /// That `claim` holds for each int from `start` up to `end`.
    pub fn every(&self, start: Term, end: Term, mut claim: impl FnMut(Term) -> Term) -> Term {
        let (t, count) = (self.t, self.t.sub(end, start));
        let known = t.as_int(count).and_then(|count| count.to_i64()).filter(|&count| count <= MAX_WRITTEN_OUT);
        let Some(most) = known.or(self.width.get().map(i64::from)) else {
            return t.forall(Sort::Int, |at| t.implies(t.within(at, start, end), claim(at)));
        };
        let positions = (0..most).map(|offset| t.add(start, t.int(offset)));
        t.and(positions.map(|at| t.implies(t.lt(at, end), claim(at))).chain([t.le(count, t.int(most))]))
    }
}
