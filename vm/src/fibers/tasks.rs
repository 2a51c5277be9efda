//! Tasks: fibers with a token, whose outcome is kept for whoever awaits it.

use std::collections::BTreeMap;

use serde::{Deserialize, Serialize};

use super::{Fibers, Interrupt, Role, Serial, Wait};
use crate::code::Function;
use crate::fault::{Kind, Result, envelope};
use crate::machine::Raised;
use crate::text::preview;
use crate::value::{Array, Value, heap};

#[derive(Serialize, Deserialize)]
pub(super) enum Task {
    Running {
        fiber: Serial,
        /// The fibers that wait for it, by when they began to.
        waiters: BTreeMap<Serial, Serial>,
    },
    Ended {
        outcome: Result<Value, Raised>,
        at: Serial,
        /// It failed, and nobody has seen that.
        unseen: bool,
    },
}

#[derive(Clone, Copy, PartialEq, Serialize, Deserialize)]
pub(super) enum Rule {
    /// The first to end decides. Awaiting one task is a race of one.
    First,
    AllOrFirstFailure,
    AllSettled,
}

#[derive(Serialize, Deserialize)]
pub(super) struct Awaiting {
    rule: Rule,
    tasks: Vec<usize>,
    since: Serial,
    running: usize,
}

const TOKEN_PREFIX: &str = "task-";

impl Fibers {
    pub(super) fn spawn(&mut self, function: &Function, args: Value) -> Result<Value> {
        self.paid.grow_to((self.tasks.len() + 1) * 2 * size_of::<Task>())?;
        let fiber = self.start(Role::Task(self.tasks.len()), self.running, function, [args])?;
        self.tasks.push(Task::Running { fiber, waiters: BTreeMap::new() });
        Value::text(&format!("{TOKEN_PREFIX}{}", self.tasks.len()))
    }

    pub(super) fn task_of(&self, token: &Value) -> Result<usize> {
        let number = token.as_str().and_then(|token| token.strip_prefix(TOKEN_PREFIX)?.parse::<usize>().ok());
        number.filter(|number| (1..=self.tasks.len()).contains(number)).map(|number| number - 1).ok_or_else(|| {
            Kind::UnknownToken.fault(format_args!("{} is not the Value of a task.spawn of this run", preview(token)))
        })
    }

    pub(super) fn has_ended(&self, task: usize) -> bool {
        self.ended(task).is_some()
    }

    fn ended(&self, task: usize) -> Option<(Serial, &Result<Value, Raised>)> {
        match self.tasks.get(task)? {
            Task::Ended { outcome, at, .. } => Some((*at, outcome)),
            Task::Running { .. } => None,
        }
    }

    pub(super) fn cancel(&mut self, task: usize) {
        if let Some(&Task::Running { fiber, .. }) = self.tasks.get(task) {
            self.interrupt(fiber, Interrupt::Cancel);
        }
    }

    /// The outcome if it is known already. Otherwise the running fiber now waits for it.
    pub(super) fn await_tasks(&mut self, rule: Rule, tokens: &[Value]) -> Result<Option<Result<Value, Raised>>> {
        heap::work(tokens.len())?;
        let tasks = tokens.iter().map(|token| self.task_of(token)).collect::<Result<Vec<_>>>()?;
        let mut awaiting = Awaiting { rule, tasks, since: self.serial(), running: 0 };
        let waiter = self.running.unwrap_or_default();
        for &task in &awaiting.tasks {
            if let Task::Running { waiters, .. } = &mut self.tasks[task] {
                awaiting.running += usize::from(waiters.insert(awaiting.since, waiter).is_none());
            }
        }
        let decided = |&task: &usize| self.ended(task).is_some_and(|(_, outcome)| rule.is_decided_by(outcome));
        if awaiting.running == 0 || awaiting.tasks.iter().any(decided) {
            return self.conclude(&awaiting).map(Some);
        }
        self.wait(Wait::Tasks(Box::new(awaiting))).map(|_| None)
    }

