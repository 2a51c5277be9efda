//! Where each register's value dies.
//!
//! Registers are solved one at a time, by walking back from their uses, so the work is the total length of their lives
//! and not blocks times registers. Only a generated program makes even that quadratic; past a budget, the long-lived
//! registers that remain are simply *kept*: pinned everywhere, and swept by `Return`.

use llmol_vm::code::{Operand, Reg, Runs};

use super::Body;
use super::graph::{Graph, Grouped, branches};

const BLOCKS_WALKED_FOR_EACH_INSTRUCTION: usize = 8;
const BLOCKS_WALKED_AT_LEAST: usize = 1 << 20;

/// A register that spans more blocks than this is long-lived.
const SHORT_LIFE: usize = 64;

/// All that one instruction does with one register.
#[derive(Clone, Copy, Default)]
pub(super) struct Mention {
    pub pc: u32,
    pub reg: u32,
    pub reads: u8,
    pub updates: bool,
    pub writes: bool,
    pub live_after: bool,
    pub pinned: bool,
}

/// What is known of a block. Each field holds one more than the register that it is true of, so nothing is cleared.
#[derive(Clone, Copy, Default)]
struct Facts {
    written: u32,
    live_in: u32,
    live_out: u32,
    pinned: u32,
    dropped: u32,
}

#[derive(Default)]
pub(super) struct Liveness {
    /// In the order of the instructions.
    pub mentions: Vec<Mention>,
    /// A position and a register to drop before it, in order.
    pub drops: Vec<(u32, u32)>,
    pub keeps_some: bool,
    by_register: Grouped,
    facts: Vec<Facts>,
    /// The blocks at whose start the current register is live.
    live: Vec<u32>,
    latest_mention: Vec<usize>,
}

impl Liveness {
    pub fn solve(&mut self, body: &Body, runs: &Runs, graph: &Graph) {
        self.collect(body, runs);
        self.facts.clear();
        self.facts.resize(graph.starts.len(), Facts::default());
        self.drops.clear();
        self.keeps_some = false;
        let by_register = std::mem::take(&mut self.by_register);
        let mut budget = BLOCKS_WALKED_AT_LEAST + body.instructions.len() * BLOCKS_WALKED_FOR_EACH_INSTRUCTION;
        for reg in 0..body.registers as u32 {
            let mentions = by_register.of(reg);
            // An instruction that writes and jumps leaves no place to drop the old value.
            let written_by_branch = |&at: &u32| {
                let mention = self.mentions[at as usize];
                mention.writes && branches(body.instructions[mention.pc as usize].0)
            };
            let may_keep = budget == 0 && !mentions.iter().any(written_by_branch);
            let allowance = if may_keep { SHORT_LIFE + mentions.len() } else { usize::MAX };
            if self.find_live_blocks(graph, reg + 1, mentions, allowance) {
                self.find_deaths(body, graph, reg, mentions);
            } else {
                self.keeps_some = true;
                for &at in mentions {
                    (self.mentions[at as usize].pinned, self.mentions[at as usize].live_after) = (true, true);
                }
            }
            budget = budget.saturating_sub(self.live.len());
        }
        self.by_register = by_register;
        self.drops.sort_unstable();
    }

    /// The register's mentions at `pc` and after it, in the order of the instructions.
    pub fn mentions_from(&self, reg: Reg, pc: usize) -> impl Iterator<Item = &Mention> + Clone {
        let all = self.by_register.of(reg.index() as u32);
        let first = all.partition_point(|&at| (self.mentions[at as usize].pc as usize) < pc);
        all[first..].iter().map(|&at| &self.mentions[at as usize])
    }

