//! Calls of providers, and the approval that some of them wait for first.
//!
//! Until it is approved a call is only a question: it holds no slot, can be cancelled, and counts as no write.

use super::{Fibers, Serial, Wait};
use crate::code::{Code, ForeignSite};
use crate::fault::{Kind, Result};
use crate::interpreter::Flow;
use crate::machine::{Machine, Raised};
use crate::value::Value;
use crate::{Ask, ForeignCall, Json, RequestId};

impl Machine {
    pub(super) fn call_provider(
        &mut self,
        code: &Code,
        site: &ForeignSite,
        args: Json,
        timeout_ms: Option<f64>,
    ) -> Result<Flow> {
        let ForeignSite { target, write, idempotent } = site.clone();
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
