//! Whether a literal has a type.

use foldhash::HashMap;
use llmol_vm::types::{Type, TypeId, Types};

use crate::syntax::excerpt;
use crate::tree::{Expr, Literal};

/// Bounds on the search for one argument. Past them, the check at run time decides.
const MAX_STEPS: usize = 10_000;
const MAX_DEPTH: usize = 64;

/// Whether `value` is written out in full and certainly lacks the type.
pub fn is_of_wrong_type(value: &Expr, ty: TypeId, types: &Types) -> bool {
    ty != Types::ANY && is_literal(value) && !Search { types, steps: 0 }.may_fit(value, ty, 0)
}

pub fn described(value: &Expr) -> String {
    match value {
        Expr::Literal(Literal::Null) => "null".to_owned(),
        Expr::Literal(Literal::Bool(value)) => value.to_string(),
        Expr::Literal(Literal::Int(value)) => value.to_string(),
        Expr::Literal(Literal::Big(_)) => "this int".to_owned(),
        Expr::Literal(Literal::Float(value)) => format!("the float {value:?}"),
        Expr::Literal(Literal::Text(text)) => format!("the text '{}'", excerpt(text)),
        Expr::Array(_) => "this array".to_owned(),
        _ => "this object".to_owned(),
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
    fn may_fit(&mut self, value: &Expr, ty: TypeId, depth: usize) -> bool {
        self.steps += 1;
        if self.steps > MAX_STEPS || depth > MAX_DEPTH {
            return true;
        }
        let types = self.types;
        let mut fits = |value: &Expr, ty: &TypeId| self.may_fit(value, *ty, depth + 1);
        match (&types[types.resolve(ty)], value) {
            (Type::Any, _)
            | (Type::Null, Expr::Literal(Literal::Null))
            | (Type::Bool, Expr::Literal(Literal::Bool(_)))
            | (Type::Int | Type::Number, Expr::Literal(Literal::Int(_) | Literal::Big(_)))
            | (Type::Number, Expr::Literal(Literal::Float(_)))
            | (Type::String, Expr::Literal(Literal::Text(_))) => true,
            (Type::Literal(wanted), _) => text(value) == Some(wanted),
            (Type::Union(options), _) => options.iter().any(|option| fits(value, option)),
            (Type::Array(ty), Expr::Array(items)) => items.iter().all(|item| fits(item, ty)),
            (Type::Tuple(tys), Expr::Array(items)) => {
                tys.len() == items.len() && items.iter().zip(tys).all(|(item, ty)| fits(item, ty))
            }
            (Type::Map(ty), Expr::Object(members)) => members.iter().all(|(_, value)| fits(value, ty)),
            (Type::Record(fields), Expr::Object(members)) => {
                let members: HashMap<_, _> = members.iter().map(|(key, value)| (text(key), value)).collect();
                fields.iter().all(|field| match members.get(&Some(&*field.key)) {
                    None | Some(Expr::Literal(Literal::Null)) if field.optional => true,
                    member => member.is_some_and(|value| fits(value, &field.ty)),
                })
            }
            _ => false,
        }
    }
}
