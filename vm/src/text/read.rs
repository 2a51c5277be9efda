//! Reads strict JSON straight into values.
//!
//! No library does what this needs at once: exact ints of any size, any depth without recursion, metered memory, and
//! records that get their shape by comparing each key with the one that the last such object had in its place.

use super::number::parse_int;
use crate::fault::{Fault, Kind, Result};
use crate::value::heap::{self, Reservation};
use crate::value::{Array, Shape, Value};

/// Objects at greater depths share their guess of a shape.
const GUESSED_DEPTHS: usize = 8;

/// How many bytes at the start need no escape in a JSON string. Looks at eight at a time.
#[inline(always)]
pub(super) fn plain_prefix(bytes: &[u8]) -> usize {
    const ONES: u64 = u64::from_le_bytes([1; 8]);
    let below = |word: u64, limit: u8| word.wrapping_sub(ONES * u64::from(limit)) & !word;
    let (words, rest) = bytes.as_chunks();
    for (at, word) in words.iter().map(|word| u64::from_le_bytes(*word)).enumerate() {
        let equal = |byte: u8| below(word ^ (ONES * u64::from(byte)), 1);
        let special = (below(word, b' ') | equal(b'"') | equal(b'\\')) & (ONES << 7);
        if special != 0 {
            return at * 8 + special.trailing_zeros() as usize / 8;
        }
    }
    words.len() * 8 + rest.iter().take_while(|&&byte| byte >= b' ' && byte != b'"' && byte != b'\\').count()
}

/// A container whose end has not been read. Its children so far lie on the reader's stacks, from these heights.
struct Open {
    values: usize,
    /// `None` in an array.
    keys: Option<usize>,
    /// The keys of the last object at this depth, while this one's have been the same. They are not stacked then.
    guess: Option<Shape>,
}

struct Reader<'a> {
    text: &'a str,
    at: usize,
    keys: Vec<Value>,
    values: Vec<Value>,
    guesses: [Option<Shape>; GUESSED_DEPTHS],
}

/// Fails with `ParseError`, naming the line and column.
pub(crate) fn parse_json(text: &str) -> Result<Value> {
    heap::work_on_text(text.len())?;
    let mut reader = Reader { text, at: 0, keys: Vec::new(), values: Vec::new(), guesses: [None; _] };
    let value = reader.document()?;
    if reader.peek().is_some() {
        return Err(reader.expected("the end of the text, after one whole value"));
    }
    Ok(value)
}

