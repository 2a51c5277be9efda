//! CSV. [`read_sheet`] and [`write_csv`] know nothing of a call, so files can be read and written with them too.

mod sheet;

use std::fmt::Display;
use std::io::{Chain, Read};

use csv::{Reader, ReaderBuilder, StringRecord, Writer, WriterBuilder};
pub(crate) use sheet::read_sheet;

use super::conversion::parse_float;
use super::strings::trimmed;
use super::{Args, methods};
use crate::fault::{Fault, Kind, Result};
use crate::text::{described, preview, text_of};
use crate::value::heap::{self, Reservation};
use crate::value::{Array, ObjectMut, Shape, Value, View};

methods! {
    "core.csv_parse(text: string, delimiter: string = \",\") -> array<map<string>>"
        "An object of strings for each row, keyed by the header." [ParseError InvalidArgument] => parse;
    "core.csv_stringify(rows: array<object|array>) -> string"
        "CSV of objects (with a header) or arrays; a ' defuses formulas." [] => |args| write_csv(args.array(0)?);
}

/// A row that is read after the text. The library takes an unclosed quote in silence, and then swallows this too.
const LAST_ROW: &str = "\n.";

fn parse(args: &mut Args) -> Result<Value> {
    match *args.str(1)?.as_bytes() {
        [delimiter] if !b"\"\r\n.".contains(&delimiter) => read_csv(args.str(0)?, delimiter),
        _ => Err(args.invalid(format_args!(
            "`delimiter` must be one ASCII character such as ',', ';' or '\\t', not {}",
            preview(args.get(1))
        ))),
    }
}

/// The rows under the header. A byte-order mark, blank lines and the kind of line end make no difference.
fn read_csv(text: &str, delimiter: u8) -> Result<Value> {
    let text = text.trim_start_matches('\u{feff}');
    heap::work_on_text(text.len())?;
    // One row may be all of the text, with a word for each field, in buffers that grow by doubling.
    let widest = text.split('\n').map(str::len).max().unwrap_or(0);
    let _paid = Reservation::new(2 * (text.len() + widest * size_of::<usize>()))?;
    let mut records = Records::new(text, delimiter);
    let (mut record, mut header, mut rows) = (StringRecord::new(), None::<Header>, Array::with_capacity(0)?);
    while let Some(start) = records.read(&mut record)? {
        match &header {
            Some(header) if header.keys.len() == record.len() => rows.push(header.row(record.iter())?)?,
            _ if record.len() == 1 && trimmed(&record[0]).is_empty() => {}
            None => header = Some(Header::read(record.iter(), |why| bad_row(text, start, why))?),
            Some(header) => return Err(bad_row(text, start, ragged(record.len(), header.keys.len()))),
        }
    }
    Ok(rows.into())
}

fn ragged(found: usize, wanted: usize) -> String {
    format!("the row has {found} fields but the header has {wanted}: check the delimiter and the quotes")
}

struct Records<'t> {
    text: &'t str,
    delimiter: u8,
    reader: Reader<Chain<&'t [u8], &'static [u8]>>,
}

impl<'t> Records<'t> {
    fn new(text: &'t str, delimiter: u8) -> Records<'t> {
        let source = text.as_bytes().chain(LAST_ROW.as_bytes());
        let reader = ReaderBuilder::new().delimiter(delimiter).has_headers(false).flexible(true).from_reader(source);
        Records { text, delimiter, reader }
    }

    /// Gives where the row before ended, or `None` after the last.
    fn read(&mut self, record: &mut StringRecord) -> Result<Option<usize>> {
        let (text, start) = (self.text, self.reader.position().byte() as usize);
        let is_row = self.reader.read_record(record).map_err(|error| bad_row(text, start, error))?;
        heap::work(record.len())?;
        let end = self.reader.position().byte() as usize;
        if has_stray_quote(&text.as_bytes()[start.min(text.len())..end.min(text.len())], self.delimiter) {
            Err(bad_row(
                text,
                start,
                "text follows a closing quote: quote the whole field, and write a quote inside it as \"\"",
            ))
        } else if end < text.len() + LAST_ROW.len() {
            Ok(Some(start))
        } else if !is_row || record.iter().eq([LAST_ROW.trim()]) {
            Ok(None)
        } else {
            Err(bad_row(text, start, "a quote is never closed: write a quote inside a field as \"\""))
        }
    }
}

/// The library joins such text to the field, and so two fields that each begin with a quote swallow the rows between.
fn has_stray_quote(row: &[u8], delimiter: u8) -> bool {
    let ends_field = |byte: &u8| [delimiter, b'\r', b'\n'].contains(byte);
    let (mut quotes, mut is_open) = (memchr::memchr_iter(b'"', row), false);
    while let Some(at) = quotes.next() {
        if !is_open {
            is_open = row[..at].last().is_none_or(ends_field);
        } else if row.get(at + 1) == Some(&b'"') {
            quotes.next();
        } else if row[at + 1..].iter().find(|&byte| ends_field(byte) || *byte != b' ').is_none_or(ends_field) {
            is_open = false;
        } else {
            return true;
        }
    }
    false
}

/// `start` is where the row before ended.
fn bad_row(text: &str, start: usize, why: impl Display) -> Fault {
    let start = text.len() - text.get(start..).unwrap_or_default().trim_start_matches(['\r', '\n']).len();
    let before = &text[..start];
    let line = 1 + before.matches(['\r', '\n']).count() - before.matches("\r\n").count();
    Kind::ParseError.fault(format_args!("invalid CSV at line {line}: {why}"))
}

struct Header {
    keys: Array,
    shape: Option<Shape>,
    key_bytes: usize,
}

impl Header {
    fn read<'a>(names: impl Iterator<Item = &'a str>, fail: impl Fn(String) -> Fault) -> Result<Header> {
        let keys = Array::collect(names.map(Value::text))?;
        let mut seen = ObjectMut::table(keys.len())?;
        for (at, key) in keys.iter().enumerate() {
            seen.insert(key, Value::NULL)?;
            if seen.read().len() == at {
                return Err(fail(format!("the header has {} twice: give each column its own name", preview(key))));
            }
        }
        let key_bytes = keys.iter().filter_map(Value::as_str).map(str::len).sum();
        Ok(Header { shape: Shape::of_data(keys.iter())?, keys, key_bytes })
    }

