//! Text, by code point.

use memchr::memmem;

use super::{Args, array_of, methods};
use crate::fault::Result;
use crate::text::{preview, push_text};
use crate::value::heap::{self, Reservation};
use crate::value::{Array, TextBuf, Value};

methods! {
    "core.split(text: string, sep?: string) -> array<string>" "The parts between seps; with no sep, the words."
        [InvalidArgument] => split;
    "core.join(items: array, sep: string = \"\") -> string" "The text of each item, with sep between." [] => join;
    "core.trim(text: string) -> string" "Drops white space from both ends." [] => trim;
    "core.lower(text: string) -> string" "Lower case." []
        => |args| change_case(args, u8::to_ascii_lowercase, str::to_lowercase);
    "core.upper(text: string) -> string" "Upper case." []
        => |args| change_case(args, u8::to_ascii_uppercase, str::to_uppercase);
    "core.chars(text: string) -> array<string>" "One string for each code point." [] => chars;
    "core.ord(text: string) -> int" "The code point of one character." [InvalidArgument] => ord;
    "core.chr(code: int) -> string" "The character of a code point." [InvalidArgument] => chr;
    "core.replace(text: string, old: string, new: string) -> string" "Replaces every old with new." [] => replace;
    "core.starts_with(text: string, part: string) -> bool" "Whether text starts with part." []
        => |args| has_at_edge(args, |text, part| text.starts_with(part));
    "core.ends_with(text: string, part: string) -> bool" "Whether text ends with part." []
        => |args| has_at_edge(args, |text, part| text.ends_with(part));
    "core.pad_start(text: string, width: int, fill: string = \" \") -> string" "Fills on the left up to width."
        [InvalidArgument] => |args| pad(args, Edge::Start);
    "core.pad_end(text: string, width: int, fill: string = \" \") -> string" "Fills on the right up to width."
        [InvalidArgument] => |args| pad(args, Edge::End);
}

/// White space as Python has it: Unicode's, and the four separator controls.
#[inline(always)]
fn is_space(c: char) -> bool {
    c.is_whitespace() || matches!(c, '\x1c'..='\x1f')
}

#[inline]
pub(super) fn trimmed(text: &str) -> &str {
    text.trim_matches(is_space)
}

fn split(args: &mut Args) -> Result<Value> {
    let text = args.str(0)?;
    heap::work_on_text(text.len())?;
    let separator = match args.optional(1, Args::str)? {
        None => return words(text),
        Some("") => return Err(args.invalid("`sep` is empty: use chars(text) for the characters")),
        Some(separator) => separator,
    };
    let count = occurrences(text, separator) + 1;
    let mut parts = Array::with_capacity(count)?;
    heap::work(count)?;
    let last = each_part(text, separator, |part| parts.push(Value::text(part)?))?;
    parts.push(Value::text(last)?)?;
    Ok(parts.into())
}

fn words(text: &str) -> Result<Value> {
    Ok(Array::collect(text.split(is_space).filter(|word| !word.is_empty()).map(Value::text))?.into())
}

/// Setting up `memmem` takes longer than searching this many bytes for a part's first byte.
const SHORT_TEXT: usize = 256;

fn matches_in_short(text: &str, part: &str, first: u8) -> impl Iterator<Item = usize> {
    let mut end = 0;
    memchr::memchr_iter(first, text.as_bytes()).filter(move |&at| {
        let is_match = at >= end && text.as_bytes()[at..].starts_with(part.as_bytes());
        end = if is_match { at + part.len() } else { end };
        is_match
    })
}

/// How many times `each_part` would call back.
fn occurrences(text: &str, part: &str) -> usize {
    match *part.as_bytes() {
        [] => text.chars().count() + 1,
        [byte] => memchr::memchr_iter(byte, text.as_bytes()).count(),
        _ if part.len() > text.len() => 0,
        [first, ..] if text.len() <= SHORT_TEXT => matches_in_short(text, part, first).count(),
        _ => memmem::find_iter(text.as_bytes(), part).count(),
    }
}

/// Visits the text before each occurrence of `separator`, and gives the text after the last.
#[inline(always)]
fn each_part<'a>(text: &'a str, separator: &str, mut visit: impl FnMut(&str) -> Result<()>) -> Result<&'a str> {
    let mut start = 0;
    let mut found = |at: usize| visit(&text[std::mem::replace(&mut start, at + separator.len())..at]);
    match *separator.as_bytes() {
        [byte] => each_position(text.as_bytes(), byte, found)?,
        _ if separator.len() > text.len() => {}
        [first, ..] if text.len() <= SHORT_TEXT => matches_in_short(text, separator, first).try_for_each(found)?,
        _ => memmem::find_iter(text.as_bytes(), separator)
            .filter(|&at| text.is_char_boundary(at))
            .try_for_each(&mut found)?,
    }
    Ok(&text[start..])
}

