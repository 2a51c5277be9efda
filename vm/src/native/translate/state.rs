//! What the translator knows at one point of the code.

use cranelift_codegen::ir::types::{F64, I64};
use cranelift_codegen::ir::{self, Type};
use smallvec::SmallVec;

use super::Translator;
use super::ir::Word;
use crate::code::{Arithmetic, Reg, Src};
use crate::native::kind::{Bounds, Kind, tags};
use crate::value::{Value, layout, tag};

/// A register of the unit's own frame, at depth 0, or of a call that is inlined.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct Var {
    pub depth: usize,
    pub reg: Reg,
}

/// Who answers for a value's reference; see `ownership`.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Hold {
    Owned,
    /// By the register that holds it or a container of it, or by something that outlasts the unit.
    Lent(Option<Var>),
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Val {
    pub tags: u16,
    pub head: Word,
    pub bits: Word,
    pub bounds: Bounds,
    pub hold: Hold,
}

impl Val {
    pub const NULL: Val = Val::plain(Kind::tagged(tags::NULL), Word::Known(0));

    /// Of a kind with one head.
    pub const fn plain(kind: Kind, bits: Word) -> Val {
        let head = Word::Known(kind.head.expect("the kind has one head"));
        Val { tags: kind.tags, head, bits, bounds: kind.bounds, hold: Hold::Owned }
    }

    pub fn int(bits: Word, bounds: Bounds) -> Val {
        let bounds = if let Word::Known(int) = bits { Bounds::new(int as i64, int as i64) } else { bounds };
        Val { bounds, ..Val::plain(Kind::INT, bits) }
    }

    pub fn float(bits: impl Into<Word>) -> Val {
        Val::plain(Kind::FLOAT, bits.into())
    }

    pub fn of(kind: Kind, head: Word, bits: Word, hold: Hold) -> Val {
        let bits = if kind.tags == tags::NULL { Word::Known(0) } else { bits };
        Val { tags: kind.tags, head: kind.head.map_or(head, Word::Known), bits, bounds: kind.bounds, hold }
    }

    pub fn constant(value: &Value) -> Val {
        Val::of(Kind::of(value), value.head().into(), value.bits().into(), Hold::Lent(None))
    }

    pub fn kind(&self) -> Kind {
        let head = if let Word::Known(head) = self.head { Some(head) } else { None };
        Kind { tags: self.tags, head, bounds: self.bounds }
    }

    pub fn is(&self, tags: u16) -> bool {
        self.kind().is(tags)
    }

    pub fn may_be(&self, tags: u16) -> bool {
        self.kind().may_be(tags)
    }

    pub fn has_words_of(&self, other: &Val) -> bool {
        (self.head, self.bits) == (other.head, other.bits)
    }

    pub fn owns_block(&self) -> bool {
        self.hold == Hold::Owned && self.may_be(tags::COUNTED)
    }
}

/// The sort of register that the `bits` of this kind travel in.
pub fn type_of_bits(kind: Kind) -> Type {
    if kind.tags == tags::FLOAT { F64 } else { I64 }
}

/// Something that has been computed or checked already. Containers are named by their address.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Fact {
    Result(Arithmetic, Word, Word),
    Len(Word),
    Items(Word),
    /// The address of what a container has under a key.
    Place(Word, [Word; 2]),
    /// The value at an address and an offset.
    Content(Word, i32),
    Unshared(Word),
    Unstamped(Word),
    Stamped(Word, u32),
    /// The length of a short string that is ASCII.
    Ascii([Word; 2]),
    /// The code of the one ASCII character that has this head.
    Code(Word),
    /// The digits of an int.
    Text(Word),
}

impl Fact {
    /// Facts of one class tend to be forgotten together.
    pub fn class(self) -> FactClass {
        (std::mem::discriminant(&self), if let Fact::Content(_, offset) = self { offset } else { 0 })
    }
}

pub type FactClass = (std::mem::Discriminant<Fact>, i32);

#[derive(Clone)]
pub struct State {
    /// Only the live ones.
    pub registers: Vec<(Var, Val)>,
    pub facts: Vec<(Fact, Val)>,
    pub fuel: Word,
    /// How many calls deeper native code may go.
    pub room: Word,
    /// A step was counted, and the fuel may be below zero.
    pub owes_fuel_check: bool,
    /// An exit, with its age in instructions, since which nothing has happened that could not be done again.
    pub checkpoint: Option<(usize, u32)>,
    /// Floats that may not be finite. They are checked before the checkpoint goes.
    pub unchecked: SmallVec<ir::Value, 4>,
}

impl State {
    /// Keeps the search for one quick.
    const MAX_FACTS: usize = 96;

    pub fn new() -> State {
        State {
            registers: Vec::new(),
            facts: Vec::new(),
            fuel: Word::Known(0),
            room: Word::Known(0),
            owes_fuel_check: false,
            checkpoint: None,
            unchecked: SmallVec::new(),
        }
    }

    pub fn get(&self, var: Var) -> Option<Val> {
        self.registers.iter().find(|(own, _)| *own == var).map(|&(_, val)| val)
    }

    pub fn set(&mut self, var: Var, val: Val) {
        match self.registers.iter_mut().find(|(own, _)| *own == var) {
            Some((_, old)) => *old = val,
            None => self.registers.push((var, val)),
        }
    }

    pub fn remove(&mut self, var: Var) -> Option<Val> {
        Some(self.registers.remove(self.registers.iter().position(|(own, _)| *own == var)?).1)
    }

