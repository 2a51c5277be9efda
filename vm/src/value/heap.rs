//! A run's memory and its meter.
//!
//! Small blocks are cut from chunks and recycled through one free list for each size, so the meter is consulted only
//! for a chunk or a large block, and always beforehand. Steps are metered here too, since whatever can allocate can
//! also loop.

use std::cell::{Cell, RefCell};
use std::ptr::{self, NonNull};
use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering};

use super::pages;
use super::shape::Shapes;
use crate::fault::{Fault, Result};
use crate::{Limit, Limits};

pub(super) const GRAIN: usize = 8;
const MAX_SMALL: usize = 512;
const FIRST_CHUNK: usize = 4 << 10;
const MAX_CHUNK: usize = 16 * pages::HUGE_PAGE;

/// A reference takes 16 bytes, so within this much memory no 32-bit count can overflow.
const MAX_MEMORY: u64 = 60 << 30;

/// Steps between two looks at the stop flag.
pub(crate) const SLICE: u64 = 4096;

/// This many bytes of text count as one step.
const BYTES_PER_STEP: usize = 32;

/// A key of up to this many bytes is looked up at no cost in steps, so a shortcut may skip the search.
pub(crate) const MAX_FREE_TEXT: usize = BYTES_PER_STEP - 1;

thread_local! {
    static CURRENT: Cell<*const Heap> = const { Cell::new(ptr::null()) };
}

pub(crate) struct Heap {
    /// Steps that may pass before [`Heap::refuel`] must look at the limits. It runs out by going below zero.
    pub fuel: Cell<i64>,
    pub(super) free: [Cell<*mut u8>; MAX_SMALL / GRAIN + 1],
    pub(super) next: Cell<*mut u8>,
    pub(super) left: Cell<usize>,
    chunks: RefCell<Vec<(*mut u8, usize)>>,
    used: Cell<usize>,
    max_memory: usize,
    /// The step count at which `fuel` reaches zero.
    fuelled_to: Cell<u64>,
    pause_at: Cell<u64>,
    /// The fuel ran out inside a built-in method, which got more to finish on.
    overdue: Cell<bool>,
    max_steps: u64,
    stop: Arc<AtomicBool>,
    doomed: RefCell<Vec<(u64, u64)>>,
    any_doomed: Cell<bool>,
    #[cfg(debug_assertions)]
    pub(super) live_blocks: Cell<usize>,
    pub(super) shapes: RefCell<Shapes>,
}

/// Owns a heap at a fixed address.
pub(crate) struct OwnedHeap(NonNull<Heap>);

impl OwnedHeap {
    pub fn new(limits: &Limits) -> OwnedHeap {
        OwnedHeap(NonNull::from(Box::leak(Box::new(Heap {
            fuel: Cell::new(0),
            free: [const { Cell::new(ptr::null_mut()) }; _],
            next: Cell::new(ptr::null_mut()),
            left: Cell::new(0),
            chunks: RefCell::default(),
            used: Cell::new(0),
            max_memory: (limits.memory as u64).min(MAX_MEMORY) as usize,
            fuelled_to: Cell::new(0),
            pause_at: Cell::new(u64::MAX),
            overdue: Cell::new(false),
            max_steps: limits.steps.unwrap_or(u64::MAX),
            stop: Arc::default(),
            doomed: RefCell::default(),
            any_doomed: Cell::new(false),
            #[cfg(debug_assertions)]
            live_blocks: Cell::new(0),
            shapes: RefCell::default(),
        }))))
    }

    /// Runs `work` with this as the current heap. Values made inside must be dropped inside this heap.
    pub fn enter<T>(&self, work: impl FnOnce() -> T) -> T {
        struct Restore(*const Heap);
        impl Drop for Restore {
            fn drop(&mut self) {
                CURRENT.set(self.0);
            }
        }
        let _restore = Restore(CURRENT.replace(self.0.as_ptr()));
        work()
    }
}

impl std::ops::Deref for OwnedHeap {
    type Target = Heap;

    fn deref(&self) -> &Heap {
        // SAFETY: the box lives until `drop`, and is only ever shared.
        unsafe { self.0.as_ref() }
    }
}

impl Drop for OwnedHeap {
    fn drop(&mut self) {
        self.enter(|| drop(self.shapes.take()));
        // SAFETY: the pointer came from a box, and each chunk from `pages` with this size.
        unsafe {
            for &(chunk, size) in Box::from_raw(self.0.as_ptr()).chunks.get_mut().iter() {
                pages::give_back(chunk, size);
            }
        }
    }
}

/// The heap that is entered. The reference must not be kept past the `enter` that is under way.
#[inline(always)]
pub(crate) fn current() -> &'static Heap {
    // SAFETY: a non-null pointer is that of an `OwnedHeap` which is borrowed further up the stack.
    unsafe { CURRENT.get().as_ref() }.expect("values exist only while their heap is entered")
}

/// Pays for this many steps of work, before doing it.
#[inline(always)]
pub(crate) fn work(steps: usize) -> Result<()> {
    let heap = current();
    let fuel = heap.fuel.get() - steps.min(1 << 48) as i64;
    heap.fuel.set(fuel);
    if fuel < 0 { heap.refuel_in_mid_work() } else { Ok(()) }
}

