//! `while` and `for`.
//!
//! One pass stands for all. Before it, each variable that the loop assigns is either as it was on entry, if no pass has
//! been made, or an unknown of the type that passes leave it with. What else is true there is up to the invariants.

use std::collections::BTreeSet;
use std::rc::Rc;

use llmol_compiler::tree::{Callee, Clause, Expr, Stmt, StmtKind, Target, VarId};
use llmol_vm::types::Type;

use super::expr::Fork;
use super::{About, Encoder, Guess, Jumps, Mode, Path, Site};
use crate::prove::Kind;
use crate::prove::graph::defs_called_in;
use crate::prove::smt::{Sort, Term};
use crate::prove::value::{ArrayId, Tag, Value};

/// How far into records and tuples ints are looked for.
const MEASURED_DEPTH: u32 = 2;

/// What inference needs to know of a loop.
pub struct LoopHead {
    /// An unknown that holds for runs that get to the head. An invariant is assumed by making this imply it.
    pub reached: Term,
    /// When a run gets to the loop.
    pub entry: Term,
    /// That no pass has been made yet.
    pub is_first: Term,
    /// When a run ends a pass and comes round again.
    pub back: Term,
    /// The count of passes comes first.
    pub measures: Vec<Measure>,
    pub guesses: Vec<Guess>,
}

/// An int that an invariant may speak of: a variable, a field, a length or a sum.
#[derive(Clone, Copy, PartialEq, Eq)]
pub struct Measure {
    pub entry: Term,
    /// Before a pass and after it.
    pub head: Term,
    pub back: Term,
}

impl Measure {
    pub fn fixed(term: Term) -> Measure {
        Measure { entry: term, head: term, back: term }
    }

    pub fn moves(&self) -> bool {
        self.head != self.back
    }
}

/// A loop of either kind.
#[derive(Clone, Copy)]
pub(super) struct Loop<'a> {
    pub stmt: &'a Stmt,
    pub body: &'a [Stmt],
    pub invariants: &'a [Clause],
    pub index: Option<VarId>,
    /// What a `for` goes over.
    pub items: Option<ArrayId>,
}

fn assigned_in(block: &[Stmt]) -> BTreeSet<VarId> {
    let mut vars = BTreeSet::new();
    for stmt in block {
        stmt.visit(&mut |stmt| vars.extend(stmt.target().into_iter().flat_map(Target::bindings).map(|it| it.var)));
    }
    vars
}

impl<'a> Encoder<'a> {
    pub(super) fn repeat(&mut self, stmt: &'a Stmt) {
        let (body, invariants, index) = match &stmt.kind {
            StmtKind::While(repeat) => (&repeat.body, &repeat.invariants, None),
            StmtKind::For(each) => (&each.body, &each.invariants, each.index),
            _ => unreachable!("nothing else repeats"),
        };
        let mut repeat = Loop { stmt, body, invariants, index, items: None };
        let visible = self.path.env.clone();
        self.check_invariants(repeat, Term::ZERO);
        if let StmtKind::For(each) = &stmt.kind {
            let items = self.expr(&each.items);
            self.about = About::Expr(&each.items);
            self.require_tag(items, &[Tag::Array]);
            repeat.items = Some(items.array);
        }
        let exits = match self.mode {
            Mode::Proof { guess } => self.any_pass(repeat, guess),
            Mode::Bounded { passes, .. } => self.unrolled(repeat, passes),
        };
        self.join_paths(exits);
        Rc::make_mut(&mut self.path.env).retain(|var, _| visible.contains_key(var));
    }

    fn count_passes(&mut self, repeat: Loop, passes: Term) {
        repeat.index.into_iter().for_each(|index| self.bind(index, Value::int(passes)));
    }

    fn check_invariants(&mut self, repeat: Loop<'a>, passes: Term) {
        self.count_passes(repeat, passes);
        repeat.invariants.iter().for_each(|invariant| self.check_clause(Kind::Invariant, invariant, invariant.at));
    }

