//! Common expressions that would build an array only to use it up. Each gives the same value or failure without it.

use llmol_vm::code::{Comparison, Instruction, Reg, Src};
use llmol_vm::types::{Type, Types};

use super::Emitter;
use super::higher_order::Applied;
use super::shared::arguments_of;
use crate::tree::{Arg, Args, Arrow, BinaryOp, Call, Expr};

/// The object and the method, if this takes the `len` of its `keys`, `values` or `entries`.
fn counted_listing(call: &Call) -> Option<(&Expr, &'static str)> {
    let [Expr::Call(listed)] = arguments_of(call, "core.len")? else { return None };
    ["core.keys", "core.values", "core.entries"]
        .into_iter()
        .find_map(|name| Some((arguments_of::<1>(listed, name)?[0], name)))
}

/// The items and the arrow of `sum(map(items, arrow))`.
fn summed_mapping(call: &Call) -> Option<(&Expr, &Arrow)> {
    let [Expr::Call(mapping)] = arguments_of(call, "core.sum")? else { return None };
    let [items] = arguments_of(mapping, "flow.map")?;
    if let Args::Written(args) = &mapping.args
        && let [_, (_, Arg::Arrow(arrow))] = &args[..]
    {
        Some((items, arrow))
    } else {
        None
    }
}

impl<'a> Emitter<'a> {
    /// Says whether it was one of them.
    pub(super) fn fuse(&mut self, dst: Reg, expr: &'a Expr) -> bool {
        match expr {
            Expr::Call(call) if let Some((object, listing)) = counted_listing(call) => self.count(dst, object, listing),
            Expr::Call(call) if let Some((items, arrow)) = summed_mapping(call) => self.sum_of(dst, items, arrow),
            Expr::Binary(BinaryOp::Add, operands)
                if let [items, Expr::Array(added)] = &**operands
                    && let [item] = &added[..] =>
            {
                self.add_item(dst, items, item);
            }
            _ => return false,
        }
        true
    }

    /// `len(keys(object))`, with no array unless that is to raise.
    fn count(&mut self, dst: Reg, object: &'a Expr, listing: &str) {
        let object = self.operand(object);
        self.raise_unless(object, Type::Map(Types::ANY), |e, unused| e.pure(unused, listing, &[object]));
        self.pure(dst, "core.len", &[object]);
    }

    /// `items + [item]`, with no array of one unless that is to raise.
    fn add_item(&mut self, dst: Reg, items: &'a Expr, item: &'a Expr) {
        let (items, item) = (self.operand(items), self.operand(item));
        self.raise_unless(items, Type::Array(Types::ANY), |e, unused| {
            e.new_array(unused, &[item]);
            e.add(unused, items, unused.into());
        });
        self.pure(dst, "core.push", &[items, item]);
    }

    /// `fail` writes the operation that a shortcut stands for, which raises for a value of any other type.
    fn raise_unless(&mut self, value: Src, ty: Type, fail: impl FnOnce(&mut Self, Reg)) {
        let (ty, misfit, fits) = (self.code.types.intern(ty), self.f.label(), self.f.label());
        self.jump_unless_fits(value, ty, misfit);
        self.f.bind(fits);
        self.out_of_line(misfit, |e| {
            let unused = e.f.temp();
            fail(e, unused);
            e.f.jump(fits);
        });
    }

    /// `sum(map(items, arrow))`, with no array. `sum` fails only after the last item is mapped, so what would make it
    /// fail is set aside for it.
    fn sum_of(&mut self, dst: Reg, items: &'a Expr, arrow: &'a Arrow) {
        let (items, applied) = (self.items(items), Applied::Arrow(arrow));
        let [total, count, culprits] = [(); 3].map(|()| self.f.temp());
        let (zero, one, null) = (self.int(0), self.int(1), self.null());
        [(total, zero), (count, zero), (culprits, null)].into_iter().for_each(|(reg, value)| self.copy(reg, value));
        self.each(items, applied.passes(0), |e, item, exits| {
            let (mapped, no_number) = (e.apply(applied, item), e.f.label());
            let set_aside = |e: &mut Self, fill: &dyn Fn(&mut Self)| {
                e.op(Instruction::JumpIfCompare { op: Comparison::Ne, a: culprits.into(), b: null, to: exits.next });
                fill(e);
                e.append(culprits, mapped);
                e.f.jump(exits.next);
            };
            let number = e.code.types.intern(Type::Number);
            e.jump_unless_fits(mapped, number, no_number);
            let overflow = e.on_failure(|e, _| set_aside(e, &|e| e.new_array(culprits, &[total.into()])));
            e.guarded(overflow, |e| e.add(total, total, mapped));
            e.add(count, count, one);
            e.out_of_line(no_number, |e| {
                set_aside(e, &|e| {
                    e.new_array(culprits, &[zero]);
                    e.pure(culprits, "core.repeat", &[culprits.into(), count.into()]);
                });
            });
        });
        let (fails, done) = (self.f.label(), self.f.label());
        self.op(Instruction::JumpIfCompare { op: Comparison::Ne, a: culprits.into(), b: null, to: fails });
        self.f.bind(done);
        self.copy(dst, total);
        self.out_of_line(fails, |e| {
            e.pure(total, "core.sum", &[culprits.into()]);
            e.f.jump(done);
        });
    }
}
