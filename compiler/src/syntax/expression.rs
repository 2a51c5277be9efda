//! Expressions as they are written, before their names mean anything. Offsets are within the expression's string.

use std::fmt;

pub use super::parser::{Parsed, parse, parse_embedded, parse_function};
use crate::tree::{BinaryOp, Literal};

#[derive(Debug)]
pub struct Syntax<'t> {
    /// Where it starts, or where its operator is.
    pub at: u32,
    /// Levels in its tree.
    pub(super) height: u32,
    pub form: Form<'t>,
}

#[derive(Debug)]
pub enum Form<'t> {
    Literal(Literal),
    /// Without its `$`.
    Name(&'t str),
    Hole(&'t str),
    Array(Vec<Syntax<'t>>),
    /// Keys and values in turn.
    Object(Vec<Syntax<'t>>),
    Negate(Box<Syntax<'t>>),
    Not(Box<Syntax<'t>>),
    Binary(BinaryOp, Box<[Syntax<'t>; 2]>),
    Choose(Box<[Syntax<'t>; 3]>),
    Chain(Box<Syntax<'t>>, Vec<Step<'t>>),
    Call(&'t str, Vec<Syntax<'t>>),
    Arrow(Vec<Parameter<'t>>, Box<Syntax<'t>>),
}

#[derive(Debug)]
pub struct Step<'t> {
    pub key: Syntax<'t>,
    pub optional: bool,
}

#[derive(Debug)]
pub enum Parameter<'t> {
    Name(u32, &'t str),
    Unpack(Vec<Parameter<'t>>),
}

impl<'t> Form<'t> {
    /// The expressions directly inside it.
    pub fn children(&self) -> impl Iterator<Item = &Syntax<'t>> {
        let (operands, steps): (&[Syntax], &[Step]) = match self {
            Form::Literal(_) | Form::Name(_) | Form::Hole(_) => (&[], &[]),
            Form::Array(items) | Form::Object(items) | Form::Call(_, items) => (items, &[]),
            Form::Negate(inner) | Form::Not(inner) | Form::Arrow(_, inner) => (std::slice::from_ref(inner), &[]),
            Form::Binary(_, operands) => (&operands[..], &[]),
            Form::Choose(operands) => (&operands[..], &[]),
            Form::Chain(base, steps) => (std::slice::from_ref(base), steps),
        };
        operands.iter().chain(steps.iter().map(|step| &step.key))
    }
}

pub const COMPARISON: u8 = 3;

/// Each binary operator with its spelling and how tightly it binds. A spelling comes before its own prefixes.
pub const OPERATORS: [(&str, BinaryOp, u8); 15] = [
    ("+", BinaryOp::Add, 4),
    ("-", BinaryOp::Sub, 4),
    ("*", BinaryOp::Mul, 5),
    ("//", BinaryOp::FloorDiv, 5),
    ("/", BinaryOp::Div, 5),
    ("%", BinaryOp::Mod, 5),
    ("==", BinaryOp::Eq, COMPARISON),
    ("!=", BinaryOp::Ne, COMPARISON),
    ("<=", BinaryOp::Le, COMPARISON),
    ("<", BinaryOp::Lt, COMPARISON),
    (">=", BinaryOp::Ge, COMPARISON),
    (">", BinaryOp::Gt, COMPARISON),
    ("&&", BinaryOp::And, 2),
    ("||", BinaryOp::Or, 1),
    ("??", BinaryOp::Coalesce, 0),
];

impl BinaryOp {
    pub fn spelling(self) -> &'static str {
        OPERATORS.iter().find(|(_, op, _)| *op == self).map_or("", |(spelling, ..)| spelling)
    }
}

/// As JSON.
impl fmt::Display for Literal {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Literal::Null => f.write_str("null"),
            Literal::Bool(value) => value.fmt(f),
            Literal::Int(value) => value.fmt(f),
            Literal::Big(value) => value.fmt(f),
            Literal::Float(value) => serde_json::Value::from(*value).fmt(f),
            Literal::Text(text) => f.write_str(&super::quoted(text)),
        }
    }
}
