//! Arrays.
//!
//! ```text
//!  small:  count stamp │ items │ len capacity │ item item …            one block
//!  large:  count stamp │ items │ len capacity │ skipped changes        and a buffer of its own
//! ```
//!
//! A large array can drop items from its front by moving `items`, which makes it a queue as well as a stack.

use std::ops::{Deref, Range};
use std::ptr::{self, NonNull};
use std::slice;

use super::heap::{self, Heap};
use super::{Changes, Header, Value, tag};
use crate::Limit;
use crate::fault::{Fault, Result};

/// The most items or keys in one container.
pub(crate) const MAX_ITEMS: usize = 1 << 30;
pub(super) const MAX_INLINE: usize = 16;

#[repr(C)]
pub(super) struct Block {
    header: Header,
    pub items: *mut Value,
    pub len: u32,
    /// Counted from `items`.
    pub capacity: u32,
}

#[repr(C)]
pub(super) struct LargeBlock {
    block: Block,
    /// Dropped or unused items between the start of the buffer and `items`.
    skipped: usize,
    pub changes: Changes,
}

/// Allocators lay buffers of these capacities a round number of bytes apart, so that the same column of many rows would
/// share a few cache lines' places. Each starts a varying number of items into its buffer instead.
const STAGGERED: Range<usize> = 256..16_384;
const MAX_STAGGER: usize = 60;

/// A loop may end early, so room for more items than this is made only as they come.
const MAX_AHEAD: i64 = 1 << 16;

const ITEM: usize = size_of::<Value>();

/// An array that nothing else holds, and so may change.
#[repr(transparent)]
pub(crate) struct Array(Value);

impl Value {
    #[inline(always)]
    pub fn as_array(&self) -> Option<&[Value]> {
        // SAFETY: the tag says that it is an array.
        (self.head == tag::ARRAY).then(|| unsafe { self.items() })
    }

    /// The items of an array, for the interpreter to read or, if it is unshared, to write.
    #[inline(always)]
    pub fn raw_items(&self) -> Option<NonNull<[Value]>> {
        let block = self.block::<Block>();
        // SAFETY: the tag says that it is an array, whose `items` is never null.
        (self.head == tag::ARRAY).then(|| unsafe {
            NonNull::slice_from_raw_parts(NonNull::new_unchecked((*block).items), (*block).len as usize)
        })
    }

    /// This array, ready to change: copied first if it is shared. Panics on anything but an array.
    #[inline(always)]
    pub fn array_mut(&mut self) -> Result<&mut Array> {
        self.array_with_room(0)
    }

    /// As [`Value::array_mut`], and a copy has room for this many more items.
    #[inline(always)]
    pub fn array_with_room(&mut self, more: usize) -> Result<&mut Array> {
        assert!(self.head == tag::ARRAY);
        if self.is_shared() {
            self.unshare_array(more)?;
        }
        // SAFETY: `Array` is a transparent wrapper of an unshared array.
        Ok(unsafe { &mut *ptr::from_mut(self).cast() })
    }

    /// This value, if it is an array that can change without a copy.
    #[inline(always)]
    pub fn as_unshared_array(&mut self) -> Option<&mut Array> {
        // SAFETY: `Array` is a transparent wrapper of an unshared array.
        (self.head == tag::ARRAY && !self.is_shared()).then(|| unsafe { &mut *ptr::from_mut(self).cast() })
    }

    #[cold]
    fn unshare_array(&mut self, more: usize) -> Result<()> {
        let items = self.as_array().unwrap_or_default();
        let mut copy = Array::with_capacity(items.len() + more)?;
        copy.extend_from_slice(items)?;
        *self = copy.into();
        Ok(())
    }

    /// # Safety
    /// The value is an array.
    #[inline(always)]
    pub(super) unsafe fn items(&self) -> &[Value] {
        let block = self.block::<Block>();
        // SAFETY: `items` is never null, and the first `len` of them are initialised.
        unsafe {
            std::hint::assert_unchecked(!(*block).items.is_null());
            slice::from_raw_parts((*block).items, (*block).len as usize)
        }
    }

    /// A separate buffer could happen to lie right behind a block, but never behind the `Block` part of a large one.
    #[inline(always)]
    fn large(&self) -> Option<*mut LargeBlock> {
        let block = self.block::<Block>();
        // SAFETY: only called on arrays.
        (unsafe { (*block).items } != block.wrapping_add(1).cast()).then_some(block.cast())
    }

    pub(super) fn array_changes(&self) -> Option<*mut Changes> {
        // SAFETY: the block is a large one.
        self.large().map(|large| unsafe { &raw mut (*large).changes })
    }

