//! A batch on disk.
//!
//! ```text
//! origin.job       a job that never runs: the program, and the rules that stay with it
//! results          a header, then a record for each line so far, in order
//! 17-9f3a21bc.job  the job of line 17, whose text has this checksum
//! status           how the batch ended, if it did
//! ```
//!
//! A line's job is deleted only once its record is synced, so one of the two always says what the line has done.

use std::collections::BTreeMap;
use std::fs::{self, DirBuilder, File, TryLockError};
use std::io::{BufRead, BufReader, BufWriter, ErrorKind, Read, Seek, SeekFrom, Take, Write};
use std::os::unix::fs::DirBuilderExt;
use std::path::{Path, PathBuf};

use serde::{Deserialize, Serialize};

use super::{BatchError, Ended};
use crate::job::{FORMAT_VERSION, JobError, JobStatus, Summary};
use crate::{Failed, Json, Outcome, Program};

type Result<T, E = JobError> = std::result::Result<T, E>;

/// This many finished jobs share one sync of the results.
const JOBS_PER_SYNC: usize = 64;

#[derive(Serialize, Deserialize)]
struct Header {
    batch: u32,
    inputs: Option<PathBuf>,
}

#[derive(Serialize, Deserialize)]
struct Record {
    line: u64,
    checksum: u32,
    past: Past,
}

/// What became of a line in an earlier process.
#[derive(Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub(super) enum Past {
    Completed(Json),
    Failed(Failed),
    /// Its job says.
    Kept,
    /// It did nothing that lasts, so it runs again, and may have been mended since.
    Again,
}

pub(super) struct Folder {
    path: PathBuf,
    pub inputs: Option<PathBuf>,
    /// Where the records of earlier processes lie in the results.
    records: (u64, u64),
}

/// The end of the results, and with it the hold on the batch.
pub(super) struct Results {
    folder: PathBuf,
    file: BufWriter<File>,
    has_jobs: bool,
    finished_jobs: Vec<PathBuf>,
}

/// What earlier processes did, for comparing with the lines as they are read again.
pub(super) struct History {
    folder: PathBuf,
    records: Take<BufReader<File>>,
    /// The checksum of each line that has a job.
    jobs: BTreeMap<u64, u32>,
}

pub(super) fn origin(folder: &Path) -> PathBuf {
    folder.join("origin.job")
}

fn job(folder: &Path, line: u64, checksum: u32) -> PathBuf {
    folder.join(format!("{line}-{checksum:08x}.job"))
}

fn job_name(name: &str) -> Option<(u64, u32)> {
    let (line, checksum) = name.strip_suffix(".job")?.split_once('-')?;
    Some((line.parse().ok()?, u32::from_str_radix(checksum, 16).ok()?))
}

fn damaged(why: impl std::fmt::Display) -> JobError {
    JobError::Damaged(format!("its results cannot be read: {why}"))
}

fn lock(folder: &Path) -> Result<File> {
    let file = match File::options().read(true).append(true).open(folder.join("results")) {
        Err(why) if why.kind() == ErrorKind::NotFound => return Err(JobError::Foreign),
        opened => opened?,
    };
    match file.try_lock() {
        Ok(()) => Ok(file),
        Err(TryLockError::WouldBlock) => Err(JobError::Busy),
        Err(TryLockError::Error(why)) => Err(why.into()),
    }
}

impl Folder {
    pub fn create(path: &Path, program: &Program, inputs: Option<&Path>) -> Result<(Folder, Results)> {
        match DirBuilder::new().mode(0o700).create(path) {
            Err(why) if why.kind() == ErrorKind::AlreadyExists => return Err(JobError::Exists),
            made => made?,
        }
        drop(program.start_job(origin(path), &Json::null())?);
        let inputs =
            inputs.and_then(|path| path.canonicalize().ok()).filter(|path| path.is_file() && path.to_str().is_some());
        let header = Json::encode(&Header { batch: FORMAT_VERSION, inputs }).expect("a header is plain JSON");
        let mut results = File::create_new(path.join("results"))?;
        results.write_all(format!("{header}\n").as_bytes())?;
        results.sync_all()?;
        [path, &path.join("..")].into_iter().try_for_each(|folder| File::open(folder)?.sync_all())?;
        Folder::hold(path)
    }

    pub fn hold(path: &Path) -> Result<(Folder, Results)> {
        let file = lock(path)?;
        let (mut reader, mut line) = (BufReader::new(&file), Vec::new());
        let first = reader.read_until(b'\n', &mut line)? as u64;
        let Header { batch, inputs } = serde_json::from_slice(&line).map_err(damaged)?;
        if batch != FORMAT_VERSION {
            return Err(JobError::Newer(batch));
        }
        let mut end = first;
        line.clear();
        while reader.read_until(b'\n', &mut line)? > 0 && line.ends_with(b"\n") {
            end += std::mem::take(&mut line).len() as u64;
        }
        // A record that was cut short had not been synced, so its line still has its job.
        file.set_len(end)?;
        file.sync_data()?;
        let results =
            Results { folder: path.to_owned(), file: BufWriter::new(file), has_jobs: false, finished_jobs: Vec::new() };
        Ok((Folder { path: path.to_owned(), inputs, records: (first, end) }, results))
    }

