//! Changing containers in place. Whatever needs a copy, a new key or care for a stamp takes the general path.

use cranelift_codegen::ir::types::I64;

use super::Translator;
use super::access::{Place, Way};
use super::state::{Fact, Hold, Val};
use crate::code::{Reg, Src};
use crate::native::kind::{Bounds, Kind, tags};
use crate::value::layout;

impl Translator<'_, '_> {
    /// Whether the register could hold the only reference to its value, once its borrowers hold their own.
    pub(super) fn readies(&mut self, root: Reg) -> bool {
        self.settle_loans_from(self.var(root));
        self.get(root.into()).hold == Hold::Owned
    }

    /// Guards that a container is unshared, and that it has no stamp unless the change keeps every type true.
    fn guard_changeable(&mut self, container: Val, keeps_types: bool) {
        let (unshared, unstamped) = (Fact::Unshared(container.bits), Fact::Unstamped(container.bits));
        if self.state.recall(unshared).is_some() && (keeps_types || self.state.recall(unstamped).is_some()) {
            return;
        }
        let is_changeable = if keeps_types {
            let count = self.ir.load_half(container.bits, layout::COUNT);
            self.ir.equal(count, 1u64)
        } else {
            let header = self.ir.load(I64, container.bits, 0);
            self.ir.equal(header, layout::FRESH)
        };
        self.guard(is_changeable);
        self.state.learn(unshared, Val::NULL);
        if !keeps_types {
            self.state.learn(unstamped, Val::NULL);
        }
    }

    /// The one way that each step of a path was seen to take.
    fn path(&self, root: Reg, keys: &[Src]) -> Option<Vec<Way>> {
        let parts = self.site().parts.iter().map(|part| (part.kind, Some(part)));
        let containers = [(self.likely(root.into()), self.seen(root.into()))].into_iter().chain(parts);
        let way = |((kind, seen), &key): ((Kind, _), &Src)| match &self.ways(kind, seen, key).0[..] {
            [way] => Some(*way),
            [_, _, ..] if kind.is(tags::OBJECT) => Some(Way::Entry { key: tags::STRING, object: kind.tags }),
            _ => None,
        };
        let is_seen = self.site().parts.last().is_some_and(|last| last.kind.tags != 0);
        containers.zip(keys).map(way).collect::<Option<Vec<_>>>().filter(|ways| is_seen && ways.len() == keys.len())
    }

    /// Guards that the place at the end of a path exists and may change, and gives it with its old value.
    fn reach(&mut self, root: Reg, ways: &[Way], keys: &[Src], old: Kind, keeps_types: bool) -> (Place, Val) {
        let (mut child, mut last) = (self.get(root.into()), None);
        for (step, (&way, &key)) in ways.iter().zip(keys).enumerate() {
            let (container, index) = (self.narrow(child, way.container()), self.operand(key, way.key()));
            self.guard_changeable(container, keeps_types);
            let (is_there, place) = self.probe(container, way, index, key.is_from_end());
            self.guard(is_there);
            child = self.read(place, ways.get(step + 1).map_or(old, |next| next.container()), Hold::Owned);
            last = Some(place);
        }
        (last.expect("a path has a step"), child)
    }

    fn replace(&mut self, way: Way, place: Place, old: Val, new: Val) {
        self.commit();
        if new.head != old.head {
            self.ir.store(new.head, place.address, place.offset + layout::HEAD);
        }
        self.ir.store(new.bits, place.address, place.offset + layout::BITS);
        // Another name may stand for the same place, unless it holds something else. A varying key may be any field.
        let is_exact = matches!(way, Way::Item | Way::Field(..));
        self.state.facts.retain(|(fact, known)| match *fact {
            Fact::Content(_, offset) => !known.may_be(old.tags) || (is_exact && offset != 0 && offset != place.offset),
            _ => true,
        });
        self.state.learn(Fact::Content(place.address, place.offset), new);
        self.release(old);
    }

    pub(super) fn store(&mut self, root: Reg, keys: &[Src], value: Src) {
        self.store_then(root, keys, value, Self::done);
    }

    pub(super) fn store_then(&mut self, root: Reg, keys: &[Src], value: Src, then: impl Fn(&mut Self)) {
        let ways = (self.readies(root) && value.register() != Some(root)).then(|| self.path(root, keys)).flatten();
        let (old, new) = (self.expected_part(keys.len() - 1), self.likely(value));
        let keeps_types = old.tags == new.tags && old.head.is_some() && old.is(tags::WORD | tags::FLOAT);
        self.cases(ways, self.site().absent || self.site().detour, |t, ways| {
            t.operand(value, if keeps_types { old } else { Kind::ANY });
            let (place, old) = t.reach(root, &ways, keys, old, keeps_types);
            let new = t.take(value);
            t.replace(ways[ways.len() - 1], place, old, new);
            then(t);
        });
    }

