//! Whether a value has a type.
//!
//! A container that passes is stamped with the type, and keeps the stamp until it changes; a large one keeps it even
//! then, along with the positions that changed. So checking a value again costs only what is new in it, wherever it has
//! been passed meanwhile, and a value that shares its parts is checked in time for its real size.

use std::fmt::Write;
use std::ops::Range;
use std::rc::Rc;

use foldhash::{HashMap, HashSet};
use smallvec::SmallVec;

use crate::fault::Result;
use crate::text::{described, preview};
use crate::types::{Field, Type, TypeId, Types};
use crate::value::heap::{self, Reservation};
use crate::value::{Key, Shape, Value, View, tag};

/// A type, with its names and unions flattened.
#[derive(Default)]
pub(crate) struct Plan {
    /// A bit for each tag that passes without a further look.
    pub tags: u16,
    /// The literals and containers among its members.
    pub candidates: Box<[TypeId]>,
    /// The words of its literals that are short strings.
    pub short_literals: Box<[(u64, u64)]>,
    /// Of a record type: the last shape that it met, and how each of its fields is checked in that.
    layout: Option<(Shape, Rc<[FieldCheck]>)>,
}

/// A field that may be missing and is has no check.
struct FieldCheck {
    /// Past the record's end if the field is missing.
    position: usize,
    tags: u16,
    ty: TypeId,
}

/// How deep the quick check of a fresh value recurses.
const MAX_QUICK_DEPTH: u32 = 4;

impl Plan {
    #[inline(always)]
    fn passes_at_a_glance(&self, value: &Value) -> bool {
        has_tag(self.tags, value) || self.short_literals.contains(&(value.head(), value.bits()))
    }
}

#[derive(Default)]
pub(crate) struct Checker {
    plans: Vec<Option<Plan>>,
    implications: HashMap<(TypeId, TypeId), bool>,
}

/// Where and how a value failed.
pub(crate) struct Misfit {
    /// Such as `[3].cents`.
    pub path: String,
    pub expected: TypeId,
    /// `None` for a missing key.
    pub found: Option<Value>,
}

impl Misfit {
    pub fn explain(&self, name: &str, types: &Types) -> String {
        let place = format!("{name}{}", self.path);
        let (place, expected) = (place.trim_start_matches('.'), types.display(self.expected));
        match &self.found {
            Some(found) => format!("`{place}` must be {expected}, not {}", described(found)),
            None => format!("`{place}` is missing, and must be {expected}"),
        }
    }
}

/// A container that is being checked against one candidate of the type `wanted`.
struct Visit<'a> {
    value: &'a Value,
    wanted: TypeId,
    candidate: usize,
    /// Another candidate was tried first, so a failure is no more this one's than that one's.
    ambiguous: bool,
    ty: TypeId,
    /// The positions, or for a record type the fields, that are still to check.
    rest: Range<usize>,
    /// Only what has changed is checked, and `rest` is one run of that.
    is_partial: bool,
}

enum Verdict<'a> {
    Pass,
    Fail,
    Look(Visit<'a>),
}

#[inline(always)]
pub(crate) fn has_tag(tags: u16, value: &Value) -> bool {
    tags >> value.tag() & 1 != 0
}

impl Checker {
    pub fn has_been_used(&self) -> bool {
        !self.plans.is_empty()
    }

    #[inline(always)]
    pub fn plan(&mut self, types: &Types, ty: TypeId) -> &mut Plan {
        if !matches!(self.plans.get(ty.0 as usize), Some(Some(_))) {
            self.make_plan(types, ty);
        }
        self.plans[ty.0 as usize].as_mut().expect("the plan has been made")
    }

    #[cold]
    fn make_plan(&mut self, types: &Types, ty: TypeId) {
        self.plans.resize_with(types.iter().len(), || None);
        self.plans[ty.0 as usize] = Some(flatten(types, ty));
    }

    #[inline]
    pub fn check(&mut self, types: &Types, root: &Value, ty: TypeId) -> Result<Option<Misfit>> {
        if self.passes_quickly(types, root, ty, MAX_QUICK_DEPTH)? {
            return Ok(None);
        }
        match self.begin(types, root, ty, 0) {
            Verdict::Pass => Ok(None),
            verdict => self.walk(types, root, ty, verdict),
        }
    }

