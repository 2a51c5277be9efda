//! What the static checks found.

use std::fmt;
use std::sync::Arc;

use llmol_compiler::{Analysis, Code, Diagnostic, Hole, Import, Source, Validator, Verdict};
use llmol_providers::Signature;

pub(crate) const MAX_HOLES_LISTED: usize = 100;

/// The diagnostics of a program, with the sources that they point into.
#[derive(Debug)]
pub struct Report {
    diagnostics: Vec<Diagnostic>,
    holes: Vec<Hole>,
    sources: Vec<Source>,
    pub(crate) imports: Vec<Import>,
    /// The providers' methods that the program names.
    pub(crate) foreign: Vec<Arc<Signature>>,
}

impl Report {
    /// Whether there is no error. There may be warnings.
    pub fn is_valid(&self) -> bool {
        !self.diagnostics.iter().any(Diagnostic::is_error)
    }

    /// Whether the program is sound, and was refused only for want of grants.
    pub fn lacks_grants(&self) -> bool {
        self.diagnostics.iter().any(|diagnostic| diagnostic.code == Code::MissingGrant)
    }

    /// Ordered by file and place.
    pub fn diagnostics(&self) -> &[Diagnostic] {
        &self.diagnostics
    }

    pub fn holes(&self) -> &[Hole] {
        &self.holes
    }

    /// The program, then its modules.
    pub fn sources(&self) -> impl Iterator<Item = &Source> {
        self.sources.iter()
    }
}

impl From<Analysis> for Report {
    fn from(Analysis { diagnostics, holes, sources, imports, checked, .. }: Analysis) -> Report {
        Report { diagnostics, holes, sources: sources.into_texts(), imports, foreign: checked.foreign }
    }
}

impl fmt::Display for Report {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let lines: Vec<_> = self.diagnostics.iter().map(Diagnostic::to_string).collect();
        f.write_str(&lines.join("\n"))
    }
}

impl std::error::Error for Report {}

/// Answers each statement of a program as soon as it closes.
pub struct StreamValidator<'e>(Validator<'e>);

/// What is known once the text has ended.
#[derive(Debug)]
pub struct StreamEnding {
    /// For statements that only the end of the text closed or broke.
    pub verdicts: Vec<Verdict>,
    /// The diagnostics that needed the whole program, and that no verdict has carried.
    pub late: Vec<Diagnostic>,
    /// The same as [`Engine::validate`](crate::Engine::validate) gives for the whole text.
    pub report: Report,
}

impl<'e> StreamValidator<'e> {
    pub(crate) fn new(validator: Validator<'e>) -> Self {
        StreamValidator(validator)
    }

    /// The verdicts on the statements that this piece of text closes.
    pub fn feed(&mut self, text: &str) -> Vec<Verdict> {
        self.0.feed(text)
    }

    pub fn finish(self) -> StreamEnding {
        let llmol_compiler::Ending { verdicts, mut late, mut analysis } = self.0.finish();
        late.extend(check_effects(&mut analysis));
        StreamEnding { verdicts, late, report: analysis.into() }
    }
}

/// Adds the checks that follow the call graph, and gives what they found.
pub(crate) fn check_effects(analysis: &mut Analysis) -> Vec<Diagnostic> {
    let found = llmol_contracts::effects::check(analysis);
    merge(analysis, found.clone());
    found
}

pub(crate) fn merge(analysis: &mut Analysis, more: Vec<Diagnostic>) {
    let Analysis { diagnostics, sources, .. } = analysis;
    diagnostics.extend(more);
    diagnostics.sort_by_cached_key(|it| (sources.iter().position(|source| source.name == it.file), it.line, it.column));
}
