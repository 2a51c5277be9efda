//! The command line that the long-running binaries share.

use std::ops::RangeFrom;
use std::time::{Duration, Instant};

/// `EXTENT [FIRST_SEED]`. Anything else ends the process with this usage.
pub fn arguments(usage: &str) -> (u64, RangeFrom<u64>) {
    match std::env::args().skip(1).map(|word| word.parse()).collect::<Result<Vec<u64>, _>>().as_deref() {
        Ok(&[extent]) => (extent, 0..),
        Ok(&[extent, first]) => (extent, first..),
        _ => {
            eprintln!("usage: {usage} [FIRST_SEED]");
            std::process::exit(2)
        }
    }
}

/// The seeds from the one that the command line names, until its seconds have passed.
pub fn timed_seeds(binary: &str) -> impl Iterator<Item = u64> {
    let ((seconds, seeds), start) = (arguments(&format!("{binary} SECONDS")), Instant::now());
    seeds.take_while(move |_| start.elapsed() < Duration::from_secs(seconds))
}
