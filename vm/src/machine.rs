//! The state of a run, and how a failure travels through it.

use std::sync::Arc;

use serde::{Deserialize, Serialize};

use crate::code::{Constant, Program};
use crate::conform::Checker;
use crate::fault::{Fault, Result};
use crate::fibers::Fibers;
use crate::frame::Frame;
use crate::interpreter::Slots;
use crate::thread::Thread;
use crate::value::Value;
use crate::{Approvals, Limits, RequestId, Responders, TraceFrame};

const MAX_TRACE: usize = 40;

pub(crate) struct Machine {
    pub program: Arc<Program>,
    pub slots: Slots,
    pub constants: Box<[Value]>,
    /// Whether each constant has its value yet.
    pub defined: Box<[bool]>,
    /// Whether it will keep that value, so that slots and native code may build it in.
    pub fixed: Box<[bool]>,
    /// That of the running fiber.
    pub thread: Thread,
    pub max_depth: u32,
    /// The failure that was raised last. `Catch` takes its error; its trace stays, in case it is thrown on.
    pub raised: Raised,
    pub fibers: Fibers,
    pub checker: Checker,
    pub approvals: Approvals,
    pub responders: Option<Responders>,
    /// Whether it has finished a run before this one; see [`reuse`](crate::reuse).
    pub is_reused: bool,
    pub steps_of_earlier_runs: u64,
    /// How many of the heap's shapes those runs made.
    pub inherited_shapes: usize,
    #[cfg(native)]
    pub native: crate::native::Native,
}

/// An `Error` object, and the instructions that it has passed, innermost first.
#[derive(Clone, Default, Serialize, Deserialize)]
pub(crate) struct Raised {
    pub error: Value,
    pub trace: Vec<u32>,
    /// The request that it was the answer to.
    pub request: Option<RequestId>,
}

impl Raised {
    pub fn new(fault: Fault) -> Result<Raised> {
        Ok(Raised { error: fault.into_error()?, trace: Vec::new(), request: None })
    }

    pub fn passes(&mut self, pc: usize) {
        if self.trace.len() < MAX_TRACE {
            self.trace.push(pc as u32);
        }
    }
}

/// Why the running fiber stopped.
pub(crate) enum Stop {
    Paused,
    Waiting,
    Ended(Result<Value, Raised>),
}

impl Machine {
    pub fn new(program: Arc<Program>, limits: &Limits) -> Machine {
        let defined = Box::from_iter(program.code.constants.iter().map(|constant| *constant != Constant::Lazy));
        Machine {
            slots: Slots::new(&program.code),
            constants: Box::default(),
            fixed: defined.clone(),
            defined,
            thread: Thread::default(),
            max_depth: limits.depth,
            raised: Raised::default(),
            fibers: Fibers::default(),
            checker: Checker::default(),
            approvals: Approvals::default(),
            responders: None,
            is_reused: false,
            steps_of_earlier_runs: 0,
            inherited_shapes: 0,
            #[cfg(native)]
            native: crate::native::Native::default(),
            program,
        }
    }

    #[inline(always)]
    pub fn frame(&mut self) -> Frame<'_> {
        Frame { registers: &mut self.thread.stack[self.thread.base..], constants: &self.constants }
    }

    /// Raises at the current instruction. Gives the fiber's end if nothing in it catches the failure.
    pub fn raise(&mut self, raised: Raised) -> Option<Stop> {
        self.raised = raised;
        self.raised.passes(self.thread.pc);
        self.unwind()
    }

    /// Takes `self.raised` to the nearest handler.
    pub fn unwind(&mut self) -> Option<Stop> {
        let code = &self.program.code;
        loop {
            if let Some(handler) = code.sites[self.thread.pc].handler {
                self.thread.pc = handler.index();
                return None;
            }
            self.thread.sweep(code);
            if self.thread.pop().is_none() {
                return Some(Stop::Ended(Err(std::mem::take(&mut self.raised))));
            }
            self.raised.passes(self.thread.pc);
        }
    }

    #[cfg(not(native))]
    pub fn sample(&mut self, _: &Program) -> Result<Option<Stop>> {
        Ok(None)
    }

    pub fn current_trace(&self) -> Vec<u32> {
        self.thread.frames().take(MAX_TRACE).map(|(_, pc)| pc as u32).collect()
    }

    pub fn show_trace(&self, trace: &[u32]) -> Vec<TraceFrame> {
        trace.iter().filter_map(|&pc| self.program.code.trace_frame(pc as usize)).collect()
    }
}
