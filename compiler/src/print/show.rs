//! `llmol show`: pseudocode for a person who reviews a program.
//!
//! Text is always quoted and names never are, so that the two cannot be confused, and nothing that a program holds can
//! break a line or hide a character.

use super::tree;
use crate::syntax::document::{Kind, Node};
use crate::syntax::expression::{self, COMPARISON, Form, OPERATORS, Parameter, Syntax};
use crate::syntax::grammar::{self, Fields, Holds, Key, Op, PARAM, Record};
use crate::syntax::template::{self, Meaning, Part};
use crate::syntax::{is_name, reader};
use crate::tree::{BinaryOp, Literal};
use crate::{Diagnostic, Source};

/// The program as indented pseudocode, with its hints and contracts.
pub fn show(source: Source) -> Result<String, Vec<Diagnostic>> {
    let (document, problems) = reader::read(source);
    tree::trees(&document, problems)?;
    let (mut printer, mut after_def) = (Printer::default(), false);
    for (index, statement) in document.statements().enumerate() {
        let is_def = read(statement).is_some_and(|(op, _)| op == Op::Def);
        if (std::mem::replace(&mut after_def, is_def) || is_def) && index > 0 {
            printer.out.push('\n');
        }
        printer.statement(statement, 0);
    }
    Ok(printer.out)
}

/// The syntax has been checked, so reading finds no problems.
fn fields<'d>(record: &Record, node: Node<'d>) -> Fields<'d> {
    Fields::read(record, node, &mut Vec::new())
}

fn read(node: Node<'_>) -> Option<(Op, Fields<'_>)> {
    grammar::op_of(node, &mut Vec::new()).map(|op| (op, fields(op.record(), node)))
}

#[derive(Default)]
struct Printer {
    out: String,
}

impl Printer {
    fn line(&mut self, depth: usize, text: &str) {
        self.out.extend(std::iter::repeat_n("    ", depth));
        for c in text.chars() {
            match c {
                ' '..='~' => self.out.push(c),
                _ => self.out.extend(c.escape_debug()),
            }
        }
        self.out.push('\n');
    }

    fn block(&mut self, depth: usize, header: &str, body: Option<Node>) {
        self.line(depth, header);
        self.body(body, depth + 1);
    }

    fn body(&mut self, body: Option<Node>, depth: usize) {
        match body {
            Some(hole) if hole.kind() == Kind::String => self.line(depth, hole.text()),
            Some(body) if body.items().next().is_some() => body.items().for_each(|item| self.statement(item, depth)),
            _ => self.line(depth, "pass"),
        }
    }

    fn statement(&mut self, node: Node, depth: usize) {
        let Some((op, fields)) = &read(node) else { return };
        match op {
            Op::If => self.if_statement("if", fields, depth),
            Op::While | Op::For | Op::Def => {
                self.line(depth, &header(*op, fields));
                self.contracts(op.record(), fields, depth + 1);
                self.body(fields.get(Key::Body), depth + 1);
            }
            Op::Match => {
                self.line(depth, &header(*op, fields));
                for (key, body) in fields.get(Key::Cases).into_iter().flat_map(Node::entries) {
                    let case = if key.text() == "_" { "else:".to_owned() } else { format!("case {:?}:", key.text()) };
                    self.block(depth + 1, &case, Some(body));
                }
            }
            Op::Try => {
                self.block(depth, "try:", fields.get(Key::Body));
                self.block(depth, &header(*op, fields), fields.get(Key::Handler));
            }
            Op::Parallel => {
                self.line(depth, &header(*op, fields));
                fields.each(Key::Branches).for_each(|body| self.block(depth + 1, "branch:", Some(body)));
            }
            _ => self.line(depth, &header(*op, fields)),
        }
    }

