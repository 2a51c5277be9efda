//! Bytecode and its profile, to Cranelift's IR.
//!
//! The translator walks the instructions that were seen to run, with a [`State`] that says where each live register is
//! and what is known of it. It assumes the best of each loop, and walks again for as long as that proves wrong.
//!
//! An instruction is translated as one or more *cases*, each for some kinds of operand. The rules for a case:
//! - All its guards come before it changes a register or memory. A failed guard goes on to the next case, then to the
//!   general path if the site needs it, and otherwise leaves for the interpreter.
//! - It takes the same steps as the general path, and leaves the same counts and stamps wherever they could be seen.
//! - It ends by going to a successor: `done`, `finish`, `branch` or `goto`.

mod access;
mod build;
mod calls;
mod checks;
mod comparisons;
mod exits;
mod flow;
mod general;
mod ir;
mod loops;
mod meetings;
mod methods;
mod numbers;
mod order;
mod ownership;
mod roots;
mod state;
mod stores;
mod text;

use std::ops::Range;

use cranelift_codegen::ir::{Block, Function};
use cranelift_codegen::isa::CallConv;
use foldhash::HashMap;

pub use calls::MAX_INLINE_DEPTH;
pub use roots::inputs_of_loop;

use super::kind::{Kind, Seen};
use super::profile::{MAX_SPAN, Profile, Site};
use super::runtime::Context;
use super::units::{Root, Tables, Units};
use crate::code::{Code, ConstId, Instruction, Reg, Src};
use crate::conform::Checker;
use crate::value::Value;
use exits::PendingExit;
use flow::Scope;
use ir::Ir;
use meetings::Lessons;
use state::{State, Val};

/// A unit that takes more walks or more IR than this is made to leave at once instead.
const MAX_WALKS: usize = 24;
const MAX_IR: usize = 60_000;

/// The run, as the translator reads it.
pub struct Sources<'a> {
    pub code: &'a Code,
    pub constants: &'a [Value],
    pub defined: &'a [bool],
    pub fixed: &'a [bool],
    pub is_reused: bool,
    pub checker: &'a mut Checker,
    pub profile: &'a Profile,
    pub units: &'a mut Units,
    pub context: *mut Context,
    pub host_convention: CallConv,
    pub fails_guards: bool,
}

pub struct Translated {
    pub tables: Tables,
    pub sites: Vec<usize>,
    pub callees: Vec<usize>,
}

/// A function that is too large for its registers' lives to be tracked exactly stays in the interpreter.
pub fn suits(code: &Code, function: usize) -> bool {
    let sweeps = |pc| if let Instruction::Return { sweep, .. } = code.instructions[pc] { Some(sweep) } else { None };
    code.extent(function).rev().find_map(sweeps) != Some(true)
}

pub fn translate(unit: usize, mut run: Sources, function: &mut Function) -> Translated {
    let (root, mut lessons) = (run.units.0[unit].root.clone(), Lessons::default());
    let mut walks_left = MAX_WALKS;
    loop {
        function.clear();
        let mut translator = Translator {
            ir: Ir::new(function),
            code: run.code,
            profile: run.profile,
            run: &mut run,
            unit,
            lessons: &mut lessons,
            must_walk_again: false,
            gives_up: walks_left == 0,
            returns_to_native: matches!(root, Root::Function { .. }),
            state: State::new(),
            pc: 0,
            scopes: Vec::new(),
            next_case: None,
            inputs: Vec::new(),
            varying: Vec::new(),
            exits: Vec::new(),
            miss_blocks: HashMap::default(),
            sites: Vec::new(),
            callees: Vec::new(),
        };
        translator.root(&root);
        let words_to_spill: usize = translator.exits.iter().map(PendingExit::words_to_spill).sum();
        if translator.ir.size() + words_to_spill > MAX_IR && walks_left > 0 {
            walks_left = 0;
        } else if translator.must_walk_again {
            walks_left -= 1;
        } else {
            let tables = translator.emit_exits();
            return Translated { tables, sites: translator.sites, callees: translator.callees };
        }
    }
}

struct Translator<'t, 'a> {
    ir: Ir<'t>,
    code: &'a Code,
    profile: &'a Profile,
    run: &'t mut Sources<'a>,
    unit: usize,
    lessons: &'t mut Lessons,
    must_walk_again: bool,
    gives_up: bool,
    returns_to_native: bool,
    state: State,
    pc: usize,
    /// The unit's own code, and then each call that is being inlined.
    scopes: Vec<Scope>,
    /// Where a failed guard goes, if not to an exit, and whether any does.
    next_case: Option<(Block, bool)>,
    /// The registers that were read from the interpreter's frame, as they arrived.
    inputs: Vec<(Reg, Val)>,
    /// The constants that are not fixed, as they were read on the way in.
    varying: Vec<(ConstId, Val)>,
    exits: Vec<PendingExit>,
    miss_blocks: HashMap<(usize, u64), Block>,
    sites: Vec<usize>,
    callees: Vec<usize>,
}

