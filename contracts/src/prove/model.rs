//! Arguments out of a solver's model. They are only ever suggestions, which a run then judges.

use llmol_vm::types::Type;
use num_traits::ToPrimitive;

use super::encode::Subject;
use super::smt::{Answer, Op, Session, Sexp, Strategy, Term, View};
use super::value::{ObjectForm, ObjectId, Tag, Value, Values};
use crate::testing::datum::Datum;

/// Containers are first asked to be no longer than this.
const SMALL: u32 = 4;
/// Values in one set of arguments.
const MAX_VALUES: usize = 5000;
const MAX_DEPTH: u32 = 12;

/// Arguments for which the claim may hold, if the solver finds any. The answer is about the claim itself.
pub fn example(session: &mut Session, subject: &Subject, claim: Term, strategy: Strategy) -> (Answer, Option<Datum>) {
    let t = session.t;
    let is_count =
        |&term: &Term| matches!(t.node(term).op, Op::View(View::Length | View::Size)) && t.node(term).free == 0;
    let counts = Vec::from_iter(t.cone(&[claim], |_, _| true).into_iter().filter(is_count));
    let up_to = |most: u32| t.and(counts.iter().map(|&count| t.le(count, t.int(most))).chain([claim]));
    let mut claims = vec![up_to(SMALL), up_to(MAX_VALUES as u32 / 4), claim];
    claims.dedup();
    for claim in claims {
        match session.check(claim, strategy) {
            Answer::Unsat => {}
            Answer::Unknown => return (Answer::Unknown, None),
            answer => return (answer, arguments(session, subject, claim)),
        }
    }
    (Answer::Unsat, None)
}

fn arguments(session: &mut Session, subject: &Subject, claim: Term) -> Option<Datum> {
    let t = session.t;
    let ground = Vec::from_iter(
        t.cone(&[claim], |_, _| true).into_iter().map(|term| t.node(term)).filter(|node| node.free == 0),
    );
    let keys = ground.iter().filter(|node| node.op == Op::View(View::Has)).map(|node| (node.args[0], node.args[1]));
    let sized = ground.iter().filter(|node| node.op == Op::View(View::Size)).map(|node| node.args[0]);
    let mut reader = Reader { session, v: subject.v, keys: keys.collect(), sized: sized.collect(), left: MAX_VALUES };
    let named =
        subject.def().params.iter().zip(&subject.params).map(|(param, &value)| {
            Some((subject.checked[param.var].name.to_string(), reader.value(value, MAX_DEPTH)?))
        });
    named.collect::<Option<_>>().map(Datum::Object)
}

struct Reader<'s, 'a> {
    session: &'s mut Session<'a>,
    v: &'s Values<'s>,
    /// The objects and keys that the claim asks about, and the objects whose size it reads.
    keys: Vec<(Term, Term)>,
    sized: Vec<Term>,
    left: usize,
}

impl Reader<'_, '_> {
    fn ask(&mut self, term: Term) -> Option<Sexp> {
        self.session.values(&[term])?.pop()
    }

    fn text(&mut self, term: Term) -> Option<String> {
        if let Sexp::Text(text) = self.ask(term)? { Some(text) } else { None }
    }

    /// A length that the claim says nothing about may be anything, and is then taken for none.
    fn count(&mut self, term: Term) -> Option<usize> {
        Some(self.ask(term)?.int()?.to_usize().filter(|&count| count <= self.left).unwrap_or(0))
    }

