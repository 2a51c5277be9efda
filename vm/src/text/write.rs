//! Writes values as JSON.

use std::fmt::NumBuffer;

use foldhash::HashMap;

use super::number::{float_text, push_big, push_float, short_int_text};
use crate::fault::{Fault, Result};
use crate::value::heap::{self, Reservation};
use crate::value::{Children, MAX_TEXT_BYTES, TextBuf, Value, View};
use crate::{Json, Limit};

/// After this many shared containers, a walk makes sure that the whole text can fit before it goes on.
const SHARED_BEFORE_MEASURING: usize = 1 << 20;

const PREVIEW_CHARS: usize = 60;

/// Adds the text of a value: a string's content, else compact JSON.
#[inline(always)]
pub(crate) fn push_text(out: &mut TextBuf, value: &Value) -> Result<()> {
    match value.view() {
        View::Str(_) => out.push_string(value),
        View::Int(int) => out.push_string(&int_text(int)?),
        _ => push_json(out, value, None),
    }
}

#[inline(always)]
fn int_text(int: i64) -> Result<Value> {
    short_int_text(int).map_or_else(|| Value::text(int.format_into(&mut NumBuffer::new())), Ok)
}

/// What `str(x)` gives.
#[inline]
pub(crate) fn text_of(value: &Value) -> Result<Value> {
    match value.view() {
        View::Str(_) => Ok(value.clone()),
        View::Int(int) => int_text(int),
        _ => json_text(value, None),
    }
}

/// JSON text: compact, or with this many spaces for each level.
pub(crate) fn json_text(value: &Value, indent: Option<usize>) -> Result<Value> {
    let mut out = TextBuf::new()?;
    push_json(&mut out, value, indent)?;
    out.finish()
}

/// The value as the driver sees it.
pub(crate) fn export(value: &Value) -> Result<Json> {
    let text = if let Some(int) = value.as_int() { int_text(int)? } else { json_text(value, None)? };
    Ok(Json::written(text.as_str().unwrap_or_default()))
}

impl Children<'_> {
    #[inline(always)]
    fn brackets(&self) -> (char, char) {
        if matches!(self, Children::Items(_)) { ('[', ']') } else { ('{', '}') }
    }
}

fn push_json(out: &mut TextBuf, root: &Value, indent: Option<usize>) -> Result<()> {
    let Some(mut children) = Children::of(root) else { return push_scalar(out, root) };
    let mut outer = Vec::new();
    let (mut paid, mut shared, mut first) = (Reservation::default(), 0, true);
    let new_line = |out: &mut TextBuf, depth: usize| match indent {
        None => Ok(()),
        Some(width) => out.push('\n').and_then(|()| out.push_repeated(" ", width.saturating_mul(depth))),
    };
    out.push(children.brackets().0)?;
    loop {
        let Some((key, value)) = children.next() else {
            if !first {
                new_line(out, outer.len())?;
            }
            out.push(children.brackets().1)?;
            let Some(rest) = outer.pop() else { return Ok(()) };
            (children, first) = (rest, false);
            continue;
        };
        heap::work(1)?;
        if !std::mem::take(&mut first) {
            out.push(',')?;
        }
        new_line(out, outer.len() + 1)?;
        if let Some(key) = key {
            push_quoted(out, key)?;
            if indent.is_some() { out.push_str(": ")? } else { out.push(':')? }
        }
        let Some(inner) = Children::of(value) else {
            push_scalar(out, value)?;
            continue;
        };
        shared += usize::from(value.is_shared());
        if shared == SHARED_BEFORE_MEASURING {
            shared += 1;
            refuse_if_too_long(root)?;
        }
        out.push(inner.brackets().0)?;
        outer.push(std::mem::replace(&mut children, inner));
        paid.grow_to(outer.capacity() * size_of::<Children>())?;
        first = true;
    }
}

