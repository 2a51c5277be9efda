//! The pool of literals, and the program's named constants.
//!
//! A named constant is inlined if it is a literal, and lives in a register of the top level if no def reads it.
//! Otherwise it is computed by whoever needs it first, since a def may run before the constant's line.

use std::borrow::Cow;
use std::fmt::Write;

use foldhash::HashMap;
use llmol_vm::Json;
use llmol_vm::code::{self, Constant, Instruction, Source, Src};

use super::{Emitter, Glue, expr};
use crate::tree::{Checked, ConstId, Expr, Literal, Typing};

#[derive(Clone, PartialEq, Eq, Hash)]
enum Key<'a> {
    Null,
    Bool(bool),
    Int(i64),
    Float(u64),
    Text(Cow<'a, str>),
    Json(Json),
    Input,
}

pub(super) struct Pool<'a> {
    known: HashMap<Key<'a>, code::ConstId>,
    /// The value of each named constant that folds to a small number.
    numbers: Vec<Option<Constant>>,
    /// The place of each named constant that is a literal or lazy, once it has one.
    places: Vec<Option<code::ConstId>>,
}

impl Pool<'_> {
    pub fn new(checked: &Checked) -> Self {
        let mut pool =
            Pool { known: HashMap::default(), numbers: Vec::new(), places: vec![None; checked.constants.len()] };
        for constant in &checked.constants {
            let number = pool.number(&constant.value).filter(|_| constant.ty.is_none());
            pool.numbers.push(number);
        }
        pool
    }

    /// The value of arithmetic on number literals and constants that are such.
    fn number(&self, expr: &Expr) -> Option<Constant> {
        match expr {
            Expr::Literal(Literal::Int(int)) => Some(Constant::Int(*int)),
            Expr::Literal(Literal::Float(float)) => Some(Constant::Float(*float)),
            Expr::Constant(id) => self.numbers.get(id.0 as usize)?.clone(),
            Expr::Binary(op, operands) => {
                // The right one first: it is the shallow side of a long chain.
                let (op, right) = (expr::arithmetic(*op)?, self.number(&operands[1])?);
                self.number(&operands[0])?.fold(op, &right)
            }
            _ => None,
        }
    }
}

/// Whether the expression is JSON as it stands.
fn is_literal(expr: &Expr) -> bool {
    match expr {
        Expr::Literal(_) => true,
        Expr::Array(items) => items.iter().all(is_literal),
        Expr::Object(entries) => entries.iter().all(|(key, value)| expr::text(key).is_some() && is_literal(value)),
        _ => false,
    }
}

fn write_literal(out: &mut String, expr: &Expr) {
    let _ = match expr {
        Expr::Literal(Literal::Bool(bool)) => write!(out, "{bool}"),
        Expr::Literal(Literal::Int(int)) => write!(out, "{int}"),
        Expr::Literal(Literal::Big(int)) => write!(out, "{int}"),
        Expr::Literal(Literal::Float(float)) => write!(out, "{}", llmol_vm::float_text(*float)),
        Expr::Literal(Literal::Text(text)) => write!(out, "{}", serde_json::Value::from(&**text)),
        Expr::Array(_) | Expr::Object(_) => {
            let (is_object, mut written) = (matches!(expr, Expr::Object(_)), 0);
            out.push(if is_object { '{' } else { '[' });
            expr.for_each_child(|child| {
                out.push_str(if written == 0 {
                    ""
                } else if is_object && written % 2 == 1 {
                    ":"
                } else {
                    ","
                });
                write_literal(out, child);
                written += 1;
            });
            out.write_char(if is_object { '}' } else { ']' })
        }
        _ => write!(out, "null"),
    };
}

impl<'a> Emitter<'a> {
    fn pooled(&mut self, key: Key<'a>) -> code::ConstId {
        let constants = &mut self.code.constants;
        *self.pool.known.entry(key).or_insert_with_key(|key| {
            constants.push(match key.clone() {
                Key::Null => Constant::Null,
                Key::Bool(bool) => Constant::Bool(bool),
                Key::Int(int) => Constant::Int(int),
                Key::Float(bits) => Constant::Float(f64::from_bits(bits)),
                Key::Text(text) => Constant::Text(text.into()),
                Key::Json(json) => Constant::Json(json),
                Key::Input => Constant::Input,
            });
            code::ConstId::new(constants.len() - 1)
        })
    }

    pub(super) fn null(&mut self) -> Src {
        self.pooled(Key::Null).into()
    }

    pub(super) fn input(&mut self) -> Src {
        self.pooled(Key::Input).into()
    }

