//! `holes`, `checkout`, `patch`, `refine`, `diverge-report` and `fill`.

use std::path::{Path, PathBuf};
use std::time::Duration;

use clap::{Args, Subcommand, value_parser};
use llmol::holes::{
    self, Attempt, Budget, Checkout, Divergence, Holder, HoleFile, HoleSummary, Patched, Reason, Refusal, Submission,
    Terms,
};
use llmol::proving::NoSolver;
use llmol::{Engine, Source};
use serde::Serialize;
use serde_json::json;

use super::help;
use crate::args::{ModuleArgs, ProgramArgs};
use crate::console::{Console, table, table_or, word};
use crate::problem::{Exit, Fault, Problem};
use crate::{access, files};

#[derive(Subcommand)]
pub enum HoleCommand {
    /// List a program's holes, with their types and what each depends on
    Holes(ProgramArgs),
    /// Lock a hole, and print a token and all that its fill may rely on
    Checkout(CheckoutArgs),
    /// Validate and verify a fill, then write it
    Patch(PatchArgs),
    /// As patch, with new defs whose contracts the fill relies on and whose bodies are holes
    Refine(PatchArgs),
    /// Find arguments on which the fills of checkout --multi differ
    DivergeReport {
        #[command(flatten)]
        program: FileArgs,
        /// Needed only if several are collecting fills
        hole: Option<String>,
        /// Write the fill at this position, from 0, and end the checkout
        #[arg(long, value_name = "N")]
        adopt: Option<usize>,
    },
    /// Have the configured model fill the holes, within --max-tokens, by default 500000
    Fill(FillArgs),
}

#[derive(Args)]
pub struct FileArgs {
    /// The program
    file: PathBuf,
    #[command(flatten)]
    modules: ModuleArgs,
}

#[derive(Args)]
pub struct CheckoutArgs {
    #[command(flatten)]
    program: FileArgs,
    /// Its name, or DEF.name
    #[arg(required_unless_present_any = ["status", "release"])]
    hole: Option<String>,
    /// How long the token is good, such as 90s or 2h. By default 1h
    #[arg(long, alias = "ttl", value_name = "DURATION", value_parser = llmol::parse_duration)]
    expires: Option<Duration>,
    /// Give this many tokens, whose fills are collected for diverge-report and not written
    #[arg(long, value_name = "N", value_parser = value_parser!(u8).range(2..=16))]
    multi: Option<u8>,
    /// List the checkouts in force
    #[arg(long, conflicts_with_all = ["release", "multi", "expires"])]
    status: bool,
    /// End the checkout of this token, or without one that of HOLE
    #[arg(long, value_name = "TOKEN", conflicts_with_all = ["multi", "expires"])]
    release: Option<Option<String>>,
}

#[derive(Args)]
pub struct PatchArgs {
    #[command(flatten)]
    program: FileArgs,
    /// A file with {"token","fill"} or {"token","patch"}, or - for standard input
    patch: PathBuf,
    /// Refuse a fill that is not proved
    #[arg(long)]
    require_proof: bool,
}

#[derive(Args)]
pub struct FillArgs {
    #[command(flatten)]
    program: FileArgs,
    /// The replies that each hole may take
    #[arg(long, value_name = "N", default_value_t = Budget::default().attempts, value_parser = value_parser!(u32).range(1..))]
    attempts: u32,
    /// Refuse a fill that is not proved
    #[arg(long)]
    require_proof: bool,
}

impl FileArgs {
    fn open(&self) -> Result<HoleFile, Fault> {
        open(&files::engine(&self.modules, &self.file)?.build(), &self.file)
    }
}

pub fn open(engine: &Engine, file: &Path) -> Result<HoleFile, Fault> {
    if files::is_stdin(file) {
        return Err(Fault::usage("Holes are filled in a file, not in standard input.", "Give the program's path."));
    }
    engine.hole_file(file).map_err(|refusal| Fault::new(Exit::Usage, problem(&refusal)))
}

