//! The native tier.
//!
//! ```text
//!  interpreter ── sample ─▶ watch ─▶ profile ─▶ translate ─▶ Cranelift ─▶ unit
//!       ▲                     ▲                                            │
//!       └──────── frames ─────┴───────────────── exit ◀────────────────────┘
//! ```
//!
//! Each time the interpreter's fuel runs out, it takes a sample: it is *watched* for a few hundred instructions, which
//! fills the [`profile`], and the outermost loop or def around it that keeps recurring gains heat. A hot one gets an
//! *entrance*, behind which is a unit of machine code for the paths and kinds that were seen. Whatever else happens,
//! be it a failed guard, a raise, a wait or a pause, is an [`exit`] that rebuilds the interpreter's frames. So native
//! code has no state of its own for a snapshot to miss.

#![allow(unsafe_code)]

mod exit;
mod kind;
mod policy;
mod profile;
mod runtime;
mod stay;
mod translate;
mod units;

use std::ops::Range;

use foldhash::HashMap;

use policy::{Policy, Record};
use profile::{MAX_SPAN, Profile};
use runtime::Context;
use units::{Compiler, Root, Units};

use crate::code::Code;
use crate::fault::Result;
use crate::machine::{Machine, Stop};
use crate::{NativeWork, Program, Tier};

/// All that a run has of the native tier until it has warmed up.
pub(crate) struct Native {
    /// `None` if everything is interpreted.
    policy: Option<Policy>,
    warmth: u32,
    /// The instructions that are still to be watched.
    watch: u32,
    tiering: Option<Box<Tiering>>,
}

impl Native {
    fn new(policy: Option<Policy>) -> Native {
        Native { policy, warmth: 0, watch: policy.map_or(0, |policy| policy.first_watch), tiering: None }
    }

    pub fn stressed(fail_every: Option<u32>) -> Native {
        Native::new(Some(Policy::stressed(fail_every)))
    }

    pub fn forget(&mut self) {
        *self = Native::new(self.policy);
    }

    pub fn is_watching(&self) -> bool {
        self.watch > 0
    }

    fn watch_through(&mut self, span: Range<usize>, more: u32) {
        self.watch = self.watch.max(span.len().min(MAX_SPAN) as u32 + more);
    }

    pub fn work(&self) -> NativeWork {
        self.tiering.as_ref().map(|tiering| tiering.work).unwrap_or_default()
    }
}

impl Default for Native {
    fn default() -> Native {
        Tier::default().into()
    }
}

impl From<Tier> for Native {
    fn from(tier: Tier) -> Native {
        Native::new(Policy::of(tier))
    }
}

/// The start of a loop or def.
#[derive(Default)]
struct Start {
    samples: u32,
    heat: u32,
    entrance: Entrance,
    record: Record,
}

#[derive(Clone, Copy, Default, PartialEq)]
enum Entrance {
    #[default]
    None,
    /// To be compiled when the interpreter is next there, which shows what the registers hold.
    Due(Option<usize>),
    Open(usize),
    Closed,
}

struct Tiering {
    policy: Policy,
    profile: Profile,
    starts: HashMap<usize, Start>,
    units: Units,
    compiler: Option<Compiler>,
    context: *mut Context,
    work: NativeWork,
}

impl Machine {
    /// To be called at a safepoint, each time the interpreter has refuelled.
    pub(crate) fn sample(&mut self, program: &Program) -> Result<Option<Stop>> {
        let Some(policy) = self.native.policy else { return Ok(None) };
        let weight = policy::weight_of_sample(&program.code, self.thread.pc);
        self.native.warmth = self.native.warmth.saturating_add(weight);
        if self.native.warmth <= policy.warm_up {
            return Ok(None);
        }
        self.with_tiering(program, |tiering, machine| {
            tiering.sample(machine, &program.code, weight);
            tiering.run(machine, program)
        })
    }

    /// Runs for as long as the interpreter is watched or at an entrance.
    pub(crate) fn run_tiered(&mut self, program: &Program) -> Result<Option<Stop>> {
        self.with_tiering(program, |tiering, machine| tiering.run(machine, program))
    }

    fn with_tiering(
        &mut self,
        program: &Program,
        work: impl FnOnce(&mut Tiering, &mut Machine) -> Result<Option<Stop>>,
    ) -> Result<Option<Stop>> {
        let Some(policy) = self.native.policy else { return self.step(program) };
        let mut tiering = self.native.tiering.take().unwrap_or_else(|| Box::new(Tiering::new(policy, &program.code)));
        let outcome = work(&mut tiering, self);
        self.native.tiering = Some(tiering);
        outcome
    }
}

impl Tiering {
    fn new(policy: Policy, code: &Code) -> Tiering {
        Tiering {
            policy,
            profile: Profile::new(code),
            starts: HashMap::default(),
            units: Units::default(),
            compiler: None,
            context: Box::into_raw(Box::new(Context::new(code))),
            work: NativeWork::default(),
        }
    }

    fn entrance(&self, pc: usize) -> Entrance {
        self.starts.get(&pc).map_or(Entrance::None, |start| start.entrance)
    }

    fn set_entrance(&mut self, machine: &mut Machine, pc: usize, entrance: Entrance) {
        let start = self.starts.entry(pc).or_default();
        (start.entrance, start.record) = (entrance, Record::new(&machine.program.code, pc));
        machine.slots.set_entrance(pc, entrance != Entrance::Closed);
    }

