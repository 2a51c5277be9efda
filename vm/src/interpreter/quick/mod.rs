//! Handlers for the common cases. Each one's comment gives the layout of its slot: a *register* is an offset in bytes,
//! a *source* is the bits of a `Src`, and a *jump* is a distance in bytes of slots.

pub(super) mod access;
pub(super) mod build;
pub(super) mod control;
pub(super) mod direct;
pub(super) mod methods;
pub(super) mod numbers;

use super::dispatch::Slot;
use crate::code::Src;

impl Slot {
    /// The two sources packed in `y`.
    #[inline(always)]
    fn pair(&self) -> (u32, u32) {
        (self.y as u32, (self.y >> 32) as u32)
    }

    /// The list whose address is `x` and whose length is `c`.
    ///
    /// # Safety
    /// The slot was linked with a list, which lives in the machine's program.
    #[inline(always)]
    unsafe fn list(&self) -> &'static [Src] {
        // SAFETY: the caller vouches for it.
        unsafe { std::slice::from_raw_parts(std::ptr::with_exposed_provenance(self.x as usize), self.c as usize) }
    }
}
