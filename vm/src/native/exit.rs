//! From native code back to the interpreter's frames.
//!
//! Native code keeps registers where it likes and builds no frames. To leave, it spills what is live and names an
//! [`Exit`], which says what those words are. Each native caller then does the same, so the frames arrive innermost
//! first, and are laid on the fiber's stack once the last has returned.

use crate::code::{Code, Reg};
use crate::fault::{Fault, Result};
use crate::machine::Machine;
use crate::thread::Link;
use crate::value::Value;

/// In place of a result's first word, says that the callee has left for the interpreter. No value has this head.
pub const LEFT: u64 = 7;

#[derive(Clone, Copy)]
pub enum Spot {
    Known(u64),
    Spilled(usize),
}

#[derive(Clone, Copy)]
pub struct Saved {
    pub words: [Spot; 2],
    /// Native code had not counted its reference.
    pub is_lent: bool,
}

pub struct SavedFrame {
    pub pc: usize,
    pub registers: Vec<(Reg, Saved)>,
}

/// What the innermost frame's instruction has done already.
#[derive(Clone, Copy)]
pub enum Progress {
    NotBegun,
    /// It ran on the scratch frame, which holds its results or, if it failed, its operands.
    Computed,
    /// It is a call with this result, or whose callee has left.
    Called(Saved),
    /// There are no frames: the interpreter's current function gave this result, or has left.
    Returned(Saved),
}

pub struct Exit {
    pub unit: usize,
    /// Outermost first; all but the last are at a call that was inlined.
    pub frames: Vec<SavedFrame>,
    pub progress: Progress,
    /// Registers of the interpreter's current frame whose values native code took over.
    pub taken: Vec<Reg>,
}

/// Why native code left.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Cause {
    /// Nothing that compiling again would change: the loop, the fuel or the heap's chunk has ended, something raises,
    /// or the instruction is one that only the interpreter runs.
    Expected,
    /// A guard failed at this instruction, or the instruction had never been seen to run.
    Miss(usize),
}

impl Cause {
    pub fn encode(self) -> u64 {
        match self {
            Cause::Expected => 0,
            Cause::Miss(pc) => pc as u64 + 1,
        }
    }

    pub fn decode(word: u64) -> Cause {
        word.checked_sub(1).map_or(Cause::Expected, |pc| Cause::Miss(pc as usize))
    }
}

/// All that native code has handed back since it was entered.
#[derive(Default)]
pub struct Departure {
    /// Why the innermost unit left, and which it was.
    pub origin: Option<(Cause, usize)>,
    /// Innermost first: the position of each frame, and how many of `values` are its own.
    pub frames: Vec<(usize, usize)>,
    pub values: Vec<(Reg, Value)>,
    pub taken: Vec<Reg>,
    /// The instruction whose results the interpreter has not seen.
    pub finished: Option<usize>,
    pub result: Option<Value>,
    pub fault: Option<Fault>,
}

impl Departure {
    /// Makes the fiber's stack what it would be had the interpreter done the work.
    pub fn rebuild_frames(&mut self, machine: &mut Machine, code: &Code) -> Result<()> {
        let frame = machine.frame();
        self.taken.drain(..).for_each(|reg| std::mem::forget(frame.registers[reg.index()].take()));
        let (mut frames, mut is_outermost) = (self.frames.drain(..).rev(), true);
        let mut values = self.values.drain(..).rev();
        frames.try_for_each(|(pc, count)| {
            if !std::mem::take(&mut is_outermost) {
                let (link, callee) = Link::of(code, machine.thread.pc).expect("every outer frame is at a call");
                machine.thread.push(link, callee, machine.max_depth)?;
            }
            machine.thread.pc = pc;
            let frame = machine.frame();
            values.by_ref().take(count).for_each(|(reg, value)| frame.registers[reg.index()] = value);
            Ok(())
        })
    }
}
