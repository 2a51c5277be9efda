//! Reads statements as their text arrives. It keeps its own stack, so it can stop between any two tokens.

use foldhash::HashSet;

use super::document::{Document, Item, Kind, NodeId, Slot};
use super::grammar::Key;
use super::{Problem, excerpt, leading_name, number};
use crate::limits::{MAX_DIAGNOSTICS, MAX_NESTING, MAX_SOURCE_BYTES};
use crate::{Code, Source};

/// Reads a whole file.
pub fn read(source: Source) -> (Document, Vec<Problem>) {
    if source.text.len() > MAX_SOURCE_BYTES {
        return (Document::new(Source::new(source.name, "")), vec![too_large(0)]);
    }
    let (mut document, mut reader) = (Document::new(source), Reader::default());
    reader.end();
    while reader.problems.len() <= MAX_DIAGNOSTICS && reader.next(&mut document).is_some() {}
    (document, reader.problems)
}

pub fn too_large(at: u32) -> Problem {
    let message = format!("The source is longer than {} MiB.", MAX_SOURCE_BYTES >> 20);
    Problem::new(at, Code::ProgramTooLarge, message, "Pass bulk data as input, or read it from a file.")
}

#[derive(Default)]
pub struct Reader {
    pub problems: Vec<Problem>,
    at: usize,
    /// No more text will come.
    ended: bool,
    /// Where the current statement starts.
    start: usize,
    open: Vec<Open>,
    state: State,
    /// How far an unfinished string has been scanned, and whether it has escapes.
    partial_string: Option<(usize, bool)>,
}

struct Open {
    slot: u32,
    children: u32,
    is_object: bool,
    /// A bit for each field name among its keys.
    fields: u64,
    /// Keys that are no field name, or that repeat one.
    other_keys: u32,
}

#[derive(Clone, Copy, Default, PartialEq)]
enum State {
    #[default]
    Statement,
    /// Where a trailing comma may come.
    AfterStatement,
    /// A key or an item, or the closing bracket.
    Member,
    Colon,
    /// After a colon.
    Value,
    AfterMember,
    /// Looking for a line that starts with `{`.
    Skipping,
}

enum Stop {
    NeedsText,
    Broken(Box<Problem>),
}

fn invalid(at: usize, message: impl Into<String>, fix: impl Into<String>) -> Stop {
    Stop::Broken(Box::new(Problem::new(at as u32, Code::InvalidJson, message, fix)))
}

impl Reader {
    /// Says that the document's text is complete.
    pub fn end(&mut self) {
        self.ended = true;
    }

    /// Reads until a statement closes or breaks, and gives the offset where it starts. None means that the text ran out.
    pub fn next(&mut self, document: &mut Document) -> Option<u32> {
        if self.state == State::Skipping {
            self.skip(document)?;
        }
        match self.statement(document) {
            Ok(()) => {}
            Err(Stop::NeedsText) => return None,
            Err(Stop::Broken(problem)) => self.abandon(document, *problem),
        }
        Some(self.start as u32)
    }

    /// Ends the nodes of a broken statement where it broke, so that the problem has a pointer.
    fn abandon(&mut self, document: &mut Document, problem: Problem) {
        let (token, end) = (self.at, self.at.max(problem.at as usize) + 1);
        let in_array = self.open.last().is_some_and(|open| !open.is_object);
        if problem.at as usize >= token && (self.state == State::Value || (self.state == State::Member && in_array)) {
            self.push(document, Kind::Null, end, None);
        }
        let link = document.slots.len() as u32;
        for open in self.open.drain(..) {
            let slot = &mut document.slots[open.slot as usize];
            (slot.end, slot.link) = (end as u32, link);
        }
        self.problems.push(problem);
        // The token that broke the statement may itself start the next one.
        self.at = self.start.max(token.saturating_sub(1));
        self.state = State::Skipping;
    }

    fn skip(&mut self, document: &mut Document) -> Option<()> {
        let text = document.source.text.as_bytes();
        match memchr::memmem::find(&text[self.at..], b"\n{") {
            Some(found) => self.at += found + 1,
            None if self.ended => self.at = text.len(),
            None => {
                self.at = self.at.max(text.len().saturating_sub(1));
                return None;
            }
        }
        document.items.push(Item::Skipped(self.start as u32..self.at as u32));
        self.state = State::Statement;
        Some(())
    }

