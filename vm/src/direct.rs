//! Calls that a driver answers on the spot.
//!
//! When nothing else is under way, a request would leave alone and its result would be the next thing to enter. A
//! [`Responder`] spares that round trip and the JSON text, and nothing but speed tells the two apart. A driver that
//! keeps a journal lends none.

use std::sync::Arc;

use crate::code::{Code, Row};
use crate::conform::has_tag;
use crate::fault::Result;
use crate::fibers::import;
use crate::machine::{Machine, Raised};
use crate::value::heap::{self, Heap};
use crate::value::{Value, View};
use crate::{Failure, Json, RequestId};

/// The driver gets its turn after this many requests, however few steps they took.
const CALLS_BEFORE_PAUSING: u64 = 4096;

const MAX_PARAMS: usize = 8;

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Scalar<'a> {
    Null,
    Bool(bool),
    Int(i64),
    /// A finite one.
    Float(f64),
    Text(&'a str),
}

pub enum Response {
    /// It has done nothing, and wants the call as a request.
    Declined,
    Null,
    Bool(bool),
    Int(i64),
    Float(f64),
    Reply(Box<std::result::Result<Json, Failure>>),
}

/// Takes one argument for each of the method's parameters, in their order. One that was left out is null.
pub type Responder = Box<dyn Fn(&[Scalar<'_>]) -> Response + Send + Sync>;

/// One place for each row of [`Code::foreign`].
pub type Responders = Arc<[Option<Responder>]>;

/// Adds the steps that passing it takes, which are the same whether or not it goes as JSON.
#[inline(always)]
pub(crate) fn as_scalar<'a>(value: &'a Value, steps: &mut usize) -> Option<Scalar<'a>> {
    *steps += 1;
    if let Some(int) = value.as_int() {
        return Some(Scalar::Int(int));
    }
    Some(match value.view() {
        View::Float(float) => Scalar::Float(float),
        View::Bool(bool) => Scalar::Bool(bool),
        View::Null => Scalar::Null,
        View::Str(text) => {
            *steps += heap::steps_for_text(text.len());
            Scalar::Text(text)
        }
        _ => return None,
    })
}

impl Machine {
    pub(crate) fn has_responder(&self, site: Row) -> bool {
        self.responders.as_ref().is_some_and(|all| matches!(all.get(site.index()), Some(Some(_))))
    }

    /// `args` has a place for each parameter: its value, and the tags that it may have. `None` means that nothing has
    /// happened, and that a request must be made. The outer failure is a limit.
    #[inline(always)]
    pub(crate) fn call_directly<'a>(
        &mut self,
        code: &Code,
        site: Row,
        heap: &Heap,
        args: impl Iterator<Item = Option<(&'a Value, u16)>>,
    ) -> Option<Result<Result<Value, Box<Raised>>>> {
        let responder = self.responders.as_ref()?.get(site.index())?.as_ref()?;
        if !self.fibers.is_alone(code.foreign[site.index()].write) {
            return None;
        }
        let (mut scalars, mut count, mut steps) = ([Scalar::Null; MAX_PARAMS], 0, 0);
        for arg in args {
            let place = scalars.get_mut(count)?;
            if let Some((value, tags)) = arg {
                *place = as_scalar(value, &mut steps).filter(|_| has_tag(tags, value))?;
            }
            count += 1;
        }
        // A limit that the steps would meet comes before the call.
        if !heap.can_afford(steps) {
            return None;
        }
        let outcome = match responder(&scalars[..count]) {
            Response::Declined => return None,
            Response::Null => Ok(Ok(Value::NULL)),
            Response::Bool(bool) => Ok(Ok(bool.into())),
            Response::Int(int) => Ok(Ok(int.into())),
            Response::Float(float) if float.is_finite() => Ok(Ok(Value::float(float))),
            Response::Float(_) => Ok(Ok(Value::NULL)),
            Response::Reply(reply) => take_reply(self.fibers.next_request(), &reply),
        };
        let id = self.fibers.count_request();
        let paid = heap::work(steps).and_then(|()| if heap.is_stopped() { heap.refuel() } else { Ok(()) });
        if id.0.is_multiple_of(CALLS_BEFORE_PAUSING) {
            heap.pause_after(0);
        }
        Some(paid.and(outcome))
    }
}

#[inline(never)]
fn take_reply(id: RequestId, reply: &std::result::Result<Json, Failure>) -> Result<Result<Value, Box<Raised>>> {
    match import(id, reply)? {
        Ok(outcome) => Ok(outcome.map_err(Box::new)),
        Err(refused) => take_reply(id, &Err(refused.into())),
    }
}
