//! The LLMOL virtual machine: values, bytecode, built-in methods and fibers. It does no I/O and reads no clock.

pub mod code;
mod fault;
mod frame;
mod json;
pub mod methods;
mod ops;
mod protocol;
#[cfg(test)]
mod testing;
mod text;
pub mod types;
mod value;

pub use json::Json;
pub use protocol::*;
pub use text::float_text;
pub use value::MAX_INT_BITS;
