//! Stable sorting.
//!
//! What is sorted is a list of positions. Numbers and strings are packed with their position into one machine integer,
//! which sorts without touching the values and makes any algorithm stable. Array keys go column by column. The rest
//! goes to a merge sort, which unlike the library's can stop at a pair that has no order.

use std::cmp::Ordering;

use super::{Args, array_of, methods};
use crate::fault::{Kind, Result};
use crate::value::heap::{self, Reservation};
use crate::value::{Value, View};

methods! {
    "core.sort(items: array) -> array" "Numbers, strings or arrays in ascending order." [] => sort;
}

/// Up to this many keys are compared as they are.
const MAX_UNPACKED: usize = 6;
/// Array keys that tie in this many columns are compared whole.
const MAX_COLUMNS: usize = 8;
/// Bytes of a string in one packed key, beside a byte for how many were left and four for the position.
const TEXT_WINDOW: usize = 11;
const RADIX_BITS: u32 = 11;
const SIGN: u64 = 1 << 63;

fn sort(args: &mut Args) -> Result<Value> {
    let items = args.array(0)?;
    if items.len() > MAX_UNPACKED && items.iter().all(|item| item.as_int().is_some()) {
        return sort_ints(args);
    }
    let (order, _paid) = order_of(items, false)?;
    rearranged(args.take(0), &order)
}

/// Equal ints cannot be told apart, so they need no positions.
fn sort_ints(args: &mut Args) -> Result<Value> {
    let items = args.array(0)?;
    pay_for_sorting(items.len())?;
    let _paid = Reservation::new(items.len() * size_of::<u64>())?;
    let mut ranks = Vec::from_iter(items.iter().map(|item| item.bits() ^ SIGN));
    let (least, width) = span(&ranks);
    ranks.iter_mut().for_each(|rank| *rank -= least);
    sort_words(&mut ranks, 0, width)?;
    let mut sorted = args.take(0);
    for (item, rank) in sorted.array_mut()?.items_mut().iter_mut().zip(ranks) {
        *item = Value::from(((rank + least) ^ SIGN) as i64);
    }
    Ok(sorted)
}

/// The array `items` in the order of `keys`, one for each item. Ties keep their order, also when descending.
pub(crate) fn sort_by_keys(items: Value, keys: &[Value], descending: bool) -> Result<Value> {
    if items.as_array().map(<[Value]>::len) != Some(keys.len()) {
        return Err(Kind::InternalError.fault("sorting needs an array and one key for each of its items"));
    }
    let (order, _paid) = order_of(keys, descending)?;
    rearranged(items, &order)
}

fn rearranged(mut items: Value, order: &[u32]) -> Result<Value> {
    if let Some(owned) = items.as_unshared_array() {
        let owned = owned.items_mut();
        return array_of(order.len(), order.iter().map(|&at| Ok(owned[at as usize].take())));
    }
    let shared = items.as_array().unwrap_or_default();
    array_of(order.len(), order.iter().map(|&at| Ok(shared[at as usize].clone())))
}

fn order_of(keys: &[Value], descending: bool) -> Result<(Vec<u32>, Reservation)> {
    let paid = Reservation::new(keys.len() * size_of::<u32>())?;
    let mut order = Vec::from_iter(0..keys.len() as u32);
    let sorter = Sorter { keys, descending };
    if !sorter.by_scalars(&mut order, |at| keys.get(at as usize))? {
        sorter.by_columns(&mut order, 0)?;
    }
    Ok((order, paid))
}

/// A comparison of packed keys is a fraction of a step.
fn pay_for_sorting(len: usize) -> Result<()> {
    heap::work(len * (1 + (len | 1).ilog2() as usize / 4))
}

/// Each method is given positions in ascending order.
struct Sorter<'a> {
    keys: &'a [Value],
    descending: bool,
}

