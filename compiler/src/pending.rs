//! The entry points whose bodies are being written.
#![allow(unused_variables)]

use crate::tree::Position;
use crate::{Analysis, Catalogue, Code, Diagnostic, Modules};

pub const MAX_SOURCE_BYTES: usize = 64 << 20;

#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Source {
    pub name: String,
    pub text: String,
}

impl Source {
    pub fn new(name: impl Into<String>, text: impl Into<String>) -> Source {
        Source { name: name.into(), text: text.into() }
    }
}

#[derive(Debug, Default)]
pub struct Sources(Vec<Source>);

impl Sources {
    /// The program, then its modules: in the order of `Position::file`.
    pub fn iter(&self) -> impl Iterator<Item = &Source> {
        self.0.iter()
    }

    pub fn diagnostic(
        &self,
        at: Position,
        code: Code,
        message: impl Into<String>,
        fix: impl Into<String>,
    ) -> Diagnostic {
        todo!()
    }
}

pub fn check(source: Source, catalogue: &Catalogue, modules: &dyn Modules) -> Analysis {
    todo!()
}

/// The answer to one statement.
#[derive(Clone, Debug, PartialEq, Eq, serde::Serialize)]
pub struct Verdict {
    pub line: u32,
    pub valid: bool,
    pub diagnostics: Vec<Diagnostic>,
}

pub struct Validator<'h>(std::marker::PhantomData<&'h ()>);

/// What is known once the text has ended.
pub struct Ending {
    /// For statements that only the end of the text closed or broke.
    pub verdicts: Vec<Verdict>,
    /// Those of `analysis.diagnostics` that no verdict has carried.
    pub late: Vec<Diagnostic>,
    /// The same as `check` gives for the whole text.
    pub analysis: Analysis,
}

impl<'h> Validator<'h> {
    pub fn new(name: impl Into<String>, catalogue: &'h Catalogue, modules: &'h dyn Modules) -> Validator<'h> {
        todo!()
    }

    pub fn feed(&mut self, chunk: &str) -> Vec<Verdict> {
        todo!()
    }

    pub fn finish(self) -> Ending {
        todo!()
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Layout {
    Canonical,
    Pretty,
}

/// One JSON object for each top-level statement.
pub fn parse(source: Source) -> Result<Vec<llmol_vm::Json>, Vec<Diagnostic>> {
    todo!()
}

pub fn format(source: Source, layout: Layout) -> Result<String, Vec<Diagnostic>> {
    todo!()
}

pub fn show(source: Source) -> Result<String, Vec<Diagnostic>> {
    todo!()
}

pub fn schema() -> serde_json::Value {
    todo!()
}
