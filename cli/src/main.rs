//! The command as a binary. The Python package runs the same function.

#![forbid(unsafe_code)]

use std::process::ExitCode;

#[global_allocator]
static ALLOCATOR: mimalloc::MiMalloc = mimalloc::MiMalloc;

fn main() -> ExitCode {
    llmol_cli::main(&Vec::from_iter(std::env::args_os())).into()
}
