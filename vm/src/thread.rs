//! The call stack of one fiber.
//!
//! ```text
//!  link │ r0 r1 … │ link │ r0 r1 … │ dead
//!         caller           ▲ base
//! ```
//!
//! Frames lie back to back in one vector of values. A *link* looks like null to anything that reads or drops it, and
//! says how to go back: the caller's distance, the register that gets the result, and the instruction that called.

use crate::Limit;
use crate::code::{Code, Function, Instruction};
use crate::fault::{Fault, Result};
use crate::value::Value;
use crate::value::heap::Reservation;

#[derive(Default)]
pub(crate) struct Thread {
    pub stack: Vec<Value>,
    pub base: usize,
    /// The instruction that runs next, or that waits.
    pub pc: usize,
    /// Calls under way; 0 in the fiber's first function.
    pub depth: u32,
    paid: Reservation,
}

#[derive(Clone, Copy)]
pub(crate) struct Link {
    /// From the caller's base to the callee's.
    pub distance: u32,
    /// A register of the caller; the link's own slot if the result is not wanted.
    pub dst: u32,
    pub call: u32,
}

impl Link {
    /// The link that the instruction at `pc` leaves, with its callee. `None` if it is no call.
    pub fn of(code: &Code, pc: usize) -> Option<(Link, &Function)> {
        let (dst, callee) = match *code.instructions.get(pc)? {
            Instruction::Call { dst, function, .. } => (Some(dst.index() as u32), function),
            Instruction::Force { function, .. } => (None, function),
            _ => return None,
        };
        let registers = code.function_at(pc).registers;
        Some((Link { distance: registers + 1, dst: dst.unwrap_or(registers), call: pc as u32 }, code.function(callee)))
    }

    #[inline(always)]
    pub fn encode(self) -> Value {
        Value::null_carrying(self.dst, u64::from(self.call) | u64::from(self.distance) << 32)
    }

    #[inline(always)]
    pub fn decode(value: &Value) -> Link {
        Link { dst: (value.head() >> 32) as u32, call: value.bits() as u32, distance: (value.bits() >> 32) as u32 }
    }
}

impl Thread {
    pub fn start(function: &Function, args: impl IntoIterator<Item = Value>) -> Result<Thread> {
        let mut thread = Thread { base: 1, pc: function.entry as usize, ..Thread::default() };
        thread.make_room(1 + function.registers as usize)?;
        thread.stack[1..].iter_mut().zip(args).for_each(|(register, arg)| *register = arg);
        Ok(thread)
    }

    fn make_room(&mut self, len: usize) -> Result<()> {
        if len > self.stack.len() {
            let len = len.max(self.stack.len() + self.stack.len() / 2);
            self.paid.grow_to(len * size_of::<Value>())?;
            self.stack.reserve_exact(len - self.stack.len());
            self.stack.resize(len, Value::NULL);
        }
        Ok(())
    }

    /// Enters a callee whose arguments the caller then fills in.
    pub fn push(&mut self, link: Link, callee: &Function, max_depth: u32) -> Result<()> {
        if self.depth >= max_depth {
            return Err(Fault::limit(Limit::Depth, format_args!("calls are nested more than {max_depth} deep")));
        }
        let base = self.base + link.distance as usize;
        self.make_room(base + callee.registers as usize)?;
        self.stack[base - 1] = link.encode();
        (self.base, self.pc, self.depth) = (base, callee.entry as usize, self.depth + 1);
        Ok(())
    }

    /// Goes back to the instruction that called, unless this is the first frame.
    pub fn pop(&mut self) -> Option<Link> {
        self.depth = self.depth.checked_sub(1)?;
        let link = Link::decode(&self.stack[self.base - 1]);
        (self.base, self.pc) = (self.base - link.distance as usize, link.call as usize);
        Some(link)
    }

    /// Drops all that the current frame holds.
    pub fn sweep(&mut self, code: &Code) {
        self.stack[self.base..][..code.function_at(self.pc).registers as usize].fill(Value::NULL);
    }

    /// The base and position of each frame, innermost first.
    pub fn frames(&self) -> impl Iterator<Item = (usize, usize)> {
        let caller = |&(base, _): &(usize, usize)| {
            let link = Link::decode(&self.stack[base - 1]);
            (base > 1).then(|| (base - link.distance as usize, link.call as usize))
        };
        std::iter::successors((self.base > 0).then_some((self.base, self.pc)), caller)
    }
}
