//! Indexing and storing.

use std::mem::ManuallyDrop;
use std::ptr::NonNull;

use super::super::compute;
use super::super::dispatch::{At, Next, Slot, calls_out, handlers, read, unfuse};
use crate::code::{List, Reg, Src};
use crate::fault::Result;
use crate::ops;
use crate::value::{Key, Value, tag};

/// How the container of an index is held. In every case `y` is the sources of the container and the key, `a` is the
/// result's register, and `d` says whether the index is lenient.
pub(in crate::interpreter) const BORROWED: u8 = 0;
pub(in crate::interpreter) const LAST: u8 = 1;
pub(in crate::interpreter) const CONSTANT: u8 = 2;

/// What a step of a path is.
pub(in crate::interpreter) const NO_STEP: u8 = 0;
pub(in crate::interpreter) const ITEM: u8 = 1;
pub(in crate::interpreter) const FIELD: u8 = 2;
pub(in crate::interpreter) const FIXED_ITEM: u8 = 3;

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

    /// The position that a step names in a container: by the int in register `key`, by `key` itself, which counts from
    /// the end if it is negative, or field `key` of the shape `x`.
    #[inline(always)]
    unsafe fn child<const STEP: u8>(self, container: &Value, key: u32) -> Option<NonNull<Value>> {
        if STEP == FIELD {
            return (container.head() == self.operands().x)
                .then(|| NonNull::new_unchecked(container.first_field().add(key as usize)));
        }
        let (items, fixed) = (container.raw_items()?, key as i32 as usize);
        let at = match STEP {
            ITEM => self.register(key).as_int()? as usize,
            _ => fixed.wrapping_add(if (key as i32) < 0 { items.len() } else { 0 }),
        };
        (at < items.len()).then(|| items.cast::<Value>().add(at))
    }

    /// As `child`, of a container that may change in place.
    #[inline(always)]
    unsafe fn child_in_place<const STEP: u8>(
        self,
        container: &Value,
        key: u32,
        stamps: &mut u32,
    ) -> Option<NonNull<Value>> {
        let child = self.child::<STEP>(container, key)?;
        *stamps |= container.stamp_if_unshared()?;
        Some(child)
    }
}

handlers! {
    /// One step, `c`, into an array.
    fn item<const HELD: u8, const STEP: u8>(at) {
        match at.child::<STEP>(at.container::<HELD>(), at.operands().c) {
            Some(child) => at.finish_index::<HELD>(child.as_ref().clone()),
            None => at.pass_to(index),
        }
    }

    /// Two instructions, as in `grid[i][j]` and `rows[i].name`: the steps `c` and `d`, with no count taken between.
    fn two_steps<const HELD: u8, const FIRST: u8, const SECOND: u8>(at) {
        let slot = at.operands();
        let inner = at.child::<FIRST>(at.container::<HELD>(), slot.c);
        let Some(child) = inner.and_then(|inner| at.child::<SECOND>(inner.as_ref(), slot.d)) else { return at.pass_to(unfuse) };
        at.set(slot.a, child.as_ref().clone());
        at.skip(2).run()
    }

    /// There is nothing to do unless the part, register `b`, is counted.
    fn vacate(at) {
        if at.register(at.operands().b).is_counted() { at.general() } else { at.next() }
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
        match at.child::<FIELD>(at.container::<HELD>(), at.operands().c) {
            Some(child) => at.finish_index::<HELD>(child.as_ref().clone()),
            None => at.pass_to(other_field),
        }
    }

    /// Stores source `d` under register `a`, by the steps `b` and `c`. `y` is for `store`.
    fn store_in_place<const FIRST: u8, const SECOND: u8>(at) {
        let (slot, mut stamps) = (at.operands(), 0);
        let mut place = at.child_in_place::<FIRST>(at.register(slot.a), slot.b, &mut stamps);
        if SECOND != NO_STEP {
            place = place.and_then(|inner| at.child_in_place::<SECOND>(inner.as_ref(), slot.c, &mut stamps));
        }
        match place {
            Some(place) if stamps == 0 || ops::keeps_types(place.as_ref(), at.source(slot.d)) => {
                let old = ManuallyDrop::new(read(place.as_ptr()));
                place.write(at.take(slot.d));
                at.skip(1).run_after_release(old)
            }
            _ => at.pass_to(store),
        }
    }
}

calls_out! {
    /// A short key of an object.
    fn entry(at) {
        let (slot, (container, key)) = (at.operands(), at.operands().pair());
        let found = match (at.source(container).as_object(), at.source(key).as_key()) {
            (Some(object), Some(key @ Key::Short(..))) => object.get(key),
            _ => return index_by_slot(at),
        };
        let Some(child) = found.cloned().or((slot.d != 0).then_some(Value::NULL)) else { return index_by_slot(at) };
        at.release(container);
        at.set(slot.a, child);
        Ok(())
    }

    /// As `store`, for one short key, source `b`, that an unshared object without a stamp has already.
    fn store_entry(at) {
        let (slot, root) = (at.operands(), at.register(at.operands().a));
        if let (0, Some(object), Some(key @ Key::Short(..))) = (root.stamp(), root.as_unshared_object(), at.source(slot.b).as_key())
            && let Some(position) = object.read().position(key)
        {
            *object.value_keeping_stamp(position) = at.take(slot.d);
            return Ok(());
        }
        store_by_slot(at)
    }

    /// Register `a` says whether the register with index `b` held a block by the path in row `y` of the lists, whose keys are borrowed.
    fn detach(at) {
        let (slot, mut frame) = (at.operands(), at.as_frame());
        let path = at.code().runs.list(List::new(slot.y as usize));
        let detached = frame.update(Reg::new(slot.b as usize), |frame, root| ops::detach(root, frame.path(path)))?;
        at.set(slot.a, detached.into());
        Ok(())
    }

    fn index(at) {
        index_by_slot(at)
    }

    /// Stores source `d` under register `a`, by the path in row `y` of the lists.
    fn store(at) {
        store_by_slot(at)
    }
}

#[inline(never)]
unsafe fn index_by_slot(at: At) -> Result<()> {
    // SAFETY: see `At`.
    unsafe {
        let (slot, (container, key)) = (at.operands(), at.operands().pair());
        let index = ops::Index { value: at.source(key), from_end: Src::from_bits(key).is_from_end() };
        let child = if slot.d == 0 {
            ops::index(at.source(container), index)
        } else {
            ops::index_or_null(at.source(container), index)
        }?;
        at.release(container);
        at.release(key);
        at.set(slot.a, child);
        Ok(())
    }
}

#[inline(never)]
unsafe fn store_by_slot(at: At) -> Result<()> {
    // SAFETY: see `At`.
    unsafe {
        let (slot, mut frame) = (at.operands(), at.as_frame());
        let path = at.code().runs.list(List::new(slot.y as usize));
        compute::store(&mut frame, Reg::new(slot.a as usize / size_of::<Value>()), path, Src::from_bits(slot.d))?;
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
        at.pass_to(entry)
    }
}