    fn value(&mut self, value: Value, depth: u32) -> Option<Datum> {
        let (t, v) = (self.v.t, self.v);
        self.left = self.left.checked_sub(1)?;
        let tags = Vec::from_iter(value.possible_tags());
        let asked = if tags.len() > 1 && depth > 0 {
            Vec::from_iter(tags.iter().map(|&tag| value.is(tag)))
        } else {
            Vec::new()
        };
        let tag = *tags.get(self.session.values(&asked)?.iter().position(Sexp::is_true).unwrap_or(0))?;
        Some(match tag {
            Tag::Null => Datum::Null,
            Tag::Bool => Datum::Bool(self.ask(value.bool)?.is_true()),
            Tag::Int => Datum::Int(self.ask(value.int)?.int()?),
            Tag::Float => Datum::Float(self.ask(v.real(value.only(tag)))?.float()?),
            Tag::Text => Datum::Text(self.text(value.text)?),
            Tag::Array if depth == 0 => Datum::Array(Vec::new()),
            Tag::Array => {
                let positions = 0..self.count(v.array(value.array).len)?;
                let items = positions.map(|at| self.value(v.item(value.array, t.int(at)), depth - 1));
                Datum::Array(items.collect::<Option<_>>()?)
            }
            Tag::Object => self.object(value.object, depth.checked_sub(1)?)?,
        })
    }

    fn object(&mut self, id: ObjectId, depth: u32) -> Option<Datum> {
        let (t, v, object) = (self.v.t, self.v, self.v.object(id));
        let mut entries: Vec<(String, Term)> = Vec::new();
        if let ObjectForm::Unknown(ty) = object.form
            && let Type::Record(fields) = v.resolved(ty)
        {
            entries.extend(
                fields.iter().filter(|field| !field.optional).map(|field| (field.key.to_string(), t.text(&field.key))),
            );
        }
        let is_held = |&(owner, key): &(Term, Term)| t.and([t.eq(owner, object.handle), v.field(id, key).0]);
        let held = self.session.values(&Vec::from_iter(self.keys.iter().map(is_held)))?;
        for (_, (_, key)) in held.iter().zip(self.keys.clone()).filter(|(held, _)| held.is_true()) {
            let name = self.text(key)?;
            if entries.iter().all(|(other, _)| *other != name) {
                entries.push((name, key));
            }
        }
        let is_sized = self.ask(t.or(self.sized.iter().map(|&owner| t.eq(owner, object.handle))))?.is_true();
        let size = if is_sized { self.count(object.size)? } else { 0 };
        for name in (entries.len()..size).map(|at| format!("key{at}")) {
            entries.push((name.clone(), t.text(&name)));
        }
        let entries = entries.into_iter().map(|(name, key)| Some((name, self.value(v.field(id, key).1, depth)?)));
        entries.collect::<Option<_>>().map(Datum::Object)
    }
}

/// That each param which `args` names is like its value there.
pub fn pinned(subject: &Subject, args: &Datum) -> Term {
    let Datum::Object(named) = args else { return Term::TRUE };
    subject.v.t.and(subject.def().params.iter().zip(&subject.params).filter_map(|(param, &value)| {
        let (_, datum) = named.iter().find(|(name, _)| **name == *subject.checked[param.var].name)?;
        Some(resembles(subject.v, value, datum))
    }))
}

/// That a value is like this one in all but floats and the keys that it has.
fn resembles(v: &Values, value: Value, datum: &Datum) -> Term {
    let t = v.t;
    let (tag, content) = match datum {
        Datum::Null => (Tag::Null, Term::TRUE),
        Datum::Bool(bool) => (Tag::Bool, t.eq(value.bool, t.bool(*bool))),
        Datum::Int(int) => (Tag::Int, t.eq(value.int, t.int(int.clone()))),
        Datum::Float(_) => (Tag::Float, Term::TRUE),
        Datum::Text(text) => (Tag::Text, t.eq(value.text, t.text(text))),
        Datum::Array(items) => {
            let alike = items.iter().zip(0..).map(|(item, at)| resembles(v, v.item(value.array, t.int(at)), item));
            (Tag::Array, t.and(alike.chain([t.eq(v.array(value.array).len, t.int(items.len()))])))
        }
        Datum::Object(entries) => (
            Tag::Object,
            t.and(entries.iter().map(|(key, item)| resembles(v, v.field(value.object, t.text(key)).1, item))),
        ),
    };
    t.and([value.is(tag), content])
}
