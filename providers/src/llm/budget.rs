//! The tokens that one run may spend.
//!
//! Only a reply says what a call has cost. So its input is charged by estimate as it leaves, which also covers a call
//! that is abandoned and holds back a fan-out, and the charge is put right when the reply comes.

use std::sync::atomic::{AtomicU64, Ordering};

use serde_json::json;

use super::exchange::Usage;
use super::llm_error;
use crate::{Call, Failure};

const BYTES_PER_TOKEN: usize = 4;

/// What has been charged for one call so far.
pub struct Budget<'c> {
    spent: &'c AtomicU64,
    charged: u64,
}

impl Budget<'_> {
    pub fn reserve(call: &Call, limit: Option<u64>, request_bytes: usize) -> Result<Budget<'_>, Failure> {
        let (spent, charged) = (call.tokens_spent(), estimate(request_bytes));
        let within_limit = |spent: u64| Some(spent.saturating_add(charged)).filter(|&sum| sum <= limit.unwrap_or(sum));
        spent.try_update(Ordering::SeqCst, Ordering::SeqCst, within_limit).map_err(|spent| {
            let limit = limit.unwrap_or_default();
            let message = format!(
                "the run has spent {spent} of its budget of {limit} tokens, and this call needs {charged} or so more; \
                 raise --max-tokens"
            );
            llm_error(message).with_data(json!({"budget": limit, "spent": spent}))
        })?;
        Ok(Budget { spent, charged })
    }

    pub fn refund(self) {
        self.charge(0);
    }

    pub fn settle(self, usage: &Usage, reply_bytes: usize) {
        let input = usage.input_tokens.unwrap_or(self.charged);
        self.charge(input.saturating_add(usage.output_tokens.unwrap_or(estimate(reply_bytes))));
    }

    fn charge(self, cost: u64) {
        let corrected = |spent: u64| spent.saturating_sub(self.charged).saturating_add(cost);
        self.spent.update(Ordering::SeqCst, Ordering::SeqCst, corrected);
    }
}

fn estimate(bytes: usize) -> u64 {
    bytes.div_ceil(BYTES_PER_TOKEN) as u64
}
