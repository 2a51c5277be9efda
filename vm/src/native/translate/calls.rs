//! Calls of defs: inlined, or straight to another unit.

use cranelift_codegen::ir::condcodes::IntCC;
use cranelift_codegen::ir::types::I64;
use cranelift_codegen::ir::{InstBuilder, Type};
use cranelift_codegen::isa::CallConv;

use super::exits::Done;
use super::flow::Scope;
use super::ir::Word;
use super::state::{Hold, Val, Var, type_of_bits};
use super::{Translator, suits};
use crate::code::{Instruction, Reg, Src};
use crate::native::exit::LEFT;
use crate::native::kind::{Kind, tags};
use crate::native::units::Param;

pub const MAX_INLINE_DEPTH: usize = 4;

/// In instructions that were seen to run.
const MAX_INLINED: usize = 64;
const MAX_INLINED_IN_ITSELF: usize = 16;
const MAX_UNIT_WITH_INLINING: usize = 320;

/// A unit takes the fuel, the room and its arguments. It gives the words of its result and the fuel.
pub const NATIVE: CallConv = CallConv::Tail;
pub const RESULTS: [Type; 3] = [I64; 3];

/// How the head and the bits of an argument are passed, where they are not known.
pub fn words_of(kind: Kind) -> [Option<Type>; 2] {
    [kind.head.is_none().then_some(I64), (kind.tags != tags::NULL).then(|| type_of_bits(kind))]
}

impl Translator<'_, '_> {
    pub(super) fn call(&mut self, dst: Reg, function: usize, args: &[Src]) {
        if !suits(self.code, function) {
            return self.hand_over();
        }
        if self.is_worth_inlining(function) {
            return self.inline(dst, function, args);
        }
        let result = self.call_unit(function, args, 1);
        let exit = self.new_exit(Done::Called(result));
        self.state.checkpoint = Some((exit, 0));
        // No kind has the head that says that the callee has left, but a test of the tag alone could pass it.
        let expected = self.expected_result(dst);
        if expected.head.is_none() {
            let has_returned = self.ir.compare(IntCC::NotEqual, result.head, LEFT);
            self.guard(has_returned);
        }
        let result = self.narrow(result, expected);
        self.state.set(self.var(dst), result);
        self.next();
    }

    fn is_worth_inlining(&self, function: usize) -> bool {
        let span = self.span_of(function);
        let size = self.profile.size(span.clone());
        let is_within = |scope: &Scope| span.contains(&scope.span.start);
        let is_recursive = span.clone().filter(|&pc| self.profile.site(pc).is_some()).any(|pc| {
            matches!(self.code.instructions[pc], Instruction::Call { function: callee, .. } if callee.index() == function)
        });
        let fits = match self.scopes.iter().filter(|scope| is_within(scope)).count() {
            0 => !is_recursive && size <= MAX_INLINED,
            1 => size <= MAX_INLINED_IN_ITSELF,
            _ => false,
        };
        fits && self.scopes.len() <= MAX_INLINE_DEPTH && self.sites.len() + size <= MAX_UNIT_WITH_INLINING
    }

    fn inline(&mut self, dst: Reg, function: usize, args: &[Src]) {
        let (call, depth) = (self.pc, self.scopes.len());
        args.iter().enumerate().for_each(|(at, &arg)| self.pass(arg, Var { depth, reg: Reg::new(at) }));
        self.count_step();
        self.scopes.push(Scope::new(self.span_of(function), call, Some(dst)));
        self.walk();
        self.pc = call;
        for edge in self.scopes.pop().into_iter().flat_map(|scope| scope.returns) {
            self.resume(edge);
            self.next();
        }
    }

    /// Gives the words that come back, which are a value only if the callee returned.
    pub(super) fn call_unit(&mut self, function: usize, args: &[Src], steps: u64) -> Val {
        let entry = self.code.functions[function].entry as usize;
        let kinds = Vec::from_iter((0..args.len()).map(|at| self.expected_arrival(entry, Reg::new(at))));
        let narrowed = Vec::from_iter(args.iter().zip(&kinds).map(|(&arg, &kind)| self.operand(arg, kind)));
        self.commit();
        for reg in args.iter().filter(|arg| arg.is_last()).filter_map(|arg| arg.register()) {
            self.settle_loans_from(self.var(reg));
        }
        // Lending what the interpreter would have moved would keep it shared for longer, which programs can tell.
        let offer = |(&arg, kind): (&Src, Kind)| {
            let is_given = arg.is_last() && self.get(arg).owns_block();
            Param { kind, is_lent: kind.may_be(tags::COUNTED) && !is_given }
        };
        let offered = args.iter().zip(kinds).map(offer).collect();
        let (callee, params) = self.run.units.version(function, offered);
        self.callees.push(callee);

        let fuel = self.ir.sub(self.state.fuel, steps);
        let room = self.ir.sub(self.state.room, self.scopes.len() as u64 - 1 + steps);
        let mut words = vec![self.ir.int(fuel), self.ir.int(room)];
        for ((&arg, param), val) in args.iter().zip(params).zip(narrowed) {
            if !param.is_lent {
                self.take(arg);
            }
            let passed = words_of(param.kind).into_iter().zip([val.head, val.bits]);
            words.extend(passed.filter_map(|(ty, word)| Some(self.ir.typed(ty?, word))));
        }
        for reg in args.iter().filter(|arg| arg.is_last()).filter_map(|arg| arg.register()) {
            self.state.remove(self.var(reg));
        }
        let address = self.ir.load(I64, Word::address(self.run.units.0[callee].address.as_ptr()), 0);
        let results = self.ir.call(NATIVE, address, &words, &RESULTS);
        self.state.forget_headers();
        self.state.fuel = results[2].into();
        Val::of(Kind::ANY, results[0].into(), results[1].into(), Hold::Owned)
    }

    pub(super) fn give_back(&mut self, value: Src) {
        let depth = self.scopes.len() - 1;
        if let Some(reg) = self.scopes[depth].dst {
            self.pass(value, Var { depth: depth - 1, reg });
            while let Some(&(var, _)) = self.state.registers.iter().find(|(var, _)| var.depth == depth) {
                self.discard(var);
            }
            let edge = self.suspend();
            self.scopes[depth].returns.push(edge);
        } else if self.returns_to_native {
            self.commit();
            let result = self.take(value);
            let words = [result.head, result.bits, self.state.fuel].map(|word| self.ir.int(word));
            self.ir.ins().return_(&words);
        } else {
            self.hand_over();
        }
    }
}
