//! The operands of instructions. Each is three bytes.

use std::fmt;

use serde::Serialize;

/// The largest index of a register, constant, instruction, function or list.
pub const MAX_INDEX: usize = (1 << 22) - 1;

#[derive(Clone, Copy, PartialEq, Eq, Hash, Serialize)]
struct Packed([u8; 3]);

impl Packed {
    #[inline(always)]
    fn new(number: usize) -> Packed {
        let [a, b, c, ..] = number.to_le_bytes();
        Packed([a, b, c])
    }

    #[inline(always)]
    fn get(self) -> usize {
        let [a, b, c] = self.0;
        u32::from_le_bytes([a, b, c, 0]) as usize
    }
}

macro_rules! index_operands {
    ($($(#[$doc:meta])* $name:ident $prefix:literal;)*) => {$(
        $(#[$doc])*
        #[derive(Clone, Copy, PartialEq, Eq, Hash, Serialize)]
        pub struct $name(Packed);

        impl $name {
            #[inline(always)]
            pub fn new(index: usize) -> $name {
                $name(Packed::new(index))
            }

            #[inline(always)]
            pub fn index(self) -> usize {
                self.0.get()
            }
        }

        impl fmt::Debug for $name {
            fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
                write!(f, "{}{}", $prefix, self.index())
            }
        }
    )*};
}

index_operands! {
    /// A register of the current frame.
    Reg "r";
    /// An instruction to go to.
    Label "@";
    /// A run of sources in the program's table of lists.
    List "list";
    /// A run of labels in the program's table of targets.
    Targets "targets";
    FunctionId "f";
    /// A place in the run's table of constants.
    ConstId "k";
    /// A row of one of the program's side tables; the instruction says which.
    Row "#";
}

/// Where an instruction gets a value.
#[derive(Clone, Copy, PartialEq, Eq, Hash, Serialize)]
pub struct Src(Packed);

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Source {
    /// A register that is read again later.
    Borrow(Reg),
    /// A register's last use. The instruction may take the value, and releases it if it does not.
    Last(Reg),
    Constant(ConstId),
    /// A constant that was written as a negative literal, and so counts from the end as an index.
    FromEnd(ConstId),
}

impl Src {
    #[inline(always)]
    pub fn source(self) -> Source {
        let (index, mode) = (self.0.get() >> 2, self.0.get() & 3);
        match mode {
            0 => Source::Borrow(Reg::new(index)),
            1 => Source::Last(Reg::new(index)),
            2 => Source::Constant(ConstId::new(index)),
            _ => Source::FromEnd(ConstId::new(index)),
        }
    }

    #[inline(always)]
    pub fn register(self) -> Option<Reg> {
        match self.source() {
            Source::Borrow(reg) | Source::Last(reg) => Some(reg),
            Source::Constant(_) | Source::FromEnd(_) => None,
        }
    }

    #[inline(always)]
    pub fn constant(self) -> Option<ConstId> {
        match self.source() {
            Source::Constant(id) | Source::FromEnd(id) => Some(id),
            Source::Borrow(_) | Source::Last(_) => None,
        }
    }

    #[inline(always)]
    pub fn is_last(self) -> bool {
        matches!(self.source(), Source::Last(_))
    }

    #[inline(always)]
    pub fn is_from_end(self) -> bool {
        matches!(self.source(), Source::FromEnd(_))
    }
}

impl From<Source> for Src {
    #[inline(always)]
    fn from(source: Source) -> Src {
        Src(Packed::new(match source {
            Source::Borrow(reg) => reg.index() << 2,
            Source::Last(reg) => reg.index() << 2 | 1,
            Source::Constant(id) => id.index() << 2 | 2,
            Source::FromEnd(id) => id.index() << 2 | 3,
        }))
    }
}

impl From<Reg> for Src {
    fn from(reg: Reg) -> Src {
        Source::Borrow(reg).into()
    }
}

impl From<ConstId> for Src {
    fn from(id: ConstId) -> Src {
        Source::Constant(id).into()
    }
}

impl fmt::Debug for Src {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.source().fmt(f)
    }
}