    fn if_statement(&mut self, keyword: &str, fields: &Fields, depth: usize) {
        let cond = fields.get(Key::Cond).map(code).unwrap_or_default();
        self.block(depth, &format!("{keyword} {cond}:"), fields.get(Key::Then));
        let Some(otherwise) = fields.get(Key::Else) else { return };
        let only = otherwise.items().next().filter(|_| otherwise.items().nth(1).is_none());
        match only.and_then(read) {
            Some((Op::If, inner)) => self.if_statement("else if", &inner, depth),
            _ => self.block(depth, "else:", Some(otherwise)),
        }
    }

    /// Every field that starts with `@`, but for the types, which are in the header.
    fn contracts(&mut self, record: &Record, fields: &Fields, depth: usize) {
        for field in record.fields.iter().filter(|field| field.key.text().starts_with('@')) {
            let (key, Some(node)) = (field.key.text(), fields.get(field.key)) else { continue };
            let lines = match field.holds {
                Holds::Type => continue,
                Holds::Hint => hint(node),
                Holds::Bool => Vec::from_iter(node.is_true().then(|| key.to_owned())),
                Holds::Clause | Holds::Clauses => {
                    node.one_or_many().map(|it| format!("{key} {}", clause(it))).collect()
                }
                Holds::Examples => node.items().map(|it| format!("@example {}", example(it))).collect(),
                Holds::Texts if node.one_or_many().next().is_none() => vec![format!("{key} nothing")],
                _ => vec![format!("{key} {}", joined(node.one_or_many(), |item| item.text().to_owned()))],
            };
            lines.iter().for_each(|line| self.line(depth, line));
        }
    }
}

fn joined<T>(items: impl IntoIterator<Item = T>, show: impl FnMut(T) -> String) -> String {
    items.into_iter().map(show).collect::<Vec<_>>().join(", ")
}

/// The one line of a statement, or the line that opens its last body.
fn header(op: Op, fields: &Fields) -> String {
    let part = |before: &str, key, show: fn(Node) -> String| {
        fields.get(key).map(|node| format!("{before}{}", show(node))).unwrap_or_default()
    };
    let flag = |key, text: &str| if fields.is_true(key) { text.to_owned() } else { String::new() };
    let ty = |before: &str| part(before, Key::Type, shape) + &part(before, Key::Shape, shape);
    let parts = match op {
        Op::Use => vec![
            part("use ", Key::Provider, name),
            part("use module ", Key::Module, compact),
            part(" as ", Key::As, name),
        ],
        Op::Let => vec![flag(Key::Mut, "mut "), part("", Key::Name, name), ty(": "), part(" = ", Key::Value, value)],
        Op::Call => vec![
            flag(Key::Mut, "mut "),
            fields.get(Key::Bind).map(|bind| name(bind) + " = ").unwrap_or_default(),
            if fields.is_written(Key::Bind) && !fields.is_true(Key::Unwrap) { "envelope of call" } else { "call" }
                .to_owned(),
            part(" ", Key::Target, name),
            format!("({})", part("", Key::Args, arguments)),
            ty(" -> "),
            part(" retry", Key::Retry, |retry| format!("({})", members(retry, compact))),
            part(" timeout_ms ", Key::TimeoutMs, value),
            flag(Key::Idempotent, " idempotent"),
        ],
        Op::If | Op::While => vec![op.record().name.to_owned(), part(" ", Key::Cond, code), ":".to_owned()],
        Op::For => vec![
            part("for ", Key::Var, name),
            part(" at ", Key::Index, name),
            part(" in ", Key::In, code),
            ":".to_owned(),
        ],
        Op::Match => vec![part("match ", Key::On, code), ":".to_owned()],
        Op::Try => vec!["catch".to_owned(), part(" ", Key::Catch, name), ":".to_owned()],
        Op::Raise => vec![
            part("raise ", Key::Kind, name),
            part("raise again ", Key::Error, value),
            part(" ", Key::Message, value),
            part(" with ", Key::Data, value),
        ],
        Op::Parallel => vec!["parallel:".to_owned()],
        Op::Def => {
            vec![
                part("def ", Key::Name, name),
                format!("({})", joined(fields.each(Key::Params), param)),
                ty(" -> "),
                ":".to_owned(),
            ]
        }
        Op::Return => vec!["return".to_owned(), part(" ", Key::Value, value)],
        Op::Assert => vec![part("assert ", Key::Cond, code), part(" else ", Key::Message, value)],
    };
    parts.concat()
}

