//! `llmol fmt`. Only the space between tokens changes: keys keep their order, and strings and numbers their spelling.

use std::ops::Range;

use crate::syntax::document::{Document, Kind, Node};
use crate::syntax::grammar::{Holds, Op};
use crate::syntax::reader;
use crate::{Diagnostic, Source};

/// In the pretty layout, a statement that is wider than this breaks between its fields.
const WIDTH: usize = 120;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Layout {
    /// Each top-level statement on one line, below the comments that it held.
    Canonical,
    /// Each statement on a line of its own, with bodies indented.
    Pretty,
}

/// Lays a program out anew, keeping its comments and single blank lines. It need only be valid JSON.
pub fn format(source: Source, layout: Layout) -> Result<String, Vec<Diagnostic>> {
    let (document, problems) = reader::read(source);
    super::refuse_problems(&document, problems)?;
    let mut printer = Printer::new(&document);
    for statement in document.statements() {
        printer.start_line(0, statement.at());
        match layout {
            Layout::Canonical => printer.flat(statement),
            Layout::Pretty => printer.statement(statement, 0),
        }
    }
    Ok(printer.finish())
}

/// Whether two texts differ in nothing but comments and layout.
pub fn is_same_program(a: &Source, b: &Source) -> bool {
    let statements = |source: &Source| {
        let (document, problems) = reader::read(source.clone());
        problems.is_empty().then(|| Vec::from_iter(document.statements().map(|statement| statement.compact())))
    };
    a.text == b.text || statements(a).is_some_and(|a| Some(a) == statements(b))
}

struct Printer<'d> {
    document: &'d Document,
    /// Those that are not yet printed.
    comments: &'d [Range<u32>],
    /// The finished lines, with no line break after the last.
    out: String,
    /// The source line on which the last finished line ended.
    last_line: u32,
    line: String,
    indent: usize,
    /// That of the last finished line. A comment between two lines goes with the deeper one.
    last_indent: usize,
    /// The source that `line` stands for.
    span: Range<u32>,
}

impl<'d> Printer<'d> {
    fn new(document: &'d Document) -> Printer<'d> {
        let (out, line) = (String::with_capacity(document.source.text.len()), String::new());
        Printer {
            document,
            comments: &document.comments,
            out,
            last_line: 0,
            line,
            indent: 0,
            last_indent: 0,
            span: 0..0,
        }
    }

    fn finish(mut self) -> String {
        self.start_line(0, u32::MAX);
        if !self.out.is_empty() {
            self.out.push('\n');
        }
        self.out
    }

    /// Ends the current line, prints the comments before `at`, and starts a line for the token there.
    fn start_line(&mut self, indent: usize, at: u32) {
        let line = std::mem::take(&mut self.line);
        if !line.is_empty() {
            let first_line = self.document.line(self.span.start);
            while let Some(inner) = self.comment_before(self.span.end) {
                self.print(self.indent.max(self.last_indent), self.document.text(inner), first_line);
            }
            self.print(self.indent, &line, first_line);
            (self.last_line, self.last_indent) = (self.document.line(self.span.end - 1), self.indent);
        }
        while let Some(comment) = self.comment_before(at) {
            let (text, its_line) = (self.document.text(comment), self.document.line(comment.start));
            if its_line == self.last_line {
                self.out.extend([" ", text]);
            } else {
                self.print(indent.max(self.last_indent), text, its_line);
            }
        }
        (self.indent, self.span) = (indent, at..at);
    }

    fn comment_before(&mut self, offset: u32) -> Option<&'d Range<u32>> {
        self.comments.first().filter(|comment| comment.start < offset)?;
        self.comments.split_off_first()
    }

    fn print(&mut self, indent: usize, text: &str, source_line: u32) {
        if !self.out.is_empty() {
            self.out.push_str(if source_line > self.last_line + 1 { "\n\n" } else { "\n" });
        }
        self.out.extend(std::iter::repeat_n("  ", indent).chain([text]));
        self.last_line = source_line;
    }

    fn flat(&mut self, node: Node) {
        node.write_compact(&mut self.line);
        self.span.end = node.span().end;
    }

    /// Adds the one byte of the source at `at`.
    fn bracket(&mut self, at: u32) {
        self.line.push_str(self.document.text(&(at..at + 1)));
        self.span.end = at + 1;
    }

    fn statement(&mut self, node: Node, indent: usize) {
        let Some(op) = Op::of(node) else { return self.flat(node) };
        self.bracket(node.at());
        for (index, (key, value)) in node.entries().enumerate() {
            let holds = key.key().and_then(|key| op.record().field(key)).map(|field| field.holds);
            let holds = holds.filter(|holds| matches!(holds, Holds::Body | Holds::Cases | Holds::Branches));
            self.line.extend((index > 0).then_some(','));
            let length = key.raw().len() + if holds.is_some() { 1 } else { value.compact().len() };
            if index > 1 && self.line.len() > 2 && 2 * self.indent + self.line.len() + length + 2 > WIDTH {
                self.start_line(indent + 1, key.at());
            }
            self.line.extend([key.raw(), ":"]);
            match holds {
                Some(Holds::Body) => self.body(value, indent),
                Some(_) => self.members(value, indent, Printer::body),
                None => self.flat(value),
            }
        }
        self.bracket(node.span().end - 1);
    }

    fn body(&mut self, node: Node, indent: usize) {
        self.members(node, indent, Printer::statement);
    }

    /// An array or object with each member on a line of its own.
    fn members(&mut self, node: Node, indent: usize, member: fn(&mut Self, Node, usize)) {
        let mut items = node.items();
        let Some(mut first) = items.next() else { return self.flat(node) };
        self.bracket(node.at());
        loop {
            self.start_line(indent + 1, first.at());
            if node.kind() == Kind::Object {
                self.line.extend([first.raw(), ":"]);
                first = items.next().unwrap_or(first);
            }
            member(self, first, indent + 1);
            let Some(next) = items.next() else { break };
            self.line.push(',');
            first = next;
        }
        self.start_line(indent, node.span().end - 1);
        self.bracket(node.span().end - 1);
    }
}