    fn statement(&mut self, document: &mut Document) -> Result<(), Stop> {
        loop {
            let byte = self.peek(document)?;
            let in_object = self.open.last().is_some_and(|open| open.is_object);
            let closer = if in_object { b'}' } else { b']' };
            match self.state {
                State::AfterStatement if byte == b',' => self.pass(State::Statement),
                State::Statement | State::AfterStatement | State::Skipping => {
                    self.start = self.at;
                    if byte != b'{' {
                        return Err(self.not_a_statement(document));
                    }
                    self.value(document, byte)?;
                }
                State::Member | State::AfterMember if byte == closer => {
                    let closed = self.close(document);
                    if self.open.is_empty() {
                        document.items.push(Item::Statement(closed));
                        self.state = State::AfterStatement;
                        return Ok(());
                    }
                }
                State::Member if in_object && byte == b'"' => self.key(document)?,
                State::Member if !in_object => self.value(document, byte)?,
                State::Value => self.value(document, byte)?,
                State::Colon if byte == b':' => self.pass(State::Value),
                State::AfterMember if byte == b',' => self.pass(State::Member),
                _ => return Err(self.unexpected(document)),
            }
        }
    }

    fn pass(&mut self, state: State) {
        self.at += 1;
        self.state = state;
    }

    /// The first byte of the next token.
    #[inline]
    fn peek(&mut self, document: &mut Document) -> Result<u8, Stop> {
        loop {
            match document.source.text.as_bytes().get(self.at) {
                Some(b' ' | b'\n' | b'\r' | b'\t') => self.at += 1,
                Some(&byte @ (b'/' | b'`' | b'~' | 0xef)) => {
                    if !self.pass_ignored(document)? {
                        return Ok(byte);
                    }
                }
                Some(&byte) => return Ok(byte),
                None if self.ended && !self.open.is_empty() => return Err(self.unclosed(document, "the text ends")),
                None => return Err(Stop::NeedsText),
            }
        }
    }

    /// Passes a comment, a fence line or a byte-order mark, if one is next.
    fn pass_ignored(&mut self, document: &mut Document) -> Result<bool, Stop> {
        let (before, rest) = document.source.text.split_at(self.at);
        if rest.starts_with('\u{feff}') {
            self.at += '\u{feff}'.len_utf8();
            return Ok(true);
        }
        let line = match memchr::memchr(b'\n', rest.as_bytes()) {
            Some(end) => &rest[..end],
            None if self.ended => rest,
            None => return Err(Stop::NeedsText),
        };
        let starts_line =
            || matches!(before.trim_end_matches([' ', '\t', '\u{feff}']).bytes().last(), None | Some(b'\n'));
        if line.starts_with("//") {
            document.comments.push(self.at as u32..(self.at + line.trim_end().len()) as u32);
        } else if !((line.starts_with("```") || line.starts_with("~~~")) && starts_line()) {
            return Ok(false);
        }
        self.at += line.len();
        Ok(true)
    }

    fn value(&mut self, document: &mut Document, byte: u8) -> Result<(), Stop> {
        match byte {
            b'{' | b'[' => return self.open(document, byte == b'{'),
            b'"' => self.string(document)?,
            _ => self.word(document)?,
        }
        self.state = State::AfterMember;
        Ok(())
    }

    /// Adds the node that starts here, and moves to `end`.
    #[inline]
    fn push(&mut self, document: &mut Document, kind: Kind, end: usize, decoded: Option<u32>) {
        let (parent, ordinal) = match self.open.last_mut() {
            Some(open) => {
                open.children += 1;
                (open.slot, open.children - 1)
            }
            None => (document.slots.len() as u32, 0),
        };
        let (link, escaped) = (decoded.unwrap_or(0), decoded.is_some());
        document.slots.push(Slot {
            start: self.at as u32,
            end: end as u32,
            link,
            parent,
            ordinal,
            kind,
            escaped,
            key: None,
        });
        self.at = end;
    }

