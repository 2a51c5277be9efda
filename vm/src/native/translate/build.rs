//! Making arrays and records.

use cranelift_codegen::ir::types::I64;

use super::Translator;
use super::access::{Place, shape_of};
use super::ir::{Ir, Word};
use super::state::{Fact, Val};
use crate::code::{Reg, Src};
use crate::native::exit::Cause;
use crate::native::kind::{Bounds, Kind, tags};
use crate::value::layout::{self, Allocator};
use crate::value::{Array, Shape, heap};

fn count_blocks(ir: &mut Ir, live_blocks: Option<u64>, change: i64) {
    if let Some(live_blocks) = live_blocks {
        let live = ir.load(I64, live_blocks, 0);
        let live = ir.add(live, change);
        ir.store(live, live_blocks, 0);
    }
}

/// `Heap::free`, for a small block.
pub fn free(ir: &mut Ir, allocator: Allocator, block: Word) {
    let following = ir.load(I64, allocator.free_list, 0);
    ir.store(following, block, 0);
    ir.store(block, allocator.free_list, 0);
    count_blocks(ir, allocator.live_blocks, -1);
}

/// The allocator for an array of this capacity, if it is one block.
fn small_array(capacity: usize) -> Option<(Allocator, usize)> {
    let allocator = heap::current().allocator(layout::ARRAY_INLINE as usize + capacity * layout::VALUE as usize)?;
    (capacity <= layout::MAX_INLINE_ITEMS).then_some((allocator, capacity))
}

impl Translator<'_, '_> {
    /// `Heap::allocate_quickly`, and the header. The interpreter gets the next chunk when this one is used up.
    fn allocate(&mut self, Allocator { size, free_list, next, left, live_blocks }: Allocator) -> Word {
        self.check_floats();
        let no_room = self.way_to_checkpoint(Cause::Expected);
        self.commit();
        let (reuse, cut, done) = (self.ir.sibling(), self.ir.sibling(), self.ir.sibling());
        let free = self.ir.load(I64, free_list, 0);
        self.ir.fork(free, reuse, cut);

        self.ir.enter(reuse);
        let following = self.ir.load(I64, free, 0);
        self.ir.store(following, free_list, 0);
        let free = self.ir.int(free);
        self.ir.jump(done, &[free]);

        self.ir.enter(cut);
        let (fresh, room) = (self.ir.load(I64, next, 0), self.ir.load(I64, left, 0));
        let room = self.ir.sub(room, size);
        let fits = self.ir.is_not_negative(room);
        self.ir.require(fits, no_room);
        let end = self.ir.add(fresh, size);
        self.ir.store(end, next, 0);
        self.ir.store(room, left, 0);
        let fresh = self.ir.int(fresh);
        self.ir.jump(done, &[fresh]);

        self.ir.enter(done);
        let block = Word::Ssa(self.ir.param(done, I64));
        count_blocks(&mut self.ir, live_blocks, 1);
        self.ir.store(layout::FRESH, block, 0);
        block
    }

    fn finish_fresh(&mut self, dst: Reg, container: Val) {
        self.state.learn(Fact::Unshared(container.bits), Val::NULL);
        self.state.learn(Fact::Unstamped(container.bits), Val::NULL);
        self.finish(dst, container);
    }

    pub(super) fn new_array(&mut self, dst: Reg, items: &[Src]) {
        let room = small_array(Array::room_for_literal(items.len()));
        self.cases(room, false, |t, room| t.build_array(dst, room, items));
    }

    pub(super) fn new_array_for(&mut self, dst: Reg, source: Src) {
        let is_array = self.likely(source).is(tags::ARRAY);
        self.cases([4, 8].into_iter().filter(|_| is_array).filter_map(small_array), true, |t, room| {
            let source = t.operand(source, Kind::ARRAY);
            let len = t.len(source);
            let fits = t.ir.below(len.bits, room.1 as u64 + 1);
            t.guard(fits);
            t.build_array(dst, room, &[]);
        });
    }

    fn build_array(&mut self, dst: Reg, (allocator, capacity): (Allocator, usize), items: &[Src]) {
        let block = self.allocate(allocator);
        let first = self.ir.add(block, layout::ARRAY_INLINE as u64);
        self.ir.store(first, block, layout::ARRAY_ITEMS);
        self.ir.store_half(items.len() as u64, block, layout::ARRAY_LEN);
        self.ir.store_half(capacity as u64, block, layout::ARRAY_CAPACITY);
        self.state.learn(Fact::Items(block), Val::int(first, Bounds::ALL));
        self.state.learn(Fact::Len(block), Val::int((items.len() as u64).into(), Bounds::ALL));
        for (&item, at) in items.iter().zip(0..) {
            let item = self.take(item);
            self.write(item, block, layout::ARRAY_INLINE + at * layout::VALUE);
        }
        self.finish_fresh(dst, Val::plain(Kind::ARRAY, block));
    }

    pub(super) fn new_record(&mut self, dst: Reg, entries: &[Src]) {
        let (entries, made) = (entries.as_chunks::<2>().0, self.result_seen(dst));
        let has_these_keys = |shape: &Shape| {
            let is_key = |(key, &[own, _]): (_, &[Src; 2])| {
                self.fixed(own).and_then(|own| own.as_key()).is_some_and(|own| own.matches(key))
            };
            shape.len() == entries.len() && shape.keys().iter().zip(entries).all(is_key)
        };
        let shape = made.head.filter(|_| made.is(tags::RECORD)).map(shape_of).filter(has_these_keys);
        let allocator = shape.and_then(|shape| heap::current().allocator(layout::record_size(shape)));
        self.cases(allocator, false, |t, allocator| {
            let record = Val::plain(made, t.allocate(allocator));
            for (position, &[_, value]) in entries.iter().enumerate() {
                let (value, Place { address, offset, .. }) = (t.take(value), Place::field(record, position));
                t.write(value, address, offset);
                t.state.learn(Fact::Content(address, offset), value);
            }
            t.finish_fresh(dst, record);
        });
    }
}