    /// The usual case, which needs no work list: shallow arrays and records, each either fresh or stamped already, with
    /// no choice among types. `false` says nothing.
    fn passes_quickly(&mut self, types: &Types, value: &Value, wanted: TypeId, depth: u32) -> Result<bool> {
        let plan = self.plan(types, wanted);
        if plan.passes_at_a_glance(value) {
            return Ok(true);
        }
        let (&[ty], Some(depth)) = (&*plan.candidates, depth.checked_sub(1)) else { return Ok(false) };
        if value.stamp() != 0 {
            return Ok(value.stamp() == ty.0 && !value.has_changed() && !matches!(types[ty], Type::Tuple(_)));
        }
        match (&types[ty], value.view()) {
            (&Type::Array(item_type), View::Array(items)) => {
                let tags = self.plan(types, item_type).tags;
                for (done, item) in items.iter().enumerate() {
                    if !has_tag(tags, item) && !self.passes_quickly(types, item, item_type, depth)? {
                        return heap::work(done).map(|()| false);
                    }
                }
                heap::work(items.len())?;
            }
            (Type::Record(fields), View::Object(object)) if let Some((shape, values)) = object.as_record() => {
                for check in &*self.field_checks(types, ty, fields, shape) {
                    let Some(field) = values.get(check.position) else { return Ok(false) };
                    if !has_tag(check.tags, field) && !self.passes_quickly(types, field, check.ty, depth)? {
                        return Ok(false);
                    }
                }
            }
            _ => return Ok(false),
        }
        value.set_stamp(ty.0);
        Ok(true)
    }

    #[inline(always)]
    fn field_checks(&mut self, types: &Types, ty: TypeId, fields: &[Field], shape: Shape) -> Rc<[FieldCheck]> {
        match &self.plan(types, ty).layout {
            Some((known, checks)) if *known == shape => checks.clone(),
            _ => self.lay_out(types, ty, fields, shape),
        }
    }

    #[cold]
    fn lay_out(&mut self, types: &Types, ty: TypeId, fields: &[Field], shape: Shape) -> Rc<[FieldCheck]> {
        let check = |field: &Field| {
            let position = shape.position(field.key.as_ref().into()).or((!field.optional).then_some(usize::MAX))?;
            let tags = self.plan(types, field.ty).tags | u16::from(field.optional) << tag::NULL;
            Some(FieldCheck { position, tags, ty: field.ty })
        };
        let checks = fields.iter().filter_map(check).collect();
        self.plan(types, ty).layout.insert((shape, checks)).1.clone()
    }

