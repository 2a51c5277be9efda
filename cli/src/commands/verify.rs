//! `llmol verify` and `llmol replay-artifact`.

use std::fmt::Write as _;
use std::io::Write as _;
use std::path::{Path, PathBuf};

use clap::Args;
use llmol::proving::{Artifact, Level, Options, Prover, Status, Verification};
use llmol::{Engine, Source};

use crate::args::{ModuleArgs, ProgramArgs};
use crate::console::{Console, table};
use crate::problem::{Exit, Fault, Problem};
use crate::{files, kinds};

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
            Fault::Problem(Exit::Usage, Box::new(Problem::new("UnwritableOutput", message, fix)))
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
    let prover = Prover::find().map_err(|why| match engine.validate(source.clone()) {
        report if report.is_valid() => Fault::from(why),
        report => report.into(),
    })?;
    let verification = engine.verify(source, &prover, options)?;
    console.diagnostics(&verification.report);
    console.say(&verification, || summary(&verification));
    let exit = Exit::for_diagnostics(verification.report.diagnostics());
    Ok((verification, exit))
}

fn folder_of(file: &Path) -> &Path {
    file.parent().filter(|folder| !folder.as_os_str().is_empty()).unwrap_or(Path::new("."))
}

fn record(verification: &Verification, program: &Path, path: &Path) -> std::io::Result<()> {
    let (program, folder) = (program.canonicalize()?, folder_of(path).canonicalize()?);
    let program = pathdiff::diff_paths(&program, &folder).unwrap_or(program);
    std::fs::File::create(path)?.write_all(Artifact::new(verification, program.display().to_string()).text().as_bytes())
}

pub fn replay_artifact(args: &ReplayArtifactArgs, console: &mut Console) -> Result<Exit, Fault> {
    let problem = |code, message: &str| Problem::new(code, message, kinds::named(code).map_or("", |kind| kind.fix));
    let artifact = Artifact::parse(&files::source(&args.file)?.text).map_err(|why| {
        let message = format!("Cannot replay {}: {why}.", files::name(&args.file));
        Fault::Problem(Exit::Usage, Box::new(problem("InvalidArtifact", &message)))
    })?;
    let program = args.program.clone().unwrap_or_else(|| folder_of(&args.file).join(&artifact.program));
    let (engine, source) = (files::engine(&args.modules, &program)?.build(), files::source(&program)?);
    let replay = engine.replay_artifact(&artifact, source, &Prover::find()?)?;
    replay.mismatches.iter().for_each(|mismatch| console.problem(&problem("ArtifactMismatch", mismatch), []));
    console.say(&replay, || if replay.matches { "The artifact matches." } else { "The artifact does not match." });
    Ok(if replay.matches { Exit::Done } else { Exit::Failed })
}

fn joined<'a>(parts: impl IntoIterator<Item = &'a String>) -> String {
    Vec::from_iter(parts.into_iter().map(String::as_str)).join(", ")
}

fn summary(verification: &Verification) -> String {
    let defs = &verification.proofs.defs;
    let rows = defs.iter().map(|def| {
        let proved = def.obligations.iter().filter(|obligation| obligation.status == Status::Proved).count();
        let worst = def
            .obligations
            .iter()
            .filter(|it| it.status != Status::Proved)
            .max_by_key(|it| it.status == Status::Refuted);
        let note = worst.map(|obligation| match &obligation.counterexample {
            Some(args) => format!("{args} breaks {obligation}"),
            None => format!("open: {obligation}, line {}", obligation.line),
        });
        let rests_on = (!def.rests_on.is_empty()).then(|| format!("rests on {}", joined(&def.rests_on)));
        let (total, note) =
            (if def.total { ", total" } else { "" }, note.or(def.reason.clone()).or(rests_on).unwrap_or_default());
        format!("{}\t{}{total}\t{proved}/{}\t{note}", def.name, def.level, def.obligations.len())
    });
    let mut text = table(["def\tlevel\tproved\t".to_owned()].into_iter().chain(rows));
    let mut section = |title: &str, rows: Option<Vec<String>>| {
        if let Some(rows) = rows {
            let rows = if rows.is_empty() {
                "  none\n".to_owned()
            } else {
                table(rows.into_iter().map(|row| format!("  {row}")))
            };
            let _ = write!(text, "\n{title}:\n{rows}");
        }
    };
    section(
        "Taken on trust",
        verification.trust_report.as_ref().map(|report| {
            let rows = report.defs.iter().flat_map(|(name, trust)| {
                let facts = [
                    ("@pre", joined(&trust.assumes)),
                    ("effects", joined(&trust.effects)),
                    ("sources", joined(&trust.sources)),
                    ("@weak_ok", joined(&trust.weak_ok)),
                ];
                facts
                    .into_iter()
                    .filter(|(_, fact)| !fact.is_empty())
                    .map(move |(what, fact)| format!("{name}\t{what}\t{fact}"))
            });
            rows.collect()
        }),
    );
    section(
        "Open obligations",
        verification.open_obligations.as_ref().map(|open| {
            let rows = open.iter().map(|open| {
                let additions =
                    Vec::from_iter(open.closed_by.iter().map(|it| format!("add to {} the @post {}", it.def, it.post)));
                format!("{}\tline {}\t{}\t{}", open.def, open.obligation.line, open.obligation, joined(&additions))
            });
            rows.collect()
        }),
    );
    section(
        "Met by a trivial body",
        verification
            .weak
            .as_ref()
            .map(|weak| weak.iter().map(|(name, weakness)| format!("{name}\t{}", weakness.body)).collect()),
    );
    section(
        "Wrong bodies ruled out",
        verification.cdp.as_ref().map(|cdp| {
            let rows = cdp.iter().map(|(name, power)| {
                let survivor =
                    power.survivors.first().map(|it| format!("lets through {}, line {}", it.change, it.line));
                format!("{name}\t{}/{}\t{}", power.ruled_out, power.wrong_bodies, survivor.unwrap_or_default())
            });
            rows.collect()
        }),
    );
    section(
        "Left out of contracts",
        verification
            .spec_coverage
            .as_ref()
            .map(|coverage| coverage.gaps.iter().map(|gap| format!("{}\t{}", gap.def, joined(&gap.missing))).collect()),
    );
    let counts = Level::ALL.map(|level| (defs.iter().filter(|def| def.level == level).count(), level));
    let counts =
        Vec::from_iter(counts.iter().filter(|(count, _)| *count > 0).map(|(count, level)| format!("{count} {level}")));
    let text = String::from_iter(text.lines().map(|line| line.trim_end().to_owned() + "\n"));
    format!(
        "{text}\n{} (Z3 {})",
        if defs.is_empty() { "no defs".to_owned() } else { joined(&counts) },
        verification.solver
    )
}
