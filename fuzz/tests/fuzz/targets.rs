use llmol_fuzz::generate::{self, Dice, Spelling, seeded_bytes};
use llmol_fuzz::targets;

/// A target says whether its input got all the way, so a generator that has stopped reaching the VM fails here.
fn assert_most_get_through(count: u64, percent: u64, target: impl Fn(&[u8]) -> bool + std::panic::RefUnwindSafe) {
    let count = std::env::var("LLMOL_FUZZ_TIMES").map_or(count, |times| count * times.parse::<u64>().unwrap());
    let gets_through =
        |seed| std::panic::catch_unwind(|| target(&seeded_bytes(seed))).unwrap_or_else(|_| panic!("seed {seed}"));
    let through = (0..count).filter(|&seed| gets_through(seed)).count() as u64;
    assert!(through * 100 >= count * percent, "only {through} of {count} inputs got through");
}

#[test]
fn generated_programs_run_alike_every_way() {
    assert_most_get_through(250, 50, targets::program);
}

#[test]
fn damaged_snapshots_are_refused_or_run_safely() {
    assert_most_get_through(600, 10, targets::snapshot);
}

#[test]
fn damaged_sources_are_refused_or_run() {
    assert_most_get_through(150, 2, |bytes| {
        let mut text = generate::program(&mut Dice::new(&bytes[3..]), Spelling::Direct).into_bytes();
        let at = usize::from(u16::from_le_bytes([bytes[0], bytes[1]])) % text.len();
        text[at] = bytes[2] % 128;
        targets::reader(&text)
    });
}

#[test]
fn expressions_are_refused_or_run() {
    assert_most_get_through(1000, 20, |bytes| targets::expression(Dice::new(bytes).expand("#V", 3).as_bytes()));
}

#[test]
fn native_code_runs_as_the_interpreter_does() {
    assert_most_get_through(40, 50, targets::tiers);
}
