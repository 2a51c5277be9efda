//! From LLMOL source to a checked tree to bytecode. It does no I/O: it is handed a catalogue and a module resolver.

#![forbid(unsafe_code)]

pub mod tree;
mod walk;
