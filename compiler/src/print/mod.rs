//! Other forms of a program's text. None of them needs its names to resolve.

mod format;
mod schema;
mod show;
mod tree;

pub use format::{Layout, format, is_same_program};
pub use schema::schema;
pub use show::show;
pub use tree::parse;

use crate::Diagnostic;
use crate::syntax::Problem;
use crate::syntax::document::Document;

fn refuse_problems(document: &Document, problems: Vec<Problem>) -> Result<(), Vec<Diagnostic>> {
    if problems.is_empty() { Ok(()) } else { Err(document.diagnostics(problems)) }
}