/// JSON that stands for itself.
fn compact(node: Node) -> String {
    node.compact()
}

/// A name, a place, or a pattern of names.
fn name(node: Node) -> String {
    match node.as_str() {
        Some(text) => expression::parse(text).map_or_else(|_| node.compact(), |syntax| written(&syntax)),
        None => format!("[{}]", joined(node.items(), name)),
    }
}

fn key(text: &str) -> String {
    if is_name(text.strip_suffix('?').unwrap_or(text)) { text.to_owned() } else { format!("{text:?}") }
}

fn members(object: Node, show: fn(Node) -> String) -> String {
    joined(object.entries(), |(name, value)| format!("{}: {}", key(name.text()), show(value)))
}

/// An array or object, with its items as `show` gives them. A scalar as it is written.
fn container(node: Node, show: fn(Node) -> String) -> String {
    match node.kind() {
        Kind::Array => format!("[{}]", joined(node.items(), show)),
        Kind::Object => format!("{{{}}}", members(node, show)),
        _ => node.compact(),
    }
}

fn shape(node: Node) -> String {
    match node.items().next().filter(|_| node.kind() == Kind::Array && node.items().nth(1).is_none()) {
        Some(item) => format!("array<{}>", shape(item)),
        None => node.as_str().map_or_else(|| container(node, shape), str::to_owned),
    }
}

fn param(node: Node) -> String {
    if node.kind() == Kind::String {
        return name(node);
    }
    let fields = fields(&PARAM, node);
    let ty = fields.get(Key::Type).or(fields.get(Key::Shape)).map(|ty| format!(": {}", shape(ty)));
    let default = fields.get(Key::Default).map(|default| format!(" = {}", value(default)));
    [fields.get(Key::Name).map(name), ty, default].into_iter().flatten().collect()
}

fn arguments(node: Node) -> String {
    if node.kind() == Kind::Object { members(node, value) } else { format!("...{}", value(node)) }
}

fn hint(node: Node) -> Vec<String> {
    let lines = node.entries().flat_map(|(key, value)| match (key.text(), value.kind()) {
        ("intent", _) => vec![format!("# {}", value.text())],
        (_, Kind::Object) => {
            value.entries().map(|(param, about)| format!("# {}: {}", param.text(), about.text())).collect()
        }
        (key, _) => value.one_or_many().map(|item| format!("# {key}: {}", item.text())).collect(),
    });
    lines.collect()
}

fn clause(node: Node) -> String {
    let source = node.field(Key::Source).map(|source| format!("  # {}", source.text()));
    code(node.field(Key::Expr).unwrap_or(node)) + &source.unwrap_or_default()
}

fn example(node: Node) -> String {
    let args = node.field(Key::Args).map(|args| members(args, compact)).unwrap_or_default();
    let value = node.field(Key::Value).map(|value| format!(" gives {}", value.compact()));
    let error = node.field(Key::Error).map(|kind| format!(" raises {}", kind.text()));
    format!("({args}){}", value.or(error).unwrap_or_default())
}

/// A field whose string is an expression.
fn code(node: Node) -> String {
    if node.kind() == Kind::String { name(node) } else { value(node) }
}

fn value(node: Node) -> String {
    let part = |part: &Part| match part {
        Part::Text(text) => text.content.replace('\\', r"\\").replace('`', r"\`").replace("${", r"\${"),
        Part::Expression(syntax) => format!("${{{}}}", written(syntax)),
    };
    match node.as_str().map(template::read) {
        Some(Ok(Meaning::Text(text))) => format!("{:?}", text.content),
        Some(Ok(Meaning::Expression(syntax))) => written(&syntax),
        Some(Ok(Meaning::Template(parts))) => format!("`{}`", parts.iter().map(part).collect::<String>()),
        _ => container(node, value),
    }
}

