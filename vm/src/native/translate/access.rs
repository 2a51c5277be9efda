//! Reading from containers.

use cranelift_codegen::ir::condcodes::IntCC;
use cranelift_codegen::ir::types::I64;

use super::Translator;
use super::ir::Word;
use super::state::{Fact, Hold, Val};
use crate::code::{Reg, Src};
use crate::native::kind::{Bounds, Kind, Seen, tags};
use crate::native::runtime::{find_entry, find_short_in_table};
use crate::value::heap::MAX_FREE_TEXT;
use crate::value::{Shape, layout, tag};

/// The keys of a record with no more than this are compared in place with a key that varies.
const MAX_KEYS_IN_A_ROW: usize = 6;

/// How a container leads to a child.
#[derive(Clone, Copy, PartialEq)]
pub enum Way {
    /// An int into an array.
    Item,
    /// A constant key into a record with this head, which has it at this position or lacks it.
    Field(u64, Option<usize>),
    /// A short key into a small record with this head.
    OneOf(u64),
    /// A key with these tags into an object with those.
    Entry { key: u16, object: u16 },
}

impl Way {
    pub fn container(self) -> Kind {
        match self {
            Way::Item => Kind::ARRAY,
            Way::Field(head, _) | Way::OneOf(head) => Kind::record(head),
            Way::Entry { object, .. } => Kind::tagged(object),
        }
    }

    pub fn key(self) -> Kind {
        match self {
            Way::Item => Kind::INT,
            Way::Field(..) => Kind::ANY,
            Way::OneOf(_) => Kind::SHORT,
            Way::Entry { key, .. } => Kind::tagged(key),
        }
    }
}

/// Where a child lies. Only a field at a known position has an offset.
#[derive(Clone, Copy)]
pub struct Place {
    pub address: Word,
    pub offset: i32,
    /// What may be noted once the child is known to be there.
    found_by: Option<Fact>,
}

impl Place {
    pub fn field(record: Val, position: usize) -> Place {
        Place { address: record.bits, offset: layout::RECORD_FIELDS + position as i32 * layout::VALUE, found_by: None }
    }
}

pub fn shape_of(head: u64) -> Shape {
    // SAFETY: heads reach the translator only from the records of this run.
    unsafe { Shape::from_head(head) }
}

const LEN: Bounds = Bounds::new(0, layout::MAX_LEN);

impl Translator<'_, '_> {
    /// The ways that suit what was seen of a container, and whether they cover all of it.
    pub(super) fn ways(&self, container: Kind, seen: Option<&Seen>, key: Src) -> (Vec<Way>, bool) {
        let (keys, mut ways, mut objects) = (self.likely(key), Vec::new(), container.tags & tags::OBJECT);
        ways.extend((container.may_be(tags::ARRAY) && keys.may_be(tags::INT)).then_some(Way::Item));
        let one_head = container.head.filter(|_| container.is(tags::RECORD)).map(|head| [head]);
        let heads = one_head.as_ref().map(|head| &head[..]).or(seen.and_then(Seen::shapes));
        let name = self.fixed(key).and_then(|key| key.as_str()).filter(|name| name.len() <= MAX_FREE_TEXT);
        match (heads.filter(|_| container.may_be(tags::RECORD)), name) {
            (Some(heads), Some(name)) => {
                ways.extend(heads.iter().map(|&head| Way::Field(head, shape_of(head).position(name.into()))));
                objects &= !tags::RECORD;
            }
            (Some(&[head]), None)
                if keys.is(tags::SHORT) && shape_of(head).len() <= MAX_KEYS_IN_A_ROW && objects == tags::RECORD =>
            {
                ways.push(Way::OneOf(head));
                objects = 0;
            }
            _ => {}
        }
        if objects != 0 && keys.may_be(tags::STRING) {
            ways.push(Way::Entry { key: keys.tags & tags::STRING, object: objects });
        }
        (ways, container.is(tags::ARRAY | tags::OBJECT) && keys.is(tags::INT | tags::STRING))
    }

    /// Of an array, a record or a table.
    pub(super) fn len(&mut self, container: Val) -> Val {
        let len = self.state.recall(Fact::Len(container.bits)).unwrap_or_else(|| {
            let len = match container.tags {
                tags::ARRAY => self.ir.load_half(container.bits, layout::ARRAY_LEN),
                tags::TABLE => self.ir.load(I64, container.bits, layout::TABLE_LEN),
                _ => {
                    let fields = self.ir.shr(container.head, 8u64);
                    self.ir.and(fields, 255u64)
                }
            };
            Val::int(len, LEN)
        });
        self.state.learn(Fact::Len(container.bits), len);
        len
    }

    pub(super) fn item_address(&mut self, array: Val, index: Word) -> Word {
        let items = self.state.recall(Fact::Items(array.bits));
        let items = items.map_or_else(|| self.ir.load(I64, array.bits, layout::ARRAY_ITEMS), |items| items.bits);
        self.state.learn(Fact::Items(array.bits), Val::int(items, Bounds::ALL));
        let offset = self.ir.shl(index, u64::from(layout::VALUE.ilog2()));
        self.ir.add(items, offset)
    }

