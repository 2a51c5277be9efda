//! Making arrays, records and text. `a` is the result's register, and the operands are a list.

use super::super::compute;
use super::super::dispatch::{At, Slot, calls_out, handlers};
use crate::code::{Reg, Src};
use crate::value::{Array, Shape, Value};

handlers! {
    fn array(at) {
        let items = at.operands().list();
        let Some(mut array) = Array::quickly(at.heap, Array::room_for_literal(items.len())) else { return at.general() };
        items.iter().for_each(|item| array.push_unchecked(at.take(item.bits())));
        at.finish(at.operands().a, array.into())
    }

    /// `b` is the source.
    fn array_for(at) {
        match Array::quickly(at.heap, Array::room_for_mapping(at.source(at.operands().b))) {
            Some(array) => at.finish(at.operands().a, array.into()),
            None => at.general(),
        }
    }

    /// The keys in the list are those of the shape `y`.
    fn record(at) {
        let slot = at.operands();
        let field = |position: usize| at.take(slot.list().get_unchecked(2 * position + 1).bits());
        match Value::shaped_quickly(at.heap, Shape::from_head(slot.y), field) {
            Some(record) => at.finish(slot.a, record),
            None => at.general(),
        }
    }
}

calls_out! {
    fn template(at) {
        let parts = at.operands().list();
        let text = compute::template(&mut at.as_frame(), parts)?;
        parts.iter().for_each(|part| at.release(part.bits()));
        at.set(at.operands().a, text);
        Ok(())
    }

    /// The groups are the register with index `a`; `y` is the sources of the key and the item.
    fn group<const COUNT_ONLY: bool>(at) {
        let (groups, (key, item)) = (Reg::new(at.operands().a as usize), at.operands().pair());
        if COUNT_ONLY {
            compute::tally(&mut at.as_frame(), groups, Src::from_bits(key))?;
        } else {
            compute::group(&mut at.as_frame(), groups, Src::from_bits(key), Src::from_bits(item))?;
        }
        at.release(key);
        Ok(())
    }
}
