//! `+ - * / // %` and unary minus.

use std::borrow::Cow;

use num_bigint::BigInt;
use num_integer::Integer;
use num_traits::{Signed, ToPrimitive, Zero};

use crate::fault::{Fault, Kind, Result};
use crate::text::described;
use crate::value::{Value, View, heap};

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, serde::Serialize)]
pub enum Arithmetic {
    Add,
    Sub,
    Mul,
    Div,
    FloorDiv,
    Mod,
}

/// Ints up to this size are exact as floats.
pub(crate) const EXACT_IN_FLOAT: u64 = 1 << 53;

impl Arithmetic {
    pub const ALL: [Arithmetic; 6] = [Self::Add, Self::Sub, Self::Mul, Self::Div, Self::FloorDiv, Self::Mod];

    /// The result for two small ints, if it is a small int.
    #[inline(always)]
    pub(crate) fn on_ints(self, a: i64, b: i64) -> Option<i64> {
        match self {
            Arithmetic::Add => a.checked_add(b),
            Arithmetic::Sub => a.checked_sub(b),
            Arithmetic::Mul => a.checked_mul(b),
            Arithmetic::Div => None,
            Arithmetic::FloorDiv if b > 0 => Some(a / b + ((a % b) >> 63)),
            Arithmetic::Mod if b > 0 => Some(a % b + (b & ((a % b) >> 63))),
            Arithmetic::FloorDiv => a.checked_div(b).map(|_| Integer::div_floor(&a, &b)),
            Arithmetic::Mod => a.checked_rem(b).map(|_| a.mod_floor(&b)),
        }
    }

    /// The result for two floats, which is not finite on overflow or a zero divisor.
    #[inline(always)]
    pub(crate) fn on_floats(self, a: f64, b: f64) -> f64 {
        match self {
            Arithmetic::Add => a + b,
            Arithmetic::Sub => a - b,
            Arithmetic::Mul => a * b,
            Arithmetic::Div => a / b,
            Arithmetic::FloorDiv => floored_division(a, b).0,
            Arithmetic::Mod => floored_division(a, b).1,
        }
    }

    /// The result for two numbers that need no block, if it is such a number too.
    #[inline(always)]
    pub(crate) fn on_small_numbers(self, a: &Value, b: &Value) -> Option<Value> {
        let float = match (a.as_int(), b.as_int()) {
            (Some(a), Some(b)) if self != Arithmetic::Div => return self.on_ints(a, b).map(Value::from),
            (Some(a), Some(b)) if a.unsigned_abs().max(b.unsigned_abs()) > EXACT_IN_FLOAT => return None,
            (x, y) => self.on_floats(x.map(|x| x as f64).or(a.as_float())?, y.map(|y| y as f64).or(b.as_float())?),
        };
        float.is_finite().then(|| Value::float(float))
    }

    pub(crate) fn apply(self, a: &Value, b: &Value) -> Result<Value> {
        if let Some(result) = self.on_small_numbers(a, b) {
            return Ok(result);
        }
        if !(a.is_number() && b.is_number()) {
            let mut sum = a.clone();
            return if self == Arithmetic::Add { add_to(&mut sum, b).map(|()| sum) } else { Err(self.mismatch(a, b)) };
        }
        if matches!(self, Arithmetic::Div | Arithmetic::FloorDiv | Arithmetic::Mod) && !b.is_truthy() {
            return Err(Kind::DivideByZero.fault(format_args!("{} divides {} by zero", self.quoted(), described(a))));
        }
        if let Some(result) = to_wide(a).zip(to_wide(b)).and_then(|(a, b)| self.on_wide_ints(a, b)) {
            return i64::try_from(result).map_or_else(|_| Value::big(result.into()), |small| Ok(small.into()));
        }
        match (to_big(a), to_big(b)) {
            (Some(a), Some(b)) => self.on_big_ints(&a, &b),
            _ => finite(self.on_floats(to_float(a)?, to_float(b)?)),
        }
    }

    /// Hashes and random number generators stay within 128 bits, where the operands need no allocation.
    fn on_wide_ints(self, a: i128, b: i128) -> Option<i128> {
        match self {
            Arithmetic::Add => a.checked_add(b),
            Arithmetic::Sub => a.checked_sub(b),
            Arithmetic::Mul => a.checked_mul(b),
            Arithmetic::FloorDiv if b > 0 => Some(a.div_euclid(b)),
            Arithmetic::Mod if b > 0 => Some(a.rem_euclid(b)),
            _ => None,
        }
    }

    fn on_big_ints(self, a: &BigInt, b: &BigInt) -> Result<Value> {
        let (long, short) = (a.bits().max(b.bits()) as usize / 64, a.bits().min(b.bits()) as usize / 64);
        let linear = matches!(self, Arithmetic::Add | Arithmetic::Sub);
        heap::work(if linear { long / 4 } else { long * (short + 4) / 16 })?;
        Value::big(match self {
            Arithmetic::Add => a + b,
            Arithmetic::Sub => a - b,
            Arithmetic::Mul => a * b,
            Arithmetic::Div => return finite(true_quotient(a, b)),
            Arithmetic::FloorDiv => a.div_floor(b),
            Arithmetic::Mod => a.mod_floor(b),
        })
    }

