//! The commands that look at jobs without holding them: `answer`, `replay`, `inspect` and `jobs`.

use std::fmt::Write;
use std::io::ErrorKind;
use std::path::{Path, PathBuf};
use std::time::{Duration, SystemTime};

use llmol::job::{self, EffectView, Inspection, JobError, JobStatus, Summary};
use llmol::{Config, Engine, FrameView, Json, RequestId};

use serde_json::json;

use super::events::EventPrinter;
use super::job::{fault, stop};
use super::run;
use super::status::{self, JobFacts, wait_table};
use crate::args::LimitArgs;
use crate::console::{Console, table, table_or, word};
use crate::problem::{Exit, Fault};
use crate::state::state_folder;

/// What a person is shown of a long journal, and of a long value.
const LAST_EFFECTS: usize = 40;
const CELL_CHARS: usize = 80;

fn engine(limits: &LimitArgs) -> Result<Engine, Fault> {
    Ok(run::limited_engine(&Config::default(), limits)?.build())
}

pub fn answer(
    path: &Path,
    (id, value): (RequestId, Json),
    limits: &LimitArgs,
    console: &mut Console,
) -> Result<(), Fault> {
    engine(limits)?.answer(path, id, value).map_err(|error| fault(error, path))?;
    let said = json!({ "status": "answered", "job": path.to_string_lossy(), "id": id.to_string() });
    console.say(&said, || format!("The answer to {id} is in the job's inbox."));
    Ok(())
}

pub fn replay(path: &Path, limits: &LimitArgs, console: &mut Console) -> Result<Exit, Fault> {
    let replayed = engine(limits)?.replay(path, EventPrinter::new(console));
    match replayed {
        Ok((outcome, program)) => {
            Ok(status::conclude_job(&outcome, program.report(), &JobFacts::new(path, None), console))
        }
        Err(error @ JobError::Diverged { .. }) => stop(error, path, console).map(|_| Exit::Failed),
        Err(error) => stop(error, path, console),
    }
}

pub fn inspect(path: &Path, limits: &LimitArgs, console: &mut Console) -> Result<(), Fault> {
    let inspection = engine(limits)?.inspect(path).map_err(|error| fault(error, path))?;
    console.say(&inspection, || describe(&inspection).expect("a String takes every write"));
    Ok(())
}

fn describe(inspection: &Inspection) -> Result<String, std::fmt::Error> {
    let Inspection { summary, input, approve, fibers, effects, waiting, value, error } = inspection;
    let mut text = format!("{} is {}.\n", summary.job.display(), word(&summary.status));
    let facts = [
        Some(format!("program\t{}", summary.program)),
        (summary.generation > 1).then(|| format!("generation\t{}", summary.generation)),
        (!input.is_null()).then(|| format!("input\t{}", cell(input))),
        (!approve.is_empty()).then(|| format!("approve\t{}", approve.join(", "))),
        value.as_ref().map(|value| format!("value\t{}", cell(value))),
        error.as_ref().map(|error| format!("error\t{}", cell(error))),
    ];
    text += &table(facts.into_iter().flatten().map(|fact| format!("  {fact}")));
    for (frames, number) in fibers.iter().filter(|frames| !frames.is_empty()).zip(1..) {
        writeln!(text, "\nFiber {number} stands")?;
        for FrameView { at, variables } in frames {
            writeln!(text, "  in {}, at {}:{}", at.def, at.file.as_ref().unwrap_or(&summary.program), at.line)?;
            text += &table(variables.iter().map(|variable| format!("    {}\t{}", variable.name, variable.value)));
        }
    }
    let left_out = effects.len().saturating_sub(LAST_EFFECTS);
    match (effects.len(), left_out) {
        (0, _) => writeln!(text, "\nIt has made no calls.")?,
        (_, 0) => writeln!(text, "\nIts calls")?,
        (all, _) => writeln!(text, "\nThe last {LAST_EFFECTS} of its {all} calls")?,
    }
    text += &table(effects[left_out..].iter().map(effect_row));
    if !waiting.is_empty() {
        write!(text, "\nIt waits for\n{}", wait_table(waiting))?;
    }
    Ok(text)
}

pub fn effect_row(EffectView { id, kind, target, args, state, due, value, error }: &EffectView) -> String {
    let due = due.map(|due| humantime::format_rfc3339_seconds(SystemTime::UNIX_EPOCH + Duration::from_millis(due)));
    let result = due.map(|due| format!("due {due}")).or(value.as_ref().map(cell)).or(error.as_ref().map(cell));
    format!("  {id}\t{}\t{target}\t{}\t{}\t{}", word(kind), cell(args), word(state), result.unwrap_or_default())
}

fn cell(value: &impl ToString) -> String {
    let text = value.to_string().replace(char::is_control, " ");
    text.char_indices().nth(CELL_CHARS).map_or_else(|| text.clone(), |(cut, _)| format!("{}…", &text[..cut]))
}

pub fn list(prune: bool, console: &mut Console) -> Result<(), Fault> {
    let folder = state_folder()?;
    let mut paths: Vec<PathBuf> = match folder.read_dir() {
        Ok(entries) => entries.flatten().map(|entry| entry.path()).collect(),
        Err(why) if why.kind() == ErrorKind::NotFound => Vec::new(),
        Err(why) => return Err(Fault::unreadable(&folder, why)),
    };
    paths.retain(|path| path.extension().is_some_and(|extension| extension == "job"));
    paths.sort();
    let mut rows = Vec::new();
    for path in paths {
        let (name, summary) = (path.to_string_lossy(), Summary::read(&path));
        let (mut line, about) = match &summary {
            Ok(Summary { status, program, .. }) => {
                (json!({ "job": name, "status": status, "program": program }), format!("{}\t{program}", word(status)))
            }
            Err(why) => {
                (json!({ "job": name, "status": "unreadable", "error": why.to_string() }), format!("unreadable\t{why}"))
            }
        };
        let has_ended = summary.is_ok_and(|summary| matches!(summary.status, JobStatus::Completed | JobStatus::Failed));
        let pruned = prune && has_ended && job::prune(&path).map_err(|error| fault(error, &path))?;
        if pruned {
            line["pruned"] = true.into();
        }
        rows.push(format!("{name}\t{about}\t{}", if pruned { "pruned" } else { "" }));
        if !console.is_text() {
            console.json(&line);
        }
    }
    if console.is_text() {
        console.line(table_or(&format!("There are no jobs in {}.", folder.display()), rows).trim_end());
    }
    Ok(())
}
