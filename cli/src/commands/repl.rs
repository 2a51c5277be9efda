//! `repl`: reads entries until the input ends, and answers each as `run` would.

use std::io::{self, IsTerminal};
use std::path::Path;

use llmol::Session;
use rustyline::DefaultEditor;
use rustyline::error::ReadlineError;

use super::events::EventPrinter;
use super::{run, status};
use crate::args::{ModuleArgs, RunArgs};
use crate::console::Console;
use crate::files;
use crate::problem::Fault;

pub fn repl(modules: &ModuleArgs, args: &RunArgs, console: &mut Console) -> Result<(), Fault> {
    let stdin = Path::new("-");
    let mut session =
        Session::new(run::engine(modules, args, stdin)?, files::input(args, stdin)?).map_err(Fault::bad_input)?;
    let mut editor = DefaultEditor::new().map_err(|why| Fault::unreadable(stdin, why))?;
    let prompts = if io::stdin().is_terminal() { ["> ", ". "] } else { ["", ""] };
    let mut typed = String::new();
    loop {
        match editor.readline(prompts[usize::from(!typed.is_empty())]) {
            Ok(line) => {
                let _ = editor.add_history_entry(&line);
                typed = typed + &line + "\n";
                while let Some(length) = Session::entry_length(&typed) {
                    answer(&mut session, &typed[..length], console);
                    typed.drain(..length);
                }
            }
            Err(ReadlineError::Interrupted) => typed.clear(),
            Err(ReadlineError::Eof) => break,
            Err(why) => return Err(Fault::unreadable(stdin, why)),
        }
    }
    answer(&mut session, &typed, console);
    Ok(())
}

fn answer(session: &mut Session, entry: &str, console: &mut Console) {
    match session.enter(entry, EventPrinter::new(console)) {
        Ok(None) => {}
        Ok(Some((outcome, program))) => drop(status::conclude(&outcome, program.report(), console)),
        Err(report) => drop(status::reject(&report, console)),
    }
    console.flush();
}
