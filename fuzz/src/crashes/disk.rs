//! A job's storage, which can fail at any step and forget all that was not synced.

use std::sync::{Arc, Mutex, MutexGuard, PoisonError};

use fastrand::Rng;
use llmol::job::JobError;
use llmol::job::core::{Change, Entry, Letter, Store};

#[derive(Clone, Default)]
pub struct Disk(Arc<Mutex<Platter>>);

#[derive(Default)]
pub struct Platter {
    pub now: Image,
    /// What a loss of power may go back to: each state since the last sync.
    unsynced: Vec<Image>,
    /// Half steps until the process dies: a commit has one before it takes effect and one after.
    pub fuse: Option<u32>,
    pub ignores_sync: bool,
}

#[derive(Clone, Default)]
pub struct Image {
    pub entries: Vec<(u32, Arc<[u8]>)>,
    pub snapshot: Arc<[u8]>,
    inbox: Vec<Letter>,
}

impl Disk {
    pub fn platter(&self) -> MutexGuard<'_, Platter> {
        self.0.lock().unwrap_or_else(PoisonError::into_inner)
    }

    pub fn store(&self) -> Box<dyn Store> {
        Box::new(self.clone())
    }
}

impl Platter {
    pub fn sync(&mut self) {
        self.unsynced.clear();
    }

    pub fn post(&mut self, letter: Letter) {
        self.now.inbox.push(letter);
        self.sync();
    }

    pub fn lose_power(&mut self, rng: &mut Rng) {
        if let Some(earlier) = self.unsynced.get(rng.usize(..=self.unsynced.len())) {
            self.now = earlier.clone();
        }
        self.sync();
    }

    fn burn(&mut self) -> Result<(), JobError> {
        match &mut self.fuse {
            Some(0) => return Err(JobError::Storage("crash".to_owned())),
            Some(left) => *left -= 1,
            None => {}
        }
        Ok(())
    }
}

impl Store for Disk {
    fn entries(
        &mut self,
        first: u64,
        visit: &mut dyn FnMut(Entry<'_>) -> Result<bool, JobError>,
    ) -> Result<(), JobError> {
        let entries = self.platter().now.entries.clone();
        for (number, (checksum, text)) in (1..).zip(entries).skip_while(|&(number, _)| number < first) {
            if !visit(Entry { number, checksum, text: &text })? {
                break;
            }
        }
        Ok(())
    }

    fn snapshot(&mut self) -> Result<Vec<u8>, JobError> {
        Ok(self.platter().now.snapshot.to_vec())
    }

    fn inbox(&mut self) -> Result<Vec<Letter>, JobError> {
        Ok(self.platter().now.inbox.clone())
    }

    fn commit(&mut self, Change { entries, snapshot, opened, sync, .. }: Change<'_>) -> Result<(), JobError> {
        let platter = &mut *self.platter();
        platter.burn()?;
        platter.unsynced.push(platter.now.clone());
        let now = &mut platter.now;
        if entries.first().is_some_and(|entry| entry.number == 1) {
            (now.entries, now.snapshot) = Default::default();
        }
        now.entries.extend(entries.iter().map(|entry| (entry.checksum, entry.text.into())));
        now.snapshot = snapshot.map_or(now.snapshot.clone(), Arc::from);
        now.inbox.retain(|letter| !opened.contains(&letter.id));
        platter.burn()?;
        if sync && !platter.ignores_sync {
            platter.sync();
        }
        Ok(())
    }
}
