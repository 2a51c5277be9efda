//! One file, read into a flat table of JSON nodes that point into its text.

use std::ops::Range;

use llmol_vm::Json;

use super::grammar::Key;
use super::lines::Lines;
use super::{Problem, number};
use crate::limits::MAX_DIAGNOSTICS;
use crate::tree::{Literal, Position};
use crate::{Code, Diagnostic, Severity, Source};

#[derive(Debug, Default)]
pub struct Document {
    pub source: Source,
    /// The top level, in order.
    pub items: Vec<Item>,
    pub comments: Vec<Range<u32>>,
    /// In the order of the text, so that a container is followed by all that it holds. Keys are nodes too.
    pub(super) slots: Vec<Slot>,
    /// The content of the strings that have escapes.
    pub(super) decoded: Vec<Box<str>>,
    lines: Lines,
}

#[derive(Clone, Debug)]
pub enum Item {
    Statement(NodeId),
    /// Text that was passed over after a syntax error.
    Skipped(Range<u32>),
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct NodeId(pub(super) u32);

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Kind {
    Null,
    Bool,
    Number,
    String,
    Array,
    Object,
}

#[derive(Clone, Copy, Debug)]
pub(super) struct Slot {
    pub start: u32,
    pub end: u32,
    /// For a container, the slot after its last descendant; for a string with escapes, its place in `decoded`.
    pub link: u32,
    /// A top-level statement is its own parent.
    pub parent: u32,
    /// How many nodes come before it in its parent.
    pub ordinal: u32,
    pub kind: Kind,
    pub escaped: bool,
    /// For a key that is the name of a field.
    pub key: Option<Key>,
}

impl Document {
    pub fn new(source: Source) -> Document {
        let mut document = Document { slots: Vec::with_capacity(source.text.len() / 6), source, ..Document::default() };
        document.lines.extend(0, &document.source.text);
        document
    }

    pub fn append(&mut self, text: &str) {
        self.lines.extend(self.source.text.len(), text);
        self.source.text.push_str(text);
    }

    pub fn node(&self, id: NodeId) -> Node<'_> {
        Node { document: self, index: id.0 }
    }

    /// The node that starts at `offset`.
    pub fn node_at(&self, offset: u32) -> Option<Node<'_>> {
        self.slots.binary_search_by_key(&offset, |slot| slot.start).ok().map(|index| self.node(NodeId(index as u32)))
    }

    pub fn statements(&self) -> impl Iterator<Item = Node<'_>> {
        self.items.iter().filter_map(|item| match item {
            Item::Statement(id) => Some(self.node(*id)),
            Item::Skipped(_) => None,
        })
    }

    pub fn text(&self, span: &Range<u32>) -> &str {
        &self.source.text[span.start as usize..span.end as usize]
    }

    pub fn line(&self, offset: u32) -> u32 {
        self.lines.line_and_column(offset).0
    }

    pub fn position(&self, file: u32, offset: u32) -> Position {
        let (line, column) = self.lines.line_and_column(offset);
        Position { file, line, column }
    }

    pub fn offset(&self, position: Position) -> u32 {
        self.lines.offset(position.line, position.column)
    }

    pub fn diagnostic(&self, Problem { at, code, message, fix }: Problem) -> Diagnostic {
        let (line, column) = self.lines.line_and_column(at);
        let (file, pointer) = (self.source.name.clone(), self.pointer(at));
        Diagnostic { code, severity: Severity::Error, message, file, line, column, pointer, fix }
    }

    /// The problems in the order of the text, and no more of them than anyone would read.
    pub fn diagnostics(&self, mut problems: Vec<Problem>) -> Vec<Diagnostic> {
        problems.sort_by_key(|problem| problem.at);
        problems.dedup_by(|a, b| (a.at, a.code) == (b.at, b.code) && a.message == b.message);
        if let Some(next) = problems.get_mut(MAX_DIAGNOSTICS) {
            let message = format!("There are more than {MAX_DIAGNOSTICS} errors; those from here on are not listed.");
            *next = Problem::new(next.at, Code::TooManyErrors, message, "Mend the errors above and validate again.");
        }
        problems.into_iter().take(MAX_DIAGNOSTICS + 1).map(|problem| self.diagnostic(problem)).collect()
    }

    /// The RFC 6901 path, within its statement, of the innermost value or member at `offset`.
    pub fn pointer(&self, offset: u32) -> String {
        let Some(mut index) = self.slots.partition_point(|slot| slot.start <= offset).checked_sub(1) else {
            return String::new();
        };
        let mut steps = Vec::new();
        loop {
            let slot = self.slots[index];
            if slot.parent as usize == index {
                return steps.iter().rev().map(|step| format!("/{step}")).collect();
            }
            if offset < slot.end {
                steps.push(match self.slots[slot.parent as usize].kind {
                    Kind::Array => slot.ordinal.to_string(),
                    _ => {
                        let key = self.node(NodeId(index as u32 - slot.ordinal % 2));
                        key.text().replace('~', "~0").replace('/', "~1")
                    }
                });
            }
            index = slot.parent as usize;
        }
    }
}

/// A JSON value or key in a document.
#[derive(Clone, Copy)]
pub struct Node<'d> {
    document: &'d Document,
    index: u32,
}

