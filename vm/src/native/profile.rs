//! What the interpreter saw while it was watched. Native code is compiled for that, and guards against the rest.

use std::ops::Range;

use smallvec::SmallVec;

use super::kind::Seen;
use crate::code::{Code, Instruction, Reg, Src};
use crate::fault::Result;
use crate::frame::Frame;
use crate::machine::{Machine, Stop};
use crate::methods::Builtin;
use crate::value::Value;
use crate::{Program, ops};

/// The most instructions in a loop or def that is compiled.
pub const MAX_SPAN: usize = 4096;

/// What some registers or constants have held.
pub struct Sightings<Place>(SmallVec<(Place, Seen), 2>);

impl<Place> Default for Sightings<Place> {
    fn default() -> Self {
        Sightings(SmallVec::new())
    }
}

impl<Place: Copy + PartialEq> Sightings<Place> {
    pub fn get(&self, place: Place) -> Option<&Seen> {
        self.0.iter().find(|(own, _)| *own == place).map(|(_, seen)| seen)
    }

    fn add(&mut self, place: Place, value: &Value) -> bool {
        let at = self.0.iter().position(|(own, _)| *own == place).unwrap_or_else(|| {
            self.0.push((place, Seen::default()));
            self.0.len() - 1
        });
        self.0[at].1.add(value)
    }
}

/// One instruction.
#[derive(Default)]
pub struct Site {
    pub passes: u32,
    /// Literals aside.
    pub operands: Sightings<Src>,
    /// Of the registers that it writes or updates.
    pub results: Sightings<Reg>,
    /// What lay at each step of its path into a container.
    pub parts: Vec<Seen>,
    /// The path led nowhere.
    pub absent: bool,
    /// A container on the path could not simply be changed in place.
    pub detour: bool,
    /// At the start of a loop or def, what the registers held.
    pub arrivals: Sightings<Reg>,
    /// Something new was seen since the site was last compiled.
    pub has_news: bool,
    pub misses: u32,
    /// Its guards fail for a reason that the profile does not show, so a failure takes the general path.
    pub is_wary: bool,
}

pub struct Profile {
    sites: Vec<Option<Box<Site>>>,
    /// By where a backward jump went: the loop that starts there, which is empty if it is none.
    loops: Vec<Range<usize>>,
}

impl Profile {
    pub fn new(code: &Code) -> Profile {
        Profile { sites: std::iter::repeat_with(|| None).take(code.instructions.len()).collect(), loops: Vec::new() }
    }

    /// `None` if the instruction was never seen to run.
    pub fn site(&self, pc: usize) -> Option<&Site> {
        self.sites[pc].as_deref().filter(|site| site.passes > 0)
    }

    pub fn site_mut(&mut self, pc: usize) -> &mut Site {
        self.sites[pc].get_or_insert_default()
    }

    pub fn arrivals(&self, pc: usize, reg: Reg) -> Option<&Seen> {
        self.sites[pc].as_ref()?.arrivals.get(reg)
    }

    pub fn passes(&self, pc: usize) -> u32 {
        self.site(pc).map_or(0, |site| site.passes)
    }

    /// How many of these instructions were seen to run.
    pub fn size(&self, span: Range<usize>) -> usize {
        span.take(MAX_SPAN).filter(|&pc| self.site(pc).is_some()).count()
    }

    pub fn loop_at(&self, start: usize) -> Option<Range<usize>> {
        self.loops.iter().find(|span| span.start == start && !span.is_empty()).cloned()
    }

    /// The starts of the loops around an instruction, innermost first.
    pub fn loops_around(&self, pc: usize) -> Vec<usize> {
        let mut starts = Vec::from_iter(self.loops.iter().filter(|span| span.contains(&pc)).map(|span| span.start));
        starts.sort_unstable_by(|a, b| b.cmp(a));
        starts
    }

