//! `crashes COUNT [FIRST_SEED]` simulates jobs until they have crashed that often, and exits 1 at the first fault.

use std::panic::{AssertUnwindSafe, catch_unwind};
use std::process::ExitCode;

use llmol_fuzz::campaign::arguments;
use llmol_fuzz::crashes::Tally;

fn main() -> ExitCode {
    let ((crashes, seeds), mut tally) = (arguments("crashes COUNT"), Tally::default());
    for seed in seeds {
        if tally.crashes >= crashes {
            break;
        }
        let ended = catch_unwind(AssertUnwindSafe(|| tally.simulate(seed, None)));
        if let Err(fault) = ended.unwrap_or_else(|_| Err(format!("seed {seed}: a panic"))) {
            println!("{fault}");
            return ExitCode::FAILURE;
        }
    }
    println!("{tally:?}");
    ExitCode::SUCCESS
}
