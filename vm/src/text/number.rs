//! The spelling of numbers.

use num_bigint::BigInt;

use crate::fault::Result;
use crate::value::{TextBuf, Value, heap};

/// A finite float in the shortest form that reads back, laid out as Python does: `2.0`, `0.0001`, `1e-05`, `1e+16`.
pub fn float_text(float: f64) -> String {
    if is_plain(float) {
        return zmij::Buffer::new().format_finite(float).to_owned();
    }
    let scientific = format!("{float:e}");
    let (digits, exponent) = scientific.split_once('e').unwrap_or((&scientific, "0"));
    format!("{digits}e{:+03}", exponent.parse::<i32>().unwrap_or(0))
}

fn is_plain(float: f64) -> bool {
    float == 0.0 || (1e-4..1e16).contains(&float.abs())
}

#[inline]
pub(super) fn push_float(out: &mut TextBuf, float: f64) -> Result<()> {
    if is_plain(float) {
        out.push_str(zmij::Buffer::new().format_finite(float))
    } else {
        out.push_str(&float_text(float))
    }
}

/// The ints that `short_int_text` covers are from 0 up to this.
pub(crate) const MAX_SHORT_INT: i64 = 999_999_999_999_999;

/// The digits, made in registers: text that is written to a buffer byte by byte stalls the load that packs it.
#[inline(always)]
pub(crate) fn short_int_text(int: i64) -> Option<Value> {
    const ZEROS: u64 = u64::from_le_bytes([b'0'; 8]);
    const EIGHT_DIGITS: u64 = 100_000_000;
    // Halves, quarters and then single digits, each lane divided by a multiplication. The first digit is the low byte.
    let digits = |n: u64| {
        let halves = (n / 10_000) | (n % 10_000) << 32;
        let hundreds = ((halves * 10_486) >> 20) & 0x7F_0000_007F;
        let quarters = hundreds | (halves - hundreds * 100) << 16;
        let tens = ((quarters * 103) >> 10) & 0x000F_000F_000F_000F;
        tens | (quarters - tens * 10) << 8
    };
    let int = (0..=MAX_SHORT_INT).contains(&int).then_some(int as u64)?;
    if int < EIGHT_DIGITS {
        let all = digits(int);
        let leading_zeros = (all | 1 << 56).trailing_zeros() / 8;
        return Some(Value::short_ascii(((all | ZEROS) >> (8 * leading_zeros)).into(), 8 - leading_zeros));
    }
    let (high, low) = (digits(int / EIGHT_DIGITS), digits(int % EIGHT_DIGITS));
    let (all, leading_zeros) = (u128::from(high | ZEROS) | u128::from(low | ZEROS) << 64, high.trailing_zeros() / 8);
    Some(Value::short_ascii(all >> (8 * leading_zeros), 16 - leading_zeros))
}

pub(super) fn push_big(out: &mut TextBuf, int: &BigInt) -> Result<()> {
    pay_for_radix_change(int.bits())?;
    out.push_str(&int.to_string())
}

fn pay_for_radix_change(bits: u64) -> Result<()> {
    let words = bits as usize / 64;
    heap::work(words * words / 16)
}

/// Reads decimal digits with an optional sign. `None` for any other text.
pub(crate) fn parse_int(text: &str) -> Result<Option<Value>> {
    if let Ok(small) = text.parse::<i64>() {
        return Ok(Some(small.into()));
    }
    let digits = text.strip_prefix(['-', '+']).unwrap_or(text);
    if digits.is_empty() || !digits.bytes().all(|byte| byte.is_ascii_digit()) {
        return Ok(None);
    }
    // A digit is more than 3 bits, so this refuses nothing that fits.
    let bits = digits.trim_start_matches('0').len() as u64 * 3;
    Value::room_for_int(bits)?;
    pay_for_radix_change(bits)?;
    text.parse::<BigInt>().ok().map(Value::big).transpose()
}
