//! Records on their way into a store, and out of it.

use super::error::{JobError, Result};
use super::format::{Header, Line, Record, checksum};
use super::store::{Change, Entry, JobStatus, Store};

/// Records that wait for one commit are split into entries of about this size.
const ENTRY_BYTES: usize = 1 << 20;

/// The last entry of a journal.
#[derive(Clone, Copy, Default, PartialEq, Eq, serde::Serialize, serde::Deserialize)]
pub(super) struct Mark {
    pub number: u64,
    checksum: u32,
}

impl Mark {
    fn after(self, text: &[u8]) -> Mark {
        Mark { number: self.number + 1, checksum: checksum(self.checksum, text) }
    }
}

pub(super) struct Journal {
    pub store: Box<dyn Store>,
    stored: Mark,
    /// What follows `stored`: whole entries, and then the one that is being written.
    full: Vec<Vec<u8>>,
    lines: Vec<u8>,
    pub opened: Vec<u64>,
    status: Option<JobStatus>,
}

impl Journal {
    /// A journal that takes the place of the stored one at its first commit.
    pub fn anew(store: Box<dyn Store>, header: &Header) -> Journal {
        let full = vec![serde_json::to_vec(header).expect("a header is plain JSON")];
        Journal { store, stored: Mark::default(), full, lines: Vec::new(), opened: Vec::new(), status: None }
    }

    /// Checks every entry, since a snapshot would hide damage until the day that it cannot be used.
    pub fn open(mut store: Box<dyn Store>) -> Result<(Journal, Header)> {
        let (mut stored, header) = (Mark::default(), read_header(&mut *store)?);
        store.entries(1, &mut |entry| follow(&mut stored, entry).map(|()| true))?;
        Ok((Journal { store, stored, full: Vec::new(), lines: Vec::new(), opened: Vec::new(), status: None }, header))
    }

    pub fn length(&self) -> u64 {
        self.stored.number
    }

    /// Whether the stored journal passes through this mark.
    pub fn holds(&mut self, mark: Mark) -> Result<bool> {
        let mut found = None;
        self.store.entries(mark.number, &mut |Entry { number, checksum, .. }| {
            found = Some(Mark { number, checksum });
            Ok(false)
        })?;
        Ok(found == Some(mark))
    }

    /// Visits the records after entry number `after`, also those that are not committed yet.
    pub fn read(&mut self, after: u64, mut visit: impl FnMut(Record) -> Result<()>) -> Result<()> {
        let mut read = |text: &[u8]| {
            let text = str::from_utf8(text).map_err(unreadable)?;
            text.lines().try_for_each(|line| visit(serde_json::from_str(line).map_err(unreadable)?))
        };
        self.store.entries(after + 1, &mut |entry| read(entry.text).map(|()| true))?;
        self.full.iter().chain([&self.lines]).try_for_each(|text| read(text))
    }

    pub fn write(&mut self, record: Line<'_>) {
        serde_json::to_writer(&mut self.lines, &record).expect("a record is plain JSON");
        self.lines.push(b'\n');
        if self.lines.len() >= ENTRY_BYTES {
            self.full.push(std::mem::take(&mut self.lines));
        }
    }

    /// Where the journal will end after the next commit.
    pub fn end(&self) -> Mark {
        self.full
            .iter()
            .chain([&self.lines])
            .filter(|text| !text.is_empty())
            .fold(self.stored, |at, text| at.after(text))
    }

    pub fn commit(&mut self, status: JobStatus, snapshot: Option<&[u8]>, sync: bool) -> Result<()> {
        let status = Some(status).filter(|_| self.status != Some(status));
        let (mut entries, mut end) = (Vec::new(), self.stored);
        for text in self.full.iter().chain([&self.lines]).filter(|text| !text.is_empty()) {
            end = end.after(text);
            entries.push(Entry { number: end.number, checksum: end.checksum, text });
        }
        if entries.is_empty() && self.opened.is_empty() && snapshot.is_none() && status.is_none() {
            return Ok(());
        }
        self.store.commit(Change { entries: &entries, snapshot, opened: &self.opened, status, sync })?;
        (self.stored, self.status) = (end, status.or(self.status));
        self.full.clear();
        self.lines.clear();
        self.opened.clear();
        Ok(())
    }
}

pub(super) fn read_header(store: &mut dyn Store) -> Result<Header> {
    let mut header = None;
    store.entries(1, &mut |entry| {
        follow(&mut Mark::default(), entry)?;
        header = Some(serde_json::from_slice::<Header>(entry.text).map_err(unreadable)?);
        Ok(false)
    })?;
    header.filter(|header| !header.files.is_empty()).ok_or_else(|| JobError::Damaged("it has no program".to_owned()))
}

fn follow(mark: &mut Mark, Entry { number, checksum, text }: Entry<'_>) -> Result<()> {
    *mark = mark.after(text);
    if *mark != (Mark { number, checksum }) {
        return Err(JobError::Damaged(format!("entry {} of its journal is missing or altered", mark.number)));
    }
    Ok(())
}

fn unreadable(why: impl std::fmt::Display) -> JobError {
    JobError::Damaged(format!("a record cannot be read: {why}"))
}
