//! How one handler gets to the next.
//!
//! A handler ends by calling the next one with the same four arguments, which an optimising build turns into a jump, so
//! the state lives in machine registers and each handler has a branch of its own to be predicted. Other builds return
//! to a loop instead. So does every build each time the fuel runs out, which bounds the native stack in any case.
//!
//! Rules for a handler:
//! - `thread.pc` and `thread.base` are stale until [`At::sync`] has run, and `frame` is stale once the stack has grown.
//! - It changes nothing before it knows that it can finish, so that it can always pass on to [`general`].
//! - It lends none of its locals to a function that is not inlined, which would turn its last jump back into a call.
//!   Such work goes in a [`calls_out!`] handler.

use std::mem::ManuallyDrop;
use std::{ptr, slice};

use super::link::{Fuse, link};
use super::quick::direct::DirectCall;
use crate::code::Code;
use crate::fault::{Fault, Result};
use crate::frame::Frame;
use crate::machine::{Machine, Raised, Stop};
use crate::value::heap::{self, Heap};
use crate::value::{Value, destroy, tag};

pub(super) type Handler = unsafe fn(*mut Slot, *mut Value, *mut Machine, &'static Heap) -> Next;

/// An instruction, ready to run. The handler says what the operands mean.
#[derive(Clone, Copy)]
#[repr(C)]
pub(super) struct Slot {
    pub handler: Handler,
    pub a: u32,
    pub b: u32,
    pub c: u32,
    pub d: u32,
    pub x: u64,
    pub y: u64,
}

impl Slot {
    pub const GENERAL: Slot = Slot::of(general);

    pub const fn of(handler: Handler) -> Slot {
        Slot { handler, a: 0, b: 0, c: 0, d: 0, x: 0, y: 0 }
    }
}

/// The slot and frame to go on with; a null slot leaves the interpreter.
pub(super) struct Next(*mut Slot, *mut Value);

pub(crate) struct Slots {
    all: Vec<Slot>,
    pub(super) direct_calls: Vec<DirectCall>,
    pub(super) stack_end: *mut Value,
    /// A failure on its way from a [`calls_out!`] handler to [`failed`].
    pub(super) fault: Option<Fault>,
    /// Likewise from a direct call to [`call_failed`].
    pub(super) failed_call: Option<Result<Box<Raised>>>,
    exit: Option<Result<Stop>>,
}

impl Slots {
    pub fn new(code: &Code) -> Slots {
        Slots {
            all: vec![Slot::of(unlinked); code.instructions.len()],
            stack_end: ptr::null_mut(),
            direct_calls: Vec::new(),
            fault: None,
            failed_call: None,
            exit: None,
        }
    }

    pub fn unlink(&mut self) {
        self.all.fill(Slot::of(unlinked));
        self.direct_calls.clear();
    }

    pub fn take_no_shortcuts(&mut self) {
        self.all.fill(Slot::GENERAL);
    }

    /// Says whether native code starts at this instruction.
    #[cfg(native)]
    pub fn set_entrance(&mut self, pc: usize, is_open: bool) {
        self.all[pc] = Slot::of(if is_open { entrance } else { unlinked });
    }
}

impl Machine {
    /// Runs the current fiber until it stops. The only failure is a limit.
    pub fn interpret(&mut self) -> Result<Stop> {
        #[cfg(native)]
        if self.native.is_watching()
            && let Some(stop) = self.run_tiered(program_of(self))?
        {
            return Ok(stop);
        }
        let (heap, mut next) = (heap::current(), self.position());
        let machine = ptr::from_mut(self);
        // SAFETY: the program is verified, the thread is at one of its instructions with a whole frame, and every
        // handler keeps it so.
        unsafe {
            while !next.0.is_null() {
                next = ((*next.0).handler)(next.0, next.1, machine, heap);
            }
            (*machine).slots.exit.take().expect("whoever leaves says why")
        }
    }

    fn position(&mut self) -> Next {
        heap::current().run_dry_if_overdue();
        let stack = self.thread.stack.as_mut_ptr();
        self.slots.stack_end = stack.wrapping_add(self.thread.stack.len());
        Next(self.slots.all.as_mut_ptr().wrapping_add(self.thread.pc), stack.wrapping_add(self.thread.base))
    }

    fn go_on_or_exit(&mut self, stop: Result<Option<Stop>>) -> Next {
        match stop.transpose() {
            None => self.position(),
            exit => {
                self.slots.exit = exit;
                Next(ptr::null_mut(), ptr::null_mut())
            }
        }
    }
}

/// Where the interpreter is. Only a handler has one, and its methods rely on that: the slot is the one being run, its
/// operands were laid out by `link` from verified bytecode, and the frame is the current one.
#[derive(Clone, Copy)]
pub(super) struct At {
    pub slot: *mut Slot,
    pub frame: *mut Value,
    pub machine: *mut Machine,
    pub heap: &'static Heap,
}

/// Defines handlers, each as a body over an [`At`].
macro_rules! handlers {
    ($($(#[$doc:meta])* fn $name:ident $(<$(const $param:ident: $ty:ty),*>)? ($at:ident) $body:block)*) => {$(
        $(#[$doc])*
        #[inline(never)]
        pub(in crate::interpreter) unsafe fn $name $(<$(const $param: $ty),*>)? (
            slot: *mut Slot,
            frame: *mut Value,
            machine: *mut crate::machine::Machine,
            heap: &'static crate::value::heap::Heap,
        ) -> crate::interpreter::dispatch::Next {
            let $at = At { slot, frame, machine, heap };
            // SAFETY: see `At`.
            unsafe { $body }
        }
    )*};
}
pub(super) use handlers;

/// Defines handlers whose body calls the same functions as the general path, without its decoding. The body gives
/// `Ok(())` to go on to the next instruction.
macro_rules! calls_out {
    ($($(#[$doc:meta])* fn $name:ident $(<$(const $param:ident: $ty:ty),*>)? ($at:ident) $body:block)*) => {
        crate::interpreter::dispatch::handlers! {$(
            $(#[$doc])*
            fn $name $(<$(const $param: $ty),*>)? (at) {
                #[inline(never)]
                unsafe fn work $(<$(const $param: $ty),*>)? (
                    slot: *mut Slot,
                    frame: *mut Value,
                    machine: *mut crate::machine::Machine,
                    heap: &'static crate::value::heap::Heap,
                ) -> crate::fault::Result<()> {
                    let $at = At { slot, frame, machine, heap };
                    // SAFETY: see `At`.
                    unsafe { $body }
                }
                match work $(::<$($param),*>)? (at.slot, at.frame, at.machine, at.heap) {
                    Ok(()) => {
                        at.heap.run_dry_if_overdue();
                        at.next()
                    }
                    Err(fault) => at.fail(fault),
                }
            }
        )*}
    };
}
pub(super) use calls_out;

// The reason for every unsafe operation here is the one on `At`.
#[allow(unsafe_op_in_unsafe_fn)]
impl At {
    #[inline(always)]
    pub unsafe fn operands(self) -> &'static Slot {
        &*self.slot
    }

    /// The register at this offset in bytes.
    #[inline(always)]
    pub unsafe fn register(self, offset: u32) -> &'static mut Value {
        std::ptr::NonNull::new_unchecked(self.frame).byte_add(offset as usize).as_mut()
    }

    /// The register or constant that the bits of a `Src` name.
    #[inline(always)]
    unsafe fn place(self, src: u32) -> *mut Value {
        let base = if src & 2 == 0 { self.frame } else { (*self.machine).constants.as_mut_ptr() };
        base.byte_add((src as usize & !3) << 2)
    }

    #[inline(always)]
    pub unsafe fn source(self, src: u32) -> &'static Value {
        &*self.place(src)
    }

    /// Moves the source out on its last use, and clones it otherwise.
    #[inline(always)]
    pub unsafe fn take(self, src: u32) -> Value {
        let place = self.place(src);
        let value = read(place);
        if !value.is_counted() {
        } else if src & 3 == 1 {
            mark_dead(place);
        } else {
            std::mem::forget(value.clone());
        }
        value
    }

    /// Moves the source out if this is its last use, to be released once the result is in place.
    #[inline(always)]
    pub unsafe fn retire(self, src: u32) -> ManuallyDrop<Value> {
        ManuallyDrop::new(if src & 3 == 1 { self.take(src) } else { Value::NULL })
    }

    /// Whether the source is the last use of a counted value.
    #[inline(always)]
    pub unsafe fn owns(self, src: u32) -> bool {
        self.source(src).is_counted() && src & 3 == 1
    }

    /// Lets go of the source if this is its last use.
    #[inline(always)]
    pub unsafe fn release(self, src: u32) {
        drop(ManuallyDrop::into_inner(self.retire(src)));
    }

    /// Moves a value out of a register, which is dead from then on.
    #[inline(always)]
    pub unsafe fn vacate(self, offset: u32) -> ManuallyDrop<Value> {
        let place = self.frame.byte_add(offset as usize);
        let value = read(place);
        mark_dead(place);
        ManuallyDrop::new(value)
    }

    #[inline(always)]
    pub unsafe fn code(self) -> &'static Code {
        &program_of(&*self.machine).code
    }

    /// Writes a dead register, which holds nothing to release.
    #[inline(always)]
    pub unsafe fn set(self, offset: u32, value: Value) {
        self.frame.byte_add(offset as usize).write(value);
    }

    #[inline(always)]
    pub unsafe fn as_frame(self) -> Frame<'static> {
        let len = (*self.machine).slots.stack_end.offset_from_unsigned(self.frame);
        Frame { registers: slice::from_raw_parts_mut(self.frame, len), constants: &(*self.machine).constants }
    }

    #[inline(always)]
    pub unsafe fn slot_at(self, pc: usize) -> *mut Slot {
        (*self.machine).slots.all.as_mut_ptr().add(pc)
    }

    #[inline(always)]
    pub unsafe fn run(self) -> Next {
        if cfg!(tail_calls) { self.pass_to((*self.slot).handler) } else { Next(self.slot, self.frame) }
    }

    #[inline(always)]
    pub unsafe fn pass_to(self, handler: Handler) -> Next {
        handler(self.slot, self.frame, self.machine, self.heap)
    }

    #[inline(always)]
    pub unsafe fn general(self) -> Next {
        std::hint::cold_path();
        self.pass_to(general)
    }

    #[inline(always)]
    pub unsafe fn skip(self, count: usize) -> At {
        At { slot: self.slot.add(count), ..self }
    }

    #[inline(always)]
    pub unsafe fn next(self) -> Next {
        self.skip(1).run()
    }

    #[inline(always)]
    pub unsafe fn finish(self, dst: u32, value: Value) -> Next {
        self.set(dst, value);
        self.next()
    }

    /// Moves by this many bytes of slots.
    #[inline(always)]
    pub unsafe fn moved(self, offset: u32) -> At {
        At { slot: self.slot.byte_offset(offset as i32 as isize), ..self }
    }

    #[inline(always)]
    pub unsafe fn jump<const BACK: bool>(self, offset: u32) -> Next {
        if BACK { self.moved(offset).run_after_step() } else { self.moved(offset).run() }
    }

    #[inline(always)]
    pub unsafe fn jump_if<const BACK: bool>(self, condition: bool, offset: u32) -> Next {
        if condition { self.jump::<BACK>(offset) } else { self.next_apart() }
    }

    /// As `next`, where the optimiser must not merge two dispatches: one jump on a computed address would wait for the
    /// condition, where two are predicted.
    #[inline(always)]
    pub unsafe fn next_apart(self) -> Next {
        #[cfg(tail_calls)]
        std::arch::asm!("", options(nomem, nostack, preserves_flags));
        self.next()
    }

    /// Runs this slot, which is a safepoint.
    #[inline(always)]
    pub unsafe fn run_after_step(self) -> Next {
        let fuel = self.heap.fuel.get() - 1;
        self.heap.fuel.set(fuel);
        if fuel < 0 {
            std::hint::cold_path();
            return self.pass_to(out_of_fuel);
        }
        self.run()
    }

    /// Releases a value and runs this slot. Freeing is a jump too, so that the caller needs no stack frame.
    #[inline(always)]
    pub unsafe fn run_after_release(self, value: ManuallyDrop<Value>) -> Next {
        if value.release() {
            free_and_run(self.slot, self.frame, self.machine, self.heap, value.head(), value.bits())
        } else {
            self.run()
        }
    }

    #[inline(always)]
    pub unsafe fn fail(self, fault: Fault) -> Next {
        std::hint::cold_path();
        (&raw mut (*self.machine).slots.fault).write(Some(fault));
        self.pass_to(failed)
    }

    unsafe fn sync(self) -> &'static mut Machine {
        let machine = &mut *self.machine;
        machine.thread.pc = self.slot.offset_from_unsigned(machine.slots.all.as_ptr());
        machine.thread.base = self.frame.offset_from_unsigned(machine.thread.stack.as_ptr());
        machine
    }

    /// Runs safe code on the machine, and goes on from wherever that leaves it.
    #[inline(always)]
    unsafe fn through(self, work: unsafe fn(*mut Slot, *mut Value, *mut Machine) -> Next) -> Next {
        let Next(slot, frame) = work(self.slot, self.frame, self.machine);
        if slot.is_null() { Next(slot, frame) } else { At { slot, frame, ..self }.run() }
    }
}

