//! What is known of a value's type ahead of the run, so that a check which must pass is left out. `any` is "unknown".

use llmol_vm::methods::{Builtin, Param};
use llmol_vm::types::{Type, TypeId, Types};

use super::{Emitter, Name};
use crate::tree::{Call, Callee, Expr, Typing};

impl<'a> Typing<'a> for Emitter<'a> {
    fn types(&mut self) -> &mut Types {
        &mut self.code.types
    }

    fn type_by_pass(&mut self, expr: &'a Expr, depth: u32) -> Option<TypeId> {
        match expr {
            Expr::Var(var) => self.types_of_names[Name::from(*var).0],
            Expr::Constant(id) => {
                let constant = &self.checked[*id];
                constant.ty.or_else(|| Some(self.type_within(&constant.value, depth.min(2))))
            }
            Expr::Call(call) => Some(self.type_of_call(call)),
            _ => self.type_by_rule(expr, depth),
        }
    }
}

impl<'a> Emitter<'a> {
    /// Notes the type that a name has from here on. One that different paths bind differently has no known type.
    pub(super) fn bind_type(&mut self, name: impl Into<Name>, ty: TypeId) {
        let known = &mut self.types_of_names[name.into().0];
        *known = Some(if known.is_none_or(|known| known == ty) { ty } else { Types::ANY });
    }

    /// A provider's word for its result is not trusted.
    pub(super) fn type_of_call(&mut self, call: &Call) -> TypeId {
        match call.callee {
            Callee::Def(def) => self.checked.defs[def.0 as usize].result_ty.unwrap_or(Types::ANY),
            Callee::Builtin(method @ (Builtin::Pure(_) | Builtin::HigherOrder(_))) => {
                self.parsed(&method.signature().result)
            }
            _ => Types::ANY,
        }
    }

    pub(super) fn type_of_param(&mut self, param: &'a Param) -> TypeId {
        let ty = self.parsed(&param.ty);
        if param.variadic { self.code.types.intern(Type::Array(ty)) } else { ty }
    }

    /// `any` for the pseudo-types of signatures.
    pub(super) fn parsed(&mut self, text: &'a str) -> TypeId {
        *self.parsed_types.entry(text).or_insert_with(|| self.code.types.parse(text).unwrap_or(Types::ANY))
    }
}