    fn open(&mut self, document: &mut Document, is_object: bool) -> Result<(), Stop> {
        if self.open.len() == MAX_NESTING {
            let message = format!("The statement nests more than {MAX_NESTING} levels deep.");
            let fix = "Move inner parts into defs or names of their own; a long chain of `else` can be a `match`.";
            return Err(Stop::Broken(Box::new(Problem::new(self.at as u32, Code::ProgramTooLarge, message, fix))));
        }
        let slot = document.slots.len() as u32;
        self.push(document, if is_object { Kind::Object } else { Kind::Array }, self.at + 1, None);
        self.open.push(Open { slot, children: 0, is_object, fields: 0, other_keys: 0 });
        self.state = State::Member;
        Ok(())
    }

    fn close(&mut self, document: &mut Document) -> NodeId {
        let open = self.open.pop().expect("a member lies in a container");
        self.pass(State::AfterMember);
        let link = document.slots.len() as u32;
        let slot = &mut document.slots[open.slot as usize];
        (slot.end, slot.link) = (self.at as u32, link);
        if open.other_keys > 0 && open.children > 2 {
            self.find_repeated_keys(document, &open);
        }
        NodeId(open.slot)
    }

    fn find_repeated_keys(&mut self, document: &Document, object: &Open) {
        const FEW: usize = 12;
        let (mut few, mut many) = ([""; FEW], HashSet::default());
        for (index, (key, _)) in document.node(NodeId(object.slot)).entries().enumerate() {
            let text = key.text();
            let repeated = few[..index.min(FEW)].contains(&text) || (index >= FEW && !many.insert(text));
            if let Some(slot) = few.get_mut(index) {
                *slot = text;
            }
            if repeated && self.problems.len() <= MAX_DIAGNOSTICS {
                let message = format!("The key `{}` is repeated.", excerpt(text));
                self.problems.push(Problem::new(key.at(), Code::InvalidJson, message, "Keep one of the two."));
            }
        }
    }

    fn key(&mut self, document: &mut Document) -> Result<(), Stop> {
        self.string(document)?;
        let index = document.slots.len() - 1;
        let key = Key::named(document.node(NodeId(index as u32)).text());
        document.slots[index].key = key;
        if let Some(object) = self.open.last_mut() {
            let bit = key.map_or(0, Key::bit);
            object.other_keys += u32::from(bit & !object.fields == 0);
            object.fields |= bit;
        }
        self.state = State::Colon;
        Ok(())
    }

    fn string(&mut self, document: &mut Document) -> Result<(), Stop> {
        let text = &document.source.text;
        let bytes = text.as_bytes();
        let (mut end, mut escaped) = self.partial_string.take().unwrap_or((self.at + 1, false));
        loop {
            end += bytes[end..].iter().take_while(|&&byte| byte >= b' ' && byte != b'"' && byte != b'\\').count();
            match bytes[end..] {
                [b'"', ..] => break,
                [b'\\', b' '..=u8::MAX, ..] => (end, escaped) = (end + 2, true),
                [] | [b'\\'] if !self.ended => {
                    self.partial_string = Some((end, escaped));
                    return Err(Stop::NeedsText);
                }
                [] | [b'\\' | b'\n' | b'\r', ..] => {
                    let fix = "Close it with `\"`. Inside a string, write a line break as \\n and a quote as \\\".";
                    return Err(invalid(self.at, "This string is not closed on its line.", fix));
                }
                [control, ..] => {
                    let fix = format!("Write it as \\u{control:04x}, or a tab as \\t.");
                    return Err(invalid(end, "A string holds a control character.", fix));
                }
            }
        }
        let mut decoded = None;
        if escaped {
            let content = serde_json::from_str(&text[self.at..=end]).map_err(|error| {
                let backslash = memchr::memrchr(b'\\', &bytes[self.at..(self.at + error.column()).min(end)]);
                let fix = "Double the backslash, as in \"\\\\d\". JSON's escapes are \\\" \\\\ \\/ \\b \\f \\n \\r \\t \
                           and \\uXXXX, with surrogates in pairs.";
                invalid(self.at + backslash.unwrap_or(0), "This is not a JSON escape.", fix)
            })?;
            decoded = Some(document.decoded.len() as u32);
            document.decoded.push(content);
        }
        self.push(document, Kind::String, end + 1, decoded);
        Ok(())
    }

