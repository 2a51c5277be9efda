//! Who has which hole of a program. The record holds only digests of tokens, so reading it confers nothing.

use std::fs::{self, File};
use std::io::{self, ErrorKind};
use std::path::{Path, PathBuf};
use std::time::{Duration, SystemTime};

use serde::{Deserialize, Serialize};

use super::{Reason, Refusal, Result, Terms, replace, unreadable, unwritable};
use crate::Json;
use crate::encoding::sha256_hex;

const LONGEST: Duration = Duration::from_secs(365 * 24 * 3600);

/// A checkout, as anyone may see it.
#[derive(Clone, Debug, Serialize)]
pub struct Holder {
    pub hole: String,
    /// RFC 3339.
    pub expires: String,
    /// The tokens that have not been used.
    pub tokens: usize,
    /// The rival fills so far.
    pub fills: usize,
}

#[derive(Clone, Serialize, Deserialize)]
pub(super) struct Lease {
    /// Its full name.
    pub hole: String,
    name: String,
    expires: SystemTime,
    digests: Vec<String>,
    /// Its fills are collected, not written.
    pub is_contest: bool,
    pub fills: Vec<Json>,
}

impl Lease {
    /// With its tokens, of which there is at least one.
    pub fn new(hole: String, name: String, terms: Terms) -> (Lease, Vec<String>) {
        let tokens =
            Vec::from_iter((0..terms.rivals.unwrap_or(1).max(1)).map(|_| format!("{:032x}", rand::random::<u128>())));
        let (expires, digests) =
            (SystemTime::now() + terms.lasts.min(LONGEST), tokens.iter().map(|it| sha256_hex(it)).collect());
        (Lease { hole, name, expires, digests, is_contest: terms.rivals.is_some(), fills: Vec::new() }, tokens)
    }

    pub fn holder(&self) -> Holder {
        let expires = humantime::format_rfc3339_seconds(self.expires).to_string();
        Holder { hole: self.name.clone(), expires, tokens: self.digests.len(), fills: self.fills.len() }
    }

    /// Uses up a token, and gives the fill's position.
    pub fn collect(&mut self, token: &str, fill: Json) -> usize {
        self.digests.retain(|other| *other != sha256_hex(token));
        self.fills.push(fill);
        self.fills.len() - 1
    }
}

/// The leases of one program. Nobody else reads or changes them, or patches the program, until this is dropped.
pub(super) struct Leases {
    pub all: Vec<Lease>,
    program: PathBuf,
    record: PathBuf,
    /// The folder is what is locked, since both files are replaced when they change.
    _lock: File,
}

impl Leases {
    pub fn lock(program: &Path) -> Result<Leases> {
        let folder = program.parent().unwrap_or(program);
        let lock = File::open(folder).and_then(|it| it.lock().map(|()| it)).map_err(unreadable(folder))?;
        let record = folder.join(format!(".{}.checkouts", program.file_name().unwrap_or_default().display()));
        let damaged = |why| io::Error::other(format!("{why}; deleting it ends every checkout"));
        let mut all: Vec<Lease> = match fs::read(&record) {
            Err(why) if why.kind() == ErrorKind::NotFound => Vec::new(),
            read => {
                read.and_then(|bytes| serde_json::from_slice(&bytes).map_err(damaged)).map_err(unreadable(&record))?
            }
        };
        // Collected fills outlast their tokens.
        all.iter_mut().filter(|lease| lease.expires <= SystemTime::now()).for_each(|lease| lease.digests.clear());
        all.retain(|lease| !lease.digests.is_empty() || !lease.fills.is_empty());
        Ok(Leases { all, program: program.to_owned(), record, _lock: lock })
    }

    pub fn position_of(&self, token: &str) -> Result<usize> {
        let message = "No checkout of this file has that token: it has expired, been used or been released.";
        let wanted = sha256_hex(token);
        let found = self.all.iter().position(|lease| lease.digests.contains(&wanted));
        found.ok_or_else(|| Refusal::new(Reason::UnknownCheckout, message))
    }

    pub fn end(&mut self, at: usize) -> Result<Holder> {
        let ended = self.all.remove(at);
        self.save().map(|()| ended.holder())
    }

    pub fn save(&self) -> Result<()> {
        let text = serde_json::to_string(&self.all).expect("leases are plain JSON");
        let saved = if self.all.is_empty() {
            fs::remove_file(&self.record)
        } else {
            replace(&self.record, &text, &self.program)
        };
        saved.map_err(unwritable(&self.record))
    }
}
