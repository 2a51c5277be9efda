//! Rounding. It goes by a float's exact value, so 2.675, which is a little less than it looks, rounds to 2.67.

use num_bigint::BigInt;
use num_traits::{Float, FromPrimitive, Signed};

use super::numbers::exact_power;
use super::{Args, methods};
use crate::fault::Result;
use crate::ops::{Arithmetic, finite, negate, to_big};
use crate::text::{preview, text_of};
use crate::value::{TextBuf, Value, heap};

methods! {
    "core.floor(x: number) -> int" "Rounds down." [] => |args| to_whole(args.number(0)?, f64::floor);
    "core.ceil(x: number) -> int" "Rounds up." [] => |args| to_whole(args.number(0)?, f64::ceil);
    "core.round(x: number, digits: int = 0) -> number" "Rounds half away from zero; an int for 0 digits." [Overflow]
        => round;
    "core.fixed(x: number, digits: int) -> string" "x rounded, as text with exactly this many decimals."
        [InvalidArgument] => fixed;
}

/// No float has a digit further than this from the point.
const MAX_FLOAT_DIGITS: i64 = 1074;
/// The largest power of ten that is exact as a float. Times a mantissa, it also fits 128 bits.
const MAX_EXACT_POWER: u32 = 22;

/// A number as an int, by `whole` if it is a float.
#[inline(always)]
pub(super) fn to_whole(number: &Value, whole: fn(f64) -> f64) -> Result<Value> {
    match number.as_float().map(whole) {
        None => Ok(number.clone()),
        Some(float) if float.abs() < i64::MAX as f64 => Ok((float as i64).into()),
        Some(float) => Value::big(BigInt::from_f64(float).unwrap_or_default()),
    }
}

fn round(args: &mut Args) -> Result<Value> {
    let (number, digits) = (args.number(0)?, args.clamped_int(1)?);
    match number.as_float() {
        _ if digits == 0 => to_whole(number, f64::round),
        Some(float) => round_float(float, digits.clamp(-MAX_FLOAT_DIGITS, MAX_FLOAT_DIGITS)),
        None if digits > 0 => Ok(number.clone()),
        None => round_int(number, digits.unsigned_abs()),
    }
}

fn round_float(float: f64, digits: i64) -> Result<Value> {
    let scaled = scaled(float, digits)?;
    let magnitude = match (scaled.as_int(), u32::try_from(digits)) {
        // Both operands are exact, so the division rounds once.
        (Some(int @ ..0x20_0000_0000_0000), Ok(digits @ ..=MAX_EXACT_POWER)) => int as f64 / 10u128.pow(digits) as f64,
        _ => format!("{}e{}", text_of(&scaled)?.as_str().unwrap_or_default(), -digits).parse().unwrap_or_default(),
    };
    finite(magnitude.copysign(float))
}

fn round_int(int: &Value, zeros: u64) -> Result<Value> {
    let big = to_big(int).unwrap_or_default();
    // A decimal digit is more than 3 bits.
    if zeros > big.bits() / 3 + 1 {
        return Ok(0i64.into());
    }
    let unit = exact_power(&10.into(), &zeros.into())?;
    let (raised, unit) = (Value::big(big.abs() + &unit / 2)?, Value::big(unit)?);
    let magnitude = Arithmetic::Sub.apply(&raised, &Arithmetic::Mod.apply(&raised, &unit)?)?;
    if big.is_negative() { negate(&magnitude) } else { Ok(magnitude) }
}

/// The int nearest to |float| × 10^digits, with halves going up.
fn scaled(float: f64, digits: i64) -> Result<Value> {
    let (mantissa, exponent, _) = float.integer_decode();
    if let (Ok(digits @ ..=MAX_EXACT_POWER), shift @ 1..128) = (u32::try_from(digits), -exponent)
        && let Ok(small) = i64::try_from((u128::from(mantissa) * 10u128.pow(digits) + (1 << (shift - 1))) >> shift)
    {
        return Ok(small.into());
    }
    heap::work(16)?;
    let power = |digits: i64| BigInt::from(10).pow(digits.max(0) as u32);
    let numerator = (mantissa * power(digits)) << exponent.max(0);
    let denominator = power(-digits) << (-exponent).max(0);
    Value::big((numerator * 2 + &denominator) / (denominator * 2))
}

fn fixed(args: &mut Args) -> Result<Value> {
    let (number, digits) = (args.number(0)?, args.count(1)?);
    if args.clamped_int(1)? < 0 {
        return Err(args.invalid(format_args!("`digits` must be 0 or more, not {}", preview(args.get(1)))));
    }
    let mut out = TextBuf::new()?;
    let computed = if number.is_int() { 0 } else { digits.min(MAX_FLOAT_DIGITS as usize) };
    let all = match number.as_float() {
        Some(float) => {
            out.push_str(if float.is_sign_negative() { "-" } else { "" })?;
            text_of(&scaled(float, computed as i64)?)?
        }
        None => text_of(number)?,
    };
    let all = all.as_str().unwrap_or_default();
    let (whole, fraction) = all.split_at(all.len().saturating_sub(computed));
    out.push_str(if whole.is_empty() { "0" } else { whole })?;
    out.push_str(if digits == 0 { "" } else { "." })?;
    out.push_repeated("0", computed - fraction.len())?;
    out.push_str(fraction)?;
    out.push_repeated("0", digits - computed)?;
    out.finish()
}
