//! What is known of a value's type ahead of the run, so that a check which must pass is left out. `any` is "unknown".

use llmol_vm::methods::{Builtin, Param};
use llmol_vm::types::{Type, TypeId, Types};

use super::{Emitter, Name, expr};
use crate::tree::{BinaryOp, Call, Callee, Expr, Literal};

/// Looking no deeper into an expression keeps the work linear.
const MAX_DEPTH: u32 = 12;

impl<'a> Emitter<'a> {
    /// Notes the type that a name has from here on. One that different paths bind differently has no known type.
    pub(super) fn bind_type(&mut self, name: impl Into<Name>, ty: TypeId) {
        let known = &mut self.types_of_names[name.into().0];
        *known = Some(if known.is_none_or(|known| known == ty) { ty } else { Types::ANY });
    }

    pub(super) fn type_of(&mut self, expr: &'a Expr) -> TypeId {
        self.type_within(expr, MAX_DEPTH).unwrap_or(Types::ANY)
    }

    fn type_within(&mut self, expr: &'a Expr, depth: u32) -> Option<TypeId> {
        let depth = depth.checked_sub(1)?;
        let ty = match expr {
            Expr::Literal(Literal::Null) => Type::Null,
            Expr::Literal(Literal::Bool(_)) | Expr::Not(_) => Type::Bool,
            Expr::Literal(Literal::Int(_) | Literal::Big(_)) => Type::Int,
            Expr::Literal(Literal::Float(_)) => Type::Number,
            Expr::Literal(Literal::Text(_)) | Expr::Template(_) => Type::String,
            Expr::Var(var) => return self.types_of_names[Name::from(*var).0],
            Expr::Constant(id) => {
                let constant = &self.checked.constants[id.0 as usize];
                return constant.ty.or_else(|| self.type_within(&constant.value, depth.min(2)));
            }
            Expr::Negate(operand) => self.numeric_result(&[operand], depth),
            Expr::Binary(op, _) if expr::comparison(*op).is_some() => Type::Bool,
            Expr::Binary(BinaryOp::Div, _) => Type::Number,
            Expr::Binary(BinaryOp::Sub | BinaryOp::Mul | BinaryOp::FloorDiv | BinaryOp::Mod, operands) => {
                self.numeric_result(&[&operands[0], &operands[1]], depth)
            }
            Expr::Binary(BinaryOp::Add, operands) => {
                // Nothing is coerced, so if it succeeds one operand says what kind the other is.
                let [left, right] = [0, 1].map(|at| self.type_within(&operands[at], depth).unwrap_or(Types::ANY));
                let mut both_and_either = |ty| [left, right].map(|operand| self.is(operand, &ty));
                match [Type::Int, Type::Number, Type::String].map(&mut both_and_either) {
                    [[true, true], ..] => Type::Int,
                    [_, [true, _] | [_, true], _] => Type::Number,
                    [.., [true, _] | [_, true]] => Type::String,
                    _ => return None,
                }
            }
            Expr::Choose(parts) => {
                let then = self.type_within(&parts[1], depth)?;
                return self.type_within(&parts[2], depth).filter(|&otherwise| otherwise == then);
            }
            Expr::Chain(base, steps) if steps.iter().all(|step| !step.optional) => {
                let base = self.type_within(base, depth)?;
                return steps.iter().try_fold(base, |ty, step| self.type_of_child(ty, Some(&step.key)));
            }
            Expr::Call(call) => return Some(self.type_of_call(call)),
            _ => return None,
        };
        Some(self.code.types.intern(ty))
    }

    fn numeric_result(&mut self, operands: &[&'a Expr], depth: u32) -> Type {
        let all_ints =
            operands.iter().all(|operand| self.type_within(operand, depth).is_some_and(|ty| self.is(ty, &Type::Int)));
        if all_ints { Type::Int } else { Type::Number }
    }

    pub(super) fn is(&mut self, known: TypeId, wanted: &Type) -> bool {
        known != Types::ANY && {
            let wanted = self.code.types.intern(wanted.clone());
            self.code.types.implies(known, wanted)
        }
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

    /// The one member of a type that is a container or `any`, if the others cannot be indexed at all.
    pub(super) fn container_in(&self, ty: TypeId) -> Option<TypeId> {
        let types = &self.code.types;
        let can_be_indexed = |&ty: &TypeId| !matches!(types[ty], Type::Null | Type::Bool | Type::Int | Type::Number);
        match &types[types.resolve(ty)] {
            Type::Union(members) => {
                let mut indexed = members.iter().map(|&member| types.resolve(member)).filter(can_be_indexed);
                indexed.next().filter(|_| indexed.next().is_none())
            }
            _ => Some(types.resolve(ty)),
        }
    }

    /// The type of what lies under a key, or under any index if there is none. A container keeps its type exactly when
    /// that child keeps this one.
    pub(super) fn type_of_child(&mut self, ty: TypeId, key: Option<&Expr>) -> Option<TypeId> {
        let (ty, optional) = match (&self.code.types[self.container_in(ty)?], key) {
            (Type::Any, _) => (Types::ANY, false),
            (Type::Array(item) | Type::Map(item), _) => (*item, false),
            (Type::Tuple(members), Some(&Expr::Literal(Literal::Int(at)))) => {
                (*members.get(usize::try_from(at).ok()?)?, false)
            }
            (Type::Record(fields), Some(key)) => {
                let key = expr::text(key)?;
                fields
                    .iter()
                    .find(|field| &*field.key == key)
                    .map_or((Types::ANY, false), |field| (field.ty, field.optional))
            }
            _ => return None,
        };
        let null = self.code.types.intern(Type::Null);
        Some(if optional { self.code.types.union([ty, null]) } else { ty })
    }
}
