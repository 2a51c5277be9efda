//! Deadlines in order, and the turns of `flow.throttle`.

use std::collections::BTreeSet;
use std::time::{Duration, Instant};

use foldhash::HashMap;
use llmol_vm::RequestId;

/// As good as never, yet safe to add to any `Instant`.
pub(crate) const FOREVER: Duration = Duration::from_secs(100 * 365 * 24 * 3600);

/// A program's milliseconds, whatever number it gave.
pub(crate) fn duration(ms: f64) -> Duration {
    Duration::try_from_secs_f64(ms.max(0.0) / 1000.0).map_or(FOREVER, |duration| duration.min(FOREVER))
}

/// A tree in place of a binary heap, because most timeouts are withdrawn long before they are due and must not pile up.
#[derive(Default)]
pub(super) struct Timers {
    order: BTreeSet<(Instant, RequestId)>,
    deadlines: HashMap<RequestId, Instant>,
}

impl Timers {
    pub fn insert(&mut self, id: RequestId, deadline: Instant) {
        self.order.insert((deadline, id));
        self.deadlines.insert(id, deadline);
    }

    pub fn remove(&mut self, id: RequestId) -> bool {
        self.deadlines.remove(&id).is_some_and(|deadline| self.order.remove(&(deadline, id)))
    }

    pub fn iter(&self) -> impl Iterator<Item = (Instant, RequestId)> {
        self.order.iter().copied()
    }

    pub fn earliest(&self) -> Option<Instant> {
        self.order.first().map(|&(deadline, _)| deadline)
    }

    /// Of those with the same deadline, the one that was asked for first.
    pub fn pop_due(&mut self, now: Instant) -> Option<RequestId> {
        let &(_, id) = self.order.first().filter(|(deadline, _)| *deadline <= now)?;
        self.remove(id);
        Some(id)
    }
}

/// The next free turn under each key.
#[derive(Default)]
pub(super) struct Throttles {
    pub free_at: HashMap<String, Instant>,
    prune_above: usize,
}

impl Throttles {
    pub fn take_turn(&mut self, key: String, per_second: f64, now: Instant) -> Instant {
        if self.free_at.len() > self.prune_above {
            self.free_at.retain(|_, free_at| *free_at > now);
            self.prune_above = 2 * self.free_at.len() + 64;
        }
        let free_at = self.free_at.entry(key).or_insert(now);
        let turn = now.max(*free_at);
        *free_at = (turn + duration(1000.0 / per_second)).min(now + FOREVER);
        turn
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn any_number_is_a_duration() {
        assert_eq!(duration(1.5), Duration::from_micros(1500));
        assert_eq!([-1.0, f64::NAN].map(duration), [Duration::ZERO; 2]);
        assert_eq!([1e15, 1e300, f64::INFINITY].map(duration), [FOREVER; 3]);
    }

    #[test]
    fn timers_fire_by_deadline_then_by_id() {
        let (mut timers, start) = (Timers::default(), Instant::now());
        for (id, ms) in [(4, 10.0), (1, 20.0), (3, 10.0), (2, 5.0), (5, 21.0)] {
            timers.insert(RequestId(id), start + duration(ms));
        }
        assert!(timers.remove(RequestId(2)));
        assert!(!timers.remove(RequestId(2)));
        let fired: Vec<_> = std::iter::from_fn(|| timers.pop_due(start + duration(20.0))).collect();
        assert_eq!(fired, [3, 4, 1].map(RequestId));
        assert_eq!(timers.earliest(), Some(start + duration(21.0)));
    }

    #[test]
    fn turns_are_spaced_for_each_key_and_idle_time_is_not_saved_up() {
        let (mut throttles, start) = (Throttles::default(), Instant::now());
        let mut turn = |key: &str, ms| (throttles.take_turn(key.into(), 4.0, start + duration(ms)) - start).as_millis();
        assert_eq!([turn("a", 0.0), turn("a", 0.0), turn("b", 0.0), turn("a", 100.0)], [0, 250, 0, 500]);
        assert_eq!([turn("a", 5000.0), turn("a", 5000.0)], [5000, 5250]);
    }

    #[test]
    fn keys_whose_turn_has_passed_are_forgotten() {
        let (mut throttles, start) = (Throttles::default(), Instant::now());
        for second in 0..1000 {
            throttles.take_turn(second.to_string(), 10.0, start + Duration::from_secs(second));
        }
        assert!(throttles.free_at.len() < 100);
    }
}
