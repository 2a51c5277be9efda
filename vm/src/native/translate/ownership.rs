//! Counting references as late as possible, and so mostly not at all.
//!
//! A copy of a register, or a part read from its container, is *lent*: the count that the interpreter would have added
//! is owed. Values never change while they are shared, so only the lender can free the part or see its count. The debt
//! is settled just before the lender is changed or given up, and is cancelled if the borrower dies first.

use cranelift_codegen::ir::types::{I32, I64};
use cranelift_codegen::ir::{InstBuilder, Value};

use super::Translator;
use super::access::{Place, shape_of};
use super::build::free;
use super::ir::{Ir, Word};
use super::state::{Fact, Hold, Val, Var};
use crate::code::{MAX_SOURCES, Reg, Src};
use crate::native::kind::{Kind, tags};
use crate::value::layout::{self, Allocator};
use crate::value::{destroy, heap, tag};

impl Translator<'_, '_> {
    /// How a copy or a part of this source is held.
    pub(super) fn loan_from(&self, src: Src) -> Hold {
        match self.get(src).hold {
            Hold::Owned => Hold::Lent(src.register().map(|reg| self.var(reg))),
            lent => lent,
        }
    }

    /// `to = src`
    pub(super) fn pass(&mut self, src: Src, to: Var) {
        match src.register().filter(|_| src.is_last()) {
            Some(reg) => self.rename(self.var(reg), to),
            None => self.state.set(to, Val { hold: self.loan_from(src), ..self.get(src) }),
        }
    }

    pub(super) fn rename(&mut self, from: Var, to: Var) {
        let val = self.state.remove(from).unwrap_or(Val::NULL);
        self.settle_loans_from(to);
        let borrowers = self.state.registers.iter_mut().filter(|(_, val)| val.hold == Hold::Lent(Some(from)));
        borrowers.for_each(|(_, val)| val.hold = Hold::Lent(Some(to)));
        self.state.set(to, val);
    }

    /// Gives a register a reference of its own.
    pub(super) fn settle(&mut self, var: Var) {
        if let Some(val) = self.state.get(var).filter(|val| val.hold != Hold::Owned) {
            self.retain(val);
            self.state.set(var, Val { hold: Hold::Owned, ..val });
        }
    }

    pub(super) fn settle_loans_from(&mut self, lender: Var) {
        while let Some(&(var, _)) = self.state.registers.iter().find(|(_, val)| val.hold == Hold::Lent(Some(lender))) {
            self.settle(var);
        }
    }

    /// The value with a reference of its own, which is the register's on its last use.
    pub(super) fn take(&mut self, src: Src) -> Val {
        let val = self.get(src);
        if let Some(reg) = src.register().filter(|_| src.is_last()) {
            self.settle_loans_from(self.var(reg));
            self.state.remove(self.var(reg));
        }
        if !src.is_last() || val.hold != Hold::Owned {
            self.retain(val);
        }
        Val { hold: Hold::Owned, ..val }
    }

    pub(super) fn discard(&mut self, var: Var) {
        self.settle_loans_from(var);
        if let Some(val) = self.state.remove(var).filter(Val::owns_block) {
            self.release(val);
        }
    }

    /// Lets go of whatever the instruction used for the last time.
    pub(super) fn release_operands(&mut self) {
        self.code.for_each_source(self.code.instructions[self.pc], |src| {
            src.register().filter(|_| src.is_last()).into_iter().for_each(|reg| self.discard(self.var(reg)));
        });
    }

    /// Ends an instruction that has no result.
    pub(super) fn done(&mut self) {
        self.release_operands();
        self.next();
    }

    /// Ends an instruction whose result may be lent by one of its operands.
    pub(super) fn finish(&mut self, dst: Reg, result: Val) {
        let meanwhile = self.var(Reg::new(MAX_SOURCES));
        self.state.set(meanwhile, result);
        self.release_operands();
        self.rename(meanwhile, self.var(dst));
        self.next();
    }

    /// `holds` is 0 or 1.
    pub(super) fn finish_bool(&mut self, dst: Reg, holds: Word) {
        let bits = if let Word::Ssa(_) = holds { self.ir.int(holds).into() } else { holds };
        self.finish(dst, Val::plain(Kind::tagged(tags::BOOL), bits));
    }

    pub(super) fn retain(&mut self, val: Val) {
        if val.may_be(tags::COUNTED) {
            self.commit();
            self.state.forget(|fact| matches!(fact, Fact::Unshared(_)));
            let is_counted = self.is_counted(val);
            self.ir.when(is_counted, false, |ir| _ = change_count(ir, val, 1));
        }
    }

    pub(super) fn release(&mut self, val: Val) {
        if !val.may_be(tags::COUNTED) {
            return;
        }
        self.commit();
        let (is_counted, convention) = (self.is_counted(val), self.run.host_convention);
        let is_unshared = self.state.recall(Fact::Unshared(val.bits)).is_some();
        let leaf = self.as_leaf(val);
        let destroy = |ir: &mut Ir| {
            let words = [ir.int(val.head), ir.int(val.bits)];
            ir.call(convention, Word::address(destroy as *const ()), &words, &[]);
        };
        self.ir.when(is_counted, false, |ir| {
            let is_garbage = if is_unshared {
                true.into()
            } else {
                let count = change_count(ir, val, -1);
                ir.not(count.into())
            };
            ir.when(is_garbage, leaf.is_none(), |ir| {
                let Some((allocator, unknown_heads)) = leaf else { return destroy(ir) };
                let heads = unknown_heads.into_iter().fold(Word::Known(0), |heads, offset| {
                    let head = ir.load(I64, val.bits, offset);
                    ir.or(heads, head)
                });
                let holds_blocks = ir.and(heads, tag::COUNTED);
                ir.either(holds_blocks, destroy, |ir| free(ir, allocator, val.bits));
            });
        });
    }

    /// For a small record that may hold no other block: its allocator, and where the heads lie that would say.
    fn as_leaf(&self, val: Val) -> Option<(Allocator, Vec<i32>)> {
        let shape = shape_of(val.kind().head.filter(|_| val.is(tags::RECORD))?);
        let mut unknown = Vec::new();
        for Place { address, offset, .. } in (0..shape.len()).map(|position| Place::field(val, position)) {
            match self.state.recall(Fact::Content(address, offset)) {
                Some(field) if field.is(tags::COUNTED) => return None,
                Some(field) if field.is(tags::PLAIN) => {}
                _ => unknown.push(offset + layout::HEAD),
            }
        }
        Some((heap::current().allocator(layout::record_size(shape))?, unknown))
            .filter(|(_, unknown)| unknown.len() <= 4)
    }

    fn is_counted(&mut self, val: Val) -> Word {
        if val.is(tags::COUNTED) { true.into() } else { self.ir.and(val.head, tag::COUNTED) }
    }
}

fn change_count(ir: &mut Ir, val: Val, change: i64) -> Value {
    let count = ir.load(I32, val.bits, layout::COUNT);
    let (count, one) = (ir.typed(I32, count), ir.ins().iconst(I32, 1));
    let count = if change > 0 { ir.ins().iadd(count, one) } else { ir.ins().isub(count, one) };
    ir.store(count, val.bits, layout::COUNT);
    count
}
