//! `soundness SECONDS [FIRST_SEED]` looks for false proofs, and exits 1 if it finds any.

use std::error::Error;
use std::panic::{AssertUnwindSafe, catch_unwind};
use std::process::ExitCode;
use std::time::{Duration, Instant};

use llmol_contracts::prove::Prover;
use llmol_fuzz::soundness::Tally;

fn main() -> Result<ExitCode, Box<dyn Error>> {
    let numbers = std::env::args().skip(1).map(|arg| arg.parse()).collect::<Result<Vec<u64>, _>>();
    let (seconds, first) = match numbers.as_deref() {
        Ok(&[seconds]) => (seconds, 0),
        Ok(&[seconds, first]) => (seconds, first),
        _ => return Err("usage: soundness SECONDS [FIRST_SEED]".into()),
    };
    let (prover, start) = (Prover::find()?, Instant::now());
    let (mut programs, mut operations, mut findings) = (Tally::default(), Tally::default(), 0);
    for seed in (first..).take_while(|_| start.elapsed() < Duration::from_secs(seconds)) {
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
            eprintln!(
                "seed {seed}, {} s: {} verified",
                start.elapsed().as_secs(),
                programs.verified + operations.verified
            );
        }
    }
    println!("programs: {programs:?}\noperations: {operations:?}\n{findings} findings");
    Ok(if findings == 0 { ExitCode::SUCCESS } else { ExitCode::FAILURE })
}
