//! Where each fiber of a run stands, for a person to read.

use serde::Serialize;

use crate::TraceFrame;
use crate::code::{Code, Reg};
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
            // An instruction that waits has given up the operands that it used last.
            let is_live = if value.is_null() {
                code.successors(pc).into_iter().any(|next| code.is_live(next, *reg, usize::MAX))
                    && code.instructions[pc].destination() != Some(*reg)
            } else {
                code.is_live(pc, *reg, usize::MAX)
            };
            is_live.then(|| Variable { name: name.to_string(), value: preview(value) })
        };
        let names = code.function_at(pc).names.iter().take(MAX_VARIABLES);
        Some(FrameView { at: code.trace_frame(pc)?, variables: names.filter_map(show).collect() })
    };
    thread.frames().filter_map(view).take(MAX_FRAMES).collect()
}
