//! Values, as a run holds them.
//!
//! A value is two words. The low byte of the first says what the rest mean:
//!
//! ```text
//!                head                                        bits
//!  int           0                                           the i64
//!  bool          1                                           0 or 1
//!  null          2                                           0
//!  float         3                                           the f64
//!  short string  4 | length << 4, then up to 15 bytes of UTF-8, zero-padded, through both words
//!  big int       8                                           ─▶ count, BigInt
//!  long string   9                                           ─▶ count, lengths, bytes
//!  array         10                                          ─▶ count, stamp, items
//!  record        11 | fields << 8 | shape << 32              ─▶ count, stamp, one value for each key of the shape
//!  table         12                                          ─▶ count, stamp, an ordered hash table
//! ```
//!
//! Every value has one form: an int that fits 64 bits is never big, and a string that fits 15 bytes is never long. So
//! short strings compare and hash as two words, and one comparison of `head` proves both that a value is a record and
//! where its fields are.
//!
//! Bit 3 marks the counted kinds. Values are acyclic, so counting references is all the collection there is, and a
//! count of 1 permits change in place. A container's *stamp* remembers the last type that it passed; see `conform`.
//!
//! Blocks come from the [`heap`] that is entered on this thread. A value must be cloned, changed and dropped only
//! while its own heap is entered, which is why `Value` is private to this crate and every entry point enters one.

#![allow(unsafe_code)]

mod array;
mod changes;
mod children;
mod compare;
pub(crate) mod heap;
#[cfg(native)]
pub(crate) mod layout;
mod object;
mod pages;
mod shape;
mod string;
mod table;
#[cfg(test)]
mod tests;

use std::marker::PhantomData;
use std::ops::Range;
use std::{fmt, ptr};

use num_bigint::BigInt;
use num_traits::ToPrimitive;

pub(crate) use array::Array;
pub(crate) use changes::Changes;
pub(crate) use children::Children;
pub(crate) use object::{Entries, Object, ObjectMut};
pub(crate) use shape::{MAX_FIELDS, Shape};
pub(crate) use string::{Key, MAX_TEXT_BYTES, TextBuf};

use crate::Limit;
use crate::fault::{Fault, Result};

const _: () = assert!(cfg!(target_endian = "little"), "a short string is laid out for a little-endian machine");

/// The size of the largest int: 315,652 decimal digits.
pub const MAX_INT_BITS: u64 = 1 << 20;

pub(crate) mod tag {
    pub const INT: u64 = 0;
    pub const BOOL: u64 = 1;
    pub const NULL: u64 = 2;
    pub const FLOAT: u64 = 3;
    pub const SHORT: u64 = 4;
    pub const COUNTED: u64 = 8;
    pub const BIG: u64 = 8;
    pub const LONG: u64 = 9;
    pub const ARRAY: u64 = 10;
    pub const RECORD: u64 = 11;
    pub const TABLE: u64 = 12;
    pub const MASK: u64 = 15;
    /// Keeps a null that carries notes from passing for a plain one, whose `bits` are 0.
    pub const NOTE: u64 = 16;
}

#[repr(C)]
pub(crate) struct Value {
    head: u64,
    bits: u64,
    not_send: PhantomData<*const ()>,
}

/// The start of every block. The memory limit keeps `count` from overflowing.
#[repr(C)]
struct Header {
    count: u32,
    stamp: u32,
}

impl Header {
    const NEW: Header = Header { count: 1, stamp: 0 };
}

#[repr(C)]
struct BigBlock {
    header: Header,
    int: BigInt,
}

