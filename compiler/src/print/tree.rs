//! `llmol parse`: the syntax tree as JSON.

use llmol_vm::Json;

use crate::limits::MAX_DIAGNOSTICS;
use crate::syntax::document::{Document, Kind, Node};
use crate::syntax::expression::{self, Form, Parameter, Parsed, Syntax};
use crate::syntax::grammar::{self, Fields, Holds, Record};
use crate::syntax::template::{self, Meaning, Part};
use crate::syntax::{Problem, quoted, reader};

use crate::{Diagnostic, Source};

/// One object for each top-level statement: its `line`, `column` and fields, with each expression and value field as
/// a tree of objects that have a `kind`.
pub fn parse(source: Source) -> Result<Vec<Json>, Vec<Diagnostic>> {
    let (document, problems) = reader::read(source);
    let trees = trees(&document, problems)?;
    Ok(trees.iter().map(|tree| Json::parse(tree).expect("the tree is written as JSON")).collect())
}

/// The text of each statement's tree, or else all syntax errors.
pub(super) fn trees(document: &Document, problems: Vec<Problem>) -> Result<Vec<String>, Vec<Diagnostic>> {
    let mut writer = Writer { out: String::new(), problems };
    let tree = |statement| {
        writer.statement(statement);
        std::mem::take(&mut writer.out)
    };
    let trees = document.statements().map(tree).collect();
    super::refuse_problems(document, writer.problems).map(|()| trees)
}

struct Writer {
    out: String,
    problems: Vec<Problem>,
}

impl Writer {
    fn list<T>(
        &mut self,
        [open, close]: [&str; 2],
        items: impl IntoIterator<Item = T>,
        mut write: impl FnMut(&mut Self, T),
    ) {
        self.out.push_str(open);
        for (index, item) in items.into_iter().enumerate() {
            self.out.extend((index > 0).then_some(','));
            write(self, item);
        }
        self.out.push_str(close);
    }

    fn statement(&mut self, node: Node) {
        if self.problems.len() <= MAX_DIAGNOSTICS
            && let Some(op) = grammar::op_of(node, &mut self.problems)
        {
            self.record(op.record(), node);
        }
    }

