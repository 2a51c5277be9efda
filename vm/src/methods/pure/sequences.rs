//! What strings and arrays have in common.

use memchr::memmem;

use super::{Args, array_of, methods};
use crate::fault::{Kind, Result};
use crate::ops::{self, add_to};
use crate::text::described;
use crate::value::heap::{self, Reservation};
use crate::value::{Array, TextBuf, Value, View};

methods! {
    "core.len(x: string|array|object) -> int" "How many code points, items or keys." [] => len;
    "core.concat(...items: string|array) -> string|array" "Joins strings, or arrays, end to end." [] => concat;
    "core.slice(x: string|array, start: int, end?: int) -> string|array"
        "Python's x[start:end]: negatives count from the end, bounds clamp." [] => slice;
    "core.contains(x: string|array|object, item: any) -> bool" "Whether x has this substring, item or key." []
        => contains;
    "core.index_of(x: string|array, item: any) -> int" "The first index of a substring or item, or -1." [] => index_of;
    "core.reverse(x: string|array) -> string|array" "x backwards." [] => reverse;
    "core.repeat(x: string|array, n: int) -> string|array" "n copies of x end to end: repeat([0], 3) is [0,0,0]." []
        => repeat;
}

/// A slice that drops more items than this, and more than it keeps, is a copy, so that the old memory is freed.
const MAX_WASTED_ITEMS: usize = 16;

fn len(args: &mut Args) -> Result<Value> {
    let x = args.get(0);
    let len = x.as_array().map(<[Value]>::len).or_else(|| x.char_count()).or_else(|| Some(x.as_object()?.len()));
    len.map(Value::from).ok_or_else(|| args.mismatch(0))
}

fn concat(args: &mut Args) -> Result<Value> {
    if args.len() == 0 {
        return array_of(0, []);
    }
    let first = args.get(0);
    if !matches!(first.view(), View::Str(_) | View::Array(_)) {
        return Err(args.mismatch(0));
    }
    if let Some(odd) = (1..args.len()).map(|at| args.get(at)).find(|item| item.type_name() != first.type_name()) {
        let (first, odd) = (described(first), described(odd));
        let why = format_args!("it joins only strings or only arrays, not {first} and {odd}: use str(x) or [x]");
        return Err(args.fail(Kind::TypeMismatch, why));
    }
    // Taking the first argument must not empty a register that a later one reads.
    let recurs = (1..args.len()).any(|at| args.get(at).is(first));
    let mut joined = if recurs { first.clone() } else { args.take(0) };
    (1..args.len()).try_for_each(|at| add_to(&mut joined, args.get(at)))?;
    Ok(joined)
}

fn slice(args: &mut Args) -> Result<Value> {
    let x = args.get(0);
    let len = x.as_array().map(<[Value]>::len).or_else(|| x.char_count()).ok_or_else(|| args.mismatch(0))?;
    let place = |bound: i64| (if bound < 0 { bound + len as i64 } else { bound }).clamp(0, len as i64) as usize;
    let start = place(args.clamped_int(1)?);
    let end = args.optional(2, Args::clamped_int)?.map_or(len, place).max(start);
    let (kept, dropped) = (end - start, len - (end - start));
    if dropped == 0 {
        return Ok(args.take(0));
    }
    if let Some(items) = x.as_array() {
        if !args.is_owned(0) || dropped > kept.max(MAX_WASTED_ITEMS) {
            return Ok(Array::copy_of(&items[start..end])?.into());
        }
        let mut owned = args.take(0);
        let array = owned.array_mut()?;
        array.truncate(end);
        array.drop_front(start);
        return Ok(owned);
    }
    let bytes = if x.as_ascii().is_some() { start..end } else { x.byte_offset(start)?..x.byte_offset(end)? };
    if start == 0 && args.is_owned(0) {
        let mut owned = args.take(0);
        return owned.truncate_text(bytes.end).map(|()| owned);
    }
    Value::text(&args.str(0)?[bytes])
}

fn contains(args: &mut Args) -> Result<Value> {
    let x = args.get(0);
    Ok(if x.as_object().is_some() { ops::has(x, args.index(1))? } else { search(args)?.is_some() }.into())
}

fn index_of(args: &mut Args) -> Result<Value> {
    let Some(at) = search(args)? else { return Ok((-1i64).into()) };
    let x = args.get(0);
    Ok(x.as_str().filter(|_| x.as_ascii().is_none()).map_or(at, |text| text[..at].chars().count()).into())
}

/// The position of an item in an array, or the byte offset of a part in a string. Pays for what it passed.
#[inline(always)]
fn search(args: &Args) -> Result<Option<usize>> {
    let wanted = args.get(1);
    if let Some(items) = args.get(0).as_array() {
        let found = position(items, wanted)?;
        return heap::work(found.unwrap_or(items.len()) / 4).map(|()| found);
    }
    let text = args.str(0)?.as_bytes();
    let found = match wanted.as_str().map(str::as_bytes) {
        Some(&[byte]) => memchr::memchr(byte, text),
        Some(part) => memmem::find(text, part),
        None => {
            let why = format_args!("a string holds only strings, not {}: convert it with str(x)", described(wanted));
            return Err(args.fail(Kind::TypeMismatch, why));
        }
    };
    heap::work_on_text(found.map_or(text.len(), |at| at + wanted.as_str().map_or(0, str::len))).map(|()| found)
}

#[inline(always)]
fn position(items: &[Value], wanted: &Value) -> Result<Option<usize>> {
    // Nothing equals a short string, a bool or null but the same two words.
    if !wanted.is_counted() && !wanted.is_number() {
        return Ok(items.iter().position(|item| item.is(wanted)));
    }
    for (at, item) in items.iter().enumerate() {
        let equal = match (item.as_int(), wanted.as_int()) {
            (Some(item), Some(wanted)) => item == wanted,
            _ => item.equals(wanted)?,
        };
        if equal {
            return Ok(Some(at));
        }
    }
    Ok(None)
}

fn reverse(args: &mut Args) -> Result<Value> {
    if let Some(items) = args.get(0).as_array() {
        if !args.is_owned(0) {
            return array_of(items.len(), items.iter().rev().cloned().map(Ok));
        }
        heap::work(items.len())?;
        let mut owned = args.take(0);
        owned.array_mut()?.items_mut().reverse();
        return Ok(owned);
    }
    let text = args.str(0)?;
    if let Some(ascii) = args.get(0).as_ascii() {
        let _paid = Reservation::new(ascii.len())?;
        let bytes = smallvec::SmallVec::<u8, 64>::from_iter(ascii.iter().rev().copied());
        return Value::text(str::from_utf8(&bytes).unwrap_or_default());
    }
    let mut out = TextBuf::with_capacity(text.len())?;
    text.chars().rev().try_for_each(|c| out.push(c))?;
    out.finish()
}

fn repeat(args: &mut Args) -> Result<Value> {
    let count = args.count(1)?;
    match args.get(0).as_array() {
        Some([item]) => array_of(count, (0..count).map(|_| Ok(item.clone()))),
        Some(items) => {
            let len = items.len().saturating_mul(count);
            array_of(len, items.iter().cycle().take(len).cloned().map(Ok))
        }
        None => {
            let mut out = TextBuf::new()?;
            out.push_repeated(args.str(0)?, count)?;
            out.finish()
        }
    }
}
