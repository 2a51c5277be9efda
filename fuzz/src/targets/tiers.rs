//! The native tier against the interpreter.

use llmol_vm::Limits;

use super::LIMITS;
use super::programs::{loaded, used_up_memory};
use crate::generate::{self, Dice};
use crate::virtual_time::{Mode, NO_PROVIDER, simulate_counting};

/// A program with hot loops and defs gives the same events, result, trace and step count in native code as in the
/// interpreter: with guards that fail for no reason, with pauses, with snapshots that pass between the tiers, and in a
/// VM that keeps its code from earlier runs. Says whether native code took any step.
pub fn tiers(bytes: &[u8]) -> bool {
    let mut dice = Dice::new(bytes);
    // Tight limits end the run in the midst of native code.
    let steps = if dice.one_in(6) { 20 + 7 * dice.below(256) as u64 } else { 6000 };
    let limits = Limits { steps: Some(steps), depth: dice.pick(&[200, 200, 200, 9]), ..LIMITS };
    let (pause_every, fail_every) = (dice.pick(&[u64::MAX, 3, 17, 101]), 1 + dice.below(60) as u32);
    let way = dice.below(5);
    let Some((text, program)) = loaded(generate::hot_program(&mut dice)) else { return false };
    let run = |mode| simulate_counting(&program, &generate::input(), limits, NO_PROVIDER, mode);
    let (plain, _) = run(Mode::Plain);
    let mode = match way {
        0 => Mode::AcrossTiers(2 + plain.steps / 4),
        4 => Mode::Reused { native: true },
        _ => Mode::Native { pause_every, fail_every: (way == 1).then_some(fail_every) },
    };
    !used_up_memory(&plain) && {
        let (native, native_steps) = run(mode);
        assert_eq!(plain, native, "{mode:?} within {limits:?} differs on\n{text}");
        native_steps > 0
    }
}