    pub(super) fn detach(&mut self, dst: Reg, root: Reg, keys: &[Src]) {
        let (ways, falls_back) = self.ways_to_empty(root, keys);
        self.cases(ways, falls_back || self.blocks_seen() != self.last_part_seen(), |t, ways| {
            t.empty_place(root, &ways, keys);
            t.finish_bool(dst, true.into());
        });
    }

    pub(super) fn vacate(&mut self, container: Reg, key: Src, part: Src) {
        // A container that is lent is shared.
        if self.get(part).is(tags::PLAIN) || self.get(container.into()).hold != Hold::Owned {
            return self.done();
        }
        let (ways, falls_back) = self.ways_to_empty(container, &[key]);
        let is_covered = !falls_back && (ways.is_some() || self.likely(part).is(tags::PLAIN));
        let plain = self.likely(part).may_be(tags::PLAIN).then_some(None);
        self.cases(ways.map(Some).into_iter().chain(plain), !is_covered, |t, ways| {
            t.operand(part, Kind::tagged(if ways.is_some() { tags::COUNTED } else { tags::PLAIN }));
            ways.into_iter().for_each(|ways| t.empty_place(container, &ways, &[key]));
            t.done();
        });
    }

    fn last_part_seen(&self) -> u16 {
        self.site().parts.last().map_or(0, |part| part.kind.tags)
    }

    /// The strings and containers among what the place was seen to hold.
    fn blocks_seen(&self) -> u16 {
        self.last_part_seen() & tags::COUNTED & !tags::BIG
    }

    /// Also says whether the general path is needed beside them.
    fn ways_to_empty(&mut self, root: Reg, keys: &[Src]) -> (Option<Vec<Way>>, bool) {
        let ways = (self.readies(root) && self.blocks_seen() != 0).then(|| self.path(root, keys)).flatten();
        (ways, self.site().absent || self.site().detour)
    }

    /// Nulls a place that holds a string or a container.
    fn empty_place(&mut self, root: Reg, ways: &[Way], keys: &[Src]) {
        let (place, old) = self.reach(root, ways, keys, Kind::tagged(self.blocks_seen()), false);
        self.replace(ways[ways.len() - 1], place, old, Val::NULL);
    }

    /// The register of an array that the instruction uses up and could change in place.
    fn given_array(&mut self, array: Src) -> Option<Reg> {
        let reg = array.register().filter(|_| array.is_last() && self.likely(array).may_be(tags::ARRAY))?;
        self.readies(reg).then_some(reg)
    }

    fn set_len(&mut self, array: Val, len: Val) {
        self.ir.store_half(len.bits, array.bits, layout::ARRAY_LEN);
        self.state
            .forget(|fact| matches!(fact, Fact::Len(_)) || matches!(fact, Fact::Place(own, _) if own == array.bits));
        self.state.learn(Fact::Len(array.bits), len);
    }

    pub(super) fn push(&mut self, dst: Reg, items: Src, item: Src) {
        let given = self.given_array(items);
        self.cases(given, true, |t, _| {
            let array = t.operand(items, Kind::ARRAY);
            t.guard_changeable(array, false);
            let (len, capacity) = (t.len(array), t.ir.load_half(array.bits, layout::ARRAY_CAPACITY));
            let has_room = t.ir.below(len.bits, capacity);
            t.guard(has_room);
            t.commit();
            let (item, end) = (t.take(item), t.item_address(array, len.bits));
            t.write(item, end, 0);
            t.state.forget(|fact| matches!(fact, Fact::Content(own, _) if own == end));
            let longer = t.ir.add(len.bits, 1u64);
            t.set_len(array, Val::int(longer, Bounds::new(1, layout::MAX_LEN)));
            let array = t.take(items);
            t.finish(dst, array);
        });
    }

    /// `slice(items, 0, -1)`
    pub(super) fn pop(&mut self, dst: Reg, items: Src) {
        let given = self.given_array(items);
        self.cases(given, !self.likely(items).is(tags::ARRAY), |t, _| {
            let array = t.operand(items, Kind::ARRAY);
            t.guard_changeable(array, false);
            let (is_there, place) = t.probe(array, Way::Item, Val::int((-1i64).into(), Bounds::ALL), true);
            t.guard(is_there);
            let (last, len) = (t.read(place, Kind::ANY, Hold::Owned), t.len(array));
            t.commit();
            let shorter = t.ir.sub(len.bits, 1u64);
            t.set_len(array, Val::int(shorter, Bounds::new(0, layout::MAX_LEN)));
            t.release(last);
            let array = t.take(items);
            t.finish(dst, array);
        });
    }
}
