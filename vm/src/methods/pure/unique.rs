//! `unique`, and the hash of a value that it needs.

use std::hash::BuildHasher;

use foldhash::HashMap;
use foldhash::quality::RandomState;
use hashbrown::HashTable;
use num_bigint::BigInt;
use num_traits::FromPrimitive;

use super::{Args, methods};
use crate::fault::Result;
use crate::value::heap::{self, Reservation};
use crate::value::{Array, Children, Value, View};

methods! {
    "core.unique(items: array) -> array" "The first of each set of equal items, in order." [] => unique;
}

/// A shared part that took more steps than this to hash is not hashed again.
const WORTH_REMEMBERING: usize = 32;

fn unique(args: &mut Args) -> Result<Value> {
    let items = args.array(0)?;
    heap::work(items.len())?;
    let (mut hasher, mut paid) = (Hasher::default(), Reservation::default());
    let mut kept = Array::with_capacity(items.len().min(16))?;
    let mut seen = HashTable::<(u64, usize)>::with_capacity(items.len().min(256));
    'items: for item in items {
        let hash = hasher.hash(item)?;
        // Unequal items all but never share all 64 bits, so the steps of `equals` do not depend on the seed.
        for &(other, at) in seen.iter_hash(hash) {
            if other == hash && item.equals(&kept[at])? {
                continue 'items;
            }
        }
        if seen.len() == seen.capacity() {
            paid.grow_to(seen.len() * 4 * size_of::<(u64, usize)>())?;
        }
        seen.insert_unique(hash, (hash, kept.len()), |&(hash, _)| hash);
        kept.push(item.clone())?;
    }
    Ok(kept.into())
}

/// Gives equal values equal hashes. It reads all of a value, so that items which differ only deep down do not
/// collide, but in time for its real size, however often its parts are shared.
#[derive(Default)]
struct Hasher<'a> {
    state: RandomState,
    /// By the address of the block.
    known: HashMap<u64, u64>,
    open: Vec<Open<'a>>,
    steps: usize,
    paid: Reservation,
}

/// A container whose children are being hashed.
struct Open<'a> {
    container: &'a Value,
    children: Children<'a>,
    /// The sum of the hashes of each child with its label, in which the order of an object's keys is lost.
    sum: u64,
    /// The index, or the hash of the key, of the child in hand.
    label: u64,
    steps_before: usize,
}

impl<'a> Hasher<'a> {
    #[inline(always)]
    fn hash(&mut self, value: &'a Value) -> Result<u64> {
        if value.is_container() { self.hash_container(value) } else { self.hash_scalar(value) }
    }

    #[inline(always)]
    fn hash_scalar(&mut self, scalar: &Value) -> Result<u64> {
        let words = |value: &Value| self.state.hash_one((value.head(), value.bits()));
        let (hash, bytes) = match scalar.view() {
            View::Float(float) if float.fract() == 0.0 && (i64::MIN as f64..i64::MAX as f64).contains(&float) => {
                return Ok(words(&(float as i64).into()));
            }
            View::Float(float) if float.fract() == 0.0 => {
                return Ok(self.state.hash_one(BigInt::from_f64(float).unwrap_or_default()));
            }
            _ if !scalar.is_counted() => return Ok(words(scalar)),
            _ if let Some(hash) = self.recall(scalar) => return Ok(hash),
            View::Big(int) => (self.state.hash_one(int), int.bits() as usize / 8),
            _ => scalar.as_str().map(|text| (self.state.hash_one(text), text.len())).unwrap_or_default(),
        };
        heap::work_on_text(bytes)?;
        self.remember(scalar, hash, bytes / 32)
    }

    fn hash_container(&mut self, root: &'a Value) -> Result<u64> {
        let mut finished = self.enter(root)?;
        while let Some(inner) = self.open.last_mut() {
            if let Some(hash) = finished {
                inner.sum = inner.sum.wrapping_add(self.state.hash_one((inner.label, hash)));
            }
            finished = match inner.children.next() {
                Some((key, child)) => {
                    heap::work(1)?;
                    self.steps += 1;
                    inner.label = inner.label.wrapping_add(1);
                    if let Some(key) = key {
                        let depth = self.open.len() - 1;
                        self.open[depth].label = self.hash_scalar(key)?;
                    }
                    self.enter(child)?
                }
                None => {
                    let Open { container, sum, steps_before, .. } = *inner;
                    self.open.pop();
                    let hash = self.state.hash_one((sum, container.as_array().is_some()));
                    Some(self.remember(container, hash, self.steps - steps_before)?)
                }
            };
        }
        Ok(finished.unwrap_or_default())
    }

    /// Gives the hash of a scalar or of a known container, and opens any other.
    #[inline(always)]
    fn enter(&mut self, value: &'a Value) -> Result<Option<u64>> {
        let Some(children) = Children::of(value) else { return self.hash_scalar(value).map(Some) };
        let known = self.recall(value);
        if known.is_none() {
            self.pay_for_memory()?;
            self.open.push(Open { container: value, children, sum: 0, label: 0, steps_before: self.steps });
        }
        Ok(known)
    }

    fn recall(&self, value: &Value) -> Option<u64> {
        self.known.get(&value.bits()).copied()
    }

    fn remember(&mut self, value: &Value, hash: u64, steps: usize) -> Result<u64> {
        if steps > WORTH_REMEMBERING && value.is_shared() {
            self.pay_for_memory()?;
            self.known.insert(value.bits(), hash);
        }
        Ok(hash)
    }

    fn pay_for_memory(&mut self) -> Result<()> {
        self.paid.grow_to(2 * (self.open.len() * size_of::<Open>() + self.known.len() * size_of::<(u64, u64)>()))
    }
}
