//! The LLMOL virtual machine: values, bytecode, built-in methods and fibers. It does no I/O and reads no clock.

pub mod code;
mod conform;
pub mod convert;
mod direct;
mod fault;
mod fibers;
mod frame;
mod inspect;
mod interpreter;
mod json;
mod machine;
pub mod methods;
#[cfg(native)]
mod native;
mod ops;
mod protocol;
mod reuse;
mod snapshot;
#[cfg(test)]
mod testing;
mod text;
mod thread;
pub mod types;
mod value;
mod vm;

pub use code::{Listing, Program};
pub use direct::{Responder, Responders, Response, Scalar};
pub use inspect::{FrameView, Variable};
pub use json::{BadJson, Json};
pub use protocol::*;
pub use snapshot::SnapshotError;
pub use text::float_text;
pub use value::MAX_INT_BITS;
pub use vm::{Stopper, Vm};