    fn quoted(self) -> &'static str {
        ["`+`", "`-`", "`*`", "`/`", "`//`", "`%`"][self as usize]
    }

    #[cold]
    fn mismatch(self, a: &Value, b: &Value) -> Fault {
        let either = |test: fn(&Value) -> bool| test(a) || test(b);
        let advice = match self {
            Arithmetic::Add if either(|x| x.as_str().is_some()) => "convert with str(x) or int(x), or use a template",
            Arithmetic::Add if either(|x| x.as_array().is_some()) => "add an item with push(items, item)",
            Arithmetic::Add if either(|x| x.as_object().is_some()) => "join objects with merge(a, b)",
            Arithmetic::Add => "it takes two numbers, two strings or two arrays",
            Arithmetic::Mul if either(|x| x.as_array().is_some() || x.as_str().is_some()) => {
                "it takes two numbers; convert with int(x) or float(x), or use repeat(x, n)"
            }
            _ => "it takes two numbers",
        };
        Kind::TypeMismatch.fault(format_args!(
            "{} cannot take {} and {}: {advice}",
            self.quoted(),
            described(a),
            described(b)
        ))
    }
}

/// `a = a + b` for strings and arrays, in place unless `a` is shared. On a mismatch `a` is intact.
pub(crate) fn add_to(a: &mut Value, b: &Value) -> Result<()> {
    match b.view() {
        View::Str(more) if a.as_str().is_some() => a.append_text(more),
        View::Array(more) if a.as_array().is_some() => a.array_with_room(more.len())?.extend_from_slice(more),
        _ => Err(Arithmetic::Add.mismatch(a, b)),
    }
}

pub(crate) fn negate(value: &Value) -> Result<Value> {
    match value.view() {
        View::Float(float) => Ok(Value::float(-float)),
        View::Int(_) | View::Big(_) => Arithmetic::Sub.apply(&0i64.into(), value),
        _ => Err(Kind::TypeMismatch.fault(format_args!("`-` takes a number, not {}", described(value)))),
    }
}

/// A float as a value, or `Overflow`.
#[inline]
pub(crate) fn finite(float: f64) -> Result<Value> {
    if float.is_finite() { Ok(Value::float(float)) } else { Err(overflow()) }
}

fn overflow() -> Fault {
    Kind::Overflow.fault("the result is too large for a float")
}

/// The nearest float to a number.
#[inline]
pub(crate) fn to_float(number: &Value) -> Result<f64> {
    match number.view() {
        View::Float(float) => Ok(float),
        View::Int(int) => Ok(int as f64),
        View::Big(int) => int.to_f64().filter(|float| float.is_finite()).ok_or_else(overflow),
        _ => Err(Kind::TypeMismatch.fault(format_args!("expected a number, not {}", described(number)))),
    }
}

fn to_wide(int: &Value) -> Option<i128> {
    match int.view() {
        View::Int(int) => Some(int.into()),
        View::Big(int) => int.to_i128(),
        _ => None,
    }
}

/// An int of either size.
pub(crate) fn to_big(int: &Value) -> Option<Cow<'_, BigInt>> {
    match int.view() {
        View::Int(int) => Some(Cow::Owned(int.into())),
        View::Big(int) => Some(Cow::Borrowed(int)),
        _ => None,
    }
}

/// The quotient, rounded towards minus infinity, and the remainder, which has the divisor's sign.
fn floored_division(a: f64, b: f64) -> (f64, f64) {
    let truncated = libm::fmod(a, b);
    let remainder = if truncated != 0.0 && (truncated < 0.0) != (b < 0.0) { truncated + b } else { truncated };
    // `a - truncated` is a whole multiple of `b` but for rounding, which `round` undoes.
    let quotient = libm::round((a - truncated) / b) - f64::from(remainder.to_bits() != truncated.to_bits());
    (
        if quotient == 0.0 { 0f64.copysign(a / b) } else { quotient },
        if remainder == 0.0 { 0f64.copysign(b) } else { remainder },
    )
}

/// `a / b` rounded once, even where neither fits a float.
fn true_quotient(a: &BigInt, b: &BigInt) -> f64 {
    // Scale so that the quotient has at least 64 bits; a sticky last bit then stands for the remainder.
    let shift = 65 + b.bits() as i64 - a.bits() as i64;
    let (dividend, divisor) = (a.magnitude() << shift.max(0), b.magnitude() << (-shift).max(0));
    let (quotient, remainder) = dividend.div_rem(&divisor);
    let scaled = quotient.to_u128().unwrap_or(u128::MAX) | u128::from(!remainder.is_zero());
    let magnitude = libm::ldexp(scaled as f64, -shift as i32);
    if a.is_negative() == b.is_negative() { magnitude } else { -magnitude }
}

/// For `0 <= n < 2⁶³`, `n / divisor` is the high word of `n * multiplier`, shifted. The divisor is at least 2.
pub(crate) fn reciprocal(divisor: u64) -> (u64, u32) {
    let bits = divisor.next_power_of_two().ilog2();
    ((1u128 << (63 + bits)).div_ceil(divisor.into()) as u64, bits - 1)
}
