//! From LLMOL source to a checked tree to bytecode. It does no I/O: it is handed a catalogue and a module resolver.

#![forbid(unsafe_code)]

mod analysis;
mod catalogue;
mod check;
mod diagnostic;
pub mod edit;
mod emit;
mod habits;
pub mod limits;
mod print;
mod source;
mod suggest;
mod syntax;
pub mod tree;

pub use analysis::{Analysis, CallSite, Hole, Import, Modules, NoModules, Visible, effect_in_expression};
pub use catalogue::Catalogue;
pub use check::{Ending, Validator, Verdict, check, names_at};
pub use diagnostic::{Code, Diagnostic, Severity};
pub use emit::{Contracts, TooLarge, emit};
pub use limits::MAX_SOURCE_BYTES;
pub use print::{Layout, format, is_same_program, parse, schema, show};
pub use source::{Source, Sources};
