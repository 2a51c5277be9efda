//! Where each fiber of a run stands, for a person to read.

use serde::Serialize;

use crate::TraceFrame;
use crate::code::{Code, Operand, Reg};
use crate::machine::Machine;
use crate::text::preview;
use crate::thread::Thread;

const MAX_FIBERS: usize = 100;
const MAX_FRAMES: usize = 20;
const MAX_VARIABLES: usize = 200;

#[derive(Clone, Debug, PartialEq, Eq, Serialize)]
pub struct FrameView {
    #[serde(flatten)]
    pub at: TraceFrame,
    /// Those that the program may still read. A run lets go of a value after its last use.
    pub variables: Vec<Variable>,
}

#[derive(Clone, Debug, PartialEq, Eq, Serialize)]
pub struct Variable {
    pub name: String,
    /// Its JSON, cut short with `…` if that is long.
    pub value: String,
}

impl Machine {
    pub fn view_fibers(&mut self) -> Vec<Vec<FrameView>> {
        let code = &self.program.code;
        let threads = self.fibers.threads().take(MAX_FIBERS);
        threads.map(|own| view_frames(code, own.map_or(&self.thread, |own| own))).collect()
    }
}

fn view_frames(code: &Code, thread: &Thread) -> Vec<FrameView> {
    let view = |(base, pc): (usize, usize)| {
        let show = |(name, reg): &(Box<str>, Reg)| {
            let value = thread.stack.get(base + reg.index())?;
            is_live(code, pc, *reg, value.is_null()).then(|| Variable { name: name.to_string(), value: preview(value) })
        };
        let names = code.function_at(pc).names.iter().take(MAX_VARIABLES);
        Some(FrameView { at: code.trace_frame(pc)?, variables: names.filter_map(show).collect() })
    };
    thread.frames().filter_map(view).take(MAX_FRAMES).collect()
}

/// Whether some path from `start` reads the register before writing it. A dead one may hold any scalar.
fn is_live(code: &Code, start: usize, reg: Reg, is_null: bool) -> bool {
    let (mut seen, mut pending) = (foldhash::HashSet::default(), vec![start]);
    while let Some(pc) = pending.pop() {
        let Some(mut instruction) = code.instructions.get(pc).copied().filter(|_| seen.insert(pc)) else { continue };
        let (mut reads, mut writes) = (false, false);
        let mut next = Vec::from_iter(instruction.falls_through().then_some(pc + 1));
        instruction.for_each_operand(|operand| match operand {
            Operand::Read(src) => reads |= src.register() == Some(reg),
            Operand::ReadAll(list) => reads |= code.runs.list(*list).iter().any(|src| src.register() == Some(reg)),
            Operand::Update(updated) => reads |= *updated == reg,
            Operand::Write(dst) => writes |= *dst == reg,
            Operand::Jump(to) => next.push(to.index()),
            Operand::JumpTable(targets) => next.extend(code.runs.targets(*targets).iter().map(|to| to.index())),
            _ => {}
        });
        // An instruction that waits has given up the operands that it used last.
        if reads && !(pc == start && is_null) {
            return true;
        }
        pending.extend(code.sites[pc].handler.map(|handler| handler.index()));
        pending.extend(next.into_iter().filter(|_| !writes));
    }
    false
}
