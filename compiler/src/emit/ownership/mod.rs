//! Makes a function keep the VM's rule that a dead register holds nothing: marks last uses and adds drops.
//!
//! What a handler will read is *pinned* in the code that it guards: live throughout, so it is never moved out, and its
//! old value goes only once the new one is ready. That is what leaves a name intact when its assignment raises.

mod graph;
mod liveness;
mod parts;

use llmol_vm::code::{Code, Instruction, Label, Operand, Reg, Site, Source, Src};

use graph::Graph;
use liveness::{Liveness, Mention};
use parts::Parts;

/// A function whose labels are numbers into `labels`, and whose operands are all borrowed.
pub(super) struct Body<'a> {
    pub instructions: &'a [(Instruction, Site)],
    pub labels: &'a [usize],
    pub params: usize,
    pub registers: usize,
}

/// Its buffers are kept from one function to the next.
#[derive(Default)]
pub(super) struct Ownership {
    graph: Graph,
    liveness: Liveness,
    /// Where each instruction's drops and itself begin in the program.
    moved_to: Vec<usize>,
    /// For each register, one more than the position at which it was last found to be used for the last time.
    last_use: Vec<usize>,
}

impl Ownership {
    /// Appends the finished instructions to `code`, and gives the size of the frame.
    pub fn apply(&mut self, body: &Body, code: &mut Code) -> usize {
        self.graph.build(body, &code.runs);
        self.liveness.solve(body, &code.runs, &self.graph);
        self.moved_to.clear();
        self.last_use.clear();
        self.last_use.resize(body.registers, 0);

        let (entry, scratch) = (code.instructions.len(), Reg::new(body.registers));
        let mut uses_scratch = false;
        let (mut mentions, mut drops) = (&self.liveness.mentions[..], &self.liveness.drops[..]);
        for (pc, &(mut instruction, site)) in body.instructions.iter().enumerate() {
            self.moved_to.push(code.instructions.len());
            let here = mentions.split_off(..mentions.iter().take_while(|mention| mention.pc as usize == pc).count());
            let here = here.unwrap_or_default();
            let on_entry = drops.split_off(..drops.iter().take_while(|&&(at, _)| at as usize == pc).count());
            let (mut redirected, mut dropped_after) = (None, smallvec::SmallVec::<Reg, 4>::new());
            for mention in here {
                let reg = Reg::new(mention.reg as usize);
                let marked =
                    mention.reads > 0 && (mention.writes || !mention.live_after) && can_mark(&instruction, mention);
                if marked {
                    self.last_use[reg.index()] = pc + 1;
                } else if mention.writes && (mention.reads > 0 || mention.pinned) {
                    redirected = Some(reg);
                }
                let holds_value = if mention.writes { may_give_counted(&instruction) } else { !marked };
                if holds_value && !mention.live_after && !graph::branches(instruction) {
                    dropped_after.push(reg);
                }
            }
            let vacate = Parts { body, graph: &self.graph, liveness: &self.liveness, code }.vacating(pc);
            self.mark(&mut instruction, pc, redirected.map(|_| scratch), code);
            if let Instruction::Return { sweep, .. } = &mut instruction {
                *sweep = self.liveness.keeps_some;
            }

            let mut push = |instruction| {
                code.instructions.push(instruction);
                code.sites.push(site);
            };
            on_entry
                .unwrap_or_default()
                .iter()
                .for_each(|&(_, reg)| push(Instruction::Drop { dead: Reg::new(reg as usize) }));
            match (redirected, instruction) {
                (None, _) => push(instruction),
                (Some(dst), Instruction::Move { src, .. }) if src.register() != Some(dst) => {
                    [Instruction::Drop { dead: dst }, Instruction::Move { dst, src }].into_iter().for_each(&mut push);
                }
                (Some(dst), _) => {
                    uses_scratch = true;
                    let result = Instruction::Move { dst, src: Source::Last(scratch).into() };
                    [instruction, Instruction::Drop { dead: dst }, result].into_iter().for_each(&mut push);
                }
            }
            // It borrows the key, which the read must not have taken.
            let keeps_key = |vacate: &Instruction| matches!(vacate, Instruction::Vacate { key, .. } if key.register().is_none_or(|key| self.last_use[key.index()] != pc + 1));
            vacate.filter(keeps_key).into_iter().for_each(&mut push);
            dropped_after.into_iter().for_each(|dead| push(Instruction::Drop { dead }));
        }
        self.resolve_labels(body, code, entry);
        body.registers + usize::from(uses_scratch)
    }

    /// Of two equal operands only the second is marked, so that `s + s` is not done in place.
    fn mark(&self, instruction: &mut Instruction, pc: usize, scratch: Option<Reg>, code: &mut Code) {
        let mark = |src: &mut Src| {
            if let Some(reg) = src.register().filter(|reg| self.last_use[reg.index()] == pc + 1) {
                *src = Source::Last(reg).into();
            }
        };
        instruction.for_each_operand(|operand| match operand {
            Operand::Read(src) => mark(src),
            Operand::ReadAll(list) => code.runs.list_mut(*list).iter_mut().for_each(mark),
            Operand::Write(dst) => *dst = scratch.unwrap_or(*dst),
            _ => {}
        });
        if let Instruction::Arithmetic { a, b, .. }
        | Instruction::Compare { a, b, .. }
        | Instruction::JumpIfCompare { a, b, .. } = instruction
            && let Some(reg) = a.register().filter(|_| a == b)
        {
            *a = reg.into();
        }
    }

    fn resolve_labels(&self, body: &Body, code: &mut Code, entry: usize) {
        let resolve = |label: &mut Label| *label = Label::new(self.moved_to[body.labels[label.index()]]);
        code.sites[entry..].iter_mut().flat_map(|site| &mut site.handler).for_each(resolve);
        for instruction in &mut code.instructions[entry..] {
            instruction.for_each_operand(|operand| match operand {
                Operand::Jump(to) => resolve(to),
                Operand::JumpTable(targets) => code.runs.targets_mut(*targets).iter_mut().for_each(resolve),
                _ => {}
            });
        }
    }
}

/// Whether the instruction can be trusted with the last use of this register.
fn can_mark(instruction: &Instruction, mention: &Mention) -> bool {
    use Instruction::*;
    let reads_both_first = matches!(instruction, Arithmetic { .. } | Compare { .. } | JumpIfCompare { .. });
    let fails_before_taking = reads_both_first
        || matches!(
            instruction,
            Negate { .. } | Not { .. } | Index { .. } | Pure { .. } | Template { .. } | NewArray { .. }
        );
    !mention.updates && (mention.reads == 1 || reads_both_first) && (!mention.pinned || fails_before_taking)
}

fn may_give_counted(instruction: &Instruction) -> bool {
    use llmol_vm::methods::EffectMethod::{Await, Gather, Race, Uuid, Wait};
    match instruction {
        Instruction::Compare { .. } | Instruction::Not { .. } | Instruction::Detach { .. } => false,
        Instruction::Effect { method, .. } => matches!(method, Await | Gather | Race | Uuid | Wait),
        _ => true,
    }
}
