//! C functions as methods.

use std::ffi::{c_char, c_void};

use llmol::{Call, Effect, Failure, Json, Signature};

use crate::Status;
use crate::boundary::{Error, c_text, given, guard, json, text};

/// A method that is never repeated.
pub const LLMOL_WRITE: u32 = 0;
/// A write that is harmless to repeat.
pub const LLMOL_IDEMPOTENT: u32 = 1;
/// A method that changes nothing.
pub const LLMOL_READ: u32 = 2;

/// Where a method puts its answer. It lasts for that one call. Without an answer, the value is null.
pub struct Reply(Result<Json, Failure>);

/// `args` is a JSON object of the named arguments, which have the declared types. The function is called on the thread
/// of the run, so on several at once if runs are. It must return: no exception or `longjmp` may leave it.
pub type MethodFn = Option<unsafe extern "C" fn(context: *mut c_void, args: *const c_char, reply: *mut Reply)>;

/// A function of yours that programs can call.
#[repr(C)]
pub struct Method {
    /// Such as `shop.price(item: string, count: int = 1) -> int`.
    pub declaration: *const c_char,
    /// What it does, for the model that writes the program.
    pub hint: *const c_char,
    /// `LLMOL_WRITE`, `LLMOL_IDEMPOTENT` or `LLMOL_READ`.
    pub effect: u32,
    pub function: MethodFn,
    /// Passed to `function`. It stays yours, and must last as long as any run of the engine's programs proceeds.
    pub context: *mut c_void,
}

struct Context(*mut c_void);

// SAFETY: only the host's function looks at it, which the header tells to expect any thread.
unsafe impl Send for Context {}
// SAFETY: likewise.
unsafe impl Sync for Context {}

impl Method {
    /// # Safety
    /// The fields are as their comments say.
    pub(crate) unsafe fn declare(&self) -> Result<llmol::Method, Error> {
        // SAFETY: the caller vouches for both texts.
        let signature = unsafe { Signature::new(text(self.declaration, "declaration")?, text(self.hint, "hint")?)? };
        let signature = match self.effect {
            LLMOL_WRITE => signature,
            LLMOL_IDEMPOTENT => signature.idempotent(),
            LLMOL_READ => signature.effect(Effect::Read),
            other => return Err(format!("the effect of {} is {other}, which names none", signature.name).into()),
        };
        let (function, context) = (given(self.function, "function")?, Context(self.context));
        Ok(llmol::Method::untyped(signature, move |call: &Call| {
            let (context, args, mut reply) = (&context, c_text(call.request().args.text()), Reply(Ok(Json::null())));
            // SAFETY: the caller vouches for the function and its context, and the other two outlast the call.
            unsafe { function(context.0, args.as_ptr(), &mut reply) };
            reply.0.map_err(|failure| if failure.kind == UNUSABLE { call.interrupted(failure) } else { failure })
        }))
    }
}

const UNUSABLE: &str = "InternalError";

/// An answer that is refused fails the call, so that a host which ignores the status does not answer null.
fn answer(reply: Option<&mut Reply>, read: impl FnOnce() -> Result<Result<Json, Failure>, Error>) -> Status {
    guard(|| {
        let (reply, answer) = (given(reply, "reply")?, read());
        reply.0 = match &answer {
            Ok(answer) => answer.clone(),
            Err(Error(_, why)) => Err(Failure::new(UNUSABLE, format!("the host's answer cannot be used: {why}"))),
        };
        answer.map(drop)
    })
}

/// Answers with this JSON value.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn llmol_reply_value(reply: Option<&mut Reply>, value: *const c_char) -> Status {
    // SAFETY: the rules of the header.
    answer(reply, || unsafe { json(value, "value") }.map(Ok))
}

/// Answers with a failure. `data` is JSON, or NULL. For a write, the kinds `Timeout` and `NetworkError` become `InDoubt`.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn llmol_reply_failure(
    reply: Option<&mut Reply>,
    kind: *const c_char,
    message: *const c_char,
    data: *const c_char,
) -> Status {
    // SAFETY: the rules of the header.
    answer(reply, || unsafe {
        Ok(Err(Failure::new(text(kind, "kind")?, text(message, "message")?).with_data(json(data, "data")?)))
    })
}
