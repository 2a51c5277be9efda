//! A job as one SQLite file, in WAL mode.

use std::ffi::OsString;
use std::fs::{self, File, TryLockError};
use std::io::{self, ErrorKind};
use std::path::{Path, PathBuf};
use std::time::Duration;

use llmol_vm::Json;
use lz4_flex::block::{compress_prepend_size, decompress};
use rusqlite::config::DbConfig;
use rusqlite::types::ValueRef;
use rusqlite::{Connection, ErrorCode, OpenFlags, params};

use super::error::{JobError, Result};
use super::format::{FORMAT_VERSION, checksum};
use super::store::{Change, Entry, JobStatus, Letter, Store};

const APPLICATION_ID: i32 = i32::from_be_bytes(*b"LLMJ");

const SCHEMA: &str = "
    CREATE TABLE journal (number INTEGER PRIMARY KEY, checksum INTEGER NOT NULL, records TEXT NOT NULL);
    CREATE TABLE snapshot (part INTEGER PRIMARY KEY, bytes BLOB NOT NULL);
    CREATE TABLE inbox (id INTEGER PRIMARY KEY, at INTEGER NOT NULL, value TEXT NOT NULL, checksum INTEGER NOT NULL);
    CREATE TABLE state (status TEXT NOT NULL, entries INTEGER NOT NULL, needs_wal INTEGER NOT NULL);
    INSERT INTO state VALUES ('running', 0, 0);";

/// Each step writes a page to the log, so a small one is quicker. Long results want large ones.
const PAGE_BYTES: usize = 2048;

/// The log is folded into the file when it is about this long. From then on it is overwritten, which syncs faster than
/// a file that grows.
const LOG_PAGES: usize = 500;

/// Or after this many syncs, so that a job of many writes soon has a log that no longer grows.
const LOG_SYNCS: usize = 128;

/// But not after fewer commits than this, so that a short job with long results writes them only once.
const LOG_COMMITS: usize = 8;

/// SQLite copies a value whole, and takes none above a gigabyte.
const SNAPSHOT_PART_BYTES: usize = 1 << 20;

/// An entry of this length is compressed, which is quicker than writing it out in full.
const PACKED_BYTES: usize = 64 << 10;

/// LZ4 shrinks nothing by more than this.
const MAX_PACKING: usize = 255;

/// A look at a job takes its lock for an instant, and so does not make it busy.
const LOCK_ATTEMPTS: u32 = 20;

pub(super) struct Sqlite {
    db: Connection,
    path: PathBuf,
    /// A lock on the `-wal` file, which lasts as long as `db` is open. It is not on the job itself, because closing a
    /// second descriptor of that would drop SQLite's own locks.
    hold: Option<File>,
    /// Nothing until the file says that it needs its log.
    log: Option<LogSize>,
    is_reading: bool,
}

#[derive(Default)]
struct LogSize {
    pages: usize,
    commits: usize,
    syncs: usize,
}

impl Sqlite {
    /// Has `fill` write a new job beside `path`, and only then gives it that name, so that no job is ever half made.
    pub fn create(path: &Path, fill: impl FnOnce(Box<dyn Store>) -> Result<()>) -> Result<Sqlite> {
        let folder = path.parent().filter(|folder| !folder.as_os_str().is_empty()).unwrap_or(Path::new("."));
        let turn = File::open(folder)?;
        turn.lock()?;
        if path.symlink_metadata().is_ok_and(|file| !file.is_file() || file.len() > 0) {
            return Err(JobError::Exists);
        }
        let draft = tempfile::Builder::new().prefix(".llmol-").tempfile_in(folder)?.into_temp_path();
        let store = Sqlite::connect(&draft)?;
        store.db.execute_batch(&format!(
            "PRAGMA page_size = {PAGE_BYTES}; PRAGMA journal_mode = MEMORY; PRAGMA synchronous = OFF; BEGIN; {SCHEMA}
             PRAGMA application_id = {APPLICATION_ID}; PRAGMA user_version = {FORMAT_VERSION}; COMMIT;"
        ))?;
        fill(Box::new(Sqlite { log: Some(LogSize::default()), ..store }))?;
        Sqlite::connect(&draft)?.db.execute_batch("PRAGMA synchronous = OFF; PRAGMA journal_mode = WAL")?;
        File::open(&draft)?.sync_all()?;
        // The log of a job that was deleted would be taken for this one's.
        remove_companions(path)?;
        draft.persist(path).map_err(io::Error::from)?;
        turn.sync_all()?;
        Sqlite::hold(path)
    }

