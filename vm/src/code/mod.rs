//! Bytecode.

mod operand;

pub use operand::*;
