//! What a job needs of its storage, and of the world. A simulator supplies its own of each.

use llmol_vm::{Json, Request, RequestId};
use serde::{Deserialize, Serialize};

use super::error::Result;
use crate::world::Reply;

/// The bytes of one job. It understands none of them.
pub trait Store: Send {
    /// Visits the entries from number `first` on, in order, until `visit` gives false.
    fn entries(&mut self, first: u64, visit: &mut dyn FnMut(Entry<'_>) -> Result<bool>) -> Result<()>;

    /// Empty if there is none.
    fn snapshot(&mut self) -> Result<Vec<u8>>;

    /// Oldest first.
    fn inbox(&mut self) -> Result<Vec<Letter>>;

    /// Makes all of a change or none of it. Once this returns, the change outlives the process.
    fn commit(&mut self, change: Change<'_>) -> Result<()>;

    /// Removes the job, if it has a place from which to be removed.
    fn delete(&mut self) -> Result<()> {
        Ok(())
    }
}

/// Some records of a journal. Entries count from 1.
#[derive(Clone, Copy)]
pub struct Entry<'a> {
    pub number: u64,
    pub checksum: u32,
    pub text: &'a [u8],
}

#[derive(Default)]
pub struct Change<'a> {
    /// If the first is number 1, they take the place of the journal and the snapshot.
    pub entries: &'a [Entry<'a>],
    pub snapshot: Option<&'a [u8]>,
    /// Letters to take out of the inbox.
    pub opened: &'a [u64],
    pub status: Option<JobStatus>,
    /// This change and all before it must also outlive the machine.
    pub sync: bool,
}

/// An answer that was left for whoever holds the job.
#[derive(Clone, Debug)]
pub struct Letter {
    pub id: u64,
    /// Microseconds since 1970.
    pub at: u64,
    pub value: Json,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum JobStatus {
    Running,
    /// Its process died, or its storage failed.
    Interrupted,
    Suspended,
    /// It reached a limit.
    Stopped,
    Completed,
    Failed,
}

/// The clock, randomness and providers.
pub trait Outside {
    /// Microseconds since 1970.
    fn now(&self) -> u64;

    /// Begins a call, or a request for the time, a random number or a UUID.
    fn start(&mut self, request: Request);

    /// After this, `finished` never gives its result.
    fn abort(&mut self, id: RequestId);

    /// Lets the provider of a write stop it. `finished` still gives its result.
    fn hurry(&mut self, _id: RequestId) {}

    fn finished(&mut self) -> Option<(RequestId, Reply)>;
}
