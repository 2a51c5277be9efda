//! Methods that are declared, but not written yet.

use super::{Args, methods};
use crate::fault::{Kind, Result};
use crate::value::Value;

methods! {
    "core.add(a: number|string|array, b: number|string|array) -> any" "Pure." [] => pending;
    "core.sub(a: number, b: number) -> any" "Pure." [] => pending;
    "core.mul(a: number, b: number) -> any" "Pure." [] => pending;
    "core.div(a: number, b: number) -> any" "Pure." [] => pending;
    "core.mod(a: number, b: number) -> any" "Pure." [] => pending;
    "core.abs(x: number) -> any" "Pure." [] => pending;
    "core.sqrt(x: number) -> any" "Pure." [] => pending;
    "core.exp(x: number) -> any" "Pure." [] => pending;
    "core.ln(x: number) -> any" "Pure." [] => pending;
    "core.sin(x: number) -> any" "Pure." [] => pending;
    "core.cos(x: number) -> any" "Pure." [] => pending;
    "core.floor(x: number) -> any" "Pure." [] => pending;
    "core.ceil(x: number) -> any" "Pure." [] => pending;
    "core.round(x: number, digits: int = 0) -> any" "Pure." [] => pending;
    "core.pow(a: number, b: number) -> any" "Pure." [] => pending;
    "core.bit_and(a: int, b: int) -> any" "Pure." [] => pending;
    "core.bit_or(a: int, b: int) -> any" "Pure." [] => pending;
    "core.bit_xor(a: int, b: int) -> any" "Pure." [] => pending;
    "core.shl(a: int, b: int) -> any" "Pure." [] => pending;
    "core.shr(a: int, b: int) -> any" "Pure." [] => pending;
    "core.min(...items: any) -> any" "Pure." [] => pending;
    "core.max(...items: any) -> any" "Pure." [] => pending;
    "core.sum(items: array<number>) -> any" "Pure." [] => pending;
    "core.int(x: any) -> any" "Pure." [] => pending;
    "core.float(x: any) -> any" "Pure." [] => pending;
    "core.str(x: any) -> any" "Pure." [] => pending;
    "core.type(x: any) -> any" "Pure." [] => pending;
    "core.fixed(x: number, digits: int) -> any" "Pure." [] => pending;
    "core.len(x: string|array|object) -> any" "Pure." [] => pending;
    "core.concat(...items: string|array) -> any" "Pure." [] => pending;
    "core.slice(x: string|array, start: int, end?: int) -> any" "Pure." [] => pending;
    "core.contains(x: string|array, item: any) -> any" "Pure." [] => pending;
    "core.index_of(x: string|array, item: any) -> any" "Pure." [] => pending;
    "core.reverse(x: string|array) -> any" "Pure." [] => pending;
    "core.repeat(x: string|array, n: int) -> any" "Pure." [] => pending;
    "core.split(text: string, sep?: string) -> any" "Pure." [] => pending;
    "core.join(items: array, sep: string = \"\") -> any" "Pure." [] => pending;
    "core.trim(text: string) -> any" "Pure." [] => pending;
    "core.lower(text: string) -> any" "Pure." [] => pending;
    "core.upper(text: string) -> any" "Pure." [] => pending;
    "core.chars(text: string) -> any" "Pure." [] => pending;
    "core.ord(text: string) -> any" "Pure." [] => pending;
    "core.chr(code: int) -> any" "Pure." [] => pending;
    "core.replace(text: string, old: string, new: string) -> any" "Pure." [] => pending;
    "core.starts_with(text: string, part: string) -> any" "Pure." [] => pending;
    "core.ends_with(text: string, part: string) -> any" "Pure." [] => pending;
    "core.pad_start(text: string, width: int, fill: string = \" \") -> any" "Pure." [] => pending;
    "core.pad_end(text: string, width: int, fill: string = \" \") -> any" "Pure." [] => pending;
    "core.regex_test(text: string, pattern: string) -> any" "Pure." [] => pending;
    "core.regex_match(text: string, pattern: string) -> any" "Pure." [] => pending;
    "core.regex_find_all(text: string, pattern: string) -> any" "Pure." [] => pending;
    "core.regex_replace(text: string, pattern: string, with: string) -> any" "Pure." [] => pending;
    "core.push(items: array, item: any) -> any" "Pure." [] => pending;
    "core.unique(items: array) -> any" "Pure." [] => pending;
    "core.flatten(items: array) -> any" "Pure." [] => pending;
    "core.zip(a: array, b: array) -> any" "Pure." [] => pending;
    "core.chunk(items: array, size: int) -> any" "Pure." [] => pending;
    "core.keys(x: object) -> any" "Pure." [] => pending;
    "core.values(x: object) -> any" "Pure." [] => pending;
    "core.entries(x: object) -> any" "Pure." [] => pending;
    "core.from_entries(items: array) -> any" "Pure." [] => pending;
    "core.merge(a: object, b: object) -> any" "Pure." [] => pending;
    "core.has(x: object|array, key: string|int) -> any" "Pure." [] => pending;
    "core.get(x: object|array, key: string|int, default: any = null) -> any" "Pure." [] => pending;
    "core.set(x: object|array, key: string|int, value: any) -> any" "Pure." [] => pending;
    "core.remove(x: object|array, key: string|int) -> any" "Pure." [] => pending;
    "core.json_parse(text: string) -> any" "Pure." [] => pending;
    "core.json_stringify(value: any, indent?: int) -> any" "Pure." [] => pending;
    "core.csv_parse(text: string, delimiter: string = \",\") -> any" "Pure." [] => pending;
    "core.csv_stringify(rows: array) -> any" "Pure." [] => pending;
    "core.base64_encode(text: string) -> any" "Pure." [] => pending;
    "core.base64_decode(text: string) -> any" "Pure." [] => pending;
    "core.url_encode(text: string) -> any" "Pure." [] => pending;
    "core.sha256(text: string) -> any" "Pure." [] => pending;
    "core.hmac(key: string, text: string, hash: string = \"sha256\") -> any" "Pure." [] => pending;
    "core.validate(value: any, schema: object|bool) -> any" "Pure." [] => pending;
    "core.time_parse(text: string, format?: string, zone?: string) -> any" "Pure." [] => pending;
    "core.time_format(ms: int, format?: string, zone?: string) -> any" "Pure." [] => pending;
}

fn pending(_: &mut Args) -> Result<Value> {
    Err(Kind::InternalError.fault("this method is not written yet"))
}
