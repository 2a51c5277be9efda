//! Runs any instruction, in full and in safe code. The handlers in `quick` are shortcuts through this.

#![forbid(unsafe_code)]

use super::compute::compute;
use crate::code::{Instruction, Label, Program, Reg, Src};
use crate::fault::Result;
use crate::frame::Frame;
use crate::machine::{Machine, Raised, Stop};
use crate::thread::Link;
use crate::value::{Value, heap};

/// What an instruction that succeeded asks for next.
pub(crate) enum Flow {
    Next,
    /// Puts a value in a register, and goes on.
    Set(Reg, Value),
    Jump(Label),
    /// The thread is at the start of a callee.
    Entered,
    /// The thread is where it should be.
    Moved,
    /// The fiber waits at this instruction.
    Wait,
    Stop(Box<Stop>),
}

impl Flow {
    pub(super) fn jump_if(condition: bool, to: Label) -> Flow {
        if condition { Flow::Jump(to) } else { Flow::Next }
    }

    pub fn after_unwinding(stop: Option<Stop>) -> Flow {
        stop.map_or(Flow::Moved, |stop| Flow::Stop(Box::new(stop)))
    }
}

impl Machine {
    /// Runs one instruction. The only failure is a limit.
    pub(crate) fn step(&mut self, program: &Program) -> Result<Option<Stop>> {
        let pc = self.thread.pc;
        let instruction = program.code.instructions[pc];
        let flow = match self.perform(program, instruction) {
            Ok(flow) => flow,
            Err(fault) => return Ok(self.raise(Raised::new(fault)?)),
        };
        if matches!(flow, Flow::Next | Flow::Set(..) | Flow::Jump(_) | Flow::Wait) {
            let mut frame = self.frame();
            program.code.for_each_source(instruction, |src| frame.release(src));
        }
        match flow {
            Flow::Next => self.thread.pc += 1,
            Flow::Set(dst, value) => {
                self.frame().registers[dst.index()] = value;
                self.thread.pc += 1;
            }
            Flow::Jump(to) => {
                self.thread.pc = to.index();
                if to.index() <= pc {
                    return safepoint();
                }
            }
            Flow::Entered => return safepoint(),
            Flow::Moved => {}
            Flow::Wait => return Ok(Some(Stop::Waiting)),
            Flow::Stop(stop) => return Ok(Some(*stop)),
        }
        Ok(None)
    }

    #[inline(always)]
    fn perform(&mut self, program: &Program, instruction: Instruction) -> Result<Flow> {
        use Instruction as I;
        let code = &program.code;
        let mut frame = Frame { registers: &mut self.thread.stack[self.thread.base..], constants: &self.constants };
        Ok(match instruction {
            I::Force { constant, .. } if self.defined[constant.index()] => Flow::Next,
            I::Force { .. } => self.call(program, &[])?,
            // Both tiers rely on a constant never changing, whatever a damaged snapshot claims.
            I::Define { constant, .. } if self.defined[constant.index()] => Flow::Next,
            I::Define { constant, src } => {
                let value = frame.take(src);
                // Every run computes the same value, but at an address of its own.
                self.fixed[constant.index()] = !self.is_reused || !value.is_counted();
                (self.constants[constant.index()], self.defined[constant.index()]) = (value, true);
                Flow::Next
            }

            I::Call { args, .. } => self.call(program, code.runs.list(args))?,
            I::Return { value, sweep } => {
                let value = frame.take(value);
                if sweep {
                    self.thread.sweep(code);
                }
                Flow::after_unwinding(self.give_back(value))
            }

            I::Throw { error, resumed: true } => {
                self.raised.error = frame.take(error);
                Flow::after_unwinding(self.unwind())
            }
            I::Catch { dst } => Flow::Set(dst, self.raised.error.take()),

            I::Effect { .. }
            | I::Foreign { .. }
            | I::Spawn { .. }
            | I::Subscribe { .. }
            | I::Fork { .. }
            | I::Join { .. }
            | I::MapFibers { .. }
            | I::Deadline { .. }
            | I::Attempts {}
            | I::Retry { .. }
            | I::Leave {} => self.schedule(program, instruction)?,
            _ => compute(frame, code, &mut self.checker, instruction)?,
        })
    }

    /// Leaves the current function with this result. Gives the fiber's end if that was its first.
    pub(crate) fn give_back(&mut self, result: Value) -> Option<Stop> {
        let Some(link) = self.thread.pop() else { return Some(Stop::Ended(Ok(result))) };
        self.frame().registers[link.dst as usize] = result;
        self.thread.pc += 1;
        None
    }

    fn call(&mut self, program: &Program, args: &[Src]) -> Result<Flow> {
        let (link, callee) = Link::of(&program.code, self.thread.pc).expect("only calls come here");
        let caller = self.thread.base;
        self.thread.push(link, callee, self.max_depth)?;
        let (registers, params) = self.thread.stack[caller..].split_at_mut(link.distance as usize);
        let mut frame = Frame { registers, constants: &self.constants };
        params.iter_mut().zip(args).for_each(|(param, &arg)| *param = frame.take(arg));
        Ok(Flow::Entered)
    }
}

/// Counts a step, and looks at the limits when that is due.
fn safepoint() -> Result<Option<Stop>> {
    heap::current().step()?;
    Ok(heap::current().should_pause().then_some(Stop::Paused))
}
