//! What the operators mean. Every tier, and the constant folder, ends up in these functions.

mod access;
mod arithmetic;
#[cfg(test)]
mod tests;

pub(crate) use access::{Index, case_key, detach, has, index, index_or_null, keeps_types, store};
pub use arithmetic::Arithmetic;
pub(crate) use arithmetic::{add_to, finite, negate, reciprocal, to_big, to_float};
#[cfg(native)]
pub(crate) use {access::find, arithmetic::EXACT_IN_FLOAT};

use std::cmp::Ordering;

use crate::fault::Result;
use crate::value::Value;

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, serde::Serialize)]
pub enum Comparison {
    Eq,
    Ne,
    Lt,
    Le,
    Gt,
    Ge,
}

impl Comparison {
    pub const ALL: [Comparison; 6] = [Self::Eq, Self::Ne, Self::Lt, Self::Le, Self::Gt, Self::Ge];

    /// There is no NaN, so `!(a < b)` is `a >= b`.
    pub fn negated(self) -> Comparison {
        use Comparison::*;
        [Ne, Eq, Ge, Gt, Le, Lt][self as usize]
    }

    #[inline(always)]
    pub(crate) fn holds<T: PartialOrd>(self, a: T, b: T) -> bool {
        match self {
            Comparison::Eq => a == b,
            Comparison::Ne => a != b,
            Comparison::Lt => a < b,
            Comparison::Le => a <= b,
            Comparison::Gt => a > b,
            Comparison::Ge => a >= b,
        }
    }

    #[inline]
    pub(crate) fn apply(self, a: &Value, b: &Value) -> Result<bool> {
        Ok(match self {
            Comparison::Eq => a.equals(b)?,
            Comparison::Ne => !a.equals(b)?,
            _ => self.holds(a.order(b)?, Ordering::Equal),
        })
    }
}