    pub fn recall(&self, fact: Fact) -> Option<Val> {
        self.facts.iter().find(|(own, _)| *own == fact).map(|&(_, val)| val)
    }

    pub fn learn(&mut self, fact: Fact, val: Val) {
        self.forget(|own| own == fact);
        if self.facts.len() == State::MAX_FACTS {
            self.facts.remove(0);
        }
        self.facts.push((fact, val));
    }

    pub fn forget(&mut self, is_stale: impl Fn(Fact) -> bool) {
        self.facts.retain(|&(fact, _)| !is_stale(fact));
    }

    /// After a call, which may count or stamp anything. It changes only what it was given, and what comes back from it
    /// has a new name, so the contents of all other containers are still known.
    pub fn forget_headers(&mut self) {
        self.forget(|fact| matches!(fact, Fact::Unshared(_) | Fact::Unstamped(_) | Fact::Stamped(..)));
    }

    /// Passes on what a guard or a branch has shown of a value to every copy of it.
    pub fn refine(&mut self, old: Val, new: Val) {
        let copies = self.registers.iter_mut().map(|(_, val)| val).chain(self.facts.iter_mut().map(|(_, val)| val));
        copies.filter(|val| val.has_words_of(&old)).for_each(|val| *val = Val { hold: val.hold, ..new });
    }
}

impl Translator<'_, '_> {
    pub(super) fn var(&self, reg: Reg) -> Var {
        Var { depth: self.scopes.len() - 1, reg }
    }

    /// A source as it is known.
    pub(super) fn get(&self, src: Src) -> Val {
        match src.register() {
            Some(reg) => self.state.get(self.var(reg)),
            None => self
                .fixed(src)
                .map(Val::constant)
                .or_else(|| self.varying.iter().find(|&&(id, _)| src.constant() == Some(id)).map(|&(_, val)| val)),
        }
        .unwrap_or(Val::NULL)
    }

    /// Guards that a source is of this kind.
    pub(super) fn operand(&mut self, src: Src, kind: Kind) -> Val {
        self.narrow(self.get(src), kind)
    }

    pub(super) fn has_tags(&mut self, val: Val, wanted: u16) -> Word {
        let (wanted, others) = (wanted & val.tags, val.tags & !wanted);
        if wanted == 0 || others == 0 {
            return (others == 0).into();
        }
        if let Some(head) = Kind::tagged(wanted).head {
            return self.ir.equal(val.head, head);
        }
        if wanted & !tags::WORD == 0 && others & tags::WORD == 0 {
            return self.ir.below(val.head, tag::FLOAT);
        }
        if wanted & tags::COUNTED == 0 && others & tags::PLAIN == 0 {
            let counted = self.ir.and(val.head, tag::COUNTED);
            return self.ir.equal(counted, 0u64);
        }
        let own = self.ir.and(val.head, tag::MASK);
        if wanted.count_ones() == 1 {
            return self.ir.equal(own, u64::from(wanted.trailing_zeros()));
        }
        let shifted = self.ir.shr(u64::from(wanted), own);
        self.ir.and(shifted, 1u64)
    }

    /// Guards that a value is of this kind.
    pub(super) fn narrow(&mut self, val: Val, kind: Kind) -> Val {
        let suits = match kind.head {
            Some(head) if val.may_be(kind.tags) => self.ir.equal(val.head, head),
            _ => self.has_tags(val, kind.tags),
        };
        self.guard(suits);
        if kind.tags == tags::INT && !val.bounds.within(kind.bounds) {
            let Bounds { low, high } = kind.bounds;
            let within = if low == 0 && high == i64::MAX {
                self.ir.is_not_negative(val.bits)
            } else {
                let distance = if low == 0 { val.bits } else { self.ir.sub(val.bits, low) };
                self.ir.below(distance, high.wrapping_sub(low).wrapping_add(1))
            };
            self.guard(within);
        }
        self.assume(val, kind)
    }

    /// Notes that a value is of this kind.
    pub(super) fn assume(&mut self, val: Val, kind: Kind) -> Val {
        // Where a guard can only fail, the code after it is never run, and any value of the kind will do.
        if !val.may_be(kind.tags) || kind.head.zip(val.kind().head).is_some_and(|(wanted, own)| wanted != own) {
            let (head, bits) = (self.ir.int(val.head), self.ir.int(val.bits));
            return Val::of(kind, head.into(), bits.into(), val.hold);
        }
        let common = Kind::tagged(val.tags & kind.tags);
        let bounds = if kind.tags == tags::INT { val.bounds.meet(kind.bounds) } else { val.bounds.meet(common.bounds) };
        let bounds = if bounds.low > bounds.high { common.bounds.meet(kind.bounds) } else { bounds };
        let narrowed =
            Val::of(Kind { head: kind.head.or(common.head), bounds, ..common }, val.head, val.bits, val.hold);
        if narrowed != val {
            self.state.refine(val, narrowed);
        }
        narrowed
    }

    /// Reads a value from memory, and guards that it is of this kind.
    pub(super) fn load(&mut self, address: Word, offset: i32, kind: Kind, hold: Hold) -> Val {
        let head = self.ir.load(I64, address, offset + layout::HEAD);
        let bits = self.ir.load(type_of_bits(kind), address, offset + layout::BITS);
        self.narrow(Val::of(Kind::ANY, head, bits, hold), kind)
    }

    pub(super) fn write(&mut self, val: Val, address: Word, offset: i32) {
        self.ir.store(val.head, address, offset + layout::HEAD);
        self.ir.store(val.bits, address, offset + layout::BITS);
    }
}
