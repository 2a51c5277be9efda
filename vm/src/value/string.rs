//! Strings: short ones inside the value, long ones in a block that can grow in place.
//!
//! A long string knows how many code points it has. If that is its length in bytes it is ASCII, and indexing is
//! direct. Otherwise the first index builds a table of *landmarks*, the byte offset of every 32nd code point, so that
//! any later index scans at most 31.

use std::hash::{Hash, Hasher};
use std::mem::ManuallyDrop;
use std::{ptr, slice};

use super::heap::{self, Heap, Reservation};
use super::{Header, Value, tag};
use crate::Limit;
use crate::fault::{Fault, Result};

/// The most bytes in one string.
pub(crate) const MAX_TEXT_BYTES: usize = 1 << 30;
const MAX_SHORT: usize = 15;
const LANDMARK_GAP: usize = 32;

#[repr(C)]
pub(super) struct Block {
    header: Header,
    pub len: u32,
    pub capacity: u32,
    landmarks: Option<Box<Landmarks>>,
}

#[derive(Default)]
struct Landmarks {
    offsets: Vec<u32>,
    paid: Reservation,
}

impl Block {
    /// A string has no stamp, and keeps its number of code points there instead.
    #[inline(always)]
    fn chars(&self) -> usize {
        self.header.stamp as usize
    }
}

const BLOCK: usize = size_of::<Block>();

/// The two words of a short string, read with a few overlapping loads rather than a call of `memcpy`.
#[inline(always)]
fn pack(bytes: &[u8]) -> u128 {
    let len = bytes.len();
    let data = if let (Some(first), Some(last)) = (bytes.first_chunk(), bytes.last_chunk()) {
        let high = u64::from_le_bytes(*last) >> 8 >> (8 * (MAX_SHORT - len));
        u128::from(u64::from_le_bytes(*first)) | u128::from(high) << 64
    } else if let (Some(first), Some(last)) = (bytes.first_chunk(), bytes.last_chunk()) {
        (u64::from(u32::from_le_bytes(*first)) | u64::from(u32::from_le_bytes(*last)) << (8 * (len - 4))).into()
    } else if len > 0 {
        let byte = |at: usize| u32::from(bytes[at]) << (8 * at);
        (byte(0) | byte(len / 2) | byte(len - 1)).into()
    } else {
        0
    };
    data << 8 | (len as u128) << 4 | u128::from(tag::SHORT)
}

#[inline(always)]
fn count_chars(text: &str) -> usize {
    if text.is_ascii() { text.len() } else { text.chars().count() }
}

fn room_for_text(bytes: usize) -> Result<()> {
    if bytes > MAX_TEXT_BYTES {
        return Err(Fault::limit(Limit::Size, format_args!("a string may have at most {MAX_TEXT_BYTES} bytes")));
    }
    Ok(())
}

impl Value {
    pub const EMPTY_TEXT: Value = Value::from_words(tag::SHORT, 0);

    #[inline(always)]
    fn from_packed(packed: u128) -> Value {
        Value::from_words(packed as u64, (packed >> 64) as u64)
    }

    #[inline(always)]
    fn packed(&self) -> u128 {
        u128::from(self.head) | u128::from(self.bits) << 64
    }

    #[inline(always)]
    fn short_len(&self) -> usize {
        (self.head >> 4 & 15) as usize
    }

    /// Pays for the bytes.
    #[inline(always)]
    pub fn text(text: &str) -> Result<Value> {
        if text.len() <= MAX_SHORT {
            return Ok(Value::from_packed(pack(text.as_bytes())));
        }
        heap::work_on_text(text.len())?;
        Value::long_text(text, text.len())
    }

    #[inline(always)]
    pub fn char(c: char) -> Value {
        if c.is_ascii() {
            return Value::from_words(tag::SHORT | 1 << 4 | u64::from(c) << 8, 0);
        }
        Value::from_packed(pack(c.encode_utf8(&mut [0; 4]).as_bytes()))
    }

    /// From up to 15 bytes, the first of them lowest, with zeros above. Only the low seven bits of each count.
    #[inline(always)]
    pub fn short_ascii(bytes: u128, len: u32) -> Value {
        const LOW_BITS: u128 = u128::from_le_bytes([0x7F; 16]);
        Value::from_packed((bytes & LOW_BITS) << 8 | u128::from(len & 15) << 4 | u128::from(tag::SHORT))
    }

