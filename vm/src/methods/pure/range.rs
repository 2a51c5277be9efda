//! `range`, where it has to be an array. A loop over one only counts.

use num_traits::{Signed, ToPrimitive};

use super::{Args, array_of, methods};
use crate::fault::{Kind, Result};
use crate::ops::{Arithmetic, negate, to_big};
use crate::text::described;
use crate::value::Value;

methods! {
    "flow.range(start: int = 0, end?: int, step: int = 1) -> array<int>"
        "range(end) or range(start, end, step?): the ints up to, not including, end." [InvalidArgument] => range;
}

/// Refuses what is not three ints with a step other than 0.
pub(crate) fn check_range(start: &Value, end: &Value, step: &Value) -> Result<()> {
    for (name, bound) in [("start", start), ("end", end), ("step", step)] {
        if !bound.is_int() {
            let advice = if bound.is_number() { ": divide with // or convert with int(x)" } else { "" };
            let found = described(bound);
            return Err(Kind::TypeMismatch.fault(format_args!("range: `{name}` must be int, not {found}{advice}")));
        }
    }
    if !step.is_truthy() {
        return Err(Kind::InvalidArgument.fault("range: `step` is 0: use 1 to count up or -1 to count down"));
    }
    Ok(())
}

fn range(args: &mut Args) -> Result<Value> {
    let (start, end, step) = (args.get(0), args.get(1), args.get(2));
    check_range(start, end, step)?;
    let count = negate(&Arithmetic::FloorDiv.apply(&Arithmetic::Sub.apply(start, end)?, step)?)?;
    let len = match count.as_int() {
        Some(count) => count.max(0) as usize,
        None => to_big(&count).filter(|count| count.is_positive()).map_or(0, |big| big.to_usize().unwrap_or(!0)),
    };
    if let (Some(start), Some(_), Some(step)) = (start.as_int(), end.as_int(), step.as_int()) {
        // Every item lies between two small ints, so wrapping on the way to it is harmless.
        return array_of(len, (0..len as i64).map(|at| Ok(start.wrapping_add(at.wrapping_mul(step)).into())));
    }
    array_of(len, (0..len).map(|at| Arithmetic::Add.apply(start, &Arithmetic::Mul.apply(&at.into(), step)?)))
}
