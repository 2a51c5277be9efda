//! The general path: the interpreter's own definition of an instruction, called on a scratch frame.

use cranelift_codegen::ir::types::I64;

use super::Translator;
use super::exits::Done;
use super::ir::Word;
use super::state::Hold;
use crate::code::{Instruction, Reg};
use crate::native::exit::Cause;
use crate::native::kind::Kind;
use crate::native::runtime::helper_for;
use crate::value::layout;

fn offset(reg: Reg) -> i32 {
    reg.index() as i32 * layout::VALUE
}

impl Translator<'_, '_> {
    pub(super) fn general(&mut self) {
        let instruction = self.code.instructions[self.pc];
        // Its item is written on only one of its two ways out.
        if matches!(instruction, Instruction::EachNext { .. }) {
            return self.hand_over();
        }
        let (mut read, mut given) = (Vec::new(), Vec::from_iter(instruction.updated()));
        self.code.for_each_source(instruction, |src| {
            read.extend(src.register());
            given.extend(src.register().filter(|_| src.is_last()));
        });
        self.commit();
        for &reg in &given {
            self.settle(self.var(reg));
            self.settle_loans_from(self.var(reg));
        }
        // SAFETY: the context outlives the unit, and these only compute addresses.
        let (scratch, jumped_to) =
            unsafe { ((*self.run.context).scratch_address(), &raw const (*self.run.context).jumped_to) };
        let scratch = Word::Ssa(self.ir.int(scratch));
        for reg in read {
            let val = self.get(reg.into());
            self.ir.store_pair([val.head, val.bits], scratch, offset(reg));
        }
        given.into_iter().for_each(|reg| _ = self.state.remove(self.var(reg)));

        let args =
            [Word::address(self.run.context), (self.pc as u64).into(), self.state.fuel].map(|arg| self.ir.int(arg));
        let helper = Word::address(helper_for(instruction) as *const ());
        self.state.fuel = self.ir.call(self.run.host_convention, helper, &args, &[I64])[0].into();
        self.state.forget_headers();
        let exit = self.new_exit(Done::Computed);
        self.state.checkpoint = Some((exit, 0));
        let has_succeeded = self.ir.is_not_negative(self.state.fuel);
        self.leave_unless(has_succeeded, Cause::Expected);

        // That exit goes on at the next instruction, so it is of no further use to one that may jump.
        let mut targets = self.code.jump_targets(self.pc);
        if !targets.is_empty() {
            self.state.checkpoint = None;
        }
        for reg in instruction.destination().into_iter().chain(instruction.updated()) {
            let kind = if targets.is_empty() { self.expected_result(reg) } else { Kind::ANY };
            let val = self.load(scratch, offset(reg), kind, Hold::Owned);
            self.state.set(self.var(reg), val);
        }
        targets.sort_unstable();
        targets.dedup();
        let jumped_to = self.ir.load(I64, Word::address(jumped_to), 0);
        let ways = Vec::from_iter(targets.into_iter().map(|target| ([jumped_to, (target as u64).into()], target)));
        self.goto_first(ways, |t, [a, b]| t.ir.equal(a, b));
    }

    /// Goes to the first target whose test holds, or to the next instruction.
    pub(super) fn goto_first<T>(&mut self, ways: Vec<(T, usize)>, mut test: impl FnMut(&mut Self, T) -> Word) {
        for (way, target) in ways {
            let (holds, mut rest) = (test(self, way), None);
            self.split(holds, |t, holds| if holds { t.goto(target) } else { rest = Some(t.suspend()) });
            let Some(rest) = rest else { return };
            self.resume(rest);
        }
        self.next();
    }
}
