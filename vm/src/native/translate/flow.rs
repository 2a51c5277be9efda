//! Control flow: following each path through a frame's code.

use std::ops::Range;

use cranelift_codegen::ir::Block;
use foldhash::HashMap;

use super::Translator;
use super::ir::Word;
use super::meetings::Meeting;
use super::order::Visit;
use super::state::State;
use crate::code::{Instruction, Label, Reg};
use crate::native::exit::Cause;

/// A path that has been translated up to the end of this block.
pub struct Edge {
    pub block: Block,
    pub state: State,
}

/// The code of one frame: the unit's own, or an inlined callee's.
#[derive(Default)]
pub struct Scope {
    pub span: Range<usize>,
    /// The call that it stands in for, and the register that gets the result.
    pub call: usize,
    pub dst: Option<Reg>,
    pub returns: Vec<Edge>,
    /// The instructions that a cycle is entered at, once that has happened.
    pub heads: HashMap<usize, Option<Meeting>>,
    waiting: HashMap<usize, Vec<Edge>>,
    /// Paths that go on alone, since their next instruction is simpler before they meet others.
    alone: Vec<(usize, Edge)>,
}

impl Scope {
    pub fn new(span: Range<usize>, call: usize, dst: Option<Reg>) -> Scope {
        Scope { span, call, dst, ..Scope::default() }
    }
}

impl Translator<'_, '_> {
    pub(super) fn scope(&mut self) -> &mut Scope {
        self.scopes.last_mut().expect("the unit has a scope")
    }

    pub(super) fn is_translated(&self, pc: usize) -> bool {
        let is_inside = self.scopes.last().is_some_and(|scope| scope.span.contains(&pc));
        is_inside && self.profile.site(pc).is_some() && !self.gives_up && self.ir.size() <= super::MAX_IR
    }

    /// Each path does the drops at its target for itself, so paths meet after them.
    pub(super) fn past_drops(&self, pc: usize) -> usize {
        let is_drop =
            |&pc: &usize| matches!(self.code.instructions[pc], Instruction::Drop { .. }) && self.is_translated(pc);
        pc + (pc..).take_while(is_drop).count()
    }

    /// Translates the innermost scope, from the current state at its start.
    pub(super) fn walk(&mut self) {
        let start = self.scope().span.start;
        let order = self.order_from(self.past_drops(start));
        self.arrive(start);
        for Visit { pc, opens_loop } in order {
            self.go_on_alone();
            let Some(edges) = self.scope().waiting.remove(&pc) else { continue };
            self.pc = pc;
            self.merge(edges);
            if opens_loop {
                self.open_loop();
            }
            if std::mem::take(&mut self.state.owes_fuel_check) {
                let has_fuel = self.ir.is_not_negative(self.state.fuel);
                self.leave_unless(has_fuel, Cause::Expected);
            }
            self.instruction();
        }
        self.go_on_alone();
        // Only a jump into the middle of a loop, which the compiler never writes, arrives too late.
        for (pc, edges) in std::mem::take(&mut self.scope().waiting) {
            self.pc = pc;
            self.merge(edges);
            self.hand_over();
        }
    }

    fn go_on_alone(&mut self) {
        while let Some((pc, edge)) = self.scope().alone.pop() {
            self.pc = pc;
            self.resume(edge);
            self.instruction();
        }
    }

    pub(super) fn suspend(&mut self) -> Edge {
        Edge { block: self.ir.current(), state: std::mem::replace(&mut self.state, State::new()) }
    }

    pub(super) fn resume(&mut self, edge: Edge) {
        self.ir.enter(edge.block);
        self.state = edge.state;
    }

    pub(super) fn next(&mut self) {
        self.goto(self.pc + 1);
    }

    pub(super) fn goto(&mut self, target: usize) {
        if target <= self.pc {
            self.count_step();
        }
        self.arrive(target);
    }

    pub(super) fn count_step(&mut self) {
        self.state.fuel = self.ir.sub(self.state.fuel, 1u64);
        self.state.owes_fuel_check = true;
    }

    fn arrive(&mut self, target: usize) {
        // Guards from here on are no part of the case that led here.
        let (from, next_case) = (std::mem::replace(&mut self.pc, target), self.next_case.take());
        if !self.is_translated(target) {
            let is_unseen = self.scope().span.contains(&target) && self.profile.site(target).is_none();
            self.leave(if is_unseen { Cause::Miss(target) } else { Cause::Expected });
        } else if let Some(Some(head)) = self.scope().heads.get(&target).cloned() {
            self.close_loop(&head);
        } else if self.past_drops(target) != target
            || (!self.state.owes_fuel_check && !self.scope().heads.contains_key(&target) && self.is_decided(target))
        {
            let edge = self.suspend();
            self.scope().alone.push((target, edge));
        } else {
            let edge = self.suspend();
            self.scope().waiting.entry(target).or_default().push(edge);
        }
        (self.pc, self.next_case) = (from, next_case);
    }

    /// Translates both outcomes of a condition.
    pub(super) fn split(&mut self, condition: Word, mut side: impl FnMut(&mut Self, bool)) {
        if let Word::Known(holds) = condition {
            return side(self, holds != 0);
        }
        let (then, otherwise, state) = (self.ir.sibling(), self.ir.sibling(), self.state.clone());
        self.ir.fork(condition, then, otherwise);
        self.ir.enter(then);
        side(self, true);
        self.resume(Edge { block: otherwise, state });
        side(self, false);
    }

    /// Ends an instruction that jumps if the condition holds.
    pub(super) fn branch(&mut self, condition: Word, to: Label) {
        self.release_operands();
        self.split(condition, |t, jumps| if jumps { t.goto(to.index()) } else { t.next() });
    }
}