impl<'d> Node<'d> {
    fn slot(self) -> &'d Slot {
        &self.document.slots[self.index as usize]
    }

    pub fn id(self) -> NodeId {
        NodeId(self.index)
    }

    pub fn document(self) -> &'d Document {
        self.document
    }

    pub fn kind(self) -> Kind {
        self.slot().kind
    }

    pub fn at(self) -> u32 {
        self.slot().start
    }

    pub fn span(self) -> Range<u32> {
        self.slot().start..self.slot().end
    }

    /// As it is written.
    pub fn raw(self) -> &'d str {
        self.document.text(&self.span())
    }

    /// A string's content; anything else as it is written.
    pub fn text(self) -> &'d str {
        match self.slot() {
            Slot { escaped: true, link, .. } => &self.document.decoded[*link as usize],
            Slot { kind: Kind::String, start, end, .. } => self.document.text(&(start + 1..end - 1)),
            _ => self.raw(),
        }
    }

    pub fn as_str(self) -> Option<&'d str> {
        (self.kind() == Kind::String).then(|| self.text())
    }

    pub fn is_true(self) -> bool {
        self.raw() == "true"
    }

    /// The value of a scalar, taking a string as plain text.
    pub fn literal(self) -> Option<Literal> {
        match self.kind() {
            Kind::Null => Some(Literal::Null),
            Kind::Bool => Some(Literal::Bool(self.is_true())),
            Kind::Number => number::parse(self.raw(), self.at(), Code::InvalidJson).ok(),
            Kind::String => Some(Literal::Text(self.text().into())),
            Kind::Array | Kind::Object => None,
        }
    }

    /// Where byte `inner` of a string's content is written, unless escapes make that costly to find.
    pub fn near(self, inner: u32) -> u32 {
        if self.slot().escaped { self.at() } else { self.at() + 1 + inner }
    }

    /// Where byte `inner` of a string's content is written. Far into a string with escapes, it gives the string's start,
    /// so that many errors in one string stay cheap.
    pub fn exactly(self, inner: u32) -> u32 {
        if !self.slot().escaped || inner > u16::MAX.into() {
            return self.near(inner);
        }
        let raw = self.raw().as_bytes();
        let before = self.text().char_indices().take_while(|&(at, _)| at < inner as usize);
        let written = before.fold(1, |at, (_, c)| match raw[at..] {
            [b'\\', b'u', ..] => at + 6 * c.len_utf16(),
            [b'\\', ..] => at + 2,
            _ => at + c.len_utf8(),
        });
        self.at() + written as u32
    }

    fn after(self) -> u32 {
        if matches!(self.kind(), Kind::Array | Kind::Object) { self.slot().link } else { self.index + 1 }
    }

    /// An array's items; an object's keys and values in turn.
    pub fn items(self) -> Items<'d> {
        Items { next: Node { index: self.index + 1, ..self }, end: self.after() }
    }

    /// The items of an array, or else the value alone.
    pub fn one_or_many(self) -> Items<'d> {
        if self.kind() == Kind::Array { self.items() } else { Items { next: self, end: self.after() } }
    }

    pub fn entries(self) -> impl Iterator<Item = (Node<'d>, Node<'d>)> {
        let mut items = self.items();
        std::iter::from_fn(move || Some((items.next()?, items.next()?)))
    }

    /// For a key, the field that it names in some record.
    pub fn key(self) -> Option<Key> {
        self.slot().key
    }

    pub fn field(self, key: Key) -> Option<Node<'d>> {
        self.find(|name| name.key() == Some(key))
    }

    pub fn get(self, key: &str) -> Option<Node<'d>> {
        self.find(|name| name.text() == key)
    }

    fn find(self, is_wanted: impl Fn(Node) -> bool) -> Option<Node<'d>> {
        (self.kind() == Kind::Object).then(|| self.entries().find(|&(name, _)| is_wanted(name)))?.map(|entry| entry.1)
    }

    /// Appends strict JSON with no spaces. Strings and numbers keep their spelling.
    pub fn write_compact(self, out: &mut String) {
        let (open, separators, close) = match self.kind() {
            Kind::Array => ('[', [',', ','], ']'),
            Kind::Object => ('{', [',', ':'], '}'),
            _ => return out.push_str(self.raw()),
        };
        out.push(open);
        for (index, item) in self.items().enumerate() {
            out.extend((index > 0).then_some(separators[index % 2]));
            item.write_compact(out);
        }
        out.push(close);
    }

    pub fn compact(self) -> String {
        let mut text = String::with_capacity(self.raw().len());
        self.write_compact(&mut text);
        text
    }

    pub fn json(self) -> Json {
        Json::parse(&self.compact()).expect("the reader has checked every token")
    }

    /// What it is, for a message.
    pub fn described(self) -> &'static str {
        match self.kind() {
            Kind::Null => "null",
            Kind::Bool => "a bool",
            Kind::Number => "a number",
            Kind::String => "a string",
            Kind::Array => "an array",
            Kind::Object => "an object",
        }
    }
}

#[derive(Clone)]
pub struct Items<'d> {
    next: Node<'d>,
    end: u32,
}

impl<'d> Iterator for Items<'d> {
    type Item = Node<'d>;

    fn next(&mut self) -> Option<Node<'d>> {
        let node = self.next;
        (node.index < self.end).then(|| {
            self.next.index = node.after();
            node
        })
    }
}
