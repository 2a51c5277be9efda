//! Arithmetic, bits and folds of numbers.

use std::cmp::Ordering;

use num_bigint::BigInt;
use num_traits::{Pow, Signed, ToPrimitive};

use super::{Args, methods};
use crate::fault::{Kind, Result};
use crate::ops::{Arithmetic, add_to, finite, negate, to_big, to_float};
use crate::text::{described, preview};
use crate::value::{Value, View, heap};

methods! {
    "core.add(a: number|string|array, b: number|string|array) -> number|string|array" "a + b." [Overflow] => add;
    "core.sub(a: number, b: number) -> number" "a - b." [Overflow] => |args| operate(args, Arithmetic::Sub);
    "core.mul(a: number, b: number) -> number" "a * b." [Overflow] => |args| operate(args, Arithmetic::Mul);
    "core.div(a: number, b: number) -> number" "a / b, always a float." [DivideByZero Overflow]
        => |args| operate(args, Arithmetic::Div);
    "core.mod(a: number, b: number) -> number" "a % b, with the sign of b." [DivideByZero]
        => |args| operate(args, Arithmetic::Mod);
    "core.abs(x: number) -> number" "Absolute value." [] => abs;
    "core.sqrt(x: number) -> number" "Square root, a float." [InvalidArgument] => sqrt;
    "core.exp(x: number) -> number" "e to the power x." [Overflow] => |args| finite(libm::exp(float(args, 0)?));
    "core.ln(x: number) -> number" "Natural logarithm." [InvalidArgument] => ln;
    "core.sin(x: number) -> number" "Sine of radians." [] => |args| finite(libm::sin(float(args, 0)?));
    "core.cos(x: number) -> number" "Cosine of radians." [] => |args| finite(libm::cos(float(args, 0)?));
    "core.pow(a: number, b: number) -> number" "a to the power b; an exact int for ints with b >= 0."
        [DivideByZero InvalidArgument Overflow] => pow;
    "core.bit_and(a: int, b: int) -> int" "Bitwise and." [] => |args| bitwise(args, |a, b| a & b, |a, b| a & b);
    "core.bit_or(a: int, b: int) -> int" "Bitwise or." [] => |args| bitwise(args, |a, b| a | b, |a, b| a | b);
    "core.bit_xor(a: int, b: int) -> int" "Bitwise xor." [] => |args| bitwise(args, |a, b| a ^ b, |a, b| a ^ b);
    "core.shl(a: int, b: int) -> int" "a shifted left b bits; never wraps." [InvalidArgument] => shl;
    "core.shr(a: int, b: int) -> int" "a shifted right b bits, keeping its sign." [InvalidArgument] => shr;
    "core.min(...items: any) -> any" "The least argument, or item of one array." [InvalidArgument]
        => |args| extreme(args, Ordering::Less);
    "core.max(...items: any) -> any" "The greatest argument, or item of one array." [InvalidArgument]
        => |args| extreme(args, Ordering::Greater);
    "core.sum(items: array<number>) -> number" "The total; 0 for []." [Overflow] => sum;
}

fn add(args: &mut Args) -> Result<Value> {
    let (a, b) = (args.get(0), args.get(1));
    if a.is_counted() && a.type_name() == b.type_name() && matches!(b.view(), View::Str(_) | View::Array(_)) {
        let more = b.clone();
        let mut joined = args.take(0);
        return add_to(&mut joined, &more).map(|()| joined);
    }
    Arithmetic::Add.apply(a, b)
}

fn operate(args: &Args, operator: Arithmetic) -> Result<Value> {
    operator.apply(args.get(0), args.get(1))
}

#[inline(always)]
fn float(args: &Args, at: usize) -> Result<f64> {
    to_float(args.number(at)?)
}

fn abs(args: &mut Args) -> Result<Value> {
    let number = args.number(0)?;
    match number.view() {
        View::Int(int) => int.checked_abs().map_or_else(|| negate(number), |int| Ok(int.into())),
        View::Float(float) => Ok(Value::float(float.abs())),
        View::Big(int) if int.is_negative() => negate(number),
        _ => Ok(number.clone()),
    }
}

fn sqrt(args: &mut Args) -> Result<Value> {
    let x = float(args, 0)?;
    if x < 0.0 {
        return Err(args.invalid(format_args!("`x` must be 0 or more, not {}", preview(args.get(0)))));
    }
    // IEEE 754 fixes every bit of a square root, so the processor's will do.
    Ok(Value::float(x.sqrt()))
}

fn ln(args: &mut Args) -> Result<Value> {
    // An int too large for a float still has a small logarithm.
    let (x, halvings) = match args.number(0)?.view() {
        View::Big(int) if int.bits() > 1000 => {
            pay_for_digits(int)?;
            let halvings = int.bits() - 64;
            ((int >> halvings).to_f64().unwrap_or_default(), halvings)
        }
        _ => (float(args, 0)?, 0),
    };
    if x <= 0.0 {
        return Err(args.invalid(format_args!("`x` must be above 0, not {}", preview(args.get(0)))));
    }
    finite(libm::log(x) + halvings as f64 * std::f64::consts::LN_2)
}

