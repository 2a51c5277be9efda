//! What the top level, each def and each constant refer to.

use std::collections::BTreeSet;

use foldhash::{HashMap, HashSet};
use llmol_compiler::tree::{Call, Callee, Checked, ConstId, DefId, Expr, Stmt, StmtKind};

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, PartialOrd, Ord)]
pub enum Part {
    Main,
    Def(DefId),
    Constant(ConstId),
}

#[derive(Default)]
pub struct Graph {
    uses: HashMap<Part, BTreeSet<Part>>,
    users: HashMap<Part, BTreeSet<Part>>,
    /// What each def uses outside its body.
    header_uses: HashMap<Part, BTreeSet<Part>>,
    /// The names of the holes in each part that has any.
    holes: HashMap<Part, Vec<Box<str>>>,
}

impl Graph {
    pub fn new(checked: &Checked) -> Graph {
        let mut graph = Graph::default();
        graph.add_block(Part::Main, &checked.main);
        for (def, id) in checked.defs.iter().zip((0..).map(|id| Part::Def(DefId(id)))) {
            def.header_exprs().for_each(|expr| graph.add_expr(id, expr));
            graph.header_uses.extend(graph.uses.get(&id).map(|uses| (id, uses.clone())));
            graph.add_block(id, &def.body);
        }
        for (constant, id) in checked.constants.iter().zip(0..) {
            graph.add_expr(Part::Constant(ConstId(id)), &constant.value);
        }
        graph
    }

    fn add_block(&mut self, part: Part, block: &[Stmt]) {
        for statement in block {
            statement.visit(&mut |statement| {
                statement.for_each_expr(|expr| self.add_expr(part, expr));
                match &statement.kind {
                    StmtKind::Call(line) => self.add_call(part, &line.call),
                    StmtKind::Hole(name) => self.holes.entry(part).or_default().push(name.clone()),
                    _ => {}
                }
            });
        }
    }

    fn add_expr(&mut self, part: Part, expr: &Expr) {
        expr.visit(&mut |expr| match expr {
            Expr::Call(call) => self.add_call(part, call),
            Expr::Constant(id) => self.add_edge(part, Part::Constant(*id)),
            Expr::Hole(name) => self.holes.entry(part).or_default().push(name.clone()),
            _ => {}
        });
    }

    fn add_call(&mut self, part: Part, call: &Call) {
        call.methods().filter_map(Callee::as_def).for_each(|id| self.add_edge(part, Part::Def(id)));
    }

    fn add_edge(&mut self, user: Part, used: Part) {
        self.uses.entry(user).or_default().insert(used);
        self.users.entry(used).or_default().insert(user);
    }

    pub fn holes_in(&self, part: Part) -> &[Box<str>] {
        self.holes.get(&part).map_or(&[], Vec::as_slice)
    }

    /// The part in which a hole is written, given its def.
    pub fn part_with(&self, def: Option<DefId>, hole: &str) -> Part {
        let outside_defs = self.holes.iter().filter(|(part, _)| !matches!(part, Part::Def(_)));
        let holders = outside_defs.filter(|(_, names)| names.iter().any(|name| **name == *hole));
        def.map(Part::Def).or_else(|| holders.map(|(&part, _)| part).min()).unwrap_or(Part::Main)
    }

    /// These parts, and all that they use at any distance.
    pub fn reach(&self, from: impl IntoIterator<Item = Part>) -> Vec<Part> {
        walk(from, |part| self.uses.get(&part))
    }

    /// As [`Graph::reach`], going no further than the first holes on each way.
    pub fn nearest(&self, from: Part) -> Vec<Part> {
        walk([from], |part| self.uses.get(&part).filter(|_| part == from || self.holes_in(part).is_empty()))
    }

    /// As [`Graph::reach`], leaving out what only the bodies of opaque defs use.
    pub fn reach_around(&self, from: &[Part], is_opaque: impl Fn(Part) -> bool) -> Vec<Part> {
        walk(from.iter().copied(), |part| if is_opaque(part) { &self.header_uses } else { &self.uses }.get(&part))
    }

    /// The part, its users, and the users of those that `passes` holds of.
    pub fn users(&self, of: Part, passes: impl Fn(Part) -> bool) -> Vec<Part> {
        walk([of], |part| self.users.get(&part).filter(|_| part == of || passes(part)))
    }
}

/// Breadth first.
fn walk<'g>(from: impl IntoIterator<Item = Part>, edges: impl Fn(Part) -> Option<&'g BTreeSet<Part>>) -> Vec<Part> {
    let mut seen = HashSet::default();
    let (mut found, mut next) = (Vec::from_iter(from.into_iter().filter(|&part| seen.insert(part))), 0);
    while let Some(&part) = found.get(next) {
        found.extend(edges(part).into_iter().flatten().filter(|&&part| seen.insert(part)));
        next += 1;
    }
    found
}
