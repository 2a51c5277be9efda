//! The property test of one def: many arguments that pass its door, none of which may break its contract.

use fastrand::Rng;
use foldhash::HashSet;
use llmol_vm::Json;

use super::datum::Datum;
use super::generate::Generator;
use super::report::{Counterexample, Property, Verdict};
use super::subject::{SUBJECT, Subject};
use super::{Options, shrink};
use crate::execute::{Breach, Outcome};
use crate::prove::Prover;

/// Tries for each case that is wanted.
const PATIENCE: u32 = 10;
/// After this many tries, a `@pre` that has let less than a tenth of them pass is narrow.
const TRIAL: u32 = 100;
const SOLVER_INPUTS: usize = 16;
const LARGEST_SIZE: u32 = 24;
/// Runs that meet a limit are by far the dearest. After the first count ints stay small; after the second it stops.
const LIMITED_RUNS: [u32; 2] = [4, 24];

/// Arguments that passed the door, and what came of them.
pub(crate) struct Case {
    pub args: Json,
    pub world: u64,
    pub outcome: Outcome,
}

pub(crate) fn test(subject: &Subject, options: &Options, prover: Option<&Prover>) -> (Property, Vec<Case>) {
    // Each def has its own stream, so that adding one changes no other's cases.
    let seed =
        subject.def().name.bytes().fold(options.seed, |seed, byte| Rng::with_seed(seed ^ u64::from(byte)).u64(..));
    let mut search = Search {
        subject,
        options,
        generator: Generator::new(subject, seed),
        report: Property::default(),
        seen: HashSet::default(),
        admitted: Vec::new(),
        cases: Vec::new(),
        asked: None,
        narrow: false,
    };
    search.explore(prover);
    search.conclude(prover.is_some())
}

struct Search<'a> {
    subject: &'a Subject,
    options: &'a Options,
    generator: Generator<'a>,
    report: Property,
    /// Arguments whose run would go the same way again.
    seen: HashSet<Json>,
    admitted: Vec<Datum>,
    cases: Vec<Case>,
    /// A method that it called, and that no test may.
    asked: Option<String>,
    narrow: bool,
}

impl Search<'_> {
    fn explore(&mut self, prover: Option<&Prover>) {
        let examples = self.subject.def().examples.iter().filter(|example| example.expected.is_ok());
        examples.filter_map(|example| Datum::read(&example.args)).for_each(|args| self.attempt(args));
        for tries in 0..self.options.cases.saturating_mul(PATIENCE).max(2 * TRIAL) {
            if self.is_over() {
                return;
            }
            if tries == TRIAL && self.report.refused > 0 && self.admitted.len() < TRIAL as usize / 10 {
                self.narrow = true;
                self.ask_solver(prover);
            }
            let is_choosy = self.report.refused as usize > self.admitted.len();
            let parent =
                self.generator.rng.choice(&self.admitted).filter(|_| tries % 4 < if is_choosy { 2 } else { 1 });
            let args = match parent.cloned() {
                Some(mut args) => {
                    self.generator.vary(&mut args);
                    args
                }
                None => self.generator.arguments(tries / 3 % LARGEST_SIZE + 1),
            };
            self.attempt(args);
        }
    }

    fn is_over(&self) -> bool {
        let Property { passed, limited, unanswered, .. } = self.report;
        self.report.counterexample.is_some() || passed + unanswered >= self.options.cases || limited >= LIMITED_RUNS[1]
    }

    fn ask_solver(&mut self, prover: Option<&Prover>) {
        let inputs = prover.map(|prover| prover.inputs(&self.subject.slice, SUBJECT, SOLVER_INPUTS));
        let before = self.admitted.len();
        inputs.iter().flatten().filter_map(Datum::read).for_each(|args| self.attempt(args));
        self.report.from_solver = (self.admitted.len() - before) as u32;
    }

    fn attempt(&mut self, datum: Datum) {
        let (args, world) = (datum.json(), self.generator.rng.u64(..));
        if self.report.counterexample.is_some() || self.seen.contains(&args) {
            return;
        }
        let (outcome, answers) = self.subject.run(&args, &self.options.input, world);
        if answers.is_empty() {
            self.seen.insert(args.clone());
        }
        match &outcome {
            Outcome::Refused(_) => return self.report.refused += 1,
            Outcome::Limit(_) => {
                self.report.limited += 1;
                return self.generator.modest = self.report.limited >= LIMITED_RUNS[0];
            }
            Outcome::Returned(_) | Outcome::Threw(_) => self.report.passed += 1,
            Outcome::Inconclusive(method) => {
                self.report.unanswered += 1;
                self.asked.get_or_insert_with(|| method.clone());
            }
            Outcome::Broke(breach) => {
                let found = Counterexample { args: args.clone(), answers, breach: (**breach).clone() };
                self.report.counterexample = Some(self.shrunk(datum.clone(), world, found));
            }
        }
        self.admitted.push(datum);
        self.cases.push(Case { args, world, outcome });
    }

    fn shrunk(&self, args: Datum, world: u64, mut best: Counterexample) -> Counterexample {
        let place =
            |breach: &Breach| (breach.contract.clone(), breach.def.clone(), breach.line, breach.error.kind.clone());
        let mut limited = 0;
        shrink::shrink(args, |candidate| {
            let args = candidate.json();
            match self.subject.run(&args, &self.options.input, world) {
                (Outcome::Broke(breach), answers) if place(&breach) == place(&best.breach) => {
                    best = Counterexample { args, answers, breach: *breach };
                    return Some(true);
                }
                (Outcome::Limit(_), _) => limited += 1,
                _ => {}
            }
            (limited < LIMITED_RUNS[1]).then_some(false)
        });
        best
    }

    fn conclude(self, has_solver: bool) -> (Property, Vec<Case>) {
        let Search { mut report, cases, asked, narrow, options, .. } = self;
        let mut notes = Vec::new();
        if report.counterexample.is_none() {
            notes
                .extend(asked.map(|method| format!("Cases that call {method} were set aside: tests have no effects.")));
            if cases.is_empty() && report.limited > 0 {
                notes.push("Every case met the limit on steps, memory or depth.".to_owned());
            } else if cases.is_empty() {
                notes.push(
                    "No arguments were found that pass its types and @pre. An entry in @examples would help."
                        .to_owned(),
                );
            }
            if narrow && !has_solver && report.passed < options.cases {
                notes.push("Few arguments pass @pre, and there is no solver to make more.".to_owned());
            }
        }
        report.note = (!notes.is_empty()).then(|| notes.join(" "));
        report.status = match report {
            Property { counterexample: Some(_), .. } => Verdict::Failed,
            Property { passed: 0, .. } => Verdict::Skipped,
            _ => Verdict::Passed,
        };
        (report, cases)
    }
}
