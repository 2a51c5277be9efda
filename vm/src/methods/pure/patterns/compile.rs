//! From a pattern's text to a matcher.

use std::cell::RefCell;
use std::rc::Rc;

use regex_automata::meta::Regex;
use regex_automata::util::captures::Captures;
use regex_syntax::hir::{Capture, Class, ClassUnicode, ClassUnicodeRange, Hir, HirKind, Look};

const MAX_SOURCE_BYTES: usize = 1 << 16;
const MAX_POSITIONS: usize = 1 << 16;
/// The matcher keeps a place for every group at every position.
const MAX_GROUP_POSITIONS: usize = 1 << 19;
/// `\w` is all of Unicode's letters and takes some 50 KB, so `\w{1,255}` needs more than the library's default.
const MAX_COMPILED_BYTES: usize = 32 << 20;

const MAX_CACHED: usize = 256;
/// Older patterns leave the cache once it holds this many positions. One for ASCII text takes far less room.
const MAX_CACHED_POSITIONS: usize = 4096;
const ASCII_POSITIONS_IN_ONE: usize = 16;

pub(super) struct Pattern {
    source: String,
    is_for_ascii: bool,
    pub regex: Regex,
    /// Room for the groups of one match.
    pub groups: RefCell<Captures>,
    /// Characters and classes, with counted repetitions written out. The work for a byte of text is at worst this.
    pub positions: usize,
}

thread_local! {
    /// The most recently used comes first. What a call pays does not depend on it.
    static CACHE: RefCell<Vec<Rc<Pattern>>> = const { RefCell::new(Vec::new()) };
}

/// The error says why the pattern is refused.
pub(super) fn cached(source: &str, is_for_ascii: bool) -> Result<Rc<Pattern>, String> {
    CACHE.with_borrow_mut(|cache| {
        if let Some(at) = cache.iter().position(|known| known.source == source && known.is_for_ascii == is_for_ascii) {
            cache[..=at].rotate_right(1);
        } else {
            let pattern = compile(source, is_for_ascii)?;
            let room =
                |known: &Rc<Pattern>| known.positions / if known.is_for_ascii { ASCII_POSITIONS_IN_ONE } else { 1 };
            cache.truncate(MAX_CACHED - 1);
            while cache.iter().map(room).sum::<usize>() > MAX_CACHED_POSITIONS {
                cache.pop();
            }
            cache.insert(0, Rc::new(pattern));
        }
        Ok(Rc::clone(&cache[0]))
    })
}

fn compile(source: &str, is_for_ascii: bool) -> Result<Pattern, String> {
    let too_large = || "it is too large: shorten it, or write + in place of a large {n}".to_owned();
    if source.len() > MAX_SOURCE_BYTES {
        return Err(too_large());
    }
    let respelled = respell(source);
    let tree = regex_syntax::ParserBuilder::new().nest_limit(64).build().parse(&respelled).map_err(explain)?;
    let (positions, groups) = (positions(&tree), tree.properties().explicit_captures_len());
    if positions > MAX_POSITIONS || positions * groups > MAX_GROUP_POSITIONS {
        return Err(too_large());
    }
    let tree = if is_for_ascii { for_ascii(tree) } else { tree };
    let config = Regex::config().nfa_size_limit(Some(MAX_COMPILED_BYTES));
    let regex = Regex::builder().configure(config).build_from_hir(&tree).map_err(|_| too_large())?;
    Ok(Pattern {
        source: source.to_owned(),
        is_for_ascii,
        groups: RefCell::new(regex.create_captures()),
        regex,
        positions,
    })
}

