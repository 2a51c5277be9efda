//! Questions to the driver, and its answers.

use super::{Fibers, Interrupt, Pending, Serial, Wait};
use crate::fault::{Cause, Fault, Kind, Result, error_object};
use crate::interpreter::Flow;
use crate::machine::{Machine, Raised};
use crate::text::{export, parse_json, preview};
use crate::types::TypeId;
use crate::value::Value;
use crate::value::heap::{self, Reservation};
use crate::{Ask, Failure, Json, Output, Refused, Request, RequestId};

/// Requests pile up only this far before the driver gets to drain them.
const MAX_UNSEEN: usize = 4096;

type Admitted = (Serial, Result<Value, Raised>);

impl Pending {
    pub(super) fn is_write(&self) -> bool {
        matches!(&self.ask, Ask::Call(call) if call.write)
    }
}

impl Fibers {
    pub fn next_request(&self) -> RequestId {
        RequestId(self.last_request + 1)
    }

    pub fn count_request(&mut self) -> RequestId {
        self.last_request += 1;
        RequestId(self.last_request)
    }

    /// Whether a call that the running fiber made now would be all that the driver has to see or answer. A write must
    /// also have no scope to tell.
    #[inline(always)]
    pub fn is_alone(&self, is_write: bool) -> bool {
        let has_no_scope =
            |id| self.all.get(&id).is_some_and(|fiber| fiber.scopes.is_empty() && fiber.creator.is_none());
        self.ready.is_empty()
            && self.requests.is_empty()
            && self.outputs.is_empty()
            && (!is_write || self.running.is_some_and(has_no_scope))
    }

    /// Asks on behalf of the running fiber.
    pub(super) fn ask(&mut self, ask: Ask) -> Result<RequestId> {
        let text = match &ask {
            Ask::Call(call) => call.args.text(),
            Ask::Answer { args } | Ask::Approval { args, .. } => args.text(),
            Ask::Throttle { key, .. } => key,
            _ => "",
        };
        let paid = Reservation::new(size_of::<Pending>() + 2 * text.len())?;
        let id = self.count_request();
        self.outputs.push(Output::Request(Request { id, ask: ask.clone() }));
        if self.outputs.len() >= MAX_UNSEEN {
            heap::current().pause_after(0);
        }
        self.requests.insert(id, Box::new(Pending { fiber: self.running.unwrap_or_default(), ask, paid }));
        Ok(id)
    }

    pub(super) fn wait(&mut self, wait: Wait) -> Result<Flow> {
        self.current()?.wait = Some(wait);
        Ok(Flow::Wait)
    }

    pub(super) fn wait_for(&mut self, ask: Ask) -> Result<Flow> {
        let request = self.ask(ask)?;
        self.wait(Wait::Request(request))
    }

    pub(super) fn withdraw(&mut self, id: RequestId) {
        let unseen = |output: &mut Output| matches!(output, Output::Request(request) if request.id == id);
        if self.requests.remove(&id).is_some() && self.outputs.pop_if(unseen).is_none() {
            self.outputs.push(Output::Withdraw(id));
        }
    }

    pub fn pending(&self) -> Vec<Request> {
        self.requests.iter().map(|(&id, pending)| Request { id, ask: pending.ask.clone() }).collect()
    }

    pub fn is_deadline(&self, id: RequestId) -> bool {
        let owner = self.requests.get(&id).and_then(|pending| self.all.get(&pending.fiber));
        owner.is_some_and(|fiber| fiber.scope_timed_by(id).is_some())
    }

    pub fn is_idle(&self) -> bool {
        self.running.is_none() && self.ready.is_empty()
    }
}

impl Machine {
    /// The fiber that asked, and what it would get. The outer failure is a limit. Nothing changes.
    pub fn admit(&mut self, id: RequestId, result: &Result<Json, Failure>) -> Result<Result<Admitted, Refused>> {
        let Some(owner) = self.fibers.requests.get(&id).map(|pending| pending.fiber) else {
            return Ok(Err(Refused::UnknownRequest(id)));
        };
        let outcome = match import(id, result)? {
            Ok(outcome) => outcome,
            Err(refused) => return Ok(Err(refused)),
        };
        let misfit = match (self.fibers.all.get(&owner).and_then(|fiber| fiber.wait.as_ref()), &outcome) {
            (Some(&Wait::Event { request, shape, .. }), Ok(answer)) if request == id => {
                self.misfit_of_answer(answer, shape)?
            }
            (Some(&Wait::Approval(request, _)), Ok(answer)) if request == id && answer.as_bool().is_none() => {
                Some(format!("an approval is true or false, not {}", preview(answer)))
            }
            _ => None,
        };
        Ok(misfit.map_or(Ok((owner, outcome)), |why| Err(Refused::BadShape(why))))
    }