/// Copies a value as two words. One 16-byte load would stall on the two stores that probably just wrote it.
///
/// # Safety
/// As for `ptr::read`.
#[inline(always)]
pub(super) unsafe fn read(place: *const Value) -> Value {
    // SAFETY: the caller vouches for the place, and a value is its two words.
    unsafe { Value::from_raw(place.cast::<u64>().read_volatile(), (*place).bits()) }
}

/// Makes a register own nothing, with one store. The bits that stay behind never reach a program or a snapshot.
///
/// # Safety
/// The place is a register whose value has been moved out.
#[inline(always)]
unsafe fn mark_dead(place: *mut Value) {
    // SAFETY: the caller vouches for the place, and the first word is the head.
    unsafe { place.cast::<u64>().write(tag::NULL) };
}

#[inline(never)]
unsafe fn free_and_run(
    slot: *mut Slot,
    frame: *mut Value,
    machine: *mut Machine,
    heap: &'static Heap,
    head: u64,
    bits: u64,
) -> Next {
    // SAFETY: the last reference was just released; and see `At`.
    unsafe {
        destroy(head, bits);
        At { slot, frame, machine, heap }.run()
    }
}

/// Defines a function for [`At::through`].
macro_rules! on_machine {
    (|$machine:ident| $body:expr) => {{
        #[inline(never)]
        unsafe fn work(slot: *mut Slot, frame: *mut Value, machine: *mut Machine) -> Next {
            // SAFETY: see `At`.
            let $machine = unsafe { At { slot, frame, machine, heap: heap::current() }.sync() };
            let stop = $body;
            $machine.go_on_or_exit(stop)
        }
        work
    }};
}