/// Separators lie close together, where one call of `memchr` for each costs more than testing eight bytes at a time.
#[inline(always)]
fn each_position(bytes: &[u8], wanted: u8, mut visit: impl FnMut(usize) -> Result<()>) -> Result<()> {
    const LOW_BITS: u64 = u64::from_le_bytes([0x7F; 8]);
    let (words, rest) = bytes.as_chunks();
    let mut last = [!wanted; 8];
    last[..rest.len()].copy_from_slice(rest);
    for at in 0..=words.len() {
        let difference = u64::from_le_bytes(*words.get(at).unwrap_or(&last)) ^ u64::from_le_bytes([wanted; 8]);
        let mut hits = !(((difference & LOW_BITS) + LOW_BITS) | difference | LOW_BITS);
        while hits != 0 {
            visit(at * 8 + hits.trailing_zeros() as usize / 8)?;
            hits &= hits - 1;
        }
    }
    Ok(())
}

fn join(args: &mut Args) -> Result<Value> {
    let (items, separator) = (args.array(0)?, args.str(1)?);
    let Some((first, rest)) = items.split_first() else { return Ok(Value::EMPTY_TEXT) };
    heap::work(items.len())?;
    let at_least: usize = items.iter().map(|item| item.as_str().map_or(1, str::len)).sum();
    let mut out = TextBuf::with_capacity(at_least + separator.len() * rest.len())?;
    push_text(&mut out, first)?;
    for item in rest {
        out.push_string(args.get(1))?;
        push_text(&mut out, item)?;
    }
    out.finish()
}

fn trim(args: &mut Args) -> Result<Value> {
    let text = args.str(0)?;
    let kept = trimmed(text);
    heap::work_on_text(text.len() - kept.len())?;
    if kept.len() == text.len() { Ok(args.take(0)) } else { Value::text(kept) }
}

#[inline(always)]
fn change_case(args: &Args, of_ascii: fn(&u8) -> u8, of_unicode: fn(&str) -> String) -> Result<Value> {
    let mut buffer = [0; 64];
    if let Some(ascii) = args.get(0).as_ascii()
        && let Some(changed) = buffer.get_mut(..ascii.len())
    {
        changed.iter_mut().zip(ascii).for_each(|(new, old)| *new = of_ascii(old));
        return Value::text(str::from_utf8(changed).unwrap_or_default());
    }
    let text = args.str(0)?;
    // A character's other case is at most three times as long.
    let _paid = Reservation::new(text.len() * if args.get(0).as_ascii().is_some() { 1 } else { 3 })?;
    Value::text(&of_unicode(text))
}

fn chars(args: &mut Args) -> Result<Value> {
    if let Some(ascii) = args.get(0).as_ascii() {
        // The mask changes nothing, but shows the compiler that every character is ASCII.
        return array_of(ascii.len(), ascii.iter().map(|&byte| Ok(Value::char(char::from(byte & 0x7F)))));
    }
    array_of(args.get(0).char_count().unwrap_or(0), args.str(0)?.chars().map(|c| Ok(Value::char(c))))
}

fn ord(args: &mut Args) -> Result<Value> {
    let mut chars = args.str(0)?.chars();
    match (chars.next(), chars.as_str()) {
        (Some(only), "") => Ok(i64::from(u32::from(only)).into()),
        _ => Err(args.invalid(format_args!("{} is not one character: pick one with text[i]", preview(args.get(0))))),
    }
}

fn chr(args: &mut Args) -> Result<Value> {
    u32::try_from(args.clamped_int(0)?).ok().and_then(char::from_u32).map(Value::char).ok_or_else(|| {
        let code = preview(args.get(0));
        args.invalid(format_args!("{code} is no character: codes run from 0 to 1114111, without 55296 to 57343"))
    })
}

fn replace(args: &mut Args) -> Result<Value> {
    let (text, old, new) = (args.str(0)?, args.str(1)?, args.str(2)?);
    heap::work_on_text(text.len())?;
    let count = occurrences(text, old);
    if count == 0 {
        return Ok(args.take(0));
    }
    let mut out = TextBuf::with_capacity(text.len() - count * old.len() + count * new.len())?;
    heap::work(count)?;
    let last = each_part(text, old, |part| out.push_str(part).and_then(|()| out.push_string(args.get(2))))?;
    out.push_str(last)?;
    out.finish()
}

#[inline(always)]
fn has_at_edge(args: &Args, test: fn(&str, &str) -> bool) -> Result<Value> {
    let (text, part) = (args.str(0)?, args.str(1)?);
    heap::work_on_text(part.len().min(text.len()))?;
    Ok(test(text, part).into())
}

#[derive(PartialEq)]
enum Edge {
    Start,
    End,
}

/// A longer `fill` is repeated and cut to fit, as in JavaScript.
fn pad(args: &mut Args, edge: Edge) -> Result<Value> {
    let (text, width, fill) = (args.str(0)?, args.count(1)?, args.str(2)?);
    let [text_chars, fill_chars] = [0, 2].map(|at| args.get(at).char_count().unwrap_or(0));
    if fill_chars == 0 {
        return Err(args.invalid("`fill` is empty: give it a character such as '0'"));
    }
    if width <= text_chars {
        return Ok(args.take(0));
    }
    let (missing, mut out) = (width - text_chars, TextBuf::new()?);
    let (before, after) = if edge == Edge::Start { ("", text) } else { (text, "") };
    out.push_str(before)?;
    out.push_repeated(fill, missing / fill_chars)?;
    out.push_str(&fill[..args.get(2).byte_offset(missing % fill_chars)?])?;
    out.push_str(after)?;
    out.finish()
}