#[inline(always)]
pub(crate) fn steps_for_text(bytes: usize) -> usize {
    bytes / BYTES_PER_STEP
}

/// Pays for reading or writing this much text.
#[inline(always)]
pub(crate) fn work_on_text(bytes: usize) -> Result<()> {
    if bytes < BYTES_PER_STEP { Ok(()) } else { work(steps_for_text(bytes)) }
}

#[inline(always)]
pub(super) fn allocate(size: usize) -> Result<*mut u8> {
    current().allocate(size)
}

pub(super) fn charge(bytes: usize) -> Result<()> {
    current().charge(bytes)
}

/// Memory outside the heap's own blocks, such as a work list, paid for until this is dropped.
#[derive(Default)]
pub(crate) struct Reservation(usize);

impl Reservation {
    pub fn new(bytes: usize) -> Result<Reservation> {
        charge(bytes).map(|()| Reservation(bytes))
    }

    pub fn bytes(&self) -> usize {
        self.0
    }

    pub fn grow_by(&mut self, bytes: usize) -> Result<()> {
        self.grow_to(self.0.saturating_add(bytes))
    }

    /// Pays for more, if `bytes` is more than has been paid for.
    #[inline]
    pub fn grow_to(&mut self, bytes: usize) -> Result<()> {
        if bytes > self.0 {
            charge(bytes - self.0)?;
            self.0 = bytes;
        }
        Ok(())
    }
}

impl Drop for Reservation {
    #[inline]
    fn drop(&mut self) {
        if self.0 != 0 {
            current().refund(self.0);
        }
    }
}

impl Heap {
    /// A block of a non-zero size, aligned to 8.
    #[inline(always)]
    pub(super) fn allocate(&self, size: usize) -> Result<*mut u8> {
        match self.allocate_quickly(size) {
            Some(block) => Ok(block),
            None => self.allocate_slowly(size),
        }
    }

    /// A small block, if one is at hand. Makes no call, so that an instruction's handler needs no stack frame.
    #[inline(always)]
    pub(super) fn allocate_quickly(&self, size: usize) -> Option<*mut u8> {
        let class = size.div_ceil(GRAIN);
        let list = self.free.get(class)?;
        let mut block = list.get();
        if block.is_null() {
            self.left.set(self.left.get().checked_sub(class * GRAIN)?);
            block = self.next.replace(self.next.get().wrapping_add(class * GRAIN));
        } else {
            // SAFETY: a free block starts with the address of the next.
            list.set(unsafe { block.cast::<*mut u8>().read() });
        }
        #[cfg(debug_assertions)]
        self.live_blocks.update(|live| live + 1);
        Some(block)
    }

    #[cold]
    fn allocate_slowly(&self, size: usize) -> Result<*mut u8> {
        if size > MAX_SMALL {
            let block = self.acquire(size, || pages::get(size))?;
            #[cfg(debug_assertions)]
            self.live_blocks.update(|live| live + 1);
            return Ok(block);
        }
        // Doubling, but never so much at once that the unused part of a chunk is what reaches the limit.
        let doubled = self.chunks.borrow().last().map_or(0, |&(_, last)| last * 2);
        let chunk_size = doubled.min(MAX_CHUNK).min((self.max_memory - self.used.get()) / 8).max(FIRST_CHUNK);
        let chunk = self.acquire(chunk_size, || pages::get(chunk_size))?;
        self.chunks.borrow_mut().push((chunk, chunk_size));
        self.next.set(chunk);
        self.left.set(chunk_size);
        self.allocate(size)
    }

    fn acquire(&self, size: usize, get: impl FnOnce() -> *mut u8) -> Result<*mut u8> {
        self.charge(size)?;
        let block = get();
        if block.is_null() {
            self.refund(size);
            return Err(Fault::limit(Limit::Memory, "the machine has no more memory to give"));
        }
        Ok(block)
    }

    /// # Safety
    /// `block` came from this heap with this size, and is not used again.
    #[inline(always)]
    pub(super) unsafe fn free(&self, block: *mut u8, size: usize) {
        #[cfg(debug_assertions)]
        self.live_blocks.update(|live| live - 1);
        // SAFETY: the caller gives the block up, and any block has room for an address.
        unsafe {
            match self.free.get(size.div_ceil(GRAIN)) {
                Some(list) => block.cast::<*mut u8>().write(list.replace(block)),
                None => self.free_large(block, size),
            }
        }
    }

    #[inline(never)]
    unsafe fn free_large(&self, block: *mut u8, size: usize) {
        self.refund(size);
        // SAFETY: a large block came from `pages` with this size.
        unsafe { pages::give_back(block, size) };
    }