/// A value, taken apart for `match`.
#[derive(Clone, Copy)]
pub(crate) enum View<'a> {
    Null,
    Bool(bool),
    Int(i64),
    Big(&'a BigInt),
    Float(f64),
    Str(&'a str),
    Array(&'a [Value]),
    Object(Object<'a>),
}

impl Value {
    pub const NULL: Value = Value::from_words(tag::NULL, 0);

    #[inline(always)]
    const fn from_words(head: u64, bits: u64) -> Value {
        Value { head, bits, not_send: PhantomData }
    }

    /// # Safety
    /// The words are those of a value, and if it is counted the caller gives up one reference to it.
    #[inline(always)]
    pub unsafe fn from_raw(head: u64, bits: u64) -> Value {
        Value::from_words(head, bits)
    }

    #[inline(always)]
    fn owning<T>(head: u64, block: *mut T) -> Value {
        Value::from_words(head, block.expose_provenance() as u64)
    }

    /// A null with room for the interpreter's own notes.
    #[inline(always)]
    pub fn null_carrying(high: u32, bits: u64) -> Value {
        Value::from_words(tag::NULL | tag::NOTE | u64::from(high) << 32, bits)
    }

    /// The caller has made sure that `float` is finite; `ops::finite` does.
    #[inline(always)]
    pub fn float(float: f64) -> Value {
        debug_assert!(float.is_finite());
        Value::from_words(tag::FLOAT, float.to_bits())
    }

    /// Any int, in its one form.
    pub fn big(int: BigInt) -> Result<Value> {
        if let Some(small) = int.to_i64() {
            return Ok(small.into());
        }
        Value::room_for_int(int.bits())?;
        heap::charge(digit_bytes(&int))?;
        let block = heap::allocate(size_of::<BigBlock>())?.cast::<BigBlock>();
        // SAFETY: the block is fresh and of this size.
        unsafe { block.write(BigBlock { header: Header::NEW, int }) };
        Ok(Value::owning(tag::BIG, block))
    }

    /// Refuses an int of this many bits before anything is spent on computing it.
    pub fn room_for_int(bits: u64) -> Result<()> {
        if bits > MAX_INT_BITS {
            return Err(Fault::limit(Limit::Size, format_args!("an int may have at most {MAX_INT_BITS} bits")));
        }
        Ok(())
    }

    #[inline(always)]
    pub fn head(&self) -> u64 {
        self.head
    }

    #[inline(always)]
    pub fn bits(&self) -> u64 {
        self.bits
    }

    #[inline(always)]
    pub fn tag(&self) -> u64 {
        self.head & tag::MASK
    }

    #[inline(always)]
    pub fn is_counted(&self) -> bool {
        self.head & tag::COUNTED != 0
    }

    #[inline(always)]
    fn block<T>(&self) -> *mut T {
        ptr::with_exposed_provenance_mut(self.bits as usize)
    }

    #[inline(always)]
    pub fn view(&self) -> View<'_> {
        // SAFETY: each arm reads the block that its tag promises.
        unsafe {
            match self.tag() {
                tag::INT => View::Int(self.bits as i64),
                tag::BOOL => View::Bool(self.bits != 0),
                tag::FLOAT => View::Float(f64::from_bits(self.bits)),
                tag::SHORT => View::Str(self.short_str()),
                tag::BIG => View::Big(&(*self.block::<BigBlock>()).int),
                tag::LONG => View::Str(self.long_str()),
                tag::ARRAY => View::Array(self.items()),
                tag::RECORD | tag::TABLE => View::Object(Object::of(self)),
                _ => View::Null,
            }
        }
    }

    #[inline(always)]
    pub fn is_null(&self) -> bool {
        self.tag() == tag::NULL
    }

    /// An int that fits 64 bits.
    #[inline(always)]
    pub fn as_int(&self) -> Option<i64> {
        (self.head == tag::INT).then_some(self.bits as i64)
    }

    #[inline(always)]
    pub fn as_float(&self) -> Option<f64> {
        (self.head == tag::FLOAT).then_some(f64::from_bits(self.bits))
    }

    #[inline(always)]
    pub fn as_bool(&self) -> Option<bool> {
        (self.head == tag::BOOL).then_some(self.bits != 0)
    }

    #[inline(always)]
    pub fn is_int(&self) -> bool {
        matches!(self.head, tag::INT | tag::BIG)
    }

    #[inline(always)]
    pub fn is_number(&self) -> bool {
        matches!(self.head, tag::INT | tag::FLOAT | tag::BIG)
    }

    #[inline(always)]
    pub fn is_container(&self) -> bool {
        self.tag() >= tag::ARRAY
    }

    #[inline(always)]
    pub fn is_truthy(&self) -> bool {
        if self.head <= tag::NULL {
            return self.bits != 0;
        }
        match self.view() {
            View::Float(float) => float != 0.0,
            View::Str(text) => !text.is_empty(),
            View::Array(items) => !items.is_empty(),
            View::Object(object) => object.len() != 0,
            _ => self.head == tag::BIG,
        }
    }

    /// What `type(x)` gives.
    pub fn type_name(&self) -> &'static str {
        match self.view() {
            View::Null => "null",
            View::Bool(_) => "bool",
            View::Int(_) | View::Big(_) => "int",
            View::Float(_) => "float",
            View::Str(_) => "string",
            View::Array(_) => "array",
            View::Object(_) => "object",
        }
    }

    /// The same scalar or the same block, and so certainly equal.
    #[inline(always)]
    pub fn is(&self, other: &Value) -> bool {
        self.head == other.head && self.bits == other.bits
    }

    /// Whether something else holds this value's block too.
    #[inline(always)]
    pub fn is_shared(&self) -> bool {
        // SAFETY: a counted value points at a header.
        self.is_counted() && unsafe { (*self.block::<Header>()).count != 1 }
    }

    /// Moves the value out, leaving null.
    #[inline(always)]
    pub fn take(&mut self) -> Value {
        std::mem::replace(self, Value::NULL)
    }

    /// The last type that this container passed, or 0.
    #[inline(always)]
    pub fn stamp(&self) -> u32 {
        // SAFETY: it is a container.
        if self.is_container() { unsafe { self.container_stamp() } } else { 0 }
    }

    /// # Safety
    /// The value is a container.
    #[inline(always)]
    pub unsafe fn container_stamp(&self) -> u32 {
        // SAFETY: a container points at a header.
        unsafe { (*self.block::<Header>()).stamp }
    }

    /// # Safety
    /// The value is a container.
    #[inline(always)]
    pub unsafe fn stamp_if_unshared(&self) -> Option<u32> {
        // SAFETY: a container points at a header.
        let header = unsafe { &*self.block::<Header>() };
        (header.count == 1).then_some(header.stamp)
    }

    #[inline(always)]
    pub fn changed(&self) -> Changes {
        // SAFETY: the pointer is into this value's live block.
        self.changes().map_or_else(Changes::default, |changes| unsafe { *changes })
    }

    /// Whether any position changed since the container was stamped.
    #[inline(always)]
    pub fn has_changed(&self) -> bool {
        // SAFETY: the pointer is into this value's live block.
        self.changes().is_some_and(|changes| unsafe { !(*changes).range().is_empty() })
    }

    pub fn set_stamp(&self, stamp: u32) {
        self.set_stamp_except(stamp, Changes::default());
    }

    #[inline(always)]
    pub fn set_stamp_except(&self, stamp: u32, changed: Changes) {
        // SAFETY: no reference to a header or to `Changes` outlives a call, so writing through a shared value is sound.
        unsafe {
            if self.is_container() {
                (*self.block::<Header>()).stamp = stamp;
            }
            if let Some(changes) = self.changes() {
                *changes = changed;
            }
        }
    }

    #[inline(always)]
    fn changes(&self) -> Option<*mut Changes> {
        match self.tag() {
            tag::ARRAY => self.array_changes(),
            tag::TABLE => Some(self.table_changes()),
            _ => None,
        }
    }

    /// Notes that these positions of a container of `len` are about to change. A large container keeps its stamp for
    /// the rest, so that checking it again costs only what changed.
    #[inline(always)]
    fn touch(&mut self, positions: Range<usize>, len: usize) {
        if self.stamp() != 0 {
            self.widen_changes(positions, len);
        }
    }

    #[cold]
    fn widen_changes(&mut self, positions: Range<usize>, len: usize) {
        let new = self.changed().with(positions);
        let worth_keeping = len > MAX_FIELDS && new.most() * 2 < len;
        if worth_keeping { self.set_stamp_except(self.stamp(), new) } else { self.set_stamp(0) }
    }
}

fn digit_bytes(int: &BigInt) -> usize {
    int.bits().div_ceil(64) as usize * 8
}

impl Clone for Value {
    #[inline(always)]
    fn clone(&self) -> Value {
        // Reading both words first spares reading them again after the write.
        let copy = Value::from_words(self.head, self.bits);
        if copy.is_counted() {
            // SAFETY: a counted value points at a header.
            unsafe { (*copy.block::<Header>()).count += 1 };
        }
        copy
    }
}

impl Drop for Value {
    #[inline(always)]
    fn drop(&mut self) {
        // SAFETY: the value owned one reference, and is not used again.
        unsafe {
            if self.release() {
                destroy(self.head, self.bits);
            }
        }
    }
}

impl Value {
    /// Gives up this reference, and says whether it was the last.
    ///
    /// # Safety
    /// The value is not used afterwards, except to destroy it.
    #[inline(always)]
    pub unsafe fn release(&self) -> bool {
        // SAFETY: a counted value points at a header.
        self.is_counted()
            && unsafe {
                let header = self.block::<Header>();
                (*header).count -= 1;
                (*header).count == 0
            }
    }
}

/// Freeing recurses this deep, which is fast, and queues whatever lies deeper.
const MAX_FREE_DEPTH: u32 = 48;

/// # Safety
/// The words are those of a counted value whose last reference has been released.
#[inline(never)]
pub(crate) unsafe extern "C" fn destroy(head: u64, bits: u64) {
    let heap = heap::current();
    // SAFETY: the caller vouches for the first block, and `free` queues only blocks that it released.
    unsafe {
        free(heap, head, bits, 0);
        while let Some((head, bits)) = heap.next_doomed() {
            free(heap, head, bits, 0);
        }
    }
}

/// # Safety
/// As for [`destroy`].
unsafe fn free(heap: &heap::Heap, head: u64, bits: u64, depth: u32) {
    let value = std::mem::ManuallyDrop::new(Value::from_words(head, bits));
    // SAFETY: nothing else refers to the block, so its children are released once and it is handed back once.
    unsafe {
        let release = |child: &Value| {
            if child.release() {
                if depth < MAX_FREE_DEPTH {
                    free(heap, child.head, child.bits, depth + 1);
                } else {
                    heap.doom(child.head, child.bits);
                }
            }
        };
        match value.tag() {
            tag::RECORD => {
                value.fields().iter().for_each(release);
                value.free_record(heap);
            }
            tag::ARRAY => {
                value.items().iter().for_each(release);
                value.free_array(heap);
            }
            tag::LONG => value.free_long(heap),
            tag::TABLE => value.free_table(heap, release),
            _ => free_big(heap, value.block()),
        }
    }
}

/// # Safety
/// Nothing refers to the block.
#[cold]
unsafe fn free_big(heap: &heap::Heap, block: *mut BigBlock) {
    // SAFETY: the block is read once and handed back once.
    unsafe {
        heap.refund(digit_bytes(&block.read().int));
        heap.free(block.cast(), size_of::<BigBlock>());
    }
}

impl Default for Value {
    fn default() -> Value {
        Value::NULL
    }
}

impl From<i64> for Value {
    #[inline(always)]
    fn from(int: i64) -> Value {
        Value::from_words(tag::INT, int as u64)
    }
}

/// A length or a position, which the size limits keep far below `i64::MAX`.
impl From<usize> for Value {
    #[inline(always)]
    fn from(count: usize) -> Value {
        Value::from_words(tag::INT, count as u64)
    }
}

impl From<bool> for Value {
    #[inline(always)]
    fn from(bool: bool) -> Value {
        Value::from_words(tag::BOOL, bool.into())
    }
}

impl fmt::Debug for Value {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(&crate::text::preview(self))
    }
}
