//! Holes: what each asks for, and whether a fill may take its place. Nothing here touches a file.
//!
//! [`brief`] describes holes, from their [`trail`] through a def, their [`types`] and the program's [`graph`]. [`fill`]
//! turns a submission, perhaps an RFC 6902 [`patch`], into a new text. [`judge`] holds that to its contracts, with
//! [`stubs`] for the holes that are left; [`refine`] vets new contracts, and [`diverge`] compares rival fills.

mod brief;
mod diverge;
mod fill;
mod graph;
mod judge;
mod patch;
mod refine;
mod stubs;
mod trail;
mod types;

use std::fmt;

pub use brief::{Brief, Goal, HoleSummary, Name, Survey};
pub use diverge::{Divergence, Witness};
pub use fill::{Filled, Submission};
use foldhash::HashMap;
use graph::Graph;
pub use judge::{Acceptance, Standing};
use llmol_compiler::tree::{Checked, Def, DefId};
use llmol_compiler::{Analysis, Catalogue, Diagnostic, Hole, Modules, Source};
use llmol_vm::Json;
pub use refine::Reuse;
use serde::Serialize;

/// Each hole is described by a walk of its own.
const MAX_HOLES: usize = 1000;

/// A valid program, which may have holes.
pub struct Sketch<'h> {
    analysis: Analysis,
    graph: Graph,
    /// The positions in `analysis.holes` of those with each name.
    by_name: HashMap<Box<str>, Vec<usize>>,
    catalogue: &'h Catalogue,
    modules: &'h dyn Modules,
}

/// Why something was not done to a hole.
#[derive(Clone, Debug, Serialize)]
pub struct Refusal {
    pub code: Reason,
    pub message: String,
    /// Arguments, by name, that show it.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub counterexample: Option<Json>,
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub diagnostics: Vec<Diagnostic>,
    /// What the diagnostics point into.
    #[serde(skip)]
    pub sources: Vec<Source>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize)]
#[non_exhaustive]
pub enum Reason {
    /// It was so before any fill.
    InvalidProgram,
    UnreadableFile,
    UnwritableOutput,
    UnknownHole,
    HoleTaken,
    UnknownCheckout,
    /// The submission is not in the form that a patch has.
    InvalidPatch,
    PatchFailed,
    OutsideHole,
    InvalidFill,
    Refuted,
    TestFailed,
    NeverReturns,
    Unproved,
    NoSolver,
    EmptyContract,
    UnmeetableContract,
    LlmError,
    BudgetSpent,
}

impl Refusal {
    pub fn new(code: Reason, message: impl Into<String>) -> Box<Refusal> {
        let (diagnostics, sources) = (Vec::new(), Vec::new());
        Box::new(Refusal { code, message: message.into(), counterexample: None, diagnostics, sources })
    }

    fn shown_by(code: Reason, message: String, arguments: &Json) -> Box<Refusal> {
        Box::new(Refusal { counterexample: Some(arguments.clone()), ..*Refusal::new(code, message) })
    }

    fn invalid_fill(diagnostics: Vec<Diagnostic>) -> Box<Refusal> {
        Box::new(Refusal { diagnostics, ..*Refusal::new(Reason::InvalidFill, "The fill is not valid in its place.") })
    }
}

impl fmt::Display for Refusal {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(&self.message)?;
        self.diagnostics.iter().try_for_each(|diagnostic| write!(f, "\n{diagnostic}"))
    }
}

impl std::error::Error for Refusal {}

pub type Result<T> = std::result::Result<T, Box<Refusal>>;

