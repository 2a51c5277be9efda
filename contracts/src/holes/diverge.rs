//! Where accepted fills of one hole differ, which is where the contract leaves the answer open.
//!
//! Two fills are compared by verifying a def that asserts that they agree. That brings the solver, the property tests
//! and shrinking to bear, and a difference counts only once both programs have been run on it.

use indexmap::IndexMap;
use llmol_compiler::Hole;
use llmol_compiler::edit::with_statements;
use llmol_compiler::tree::DefId;
use llmol_vm::Json;
use serde::Serialize;
use serde_json::json;

use super::graph::Part;
use super::{Filled, Refusal, Result, Sketch, Submission};
use crate::execute::{LIMITS, Outcome};
use crate::prove::{Level, Prover};
use crate::testing::subject::Subject;
use crate::testing::{Ending, examples};

#[derive(Clone, Debug, Serialize)]
pub struct Divergence {
    pub hole: String,
    pub fills: Vec<Json>,
    pub diverges: bool,
    /// The contract is proved to leave them no room to differ.
    pub proved_equal: bool,
    /// The positions in `fills` of those that were not told apart.
    pub groups: Vec<Vec<usize>>,
    pub witnesses: Vec<Witness>,
}

/// Arguments on which two fills differ.
#[derive(Clone, Debug, Serialize)]
pub struct Witness {
    pub input: Json,
    /// What each of all the fills gives; null if a run could not tell.
    pub outputs: Vec<Option<Ending>>,
}

impl Sketch<'_> {
    /// `hole` is in the def `id`.
    pub fn diverge(&self, hole: &Hole, id: DefId, fills: &[Json], prover: &Prover) -> Result<Divergence> {
        let rivals = fills.iter().map(|fill| self.fill(hole, &Submission::new("", fill.clone())));
        let rivals: Vec<_> = rivals.collect::<Result<_>>()?;
        let subjects = Vec::from_iter(rivals.iter().map(|it| Subject::of(&it.after.excerpt([Part::Def(id)]), id).ok()));
        let witness = |input: Json| {
            let output = |subject: &Subject| match subject.run_within(LIMITS, &input, &Json::null(), 0).0 {
                Outcome::Limit(_) => None,
                outcome => Some(examples::ending(subject.def(), outcome).ok()?.0),
            };
            Witness { outputs: subjects.iter().map(|subject| output(subject.as_ref()?)).collect(), input }
        };

        let (mut groups, mut witnesses) = (Vec::<Vec<usize>>::new(), Vec::<Witness>::new());
        let mut proved_equal = fills.len() > 1;
        'fills: for newcomer in 0..fills.len() {
            for group in &mut groups {
                let parts = |it: &Witness| matches!((&it.outputs[group[0]], &it.outputs[newcomer]), (Some(a), Some(b)) if !a.is(b));
                if !witnesses.iter().any(parts) {
                    let (level, suspects) = compare(&rivals[group[0]], &rivals[newcomer], id, prover)?;
                    proved_equal &= level == Level::Verified;
                    let Some(found) = suspects.into_iter().map(witness).find(parts) else {
                        group.push(newcomer);
                        continue 'fills;
                    };
                    witnesses.push(found);
                }
            }
            groups.push(vec![newcomer]);
        }
        let (hole, fills, diverges) = (self.short_name(hole), fills.to_vec(), !witnesses.is_empty());
        Ok(Divergence { hole, fills, diverges, proved_equal, groups, witnesses })
    }
}

/// The level of the claim that two fills agree, and its counterexamples.
fn compare(first: &Filled, second: &Filled, id: DefId, prover: &Prover) -> Result<(Level, Vec<Json>)> {
    let (sketch, def) = (first.before, first.before.def(id));
    let statement = second.after.analysis.sources.statement(sketch.analysis.sources.site(first.hole).statement);
    let mut twin: IndexMap<String, Json> = statement.decode().expect("a def is an object");
    let mut claim = twin.clone();
    let (twin_name, claim_name) = (format!("{}__twin", def.name), format!("{}__agrees", def.name));
    twin.insert("name".into(), json!(twin_name).into());

    let names = def.params.iter().map(|param| &sketch.checked()[param.var].name);
    let args = serde_json::Map::from_iter(names.map(|name| (name.to_string(), format!("${name}").into())));
    let body = json!([
        {"op": "call", "target": format!("local.{}", def.name), "args": args, "bind": "first__"},
        {"op": "call", "target": format!("local.{twin_name}"), "args": args, "bind": "second__"},
        {"op": "assert", "cond": "first__.Error?.Kind == second__.Error?.Kind"},
        {"op": "assert", "cond": "first__.Value == second__.Value"},
    ]);
    claim.retain(|key, _| matches!(&**key, "op" | "params" | "@hint" | "@pre"));
    claim.extend([("name".into(), json!(claim_name).into()), ("body".into(), body.into())]);

    let text = with_statements(first.text().to_owned(), &[Json::object(twin), Json::object(claim)]);
    let both = sketch.rewritten(text.map_err(Refusal::invalid_fill)?)?;
    let claim = both.def_named(&claim_name).expect("it was just added");
    let report = prover.verify(&both.excerpt([Part::Def(claim)])).defs.swap_remove(claim.0 as usize);
    Ok((report.level, report.obligations.into_iter().filter_map(|it| it.counterexample).collect()))
}
