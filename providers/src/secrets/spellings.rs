//! The ways in which a server may echo a value.

use std::cmp::Reverse;

use base64::Engine;
use base64::prelude::BASE64_STANDARD_NO_PAD;
use regex::{Regex, RegexBuilder};

/// The encodings of a shorter value would turn up by chance.
const SHORTEST_ENCODED: usize = 6;

/// Finds any of the values in any ASCII case: plain, in hex or in base64, each character escaped or not.
pub(super) fn finder(mut values: Vec<&str>) -> Option<Regex> {
    // One value may begin with another, and the first alternative wins.
    values.sort_by_key(|&value| (Reverse(value.len()), value));
    values.dedup();
    let mut forms = Vec::new();
    for value in values {
        forms.push(value.chars().map(|c| any_of(&[c])).collect());
        if value.len() >= SHORTEST_ENCODED {
            forms.push(value.bytes().map(|byte| format!("{byte:02x}")).collect());
            forms.extend((0..3).map(|offset| in_base64(value, offset)));
        }
    }
    let build = || RegexBuilder::new(&format!("(?i-u){}", forms.join("|"))).size_limit(usize::MAX).build();
    (!forms.is_empty()).then(|| build().expect("every character is escaped"))
}

/// The characters that depend on `value` alone, when `offset` bytes of a group of three come before it.
fn in_base64(value: &str, offset: usize) -> String {
    let bytes = [&[0; 2][..offset], value.as_bytes()].concat();
    let encoded = BASE64_STANDARD_NO_PAD.encode(&bytes);
    let own = &encoded[(offset * 8).div_ceil(6)..bytes.len() * 8 / 6];
    let either_alphabet = |c| match c {
        '+' => any_of(&['+', '-']),
        '/' => any_of(&['/', '_']),
        _ => c.to_string(),
    };
    own.chars().map(either_alphabet).collect()
}

fn any_of(characters: &[char]) -> String {
    let forms: Vec<_> = characters.iter().flat_map(|&c| escapes(c)).collect();
    format!("(?:{})", forms.join("|"))
}

/// A character as JSON, URLs and HTML write it, once or more over. The plain form is last, since it may begin another.
fn escapes(c: char) -> Vec<String> {
    let (text, code) = (c.to_string(), u32::from(c));
    let plain = format!("(?u-i:{})", regex::escape(&text));
    let mut forms = vec![
        c.encode_utf16(&mut [0; 2]).iter().map(|unit| format!(r"\\+u{unit:04x}")).collect(),
        text.bytes().map(|byte| format!("%(?:25)*{byte:02x}")).collect(),
    ];
    if c.is_ascii_alphanumeric() {
        forms.push(text);
        return forms;
    }
    forms.push(format!("&#(?:0*{code}|x0*{code:x});"));
    forms.extend(
        match c {
            '"' => Some("&quot;"),
            '\'' => Some("&apos;"),
            '&' => Some("&amp;"),
            '<' => Some("&lt;"),
            '>' => Some("&gt;"),
            ' ' => Some(r"\+"),
            '\t' => Some(r"\\+t"),
            '\n' => Some(r"\\+n"),
            '\r' => Some(r"\\+r"),
            _ => None,
        }
        .map(str::to_owned),
    );
    forms.push(format!(r"\\*{plain}"));
    forms
}
