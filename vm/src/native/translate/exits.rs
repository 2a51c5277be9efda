//! Guards, and the exits behind them.
//!
//! A guard need not leave at its own instruction. Any earlier *checkpoint* will do, as long as nothing has happened
//! since that the interpreter could not do again, so a run of pure instructions shares one exit. That also lets floats
//! go unchecked for a while: an infinity or a NaN survives arithmetic, and one test at the end finds it.

use std::cell::Cell;

use cranelift_codegen::ir::condcodes::FloatCC;
use cranelift_codegen::ir::types::I64;
use cranelift_codegen::ir::{Block, InstBuilder, Value};

use super::Translator;
use super::ir::{Ir, Word};
use super::state::{Hold, Val, Var};
use crate::native::exit::{Cause, Exit, LEFT, Progress, Saved, SavedFrame, Spot};
use crate::native::runtime;
use crate::native::units::Tables;

/// An older checkpoint keeps too many values alive.
const MAX_CHECKPOINT_AGE: u32 = 16;

pub struct PendingExit {
    exit: Exit,
    spilled: Vec<Value>,
    fuel: Word,
    /// Takes the cause. `None` until something goes there.
    block: Option<(Block, Value)>,
}

impl PendingExit {
    pub fn words_to_spill(&self) -> usize {
        self.block.map_or(0, |_| self.spilled.len())
    }
}

/// What the current instruction has done when an exit is taken.
#[derive(Clone, Copy)]
pub enum Done {
    Nothing,
    Computed,
    Called(Val),
    Returned(Val),
}

fn save(val: Val, spilled: &mut Vec<Value>) -> Saved {
    let words = [val.head, val.bits].map(|word| match word {
        Word::Known(word) => Spot::Known(word),
        Word::Ssa(value) => Spot::Spilled(spilled.iter().position(|&own| own == value).unwrap_or_else(|| {
            spilled.push(value);
            spilled.len() - 1
        })),
    });
    Saved { words, is_lent: val.hold != Hold::Owned }
}

impl Translator<'_, '_> {
    /// An exit with the registers as they are now.
    pub(super) fn new_exit(&mut self, done: Done) -> usize {
        let mut spilled = Vec::new();
        let progress = match done {
            Done::Nothing => Progress::NotBegun,
            Done::Computed => Progress::Computed,
            Done::Called(result) => Progress::Called(save(result, &mut spilled)),
            Done::Returned(result) => Progress::Returned(save(result, &mut spilled)),
        };
        // What is still as the interpreter's frame has it need not be written back.
        let is_in_frame = |var: Var, val: &Val| {
            let is_same =
                |&(reg, input): &(_, Val)| reg == var.reg && input.has_words_of(val) && val.hold == input.hold;
            var.depth == 0 && self.inputs.iter().any(is_same)
        };
        let positions = self.scopes.iter().skip(1).map(|scope| scope.call).chain([self.pc]);
        let frames = positions.enumerate().filter(|_| !matches!(done, Done::Returned(_))).map(|(depth, pc)| {
            let own = self.state.registers.iter().filter(|(var, val)| var.depth == depth && !is_in_frame(*var, val));
            SavedFrame { pc, registers: own.map(|&(var, val)| (var.reg, save(val, &mut spilled))).collect() }
        });
        let frames = frames.collect();
        let inputs = self.inputs.iter().map(|&(reg, _)| Var { depth: 0, reg });
        let taken = inputs.filter(|&var| self.state.get(var).is_none_or(|val| !is_in_frame(var, &val)));
        let exit = Exit { unit: self.unit, frames, progress, taken: taken.map(|var| var.reg).collect() };
        self.exits.push(PendingExit { exit, spilled, fuel: self.state.fuel, block: None });
        self.exits.len() - 1
    }

    /// The block that takes this exit for this reason.
    fn way_out(&mut self, exit: usize, cause: Cause) -> Block {
        if let Some(&block) = self.miss_blocks.get(&(exit, cause.encode())) {
            return block;
        }
        let (here, block) = (self.ir.current(), self.ir.block(true));
        self.ir.enter(block);
        self.jump_out(exit, cause);
        self.ir.enter(here);
        self.miss_blocks.insert((exit, cause.encode()), block);
        block
    }

    pub(super) fn jump_out(&mut self, exit: usize, cause: Cause) {
        let (block, _) = *self.exits[exit].block.get_or_insert_with(|| {
            let block = self.ir.block(true);
            (block, self.ir.param(block, I64))
        });
        let cause = self.ir.int(cause.encode());
        self.ir.jump(block, &[cause]);
    }

    pub(super) fn checkpoint(&mut self) -> usize {
        if let Some((exit, _)) = self.state.checkpoint {
            return exit;
        }
        let exit = self.new_exit(Done::Nothing);
        self.state.checkpoint = Some((exit, 0));
        exit
    }

