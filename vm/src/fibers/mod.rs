//! Fibers, and the order in which they run.
//!
//! A fiber runs until it waits or ends. Ready fibers run in the order in which they became ready, and the world gets
//! its turn only when none is. Every collection here is ordered, so nothing depends on a hash or an address.
//!
//! A restored snapshot may name fibers and tasks that do not exist, so a failed lookup is never a panic.

mod calls;
mod effects;
mod groups;
mod requests;
mod retry;
mod scopes;
mod tasks;

use std::collections::{BTreeMap, VecDeque};

use serde::{Deserialize, Serialize};

pub(crate) use requests::{export_failure, import, refuse_unless_limit};

use crate::code::Function;
use crate::fault::{Kind, Result};
use crate::machine::{Machine, Raised, Stop};
use crate::thread::Thread;
use crate::value::Value;
use crate::value::heap::{self, Reservation};
use crate::{Ask, Event, ForeignCall, Output, RequestId};

/// What the bookkeeping of a fiber costs, its stack aside.
const FIBER_BYTES: usize = size_of::<Fiber>() + 128;

/// Events pile up only this far before the driver gets to drain them.
const MAX_OUTPUTS: usize = 256;

/// Fibers, scopes and waits are numbered from one counter, so a smaller number is older.
type Serial = u64;

#[derive(Default, Serialize, Deserialize)]
pub(crate) struct Fibers {
    all: BTreeMap<Serial, Box<Fiber>>,
    ready: VecDeque<Serial>,
    running: Option<Serial>,
    last_serial: Serial,
    requests: BTreeMap<RequestId, Box<Pending>>,
    last_request: u64,
    tasks: Vec<tasks::Task>,
    subscriptions: effects::Subscriptions,
    /// The top level's outcome, while other fibers finish.
    outcome: Option<Result<Value, Raised>>,
    #[serde(skip)]
    pub outputs: Vec<Output>,
    /// For what lasts as long as the run: ended tasks.
    paid: Reservation,
}

#[derive(Serialize, Deserialize)]
struct Fiber {
    /// Saved apart, since a snapshot has to validate it. Empty while the fiber runs.
    #[serde(skip)]
    thread: Thread,
    role: Role,
    creator: Option<Serial>,
    wait: Option<Wait>,
    /// How the wait ended, until the fiber runs again.
    wake: Option<Result<Value, Raised>>,
    /// The call that it is to send when it runs again.
    approved: Option<Box<ForeignCall>>,
    interrupt: Option<Interrupt>,
    scopes: Vec<scopes::Scope>,
    /// The branches or items that it has started.
    group: Option<Box<groups::Group>>,
    paid: Reservation,
}

#[derive(Serialize, Deserialize)]
enum Role {
    Main,
    Task(usize),
    Handler(String),
    /// A branch or item of its creator's group.
    Member {
        position: usize,
        holds_slot: bool,
    },
}

#[derive(Serialize, Deserialize)]
enum Wait {
    Request(RequestId),
    /// `task.is_done`: a short timer, and then a look at the task.
    Poll(RequestId, usize),
    /// `events.wait`: an emit or an answer, of the type in this row.
    Event {
        request: RequestId,
        name: String,
        shape: Option<u32>,
    },
    Approval(RequestId, Box<ForeignCall>),
    Tasks(Box<tasks::Awaiting>),
    Group,
    /// It has its answer, and waits to get back a slot in its group.
    Slot,
}

/// Why a fiber is to be unwound. Of two, the lesser reaches further out and wins.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
enum Interrupt {
    Cancel,
    /// The deadline of this scope has passed.
    Timeout(Serial),
}

#[derive(Serialize, Deserialize)]
struct Pending {
    fiber: Serial,
    ask: Ask,
    paid: Reservation,
}

/// Why no fiber is running.
pub(crate) enum Idle {
    Paused,
    Waiting,
    Done(Result<Value, Raised>),
}

impl Fibers {
    fn serial(&mut self) -> Serial {
        self.last_serial = self.last_serial.wrapping_add(1);
        self.last_serial
    }

    fn current(&mut self) -> Result<&mut Fiber> {
        let fiber = self.running.and_then(|id| self.all.get_mut(&id));
        fiber.map(Box::as_mut).ok_or_else(|| Kind::InternalError.fault("no fiber is running"))
    }