    /// Opens a job for the one run that may write its journal.
    pub fn hold(path: &Path) -> Result<Sqlite> {
        let mut store = Sqlite::open(path)?;
        let log = File::open(companion(&store.path, "-wal"))?;
        for _ in 0..LOCK_ATTEMPTS {
            match log.try_lock() {
                Ok(()) => {
                    store.db.execute_batch("PRAGMA synchronous = NORMAL")?;
                    store.hold = Some(log);
                    return Ok(store);
                }
                Err(TryLockError::WouldBlock) => std::thread::sleep(Duration::from_millis(5)),
                Err(TryLockError::Error(why)) => return Err(why.into()),
            }
        }
        Err(JobError::Busy)
    }

    /// Opens a job to read it as it is now, whatever its holder goes on to write.
    pub fn view(path: &Path) -> Result<Sqlite> {
        let store = Sqlite::open(path)?;
        store.db.execute_batch("BEGIN")?;
        Ok(store)
    }

    fn connect(path: &Path) -> Result<Sqlite> {
        let path = path.canonicalize().map_err(|why| JobError::Unreadable(why.to_string()))?;
        if !path.is_file() {
            return Err(JobError::Foreign);
        }
        let db =
            Connection::open_with_flags(&path, OpenFlags::SQLITE_OPEN_READ_WRITE | OpenFlags::SQLITE_OPEN_NO_MUTEX)
                .map_err(|why| JobError::Unreadable(why.to_string()))?;
        Ok(Sqlite { db, path, hold: None, log: None, is_reading: false })
    }

    fn open(path: &Path) -> Result<Sqlite> {
        let store = Sqlite::connect(path)?;
        if store.path.metadata()?.len() == 0 {
            return Err(JobError::Foreign);
        }
        let had_log = companion(&store.path, "-wal").metadata().is_ok_and(|log| log.len() > 0);
        store.keep_log(had_log)?;
        // A job may come from anywhere, and its schema could carry triggers and views.
        store.db.set_db_config(DbConfig::SQLITE_DBCONFIG_ENABLE_TRIGGER, false)?;
        store.db.set_db_config(DbConfig::SQLITE_DBCONFIG_ENABLE_VIEW, false)?;
        let pragma = |name| store.db.pragma_query_value(None, name, |row| row.get::<_, i32>(0));
        match (pragma("application_id")?, pragma("user_version")? as u32) {
            (APPLICATION_ID, FORMAT_VERSION) => {}
            (APPLICATION_ID, version @ 1..) => return Err(JobError::Newer(version)),
            _ => return Err(JobError::Foreign),
        }
        store.db.execute_batch("PRAGMA wal_autocheckpoint = 0; PRAGMA fullfsync = ON; PRAGMA cell_size_check = ON")?;
        let state = "SELECT needs_wal, entries <= (SELECT max(number) FROM journal) FROM state";
        let (needs_log, is_whole): (bool, bool) = store.db.query_row(state, [], |row| row.try_into())?;
        let page_bytes = pragma("page_size")? as u64;
        // SQLite would read the missing end of the last page as zeros.
        if !is_whole || (!had_log && store.path.metadata()?.len() % page_bytes != 0) {
            return Err(JobError::Damaged("its end is missing".to_owned()));
        }
        if needs_log && !had_log { Err(JobError::LostLog) } else { Ok(store) }
    }

    /// Whether closing leaves the file and its log as they are.
    fn keep_log(&self, keep: bool) -> Result<()> {
        Ok(self.db.set_db_config(DbConfig::SQLITE_DBCONFIG_NO_CKPT_ON_CLOSE, keep).map(drop)?)
    }

    pub fn status(&self) -> Result<JobStatus> {
        let name: String = self.db.query_row("SELECT status FROM state", [], |row| row.get(0))?;
        let status = serde_json::from_value(name.into()).map_err(|why| JobError::Damaged(why.to_string()))?;
        Ok(match (File::open(companion(&self.path, "-wal"))?.try_lock_shared(), status) {
            (Err(TryLockError::WouldBlock), _) => JobStatus::Running,
            (_, JobStatus::Running) => JobStatus::Interrupted,
            (_, status) => status,
        })
    }

