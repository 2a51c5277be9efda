//! From the proofs and runs of single defs to the levels of a program.

use llmol_compiler::tree::{Checked, DefId};
use llmol_vm::Json;

use super::graph::{CallGraph, defs_called_in, unproved_exprs};
use super::proof::Proof;
use super::runs::Runs;
use super::{DefReport, Kind, Level, Obligation, Status};
use crate::execute::Breach;

/// A def's report before its callees are taken into account.
pub struct Draft {
    pub report: DefReport,
    pub rests_on: Vec<DefId>,
}

impl Draft {
    pub fn unproved(checked: &Checked, id: DefId, level: Level) -> Draft {
        let name = checked[id].name.to_string();
        let report =
            DefReport { name, level, total: false, rests_on: Vec::new(), obligations: Vec::new(), reason: None };
        Draft { report, rests_on: Vec::new() }
    }

    pub fn too_large(checked: &Checked, id: DefId) -> Draft {
        let mut draft = Draft::unproved(checked, id, Level::Asserted);
        draft.report.reason = Some("It is too large to encode: split it into defs with contracts.".to_owned());
        judge_by_runs(&mut draft.report, &mut Runs::new(checked, id));
        draft
    }

    pub fn new(checked: &Checked, graph: &CallGraph, id: DefId, proof: &mut Proof) -> Draft {
        proof.decide(true);
        let rests_on = Vec::from_iter(proof.rests_on().iter().copied().filter(|&callee| callee != id));
        let mut report = Draft::unproved(checked, id, Level::Verified).report;
        report.reason = if proof.holds() { proof.vacuity().map(str::to_owned) } else { None };
        report.rests_on = rests_on.iter().map(|&callee| checked[callee].name.to_string()).collect();
        report.obligations = proof.obligations();
        if proof.holds() && report.reason.is_none() && !proof.runs.is_refuted() {
            let mut at_the_door = unproved_exprs(&checked[id]).flat_map(defs_called_in);
            report.total = proof.is_measured() && !at_the_door.any(|callee| graph.share_a_cycle(id, callee));
        } else {
            judge_by_runs(&mut report, &mut proof.runs);
        }
        Draft { report, rests_on }
    }
}

/// Gives a def that is not verified the level that its runs earn it.
pub fn judge_by_runs(report: &mut DefReport, runs: &mut Runs) {
    let is_tested = !runs.is_refuted() && runs.test();
    report.total = false;
    report.level = match (runs.is_refuted(), is_tested) {
        (true, _) => Level::Refuted,
        (false, true) => Level::Tested,
        (false, false) => Level::Asserted,
    };
    runs.counterexamples.iter().for_each(|(args, breach)| blame(report, args, breach));
}

/// Marks the obligation that a run broke. A failure within a callee that was taken on trust gets a new one.
fn blame(report: &mut DefReport, args: &Json, breach: &Breach) {
    let kinds: &[Kind] = match (&*breach.contract, &*breach.error.kind) {
        ("@post", _) => &[Kind::Post],
        ("@pre", _) => &[Kind::Pre],
        ("@invariant", _) => &[Kind::Invariant],
        ("@type", _) => &[Kind::Type, Kind::Pre, Kind::ResultType],
        ("assert", _) => &[Kind::Assert],
        (_, "IndexOutOfRange") => &[Kind::Index, Kind::Throws],
        (_, "MissingKey") => &[Kind::Key, Kind::Throws],
        (_, "DivideByZero") => &[Kind::Division, Kind::Throws],
        (_, "NoMatch") => &[Kind::Match, Kind::Throws],
        (_, "TypeMismatch" | "Overflow") => &[Kind::Type, Kind::Throws],
        _ => &[Kind::Throws],
    };
    let is_meant = |obligation: &Obligation| {
        let is_same_text = match obligation.kind {
            Kind::Post | Kind::Invariant | Kind::Pre | Kind::ResultType => obligation.clause.ends_with(&breach.clause),
            Kind::Throws => obligation.clause.strip_prefix("raise ").is_none_or(|kind| kind == breach.clause),
            _ => true,
        };
        obligation.status != Status::Proved && kinds.contains(&obligation.kind) && is_same_text
    };
    let nearness =
        |obligation: &Obligation| (obligation.line != breach.entry_line, obligation.status == Status::Refuted);
    let blamed = report
        .obligations
        .iter_mut()
        .filter(|obligation| is_meant(obligation))
        .min_by_key(|obligation| nearness(obligation));
    let (status, counterexample) = (Status::Refuted, Some(args.clone()));
    match blamed {
        Some(obligation) => (obligation.status, obligation.counterexample) = (status, counterexample),
        None => {
            // The message already cites the source of a broken clause.
            let (clause, source) = (breach.error.message.clone(), None);
            report.obligations.push(Obligation {
                kind: Kind::Throws,
                clause,
                line: breach.entry_line,
                source,
                status,
                counterexample,
            });
        }
    }
}

/// The defs that `has` holds of, but not of something that they rest on at any distance; each with a def that shows it.
pub fn undermined(drafts: &[Draft], has: impl Fn(&DefReport) -> bool) -> Vec<(usize, usize)> {
    let mut dependents = vec![Vec::new(); drafts.len()];
    for (at, draft) in drafts.iter().enumerate() {
        draft.rests_on.iter().for_each(|callee| dependents[callee.0 as usize].push(at));
    }
    let mut stands = Vec::from_iter(drafts.iter().map(|draft| has(&draft.report)));
    let (mut pending, mut fallen) = (Vec::from_iter((0..drafts.len()).filter(|&at| !stands[at])), Vec::new());
    while let Some(cause) = pending.pop() {
        for &at in &dependents[cause] {
            if std::mem::take(&mut stands[at]) {
                pending.push(at);
                fallen.push((at, cause));
            }
        }
    }
    fallen
}
