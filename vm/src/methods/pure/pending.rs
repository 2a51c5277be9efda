//! Methods that are declared, but not written yet.

use super::{Args, methods};
use crate::fault::{Kind, Result};
use crate::value::Value;

methods! {
    "core.regex_test(text: string, pattern: string) -> any" "Pure." [] => pending;
    "core.regex_match(text: string, pattern: string) -> any" "Pure." [] => pending;
    "core.regex_find_all(text: string, pattern: string) -> any" "Pure." [] => pending;
    "core.regex_replace(text: string, pattern: string, with: string) -> any" "Pure." [] => pending;
    "core.csv_parse(text: string, delimiter: string = \",\") -> any" "Pure." [] => pending;
    "core.csv_stringify(rows: array) -> any" "Pure." [] => pending;
    "core.validate(value: any, schema: object|bool) -> any" "Pure." [] => pending;
    "core.time_parse(text: string, format?: string, zone?: string) -> any" "Pure." [] => pending;
    "core.time_format(ms: int, format?: string, zone?: string) -> any" "Pure." [] => pending;
}

fn pending(_: &mut Args) -> Result<Value> {
    Err(Kind::InternalError.fault("this method is not written yet"))
}
