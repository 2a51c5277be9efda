//! Groups: the branches of a `parallel` and the items of a concurrent `map`. They end before their owner goes on, and
//! the first failure cancels the rest.

use std::collections::{BTreeSet, VecDeque};

use serde::{Deserialize, Serialize};

use super::{Fibers, Interrupt, Role, Serial, Wait};
use crate::Event;
use crate::code::{Code, Function, FunctionId};
use crate::fault::Result;
use crate::interpreter::Flow;
use crate::machine::Raised;
use crate::text::export;
use crate::value::heap::Reservation;
use crate::value::{Array, Value};

#[derive(Default, Serialize, Deserialize)]
pub(super) struct Group {
    /// One for each member that was started.
    results: Vec<Value>,
    members: BTreeSet<Serial>,
    /// Members that hold a slot: all but those that wait for an outside answer.
    active: usize,
    /// Members that have their answer and want their slot back.
    returning: VecDeque<Serial>,
    items: Option<Items>,
    failure: Option<Raised>,
    paid: Reservation,
}

/// What a `map` still has to start.
#[derive(Serialize, Deserialize)]
pub(super) struct Items {
    pub function: usize,
    pub items: Value,
    pub args: Value,
    pub slots: usize,
    /// Null, or the label to report progress under.
    pub label: Value,
}

pub(super) struct Ended {
    pub id: Serial,
    pub position: usize,
    pub holds_slot: bool,
    pub outcome: Result<Value, Raised>,
}

impl Group {
    /// Starts nothing more, and gives the members to cancel.
    pub fn close(&mut self) -> Vec<Serial> {
        self.items = None;
        self.returning.clear();
        self.members.iter().copied().collect()
    }

    fn has_free_slot(&self) -> bool {
        self.items.as_ref().is_none_or(|items| self.active < items.slots)
    }
}

impl Fibers {
    fn group_of(&mut self, owner: Serial) -> Option<&mut Group> {
        self.all.get_mut(&owner)?.group.as_deref_mut()
    }

    pub(super) fn fork(&mut self, function: &Function, args: impl IntoIterator<Item = Value>) -> Result<()> {
        self.current()?.group.get_or_insert_default();
        self.add_member(self.running.unwrap_or_default(), function, args)
    }

    fn add_member(&mut self, owner: Serial, function: &Function, args: impl IntoIterator<Item = Value>) -> Result<()> {
        let position = self.group_of(owner).map_or(0, |group| group.results.len());
        let member = self.start(Role::Member { position, holds_slot: true }, Some(owner), function, args)?;
        if let Some(group) = self.group_of(owner) {
            group.paid.grow_to((position + 1) * 2 * size_of::<Value>())?;
            group.results.push(Value::NULL);
            group.members.insert(member);
            group.active += 1;
        }
        Ok(())
    }

    pub(super) fn map(&mut self, code: &Code, items: Items) -> Result<()> {
        self.current()?.group = Some(Box::new(Group { items: Some(items), ..Group::default() }));
        self.fill_slots(code, self.running.unwrap_or_default())
    }

    /// Waits for the running fiber's group, or gives its empty result.
    pub(super) fn join(&mut self, dst: crate::code::Reg) -> Result<Flow> {
        let fiber = self.current()?;
        fiber.group.take_if(|group| group.members.is_empty());
        if fiber.group.is_none() { Ok(Flow::Set(dst, Array::with_capacity(0)?.into())) } else { self.wait(Wait::Group) }
    }

    /// Gives free slots to returning members first, and then to new items.
    fn fill_slots(&mut self, code: &Code, owner: Serial) -> Result<()> {
        while let Some(group) = self.group_of(owner).filter(|group| group.has_free_slot()) {
            if let Some(member) = group.returning.pop_front() {
                if self
                    .all
                    .get_mut(&member)
                    .and_then(|fiber| fiber.wait.take_if(|wait| matches!(wait, Wait::Slot)))
                    .is_some()
                {
                    self.take_slots(member);
                    self.ready.push_back(member);
                }
                continue;
            }
            let next = group.items.as_ref().and_then(|items| {
                let item = items.items.as_array()?.get(group.results.len())?;
                Some((code.functions.get(items.function)?, [item.clone(), items.args.clone()]))
            });
            let Some((function, args)) = next else { break };
            self.add_member(owner, function, args)?;
        }
        Ok(())
    }

