//! The functions that native code calls, and the memory that it shares with them.

use std::any::Any;
use std::mem::{ManuallyDrop, MaybeUninit};
use std::panic::{self, AssertUnwindSafe};
use std::{ptr, slice};

use super::exit::{Cause, Departure, Exit, LEFT, Progress, Saved, Spot};
use crate::code::{Code, Instruction, Reg, Source};
use crate::conform::Checker;
use crate::fault::Kind;
use crate::frame::Frame;
use crate::interpreter::{Flow, compute};
use crate::machine::Machine;
use crate::text::short_int_text;
use crate::value::heap::{self, Heap};
use crate::value::{Key, Value, tag};

/// Native code has the addresses of this and its parts built in, so it never moves.
pub struct Context {
    /// Stands in for the frame of an instruction that takes the general path. Only its operands are set, and only
    /// those that it uses up or updates are owned.
    scratch: *mut [MaybeUninit<Value>],
    /// Where that instruction jumps to, if it does.
    pub jumped_to: u64,
    /// Guards left to pass before a test makes one fail.
    pub countdown: i64,
    /// Where `write_int_text` writes.
    pub text: [u64; 2],
    pub departure: Departure,
    pub panic: Option<Box<dyn Any + Send>>,
    code: *const Code,
    constants: *const [Value],
    checker: *mut Checker,
    heap: &'static Heap,
}

pub const NO_JUMP: u64 = u64::MAX;

impl Context {
    pub fn new(code: &Code) -> Context {
        let registers = code.functions.iter().map(|function| function.registers as usize).max().unwrap_or(0);
        Context {
            scratch: Box::into_raw(std::iter::repeat_with(|| MaybeUninit::new(Value::NULL)).take(registers).collect()),
            jumped_to: NO_JUMP,
            countdown: 0,
            text: [0; 2],
            departure: Departure::default(),
            panic: None,
            code,
            constants: &[],
            checker: ptr::null_mut(),
            heap: heap::current(),
        }
    }

    pub fn scratch_address(&self) -> u64 {
        self.scratch.expose_provenance() as u64
    }

    /// The machine must not be used again until native code has returned.
    pub fn lend(&mut self, machine: &mut Machine) {
        (self.constants, self.checker) = (&raw const *machine.constants, &raw mut machine.checker);
    }

    /// # Safety
    /// The register of the scratch frame holds a value that nothing else owns.
    unsafe fn take_from_scratch(&mut self, reg: Reg) {
        // SAFETY: the caller vouches for it, and verified bytecode names no register past the largest frame.
        let value = unsafe { (*self.scratch.cast::<Value>().add(reg.index())).take() };
        self.departure.values.push((reg, value));
    }
}

impl Drop for Context {
    fn drop(&mut self) {
        // SAFETY: it came from a box, and no native code runs any more.
        drop(unsafe { Box::from_raw(self.scratch) });
    }
}

/// Takes the fuel and the position of an instruction, and gives what fuel is left, or -1 if the instruction failed.
pub type Helper = unsafe extern "C" fn(*mut Context, usize, i64) -> i64;

/// The general path, in a copy of its own for each common instruction so that the decoding folds away.
pub fn helper_for(instruction: Instruction) -> Helper {
    macro_rules! specialised {
        ($($pattern:pat),*) => {
            match instruction {
                $($pattern => {
                    unsafe extern "C" fn helper(context: *mut Context, pc: usize, fuel: i64) -> i64 {
                        // SAFETY: native code passes its own context, with the operands of the instruction in place.
                        unsafe { perform(&mut *context, pc, fuel, |instruction| matches!(instruction, $pattern)) }
                    }
                    helper
                })*
            }
        };
    }
    use Instruction::*;
    specialised!(
        Pure { spread: false, .. },
        Template { .. },
        NewArrayFor { .. },
        Arithmetic { .. },
        Index { .. },
        Store { .. },
        ExpectType { .. },
        _
    )
}

/// # Safety
/// The machine is lent, the scratch frame holds the instruction's operands, and `is_expected` is true of it.
#[inline(always)]
unsafe fn perform(context: &mut Context, pc: usize, fuel: i64, is_expected: impl Fn(Instruction) -> bool) -> i64 {
    // SAFETY: the caller vouches for all of it. Stale registers are neither read nor dropped.
    let outcome = panic::catch_unwind(AssertUnwindSafe(
        #[inline(always)]
        || unsafe {
            let (code, heap, scratch) = (&*context.code, context.heap, context.scratch);
            let instruction = *code.instructions.get_unchecked(pc);
            std::hint::assert_unchecked(is_expected(instruction));
            let constants = &*context.constants;
            let frame = || Frame { registers: slice::from_raw_parts_mut(scratch.cast(), scratch.len()), constants };
            heap.fuel.set(fuel);
            let flow = compute(frame(), code, &mut *context.checker, instruction)?;
            code.for_each_source(
                instruction,
                #[inline(always)]
                |src| {
                    if let Source::Last(reg) = src.source()
                        && let value = &mut *scratch.cast::<Value>().add(reg.index())
                        && value.is_counted()
                    {
                        *value = Value::NULL;
                    }
                },
            );
            match flow {
                Flow::Set(dst, value) => scratch.cast::<Value>().add(dst.index()).write(value),
                Flow::Jump(to) => context.jumped_to = to.index() as u64,
                _ => context.jumped_to = NO_JUMP,
            }
            heap.run_dry_if_overdue();
            Ok(heap.fuel.get())
        },
    ));
    // A panic cannot pass through native code, so it waits on this side.
    let outcome = outcome.unwrap_or_else(|payload| {
        context.panic = Some(payload);
        Err(Kind::InternalError.fault("a built-in method panicked"))
    });
    outcome.unwrap_or_else(|fault| {
        context.departure.fault = Some(fault);
        -1
    })
}

