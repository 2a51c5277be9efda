//! `while`, `for`, and the loop that they share with the methods of `flow`. The test comes last, so a pass costs one
//! jump.

use llmol_vm::code::{Instruction, Reg, Row, Src};
use llmol_vm::methods::Builtin;
use llmol_vm::types::{Type, TypeId, Types};

use super::Emitter;
use super::builder::Exits;
use crate::tree::{Callee, Clause, Expr, For, Pattern, Typing, VarId, While};

/// What a loop goes over.
#[derive(Clone, Copy)]
pub(super) enum Items {
    /// With the type of its items.
    Array(Src, TypeId),
    /// Start, end and step. No array is built.
    Range([Src; 3]),
}

/// The names of a loop, and what must hold between its passes.
#[derive(Clone, Copy, Default)]
pub(super) struct Passes<'a> {
    pub item: Option<&'a Pattern>,
    pub index: Option<VarId>,
    pub invariants: &'a [Clause],
}

impl<'a> Emitter<'a> {
    pub(super) fn while_loop(&mut self, repeat: &'a While) {
        let (body, exits) = (self.f.label(), Exits { done: self.f.label(), next: self.f.label() });
        self.f.jump(exits.next);
        self.f.bind(body);
        self.loop_body(&repeat.body, exits);
        self.f.bind(exits.next);
        self.clauses("@invariant", &repeat.invariants);
        self.jump_if(&repeat.cond, true, body);
        self.f.bind(exits.done);
    }

    pub(super) fn for_loop(&mut self, each: &'a For) {
        // The body may assign the names that the items came from.
        let items = match self.items(&each.items) {
            Items::Array(array, ty) => Items::Array(self.frozen(array), ty),
            Items::Range([start, end, step]) => Items::Range([start, self.frozen(end), self.frozen(step)]),
        };
        let passes = Passes { item: Some(&each.item), index: each.index, invariants: &each.invariants };
        self.each(items, passes, |e, _, exits| e.loop_body(&each.body, exits));
    }

    fn loop_body(&mut self, body: &'a [crate::tree::Stmt], exits: Exits) {
        self.f.loops.push(exits);
        self.block(body);
        self.f.loops.pop();
    }

    /// The value as it is now, whatever is assigned later.
    pub(super) fn frozen(&mut self, src: Src) -> Src {
        if src.register().is_none_or(|reg| self.f.is_temp(reg)) {
            return src;
        }
        let copy = self.f.temp();
        self.copy(copy, src);
        copy.into()
    }

    pub(super) fn items(&mut self, expr: &'a Expr) -> Items {
        if let Expr::Call(call) = expr
            && let Callee::Builtin(method @ Builtin::Pure(_)) = call.callee
            && method.name() == "flow.range"
        {
            let arguments = self.arguments(call);
            if let [start, end, step] = self.positional(call.callee, &arguments)[..] {
                return Items::Range([start, end, step]);
            }
        }
        let ty = self.type_of(expr);
        Items::Array(self.operand(expr), self.type_of_child(ty, None).unwrap_or(Types::ANY))
    }

    pub(super) fn array_of(&mut self, items: Items) -> Src {
        match items {
            Items::Array(array, _) => array,
            Items::Range(bounds) => {
                let array = self.f.temp();
                self.pure(array, "flow.range", &bounds);
                array.into()
            }
        }
    }

    /// `body` gets the register of the item, which it must not write.
    pub(super) fn each(&mut self, items: Items, passes: Passes<'a>, body: impl FnOnce(&mut Self, Reg, Exits)) {
        let (start, exits) = (self.f.label(), Exits { done: self.f.label(), next: self.f.label() });
        let item = match passes.item {
            Some(&Pattern::Name(var)) => self.home(var),
            _ => self.f.temp(),
        };
        let (int, one) = (self.code.types.intern(Type::Int), self.int(1));
        let index = passes.index.map(|index| self.home(index));
        passes.index.into_iter().for_each(|index| self.bind_type(index, int));
        let pass = |e: &mut Self, ty| {
            e.f.bind(start);
            passes.item.into_iter().for_each(|pattern| e.unpack(pattern, item.into(), ty));
            e.scoped(|e| body(e, item, exits));
            e.f.bind(exits.next);
        };
        match items {
            Items::Range([first, end, step]) => {
                let (zero, bounds) = (self.int(0), self.list(&[end, step]));
                self.copy(item, first);
                index.into_iter().for_each(|index| self.copy(index, zero));
                self.clauses("@invariant", passes.invariants);
                self.op(Instruction::RangeStart { counter: item, bounds, done: exits.done });
                pass(self, int);
                index.into_iter().for_each(|index| self.add(index, index, one));
                self.clauses("@invariant", passes.invariants);
                let bounds = self.list(&[end, step]);
                self.op(Instruction::RangeNext { counter: item, bounds, body: start });
            }
            Items::Array(array, ty) => {
                let (position, before_first) = (index.unwrap_or_else(|| self.f.temp()), self.int(-1));
                self.copy(position, before_first);
                self.f.jump(exits.next);
                pass(self, ty);
                self.invariants_after(passes, position);
                self.op(Instruction::EachNext { item, position, items: array, body: start });
            }
        }
        self.f.bind(exits.done);
    }

    /// The invariants see as `index` the number of passes done, which is one more than the position.
    fn invariants_after(&mut self, passes: Passes<'a>, position: Reg) {
        let index = passes.index.filter(|_| self.checks_contracts && !passes.invariants.is_empty());
        if let Some(index) = index {
            let (done, one) = (self.f.temp(), self.int(1));
            self.add(done, position, one);
            self.set_home(index, done);
        }
        self.clauses("@invariant", passes.invariants);
        index.into_iter().for_each(|index| self.set_home(index, position));
    }

    /// Binds the names of a pattern to a value of this type.
    pub(super) fn unpack(&mut self, pattern: &'a Pattern, value: Src, ty: TypeId) {
        match pattern {
            Pattern::Name(var) => {
                let home = self.home(*var);
                self.copy(home, value);
                self.bind_type(*var, ty);
            }
            Pattern::Unpack(parts) => {
                self.op(Instruction::ExpectLength { value, length: Row::new(parts.len()) });
                for (part, at) in parts.iter().zip(0..) {
                    let dst = if let Pattern::Name(var) = part { self.home(*var) } else { self.f.temp() };
                    let at = self.int(at);
                    self.index(dst, value, at);
                    self.unpack(part, dst.into(), Types::ANY);
                }
            }
        }
    }
}