const PREFIX: u8 = 7;
const ATOM: u8 = 9;

/// How tightly a form binds: `?:` least, and each binary operator at one more than its level.
fn tightness(form: &Form) -> u8 {
    match form {
        Form::Choose(_) | Form::Arrow(..) => 0,
        Form::Binary(op, _) => OPERATORS.iter().find(|(_, other, _)| other == op).map_or(0, |(.., level)| level + 1),
        Form::Negate(_) | Form::Not(_) => PREFIX,
        Form::Chain(..) => PREFIX + 1,
        _ => ATOM,
    }
}

/// The expression with the parentheses that it needs and no others.
fn written(syntax: &Syntax) -> String {
    let mut out = String::new();
    write(syntax, 0, &mut out);
    out
}

fn write(syntax: &Syntax, least: u8, out: &mut String) {
    let own = tightness(&syntax.form);
    out.extend((own < least).then_some('('));
    if let Form::Binary(op, operands) = &syntax.form {
        let (left, right) = match (op, &operands[1].form) {
            (BinaryOp::Coalesce, Form::Binary(BinaryOp::Coalesce, _)) => (PREFIX, own),
            (BinaryOp::Coalesce, _) => (PREFIX, PREFIX),
            _ => (own + u8::from(own == COMPARISON + 1), own + 1),
        };
        write(&operands[0], left, out);
        out.extend([" ", op.spelling(), " "]);
        write(&operands[1], right, out);
    } else {
        write_operand(&syntax.form, out);
    }
    out.extend((own < least).then_some(')'));
}

fn write_operand(form: &Form, out: &mut String) {
    let mut then = |before: &str, syntax, least| {
        out.push_str(before);
        write(syntax, least, out);
    };
    match form {
        Form::Negate(operand) => then("-", operand, PREFIX + 1),
        Form::Not(operand) => then("!", operand, PREFIX),
        Form::Choose(operands) => ["", " ? ", " : "]
            .iter()
            .zip(&**operands)
            .zip([1, 1, 0])
            .for_each(|((before, operand), least)| then(before, operand, least)),
        Form::Arrow(parameters, body) => match &parameters[..] {
            [Parameter::Name(_, only)] => then(&format!("{only} => "), body, 0),
            _ => then(&format!("({}) => ", joined(parameters, parameter)), body, 0),
        },
        Form::Chain(base, steps) => {
            then("", base, ATOM);
            for step in steps {
                let (mark, dot) = if step.optional { ("?.", "?.") } else { ("", ".") };
                match plain_key(&step.key) {
                    Some(name) => out.extend([dot, name]),
                    None => out.extend([mark, "[", &written(&step.key), "]"]),
                }
            }
        }
        _ => out.push_str(&atom(form)),
    }
}

fn atom(form: &Form) -> String {
    let member = |[key, value]: &[Syntax; 2]| match &key.form {
        Form::Literal(Literal::Text(_)) => {
            format!("{}: {}", plain_key(key).map_or_else(|| written(key), str::to_owned), written(value))
        }
        _ => format!("[{}]: {}", written(key), written(value)),
    };
    match form {
        Form::Literal(Literal::Text(text)) => format!("{text:?}"),
        Form::Literal(literal) => literal.to_string(),
        Form::Name(name) => (*name).to_owned(),
        Form::Hole(name) => format!("?{name}"),
        Form::Object(members) => format!("{{{}}}", joined(members.as_chunks().0, member)),
        Form::Call(method, arguments) => format!("{method}({})", joined(arguments, written)),
        array => format!("[{}]", joined(array.children(), written)),
    }
}

fn plain_key<'s>(key: &'s Syntax) -> Option<&'s str> {
    match &key.form {
        Form::Literal(Literal::Text(text)) if is_name(text) => Some(text),
        _ => None,
    }
}

fn parameter(written: &Parameter) -> String {
    match written {
        Parameter::Name(_, name) => (*name).to_owned(),
        Parameter::Unpack(inner) => format!("[{}]", joined(inner, parameter)),
    }
}
