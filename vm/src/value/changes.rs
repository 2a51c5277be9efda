//! The positions of a large container that may have changed since it was stamped.
//!
//! They lie in one range, and each of their three lowest digits, in base 64, is in a set. So a few changes that lie far
//! apart, as those of a swap do, leave few positions to check again, and noting them needs no memory.

use std::ops::Range;

use serde::{Deserialize, Serialize};

const DIGIT_BITS: usize = 6;
const BASE: usize = 1 << DIGIT_BITS;

#[derive(Clone, Copy, Default, Serialize, Deserialize)]
#[repr(C)]
pub(crate) struct Changes {
    pub(super) from: u32,
    pub(super) to: u32,
    /// A bit for each value of a digit, the lowest digit first.
    digits: [u64; 3],
}

impl Changes {
    #[inline(always)]
    pub fn range(&self) -> Range<usize> {
        self.from as usize..self.to as usize
    }

    pub fn with(mut self, positions: Range<usize>) -> Changes {
        if positions.is_empty() {
            return self;
        }
        let (from, to) = (positions.start as u32, positions.end as u32);
        (self.from, self.to) =
            if self.range().is_empty() { (from, to) } else { (self.from.min(from), self.to.max(to)) };
        for (place, set) in self.digits.iter_mut().enumerate() {
            let [first, last] = [positions.start, positions.end - 1].map(|at| at >> (place * DIGIT_BITS));
            *set |= (u64::MAX >> (BASE - 1).saturating_sub(last - first)).rotate_left((first % BASE) as u32);
        }
        self
    }

    /// After this many items were dropped from the front.
    pub fn shifted(self, count: usize) -> Changes {
        let Range { start, end } = self.range();
        Changes::default().with(start.saturating_sub(count)..end.saturating_sub(count))
    }

    /// At least the number of positions.
    pub fn most(&self) -> usize {
        let choices: usize = self.digits.iter().map(|set| set.count_ones() as usize).product();
        self.range().len().min(choices * (2 + (self.range().len() >> (3 * DIGIT_BITS))))
    }

    /// The first positions in a row from `at` on. It is empty if there are no more.
    pub fn run_from(&self, at: usize) -> Range<usize> {
        let (mut at, end) = (at.max(self.from as usize), self.to as usize);
        let rest_of_set = |at: usize, place: usize| self.digits[place] >> ((at >> (place * DIGIT_BITS)) % BASE);
        while at < end {
            let Some(place) = (0..3).rev().find(|&place| rest_of_set(at, place) & 1 == 0) else {
                return at..end.min(at + rest_of_set(at, 0).trailing_ones() as usize);
            };
            let above = at >> (place * DIGIT_BITS);
            let skipped = (rest_of_set(at, place).trailing_zeros() as usize).min(BASE - above % BASE);
            at = (above + skipped) << (place * DIGIT_BITS);
        }
        end..end
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::testing::Random;

    fn positions(changes: Changes) -> Vec<usize> {
        let runs = std::iter::successors(Some(changes.run_from(0)), |run| Some(changes.run_from(run.end)));
        runs.take_while(|run| !run.is_empty()).flatten().collect()
    }

    #[test]
    fn no_change_is_missed_and_few_others_are_included() {
        let mut random = Random(7);
        for _ in 0..2000 {
            let len = random.pick(&[100, 5000, 1 << 20]);
            let touch = |_| {
                let start = random.below(len);
                start..start + random.pick(&[0, 1, 1, 1, 3, 64, 200])
            };
            let touched = Vec::from_iter((0..4).map(touch));
            let changes = touched.iter().cloned().fold(Changes::default(), Changes::with);
            let found = positions(changes);
            assert!(touched.iter().cloned().flatten().all(|at| found.binary_search(&at).is_ok()), "{touched:?}");
            assert!(found.len() <= changes.most(), "{touched:?}");
        }
        assert_eq!(positions(Changes::default().with(5..6).with(70_000..70_001)).len(), 8);
    }
}
