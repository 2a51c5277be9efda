//! One stay in native code: going in at an entrance, and carrying on from wherever it leaves.

use super::exit::Cause;
use super::translate::MAX_INLINE_DEPTH;
use super::{Entrance, Tiering, policy};
use crate::Program;
use crate::fault::Result;
use crate::machine::{Machine, Raised, Stop};
use crate::value::{Value, heap};

/// Native calls take at most this much of the thread's stack. Deeper ones go on in the interpreter's frames.
const MAX_STACK_BYTES: usize = 256 << 10;

/// What is left for built-in methods and Cranelift.
const SPARE_STACK_BYTES: usize = 192 << 10;

/// Takes the frame, the fuel and how many calls deep it may go. It names no exit if the frame does not suit it.
type Entry = unsafe extern "C" fn(*mut Value, i64, i64);

impl Tiering {
    /// Does nothing if native code cannot be entered just now.
    pub(super) fn stay(&mut self, machine: &mut Machine, program: &Program) -> Result<Option<Stop>> {
        let (code, pc, heap) = (&program.code, machine.thread.pc, heap::current());
        let Some(stack) = stacker::remaining_stack().unwrap_or(0).checked_sub(SPARE_STACK_BYTES) else {
            return Ok(None);
        };
        if let Entrance::Due(known) = self.entrance(pc) {
            self.open(machine, code, known);
        }
        let (Entrance::Open(id), Some(compiler)) = (self.entrance(pc), &self.compiler) else { return Ok(None) };
        // Inlined calls, and the first step of a callee, come before any check of the depth.
        let by_limit = i64::from(machine.max_depth) - i64::from(machine.thread.depth) - MAX_INLINE_DEPTH as i64 - 1;
        let room = by_limit.min((stack.min(MAX_STACK_BYTES) / compiler.frame_bytes) as i64 - 2);
        if room < 0 {
            return Ok(None);
        }

        let (steps, until_sample) = (heap.steps(), heap.fuel.get().max(0) as u64);
        heap.refill(policy::NATIVE_FUEL);
        // SAFETY: the unit was compiled for this entrance of this machine, and checks what the frame holds. Nothing
        // else uses the machine or the context until it returns.
        let context = unsafe {
            let entry = std::mem::transmute::<*const u8, Entry>(self.units.0[id].address.get());
            (*self.context).lend(machine);
            entry(machine.thread.stack.as_mut_ptr().add(machine.thread.base), heap.fuel.get(), room);
            &mut *self.context
        };
        let steps = heap.steps() - steps;
        (self.work.stays, self.work.steps) = (self.work.stays + 1, self.work.steps + steps);
        if context.countdown < 0 {
            context.countdown = self.policy.fail_every.unwrap_or(0).into();
        }
        let departure = &mut context.departure;
        let (origin, finished) = (departure.origin.take(), departure.finished.take());
        let (result, fault) = (departure.result.take(), departure.fault.take());
        let frames = departure.frames.len();
        departure.rebuild_frames(machine, code)?;
        if let Some(payload) = context.panic.take() {
            std::panic::resume_unwind(payload);
        }

        finished.into_iter().for_each(|pc| self.profile.note_results(code, pc, &machine.frame()));
        let (cause, unit) = origin.unwrap_or_else(|| {
            self.profile.note_arrivals(pc, self.units.0[id].root.inputs(code).into_iter(), &machine.frame());
            (Cause::Miss(pc), id)
        });
        if let Cause::Miss(at) = cause {
            self.note_miss(machine, code, unit, at);
        }
        if self.starts.entry(pc).or_default().record.note_stay(steps, frames) {
            self.set_entrance(machine, pc, Entrance::Closed);
        }

        let stop = match (result, fault) {
            (Some(result), _) => {
                let stop = machine.give_back(result);
                if stop.is_none() && machine.native.is_watching() {
                    self.profile.note_results(code, machine.thread.pc - 1, &machine.frame());
                }
                stop
            }
            (_, Some(fault)) => machine.raise(Raised::new(fault)?),
            // It left at a safepoint, having counted the step.
            _ if heap.fuel.get() < 0 => {
                heap.refuel()?;
                heap.should_pause().then_some(Stop::Paused)
            }
            _ => None,
        };
        heap.refill(until_sample.saturating_sub(policy::STEPS_FOR_ENTERING));
        Ok(stop)
    }
}
