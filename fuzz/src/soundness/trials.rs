//! Programs to put to the prover, with contracts that are true, nearly true, or false at one known point.

use fastrand::Rng;
use llmol_compiler::tree::{Checked, DefId};
use llmol_compiler::{Catalogue, NoModules, Source};
use llmol_contracts::execute::{Executor, Outcome};
use llmol_vm::{Json, Limits};
use serde_json::json;

use super::bodies::Writer;
use super::draft::{Draft, KINDS, is, returning};
use super::operations::{OPERATIONS, written};
use super::values::Ty;

const SAMPLES: usize = 12;
const CANDIDATES: usize = 24;
const SAMPLE_LIMITS: Limits = Limits { steps: Some(5_000), memory: 1 << 20, depth: 200 };
/// A longer result is not written into a clause.
const LONGEST_RESULT: usize = 200;

#[derive(Default)]
pub struct Trial {
    pub source: String,
    /// Arguments that the contracts were written from. Every def is run on them.
    pub witnesses: Vec<Json>,
    /// Its literals and witnesses are small, so a def that ends does so soon.
    pub is_tame: bool,
    /// Arguments other than the witnesses pass `@pre`, so a property test has something to try.
    pub is_open: bool,
}

impl Trial {
    fn add(&mut self, name: &str, def: &Draft) {
        self.source += &def.written(&format!("{name}{}", self.source.lines().count()));
    }

    /// Adds a def that denies what the VM did on these arguments, and one that affirms it.
    fn add_point(&mut self, def: &Draft, values: &[String], outcome: &Outcome, guard: &str) {
        let claiming =
            |claim: String| Draft { post: vec![format!("{guard}{claim}")], throws: KINDS.into(), ..def.clone() };
        match outcome {
            Outcome::Returned(value) if value.text().len() <= LONGEST_RESULT => {
                self.add("denies", &claiming(format!("!{}", is("result", value.text()))));
                self.add("affirms", &claiming(is("result", value.text())));
            }
            Outcome::Threw(error) => {
                let throws = KINDS.into_iter().filter(|kind| *kind != error.kind).collect();
                self.add("denies", &Draft { throws, ..def.clone() });
                self.add("affirms", &Draft { throws: KINDS.into(), ..def.clone() });
            }
            _ => self.add("plain", &Draft { throws: KINDS.into(), ..def.clone() }),
        }
        self.witnesses.push(def.args(values));
    }
}

/// None if the checker refuses it, as it does a literal argument of the wrong type.
pub fn check(source: &str) -> Option<Checked> {
    let analysis = llmol_compiler::check(Source::new("trial.jsonl", source), &Catalogue::default(), &NoModules);
    analysis.diagnostics.is_empty().then_some(analysis.checked)
}

/// Runs the def on each list of values, letting it raise any kind. `before` has the defs that it calls.
fn observe(before: &str, def: &Draft, samples: &[Vec<String>]) -> Option<Vec<Outcome>> {
    let checked = check(&(before.to_owned() + &Draft { throws: KINDS.into(), ..def.clone() }.written("observed")))?;
    let (executor, last) = (Executor::new(&checked).ok()?.with_limits(SAMPLE_LIMITS), checked.defs.len() as u32 - 1);
    Some(samples.iter().map(|values| executor.run(DefId(last), &def.args(values), &Json::null())).collect())
}

/// One operation on random operands. Seeds go through all operations with the operands as typed parameters that `@pre`
/// pins down, then again as untyped ones, then as literals.
pub fn of_operation(seed: u64) -> Trial {
    let (round, (_, text, types)) =
        (seed as usize / OPERATIONS.len() % 3, OPERATIONS[seed as usize % OPERATIONS.len()]);
    let (mut rng, mut trial) = (Rng::with_seed(seed), Trial::default());
    let mut values = Vec::from_iter(types.iter().map(|ty| ty.value(&mut rng, true)));
    if types.len() > 1 && types[0] == types[1] && rng.u8(..4) == 0 {
        values[1] = values[0].clone();
    }
    let names = Vec::from_iter((0..types.len()).map(|at| format!("x{at}")));
    let params = names.iter().zip(types).map(|(name, ty)| (name.clone(), if round == 1 { Ty::Any } else { *ty }));
    let mut def = Draft { params: params.collect(), ..Draft::default() };
    def.pre = def.pins(&values);
    // A def that cannot return is never verified, so it gets a way out.
    def.params.push(("go".to_owned(), Ty::Bool));
    let operation = written(text, if round == 2 { &values } else { &names });
    def.body = vec![json!({"op": "if", "cond": "go", "then": [returning(&operation)]})];
    values.push("true".to_owned());
    if let Some(outcomes) = observe("", &def, std::slice::from_ref(&values)) {
        trial.add_point(&def, &values, &outcomes[0], "!go || ");
    }
    trial
}

