//! Moves, jumps, loops and calls.

use std::mem::ManuallyDrop;

use super::super::dispatch::{At, Slot, calls_out, handlers, read};
use super::super::expect;
use crate::code::Label;
use crate::conform::has_tag;
use crate::thread::Link;
use crate::types::TypeId;
use crate::value::{Value, tag};

/// A call with this many arguments has them in a list.
pub(in crate::interpreter) const MANY: usize = 4;

handlers! {
    /// Register `a` from register `b`.
    fn move_register<const LAST: bool>(at) {
        let slot = at.operands();
        let value = if LAST { ManuallyDrop::into_inner(at.vacate(slot.b)) } else { at.register(slot.b).clone() };
        at.finish(slot.a, value)
    }

    /// Register `a` from source `b`.
    fn move_source(at) {
        at.finish(at.operands().a, at.take(at.operands().b))
    }

    /// Register `a` from the words `x` and `y`, which are not counted.
    fn move_immediate(at) {
        at.finish(at.operands().a, Value::from_raw(at.operands().x, at.operands().y))
    }

    fn drop_register(at) {
        at.skip(1).run_after_release(at.vacate(at.operands().a))
    }

    /// `a` is the index of the constant.
    fn force(at) {
        if *(*at.machine).defined.as_ptr().add(at.operands().a as usize) { at.next() } else { at.general() }
    }

    fn jump<const BACK: bool>(at) {
        at.jump::<BACK>(at.operands().a)
    }

    /// Jumps by `a` on the truth of register `b`; `y` is its source.
    fn jump_on_truth<const WHEN: bool, const BACK: bool>(at) {
        let (slot, value) = (at.operands(), at.register(at.operands().b));
        if value.head() <= tag::NULL {
            return at.jump_if::<BACK>((value.bits() != 0) == WHEN, slot.a);
        }
        if at.owns(slot.y as u32) { at.general() } else { at.jump_if::<BACK>(value.is_truthy() == WHEN, slot.a) }
    }

    /// `a = !b`
    fn not(at) {
        let value = at.register(at.operands().b);
        if value.head() <= tag::NULL { at.finish(at.operands().a, (value.bits() == 0).into()) } else { at.general() }
    }

    /// `a` is the jump past the loop, `b` the counter, and `y` the sources of the end and the step.
    fn range_start(at) {
        let (slot, (end, step)) = (at.operands(), at.operands().pair());
        match (at.register(slot.b).as_int(), at.source(end).as_int(), at.source(step).as_int()) {
            (Some(start), Some(end), Some(step)) if step != 0 => {
                at.jump_if::<false>(if step > 0 { start >= end } else { start <= end }, slot.a)
            }
            _ => at.general(),
        }
    }

    /// As `range_start`, with `a` the jump back.
    fn range_next(at) {
        let (slot, (end, step)) = (at.operands(), at.operands().pair());
        let (counter, end, step) = (at.register(slot.b), at.source(end), at.source(step));
        let all_ints = counter.head() | end.head() | step.head() == tag::INT;
        let (end, step) = (end.bits() as i64, step.bits() as i64);
        let Some(next) = (counter.bits() as i64).checked_add(step).filter(|_| all_ints) else { return at.general() };
        at.set(slot.b, next.into());
        at.jump_if::<true>(if step > 0 { next < end } else { next > end }, slot.a)
    }

    /// A step of 1, up to register `c` or the immediate `x`.
    fn count_up<const IMMEDIATE: bool>(at) {
        let slot = at.operands();
        let counter = at.register(slot.b);
        let (end_head, end) = if IMMEDIATE { (tag::INT, slot.x) } else { (at.register(slot.c).head(), at.register(slot.c).bits()) };
        let next = (counter.bits() as i64).checked_add(1).filter(|_| counter.head() | end_head == tag::INT);
        let Some(next) = next else { return at.general() };
        at.set(slot.b, next.into());
        at.jump_if::<true>(next < end as i64, slot.a)
    }

    /// A positive step in register `d`, up to register `c`.
    fn stride_up(at) {
        let slot = at.operands();
        let (counter, end, step) = (at.register(slot.b), at.register(slot.c), at.register(slot.d));
        let suits = counter.head() | end.head() | step.head() == tag::INT && step.bits() as i64 > 0;
        let Some(next) = (counter.bits() as i64).checked_add(step.bits() as i64).filter(|_| suits) else { return at.pass_to(range_next) };
        let goes_on = next < end.bits() as i64;
        at.set(slot.b, next.into());
        at.jump_if::<true>(goes_on, slot.a)
    }

    /// Jumps by `a` unless source `b`, which is borrowed, has one of the tags `c`, which are all that its type asks.
    fn jump_unless_tagged(at) {
        at.jump_if::<false>(!has_tag(at.operands().c as u16, at.source(at.operands().b)), at.operands().a)
    }

    /// Register `b` among the `c` keys at `x`, whose targets are at `y` and all lie ahead.
    fn switch(at) {
        let (slot, on) = (at.operands(), at.register(at.operands().b));
        let digit = |place: u64| Value::char(char::from(b'0' + (on.bits() / place % 10) as u8));
        let key = ManuallyDrop::new(match on.as_int() {
            Some(0..10) => digit(1),
            Some(10..100) => digit(10).join_short(&digit(1)).unwrap_or_default(),
            _ => read(on),
        });
        if key.tag() != tag::SHORT {
            return at.general();
        }
        let keys = std::slice::from_raw_parts(std::ptr::with_exposed_provenance::<Value>(slot.x as usize), slot.c as usize);
        let Some(case) = keys.iter().position(|case| case.is(&key)) else { return at.next_apart() };
        let to = std::ptr::with_exposed_provenance::<Label>(slot.y as usize).add(case).read();
        At { slot: at.slot_at(to.index()), ..at }.run()
    }

    /// `a` is the jump back, `b` the position, `c` the item, and `d` the source of the array, which is borrowed.
    fn each_next(at) {
        let slot = at.operands();
        let (Some(position), Some(items)) = (at.register(slot.b).as_int(), at.source(slot.d).as_array()) else { return at.general() };
        let next = position.wrapping_add(1);
        at.set(slot.b, next.into());
        let Some(item) = items.get(next as usize) else { return at.next_apart() };
        at.set(slot.c, item.clone());
        at.jump::<true>(slot.a)
    }

    /// Source `b`, which is borrowed, is an array: of length `c`, unless any will do.
    fn expect_array<const ANY_LENGTH: bool>(at) {
        let slot = at.operands();
        if at.source(slot.b).as_array().is_some_and(|items| ANY_LENGTH || items.len() == slot.c as usize) { at.next() } else { at.general() }
    }

    /// Source `b` has one of the tags `c`, or the stamp `x` and no change since.
    fn expect_type(at) {
        let slot = at.operands();
        let value = at.source(slot.b);
        let fits = has_tag(slot.c as u16, value) || (u64::from(value.stamp()) == slot.x && !value.has_changed());
        if fits { at.skip(1).run_after_release(at.retire(slot.b)) } else { at.pass_to(check_type) }
    }

    /// `a` is the jump to the callee, `b` the offset of its frame's end, `d` and `y` the link. The arguments are the
    /// sources `c` and the halves of `x`, or a list.
    fn call<const ARGS: usize>(at) {
        let (slot, machine) = (at.operands(), at.machine);
        let depth = (*machine).thread.depth;
        if at.frame.wrapping_byte_add(slot.b as usize) > (*machine).slots.stack_end || depth >= (*machine).max_depth {
            return at.general();
        }
        (*machine).thread.depth = depth + 1;
        let link = Value::null_carrying(slot.d, slot.y);
        let frame = at.frame.add(Link::decode(&link).distance as usize);
        frame.sub(1).write(link);
        if ARGS == MANY {
            slot.list().iter().enumerate().for_each(|(param, arg)| frame.add(param).write(at.take(arg.bits())));
        } else {
            let args = [slot.c, slot.x as u32, (slot.x >> 32) as u32];
            (0..ARGS).for_each(|param| frame.add(param).write(at.take(args[param])));
        }
        At { frame, ..at.moved(slot.a) }.run_after_step()
    }

    /// Returns register `b` on its last use, or else source `b`.
    fn leave<const LAST: bool>(at) {
        let Some(depth) = (*at.machine).thread.depth.checked_sub(1) else { return at.general() };
        (*at.machine).thread.depth = depth;
        let value = if LAST { ManuallyDrop::into_inner(at.vacate(at.operands().b)) } else { at.take(at.operands().b) };
        let link = Link::decode(&ManuallyDrop::new(read(at.frame.sub(1))));
        let frame = at.frame.sub(link.distance as usize);
        frame.add(link.dst as usize).write(value);
        At { slot: at.slot_at(link.call as usize), frame, ..at }.next()
    }
}

calls_out! {
    /// For `expect_type`, whose slot also has the type in `d` and the source that says what the value is in `y`.
    fn check_type(at) {
        let (slot, checker) = (at.operands(), &mut (*at.machine).checker);
        expect::of_type(checker, &at.code().types, TypeId(slot.d), at.source(slot.b), at.source(slot.y as u32))?;
        at.release(slot.b);
        Ok(())
    }
}
