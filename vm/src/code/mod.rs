//! Bytecode: the instruction set, programs made of it, and the verifier that stands between them and the VM.

mod flow;
mod instruction;
mod listing;
mod operand;
mod program;
mod verify;

pub use instruction::{Instruction, Operand};
pub use listing::{Line, Listing};
pub use operand::*;
pub use program::{Code, Constant, ForeignSite, Function, Program, RetryPolicy, Site};
pub use verify::Unsound;

pub use crate::ops::{Arithmetic, Comparison};