    pub(super) fn bool(&mut self, bool: bool) -> Src {
        self.pooled(Key::Bool(bool)).into()
    }

    pub(super) fn int(&mut self, int: i64) -> Src {
        self.pooled(Key::Int(int)).into()
    }

    pub(super) fn text(&mut self, text: impl Into<Cow<'a, str>>) -> Src {
        self.pooled(Key::Text(text.into())).into()
    }

    pub(super) fn json(&mut self, value: &impl serde::Serialize) -> code::ConstId {
        self.pooled(Key::Json(Json::encode(value).expect("the compiler's own constants are plain JSON")))
    }

    /// The truth of a source that is a bool literal.
    pub(super) fn known_bool(&self, src: Src) -> Option<bool> {
        match self.code.constants.get(src.constant()?.index())? {
            Constant::Bool(bool) => Some(*bool),
            _ => None,
        }
    }

    /// The expression as a constant, if its value is known now. An empty container is left to be made afresh, since it
    /// is about to be filled.
    pub(super) fn literal(&mut self, expr: &'a Expr) -> Option<Src> {
        let key = match expr {
            Expr::Literal(Literal::Int(int @ ..0)) => return Some(Source::FromEnd(self.pooled(Key::Int(*int))).into()),
            Expr::Literal(Literal::Null) => Key::Null,
            Expr::Literal(Literal::Bool(bool)) => Key::Bool(*bool),
            Expr::Literal(Literal::Text(text)) => Key::Text(Cow::Borrowed(text)),
            Expr::Array(items) if items.is_empty() => return None,
            Expr::Object(entries) if entries.is_empty() => return None,
            Expr::Literal(Literal::Big(_)) | Expr::Array(_) | Expr::Object(_) if is_literal(expr) => {
                let mut text = String::new();
                write_literal(&mut text, expr);
                Key::Json(Json::parse(&text).ok()?)
            }
            _ => match self.pool.number(expr)? {
                Constant::Int(int) => Key::Int(int),
                Constant::Float(float) => Key::Float(float.to_bits()),
                _ => return None,
            },
        };
        Some(self.pooled(key).into())
    }

    fn is_inlined(&self, id: ConstId) -> bool {
        let constant = &self.checked.constants[id.0 as usize];
        let is_empty = matches!(&constant.value, Expr::Array(items) if items.is_empty())
            || matches!(&constant.value, Expr::Object(entries) if entries.is_empty());
        let id = id.0 as usize;
        self.pool.numbers[id].is_some()
            || (constant.ty.is_none()
                && !is_empty
                && self.pool.places[id].map_or_else(
                    || is_literal(&constant.value),
                    |place| self.code.constants[place.index()] != Constant::Lazy,
                ))
    }

    fn lazy_place(&mut self, id: ConstId) -> code::ConstId {
        *self.pool.places[id.0 as usize].get_or_insert_with(|| {
            self.code.constants.push(Constant::Lazy);
            code::ConstId::new(self.code.constants.len() - 1)
        })
    }

    /// Reads a named constant that is no small number.
    pub(super) fn constant(&mut self, id: ConstId) -> Src {
        let constant = &self.checked.constants[id.0 as usize];
        if self.is_inlined(id) {
            let place = self.pool.places[id.0 as usize].or_else(|| self.literal(&constant.value)?.constant());
            self.pool.places[id.0 as usize] = place;
            return place.expect("an inlined constant is a literal").into();
        }
        if !constant.shared && constant.at.file == 0 {
            return self.home(self.name_of(id)).into();
        }
        let (place, function) = (self.lazy_place(id), self.glue(Glue::Constant(id)));
        self.op(Instruction::Force { constant: place, function });
        place.into()
    }

    /// A constant's own line, at which it fails if it is going to.
    pub(super) fn constant_line(&mut self, id: ConstId) {
        if !self.is_inlined(id)
            && let Some(home) = self.constant(id).register()
        {
            self.compute_constant(home, id);
        }
    }

    fn compute_constant(&mut self, dst: code::Reg, id: ConstId) {
        let constant = &self.checked.constants[id.0 as usize];
        let found = self.type_of(&constant.value);
        self.expr(dst, &constant.value);
        self.expect_type(dst.into(), found, constant.ty, &constant.name);
    }

    pub(super) fn lazy_constant(&mut self, id: ConstId) {
        self.f.begin(Some("main"), self.checked.constants[id.0 as usize].at);
        let (value, constant) = (self.f.temp(), self.lazy_place(id));
        self.compute_constant(value, id);
        self.op(Instruction::Define { constant, src: value.into() });
        self.return_null();
    }
}
