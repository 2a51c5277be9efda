//! Where native code finds the parts of values, in bytes, and the words of the heap that it allocates from.

use std::mem::offset_of;

use super::heap::{GRAIN, Heap};
use super::object::TableBlock;
use super::{Changes, Header, Shape, Value, array, object, string};

pub const VALUE: i32 = size_of::<Value>() as i32;
pub const HEAD: i32 = offset_of!(Value, head) as i32;
pub const BITS: i32 = offset_of!(Value, bits) as i32;

pub const COUNT: i32 = offset_of!(Header, count) as i32;
pub const STAMP: i32 = offset_of!(Header, stamp) as i32;
/// The whole header, as one word, of a block that is unshared and has no stamp.
pub const FRESH: u64 = 1 << (8 * COUNT);
pub const CHANGED_FROM: i32 = offset_of!(Changes, from) as i32;
pub const CHANGED_TO: i32 = offset_of!(Changes, to) as i32;

pub const ARRAY_ITEMS: i32 = offset_of!(array::Block, items) as i32;
pub const ARRAY_LEN: i32 = offset_of!(array::Block, len) as i32;
pub const ARRAY_CAPACITY: i32 = offset_of!(array::Block, capacity) as i32;
/// Where a small array's items start.
pub const ARRAY_INLINE: i32 = size_of::<array::Block>() as i32;
pub const ARRAY_CHANGES: i32 = offset_of!(array::LargeBlock, changes) as i32;
pub const MAX_INLINE_ITEMS: usize = array::MAX_INLINE;
/// No array, object or string is longer.
pub const MAX_LEN: i64 = array::MAX_ITEMS as i64;
const _: () = assert!(string::MAX_TEXT_BYTES <= array::MAX_ITEMS);

pub const RECORD_FIELDS: i32 = size_of::<Header>() as i32;
pub const TABLE_LEN: i32 = offset_of!(TableBlock, table.len) as i32;
pub const TABLE_CHANGES: i32 = offset_of!(TableBlock, changes) as i32;

pub const TEXT_CHARS: i32 = STAMP;
pub const TEXT_LEN: i32 = offset_of!(string::Block, len) as i32;
pub const TEXT_CAPACITY: i32 = offset_of!(string::Block, capacity) as i32;
pub const TEXT_BYTES: i32 = size_of::<string::Block>() as i32;

pub fn record_size(shape: Shape) -> usize {
    object::record_size(shape.len())
}

/// The addresses that `Heap::allocate_quickly` works with, for blocks of one size.
#[derive(Clone, Copy)]
pub struct Allocator {
    pub size: u64,
    pub free_list: u64,
    pub next: u64,
    pub left: u64,
    /// A debug build's count of blocks.
    pub live_blocks: Option<u64>,
}

impl Heap {
    /// `None` if such blocks are not small.
    pub fn allocator(&self, size: usize) -> Option<Allocator> {
        let class = size.div_ceil(GRAIN);
        Some(Allocator {
            size: (class * GRAIN) as u64,
            free_list: self.free.get(class)?.as_ptr().expose_provenance() as u64,
            next: self.next.as_ptr().expose_provenance() as u64,
            left: self.left.as_ptr().expose_provenance() as u64,
            #[cfg(debug_assertions)]
            live_blocks: Some(self.live_blocks.as_ptr().expose_provenance() as u64),
            #[cfg(not(debug_assertions))]
            live_blocks: None,
        })
    }
}
