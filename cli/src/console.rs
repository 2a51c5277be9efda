//! Standard output and standard error, as JSON lines or as text.

use std::fmt::Display;
use std::io::{self, BufWriter, ErrorKind, StdoutLock, Write};

use llmol::{Json, Report, Source};
use serde::Serialize;
use tabwriter::TabWriter;

use crate::excerpt;
use crate::problem::{Exit, Problem};

/// Later problems name their place without quoting it, which takes time for the whole file.
const MAX_EXCERPTS: usize = 100;

pub struct Console {
    /// The problems that have been shown as text.
    shown: usize,
    out: Out,
    text: bool,
}

enum Out {
    Streams(BufWriter<StdoutLock<'static>>),
    Kept { output: Vec<u8>, problems: Vec<Json> },
}

/// What a command would have written to standard output and to standard error.
pub struct Kept {
    pub output: String,
    pub problems: Vec<Json>,
}

impl Console {
    pub fn new() -> Console {
        Console { shown: 0, out: Out::Streams(BufWriter::with_capacity(32 << 10, io::stdout().lock())), text: false }
    }

    /// One that touches no stream, for a command that is called as a tool.
    pub fn keeping() -> Console {
        Console { shown: 0, out: Out::Kept { output: Vec::new(), problems: Vec::new() }, text: false }
    }

    pub fn into_kept(self) -> Kept {
        let (output, problems) = match self.out {
            Out::Kept { output, problems } => (output, problems),
            Out::Streams(_) => Default::default(),
        };
        Kept { output: String::from_utf8(output).expect("commands write text"), problems }
    }

    /// Any one way of asking for text is enough.
    pub fn set_text(&mut self, wanted: bool) {
        self.text |= wanted;
    }

    pub fn is_text(&self) -> bool {
        self.text
    }

    /// One fact: a line of JSON, or what `text` makes of it.
    pub fn say<T: Display>(&mut self, json: &impl Serialize, text: impl FnOnce() -> T) {
        if self.text { self.line(text().to_string().trim_end()) } else { self.json(json) }
    }

    pub fn json(&mut self, value: &impl Serialize) {
        self.write(|out| {
            serde_json::to_writer(&mut *out, value)?;
            out.write_all(b"\n")
        });
    }

    pub fn line(&mut self, text: impl Display) {
        self.write(|out| writeln!(out, "{text}"));
    }

    pub fn verbatim(&mut self, bytes: &[u8]) {
        self.write(|out| out.write_all(bytes));
    }

    pub fn flush(&mut self) {
        self.write(Write::flush);
    }

    /// As text, it shows the line of `sources` that it is about.
    pub fn problem<'a>(&mut self, problem: &Problem, sources: impl IntoIterator<Item = &'a Source>) {
        self.flush();
        self.complain(problem, sources);
    }

    pub fn diagnostics(&mut self, report: &Report) {
        report.diagnostics().iter().for_each(|diagnostic| self.problem(&diagnostic.into(), report.sources()));
    }

    /// Further text about the last problem.
    pub fn note(&mut self, text: &str) {
        // With standard error gone there is nobody left to tell; the exit code still says what happened.
        let _ = anstream::stderr().write_all(format!("{text}\n").as_bytes());
    }

    fn complain<'a>(&mut self, problem: &Problem, sources: impl IntoIterator<Item = &'a Source>) {
        if let Out::Kept { problems, .. } = &mut self.out {
            problems.push(Json::encode(problem).expect("a problem is plain JSON"));
        } else if self.text {
            self.shown += 1;
            self.note(&excerpt::render(problem, sources.into_iter().filter(|_| self.shown <= MAX_EXCERPTS)));
        } else {
            let line = serde_json::to_string(problem).expect("a problem is plain JSON") + "\n";
            let _ = io::stderr().write_all(line.as_bytes());
        }
    }

    /// Output that nobody can read ends the process, as it ends other tools in a pipeline.
    fn write(&mut self, write: impl FnOnce(&mut Out) -> io::Result<()>) {
        let Err(error) = write(&mut self.out) else { return };
        if error.kind() == ErrorKind::BrokenPipe {
            std::process::exit(Exit::BrokenPipe as i32);
        }
        let message = format!("Cannot write to standard output: {error}.");
        self.complain(&Problem::new("UnwritableOutput", message, "Send the output somewhere else."), []);
        std::process::exit(Exit::Usage as i32);
    }
}

impl Write for Out {
    fn write(&mut self, bytes: &[u8]) -> io::Result<usize> {
        self.write_all(bytes).map(|()| bytes.len())
    }

    fn write_all(&mut self, bytes: &[u8]) -> io::Result<()> {
        match self {
            Out::Streams(out) => out.write_all(bytes),
            Out::Kept { output, .. } => output.write_all(bytes),
        }
    }

    fn flush(&mut self) -> io::Result<()> {
        if let Out::Streams(out) = self { out.flush() } else { Ok(()) }
    }
}

/// Aligns rows whose cells are separated by tabs.
pub fn table(rows: impl IntoIterator<Item = String>) -> String {
    let mut table = TabWriter::new(Vec::new());
    rows.into_iter().try_for_each(|row| writeln!(table, "{row}")).expect("a Vec takes every write");
    let table = table.into_inner().expect("a Vec takes every write");
    String::from_utf8_lossy(&table).lines().flat_map(|line| [line.trim_end(), "\n"]).collect()
}

pub fn table_or(none: &str, rows: impl IntoIterator<Item = String>) -> String {
    Some(table(rows)).filter(|table| !table.is_empty()).unwrap_or_else(|| none.to_owned())
}

/// What JSON calls a variant, as words.
pub fn word(variant: &impl Serialize) -> String {
    serde_json::json!(variant).as_str().unwrap_or_default().replace('_', " ")
}
