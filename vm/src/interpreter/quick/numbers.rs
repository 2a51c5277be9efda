//! Arithmetic and comparison. In all of these `y` is the two sources, for the handler that takes any operands.

use std::cmp::Ordering;

use super::super::compute;
use super::super::dispatch::{At, Slot, calls_out, handlers};
use crate::code::Src;
use crate::ops::{Arithmetic, Comparison};
use crate::value::{Value, tag};

/// Which operand, if any, is the immediate `x` rather than the register `b` or `c`.
pub(in crate::interpreter) const NO_IMMEDIATE: u8 = 0;
pub(in crate::interpreter) const RIGHT_IMMEDIATE: u8 = 1;
pub(in crate::interpreter) const LEFT_IMMEDIATE: u8 = 2;

/// The bits of both operands, if they have this tag.
#[inline(always)]
unsafe fn operands<const FORM: u8>(at: At, wanted: u64) -> Option<(u64, u64)> {
    // SAFETY: the form says which operands are registers.
    unsafe {
        let slot = at.operands();
        let has_tag = |offset| at.register(offset).head() == wanted;
        if (FORM != LEFT_IMMEDIATE && !has_tag(slot.b)) || (FORM != RIGHT_IMMEDIATE && !has_tag(slot.c)) {
            return None;
        }
        let bits = |offset, form| if FORM == form { slot.x } else { at.register(offset).bits() };
        Some((bits(slot.b, LEFT_IMMEDIATE), bits(slot.c, RIGHT_IMMEDIATE)))
    }
}

#[inline(always)]
fn compare_quickly(op: Comparison, a: &Value, b: &Value) -> Option<bool> {
    match op {
        Comparison::Eq => a.equals_quickly(b),
        Comparison::Ne => a.equals_quickly(b).map(|equal| !equal),
        _ => a.order_quickly(b).map(|order| op.holds(order, Ordering::Equal)),
    }
}

handlers! {
    /// `a` is the result's register.
    fn on_ints<const OP: usize, const FORM: u8>(at) {
        let both = operands::<FORM>(at, tag::INT);
        match both.and_then(|(left, right)| Arithmetic::ALL[OP].on_ints(left as i64, right as i64)) {
            Some(result) => at.finish(at.operands().a, result.into()),
            None => at.pass_to(on_small::<OP>),
        }
    }

    fn on_floats<const OP: usize, const FORM: u8>(at) {
        let both = operands::<FORM>(at, tag::FLOAT);
        match both.map(|(left, right)| Arithmetic::ALL[OP].on_floats(f64::from_bits(left), f64::from_bits(right))) {
            // Only NaN and the infinities fail this, and it needs no constant.
            #[expect(clippy::eq_op)]
            Some(result) if !(result - result).is_nan() => at.finish(at.operands().a, Value::float(result)),
            _ => at.pass_to(on_small::<OP>),
        }
    }

    /// Register `b` by the constant `y`, whose reciprocal is `x` and `c`.
    fn by_constant<const REMAINDER: bool>(at) {
        let slot = at.operands();
        let Some(dividend) = at.register(slot.b).as_int() else { return at.general() };
        // Flipping the bits of a negative dividend, and then of the quotient, rounds down.
        let sign = dividend >> 63;
        let high = ((u128::from((dividend ^ sign) as u64) * u128::from(slot.x)) >> 64) as u64;
        let quotient = high.wrapping_shr(slot.c) as i64 ^ sign;
        at.finish(slot.a, if REMAINDER { dividend.wrapping_sub(quotient.wrapping_mul(slot.y as i64)) } else { quotient }.into())
    }

    fn on_small<const OP: usize>(at) {
        let (left, right) = at.operands().pair();
        let (op, left, right) = (Arithmetic::ALL[OP], at.source(left), at.source(right));
        let joins = op == Arithmetic::Add && left.tag() == tag::SHORT;
        match if joins { left.join_short(right) } else { op.on_small_numbers(left, right) } {
            Some(result) => at.finish(at.operands().a, result),
            None => at.pass_to(on_any::<OP>),
        }
    }

    /// `a` is the jump.
    fn jump_on_ints<const OP: usize, const FORM: u8, const BACK: bool>(at) {
        match operands::<FORM>(at, tag::INT) {
            Some((left, right)) => at.jump_if::<BACK>(Comparison::ALL[OP].holds(left as i64, right as i64), at.operands().a),
            None => at.pass_to(jump_on_any::<OP, BACK>),
        }
    }

    fn jump_on_floats<const OP: usize, const FORM: u8, const BACK: bool>(at) {
        match operands::<FORM>(at, tag::FLOAT).map(|(left, right)| (f64::from_bits(left), f64::from_bits(right))) {
            Some((left, right)) => at.jump_if::<BACK>(Comparison::ALL[OP].holds(left, right), at.operands().a),
            None => at.pass_to(jump_on_any::<OP, BACK>),
        }
    }

    /// Register `b` against a null, bool or short string, whose words are `x` and `y`. Only forwards.
    fn jump_on_same<const EQUAL: bool, const LAST: bool>(at) {
        let slot = at.operands();
        let value = at.register(slot.b);
        if value.head() == slot.x && value.bits() == slot.y {
            return if EQUAL { at.jump::<false>(slot.a) } else { at.next_apart() };
        }
        let then = if EQUAL { at.skip(1) } else { at.moved(slot.a) };
        if LAST { then.run_after_release(at.vacate(slot.b)) } else { then.run() }
    }

    /// Register `b` against the short string that is source `c`. Only forwards.
    fn jump_on_short<const OP: usize>(at) {
        let (slot, value) = (at.operands(), at.register(at.operands().b));
        if value.tag() != tag::SHORT {
            return at.pass_to(jump_on_any::<OP, false>);
        }
        at.jump_if::<false>(Comparison::ALL[OP].holds(value.short_rank(), at.source(slot.c | 2).short_rank()), slot.a)
    }

    fn jump_on_any<const OP: usize, const BACK: bool>(at) {
        let (left, right) = at.operands().pair();
        match compare_quickly(Comparison::ALL[OP], at.source(left), at.source(right)) {
            Some(holds) if !at.owns(left) && !at.owns(right) => at.jump_if::<BACK>(holds, at.operands().a),
            _ => at.general(),
        }
    }

    /// `a` is the result's register.
    fn compare<const OP: usize>(at) {
        let (left, right) = at.operands().pair();
        match compare_quickly(Comparison::ALL[OP], at.source(left), at.source(right)) {
            Some(holds) if !at.owns(left) && !at.owns(right) => at.finish(at.operands().a, holds.into()),
            _ => at.general(),
        }
    }

    /// `a = -b`
    fn negate(at) {
        let value = at.register(at.operands().b);
        match (value.as_int().and_then(i64::checked_neg), value.as_float()) {
            (Some(int), _) => at.finish(at.operands().a, int.into()),
            (_, Some(float)) => at.finish(at.operands().a, Value::float(-float)),
            _ => at.general(),
        }
    }
}

calls_out! {
    fn on_any<const OP: usize>(at) {
        let (left, right) = at.operands().pair();
        let (mut frame, left, right) = (at.as_frame(), Src::from_bits(left), Src::from_bits(right));
        let result = compute::arithmetic(&mut frame, Arithmetic::ALL[OP], left, right)?;
        frame.release(left);
        frame.release(right);
        at.set(at.operands().a, result);
        Ok(())
    }
}