    pub(super) fn age_checkpoint(&mut self) {
        match &mut self.state.checkpoint {
            Some((_, MAX_CHECKPOINT_AGE..)) => self.commit(),
            Some((_, age)) => *age += 1,
            None => {}
        }
        if self.run.fails_guards && self.pc.is_multiple_of(3) {
            // SAFETY: this only computes an address.
            let countdown = Word::address(unsafe { &raw const (*self.run.context).countdown });
            let left = self.ir.load(I64, countdown, 0);
            let left = self.ir.sub(left, 1u64);
            self.ir.store(left, countdown, 0);
            let goes_on = self.ir.is_not_negative(left);
            self.leave_unless(goes_on, Cause::Expected);
        }
    }

    /// To be called before anything that the interpreter could not do again.
    pub(super) fn commit(&mut self) {
        self.check_floats();
        self.state.checkpoint = None;
    }

    /// Notes a result that must prove to be finite, which then proves it of the operands that it `absorbs`.
    pub(super) fn unchecked_float(&mut self, result: Value, absorbs: &[Value]) -> Val {
        self.checkpoint();
        self.state.unchecked.retain(|float| !absorbs.contains(float));
        self.state.unchecked.push(result);
        Val::float(result)
    }

    pub(super) fn check_floats(&mut self) {
        let floats = std::mem::take(&mut self.state.unchecked);
        let zeros = Vec::from_iter(floats.into_iter().map(|float| self.ir.ins().fsub(float, float)));
        if let Some(zero) = zeros.into_iter().reduce(|sum, zero| self.ir.ins().fadd(sum, zero)) {
            let are_finite = self.ir.ins().fcmp(FloatCC::Ordered, zero, zero);
            self.leave_unless(are_finite.into(), Cause::Expected);
        }
    }

    /// Goes on only if the condition holds, and otherwise to the next case.
    pub(super) fn guard(&mut self, condition: Word) {
        match &mut self.next_case {
            _ if matches!(condition, Word::Known(1..)) => {}
            Some((block, may_fail)) => {
                *may_fail = true;
                self.ir.require(condition, *block);
            }
            None => self.leave_unless(condition, Cause::Miss(self.pc)),
        }
    }

    /// A guard whose condition can be computed only if another holds, and that passes otherwise.
    pub(super) fn guard_when(&mut self, applies: Word, condition: impl FnOnce(&mut Ir) -> Word) {
        let after = self.ir.sibling();
        self.ir.require(applies, after);
        let condition = condition(&mut self.ir);
        self.guard(condition);
        self.ir.jump(after, &[]);
        self.ir.enter(after);
    }

    pub(super) fn leave_unless(&mut self, condition: Word, cause: Cause) {
        let otherwise = self.way_to_checkpoint(cause);
        self.ir.require(condition, otherwise);
    }

    pub(super) fn way_to_checkpoint(&mut self, cause: Cause) -> Block {
        let exit = self.checkpoint();
        self.way_out(exit, cause)
    }

    /// Has the interpreter run the current instruction.
    pub(super) fn leave(&mut self, cause: Cause) {
        if !matches!(cause, Cause::Miss(_)) {
            self.commit();
        }
        let exit = self.checkpoint();
        self.jump_out(exit, cause);
    }

    pub(super) fn hand_over(&mut self) {
        self.leave(Cause::Expected);
    }

    pub(super) fn emit_exits(&mut self) -> Tables {
        let (mut exits, mut blocks) = (Vec::new(), Vec::new());
        for PendingExit { exit, spilled, fuel, block } in std::mem::take(&mut self.exits) {
            exits.extend(block.map(|_| exit));
            blocks.extend(block.map(|(block, cause)| (block, cause, spilled, fuel)));
        }
        let words = blocks.iter().map(|(_, _, spilled, _)| spilled.len()).max().unwrap_or(0);
        let tables = Tables { exits: exits.into(), spilled: vec![Cell::new(0); words].into() };
        if blocks.is_empty() {
            return tables;
        }
        let (last, buffer) = (self.ir.block(true), Word::address(tables.spilled.as_ptr()));
        for (exit, (block, cause, spilled, fuel)) in tables.exits.iter().zip(blocks) {
            self.ir.enter(block);
            let buffer = self.ir.int(buffer);
            spilled.into_iter().zip(0..).for_each(|(value, at)| self.ir.store(value, buffer, at * 8));
            let args = [self.ir.int(Word::address(exit)), cause, self.ir.int(fuel)];
            self.ir.jump(last, &args);
        }
        self.ir.enter(last);
        let [exit, cause, fuel] = [(); 3].map(|()| self.ir.param(last, I64));
        let args = [self.ir.int(Word::address(self.run.context)), exit, self.ir.int(buffer), cause, fuel];
        self.ir.call(self.run.host_convention, Word::address(runtime::leave as *const ()), &args, &[]);
        let results = [self.ir.int(LEFT); 3];
        self.ir.ins().return_(if self.returns_to_native { &results } else { &[] });
        tables
    }
}
