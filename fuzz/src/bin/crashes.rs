//! `crashes COUNT [FIRST_SEED]` simulates jobs until they have crashed that often, and exits 1 at the first fault.

use std::panic::{AssertUnwindSafe, catch_unwind};
use std::process::ExitCode;

use llmol_fuzz::crashes::Tally;

fn main() -> ExitCode {
    let numbers = std::env::args().skip(1).map(|arg| arg.parse()).collect::<Result<Vec<u64>, _>>();
    let Ok(&[crashes, ref first @ ..]) = numbers.as_deref() else {
        eprintln!("usage: crashes COUNT [FIRST_SEED]");
        return ExitCode::from(2);
    };
    let (mut tally, mut seed) = (Tally::default(), first.first().copied().unwrap_or_default());
    while tally.crashes < crashes {
        let ended = catch_unwind(AssertUnwindSafe(|| tally.simulate(seed, None)));
        if let Err(fault) = ended.unwrap_or_else(|_| Err(format!("seed {seed}: a panic"))) {
            println!("{fault}");
            return ExitCode::FAILURE;
        }
        seed += 1;
    }
    println!("{tally:?}");
    ExitCode::SUCCESS
}
