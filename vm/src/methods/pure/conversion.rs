//! From one type to another.

use super::rounding::to_whole;
use super::strings::trimmed;
use super::{Args, methods};
use crate::fault::{Kind, Result};
use crate::ops::{finite, to_float};
use crate::text::{parse_int, preview, text_of};
use crate::value::{Value, View, heap};

methods! {
    "core.int(x: number|string|bool) -> int" "Truncates a float, or parses decimal digits." [ParseError] => int;
    "core.float(x: number|string|bool) -> number" "Converts an int, or parses a number." [ParseError Overflow] => float;
    "core.str(x: any) -> string" "A string as it is, anything else as compact JSON." [] => |args| text_of(args.get(0));
    "core.type(x: any) -> string" "null, bool, int, float, string, array or object." []
        => |args| Value::text(args.get(0).type_name());
}

fn int(args: &mut Args) -> Result<Value> {
    match args.get(0).view() {
        View::Bool(bool) => Ok(i64::from(bool).into()),
        View::Str(text) => {
            heap::work_on_text(text.len())?;
            parse_int(trimmed(text))?.ok_or_else(|| {
                let advice = match parse_float(text) {
                    Some(_) => "write int(float(x)) to drop a fraction",
                    None => "it takes decimal digits with an optional sign",
                };
                args.fail(Kind::ParseError, format_args!("{} is not an int: {advice}", preview(args.get(0))))
            })
        }
        _ => to_whole(args.number(0)?, f64::trunc),
    }
}

fn float(args: &mut Args) -> Result<Value> {
    finite(match args.get(0).view() {
        View::Bool(bool) => bool.into(),
        View::Str(text) => {
            heap::work_on_text(text.len())?;
            parse_float(text).ok_or_else(|| {
                let why = format_args!("{} is not a number such as -12.5 or 1e6", preview(args.get(0)));
                args.fail(Kind::ParseError, why)
            })?
        }
        _ => to_float(args.number(0)?)?,
    })
}

/// Reads decimal notation, but not the words `inf` and `nan`. Too large a number is infinite.
pub(super) fn parse_float(text: &str) -> Option<f64> {
    let text = trimmed(text);
    text.parse().ok().filter(|_| text.ends_with(|last: char| !last.is_alphabetic()))
}
