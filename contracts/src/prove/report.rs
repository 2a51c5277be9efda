//! What the prover found.

use std::fmt;

use llmol_vm::Json;
use serde::{Deserialize, Serialize, Serializer};

#[derive(Clone, Debug, PartialEq, Serialize)]
pub struct Report {
    /// One for each def, so a `DefId` indexes it. In JSON it is an object, by name.
    #[serde(serialize_with = "by_name")]
    pub defs: Vec<DefReport>,
}

fn by_name<S: Serializer>(defs: &[DefReport], serializer: S) -> Result<S::Ok, S::Error> {
    serializer.collect_map(defs.iter().map(|def| (&def.name, def)))
}

#[derive(Clone, Debug, PartialEq, Serialize)]
pub struct DefReport {
    #[serde(skip)]
    pub name: String,
    pub level: Level,
    /// It is verified, and it ends.
    pub total: bool,
    /// The defs whose contracts its proof takes for granted.
    pub rests_on: Vec<String>,
    pub obligations: Vec<Obligation>,
    /// Why the level is not `verified`, where the obligations do not say.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub reason: Option<String>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Level {
    Verified,
    Tested,
    Asserted,
    Refuted,
    Unspecified,
}

impl Level {
    pub const ALL: [Level; 5] = [Level::Verified, Level::Tested, Level::Asserted, Level::Refuted, Level::Unspecified];
}

impl fmt::Display for Level {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.serialize(f)
    }
}

/// One thing that must hold for every run of a def.
#[derive(Clone, Debug, PartialEq, Serialize)]
pub struct Obligation {
    pub kind: Kind,
    pub clause: String,
    pub line: u32,
    /// Where the clause comes from, as its author gave it.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub source: Option<String>,
    pub status: Status,
    /// Arguments, by name, on which the def was run and broke this.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub counterexample: Option<Json>,
}

impl fmt::Display for Obligation {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let what = match self.kind {
            Kind::ResultType => "the type",
            Kind::Post => "the @post",
            Kind::Pre => "a callee's",
            Kind::Invariant => "the @invariant",
            Kind::Assert => "the assert",
            Kind::Throws => "@throws at",
            Kind::Decreases => "the @decreases",
            Kind::Index => "the range of the index in",
            Kind::Key => "the presence of the key in",
            Kind::Division => "the divisor's check in",
            Kind::Type => "the types in",
            Kind::Match => "the cover of the cases for",
        };
        write!(f, "{what} `{}`", self.clause)?;
        self.source.iter().try_for_each(|source| write!(f, " ({source})"))
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, PartialOrd, Ord, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Kind {
    /// The `@type` of the result.
    ResultType,
    Post,
    /// A callee's `@pre`, or the type of one of its params.
    Pre,
    Invariant,
    Assert,
    /// A `raise`, or a failure of a call, stays within `@throws`.
    Throws,
    /// Bears on `total` alone.
    Decreases,
    Index,
    Key,
    Division,
    /// The operands of an operation, or the `@type` of a `let` or `call`.
    Type,
    /// A `match` has a case for its value.
    Match,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Status {
    Proved,
    Refuted,
    Unknown,
}
