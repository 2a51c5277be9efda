//! How far a program can be taken at its contracts' word.

use std::collections::{BTreeMap, BTreeSet};

use llmol_compiler::tree::{Callee, Checked, Def};
use llmol_vm::methods::Builtin;
use serde::Serialize;

use super::graph::calls_in_block;
use super::{DefReport, Level, Report, Status};

#[derive(Clone, Debug, PartialEq, Serialize)]
pub struct TrustReport {
    /// The defs of each level.
    pub levels: BTreeMap<Level, Vec<String>>,
    pub defs: BTreeMap<String, Trust>,
}

/// What a reviewer of one def still has to read or believe.
#[derive(Clone, Debug, PartialEq, Serialize)]
pub struct Trust {
    pub proved: usize,
    /// The obligations that are only checked at run time.
    pub open: usize,
    /// The `@pre` clauses, without which the proof says nothing.
    pub assumes: Vec<String>,
    /// The effects that it calls. Nothing is proved about what they do.
    pub effects: BTreeSet<String>,
    /// Where its clauses say that they come from.
    pub sources: BTreeSet<String>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub weak_ok: Option<String>,
}

impl TrustReport {
    pub fn new(checked: &Checked, report: &Report) -> TrustReport {
        let mut levels = BTreeMap::<_, Vec<_>>::new();
        report.defs.iter().for_each(|def| levels.entry(def.level).or_default().push(def.name.clone()));
        let defs = checked
            .defs
            .iter()
            .zip(&report.defs)
            .map(|(def, report)| (report.name.clone(), trust(checked, def, report)));
        TrustReport { levels, defs: defs.collect() }
    }
}

fn trust(checked: &Checked, def: &Def, report: &DefReport) -> Trust {
    let mut effects = BTreeSet::new();
    calls_in_block(&def.body, &mut |call| {
        let is_effect = |callee: &Callee| matches!(callee, Callee::Builtin(Builtin::Effect(_)) | Callee::Foreign(_));
        effects.extend(call.methods().filter(is_effect).map(|callee| checked.target_name(callee)));
    });
    let proved = report.obligations.iter().filter(|obligation| obligation.status == Status::Proved).count();
    let own = def.clauses().filter_map(|clause| clause.source.as_deref().map(str::to_owned));
    Trust {
        proved,
        open: report.obligations.len() - proved,
        assumes: def.pre.iter().map(|pre| pre.text.to_string()).collect(),
        effects,
        sources: own.chain(report.obligations.iter().filter_map(|obligation| obligation.source.clone())).collect(),
        weak_ok: def.weak_ok.as_deref().map(str::to_owned),
    }
}
