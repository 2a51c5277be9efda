//! The LLMOL virtual machine: values, bytecode, built-in methods and fibers. It does no I/O and reads no clock.

mod json;
pub mod methods;
mod protocol;
pub mod types;

pub use json::Json;
pub use protocol::*;