    pub(super) fn stop_awaiting(&mut self, awaiting: &Awaiting) {
        for &task in &awaiting.tasks {
            if let Some(Task::Running { waiters, .. }) = self.tasks.get_mut(task) {
                waiters.remove(&awaiting.since);
            }
        }
    }

    /// The outcome of a wait that is over. Tasks that still run have lost, and are cancelled.
    fn conclude(&mut self, awaiting: &Awaiting) -> Result<Result<Value, Raised>> {
        self.stop_awaiting(awaiting);
        for &task in &awaiting.tasks {
            match self.tasks.get_mut(task) {
                Some(Task::Ended { unseen, .. }) => *unseen = false,
                _ => self.cancel(task),
            }
        }
        let ended = awaiting.tasks.iter().filter_map(|&task| self.ended(task));
        let deciding =
            ended.clone().filter(|(_, outcome)| awaiting.rule.is_decided_by(outcome)).min_by_key(|&(at, _)| at);
        if let Some((_, outcome)) = deciding {
            return Ok(outcome.clone());
        }
        let results = ended.map(|(_, outcome)| match (awaiting.rule, outcome.clone()) {
            (Rule::AllOrFirstFailure, Ok(value)) => Ok(value),
            (_, outcome) => envelope(outcome.map_err(|raised| raised.error)),
        });
        Ok(Ok(Array::collect(results)?.into()))
    }

    pub(super) fn end_task(&mut self, task: usize, outcome: Result<Value, Raised>, cancelled: bool) -> Result<()> {
        let ended = Task::Ended { at: self.serial(), unseen: outcome.is_err() && !cancelled, outcome: outcome.clone() };
        let Some(Task::Running { waiters, .. }) = self.tasks.get_mut(task).map(|task| std::mem::replace(task, ended))
        else {
            return Ok(());
        };
        for waiter in waiters.into_values() {
            let is_over = |wait: &mut Wait| match wait {
                Wait::Tasks(awaiting) => {
                    awaiting.running = awaiting.running.saturating_sub(1);
                    awaiting.running == 0 || awaiting.rule.is_decided_by(&outcome)
                }
                _ => false,
            };
            if let Some(Wait::Tasks(awaiting)) = self.all.get_mut(&waiter).and_then(|fiber| fiber.wait.take_if(is_over))
            {
                let outcome = self.conclude(&awaiting)?;
                self.wake(waiter, outcome);
            }
        }
        Ok(())
    }

    /// With nothing ready and nothing asked of the world, fails the youngest fiber, so that the failure passes through
    /// those that wait for it. Says whether there was one.
    pub(super) fn break_deadlock(&mut self) -> Result<bool> {
        let Some((&id, fiber)) = self.all.iter_mut().next_back() else { return Ok(false) };
        if let Some(wait) = fiber.wait.take() {
            self.abandon(wait);
        }
        heap::work(1)?;
        self.wake(id, Err(Raised::new(Kind::Deadlock.fault("every fiber waits for another, so none can go on"))?));
        Ok(true)
    }

    /// The top level's outcome, unless it succeeded and a task failed unseen.
    pub(super) fn final_outcome(&mut self) -> Result<Value, Raised> {
        let outcome = self.outcome.take().unwrap_or(Ok(Value::NULL));
        let unseen = self.tasks.iter().filter_map(|task| match task {
            Task::Ended { outcome, at, unseen: true } => Some((at, outcome)),
            _ => None,
        });
        outcome.and_then(|value| unseen.min_by_key(|&(at, _)| at).map_or(Ok(value), |(_, failure)| failure.clone()))
    }
}

impl Rule {
    fn is_decided_by(self, outcome: &Result<Value, Raised>) -> bool {
        self == Rule::First || (self == Rule::AllOrFirstFailure && outcome.is_err())
    }
}
