//! The instructions that involve other fibers or the world. The compiler has checked their arguments' types.

use std::collections::BTreeMap;

use serde::{Deserialize, Serialize};
use smallvec::SmallVec;

use super::groups::Items;
use super::requests::milliseconds;
use super::retry::Decision;
use super::scopes::ScopeKind;
use super::tasks::Rule;
use super::{Role, Serial, Wait};
use crate::code::{Code, Instruction, Program, Reg, RetryPolicy};
use crate::fault::{Kind, Result};
use crate::interpreter::Flow;
use crate::machine::{Machine, Raised};
use crate::methods::EffectMethod;
use crate::ops::to_float;
use crate::text::{export, preview, text_of};
use crate::types::TypeId;
use crate::value::Value;
use crate::value::heap::{self, Reservation};
use crate::{Ask, Event, RequestId};

/// How long `task.is_done` lets an unfinished task run.
const POLL_MS: f64 = 1.0;

const SUBSCRIPTION_PREFIX: &str = "subscription-";

#[derive(Default, Serialize, Deserialize)]
pub(super) struct Subscriptions {
    /// The name of each subscription, by its number.
    names: BTreeMap<u64, (String, Reservation)>,
    last: u64,
    /// The function of each subscription to a name.
    handlers: BTreeMap<(String, u64), usize>,
    waiting: BTreeMap<(String, RequestId), Serial>,
}

impl Subscriptions {
    pub fn has_been_used(&self) -> bool {
        self.last > 0
    }

    pub fn stop_waiting(&mut self, name: &str, request: RequestId) {
        self.waiting.remove(&(name.to_owned(), request));
    }

    fn add(&mut self, name: String, function: usize) -> Result<Value> {
        self.last = self.last.wrapping_add(1);
        self.names.insert(self.last, (name.clone(), Reservation::new(2 * name.len() + 160)?));
        self.handlers.insert((name, self.last), function);
        Value::text(&format!("{SUBSCRIPTION_PREFIX}{}", self.last))
    }

    fn remove(&mut self, id: &Value) -> Result<()> {
        let number = id.as_str().and_then(|id| id.strip_prefix(SUBSCRIPTION_PREFIX)?.parse().ok());
        let Some(number) = number.filter(|number| (1..=self.last).contains(number)) else {
            return Err(
                Kind::UnknownToken.fault(format_args!("{} is not the Value of an events.subscribe", preview(id)))
            );
        };
        if let Some((name, _)) = self.names.remove(&number) {
            self.handlers.remove(&(name, number));
        }
        Ok(())
    }
}

fn text(value: &Value) -> Result<String> {
    let text = text_of(value)?;
    let text = text.as_str().unwrap_or_default();
    heap::work_on_text(text.len()).map(|()| text.to_owned())
}

fn optional_milliseconds(value: &Value) -> Result<Option<f64>> {
    (!value.is_null()).then(|| milliseconds(value, "timeout_ms")).transpose()
}

impl Machine {
    pub(crate) fn schedule(&mut self, program: &Program, instruction: Instruction) -> Result<Flow> {
        let code = &program.code;
        let mut values = SmallVec::<Value, 4>::new();
        let frame = self.frame();
        { instruction }.for_each_operand(|operand| match operand {
            crate::code::Operand::Read(src) => values.push(frame.get(*src).clone()),
            crate::code::Operand::ReadAll(list) => {
                values.extend(code.runs.list(*list).iter().map(|&src| frame.get(src).clone()))
            }
            _ => {}
        });
        let fibers = &mut self.fibers;
        let done = |()| Flow::Next;
        match instruction {
            Instruction::Effect { dst, method, .. } => self.effect(code, dst, method, &values),
            Instruction::Foreign { dst, site, .. } => {
                self.call_provider(code, dst, site, &values[0], optional_milliseconds(&values[1])?)
            }
            Instruction::Spawn { dst, function, .. } => {
                Ok(Flow::Set(dst, fibers.spawn(code.function(function), values[0].take())?))
            }
            Instruction::Subscribe { dst, function, .. } => {
                Ok(Flow::Set(dst, fibers.subscriptions.add(text(&values[0])?, function.index())?))
            }
            Instruction::Fork { function, .. } => fibers.fork(code.function(function), values).map(done),
            Instruction::Join { dst } => fibers.join(dst),
            Instruction::MapFibers { dst, function, .. } => {
                fibers.map(code, Items::new(function, std::array::from_fn(|at| values[at].take()))?)?;
                fibers.join(dst)
            }
            Instruction::Deadline { .. } => {
                fibers.open_deadline(optional_milliseconds(&values[0])?, self.thread.depth).map(done)
            }
            Instruction::Attempts {} => fibers.open_scope(ScopeKind::Attempts(Box::default())).map(done),
            Instruction::Retry { policy, .. } => self.retry(&code.retries[policy.index()], values[0].take()),
            _ => fibers.close_scope().map(done),
        }
    }

