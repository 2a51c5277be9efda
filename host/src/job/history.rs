//! A journal read as a list of calls, each with what became of it.

use foldhash::HashMap;
use llmol_vm::Json;

use super::error::Result;
use super::format::{CallKind, End, Ending, Id, Record, Spare};
use super::journal::Journal;
use super::spares::Spares;

#[derive(Default)]
pub(super) struct History {
    /// In the order in which they were made. Each result is ranked by when it came.
    pub calls: Vec<Past>,
    /// Of earlier generations, and not made in this one.
    pub spares: Spares,
    pub shown: Vec<u32>,
    pub end: Option<End>,
    results: u64,
}

pub(super) struct Past {
    pub record: Spare,
    pub is_dropped: bool,
}

impl History {
    pub fn read(journal: &mut Journal) -> Result<History> {
        let (mut history, mut positions) = (History::default(), HashMap::<Id, usize>::default());
        // Results from an earlier generation that this one has not been given yet.
        let mut recalled = HashMap::default();
        journal.read(1, |record| {
            let History { calls, spares, shown, end, results } = &mut history;
            let id = match record {
                Record::Send(id) | Record::Result(id, _) | Record::Drop(id) => positions.get(&id).copied(),
                _ => None,
            };
            match (record, id.map(|at| &mut calls[at])) {
                (Record::Ask(call), _) => {
                    let spare = spares.has(call.id).then(|| spares.take(&call)).flatten();
                    recalled.extend(spare.and_then(|spare| Some((calls.len(), spare.result?))));
                    positions.insert(call.id, calls.len());
                    let record = Spare { call, sent: false, owed: false, result: None };
                    calls.push(Past { record, is_dropped: false });
                }
                (Record::Send(_), Some(past)) => (past.record.sent, past.record.owed) = (true, true),
                (Record::Result(_, ending), Some(past)) => {
                    *results += 1;
                    past.record.result = Some((*results, ending));
                }
                (Record::Drop(_), Some(past)) => past.is_dropped = true,
                (Record::Shown(digests), _) => shown.extend(digests),
                (Record::Spare(spare), _) => spares.add(*spare),
                (Record::End(ended), _) => *end = Some(ended),
                _ => {}
            }
            Ok(())
        })?;
        for (at, (rank, ending)) in recalled {
            history.calls[at].record.result.get_or_insert((history.results + rank, ending));
        }
        Ok(history)
    }

    /// Every call, as a new generation is to find it.
    pub fn into_spares(self) -> Vec<Spare> {
        let made = self.calls.into_iter().map(|Past { mut record, is_dropped }| {
            match record.call.kind {
                // It never ran out, so it starts afresh.
                CallKind::Timer if is_dropped => (record.call.due, record.result) = (None, None),
                CallKind::Checkpoint => drop(record.result.get_or_insert((u64::MAX, Ending::Value(Json::null())))),
                _ => {}
            }
            record
        });
        let unmade = Vec::from(self.spares).into_iter().map(|mut spare| {
            spare.result.iter_mut().for_each(|(rank, _)| *rank += self.results);
            spare
        });
        made.chain(unmade).collect()
    }
}
