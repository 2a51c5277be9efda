//! The list of a program's holes, and all that someone needs in order to fill one.

use foldhash::{HashMap, HashSet};
use llmol_compiler::Hole;
use llmol_compiler::tree::{Clause, DefId, Typing};
use llmol_vm::Json;
use llmol_vm::types::Types;
use serde::Serialize;

use super::Sketch;
use super::graph::Part;
use super::trail::{Trail, holes_in};
use super::types::Advice;
use crate::describe::{Declared, DefDescription, describe};

#[derive(Clone, Debug, Serialize)]
pub struct Survey {
    /// In the order of the text.
    pub holes: Vec<HoleSummary>,
    /// Their names, each after those that it depends on, as far as cycles allow.
    pub order: Vec<String>,
}

#[derive(Clone, Debug, Serialize)]
pub struct HoleSummary {
    pub name: String,
    /// `body` or `expression`.
    pub kind: &'static str,
    pub def: Option<String>,
    pub file: String,
    pub line: u32,
    /// RFC 6901, from the file's array of statements.
    pub pointer: String,
    /// Of the expression, or of what a body returns.
    #[serde(rename = "type")]
    pub ty: String,
    /// The holes that a run may pass before it, and the nearest ones in what its def uses.
    pub depends_on: Vec<String>,
}

#[derive(Clone, Debug, Serialize)]
pub struct Brief {
    pub hole: HoleSummary,
    pub scope: Vec<Name>,
    pub precondition: Vec<Box<str>>,
    /// What else holds whenever a run gets there.
    pub path_condition: Vec<String>,
    pub goal: Goal,
    /// The top-level statement that holds it.
    pub statement: Json,
    /// What a fill may call, by contract alone.
    pub defs: Vec<DefDescription>,
}

#[derive(Clone, Debug, Serialize)]
pub struct Name {
    pub name: Box<str>,
    #[serde(rename = "type")]
    pub ty: String,
    pub mutable: bool,
}

/// What the def has to achieve.
#[derive(Clone, Debug, Serialize)]
pub struct Goal {
    pub hint: Json,
    /// The def's result type.
    #[serde(rename = "type")]
    pub ty: String,
    pub post: Vec<Box<str>>,
    /// Those of the loops around the hole.
    pub invariants: Vec<Box<str>>,
    /// Nothing follows the hole, so it gives the def's result.
    pub must_return: bool,
    /// The def's other contracts.
    #[serde(flatten)]
    pub contracts: Option<Declared>,
}

impl Sketch<'_> {
    pub(super) fn trail<'a>(&'a self, hole: &'a Hole) -> Trail<'a> {
        Trail::new(self.checked(), hole.def.map_or(&self.checked().main, |def| &self.def(def).body), &hole.name)
    }

    pub fn survey(&self) -> Survey {
        let (mut advice, mut studied) = (Advice::new(self.checked()), HashSet::default());
        let summarise = |hole: &Hole| {
            if studied.insert(hole.def) {
                advice.study(hole.def.map(|def| self.def(def)));
            }
            self.summary(hole, &mut advice)
        };
        let holes = Vec::from_iter(self.analysis.holes.iter().map(summarise));
        let (mut waiting, mut order) = (holes.iter().map(|hole| (&*hole.name, hole)).collect(), Vec::new());
        holes.iter().for_each(|hole| put_in_order(&hole.name, &mut waiting, &mut order));
        Survey { holes, order }
    }

    fn summary(&self, hole: &Hole, advice: &mut Advice) -> HoleSummary {
        let (def, trail) = (hole.def.map(|def| self.def(def)), self.trail(hole));
        let result = def.and_then(|def| def.result_ty).unwrap_or(Types::ANY);
        let is_in = |clause: &Clause| holes_in(&clause.expr).contains(&&*hole.name);
        let ty = match (trail.end(), def) {
            (Some(_), _) if hole.is_body => result,
            (Some(statement), _) => advice.wanted(statement, result, &hole.name),
            (None, Some(def)) if let Some(clause) = def.clauses().find(|clause| is_in(clause)) => {
                let whole = advice.parsed(if def.decreases.as_ref().is_some_and(is_in) { "int" } else { "bool" });
                advice.wanted_in(&clause.expr, whole, &hole.name)
            }
            (None, _) => Types::ANY,
        };
        let part = self.graph.part_with(hole.def, &hole.name);
        let used = self.graph.nearest(part).into_iter().skip(1).flat_map(|part| self.holes_of(part));
        let earlier = HashSet::from_iter(trail.earlier_holes());
        let is_earlier =
            |other: &&Hole| (other.def, other.at.file) == (hole.def, hole.at.file) && earlier.contains(&*other.name);
        let mut seen = HashSet::from_iter([hole.name.to_string()]);
        let depends_on = self.analysis.holes.iter().filter(is_earlier).chain(used).map(|other| self.short_name(other));
        HoleSummary {
            name: self.short_name(hole),
            kind: if hole.is_body { "body" } else { "expression" },
            def: def.map(|def| def.name.to_string()),
            file: self.checked().files[hole.at.file as usize].clone(),
            line: hole.at.line,
            pointer: self.analysis.sources.site(hole).pointer(),
            ty: advice.text(ty),
            depends_on: depends_on.filter(|name| seen.insert(name.clone())).collect(),
        }
    }

    pub(super) fn holes_of(&self, part: Part) -> impl Iterator<Item = &Hole> {
        let def: Option<DefId> = if let Part::Def(def) = part { Some(def) } else { None };
        let namesakes = |name| self.by_name[name].iter().map(|&at| &self.analysis.holes[at]);
        self.graph.holes_in(part).iter().filter_map(move |name| namesakes(name).find(|hole| hole.def == def))
    }

    pub fn brief(&self, hole: &Hole) -> Brief {
        let (def, trail, mut advice) =
            (hole.def.map(|def| self.def(def)), self.trail(hole), Advice::new(self.checked()));
        advice.study(def);
        let summary = self.summary(hole, &mut advice);
        let names = llmol_compiler::names_at(hole, self.source().clone(), self.catalogue, self.modules);
        let scope = names.into_iter().map(|visible| {
            let ty = advice.type_of(&visible.value);
            Name { name: visible.name, ty: advice.text(ty), mutable: visible.mutable }
        });
        let scope = scope.collect();
        let mut defs = describe(&self.analysis).defs;
        let (hint, ty, mut contracts) = match hole.def.map(|id| defs.remove(id.0 as usize)) {
            Some(own) => (own.hint, own.result, Some(own.contracts)),
            None => (Json::null(), advice.text(Types::ANY), None),
        };
        let (precondition, post) = contracts
            .as_mut()
            .map(|it| (std::mem::take(&mut it.pre), std::mem::take(&mut it.post)))
            .unwrap_or_default();
        let (invariants, must_return) = (trail.invariants(), hole.is_body && def.is_some() && trail.is_last());
        let sources = &self.analysis.sources;
        Brief {
            hole: summary,
            scope,
            precondition,
            path_condition: trail.facts(),
            goal: Goal { hint, ty, post, invariants, must_return, contracts },
            statement: sources.statement(sources.site(hole).statement),
            defs,
        }
    }
}

fn put_in_order<'a>(name: &str, waiting: &mut HashMap<&'a str, &'a HoleSummary>, order: &mut Vec<String>) {
    if let Some(hole) = waiting.remove(name) {
        hole.depends_on.iter().for_each(|earlier| put_in_order(earlier, waiting, order));
        order.push(hole.name.clone());
    }
}
