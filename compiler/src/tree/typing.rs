//! The types that operators and containers give. Each rule is sound, since checks are left out on its word.

use llmol_vm::types::{Type, TypeId, Types};

use crate::tree::{BinaryOp, Expr, Literal};

/// Looking no deeper into an expression keeps the work linear.
const MAX_DEPTH: u32 = 12;

/// A pass that knows the types of names and calls, and leaves the rest to these rules. `any` is "unknown".
pub trait Typing<'a> {
    fn types(&mut self) -> &mut Types;

    /// Settles what the pass knows itself, and hands any other expression to [`Typing::type_by_rule`].
    fn type_by_pass(&mut self, expr: &'a Expr, depth: u32) -> Option<TypeId>;

    fn type_of(&mut self, expr: &'a Expr) -> TypeId {
        self.type_within(expr, MAX_DEPTH)
    }

    fn type_within(&mut self, expr: &'a Expr, depth: u32) -> TypeId {
        depth.checked_sub(1).and_then(|depth| self.type_by_pass(expr, depth)).unwrap_or(Types::ANY)
    }

    fn type_by_rule(&mut self, expr: &'a Expr, depth: u32) -> Option<TypeId> {
        use BinaryOp::*;
        let ty = match expr {
            Expr::Literal(Literal::Null) => Type::Null,
            Expr::Literal(Literal::Bool(_)) | Expr::Not(_) | Expr::Binary(Eq | Ne | Lt | Le | Gt | Ge, _) => Type::Bool,
            Expr::Literal(Literal::Int(_) | Literal::Big(_)) => Type::Int,
            Expr::Literal(Literal::Float(_)) | Expr::Binary(Div, _) => Type::Number,
            Expr::Literal(Literal::Text(_)) | Expr::Template(_) => Type::String,
            Expr::Negate(_) | Expr::Binary(Sub | Mul | FloorDiv | Mod, _) => {
                let mut all_ints = true;
                expr.for_each_child(|operand| {
                    let ty = self.type_within(operand, depth);
                    all_ints &= self.is(ty, &Type::Int);
                });
                if all_ints { Type::Int } else { Type::Number }
            }
            Expr::Binary(Add, operands) => {
                // Nothing is coerced, so if it succeeds one operand says what kind the other is.
                let types = operands.each_ref().map(|operand| self.type_within(operand, depth));
                if types.iter().all(|&ty| self.is(ty, &Type::Int)) {
                    return Some(self.types().intern(Type::Int));
                }
                let kinds = [Type::Number, Type::String, Type::Array(Types::ANY)];
                kinds.into_iter().find(|kind| types.iter().any(|&ty| self.is(ty, kind)))?
            }
            Expr::Choose(parts) => {
                let then = self.type_within(&parts[1], depth);
                return (self.type_within(&parts[2], depth) == then).then_some(then);
            }
            Expr::Chain(base, steps) if steps.iter().all(|step| !step.optional) => {
                let base = self.type_within(base, depth);
                return steps.iter().try_fold(base, |ty, step| self.type_of_child(ty, Some(&step.key)));
            }
            _ => return None,
        };
        Some(self.types().intern(ty))
    }

    fn is(&mut self, known: TypeId, wanted: &Type) -> bool {
        known != Types::ANY && {
            let wanted = self.types().intern(wanted.clone());
            self.types().implies(known, wanted)
        }
    }

    /// The one member of a type that is a container or `any`, if the others cannot be indexed at all.
    fn container_in(&mut self, ty: TypeId) -> Option<TypeId> {
        let types = &*self.types();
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
    fn type_of_child(&mut self, ty: TypeId, key: Option<&Expr>) -> Option<TypeId> {
        let (container, types) = (self.container_in(ty)?, self.types());
        let (ty, optional) = match (&types[container], key) {
            (Type::Any, _) => (Types::ANY, false),
            (Type::Array(item) | Type::Map(item), _) => (*item, false),
            (Type::Tuple(members), Some(&Expr::Literal(Literal::Int(at)))) => {
                (*members.get(usize::try_from(at).ok()?)?, false)
            }
            (Type::Record(fields), Some(Expr::Literal(Literal::Text(key)))) => {
                let field = fields.iter().find(|field| field.key == *key);
                field.map_or((Types::ANY, false), |field| (field.ty, field.optional))
            }
            _ => return None,
        };
        let null = types.intern(Type::Null);
        Some(if optional { types.union([ty, null]) } else { ty })
    }
}
