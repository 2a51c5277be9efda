//! `llmol test`.

use clap::Args;
use llmol::testing::{Counterexample, DefTests, Options, TestReport, Verdict};
use llmol::{Engine, Source};

use crate::args::ProgramArgs;
use crate::console::{Console, table, word};
use crate::files;
use crate::problem::{Exit, Fault, Problem};

#[derive(Args)]
pub struct TestArgs {
    #[command(flatten)]
    program: ProgramArgs,
    /// The same seed gives the same cases
    #[arg(long, value_name = "N", default_value_t = Options::default().seed)]
    seed: u64,
    /// How many different cases each def should pass
    #[arg(long, value_name = "N", default_value_t = Options::default().cases,
        value_parser = clap::value_parser!(u32).range(1..=1_000_000))]
    cases: u32,
    /// The value of $input, for defs that read it
    #[arg(long, value_name = "JSON", allow_negative_numbers = true, default_value = "null")]
    input: String,
}

pub fn test(args: &TestArgs, console: &mut Console) -> Result<Exit, Fault> {
    let ProgramArgs { source, modules } = &args.program;
    let options = Options { seed: args.seed, cases: args.cases, input: files::json(&args.input)? };
    report(&files::engine(modules, &source.file)?.build(), files::source(&source.file)?, &options, console)
}

pub fn report(engine: &Engine, source: Source, options: &Options, console: &mut Console) -> Result<Exit, Fault> {
    let report = engine.test(source.clone(), options)?;
    for def in &report.defs {
        failures(def, &source.name).for_each(|problem| console.problem(&problem, [&source]));
    }
    console.say(&report, || summary(&report));
    Ok(if report.passed { Exit::Done } else { Exit::Failed })
}

fn failures<'a>(def: &'a DefTests, program: &'a str) -> impl Iterator<Item = Problem> + 'a {
    let examples = def.examples.iter().filter_map(move |example| {
        let why = example.note.as_ref().map(|note| format!(" ({note})")).unwrap_or_default();
        let message = format!(
            "{} of {} gives {}{why}, not {}.",
            def.name,
            example.args,
            example.actual.as_ref()?,
            example.expected
        );
        Some(Problem::new("TestFailed", message, "Mend the body, or the example.").on_line(&def.file, def.line))
    });
    examples.chain(def.property.counterexample.iter().map(move |Counterexample { args, answers, breach }| {
        let answers = Vec::from_iter(answers.iter().map(ToString::to_string)).join(", ");
        let world = if answers.is_empty() { answers } else { format!(", when now, random and uuid give {answers}") };
        let message = format!("{} fails on {args}{world}: {}", def.name, breach.error);
        Problem::of_kind("TestFailed", message).on_line(breach.file.as_deref().unwrap_or(program), breach.line)
    }))
}

fn summary(report: &TestReport) -> String {
    let rows = report.defs.iter().map(|def| {
        let passed = def.examples.iter().filter(|example| example.status == Verdict::Passed).count();
        let examples =
            if def.examples.is_empty() { "-".to_owned() } else { format!("{passed}/{}", def.examples.len()) };
        let found = def.property.counterexample.as_ref();
        let found =
            found.map(|found| format!("{} breaks {} {}", found.args, found.breach.contract, found.breach.clause));
        let note = found.or(def.property.note.clone()).unwrap_or_default();
        let status = word(&def.status);
        format!("{}\t{status}\t{examples}\t{}\t{note}", def.name, def.property.passed)
    });
    let table = table(["def\tstatus\texamples\tcases\t".to_owned()].into_iter().chain(rows));
    let [passed, failed, skipped] = [Verdict::Passed, Verdict::Failed, Verdict::Skipped]
        .map(|status| report.defs.iter().filter(|def| def.status == status).count());
    let solver = if report.solver { "" } else { ", no solver" };

    format!("{table}{passed} passed, {failed} failed, {skipped} skipped (seed {}{solver})", report.seed)
}
