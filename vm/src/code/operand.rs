//! The operands of instructions. Each is three bytes.

use std::fmt;

use serde::Serialize;

/// The most instructions, functions, list entries or rows in a program.
pub const MAX_ROWS: usize = 1 << 24;

/// The most registers in a frame, or constants in a program: a [`Src`] spends two bits on its mode.
pub const MAX_SOURCES: usize = 1 << 22;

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

    /// The index times four, plus the mode in the order of [`Source`].
    #[inline(always)]
    pub(crate) fn bits(self) -> u32 {
        self.0.get() as u32
    }

    #[inline(always)]
    pub(crate) fn from_bits(bits: u32) -> Src {
        Src(Packed::new(bits as usize))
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

/// Runs of sources and of labels, for instructions with any number of operands. Each run starts with its length.
#[derive(Clone, Debug, Default, Serialize)]
pub struct Runs {
    sources: Vec<Src>,
    labels: Vec<Label>,
}

impl Runs {
    pub fn add_list(&mut self, sources: &[Src]) -> List {
        let list = List::new(self.sources.len());
        self.sources.push(Src(Packed::new(sources.len())));
        self.sources.extend_from_slice(sources);
        list
    }

    pub fn add_targets(&mut self, labels: &[Label]) -> Targets {
        let targets = Targets::new(self.labels.len());
        self.labels.push(Label::new(labels.len()));
        self.labels.extend_from_slice(labels);
        targets
    }

    #[inline(always)]
    pub fn list(&self, list: List) -> &[Src] {
        &self.sources[list.index() + 1..][..self.sources[list.index()].0.get()]
    }

    pub fn list_mut(&mut self, list: List) -> &mut [Src] {
        let len = self.list(list).len();
        &mut self.sources[list.index() + 1..][..len]
    }

    pub fn targets(&self, targets: Targets) -> &[Label] {
        &self.labels[targets.index() + 1..][..self.labels[targets.index()].index()]
    }

    pub fn targets_mut(&mut self, targets: Targets) -> &mut [Label] {
        let len = self.targets(targets).len();
        &mut self.labels[targets.index() + 1..][..len]
    }

    pub fn rows(&self) -> usize {
        self.sources.len().max(self.labels.len())
    }

    pub(crate) fn has_list(&self, list: List) -> bool {
        self.sources.get(list.index()).is_some_and(|len| list.index() + len.0.get() < self.sources.len())
    }

    pub(crate) fn has_targets(&self, targets: Targets) -> bool {
        self.labels.get(targets.index()).is_some_and(|len| targets.index() + len.index() < self.labels.len())
    }
}
