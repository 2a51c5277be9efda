//! How each sort of unit begins.

use std::ops::Range;

use cranelift_codegen::ir::InstBuilder;
use cranelift_codegen::ir::types::{I8, I64};

use super::Translator;
use super::calls::{NATIVE, RESULTS, words_of};
use super::exits::Done;
use super::flow::Scope;
use super::ir::Word;
use super::meetings::Lesson;
use super::state::{Hold, Val};
use crate::code::{Code, ConstId, Instruction, Reg, Source};
use crate::native::exit::Cause;
use crate::native::kind::{Kind, Seen};
use crate::native::profile::Profile;
use crate::native::units::{Param, Root};
use crate::value::layout;

/// How far to look for a read before taking a register for live, which costs only a guard.
const LIVENESS_EFFORT: usize = 2000;

/// The registers that a loop touches and that hold something at its start.
pub fn inputs_of_loop(code: &Code, profile: &Profile, span: Range<usize>) -> Vec<Reg> {
    let mut touched = Vec::new();
    for pc in span.clone().filter(|&pc| profile.site(pc).is_some()) {
        code.for_each_source(code.instructions[pc], |src| touched.extend(src.register()));
        touched.extend(code.instructions[pc].destination());
    }
    touched.sort_unstable_by_key(|reg| reg.index());
    touched.dedup();
    let dropped = code.instructions[span.clone()].iter().take_while(|first| matches!(first, Instruction::Drop { .. }));
    let is_dropped_first = |reg| dropped.clone().any(|drop| drop.destination() == Some(reg));
    touched.retain(|&reg| is_dropped_first(reg) || code.is_live(span.start, reg, LIVENESS_EFFORT));
    touched
}

impl Translator<'_, '_> {
    pub(super) fn root(&mut self, root: &Root) {
        let span = match *root {
            Root::Loop { ref span, .. } => span.clone(),
            Root::Doorway { function } | Root::Function { function, .. } => self.span_of(function),
        };
        self.pc = span.start;
        self.sites.push(self.pc);
        self.scopes.push(Scope::new(span, 0, None));
        match root {
            Root::Loop { inputs, .. } => {
                self.read_frame(inputs);
                self.walk();
            }
            Root::Doorway { function } => {
                let params = root.inputs(self.code);
                self.read_frame(&params);
                let args = Vec::from_iter(params.into_iter().map(|reg| Source::Last(reg).into()));
                let result = self.call_unit(*function, &args, 0);
                let exit = self.new_exit(Done::Returned(result));
                self.jump_out(exit, Cause::Expected);
            }
            Root::Function { params, .. } => {
                self.receive(params);
                self.walk();
            }
        }
    }

    /// What a register is expected to hold at the start of a loop or def.
    pub(super) fn expected_arrival(&self, start: usize, reg: Reg) -> Kind {
        self.profile.arrivals(start, reg).map_or(Kind::ANY, Seen::expected_with_bounds)
    }

    /// None of them changes during a stay, since `Define` is interpreted. Cranelift drops the loads that are not used.
    fn read_constants(&mut self) {
        for (at, constant) in self.run.constants.iter().enumerate().filter(|&(at, _)| !self.run.fixed[at]) {
            let [head, bits] =
                [layout::HEAD, layout::BITS].map(|word| self.ir.load(I64, Word::address(constant), word));
            self.varying.push((ConstId::new(at), Val::of(Kind::ANY, head, bits, Hold::Lent(None))));
        }
    }

    pub(super) fn force(&mut self, constant: ConstId) {
        if self.run.is_reused || !self.run.defined[constant.index()] {
            let is_defined = self.ir.load(I8, Word::address(&self.run.defined[constant.index()]), 0);
            let is_defined = self.ir.int(is_defined);
            self.leave_unless(is_defined.into(), Cause::Expected);
        }
        self.next();
    }

    fn read_frame(&mut self, inputs: &[Reg]) {
        let params = self.ir.begin(self.run.host_convention, &[I64; 3], &[]);
        let [frame, fuel, room] = [0, 1, 2].map(|at| Word::Ssa(params[at]));
        (self.state.fuel, self.state.room) = (fuel, room);
        self.read_constants();
        let refusal = self.ir.block(true);
        self.next_case = Some((refusal, false));
        let lessons = self.lessons_at(self.past_drops(self.pc)).clone();
        for &reg in inputs {
            let mut kind = self.expected_arrival(self.pc, reg);
            // There is no use in asking more than the loop keeps true.
            if let Some(Lesson::Varies(later, _)) = lessons.registers.get(&self.var(reg)) {
                kind = kind.join(*later);
            }
            let val = self.load(frame, reg.index() as i32 * layout::VALUE, kind, Hold::Owned);
            self.state.set(self.var(reg), val);
            self.inputs.push((reg, val));
        }
        self.next_case = None;
        let body = self.ir.current();
        self.ir.enter(refusal);
        self.ir.ins().return_(&[]);
        self.ir.enter(body);
    }

    fn receive(&mut self, params: &[Param]) {
        let types = params.iter().flat_map(|param| words_of(param.kind).into_iter().flatten());
        let types = Vec::from_iter([I64, I64].into_iter().chain(types));
        let mut words = self.ir.begin(NATIVE, &types, &RESULTS).into_iter().map(Word::Ssa);
        let mut next = |is_passed: bool| if is_passed { words.next() } else { None }.unwrap_or(Word::Known(0));
        (self.state.fuel, self.state.room) = (next(true), next(true));
        self.read_constants();
        for (at, param) in params.iter().enumerate() {
            let [head, bits] = words_of(param.kind).map(|ty| next(ty.is_some()));
            let hold = if param.is_lent { Hold::Lent(None) } else { Hold::Owned };
            self.state.set(self.var(Reg::new(at)), Val::of(param.kind, head, bits, hold));
        }
        let either = self.ir.or(self.state.fuel, self.state.room);
        let may_go_on = self.ir.is_not_negative(either);
        self.leave_unless(may_go_on, Cause::Expected);
    }
}
