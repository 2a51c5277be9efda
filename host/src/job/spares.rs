//! The calls of an earlier generation, until the program makes them again: the nth call with a given target and
//! arguments takes the nth such record.

use std::collections::VecDeque;

use foldhash::{HashMap, HashSet};
use llmol_vm::Json;
use serde::{Deserialize, Serialize};

use super::format::{Call, CallKind, Id, Spare};

#[derive(Clone, Default, Serialize, Deserialize)]
#[serde(from = "Vec<Spare>", into = "Vec<Spare>")]
pub(super) struct Spares {
    queues: HashMap<Likeness, VecDeque<Spare>>,
    ids: HashSet<Id>,
    owed: usize,
}

/// An approval has the target and arguments of its call, and is yet another thing.
type Likeness = (bool, String, Json);

fn likeness(call: &Call) -> Likeness {
    (call.kind == CallKind::Approval, call.target.clone(), call.args.clone())
}

impl Spares {
    pub fn add(&mut self, spare: Spare) {
        self.ids.insert(spare.call.id);
        self.owed += usize::from(spare.owed);
        self.queues.entry(likeness(&spare.call)).or_default().push_back(spare);
    }

    pub fn take(&mut self, like: &Call) -> Option<Spare> {
        if self.is_empty() {
            return None;
        }
        let spare = self.queues.get_mut(&likeness(like))?.pop_front()?;
        self.ids.remove(&spare.call.id);
        self.owed -= usize::from(spare.owed);
        Some(spare)
    }

    pub fn has(&self, id: Id) -> bool {
        self.ids.contains(&id)
    }

    pub fn is_empty(&self) -> bool {
        self.ids.is_empty()
    }

    pub fn any_owed(&self) -> bool {
        self.owed > 0
    }
}

impl From<Vec<Spare>> for Spares {
    fn from(all: Vec<Spare>) -> Spares {
        let mut spares = Spares::default();
        all.into_iter().for_each(|spare| spares.add(spare));
        spares
    }
}

/// Like calls keep their order, and no hash decides that of the others.
impl From<Spares> for Vec<Spare> {
    fn from(spares: Spares) -> Vec<Spare> {
        let mut queues = Vec::from_iter(spares.queues.into_values());
        queues.sort_by_key(|queue| queue.front().map(|spare| spare.call.id));
        queues.into_iter().flatten().collect()
    }
}
