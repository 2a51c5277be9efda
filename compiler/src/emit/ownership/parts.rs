//! Finds the part of a container that is read for the last time and then changed, so that it can be moved out:
//!
//! ```text
//! {xs: push(state.xs, x), n: state.n + 1}          only other keys of `state` are read afterwards
//! let list = m[k];  let m[k] = push(list, x)       the key is written before it is read again
//! ```
//!
//! Without that the container would share the part, and each pass of such a loop would copy it.

use llmol_vm::code::{Arithmetic, Code, Constant, Instruction, Reg, Src};
use llmol_vm::methods::{Builtin, PureMethod};
use smallvec::SmallVec;

use super::Body;
use super::graph::Graph;
use super::liveness::{Liveness, Mention};

/// How far the searches go before they give up, which costs only a copy.
const MAX_BLOCKS: usize = 48;
const MAX_MENTIONS: usize = 64;
const MENTIONS_BEFORE_CHANGE: usize = 4;

pub(super) struct Parts<'a> {
    pub body: &'a Body<'a>,
    pub graph: &'a Graph,
    pub liveness: &'a Liveness,
    pub code: &'a Code,
}

enum Use {
    /// It leaves the part alone.
    Elsewhere,
    Overwrites,
    /// It may see the part.
    Needs,
}

fn name(method: PureMethod) -> &'static str {
    Builtin::Pure(method).signature().method()
}

