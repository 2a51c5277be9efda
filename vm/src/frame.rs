//! The values that an instruction can reach: its frame's registers and the run's constants.

use crate::code::{Source, Src};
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
