//! How text, results, errors and panics cross to C.

use std::cell::RefCell;
use std::ffi::{CStr, CString, c_char};
use std::fmt::Display;
use std::panic::{self, AssertUnwindSafe};
use std::ptr;

use llmol::Json;

/// The numbers are the exit codes of the `llmol` command.
#[repr(C)]
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Status {
    LlmolOk = 0,
    /// The program failed, or was cancelled.
    LlmolFailed = 1,
    /// An argument is NULL, is not UTF-8 or JSON, or does not fit. Nothing was changed.
    LlmolRefused = 2,
    /// The program has errors.
    LlmolInvalid = 4,
    /// The run waits for answers, or stopped at a checkpoint.
    LlmolSuspended = 5,
    /// The program needs a grant that the engine lacks.
    LlmolDenied = 6,
    /// The run reached a limit.
    LlmolLimit = 7,
    /// A fault of llmol itself. A run that gave this can only be freed.
    LlmolPanic = 70,
}

pub(crate) struct Error(pub Status, pub String);

impl<Why: Display> From<Why> for Error {
    fn from(why: Why) -> Error {
        Error(Status::LlmolRefused, why.to_string())
    }
}

thread_local! {
    static LAST_ERROR: RefCell<CString> = RefCell::default();
}

/// The body of every function that C can call.
pub(crate) fn guard(work: impl FnOnce() -> Result<(), Error>) -> Status {
    let ended = panic::catch_unwind(AssertUnwindSafe(work)).unwrap_or_else(|panic| {
        let message = panic.downcast_ref::<String>().map(String::as_str).or(panic.downcast_ref().copied());
        Err(Error(Status::LlmolPanic, format!("llmol panicked: {}", message.unwrap_or("no message"))))
    });
    let Err(Error(status, message)) = ended else { return Status::LlmolOk };
    // It is gone only while the thread ends.
    let _ = LAST_ERROR.try_with(|last| last.replace(c_text(&message)));
    status
}

/// JSON has no NUL, but a message may quote one.
pub(crate) fn c_text(text: &str) -> CString {
    CString::new(text.replace('\0', "\\u0000")).expect("each NUL was replaced")
}

pub(crate) fn given<T>(pointer: Option<T>, name: &str) -> Result<T, Error> {
    pointer.ok_or_else(|| format!("`{name}` is NULL").into())
}

/// # Safety
/// The pointer is null, or leads to text that ends in NUL and lasts for `'a`.
pub(crate) unsafe fn optional_text<'a>(pointer: *const c_char, name: &str) -> Result<Option<&'a str>, Error> {
    // SAFETY: the caller vouches for it.
    let text = (!pointer.is_null()).then(|| unsafe { CStr::from_ptr(pointer) }.to_str());
    text.transpose().map_err(|_| format!("`{name}` is not UTF-8").into())
}

/// # Safety
/// As for [`optional_text`].
pub(crate) unsafe fn text<'a>(pointer: *const c_char, name: &str) -> Result<&'a str, Error> {
    // SAFETY: the caller vouches for it.
    given(unsafe { optional_text(pointer, name) }?, name)
}

/// A null pointer is JSON's null.
///
/// # Safety
/// As for [`optional_text`].
pub(crate) unsafe fn json(pointer: *const c_char, name: &str) -> Result<Json, Error> {
    // SAFETY: the caller vouches for it.
    let parsed = unsafe { optional_text(pointer, name) }?.map(Json::parse).transpose();
    Ok(parsed.map_err(|why| format!("`{name}` is not JSON: {why}"))?.unwrap_or_default())
}

/// The place for a result, which is null until the result is there.
///
/// # Safety
/// The pointer is null, or can be written for `'a`.
pub(crate) unsafe fn place<'a, T>(out: *mut *mut T) -> Result<&'a mut *mut T, Error> {
    let mut out = given(ptr::NonNull::new(out), "out")?;
    // SAFETY: the caller vouches for the place, which is initialised before it is borrowed.
    unsafe {
        out.write(ptr::null_mut());
        Ok(out.as_mut())
    }
}

pub(crate) fn free<T>(owned: T) {
    guard(|| {
        drop(owned);
        Ok(())
    });
}

/// Why the last call on this thread did not give `LLMOL_OK`. The text is llmol's, and lasts until the next such call.
#[unsafe(no_mangle)]
pub extern "C" fn llmol_last_error() -> *const c_char {
    LAST_ERROR.try_with(|last| last.borrow().as_ptr()).unwrap_or(c"".as_ptr())
}

/// Like every `llmol_*_free`, it takes NULL too.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn llmol_text_free(text: *mut c_char) {
    if !text.is_null() {
        // SAFETY: it came from `CString::into_raw`, by the rules of the header.
        drop(unsafe { CString::from_raw(text) });
    }
}
