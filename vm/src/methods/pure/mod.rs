//! The pure methods that are Rust functions of their arguments.

mod args;

pub(crate) use args::Args;

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, serde::Serialize)]
pub struct PureMethod(pub(super) u8);
