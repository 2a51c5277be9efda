//! The shared libraries that the C and Python examples run on.

use std::env::{self, consts};
use std::path::PathBuf;

/// The newest build of the library of the running test's package. Cargo names it to no test, but keeps each unit of a
/// package in a folder `HASH/out`, the test's own among them.
pub fn built_library(name: &str) -> PathBuf {
    let test = env::current_exe().unwrap();
    let file = format!("out/{}{name}{}", consts::DLL_PREFIX, consts::DLL_SUFFIX);
    let units = test.ancestors().nth(3).unwrap().read_dir().unwrap();
    let builds = units.map(|unit| unit.unwrap().path().join(&file)).filter(|library| library.exists());
    builds.max_by_key(|library| library.metadata().unwrap().modified().unwrap()).expect("cargo builds it for the test")
}