    /// The outer failure is a limit; the inner one leaves the state as it was.
    pub fn deliver(&mut self, id: RequestId, result: &Result<Json, Failure>) -> Result<Result<(), Refused>> {
        let (owner, outcome) = match self.admit(id, result)? {
            Ok(admitted) => admitted,
            Err(refused) => return Ok(Err(refused)),
        };
        let fibers = &mut self.fibers;
        fibers.requests.remove(&id);
        let Some(fiber) = fibers.all.get_mut(&owner) else { return Ok(Ok(())) };
        let is_awaited = |wait: &mut Wait| match wait {
            Wait::Request(request) | Wait::Poll(request, _) | Wait::Approval(request, _) => *request == id,
            Wait::Event { request, .. } => *request == id,
            _ => false,
        };
        match fiber.wait.take_if(is_awaited) {
            Some(Wait::Poll(_, task)) => fibers.wake(owner, Ok(fibers.has_ended(task).into())),
            Some(Wait::Event { name, .. }) => {
                fibers.subscriptions.stop_waiting(&name, id);
                fibers.wake_in_turn(owner, outcome);
            }
            Some(Wait::Approval(_, call)) => fibers.decide(owner, call, outcome)?,
            Some(_) => fibers.wake(owner, outcome),
            None => {
                if let Some(scope) = fiber.scope_timed_by(id) {
                    fibers.interrupt(owner, Interrupt::Timeout(scope));
                }
            }
        }
        Ok(Ok(()))
    }

    /// Costs no steps, so that an answer which is refused leaves no trace.
    pub(super) fn misfit_of_answer(&mut self, answer: &Value, shape: Option<u32>) -> Result<Option<String>> {
        let types = &self.program.code.types;
        let Some(shape) = shape.filter(|&shape| (shape as usize) < types.iter().len()) else { return Ok(None) };
        let misfit = heap::current().uncounted(|| self.checker.check(types, answer, TypeId(shape)))?;
        Ok(misfit.map(|misfit| misfit.explain("answer", types)))
    }
}

/// What a fiber gets for this result. The outer failure is a limit.
pub(crate) fn import(id: RequestId, result: &Result<Json, Failure>) -> Result<Result<Result<Value, Raised>, Refused>> {
    let raised = |error| Err(Raised { error, trace: Vec::new(), request: Some(id) });
    refuse_unless_limit(heap::current().uncounted(|| match result {
        Ok(json) => parse_json(json.text()).map(Ok),
        Err(failure) => import_failure(failure).map(raised),
    }))
}

/// Sorts a failure to take in the driver's JSON into the driver's fault and the run's.
pub(crate) fn refuse_unless_limit<T>(imported: Result<T>) -> Result<Result<T, Refused>> {
    match imported {
        Err(fault) if !matches!(*fault.0, Cause::Limit(..)) => Ok(Err(Refused::BadValue(fault.message()))),
        other => other.map(Ok),
    }
}

fn import_failure(failure: &Failure) -> Result<Value> {
    error_object(Value::text(&failure.kind)?, Value::text(&failure.message)?, parse_json(failure.data.text())?)
}

pub(crate) fn export_failure(error: &Value) -> Result<Failure> {
    let text = |key| error.field(key).and_then(Value::as_str).unwrap_or_default();
    Ok(Failure::new(text("Kind"), text("Message")).with_data(export(error.field("Data").unwrap_or(&Value::NULL))?))
}

/// A duration that a program gave.
pub(super) fn milliseconds(value: &Value, name: &str) -> Result<f64, Fault> {
    let found = || crate::text::described(value);
    if !value.is_number() {
        return Err(
            Kind::TypeMismatch.fault(format_args!("`{name}` must be a number of milliseconds, not {}", found()))
        );
    }
    let ms = crate::ops::to_float(value)?;
    if ms < 0.0 {
        return Err(Kind::InvalidArgument.fault(format_args!("`{name}` must not be negative, and is {}", found())));
    }
    Ok(ms)
}
