//! `@examples`, and property tests made from types and `@pre`. Program, options and solver fix the report.

pub(crate) mod datum;
pub(crate) mod examples;
pub(crate) mod generate;
pub(crate) mod property;
mod report;
pub(crate) mod shrink;
pub(crate) mod subject;

use llmol_compiler::tree::{Checked, Def, DefId, StmtKind};
use llmol_vm::{Json, Limits};
use rayon::prelude::*;
pub use report::{Counterexample, DefTests, Ending, ExampleResult, Property, TestReport, Verdict};
use subject::Subject;

use crate::Cancel;
use crate::prove::Prover;

#[derive(Clone, Debug)]
pub struct Options {
    pub seed: u64,
    /// How many different cases each def should pass.
    pub cases: u32,
    /// What defs see as `$input`.
    pub input: Json,
}

impl Default for Options {
    fn default() -> Options {
        Options { seed: 0, cases: 200, input: Json::null() }
    }
}

/// Tests every def of a program that has no errors, on all cores. `prover` makes inputs where `@pre` is narrow.
pub fn test(checked: &Checked, options: &Options, prover: Option<&Prover>, cancel: &Cancel) -> TestReport {
    let ids = (0..checked.defs.len() as u32).into_par_iter().map(DefId).filter(|_| !cancel.is_set());
    let defs: Vec<_> = ids.map(|id| test_def(checked, id, options, prover)).collect();
    let passed = !cancel.is_set() && defs.iter().all(|def| def.status != Verdict::Failed);
    TestReport { passed, seed: options.seed, solver: prover.is_some(), defs }
}

/// The property test of one def, without its examples.
pub fn test_property(checked: &Checked, def: DefId, options: &Options, prover: Option<&Prover>) -> Property {
    property_of(Subject::of(checked, def).as_ref(), options, prover)
}

fn test_def(checked: &Checked, id: DefId, options: &Options, prover: Option<&Prover>) -> DefTests {
    let def = &checked[id];
    let mut subject = Subject::of(checked, id);
    let property = property_of(subject.as_ref(), options, prover);
    // An example was chosen by its author, and may take as long as any untrusted program.
    subject.iter_mut().for_each(|subject| subject.executor = subject.executor.with_limits(Limits::default()));
    let examples = def.examples.iter().map(|example| examples::run(subject.as_ref(), example, &options.input));
    let examples = Vec::from_iter(examples);
    let status = examples.iter().map(|example| example.status).fold(property.status, Verdict::max);
    let (name, file) = (def.name.to_string(), checked.files[def.at.file as usize].clone());
    DefTests { name, file, line: def.at.line, status, examples, property }
}

fn property_of(subject: Result<&Subject, &String>, options: &Options, prover: Option<&Prover>) -> Property {
    let skipped = |why: &str| Property { note: Some(why.to_owned()), ..Property::default() };
    match subject {
        Ok(subject) if is_specified(subject.def()) => property::test(subject, options, prover).0,
        Ok(_) => skipped("It has no type, clause or assert to test against."),
        Err(why) => skipped(why),
    }
}

/// Whether it has any type, clause or `assert`.
pub(crate) fn is_specified(def: &Def) -> bool {
    let mut found = def.result_ty.is_some() || def.throws.is_some() || def.clauses().next().is_some();
    for statement in &def.body {
        statement.visit(&mut |statement| {
            found |= match &statement.kind {
                StmtKind::Assert { .. } | StmtKind::Let { ty: Some(_), .. } => true,
                StmtKind::Call(line) => line.ty.is_some(),
                _ => statement.clauses().next().is_some(),
            }
        });
    }
    found || def.params.iter().any(|param| param.ty.is_some())
}