/// Hands the frames of one unit back.
///
/// # Safety
/// The exit is the one that was compiled for this place, and `spilled` holds its words.
pub unsafe extern "C" fn leave(context: *mut Context, exit: *const Exit, spilled: *const u64, cause: u64, fuel: i64) {
    // SAFETY: the caller vouches for the pointers, and the exit says which words are values and who owns them.
    unsafe {
        let (context, exit) = (&mut *context, &*exit);
        let word = |spot| match spot {
            Spot::Known(word) => word,
            Spot::Spilled(at) => spilled.add(at).read(),
        };
        let value = |Saved { words: [head, bits], is_lent }| {
            let value = ManuallyDrop::new(Value::from_raw(word(head), word(bits)));
            if is_lent { Value::clone(&value) } else { ManuallyDrop::into_inner(value) }
        };
        if context.departure.origin.is_none() {
            context.departure.origin = Some((Cause::decode(cause), exit.unit));
            if context.departure.fault.is_none() {
                context.heap.fuel.set(fuel);
            }
        }
        context.departure.taken.extend_from_slice(&exit.taken);
        let mut progress = exit.progress;
        if let Progress::Returned(result) = progress {
            context.departure.result = (word(result.words[0]) != LEFT).then(|| value(result));
        }
        for frame in exit.frames.iter().rev() {
            let (before, instruction) = (context.departure.values.len(), (&*context.code).instructions[frame.pc]);
            let has_finished = match std::mem::replace(&mut progress, Progress::NotBegun) {
                Progress::Computed if context.departure.fault.is_some() => {
                    (*context.code).for_each_source(instruction, |src| {
                        let is_owned = src.is_last() || src.register() == instruction.updated();
                        let is_first = |reg: &Reg| context.departure.values[before..].iter().all(|(own, _)| own != reg);
                        if let Some(reg) = src.register().filter(|_| is_owned).filter(is_first) {
                            context.take_from_scratch(reg);
                        }
                    });
                    false
                }
                Progress::Computed => {
                    let results = instruction.destination().into_iter().chain(instruction.updated());
                    results.for_each(|reg| context.take_from_scratch(reg));
                    true
                }
                Progress::Called(result) if word(result.words[0]) != LEFT => {
                    context.departure.values.extend(instruction.destination().map(|dst| (dst, value(result))));
                    true
                }
                _ => false,
            };
            let departure = &mut context.departure;
            departure.finished = departure.finished.or(has_finished.then_some(frame.pc));
            departure.values.extend(frame.registers.iter().map(|&(reg, saved)| (reg, value(saved))));
            departure.frames.push((frame.pc + usize::from(has_finished), departure.values.len() - before));
        }
    }
}

/// The value under a key, or null.
///
/// # Safety
/// The words are those of an object and a string.
pub unsafe extern "C" fn find_entry(head: u64, bits: u64, key_head: u64, key_bits: u64) -> *const Value {
    // SAFETY: the caller vouches for both, and neither is dropped.
    unsafe {
        let [object, key] = [Value::from_raw(head, bits), Value::from_raw(key_head, key_bits)].map(ManuallyDrop::new);
        let found = object.as_object().unwrap_unchecked().get(key.as_key().unwrap_unchecked());
        found.map_or(ptr::null(), ptr::from_ref)
    }
}

/// As [`find_entry`].
///
/// # Safety
/// The words are those of a table and a short string.
pub unsafe extern "C" fn find_short_in_table(bits: u64, key_head: u64, key_bits: u64) -> *const Value {
    // SAFETY: the caller vouches for the table, which is not dropped.
    unsafe {
        let table = ManuallyDrop::new(Value::from_raw(tag::TABLE, bits));
        table.as_object().unwrap_unchecked().get(Key::Short(key_head, key_bits)).map_or(ptr::null(), ptr::from_ref)
    }
}

/// Writes the text of an int that `short_int_text` covers.
///
/// # Safety
/// There is room for a value.
pub unsafe extern "C" fn write_int_text(int: i64, out: *mut Value) {
    // SAFETY: the caller vouches for the room.
    unsafe { out.write(short_int_text(int).unwrap_or_default()) };
}

/// A function of floats whose result is not finite exactly where its method fails.
pub fn float_function(method: &str) -> Option<*const ()> {
    macro_rules! function {
        ($name:ident($($param:ident),*)) => {{
            extern "C" fn function($($param: f64),*) -> f64 {
                libm::$name($($param),*)
            }
            function as *const ()
        }};
    }
    Some(match method {
        "sin" => function!(sin(x)),
        "cos" => function!(cos(x)),
        "exp" => function!(exp(x)),
        "ln" => function!(log(x)),
        "pow" => function!(pow(x, y)),
        _ => return None,
    })
}