    /// Whether a container has a child, and where. The container and the key are of the kinds that the way asks.
    pub(super) fn probe(&mut self, container: Val, way: Way, key: Val, from_end: bool) -> (Word, Place) {
        if let Way::Field(_, position) = way {
            return (position.is_some().into(), Place::field(container, position.unwrap_or(0)));
        }
        let index = if from_end && way == Way::Item {
            let len = self.len(container);
            self.ir.add(len.bits, key.bits)
        } else {
            key.bits
        };
        let fact = Fact::Place(container.bits, [key.head, index]);
        if let Some(address) = self.state.recall(fact) {
            return (true.into(), Place { address: address.bits, offset: 0, found_by: None });
        }
        let (is_there, address) = match way {
            Way::Item => {
                let len = self.len(container);
                (self.ir.below(index, len.bits), self.item_address(container, index))
            }
            Way::OneOf(head) => {
                let mut offset = Word::Known(0);
                for (position, own) in shape_of(head).keys().iter().enumerate() {
                    let is_it = self.have_same_words(key, Val::constant(own));
                    offset =
                        self.ir.select(I64, is_it, (Place::field(container, position).offset as u64).into(), offset);
                }
                (self.ir.compare(IntCC::NotEqual, offset, 0u64), self.ir.add(container.bits, offset))
            }
            _ => {
                let address = self.search(container, key);
                (self.ir.compare(IntCC::NotEqual, address, 0u64), address)
            }
        };
        (is_there, Place { address, offset: 0, found_by: Some(fact) })
    }

    fn search(&mut self, object: Val, key: Val) -> Word {
        if key.may_be(tags::LONG) {
            let is_long = self.ir.equal(key.head, tag::LONG);
            self.guard_when(is_long, |ir| {
                let len = ir.load_half(key.bits, layout::TEXT_LEN);
                ir.below(len, MAX_FREE_TEXT as u64 + 1)
            });
        }
        let words = [object.head, object.bits, key.head, key.bits].map(|word| self.ir.int(word));
        let (function, args) = if object.is(tags::TABLE) && key.is(tags::SHORT) {
            (find_short_in_table as *const (), &words[1..])
        } else {
            (find_entry as *const (), &words[..])
        };
        self.ir.call(self.run.host_convention, Word::address(function), args, &[I64])[0].into()
    }

    /// The child at a place that is known to exist, with a guard that it is of this kind.
    pub(super) fn read(&mut self, place: Place, kind: Kind, hold: Hold) -> Val {
        place.found_by.into_iter().for_each(|fact| self.state.learn(fact, Val::int(place.address, Bounds::ALL)));
        let fact = Fact::Content(place.address, place.offset);
        let child = match self.state.recall(fact) {
            Some(child) => self.narrow(child, kind),
            None => self.load(place.address, place.offset, kind, hold),
        };
        self.state.learn(fact, Val { hold: Hold::Owned, ..child });
        Val { hold, ..child }
    }

    pub(super) fn expected_part(&self, step: usize) -> Kind {
        self.site().parts.get(step).map_or(Kind::ANY, Seen::expected)
    }

    pub(super) fn index(&mut self, dst: Reg, container: Src, key: Src, lenient: bool) {
        let likely = self.likely(container);
        if likely.is(tags::STRING) {
            return self.character(dst, container, key);
        }
        self.look_up(dst, container, key, lenient.then_some(None));
    }

    /// `otherwise` is the result where there is no such child, if that is no failure: a source, or null for a chain
    /// that also lets the container be null.
    pub(super) fn look_up(&mut self, dst: Reg, container: Src, key: Src, otherwise: Option<Option<Src>>) {
        let mut likely = self.likely(container);
        let is_null_at_times = otherwise == Some(None) && likely.may_be(tags::NULL);
        likely.tags &= if is_null_at_times { !tags::NULL } else { tags::ANY };
        let (ways, is_covered) = self.ways(likely, self.seen(container), key);
        self.cases(ways.into_iter().map(Some).chain(is_null_at_times.then_some(None)), !is_covered, |t, way| {
            let Some(way) = way else {
                t.operand(container, Kind::tagged(tags::NULL));
                return t.finish(dst, Val::NULL);
            };
            let (mut is_there, place) = t.probe_operands(container, way, key);
            if otherwise.is_none() || !t.site().absent {
                t.guard(std::mem::replace(&mut is_there, true.into()));
            }
            if let (Way::Item, Word::Known(1), false) = (way, is_there, key.is_from_end()) {
                t.assume(t.get(key), Kind::int(0, layout::MAX_LEN));
            }
            t.split(is_there, |t, is_there| {
                let result = match otherwise.flatten() {
                    _ if is_there => t.read(place, t.expected_part(0), t.loan_from(container)),
                    Some(default) => Val { hold: t.loan_from(default), ..t.get(default) },
                    None => Val::NULL,
                };
                t.finish(dst, result);
            });
        });
    }

    fn probe_operands(&mut self, container: Src, way: Way, key: Src) -> (Word, Place) {
        let (container, index) = (self.operand(container, way.container()), self.operand(key, way.key()));
        self.probe(container, way, index, key.is_from_end())
    }

    /// `then` gets 0 or 1.
    pub(super) fn has(&mut self, container: Src, key: Src, mut then: impl FnMut(&mut Self, Word)) {
        let (ways, is_covered) = self.ways(self.likely(container), self.seen(container), key);
        self.cases(ways, !is_covered, |t, way| {
            let (is_there, _) = t.probe_operands(container, way, key);
            then(t, is_there);
        });
    }
}