pub fn dispatch(command: HoleCommand, console: &mut Console) -> Result<Exit, Fault> {
    Ok(match command {
        HoleCommand::Holes(ProgramArgs { source, modules }) => {
            list(&files::engine(&modules, &source.file)?.build(), files::source(&source.file)?, console)
        }
        HoleCommand::Checkout(CheckoutArgs { program, hole, expires, multi, status: is_status, release }) => {
            let (file, lasts) = (program.open()?, expires.unwrap_or(Terms::default().lasts));
            match (hole, release) {
                (hole, _) if is_status => status(&file, hole.as_deref(), console),
                (_, Some(Some(token))) => released(file.release(&token), console),
                (Some(hole), Some(None)) => released(file.revoke(&hole), console),
                (Some(hole), None) => checkout(&file, &hole, Terms { lasts, rivals: multi.map(usize::from) }, console),
                (None, _) => return Err(Fault::usage("--release needs a token or a hole.", "Write --release TOKEN.")),
            }
        }
        HoleCommand::Patch(args) => {
            let submission = Submission::parse(&files::source(&args.patch)?.text).and_then(|it| match it.adds_defs() {
                true => Err(Refusal::new(Reason::OutsideHole, "A patch adds no defs; `llmol refine` does.")),
                false => Ok(it),
            });
            patch(&args.program.open()?, submission, args.require_proof, console)
        }
        HoleCommand::Refine(args) => {
            let submission = Submission::parse(&files::source(&args.patch)?.text).and_then(Submission::refining);
            patch(&args.program.open()?, submission, args.require_proof, console)
        }
        HoleCommand::DivergeReport { program, hole, adopt: None } => {
            show(program.open()?.diverge(hole.as_deref()), divergence_text, console)
        }
        HoleCommand::DivergeReport { program, hole, adopt: Some(fill) } => {
            patched(program.open()?.adopt(hole.as_deref(), fill), console)
        }
        HoleCommand::Fill(args) => fill(&args, console)?,
    })
}

pub fn list(engine: &Engine, source: Source, console: &mut Console) -> Exit {
    let row = |hole: &HoleSummary| {
        let HoleSummary { name, kind, file, line, ty, depends_on, .. } = hole;
        let after = if depends_on.is_empty() { String::new() } else { format!("after {}", depends_on.join(", ")) };
        format!("?{name}\t{kind}\t{ty}\t{}\t{file}:{line}\t{after}", hole.def.as_deref().unwrap_or("-"))
    };
    show(engine.holes(source), |survey| table_or("No holes.", survey.holes.iter().map(row)), console)
}

pub fn checkout(file: &HoleFile, hole: &str, terms: Terms, console: &mut Console) -> Exit {
    show(file.checkout(hole, terms), checkout_text, console)
}

pub fn status(file: &HoleFile, hole: Option<&str>, console: &mut Console) -> Exit {
    #[derive(Serialize)]
    struct Checkouts {
        checkouts: Vec<Holder>,
    }
    let row = |it: &Holder| format!("?{}\tuntil {}\t{} tokens\t{} fills", it.hole, it.expires, it.tokens, it.fills);
    let all = file.checkouts(hole).map(|checkouts| Checkouts { checkouts });
    show(all, |all| table_or("No checkouts.", all.checkouts.iter().map(row)), console)
}

pub fn released(holder: holes::Result<Holder>, console: &mut Console) -> Exit {
    let released = holder.map(|holder| json!({ "status": "released", "hole": holder.hole }));
    show(released, |_| "Released.".to_owned(), console)
}

pub fn patch(
    file: &HoleFile,
    submission: holes::Result<Submission>,
    require_proof: bool,
    console: &mut Console,
) -> Exit {
    patched(submission.and_then(|submission| file.patch(&submission, require_proof)), console)
}

/// A line whose first member says how things went.
#[derive(Serialize)]
struct Status<T> {
    status: &'static str,
    #[serde(flatten)]
    facts: T,
}

fn accepted(facts: &Patched) -> Status<&Patched> {
    Status { status: if facts.collected.is_some() { "collected" } else { "applied" }, facts }
}

fn patched(outcome: holes::Result<Patched>, console: &mut Console) -> Exit {
    match &outcome {
        Ok(patched) => show(Ok(accepted(patched)), |_| patched_text(patched), console),
        Err(refusal) => refuse(refusal, console),
    }
}

fn show<T: Serialize>(outcome: holes::Result<T>, text: impl FnOnce(&T) -> String, console: &mut Console) -> Exit {
    match outcome {
        Ok(facts) => {
            console.say(&facts, || text(&facts));
            Exit::Done
        }
        Err(refusal) => refuse(&refusal, console),
    }
}

fn problem(Refusal { code, message, .. }: &Refusal) -> Problem {
    let name = format!("{code:?}");
    match code {
        Reason::Refuted => Problem::new(&name, message, "Mend the fill for these arguments. The token is still good."),
        Reason::Unproved => {
            Problem::new(&name, message, "Add an @invariant, or simplify the fill. The token is still good.")
        }
        Reason::NoSolver => Problem::new(&name, message, NoSolver::FIX),
        _ => Problem::of_kind(&name, message),
    }
}

fn complain(refusal: &Refusal, console: &mut Console) -> Exit {
    if refusal.diagnostics.is_empty() {
        console.problem(&problem(refusal), []);
    }
    refusal.diagnostics.iter().for_each(|diagnostic| console.problem(&diagnostic.into(), &refusal.sources));
    match refusal.code {
        Reason::InvalidProgram => Exit::Invalid,
        Reason::UnreadableFile | Reason::UnwritableOutput | Reason::InvalidPatch => Exit::Usage,
        Reason::NoSolver | Reason::Unproved => Exit::Unproved,
        Reason::BudgetSpent => Exit::Limit,
        _ => Exit::Failed,
    }
}

