//! `tiers SECONDS [FIRST_SEED]` compares the native tier with the interpreter, and exits 1 if they ever differ.

use std::error::Error;
use std::panic::catch_unwind;
use std::process::ExitCode;
use std::time::{Duration, Instant};

use llmol_fuzz::generate::seeded_bytes;
use llmol_fuzz::targets::tiers;

fn main() -> Result<ExitCode, Box<dyn Error>> {
    let numbers = std::env::args().skip(1).map(|arg| arg.parse()).collect::<Result<Vec<u64>, _>>();
    let (seconds, first) = match numbers.as_deref() {
        Ok(&[seconds]) => (seconds, 0),
        Ok(&[seconds, first]) => (seconds, first),
        _ => return Err("usage: tiers SECONDS [FIRST_SEED]".into()),
    };
    let (start, mut programs, mut native, mut differing) = (Instant::now(), 0, 0, Vec::new());
    for seed in (first..).take_while(|_| start.elapsed() < Duration::from_secs(seconds)) {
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
    Ok(if differing.is_empty() { ExitCode::SUCCESS } else { ExitCode::FAILURE })
}
