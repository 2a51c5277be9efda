//! Arithmetic. Bounds on ints decide which checks for overflow and sign are needed.

use cranelift_codegen::ir::condcodes::IntCC;
use cranelift_codegen::ir::types::{F64, I32, I64};
use cranelift_codegen::ir::{InstBuilder, Value};

use super::Translator;
use super::ir::Word;
use super::state::{Fact, Val};
use crate::code::{Arithmetic, Reg, Src};
use crate::native::kind::{Bounds, Kind, tags};
use crate::ops::{EXACT_IN_FLOAT, reciprocal};

/// The ints that are the same number as a float.
pub const EXACT: Kind = Kind::int(-(EXACT_IN_FLOAT as i64), EXACT_IN_FLOAT as i64);

const NOT_NEGATIVE: Kind = Kind::int(0, i64::MAX);
const POSITIVE: Kind = Kind::int(1, i64::MAX);

/// The least and greatest result of `+`, `-` or `*`.
fn extremes(op: Arithmetic, a: Bounds, b: Bounds) -> (i128, i128) {
    let corners = [(a.low, b.low), (a.low, b.high), (a.high, b.low), (a.high, b.high)].map(|(a, b)| match op {
        Arithmetic::Add => i128::from(a) + i128::from(b),
        Arithmetic::Sub => i128::from(a) - i128::from(b),
        _ => i128::from(a) * i128::from(b),
    });
    corners.into_iter().fold((i128::MAX, i128::MIN), |(low, high), corner| (low.min(corner), high.max(corner)))
}

impl Translator<'_, '_> {
    /// Each pairing of int and float that two operands were seen in.
    pub(super) fn number_pairs(&self, a: Src, b: Src) -> Vec<(Kind, Kind)> {
        let kinds = |src| tags::each(self.likely(src).tags & tags::NUMBER).map(Kind::tagged);
        kinds(a).flat_map(|a| kinds(b).map(move |b| (a, b))).collect()
    }

    pub(super) fn arithmetic(&mut self, op: Arithmetic, dst: Reg, a: Src, b: Src) {
        let is_floored = matches!(op, Arithmetic::FloorDiv | Arithmetic::Mod);
        let (left, right) = (self.likely(a), self.likely(b));
        if op == Arithmetic::Add && right.may_be(tags::SHORT) {
            return self.concatenate(dst, a, b);
        }
        let mut pairs = self.number_pairs(a, b);
        let count = pairs.len();
        pairs.retain(|&pair| !is_floored || pair == (Kind::INT, Kind::INT));
        let is_covered = pairs.len() == count
            && left.join(right).join(self.result_seen(dst)).is(tags::NUMBER)
            && (!is_floored || right.bounds.low > 0);
        self.cases(pairs, !is_covered, |t, (a_kind, b_kind)| {
            let result = match (a_kind, b_kind) {
                (Kind::INT, Kind::INT) if is_floored => {
                    let dividend = t.operand(a, if left.bounds.low >= 0 { NOT_NEGATIVE } else { Kind::INT });
                    let divisor = t.operand(b, POSITIVE);
                    t.on_ints(op, dividend, divisor)
                }
                (Kind::INT, Kind::INT) if op != Arithmetic::Div => {
                    let (a, b) = (t.operand(a, Kind::INT), t.operand(b, Kind::INT));
                    t.on_ints(op, a, b)
                }
                _ => {
                    let (a_kind, b_kind) =
                        if (a_kind, b_kind) == (Kind::INT, Kind::INT) { (EXACT, EXACT) } else { (a_kind, b_kind) };
                    let (a, b) = (t.float_operand(a, a_kind), t.float_operand(b, b_kind));
                    t.on_floats(op, a, b)
                }
            };
            t.finish(dst, result);
        });
    }

    /// An int or a float, as the nearest float.
    pub(super) fn float_operand(&mut self, src: Src, kind: Kind) -> Value {
        match self.operand(src, kind).bits {
            bits if kind == Kind::FLOAT => self.ir.float(bits),
            Word::Known(int) => self.ir.ins().f64const(int as i64 as f64),
            bits => {
                let int = self.ir.int(bits);
                self.ir.ins().fcvt_from_sint(F64, int)
            }
        }
    }

    fn on_floats(&mut self, op: Arithmetic, a: Value, b: Value) -> Val {
        let result = match op {
            Arithmetic::Add => self.ir.ins().fadd(a, b),
            Arithmetic::Sub => self.ir.ins().fsub(a, b),
            Arithmetic::Mul => self.ir.ins().fmul(a, b),
            _ => self.ir.ins().fdiv(a, b),
        };
        // An infinite divisor leaves no trace.
        self.unchecked_float(result, &[a, if op == Arithmetic::Div { a } else { b }])
    }

    /// Anything but `/`. A divisor is positive.
    pub(super) fn on_ints(&mut self, op: Arithmetic, a: Val, b: Val) -> Val {
        let fact = Fact::Result(op, a.bits, b.bits);
        let result = self.state.recall(fact).unwrap_or_else(|| match op {
            Arithmetic::FloorDiv => {
                let bounds = match b.bits {
                    Word::Known(divisor @ 1..) if let Ok(divisor) = i64::try_from(divisor) => {
                        Bounds::new(a.bounds.low.div_euclid(divisor), a.bounds.high.div_euclid(divisor))
                    }
                    _ => a.bounds.join(Bounds::new(-i64::from(a.bounds.low < 0), 0)),
                };
                Val::int(self.quotient(a, b), bounds)
            }
            Arithmetic::Mod => {
                let high =
                    b.bounds.high.saturating_sub(1).min(if a.bounds.low >= 0 { a.bounds.high } else { i64::MAX });
                Val::int(self.remainder(a, b), Bounds::new(0, high))
            }
            _ => self.checked(op, a, b),
        });
        self.state.learn(fact, result);
        result
    }

