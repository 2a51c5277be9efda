//! A plain closure as a [`Responder`], which the VM calls with scalars and no JSON text.

use std::any::Any;
use std::panic::{self, AssertUnwindSafe};
use std::sync::Arc;

use llmol_providers::Call;
use llmol_vm::code::ForeignSite;
use llmol_vm::{ForeignCall, Json, RequestId, Responder, Response, Scalar};
use serde::de::{self, Visitor};
use serde::{Deserializer, Serialize};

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

/// What cannot be read from it, such as an enum, is read from the JSON of a request.
pub(super) struct ScalarReader<'a>(pub Scalar<'a>);

#[derive(Debug, thiserror::Error)]
#[error("it cannot be read from a scalar")]
pub(super) struct Unread;

impl de::Error for Unread {
    fn custom<T>(_: T) -> Unread {
        Unread
    }
}

impl<'de> Deserializer<'de> for ScalarReader<'_> {
    type Error = Unread;

    #[inline(always)]
    fn deserialize_any<V: Visitor<'de>>(self, visitor: V) -> Result<V::Value, Unread> {
        match self.0 {
            Scalar::Int(int) => visitor.visit_i64(int),
            Scalar::Float(float) => visitor.visit_f64(float),
            Scalar::Bool(bool) => visitor.visit_bool(bool),
            Scalar::Text(text) => visitor.visit_str(text),
            Scalar::Null => visitor.visit_unit(),
        }
    }

    fn deserialize_option<V: Visitor<'de>>(self, visitor: V) -> Result<V::Value, Unread> {
        if self.0 == Scalar::Null { visitor.visit_none() } else { visitor.visit_some(self) }
    }

    serde::forward_to_deserialize_any! {
        bool i8 i16 i32 i64 i128 u8 u16 u32 u64 u128 f32 f64 char str string bytes byte_buf unit unit_struct
        newtype_struct seq tuple tuple_struct map struct enum identifier ignored_any
    }
}
