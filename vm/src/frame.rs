//! The values that an instruction can reach: its frame's registers and the run's constants.

use crate::code::{Reg, Source, Src};
use crate::ops::Index;
use crate::value::Value;

pub(crate) struct Frame<'a> {
    pub registers: &'a mut [Value],
    pub constants: &'a [Value],
}

impl Frame<'_> {
    #[inline(always)]
    pub fn get(&self, src: Src) -> &Value {
        match src.source() {
            Source::Borrow(reg) | Source::Last(reg) => &self.registers[reg.index()],
            Source::Constant(id) | Source::FromEnd(id) => &self.constants[id.index()],
        }
    }

    #[inline(always)]
    pub fn index(&self, src: Src) -> Index<'_> {
        Index { value: self.get(src), from_end: src.is_from_end() }
    }

    #[inline(always)]
    pub fn path<'a>(&'a self, keys: &'a [Src]) -> impl ExactSizeIterator<Item = Index<'a>> + Clone {
        keys.iter().map(|&key| self.index(key))
    }

    /// Changes a register's value with the help of the others.
    #[inline(always)]
    pub fn update<T>(&mut self, reg: Reg, change: impl FnOnce(&Frame, &mut Value) -> T) -> T {
        let mut value = self.registers[reg.index()].take();
        let result = change(self, &mut value);
        self.registers[reg.index()] = value;
        result
    }

    /// Moves the value out on its last use, and clones it otherwise.
    #[inline(always)]
    pub fn take(&mut self, src: Src) -> Value {
        match src.source() {
            Source::Last(reg) => self.registers[reg.index()].take(),
            _ => self.get(src).clone(),
        }
    }

    /// Lets go of the value if this was its last use.
    #[inline(always)]
    pub fn release(&mut self, src: Src) {
        if let Source::Last(reg) = src.source() {
            self.registers[reg.index()] = Value::NULL;
        }
    }
}
