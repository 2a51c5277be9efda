//! Pure methods. `a` is the result's register, the arguments are a list, `y` is the first two again, and `d` the method.

use std::mem::ManuallyDrop;

use super::super::dispatch::{At, Handler, Slot, calls_out, handlers};
use crate::methods::PureMethod;
use crate::methods::pure::Args;
use crate::value::Value;

calls_out! {
    fn any_method(at) {
        let (slot, sources) = (at.operands(), at.operands().list());
        let method = PureMethod::numbered(slot.d as u8);
        let result = method.run(&mut Args { frame: at.as_frame(), sources, method })?;
        sources.iter().for_each(|arg| at.release(arg.bits()));
        at.set(slot.a, result);
        Ok(())
    }
}

/// Defines a handler for each method that is too cheap to be worth a call. Only the first argument may be counted.
macro_rules! shortcuts {
    ($($name:ident($first:ident $(, $second:ident)?) => $result:expr;)*) => {
        handlers! {$(
            fn $name(at) {
                let sources = at.operands().pair();
                let $first = at.source(sources.0);
                $(let $second = at.source(sources.1);)?
                let result: Option<Value> = $result;
                let Some(result) = result else { return at.pass_to(any_method) };
                let first = at.retire(sources.0);
                at.set(at.operands().a, result);
                at.skip(1).run_after_release(first)
            }
        )*}

        pub(in crate::interpreter) fn shortcut(method: &str, args: usize) -> Option<Handler> {
            $(if method == stringify!($name) && args == [stringify!($first) $(, stringify!($second))?].len() {
                return Some($name);
            })*
            None
        }
    };
}

#[inline(always)]
fn on_ints(a: &Value, b: &Value, op: impl FnOnce(i64, i64) -> Option<i64>) -> Option<Value> {
    op(a.as_int()?, b.as_int()?).map(Value::from)
}

/// The first of two ints or two floats, unless the second is strictly better.
#[inline(always)]
fn best(a: &Value, b: &Value, better: std::cmp::Ordering) -> Option<Value> {
    let order = b.order_quickly(a).filter(|_| a.is_number())?;
    // SAFETY: both are small numbers, which are not counted.
    Some(unsafe { Value::from_raw(a.head(), if order == better { b.bits() } else { a.bits() }) })
}

#[inline(always)]
fn small_float(x: &Value) -> Option<f64> {
    x.as_float().filter(|float| float.abs() < 9e18)
}

shortcuts! {
    len(x) => x.as_array().map(<[Value]>::len).or_else(|| x.char_count()).or_else(|| Some(x.as_object()?.len())).map(Value::from);
    ord(x) => match x.as_ascii() { Some(&[byte]) => Some(i64::from(byte).into()), _ => None };
    abs(x) => x.as_int().and_then(i64::checked_abs).map(Value::from).or_else(|| Some(Value::float(x.as_float()?.abs())));
    sqrt(x) => x.as_float().filter(|&float| float >= 0.0).map(|float| Value::float(float.sqrt()));
    int(x) => small_float(x).map(|float| (float as i64).into());
    floor(x) => small_float(x).map(|float| (float as i64 - i64::from((float as i64 as f64) > float)).into());
    float(x) => x.as_int().map(|int| Value::float(int as f64));
    min(a, b) => best(a, b, std::cmp::Ordering::Less);
    max(a, b) => best(a, b, std::cmp::Ordering::Greater);
    bit_and(a, b) => on_ints(a, b, |a, b| Some(a & b));
    bit_or(a, b) => on_ints(a, b, |a, b| Some(a | b));
    bit_xor(a, b) => on_ints(a, b, |a, b| Some(a ^ b));
    shr(a, b) => on_ints(a, b, |a, b| (0..64).contains(&b).then(|| a >> b));
    shl(a, b) => on_ints(a, b, |a, b| (0..64).contains(&b).then(|| a << b).filter(|shifted| shifted >> b == a));
}

handlers! {
    /// The array is register `b` on its last use.
    fn push<const IN_PLACE: bool>(at) {
        let slot = at.operands();
        let Some(array) = at.register(slot.b).as_unshared_array().filter(|array| array.can_push_quickly()) else {
            return at.pass_to(any_method);
        };
        array.push_unchecked(at.take(slot.pair().1));
        if IN_PLACE { at.next() } else { at.finish(slot.a, ManuallyDrop::into_inner(at.vacate(slot.b))) }
    }
}
