//! `validate`, of a whole file or statement by statement.

use std::io::Read;

use llmol::syntax::MAX_SOURCE_BYTES;
use llmol::{Diagnostic, Report, Severity, Source, StreamEnding, Verdict};
use serde::Serialize;

use super::status::count;
use crate::args::ProgramArgs;
use crate::console::Console;
use crate::files;
use crate::problem::{Exit, Fault};

#[derive(Serialize)]
struct Summary<'a> {
    valid: bool,
    errors: usize,
    warnings: usize,
    holes: Vec<&'a str>,
    diagnostics: &'a [Diagnostic],
}

pub fn whole(ProgramArgs { source, modules }: &ProgramArgs, console: &mut Console) -> Result<Exit, Fault> {
    let report = files::engine(modules, &source.file)?.build().validate(files::source(&source.file)?);
    console.diagnostics(&report);
    Ok(summarise(&report, console))
}

pub fn stream(ProgramArgs { source, modules }: &ProgramArgs, console: &mut Console) -> Result<Exit, Fault> {
    let path = &source.file;
    let engine = files::engine(modules, path)?.build();
    let mut validator = engine.validate_stream(files::name(path));
    // A whole character past the limit is enough for the validator to refuse the text.
    let mut reader = llmol::Utf8Reader::new(files::open(path)?).take(MAX_SOURCE_BYTES as u64 + 4);
    let mut so_far = Source::new(files::name(path), "");
    let (mut chunk, mut undecoded) = (vec![0; 64 << 10], Vec::new());
    loop {
        let length = reader.read(&mut chunk).map_err(|why| Fault::unreadable(path, why))?;
        undecoded.extend(&chunk[..length]);
        let text = undecoded.utf8_chunks().next().map_or("", |piece| piece.valid());
        so_far.text += text;
        validator.feed(text).iter().for_each(|verdict| answer(verdict, &so_far, console));
        console.flush();
        undecoded.drain(..text.len());

        // Up to three bytes may be the start of a character whose rest is still to come.
        if undecoded.len() > 3 || (length == 0 && reader.limit() > 0 && !undecoded.is_empty()) {
            let why =
                llmol::decode_text([so_far.text.as_bytes(), &undecoded].concat()).expect_err("it ends in bad bytes");
            return Err(Fault::unreadable(path, why));
        } else if length == 0 {
            break;
        }
    }
    let StreamEnding { verdicts, late, report } = validator.finish();
    verdicts.iter().for_each(|verdict| answer(verdict, &so_far, console));
    late.iter().for_each(|diagnostic| console.problem(&diagnostic.into(), report.sources()));
    Ok(summarise(&report, console))
}

fn answer(verdict: &Verdict, source: &Source, console: &mut Console) {
    verdict.diagnostics.iter().for_each(|diagnostic| console.problem(&diagnostic.into(), [source]));
    console.say(verdict, || format!("line {}: {}", verdict.line, word(verdict.valid)));
}

pub fn summarise(report: &Report, console: &mut Console) -> Exit {
    let summary = Summary {
        valid: report.is_valid(),
        errors: count(report, Severity::Error),
        warnings: count(report, Severity::Warning),
        holes: report.holes().iter().map(|hole| &*hole.name).collect(),
        diagnostics: report.diagnostics(),
    };
    console.say(&summary, || {
        let counts = [(summary.errors, "error"), (summary.warnings, "warning"), (summary.holes.len(), "hole")];
        let found = counts.into_iter().filter(|&(count, _)| count > 0);
        let found = found.map(|(count, noun)| format!(", {count} {noun}{}", if count == 1 { "" } else { "s" }));
        word(summary.valid).to_owned() + &found.collect::<String>()
    });
    if summary.valid { Exit::Done } else { Exit::Invalid }
}

fn word(valid: bool) -> &'static str {
    if valid { "valid" } else { "invalid" }
}
