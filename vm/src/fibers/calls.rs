//! Calls of providers, and the approval that some of them wait for first.
//!
//! Until it is approved a call is only a question: it holds no slot, can be cancelled, and counts as no write.

use super::{Fibers, Serial, Wait};
use crate::code::{Code, ForeignSite, Reg, Row};
use crate::direct::as_scalar;
use crate::fault::{Kind, Result};
use crate::interpreter::Flow;
use crate::machine::{Machine, Raised};
use crate::text::export;
use crate::value::{Value, heap};
use crate::{Ask, ForeignCall, RequestId};

impl Machine {
    pub(super) fn call_provider(
        &mut self,
        code: &Code,
        dst: Reg,
        site: Row,
        args: &Value,
        timeout_ms: Option<f64>,
    ) -> Result<Flow> {
        let ForeignSite { target, params, write, idempotent } = &code.foreign[site.index()];
        let steps = steps_for_scalars(args);
        let checked = params.iter().map(|name| Some((args.field(name)?, u16::MAX)));
        if steps.is_some()
            && let Some(outcome) = self.call_directly(code, site, heap::current(), checked)
        {
            return Ok(match outcome? {
                Ok(value) => Flow::Set(dst, value),
                Err(raised) => Flow::after_unwinding(self.raise(*raised)),
            });
        }
        let args = match steps {
            Some(steps) => heap::work(steps).and_then(|()| heap::current().uncounted(|| export(args)))?,
            None => export(args)?,
        };
        let (target, write, idempotent) = (target.clone(), *write, *idempotent);
        let call = ForeignCall { target, args, write, idempotent, key: RequestId(0), timeout_ms };
        let (fibers, is_guarded) = (&mut self.fibers, self.approvals.cover(&call.target));
        // What `retry` repeats exactly has been approved before.
        if !is_guarded || fibers.is_repeat(&(call.target.clone(), call.args.clone())) {
            return fibers.send(call, is_guarded);
        }
        let request = fibers.ask(Ask::Approval { target: call.target.clone(), args: call.args.clone() })?;
        fibers.free_slots(code, fibers.running.unwrap_or_default())?;
        fibers.wait(Wait::Approval(request, Box::new(call)))
    }
}

/// `None` unless every argument is a scalar.
fn steps_for_scalars(args: &Value) -> Option<usize> {
    let mut steps = 0;
    args.as_object()?.iter().all(|(_, arg)| as_scalar(arg, &mut steps).is_some()).then_some(steps)
}

impl Fibers {
    pub(super) fn send(&mut self, call: ForeignCall, approved: bool) -> Result<Flow> {
        let key = if call.write || approved {
            self.note_call(&(call.target.clone(), call.args.clone()), call.write)?
        } else {
            self.next_request()
        };
        self.wait_for(Ask::Call(ForeignCall { key, ..call }))
    }

    /// An approved call is sent when its fiber next runs, and so not before that has its slot again.
    pub(super) fn decide(&mut self, id: Serial, call: Box<ForeignCall>, verdict: Result<Value, Raised>) -> Result<()> {
        let verdict = match verdict {
            Ok(approved) if !approved.is_truthy() => {
                let refusal =
                    Kind::PermissionDenied.fault(format_args!("the call of {} was not approved", call.target));
                Err(Raised::new(refusal)?)
            }
            other => other,
        };
        if let (Some(fiber), Ok(_)) = (self.all.get_mut(&id), &verdict) {
            fiber.approved = Some(call);
        }
        self.wake_in_turn(id, verdict);
        Ok(())
    }
}
