//! Handlers jump to one another only where the compiler is known to turn those calls into jumps.

use std::env;

fn main() {
    let is_one_of = |name: &str, values: &[&str]| env::var(name).is_ok_and(|value| values.contains(&value.as_str()));
    println!("cargo::rerun-if-changed=build.rs");
    println!("cargo::rustc-check-cfg=cfg(tail_calls)");
    if is_one_of("OPT_LEVEL", &["2", "3"]) && is_one_of("CARGO_CFG_TARGET_ARCH", &["x86_64", "aarch64"]) {
        println!("cargo::rustc-cfg=tail_calls");
    }
}
