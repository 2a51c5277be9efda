//! Calling a responder without building the object of its arguments.

use super::super::dispatch::{At, Slot, call_failed, handlers};
use super::build;
use crate::code::{Reg, Row, Src};
use crate::machine::Machine;
use crate::value::Value;
use crate::value::heap::Heap;

/// What `NewObject`, `ExpectType` and `Foreign` do together.
pub(in crate::interpreter) struct DirectCall {
    pub site: Row,
    pub dst: Reg,
    /// For each parameter that is given, its source and the tags that pass its type at a glance.
    pub args: Box<[Option<(Src, u16)>]>,
}

enum Went {
    Nowhere,
    Well,
    Badly,
}

handlers! {
    /// Laid out as `build::record`, with the number of its `DirectCall` in `b`.
    fn call(at) {
        match work(at.slot, at.frame, at.machine, at.heap) {
            Went::Well => at.skip(3).run(),
            Went::Badly => at.skip(2).pass_to(call_failed),
            Went::Nowhere => at.pass_to(build::record),
        }
    }
}

#[inline(never)]
unsafe fn work(slot: *mut Slot, frame: *mut Value, machine: *mut Machine, heap: &'static Heap) -> Went {
    let at = At { slot, frame, machine, heap };
    // SAFETY: see `At`. Only linking changes the direct calls, and a responder cannot reach this machine.
    unsafe {
        let call = &*(*machine).slots.direct_calls.as_ptr().add(at.operands().b as usize);
        let args = call.args.iter().map(|arg| arg.map(|(src, tags)| (at.source(src.bits()), tags)));
        let Some(outcome) = (*machine).call_directly(at.code(), call.site, heap, args) else { return Went::Nowhere };
        call.args.iter().flatten().for_each(|(src, _)| at.release(src.bits()));
        at.heap.run_dry_if_overdue();
        (*machine).slots.failed_call = Some(match outcome {
            Ok(Ok(value)) => {
                at.set((call.dst.index() * size_of::<Value>()) as u32, value);
                return Went::Well;
            }
            Ok(Err(raised)) => Ok(raised),
            Err(limit) => Err(limit),
        });
        Went::Badly
    }
}