    /// # Safety
    /// The value is an array that nothing refers to, and its items have been released or moved.
    #[inline(always)]
    pub(super) unsafe fn free_array(&self, heap: &Heap) {
        let block = self.block::<Block>();
        // SAFETY: the sizes are those that `Array` allocated.
        unsafe {
            let capacity = (*block).capacity as usize;
            match self.large() {
                None => heap.free(block.cast(), size_of::<Block>() + capacity * ITEM),
                Some(large) => {
                    let skipped = (*large).skipped;
                    heap.free((*block).items.sub(skipped).cast(), (skipped + capacity) * ITEM);
                    heap.free(large.cast(), size_of::<LargeBlock>());
                }
            }
        }
    }
}

pub(super) fn room_for_items(count: usize) -> Result<()> {
    if count > MAX_ITEMS {
        return Err(Fault::limit(Limit::Size, format_args!("an array or object may hold at most {MAX_ITEMS} items")));
    }
    Ok(())
}

impl Array {
    #[inline]
    pub fn with_capacity(capacity: usize) -> Result<Array> {
        if capacity > MAX_INLINE {
            return Array::large(capacity);
        }
        // SAFETY: the block is fresh and of the size that this capacity needs.
        Ok(unsafe { Array::small_in(heap::allocate(size_of::<Block>() + capacity * ITEM)?, capacity) })
    }

    /// The capacity for the result of mapping an array, or a range that ends at an int.
    #[inline(always)]
    pub fn room_for_mapping(source: &Value) -> usize {
        let count = source.as_array().map_or_else(|| source.as_int().unwrap_or(0), |items| items.len() as i64);
        count.clamp(Array::room_for_literal(0) as i64, MAX_AHEAD) as usize
    }

    /// The capacity that both tiers give a literal of this many items. One that starts out empty is about to be filled.
    #[inline(always)]
    pub fn room_for_literal(items: usize) -> usize {
        if items == 0 { 4 } else { items }
    }

    /// An empty array, if a small block is at hand.
    #[inline(always)]
    pub fn quickly(heap: &Heap, capacity: usize) -> Option<Array> {
        let block = (capacity <= MAX_INLINE).then(|| heap.allocate_quickly(size_of::<Block>() + capacity * ITEM))??;
        // SAFETY: the block is fresh and of the size that this capacity needs.
        Some(unsafe { Array::small_in(block, capacity) })
    }

    #[inline(always)]
    unsafe fn small_in(memory: *mut u8, capacity: usize) -> Array {
        let block = memory.cast::<Block>();
        // SAFETY: the caller gives room for the block and `capacity` items.
        unsafe {
            block.write(Block { header: Header::NEW, items: block.add(1).cast(), len: 0, capacity: capacity as u32 });
        }
        Array(Value::owning(tag::ARRAY, block))
    }

    fn large(capacity: usize) -> Result<Array> {
        room_for_items(capacity)?;
        let heap = heap::current();
        let spare = if STAGGERED.contains(&capacity) { MAX_STAGGER } else { 0 };
        let size = (capacity + spare) * ITEM;
        let buffer = heap.allocate(size)?;
        let skipped = (buffer.addr().wrapping_mul(0x9E37_79B9) >> 24) & spare;
        // SAFETY: both blocks are fresh and of the sizes written to or handed back.
        unsafe {
            let large = heap.allocate(size_of::<LargeBlock>()).inspect_err(|_| heap.free(buffer, size))?;
            let (items, capacity) = (buffer.cast::<Value>().add(skipped), (capacity + spare - skipped) as u32);
            let block = Block { header: Header::NEW, items, len: 0, capacity };
            large.cast::<LargeBlock>().write(LargeBlock { block, skipped, changes: Changes::default() });
            Ok(Array(Value::owning(tag::ARRAY, large)))
        }
    }

    /// Pays a step for each item.
    pub fn copy_of(items: &[Value]) -> Result<Array> {
        let mut copy = Array::with_capacity(items.len())?;
        copy.extend_from_slice(items)?;
        Ok(copy)
    }

    /// Pays a step for each item.
    #[inline]
    pub fn collect(items: impl IntoIterator<Item = Result<Value>>) -> Result<Array> {
        let items = items.into_iter();
        let mut array = Array::with_capacity(items.size_hint().0)?;
        for item in items {
            heap::work(1)?;
            array.push(item?)?;
        }
        Ok(array)
    }

    #[inline(always)]
    fn raw(&self) -> *mut Block {
        self.0.block()
    }

    #[inline(always)]
    fn spare(&self) -> usize {
        // SAFETY: the block is live.
        unsafe { ((*self.raw()).capacity - (*self.raw()).len) as usize }
    }

    /// Whether `push` would neither allocate nor have a stamp to look after.
    #[inline(always)]
    pub fn can_push_quickly(&self) -> bool {
        // SAFETY: it is a container.
        self.spare() != 0 && unsafe { self.0.container_stamp() } == 0
    }

    /// # Safety
    /// There is room for the item, and the change has been noted if the array is stamped.
    #[inline(always)]
    pub unsafe fn push_unchecked(&mut self, item: Value) {
        let block = self.raw();
        // SAFETY: the caller vouches for the room.
        unsafe {
            let len = (*block).len;
            (*block).len = len + 1;
            (*block).items.add(len as usize).write(item);
        }
    }

