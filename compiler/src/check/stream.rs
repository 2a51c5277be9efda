//! Validates a program while it is still being written.

use std::mem::take;

use foldhash::HashSet;
use serde::Serialize;

use super::{Checker, Program, Unit, check_document};
use crate::limits::{MAX_DIAGNOSTICS, MAX_SOURCE_BYTES};
use crate::syntax::Problem;
use crate::syntax::document::Document;
use crate::syntax::reader::{self, Reader};
use crate::{Analysis, Catalogue, Diagnostic, Modules, Source};

/// The answer to one statement.
#[derive(Clone, Debug, PartialEq, Eq, Serialize)]
pub struct Verdict {
    pub line: u32,
    pub valid: bool,
    pub diagnostics: Vec<Diagnostic>,
}

/// What is known once the text has ended.
#[derive(Debug)]
pub struct Ending {
    /// For statements that only the end of the text closed or broke.
    pub verdicts: Vec<Verdict>,
    /// Those of `analysis.diagnostics` that no verdict has carried.
    pub late: Vec<Diagnostic>,
    /// The same as [`check`](super::check) gives for the whole text.
    pub analysis: Analysis,
}

/// Answers each statement as it closes. What a later statement could mend waits for [`Validator::finish`].
pub struct Validator<'h> {
    program: Program<'h>,
    unit: Unit,
    document: Document,
    reader: Reader,
    syntax_errors: Vec<Problem>,
    checked_items: usize,
    reported: Vec<Diagnostic>,
    /// A limit has been reached, and further text is dropped.
    full: bool,
}

impl<'h> Validator<'h> {
    pub fn new(name: impl Into<String>, catalogue: &'h Catalogue, modules: &'h dyn Modules) -> Validator<'h> {
        let (mut program, source) = (Program::new(catalogue, modules), Source::new(name, ""));
        Validator {
            unit: Unit { incomplete: true, ..program.open_file(&source, None) },
            program,
            document: Document::new(source),
            reader: Reader::default(),
            syntax_errors: Vec::new(),
            checked_items: 0,
            reported: Vec::new(),
            full: false,
        }
    }

    /// Takes more text, cut anywhere, and answers the statements that it closes or breaks.
    pub fn feed(&mut self, chunk: &str) -> Vec<Verdict> {
        let length = self.document.source.text.len();
        if self.full {
            Vec::new()
        } else if length + chunk.len() > MAX_SOURCE_BYTES {
            self.full = true;
            self.reader.problems.push(reader::too_large(length as u32));
            vec![self.verdict(length as u32)]
        } else {
            self.document.append(chunk);
            self.verdicts()
        }
    }

    pub fn finish(mut self) -> Ending {
        self.reader.end();
        let verdicts = self.verdicts();
        let analysis = check_document(self.document, self.syntax_errors, self.program.catalogue, self.program.resolver);
        let key = |Diagnostic { code, file, line, column, .. }: &Diagnostic| (*code, file.clone(), *line, *column);
        let reported: HashSet<_> = self.reported.iter().map(key).collect();
        let late =
            analysis.diagnostics.iter().filter(|diagnostic| !reported.contains(&key(diagnostic))).cloned().collect();
        Ending { verdicts, late, analysis }
    }

    fn verdicts(&mut self) -> Vec<Verdict> {
        let mut verdicts = Vec::new();
        while !self.full
            && let Some(start) = self.reader.next(&mut self.document)
        {
            verdicts.push(self.verdict(start));
            self.full = self.reported.len() > MAX_DIAGNOSTICS;
        }
        verdicts
    }

    fn verdict(&mut self, start: u32) -> Verdict {
        self.syntax_errors.extend_from_slice(&self.reader.problems);
        self.unit.problems = take(&mut self.reader.problems);
        let (document, known_files) = (&self.document, self.program.files.len());
        let items = &document.items[std::mem::replace(&mut self.checked_items, document.items.len())..];
        Checker { program: &mut self.program, unit: &mut self.unit, document }.items(items);

        let mut diagnostics = document.diagnostics(take(&mut self.unit.problems));
        diagnostics.extend(self.program.files[known_files..].iter_mut().flat_map(|(_, of_module)| take(of_module)));
        self.reported.extend_from_slice(&diagnostics);
        Verdict { line: document.line(start), valid: diagnostics.is_empty(), diagnostics }
    }
}