    /// The string may be short for a moment, if the caller is about to lengthen it.
    fn long_text(text: &str, capacity: usize) -> Result<Value> {
        room_for_text(capacity)?;
        let capacity = capacity.next_multiple_of(8);
        let block = heap::allocate(BLOCK + capacity)?.cast::<Block>();
        // SAFETY: the block is fresh, with room for the text.
        unsafe {
            block.add(1).cast::<u8>().copy_from_nonoverlapping(text.as_ptr(), text.len());
            Ok(Value::finish_long(block, text.len(), capacity, count_chars(text)))
        }
    }

    /// # Safety
    /// The block has this capacity, and `len` bytes of UTF-8 with `chars` code points behind its start.
    #[inline(always)]
    unsafe fn finish_long(block: *mut Block, len: usize, capacity: usize, chars: usize) -> Value {
        let header = Header { count: 1, stamp: chars as u32 };
        // SAFETY: the caller gives the block.
        unsafe { block.write(Block { header, len: len as u32, capacity: capacity as u32, landmarks: None }) };
        Value::owning(tag::LONG, block)
    }

    #[inline(always)]
    pub fn as_str(&self) -> Option<&str> {
        // SAFETY: the tag says which form it has.
        unsafe {
            match self.tag() {
                tag::SHORT => Some(self.short_str()),
                tag::LONG => Some(self.long_str()),
                _ => None,
            }
        }
    }

    /// # Safety
    /// The value is a short string.
    #[inline(always)]
    pub(super) unsafe fn short_str(&self) -> &str {
        // SAFETY: the text follows the tag byte.
        unsafe {
            str::from_utf8_unchecked(slice::from_raw_parts(ptr::from_ref(self).cast::<u8>().add(1), self.short_len()))
        }
    }

    /// # Safety
    /// The value is a long string.
    #[inline(always)]
    pub(super) unsafe fn long_str(&self) -> &str {
        let block = self.block::<Block>();
        // SAFETY: the text follows the block.
        unsafe { str::from_utf8_unchecked(slice::from_raw_parts(block.add(1).cast(), (*block).len as usize)) }
    }

    /// # Safety
    /// The value is a long string that nothing refers to.
    #[inline(always)]
    pub(super) unsafe fn free_long(&self, heap: &Heap) {
        let block = self.block::<Block>();
        // SAFETY: the size is the one that was allocated.
        unsafe {
            if let Some(landmarks) = (*block).landmarks.take() {
                std::hint::cold_path();
                drop(landmarks);
            }
            heap.free(block.cast(), BLOCK + (*block).capacity as usize);
        }
    }

    /// The bytes of a string that is all ASCII, which can be indexed directly. Takes constant time.
    #[inline(always)]
    pub fn as_ascii(&self) -> Option<&[u8]> {
        const HIGH_BITS: u64 = u64::from_le_bytes([0x80; 8]);
        // SAFETY: the tag says which form it has.
        unsafe {
            match self.tag() {
                tag::SHORT if (self.head >> 8 | self.bits) & HIGH_BITS == 0 => Some(self.short_str().as_bytes()),
                tag::LONG if (*self.block::<Block>()).chars() == self.long_str().len() => {
                    Some(self.long_str().as_bytes())
                }
                _ => None,
            }
        }
    }

    /// The number of code points in a string, in constant time.
    #[inline(always)]
    pub fn char_count(&self) -> Option<usize> {
        const HIGH_BITS: u128 = u128::from_le_bytes([0x80; 16]);
        match self.tag() {
            tag::SHORT => {
                let data = self.packed() >> 8;
                let continuations = data & !(data << 1) & HIGH_BITS;
                Some(self.short_len() - if continuations == 0 { 0 } else { continuations.count_ones() as usize })
            }
            // SAFETY: it is a long string.
            tag::LONG => Some(unsafe { (*self.block::<Block>()).chars() }),
            _ => None,
        }
    }

    /// Where the code point at `index` of this string starts, or its length in bytes if there are fewer.
    pub fn byte_offset(&self, index: usize) -> Result<usize> {
        let text = self.as_str().unwrap_or_default();
        let scan = |from: usize, count| text[from..].char_indices().nth(count).map_or(text.len(), |(at, _)| from + at);
        if self.as_ascii().is_some() {
            return Ok(index.min(text.len()));
        }
        if index >= self.char_count().unwrap_or(0) {
            return Ok(text.len());
        }
        if index < LANDMARK_GAP {
            return Ok(scan(0, index));
        }
        // SAFETY: a string with this many code points is long, and no other reference to its landmarks exists.
        let landmarks = unsafe { (*self.block::<Block>()).landmarks.get_or_insert_default() };
        let wanted = index / LANDMARK_GAP;
        landmarks.paid.grow_to(wanted * 2 * size_of::<u32>())?;
        // Making the string paid for this scan, which happens once.
        while landmarks.offsets.len() < wanted {
            landmarks.offsets.push(scan(landmarks.offsets.last().map_or(0, |&at| at as usize), LANDMARK_GAP) as u32);
        }
        Ok(scan(landmarks.offsets[wanted - 1] as usize, index % LANDMARK_GAP))
    }