    #[inline(always)]
    pub fn push(&mut self, item: Value) -> Result<()> {
        self.make_room(1)?;
        // SAFETY: room was just made.
        unsafe { self.push_unchecked(item) };
        Ok(())
    }

    /// Pays a step for each item.
    pub fn extend_from_slice(&mut self, items: &[Value]) -> Result<()> {
        heap::work(items.len())?;
        self.make_room(items.len())?;
        // SAFETY: room was just made.
        unsafe {
            let end = (*self.raw()).items.add(self.len());
            items.iter().enumerate().for_each(|(at, item)| end.add(at).write(item.clone()));
            (*self.raw()).len += items.len() as u32;
        }
        Ok(())
    }

    #[inline(always)]
    fn make_room(&mut self, more: usize) -> Result<()> {
        if more > self.spare() {
            self.grow(more)?;
        }
        let len = self.len();
        self.0.touch(len..len + more, len);
        Ok(())
    }

    #[inline(never)]
    fn grow(&mut self, more: usize) -> Result<()> {
        let len = self.len();
        room_for_items(len + more)?;
        let capacity = (len * 2).clamp(4, MAX_ITEMS).max(len + more);
        let heap = heap::current();
        // SAFETY: the items move once, and the block or buffer that held them is handed back with its own size.
        unsafe {
            if let Some(large) = self.0.large().filter(|&large| (*large).skipped == 0 && !STAGGERED.contains(&capacity))
            {
                let block = &mut (*large).block;
                block.items = heap.resize(block.items.cast(), block.capacity as usize * ITEM, capacity * ITEM)?.cast();
                block.capacity = capacity as u32;
            } else {
                let grown = Array::with_capacity(capacity)?;
                (*grown.raw()).items.copy_from_nonoverlapping((*self.raw()).items, len);
                (*grown.raw()).len = len as u32;
                grown.0.set_stamp_except(self.0.stamp(), self.0.changed());
                self.0.free_array(heap);
                ptr::write(self, grown);
            }
        }
        Ok(())
    }

    /// The items, for a change that the caller knows to leave every stamp true.
    #[inline(always)]
    pub fn items_keeping_stamp(&mut self) -> &mut [Value] {
        // SAFETY: the array is unshared, and its first `len` items are initialised.
        unsafe {
            std::hint::assert_unchecked(!(*self.raw()).items.is_null());
            slice::from_raw_parts_mut((*self.raw()).items, self.len())
        }
    }

    pub fn items_mut(&mut self) -> &mut [Value] {
        self.0.set_stamp(0);
        self.items_keeping_stamp()
    }

    #[inline]
    pub fn item_mut(&mut self, at: usize) -> &mut Value {
        self.0.touch(at..at + 1, self.len());
        &mut self.items_keeping_stamp()[at]
    }

    pub fn truncate(&mut self, len: usize) {
        if len < self.len() {
            self.0.touch(len..len, self.len());
            let gone = ptr::from_mut(&mut self.items_keeping_stamp()[len..]);
            // SAFETY: the items are past the new length, so they are dropped once.
            unsafe {
                (*self.raw()).len = len as u32;
                gone.drop_in_place();
            }
        }
    }

    /// Removes the first `count` items, at the cost of those alone.
    pub fn drop_front(&mut self, count: usize) {
        let (len, changed) = (self.len(), self.0.changed());
        if count == 0 {
            return;
        }
        self.0.touch(0..0, len);
        let gone = ptr::from_mut(&mut self.items_keeping_stamp()[..count]);
        let block = self.raw();
        // SAFETY: the items are dropped once, and then lie outside the array or are overwritten.
        unsafe {
            gone.drop_in_place();
            (*block).len -= count as u32;
            if let Some(large) = self.0.large() {
                (*block).items = (*block).items.add(count);
                (*block).capacity -= count as u32;
                (*large).skipped += count;
            } else {
                (*block).items.copy_from((*block).items.add(count), len - count);
            }
        }
        if self.0.stamp() != 0 {
            self.0.set_stamp_except(self.0.stamp(), changed.shifted(count));
        }
    }

    /// Pays a step for each item that moves: those on the shorter side.
    pub fn remove(&mut self, at: usize) -> Result<()> {
        let len = self.len();
        heap::work(at.min(len - at))?;
        if at < len / 2 {
            self.0.touch(0..at + 1, len);
            self.items_keeping_stamp()[..=at].rotate_right(1);
            self.drop_front(1);
        } else {
            self.0.touch(at..len, len);
            self.items_keeping_stamp()[at..].rotate_left(1);
            self.truncate(len - 1);
        }
        Ok(())
    }
}

impl Deref for Array {
    type Target = [Value];

    #[inline(always)]
    fn deref(&self) -> &[Value] {
        // SAFETY: it is an array.
        unsafe { self.0.items() }
    }
}

impl From<Array> for Value {
    #[inline(always)]
    fn from(array: Array) -> Value {
        array.0
    }
}
