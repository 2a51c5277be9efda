//! The `llmol` command: arguments in, JSON lines out. All that it does is done by the `llmol` library.

#![forbid(unsafe_code)]

mod access;
mod args;
mod commands;
mod console;
mod excerpt;
mod files;
mod kinds;
mod problem;
mod server;
mod signals;
mod state;
mod usage;

use std::ffi::OsString;
use std::panic::{self, AssertUnwindSafe};
use std::sync::Mutex;

use clap::Parser;
use console::Console;
use problem::{Exit, Fault};

/// Runs a command line, whose first word is the command's own name, and gives its exit code. It takes over the
/// process's standard streams, signals and panic hook.
pub fn main(words: &[OsString]) -> u8 {
    let mut console = Console::new();
    let ended = catch_panic(|| {
        console.set_text(args::environment_wants_text()?);
        match args::Cli::try_parse_from(words) {
            Ok(cli) => {
                console.set_text(cli.text);
                commands::dispatch(cli.command, &mut console)
            }
            Err(error) => usage::explain(&error, words, &mut console),
        }
    });
    let exit = ended.unwrap_or_else(|fault| fault.report(&mut console));
    console.flush();
    exit as u8
}

/// Turns a panic into a problem like any other, in place of the text that Rust would print.
fn catch_panic(work: impl FnOnce() -> Result<Exit, Fault>) -> Result<Exit, Fault> {
    static LAST_PANIC: Mutex<String> = Mutex::new(String::new());
    panic::set_hook(Box::new(|panic| {
        if let Ok(mut last) = LAST_PANIC.lock() {
            *last = panic.to_string().replace('\n', " ");
        }
    }));
    panic::catch_unwind(AssertUnwindSafe(work))
        .unwrap_or_else(|_| Err(Fault::internal(&LAST_PANIC.lock().map(|last| last.clone()).unwrap_or_default())))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_panic_is_an_internal_error_with_its_message() {
        let ended = catch_panic(|| panic!("the impossible"));
        drop(panic::take_hook());
        let Err(Fault::Problem(exit, problem)) = ended else { panic!("the panic was lost") };
        assert_eq!((exit as u8, &*problem.code), (70, "InternalError"));
        assert!(problem.message.contains("the impossible"), "{}", problem.message);
    }
}