    /// Two short strings joined, if the result is short too.
    #[inline(always)]
    pub fn join_short(&self, more: &Value) -> Option<Value> {
        let fits =
            self.tag() == tag::SHORT && more.tag() == tag::SHORT && self.short_len() + more.short_len() <= MAX_SHORT;
        fits.then(|| {
            let moved = (more.packed() & !0xFF) << (8 * self.short_len());
            Value::from_packed((self.packed() | moved) + ((more.short_len() as u128) << 4))
        })
    }

    /// Adds to this string: in place and in amortised time for what is added, unless it is shared.
    pub fn append_text(&mut self, more: &str) -> Result<()> {
        let text = self.as_str().expect("only a string is appended to");
        let (old, len) = (text.len(), text.len() + more.len());
        if len <= MAX_SHORT {
            *self = self.join_short(&Value::from_packed(pack(more.as_bytes()))).expect("both are short");
            return Ok(());
        }
        let copies = self.tag() == tag::SHORT || self.is_shared();
        heap::work_on_text(if copies { len } else { more.len() })?;
        if copies {
            // A string that has just outgrown its value is likely to grow on.
            *self = Value::long_text(text, if old <= MAX_SHORT && len < 4 * MAX_SHORT { len + 16 } else { len })?;
        }
        let mut block = self.block::<Block>();
        // SAFETY: the string is long and unshared by now, so `more` does not point into it, and it may move.
        unsafe {
            let capacity = (*block).capacity as usize;
            if len > capacity {
                room_for_text(len)?;
                let grown = len.max(old + old / 2 + 16).min(MAX_TEXT_BYTES).next_multiple_of(8);
                block = heap::current().resize(block.cast(), BLOCK + capacity, BLOCK + grown)?.cast();
                (*block).capacity = grown as u32;
                self.bits = block.expose_provenance() as u64;
            }
            block.add(1).cast::<u8>().add(old).copy_from_nonoverlapping(more.as_ptr(), more.len());
            (*block).len = len as u32;
            (*block).header.stamp += count_chars(more) as u32;
        }
        Ok(())
    }

    /// Cuts this string to its first `len` bytes: in place, at the cost of what goes, unless it is shared.
    pub fn truncate_text(&mut self, len: usize) -> Result<()> {
        let (kept, gone) = self.as_str().expect("only a string is truncated").split_at(len);
        if len <= MAX_SHORT || self.is_shared() || gone.len() > len {
            *self = Value::text(kept)?;
            return Ok(());
        }
        let chars_gone = count_chars(gone) as u32;
        // SAFETY: the string is long and unshared, and is cut at a character boundary.
        let block = unsafe { &mut *self.block::<Block>() };
        block.len = len as u32;
        block.header.stamp -= chars_gone;
        let chars = block.chars();
        if let Some(landmarks) = &mut block.landmarks {
            landmarks.offsets.truncate(chars / LANDMARK_GAP);
        }
        Ok(())
    }

    /// This string as the key of an object.
    #[inline(always)]
    pub fn as_key(&self) -> Option<Key<'_>> {
        match self.tag() {
            tag::SHORT => Some(Key::Short(self.head, self.bits)),
            // SAFETY: it is a long string.
            tag::LONG => Some(Key::Long(unsafe { self.long_str() })),
            _ => None,
        }
    }

    /// Orders two short strings by code point.
    #[inline(always)]
    pub fn short_rank(&self) -> u128 {
        // Zero padding sorts a prefix first, and the length in the last byte settles trailing NULs.
        self.packed().rotate_right(8).swap_bytes()
    }
}

/// A string to look up.
#[derive(Clone, Copy)]
pub(crate) enum Key<'a> {
    Short(u64, u64),
    Long(&'a str),
}

impl Key<'_> {
    #[inline(always)]
    pub fn matches(self, candidate: &Value) -> bool {
        match self {
            Key::Short(head, bits) => candidate.head == head && candidate.bits == bits,
            Key::Long(text) => candidate.head == tag::LONG && candidate.as_str() == Some(text),
        }
    }
}

impl<'a> From<&'a str> for Key<'a> {
    #[inline(always)]
    fn from(text: &'a str) -> Key<'a> {
        if text.len() > MAX_SHORT {
            return Key::Long(text);
        }
        let packed = pack(text.as_bytes());
        Key::Short(packed as u64, (packed >> 64) as u64)
    }
}