    fn run(&mut self, machine: &mut Machine, program: &Program) -> Result<Option<Stop>> {
        // After a stay, one instruction is interpreted before the next, so that there is progress.
        let (mut may_enter, mut has_moved) = (true, false);
        loop {
            let pc = machine.thread.pc;
            let is_entrance = matches!(self.entrance(pc), Entrance::Due(_) | Entrance::Open(_));
            let stop = if is_entrance && std::mem::take(&mut may_enter) {
                self.stay(machine, program)?
            } else if machine.native.watch > 0 {
                machine.native.watch -= 1;
                let (stop, is_at_start) = self.profile.step(machine, program)?;
                let pc = machine.thread.pc;
                let is_familiar = is_at_start && self.profile.passes(pc) >= self.policy.eager_after;
                if is_familiar && self.entrance(pc) == Entrance::None {
                    self.set_entrance(machine, pc, Entrance::Due(None));
                }
                may_enter = true;
                stop
            } else if is_entrance || !has_moved {
                may_enter = true;
                machine.step(program)?
            } else {
                return Ok(None);
            };
            has_moved = true;
            if stop.is_some() {
                return Ok(stop);
            }
        }
    }

    fn sample(&mut self, machine: &mut Machine, code: &Code, weight: u32) {
        let sampled = self.starts.entry(machine.thread.pc).or_default();
        sampled.samples = sampled.samples.wrapping_add(1);
        let mut is_worth_watching =
            sampled.samples < policy::FRUITLESS_SAMPLES || sampled.samples.is_multiple_of(policy::FRUITLESS_SAMPLES);
        if let Some(pc) = self.outermost_recurring(machine, code) {
            let size = self.profile.size(self.root_at(code, pc).span(code));
            let start = self.starts.entry(pc).or_default();
            start.heat += weight;
            is_worth_watching = start.heat < self.policy.heat_before_compiling(size);
            if !is_worth_watching {
                self.set_entrance(machine, pc, Entrance::Due(None));
            }
        }
        if is_worth_watching {
            self.profile.note_loop(code, machine.thread.pc);
            machine.native.watch_through(self.root_at(code, machine.thread.pc).span(code), policy::WATCH_AFTER_SAMPLE);
        }
    }

    /// Of the loops and defs around the running instruction, the outermost in the first run of those that have been
    /// seen to start again and have no entrance.
    fn outermost_recurring(&self, machine: &Machine, code: &Code) -> Option<usize> {
        let around = |(_, pc)| self.profile.loops_around(pc).into_iter().chain([code.function_at(pc).entry as usize]);
        let is_candidate = |&pc: &usize| self.profile.passes(pc) >= 2 && self.entrance(pc) == Entrance::None;
        let starts = machine.thread.frames().take(1 + policy::CALLERS).flat_map(around);
        starts.skip_while(|pc| !is_candidate(pc)).take_while(is_candidate).last()
    }

    fn root_at(&self, code: &Code, pc: usize) -> Root {
        match self.profile.loop_at(pc) {
            Some(span) => Root::Loop { span, inputs: Vec::new() },
            None => Root::Doorway { function: code.function_number_at(pc) },
        }
    }

    /// Compiles the unit behind the entrance where the interpreter is.
    fn open(&mut self, machine: &mut Machine, code: &Code, known: Option<usize>) {
        let pc = machine.thread.pc;
        if !translate::suits(code, code.function_number_at(pc)) {
            return self.set_entrance(machine, pc, Entrance::Closed);
        }
        let mut root = self.root_at(code, pc);
        if let Root::Loop { span, inputs } = &mut root {
            *inputs = translate::inputs_of_loop(code, &self.profile, span.clone());
        }
        self.profile.note_arrivals(pc, root.inputs(code).into_iter(), &machine.frame());
        let id = known.unwrap_or_else(|| self.units.add(root.clone()));
        self.units.0[id].root = root;
        self.set_entrance(machine, pc, Entrance::Open(id));
        self.compile(machine, id);
    }

    fn compile(&mut self, machine: &mut Machine, id: usize) {
        let compiled = self.compiler.take().map_or_else(Compiler::new, Ok).and_then(|compiler| {
            let (compiler, fails_guards) = (self.compiler.insert(compiler), self.policy.fail_every.is_some());
            compiler.compile(id, &mut self.units, &mut self.profile, machine, self.context, fails_guards)
        });
        if let Ok(units) = compiled {
            self.work.compiled += units as u64;
        } else {
            for pc in Vec::from_iter(self.starts.keys().copied()) {
                self.set_entrance(machine, pc, Entrance::Closed);
            }
            (machine.native.policy, machine.native.watch) = (None, 0);
        }
    }

    /// A guard of this unit failed at `pc`. Once that has cost about as much as compiling, it is compiled again.
    fn note_miss(&mut self, machine: &mut Machine, code: &Code, id: usize, pc: usize) {
        self.work.misses += 1;
        machine.native.watch_through(self.units.0[id].root.span(code), policy::WATCH_AFTER_MISS);
        let (site, unit) = (self.profile.site_mut(pc), &mut self.units.0[id]);
        (site.misses, unit.misses) = (site.misses.saturating_add(1), unit.misses.saturating_add(1));
        if unit.generation == policy::MAX_GENERATION
            || unit.misses < self.policy.misses_before_recompiling(unit.sites.len(), unit.generation)
        {
            return;
        }
        unit.generation += 1;
        for &pc in &unit.sites {
            let site = self.profile.site_mut(pc);
            site.is_wary |= site.misses >= policy::MISSES_FOR_WARINESS && !site.has_news;
        }
        match unit.root {
            Root::Function { .. } => self.compile(machine, id),
            _ => {
                let start = unit.root.span(code).start;
                self.set_entrance(machine, start, Entrance::Due(Some(id)));
            }
        }
    }
}

impl Drop for Tiering {
    fn drop(&mut self) {
        // SAFETY: it came from a box, and no native code runs any more.
        drop(unsafe { Box::from_raw(self.context) });
    }
}
