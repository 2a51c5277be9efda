//! A generated value, in a form that can be taken apart.

use std::fmt;

use indexmap::IndexMap;
use llmol_compiler::tree::{Expr, Literal};
use llmol_vm::Json;
use num_bigint::BigInt;
use serde_json::value::RawValue;

/// No generated value nests deeper, so a walk over one may recurse.
pub(crate) const MAX_DEPTH: u32 = 64;

#[derive(Clone, Debug, PartialEq, PartialOrd)]
pub(crate) enum Datum {
    Null,
    Bool(bool),
    Int(BigInt),
    Float(f64),
    Text(String),
    Array(Vec<Datum>),
    Object(Vec<(String, Datum)>),
}

impl Datum {
    pub fn int(int: impl Into<BigInt>) -> Datum {
        Datum::Int(int.into())
    }

    ///  None for a value that nests too deeply.
    pub fn read(json: &Json) -> Option<Datum> {
        fn read(text: &str, depth: u32) -> Option<Datum> {
            let inner = |raw: &RawValue| read(raw.get(), depth.checked_sub(1)?);
            Some(match text.bytes().next()? {
                b'[' => {
                    let items: Vec<&RawValue> = serde_json::from_str(text).ok()?;
                    Datum::Array(items.into_iter().map(inner).collect::<Option<_>>()?)
                }
                b'{' => {
                    let entries: IndexMap<String, &RawValue> = serde_json::from_str(text).ok()?;
                    let entries = entries.into_iter().map(|(key, raw)| Some((key, inner(raw)?)));
                    Datum::Object(entries.collect::<Option<_>>()?)
                }
                b'"' => Datum::Text(serde_json::from_str(text).ok()?),
                b'n' => Datum::Null,
                first @ (b't' | b'f') => Datum::Bool(first == b't'),
                _ if text.contains(['.', 'e', 'E']) => Datum::Float(serde_json::from_str(text).ok()?),
                _ => Datum::Int(text.parse().ok()?),
            })
        }
        read(json.text(), MAX_DEPTH)
    }

    pub fn json(&self) -> Json {
        Json::parse(&self.to_string()).expect("a datum prints as JSON")
    }

    pub fn expr(&self) -> Expr {
        match self {
            Datum::Null => Expr::Literal(Literal::Null),
            Datum::Bool(bool) => Expr::Literal(Literal::Bool(*bool)),
            Datum::Int(int) => Expr::Literal(int.try_into().map_or(Literal::Big(Box::new(int.clone())), Literal::Int)),
            Datum::Float(float) => Expr::Literal(Literal::Float(*float)),
            Datum::Text(content) => Expr::text(content),
            Datum::Array(items) => Expr::Array(items.iter().map(Datum::expr).collect()),
            Datum::Object(entries) => {
                Expr::Object(entries.iter().map(|(key, value)| (Expr::text(key), value.expr())).collect())
            }
        }
    }

    pub fn parts_mut(&mut self) -> Vec<&mut Datum> {
        match self {
            Datum::Array(items) => items.iter_mut().collect(),
            Datum::Object(entries) => entries.iter_mut().map(|(_, value)| value).collect(),
            _ => Vec::new(),
        }
    }
}

impl fmt::Display for Datum {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let quoted = |text: &str| serde_json::Value::from(text);
        let comma = |at| if at == 0 { "" } else { "," };
        match self {
            Datum::Null => f.write_str("null"),
            Datum::Bool(bool) => write!(f, "{bool}"),
            Datum::Int(int) => write!(f, "{int}"),
            Datum::Float(float) => write!(f, "{}", llmol_vm::float_text(*float)),
            Datum::Text(text) => write!(f, "{}", quoted(text)),
            Datum::Array(items) => {
                f.write_str("[")?;
                items.iter().enumerate().try_for_each(|(at, item)| write!(f, "{}{item}", comma(at)))?;
                f.write_str("]")
            }
            Datum::Object(entries) => {
                f.write_str("{")?;
                for (at, (key, value)) in entries.iter().enumerate() {
                    write!(f, "{}{}:{value}", comma(at), quoted(key))?;
                }
                f.write_str("}")
            }
        }
    }
}
