//! Where control goes from an instruction, and what it reads on the way.

use foldhash::HashSet;
use smallvec::SmallVec;

use super::{Code, Instruction, Operand, Reg, Src};

impl Code {
    /// Visits what an instruction reads, the registers that it updates included.
    #[inline(always)]
    pub(crate) fn for_each_source(&self, mut instruction: Instruction, mut visit: impl FnMut(Src)) {
        instruction.for_each_operand(
            #[inline(always)]
            |operand| match operand {
                Operand::Read(src) => visit(*src),
                Operand::ReadAll(list) => {
                    for &src in self.runs.list(*list) {
                        visit(src);
                    }
                }
                Operand::Update(reg) => visit((*reg).into()),
                _ => {}
            },
        );
    }

    pub(crate) fn jump_targets(&self, pc: usize) -> SmallVec<usize, 2> {
        let (mut instruction, mut targets) = (self.instructions[pc], SmallVec::new());
        instruction.for_each_operand(|operand| match operand {
            Operand::Jump(to) => targets.push(to.index()),
            Operand::JumpTable(table) => targets.extend(self.runs.targets(*table).iter().map(|to| to.index())),
            _ => {}
        });
        targets
    }

    /// What may run next, unless the instruction raises.
    pub(crate) fn successors(&self, pc: usize) -> SmallVec<usize, 2> {
        let mut next = self.jump_targets(pc);
        next.extend(self.instructions[pc].falls_through().then_some(pc + 1));
        next
    }

    /// Whether some path from `start` reads the register before writing it. A dead one may hold any scalar. After
    /// looking at `effort` instructions, the answer is yes.
    pub(crate) fn is_live(&self, start: usize, reg: Reg, effort: usize) -> bool {
        let (mut seen, mut pending) = (HashSet::default(), vec![start]);
        while let Some(pc) = pending.pop() {
            if !seen.insert(pc) {
                continue;
            }
            let (instruction, mut is_read) = (self.instructions[pc], seen.len() > effort);
            self.for_each_source(instruction, |src| is_read |= src.register() == Some(reg));
            if is_read {
                return true;
            }
            pending.extend(self.sites[pc].handler.map(|handler| handler.index()));
            if instruction.destination() != Some(reg) {
                pending.extend(self.successors(pc));
            }
        }
        false
    }
}