impl<'a> Translator<'_, 'a> {
    fn instruction(&mut self) {
        use Instruction as I;
        self.sites.push(self.pc);
        self.age_checkpoint();
        let list = |list| self.code.runs.list(list);
        match self.code.instructions[self.pc] {
            I::Move { dst, src } => {
                self.pass(src, self.var(dst));
                self.next();
            }
            I::Drop { dead } => {
                self.discard(self.var(dead));
                self.next();
            }
            I::Force { constant, .. } => self.force(constant),

            I::Arithmetic { op, dst, a, b } => self.arithmetic(op, dst, a, b),
            I::Negate { dst, src } => self.negate(dst, src),
            I::Compare { op, dst, a, b } => self.comparison(op, a, b, |t, holds| t.finish_bool(dst, holds)),
            I::Not { dst, src } => self.truth(src, |t, is_true| {
                let is_false = t.ir.not(is_true);
                t.finish_bool(dst, is_false);
            }),

            I::NewArray { dst, items } => self.new_array(dst, list(items)),
            I::NewArrayFor { dst, source } => self.new_array_for(dst, source),
            I::NewObject { dst, entries } => self.new_record(dst, list(entries)),
            I::Index { dst, container, key, lenient } => self.index(dst, container, key, lenient),
            I::Store { root, path, value } => self.store(root, list(path), value),
            I::Detach { dst, root, path } => self.detach(dst, root, list(path)),
            I::Vacate { container, key, part } => self.vacate(container, key, part),

            I::Jump { to } => self.goto(to.index()),
            I::JumpIf { when, cond, to } => self.truth(cond, |t, is_true| {
                let jumps = if when { is_true } else { t.ir.not(is_true) };
                t.branch(jumps, to);
            }),
            I::JumpIfCompare { op, a, b, to } => self.jump_if_compare(op, a, b, to),
            I::JumpUnlessHas { container, key, to } => self.has(container, key, |t, has| {
                let lacks = t.ir.not(has);
                t.branch(lacks, to);
            }),
            I::JumpUnlessFits { value, ty, to } => self.check_type(value, ty, Some(to)),
            I::Switch { on, cases, to } => self.switch(on, cases, self.code.runs.targets(to)),

            I::RangeStart { counter, bounds, done } => self.range(counter, list(bounds), done, false),
            I::RangeNext { counter, bounds, body } => self.range(counter, list(bounds), body, true),
            I::EachNext { item, position, items, body } => self.each_next(item, position, items, body),

            I::ExpectArray { value } => self.expect_array(value, None),
            I::ExpectLength { value, length } => self.expect_array(value, Some(length.index())),
            I::ExpectType { value, ty, .. } => self.check_type(value, ty, None),

            I::Call { dst, function, args } => self.call(dst, function.index(), list(args)),
            I::Pure { dst, method, args, spread: false } => self.method(dst, method, list(args)),
            I::Return { value, .. } => self.give_back(value),

            I::Template { .. }
            | I::Group { .. }
            | I::Tally { .. }
            | I::Sort { .. }
            | I::ExpectArgs { .. }
            | I::Pure { .. } => self.general(),
            _ => self.hand_over(),
        }
    }

    /// Tries each case in turn. `falls_back` says that they do not cover all that was seen.
    fn cases<T>(&mut self, cases: impl IntoIterator<Item = T>, falls_back: bool, mut case: impl FnMut(&mut Self, T)) {
        let (mut cases, pc) = (cases.into_iter().peekable(), self.pc);
        let falls_back = falls_back || self.site().is_wary || cases.peek().is_none();
        while let Some(this) = cases.next() {
            if cases.peek().is_none() && !falls_back {
                return case(self, this);
            }
            let (before, otherwise) = (self.state.clone(), self.ir.block(cases.peek().is_none()));
            self.next_case = Some((otherwise, false));
            case(self, this);
            if self.next_case.take().is_none_or(|(_, may_fail)| !may_fail) {
                return;
            }
            self.ir.enter(otherwise);
            (self.state, self.pc) = (before, pc);
        }
        self.general();
    }

    /// The one case of an instruction, if it applies.
    fn case(&mut self, applies: bool, falls_back: bool, mut case: impl FnMut(&mut Self)) {
        self.cases(applies.then_some(()), falls_back, |t, ()| case(t));
    }

    fn site(&self) -> &'a Site {
        self.profile.site(self.pc).expect("only what was seen to run is translated")
    }

    fn seen(&self, src: Src) -> Option<&'a Seen> {
        self.site().operands.get(src).filter(|_| self.fixed(src).is_none())
    }

    /// What an operand was seen to be, as far as it still can be.
    fn likely(&self, src: Src) -> Kind {
        let known = self.get(src).kind();
        match self.seen(src).map(|seen| seen.kind).filter(|seen| seen.may_be(known.tags)) {
            Some(seen) => {
                let tags = seen.tags & known.tags;
                let head = known.head.or(seen.head).or(Kind::tagged(tags).head);
                Kind { tags, head, bounds: seen.bounds.meet(known.bounds) }
            }
            None => known,
        }
    }

    /// What the instruction was seen to put in a register.
    fn result_seen(&self, reg: Reg) -> Kind {
        self.site().results.get(reg).map_or(Kind::NONE, |seen| seen.kind)
    }

    fn expected_result(&self, reg: Reg) -> Kind {
        self.site().results.get(reg).map_or(Kind::ANY, Seen::expected)
    }

    /// The value of a source that will never change.
    fn fixed(&self, src: Src) -> Option<&'a Value> {
        let constants: &'a [Value] = self.run.constants;
        src.constant().filter(|id| self.run.fixed[id.index()]).map(|id| &constants[id.index()])
    }

    fn span_of(&self, function: usize) -> Range<usize> {
        let extent = self.code.extent(function);
        extent.start..extent.end.min(extent.start + MAX_SPAN)
    }
}