    /// The pass that follows `passes` others. Goes on from its end, and gives the paths that leave the loop instead.
    fn pass(&mut self, repeat: Loop<'a>, passes: Term) -> Vec<Path> {
        self.at = repeat.stmt.at;
        let Fork { yes, no, .. } = match (&repeat.stmt.kind, repeat.items) {
            (StmtKind::While(repeat), _) => self.fork(&repeat.cond),
            (_, items) => self.fork_on(self.t.lt(passes, self.v.array(items.unwrap_or(ArrayId::EMPTY)).len)),
        };
        let done = Path { alive: no, env: self.path.env.clone() };
        self.path.alive = yes;
        if let (StmtKind::For(each), Some(items)) = (&repeat.stmt.kind, repeat.items) {
            self.unpack(&each.item, self.v.item(items, passes));
        }
        self.jumps.push(Jumps::default());
        self.block(repeat.body);
        let Jumps { breaks, continues } = self.jumps.pop().unwrap_or_default();
        self.join_paths(continues.into_iter().chain([self.path.clone()]));
        self.check_invariants(repeat, self.t.add(passes, Term::ONE));
        breaks.into_iter().chain([done]).collect()
    }

    fn unrolled(&mut self, repeat: Loop<'a>, most: u32) -> Vec<Path> {
        let mut exits = Vec::new();
        for passes in 0..=most {
            if self.path.alive != Term::FALSE {
                exits.extend(self.pass(repeat, self.t.int(passes)));
            }
        }
        exits
    }

    fn any_pass(&mut self, repeat: Loop<'a>, guess: bool) -> Vec<Path> {
        let (t, v, place) = (self.t, self.v, std::ptr::from_ref(repeat.stmt).addr());
        let (entry, reached, passes) = (self.path.clone(), t.fresh(Sort::Bool), t.fresh(Sort::Int));
        let is_first = t.le(passes, Term::ZERO);
        let most = repeat.items.map_or(Term::TRUE, |items| t.le(passes, v.array(items).len));
        self.assume(t.and([reached, t.le(Term::ZERO, passes), most]));
        let assigned = Vec::from_iter(assigned_in(repeat.body).into_iter().filter(|var| entry.env.contains_key(var)));
        for &var in &assigned {
            let value = self.carried((place, Some(var)), is_first, entry.env[&var]);
            self.bind(var, value);
        }
        self.count_passes(repeat, passes);
        self.assume_clauses(repeat.invariants);

        let (head, slot) = (self.path.clone(), self.loops.len());
        let exits = self.pass(repeat, passes);
        let back = self.path.clone();
        let mut measures = vec![Measure { entry: Term::ZERO, head: passes, back: t.add(passes, Term::ONE) }];
        if back.alive != Term::FALSE {
            assigned.iter().for_each(|&var| self.widen((place, Some(var)), back.env[&var]));
            for (var, &value) in entry.env.iter().filter(|(var, _)| Some(**var) != repeat.index) {
                self.measure([value, head.env[var], back.env[var]], MEASURED_DEPTH, &mut measures);
            }
            measures.extend(repeat.items.map(|items| Measure::fixed(v.array(items).len)));
        }
        let guesses = if guess { self.guesses(repeat, &assigned, [&entry, &head, &back], passes) } else { Vec::new() };
        self.loops
            .insert(slot, LoopHead { reached, entry: entry.alive, is_first, back: back.alive, measures, guesses });
        if let StmtKind::While(repeat) = &repeat.stmt.kind {
            match &repeat.decreases {
                Some(measure) => self.check_decrease(measure.at, (measure, head.env), (measure, back.env)),
                None => self.is_measured = false,
            }
        }
        exits
    }

    /// A value that passes hand on to each other, as one of them finds it.
    pub(super) fn carried(&mut self, place: (usize, Option<VarId>), is_first: Term, first: Value) -> Value {
        let (t, v) = (self.t, self.v);
        let Some(&shape) = self.shapes.get(&place) else { return first };
        let later = v.fresh(shape);
        if first.must_be(Tag::Int) && later.must_be(Tag::Int) {
            self.assume(t.implies(is_first, t.eq(later.int, first.int)));
            return later;
        }
        v.choose(is_first, first, later)
    }