    fn walk<'a>(
        &mut self,
        types: &Types,
        root: &'a Value,
        ty: TypeId,
        mut verdict: Verdict<'a>,
    ) -> Result<Option<Misfit>> {
        let mut open = SmallVec::<Visit, 8>::new();
        let mut paid = Reservation::default();
        let mut subject = (Some(root), ty);
        loop {
            match verdict {
                Verdict::Pass => {}
                Verdict::Look(visit) => {
                    open.push(visit);
                    paid.grow_to(open.len().saturating_sub(8) * 2 * size_of::<Visit>())?;
                }
                Verdict::Fail => {
                    let mut blame = (open.len(), subject);
                    verdict = loop {
                        // Only as far as the next visit that has another candidate to try.
                        let Some(at) = open.iter().rposition(|visit| self.has_alternative(types, visit)) else {
                            if let Some(at) = open[..blame.0].iter().position(|visit| visit.ambiguous) {
                                blame = (at, (Some(open[at].value), open[at].wanted));
                            }
                            let (depth, (found, expected)) = blame;
                            return Ok(Some(Misfit {
                                path: path(types, &open[..depth]),
                                expected,
                                found: found.cloned(),
                            }));
                        };
                        let Visit { value, wanted, candidate, .. } = open[at];
                        open.truncate(at);
                        blame = (at, (Some(value), wanted));
                        match self.begin(types, value, wanted, candidate + 1) {
                            Verdict::Fail => {}
                            Verdict::Look(visit) => break Verdict::Look(Visit { ambiguous: true, ..visit }),
                            Verdict::Pass => break Verdict::Pass,
                        }
                    };
                    continue;
                }
            }
            let Some(visit) = open.last_mut() else { return Ok(None) };
            let before = visit.rest.start;
            let next = self.next_to_look_at(types, visit);
            heap::work(visit.rest.start - before)?;
            verdict = match next {
                Some((child, ty)) => {
                    subject = (child, ty);
                    child.map_or(Verdict::Fail, |child| self.begin(types, child, ty, 0))
                }
                None if visit.is_partial && !changed_from(visit.value, visit.rest.end).is_empty() => {
                    visit.rest = changed_from(visit.value, visit.rest.end);
                    Verdict::Pass
                }
                None => {
                    visit.value.set_stamp(visit.ty.0);
                    open.pop();
                    Verdict::Pass
                }
            };
        }
    }

    fn has_alternative(&mut self, types: &Types, visit: &Visit) -> bool {
        let later = &self.plan(types, visit.wanted).candidates[visit.candidate + 1..];
        later.iter().any(|&ty| could_fit(types, visit.value, ty, true))
    }

    /// Judges a value by its surface, against the candidates from `first` on.
    #[inline]
    fn begin<'a>(&mut self, types: &Types, value: &'a Value, wanted: TypeId, first: usize) -> Verdict<'a> {
        let plan = self.plan(types, wanted);
        if plan.passes_at_a_glance(value) {
            return Verdict::Pass;
        }
        let (stamp, is_union) = (TypeId(value.stamp()), plan.candidates.len() > 1);
        let mut candidates = plan.candidates.iter().copied().enumerate().skip(first);
        let Some((candidate, ty)) = candidates.find(|&(_, ty)| could_fit(types, value, ty, is_union)) else {
            return Verdict::Fail;
        };
        if !value.is_container() {
            return Verdict::Pass;
        }
        let stamped = stamp != Types::ANY;
        if stamped && !value.has_changed() && (stamp == ty || self.implies(types, stamp, ty)) {
            return Verdict::Pass;
        }
        if self.is_flat_record_of(types, value, ty) {
            value.set_stamp(ty.0);
            return Verdict::Pass;
        }
        let is_partial = stamp == ty && matches!(types[ty], Type::Array(_) | Type::Map(_));
        let rest = match (&types[ty], value.view()) {
            _ if is_partial => changed_from(value, 0),
            (Type::Record(fields), _) => 0..fields.len(),
            (_, View::Array(items)) => 0..items.len(),
            _ => 0..usize::MAX,
        };
        Verdict::Look(Visit { value, wanted, candidate, ambiguous: false, ty, rest, is_partial })
    }

    /// Whether every field of a record passes at a glance, which is the usual case and needs no visit.
    #[inline]
    fn is_flat_record_of(&mut self, types: &Types, value: &Value, ty: TypeId) -> bool {
        let (Type::Record(fields), Some((shape, values))) =
            (&types[ty], value.as_object().and_then(|object| object.as_record()))
        else {
            return false;
        };
        self.field_checks(types, ty, fields, shape).iter().all(|check| {
            let passes = |field| has_tag(check.tags, field) || self.plan(types, check.ty).passes_at_a_glance(field);
            values.get(check.position).is_some_and(passes)
        })
    }

    /// Skips the children that pass at a glance. A child is `None` where a key is missing.
    #[inline]
    fn next_to_look_at<'a>(&mut self, types: &Types, visit: &mut Visit<'a>) -> Option<(Option<&'a Value>, TypeId)> {
        match (&types[visit.ty], visit.value.view()) {
            (&Type::Array(ty), View::Array(items)) => {
                let plan = self.plan(types, ty);
                visit.rest.find(|&at| !plan.passes_at_a_glance(&items[at])).map(|at| (Some(&items[at]), ty))
            }
            (Type::Tuple(members), View::Array(items)) => visit.rest.next().map(|at| (Some(&items[at]), members[at])),
            (&Type::Map(ty), View::Object(object)) => {
                let plan = self.plan(types, ty);
                let mut entries = visit.rest.by_ref().map_while(|at| object.entry_at(at));
                entries
                    .find(|(key, value)| !key.is_null() && !plan.passes_at_a_glance(value))
                    .map(|(_, value)| (Some(value), ty))
            }
            (Type::Record(fields), View::Object(object)) => visit.rest.find_map(|at| {
                let Field { key, ty, optional } = &fields[at];
                let child = object.get(key.as_ref().into());
                let passes = match child {
                    Some(child) => self.plan(types, *ty).passes_at_a_glance(child) || (*optional && child.is_null()),
                    None => *optional,
                };
                (!passes).then_some((child, *ty))
            }),
            _ => None,
        }
    }

    fn implies(&mut self, types: &Types, known: TypeId, wanted: TypeId) -> bool {
        *self.implications.entry((known, wanted)).or_insert_with(|| types.implies(known, wanted))
    }
}

