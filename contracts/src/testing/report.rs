//! What the tests found.

use llmol_vm::Json;
use serde::{Serialize, Serializer};

use crate::execute::Breach;

#[derive(Clone, Debug, PartialEq, Serialize)]
pub struct TestReport {
    /// Nothing failed.
    pub passed: bool,
    pub seed: u64,
    /// A solver was there to make inputs.
    pub solver: bool,
    /// In JSON it is an object, by name.
    #[serde(serialize_with = "by_name")]
    pub defs: Vec<DefTests>,
}

fn by_name<S: Serializer>(defs: &[DefTests], serializer: S) -> Result<S::Ok, S::Error> {
    serializer.collect_map(defs.iter().map(|def| (&def.name, def)))
}

#[derive(Clone, Debug, PartialEq, Serialize)]
pub struct DefTests {
    #[serde(skip)]
    pub name: String,
    pub file: String,
    pub line: u32,
    /// The worst of its parts.
    pub status: Verdict,
    pub examples: Vec<ExampleResult>,
    pub property: Property,
}

/// From least to most telling.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord, Serialize)]
#[serde(rename_all = "snake_case")]
pub enum Verdict {
    /// Nothing ran to its end, so nothing was shown.
    #[default]
    Skipped,
    Passed,
    Failed,
}

#[derive(Clone, Debug, PartialEq, Serialize)]
pub struct ExampleResult {
    pub status: Verdict,
    pub args: Json,
    pub expected: Ending,
    /// Only if it differs.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub actual: Option<Ending>,
    /// The message of an unexpected failure, or why it was skipped.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub note: Option<String>,
}

/// How a call ends, as `@examples` spells it.
#[derive(Clone, Debug, PartialEq, Serialize)]
#[serde(rename_all = "snake_case")]
pub enum Ending {
    Value(Json),
    /// The kind.
    Error(String),
}

impl std::fmt::Display for Ending {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        match self {
            Ending::Value(value) => value.fmt(f),
            Ending::Error(kind) => write!(f, "the error {kind}"),
        }
    }
}

/// The counts are of different cases.
#[derive(Clone, Debug, Default, PartialEq, Serialize)]
pub struct Property {
    pub status: Verdict,
    /// It returned, or raised what `@throws` lists.
    pub passed: u32,
    /// They did not pass its types and `@pre`.
    pub refused: u32,
    /// They met a limit.
    pub limited: u32,
    /// They reached a provider or waited for an outside answer.
    pub unanswered: u32,
    /// Of those that passed `@pre`, the ones that the solver made.
    pub from_solver: u32,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub counterexample: Option<Counterexample>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub note: Option<String>,
}

#[derive(Clone, Debug, PartialEq, Serialize)]
pub struct Counterexample {
    pub args: Json,
    /// What `now`, `random` and `uuid` gave, in order.
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub answers: Vec<Json>,
    #[serde(flatten)]
    pub breach: Breach,
}
