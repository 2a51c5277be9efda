#![no_main]

libfuzzer_sys::fuzz_target!(|bytes: &[u8]| {
    llmol_fuzz::targets::tiers(bytes);
});
