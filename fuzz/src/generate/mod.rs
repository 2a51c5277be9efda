//! Programs that load, made from a fuzzer's bytes. They are mostly well typed, so that they get somewhere, and
//! sometimes not, so that they fail on the way.

mod expressions;
mod statements;

use arbitrary::Unstructured;
use llmol_vm::Json;

pub use statements::{Spelling, hot_program, program};

/// Choices, which all become the first once the bytes run out.
pub struct Dice<'a>(Unstructured<'a>);

impl<'a> Dice<'a> {
    pub fn new(bytes: &'a [u8]) -> Dice<'a> {
        Dice(Unstructured::new(bytes))
    }

    pub fn below(&mut self, count: usize) -> usize {
        self.0.choose_index(count).unwrap_or(0)
    }

    pub fn one_in(&mut self, count: usize) -> bool {
        self.below(count) == count - 1
    }

    pub fn pick<T: Copy>(&mut self, options: &[T]) -> T {
        options[self.below(options.len())]
    }

    pub fn rest(self) -> &'a [u8] {
        self.0.take_rest()
    }
}

/// The bytes that a seed stands for.
pub fn seeded_bytes(seed: u64) -> Vec<u8> {
    let mut random = fastrand::Rng::with_seed(seed);
    let mut bytes = vec![0; random.usize(16..1500)];
    random.fill(&mut bytes);
    bytes
}

/// What generated programs expect as `$input`.
pub fn input() -> Json {
    serde_json::json!(3).into()
}
