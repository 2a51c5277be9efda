//! The value that crosses the boundary of a run.

use std::cmp::Ordering;
use std::fmt;
use std::sync::Arc;

use arrayvec::ArrayString;
use serde::de::IgnoredAny;
use serde::{Deserialize, Deserializer, Serialize, Serializer};
use serde_json::value::RawValue;

/// An owned JSON value, held as its text on one line.
///
/// Text keeps ints of any size exact, is flat however deep the value nests, and is already the form that journals,
/// sockets and terminals want. Two values are equal when their texts are; the VM always writes the compact form.
/// A clone shares the text.
#[derive(Clone, PartialEq, Eq, Hash)]
pub struct Json(Text);

/// Text that fits is always `Short`, which needs no allocation.
#[derive(Clone, PartialEq, Eq, Hash)]
enum Text {
    Short(ArrayString<16>),
    Long(Arc<String>),
}

impl Json {
    /// Checks that `text` is one strict JSON value.
    pub fn parse(text: &str) -> serde_json::Result<Json> {
        serde_json::from_str::<&RawValue>(text).map(Json::from)
    }

    /// As [`Json::parse`], with an error for the person who keeps the file.
    pub fn from_document(text: &str) -> Result<Json, BadJson> {
        Json::parse(text).map_err(|error| BadJson::new(&error, text.as_bytes(), 1, "; is it whole, and not JSONL?"))
    }

    /// The array of the values in JSON Lines text, built in place. Blank lines and the kind of line end do not count.
    pub fn from_lines(text: String) -> Result<Json, BadJson> {
        let mut bytes = text.into_bytes();
        bytes.push(b'\n');
        let (mut start, mut line, mut last_end) = (0, 1, 0);
        while let Some(length) = memchr::memchr2(b'\n', b'\r', &bytes[start..]) {
            let end = start + length;
            let is_blank = bytes[start..end].iter().all(|byte| matches!(byte, b' ' | b'\t'));
            if !is_blank {
                let (text, advice) = (&bytes[start..end], "; JSONL has one whole value on each line");
                serde_json::from_slice::<IgnoredAny>(text).map_err(|error| BadJson::new(&error, text, line, advice))?;
                last_end = end;
            }
            line += usize::from(!bytes[end..].starts_with(b"\r\n"));
            bytes[end] = if is_blank { b' ' } else { b',' };
            start = end + 1;
        }
        bytes.truncate(last_end);
        bytes.insert(0, b'[');
        bytes.push(b']');
        Ok(Json::written(String::from_utf8(bytes).expect("only ASCII has changed")))
    }

    /// The JSON form of any serializable value.
    pub fn encode(value: &(impl Serialize + ?Sized)) -> serde_json::Result<Json> {
        serde_json::to_string(value).map(Json::written)
    }

    /// Reads the value as a Rust type. Use `Json` itself for parts that must stay exact.
    pub fn decode<'a, T: Deserialize<'a>>(&'a self) -> serde_json::Result<T> {
        serde_json::from_str(self.text())
    }

    /// An object with these entries, in this order.
    pub fn object(entries: impl IntoIterator<Item = (impl AsRef<str>, Json)>) -> Json {
        let entries = entries.into_iter().map(|(key, value)| format!("{}:{value}", serde_json::json!(key.as_ref())));
        Json::written(format!("{{{}}}", Vec::from_iter(entries).join(",")))
    }

    pub fn array(items: impl IntoIterator<Item = Json>) -> Json {
        let items = Vec::from_iter(items);
        Json::written(format!("[{}]", Vec::from_iter(items.iter().map(Json::text)).join(",")))
    }

    pub fn null() -> Json {
        Json::written("null")
    }

    pub fn is_null(&self) -> bool {
        self.text() == "null"
    }

    #[inline]
    pub fn text(&self) -> &str {
        match &self.0 {
            Text::Short(text) => text,
            Text::Long(text) => text,
        }
    }

    /// Wraps text that is known to be JSON on one line.
    #[inline]
    pub(crate) fn written(text: impl AsRef<str> + Into<String>) -> Json {
        Json(
            ArrayString::from(text.as_ref()).map(Text::Short).ok().unwrap_or_else(|| Text::Long(Arc::new(text.into()))),
        )
    }
}

