//! Regular expressions.

mod compile;

use std::ops::Range;
use std::rc::Rc;

use regex_automata::meta::Regex;
use regex_automata::util::captures::Captures;
use regex_automata::{Input, PatternID};
use smallvec::SmallVec;

use super::{Args, array_of, methods};
use crate::fault::Result;
use crate::text::preview;
use crate::value::heap::{self, Reservation};
use crate::value::{Array, TextBuf, Value};
use compile::Pattern;

methods! {
    "core.regex_test(text: string, pattern: string) -> bool"
        "Whether it matches anywhere. No look-around or backreferences; (?i) ignores case." [InvalidArgument]
        => |args| Ok(pattern(args)?.regex.is_match(args.str(0)?).into());
    "core.regex_match(text: string, pattern: string) -> array<string?>?"
        "The first match as [whole, group 1, …], or null." [InvalidArgument] => first_match;
    "core.regex_find_all(text: string, pattern: string) -> array<string>" "The whole text of every match."
        [InvalidArgument] => find_all;
    "core.regex_replace(text: string, pattern: string, with: string) -> string"
        "Replaces every match; $1 in with is a group." [InvalidArgument] => replace_all;
}

/// A search may read far past the match that it reports, so on a text this long the clock is heeded after each.
const LONG_TEXT: usize = 4096;

/// The compiled pattern, with one pass over the text paid for.
fn pattern(args: &Args) -> Result<Rc<Pattern>> {
    let (text, source) = (args.str(0)?, args.str(1)?);
    heap::work_on_text(source.len())?;
    heap::current().refuel()?;
    let pattern = compile::cached(source, args.get(0).char_count() == Some(text.len()))
        .map_err(|why| args.invalid(format_args!("the pattern {} is refused: {why}", preview(args.get(1)))))?;
    let effort = 1 + pattern.positions / 64;
    heap::work(effort)?;
    heap::work_on_text(text.len().saturating_mul(effort))?;
    Ok(pattern)
}

fn first_match(args: &mut Args) -> Result<Value> {
    let (text, pattern) = (args.str(0)?, pattern(args)?);
    let mut groups = pattern.groups.borrow_mut();
    pattern.regex.captures(text, &mut groups);
    if !groups.is_match() {
        return Ok(Value::NULL);
    }
    let group = |at| groups.get_group(at).map_or(Ok(Value::NULL), |span| Value::text(&text[span]));
    array_of(groups.group_len(), (0..groups.group_len()).map(group))
}

/// Calls `search` at the start of the text, and then after each match that it reports. Unlike the library's own
/// iterators, but like Python and JavaScript, this allows an empty match right behind another match.
fn each_match(text: &str, mut search: impl FnMut(usize) -> Result<Option<Range<usize>>>) -> Result<()> {
    let mut from = 0;
    while from <= text.len()
        && let Some(found) = search(from)?
    {
        heap::work(1)?;
        if text.len() > LONG_TEXT {
            heap::current().refuel()?;
        }
        let skipped = if found.is_empty() { text[found.end..].chars().next().map_or(1, char::len_utf8) } else { 0 };
        from = found.end + skipped;
    }
    Ok(())
}

fn find_all(args: &mut Args) -> Result<Value> {
    let (text, pattern) = (args.str(0)?, pattern(args)?);
    let mut matches = Array::with_capacity(0)?;
    each_match(text, |from| {
        let Some(found) = pattern.regex.search(&Input::new(text).range(from..)) else { return Ok(None) };
        matches.push(Value::text(&text[found.range()])?)?;
        Ok(Some(found.range()))
    })?;
    Ok(matches.into())
}

fn replace_all(args: &mut Args) -> Result<Value> {
    let (text, with, pattern) = (args.str(0)?, args.str(2)?, pattern(args)?);
    heap::work_on_text(with.len())?;
    let _paid = Reservation::new(with.matches('$').count() * 4 * size_of::<Piece>())?;
    let pieces = read_template(with, &pattern.regex);
    let needs_groups = pieces.iter().any(|piece| matches!(piece, Piece::Group(_)));
    let mut groups = pattern.groups.borrow_mut();
    let (mut out, mut copied) = (TextBuf::with_capacity(text.len())?, 0);
    each_match(text, |from| {
        let rest = Input::new(text).range(from..);
        let found = if needs_groups {
            pattern.regex.search_captures(&rest, &mut groups);
            groups.get_match()
        } else {
            pattern.regex.search(&rest)
        };
        let Some(found) = found else { return Ok(None) };
        out.push_str(&text[std::mem::replace(&mut copied, found.end())..found.start()])?;
        heap::work(pieces.len() / 4)?;
        pieces.iter().try_for_each(|piece| out.push_str(piece.text(text, &groups)))?;
        Ok(Some(found.range()))
    })?;
    out.push_str(&text[copied..])?;
    out.finish()
}

enum Piece<'a> {
    Text(&'a str),
    Group(usize),
}

impl<'a> Piece<'a> {
    fn text(&self, searched: &'a str, groups: &Captures) -> &'a str {
        match *self {
            Piece::Text(text) => text,
            Piece::Group(group) => groups.get_group(group).map_or("", |span| &searched[span]),
        }
    }
}

/// Reads a replacement as JavaScript does, in which a `$` that names no group stands for itself.
fn read_template<'a>(mut rest: &'a str, regex: &Regex) -> SmallVec<Piece<'a>, 8> {
    let mut pieces = SmallVec::new();
    while let Some((before, after)) = rest.split_once('$') {
        let literal = (Piece::Text("$"), usize::from(after.starts_with('$')));
        let (piece, len) = group_named(after, regex).map_or(literal, |(group, len)| (Piece::Group(group), len));
        pieces.extend([Piece::Text(before), piece]);
        rest = &after[len..];
    }
    pieces.push(Piece::Text(rest));
    pieces
}

/// The group that the text after a `$` names, and the length of that name: `&`, `1`, `12`, `<name>` or `{name}`.
fn group_named(text: &str, regex: &Regex) -> Option<(usize, usize)> {
    let numbered =
        |digits: &str| digits.parse().ok().filter(|&group| group < regex.captures_len() && !digits.starts_with('+'));
    let close = match text.chars().next()? {
        '&' => return Some((0, 1)),
        '<' => '>',
        '{' => '}',
        _ => return [2, 1].into_iter().find_map(|len| Some((numbered(text.get(..len)?)?, len))),
    };
    let (name, after) = text[1..].split_at(text[1..].find(|c: char| !c.is_alphanumeric() && c != '_')?);
    let group = numbered(name).or_else(|| regex.group_info().to_index(PatternID::ZERO, name))?;
    after.starts_with(close).then_some((group, name.len() + 2))
}