fn pow(args: &mut Args) -> Result<Value> {
    let (base, exponent) = (args.number(0)?, args.number(1)?);
    if let Some(small) = base.as_int().zip(exponent.as_int()).and_then(|(a, b)| a.checked_pow(b.try_into().ok()?)) {
        return Ok(small.into());
    }
    if let Some((base, exponent)) = to_big(base).zip(to_big(exponent)).filter(|(_, exponent)| !exponent.is_negative()) {
        return Value::big(exact_power(&base, &exponent)?);
    }
    let (base, exponent) = (to_float(base)?, to_float(exponent)?);
    if base == 0.0 && exponent < 0.0 {
        return Err(args.fail(Kind::DivideByZero, "0 has no negative power"));
    }
    if base < 0.0 && exponent.fract() != 0.0 {
        return Err(args.invalid("a negative number has no fractional power: use abs(a)"));
    }
    finite(libm::pow(base, exponent))
}

/// `exponent` is not negative.
pub(super) fn exact_power(base: &BigInt, exponent: &BigInt) -> Result<BigInt> {
    if base.bits() <= 1 && exponent.is_positive() {
        return Ok(if exponent.bit(0) { base.clone() } else { base.abs() });
    }
    // A lower bound, and at least half of the true size.
    let exponent = exponent.to_u64().unwrap_or(u64::MAX);
    let bits = base.bits().saturating_sub(1).saturating_mul(exponent);
    Value::room_for_int(bits)?;
    heap::work((bits as usize / 64).pow(2) / 16)?;
    Ok(Pow::pow(base, exponent))
}

fn pay_for_digits(int: &BigInt) -> Result<()> {
    heap::work_on_text(int.bits() as usize / 8)
}

#[inline(always)]
fn bitwise(args: &Args, small: fn(i64, i64) -> i64, big: fn(&BigInt, &BigInt) -> BigInt) -> Result<Value> {
    match (args.get(0).as_int(), args.get(1).as_int()) {
        (Some(a), Some(b)) => Ok(small(a, b).into()),
        _ => bitwise_on_big_ints(args, big),
    }
}

#[cold]
fn bitwise_on_big_ints(args: &Args, operator: fn(&BigInt, &BigInt) -> BigInt) -> Result<Value> {
    Value::big(operator(&big_operand(args, 0)?, &big_operand(args, 1)?))
}

fn big_operand(args: &Args, at: usize) -> Result<BigInt> {
    let int = to_big(args.get(at)).ok_or_else(|| args.mismatch(at))?;
    pay_for_digits(&int)?;
    Ok(int.into_owned())
}

#[inline(always)]
fn shift_count(args: &Args) -> Result<u64> {
    let negative = |_| args.invalid(format_args!("`b` must be 0 or more, not {}", preview(args.get(1))));
    u64::try_from(args.clamped_int(1)?).map_err(negative)
}

fn shl(args: &mut Args) -> Result<Value> {
    let count = shift_count(args)?;
    match args.get(0).as_int() {
        Some(0) => Ok(0i64.into()),
        Some(int) if count < 64 && (int << count) >> count == int => Ok((int << count).into()),
        _ => {
            let int = big_operand(args, 0)?;
            Value::room_for_int(int.bits() + count)?;
            heap::work_on_text(count as usize / 8)?;
            Value::big(int << count)
        }
    }
}

fn shr(args: &mut Args) -> Result<Value> {
    let count = shift_count(args)?;
    match args.get(0).as_int() {
        Some(int) => Ok((int >> count.min(63)).into()),
        None => Value::big(big_operand(args, 0)? >> count),
    }
}

/// The first item that no other is `beyond`.
#[inline(always)]
fn extreme(args: &Args, beyond: Ordering) -> Result<Value> {
    let best = if args.len() == 1
        && let Some(items) = args.get(0).as_array()
    {
        heap::work(items.len())?;
        first_extreme(items.iter(), beyond)?
    } else {
        first_extreme((0..args.len()).map(|at| args.get(at)), beyond)?
    };
    best.cloned().ok_or_else(|| args.invalid("there are no items: check len(items) first"))
}

#[inline(always)]
fn first_extreme<'a>(mut items: impl Iterator<Item = &'a Value>, beyond: Ordering) -> Result<Option<&'a Value>> {
    let Some(mut best) = items.next() else { return Ok(None) };
    for item in items {
        if item.order(best)? == beyond {
            best = item;
        }
    }
    Ok(Some(best))
}

/// Adds from the left, exactly as a loop over `+` would.
fn sum(args: &mut Args) -> Result<Value> {
    let items = args.array(0)?;
    heap::work(items.len())?;
    let (mut ints, mut done) = (0i64, 0);
    while let Some(next) = items.get(done).and_then(Value::as_int).and_then(|int| ints.checked_add(int)) {
        (ints, done) = (next, done + 1);
    }
    let mut total = Value::from(ints);
    while let Some(item) = items.get(done) {
        if !item.is_number() {
            let why = format_args!("item {done} must be a number, not {}", described(item));
            return Err(args.fail(Kind::TypeMismatch, why));
        }
        (total, done) = (Arithmetic::Add.apply(&total, item)?, done + 1);
        if let Some(mut floats) = total.as_float() {
            while let Some(next) = items.get(done).and_then(|item| item.as_float().or(item.as_int().map(|n| n as f64)))
            {
                (floats, done) = (floats + next, done + 1);
            }
            total = finite(floats)?;
        }
    }
    Ok(total)
}