/// The next changed positions in a row that the container still has.
fn changed_from(container: &Value, at: usize) -> Range<usize> {
    let len = container.as_array().map_or_else(|| container.as_object().map_or(0, |it| it.storage().len()), <[_]>::len);
    let run = container.changed().run_from(at);
    run.start.min(len)..run.end.min(len)
}

/// Rules out what the surface of the value rules out. Among several candidates, that includes the tags of records.
#[inline]
fn could_fit(types: &Types, value: &Value, ty: TypeId, by_tags: bool) -> bool {
    match (&types[ty], value.view()) {
        (Type::Literal(literal), View::Str(text)) => **literal == *text,
        (Type::Array(_), View::Array(_)) | (Type::Map(_), View::Object(_)) => true,
        (Type::Tuple(members), View::Array(items)) => members.len() == items.len(),
        (Type::Record(fields), View::Object(_)) => {
            let agrees = |field: &Field| match &types[types.resolve(field.ty)] {
                Type::Literal(tag) if !field.optional => value.field(&field.key).and_then(Value::as_str) == Some(tag),
                _ => true,
            };
            !by_tags || fields.iter().all(agrees)
        }
        _ => false,
    }
}

fn flatten(types: &Types, root: TypeId) -> Plan {
    let bits = |tags: &[u64]| tags.iter().fold(0, |bits, tag| bits | 1 << tag);
    let (mut tags, mut candidates) = (0, Vec::new());
    let (mut pending, mut seen) = (vec![root], HashSet::default());
    while let Some(ty) = pending.pop() {
        if !seen.insert(ty) {
            continue;
        }
        match &types[ty] {
            Type::Any => tags = u16::MAX,
            Type::Null => tags |= bits(&[tag::NULL]),
            Type::Bool => tags |= bits(&[tag::BOOL]),
            Type::Int => tags |= bits(&[tag::INT, tag::BIG]),
            Type::Number => tags |= bits(&[tag::INT, tag::BIG, tag::FLOAT]),
            Type::String => tags |= bits(&[tag::SHORT, tag::LONG]),
            Type::Array(Types::ANY) => tags |= bits(&[tag::ARRAY]),
            Type::Map(Types::ANY) => tags |= bits(&[tag::RECORD, tag::TABLE]),
            Type::Union(members) => pending.extend(members.iter().rev()),
            Type::Named(_, meaning) => pending.push(*meaning),
            Type::Literal(_) | Type::Array(_) | Type::Map(_) | Type::Tuple(_) | Type::Record(_) => candidates.push(ty),
        }
    }
    let short = |&ty: &TypeId| match &types[ty] {
        Type::Literal(text) if let Key::Short(head, bits) = Key::from(&**text) => Some((head, bits)),
        _ => None,
    };
    Plan {
        tags,
        short_literals: candidates.iter().filter_map(short).collect(),
        candidates: candidates.into(),
        layout: None,
    }
}

/// The steps to the child that each visit took last. Only the ends of a very long path are shown.
fn path(types: &Types, open: &[Visit]) -> String {
    const SHOWN_AT_EACH_END: usize = 16;
    let mut path = String::new();
    for (depth, visit) in open.iter().enumerate() {
        if (SHOWN_AT_EACH_END..open.len().saturating_sub(SHOWN_AT_EACH_END)).contains(&depth) {
            path.push_str(if depth == SHOWN_AT_EACH_END { "…" } else { "" });
            continue;
        }
        let at = visit.rest.start - 1;
        let _ = match (&types[visit.ty], visit.value.as_object().and_then(|object| object.entry_at(at))) {
            (Type::Record(fields), _) => write!(path, ".{}", fields[at].key),
            (_, Some((key, _))) => write!(path, "[{}]", preview(key)),
            (_, None) => write!(path, "[{at}]"),
        };
    }
    path
}