    /// Adds a fiber behind those that are ready.
    fn start(
        &mut self,
        role: Role,
        creator: Option<Serial>,
        function: &Function,
        args: impl IntoIterator<Item = Value>,
    ) -> Result<Serial> {
        heap::work(1)?;
        let (paid, thread) = (Reservation::new(FIBER_BYTES)?, Thread::start(function, args)?);
        let fiber = Fiber {
            thread,
            role,
            creator,
            wait: None,
            wake: None,
            approved: None,
            interrupt: None,
            scopes: Vec::new(),
            group: None,
            paid,
        };
        let id = self.serial();
        self.all.insert(id, Box::new(fiber));
        self.ready.push_back(id);
        Ok(id)
    }

    pub fn start_main(&mut self, main: &Function) -> Result<()> {
        self.start(Role::Main, None, main, []).map(drop)
    }

    /// After the run's end. If it had only its first fiber, the queues keep their room.
    pub fn clear(&mut self) {
        if self.last_serial > 1 || self.subscriptions.has_been_used() {
            *self = Fibers::default();
        }
        (self.last_serial, self.last_request) = (0, 0);
        self.outputs.clear();
    }

    /// Ends a fiber's wait.
    fn wake(&mut self, id: Serial, outcome: Result<Value, Raised>) {
        if let Some(fiber) = self.all.get_mut(&id) {
            (fiber.wait, fiber.wake) = (None, Some(outcome));
            self.ready.push_back(id);
        }
    }

    fn announce(&mut self, event: Event) {
        // Large events count for several, so that the pile stays small in bytes too.
        let is_large = match &event {
            Event::Print { text } => text.len() > 1 << 16,
            Event::Log { message, data, .. } => message.len() + data.text().len() > 1 << 16,
            Event::Emit { data, .. } => data.text().len() > 1 << 16,
            Event::Progress { .. } | Event::HandlerFailed { .. } => true,
        };
        self.outputs.push(Output::Event(event));
        if is_large || self.outputs.len() >= MAX_OUTPUTS {
            heap::current().pause_after(0);
        }
    }

    /// Has a fiber unwound as soon as it can be: at once, unless a write of its own or of a member is under way.
    fn interrupt(&mut self, id: Serial, why: Interrupt) {
        let mut pending = VecDeque::from([(id, why)]);
        while let Some((id, why)) = pending.pop_front() {
            let Some(fiber) = self.all.get_mut(&id) else { continue };
            let earlier = fiber.interrupt.replace(fiber.interrupt.map_or(why, |earlier| earlier.min(why)));
            match fiber.wait.take_if(|wait| earlier.is_none() && !matches!(wait, Wait::Group)) {
                Some(Wait::Request(request)) if self.requests.get(&request).is_some_and(|it| it.is_write()) => {
                    fiber.wait = Some(Wait::Request(request));
                    self.outputs.push(Output::Abandon(request));
                }
                Some(wait) => {
                    self.abandon(wait);
                    self.wake(id, Ok(Value::NULL));
                }
                None => {
                    let members = fiber.group.as_mut().filter(|_| earlier.is_none()).map(|group| group.close());
                    pending.extend(members.into_iter().flatten().map(|member| (member, Interrupt::Cancel)));
                }
            }
        }
    }

    fn abandon(&mut self, wait: Wait) {
        match wait {
            Wait::Request(request) | Wait::Poll(request, _) | Wait::Approval(request, _) => self.withdraw(request),
            Wait::Event { request, name, .. } => {
                self.subscriptions.stop_waiting(&name, request);
                self.withdraw(request);
            }
            Wait::Tasks(awaiting) => self.stop_awaiting(&awaiting),
            Wait::Group | Wait::Slot => {}
        }
    }

    /// The threads of all fibers, oldest first. That of the running fiber is `None`: the machine has it.
    pub fn threads(&mut self) -> impl Iterator<Item = Option<&mut Thread>> {
        self.all.iter_mut().map(|(&id, fiber)| (self.running != Some(id)).then_some(&mut fiber.thread))
    }

