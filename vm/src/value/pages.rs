//! Where a heap gets its chunks and large blocks.
//!
//! The largest go to the system's allocator whatever the global one is: it grows them by remapping rather than
//! copying, and gives them back at once, so a doubling array leaves nothing behind. They ask for huge pages, which
//! spares a fault for every 4 KiB.

use std::alloc::{self, AllocError, Allocator, GlobalAlloc, Layout, System};
use std::ptr::NonNull;

pub(super) const HUGE_PAGE: usize = 2 << 20;

fn layout(size: usize) -> Layout {
    Layout::from_size_align(size, 16).expect("the meter refused any size near isize::MAX")
}

/// A block of a non-zero size, or null.
pub(super) fn get(size: usize) -> *mut u8 {
    // SAFETY: the size is not zero.
    unsafe { if size < HUGE_PAGE { alloc::alloc(layout(size)) } else { advised(System.alloc(layout(size)), size) } }
}

/// # Safety
/// The block came from here with this size, and is not used again.
pub(super) unsafe fn give_back(block: *mut u8, size: usize) {
    // SAFETY: the size says which allocator it came from.
    unsafe { if size < HUGE_PAGE { alloc::dealloc(block, layout(size)) } else { System.dealloc(block, layout(size)) } }
}

/// Null leaves the old block as it was.
///
/// # Safety
/// As for [`give_back`], and `new` is larger than `old`.
pub(super) unsafe fn grow(block: *mut u8, old: usize, new: usize) -> *mut u8 {
    // SAFETY: the sizes say which allocators are involved, and a fresh block does not overlap the old one.
    unsafe {
        if old >= HUGE_PAGE {
            return advised(System.realloc(block, layout(old), new), new);
        }
        if new < HUGE_PAGE {
            return alloc::realloc(block, layout(old), new);
        }
        let grown = get(new);
        if !grown.is_null() {
            grown.copy_from_nonoverlapping(block, old);
            give_back(block, old);
        }
        grown
    }
}

/// The same for a vector, whose owner pays the meter.
#[derive(Clone, Copy, Default)]
pub(super) struct Pages;

fn as_slice(block: *mut u8, size: usize) -> Result<NonNull<[u8]>, AllocError> {
    NonNull::new(block).map(|block| NonNull::slice_from_raw_parts(block, size)).ok_or(AllocError)
}

// SAFETY: blocks come from and go back to the functions above with their own sizes, and nothing else frees them.
unsafe impl Allocator for Pages {
    fn allocate(&self, layout: Layout) -> Result<NonNull<[u8]>, AllocError> {
        if layout.size() == 0 || layout.align() > 16 {
            Err(AllocError)
        } else {
            as_slice(get(layout.size()), layout.size())
        }
    }

    unsafe fn deallocate(&self, block: NonNull<u8>, layout: Layout) {
        // SAFETY: the caller gives a block of this allocator with its layout.
        unsafe { give_back(block.as_ptr(), layout.size()) }
    }

    unsafe fn grow(&self, block: NonNull<u8>, old: Layout, new: Layout) -> Result<NonNull<[u8]>, AllocError> {
        // SAFETY: likewise, and a vector keeps its alignment.
        as_slice(unsafe { grow(block.as_ptr(), old.size(), new.size()) }, new.size())
    }
}

#[cfg(target_os = "linux")]
fn advised(block: *mut u8, size: usize) -> *mut u8 {
    if !block.is_null() {
        // From the start of the block's first page: advice for only part of a mapping would stop it being remapped.
        let start = block.map_addr(|address| address & !4095);
        // SAFETY: this advice changes no contents, and a refusal changes nothing at all.
        unsafe { libc::madvise(start.cast(), size + (block.addr() - start.addr()), libc::MADV_HUGEPAGE) };
    }
    block
}

#[cfg(not(target_os = "linux"))]
fn advised(block: *mut u8, _: usize) -> *mut u8 {
    block
}
