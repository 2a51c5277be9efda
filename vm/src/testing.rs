//! What the unit tests of this crate share.

use crate::Limits;
use crate::fault::{Cause, Result};
use crate::text::{export, parse_json};
use crate::value::heap::OwnedHeap;
use crate::value::{Array, Value};

/// Runs `test` in a fresh heap, and checks that it frees all that it allocates.
pub(crate) fn in_heap(test: impl FnOnce()) {
    let heap = OwnedHeap::new(&Limits::default());
    heap.enter(|| {
        test();
        #[cfg(debug_assertions)]
        assert_eq!(heap.leaked_blocks(), 0, "blocks leaked");
    });
}

#[track_caller]
pub(crate) fn value(json: &str) -> Value {
    parse_json(json).unwrap()
}

#[track_caller]
pub(crate) fn json(value: &Value) -> String {
    export(value).unwrap().text().to_owned()
}

pub(crate) fn array(items: impl IntoIterator<Item = Value>) -> Value {
    Array::collect(items.into_iter().map(Ok)).unwrap().into()
}

/// `leaf` inside `depth` arrays of `width` copies each: deep for a width of 1, and astronomically large for more.
pub(crate) fn nested(leaf: &str, width: usize, depth: usize) -> Value {
    (0..depth).fold(value(leaf), |inner, _| array(vec![inner; width]))
}

/// A result's JSON, or `Kind: message`, where the kind of any limit is `Limit`.
pub(crate) fn outcome(result: Result<Value>) -> String {
    match result.map_err(|fault| *fault.0) {
        Ok(value) => json(&value),
        Err(Cause::Error { kind, message, .. }) => format!("{kind:?}: {message}"),
        Err(Cause::Limit(_, message)) => format!("Limit: {message}"),
        Err(Cause::Thrown(error)) => format!("Thrown: {error:?}"),
    }
}

/// SplitMix64, so that a seed means the same in every version of every library.
pub(crate) struct Random(pub u64);

impl Random {
    pub fn word(&mut self) -> u64 {
        self.0 = self.0.wrapping_add(0x9E37_79B9_7F4A_7C15);
        let mixed = (self.0 ^ self.0 >> 30).wrapping_mul(0xBF58_476D_1CE4_E5B9);
        let mixed = (mixed ^ mixed >> 27).wrapping_mul(0x94D0_49BB_1331_11EB);
        mixed ^ mixed >> 31
    }

    pub fn below(&mut self, end: usize) -> usize {
        (self.word() % end as u64) as usize
    }

    pub fn pick<T: Copy>(&mut self, choices: &[T]) -> T {
        choices[self.below(choices.len())]
    }

    /// An int of any width up to 64 bits.
    pub fn int(&mut self) -> i64 {
        self.word() as i64 >> self.below(64)
    }

    /// A finite float: of any bits, or an everyday one.
    pub fn float(&mut self) -> f64 {
        let (any, everyday) = (f64::from_bits(self.word()), self.int() as f64 / self.pick(&[1.0, 8.0, 1e3, 1e20]));
        if any.is_finite() { self.pick(&[any, everyday]) } else { everyday }
    }

    /// Fewer than `limit` characters, of every length in UTF-8 and with some that JSON escapes.
    pub fn text(&mut self, limit: usize) -> String {
        let all = ['a', 'b', ',', '\0', '"', '\\', '\n', ' ', 'é', '€', '😀'];
        let alphabet = &all[..=self.below(all.len())];
        (0..self.below(limit)).map(|_| self.pick(alphabet)).collect()
    }

    pub fn document(&mut self, depth: usize) -> serde_json::Value {
        match self.below(if depth == 0 { 5 } else { 8 }) {
            0 => serde_json::Value::Null,
            1 => (self.below(2) == 0).into(),
            2 => self.int().into(),
            3 => self.float().into(),
            4 => self.text(40).into(),
            5 => (0..self.below(5)).map(|_| self.document(depth - 1)).collect(),
            _ => (0..self.below(5))
                .map(|_| (self.pick(&["a", "b", "é\n", "a key that is long"]), self.document(depth - 1)))
                .collect(),
        }
    }
}
