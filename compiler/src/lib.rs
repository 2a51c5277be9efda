//! From LLMOL source to a checked tree to bytecode. It does no I/O: it is handed a catalogue and a module resolver.

#![forbid(unsafe_code)]

pub mod tree;
mod walk;

mod analysis;
mod catalogue;
mod diagnostic;
mod pending;

pub use analysis::{Analysis, CallSite, Hole, Modules, NoModules};
pub use catalogue::Catalogue;
pub use diagnostic::{Code, Diagnostic, Severity};
pub use pending::*;