    fn checked(&mut self, op: Arithmetic, a: Val, b: Val) -> Val {
        let (low, high) = extremes(op, a.bounds, b.bounds);
        let (may_sink, may_soar) = (low < i64::MIN.into(), high > i64::MAX.into());
        let clamp = |int: i128| int.clamp(i64::MIN.into(), i64::MAX.into()) as i64;
        let (a, b) = if op == Arithmetic::Add && a.bounds.low >= 0 && b.bounds.low < 0 { (b, a) } else { (a, b) };
        // Adding what has a known sign overflows exactly if the result lies on the wrong side: one fused comparison.
        let is_one_sided = op != Arithmetic::Mul && (b.bounds.low >= 0 || b.bounds.high <= 0);
        let result = if is_one_sided || !(may_sink || may_soar) {
            let result = match op {
                Arithmetic::Add => self.ir.add(a.bits, b.bits),
                Arithmetic::Sub => self.ir.sub(a.bits, b.bits),
                _ => self.ir.mul(a.bits, b.bits),
            };
            if may_sink || may_soar {
                let side = if may_soar { IntCC::SignedGreaterThanOrEqual } else { IntCC::SignedLessThanOrEqual };
                let fits = self.ir.compare(side, result, a.bits);
                self.guard(fits);
            }
            result
        } else {
            let (a, b) = (self.ir.int(a.bits), self.ir.int(b.bits));
            let (result, overflows) = match op {
                Arithmetic::Add => self.ir.ins().sadd_overflow(a, b),
                Arithmetic::Sub => self.ir.ins().ssub_overflow(a, b),
                _ => self.ir.ins().smul_overflow(a, b),
            };
            let fits = self.ir.not(overflows.into());
            self.guard(fits);
            result.into()
        };
        Val::int(result, Bounds::new(clamp(low), clamp(high)))
    }

    fn quotient(&mut self, a: Val, b: Val) -> Word {
        if let Word::Known(divisor) = b.bits
            && divisor.is_power_of_two()
        {
            return self.ir.sar(a.bits, u64::from(divisor.ilog2()));
        }
        if a.bounds.low >= 0 {
            return self.unsigned_quotient(a.bits, a.bounds.high, b);
        }
        // Flipping the bits of a negative dividend, and then of the quotient, rounds down.
        let sign = self.ir.sar(a.bits, 63u64);
        let flipped = self.ir.xor(a.bits, sign);
        let quotient = self.unsigned_quotient(flipped, a.bounds.high.max(!a.bounds.low), b);
        self.ir.xor(quotient, sign)
    }

    fn unsigned_quotient(&mut self, dividend: Word, at_most: i64, divisor: Val) -> Word {
        let are_small = at_most.max(divisor.bounds.high) <= Bounds::SMALL;
        match divisor.bits {
            // As `reciprocal`, for 31 bits, where the whole product fits a word.
            Word::Known(divisor @ 2..) if are_small && divisor <= Bounds::SMALL as u64 => {
                let shift = 31 + u64::from(divisor.next_power_of_two().ilog2());
                let product = self.ir.mul(dividend, (1u64 << shift).div_ceil(divisor));
                self.ir.shr(product, shift)
            }
            Word::Known(divisor @ 2..0x8000_0000_0000_0000) => {
                let (multiplier, shift) = reciprocal(divisor);
                let high = self.ir.mul_high(dividend, multiplier);
                self.ir.shr(high, u64::from(shift))
            }
            divisor => {
                let ty = if are_small { I32 } else { I64 };
                let (dividend, divisor) = (self.ir.typed(ty, dividend), self.ir.typed(ty, divisor));
                let quotient = self.ir.ins().udiv(dividend, divisor);
                self.ir.int(quotient).into()
            }
        }
    }

    fn remainder(&mut self, a: Val, b: Val) -> Word {
        match b.bits {
            Word::Known(divisor) if divisor.is_power_of_two() => self.ir.and(a.bits, divisor - 1),
            Word::Ssa(_) if a.bounds.low >= 0 => {
                let ty = if a.bounds.high.max(b.bounds.high) <= Bounds::SMALL { I32 } else { I64 };
                let (dividend, divisor) = (self.ir.typed(ty, a.bits), self.ir.typed(ty, b.bits));
                let remainder = self.ir.ins().urem(dividend, divisor);
                self.ir.int(remainder).into()
            }
            _ => {
                let quotient = self.on_ints(Arithmetic::FloorDiv, a, b);
                let multiple = self.ir.mul(quotient.bits, b.bits);
                self.ir.sub(a.bits, multiple)
            }
        }
    }

    pub(super) fn negate(&mut self, dst: Reg, src: Src) {
        let likely = self.likely(src);
        let is_covered = likely.join(self.result_seen(dst)).is(tags::NUMBER);
        self.cases(tags::each(likely.tags & tags::NUMBER), !is_covered, |t, tag| {
            let result = if tag == tags::INT {
                let int = t.operand(src, Kind::INT);
                t.on_ints(Arithmetic::Sub, Val::int(0u64.into(), Bounds::ALL), int)
            } else {
                let float = t.float_operand(src, Kind::FLOAT);
                Val::float(t.ir.ins().fneg(float))
            };
            t.finish(dst, result);
        });
    }
}