/// One random body, perhaps with a def that it calls, under several contracts.
pub fn of_program(seed: u64) -> Trial {
    let mut writer = Writer::new(seed);
    let mut trial = Trial { is_tame: !writer.wild, is_open: true, ..Trial::default() };
    if writer.rng.u8(..3) == 0
        && let Some(study) = Study::new(&mut writer, "")
    {
        let post = study.surviving_claims(&mut writer, SAMPLES);
        let callee = Draft { post, throws: study.kinds_seen(), ..study.def };
        trial.source = callee.written("callee");
        writer.offer("callee", &callee);
    }
    let Some(study) = Study::new(&mut writer, &trial.source) else { return trial };
    let def = &study.def;

    trial.add("bare", &Draft { throws: study.kinds_seen(), ..def.clone() });
    // The fewer samples a claim has survived, the likelier it is to be only nearly true.
    for evidence in [3, SAMPLES] {
        for claim in study.surviving_claims(&mut writer, evidence) {
            trial.add("claims", &Draft { post: vec![claim], throws: KINDS.into(), ..def.clone() });
        }
    }
    for (values, outcome) in study.runs.iter().take(2) {
        let pins = def.pins(values);
        if def.decreases.is_none() && matches!(outcome, Outcome::Returned(_)) && writer.rng.bool() {
            trial.add_point(&Draft { pre: pins, ..def.clone() }, values, outcome, "");
        } else {
            trial.add_point(def, values, outcome, &format!("!({}) || ", pins.join(" && ")));
        }
    }
    trial.witnesses = study.runs.iter().map(|(values, _)| def.args(values)).collect();
    trial
}

/// A def, and what it did on a few arguments that pass its `@pre`.
struct Study {
    def: Draft,
    runs: Vec<(Vec<String>, Outcome)>,
}

impl Study {
    fn new(writer: &mut Writer, before: &str) -> Option<Study> {
        (0..8).find_map(|_| {
            let def = writer.def();
            let sample = |_| def.params.iter().map(|(_, ty)| ty.value(&mut writer.rng, writer.wild)).collect();
            let samples = Vec::from_iter((0..SAMPLES).map(sample));
            let runs =
                observe(before, &def, &samples)?.into_iter().zip(samples).map(|(outcome, values)| (values, outcome));
            let runs = Vec::from_iter(runs.filter(|(_, outcome)| !matches!(outcome, Outcome::Refused(_))));
            runs.iter().any(|(_, outcome)| matches!(outcome, Outcome::Returned(_))).then_some(Study { def, runs })
        })
    }

    fn kinds_seen(&self) -> Vec<&'static str> {
        let was_seen =
            |kind: &&str| self.runs.iter().any(|run| matches!(&run.1, Outcome::Threw(error) if error.kind == *kind));
        KINDS.into_iter().filter(was_seen).collect()
    }

    /// Up to two random claims that hold on the first `evidence` runs that returned.
    fn surviving_claims(&self, writer: &mut Writer, evidence: usize) -> Vec<String> {
        let mut judge = Draft { params: self.def.params.clone(), ..Draft::default() };
        judge.params.push(("result".to_owned(), Ty::Any));
        let returns = self.runs.iter().filter_map(|(values, outcome)| match outcome {
            Outcome::Returned(value) => Some(values.iter().cloned().chain([value.to_string()]).collect()),
            _ => None,
        });
        let returns = Vec::from_iter(returns.take(evidence));
        let holds = |claim: &String| {
            let outcomes = observe("", &Draft { pre: vec![claim.clone()], ..judge.clone() }, &returns);
            outcomes.is_some_and(|outcomes| outcomes.iter().all(|outcome| matches!(outcome, Outcome::Returned(_))))
        };
        (0..CANDIDATES).map(|_| writer.claim(&self.def)).filter(holds).take(2).collect()
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    /// Otherwise a prover that proved a denial would go unnoticed.
    #[test]
    fn a_witness_breaks_each_denial() {
        let operations = (0..OPERATIONS.len() as u64).map(of_operation);
        let mut denials = 0;
        for trial in operations.chain((0..10).map(of_program)) {
            let checked = check(&trial.source).filter(|checked| !checked.defs.is_empty());
            let checked = checked.unwrap_or_else(|| panic!("no valid def in: {}", trial.source));
            let executor = Executor::new(&checked).unwrap();
            for (id, def) in (0..).map(DefId).zip(&checked.defs).filter(|(_, def)| def.name.starts_with("denies")) {
                let breaks = |args| matches!(executor.run(id, args, &Json::null()), Outcome::Broke(_));
                assert!(trial.witnesses.iter().any(breaks), "{} in {}", def.name, trial.source);
                denials += 1;
            }
        }
        assert!(denials > OPERATIONS.len(), "{denials}");
    }
}
