//! When to watch, compile, compile again and give up. None of it changes what a run does.

use crate::Tier;
use crate::code::Code;

#[derive(Clone, Copy)]
pub struct Policy {
    /// The weight of samples to let pass first, which keeps short programs from paying for anything.
    pub warm_up: u32,
    /// Instructions to watch from the start of the run.
    pub first_watch: u32,
    /// A loop or def is compiled once it has been seen to start this often, whatever the samples say.
    pub eager_after: u32,
    /// The misses that a new unit of no size gets before it is compiled again.
    pub patience: u32,
    /// Makes guards fail for no reason, to test their exits.
    pub fail_every: Option<u32>,
}

/// A sample is taken each time the interpreter's fuel runs out. Its weight stands for the time since the last: the
/// instructions from here to the next step, each of which ran some 4,000 times, in about 5 microseconds.
pub fn weight_of_sample(code: &Code, pc: usize) -> u32 {
    let ends_pass = |&at: &usize| code.jump_targets(at).iter().any(|&to| to <= pc) || code.successors(at).is_empty();
    1 + (pc..code.instructions.len()).take(160).take_while(|at| !ends_pass(at)).count().max(5) as u32
}

/// Instructions to watch, on top of those that a pass of the loop or def may take.
pub const WATCH_AFTER_SAMPLE: u32 = 500;
pub const WATCH_AFTER_MISS: u32 = 100;

/// A place that offers nothing to compile is watched after this many samples, and then after one in as many.
pub const FRUITLESS_SAMPLES: u32 = 16;

/// How many callers are considered for compiling along with a sampled instruction.
pub const CALLERS: usize = 4;

/// What entering native code counts as, in steps of the interpreter, towards the next sample.
pub const STEPS_FOR_ENTERING: u64 = 16;

/// The most steps in one stay in native code. The stop flag is read between stays.
pub const NATIVE_FUEL: u64 = 1 << 18;

/// Misses that nothing explains make a site wary.
pub const MISSES_FOR_WARINESS: u32 = 2;

/// A unit is compiled at most this often.
pub const MAX_GENERATION: u32 = 12;

impl Policy {
    pub const AUTO: Policy =
        Policy { warm_up: 400, first_watch: 0, eager_after: u32::MAX, patience: 24, fail_every: None };

    pub fn of(tier: Tier) -> Option<Policy> {
        match tier {
            Tier::Interpreter => None,
            Tier::Native => Some(Policy { warm_up: 0, first_watch: 20_000, eager_after: 32, ..Policy::AUTO }),
            Tier::Auto => Some(Policy::AUTO),
        }
    }

    pub fn stressed(fail_every: Option<u32>) -> Policy {
        Policy { warm_up: 0, first_watch: u32::MAX, eager_after: 1, patience: 0, fail_every }
    }

    /// Compiling waits until the interpreter has spent a fair part of what it will cost.
    pub fn heat_before_compiling(&self, size: usize) -> u32 {
        80 + size as u32
    }

    pub fn misses_before_recompiling(&self, size: usize, generation: u32) -> u32 {
        let for_size = if self.patience == 0 { 2 } else { size as u32 / 2 };
        (self.patience + for_size) << generation.min(8)
    }
}

/// Whether native code is worth entering at one place, reckoned in interpreted instructions.
#[derive(Default)]
pub struct Record {
    for_each_step: u64,
    saved: u64,
    spent: u64,
}

impl Record {
    const STAY: u64 = 80;
    const REBUILT_FRAME: u64 = 24;
    const SPENT_BEFORE_VERDICT: u64 = 400_000;

    pub fn new(code: &Code, start: usize) -> Record {
        Record { for_each_step: weight_of_sample(code, start).into(), saved: 0, spent: 0 }
    }

    /// Says whether the place is better left to the interpreter.
    pub fn note_stay(&mut self, steps: u64, rebuilt_frames: usize) -> bool {
        self.saved += (steps + 1) * self.for_each_step;
        self.spent += Record::STAY + Record::REBUILT_FRAME * rebuilt_frames as u64;
        self.spent >= Record::SPENT_BEFORE_VERDICT && std::mem::take(&mut self.saved) < std::mem::take(&mut self.spent)
    }
}
