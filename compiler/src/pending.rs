//! The entry points whose bodies are being written.
#![allow(unused_variables)]

use crate::{Diagnostic, Source};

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
