//! Indexing and storing.

use std::mem::ManuallyDrop;

use super::super::dispatch::{At, Next, Slot, calls_out, handlers};
use super::super::general;
use crate::code::{Reg, Src};
use crate::ops;
use crate::value::{Value, tag};

/// How the container of an index is held. In every case `y` is the sources of the container and the key, `a` is the
/// result's register, and `d` says whether the index is lenient.
pub(in crate::interpreter) const BORROWED: u8 = 0;
pub(in crate::interpreter) const LAST: u8 = 1;
pub(in crate::interpreter) const CONSTANT: u8 = 2;

/// What a step of a stored-to path is.
pub(in crate::interpreter) const NO_STEP: u8 = 0;
pub(in crate::interpreter) const ITEM: u8 = 1;
pub(in crate::interpreter) const FIELD: u8 = 2;

// The reason for every unsafe operation here is the one on `At`.
#[allow(unsafe_op_in_unsafe_fn)]
impl At {
    /// Register `b`, or the constant.
    #[inline(always)]
    unsafe fn container<const HELD: u8>(self) -> &'static Value {
        if HELD == CONSTANT { self.source(self.operands().pair().0 | 2) } else { self.register(self.operands().b) }
    }

    #[inline(always)]
    unsafe fn finish_index<const HELD: u8>(self, child: Value) -> Next {
        if HELD != LAST {
            return self.finish(self.operands().a, child);
        }
        let container = self.vacate(self.operands().b);
        self.set(self.operands().a, child);
        self.skip(1).run_after_release(container)
    }

    /// The child of an unshared array at the index in source `key`, or of a record of the shape `x` at position `key`.
    #[inline(always)]
    unsafe fn child_in_place<const STEP: u8>(
        self,
        container: &mut Value,
        key: u32,
        stamps: &mut u32,
    ) -> Option<&'static mut Value> {
        let child: *mut Value = if STEP == ITEM {
            container.as_unshared_array()?.items_keeping_stamp().get_mut(self.source(key).as_int()? as usize)?
        } else {
            (container.head() == self.operands().x && !container.is_shared())
                .then(|| container.first_field().add(key as usize))?
        };
        *stamps |= container.container_stamp();
        Some(&mut *child)
    }
}

handlers! {
    /// The index is register `c`, or the immediate `x`, which counts from the end if it is negative.
    fn item<const HELD: u8, const IMMEDIATE: bool>(at) {
        let slot = at.operands();
        let found = at.container::<HELD>().as_array().and_then(|items| {
            let from_end = if (slot.x as i64) < 0 { items.len() } else { 0 };
            items.get(if IMMEDIATE { (slot.x as usize).wrapping_add(from_end) } else { at.register(slot.c).as_int()? as usize })
        });
        match found {
            Some(child) => at.finish_index::<HELD>(child.clone()),
            None => at.pass_to(index),
        }
    }

    /// The character of an ASCII string at register `c`.
    fn character<const HELD: u8>(at) {
        let position = at.register(at.operands().c).as_int();
        match at.container::<HELD>().as_ascii().and_then(|text| text.get(position? as usize)) {
            Some(&byte) => at.finish_index::<HELD>(Value::char(char::from(byte & 0x7F))),
            None => at.pass_to(index),
        }
    }

    /// Field `c` of a record of the shape `x`.
    fn field<const HELD: u8>(at) {
        let (slot, record) = (at.operands(), at.container::<HELD>());
        if record.head() != slot.x {
            return at.pass_to(other_field);
        }
        at.finish_index::<HELD>((*record.first_field().add(slot.c as usize)).clone())
    }

    /// Stores source `d` under register `a`, by the steps `b` and `c`. `y` is for `store`.
    fn store_in_place<const FIRST: u8, const SECOND: u8>(at) {
        let (slot, mut stamps) = (at.operands(), 0);
        let mut place = at.child_in_place::<FIRST>(at.register(slot.a), slot.b, &mut stamps);
        if SECOND != NO_STEP {
            place = place.and_then(|inner| at.child_in_place::<SECOND>(inner, slot.c, &mut stamps));
        }
        match place {
            Some(place) if stamps == 0 || ops::keeps_types(place, at.source(slot.d)) => {
                at.skip(1).run_after_release(ManuallyDrop::new(std::mem::replace(place, at.take(slot.d))))
            }
            _ => at.pass_to(store),
        }
    }
}

calls_out! {
    fn index(at) {
        let (slot, (container, key)) = (at.operands(), at.operands().pair());
        let index = ops::Index { value: at.source(key), from_end: Src::from_bits(key).is_from_end() };
        let child = if slot.d == 0 { ops::index(at.source(container), index) } else { ops::index_or_null(at.source(container), index) }?;
        at.release(container);
        at.release(key);
        at.set(slot.a, child);
        Ok(())
    }

    /// Stores source `d` under register `a`, by the path in row `y` of the lists.
    fn store(at) {
        let (slot, mut frame) = (at.operands(), at.as_frame());
        let path = at.code().runs.list(crate::code::List::new(slot.y as usize));
        general::store(&mut frame, Reg::new(slot.a as usize / size_of::<Value>()), path, Src::from_bits(slot.d))?;
        path.iter().for_each(|key| at.release(key.bits()));
        Ok(())
    }
}

handlers! {
    /// `field` missed: remembers this shape for next time, and goes the longer way.
    fn other_field(at) {
        #[inline(never)]
        unsafe fn remember(slot: *mut Slot, container: &Value, key: &Value) -> bool {
            let found = container.as_object().zip(key.as_key()).and_then(|(record, key)| record.position(key));
            // SAFETY: the slot is the one being run.
            found.map(|position| unsafe { ((*slot).x, (*slot).c) = (container.head(), position as u32) }).is_some()
        }
        let (container, key) = at.operands().pair();
        if at.source(container).tag() == tag::RECORD && remember(at.slot, at.source(container), at.source(key)) {
            return at.run();
        }
        at.pass_to(index)
    }
}