    /// Marks a member as holding its slot or not, and gives its owner if that was a change.
    fn set_slot(&mut self, member: Serial, held: bool) -> Option<Serial> {
        let fiber = self.all.get_mut(&member)?;
        let Role::Member { holds_slot, .. } = &mut fiber.role else { return None };
        let owner = fiber.creator.filter(|_| std::mem::replace(holds_slot, held) != held)?;
        let group = self.group_of(owner)?;
        group.active = if held { group.active.saturating_add(1) } else { group.active.saturating_sub(1) };
        Some(owner)
    }

    /// A member waits for an outside answer, which may take days, so the next item gets its slot. If that leaves
    /// nothing of the group at work, its owner's slot is free too.
    pub(super) fn free_slots(&mut self, code: &Code, mut member: Serial) -> Result<()> {
        while let Some(owner) = self.set_slot(member, false) {
            self.fill_slots(code, owner)?;
            if self.group_of(owner).is_some_and(|group| group.active > 0) {
                break;
            }
            member = owner;
        }
        Ok(())
    }

    pub(super) fn take_slots(&mut self, mut member: Serial) {
        while let Some(owner) = self.set_slot(member, true) {
            member = owner;
        }
    }

    /// Wakes a fiber that may have given up its slot, once it has one again.
    pub(super) fn wake_in_turn(&mut self, id: Serial, outcome: Result<Value, Raised>) {
        let Some(fiber) = self.all.get(&id) else { return };
        let owner = fiber.creator.filter(|_| matches!(fiber.role, Role::Member { holds_slot: false, .. }));
        if let Some(group) = owner.and_then(|owner| self.group_of(owner)).filter(|group| !group.has_free_slot()) {
            group.returning.push_back(id);
            self.all.entry(id).and_modify(|fiber| (fiber.wait, fiber.wake) = (Some(Wait::Slot), Some(outcome)));
        } else {
            self.take_slots(id);
            self.wake(id, outcome);
        }
    }

    pub(super) fn end_member(&mut self, code: &Code, owner: Serial, ended: Ended) -> Result<()> {
        let Some(group) = self.group_of(owner) else { return Ok(()) };
        group.members.remove(&ended.id);
        group.active = group.active.saturating_sub(ended.holds_slot.into());
        match ended.outcome {
            Ok(value) => {
                if let Some(result) = group.results.get_mut(ended.position) {
                    *result = value;
                }
                if let Some(items) = group.items.as_ref().filter(|items| !items.label.is_null()) {
                    let done = export(&group.results.len().saturating_sub(group.members.len()).into())?;
                    let total = export(&items.items.as_array().map_or(0, <[Value]>::len).into())?;
                    let label = export(&items.label)?;
                    self.announce(Event::Progress { done, total, label });
                }
            }
            Err(raised) if group.failure.is_none() => {
                group.failure = Some(raised);
                group.close().into_iter().for_each(|member| self.interrupt(member, Interrupt::Cancel));
            }
            Err(_) => {}
        }
        self.fill_slots(code, owner)?;
        let Some(fiber) = self.all.get_mut(&owner) else { return Ok(()) };
        match fiber.group.take_if(|group| group.members.is_empty()) {
            Some(group) if matches!(fiber.wait, Some(Wait::Group)) => {
                let outcome = match group.failure {
                    Some(raised) => Err(raised),
                    None => Ok(Array::collect(group.results.into_iter().map(Ok))?.into()),
                };
                self.take_slots(owner);
                self.wake(owner, outcome);
            }
            None if fiber.group.as_ref().is_some_and(|group| group.active == 0) => self.free_slots(code, owner)?,
            _ => {}
        }
        Ok(())
    }
}

impl Items {
    pub fn new(function: FunctionId, [items, args, slots, label]: [Value; 4]) -> Result<Items> {
        crate::interpreter::expect::array(&items)?;
        let Some(slots) = slots.as_int().filter(|&slots| slots > 0) else {
            let found = crate::text::described(&slots);
            return Err(crate::fault::Kind::InvalidArgument
                .fault(format_args!("map: `concurrency` must be 1 or more, not {found}")));
        };
        Ok(Items { function: function.index(), items, args, slots: slots as usize, label })
    }
}
