//! The blocks of a function and the edges between them. All the instructions of a block have one handler.

use llmol_vm::code::{Instruction, Label, Operand, Runs};

use super::Body;

/// Pairs, grouped by their first part.
#[derive(Default)]
pub(super) struct Grouped {
    starts: Vec<u32>,
    items: Vec<u32>,
}

impl Grouped {
    /// Keeps the order within each group.
    pub fn fill(&mut self, groups: usize, pairs: impl Iterator<Item = (u32, u32)> + Clone) {
        self.starts.clear();
        self.starts.resize(groups + 2, 0);
        pairs.clone().for_each(|(group, _)| self.starts[group as usize + 2] += 1);
        (2..groups + 2).for_each(|at| self.starts[at] += self.starts[at - 1]);
        self.items.resize(self.starts[groups + 1] as usize, 0);
        for (group, item) in pairs {
            let next = &mut self.starts[group as usize + 1];
            self.items[*next as usize] = item;
            *next += 1;
        }
    }

    pub fn of(&self, group: u32) -> &[u32] {
        &self.items[self.starts[group as usize] as usize..self.starts[group as usize + 1] as usize]
    }
}

#[derive(Default)]
pub(super) struct Graph {
    pub block_of: Vec<u32>,
    /// The first instruction of each block.
    pub starts: Vec<u32>,
    pub handlers: Vec<Option<u32>>,
    pub successors: Grouped,
    pub predecessors: Grouped,
    /// The blocks that each handler guards.
    pub guarded: Grouped,
    edges: Vec<(u32, u32)>,
}

fn for_each_target(mut instruction: Instruction, runs: &Runs, mut visit: impl FnMut(Label)) {
    instruction.for_each_operand(|operand| match operand {
        Operand::Jump(to) => visit(*to),
        Operand::JumpTable(targets) => runs.targets(*targets).iter().copied().for_each(&mut visit),
        _ => {}
    });
}

pub(super) fn branches(mut instruction: Instruction) -> bool {
    let mut branches = !instruction.falls_through();
    instruction.for_each_operand(|operand| branches |= matches!(operand, Operand::Jump(_) | Operand::JumpTable(_)));
    branches
}

impl Graph {
    pub fn build(&mut self, body: &Body, runs: &Runs) {
        let instructions = body.instructions;
        // First 1 where a block starts, and then the running count.
        self.block_of.clear();
        self.block_of.resize(instructions.len() + 1, 0);
        body.labels.iter().for_each(|&pc| self.block_of[pc] = 1);
        self.starts.clear();
        for (pc, (_, site)) in instructions.iter().enumerate() {
            let before = pc.checked_sub(1).map(|pc| instructions[pc]);
            if self.block_of[pc] == 1 || before.is_none_or(|(last, its)| its.handler != site.handler || branches(last))
            {
                self.starts.push(pc as u32);
            }
            self.block_of[pc] = self.starts.len() as u32 - 1;
        }

        let blocks = self.starts.len();
        let block_at = |label: Label| self.block_of[body.labels[label.index()]];
        self.edges.clear();
        self.handlers.clear();
        for block in 0..blocks as u32 {
            let end = self.starts.get(block as usize + 1).map_or(instructions.len(), |&next| next as usize);
            let (last, site) = instructions[end - 1];
            self.edges.extend(last.falls_through().then_some((block, block + 1)));
            for_each_target(last, runs, |to| self.edges.push((block, block_at(to))));
            self.handlers.push(site.handler.map(block_at));
        }
        self.successors.fill(blocks, self.edges.iter().copied());
        self.predecessors.fill(blocks, self.edges.iter().map(|&(from, to)| (to, from)));
        self.guarded
            .fill(blocks, self.handlers.iter().zip(0..).filter_map(|(&handler, block)| Some((handler?, block))));
    }
}
