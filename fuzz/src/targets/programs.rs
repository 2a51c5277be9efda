//! Targets that run generated programs.

use std::sync::Arc;

use llmol_compiler::Code;
use llmol_vm::{Event, Json, Limit, Program, Status, Vm};

use super::{LIMITS, compile};
use crate::generate::{self, Dice, Spelling};
use crate::virtual_time::{Mode, NO_PROVIDER, Observed, simulate};

/// Runs a program with the interpreter's shortcuts, without them, restored from a snapshot all the way, and in a reused
/// VM, and expects the same events, result, trace and number of steps. A debug build also checks that nothing leaked.
pub(super) fn run_every_way(text: &str, program: &Arc<Program>) -> Observed {
    let run = |mode| simulate(program, &generate::input(), LIMITS, NO_PROVIDER, mode);
    let plain = run(Mode::Plain);
    for mode in [Mode::NoShortcuts, Mode::RestoredEvery(1 + plain.steps / 24), Mode::Reused { native: false }]
        .into_iter()
        .filter(|_| !used_up_memory(&plain))
    {
        assert_eq!(plain, run(mode), "{mode:?} differs on\n{text}");
    }
    plain
}

/// That limit is the one that may be met at different points.
pub(super) fn used_up_memory(run: &Observed) -> bool {
    matches!(&run.end, Some(Err(failed)) if matches!(failed.limit, Some(Limit::Memory | Limit::Size)))
}

/// `None` if an off-type literal happened to be refused at load.
pub(super) fn loaded(text: String) -> Option<(String, Arc<Program>)> {
    match compile(&text) {
        Ok(program) => Some((text, program)),
        Err(codes) => {
            assert!(codes.iter().all(|&code| code == Code::BadArguments), "{codes:?} in\n{text}");
            None
        }
    }
}

/// A generated program runs alike in every mode, and whether or not its assignments work in place. Says whether the
/// program ran to an end of its own.
pub fn program(bytes: &[u8]) -> bool {
    // Where two things are wrong with one assignment, the spelling decides which is found first.
    let outcome = |spelling| -> Option<(String, Vec<Event>, Option<Json>)> {
        let (text, program) = loaded(generate::program(&mut Dice::new(bytes), spelling))?;
        let Observed { events, end, .. } = run_every_way(&text, &program);
        let end = end.filter(|end| !end.as_ref().is_err_and(|failed| failed.limit.is_some()))?;
        Some((text, events, end.ok()))
    };
    let Some((direct, copied)) = outcome(Spelling::Direct).zip(outcome(Spelling::ThroughCopies)) else { return false };
    assert_eq!((direct.1, direct.2), (copied.1, copied.2), "working in place changed the meaning of\n{}", direct.0);
    true
}

/// A real snapshot, damaged, is refused or runs within its limits. Says whether it was taken.
pub fn snapshot(bytes: &[u8]) -> bool {
    let (edits, recipe) = bytes.split_at(bytes.len().min(10));
    let Some((_, program)) = loaded(generate::program(&mut Dice::new(recipe), Spelling::Direct)) else { return false };
    let mut vm = Vm::new(program.clone(), &generate::input(), LIMITS).expect("it is a value");
    let [slices, edits @ ..] = edits else { return false };
    let advance = |vm: &mut Vm, budget| match vm.run(budget) {
        Status::Done(_) => false,
        Status::Paused => true,
        Status::Waiting => vm.pending().first().is_some_and(|request| vm.deliver(request.id, Ok(Json::null())).is_ok()),
    };
    let mut saved = vm.snapshot();
    for _ in 0..slices % 32 {
        if advance(&mut vm, 8) {
            saved = vm.snapshot();
        }
    }
    for &[high, low, byte] in edits.as_chunks().0.iter().take(1 + usize::from(slices / 32) % 3) {
        let at = usize::from(u16::from_be_bytes([high, low])) % saved.len().max(1);
        saved.get_mut(at).into_iter().for_each(|old| *old = if byte < 192 { byte % 16 } else { byte });
    }
    let Ok(mut vm) = Vm::restore(program, &saved, LIMITS) else { return false };
    let _ = (0..200).all(|_| advance(&mut vm, 1000) && !vm.snapshot().is_empty());
    true
}