impl Parts<'_> {
    /// The instruction to put after the one at `pc`, if that reads such a part.
    pub fn vacating(&self, pc: usize) -> Option<Instruction> {
        let (part, container, key) = self.read(self.body.instructions[pc].0)?;
        let container = container.register().filter(|&container| container != part && key.register() != Some(part))?;
        let (is_sure, is_passed) = self.fate(part, pc, true);
        let is_live = self.liveness.mentions_from(container, pc).next().is_some_and(|here| here.live_after);
        let overwritten = (is_live && (is_sure || is_passed)).then(|| self.never_needed(pc, container, key))??;
        (is_sure || overwritten).then_some(Instruction::Vacate { container, key, part: part.into() })
    }

    /// Whether the value that `holder` gets at `pc` is soon changed, and whether it is passed to a def.
    fn fate(&self, holder: Reg, pc: usize, follow_move: bool) -> (bool, bool) {
        let later = self.liveness.mentions_from(holder, pc + 1).take(MENTIONS_BEFORE_CHANGE);
        let fates = later.map(|mention| match self.instruction(mention) {
            Instruction::Move { dst, .. } if follow_move && dst != holder => self.fate(dst, mention.pc as usize, false),
            Instruction::Call { .. } => (false, true),
            _ => (self.changes(holder, mention.pc as usize), false),
        });
        fates.fold((false, false), |so_far, fate| (so_far.0 || fate.0, so_far.1 || fate.1))
    }

    fn instruction(&self, mention: &Mention) -> Instruction {
        self.body.instructions[mention.pc as usize].0
    }

    /// The result, container and key of an index or a `get`.
    fn read(&self, instruction: Instruction) -> Option<(Reg, Src, Src)> {
        match instruction {
            Instruction::Index { dst, container, key, .. } => Some((dst, container, key)),
            Instruction::Pure { dst, method, args, .. } if name(method) == "get" => {
                let args = self.code.runs.list(args);
                (args[0].register() != args[2].register()).then_some((dst, args[0], args[1]))
            }
            _ => None,
        }
    }

    /// Whether the instruction would change the part in place if it could.
    fn changes(&self, part: Reg, pc: usize) -> bool {
        match self.body.instructions[pc].0 {
            Instruction::Store { root, .. } | Instruction::Detach { root, .. } => root == part,
            Instruction::Pure { method, args, .. } => {
                ["push", "set", "remove", "slice", "merge", "concat"].contains(&name(method))
                    && self.code.runs.list(args).first().is_some_and(|first| first.register() == Some(part))
            }
            // Most sums are of numbers, which are not worth an instruction.
            Instruction::Arithmetic { op: Arithmetic::Add, a, b, .. } if a.register() == Some(part) => {
                match b.constant() {
                    Some(id) => matches!(self.code.constants[id.index()], Constant::Text(_) | Constant::Json(_)),
                    None => matches!(
                        self.body.instructions[pc - 1].0,
                        Instruction::NewArray { .. } | Instruction::Template { .. }
                    ),
                }
            }
            _ => false,
        }
    }

    /// `None` if some path from `pc` may read the part again; otherwise whether some path writes it.
    fn never_needed(&self, pc: usize, container: Reg, key: Src) -> Option<bool> {
        let (graph, first) = (self.graph, self.graph.block_of[pc]);
        let mut pending = SmallVec::<(u32, usize), 16>::from([(first, pc + 1)]);
        let (mut overwritten, mut walked, mut mentions_left) = (false, 0, MAX_MENTIONS);
        while let Some(&(block, from)) = pending.get(walked) {
            walked += 1;
            let in_block = |reg| {
                self.liveness
                    .mentions_from(reg, from)
                    .take_while(move |mention| graph.block_of[mention.pc as usize] == block)
            };
            let mut ends_at = None;
            for mention in in_block(container) {
                mentions_left = mentions_left.checked_sub(1)?;
                match self.use_of(mention, container, key) {
                    Use::Needs => return None,
                    Use::Overwrites => (overwritten, ends_at) = (true, Some(mention.pc)),
                    Use::Elsewhere if mention.writes || !mention.live_after => ends_at = Some(mention.pc),
                    Use::Elsewhere => continue,
                }
                break;
            }
            let before_end = |mention: &&Mention| ends_at.is_none_or(|end| mention.pc < end);
            if key.register().is_some_and(|key| {
                in_block(key).take_while(before_end).any(|mention| mention.writes || mention.updates)
            }) {
                return None;
            }
            let onwards = if ends_at.is_some() { &[] } else { graph.successors.of(block) };
            for &next in onwards.iter().chain(&graph.handlers[block as usize]) {
                let entry = (next, graph.starts[next as usize] as usize);
                if !pending.contains(&entry) {
                    pending.push(entry);
                }
            }
            if pending.len() > MAX_BLOCKS {
                return None;
            }
        }
        Some(overwritten)
    }

    fn use_of(&self, mention: &Mention, container: Reg, key: Src) -> Use {
        let instruction = self.instruction(mention);
        // By register, since operands that have been emitted carry marks.
        let is_key = |other: Src| other == key || other.register().is_some_and(|other| Some(other) == key.register());
        let is_literal = |key: Src| {
            let constant = key.constant().filter(|_| !key.is_from_end()).map(|id| &self.code.constants[id.index()]);
            matches!(constant, Some(Constant::Text(_) | Constant::Int(_)))
        };
        let is_other = |other: Src| other != key && is_literal(other) && is_literal(key);
        let is_container = |src: Src| src.register() == Some(container) && mention.reads == 1;
        match instruction {
            _ if mention.reads == 0 && !mention.updates => Use::Elsewhere,
            _ if self.read(instruction).is_some_and(|(_, from, other)| is_container(from) && is_other(other)) => {
                Use::Elsewhere
            }
            Instruction::Store { path, .. } if mention.reads == 0 => match *self.code.runs.list(path) {
                [only] if is_key(only) => Use::Overwrites,
                [first, ..] if is_other(first) => Use::Elsewhere,
                _ => Use::Needs,
            },
            Instruction::Pure { method, args, .. }
                if name(method) == "set" && (mention.writes || !mention.live_after) =>
            {
                let args = self.code.runs.list(args);
                if is_container(args[0]) && is_key(args[1]) { Use::Overwrites } else { Use::Needs }
            }
            Instruction::Pure { method, args, spread: false, .. }
                if name(method) == "merge"
                    && (mention.writes || !mention.live_after)
                    && let [first, second] = *self.code.runs.list(args)
                    && let Instruction::NewObject { dst, entries } =
                        self.body.instructions[mention.pc as usize - 1].0
                    && self.graph.block_of[mention.pc as usize - 1] == self.graph.block_of[mention.pc as usize] =>
            {
                let replaces = self.code.runs.list(entries).iter().step_by(2).any(|&other| is_key(other));
                if is_container(first) && second.register() == Some(dst) && replaces {
                    Use::Overwrites
                } else {
                    Use::Needs
                }
            }
            _ => Use::Needs,
        }
    }
}
