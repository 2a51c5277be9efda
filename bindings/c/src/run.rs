//! Runs.

use std::ffi::{c_char, c_void};
use std::sync::MutexGuard;
use std::{ptr, slice};

use llmol::{Event, Json, NotHeld, Outcome, RequestId, SharedRun};

use crate::boundary::{Error, c_text, free, given, guard, json, place, text};
use crate::{Program, Status};

/// A program with its input, at some point between its start and its end. It may move between threads, and outlive its
/// program. While it proceeds, only `llmol_cancel` works on it, and it must not be freed.
pub struct Run(SharedRun);

/// `event` is a JSON object, such as `{"event":"print","text":"hello"}`. The function must return.
pub type EventFn = Option<unsafe extern "C" fn(context: *mut c_void, event: *const c_char)>;

fn handle(program: &Program, run: llmol::Run) -> *mut Run {
    Box::into_raw(Box::new(Run(SharedRun::new(&program.0, run))))
}

fn hold(run: Option<&Run>) -> Result<MutexGuard<'_, llmol::Run>, Error> {
    given(run, "run")?.0.hold().map_err(|why| match why {
        NotHeld::Proceeding => why.to_string().into(),
        NotHeld::Panicked => Error(Status::LlmolPanic, why.to_string()),
    })
}

/// A run that has not begun. `input` is the JSON of `$input`, or NULL.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn llmol_start(program: Option<&Program>, input: *const c_char, out: *mut *mut Run) -> Status {
    guard(|| {
        // SAFETY: the rules of the header.
        let (out, input) = unsafe { (place(out)?, json(input, "input")?) };
        let program = given(program, "program")?;
        *out = handle(program, program.0.start(&input)?);
        Ok(())
    })
}

/// Runs on this thread until the program ends or is suspended. `on_event` may be NULL. `out` is JSON:
///
/// - with `LLMOL_OK`, the program's value;
/// - with `LLMOL_FAILED` or `LLMOL_LIMIT`, `{"error":{"Kind","Message","Data"},"trace":[{"def","line"}],"limit"}`;
/// - with `LLMOL_SUSPENDED`, `[{"id","target","args","reason"}]`. Answer those, and proceed again.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn llmol_proceed(
    run: Option<&Run>,
    on_event: EventFn,
    context: *mut c_void,
    out: *mut *mut c_char,
) -> Status {
    let observe = |event: Event| {
        let Some(on_event) = on_event else { return };
        let event = c_text(Json::encode(&event).expect("an event is plain JSON").text());
        // SAFETY: the host vouches for the function and its context, and the text outlasts the call.
        unsafe { on_event(context, event.as_ptr()) };
    };
    guard(|| {
        // SAFETY: the rules of the header.
        let out = unsafe { place(out) }?;
        let (json, ended) = match hold(run)?.proceed(observe) {
            Outcome::Completed(value) => (value, Ok(())),
            Outcome::Suspended(waits) => {
                (Json::encode(&waits)?, Err(Error(Status::LlmolSuspended, "the run waits".to_owned())))
            }
            Outcome::Failed(failed) => {
                let status = if failed.limit.is_some() { Status::LlmolLimit } else { Status::LlmolFailed };
                (Json::encode(&failed)?, Err(Error(status, failed.to_string())))
            }
        };
        *out = c_text(json.text()).into_raw();
        ended
    })
}

/// Answers the wait with this `id` by a JSON value: for an approval, `true` or `false`.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn llmol_answer(run: Option<&Run>, id: *const c_char, value: *const c_char) -> Status {
    guard(|| {
        // SAFETY: the rules of the header.
        let (id, value) = unsafe { (text(id, "id")?, json(value, "value")?) };
        let id = id.parse().map_err(|_| format!("`{id}` is not the id of a wait"))?;
        Ok(hold(run)?.answer(RequestId(id), value)?)
    })
}

/// Fails the run with the kind `Cancelled`, from any thread.
#[unsafe(no_mangle)]
pub extern "C" fn llmol_cancel(run: Option<&Run>) -> Status {
    guard(|| given(run, "run").map(|run| run.0.stop_handle().cancel()))
}

/// The whole state of a run that is suspended or has not begun. It suits the same program in the same release.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn llmol_save(run: Option<&Run>, out: *mut *mut u8, out_length: *mut usize) -> Status {
    guard(|| {
        // SAFETY: the rules of the header.
        let (out, out_length) = (unsafe { place(out) }?, given(ptr::NonNull::new(out_length), "out_length")?);
        let bytes = hold(run)?.save()?.into_boxed_slice();
        // SAFETY: likewise.
        unsafe { out_length.write(bytes.len()) };
        *out = Box::into_raw(bytes).cast();
        Ok(())
    })
}

/// A run from the bytes of `llmol_save`. They are checked, and refused if they are damaged or of another program.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn llmol_restore(
    program: Option<&Program>,
    bytes: *const u8,
    length: usize,
    out: *mut *mut Run,
) -> Status {
    guard(|| {
        // SAFETY: the rules of the header.
        let (out, bytes) = unsafe {
            (place(out)?, slice::from_raw_parts(given((!bytes.is_null()).then_some(bytes), "bytes")?, length))
        };
        let program = given(program, "program")?;
        *out = handle(program, program.0.restore(bytes)?);
        Ok(())
    })
}

#[unsafe(no_mangle)]
pub extern "C" fn llmol_run_free(run: Option<Box<Run>>) {
    free(run);
}

/// `length` is the one that `llmol_save` gave.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn llmol_bytes_free(bytes: *mut u8, length: usize) {
    if !bytes.is_null() {
        // SAFETY: they are the boxed slice of `llmol_save`, by the rules of the header.
        drop(unsafe { Box::from_raw(ptr::slice_from_raw_parts_mut(bytes, length)) });
    }
}
