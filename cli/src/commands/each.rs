//! `run --each`, and `resume` of the batch that it keeps.

use std::num::NonZero;
use std::path::{Path, PathBuf};
use std::time::{Duration, Instant};

use clap::Args;
use indicatif::{ProgressBar, ProgressFinish, ProgressStyle};
use llmol::batch::{Batch, BatchError, Ended, Item, LineError};
use llmol::job::{self, JobStatus, Resume};
use llmol::{Engine, Failure, Observer, Outcome, Program};

use super::events::EventPrinter;
use super::job::{JobArgs, announce, fault, stop};
use super::status::{JobFacts, Status, conclude_job};
use crate::args::RunArgs;
use crate::console::Console;
use crate::files;
use crate::problem::{Exit, Fault, Problem};
use crate::signals::{catch_signals, suspend_on};
use crate::state::{automatic_path, is_automatic};

/// How often progress is noted where no bar can be drawn.
const NOTE_EVERY: Duration = Duration::from_secs(5);

#[derive(Args)]
pub struct EachArgs {
    /// Run once for each line of this JSON Lines file, or of - for standard input, with that line as $input
    #[arg(long, value_name = "FILE")]
    pub each: Option<PathBuf>,
    /// How many lines run at once. By default, one for each core
    #[arg(long, value_name = "N", value_parser = threads)]
    threads: Option<NonZero<usize>>,
}

fn threads(text: &str) -> Result<NonZero<usize>, &'static str> {
    text.parse().ok().filter(|count: &NonZero<usize>| count.get() <= 1024).ok_or("write a number from 1 to 1024")
}

impl EachArgs {
    /// Whether they go with the other arguments of `run`.
    pub fn check(&self, args: &RunArgs, program: &Path) -> Result<(), Fault> {
        match &self.each {
            Some(_) if args.input.is_some() || args.input_file.is_some() => {
                Err(Fault::usage("With --each, each line is the input.", "Leave out --input and --input-file."))
            }
            Some(inputs) if files::is_stdin(inputs) && files::is_stdin(program) => {
                Err(Fault::usage("Standard input cannot be both the program and its inputs.", "Put one in a file."))
            }
            Some(_) => Ok(()),
            None => self.refuse(),
        }
    }

    /// For a run that is no batch.
    pub fn refuse(&self) -> Result<(), Fault> {
        if self.each.is_some() || self.threads.is_some() {
            let fix = "Leave them out, or begin a batch with `llmol run FILE --each LINES`.";
            return Err(Fault::usage("--each and --threads are for a batch, and this is a single run.", fix));
        }
        Ok(())
    }
}

pub fn start(
    program: &Program,
    file: &Path,
    inputs: &Path,
    args: &EachArgs,
    job: &JobArgs,
    console: &mut Console,
) -> Result<Exit, Fault> {
    let lines = files::open(inputs)?;
    let folder = match &job.job {
        None if job.no_job || !program.reaches_outside() => {
            return run(program.batch(), inputs, lines, None, args, console);
        }
        None => automatic_path(file)?,
        Some(folder) => folder.clone(),
    };
    let batch = match program.start_batch(&folder, Some(inputs).filter(|path| !files::is_stdin(path))) {
        Ok(batch) => batch,
        Err(error) => return stop(error, &folder, console),
    };
    if job.job.is_none() {
        announce(&folder, console);
    }
    run(batch, inputs, lines, Some(&folder), args, console)
}

pub fn resume(
    engine: &Engine,
    folder: &Path,
    how: Resume,
    args: &EachArgs,
    console: &mut Console,
) -> Result<Exit, Fault> {
    if !(how.answers.is_empty() && how.retry.is_empty() && how.fail.is_empty() && how.skip.is_empty()) {
        let fix = "Resume that line's own job, which its status names as `job`. Then resume the batch.";
        return Err(Fault::usage("A batch has no ids: each of its lines has its own.", fix));
    }
    let batch = match engine.resume_batch(folder, how.program, how.force) {
        Ok(batch) => batch,
        Err(error) => return stop(error, folder, console),
    };
    let Some(inputs) = args.each.clone().or(batch.inputs().map(Path::to_owned)) else {
        return Err(Fault::usage("The batch read its lines from a stream.", "Give the same lines again with --each."));
    };
    run(batch, &inputs, files::open(&inputs)?, Some(folder), args, console)
}

