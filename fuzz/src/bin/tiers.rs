//! `tiers SECONDS [FIRST_SEED]` compares the native tier with the interpreter, and exits 1 if they ever differ.

use std::panic::catch_unwind;
use std::process::ExitCode;

use llmol_fuzz::campaign::timed_seeds;
use llmol_fuzz::generate::seeded_bytes;
use llmol_fuzz::targets::tiers;

fn main() -> ExitCode {
    let (mut programs, mut native, mut differing) = (0, 0, Vec::new());
    for seed in timed_seeds("tiers") {
        programs += 1;
        match catch_unwind(|| tiers(&seeded_bytes(seed))) {
            Ok(ran_natively) => native += u64::from(ran_natively),
            Err(_) => {
                eprintln!("seed {seed} differs");
                differing.push(seed);
            }
        }
    }
    println!("{programs} programs, {native} of them with steps in native code; seeds that differ: {differing:?}");
    if differing.is_empty() { ExitCode::SUCCESS } else { ExitCode::FAILURE }
}
