//! `llmol verify` and `llmol replay-artifact`.

mod text;

use std::path::{Path, PathBuf};

use clap::Args;
use llmol::proving::{Artifact, Options, Verification};
use llmol::{Engine, Source};

use crate::args::{ModuleArgs, ProgramArgs};
use crate::console::Console;
use crate::files;
use crate::problem::{Exit, Fault, Problem};

#[derive(Args)]
pub struct VerifyArgs {
    #[command(flatten)]
    program: ProgramArgs,
    /// Fail unless every def that has a contract is verified
    #[arg(long)]
    strict: bool,
    /// Add the defs of each level, and what each def's proof leaves to be believed
    #[arg(long)]
    trust_report: bool,
    /// Add what is open, and which stronger contract of a callee would close it
    #[arg(long)]
    obligations: bool,
    /// Warn of each contract that a trivial body meets
    #[arg(long)]
    weakness_check: bool,
    /// Add the share of wrong bodies that each contract rules out
    #[arg(long)]
    cdp: bool,
    /// Add which defs have contracts, and what those leave out
    #[arg(long)]
    spec_coverage: bool,
    /// Record the verdicts in this file, for replay-artifact
    #[arg(long, value_name = "FILE")]
    proof_artifact: Option<PathBuf>,
}

#[derive(Args)]
pub struct ReplayArtifactArgs {
    /// What verify --proof-artifact wrote
    file: PathBuf,
    /// Where the program is now, if it has moved
    #[arg(long, value_name = "FILE")]
    program: Option<PathBuf>,
    #[command(flatten)]
    modules: ModuleArgs,
}

pub fn verify(args: &VerifyArgs, console: &mut Console) -> Result<Exit, Fault> {
    let &VerifyArgs { strict, trust_report, obligations, weakness_check, cdp, spec_coverage, .. } = args;
    let ProgramArgs { source: program, modules } = &args.program;
    let same = |artifact: &Path| {
        artifact.canonicalize().is_ok_and(|path| program.file.canonicalize().is_ok_and(|own| own == path))
    };
    if args.proof_artifact.as_deref().is_some_and(|artifact| files::is_stdin(&program.file) || same(artifact)) {
        let message = "A proof artifact is a second file, which names the file of its program.";
        return Err(Fault::usage(message, "Put the program in a file, and give --proof-artifact another path."));
    }
    let (engine, source) = (files::engine(modules, &program.file)?.build(), files::source(&program.file)?);
    let options = Options { strict, trust_report, obligations, weakness_check, cdp, spec_coverage };
    let (verification, exit) = prove(&engine, source, options, console)?;
    if let Some(path) = args.proof_artifact.as_deref().filter(|_| exit != Exit::Unproved) {
        record(&verification, &program.file, path).map_err(|why| {
            let (message, fix) = (format!("Cannot write {}: {why}.", path.display()), "Check its folder and rights.");
            Fault::new(Exit::Usage, Problem::new("UnwritableOutput", message, fix))
        })?;
    }
    Ok(exit)
}

pub fn prove(
    engine: &Engine,
    source: Source,
    options: Options,
    console: &mut Console,
) -> Result<(Verification, Exit), Fault> {
    let verification = engine.prove(source, options)?;
    console.diagnostics(&verification.report);
    console.say(&verification, || text::summary(&verification));
    let exit = Exit::for_diagnostics(verification.report.diagnostics());
    Ok((verification, exit))
}

fn folder_of(file: &Path) -> &Path {
    file.parent().filter(|folder| !folder.as_os_str().is_empty()).unwrap_or(Path::new("."))
}

fn record(verification: &Verification, program: &Path, path: &Path) -> std::io::Result<()> {
    let (program, folder) = (program.canonicalize()?, folder_of(path).canonicalize()?);
    let program = pathdiff::diff_paths(&program, &folder).unwrap_or(program);
    std::fs::write(path, Artifact::new(verification, program.display().to_string()).text())
}

pub fn replay_artifact(args: &ReplayArtifactArgs, console: &mut Console) -> Result<Exit, Fault> {
    let artifact = Artifact::parse(&files::source(&args.file)?.text).map_err(|why| {
        let message = format!("Cannot replay {}: {why}.", files::name(&args.file));
        Fault::new(Exit::Usage, Problem::of_kind("InvalidArtifact", message))
    })?;
    let program = args.program.clone().unwrap_or_else(|| folder_of(&args.file).join(&artifact.program));
    let (engine, source) = (files::engine(&args.modules, &program)?.build(), files::source(&program)?);
    let replay = engine.replay_artifact(&artifact, source, &engine.prover()?)?;
    replay.mismatches.iter().for_each(|mismatch| console.problem(&Problem::of_kind("ArtifactMismatch", mismatch), []));
    console.say(&replay, || if replay.matches { "The artifact matches." } else { "The artifact does not match." });
    Ok(if replay.matches { Exit::Done } else { Exit::Failed })
}
