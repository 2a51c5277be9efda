//! The ordered hash table behind objects that are keyed by data.
//!
//! Entries stay in insertion order. Removing one leaves a gap, so that it costs no more than adding one, and the gaps
//! are closed once they outnumber the entries.

use std::cell::Cell;
use std::hash::{BuildHasher, Hash, Hasher};

use foldhash::fast::RandomState;
use hashbrown::HashTable;

use super::array::room_for_items;
use super::heap::Reservation;
use super::pages::Pages;
use super::{Key, Value};
use crate::fault::Result;

/// Up to this many entries are searched in order, with no index.
const MAX_UNINDEXED: usize = 8;

/// An entry and its share of the index.
const ENTRY_BYTES: usize = size_of::<Entry>() + 10;

/// A gap has a null key.
pub(super) type Entry = [Value; 2];

pub(super) struct Table {
    pub entries: Vec<Entry, Pages>,
    pub len: usize,
    index: HashTable<u32>,
    hasher: RandomState,
    /// Where the last search ended. A count is read and then written, which so costs one search.
    recent: Cell<u32>,
    paid: Reservation,
}

#[inline(always)]
fn hash_entry(hasher: &RandomState, [key, _]: &Entry) -> u64 {
    key.as_key().map_or(0, |key| hash(hasher, key))
}

/// `hash_one`, but always inlined, which folds away the branch on the key's form.
#[inline(always)]
#[expect(clippy::manual_hash_one)]
fn hash(hasher: &RandomState, key: Key) -> u64 {
    let mut state = hasher.build_hasher();
    key.hash(&mut state);
    state.finish()
}

impl Table {
    pub fn with_capacity(capacity: usize) -> Result<Table> {
        let (index, hasher, recent, paid) = Default::default();
        let mut table = Table { entries: Vec::new_in(Pages), len: 0, index, hasher, recent, paid };
        table.reserve(capacity)?;
        Ok(table)
    }

    pub fn try_clone(&self) -> Result<Table> {
        let paid = Reservation::new(self.entries.len() * ENTRY_BYTES)?;
        Ok(Table {
            entries: self.entries.clone(),
            len: self.len,
            index: self.index.clone(),
            hasher: self.hasher.clone(),
            recent: self.recent.clone(),
            paid,
        })
    }

    fn reserve(&mut self, capacity: usize) -> Result<()> {
        room_for_items(capacity)?;
        self.paid.grow_to(capacity * ENTRY_BYTES)?;
        self.entries.reserve_exact(capacity - self.entries.len());
        Ok(())
    }

    #[inline(always)]
    pub fn position(&self, key: Key) -> Option<usize> {
        match key {
            Key::Short(head, bits) => self.search(Key::Short(head, bits)),
            Key::Long(text) => self.position_of_long(text),
        }
    }

    #[inline(never)]
    fn position_of_long(&self, text: &str) -> Option<usize> {
        self.search(Key::Long(text))
    }

    #[inline(always)]
    fn search(&self, key: Key) -> Option<usize> {
        let is_at = |at: u32| self.entries.get(at as usize).is_some_and(|[candidate, _]| key.matches(candidate));
        if !is_at(self.recent.get()) {
            self.recent.set(if self.entries.len() <= MAX_UNINDEXED {
                (0..self.entries.len() as u32).find(|&at| is_at(at))?
            } else {
                *self.index.find(hash(&self.hasher, key), |&at| is_at(at))?
            });
        }
        Some(self.recent.get() as usize)
    }

    /// Adds a key that is not there yet, or a gap.
    pub fn push(&mut self, key: Value, value: Value) -> Result<()> {
        let at = self.entries.len();
        if at == self.entries.capacity() {
            self.reserve((at * 2).max(4))?;
        }
        let is_gap = key.is_null();
        self.len += usize::from(!is_gap);
        self.entries.push([key, value]);
        if at == MAX_UNINDEXED || (at > MAX_UNINDEXED && self.index.len() == self.index.capacity()) {
            self.reindex();
        } else if at > MAX_UNINDEXED && !is_gap {
            self.add_to_index(at);
        }
        Ok(())
    }

    #[inline(always)]
    fn add_to_index(&mut self, at: usize) {
        let hash = |&at: &u32| hash_entry(&self.hasher, &self.entries[at as usize]);
        self.index.insert_unique(hash(&(at as u32)), at as u32, hash);
    }

    /// Walks the entries in order, which is kinder to the cache than letting the index rehash itself.
    fn reindex(&mut self) {
        self.index = HashTable::new();
        if self.entries.len() > MAX_UNINDEXED {
            self.index = HashTable::with_capacity(self.entries.len() * 3 / 2);
            for at in 0..self.entries.len() {
                if !self.entries[at][0].is_null() {
                    self.add_to_index(at);
                }
            }
        }
    }

    /// Says whether the other entries moved.
    pub fn remove(&mut self, at: usize) -> bool {
        let hash = hash_entry(&self.hasher, &self.entries[at]);
        if let Ok(indexed) = self.index.find_entry(hash, |&other| other as usize == at) {
            indexed.remove();
        }
        self.entries[at] = Entry::default();
        self.len -= 1;
        let crowded = self.entries.len() > self.len * 2 + MAX_UNINDEXED / 2;
        if crowded {
            self.entries.retain(|[key, _]| !key.is_null());
            self.reindex();
        }
        crowded
    }
}
