//! Runs that have ended and can begin again, with what they have learnt of their program.

use std::sync::{Mutex, MutexGuard, PoisonError};

use llmol_vm::{Json, Refused};

use super::Run;

/// Each may hold a few megabytes.
const MAX_SPARES: usize = 64;

#[derive(Default)]
#[expect(clippy::vec_box, reason = "a run is large, and moves in and out whole")]
pub(crate) struct Spares(Mutex<Vec<Box<Run>>>);

impl Spares {
    pub fn begin(&self, input: &Json) -> Option<Result<Box<Run>, Refused>> {
        let mut run = self.lock().pop()?;
        Some(run.vm.begin(input).map(|()| run))
    }

    /// A run that someone can still stop is dropped, or that would stop the next.
    pub fn keep(&self, mut run: Box<Run>) {
        if run.ended.take().is_some() && run.stop.is_only_handle() && run.world.clear() && run.vm.clear() {
            let mut spares = self.lock();
            if spares.len() < MAX_SPARES {
                spares.push(run);
            }
        }
    }

    #[expect(clippy::vec_box)]
    fn lock(&self) -> MutexGuard<'_, Vec<Box<Run>>> {
        self.0.lock().unwrap_or_else(PoisonError::into_inner)
    }
}
