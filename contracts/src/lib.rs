//! What llmol establishes about a program before it runs.

#![forbid(unsafe_code)]

mod cancel;
pub mod describe;
pub mod effects;
pub mod execute;
pub mod holes;
pub mod prove;
pub mod strength;
pub mod testing;

pub use cancel::Cancel;
