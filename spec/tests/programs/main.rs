//! Runs the conformance programs, the samples and the manual's programs, and compares each with its comments.

mod expectation;
mod stub;

use std::fs;
use std::path::{Path, PathBuf};
use std::sync::Arc;

use expectation::{Expectation, Transcript};
use libtest_mimic::{Arguments, Failed, Trial};
use llmol::{Contracts, Engine, Json, Limits, Outcome, Program, Source};
use llmol_compiler::Modules;
use llmol_fuzz::virtual_time::{Mode, simulate};
use llmol_manual::repository;

/// A long program is saved and restored about this often; a short one, after every step.
const RESTORES: u64 = 400;

fn main() {
    let files = [files_in("spec/conformance"), files_in("samples")];
    let programs = files.into_iter().flatten().chain(manual_examples());
    let trials = programs.map(|(name, source)| Trial::test(name, move || check(source)));
    libtest_mimic::run(&Arguments::from_args(), trials.collect()).exit();
}

/// The programs beneath a folder. Those in a `lib` folder are modules, which the others use. Those in
/// `web` and `models` need providers, so the tests of the command run them.
fn files_in(folder: &str) -> Vec<(String, Source)> {
    let pattern = format!("{}/{folder}/**/*.jsonl", glob::Pattern::escape(repository().to_str().unwrap()));
    let is_program = |path: &PathBuf| !["lib", "web", "models"].iter().any(|it| path.parent().unwrap().ends_with(it));
    let paths = glob::glob(&pattern).unwrap().map(Result::unwrap).filter(is_program);
    let name = |path: &PathBuf| path.strip_prefix(repository()).unwrap().display().to_string();
    let programs: Vec<_> = paths.map(|path| (name(&path), llmol::read_source(&path).unwrap())).collect();
    assert!(!programs.is_empty(), "{folder} has no programs");
    programs
}

/// One that names its file is run by the commands of its page.
fn manual_examples() -> Vec<(String, Source)> {
    let mut programs = Vec::new();
    for page in llmol_manual::pages() {
        for block in page.examples("jsonl").filter(|block| block.file_name().is_none()) {
            let name = format!("{}:{}", page.path, block.line);
            programs.push((name.clone(), Source::new(name, &block.text)));
        }
    }
    programs
}

fn check(source: Source) -> Result<(), Failed> {
    let expected = Expectation::read(&source)?;
    let engine = Engine::builder().provider(stub::Stub)?.module_root(repository()).build();
    let program = match engine.load(source.clone()) {
        Ok(program) => program,
        Err(report) => return expected.check_rejection(&report),
    };

    if !expected.virtual_time_only {
        expected.check_run("through the library", &run(&program, &expected.input)?)?;
    }

    let analysis = llmol_compiler::check(source, engine.catalogue(), &Files);
    let code = Arc::new(llmol_compiler::emit(&analysis.checked, Contracts::Full)?);
    let simulated = |mode| -> Result<_, Failed> {
        let observed = simulate(&code, &expected.input, Limits::default(), stub::in_virtual_time, mode);
        let end = observed.end.ok_or("it waits for an answer from outside")?;
        Ok((Transcript { events: observed.events, end }, observed.steps))
    };
    let (plain, steps) = simulated(Mode::Plain)?;
    expected.check_run("in virtual time", &plain)?;

    let native = Mode::Native { pause_every: u64::MAX, fail_every: None };
    for mode in [Mode::NoShortcuts, Mode::RestoredEvery(1 + steps / RESTORES), native, Mode::Reused { native: true }] {
        let (other, other_steps) = simulated(mode)?;
        expected.check_run(&format!("{mode:?}"), &other)?;
        if (&other, other_steps) != (&plain, steps) {
            return Err(format!("{steps} steps gave {plain:?}\n{mode:?}: {other_steps} steps gave {other:?}").into());
        }
    }
    Ok(())
}

fn run(program: &Program, input: &Json) -> Result<Transcript, Failed> {
    let mut events = Vec::new();
    let end = match program.run(input, |event| events.push(event))? {
        Outcome::Completed(value) => Ok(value),
        Outcome::Failed(failed) => Err(failed),
        Outcome::Suspended(waits) => return Err(format!("suspended for {waits:?}").into()),
    };
    Ok(Transcript { events, end })
}

struct Files;

impl Modules for Files {
    fn load(&self, from: &str, path: &str) -> Result<Source, String> {
        fs::canonicalize(Path::new(from).with_file_name(path))
            .and_then(llmol::read_source)
            .map_err(|why| why.to_string())
    }
}