/// What matches alike in ASCII text. It compiles some hundred times sooner, since `\w` and `.` are then one small set.
fn for_ascii(tree: Hir) -> Hir {
    let all = |parts: Vec<Hir>| parts.into_iter().map(for_ascii).collect();
    match tree.into_kind() {
        HirKind::Class(Class::Unicode(mut class)) => {
            class.intersect(&ClassUnicode::new([ClassUnicodeRange::new('\0', '\x7f')]));
            Hir::class(Class::Unicode(class))
        }
        HirKind::Look(Look::WordUnicode) => Hir::look(Look::WordAscii),
        HirKind::Repetition(repeated) => Hir::repetition(repeated.with(for_ascii((*repeated.sub).clone()))),
        HirKind::Capture(group) => Hir::capture(Capture { sub: for_ascii(*group.sub).into(), ..group }),
        HirKind::Concat(parts) => Hir::concat(all(parts)),
        HirKind::Alternation(parts) => Hir::alternation(all(parts)),
        HirKind::Class(class) => Hir::class(class),
        HirKind::Look(look) => Hir::look(look),
        HirKind::Literal(literal) => Hir::literal(literal.0),
        HirKind::Empty => Hir::empty(),
    }
}

fn explain(error: regex_syntax::Error) -> String {
    use regex_syntax::ast::ErrorKind::{UnsupportedBackreference, UnsupportedLookAround};
    match error {
        regex_syntax::Error::Parse(error) => match error.kind() {
            UnsupportedLookAround => "there is no look-around: capture that text in a group, or test twice".to_owned(),
            UnsupportedBackreference => "there are no backreferences: capture both parts and compare them".to_owned(),
            kind => format!("{kind}; a backslash makes punctuation stand for itself"),
        },
        regex_syntax::Error::Translate(error) => error.kind().to_string(),
        other => other.to_string(),
    }
}

/// The parser's limit on nesting bounds the recursion.
fn positions(tree: &Hir) -> usize {
    match tree.kind() {
        HirKind::Literal(literal) => literal.0.len(),
        HirKind::Repetition(repeated) => {
            positions(&repeated.sub).saturating_mul(repeated.max.unwrap_or(repeated.min).max(1) as usize)
        }
        kind => kind.subs().iter().map(positions).fold(1, usize::saturating_add),
    }
}

/// Rewrites what Python and JavaScript read one way and the library reads another: a brace that counts nothing, `[`,
/// `&` and `~` in a class, and `\<` and `\>` are literal; `{,n}` counts from 0; `\Z` is the end of the text.
fn respell(source: &str) -> String {
    let (mut out, mut rest, mut in_class) = (String::new(), source, false);
    while let Some(first) = rest.chars().next() {
        let through = |close: &str| rest.find(close).map_or(rest.len(), |at| at + close.len());
        let (len, spelling) = match (rest.as_bytes(), in_class) {
            ([b'\\', b'Z', ..], false) => (2, Some(r"\z")),
            ([b'\\', b'<', ..], _) => (2, Some("<")),
            ([b'\\', b'>', ..], _) => (2, Some(">")),
            ([b'\\', b'p' | b'P' | b'x' | b'u', b'{', ..], _) => (through("}"), None),
            ([b'\\', next, ..], _) if next.is_ascii() => (2, None),
            ([b'[', after @ ..], false) => {
                in_class = true;
                // A `]` that comes first is a member, not the end.
                let negated = usize::from(after.starts_with(b"^"));
                (1 + negated + usize::from(after[negated..].starts_with(b"]")), None)
            }
            ([b']', ..], true) => {
                in_class = false;
                (1, None)
            }
            ([b'[', b':', after @ ..], true) if after[span(after, b"^abcdefghilmnoprstuwx")..].starts_with(b":]") => {
                (through(":]"), None)
            }
            ([b'[', ..], true) => (1, Some(r"\[")),
            ([b'&', ..], true) => (1, Some(r"\&")),
            ([b'~', ..], true) => (1, Some(r"\~")),
            ([b'{', after @ ..], false) => match after.split_at(span(after, b"0123456789,")) {
                ([b',', ..], [b'}', ..]) => (1, Some("{0")),
                ([_, ..], [b'}', ..]) => (1, None),
                _ => (1, Some(r"\{")),
            },
            _ => (first.len_utf8(), None),
        };
        out.push_str(spelling.unwrap_or(&rest[..len]));
        rest = &rest[len..];
    }
    out
}

fn span(bytes: &[u8], of: &[u8]) -> usize {
    bytes.iter().take_while(|byte| of.contains(byte)).count()
}