impl<'h> Sketch<'h> {
    pub fn new(source: Source, catalogue: &'h Catalogue, modules: &'h dyn Modules) -> Result<Sketch<'h>> {
        let mut analysis = llmol_compiler::check(source, catalogue, modules);
        let effects = crate::effects::check(&analysis);
        analysis.diagnostics.extend(effects);
        if !analysis.is_valid() {
            let (diagnostics, sources) = (analysis.diagnostics, analysis.sources.into_texts());
            let refusal = Refusal::new(Reason::InvalidProgram, "The program is not valid.");
            return Err(Box::new(Refusal { diagnostics, sources, ..*refusal }));
        } else if analysis.holes.len() > MAX_HOLES {
            let message = format!("The program has more than {MAX_HOLES} holes. Split it into files.");
            return Err(Refusal::new(Reason::InvalidProgram, message));
        }
        let mut by_name = HashMap::<_, Vec<_>>::default();
        analysis.holes.iter().enumerate().for_each(|(at, hole)| by_name.entry(hole.name.clone()).or_default().push(at));
        Ok(Sketch { graph: Graph::new(&analysis.checked), by_name, analysis, catalogue, modules })
    }

    pub fn source(&self) -> &Source {
        self.analysis.sources.iter().next().expect("the program is the first file")
    }

    /// The same file with another text. What is wrong with that is the fault of a fill.
    fn rewritten(&self, text: String) -> Result<Sketch<'h>> {
        Sketch::new(Source::new(&*self.source().name, text), self.catalogue, self.modules).map_err(|refusal| {
            Box::new(Refusal { sources: refusal.sources, ..*Refusal::invalid_fill(refusal.diagnostics) })
        })
    }

    fn checked(&self) -> &Checked {
        &self.analysis.checked
    }

    fn def(&self, id: DefId) -> &Def {
        &self.checked()[id]
    }

    fn def_named(&self, name: &str) -> Option<DefId> {
        self.checked().def_named(name)
    }

    /// `DEF.name`, or `.name` at top level. It stays the same whatever else is filled.
    pub fn full_name(&self, hole: &Hole) -> String {
        format!("{}.{}", hole.def.map_or("", |def| &self.def(def).name), hole.name)
    }

    /// Its name, or its full name where another hole has the same.
    pub fn short_name(&self, hole: &Hole) -> String {
        if self.by_name[&hole.name].len() > 1 { self.full_name(hole) } else { hole.name.to_string() }
    }

    /// The hole with this name or full name, if a fill may be written there.
    pub fn hole(&self, name: &str) -> Result<&Hole> {
        let (name, holes) = (name.trim_start_matches('?'), &self.analysis.holes);
        let is_meant =
            |hole: &&Hole| name.ends_with(&*hole.name) && (*hole.name == *name || self.full_name(hole) == name);
        let listed = |holes: &mut dyn Iterator<Item = &Hole>| {
            Vec::from_iter(holes.take(20).map(|hole| format!("`{}`", self.short_name(hole)))).join(", ")
        };
        let message = match Vec::from_iter(holes.iter().filter(is_meant))[..] {
            [] if holes.is_empty() => "The program has no holes.".to_owned(),
            [] => format!("There is no hole `{name}`. The holes are {}.", listed(&mut holes.iter())),
            [hole] if hole.at.file != 0 => {
                format!("`{name}` is in the module {}: name that file.", self.checked().files[hole.at.file as usize])
            }
            [hole] if self.is_in_contract(hole) => {
                let message = format!("`{name}` is part of a def's contract, which no fill may write.");
                return Err(Refusal::new(Reason::OutsideHole, message));
            }
            [hole] => return Ok(hole),
            [first, ref others @ ..] if others.iter().all(|other| other.def == first.def) => {
                format!("`?{}` is written more than once in one body. Give each its own name.", first.name)
            }
            ref several => format!("`{name}` could be any of {}.", listed(&mut several.iter().copied())),
        };
        Err(Refusal::new(Reason::UnknownHole, message))
    }

    fn is_in_contract(&self, hole: &Hole) -> bool {
        matches!(self.analysis.sources.site(hole).pointer().split('/').nth(2), Some("@pre" | "@post"))
    }
}
