//! A run as bytes: a mark, a CRC-32 of all that follows it, the length of the VM's snapshot, that snapshot, and what the
//! world owes the VM as JSON.

use llmol_vm::SnapshotError;

use super::Run;
use crate::Program;
use crate::world::{Live, World};

const MARK: &[u8] = b"llmol-run";

/// Why a run cannot be saved now.
#[derive(Clone, Copy, Debug, PartialEq, Eq, thiserror::Error)]
pub enum CannotSave {
    #[error("the run has ended, so there is nothing to go on with")]
    Ended,
    #[error("a call of a provider is in flight; proceed until the run is suspended")]
    CallInFlight,
}

impl Run {
    /// The whole state of a run that is suspended, paused or not yet begun, for [`Program::restore`].
    ///
    /// The bytes suit the same program in the same release of llmol. They hold the run's values in the clear. Each
    /// restore goes on from this point, and so makes the later writes anew: where that must not happen, or the wait must
    /// outlast an upgrade, use a [job](crate::job).
    pub fn save(&mut self) -> Result<Vec<u8>, CannotSave> {
        if self.ended.is_some() {
            return Err(CannotSave::Ended);
        } else if self.world.has_calls() {
            return Err(CannotSave::CallInFlight);
        }
        let snapshot = self.vm.snapshot();
        // An input too large for the limits ends the VM before it first runs.
        if snapshot.is_empty() {
            return Err(CannotSave::Ended);
        }
        let mut bytes = [MARK, &[0; 4], &(snapshot.len() as u64).to_le_bytes(), &snapshot].concat();
        serde_json::to_writer(&mut bytes, &self.world.save()).expect("what the world owes is plain JSON");
        let (checksum, rest) = bytes[MARK.len()..].split_at_mut(4);
        checksum.copy_from_slice(&crc32fast::hash(rest).to_le_bytes());
        Ok(bytes)
    }
}

impl Program {
    /// A run from the bytes of [`Run::save`], under this program's providers, grants and limits.
    pub fn restore(&self, bytes: &[u8]) -> Result<Run, SnapshotError> {
        let bytes = bytes.strip_prefix(MARK).ok_or(SnapshotError::Foreign)?;
        let (snapshot, owed) = split(bytes).ok_or(SnapshotError::Damaged)?;
        let (vm, settings) = (self.restore_vm(snapshot)?, self.engine().settings());
        let owed = serde_json::from_slice(owed).map_err(|_| SnapshotError::Damaged)?;
        let world = Live::restore(settings.registry.clone(), owed, vm.pending());
        Ok(self.run_of(vm, world))
    }
}

fn split(bytes: &[u8]) -> Option<(&[u8], &[u8])> {
    let (_, rest) = bytes.split_first_chunk().filter(|&(sum, rest)| crc32fast::hash(rest).to_le_bytes() == *sum)?;
    let (length, rest) = rest.split_first_chunk()?;
    rest.split_at_checked(u64::from_le_bytes(*length).try_into().ok()?)
}