    pub fn job(&self, line: u64, checksum: u32) -> PathBuf {
        job(&self.path, line, checksum)
    }

    /// The batch counts as unfinished from here on.
    pub fn past(&self) -> Result<History> {
        File::create(self.path.join("status"))?;
        let mut file = File::open(self.path.join("results"))?;
        file.seek(SeekFrom::Start(self.records.0))?;
        let mut jobs = BTreeMap::new();
        for entry in self.path.read_dir()? {
            jobs.extend(entry?.file_name().to_str().and_then(job_name));
        }
        Ok(History {
            folder: self.path.clone(),
            records: BufReader::new(file).take(self.records.1 - self.records.0),
            jobs,
        })
    }
}

impl History {
    /// For the next line that is not blank. Were a line to move or change unnoticed, its writes would be made again.
    pub fn next(&mut self, line: u64, checksum: u32) -> Result<Option<Past>, BatchError> {
        let record = self.record()?;
        let job = self.jobs.first_entry().filter(|job| *job.key() <= line).map(|job| job.remove_entry());
        let differs = |it: &Record| it.line != line || (it.checksum != checksum && !matches!(it.past, Past::Again));
        if record.as_ref().is_some_and(differs) || job.is_some_and(|job| job != (line, checksum)) {
            return Err(BatchError::InputChanged(line));
        }
        let past = record.map(|record| record.past);
        if job.is_some() && matches!(past, Some(Past::Completed(_) | Past::Failed(_))) {
            crate::job::prune(self::job(&self.folder, line, checksum))?;
        }
        Ok(past)
    }

    pub fn expect_end(&mut self) -> Result<(), BatchError> {
        let missing = self.record()?.map(|record| record.line).or(self.jobs.keys().next().copied());
        missing.map_or(Ok(()), |line| Err(BatchError::InputChanged(line)))
    }

    fn record(&mut self) -> Result<Option<Record>> {
        let mut text = Vec::new();
        let is_there = self.records.read_until(b'\n', &mut text)? > 0;
        is_there.then(|| serde_json::from_slice(&text).map_err(damaged)).transpose()
    }
}

impl Results {
    pub fn with_jobs(self, has_jobs: bool) -> Results {
        Results { has_jobs, ..self }
    }

    pub fn add(&mut self, Ended { line, outcome, job: kept, .. }: &Ended, checksum: u32) -> Result<()> {
        let past = match outcome {
            _ if kept.is_some() => Past::Kept,
            Ok(Outcome::Completed(value)) => Past::Completed(value.clone()),
            Ok(Outcome::Failed(failed)) if self.has_jobs => Past::Failed(failed.clone()),
            _ => Past::Again,
        };
        if self.has_jobs && matches!(past, Past::Completed(_) | Past::Failed(_)) {
            self.finished_jobs.push(job(&self.folder, *line, checksum));
        }
        let record = Json::encode(&Record { line: *line, checksum, past }).expect("a record is plain JSON");
        writeln!(self.file, "{record}")?;
        if self.finished_jobs.len() >= JOBS_PER_SYNC { self.sync() } else { Ok(()) }
    }

    pub fn flush(&mut self) -> Result<()> {
        Ok(self.file.flush()?)
    }

    fn sync(&mut self) -> Result<()> {
        self.file.flush()?;
        self.file.get_ref().sync_data()?;
        self.finished_jobs.drain(..).try_for_each(|job| crate::job::prune(job).map(drop))
    }

    pub fn close(mut self, status: Option<JobStatus>) -> Result<()> {
        self.sync()?;
        Ok(fs::write(self.folder.join("status"), serde_json::json!(status).to_string())?)
    }
}

/// A batch in which a line failed has not ended while the job of another can go on.
fn status(folder: &Path) -> JobStatus {
    let written = fs::read(folder.join("status")).ok().and_then(|text| serde_json::from_slice(&text).ok());
    match written {
        Some(JobStatus::Failed) => status_after_failure(folder).unwrap_or(JobStatus::Interrupted),
        written => written.unwrap_or(JobStatus::Interrupted),
    }
}

fn status_after_failure(folder: &Path) -> Result<JobStatus> {
    for entry in folder.read_dir()? {
        let path = entry?.path();
        if path.extension().is_some_and(|extension| extension == "job") && path != origin(folder) {
            match Summary::read(path)?.status {
                JobStatus::Completed | JobStatus::Failed => {}
                status => return Ok(status),
            }
        }
    }
    Ok(JobStatus::Failed)
}

pub(crate) fn summary(folder: &Path) -> Result<Summary> {
    let status = match lock(folder) {
        Err(JobError::Busy) => JobStatus::Running,
        held => held.map(|_| status(folder))?,
    };
    Ok(Summary { job: folder.to_owned(), status, ..Summary::read(origin(folder))? })
}

pub(crate) fn prune(folder: &Path) -> Result<bool> {
    let _held = lock(folder)?;
    let has_ended = matches!(status(folder), JobStatus::Completed | JobStatus::Failed);
    Ok(has_ended && fs::remove_dir_all(folder).map(|()| true)?)
}
