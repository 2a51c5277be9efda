//! Packs the wheel with maturin, installs it in a fresh virtual environment, and runs the Python tests and the
//! manual's Python examples there.

use std::process::Command;
use std::{env, fs};

const PACKAGE: &str = env!("CARGO_MANIFEST_DIR");

#[track_caller]
fn run(command: &mut Command) {
    let output = command.output().unwrap_or_else(|why| panic!("{command:?}: {why}; scripts/test installs the tools"));
    let (stdout, stderr) = (String::from_utf8_lossy(&output.stdout), String::from_utf8_lossy(&output.stderr));
    assert!(output.status.success(), "{command:?}\n{stdout}{stderr}");
}

#[test]
fn the_installed_wheel_passes_its_tests() {
    let folder = tempfile::tempdir().unwrap();
    let (wheels, venv) = (folder.path().join("wheels"), folder.path().join("venv"));
    let built = llmol_manual::built_library("_llmol");
    let library = folder.path().join(built.file_name().unwrap());
    run(Command::new("strip").arg("-S").arg("-o").arg(&library).arg(built));

    let mut maturin = Command::new(env::var_os("LLMOL_MATURIN").unwrap_or("maturin".into()));
    maturin.args(["build", "--compression-method", "stored", "--out"]).arg(&wheels).current_dir(PACKAGE);
    maturin.env("CARGO", format!("{PACKAGE}/tests/cargo-built.py")).env("REAL_CARGO", env!("CARGO"));
    run(maturin.env("BUILT_LIBRARY", library));
    let wheel = fs::read_dir(wheels).unwrap().next().unwrap().unwrap().path();
    assert!(wheel.to_string_lossy().contains("-cp311-abi3-"), "{wheel:?}");

    run(Command::new("python3").args(["-m", "venv"]).arg(&venv));
    run(Command::new(venv.join("bin/pip")).args(["install", "--no-index"]).arg(wheel));
    let tests = ["-I", "-B", "-m", "unittest", "discover", "--start-directory", &format!("{PACKAGE}/tests")];
    run(Command::new(venv.join("bin/python")).args(tests).current_dir(folder.path()));

    for page in llmol_manual::pages().iter().filter(|page| page.examples("python").next().is_some()) {
        let script = String::from_iter(page.examples("python").map(|block| &*block.text));
        run(Command::new(venv.join("bin/python")).args(["-B", "-c", &script]).current_dir(page.folder().path()));
    }
}
