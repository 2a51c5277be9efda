//! A plain closure as a [`Responder`], which the VM calls with scalars and no JSON text.

use std::any::Any;
use std::panic::{self, AssertUnwindSafe};
use std::sync::Arc;

use llmol_providers::Call;
use llmol_vm::code::ForeignSite;
use llmol_vm::{ForeignCall, Json, RequestId, Responder, Response};
use serde::Serialize;

use super::Function;
use crate::Failure;
use crate::world::settle;

pub(crate) type Direct = Box<dyn Fn(&ForeignSite) -> Responder + Send + Sync>;

pub(super) fn direct<Args, Value: Serialize + 'static>(
    function: Arc<impl Function<Args, Output = Result<Value, Failure>>>,
) -> Direct {
    Box::new(move |&ForeignSite { ref target, write, idempotent, .. }| {
        // All that a failure needs to know of its call.
        let request = ForeignCall {
            target: target.clone(),
            args: Json::null(),
            write,
            idempotent,
            key: RequestId(0),
            timeout_ms: None,
        };
        let (function, call) = (function.clone(), Call::new(request, 0));
        Box::new(move |args| {
            let reply = |ended| Response::Reply(Box::new(settle(&call, ended)));
            let respond = || match function.apply_to_scalars(args) {
                None => Response::Declined,
                Some(Ok(value)) => as_scalar(&value).unwrap_or_else(|| reply(Ok(call.reply(&value)))),
                Some(Err(failure)) => reply(Ok(Err(failure))),
            };
            panic::catch_unwind(AssertUnwindSafe(respond)).unwrap_or_else(|panic| reply(Err(panic)))
        })
    })
}

/// The type is known, so all but one test is compiled away.
#[inline(always)]
fn as_scalar(value: &dyn Any) -> Option<Response> {
    macro_rules! int {
        ($($int:ty),*) => { None$(.or_else(|| i64::try_from(*value.downcast_ref::<$int>()?).ok()))* };
    }
    int!(i64, i32, u64, u32, usize)
        .map(Response::Int)
        .or_else(|| value.downcast_ref().copied().map(Response::Float))
        .or_else(|| value.downcast_ref().copied().map(Response::Bool))
        .or_else(|| value.is::<()>().then_some(Response::Null))
}
