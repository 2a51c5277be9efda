//! Between byte offsets and lines and columns, in logarithmic time however long a line is.

use std::sync::atomic::{AtomicUsize, Ordering::Relaxed};

#[derive(Debug, Default)]
pub struct Lines {
    /// Where each line but the first starts.
    starts: Vec<u32>,
    /// The bytes that take no column: those that continue a code point, and a leading byte-order mark.
    silent: Vec<u32>,
    /// How many `starts` came before the last offset asked about. The next one is usually on that line or the one after.
    recent: AtomicUsize,
}

impl Lines {
    /// Takes in the text that was appended at `base`.
    pub fn extend(&mut self, base: usize, text: &str) {
        self.starts.extend(memchr::memchr_iter(b'\n', text.as_bytes()).map(|at| (base + at + 1) as u32));
        if !text.is_ascii() {
            let marked = base == 0 && text.starts_with('\u{feff}');
            let silent = text.bytes().enumerate().filter(|&(at, byte)| byte & 0xc0 == 0x80 || (marked && at == 0));
            self.silent.extend(silent.map(|(at, _)| (base + at) as u32));
        }
    }

    pub fn line_and_column(&self, offset: u32) -> (u32, u32) {
        let holds_offset = |&index: &usize| {
            index <= self.starts.len()
                && self.start(index as u32 + 1) <= offset
                && self.starts.get(index).is_none_or(|&next| offset < next)
        };
        let recent = self.recent.load(Relaxed);
        let index = (recent..recent + 2)
            .find(holds_offset)
            .unwrap_or_else(|| self.starts.partition_point(|&start| start <= offset));
        self.recent.store(index, Relaxed);
        let line = index as u32 + 1;
        (line, self.width(offset) - self.width(self.start(line)) + 1)
    }

    pub fn offset(&self, line: u32, column: u32) -> u32 {
        let width = self.width(self.start(line)).saturating_add(column.saturating_sub(1));
        // The nth silent byte lies after `offset - n` columns; count those that come before the one wanted.
        let (mut low, mut high) = (0, self.silent.len());
        while low < high {
            let middle = low.midpoint(high);
            if self.silent[middle] - middle as u32 <= width { low = middle + 1 } else { high = middle }
        }
        width.saturating_add(low as u32)
    }

    fn start(&self, line: u32) -> u32 {
        line.checked_sub(2).and_then(|index| self.starts.get(index as usize)).copied().unwrap_or(0)
    }

    /// The columns that the text before `offset` takes.
    fn width(&self, offset: u32) -> u32 {
        offset - self.silent.partition_point(|&at| at < offset) as u32
    }
}
