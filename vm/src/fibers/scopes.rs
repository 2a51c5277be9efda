//! What surrounds a call with `timeout_ms` or `retry`, and sees the writes beneath it.

use serde::{Deserialize, Serialize};

use super::retry::{Attempts, Write};
use super::{Fiber, Fibers, Serial};
use crate::fault::{Kind, Result};
use crate::machine::{Machine, Raised, Stop};
use crate::value::heap::{self, Reservation};
use crate::{Ask, RequestId};

#[derive(Serialize, Deserialize)]
pub(super) struct Scope {
    serial: Serial,
    pub kind: ScopeKind,
    paid: Reservation,
}

#[derive(Serialize, Deserialize)]
pub(super) enum ScopeKind {
    Deadline {
        timer: Option<RequestId>,
        ms: f64,
        /// Of the frame that opened it.
        depth: u32,
        wrote: bool,
    },
    Attempts(Box<Attempts>),
}

impl Fiber {
    pub(super) fn scope_timed_by(&self, request: RequestId) -> Option<Serial> {
        let is_timed =
            |scope: &&Scope| matches!(scope.kind, ScopeKind::Deadline { timer, .. } if timer == Some(request));
        self.scopes.iter().rfind(is_timed).map(|scope| scope.serial)
    }
}

impl Fibers {
    pub(super) fn open_scope(&mut self, kind: ScopeKind) -> Result<()> {
        let scope = Scope {
            serial: self.serial(),
            kind,
            paid: Reservation::new(2 * size_of::<Scope>() + size_of::<Attempts>())?,
        };
        self.current()?.scopes.push(scope);
        Ok(())
    }

    pub(super) fn open_deadline(&mut self, ms: Option<f64>, depth: u32) -> Result<()> {
        let timer = ms.map(|ms| self.ask(Ask::Timer { ms })).transpose()?;
        self.open_scope(ScopeKind::Deadline { timer, ms: ms.unwrap_or_default(), depth, wrote: false })
    }

    pub(super) fn close_scope(&mut self) -> Result<()> {
        let innermost = self.current()?.scopes.len().saturating_sub(1);
        self.close_scopes_from(innermost)
    }

    pub(super) fn close_scopes_from(&mut self, first: usize) -> Result<()> {
        for scope in self.current()?.scopes.split_off(first).into_iter().rev() {
            if let ScopeKind::Deadline { timer: Some(timer), .. } = scope.kind {
                self.withdraw(timer);
            }
        }
        Ok(())
    }

    /// Whether an earlier attempt made this call, under a `retry` around the running fiber or its creators.
    pub(super) fn is_repeat(&self, call: &Write) -> bool {
        let creator = |&(id, _): &(Serial, Serial)| Some((self.all.get(&id)?.creator?, id));
        std::iter::successors(self.running.map(|id| (id, Serial::MAX)), creator).any(|(id, younger)| {
            let mut scopes = self.all.get(&id).into_iter().flat_map(|fiber| &fiber.scopes);
            scopes.any(|scope| {
                scope.serial < younger && matches!(&scope.kind, ScopeKind::Attempts(made) if made.has_spare_key(call))
            })
        })
    }

    /// Tells the scopes around the running fiber, its creators' included, of a call that is about to leave. Gives the
    /// call's key: that of the same call in an earlier attempt, if there was one.
    pub(super) fn note_call(&mut self, write: &Write, is_write: bool) -> Result<RequestId> {
        let mut reused = None;
        let mut first_to_see = Vec::new();
        let (mut next, mut younger) = (self.running, Serial::MAX);
        while let Some((id, fiber)) = next.and_then(|id| Some((id, self.all.get_mut(&id)?))) {
            heap::work(fiber.scopes.len())?;
            for (at, scope) in fiber.scopes.iter_mut().enumerate().rev().filter(|(_, scope)| scope.serial < younger) {
                match &mut scope.kind {
                    ScopeKind::Deadline { wrote, .. } => *wrote |= is_write,
                    ScopeKind::Attempts(attempts) if reused.is_none() => {
                        reused = attempts.reuse_key(write);
                        first_to_see.push((id, at));
                    }
                    ScopeKind::Attempts(_) => {}
                }
            }
            (next, younger) = (fiber.creator, id);
        }
        let key = reused.unwrap_or(self.next_request());
        for (id, at) in first_to_see {
            if let Some(ScopeKind::Attempts(attempts)) = self.all.get_mut(&id).map(|fiber| &mut fiber.scopes[at].kind) {
                attempts.note_key(write, key)?;
            }
        }
        Ok(key)
    }
}

impl Machine {
    /// Unwinds the running fiber, past any handler, to the frame that opened the scope, and raises there.
    pub(super) fn time_out(&mut self, scope: Serial) -> Result<Option<Stop>> {
        let fiber = self.fibers.current()?;
        fiber.interrupt = None;
        let at = fiber.scopes.iter().rposition(|open| open.serial == scope);
        let Some((at, &ScopeKind::Deadline { ms, depth, wrote, .. })) = at.map(|at| (at, &fiber.scopes[at].kind))
        else {
            return Ok(None);
        };
        self.fibers.close_scopes_from(at + 1)?;
        self.fibers.take_slots(self.fibers.running.unwrap_or_default());
        let mut raised = Raised::new(Kind::Timeout.fault(format_args!("the call did not end within {ms} ms")))?;
        if wrote {
            let message = format_args!("the call did not end within {ms} ms, and a write in it may have happened");
            raised = Raised::new(Kind::InDoubt.fault_with(message, raised.error))?;
        }
        while self.thread.depth > depth {
            raised.passes(self.thread.pc);
            self.thread.sweep(&self.program.code);
            self.thread.pop();
        }
        Ok(self.raise(raised))
    }
}