impl Reader<'_> {
    fn document(&mut self) -> Result<Value> {
        let mut open: Vec<Open> = Vec::new();
        let mut paid = Reservation::default();
        loop {
            let mut value = match self.peek() {
                Some(b'"') => self.string()?,
                Some(b'-' | b'0'..=b'9') => self.number()?,
                Some(b't') => self.word("true", true.into())?,
                Some(b'f') => self.word("false", false.into())?,
                Some(b'n') => self.word("null", Value::NULL)?,
                Some(b'[') if self.opens_empty(b']') => Array::with_capacity(0)?.into(),
                Some(b'[') => {
                    open.push(Open { values: self.values.len(), keys: None, guess: None });
                    paid.grow_to(open.capacity() * size_of::<Open>())?;
                    continue;
                }
                Some(b'{') if self.opens_empty(b'}') => Value::object(&[], &mut [])?,
                Some(b'{') => {
                    let guess = self.guesses[open.len() % GUESSED_DEPTHS];
                    let mut object = Open { values: self.values.len(), keys: Some(self.keys.len()), guess };
                    self.key(&mut object)?;
                    open.push(object);
                    paid.grow_to(open.capacity() * size_of::<Open>())?;
                    continue;
                }
                _ => return Err(self.expected("a value")),
            };
            loop {
                let depth = open.len().wrapping_sub(1);
                let Some(inner) = open.last_mut() else { return Ok(value) };
                if self.values.len() == self.values.capacity() {
                    paid.grow_to((self.values.len() * 2 + self.keys.capacity()) * size_of::<Value>())?;
                }
                self.values.push(value);
                value = match (self.peek(), inner.keys) {
                    (Some(b','), keys) => {
                        self.at += 1;
                        if keys.is_some() {
                            self.key(inner)?;
                        }
                        break;
                    }
                    (Some(b']'), None) => Array::collect(self.values.drain(inner.values..).map(Ok))?.into(),
                    (Some(b'}'), Some(keys)) => self.close_object(inner, keys, depth)?,
                    (_, None) => return Err(self.expected("`,` or `]`")),
                    (_, Some(_)) => return Err(self.expected("`,` or `}`")),
                };
                self.at += 1;
                open.pop();
            }
        }
    }

    #[inline(always)]
    fn rest(&self) -> &[u8] {
        &self.text.as_bytes()[self.at..]
    }

    /// The next byte that is not white space.
    #[inline(always)]
    fn peek(&mut self) -> Option<u8> {
        loop {
            let byte = *self.text.as_bytes().get(self.at)?;
            if byte > b' ' || !matches!(byte, b' ' | b'\n' | b'\r' | b'\t') {
                return Some(byte);
            }
            self.at += 1;
        }
    }

    /// Passes an opening bracket, and `close` too if it comes next.
    #[inline(always)]
    fn opens_empty(&mut self, close: u8) -> bool {
        self.at += 1;
        let empty = self.peek() == Some(close);
        self.at += usize::from(empty);
        empty
    }

    #[inline(always)]
    fn word(&mut self, word: &str, value: Value) -> Result<Value> {
        if !self.rest().starts_with(word.as_bytes()) {
            return Err(self.expected("a value"));
        }
        self.at += word.len();
        Ok(value)
    }

    #[inline(always)]
    fn key(&mut self, object: &mut Open) -> Result<()> {
        if self.peek() != Some(b'"') {
            return Err(self.expected("a key in double quotes"));
        }
        let key = self.string()?;
        if self.peek() != Some(b':') {
            return Err(self.expected("`:`"));
        }
        self.at += 1;
        let count = self.values.len() - object.values;
        let guessed = object.guess.and_then(|shape| shape.keys().get(count));
        if !guessed.is_some_and(|guessed| key.as_key().is_some_and(|key| key.matches(guessed))) {
            self.give_up_guess(object);
            self.keys.push(key);
        }
        Ok(())
    }

    fn give_up_guess(&mut self, object: &mut Open) {
        if let Some(shape) = object.guess.take() {
            self.keys.extend_from_slice(&shape.keys()[..self.values.len() - object.values]);
        }
    }

    #[inline(always)]
    fn close_object(&mut self, object: &mut Open, keys: usize, depth: usize) -> Result<Value> {
        let count = self.values.len() - object.values;
        heap::work(count)?;
        if let Some(shape) = object.guess.filter(|shape| shape.len() == count) {
            return Value::shaped(shape, self.values.drain(object.values..));
        }
        self.give_up_guess(object);
        let value = Value::object(&self.keys[keys..], &mut self.values[object.values..])?;
        self.keys.truncate(keys);
        self.values.truncate(object.values);
        self.guesses[depth % GUESSED_DEPTHS] = value.as_object().and_then(|object| Some(object.as_record()?.0));
        Ok(value)
    }

    #[inline(always)]
    fn string(&mut self) -> Result<Value> {
        let start = self.at;
        self.at += 1;
        self.at += plain_prefix(self.rest());
        if self.rest().first() != Some(&b'"') {
            return self.escaped_string(start);
        }
        self.at += 1;
        Value::text(&self.text[start + 1..self.at - 1])
    }

    fn escaped_string(&mut self, start: usize) -> Result<Value> {
        while let [b'\\', next, ..] = self.rest() {
            self.at += 1 + usize::from(next.is_ascii());
            self.at += plain_prefix(self.rest());
        }
        if self.rest().first() != Some(&b'"') {
            return Err(self.expected("the end of the string; a line break or tab in one is written \\n or \\t"));
        }
        self.at += 1;
        let _paid = Reservation::new(2 * (self.at - start))?;
        match serde_json::from_str::<String>(&self.text[start..self.at]) {
            Ok(text) => Value::text(&text),
            Err(_) => {
                self.at = start;
                Err(self.expected(
                    r#"a string whose escapes are \" \\ \/ \b \f \n \r \t or \uXXXX, with surrogates in pairs"#,
                ))
            }
        }
    }

    /// Passes one or more digits, and gives their value modulo 2⁶⁴.
    #[inline(always)]
    fn digits(&mut self) -> Result<u64> {
        let (start, mut value) = (self.at, 0u64);
        while let Some(digit @ b'0'..=b'9') = self.text.as_bytes().get(self.at) {
            value = value.wrapping_mul(10).wrapping_add(u64::from(digit - b'0'));
            self.at += 1;
        }
        if self.at == start { Err(self.expected("a digit")) } else { Ok(value) }
    }

    #[inline(always)]
    fn skip(&mut self, any_of: &[u8]) -> bool {
        let found = self.rest().first().is_some_and(|byte| any_of.contains(byte));
        self.at += usize::from(found);
        found
    }

    #[inline(always)]
    fn number(&mut self) -> Result<Value> {
        let start = self.at;
        let negative = self.skip(b"-");
        let whole = if self.skip(b"0") { 0 } else { self.digits()? };
        if !matches!(self.rest().first(), Some(b'.' | b'e' | b'E')) {
            if self.at - start <= 18 {
                return Ok(if negative { -(whole as i64) } else { whole as i64 }.into());
            }
            return Ok(parse_int(&self.text[start..self.at])?.unwrap_or_default());
        }
        if self.skip(b".") {
            self.digits()?;
        }
        if self.skip(b"eE") {
            self.skip(b"+-");
            self.digits()?;
        }
        match self.text[start..self.at].parse::<f64>() {
            Ok(float) if float.is_finite() => Ok(Value::float(float)),
            _ => {
                self.at = start;
                Err(self.expected("a number that fits a 64-bit float"))
            }
        }
    }

    #[cold]
    fn expected(&self, wanted: &str) -> Fault {
        let (before, after) = self.text.split_at(self.text.floor_char_boundary(self.at));
        let line = before.matches('\n').count() + 1;
        let column = before.rsplit('\n').next().unwrap_or_default().chars().count() + 1;
        let found = match after.chars().take(12).collect::<String>() {
            start if start.is_empty() => "the end of the text".to_owned(),
            start => format!("{start:?}"),
        };
        Kind::ParseError
            .fault(format_args!("invalid JSON at line {line}, column {column}: expected {wanted}, found {found}"))
    }
}
