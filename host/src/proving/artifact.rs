//! A record of what was proved about which sources, for checking again later.

use std::collections::{BTreeMap, BTreeSet};

use llmol_vm::Json;
use serde::{Deserialize, Serialize};

use super::{Kind, Level, Options, Prover, Status, Verification};
use crate::encoding::sha256_hex;
use crate::{Engine, Report, Source};

const FORMAT: &str = "llmol-proof";
const VERSION: u32 = 1;

/// The format has types of its own, so that it changes only along with its version.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Artifact {
    format: String,
    version: u32,
    /// Z3's version. Another may be used to replay it.
    solver: String,
    /// Where the program is, from the artifact's own folder.
    pub program: String,
    /// Of the program and then of each module.
    sha256: Vec<String>,
    defs: BTreeMap<String, Def>,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
struct Def {
    level: Level,
    total: bool,
    rests_on: Vec<String>,
    obligations: Vec<Obligation>,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
struct Obligation {
    kind: Kind,
    clause: String,
    line: u32,
    status: Status,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    counterexample: Option<Json>,
}

#[derive(Debug, thiserror::Error)]
pub enum BadArtifact {
    #[error("it is not a proof artifact")]
    Foreign,
    #[error("it has version {0} of the format, and this llmol reads version {VERSION}")]
    Version(u64),
    #[error("it is damaged: {0}")]
    Damaged(serde_json::Error),
}

#[derive(Clone, Debug, PartialEq, Serialize)]
pub struct Replay {
    pub matches: bool,
    /// A sentence for each.
    pub mismatches: Vec<String>,
    /// The version of Z3 that was used this time.
    pub solver: String,
}

impl Artifact {
    pub fn new(verification: &Verification, program: String) -> Artifact {
        let defs = verification.proofs.defs.iter().cloned().map(|def| {
            let obligations = def.obligations.into_iter().map(|it| {
                let super::Obligation { kind, clause, line, status, counterexample, .. } = it;
                Obligation { kind, clause, line, status, counterexample }
            });
            let (level, total, rests_on) = (def.level, def.total, def.rests_on);
            (def.name, Def { level, total, rests_on, obligations: obligations.collect() })
        });
        Artifact {
            format: FORMAT.to_owned(),
            version: VERSION,
            solver: verification.solver.clone(),
            program,
            sha256: verification.report.sources().map(digest).collect(),
            defs: defs.collect(),
        }
    }

    pub fn parse(text: &str) -> Result<Artifact, BadArtifact> {
        #[derive(Deserialize)]
        struct Header {
            format: String,
            version: u64,
        }
        match serde_json::from_str(text) {
            Ok(Header { format, .. }) if format != FORMAT => Err(BadArtifact::Foreign),
            Ok(Header { version, .. }) if version != u64::from(VERSION) => Err(BadArtifact::Version(version)),
            Err(_) if !text.contains(FORMAT) => Err(BadArtifact::Foreign),
            _ => serde_json::from_str(text).map_err(BadArtifact::Damaged),
        }
    }

    pub fn text(&self) -> String {
        serde_json::to_string_pretty(self).expect("an artifact is plain JSON") + "\n"
    }
}

/// Of the text with LF and no byte-order mark, so that a checkout on Windows matches.
fn digest(source: &Source) -> String {
    sha256_hex(&source.text.trim_start_matches('\u{feff}').replace("\r\n", "\n"))
}

fn json(value: &impl Serialize) -> String {
    serde_json::to_string(value).expect("a verdict is plain JSON")
}

impl Def {
    /// What must come out the same. Solvers differ in the counterexamples that they find, so those are run instead.
    fn difference(&self, now: &Def) -> Option<String> {
        let verdict = |def: &Def| (def.level, def.total, def.rests_on.clone());
        if verdict(self) != verdict(now) {
            let (then, now) = (json(&verdict(self)), json(&verdict(now)));
            return Some(format!("its level, total and rests_on are recorded as {then}, but are {now}"));
        }
        let claims = |def: &Def| {
            BTreeSet::from_iter(
                def.obligations
                    .iter()
                    .map(|it| json(&(it.kind, &it.clause, it.line, it.status, it.counterexample.is_some()))),
            )
        };
        let (then, now) = (claims(self), claims(now));
        let gone =
            then.difference(&now).next().map(|claim| format!("the recorded obligation {claim} does not come out so"));
        gone.or_else(|| Some(format!("the obligation {} is not recorded", now.difference(&then).next()?)))
    }
}

impl Engine {
    /// Proves the program afresh, runs the recorded counterexamples, and compares. Nothing in the artifact is trusted.
    pub fn replay_artifact(&self, artifact: &Artifact, source: Source, prover: &Prover) -> Result<Replay, Report> {
        let verification = self.verify(source.clone(), prover, Options::default())?;
        let (now, checked) = (Artifact::new(&verification, String::new()), self.analyse(source).checked);
        let mut mismatches = Vec::new();
        if now.sha256.len() != artifact.sha256.len() {
            mismatches.push(format!(
                "{} sources are recorded, but there are {}.",
                artifact.sha256.len(),
                now.sha256.len()
            ));
        }
        for (source, recorded) in verification.report.sources().zip(&artifact.sha256) {
            if ![digest(source), sha256_hex(&source.text)].contains(recorded) {
                mismatches.push(format!("{} has changed.", source.name));
            }
        }
        for name in BTreeSet::from_iter(artifact.defs.keys().chain(now.defs.keys())) {
            let id = checked.def_named(name);
            let difference = match (artifact.defs.get(name), now.defs.get(name).zip(id)) {
                (Some(then), Some((now, id))) => then.difference(now).or_else(|| {
                    let mut recorded = then.obligations.iter().filter_map(|it| it.counterexample.as_ref());
                    let harmless = recorded.find(|args| !llmol_contracts::prove::refutes(&checked, id, args))?;
                    Some(format!("{harmless} is no counterexample"))
                }),
                (Some(_), None) => Some("it is gone".to_owned()),
                (None, _) => Some("it is not recorded".to_owned()),
            };
            mismatches.extend(difference.map(|difference| format!("`{name}`: {difference}.")));
        }
        Ok(Replay { matches: mismatches.is_empty(), mismatches, solver: now.solver })
    }
}
