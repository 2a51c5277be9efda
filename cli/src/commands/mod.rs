//! What each command does.

pub mod describe;
pub mod each;
mod events;
pub mod help;
pub mod holes;
pub mod hub;
pub mod job;
mod jobs;
mod repl;
pub mod run;
pub mod status;
pub mod temporal;
pub mod test;
pub mod validate;
pub mod verify;

use std::path::Path;

use clap::CommandFactory;
use llmol::syntax::{self, Layout};
use llmol::{Diagnostic, Source};
use serde_json::json;
pub use test::TestArgs;
pub use verify::{ReplayArtifactArgs, VerifyArgs};

use crate::args::{Cli, Command, ProgramArgs};
use crate::console::Console;
use crate::problem::{Exit, Fault};
use crate::{access, files, server};

pub fn dispatch(command: Command, console: &mut Console) -> Result<Exit, Fault> {
    match command {
        Command::Run { program, run, each, job } => return run::run(&program, &run, &each, &job, console),
        Command::Resume(args) => return job::resume(args, console),
        Command::Answer { job, answer, limits } => jobs::answer(&job, answer, &limits, console)?,
        Command::Replay(args) => return jobs::replay(&args.job, &args.limits, console),
        Command::Inspect(args) => jobs::inspect(&args.job, &args.limits, console)?,
        Command::Jobs { prune } => jobs::list(prune, console)?,
        Command::Worker(args) => return temporal::worker(args, console),
        Command::Submit(args) => return temporal::submit(args, console),
        Command::Validate { program, stream: false } => return validate::whole(&program, console),
        Command::Validate { program, stream: true } => return validate::stream(&program, console),
        Command::Verify(args) => return verify::verify(&args, console),
        Command::ReplayArtifact(args) => return verify::replay_artifact(&args, console),
        Command::Test(args) => return test::test(&args, console),
        Command::Hole(command) => return holes::dispatch(command, console),
        Command::Hub(command) => hub::dispatch(command, console)?,
        Command::Mcp(args) => server::mcp(&args)?,
        Command::Serve(args) => server::serve(&args, console)?,
        Command::Parse(source) => {
            view(&source.file, syntax::parse)?.iter().for_each(|statement| console.line(statement));
        }
        Command::Fmt { source, pretty } => {
            let layout = if pretty { Layout::Pretty } else { Layout::Canonical };
            console.verbatim(view(&source.file, |source| syntax::format(source, layout))?.as_bytes());
        }
        Command::Show(source) => {
            let text = view(&source.file, syntax::show)?;
            console.say(&json!({ "text": text }), || &text);
        }
        Command::Disasm { program: ProgramArgs { source, modules }, contracts } => {
            let engine = files::engine(&modules, &source.file)?.contracts(contracts.into()).build();
            for listing in engine.disassemble(files::source(&source.file)?)? {
                console.say(&listing, || &listing);
            }
        }
        Command::Describe { file: Some(file), modules } => describe::program(&file, &modules, console)?,
        Command::Describe { file: None, modules } => describe::catalogue(&modules, console)?,
        Command::Help { topic } if topic.is_empty() => help::overview(console),
        Command::Help { topic } => help::topic(&access::bare_engine(), &topic.join(" "), console)?,
        Command::Spec => help::spec(console),
        Command::Schema => {
            let schema = syntax::schema();
            console.say(&schema, || format!("{schema:#}"));
        }
        Command::Version => version(console),
        Command::Completions { shell } => {
            let mut script = Vec::new();
            clap_complete::generate(shell, &mut Cli::command(), "llmol", &mut script);
            console.verbatim(&script);
        }
        Command::Repl { modules, run } => repl::repl(&modules, &run, console)?,
    }
    Ok(Exit::Done)
}

pub fn version(console: &mut Console) {
    let version = env!("CARGO_PKG_VERSION");
    console.say(&json!({ "name": "llmol", "version": version }), || format!("llmol {version}"));
}

/// One of the views that need only a program's syntax.
fn view<T>(path: &Path, view: impl FnOnce(Source) -> Result<T, Vec<Diagnostic>>) -> Result<T, Fault> {
    let source = files::source(path)?;
    view(source.clone()).map_err(|diagnostics| Fault::Invalid(diagnostics, vec![source]))
}