    /// Gives false if the inbox has a letter with that id already.
    pub fn post(path: &Path, Letter { id, at, value }: &Letter) -> Result<bool> {
        let store = Sqlite::open(path)?;
        store.db.execute_batch("PRAGMA synchronous = FULL")?;
        let row = params![*id as i64, *at as i64, value.text(), letter_checksum(*id, value.text())];
        Ok(store.db.execute("INSERT OR IGNORE INTO inbox VALUES (?, ?, ?, ?)", row)? == 1)
    }

    /// Deletes a job that no run holds, if `wanted` agrees once that is certain.
    pub fn remove(path: &Path, wanted: impl FnOnce(&str) -> bool) -> Result<bool> {
        let mut store = Sqlite::hold(path)?;
        let status: String = store.db.query_row("SELECT status FROM state", [], |row| row.get(0))?;
        if wanted(&status) { store.delete().map(|()| true) } else { Ok(false) }
    }

    /// Moves the log into the file, and leaves the file alone saying that it needs its log. A copy without the log
    /// would otherwise be a sound job that has forgotten its latest writes.
    fn fold_log(&mut self) -> Result<()> {
        self.log = Some(LogSize::default());
        self.keep_log(true)?;
        let fold = "UPDATE state SET needs_wal = 1; PRAGMA wal_checkpoint(PASSIVE); UPDATE state SET needs_wal = 0";
        Ok(self.db.execute_batch(fold)?)
    }

    /// A query that is left unfinished spares each commit four of its six calls for locks. But this connection then sees
    /// no other's commit, and cannot write after one or fold the log.
    fn keep_reading(&mut self, keep: bool) -> Result<()> {
        if std::mem::replace(&mut self.is_reading, keep) != keep {
            let mut query = self.db.prepare_cached("SELECT needs_wal FROM state")?;
            let mut rows = query.raw_query();
            if keep {
                rows.next()?;
                std::mem::forget(rows);
            }
        }
        Ok(())
    }

    fn apply(&self, Change { entries, snapshot, opened, status, .. }: &Change<'_>) -> rusqlite::Result<()> {
        if entries.first().is_some_and(|entry| entry.number == 1) {
            self.db.execute_batch("DELETE FROM journal; DELETE FROM snapshot; UPDATE state SET entries = 0")?;
        }
        for &Entry { number, checksum, text } in *entries {
            let (insert, records) = match text.len() {
                PACKED_BYTES.. => ("INSERT INTO journal VALUES (?, ?, ?)", &compress_prepend_size(text)[..]),
                _ => ("INSERT INTO journal VALUES (?, ?, CAST(? AS TEXT))", text),
            };
            self.db.prepare_cached(insert)?.execute(params![number as i64, checksum, records])?;
        }
        if let Some(snapshot) = snapshot {
            self.db.execute("DELETE FROM snapshot", [])?;
            for part in snapshot.chunks(SNAPSHOT_PART_BYTES).map(compress_prepend_size) {
                self.db.prepare_cached("INSERT INTO snapshot (bytes) VALUES (?)")?.execute([part])?;
            }
        }
        for &id in *opened {
            self.db.prepare_cached("DELETE FROM inbox WHERE id = ?")?.execute([id as i64])?;
        }
        if let Some(status) = status {
            let update = "UPDATE state SET status = ?, entries = (SELECT max(number) FROM journal)";
            self.db.execute(update, [serde_json::json!(status).as_str()])?;
        }
        Ok(())
    }
}

