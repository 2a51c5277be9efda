//! Between [`Json`] and the formats of files or a type, by the same code as the built-in methods, outside any run.

use crate::conform::Checker;
use crate::fault::{Cause, Result};
use crate::methods::pure::tables::{read_sheet, write_csv};
use crate::text::{export, json_text, parse_json};
use crate::types::{TypeId, Types};
use crate::value::Value;
use crate::value::heap::OwnedHeap;
use crate::{Failure, Json, Limits};

/// A short text can stand for a large value, such as CSV with long names in its header. This bounds the growth.
const BYTES_PER_BYTE: usize = 256;
const SPARE_BYTES: usize = 64 << 20;

/// The rows of a CSV file as a spreadsheet saves it, each an object of strings.
pub fn from_csv(text: &str) -> Result<Json, Failure> {
    in_own_heap(text, |text| export(&read_sheet(text)?))
}

/// What `csv_stringify` gives for an array of rows.
pub fn to_csv(rows: &str) -> Result<String, Failure> {
    in_own_heap(rows, |rows| Ok(owned(&write_csv(parse_json(rows)?.as_array().unwrap_or_default())?)))
}

/// What `json_stringify(value, 2)` gives.
pub fn to_indented(json: &str) -> Result<String, Failure> {
    in_own_heap(json, |json| Ok(owned(&json_text(&parse_json(json)?, Some(2))?)))
}

/// Why a value does not have a type, if it does not. `name` is what to call the value.
pub fn misfit(name: &str, value: &Json, types: &Types, ty: TypeId) -> Option<String> {
    let check =
        |text: &str| Ok(Checker::default().check(types, &parse_json(text)?, ty)?.map(|it| it.explain(name, types)));
    in_own_heap(value.text(), check).unwrap_or_else(|no_value| Some(no_value.message))
}

fn owned(text: &Value) -> String {
    text.as_str().unwrap_or_default().to_owned()
}

fn in_own_heap<T>(text: &str, convert: impl FnOnce(&str) -> Result<T>) -> Result<T, Failure> {
    let memory = text.len().saturating_mul(BYTES_PER_BYTE).saturating_add(SPARE_BYTES).min(u32::MAX as usize);
    OwnedHeap::new(&Limits { steps: None, memory, ..Limits::default() }).enter(|| {
        convert(text).map_err(|fault| match &*fault.0 {
            Cause::Error { kind, message, .. } => Failure::new(format!("{kind:?}"), message),
            _ => Failure::new(
                "TooLarge",
                "converting it would take too much memory, whatever the limits; split the data",
            ),
        })
    })
}
