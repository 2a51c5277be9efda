//! Makes each page under `docs/` a doc comment, so that its Rust examples are doctests.

use std::path::Path;
use std::{env, fs, io};

fn main() -> io::Result<()> {
    println!("cargo::rerun-if-changed=../docs");
    let mut items = String::new();
    for page in fs::read_dir(fs::canonicalize("../docs")?)? {
        let path = page?.path();
        if let Some(name) = path.file_name().and_then(|name| name.to_str()?.strip_suffix(".md")) {
            items += &format!("#[doc = include_str!({path:?})] mod page_{} {{}}\n", name.replace('-', "_"));
        }
    }
    fs::write(Path::new(&env::var_os("OUT_DIR").expect("cargo sets it")).join("pages.rs"), items)
}
