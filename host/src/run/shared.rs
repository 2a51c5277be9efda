//! A run behind a handle of another language, which any thread may use or drop.

use std::sync::{Mutex, MutexGuard, TryLockError};

use super::{Run, StopHandle};
use crate::Program;

/// Lets one thread at a time have a run proceed, and any other cancel it. Dropping it recycles the run.
pub struct SharedRun {
    program: Program,
    /// `None` only while it is being dropped.
    parts: Option<(Mutex<Run>, StopHandle)>,
}

/// Why a [`SharedRun`] cannot be held.
#[derive(Clone, Copy, Debug, PartialEq, Eq, thiserror::Error)]
pub enum NotHeld {
    #[error("the run is proceeding, and can only be cancelled meanwhile")]
    Proceeding,
    #[error("the run has panicked before")]
    Panicked,
}

impl SharedRun {
    pub fn new(program: &Program, run: Run) -> SharedRun {
        let stop = run.stop_handle();
        SharedRun { program: program.clone(), parts: Some((Mutex::new(run), stop)) }
    }

    fn parts(&self) -> &(Mutex<Run>, StopHandle) {
        self.parts.as_ref().expect("it has not been dropped")
    }

    pub fn hold(&self) -> Result<MutexGuard<'_, Run>, NotHeld> {
        self.parts().0.try_lock().map_err(|why| match why {
            TryLockError::WouldBlock => NotHeld::Proceeding,
            TryLockError::Poisoned(_) => NotHeld::Panicked,
        })
    }

    pub fn stop_handle(&self) -> &StopHandle {
        &self.parts().1
    }
}

impl Drop for SharedRun {
    fn drop(&mut self) {
        if let Some(run) = self.parts.take().and_then(|(run, _)| run.into_inner().ok()) {
            self.program.recycle(run);
        }
    }
}