    /// Whether a restored state is safe to run: every walk up the creators ends, and a fiber is queued at most once.
    pub fn is_coherent(&self) -> bool {
        let mut queued = Vec::from_iter(self.ready.iter().chain(&self.running));
        queued.sort_unstable();
        self.last_serial.max(self.last_request) < 1 << 62
            && queued.windows(2).all(|pair| pair[0] != pair[1])
            && queued.iter().all(|id| self.all.get(id).is_some_and(|fiber| fiber.wait.is_none()))
            && self.all.iter().all(|(&id, fiber)| id <= self.last_serial && fiber.creator < Some(id))
    }
}

impl Machine {
    /// Runs fibers until the budget is spent or none can go on. The only failure is a limit.
    pub fn run_fibers(&mut self) -> Result<Idle> {
        loop {
            let stop = match self.fibers.running {
                Some(_) => self.interpret()?,
                None => match self.fibers.ready.pop_front() {
                    Some(id) => match self.resume(id)? {
                        Some(stop) => stop,
                        None if heap::current().should_pause() => Stop::Paused,
                        None => continue,
                    },
                    None if !self.fibers.requests.is_empty() => return Ok(Idle::Waiting),
                    None if self.fibers.break_deadlock()? => continue,
                    None => return Ok(Idle::Done(self.fibers.final_outcome())),
                },
            };
            match stop {
                Stop::Paused => return Ok(Idle::Paused),
                Stop::Waiting => {
                    self.fibers.current()?.thread = std::mem::take(&mut self.thread);
                    self.fibers.running = None;
                }
                Stop::Ended(outcome) => self.end_fiber(outcome)?,
            }
        }
    }

    /// Makes a ready fiber the running one, and hands it what it waited for.
    fn resume(&mut self, id: Serial) -> Result<Option<Stop>> {
        let Some(fiber) = self.fibers.all.get_mut(&id) else { return Ok(None) };
        self.fibers.running = Some(id);
        self.thread = std::mem::take(&mut fiber.thread);
        if let Some(call) = fiber.approved.take().filter(|_| fiber.interrupt.is_none()) {
            fiber.wake = None;
            return self.fibers.send(*call, true).map(|_| Some(Stop::Waiting));
        }
        Ok(match (fiber.interrupt, fiber.wake.take()) {
            (Some(Interrupt::Cancel), _) => {
                Some(Stop::Ended(Err(Raised::new(Kind::Cancelled.fault("the task was cancelled"))?)))
            }
            (Some(Interrupt::Timeout(scope)), _) => self.time_out(scope)?,
            (None, Some(Err(raised))) => self.raise(raised),
            (None, Some(Ok(value))) => {
                let waited = self.program.code.instructions[self.thread.pc];
                if let Some(dst) = waited.destination() {
                    self.frame().registers[dst.index()] = value;
                }
                self.thread.pc += usize::from(waited.falls_through());
                None
            }
            (None, None) => None,
        })
    }

    fn end_fiber(&mut self, outcome: Result<Value, Raised>) -> Result<()> {
        self.fibers.close_scopes_from(0)?;
        self.thread = Thread::default();
        let fibers = &mut self.fibers;
        let Some((id, fiber)) = fibers.running.take().and_then(|id| fibers.all.remove_entry(&id)) else {
            return Ok(());
        };
        let cancelled = fiber.interrupt == Some(Interrupt::Cancel);
        match fiber.role {
            Role::Main => {
                if outcome.is_err() {
                    Vec::from_iter(fibers.all.keys().copied())
                        .into_iter()
                        .for_each(|id| fibers.interrupt(id, Interrupt::Cancel));
                }
                fibers.outcome = Some(outcome);
            }
            Role::Task(task) => fibers.end_task(task, outcome, cancelled)?,
            Role::Handler(name) => {
                if let (Err(raised), false) = (outcome, cancelled) {
                    fibers.announce(Event::HandlerFailed { name, error: requests::export_failure(&raised.error)? });
                }
            }
            Role::Member { position, holds_slot } => {
                let owner = fiber.creator.unwrap_or_default();
                fibers.end_member(&self.program.code, owner, groups::Ended { id, position, holds_slot, outcome })?;
            }
        }
        Ok(())
    }
}