    fn record(&mut self, record: &Record, node: Node) {
        let (fields, at) = (Fields::read(record, node, &mut self.problems), node.document().position(0, node.at()));
        self.out += &format!(r#"{{"line":{},"column":{}"#, at.line, at.column);
        for field in record.fields {
            if let Some(value) = fields.get(field.key) {
                self.out.extend([",\"", field.key.text(), "\":"]);
                self.field(field.holds, value);
            }
        }
        self.out.push('}');
    }

    fn field(&mut self, holds: Holds, node: Node) {
        match (holds, holds.record(), node.kind()) {
            (_, Some(_), Kind::Array) => self.list(["[", "]"], node.items(), |this, item| this.field(holds, item)),
            (_, Some(record), Kind::Object) => self.record(record, node),
            (Holds::Expression | Holds::Condition | Holds::Items | Holds::Clause | Holds::Clauses, _, Kind::String) => {
                if let Some(syntax) = self.readable(expression::parse(node.text()), node) {
                    self.expression(&syntax);
                }
            }
            (Holds::Value | Holds::Arguments | Holds::Condition | Holds::Items, ..) => self.value(node),
            (Holds::Body, ..) => self.body(node),
            (Holds::Branches, ..) => self.list(["[", "]"], node.items(), Self::body),
            (Holds::Cases, ..) => self.list(["{", "}"], node.entries(), |this, (key, body)| {
                this.out.extend([key.raw(), ":"]);
                this.body(body);
            }),
            _ => node.write_compact(&mut self.out),
        }
    }

    fn body(&mut self, node: Node) {
        match grammar::inner_body(node, &mut self.problems).and_then(grammar::hole_name) {
            Some(name) => self.leaf("hole", "name", &quoted(name)),
            None if node.kind() == Kind::Array => self.list(["[", "]"], node.items(), Self::statement),
            None => {}
        }
    }

    fn readable<T>(&mut self, parsed: Parsed<T>, string: Node) -> Option<T> {
        parsed.map_err(|problem| self.problems.push(Problem { at: string.exactly(problem.at), ..*problem })).ok()
    }

    fn leaf(&mut self, kind: &str, key: &str, json: &str) {
        self.out.extend([r#"{"kind":""#, kind, r#"",""#, key, r#"":"#, json, "}"]);
    }

    fn array<T>(&mut self, items: impl IntoIterator<Item = T>, write: impl FnMut(&mut Self, T)) {
        self.list([r#"{"kind":"array","items":["#, "]}"], items, write);
    }

    fn object<T>(&mut self, members: impl Iterator<Item = [T; 2]>, write: impl Fn(&mut Self, usize, T)) {
        self.list([r#"{"kind":"object","entries":["#, "]}"], members, |this, member| {
            this.list(["[", "]"], member.into_iter().enumerate(), |this, (index, part)| write(this, index, part));
        });
    }

    fn value(&mut self, node: Node) {
        match node.kind() {
            Kind::Array => self.array(node.items(), Self::value),
            Kind::Object => self.object(node.entries().map(Into::into), |this, index, part: Node| match index {
                0 => this.leaf("literal", "value", part.raw()),
                _ => this.value(part),
            }),
            Kind::String => match self.readable(template::read(node.text()), node) {
                Some(Meaning::Text(text)) => self.part(&Part::Text(text)),
                Some(Meaning::Expression(syntax)) => self.expression(&syntax),
                Some(Meaning::Template(parts)) => {
                    self.list([r#"{"kind":"template","parts":["#, "]}"], &parts, Self::part)
                }
                None => {}
            },
            _ => self.leaf("literal", "value", node.raw()),
        }
    }

    fn part(&mut self, part: &Part) {
        match part {
            Part::Text(text) => self.leaf("literal", "value", &quoted(&text.content)),
            Part::Expression(syntax) => self.expression(syntax),
        }
    }

    fn expression(&mut self, syntax: &Syntax) {
        let operator = match &syntax.form {
            Form::Negate(_) => "-",
            Form::Not(_) => "!",
            Form::Binary(op, _) => op.spelling(),
            Form::Choose(_) => "?:",
            form => return self.operand(form),
        };
        self.out.extend([r#"{"kind":"operation","operator":""#, operator]);
        self.list([r#"","operands":["#, "]}"], syntax.form.children(), Self::expression);
    }

    fn operand(&mut self, form: &Form) {
        match form {
            Form::Literal(literal) => self.leaf("literal", "value", &literal.to_string()),
            Form::Name(name) => self.leaf("name", "name", &quoted(name)),
            Form::Hole(name) => self.leaf("hole", "name", &quoted(name)),
            Form::Object(members) => {
                self.object(members.as_chunks().0.iter().map(<[_; 2]>::each_ref), |this, _, part| {
                    this.expression(part)
                });
            }
            Form::Chain(base, steps) => {
                self.out.push_str(r#"{"kind":"chain","base":"#);
                self.expression(base);
                self.list([r#","steps":["#, "]}"], steps, |this, step| {
                    this.out += &format!(r#"{{"optional":{},"key":"#, step.optional);
                    this.expression(&step.key);
                    this.out.push('}');
                });
            }
            Form::Call(method, arguments) => {
                self.out.extend([r#"{"kind":"call","method":"#, &quoted(method)]);
                self.list([r#","args":["#, "]}"], arguments, Self::expression);
            }
            Form::Arrow(parameters, body) => {
                self.list([r#"{"kind":"arrow","params":["#, r#"],"body":"#], parameters, Self::parameter);
                self.expression(body);
                self.out.push('}');
            }
            array => self.array(array.children(), Self::expression),
        }
    }

    fn parameter(&mut self, parameter: &Parameter) {
        match parameter {
            Parameter::Name(_, name) => self.out += &quoted(name),
            Parameter::Unpack(inner) => self.list(["[", "]"], inner, Self::parameter),
        }
    }
}