    /// Runs one instruction and notes what it does. Also says whether it led to the start of a loop or def.
    pub fn step(&mut self, machine: &mut Machine, program: &Program) -> Result<(Option<Stop>, bool)> {
        let (code, pc, depth) = (&program.code, machine.thread.pc, machine.thread.depth);
        self.note_operands(code, pc, &machine.frame());
        let stop = machine.step(program)?;
        if !matches!(stop, None | Some(Stop::Paused)) {
            return Ok((stop, false));
        }
        let (now, depth_now, frame) = (machine.thread.pc, machine.thread.depth, machine.frame());
        let mut is_at_start = false;
        match code.instructions[pc] {
            Instruction::Call { function, .. } if depth_now > depth => {
                self.note_arrivals(now, (0..code.function(function).params as usize).map(Reg::new), &frame);
                is_at_start = true;
            }
            Instruction::Return { .. } => self.note_results(code, now - 1, &frame),
            // It raised.
            _ if depth_now != depth || !code.successors(pc).contains(&now) => {}
            Instruction::EachNext { .. } if now == pc + 1 => {}
            _ => {
                self.note_results(code, pc, &frame);
                is_at_start = now <= pc && self.note_loop(code, now);
            }
        }
        Ok((stop, is_at_start))
    }

    fn note_operands(&mut self, code: &Code, pc: usize, frame: &Frame) {
        let (site, instruction) = (self.site_mut(pc), code.instructions[pc]);
        site.has_news |= site.passes == 0;
        site.passes = site.passes.saturating_add(1);
        code.for_each_source(instruction, |src| {
            site.has_news |= src.constant().is_none_or(|id| code.varies(id)) && site.operands.add(src, frame.get(src));
        });
        let list = |list| code.runs.list(list);
        match instruction {
            Instruction::Index { container, key, .. } | Instruction::JumpUnlessHas { container, key, .. } => {
                site.note_path(frame, container, &[key], None);
            }
            Instruction::Store { root, path, value } => {
                site.note_path(frame, root.into(), list(path), Some(frame.get(value)));
            }
            Instruction::Detach { root, path, .. } => {
                site.note_path(frame, root.into(), list(path), Some(&Value::NULL))
            }
            Instruction::Vacate { container, key, .. } => {
                site.note_path(frame, container.into(), &[key], Some(&Value::NULL));
            }
            Instruction::Pure { method, args, .. } => match (Builtin::Pure(method).name(), list(args)) {
                ("core.get", &[container, key, _]) => site.note_path(frame, container, &[key], None),
                ("core.set", &[root, key, value]) => site.note_path(frame, root, &[key], Some(frame.get(value))),
                _ => {}
            },
            _ => {}
        }
    }

    pub fn note_results(&mut self, code: &Code, pc: usize, frame: &Frame) {
        let (site, instruction) = (self.site_mut(pc), code.instructions[pc]);
        for reg in instruction.destination().into_iter().chain(instruction.updated()) {
            site.has_news |= site.results.add(reg, frame.get(reg.into()));
        }
    }

    pub fn note_arrivals(&mut self, pc: usize, registers: impl Iterator<Item = Reg>, frame: &Frame) {
        let site = self.site_mut(pc);
        registers.for_each(|reg| site.has_news |= site.arrivals.add(reg, frame.get(reg.into())));
    }

    /// Says whether a loop starts here. A handler jumps back too, but nothing leads from there to the handler.
    pub fn note_loop(&mut self, code: &Code, start: usize) -> bool {
        if let Some(known) = self.loops.iter().find(|span| span.start == start) {
            return !known.is_empty();
        }
        let (mut is_reached, mut end) = (vec![false; MAX_SPAN], start);
        is_reached[0] = true;
        for pc in (start..code.instructions.len()).take(MAX_SPAN) {
            for next in if is_reached[pc - start] { code.successors(pc) } else { SmallVec::new() } {
                end = if next == start { pc + 1 } else { end };
                is_reached.get_mut(next.wrapping_sub(start)).into_iter().for_each(|is_reached| *is_reached = true);
            }
        }
        self.loops.push(start..end);
        end > start
    }
}

impl Site {
    /// `stored` is what goes at the end of the path, if anything does.
    fn note_path(&mut self, frame: &Frame, root: Src, keys: &[Src], stored: Option<&Value>) {
        self.parts.resize_with(keys.len(), Seen::default);
        let (mut place, mut is_shared, mut is_stamped) = (frame.get(root), false, false);
        for (&key, part) in keys.iter().zip(&mut self.parts) {
            is_shared |= place.is_shared();
            is_stamped |= place.stamp() != 0;
            let Some(child) = ops::find(place, [frame.index(key)].into_iter()) else {
                self.has_news |= place.as_str().is_none() && !std::mem::replace(&mut self.absent, true);
                return;
            };
            self.has_news |= part.add(child);
            place = child;
        }
        if stored.is_some_and(|stored| is_shared || (is_stamped && !ops::keeps_types(place, stored))) {
            self.has_news |= !std::mem::replace(&mut self.detour, true);
        }
    }
}