impl<'a> Sorter<'a> {
    /// Sorts keys that, if they are arrays, are equal before `column`.
    fn by_columns(&self, order: &mut [u32], column: usize) -> Result<()> {
        let cell = |at: u32| self.keys[at as usize].as_array()?.get(column);
        if column == MAX_COLUMNS || !self.by_scalars(order, cell)? {
            return self.by_merging(order);
        }
        let mut start = 0;
        for end in 1..=order.len() {
            let tied = match (cell(order[start]), order.get(end).and_then(|&at| cell(at))) {
                (Some(first), Some(next)) => first.equals(next)?,
                _ => false,
            };
            if !tied {
                self.by_columns(&mut order[start..end], column + 1)?;
                start = end;
            }
        }
        Ok(())
    }

    /// Sorts by `key` if that always gives a string, or always a number that fits a word, and says whether it did.
    fn by_scalars(&self, order: &mut [u32], key: impl Fn(u32) -> Option<&'a Value> + Copy) -> Result<bool> {
        if order.len() <= MAX_UNPACKED {
            return Ok(false);
        }
        let text = |at| key(at)?.as_str();
        if order.iter().all(|&at| text(at).is_some()) {
            return self.by_text(order, |at| text(at).unwrap_or_default().as_bytes()).map(|()| true);
        }
        Ok(self.by_rank(order, |at| Some(key(at)?.as_int()? as u64 ^ SIGN))?
            || self.by_rank(order, |at| float_rank(key(at)?))?)
    }

    /// Sorts by `rank` if every position has one, and says whether it did.
    fn by_rank(&self, order: &mut [u32], rank: impl Fn(u32) -> Option<u64>) -> Result<bool> {
        let _paid = Reservation::new(order.len() * size_of::<u64>())?;
        let flip = if self.descending { !0 } else { 0 };
        let mut ranks = Vec::with_capacity(order.len());
        ranks.extend(order.iter().map_while(|&at| Some(rank(at)? ^ flip)));
        if ranks.len() < order.len() {
            return Ok(false);
        }
        pay_for_sorting(order.len())?;
        let (least, width) = span(&ranks);
        let position_width = self.keys.len().ilog2() + 1;
        if width + position_width <= u64::BITS {
            ranks.iter_mut().zip(&*order).for_each(|(rank, &at)| *rank = (*rank - least) << position_width | at as u64);
            sort_words(&mut ranks, position_width, width)?;
            order.iter_mut().zip(ranks).for_each(|(at, word)| *at = (word & !(!0 << position_width)) as u32);
        } else {
            let _paid = Reservation::new(order.len() * size_of::<u128>())?;
            let mut wide =
                Vec::from_iter(ranks.iter().zip(&*order).map(|(&rank, &at)| (rank as u128) << 32 | at as u128));
            wide.sort_unstable();
            order.iter_mut().zip(wide).for_each(|(at, word)| *at = word as u32);
        }
        Ok(true)
    }

    /// Sorts by the first window of bytes, then each run of ties by the next. UTF-8 sorts as its code points do.
    fn by_text(&self, order: &mut [u32], text: impl Fn(u32) -> &'a [u8]) -> Result<()> {
        // A packed key for each position, and a run of three words for every two at most.
        let _paid = Reservation::new(order.len() * 2 * size_of::<u128>())?;
        let flip = if self.descending { !0 << 32 } else { 0 };
        let mut packed = Vec::from_iter(order.iter().map(|&at| u128::from(at)));
        let mut runs = vec![(0..packed.len(), 0)];
        while let Some((run, offset)) = runs.pop() {
            pay_for_sorting(run.len())?;
            let mut start = run.start;
            let words = &mut packed[run];
            words
                .iter_mut()
                .for_each(|word| *word = window(&text(*word as u32)[offset..]) ^ flip | *word as u32 as u128);
            words.sort_unstable();
            for tied in words.chunk_by(|a, b| a >> 32 == b >> 32) {
                if tied.len() > 1 && usize::from(((tied[0] ^ flip) >> 32) as u8) > TEXT_WINDOW {
                    runs.push((start..start + tied.len(), offset + TEXT_WINDOW));
                }
                start += tied.len();
            }
        }
        order.iter_mut().zip(packed).for_each(|(at, word)| *at = word as u32);
        Ok(())
    }

