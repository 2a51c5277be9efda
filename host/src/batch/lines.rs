//! The lines of a batch's input, a chunk at a time.

use std::io::{BufRead, BufReader, Read};
use std::ops::Range;

use super::folder::{History, Past};
use super::{BatchError, LineError};
use crate::{Json, Utf8Reader};

const MAX_LINE_BYTES: u64 = 1 << 30;
const BUFFER_BYTES: usize = 256 << 10;

pub(super) struct Lines<R> {
    reader: BufReader<Utf8Reader<R>>,
    history: Option<History>,
    number: u64,
    offset: u64,
    /// Why no more is read.
    end: Option<Result<(), BatchError>>,
}

#[derive(Default)]
pub(super) struct Chunk {
    bytes: Vec<u8>,
    lines: Vec<(Range<usize>, u64, u64, Option<Past>)>,
}

pub(super) struct Line<'c> {
    /// Without the white space around it. Empty if the line is too long.
    text: &'c [u8],
    pub number: u64,
    pub offset: u64,
    pub past: Option<Past>,
}

impl Chunk {
    pub fn lines(&mut self) -> impl Iterator<Item = Line<'_>> {
        let line = |(range, number, offset, past)| Line { text: &self.bytes[range], number, offset, past };
        self.lines.drain(..).map(line)
    }
}

impl Line<'_> {
    pub fn checksum(&self) -> u32 {
        crc32fast::hash(self.text)
    }

    pub fn value(&self) -> Result<Json, LineError> {
        let why = match str::from_utf8(self.text) {
            Ok("") => "it is longer than 1 GiB".to_owned(),
            Ok(text) => match Json::parse(text) {
                Ok(value) => return Ok(value),
                // That reader names the usual mistakes, and ends a line at a bare CR too.
                Err(_) => match Json::from_lines(text.to_owned()) {
                    Err(why) => why.to_string().replace("invalid JSON at line 1, ", "at "),
                    Ok(_) => "a bare CR does not end a line; save the file with LF or CRLF".to_owned(),
                },
            },
            Err(_) => "it is not UTF-8".to_owned(),
        };
        Err(LineError::BadInput(why))
    }
}

impl<R: Read> Lines<R> {
    pub fn new(reader: R, history: Option<History>) -> Lines<R> {
        let reader = BufReader::with_capacity(BUFFER_BYTES, Utf8Reader::new(reader));
        Lines { reader, history, number: 0, offset: 0, end: None }
    }

    /// Waits for one line, and adds only those that have arrived already, so that a slow source is answered as it goes.
    pub fn read(&mut self, count: usize) -> Option<Chunk> {
        let mut chunk = Chunk::default();
        while self.end.is_none() && chunk.lines.len() < count {
            if !chunk.lines.is_empty() && !self.reader.buffer().contains(&b'\n') {
                break;
            }
            self.end = self.read_line(&mut chunk).map_or_else(|why| Some(Err(why)), |more| (!more).then_some(Ok(())));
        }
        Some(chunk).filter(|chunk| !chunk.lines.is_empty())
    }

    /// Gives whether there was one.
    fn read_line(&mut self, Chunk { bytes, lines }: &mut Chunk) -> Result<bool, BatchError> {
        let start = bytes.len();
        let read = (&mut self.reader).take(MAX_LINE_BYTES + 1).read_until(b'\n', bytes);
        let length = read.map_err(BatchError::Unreadable)? as u64;
        if length == 0 {
            return self.history.as_mut().map_or(Ok(()), History::expect_end).map(|()| false);
        }
        self.offset += self.reader.get_ref().source_length(&bytes[start..]) as u64;
        let is_too_long = length > MAX_LINE_BYTES && !bytes.ends_with(b"\n");
        if is_too_long {
            bytes.truncate(start);
            bytes.shrink_to_fit();
            self.offset += self.reader.skip_until(b'\n').map_err(BatchError::Unreadable)? as u64;
        }
        self.number += 1;
        let ([0xef, 0xbb, 0xbf, line @ ..] | line) = &bytes[start..];
        let line = line.trim_ascii_start();
        let (first, text) = (bytes.len() - line.len(), line.trim_ascii_end());
        if text.is_empty() && !is_too_long {
            bytes.truncate(start);
        } else {
            let past = self.history.as_mut().map(|history| history.next(self.number, crc32fast::hash(text)));
            lines.push((first..first + text.len(), self.number, self.offset, past.transpose()?.flatten()));
        }
        Ok(true)
    }

    pub fn finish(mut self) -> Result<(), BatchError> {
        self.end.take().unwrap_or(Err(BatchError::Halted))
    }
}