    /// Moves a block to a larger one. On failure the old block is untouched.
    ///
    /// # Safety
    /// As for [`Heap::free`].
    pub(super) unsafe fn resize(&self, block: *mut u8, old: usize, new: usize) -> Result<*mut u8> {
        // SAFETY: the caller vouches for the old block; the new one is distinct and at least as large as the copy.
        unsafe {
            if old > MAX_SMALL {
                self.refund(old);
                let moved = self.acquire(new, || pages::grow(block, old, new));
                return moved.inspect_err(|_| self.used.update(|used| used + old));
            }
            let moved = self.allocate(new)?;
            moved.copy_from_nonoverlapping(block, old);
            self.free(block, old);
            Ok(moved)
        }
    }

    pub(super) fn charge(&self, bytes: usize) -> Result<()> {
        let used = self.used.get().saturating_add(bytes);
        if used > self.max_memory {
            return Err(Fault::limit(Limit::Memory, format_args!("the run needs more than {} bytes", self.max_memory)));
        }
        self.used.set(used);
        Ok(())
    }

    pub(super) fn refund(&self, bytes: usize) {
        self.used.update(|used| used - bytes);
    }

    #[cold]
    pub(super) fn doom(&self, head: u64, bits: u64) {
        self.doomed.borrow_mut().push((head, bits));
        self.any_doomed.set(true);
    }

    #[inline(always)]
    pub(super) fn next_doomed(&self) -> Option<(u64, u64)> {
        if !self.any_doomed.get() {
            return None;
        }
        let next = self.doomed.borrow_mut().pop();
        self.any_doomed.set(next.is_some());
        next
    }

    /// Blocks that are still allocated once the shapes are gone. With no value left, any such block has leaked.
    #[cfg(debug_assertions)]
    pub fn leaked_blocks(&self) -> usize {
        drop(self.shapes.take());
        self.live_blocks.get()
    }

    pub fn steps(&self) -> u64 {
        self.fuelled_to.get().saturating_add_signed(-self.fuel.get())
    }

    pub fn set_steps(&self, steps: u64) {
        self.fuelled_to.set(steps);
        self.fuel.set(0);
    }

    /// Makes the fuel run out once `budget` more steps have passed.
    pub fn pause_after(&self, budget: u64) {
        self.pause_at.set(self.steps().saturating_add(budget.saturating_sub(1)));
        self.set_steps(self.steps());
    }

    /// To be called after any work that may have refuelled, so that the next safepoint sees that the fuel ran out.
    #[inline(always)]
    pub fn run_dry_if_overdue(&self) {
        if self.overdue.get() {
            std::hint::cold_path();
            self.set_steps(self.steps());
        }
    }

    pub fn should_pause(&self) -> bool {
        self.steps() > self.pause_at.get()
    }

    pub fn used(&self) -> usize {
        self.used.get()
    }

    pub fn max_memory(&self) -> usize {
        self.max_memory
    }

    #[inline(always)]
    pub fn can_afford(&self, steps: usize) -> bool {
        self.fuel.get() >= steps as i64 || self.steps().saturating_add(steps as u64) <= self.max_steps
    }

    #[inline(always)]
    pub fn is_stopped(&self) -> bool {
        self.stop.load(Ordering::Relaxed)
    }

    pub fn stop_flag(&self) -> &Arc<AtomicBool> {
        &self.stop
    }

    /// Fails at the same step however the run was sliced, since fuel never reaches past the limit.
    #[cold]
    pub fn refuel(&self) -> Result<()> {
        let steps = self.steps();
        if steps > self.max_steps {
            return Err(Fault::limit(Limit::Steps, format_args!("the run took more than {} steps", self.max_steps)));
        }
        if self.is_stopped() {
            return Err(Fault::limit(Limit::Time, "the run is out of time"));
        }
        self.overdue.set(self.should_pause());
        let until = if self.overdue.get() { self.max_steps } else { self.max_steps.min(self.pause_at.get()) };
        let fuel = (until - steps).min(SLICE);
        self.fuelled_to.set(steps + fuel);
        self.fuel.set(fuel as i64);
        Ok(())
    }

    #[cold]
    fn refuel_in_mid_work(&self) -> Result<()> {
        self.refuel().map(|()| self.overdue.set(true))
    }

    /// Pays for a call or a backward jump.
    pub fn step(&self) -> Result<()> {
        self.fuel.update(|fuel| fuel - 1);
        if self.fuel.get() < 0 { self.refuel() } else { Ok(()) }
    }

    /// Raises or lowers the fuel to `most`, or to what the limits allow if that is less. No step is counted.
    pub fn refill(&self, most: u64) {
        let (steps, until) = (self.steps(), self.max_steps.min(self.pause_at.get()));
        let fuel = if self.is_stopped() { 0 } else { until.saturating_sub(steps).min(most) };
        self.fuelled_to.set(steps + fuel);
        self.fuel.set(fuel as i64);
    }

    /// Runs `work` without counting its steps: moving values in or out for the driver is not the program's doing.
    pub fn uncounted<T>(&self, work: impl FnOnce() -> T) -> T {
        let (fuel, fuelled_to) = (self.fuel.replace(i64::MAX), self.fuelled_to.get());
        let result = work();
        self.fuel.set(fuel);
        self.fuelled_to.set(fuelled_to);
        result
    }
}
