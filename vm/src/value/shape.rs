//! Shapes: the lists of keys that records share.

use std::hash::{BuildHasher, Hash, Hasher};

use foldhash::fast::RandomState;
use hashbrown::HashTable;

use super::heap::{self, Reservation};
use super::{Key, Value, tag};
use crate::fault::Result;

/// An object with more keys is a table.
pub(crate) const MAX_FIELDS: usize = 64;

/// Shapes live as long as the run, so objects keyed by data stop making them here, and become tables.
const MAX_SHAPES_FROM_DATA: usize = 1 << 14;

/// A shape, as the `head` word of the records that have it.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) struct Shape(pub(super) u64);

#[derive(Default)]
pub(super) struct Shapes {
    keys: Vec<Box<[Value]>>,
    ids: HashTable<u32>,
    hasher: RandomState,
    paid: Vec<Reservation>,
}

fn hash_keys<'a>(hasher: &RandomState, keys: impl Iterator<Item = &'a Value>) -> u64 {
    let mut state = hasher.build_hasher();
    keys.for_each(|key| key.as_key().hash(&mut state));
    state.finish()
}

impl Shape {
    /// The shape of these strings. `None` if there are too many of them, or one is repeated or is no string.
    pub fn of<'a>(keys: impl Iterator<Item = &'a Value> + Clone) -> Result<Option<Shape>> {
        Shape::intern(keys, usize::MAX, |key| Ok(key.clone()))
    }

    /// As [`Shape::of`], but also `None` for a new shape when the run has made many.
    pub fn of_data<'a>(keys: impl Iterator<Item = &'a Value> + Clone) -> Result<Option<Shape>> {
        // Sharing a key would cost whoever appends to it a copy, but only in the run that made the shape.
        let copy = |key: &Value| heap::current().uncounted(|| Value::text(key.as_str().unwrap_or_default()));
        Shape::intern(keys, MAX_SHAPES_FROM_DATA, copy)
    }

    fn intern<'a>(
        keys: impl Iterator<Item = &'a Value> + Clone,
        max_shapes: usize,
        keep: impl Fn(&Value) -> Result<Value>,
    ) -> Result<Option<Shape>> {
        let len = keys.clone().count();
        if len > MAX_FIELDS {
            return Ok(None);
        }
        let Shapes { keys: all, ids, hasher, paid } = &mut *heap::current().shapes.borrow_mut();
        let same = |a: &Value, b: &Value| a.as_key().is_some_and(|key| key.matches(b));
        let hash = hash_keys(hasher, keys.clone());
        let found = ids.find(hash, |&id| {
            let known = &all[id as usize];
            known.len() == len && known.iter().zip(keys.clone()).all(|(a, b)| same(a, b))
        });
        if let Some(&id) = found {
            return Ok(Some(Shape::new(id as usize, len)));
        }
        let unfit =
            |(at, key): (usize, &Value)| key.as_key().is_none() || keys.clone().take(at).any(|old| same(old, key));
        if all.len() >= max_shapes || keys.clone().enumerate().any(unfit) {
            return Ok(None);
        }
        paid.push(Reservation::new((len + 4) * size_of::<Value>())?);
        all.push(keys.map(keep).collect::<Result<_>>()?);
        ids.insert_unique(hash, all.len() as u32 - 1, |&id| hash_keys(hasher, all[id as usize].iter()));
        Ok(Some(Shape::new(all.len() - 1, len)))
    }

    fn new(id: usize, len: usize) -> Shape {
        Shape(tag::RECORD | (len as u64) << 8 | (id as u64) << 32)
    }

    pub fn count() -> usize {
        heap::current().shapes.borrow().keys.len()
    }

    /// Every shape of the heap, oldest first.
    pub fn all() -> Vec<Shape> {
        heap::current().shapes.borrow().keys.iter().enumerate().map(|(id, keys)| Shape::new(id, keys.len())).collect()
    }

    /// # Safety
    /// `head` is the head of a record of this run.
    #[inline(always)]
    pub unsafe fn from_head(head: u64) -> Shape {
        Shape(head)
    }

    #[inline(always)]
    pub fn head(self) -> u64 {
        self.0
    }

    #[inline(always)]
    pub fn id(self) -> usize {
        (self.0 >> 32) as usize
    }

    #[inline(always)]
    pub fn len(self) -> usize {
        usize::from((self.0 >> 8) as u8)
    }

    /// The reference must not be kept past the heap's `enter`.
    #[inline(always)]
    pub fn keys(self) -> &'static [Value] {
        // SAFETY: each list of keys is boxed, and neither changes nor moves until the heap goes.
        unsafe { &*std::ptr::from_ref(&*heap::current().shapes.borrow().keys[self.id()]) }
    }

    #[inline(always)]
    pub fn position(self, key: Key) -> Option<usize> {
        self.keys().iter().position(|candidate| key.matches(candidate))
    }
}
