//! The interpreter.
//!
//! [`general`] and [`compute`] define every instruction. A run also has one *slot* for each, holding the handler that runs it. The
//! first time an instruction runs, [`link`] looks at its operands and installs a [`quick`] handler for what it sees,
//! with offsets, constants and caches laid out in the slot. A quick handler does the common case and otherwise passes
//! the instruction on untouched, so it can only ever be a shortcut.

#![allow(unsafe_code)]

mod compute;
mod dispatch;
pub(crate) mod expect;
mod general;
mod link;
mod quick;

#[cfg(native)]
pub(crate) use compute::compute;
pub(crate) use dispatch::Slots;
pub(crate) use general::Flow;
