use llmol_fuzz::crashes::{Plant, Tally};

/// Seeds that once found a fault.
const FOUND: [u64; 2] = [2_000_155, 3_000_738];

#[test]
fn jobs_outlive_their_crashes() {
    let mut tally = Tally::default();
    (0..60).chain(FOUND).try_for_each(|seed| tally.simulate(seed, None)).unwrap_or_else(|fault| panic!("{fault}"));
    assert!(tally.crashes > 200 && tally.power_cuts > 0 && tally.in_doubt > 0 && tally.forced > 0, "{tally:?}");
}

#[test]
fn planted_faults_are_caught() {
    for plant in [Plant::NoSync, Plant::FreshKeys] {
        let mut faults = (0..300).filter_map(|seed| Tally::default().simulate(seed, Some(plant)).err());
        assert!(faults.any(|fault| fault.contains("took effect twice")), "{plant:?}");
    }
}