    /// Makes sure that the type of a carried value allows for what a pass leaves.
    pub(super) fn widen(&mut self, place: (usize, Option<VarId>), value: Value) {
        let (assumed, found) = (self.shapes.get(&place).copied(), self.v.shape(value));
        if assumed.is_none_or(|assumed| !self.v.implies(found, assumed)) {
            self.shapes.insert(place, assumed.map_or(found, |assumed| self.v.either(assumed, found)));
            self.widened.push(place);
        }
    }

    /// Finds the ints in a variable, given its value on entry, before a pass and after it.
    fn measure(&self, values: [Value; 3], depth: u32, measures: &mut Vec<Measure>) {
        let (t, v) = (self.t, self.v);
        let mut add = |[entry, head, back]: [Term; 3]| {
            let measure = Measure { entry, head, back };
            if t.as_int(head).is_none() && !measures.contains(&measure) {
                measures.push(measure);
            }
        };
        let (head, moves) = (values[1], values[1] != values[2]);
        let mut parts: Vec<[Value; 3]> = Vec::new();
        match v.resolved(v.shape(head)) {
            Type::Bool => add(values.map(|value| t.ite(value.bool, Term::ONE, Term::ZERO))),
            Type::Tuple(members) => {
                parts.extend((0..members.len()).map(|at| values.map(|value| v.item(value.array, t.int(at)))));
            }
            Type::Record(fields) => {
                parts
                    .extend(fields.iter().map(|field| values.map(|value| v.field(value.object, t.text(&field.key)).1)));
            }
            Type::Array(item) if moves && v.implies(item, v.parsed("int")) && self.promises_a_sum() => {
                add(values.map(|value| v.len(value)));
                add(values.map(|value| v.total(value.array, v.len(value))));
            }
            Type::String => add(values.map(|value| v.len(value))),
            _ if head.must_be(Tag::Array) || head.must_be(Tag::Object) => add(values.map(|value| v.len(value))),
            _ if head.must_be(Tag::Int) || moves && head.may_be(Tag::Int) => add(values.map(|value| value.int)),
            _ => {}
        }
        parts.into_iter().filter(|_| depth > 0).for_each(|part| self.measure(part, depth - 1, measures));
    }

    fn promises_a_sum(&self) -> bool {
        let mut found = false;
        for post in &self.subject.def().post {
            post.expr.visit(&mut |expr| {
                let Expr::Call(call) = expr else { return };
                found |= matches!(call.callee, Callee::Builtin(method) if method.name() == "core.sum");
            });
        }
        found
    }

    /// Obliges a measure to fall from a non-negative int, between two sets of names. Measures are never run, so one
    /// that calls a def could rest on the contract of a call that does not end.
    pub(super) fn check_decrease(&mut self, at: llmol_compiler::tree::Position, old: Measured<'a>, new: Measured<'a>) {
        let (t, path, site) =
            (self.t, self.path.clone(), Site { kind: Kind::Decreases, at, about: About::Clause(old.0) });
        if [old.0, new.0].iter().any(|measure| !defs_called_in(&measure.expr).is_empty()) {
            return self.broken.push((site, path.alive));
        }
        let ([old, new], fails) = self.failing(|e| {
            [old, new].map(|(measure, env)| {
                e.path.env = env;
                e.expr(&measure.expr)
            })
        });
        let falls = t.and([old.is(Tag::Int), new.is(Tag::Int), t.le(Term::ZERO, old.int), t.lt(new.int, old.int)]);
        self.broken.push((site, t.or([fails, self.path_if(t.not(falls)).alive])));
        self.path = path;
    }
}

/// A `@decreases` clause, and the names to read it with.
type Measured<'a> = (&'a Clause, Rc<std::collections::BTreeMap<VarId, Value>>);