#[inline(always)]
fn push_scalar(out: &mut TextBuf, value: &Value) -> Result<()> {
    match value.view() {
        View::Str(_) => push_quoted(out, value),
        View::Int(int) => out.push_string(&int_text(int)?),
        View::Float(float) => push_float(out, float),
        View::Big(int) => push_big(out, int),
        View::Bool(true) => out.push_str("true"),
        View::Bool(false) => out.push_str("false"),
        _ => out.push_str("null"),
    }
}

#[inline(always)]
fn push_quoted(out: &mut TextBuf, string: &Value) -> Result<()> {
    let text = string.as_str().unwrap_or_default();
    if super::read::plain_prefix(text.as_bytes()) < text.len() {
        return out.push_str(&escaped(text)?.0);
    }
    out.push('"')?;
    out.push_string(string)?;
    out.push('"')
}

#[cold]
fn escaped(text: &str) -> Result<(String, Reservation)> {
    let controls = text.bytes().filter(u8::is_ascii_control).count();
    let paid = Reservation::new(text.len() * 2 + controls * 4)?;
    Ok((serde_json::to_string(text).expect("a string is plain JSON"), paid))
}

/// Sharing can make a small value's text astronomically long. This finds a lower bound of its length in time for the
/// value's real size.
#[cold]
fn refuse_if_too_long(root: &Value) -> Result<()> {
    let mut known = HashMap::<u64, usize>::default();
    let mut open = Vec::from_iter(Children::of(root).map(|children| (root, children, 0)));
    let mut total = 0;
    while let Some((_, children, _)) = open.last_mut() {
        match children.next().map(|(_, child)| (child, Children::of(child))) {
            Some((child, None)) => total += 2 + child.as_str().map_or(0, str::len),
            Some((child, Some(inner))) => match known.get(&child.bits()) {
                Some(length) => total += length,
                None => open.push((child, inner, total)),
            },
            None => {
                total += 2;
                let finished = open.pop().filter(|(container, ..)| container.is_shared());
                known.extend(finished.map(|(container, _, start)| (container.bits(), total - start)));
            }
        }
        if total > MAX_TEXT_BYTES {
            let message = format_args!("the text of this value would have more than {MAX_TEXT_BYTES} bytes");
            return Err(Fault::limit(Limit::Size, message));
        }
    }
    Reservation::new(total).map(drop)
}

/// The start of a value's JSON, for a message. Takes constant time and cannot fail.
pub(crate) fn preview(value: &Value) -> String {
    let mut out = String::new();
    push_preview(&mut out, value);
    match out.char_indices().nth(PREVIEW_CHARS) {
        Some((cut, _)) => format!("{}…", &out[..cut]),
        None => out,
    }
}

/// Each level adds a bracket, so the length bounds the recursion.
fn push_preview(out: &mut String, value: &Value) {
    let Some(children) = Children::of(value) else {
        return out.push_str(&match value.view() {
            View::Str(text) => {
                serde_json::Value::from(text.chars().take(PREVIEW_CHARS).collect::<String>()).to_string()
            }
            View::Int(int) => int.to_string(),
            View::Float(float) => float_text(float),
            View::Big(int) if int.bits() < 1024 => int.to_string(),
            View::Big(int) => format!("<{} bits>", int.bits()),
            View::Bool(bool) => bool.to_string(),
            _ => "null".to_owned(),
        });
    };
    let (open, close) = children.brackets();
    out.push(open);
    for (at, (key, child)) in children.enumerate() {
        if out.chars().count() > PREVIEW_CHARS {
            return;
        }
        out.push_str(if at == 0 { "" } else { "," });
        if let Some(key) = key {
            push_preview(out, key);
            out.push(':');
        }
        push_preview(out, child);
    }
    out.push(close);
}

/// A value's type and start, for a message: `the string "7"`.
pub(crate) fn described(value: &Value) -> String {
    if value.is_null() { "null".to_owned() } else { format!("the {} {}", value.type_name(), preview(value)) }
}