/// Where the text of a file stops being JSON, and the likely cause. It quotes none of the text.
#[derive(Debug, thiserror::Error)]
#[error("invalid JSON at line {line}, column {column}: {why}")]
pub struct BadJson {
    line: usize,
    column: usize,
    why: String,
}

impl BadJson {
    /// `text` starts at `first_line`. `otherwise` is the advice for a value that is cut short or followed by more.
    pub fn new(error: &serde_json::Error, text: &[u8], first_line: usize, otherwise: &str) -> BadJson {
        let line = text.split(|&byte| byte == b'\n').nth(error.line().saturating_sub(1)).unwrap_or_default();
        let (before, rest) = line.split_at(error.column().saturating_sub(1).min(line.len()));
        let message = error.to_string();
        let message = message.split(" at line ").next().unwrap_or_default();
        let why = match rest.first() {
            _ if text.trim_ascii().is_empty() => "the file is empty".to_owned(),
            _ if error.is_eof() => format!("the value is cut short{otherwise}"),
            Some(b'/' | b'#') => "JSON has no comments".to_owned(),
            Some(b'`') => "remove the Markdown fence".to_owned(),
            _ if ["“", "”", "„"].iter().any(|quote| rest.starts_with(quote.as_bytes())) => {
                "write \" for a curly quote".to_owned()
            }
            Some(b'\'') => "JSON has only double quotes".to_owned(),
            _ if rest.starts_with(b"NaN") || rest.starts_with(b"Inf") => "write null for NaN or Infinity".to_owned(),
            _ if message == "trailing characters" => format!("more follows the value{otherwise}"),
            Some(b'}' | b']') => format!("{message}; is there a comma too many?"),
            _ => message.to_owned(),
        };
        let column = 1 + String::from_utf8_lossy(before).chars().count();
        BadJson { line: first_line + error.line().saturating_sub(1), column, why }
    }
}

impl Ord for Json {
    fn cmp(&self, other: &Json) -> Ordering {
        self.text().cmp(other.text())
    }
}

impl PartialOrd for Json {
    fn partial_cmp(&self, other: &Json) -> Option<Ordering> {
        Some(self.cmp(other))
    }
}

impl Default for Json {
    fn default() -> Json {
        Json::null()
    }
}

impl From<&RawValue> for Json {
    fn from(raw: &RawValue) -> Json {
        // Valid JSON has line breaks only between tokens, where they mean nothing.
        let text = raw.get();
        let broken = memchr::memchr2(b'\n', b'\r', text.as_bytes()).is_some();
        Json::written(if broken { text.split(['\n', '\r']).map(str::trim_ascii).collect() } else { text.to_owned() })
    }
}

impl From<serde_json::Value> for Json {
    fn from(value: serde_json::Value) -> Json {
        Json::written(value.to_string())
    }
}

impl fmt::Display for Json {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(self.text())
    }
}

impl fmt::Debug for Json {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(self.text())
    }
}

/// In JSON it is the value itself; in a binary format, its text.
impl Serialize for Json {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        if serializer.is_human_readable() {
            self.decode::<&RawValue>().map_err(serde::ser::Error::custom)?.serialize(serializer)
        } else {
            serializer.serialize_str(self.text())
        }
    }
}

impl<'de> Deserialize<'de> for Json {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Json, D::Error> {
        if deserializer.is_human_readable() {
            Ok(Json::from(&*Box::<RawValue>::deserialize(deserializer)?))
        } else {
            Json::parse(&String::deserialize(deserializer)?).map_err(serde::de::Error::custom)
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_usual_mistakes_in_a_file_are_named() {
        for (text, wanted) in [
            ("[1,\n 2,]", "line 2, column 4: expected value; is there a comma too many?"),
            ("{\"é\":NaN}", "line 1, column 6: write null for NaN or Infinity"),
            ("[-Infinity]", "line 1, column 3: write null for NaN or Infinity"),
            ("// note\n1", "line 1, column 1: JSON has no comments"),
            ("```json\n1\n```", "line 1, column 1: remove the Markdown fence"),
            ("{'a':1}", "line 1, column 2: JSON has only double quotes"),
            ("{“a”:1}", "line 1, column 2: write \" for a curly quote"),
            ("", "line 1, column 1: the file is empty"),
        ] {
            assert_eq!(Json::from_document(text).unwrap_err().to_string(), format!("invalid JSON at {wanted}"));
        }
    }
}
