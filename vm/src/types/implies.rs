//! When one type is enough to know another.

use super::{Type, TypeId, Types};

/// Comparisons that one question may take, which also bounds its recursion. Past that the answer is no.
const EFFORT: u32 = 256;

impl Types {
    /// Whether every value of `known` surely has the type `wanted`. May say no where the truth is yes.
    pub fn implies(&self, known: TypeId, wanted: TypeId) -> bool {
        self.implies_within(known, wanted, &mut { EFFORT })
    }

    fn implies_within(&self, known: TypeId, wanted: TypeId, effort: &mut u32) -> bool {
        let (known, wanted) = (self.resolve(known), self.resolve(wanted));
        if known == wanted || wanted == Types::ANY {
            return true;
        }
        let Some(left) = effort.checked_sub(1) else { return false };
        *effort = left;
        let mut implies = |known, wanted| self.implies_within(known, wanted, effort);
        match (&self[known], &self[wanted]) {
            (Type::Union(members), _) => members.iter().all(|&member| implies(member, wanted)),
            (_, Type::Union(members)) => members.iter().any(|&member| implies(known, member)),
            (Type::Int, Type::Number) | (Type::Literal(_), Type::String) => true,
            (Type::Array(known), Type::Array(wanted)) | (Type::Map(known), Type::Map(wanted)) => {
                implies(*known, *wanted)
            }
            (Type::Tuple(members), Type::Array(wanted)) => members.iter().all(|&member| implies(member, *wanted)),
            (Type::Tuple(known), Type::Tuple(wanted)) => {
                known.len() == wanted.len() && known.iter().zip(wanted).all(|(&known, &wanted)| implies(known, wanted))
            }
            (Type::Record(_), Type::Map(wanted)) => implies(Types::ANY, *wanted),
            (Type::Record(known), Type::Record(wanted)) => wanted.iter().all(|wanted| {
                let same_key = known.iter().find(|known| known.key == wanted.key);
                same_key.is_some_and(|known| (wanted.optional || !known.optional) && implies(known.ty, wanted.ty))
            }),
            _ => false,
        }
    }
}