    fn collect(&mut self, body: &Body, runs: &Runs) {
        self.mentions.clear();
        self.latest_mention.clear();
        self.latest_mention.resize(body.registers, usize::MAX);
        for (&(mut instruction, _), pc) in body.instructions.iter().zip(0..) {
            let mut note = |reg: Option<Reg>, change: fn(&mut Mention)| {
                let Some(reg) = reg else { return };
                let latest = &mut self.latest_mention[reg.index()];
                if self.mentions.get(*latest).is_none_or(|mention| mention.pc != pc) {
                    *latest = self.mentions.len();
                    self.mentions.push(Mention { pc, reg: reg.index() as u32, ..Mention::default() });
                }
                change(&mut self.mentions[*latest]);
            };
            let read: fn(&mut Mention) = |mention| mention.reads = mention.reads.saturating_add(1);
            instruction.for_each_operand(|operand| match operand {
                Operand::Write(reg) => note(Some(*reg), |mention| mention.writes = true),
                Operand::Update(reg) => note(Some(*reg), |mention| mention.updates = true),
                Operand::Read(src) => note(src.register(), read),
                Operand::ReadAll(list) => runs.list(*list).iter().for_each(|src| note(src.register(), read)),
                _ => {}
            });
        }
        self.by_register.fill(body.registers, self.mentions.iter().zip(0..).map(|(mention, at)| (mention.reg, at)));
    }

    /// Says whether that took no more blocks than allowed.
    fn find_live_blocks(&mut self, graph: &Graph, mark: u32, mentions: &[u32], allowance: usize) -> bool {
        let (facts, live) = (&mut self.facts, &mut self.live);
        let make_live = |facts: &mut Facts, live: &mut Vec<u32>, block: u32| {
            if std::mem::replace(&mut facts.live_in, mark) != mark {
                live.push(block);
            }
        };
        live.clear();
        for mention in mentions.iter().map(|&at| self.mentions[at as usize]) {
            let block = graph.block_of[mention.pc as usize];
            let facts = &mut facts[block as usize];
            if (mention.reads > 0 || mention.updates) && facts.written != mark {
                make_live(facts, live, block);
            }
            if mention.writes {
                facts.written = mark;
            }
        }
        let mut walked = 0;
        while let Some(&block) = live.get(walked).filter(|_| live.len() <= allowance) {
            for &before in graph.predecessors.of(block) {
                let facts = &mut facts[before as usize];
                facts.live_out = mark;
                if facts.written != mark {
                    make_live(facts, live, before);
                }
            }
            for &guarded in graph.guarded.of(block) {
                facts[guarded as usize].pinned = mark;
                make_live(&mut facts[guarded as usize], live, guarded);
            }
            walked += 1;
        }
        walked == live.len()
    }

    fn find_deaths(&mut self, body: &Body, graph: &Graph, reg: u32, mentions: &[u32]) {
        let mark = reg + 1;
        let (facts, drops) = (&mut self.facts, &mut self.drops);
        let mut drop_unless_live = |facts: &mut [Facts], block: u32| {
            let facts = &mut facts[block as usize];
            if facts.live_in != mark && std::mem::replace(&mut facts.dropped, mark) != mark {
                drops.push((graph.starts[block as usize], reg));
            }
        };
        if (reg as usize) < body.params {
            drop_unless_live(facts, 0);
        }
        // A value that leaves a block is dropped by each block that it enters dead. That is safe from any other edge
        // too, since a dead register holds nothing.
        let mut leave = |facts: &mut [Facts], block: u32, is_held: bool| {
            let Facts { live_out, pinned, .. } = facts[block as usize];
            if is_held || live_out == mark || pinned == mark {
                graph.successors.of(block).iter().for_each(|&next| drop_unless_live(facts, next));
            }
            graph.handlers[block as usize].into_iter().for_each(|handler| drop_unless_live(facts, handler));
        };
        self.live.iter().for_each(|&block| leave(facts, block, false));

        let (mut current, mut live) = (u32::MAX, false);
        for &at in mentions.iter().rev() {
            let mention = &mut self.mentions[at as usize];
            let (block, instruction) = (graph.block_of[mention.pc as usize], body.instructions[mention.pc as usize].0);
            let is_last_in_block = std::mem::replace(&mut current, block) != block;
            mention.pinned = facts[block as usize].pinned == mark;
            mention.live_after =
                mention.pinned || if is_last_in_block { facts[block as usize].live_out == mark } else { live };
            live = mention.reads > 0 || mention.updates;
            if is_last_in_block {
                let is_released = mention.reads > 0 && !mention.writes && super::can_mark(&instruction, mention);
                leave(facts, block, !is_released && branches(instruction));
            }
        }
    }
}