    /// A number, `true`, `false` or `null`.
    fn word(&mut self, document: &mut Document) -> Result<(), Stop> {
        let rest = &document.source.text[self.at..];
        let word = &rest[..number::extent(rest.as_bytes())];
        if word.len() == rest.len() && !self.ended {
            return Err(Stop::NeedsText);
        }
        let kind = match word.as_bytes() {
            b"null" => Kind::Null,
            b"true" | b"false" => Kind::Bool,
            [b'0'..=b'9' | b'-' | b'+' | b'.', ..] => {
                number::parse(word, self.at as u32, Code::InvalidJson).map_err(Stop::Broken)?;
                Kind::Number
            }
            _ => return Err(self.unexpected(document)),
        };
        self.push(document, kind, self.at + word.len(), None);
        Ok(())
    }
}

/// The wording of syntax errors. It looks no further than the offending character, so that it is the same however the
/// text was cut into chunks.
impl Reader {
    fn found(&self, document: &Document) -> char {
        document.source.text[self.at..].chars().next().unwrap_or(' ')
    }

    #[cold]
    fn not_a_statement(&self, document: &Document) -> Stop {
        let found = self.found(document);
        let fix = match found {
            '[' => "Write one statement a line, with no array around them.",
            '}' | ']' => "Remove it: the statement before it is already closed.",
            _ => {
                "Write a JSON object such as {\"op\":\"return\",\"value\":1}, or start the line with // for a comment."
            }
        };
        invalid(self.at, format!("A statement starts with `{{`, not `{}`.", found.escape_debug()), fix)
    }

    #[cold]
    fn unclosed(&self, document: &Document, before: &str) -> Stop {
        let closers: String = self.open.iter().rev().map(|open| if open.is_object { '}' } else { ']' }).collect();
        let fix = match closers.len() {
            1 => "Add the missing `}`.".to_owned(),
            _ => format!("Add the missing `{}`; all that is open there needs `{}`.", &closers[..1], excerpt(&closers)),
        };
        self.at_opener(document, before, fix)
    }

    fn at_opener(&self, document: &Document, before: &str, fix: String) -> Stop {
        let opener = self.open.last().map_or(self.start, |open| document.slots[open.slot as usize].start as usize);
        let bracket = &document.source.text[opener..=opener];
        invalid(opener, format!("This `{bracket}` is still open where {before}."), fix)
    }

    #[cold]
    fn unexpected(&self, document: &Document) -> Stop {
        let found = self.found(document);
        let place = document.position(0, self.at as u32);
        let in_object = self.open.last().is_some_and(|open| open.is_object);
        let closer = if in_object { '}' } else { ']' };
        let between_members = matches!(self.state, State::Member | State::AfterMember);
        if found == '{' && place.column == 1 {
            return self.unclosed(document, &format!("line {} starts a statement", place.line));
        }
        if between_members && matches!(found, '}' | ']') {
            let before = format!("`{found}` comes, at line {}, column {}", place.line, place.column);
            return self.at_opener(
                document,
                &before,
                format!("Add `{closer}` before that `{found}`, or remove the `{found}` if it is one too many."),
            );
        }
        let (expected, fix) = match self.state {
            State::Member if in_object && found == '{' => {
                return self
                    .unclosed(document, &format!("another starts, at line {}, column {}", place.line, place.column));
            }
            State::Member if in_object => {
                ("a key".to_owned(), "Write each key in double quotes, as in {\"op\":\"let\"}.")
            }
            State::Colon => ("`:`".to_owned(), "Follow each key with `:` and its value."),
            State::AfterMember => (
                format!("`,` or `{closer}`"),
                "Put a comma between members. An expression goes inside one string, and its own texts in single quotes.",
            ),
            _ => (
                "a value".to_owned(),
                match leading_name(&document.source.text[self.at..]) {
                    "True" | "False" => "Write true or false in lower case.",
                    "None" | "undefined" | "nil" | "NaN" | "Infinity" => "Write null or a finite number.",
                    _ => "Write a JSON value. Names and expressions go in a string, as in \"$x + 1\".",
                },
            ),
        };
        let fix = match found {
            '\'' | '“' | '”' | '`' => "JSON strings take plain double quotes.",
            '#' | '/' => "Comments start with // and run to the end of the line.",
            _ if found.is_whitespace() && !found.is_ascii() => "This is not a plain space: replace it with one.",
            _ => fix,
        };
        let found = if found.is_ascii_graphic() { found.to_string() } else { found.escape_debug().to_string() };
        invalid(self.at, format!("Expected {expected}, but found `{found}`."), fix)
    }
}
