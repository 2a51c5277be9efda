//! How full a workflow's history is. Temporal ends one at 51,200 events or 50 MiB, and tells its owner nothing of use.

use crate::wire::MAX_PAYLOAD_BYTES;

pub const MAX_EVENTS: u32 = 48_000;
/// The rest is room for the events themselves, and for the state as it leaves.
pub const MAX_BYTES: usize = 32 << 20;

/// Temporal allows 2000 pending activities.
const MAX_CALLS_IN_FLIGHT: usize = 200;

/// The payloads so far, and what is known of the answers to come.
#[derive(Default)]
pub struct History {
    bytes: usize,
    /// Since the run last had no call to make.
    answers: usize,
    largest_answer: usize,
}

impl History {
    pub fn add(&mut self, bytes: usize) {
        self.bytes += bytes;
    }

    pub fn add_answer(&mut self, bytes: usize) {
        self.add(bytes);
        (self.answers, self.largest_answer) = (self.answers + 1, self.largest_answer.max(bytes));
    }

    /// The next calls may be of quite another kind.
    pub fn forget_answers(&mut self) {
        (self.answers, self.largest_answer) = (0, 0);
    }

    pub fn is_full(&self, events: u32) -> bool {
        events > MAX_EVENTS || self.bytes > MAX_BYTES
    }

    /// An answer enters the history whether or not it fits. So a burst starts with the calls whose answers fit at any
    /// size, and each answer lets one more leave, as far as the largest so far would fit.
    pub fn calls_in_flight(&self) -> usize {
        let room = MAX_BYTES.saturating_sub(self.bytes);
        (room / MAX_PAYLOAD_BYTES + self.answers).min(room / self.largest_answer.max(1)).clamp(1, MAX_CALLS_IN_FLIGHT)
    }
}
