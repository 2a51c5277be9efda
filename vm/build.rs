//! Handlers jump to one another only where the compiler is known to turn those calls into jumps, and hot code is
//! compiled only where Cranelift is built in.

use std::env;

fn main() {
    let is_one_of = |name: &str, values: &[&str]| env::var(name).is_ok_and(|value| values.contains(&value.as_str()));
    println!("cargo::rerun-if-changed=build.rs");
    println!("cargo::rustc-check-cfg=cfg(tail_calls, native)");
    let is_known_processor = is_one_of("CARGO_CFG_TARGET_ARCH", &["x86_64", "aarch64"]);
    if is_known_processor && is_one_of("OPT_LEVEL", &["2", "3"]) {
        println!("cargo::rustc-cfg=tail_calls");
    }
    if is_known_processor && is_one_of("CARGO_FEATURE_NATIVE", &["1"]) {
        println!("cargo::rustc-cfg=native");
    }
}
