//! `fs`: the files beneath the granted folders.

mod files;
mod listing;
mod place;

use std::io::Write;
use std::sync::Arc;

use llmol_vm::convert;
use serde::Deserialize;
use serde_json::value::RawValue;
use tokio::sync::Semaphore;

use crate::{Call, Effect, Failure, Grants, Json, Need, Provider, Secrets, Signature};
use place::Place;

/// As long as a string can be.
const MAX_FILE_BYTES: usize = 1 << 30;

/// Each call in progress holds a thread and a few open files.
const MAX_AT_ONCE: usize = 16;

const READS: [(&str, &str); 6] = [
    ("read(path: string, encoding?: string) -> string", "A text file; encoding is like windows-1252."),
    ("read_json(path: string) -> any", "A JSON file's value."),
    ("read_jsonl(path: string) -> array", "The value on each line."),
    ("read_csv(path: string, encoding?: string) -> array<map<string>>", "Rows by header; finds the delimiter."),
    ("list(path: string, glob?: string) -> array<string>", "Sorted names, relative to path; ** goes deeper."),
    ("exists(path: string) -> bool", "Whether a file or folder is there."),
];

const WRITES: [(&str, &str); 6] = [
    ("write(path: string, text: string) -> null", "Replaces a file atomically, making its folders."),
    ("append(path: string, text: string) -> null", "Adds to a file's end."),
    ("write_json(path: string, value: any) -> null", "Writes indented JSON."),
    ("write_jsonl(path: string, value: array) -> null", "Writes an item a line."),
    ("write_csv(path: string, value: array<object|array>) -> null", "Writes as csv_stringify does."),
    ("remove(path: string) -> null", "Removes a file or empty folder, if it is there."),
];

pub struct Fs {
    access: Arc<Access>,
    slots: Semaphore,
}

struct Access {
    grants: Arc<Grants>,
    secrets: Arc<Secrets>,
    max_file_bytes: usize,
}

impl Fs {
    pub fn new(grants: Arc<Grants>, secrets: Arc<Secrets>, max_file_bytes: Option<usize>) -> Fs {
        let max_file_bytes = max_file_bytes.unwrap_or(MAX_FILE_BYTES);
        Fs { access: Arc::new(Access { grants, secrets, max_file_bytes }), slots: Semaphore::new(MAX_AT_ONCE) }
    }
}

impl Provider for Fs {
    fn namespace(&self) -> &str {
        "fs"
    }

    fn methods(&self) -> Vec<Signature> {
        let declare = |(declaration, hint)| {
            Signature::new(&format!("fs.{declaration}"), hint).expect("the declaration is well formed")
        };
        let reads = READS.map(declare).map(|read| {
            let fails: &[_] = match read.method() {
                "exists" => &["IoError"],
                "list" => &["NotFound", "IoError"],
                _ => &["NotFound", "IoError", "ParseError", "TooLarge"],
            };
            read.effect(Effect::Read).fails(fails)
        });
        let writes = WRITES.map(declare).map(|write| write.fails(&["IoError"]));
        let writes = writes.map(|write| if write.method() == "append" { write } else { write.idempotent() });
        reads.into_iter().chain(writes).collect()
    }

    fn needs(&self, method: &str) -> Option<Need> {
        let is_read = READS.iter().any(|(declaration, _)| declaration.split('(').next() == Some(method));
        Some(Need::new(if is_read { "fs.read" } else { "fs.write" }).scope("DIR"))
    }

    fn scope(&self, method: &str, path: &str) -> Option<String> {
        let folder = match path.split_once("${") {
            None if method == "list" => path,
            None => path.rsplit_once('/').map_or(".", |(folder, _)| folder),
            Some((known, _)) => known.rsplit_once('/')?.0,
        };
        (!folder.is_empty()).then(|| folder.to_owned())
    }

    async fn call(&self, call: &Call) -> Result<Json, Failure> {
        call.mark_unsent();
        let _slot = self.slots.acquire().await;
        call.mark_sent();
        let (access, call) = (self.access.clone(), Call::new(call.request().clone(), call.run()));
        let work = move || if call.request().write { access.write(&call) } else { access.read(&call) };
        tokio::task::spawn_blocking(work).await.unwrap_or_else(|ended| std::panic::resume_unwind(ended.into_panic()))
    }
}

#[derive(Deserialize)]
struct Args<V> {
    path: String,
    glob: Option<String>,
    encoding: Option<String>,
    #[serde(alias = "text")]
    value: Option<V>,
}

impl Access {
    fn read(&self, call: &Call) -> Result<Json, Failure> {
        let Args::<()> { path, glob, encoding, .. } = call.args()?;
        let place = Place::find(&self.grants, &path, false);
        if call.method() == "exists" {
            return match place.and_then(|place| place.metadata()) {
                Err(failure) if failure.kind != "NotFound" => Err(failure),
                found => call.reply(&found.is_ok()),
            };
        }
        let place = place?;
        let text = || {
            let text = place.read_text(encoding.as_deref(), self.max_file_bytes)?;
            let Some(name) = self.secrets.mistakable_in(&text) else { return Ok(text) };
            let why = "which is too short to tell from other text; use a longer one, or leave out its --secret";
            Err(Failure::new("PermissionDenied", format!("{path} holds the value of {name}, {why}")))
        };
        let not_json = |why| Failure::new("ParseError", format!("{path}: {why}"));
        match call.method() {
            "list" => call.reply(&place.list(glob.as_deref())?),
            "read_json" => Json::from_document(&text()?).map_err(not_json),
            "read_jsonl" => Json::from_lines(text()?).map_err(not_json),
            // A message may quote the start of a cell, in which a secret could no longer be recognised.
            "read_csv" => convert::from_csv(&self.secrets.scrub(&text()?))
                .map_err(|failure| Failure { message: format!("{path}: {}", failure.message), ..failure }),
            _ => call.reply(&text()?),
        }
    }

    fn write(&self, call: &Call) -> Result<Json, Failure> {
        let place = |path: &str| Place::find(&self.grants, path, true);
        let replace = |path: &str, text: &str| place(path)?.replace(|file| file.write_all(text.as_bytes()));
        match call.method() {
            "write_jsonl" => {
                let Args::<Vec<&RawValue>> { path, value, .. } = call.args()?;
                let mut lines = value.iter().flatten().flat_map(|item| [item.get(), "\n"]);
                place(&path)?.replace(|file| lines.try_for_each(|text| file.write_all(text.as_bytes())))?;
            }
            method @ ("write_json" | "write_csv") => {
                let Args::<&RawValue> { path, value, .. } = call.args()?;
                let json = value.map_or("null", RawValue::get);
                let text =
                    if method == "write_csv" { convert::to_csv(json)? } else { convert::to_indented(json)? + "\n" };
                replace(&path, &text)?;
            }
            method => {
                let Args::<String> { path, value, .. } = call.args()?;
                match method {
                    "remove" => place(&path)?.remove()?,
                    "append" => place(&path)?.append(&value.unwrap_or_default())?,
                    _ => replace(&path, &value.unwrap_or_default())?,
                }
            }
        }
        Ok(Json::null())
    }
}
