//! llmol as a C library. `include/llmol.h` is generated from these files, and its first lines give the rules that
//! every function here relies on: those are the safety conditions of each.

#![allow(unsafe_code, clippy::missing_safety_doc)]

mod boundary;
mod engine;
mod methods;
mod run;

pub use boundary::*;
pub use engine::*;
pub use methods::*;
pub use run::*;