    fn effect(&mut self, code: &Code, dst: Reg, method: EffectMethod, args: &[Value]) -> Result<Flow> {
        let fibers = &mut self.fibers;
        let tokens = || args[0].as_array().unwrap_or_default();
        match method {
            EffectMethod::Print => fibers.announce(Event::Print { text: text(&args[0])? }),
            EffectMethod::Log => {
                fibers.announce(Event::Log {
                    message: text(&args[0])?,
                    level: text(&args[1])?,
                    data: export(&args[2])?,
                });
            }
            EffectMethod::Progress => {
                fibers.announce(Event::Progress {
                    done: export(&args[0])?,
                    total: export(&args[1])?,
                    label: export(&args[2])?,
                });
            }
            EffectMethod::Checkpoint => {
                return fibers.wait_for(Ask::Checkpoint {
                    label: args[0].as_str().map(str::to_owned),
                    stop: args[1].is_truthy(),
                });
            }
            EffectMethod::Now => return fibers.wait_for(Ask::Now),
            EffectMethod::Random => return fibers.wait_for(Ask::Random),
            EffectMethod::Uuid => return fibers.wait_for(Ask::Uuid),
            EffectMethod::Sleep => return fibers.wait_for(Ask::Timer { ms: milliseconds(&args[0], "ms")? }),
            EffectMethod::Throttle => {
                let per_second = to_float(&args[1])?;
                if per_second <= 0.0 {
                    return Err(
                        Kind::InvalidArgument.fault(format_args!("`per_second` must be above 0, not {per_second}"))
                    );
                }
                return fibers.wait_for(Ask::Throttle { key: text(&args[0])?, per_second });
            }
            EffectMethod::Await => return self.await_tasks(dst, Rule::First, &args[..1]),
            EffectMethod::Race if tokens().is_empty() => return Err(Kind::InvalidArgument.fault("a race needs a task")),
            EffectMethod::Race => return self.await_tasks(dst, Rule::First, tokens()),
            EffectMethod::Gather if args[1].is_truthy() => return self.await_tasks(dst, Rule::AllSettled, tokens()),
            EffectMethod::Gather => return self.await_tasks(dst, Rule::AllOrFirstFailure, tokens()),
            EffectMethod::IsDone => {
                let task = fibers.task_of(&args[0])?;
                if fibers.has_ended(task) {
                    return Ok(Flow::Set(dst, true.into()));
                }
                let timer = fibers.ask(Ask::Timer { ms: POLL_MS })?;
                return fibers.wait(Wait::Poll(timer, task));
            }
            EffectMethod::Cancel => {
                fibers.cancel(fibers.task_of(&args[0])?);
                return self.go_on_unless_cancelled(dst, Ok(Value::NULL));
            }
            EffectMethod::Emit => self.emit(code, text(&args[0])?, &args[1])?,
            EffectMethod::Unsubscribe => fibers.subscriptions.remove(&args[0])?,
            EffectMethod::Wait => return self.wait_for_event(code, &args[0], &args[1], &args[2]),
            EffectMethod::Break | EffectMethod::Continue | EffectMethod::Spawn | EffectMethod::Subscribe => {
                return Err(Kind::InternalError.fault(format_args!("{method:?} has an instruction of its own")));
            }
        }
        Ok(Flow::Set(dst, Value::NULL))
    }

