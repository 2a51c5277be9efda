//! What a `call` line puts around its call. From the outside in: the envelope, `retry`, `@type`, `timeout_ms`.

use llmol_vm::code::{Instruction, Reg, RetryPolicy, Row, Src};
use llmol_vm::types::Types;

use super::Emitter;
use crate::tree::{CallLine, Callee, Target};

impl<'a> Emitter<'a> {
    pub(super) fn call_line(&mut self, line: &'a CallLine) {
        let arguments = self.arguments(&line.call);
        let timeout = line.timeout_ms.as_ref().map(|ms| self.operand(ms));
        let found = self.type_of_call(&line.call);
        let attempt = |e: &mut Self, dst: Reg| {
            if matches!(line.call.callee, Callee::Foreign(_)) {
                let timeout = timeout.unwrap_or_else(|| e.null());
                e.invoke(dst, line.call.callee, &arguments, Some((timeout, line.idempotent)));
            } else {
                e.within(timeout, dst, |e, dst| e.invoke(dst, line.call.callee, &arguments, None));
            }
            e.expect_type(dst.into(), found, line.ty, "Value");
        };
        let is_enveloped = line.bind.is_some() && !line.unwrap;
        // Straight into the name, where nothing can fail once it is there. That lets `xs = push(xs, x)` work in place.
        let home = match &line.bind {
            Some(Target::Name(name)) if name.keeps.is_none() && (is_enveloped || line.ty.is_none()) => {
                Some(self.home(name.var))
            }
            _ => None,
        };
        let result = home.unwrap_or_else(|| self.f.temp());
        if is_enveloped {
            let value = self.f.temp();
            self.settled(result, value, |e| e.repeated(line, value, attempt));
        } else {
            self.repeated(line, result, attempt);
        }
        let bound = if is_enveloped { Types::ANY } else { line.ty.filter(|_| self.checks_contracts).unwrap_or(found) };
        if let Some(target) = &line.bind {
            self.assign(target, result.into(), bound);
        }
    }

    pub(super) fn envelope(&mut self, dst: Reg, outcome: Result<Src, Src>) {
        let (success, null) = (self.bool(outcome.is_ok()), self.null());
        self.record(
            dst,
            &[("IsSuccess", success), ("Value", outcome.unwrap_or(null)), ("Error", outcome.err().unwrap_or(null))],
        );
    }

    /// Puts in `dst` the envelope of `call`, which leaves its value in `value`.
    pub(super) fn settled(&mut self, dst: Reg, value: Reg, call: impl FnOnce(&mut Self)) {
        let done = self.f.label();
        let failed = self.on_failure(|e, error| {
            e.envelope(dst, Err(error.into()));
            e.f.jump(done);
        });
        self.guarded(failed, call);
        self.envelope(dst, Ok(value.into()));
        self.f.bind(done);
    }

    fn repeated(&mut self, line: &'a CallLine, dst: Reg, attempt: impl FnOnce(&mut Self, Reg)) {
        let Some(retry) = line.retry.as_ref().filter(|retry| retry.attempts > 1) else { return attempt(self, dst) };
        let (policy, again) = (Row::new(self.code.retries.len()), self.f.label());
        let at_most_once = self.is_at_most_once(line);
        self.code.retries.push(RetryPolicy {
            attempts: retry.attempts,
            backoff_ms: retry.backoff_ms,
            on: retry.on.clone(),
            at_most_once,
        });
        let failed = self.on_failure(|e, error| {
            e.op(Instruction::Retry { error: error.into(), policy });
            e.f.jump(again);
        });
        self.op(Instruction::Attempts {});
        self.f.bind(again);
        self.guarded(failed, |e| attempt(e, dst));
        self.op(Instruction::Leave {});
    }

    /// The call, under a deadline if there is one.
    pub(super) fn within(&mut self, ms: Option<Src>, dst: Reg, call: impl FnOnce(&mut Self, Reg)) {
        let Some(ms) = ms else { return call(self, dst) };
        let failed = self.on_failure(|e, error| {
            e.op(Instruction::Leave {});
            e.op(Instruction::Throw { error: error.into(), resumed: true });
        });
        self.op(Instruction::Deadline { ms });
        self.guarded(failed, |e| call(e, dst));
        self.op(Instruction::Leave {});
    }
}