impl Store for Sqlite {
    fn entries(&mut self, first: u64, visit: &mut dyn FnMut(Entry<'_>) -> Result<bool>) -> Result<()> {
        let select = "SELECT number, checksum, records FROM journal WHERE number >= ? ORDER BY number";
        let mut select = self.db.prepare_cached(select)?;
        let mut rows = select.query([first as i64])?;
        while let Some(row) = rows.next()? {
            // What cannot be read fails its checksum.
            let text: &[u8] = match row.get_ref(2)? {
                ValueRef::Text(text) => text,
                packed => &unpack(packed),
            };
            if !visit(Entry { number: row.get::<_, i64>(0)? as u64, checksum: row.get(1)?, text })? {
                break;
            }
        }
        Ok(())
    }

    fn snapshot(&mut self) -> Result<Vec<u8>> {
        let mut select = self.db.prepare("SELECT bytes FROM snapshot ORDER BY part")?;
        let (mut rows, mut bytes) = (select.query([])?, Vec::new());
        while let Some(row) = rows.next()? {
            bytes.extend(unpack(row.get_ref(0)?));
        }
        Ok(bytes)
    }

    fn inbox(&mut self) -> Result<Vec<Letter>> {
        self.keep_reading(false)?;
        let mut select = self.db.prepare_cached("SELECT id, at, value, checksum FROM inbox ORDER BY at, id")?;
        let letters = select.query_and_then([], |row| {
            let (id, at, text, sum): (i64, i64, String, u32) = row.try_into()?;
            let value = Json::parse(&text).ok().filter(|_| sum == letter_checksum(id as u64, &text));
            let value =
                value.ok_or_else(|| JobError::Damaged(format!("the answer to {id} in its inbox is altered")))?;
            Ok(Letter { id: id as u64, at: at as u64, value })
        })?;
        letters.collect()
    }

    fn commit(&mut self, change: Change<'_>) -> Result<()> {
        if self
            .log
            .as_ref()
            .is_none_or(|log| log.commits >= LOG_COMMITS && (log.pages >= LOG_PAGES || log.syncs >= LOG_SYNCS))
        {
            self.keep_reading(false)?;
            self.fold_log()?;
        }
        // The common change is one insert, which is a transaction by itself.
        if let Change { entries: [Entry { number: 2.., .. }], snapshot: None, opened: [], status: None, .. } = change {
            self.keep_reading(true)?;
            match self.apply(&change) {
                // An answer has been left meanwhile.
                Err(why) if why.sqlite_error_code() == Some(ErrorCode::DatabaseBusy) => {
                    self.keep_reading(false)?;
                    self.apply(&change)?;
                }
                applied => applied?,
            }
        } else {
            self.keep_reading(false)?;
            let transaction = rusqlite::Transaction::new_unchecked(&self.db, rusqlite::TransactionBehavior::Immediate)?;
            self.apply(&change)?;
            transaction.commit()?;
        }
        // This is what `synchronous = FULL` adds to a commit, less the file's times.
        self.hold.iter().filter(|_| change.sync).try_for_each(File::sync_data)?;
        let bytes = change.entries.iter().map(|entry| entry.text.len()).sum::<usize>();
        let log = self.log.get_or_insert_default();
        log.pages += 1 + (bytes + change.snapshot.map_or(0, <[u8]>::len)) / PAGE_BYTES;
        (log.commits, log.syncs) = (log.commits + 1, log.syncs + usize::from(change.sync));
        if change.status.is_some_and(|status| status != JobStatus::Running) {
            self.keep_log(false)?;
            self.log = None;
        }
        Ok(())
    }

    fn delete(&mut self) -> Result<()> {
        self.keep_log(true)?;
        fs::remove_file(&self.path)?;
        Ok(remove_companions(&self.path)?)
    }
}

/// Empty if it is damaged.
fn unpack(packed: ValueRef<'_>) -> Vec<u8> {
    let unpacked = packed.as_blob().unwrap_or_default().split_first_chunk().and_then(|(length, block)| {
        let length = Some(u32::from_le_bytes(*length) as usize).filter(|length| length / MAX_PACKING <= block.len())?;
        decompress(block, length).ok()
    });
    unpacked.unwrap_or_default()
}

fn letter_checksum(id: u64, value: &str) -> u32 {
    checksum(0, format!("{id}={value}").as_bytes())
}

fn companion(path: &Path, suffix: &str) -> PathBuf {
    OsString::from_iter([path.as_os_str(), suffix.as_ref()]).into()
}

fn remove_companions(path: &Path) -> io::Result<()> {
    ["-wal", "-shm"].into_iter().try_for_each(|suffix| match fs::remove_file(companion(path, suffix)) {
        Err(why) if why.kind() != ErrorKind::NotFound => Err(why),
        _ => Ok(()),
    })
}

impl From<io::Error> for JobError {
    fn from(why: io::Error) -> JobError {
        JobError::Storage(why.to_string())
    }
}

impl From<rusqlite::Error> for JobError {
    fn from(why: rusqlite::Error) -> JobError {
        match why.sqlite_error_code() {
            Some(ErrorCode::NotADatabase) => JobError::Foreign,
            Some(ErrorCode::DatabaseBusy) => JobError::Busy,
            // What is left is a table, row or column that is not as it was written.
            Some(ErrorCode::DatabaseCorrupt | ErrorCode::Unknown) | None => JobError::Damaged(why.to_string()),
            Some(_) => JobError::Storage(why.to_string()),
        }
    }
}