impl Hash for Key<'_> {
    #[inline(always)]
    fn hash<H: Hasher>(&self, state: &mut H) {
        match *self {
            Key::Short(head, bits) => state.write_u128(u128::from(head) | u128::from(bits) << 64),
            Key::Long(text) => state.write(text.as_bytes()),
        }
    }
}

/// A string under construction, in metered memory. A large one becomes a value without being copied.
pub(crate) struct TextBuf {
    block: *mut Block,
    len: usize,
    capacity: usize,
}

impl TextBuf {
    const START: usize = 232;

    #[inline]
    pub fn new() -> Result<TextBuf> {
        TextBuf::with_capacity(0)
    }

    #[inline]
    pub fn with_capacity(bytes: usize) -> Result<TextBuf> {
        room_for_text(bytes)?;
        // The slack lets a short string be written as one 16-byte store.
        let capacity = (bytes + 16).next_multiple_of(8).max(TextBuf::START);
        Ok(TextBuf { block: heap::allocate(BLOCK + capacity)?.cast(), len: 0, capacity })
    }

    #[inline(always)]
    pub fn as_str(&self) -> &str {
        // SAFETY: only whole strings are pushed.
        unsafe { str::from_utf8_unchecked(slice::from_raw_parts(self.block.add(1).cast(), self.len)) }
    }

    /// Where the next byte goes, with room for `more`.
    #[inline(always)]
    fn end(&mut self, more: usize) -> Result<*mut u8> {
        if more > self.capacity - self.len {
            self.grow(more)?;
        }
        Ok(self.block.wrapping_add(1).cast::<u8>().wrapping_add(self.len))
    }

    #[cold]
    fn grow(&mut self, more: usize) -> Result<()> {
        room_for_text((self.len + more).saturating_sub(16))?;
        let capacity = (self.capacity * 2).min(MAX_TEXT_BYTES + 16).max(self.len + more).next_multiple_of(8);
        // SAFETY: the block is ours, and of this size.
        self.block =
            unsafe { heap::current().resize(self.block.cast(), BLOCK + self.capacity, BLOCK + capacity) }?.cast();
        self.capacity = capacity;
        Ok(())
    }

    #[inline(always)]
    pub fn push_str(&mut self, text: &str) -> Result<()> {
        let end = self.end(text.len())?;
        // SAFETY: there is room, and `text` cannot point into a buffer that is borrowed mutably.
        unsafe { end.copy_from_nonoverlapping(text.as_ptr(), text.len()) };
        self.len += text.len();
        Ok(())
    }

    #[inline(always)]
    pub fn push(&mut self, c: char) -> Result<()> {
        if c.is_ascii() { self.push_str(c.encode_utf8(&mut [0])) } else { self.push_string(&Value::char(c)) }
    }

    /// Adds `count` copies of `text`, or refuses before it has written any.
    pub fn push_repeated(&mut self, text: &str, count: usize) -> Result<()> {
        const BATCH_BYTES: usize = 1024;
        let bytes = text.len().saturating_mul(count);
        room_for_text(bytes)?;
        self.end(bytes)?;
        if bytes == 0 {
            return Ok(());
        }
        if count <= 16 || text.len() >= BATCH_BYTES {
            return (0..count).try_for_each(|_| self.push_str(text));
        }
        let batch = text.repeat(count.min(BATCH_BYTES / text.len()));
        (0..bytes / batch.len()).try_for_each(|_| self.push_str(&batch))?;
        self.push_str(&batch[..bytes % batch.len()])
    }

    /// Adds the content of a string, and nothing for any other value.
    #[inline(always)]
    pub fn push_string(&mut self, string: &Value) -> Result<()> {
        if string.tag() != tag::SHORT {
            return self.push_str(string.as_str().unwrap_or_default());
        }
        let end = self.end(16)?;
        // SAFETY: there is room for all 16 bytes, of which only the text is kept.
        unsafe { end.cast::<u128>().write_unaligned(string.packed() >> 8) };
        self.len += string.short_len();
        Ok(())
    }

    /// Pays for the bytes.
    #[inline]
    pub fn finish(self) -> Result<Value> {
        if self.len <= TextBuf::START {
            return Value::text(self.as_str());
        }
        room_for_text(self.len)?;
        heap::work_on_text(self.len)?;
        let chars = count_chars(self.as_str());
        let text = ManuallyDrop::new(self);
        // SAFETY: the block holds this text, and now belongs to the value alone.
        Ok(unsafe { Value::finish_long(text.block, text.len, text.capacity, chars) })
    }
}

impl Drop for TextBuf {
    #[inline]
    fn drop(&mut self) {
        // SAFETY: the block is ours, and of this size.
        unsafe { heap::current().free(self.block.cast(), BLOCK + self.capacity) };
    }
}
