//! Types and shapes. Most checks fold away, or come down to a tag or a stamp.

use cranelift_codegen::ir::condcodes::IntCC;
use cranelift_codegen::ir::types::I64;

use super::Translator;
use super::access::{Place, shape_of};
use super::ir::Word;
use super::state::{Fact, Hold, Val};
use crate::code::{Label, Row, Src};
use crate::native::kind::{Kind, tags};
use crate::types::{Type, TypeId};
use crate::value::{MAX_FIELDS, layout};

/// What passes a type without a look inside.
#[derive(Clone)]
struct Glance {
    tags: u16,
    literals: Vec<(u64, u64)>,
}

#[derive(Clone)]
enum Pass {
    AtAGlance,
    /// A container with this tag that bears the stamp and has not changed since.
    Stamped(u16, TypeId),
    /// An unstamped record with this head, whose fields at these positions all pass at a glance.
    Flat(u64, TypeId, Vec<(usize, Glance)>),
}

impl Translator<'_, '_> {
    pub(super) fn expect_array(&mut self, value: Src, length: Option<usize>) {
        self.case(true, false, |t| {
            let array = t.operand(value, Kind::ARRAY);
            if let Some(length) = length {
                let len = t.len(array);
                let suits = t.ir.equal(len.bits, length as u64);
                t.guard(suits);
                t.state.learn(Fact::Len(array.bits), Val::int((length as u64).into(), len.bounds));
            }
            t.done();
        });
    }

    /// Also gives the literals and containers that the type admits.
    fn glance(&mut self, ty: TypeId) -> (Glance, Vec<TypeId>) {
        let plan = self.run.checker.plan(&self.code.types, ty);
        (Glance { tags: plan.tags, literals: plan.short_literals.to_vec() }, plan.candidates.to_vec())
    }

    fn passes_at_a_glance(&mut self, val: Val, glance: &Glance) -> Word {
        let mut passes = self.has_tags(val, glance.tags);
        for &(head, bits) in glance.literals.iter().filter(|_| val.may_be(tags::SHORT)) {
            let is_it = self.have_same_words(val, Val::of(Kind::SHORT, head.into(), bits.into(), Hold::Owned));
            passes = if passes == Word::Known(0) { is_it } else { self.ir.or(passes, is_it) };
        }
        passes
    }

    /// `ExpectType`, or `JumpUnlessFits` with where it jumps to.
    pub(super) fn check_type(&mut self, value: Src, ty: Row, misfit: Option<Label>) {
        let ((glance, candidates), likely) = (self.glance(TypeId(ty.index() as u32)), self.likely(value));
        if let Some(misfit) = misfit.filter(|_| candidates.is_empty()) {
            let val = self.get(value);
            let fits = self.has_tags(val, glance.tags);
            self.release_operands();
            return self.split(fits, |t, fits| {
                t.assume(val, Kind::tagged(val.tags & if fits { glance.tags } else { !glance.tags }));
                if fits { t.next() } else { t.goto(misfit.index()) }
            });
        }
        let glanced = glance.tags | if glance.literals.is_empty() { 0 } else { tags::SHORT };
        let mut passes = Vec::from_iter(likely.may_be(glanced).then_some(Pass::AtAGlance));
        let containers = likely.tags & (tags::ARRAY | tags::OBJECT) & !glance.tags;
        // Among several candidates the checker may try another first. A long tuple keeps its stamp when it loses items.
        if let [ty] = candidates[..]
            && !matches!(&self.code.types[ty], Type::Tuple(members) if members.len() > MAX_FIELDS)
        {
            passes.extend(tags::each(containers).map(|tag| Pass::Stamped(tag, ty)));
            let heads = likely.head.filter(|_| containers == tags::RECORD && likely.is(tags::RECORD));
            passes.extend(heads.and_then(|head| self.flat(head, ty)));
        }
        self.cases(passes, !likely.is(glanced), |t, pass| {
            match pass {
                Pass::AtAGlance => {
                    let val = t.operand(
                        value,
                        if t.get(value).is(glance.tags) { Kind::ANY } else { Kind::tagged(likely.tags & glanced) },
                    );
                    let passes = t.passes_at_a_glance(val, &glance);
                    t.guard(passes);
                }
                Pass::Stamped(tag, ty) => {
                    let container =
                        t.operand(value, Kind { head: likely.head.or(Kind::tagged(tag).head), ..Kind::tagged(tag) });
                    t.guard_stamp(container, ty);
                }
                Pass::Flat(head, ty, fields) => {
                    let record = t.operand(value, Kind::record(head));
                    t.stamp_flat(record, ty, &fields);
                }
            }
            t.done();
        });
    }

    fn guard_stamp(&mut self, container: Val, ty: TypeId) {
        if self.state.recall(Fact::Stamped(container.bits, ty.0)).is_some() {
            return;
        }
        let stamp = self.stamp(container);
        let is_stamped = self.ir.equal(stamp, u64::from(ty.0));
        self.guard(is_stamped);
        let changes = match container.tags {
            tags::TABLE => Some((true.into(), layout::TABLE_CHANGES)),
            tags::ARRAY => {
                let items = self.ir.load(I64, container.bits, layout::ARRAY_ITEMS);
                let inline = self.ir.add(container.bits, layout::ARRAY_INLINE as u64);
                Some((self.ir.compare(IntCC::NotEqual, items, inline), layout::ARRAY_CHANGES))
            }
            _ => None,
        };
        if let Some((has_changes, changes)) = changes {
            self.guard_when(has_changes, |ir| {
                let from = ir.load_half(container.bits, changes + layout::CHANGED_FROM);
                let to = ir.load_half(container.bits, changes + layout::CHANGED_TO);
                ir.compare(IntCC::UnsignedGreaterThanOrEqual, from, to)
            });
        }
        self.state.learn(Fact::Stamped(container.bits, ty.0), Val::NULL);
    }

    fn stamp(&mut self, container: Val) -> Word {
        let is_unstamped = self.state.recall(Fact::Unstamped(container.bits)).is_some();
        if is_unstamped { Word::Known(0) } else { self.ir.load_half(container.bits, layout::STAMP) }
    }

    /// `None` if records with this head lack a field, or the type has one that needs a look inside.
    fn flat(&mut self, head: u64, ty: TypeId) -> Option<Pass> {
        let Type::Record(fields) = &self.code.types[ty] else { return None };
        let mut checks = Vec::new();
        for field in fields {
            let (mut glance, _) = self.glance(field.ty);
            glance.tags |= if field.optional { tags::NULL } else { 0 };
            match shape_of(head).position(field.key.as_ref().into()) {
                Some(position) if glance.tags != 0 || !glance.literals.is_empty() => checks.push((position, glance)),
                None if field.optional => {}
                _ => return None,
            }
        }
        Some(Pass::Flat(head, ty, checks))
    }

    fn stamp_flat(&mut self, record: Val, ty: TypeId, fields: &[(usize, Glance)]) {
        let stamp = self.stamp(record);
        let is_unstamped = self.ir.equal(stamp, 0u64);
        self.guard(is_unstamped);
        for (position, glance) in fields {
            let field = self.read(Place::field(record, *position), Kind::ANY, Hold::Lent(None));
            let passes = self.passes_at_a_glance(field, glance);
            self.guard(passes);
        }
        self.commit();
        self.ir.store_half(u64::from(ty.0), record.bits, layout::STAMP);
        self.state.forget(|fact| matches!(fact, Fact::Unstamped(_)));
        self.state.learn(Fact::Stamped(record.bits, ty.0), Val::NULL);
    }
}
