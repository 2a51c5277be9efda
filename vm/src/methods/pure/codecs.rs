//! JSON, transfer encodings and digests. Text is encoded as its UTF-8 bytes.

use base64::Engine;
use base64::alphabet::{STANDARD, URL_SAFE};
use base64::engine::general_purpose::{GeneralPurpose, PAD_INDIFFERENT};
use hmac::{EagerHash, Hmac, KeyInit, Mac};
use percent_encoding::{AsciiSet, NON_ALPHANUMERIC, utf8_percent_encode};
use sha2::Digest;

use super::{Args, methods};
use crate::fault::{Kind, Result};
use crate::text::{json_text, parse_json, preview};
use crate::value::heap::{self, Reservation};
use crate::value::{TextBuf, Value};

methods! {
    "core.json_parse(text: string) -> any" "Reads strict JSON." [ParseError] => |args| parse_json(args.str(0)?);
    "core.json_stringify(value: any, indent?: int) -> string" "JSON text; compact unless indent gives spaces per level."
        [InvalidArgument] => json_stringify;
    "core.base64_encode(text: string) -> string" "Standard, padded Base64." [] => base64_encode;
    "core.base64_decode(text: string) -> string" "Reads standard or URL-safe Base64 of UTF-8 text." [ParseError]
        => base64_decode;
    "core.url_encode(text: string) -> string" "Percent-encodes all but letters, digits and -._~" [] => url_encode;
    "core.sha256(text: string) -> string" "SHA-256 in lower-case hex." []
        => |args| hex(&sha2::Sha256::digest(bytes_to_hash(args, 0)?));
    "core.hmac(key: string, text: string, hash: string = \"sha256\") -> string"
        "HMAC in lower-case hex, with sha1, sha256, sha384 or sha512." [InvalidArgument] => hmac;
}

const RESERVED_IN_URLS: &AsciiSet = &NON_ALPHANUMERIC.remove(b'-').remove(b'.').remove(b'_').remove(b'~');

fn json_stringify(args: &mut Args) -> Result<Value> {
    if args.optional(1, Args::clamped_int)?.is_some_and(i64::is_negative) {
        return Err(args.invalid(format_args!("`indent` must be 0 or more, not {}", preview(args.get(1)))));
    }
    json_text(args.get(0), args.optional(1, Args::count)?)
}

fn base64_encode(args: &mut Args) -> Result<Value> {
    let text = args.str(0)?;
    let _paid = Reservation::new(text.len().div_ceil(3) * 4)?;
    Value::text(&base64::prelude::BASE64_STANDARD.encode(text))
}

/// Padding is optional, and white space is skipped, since mail and many APIs break Base64 into lines.
fn base64_decode(args: &mut Args) -> Result<Value> {
    let text = args.str(0)?;
    heap::work_on_text(text.len())?;
    let _paid = Reservation::new(text.len() * 2)?;
    let symbols = Vec::from_iter(text.bytes().filter(|byte| !byte.is_ascii_whitespace()));
    let alphabet = if memchr::memchr2(b'-', b'_', &symbols).is_some() { &URL_SAFE } else { &STANDARD };
    let bytes = GeneralPurpose::new(alphabet, PAD_INDIFFERENT).decode(symbols).map_err(|error| {
        args.fail(Kind::ParseError, format_args!("{} is not Base64: {error}", preview(args.get(0))))
    })?;
    let not_text = |_| args.fail(Kind::ParseError, "the bytes are not UTF-8 text: keep binary data in Base64");
    Value::text(str::from_utf8(&bytes).map_err(not_text)?)
}

fn url_encode(args: &mut Args) -> Result<Value> {
    let text = args.str(0)?;
    let mut out = TextBuf::with_capacity(text.len())?;
    utf8_percent_encode(text, RESERVED_IN_URLS).try_for_each(|run| out.push_str(run))?;
    out.finish()
}

fn bytes_to_hash<'a>(args: &'a Args, at: usize) -> Result<&'a [u8]> {
    let text = args.str(at)?;
    heap::work_on_text(text.len())?;
    Ok(text.as_bytes())
}

fn hmac(args: &mut Args) -> Result<Value> {
    fn sign<Hash: EagerHash>(key: &[u8], text: &[u8]) -> Result<Value> {
        let mac = Hmac::<Hash>::new_from_slice(key).expect("HMAC takes a key of any length");
        hex(&mac.chain_update(text).finalize().into_bytes())
    }
    let sign = match args.str(2)? {
        "sha1" => sign::<sha1::Sha1>,
        "sha256" => sign::<sha2::Sha256>,
        "sha384" => sign::<sha2::Sha384>,
        "sha512" => sign::<sha2::Sha512>,
        _ => {
            let hash = preview(args.get(2));
            return Err(args.invalid(format_args!("`hash` must be sha1, sha256, sha384 or sha512, not {hash}")));
        }
    };
    sign(bytes_to_hash(args, 0)?, bytes_to_hash(args, 1)?)
}

fn hex(bytes: &[u8]) -> Result<Value> {
    let mut out = TextBuf::new()?;
    let digits = bytes.iter().flat_map(|byte| [byte >> 4, byte & 15]);
    digits.filter_map(|digit| char::from_digit(digit.into(), 16)).try_for_each(|digit| out.push(digit))?;
    out.finish()
}