/// The program, for code that also changes the machine.
fn program_of(machine: &Machine) -> &'static crate::Program {
    // SAFETY: the machine never replaces its `Arc`, and the reference lasts for one instruction.
    unsafe { &*std::sync::Arc::as_ptr(&machine.program) }
}

fn refuel(machine: &mut Machine) -> Result<Option<Stop>> {
    heap::current().refuel()?;
    if heap::current().should_pause() {
        return Ok(Some(Stop::Paused));
    }
    machine.sample(program_of(machine))
}

fn relink(machine: &mut Machine, fuse: Fuse) -> Result<Option<Stop>> {
    machine.slots.all[machine.thread.pc] = link(machine, program_of(machine), fuse)?;
    Ok(None)
}

handlers! {
    fn general(at) {
        at.through(on_machine!(|machine| machine.step(program_of(machine))))
    }

    fn unlinked(at) {
        at.through(on_machine!(|machine| relink(machine, Fuse::Yes)))
    }

    /// Where a handler of two instructions goes when its guess fails: from then on they run one by one.
    fn unfuse(at) {
        at.through(on_machine!(|machine| relink(machine, Fuse::No)))
    }

    fn failed(at) {
        at.through(on_machine!(|machine| {
            let fault = machine.slots.fault.take().expect("a handler failed");
            Raised::new(fault).map(|raised| machine.raise(raised))
        }))
    }

    fn call_failed(at) {
        at.through(on_machine!(|machine| {
            machine.slots.failed_call.take().expect("a call failed").map(|raised| machine.raise(*raised))
        }))
    }

    fn out_of_fuel(at) {
        on_machine!(|machine| refuel(machine))(at.slot, at.frame, at.machine)
    }
}

#[cfg(native)]
handlers! {
    fn entrance(at) {
        at.through(on_machine!(|machine| machine.run_tiered(program_of(machine))))
    }
}
