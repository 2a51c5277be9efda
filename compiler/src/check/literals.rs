//! Whether a literal has a type.

use std::fmt::Arguments;

use foldhash::HashMap;
use llmol_vm::types::{Type, TypeId, Types};

use crate::syntax::excerpt;
use crate::tree::{Expr, Literal};

/// Bounds on the search for one argument. Past them, the check at run time decides.
const MAX_STEPS: usize = 10_000;
const MAX_DEPTH: usize = 64;

/// The first part of a value that lacks its type.
pub struct Mismatch<'e> {
    /// Such as `[3].cents`.
    pub path: String,
    pub ty: TypeId,
    /// None for a missing key.
    pub found: Option<&'e Expr>,
}

/// What is wrong with `value`, if it is written out in full and certainly lacks the type.
pub fn mismatch<'e>(value: &'e Expr, ty: TypeId, types: &Types) -> Option<Mismatch<'e>> {
    (ty != Types::ANY && is_literal(value)).then(|| Search { types, steps: 0 }.mismatch(value, ty, 0))?
}

pub fn described(found: Option<&Expr>) -> String {
    match found {
        None => "missing".to_owned(),
        Some(Expr::Literal(literal)) => excerpt(&literal.to_string()),
        Some(Expr::Array(items)) => format!("an array of length {}", items.len()),
        Some(_) => "an object".to_owned(),
    }
}

fn is_literal(value: &Expr) -> bool {
    match value {
        Expr::Literal(_) => true,
        Expr::Array(items) => items.iter().all(is_literal),
        Expr::Object(members) => members.iter().all(|(key, value)| text(key).is_some() && is_literal(value)),
        _ => false,
    }
}

fn text(value: &Expr) -> Option<&str> {
    if let Expr::Literal(Literal::Text(text)) = value { Some(text) } else { None }
}

struct Search<'t> {
    types: &'t Types,
    steps: usize,
}

impl Search<'_> {
    fn mismatch<'e>(&mut self, value: &'e Expr, ty: TypeId, depth: usize) -> Option<Mismatch<'e>> {
        let types = self.types;
        let resolved = &types[types.resolve(ty)];
        self.steps += match (resolved, value) {
            (Type::Record(fields), Expr::Object(members)) => 1 + fields.len() + members.len(),
            _ => 1,
        };
        if self.steps > MAX_STEPS || depth > MAX_DEPTH {
            return None;
        }
        let mut within = |step: Arguments, value: Option<&'e Expr>, ty: TypeId| {
            let missing = || Some(Mismatch { path: String::new(), ty, found: None });
            let inner = value.map_or_else(missing, |value| self.mismatch(value, ty, depth + 1))?;
            Some(Mismatch { path: format!("{step}{}", inner.path), ..inner })
        };
        match (resolved, value) {
            (Type::Any, _)
            | (Type::Null, Expr::Literal(Literal::Null))
            | (Type::Bool, Expr::Literal(Literal::Bool(_)))
            | (Type::Int | Type::Number, Expr::Literal(Literal::Int(_) | Literal::Big(_)))
            | (Type::Number, Expr::Literal(Literal::Float(_)))
            | (Type::String, Expr::Literal(Literal::Text(_))) => None,
            (Type::Literal(wanted), _) if text(value) == Some(wanted) => None,
            (Type::Union(options), _)
                if options.iter().any(|&ty| within(format_args!(""), Some(value), ty).is_none()) =>
            {
                None
            }
            (Type::Array(ty), Expr::Array(items)) => {
                items.iter().enumerate().find_map(|(index, item)| within(format_args!("[{index}]"), Some(item), *ty))
            }
            (Type::Tuple(tys), Expr::Array(items)) if tys.len() == items.len() => {
                (0..tys.len()).find_map(|index| within(format_args!("[{index}]"), Some(&items[index]), tys[index]))
            }
            (Type::Map(ty), Expr::Object(members)) => {
                members.iter().find_map(|(key, value)| within(format_args!(".{}", text(key)?), Some(value), *ty))
            }
            (Type::Record(fields), Expr::Object(members)) => {
                let members: HashMap<_, _> = members.iter().map(|(key, value)| (text(key), value)).collect();
                fields.iter().find_map(|field| match members.get(&Some(&*field.key)).copied() {
                    None | Some(Expr::Literal(Literal::Null)) if field.optional => None,
                    member => within(format_args!(".{}", field.key), member, field.ty),
                })
            }
            _ => Some(Mismatch { path: String::new(), ty, found: Some(value) }),
        }
    }
}
