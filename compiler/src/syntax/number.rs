//! JSON's numbers, which are also those of expressions.

use super::{Problem, excerpt};
use crate::Code;
use crate::limits::MAX_DIGITS;
use crate::tree::Literal;

/// How much of `bytes` is meant as one number, well formed or not.
pub fn extent(bytes: &[u8]) -> usize {
    let belongs = |at: usize| match bytes[at] {
        b'-' | b'+' => at == 0 || matches!(bytes[at - 1], b'e' | b'E'),
        byte => byte.is_ascii_alphanumeric() || byte == b'.' || byte == b'_',
    };
    (0..bytes.len()).find(|&at| !belongs(at)).unwrap_or(bytes.len())
}

/// The exact value of `text`. A malformed number is reported at `at` under `code`.
pub fn parse(text: &str, at: u32, code: Code) -> Result<Literal, Box<Problem>> {
    let refuse =
        |code, why: &str, fix: &str| Box::new(Problem::new(at, code, format!("`{}` {why}.", excerpt(text)), fix));
    let digits = text.strip_prefix('-').unwrap_or(text).as_bytes();
    if matches!(digits, [b'0'] | [b'1'..=b'9', ..]) && digits.iter().all(u8::is_ascii_digit) {
        let big = || text.parse().ok().map(|int| Literal::Big(Box::new(int)));
        let int = (digits.len() <= MAX_DIGITS).then(|| text.parse().ok().map(Literal::Int).or_else(big));
        let why = || format!("has more than {MAX_DIGITS} digits");
        return int.flatten().ok_or_else(|| refuse(Code::ProgramTooLarge, &why(), "Compute it, or pass it as input."));
    }
    if serde_json::from_str::<serde::de::IgnoredAny>(text).is_err() {
        return Err(refuse(
            code,
            "is not a JSON number",
            "Write decimal digits with no leading zero, like 12, -0.5 or 1e6.",
        ));
    }
    match text.parse::<f64>() {
        Ok(float) if float.is_finite() => Ok(Literal::Float(float)),
        _ => Err(refuse(code, "is too large for a float", "Keep it below 1.8e308, or write all its digits as an int.")),
    }
}
