//! On Linux the binary is linked at a fixed address. Relocating its tables would touch some 250 pages at each start,
//! a third of the time of a short run. The stack, the heap, libraries and native code are still placed at random.

use std::env;

fn main() {
    let setting = |name: &str| env::var(format!("CARGO_CFG_TARGET_{name}")).unwrap_or_default();
    println!("cargo::rerun-if-changed=build.rs");
    if setting("OS") == "linux" && setting("ENV") == "gnu" && !setting("FEATURE").contains("crt-static") {
        println!("cargo::rustc-link-arg-bins=-no-pie");
    }
}
