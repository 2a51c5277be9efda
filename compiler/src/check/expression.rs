//! Expression strings and value fields, with their names resolved.

use super::scope::{Ended, Found, Role};
use super::{Checker, envelopes};
use crate::Code;
use crate::syntax::Problem;
use crate::syntax::document::{Kind, Node};
use crate::syntax::expression::{self, Form, Parameter, Syntax};
use crate::syntax::grammar::{Fields, Key};
use crate::syntax::template::{self, Meaning, Part};
use crate::tree::{Arrow, BinaryOp, Expr, Literal, Pattern, Step};

impl<'d> Checker<'d, '_> {
    /// A `cond`, `on` or `in`. One that is absent has been reported.
    pub(super) fn expression_field(&mut self, fields: &Fields<'d>, key: Key) -> Expr {
        match fields.get(key) {
            Some(node) if node.kind() == Kind::String => self.expression(node),
            Some(node) => self.value(node, false),
            None => stand_in(fields.node),
        }
    }

    pub(super) fn expression(&mut self, string: Node<'d>) -> Expr {
        match expression::parse(string.text()) {
            Ok(syntax) => self.resolve(syntax, string),
            Err(problem) => self.unreadable(string, *problem),
        }
    }

    fn unreadable(&mut self, string: Node, problem: Problem) -> Expr {
        self.report_in(string, problem.at, problem.code, problem.message, problem.fix);
        stand_in(string)
    }

    pub(super) fn value_field(&mut self, fields: &Fields<'d>, key: Key) -> Option<Expr> {
        fields.get(key).map(|node| self.value(node, key == Key::Message))
    }

    /// In `prose`, text may look like code.
    pub(super) fn value(&mut self, node: Node<'d>, prose: bool) -> Expr {
        match node.kind() {
            Kind::String => self.string(node, prose),
            Kind::Array => Expr::Array(node.items().map(|item| self.value(item, prose)).collect()),
            Kind::Object => {
                let member = |(key, value): (Node<'d>, _)| {
                    self.check_key(key);
                    (Expr::text(key.text()), self.value(value, prose || holds_prose(key)))
                };
                Expr::Object(node.entries().map(member).collect())
            }
            _ => Expr::Literal(node.literal().unwrap_or(Literal::Null)),
        }
    }

    fn string(&mut self, node: Node<'d>, prose: bool) -> Expr {
        if self.is_joined_names(node) {
            return stand_in(node);
        }
        match template::read(node.text()) {
            Ok(Meaning::Expression(syntax)) => self.resolve(syntax, node),
            Ok(Meaning::Text(text)) => {
                if self.mentions_name(&text, node) || (!prose && self.looks_like_code(node)) {
                    return stand_in(node);
                }
                Expr::Literal(Literal::Text(text.content.into()))
            }
            Ok(Meaning::Template(parts)) => {
                let mut ambiguous = false;
                let part = |part| match part {
                    Part::Expression(syntax) => self.resolve(syntax, node),
                    Part::Text(text) => {
                        ambiguous = ambiguous || self.mentions_name(&text, node);
                        Expr::Literal(Literal::Text(text.content.into()))
                    }
                };
                Expr::Template(converted(parts, part))
            }
            Err(problem) => self.unreadable(node, *problem),
        }
    }

    /// Resolves an expression that is written in `string`.
    pub(super) fn resolve(&mut self, syntax: Syntax<'d>, string: Node<'d>) -> Expr {
        // Only operators nest deeply, so they are kept apart from the large frame of the other forms.
        match syntax.form {
            Form::Binary(op, operands) => self.binary(op, operands, string),
            _ => self.operand(syntax, string),
        }
    }

    #[expect(clippy::boxed_local, reason = "unboxing in the caller would enlarge its frame")]
    fn binary(&mut self, op: BinaryOp, operands: Box<[Syntax<'d>; 2]>, string: Node<'d>) -> Expr {
        let [left, right] = *operands;
        Expr::Binary(op, Box::new([self.resolve(left, string), self.resolve(right, string)]))
    }

    fn operand(&mut self, Syntax { at, form, .. }: Syntax<'d>, string: Node<'d>) -> Expr {
        match form {
            Form::Literal(literal) => Expr::Literal(literal),
            Form::Name(name) => self.read(name, string, at),
            Form::Hole(name) => Expr::Hole(self.hole(name, string, Some(at))),
            Form::Array(items) => Expr::Array(self.resolve_all(items, string)),
            Form::Object(members) => {
                let mut members = self.resolve_all(members, string).into_iter();
                Expr::Object(std::iter::from_fn(|| Some((members.next()?, members.next()?))).collect())
            }
            Form::Negate(operand) => Expr::Negate(Box::new(self.resolve(*operand, string))),
            Form::Not(operand) => Expr::Not(Box::new(self.resolve(*operand, string))),
            Form::Binary(op, operands) => self.binary(op, operands, string),
            Form::Choose(operands) => Expr::Choose(Box::new(operands.map(|operand| self.resolve(operand, string)))),
            Form::Chain(base, steps) => {
                let base = Box::new(self.resolve(*base, string));
                let step =
                    |step: expression::Step<'d>| Step { key: self.resolve(step.key, string), optional: step.optional };
                Expr::Chain(base, converted(steps, step))
            }
            Form::Call(name, arguments) => self.call_in_expression(name, arguments, string, at),
            // Its call has been reported; this finds the mistakes inside it.
            Form::Arrow(parameters, body) => self.arrow(parameters, *body, string).body,
        }
    }

    pub(super) fn resolve_all(&mut self, all: Vec<Syntax<'d>>, string: Node<'d>) -> Vec<Expr> {
        converted(all, |syntax| self.resolve(syntax, string))
    }

    pub(super) fn arrow(&mut self, parameters: Vec<Parameter<'d>>, body: Syntax<'d>, string: Node<'d>) -> Arrow {
        let (mark, first_var) = (self.unit.scope.mark(), self.program.checked.vars.len());
        let params = parameters.into_iter().map(|parameter| self.parameter(parameter, string, first_var)).collect();
        let body = self.resolve(body, string);
        self.unit.scope.end(mark, Ended::Expression);
        Arrow { params, body }
    }

    /// Vars from `first_var` on are the same arrow's.
    fn parameter(&mut self, parameter: Parameter<'d>, string: Node<'d>, first_var: usize) -> Pattern {
        match parameter {
            Parameter::Unpack(items) => {
                Pattern::Unpack(items.into_iter().map(|item| self.parameter(item, string, first_var)).collect())
            }
            Parameter::Name(inner, name) => {
                if let Found::Here { bound, .. } = self.unit.scope.find(name)
                    && matches!(bound.meaning, super::scope::Meaning::Var(var) if var.0 as usize >= first_var)
                {
                    let message = format!("The arrow has two parameters named `{name}`.");
                    self.report_in(string, inner, Code::DuplicateBinding, message, "Rename one of them.");
                }
                Pattern::Name(self.hide_with(name, string.at(), Role::Arrow))
            }
        }
    }
}

/// Whether the value under this key is meant for a person or for another language.
pub fn holds_prose(key: Node) -> bool {
    matches!(key.text(), "message" | "code")
}

/// Takes the place of an expression that is in error. It could have any value, so no check finds fault with it.
pub const STAND_IN: Expr = Expr::Input;

/// Takes the place of text that could not be read, and that may have inspected an envelope.
pub fn stand_in(node: Node) -> Expr {
    if envelopes::may_inspect(node.raw()) { Expr::Hole("".into()) } else { STAND_IN }
}

/// Maps into a vector with no spare room. `collect` would keep the larger allocation of the syntax for good.
fn converted<A, B>(items: Vec<A>, mut convert: impl FnMut(A) -> B) -> Vec<B> {
    let mut converted = Vec::with_capacity(items.len());
    for item in items {
        converted.push(convert(item));
    }
    converted
}
