use llmol_contracts::prove::Prover;
use llmol_fuzz::soundness::{OPERATIONS, Tally};

#[test]
fn no_run_contradicts_a_proof_of_a_random_def() {
    let (prover, mut tally) = (Prover::find().unwrap(), Tally::default());
    (0..10).for_each(|seed| tally.program(&prover, seed).unwrap());
    assert!(tally.verified > 15 && tally.refuted > 15, "{tally:?}");
}

#[test]
fn each_operation_means_to_the_prover_what_it_means_to_the_vm() {
    let (prover, mut tally) = (Prover::find().unwrap(), Tally::default());
    (0..OPERATIONS).for_each(|seed| tally.operation(&prover, seed).unwrap());
    // Half of the defs deny what the VM does, and half affirm it.
    assert!(tally.verified > tally.defs / 4 && tally.refuted > tally.defs / 4, "{tally:?}");
}
