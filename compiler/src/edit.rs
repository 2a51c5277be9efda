//! Changes to the text of a valid program that leave every other byte as it was.

use llmol_vm::Json;

use crate::syntax::document::{Document, Kind, Node};
use crate::syntax::expression::{parse, parse_embedded};
use crate::syntax::{quoted, reader};
use crate::{Diagnostic, Hole, Source, Sources};

/// What diagnostics call a fill that could not even be put in place.
const FILL: &str = "<fill>";

/// The top-level statements of a text, as strict JSON.
pub fn statements_in(text: &str) -> Result<Vec<Json>, Vec<Diagnostic>> {
    Ok(read(text)?.statements().map(Node::json).collect())
}

/// A text with more statements after its last, so that none changes its place.
pub fn with_statements(text: String, statements: &[Json]) -> Result<String, Vec<Diagnostic>> {
    if statements.is_empty() {
        return Ok(text);
    }
    let document = read(&text)?;
    let last = document.statements().last().map_or(0, |last| last.span().end as usize);
    let (before, after) = text.split_at(text[last..].find(['\r', '\n']).map_or(text.len(), |rest| last + rest));
    let added = statements_in(&String::from_iter(statements.iter().map(|statement| format!("{statement}\n"))))?;
    let added = String::from_iter(added.iter().map(|statement| format!("{}{statement}", line_end(&document))));
    Ok([before, &added, after].concat())
}

fn read(text: &str) -> Result<Document, Vec<Diagnostic>> {
    let (document, problems) = reader::read(Source::new(FILL, text));
    if problems.is_empty() { Ok(document) } else { Err(document.diagnostics(problems)) }
}

fn line_end(document: &Document) -> &'static str {
    if document.source.text.contains("\r\n") { "\r\n" } else { "\n" }
}

impl Sources {
    /// The program's own top-level statements.
    pub fn statements(&self) -> impl Iterator<Item = Json> {
        self.0[0].statements().map(Node::json)
    }

    pub fn statement(&self, at: usize) -> Json {
        self.0[0].statements().nth(at).map(Node::json).unwrap_or_default()
    }

    pub fn site(&self, hole: &Hole) -> Site<'_> {
        let (document, (offset, inner)) = (&self.0[hole.at.file as usize], hole.written);
        let string = document.node_at(offset).expect("the checker met the hole in a string");
        let holder = document.statements().enumerate().find(|(_, statement)| statement.span().contains(&offset));
        let (statement, holder) = holder.expect("every string is in a statement");
        let (before, rest) = string.text().split_at(inner as usize);
        let (after, is_spread) = (&rest["?".len() + hole.name.len()..], holder.raw().contains('\n'));
        Site { string, statement, before, after, is_spread }
    }
}

/// Where a hole is written. Each way to fill it gives the new text of its file.
pub struct Site<'s> {
    string: Node<'s>,
    /// The position of its top-level statement.
    pub statement: usize,
    /// What its string holds around it.
    pub before: &'s str,
    pub after: &'s str,
    /// Its statement takes several lines.
    is_spread: bool,
}

impl Site<'_> {
    /// RFC 6901, from the file's array of statements to the hole's string.
    pub fn pointer(&self) -> String {
        format!("/{}{}", self.statement, self.string.document().pointer(self.string.at()))
    }

    /// Whether its string holds nothing else.
    pub fn is_alone(&self) -> bool {
        matches!((self.before.trim(), self.after.trim()), ("", "") | ("${", "}"))
    }

    /// Whether `text` is no expression, but could be the whole of this value field, as `Hi ${name}` could.
    pub fn is_template(&self, text: &str) -> bool {
        self.is_alone() && !self.before.is_empty() && text.contains('$') && parse(text).is_err()
    }

    /// Puts a value in place of the whole string. A file with a statement on each line stays one.
    pub fn with_value(&self, value: &Json) -> Result<String, Vec<Diagnostic>> {
        let wrapped = read(&format!(r#"{{"fill":{value}}}"#))?;
        let value = wrapped.statements().find_map(|wrapper| wrapper.get("fill")).expect("it was just put there");
        let is_body = value.kind() == Kind::Array && value.items().all(|item| item.get("op").is_some());
        if !(is_body && self.is_spread) {
            return Ok(self.replaced(&value.compact()));
        }
        let document = self.string.document();
        let line = document.source.text[..self.string.at() as usize].rsplit('\n').next().unwrap_or_default();
        let indent = &line[..line.len() - line.trim_start_matches([' ', '\t']).len()];
        let lines = value.items().map(|item| format!("{}{indent}  {}", line_end(document), item.compact()));
        Ok(self.replaced(&format!("[{}]", Vec::from_iter(lines).join(","))))
    }

    /// Puts one whole expression in place of the hole, so that what is around it keeps its meaning.
    pub fn with_expression(&self, text: &str) -> Result<String, Vec<Diagnostic>> {
        let text = text.trim();
        let is_wrapped = text.starts_with("${") && parse_embedded(text, 2).is_ok_and(|(_, end)| end == text.len());
        let text = if is_wrapped { &text[2..text.len() - 1] } else { text };
        let syntax =
            parse(text).map_err(|problem| Document::new(Source::new(FILL, text)).diagnostics(vec![*problem]))?;
        let is_atom = syntax.form.children().next().is_none() && !text.starts_with('-');
        let (open, close) = if self.is_alone() || is_atom { ("", "") } else { ("(", ")") };
        Ok(self.replaced(&quoted(&[self.before, open, text, close, self.after].concat())))
    }

    fn replaced(&self, with: &str) -> String {
        let (text, span) = (&self.string.document().source.text, self.string.span());
        [&text[..span.start as usize], with, &text[span.end as usize..]].concat()
    }
}
