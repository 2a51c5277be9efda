//! Records on their way into a store, and out of it.

use std::ops::Range;

use llmol_vm::Json;

use super::error::{JobError, Result};
use super::format::{Header, Line, Record, checksum};
use super::store::{Change, Entry, JobStatus, Store};

/// Records that wait for one commit are split into entries of about this size.
const ENTRY_BYTES: usize = 1 << 20;

const BACKLOG_ENTRIES: usize = 8;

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

/// An entry that waits for a commit.
enum Piece {
    Own(Vec<u8>),
    /// Of a long value, which is neither copied nor parsed on its way to the store.
    Part(Json, Range<usize>),
}

impl Piece {
    fn text(&self) -> &[u8] {
        match self {
            Piece::Own(text) => text,
            Piece::Part(json, range) => &json.text().as_bytes()[range.clone()],
        }
    }
}

pub(super) struct Journal {
    pub store: Box<dyn Store>,
    stored: Mark,
    /// What follows `stored`: whole entries, and then the one that is being written.
    full: Vec<Piece>,
    lines: Vec<u8>,
    pub opened: Vec<u64>,
    status: Option<JobStatus>,
}

impl Journal {
    /// A journal that takes the place of the stored one at its first commit.
    pub fn anew(store: Box<dyn Store>, header: &Header) -> Journal {
        let full = vec![Piece::Own(serde_json::to_vec(header).expect("a header is plain JSON"))];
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
        let mut begun = String::new();
        let mut read = |text: &[u8]| {
            for line in str::from_utf8(text).map_err(unreadable)?.split_inclusive('\n') {
                begun.push_str(line);
                if line.ends_with('\n') {
                    visit(serde_json::from_str(&begun).map_err(unreadable)?)?;
                    begun.clear();
                }
            }
            Ok(())
        };
        self.store.entries(after + 1, &mut |entry| read(entry.text).map(|()| true))?;
        uncommitted(&self.full, &self.lines).try_for_each(read)?;
        if begun.is_empty() { Ok(()) } else { Err(unreadable("its end is missing")) }
    }

    pub fn write(&mut self, record: Line<'_>) {
        match record.hollowed(ENTRY_BYTES) {
            Some((hollow, json)) => self.write_around(&hollow, &json),
            None => serde_json::to_writer(&mut self.lines, &record).expect("a record is plain JSON"),
        }
        self.lines.push(b'\n');
        if self.lines.len() >= ENTRY_BYTES {
            self.full.push(Piece::Own(std::mem::take(&mut self.lines)));
        }
    }

    fn write_around(&mut self, hollow: &Record, json: &Json) {
        let hollow = serde_json::to_string(hollow).expect("a record is plain JSON");
        let (before, after) = hollow.rsplit_once("null").expect("it has been hollowed");
        self.lines.extend(before.as_bytes());
        self.full.push(Piece::Own(std::mem::replace(&mut self.lines, after.into())));
        let mut start = 0;
        while start < json.text().len() {
            let end = json.text().floor_char_boundary(start + ENTRY_BYTES);
            self.full.push(Piece::Part(json.clone(), start..end));
            start = end;
        }
    }

    /// Whether the next commit is long enough to be worth a thread.
    pub fn has_backlog(&self) -> bool {
        self.full.len() >= BACKLOG_ENTRIES
    }

    /// Where the journal will end after the next commit.
    pub fn end(&self) -> Mark {
        uncommitted(&self.full, &self.lines).fold(self.stored, Mark::after)
    }

    pub fn commit(&mut self, status: JobStatus, snapshot: Option<&[u8]>, sync: bool) -> Result<()> {
        let status = (self.status != Some(status)).then_some(status);
        let (mut entries, mut end) = (Vec::new(), self.stored);
        for text in uncommitted(&self.full, &self.lines) {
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

fn uncommitted<'a>(full: &'a [Piece], lines: &'a [u8]) -> impl Iterator<Item = &'a [u8]> {
    full.iter().map(Piece::text).chain([lines]).filter(|text| !text.is_empty())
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
