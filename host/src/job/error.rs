//! Why a job cannot go on.

use std::sync::Arc;

use llmol_vm::{Failed, Refused};

use super::EffectView;
use crate::Report;

/// None of these loses what the job has recorded.
#[derive(Clone, Debug, thiserror::Error)]
pub enum JobError {
    #[error("a file is there already")]
    Exists,
    #[error("it cannot be opened: {0}")]
    Unreadable(String),
    #[error("another run holds it")]
    Busy,
    #[error("it is not a job file")]
    Foreign,
    #[error("it is in version {0} of the job format, and this llmol reads version {v}", v = super::FORMAT_VERSION)]
    Newer(u32),
    #[error("it is damaged: {0}")]
    Damaged(String),
    #[error("its -wal file, which holds its latest records, is missing")]
    LostLog,
    #[error("its storage failed: {0}")]
    Storage(String),
    #[error("{file} has changed since it started")]
    Drift { file: String },
    #[error("{why}")]
    Diverged {
        why: String,
        /// Recorded writes that the program does not make.
        unmatched: Vec<EffectView>,
    },
    /// An answer or an id that does not fit the job.
    #[error("{0}")]
    Refused(String),
    #[error(transparent)]
    BadInput(Refused),
    /// Its program does not load.
    #[error(transparent)]
    Invalid(Arc<Report>),
    /// A limit was reached while the journal was being replayed.
    #[error(transparent)]
    Limit(Box<Failed>),
}

impl JobError {
    pub(super) fn diverged(why: impl Into<String>) -> JobError {
        JobError::Diverged { why: why.into(), unmatched: Vec::new() }
    }
}

impl From<Report> for JobError {
    fn from(report: Report) -> JobError {
        JobError::Invalid(Arc::new(report))
    }
}

pub(super) type Result<T, E = JobError> = std::result::Result<T, E>;