    fn by_merging(&self, order: &mut [u32]) -> Result<()> {
        if order.len() <= MAX_UNPACKED {
            return self.merge_sort(order, &mut [0; MAX_UNPACKED]);
        }
        let _paid = Reservation::new(size_of_val(order) / 2)?;
        self.merge_sort(order, &mut vec![0; order.len() / 2])
    }

    fn merge_sort(&self, order: &mut [u32], scratch: &mut [u32]) -> Result<()> {
        let middle = order.len() / 2;
        if middle == 0 {
            return Ok(());
        }
        self.merge_sort(&mut order[..middle], scratch)?;
        self.merge_sort(&mut order[middle..], scratch)?;
        heap::work(order.len())?;
        let wrong_way = if self.descending { Ordering::Less } else { Ordering::Greater };
        let front = &mut scratch[..middle];
        front.copy_from_slice(&order[..middle]);
        let (mut left, mut right) = (0, middle);
        while left < middle {
            let to = left + right - middle;
            if right < order.len()
                && self.keys[front[left] as usize].order(&self.keys[order[right] as usize])? == wrong_way
            {
                order[to] = order[right];
                right += 1;
            } else {
                order[to] = front[left];
                left += 1;
            }
        }
        Ok(())
    }
}

/// A word that orders floats, and the ints that a float holds exactly.
#[inline(always)]
fn float_rank(number: &Value) -> Option<u64> {
    let bits = match number.view() {
        // Adding zero makes -0.0 tie with 0.0.
        View::Float(float) => (float + 0.0).to_bits(),
        View::Int(int) if int.unsigned_abs() <= 1 << f64::MANTISSA_DIGITS => (int as f64).to_bits(),
        _ => return None,
    };
    Some(if bits & SIGN == 0 { bits | SIGN } else { !bits })
}

/// The first bytes, zero-padded, and then the length, which settles trailing NULs and says whether more follow.
#[inline(always)]
fn window(bytes: &[u8]) -> u128 {
    let start = match bytes.first_chunk() {
        Some(start) => u128::from_be_bytes(*start) & !(!0 >> (8 * TEXT_WINDOW)),
        None => {
            bytes.iter().take(TEXT_WINDOW).zip(1..).fold(0, |word, (&byte, n)| word | (byte as u128) << (128 - 8 * n))
        }
    };
    start | (bytes.len().min(TEXT_WINDOW + 1) as u128) << 32
}

/// The least of the words, and the bits that their distances from it need.
fn span(words: &[u64]) -> (u64, u32) {
    let (least, most) = words.iter().fold((u64::MAX, 0), |(least, most), &word| (word.min(least), word.max(most)));
    (least, u64::BITS - most.saturating_sub(least).leading_zeros())
}

/// Sorts words that have a key of `width` bits above `low` bits, which are in order already.
fn sort_words(words: &mut Vec<u64>, low: u32, width: u32) -> Result<()> {
    let passes = width.div_ceil(RADIX_BITS);
    if passes > 4 || words.len() < 1 << RADIX_BITS || words.is_sorted() {
        words.sort_unstable();
        return Ok(());
    }
    let _paid = Reservation::new(size_of_val(&words[..]))?;
    let mut moved = vec![0; words.len()];
    for pass in 0..passes {
        let digit = |word: u64| (word >> (low + pass * RADIX_BITS)) as usize % (1 << RADIX_BITS);
        let mut starts = [0u32; 1 << RADIX_BITS];
        words.iter().for_each(|&word| starts[digit(word)] += 1);
        starts.iter_mut().fold(0, |before, count| before + std::mem::replace(count, before));
        for &word in &*words {
            let start = &mut starts[digit(word)];
            moved[*start as usize] = word;
            *start += 1;
        }
        std::mem::swap(words, &mut moved);
    }
    Ok(())
}
