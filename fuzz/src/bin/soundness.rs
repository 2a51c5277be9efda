//! `soundness SECONDS [FIRST_SEED]` looks for false proofs, and exits 1 if it finds any.

use std::error::Error;
use std::panic::{AssertUnwindSafe, catch_unwind};
use std::process::ExitCode;

use llmol_contracts::prove::Prover;
use llmol_fuzz::campaign::timed_seeds;
use llmol_fuzz::soundness::Tally;

fn main() -> Result<ExitCode, Box<dyn Error>> {
    let prover = Prover::find()?;
    let (mut programs, mut operations, mut findings) = (Tally::default(), Tally::default(), 0);
    for seed in timed_seeds("soundness") {
        let trials = || {
            let few = Vec::from_iter((0..4).map(|nth| operations.operation(&prover, seed.wrapping_mul(4) + nth)));
            few.into_iter().chain([programs.program(&prover, seed)])
        };
        let found = match catch_unwind(AssertUnwindSafe(trials)) {
            Ok(results) => Vec::from_iter(results.filter_map(Result::err).map(|found| format!("{found:?}"))),
            Err(_) => vec![format!("seed {seed}: a panic")],
        };
        findings += found.len();
        found.iter().for_each(|finding| println!("{finding}\n"));
        if seed % 25 == 24 {
            eprintln!("seed {seed}: {} verified", programs.verified + operations.verified);
        }
    }
    println!("programs: {programs:?}\noperations: {operations:?}\n{findings} findings");
    Ok(if findings == 0 { ExitCode::SUCCESS } else { ExitCode::FAILURE })
}
