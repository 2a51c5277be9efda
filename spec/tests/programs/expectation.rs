//! What a program's comments say that it does. `spec/README.md` lists the forms.

use std::collections::BTreeSet;
use std::path::Path;

use libtest_mimic::Failed;
use llmol::{Event, Json, Report, Severity, Source};

/// All that a run showed.
#[derive(Debug, PartialEq)]
pub struct Transcript {
    pub events: Vec<Event>,
    pub end: Result<Json, llmol::Failed>,
}

#[derive(Default)]
pub struct Expectation {
    pub input: Json,
    /// A stalled machine could change its output, so it is not run against the real clock.
    pub virtual_time_only: bool,
    /// The `print:` and `event:` comments in order, then the `value:` or `fails:` comment.
    lines: Vec<String>,
    /// Each is `CODE in FILE:LINE`.
    rejections: BTreeSet<String>,
}

impl Expectation {
    pub fn read(source: &Source) -> Result<Expectation, Failed> {
        let mut expected = Expectation::default();
        let mut end = None;
        for (line, number) in source.text.lines().zip(1..) {
            let Some(comment) = comment_in(line) else { continue };
            match comment.split_once(": ") {
                Some(("input", json)) => expected.input = Json::parse(json)?,
                Some(("time", "virtual")) => expected.virtual_time_only = true,
                Some(("print" | "event", _)) => expected.lines.push(comment.to_owned()),
                Some(("value" | "fails", _)) if end.is_some() => return Err("a program has one end".into()),
                Some(("value" | "fails", _)) => end = Some(comment),
                Some(("rejected", what)) => {
                    let elsewhere = what.contains(" in ");
                    let rejection = if elsewhere { what.to_owned() } else { placed(what, &source.name, number) };
                    expected.rejections.insert(rejection);
                }
                _ => {}
            }
        }
        expected.lines.push(end.unwrap_or("value: null").to_owned());
        Ok(expected)
    }

    pub fn check_rejection(&self, report: &Report) -> Result<(), Failed> {
        let errors = report.diagnostics().iter().filter(|diagnostic| diagnostic.severity == Severity::Error);
        let found: BTreeSet<_> = errors.map(|error| placed(&error.code.to_string(), &error.file, error.line)).collect();
        if found == self.rejections {
            return Ok(());
        }
        let (missing, unexpected) = (&self.rejections - &found, &found - &self.rejections);
        Err(format!("missing errors: {missing:?}\nunexpected errors: {unexpected:?}\n{report}").into())
    }

    pub fn check_run(&self, how: &str, transcript: &Transcript) -> Result<(), Failed> {
        if !self.rejections.is_empty() {
            return Err(format!("it loaded, in spite of {:?}", self.rejections).into());
        }
        let all_events = self.lines.iter().any(|line| line.starts_with("event: "));
        let events = transcript.events.iter().filter_map(|event| match event {
            Event::Print { text } => Some(format!("print: {text}")),
            other => all_events.then(|| format!("event: {}", Json::encode(other).unwrap())),
        });
        let end = match &transcript.end {
            Ok(value) => format!("value: {value}"),
            Err(failed) => format!("fails: {}", failed.error.kind),
        };
        let lines: Vec<_> = events.chain([end]).collect();
        if lines == self.lines {
            return Ok(());
        }
        // Both lists end with their only `value:` or `fails:` line, so a difference shows before either runs out.
        let pairs = self.lines.iter().zip(&lines).zip(1..).filter(|((wanted, got), _)| wanted != got);
        let differences: Vec<_> =
            pairs.map(|((wanted, got), n)| format!("{n}. wanted {wanted}\n   got    {got}")).collect();
        Err(format!("{how}:\n{}\nit ended with {:?}", differences.join("\n"), transcript.end).into())
    }
}

fn placed(code: &str, file: &str, line: u32) -> String {
    format!("{code} in {}:{line}", Path::new(file).file_name().unwrap().display())
}

/// What follows the first `//` outside a string.
fn comment_in(line: &str) -> Option<&str> {
    let (mut in_string, mut chars) = (false, line.chars());
    loop {
        match chars.next()? {
            '"' => in_string = !in_string,
            '\\' => _ = chars.next(),
            '/' if !in_string => return Some(chars.as_str().strip_prefix('/')?.trim()),
            _ => {}
        }
    }
}