fn run(
    batch: Batch,
    inputs: &Path,
    lines: impl std::io::Read + Send,
    folder: Option<&Path>,
    args: &EachArgs,
    console: &mut Console,
) -> Result<Exit, Fault> {
    if folder.is_some() {
        let halt = batch.halt_handle();
        suspend_on(catch_signals()?, move || halt.halt());
    }
    let program = batch.program().clone();
    let length = inputs.metadata().ok().filter(|file| file.is_file()).map(|file| file.len());
    let progress = console.is_text().then(|| Progress::new(length));
    let mut printer = Printer { console, program: &program, inputs: files::name(inputs), progress };
    let batch = args.threads.into_iter().fold(batch, Batch::threads);
    let ended = batch.run(lines, |item| printer.show(item));
    printer.finish();
    match (ended, folder) {
        (Ok(JobStatus::Completed), folder) => {
            if let Some(folder) = folder.filter(|folder| is_automatic(folder)) {
                // The results are out, so a batch that stays behind harms nobody, and `jobs --prune` finds it.
                let _ = job::prune(folder);
            }
            Ok(Exit::Done)
        }
        (Ok(JobStatus::Suspended), _) => Ok(Exit::Suspended),
        (Ok(_), _) => Ok(Exit::Failed),
        (Err(BatchError::Halted), Some(folder)) => {
            Ok(conclude_job(&Outcome::Suspended(Vec::new()), program.report(), &JobFacts::new(folder, None), console))
        }
        (Err(BatchError::Job(error)), Some(folder)) => stop(error, folder, console),
        (Err(why @ BatchError::InputChanged(_)), _) => {
            let problem = Problem::of_kind("InputDrift", format!("In {}, {why}.", files::name(inputs)));
            Err(Fault::new(Exit::Job, problem))
        }
        (Err(why), _) => Err(Fault::unreadable(inputs, why)),
    }
}

struct Printer<'a> {
    console: &'a mut Console,
    program: &'a Program,
    inputs: String,
    progress: Option<Progress>,
}

impl Printer<'_> {
    fn show(&mut self, item: Item) {
        if let (Some(progress), Item::Event(_) | Item::Ended(_)) = (&mut self.progress, &item) {
            progress.count(&item);
        }
        match item {
            Item::Event(event) => EventPrinter::without_bar(self.console).event(event),
            Item::Ended(ended) => self.conclude(ended),
            Item::Lull => {
                self.console.flush();
                self.progress.iter_mut().for_each(|progress| progress.show(self.console));
            }
        }
    }

    fn conclude(&mut self, Ended { line, outcome, job, .. }: Ended) {
        let facts = job.as_ref().map_or_else(JobFacts::default, |(job, call)| JobFacts::new(job, *call)).on_line(line);
        let refusal = match outcome {
            Ok(Outcome::Completed(value)) if self.console.is_text() => return self.console.line(value),
            Ok(outcome) => {
                if self.console.is_text() {
                    self.console.flush();
                    self.console.note(&format!("Line {line} of {}:", self.inputs));
                }
                conclude_job(&outcome, self.program.report(), &facts, self.console);
                return;
            }
            Err(LineError::BadInput(why)) => {
                let message = format!("Line {line} of {} is not a JSON value: {why}.", self.inputs);
                let problem = Problem::new("InvalidInput", message, "Write one strict JSON value on each line.");
                Fault::new(Exit::Failed, problem.on_line(&self.inputs, line.try_into().unwrap_or(u32::MAX)))
            }
            Err(LineError::Job(error)) => fault(error, job.as_ref().map_or(self.inputs.as_ref(), |(job, _)| job)),
        };
        let error = match &refusal {
            Fault::Problem(_, problem) => Failure::new(&problem.code, &problem.message),
            Fault::Invalid(..) => Failure::new("InvalidProgram", "the program of this line's job does not load"),
        };
        refusal.report(self.console);
        if !self.console.is_text() {
            self.console.json(&Status::Failed { error: &error, trace: &[], job: &facts });
        }
    }

    fn finish(mut self) {
        self.console.flush();
        if let Some(progress) = self.progress.take() {
            let tally = progress.tally();
            drop(progress);
            self.console.note(&tally);
        }
    }
}

/// A bar on a terminal, and elsewhere a note now and then. The bar is there only while nothing is being printed.
struct Progress {
    bar: Option<ProgressBar>,
    length: Option<u64>,
    offset: u64,
    /// Completed, failed and suspended.
    counts: [u64; 3],
    noted_at: Instant,
}

impl Progress {
    fn new(length: Option<u64>) -> Progress {
        Progress { bar: None, length, offset: 0, counts: [0; 3], noted_at: Instant::now() }
    }

    fn count(&mut self, item: &Item) {
        self.bar = None;
        if let Item::Ended(Ended { outcome, offset, .. }) = item {
            self.offset = *offset;
            self.counts[match outcome {
                Ok(Outcome::Completed(_)) => 0,
                Ok(Outcome::Failed(_)) | Err(_) => 1,
                Ok(Outcome::Suspended(_)) => 2,
            }] += 1;
        }
    }

    fn tally(&self) -> String {
        let ([completed, failed, suspended], lines) = (self.counts, self.counts.iter().sum::<u64>());
        format!("{lines} done: {completed} completed, {failed} failed, {suspended} suspended")
    }

    fn show(&mut self, console: &mut Console) {
        if self.bar.is_some() {
            return;
        }
        let template = if self.length.is_some() { "{bar:40} {percent}%, {msg}" } else { "{msg}" };
        let style = ProgressStyle::with_template(template).expect("the template is well formed");
        let bar = ProgressBar::new(self.length.unwrap_or(0)).with_style(style).with_finish(ProgressFinish::AndClear);
        if !bar.is_hidden() {
            self.bar.insert(bar.with_position(self.offset).with_message(self.tally())).force_draw();
        } else if self.noted_at.elapsed() >= NOTE_EVERY {
            self.noted_at = Instant::now();
            console.note(&self.tally());
        }
    }
}
