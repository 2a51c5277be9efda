//! What is known of a value, or has been seen of the values in one place.

use smallvec::SmallVec;

use crate::value::{Value, tag};

/// Sets of tags, with a bit for each.
pub mod tags {
    use crate::value::tag;

    pub const INT: u16 = 1 << tag::INT;
    pub const BOOL: u16 = 1 << tag::BOOL;
    pub const NULL: u16 = 1 << tag::NULL;
    pub const FLOAT: u16 = 1 << tag::FLOAT;
    pub const SHORT: u16 = 1 << tag::SHORT;
    pub const BIG: u16 = 1 << tag::BIG;
    pub const LONG: u16 = 1 << tag::LONG;
    pub const ARRAY: u16 = 1 << tag::ARRAY;
    pub const RECORD: u16 = 1 << tag::RECORD;
    pub const TABLE: u16 = 1 << tag::TABLE;

    pub const NUMBER: u16 = INT | FLOAT;
    pub const STRING: u16 = SHORT | LONG;
    pub const OBJECT: u16 = RECORD | TABLE;
    /// True exactly if `bits` is not 0.
    pub const WORD: u16 = INT | BOOL | NULL;
    pub const PLAIN: u16 = WORD | FLOAT | SHORT;
    pub const COUNTED: u16 = BIG | LONG | ARRAY | OBJECT;
    pub const ANY: u16 = PLAIN | COUNTED;

    pub fn each(tags: u16) -> impl Iterator<Item = u16> {
        (0..16).map(|tag| 1 << tag).filter(move |one| tags & one != 0)
    }
}

/// Inclusive bounds of an int.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Bounds {
    pub low: i64,
    pub high: i64,
}

impl Bounds {
    pub const ALL: Bounds = Bounds::new(i64::MIN, i64::MAX);
    pub const NONE: Bounds = Bounds::new(i64::MAX, i64::MIN);
    /// The product of two such ints fits.
    pub const SMALL: i64 = i32::MAX as i64;

    pub const fn new(low: i64, high: i64) -> Bounds {
        Bounds { low, high }
    }

    pub fn join(self, other: Bounds) -> Bounds {
        Bounds::new(self.low.min(other.low), self.high.max(other.high))
    }

    pub fn meet(self, other: Bounds) -> Bounds {
        Bounds::new(self.low.max(other.low), self.high.min(other.high))
    }

    pub fn within(self, other: Bounds) -> bool {
        self.low >= other.low && self.high <= other.high
    }

    /// One of a few classes, so that the bounds in a loop settle quickly.
    pub fn widened(self) -> Bounds {
        let low = [0, -1].into_iter().find(|&low| low <= self.low).unwrap_or(i64::MIN);
        let high = [Bounds::SMALL, i64::MAX - 1].into_iter().find(|&high| high >= self.high).unwrap_or(i64::MAX);
        if self == Bounds::NONE { self } else { Bounds::new(low, high) }
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Kind {
    pub tags: u16,
    /// The first word, where it is always the same.
    pub head: Option<u64>,
    /// If it is an int.
    pub bounds: Bounds,
}

impl Kind {
    pub const NONE: Kind = Kind::tagged(0);
    pub const ANY: Kind = Kind::tagged(tags::ANY);
    pub const INT: Kind = Kind::tagged(tags::INT);
    pub const FLOAT: Kind = Kind::tagged(tags::FLOAT);
    pub const SHORT: Kind = Kind::tagged(tags::SHORT);
    pub const ARRAY: Kind = Kind::tagged(tags::ARRAY);

    pub const fn tagged(tags: u16) -> Kind {
        let has_one_head = tags.count_ones() == 1 && tags & (tags::SHORT | tags::RECORD) == 0;
        Kind {
            tags,
            head: if has_one_head { Some(tags.trailing_zeros() as u64) } else { None },
            bounds: if tags & tags::INT != 0 { Bounds::ALL } else { Bounds::NONE },
        }
    }

    pub const fn int(low: i64, high: i64) -> Kind {
        Kind { bounds: Bounds::new(low, high), ..Kind::INT }
    }

    pub const fn record(head: u64) -> Kind {
        Kind { head: Some(head), ..Kind::tagged(tags::RECORD) }
    }

    /// What may be expected of other values in the same place: a short string's text is no part of that.
    pub fn of(value: &Value) -> Kind {
        match value.as_int() {
            Some(int) => Kind::int(int, int),
            None if value.tag() == tag::RECORD => Kind::record(value.head()),
            None => Kind::tagged(1 << value.tag()),
        }
    }

    pub fn join(self, other: Kind) -> Kind {
        if self.tags == 0 || other.tags == 0 {
            return if self.tags == 0 { other } else { self };
        }
        let head = self.head.filter(|_| self.head == other.head);
        Kind { tags: self.tags | other.tags, head, bounds: self.bounds.join(other.bounds) }
    }

    pub fn widened(self) -> Kind {
        Kind { bounds: self.bounds.widened(), ..self }
    }

    pub fn is(self, tags: u16) -> bool {
        self.tags & !tags == 0
    }

    pub fn may_be(self, tags: u16) -> bool {
        self.tags & tags != 0
    }
}

/// The values that one place has held.
#[derive(Clone, Debug)]
pub struct Seen {
    pub kind: Kind,
    /// The heads of the first few kinds of record.
    heads: SmallVec<u64, 2>,
}

impl Default for Seen {
    fn default() -> Seen {
        Seen { kind: Kind::NONE, heads: SmallVec::new() }
    }
}

impl Seen {
    const MAX_SHAPES: usize = 4;

    /// Says whether code that was compiled for the earlier values might not suit this one.
    pub fn add(&mut self, value: &Value) -> bool {
        let before = self.kind;
        self.kind = before.join(Kind::of(value));
        let is_new_shape =
            value.tag() == tag::RECORD && self.heads.len() <= Seen::MAX_SHAPES && !self.heads.contains(&value.head());
        self.heads.extend(is_new_shape.then_some(value.head()));
        is_new_shape || self.kind.widened() != before.widened()
    }

    /// The heads of the records, unless there were many.
    pub fn shapes(&self) -> Option<&[u64]> {
        (self.heads.len() <= Seen::MAX_SHAPES).then_some(&self.heads)
    }

    /// What is worth a guard: one tag, or that counts need no care.
    pub fn expected(&self) -> Kind {
        match self.kind.tags {
            0 => Kind::ANY,
            one if one.count_ones() == 1 => Kind { head: self.kind.head, ..Kind::tagged(one) },
            _ if self.kind.is(tags::PLAIN) => Kind::tagged(tags::PLAIN),
            _ => Kind::ANY,
        }
    }

    /// As `expected`, where one check of an int's bounds serves much code.
    pub fn expected_with_bounds(&self) -> Kind {
        let kind = self.expected();
        if kind == Kind::INT && self.kind.bounds.low >= -1 { self.kind.widened() } else { kind }
    }
}
