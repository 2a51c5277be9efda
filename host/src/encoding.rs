//! The text of a file that is UTF-8, or UTF-16 with a byte-order mark, as Windows PowerShell's `>` writes it.

use std::collections::VecDeque;
use std::io::{self, BufRead, BufReader, ErrorKind, Read};

use encoding_rs::{Decoder, DecoderResult, Encoding, UTF_8};
use sha2::{Digest, Sha256};

/// The text of a file, or an error that says how to save it instead.
pub fn decode_text(bytes: Vec<u8>) -> io::Result<String> {
    if utf16_decoder(&bytes).is_some() {
        return io::read_to_string(Utf8Reader::new(&bytes[..]));
    }
    String::from_utf8(bytes).map_err(|error| {
        let valid = &error.as_bytes()[..error.utf8_error().valid_up_to()];
        let line = 1 + valid.iter().filter(|&&byte| byte == b'\n').count();
        io::Error::new(ErrorKind::InvalidData, format!("line {line} is not UTF-8; save it as UTF-8"))
    })
}

pub(crate) fn sha256_hex(text: &str) -> String {
    Sha256::digest(text).iter().map(|byte| format!("{byte:02x}")).collect()
}

fn utf16_decoder(start: &[u8]) -> Option<Decoder> {
    let (encoding, _) = Encoding::for_bom(start)?;
    (encoding != UTF_8).then(|| encoding.new_decoder_with_bom_removal())
}

/// Turns a stream of UTF-16 into UTF-8, and passes any other on as it is.
///
/// It never waits for more than has arrived, so a short first line on a pipe can be answered.
pub struct Utf8Reader<R> {
    source: BufReader<R>,
    form: Form,
    decoded: VecDeque<u8>,
    is_utf16: bool,
}

enum Form {
    Unknown,
    Plain,
    Utf16(Decoder),
    Ended,
    Broken,
}

impl<R: Read> Utf8Reader<R> {
    pub fn new(source: R) -> Utf8Reader<R> {
        Utf8Reader { source: BufReader::new(source), form: Form::Unknown, decoded: VecDeque::new(), is_utf16: false }
    }

    /// How many bytes of the source this much of its text took, a byte-order mark aside.
    pub(crate) fn source_length(&self, text: &[u8]) -> usize {
        let bytes_in_utf16 = |byte: &u8| match byte {
            0x80..0xc0 => 0,
            0xf0.. => 4,
            _ => 2,
        };
        if self.is_utf16 { text.iter().map(bytes_in_utf16).sum() } else { text.len() }
    }
}

impl<R: Read> Read for Utf8Reader<R> {
    fn read(&mut self, into: &mut [u8]) -> io::Result<usize> {
        while self.decoded.is_empty() {
            match &mut self.form {
                Form::Unknown => {
                    self.form = match self.source.fill_buf()? {
                        [] => Form::Ended,
                        start => utf16_decoder(start).map_or(Form::Plain, Form::Utf16),
                    };
                    self.is_utf16 = matches!(self.form, Form::Utf16(_));
                }
                Form::Plain => return self.source.read(into),
                Form::Utf16(decoder) => {
                    let bytes = self.source.fill_buf()?;
                    let room = decoder.max_utf8_buffer_length_without_replacement(bytes.len());
                    let mut text = String::with_capacity(room.expect("the buffer is small"));
                    let (result, used) =
                        decoder.decode_to_string_without_replacement(bytes, &mut text, bytes.is_empty());
                    match result {
                        DecoderResult::Malformed(..) => self.form = Form::Broken,
                        _ if bytes.is_empty() => self.form = Form::Ended,
                        _ => self.source.consume(used),
                    }
                    self.decoded = text.into_bytes().into();
                }
                Form::Ended => return Ok(0),
                Form::Broken => {
                    let why = "it starts as UTF-16, but has half a character; save it again as UTF-8";
                    return Err(io::Error::new(ErrorKind::InvalidData, why));
                }
            }
        }
        self.decoded.read(into)
    }
}