    fn row<'a>(&self, cells: impl Iterator<Item = &'a str>) -> Result<Value> {
        heap::work_on_text(self.key_bytes)?;
        let mut cells = Array::collect(cells.map(Value::text))?;
        match self.shape {
            Some(shape) => Value::shaped(shape, cells.items_mut().iter_mut().map(Value::take)),
            None => Value::object(&self.keys, cells.items_mut()),
        }
    }
}

/// Arrays are written as they are. Objects get a header of all their keys, in order of first appearance.
pub(crate) fn write_csv(rows: &[Value]) -> Result<Value> {
    heap::work(rows.len())?;
    let fits = |row: &Value| row.is_container() && row.type_name() == rows[0].type_name();
    if let Some(at) = rows.iter().position(|row| !fits(row)) {
        let why = format_args!("CSV rows must be all objects or all arrays, but row {at} is {}", described(&rows[at]));
        return Err(Kind::TypeMismatch.fault(why));
    }
    let mut columns = ObjectMut::table(0)?;
    for (key, _) in rows.iter().filter_map(Value::as_object).flat_map(|row| row.iter()) {
        pay_for_column(key)?;
        columns.insert(key, Value::NULL)?;
    }
    let columns = columns.read().iter().map(|(key, _)| key);
    let writer = WriterBuilder::new().flexible(true).from_writer(Vec::new());
    let mut sheet = Sheet { writer, bytes: 0, paid: Reservation::default() };
    if columns.len() > 0 {
        sheet.write_row(columns.clone().map(Ok))?;
    }
    for row in rows {
        match row.view() {
            View::Array(cells) => sheet.write_row(cells.iter().map(Ok))?,
            View::Object(object) if columns.len() > 0 => {
                let missing = Value::NULL;
                let cell = |key: &Value| key.as_key().and_then(|key| object.get(key)).unwrap_or(&missing);
                sheet.write_row(columns.clone().map(|key| pay_for_column(key).map(|()| cell(key))))?;
            }
            _ => {}
        }
    }
    let bytes = sheet.writer.into_inner().expect(IN_MEMORY);
    Value::text(str::from_utf8(&bytes).expect("every field is text"))
}

const IN_MEMORY: &str = "writing to memory cannot fail";

fn pay_for_column(key: &Value) -> Result<()> {
    heap::work(1)?;
    heap::work_on_text(key.as_str().map_or(0, str::len))
}

struct Sheet {
    writer: Writer<Vec<u8>>,
    /// At least as many as were written.
    bytes: usize,
    paid: Reservation,
}

impl Sheet {
    fn write_row<'a>(&mut self, cells: impl Iterator<Item = Result<&'a Value>>) -> Result<()> {
        for cell in cells {
            let cell = cell?;
            let text = if cell.is_null() { Value::EMPTY_TEXT } else { text_of(cell)? };
            let text = text.as_str().unwrap_or_default();
            self.pay(text.len() + text.matches('"').count())?;
            let written = match is_formula(text) {
                true => self.writer.write_field(format!("'{text}")),
                false => self.writer.write_field(text),
            };
            written.expect(IN_MEMORY);
        }
        self.pay(0)?;
        self.writer.write_record(None::<&str>).expect(IN_MEMORY);
        Ok(())
    }

    fn pay(&mut self, bytes: usize) -> Result<()> {
        heap::work(1)?;
        heap::work_on_text(bytes)?;
        self.bytes += bytes + r#""'","#.len();
        self.paid.grow_to(self.bytes * 2)
    }
}

/// Whether a spreadsheet might evaluate the text. A signed amount is only a number, however its digits are grouped.
fn is_formula(text: &str) -> bool {
    let is_amount = |unsigned: &str| {
        let digits = unsigned.strip_suffix('%').unwrap_or(unsigned);
        digits.starts_with(|c: char| c.is_ascii_digit())
            && digits.chars().all(|c| c.is_ascii_digit() || "., \u{a0}\u{202f}".contains(c))
    };
    let is_number = || parse_float(text).is_some() || trimmed(text).strip_prefix('-').is_some_and(is_amount);
    text.starts_with(['\t', '\r']) || (trimmed(text).starts_with(['=', '+', '-', '@']) && !is_number())
}