fn refuse(refusal: &Refusal, console: &mut Console) -> Exit {
    let exit = complain(refusal, console);
    if !console.is_text() {
        console.json(&Status { status: "rejected", facts: refusal });
    }
    exit
}

fn fill(FillArgs { program, attempts, require_proof }: &FillArgs, console: &mut Console) -> Result<Exit, Fault> {
    #[derive(Serialize)]
    struct Event<'a, T> {
        event: &'static str,
        attempt: u32,
        #[serde(skip_serializing_if = "Option::is_none")]
        hole: Option<&'a str>,
        #[serde(flatten)]
        outcome: Status<T>,
    }
    let mut config = program.modules.access.config()?.allow("llm").expect("it is a grant");
    let budget = Budget { attempts: *attempts, tokens: config.max_tokens.take().unwrap_or(Budget::default().tokens) };
    let root = files::module_root(&program.modules, &program.file)?;
    let engine = access::engine(&config)?.module_root(root).timeout(config.timeout).build();
    let observe = |Attempt { hole, number: attempt, outcome }: Attempt| {
        match outcome {
            Ok(patched) => console
                .say(&Event { event: "fill", attempt, hole: None, outcome: accepted(patched) }, || {
                    patched_text(patched)
                }),
            Err(facts) => {
                let event =
                    Event { event: "fill", attempt, hole: Some(hole), outcome: Status { status: "rejected", facts } };
                console.say(&event, || format!("?{hole}, attempt {attempt}: {facts}"));
            }
        }
        console.flush();
    };
    let filling = match open(&engine, &program.file)?.fill(&help::reference(&engine), budget, *require_proof, observe) {
        Ok(filling) => filling,
        Err(refusal) => return Ok(refuse(&refusal, console)),
    };
    let (status, left) = (if filling.holes.is_empty() { "filled" } else { "unfilled" }, filling.holes.join(", "));
    let exit = match &filling.stopped {
        Some(refusal) => complain(refusal, console),
        None if filling.holes.is_empty() => Exit::Done,
        None => {
            let fix =
                "Raise --attempts, refine these holes into smaller ones, or wait for those who have checked them out.";
            console.problem(&Problem::new("UnfilledHole", format!("These holes are left: {left}."), fix), []);
            Exit::Failed
        }
    };
    let text = || format!("Filled {}, in {} calls and {} tokens.", filling.filled.len(), filling.calls, filling.tokens);
    console.say(&Status { status, facts: &filling }, text);
    Ok(exit)
}

fn checkout_text(Checkout { token, tokens, expires, brief }: &Checkout) -> String {
    let (hole, goal) = (&brief.hole, &brief.goal);
    let scope = brief.scope.iter().map(|it| format!("{}{}: {}", if it.mutable { "mut " } else { "" }, it.name, it.ty));
    let facts = [
        ("hole", format!("?{}: {}, {} at {}", hole.name, hole.ty, hole.kind, hole.pointer)),
        ("token", if tokens.is_empty() { token.clone() } else { tokens.join(" ") }),
        ("expires", expires.clone()),
        ("scope", Vec::from_iter(scope).join(", ")),
        ("precondition", brief.precondition.join("; ")),
        ("path condition", brief.path_condition.join("; ")),
        ("invariants", goal.invariants.join("; ")),
        ("goal", goal.post.join("; ")),
    ];
    table(facts.iter().filter(|(_, fact)| !fact.is_empty()).map(|(title, fact)| format!("{title}\t{fact}")))
}

fn patched_text(patched: &Patched) -> String {
    let it = &patched.acceptance;
    let head = format!("?{}: {}, {}", it.hole, accepted(patched).status, word(&it.level));
    let notes = (it.pending.iter().map(|hole| format!("pending: ?{hole}")))
        .chain(it.open.iter().map(|open| format!("open: {open}")))
        .chain(it.warnings.iter().map(|warning| format!("warning: {warning}")))
        .chain(it.reuse.iter().map(|reuse| format!("`{}` already does what `{}` asks", reuse.existing, reuse.def)));
    notes.fold(head, |text, note| format!("{text}\n  {note}"))
}

fn divergence_text(report: &Divergence) -> String {
    let witnesses = report.witnesses.iter().map(|witness| {
        let outputs = witness
            .outputs
            .iter()
            .enumerate()
            .filter_map(|(at, it)| Some(format!("  fill {at} gives {}\n", it.as_ref()?)));
        format!("On {}:\n{}", witness.input, String::from_iter(outputs))
    });
    match report.fills.len() {
        _ if report.diverges => witnesses.collect(),
        count @ (0 | 1) => format!("There is nothing to compare yet: {count} of the fills have come."),
        count if report.proved_equal => format!("The {count} fills are proved to agree."),
        count => format!("No arguments were found on which the {count} fills differ."),
    }
}
