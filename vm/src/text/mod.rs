//! Values to text and back. Nothing here recurses on the depth of a value.

mod number;
mod read;
#[cfg(test)]
mod tests;
mod write;

#[cfg(native)]
pub(crate) use number::MAX_SHORT_INT;
pub use number::float_text;
pub(crate) use number::parse_int;
pub(crate) use number::short_int_text;
pub(crate) use read::parse_json;
pub(crate) use write::{described, export, json_text, preview, push_text, text_of};