    fn await_tasks(&mut self, dst: Reg, rule: Rule, tokens: &[Value]) -> Result<Flow> {
        self.fibers
            .await_tasks(rule, tokens)?
            .map_or(Ok(Flow::Wait), |outcome| self.go_on_unless_cancelled(dst, outcome))
    }

    /// A fiber that cancels a task may have cancelled itself.
    fn go_on_unless_cancelled(&mut self, dst: Reg, outcome: Result<Value, Raised>) -> Result<Flow> {
        if self.fibers.current()?.interrupt.is_some() {
            self.fibers.wake(self.fibers.running.unwrap_or_default(), outcome);
            return Ok(Flow::Wait);
        }
        Ok(match outcome {
            Ok(value) => Flow::Set(dst, value),
            Err(raised) => Flow::after_unwinding(self.raise(raised)),
        })
    }

    fn emit(&mut self, code: &Code, name: String, data: &Value) -> Result<()> {
        let subscriptions = &self.fibers.subscriptions;
        let handlers = subscriptions.handlers.range((name.clone(), 0)..=(name.clone(), u64::MAX));
        let handlers = Vec::from_iter(handlers.filter_map(|(_, &function)| code.functions.get(function)));
        let waiting = subscriptions.waiting.range((name.clone(), RequestId(0))..=(name.clone(), RequestId(u64::MAX)));
        let waiting = Vec::from_iter(waiting.map(|(_, &fiber)| fiber));
        self.fibers.announce(Event::Emit { name: name.clone(), data: export(data)? });
        for handler in handlers {
            self.fibers.start(Role::Handler(name.clone()), self.fibers.running, handler, [data.clone()])?;
        }
        for id in waiting {
            let is_event = |wait: &mut Wait| matches!(wait, Wait::Event { .. });
            let Some(wait @ Wait::Event { shape, .. }) =
                self.fibers.all.get_mut(&id).and_then(|fiber| fiber.wait.take_if(is_event))
            else {
                continue;
            };
            self.fibers.abandon(wait);
            let outcome = match self.misfit_of_answer(data, shape)? {
                Some(why) => Err(Raised::new(
                    Kind::TypeMismatch.fault(format_args!("the event {name:?} does not fit `shape`: {why}")),
                )?),
                None => Ok(data.clone()),
            };
            self.fibers.wake_in_turn(id, outcome);
        }
        Ok(())
    }

    /// `shape` is null or the row of a type.
    fn wait_for_event(&mut self, code: &Code, name: &Value, data: &Value, shape: &Value) -> Result<Flow> {
        let shape = shape.as_int().filter(|&row| (row as usize) < code.types.iter().len()).map(|row| row as u32);
        let shown = shape.map_or(Ok(Value::NULL), |row| Value::text(&code.types.display(TypeId(row)).to_string()))?;
        let args = export(&Value::record([("name", name.clone()), ("data", data.clone()), ("shape", shown)])?)?;
        let (fibers, name) = (&mut self.fibers, text(name)?);
        let (request, waiter) = (fibers.ask(Ask::Answer { args })?, fibers.running.unwrap_or_default());
        fibers.subscriptions.waiting.insert((name.clone(), request), waiter);
        fibers.free_slots(code, waiter)?;
        fibers.wait(Wait::Event { request, name, shape })
    }

    fn retry(&mut self, policy: &RetryPolicy, error: Value) -> Result<Flow> {
        let decision = match self.fibers.current()?.scopes.last_mut().map(|scope| &mut scope.kind) {
            Some(ScopeKind::Attempts(attempts)) => attempts.decide(policy, error),
            _ => Decision::Fail(error),
        };
        match decision {
            Decision::RepeatAfter(ms) => self.fibers.wait_for(Ask::Timer { ms }),
            Decision::Fail(error) => {
                self.fibers.close_scope()?;
                self.raised.error = error;
                Ok(Flow::after_unwinding(self.unwind()))
            }
        }
    }
}
