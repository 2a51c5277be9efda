//! What can be told from the text of a program alone: JSON, the fields of statements, expressions and templates.

pub mod document;
pub mod expression;
pub mod grammar;
mod lines;
mod number;
mod parser;
pub mod reader;
pub mod template;

use crate::Code;

/// A mistake at a byte offset. It becomes a [`Diagnostic`](crate::Diagnostic) once its file is known.
#[derive(Clone, Debug)]
pub struct Problem {
    pub at: u32,
    pub code: Code,
    pub message: String,
    pub fix: String,
}

impl Problem {
    pub fn new(at: u32, code: Code, message: impl Into<String>, fix: impl Into<String>) -> Problem {
        Problem { at, code, message: message.into(), fix: fix.into() }
    }
}

pub fn starts_name(c: char) -> bool {
    c.is_alphabetic() || c == '_'
}

/// The name that `text` starts with, which may be empty.
pub fn leading_name(text: &str) -> &str {
    let (ascii, rest) =
        text.split_at(text.bytes().take_while(|&byte| byte.is_ascii_alphanumeric() || byte == b'_').count());
    let word = match rest.bytes().next() {
        Some(0x80..) => text.split(|c: char| !c.is_alphanumeric() && c != '_').next().unwrap_or(ascii),
        _ => ascii,
    };
    if word.starts_with(starts_name) { word } else { "" }
}

pub fn is_name(text: &str) -> bool {
    !text.is_empty() && leading_name(text).len() == text.len()
}

/// Text from a program, cut to a length that suits a message.
pub fn excerpt(text: &str) -> String {
    const SHOWN: usize = 80;
    let mut shown: String = text.chars().take(SHOWN).map(|c| if c.is_control() { ' ' } else { c }).collect();
    if text.chars().nth(SHOWN).is_some() {
        shown.push('…');
    }
    shown
}

/// Text as a JSON string, ready to paste into a program.
pub fn quoted(text: &str) -> String {
    serde_json::Value::from(text).to_string()
}
