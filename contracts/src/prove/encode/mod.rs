//! A def as formulas: for each obligation, the condition under which a run breaks it.
//!
//! The def is walked once, with all its paths together. `alive` says when a run gets to the present point, and `env`
//! what the names then hold. Two rules keep this sound. Every real run must satisfy the conditions along its path for
//! *some* choice of the unknowns, so whatever is not modelled becomes an unknown. And a condition such as `alive` is
//! never negated: a fork yields a condition for each way, so an unknown or an assumption can only add runs.

mod calls;
mod effects;
mod expr;
mod guesses;
mod higher_order;
mod loops;
mod methods;
mod operators;
mod sequences;
mod site;
mod stmt;

use std::collections::{BTreeMap, BTreeSet};
use std::rc::Rc;

use foldhash::HashMap;
pub use guesses::Guess;
use llmol_compiler::tree::{Checked, Clause, ConstId, Def, DefId, Position, VarId};
use llmol_vm::types::{TypeId, Types};
pub use loops::{LoopHead, Measure};
pub use site::{About, Site, expression_text};

use super::Kind;
use super::graph::CallGraph;
use super::smt::{Sort, Term, Terms};
use super::value::{Tag, Value, Values};

/// Terms that one walk may build.
const ALLOWANCE: usize = 400_000;
/// After this many walks, a loop variable whose type is still widening is taken for `any`.
const PATIENT_WALKS: u32 = 6;
/// Up to this many `return`s are checked against `@post` one by one, which gives the solver simpler terms.
const SEPARATE_RETURNS: usize = 8;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Mode {
    /// Loops go by their invariants and calls by their contracts. With `guess`, clauses are also tried as invariants.
    Proof { guess: bool },
    /// Loops are unrolled and calls inlined, so far and no further. It finds examples and proves nothing.
    Bounded { passes: u32, width: u32, calls: u32 },
}

/// The def to encode, with the unknown arguments that all of its encodings share.
pub struct Subject<'a> {
    pub checked: &'a Checked,
    pub graph: &'a CallGraph,
    pub id: DefId,
    pub v: &'a Values<'a>,
    pub params: Vec<Value>,
    input: Value,
}

pub struct Encoding<'a> {
    /// When the arguments pass `@pre`.
    pub admitted: Term,
    /// When the def returns.
    pub returns: Term,
    /// When it returns without having called itself.
    pub returns_directly: Term,
    /// When it raises a kind that `@throws` lists.
    pub throws: Term,
    /// When each obligation is broken. One may be listed several times.
    pub broken: Vec<(Site<'a>, Term)>,
    pub loops: Vec<LoopHead>,
    pub rests_on: BTreeSet<DefId>,
    /// Nothing in it waits, loops or recurs without a measure.
    pub is_measured: bool,
}

#[derive(Clone)]
struct Path {
    alive: Term,
    env: Rc<BTreeMap<VarId, Value>>,
}

struct Raise<'a> {
    path: Path,
    site: Site<'a>,
    kind: Term,
    /// The message and data, where the program gave them.
    details: Option<(Term, Value)>,
}

/// The paths that leave a loop's body early.
#[derive(Default)]
struct Jumps {
    breaks: Vec<Path>,
    continues: Vec<Path>,
}

/// The type of each variable at the head of each loop, by the loop's address.
type Shapes = HashMap<(usize, Option<VarId>), TypeId>;

struct Encoder<'a> {
    subject: &'a Subject<'a>,
    t: &'a Terms,
    v: &'a Values<'a>,
    mode: Mode,
    path: Path,
    /// What is being evaluated, for the obligations that it gives rise to.
    at: Position,
    about: About<'a>,
    /// The raises that nothing has caught yet.
    raised: Vec<Raise<'a>>,
    /// Obligations that no `try` excuses.
    broken: Vec<(Site<'a>, Term)>,
    returned: Vec<(Path, Value)>,
    jumps: Vec<Jumps>,
    loops: Vec<LoopHead>,
    shapes: Shapes,
    /// The entries of `shapes` that turned out too narrow, which makes this walk void.
    widened: Vec<(usize, Option<VarId>)>,
    constants: HashMap<ConstId, Value>,
    rests_on: BTreeSet<DefId>,
    is_measured: bool,
    /// How many callees' contracts or bodies the walk is inside.
    call_depth: u32,
    /// Holds on the paths that make a recursive call.
    recurs: Term,
}

impl<'a> Subject<'a> {
    pub fn new(checked: &'a Checked, graph: &'a CallGraph, id: DefId, v: &'a Values<'a>) -> Subject<'a> {
        let params = checked[id].params.iter().map(|param| v.fresh(param.ty.unwrap_or(Types::ANY)));
        Subject { checked, graph, id, v, params: params.collect(), input: v.fresh(Types::ANY) }
    }

    pub fn def(&self) -> &'a Def {
        &self.checked[self.id]
    }

    /// Nothing if the def is too large.
    pub fn encode(&'a self, mode: Mode) -> Option<Encoding<'a>> {
        let mut shapes = Shapes::default();
        for walks in 1.. {
            let mut encoder = Encoder::new(self, mode, shapes);
            let encoding = encoder.def();
            if self.v.t.is_exhausted() || walks > 4 * PATIENT_WALKS {
                break;
            }
            if encoder.widened.is_empty() {
                return Some(encoding);
            }
            shapes = encoder.shapes;
            if walks >= PATIENT_WALKS {
                shapes.extend(encoder.widened.into_iter().map(|place| (place, Types::ANY)));
            }
        }
        None
    }

    /// When the arguments pass `@pre`.
    pub fn admitted(&'a self, mode: Mode) -> Option<Term> {
        let admitted = Encoder::new(self, mode, Shapes::default()).enter();
        (!self.v.t.is_exhausted()).then_some(admitted)
    }
}

impl<'a> Encoder<'a> {
    fn new(subject: &'a Subject<'a>, mode: Mode, shapes: Shapes) -> Encoder<'a> {
        let (v, def) = (subject.v, subject.def());
        v.t.allow(ALLOWANCE);
        v.width.set(if let Mode::Bounded { width, .. } = mode { Some(width) } else { None });
        Encoder {
            subject,
            t: v.t,
            v,
            mode,
            path: Path { alive: Term::TRUE, env: arguments(def, &subject.params) },
            at: def.at,
            about: About::Text(def.name.to_string().into()),
            raised: Vec::new(),
            broken: Vec::new(),
            returned: Vec::new(),
            jumps: Vec::new(),
            loops: Vec::new(),
            shapes,
            widened: Vec::new(),
            constants: HashMap::default(),
            rests_on: BTreeSet::new(),
            is_measured: true,
            call_depth: 0,
            recurs: v.t.fresh(Sort::Bool),
        }
    }

    fn enter(&mut self) -> Term {
        self.call_depth += 1;
        self.assume_clauses(&self.subject.def().pre);
        self.call_depth -= 1;
        self.path.alive
    }

    fn def(&mut self) -> Encoding<'a> {
        let (t, def) = (self.t, self.subject.def());
        let admitted = self.enter();
        let returns = t.or(self.body(def).into_iter().map(|(path, _)| path.alive));
        let mut throws = Vec::new();
        for Raise { path, site, kind, .. } in std::mem::take(&mut self.raised) {
            let is_listed = t.or(def.throws.iter().flatten().map(|listed| t.eq(kind, self.text(listed))));
            self.broken.push((site, t.and([path.alive, t.not(is_listed)])));
            throws.push(t.and([path.alive, is_listed]));
        }
        Encoding {
            admitted,
            returns,
            returns_directly: t.and([returns, t.not(self.recurs)]),
            throws: t.or(throws),
            broken: std::mem::take(&mut self.broken),
            loops: std::mem::take(&mut self.loops),
            rests_on: std::mem::take(&mut self.rests_on),
            is_measured: self.is_measured,
        }
    }

    /// Runs a def whose params are bound and whose `@pre` holds, and gives the ways in which it returns.
    fn body(&mut self, def: &'a Def) -> Vec<(Path, Value)> {
        let (outer, env) = (std::mem::take(&mut self.returned), self.path.env.clone());
        self.block(&def.body);
        self.returned.push((self.path.clone(), Value::NULL));
        let mut returned = std::mem::replace(&mut self.returned, outer);
        returned.retain(|(path, _)| path.alive != Term::FALSE);
        returned.iter_mut().for_each(|(path, _)| path.env = env.clone());
        if returned.is_empty() || returned.len() > SEPARATE_RETURNS {
            let result = self.join(returned);
            returned = vec![(Path { alive: self.path.alive, env }, result)];
        }
        for (path, result) in &mut returned {
            (self.path, self.at) = (path.clone(), def.at);
            if let Some(ty) = def.result_ty {
                self.about = About::Type("result", ty);
                self.oblige(Kind::ResultType, self.v.fits(*result, ty));
                *result = self.v.narrowed(*result, ty);
            }
            self.bind(def.result, *result);
            def.post.iter().for_each(|post| self.check_clause(Kind::Post, post, post.at));
            *path = self.path.clone();
        }
        returned
    }

    fn text(&self, text: &str) -> Term {
        self.t.text(text)
    }

    fn bind(&mut self, var: VarId, value: Value) {
        Rc::make_mut(&mut self.path.env).insert(var, value);
    }

    fn site(&self, kind: Kind) -> Site<'a> {
        Site { kind, at: self.at, about: self.about.clone() }
    }

    fn assume(&mut self, fact: Term) {
        self.path.alive = self.t.and([self.path.alive, fact]);
    }

    /// The present path, where `cond` holds.
    fn path_if(&self, cond: Term) -> Path {
        Path { alive: self.t.and([self.path.alive, cond]), env: self.path.env.clone() }
    }

    /// Records an obligation, and goes on where it holds.
    fn oblige(&mut self, kind: Kind, holds: Term) {
        self.broken.push((self.site(kind), self.path_if(self.t.not(holds)).alive));
        self.assume(holds);
    }

    /// Something whose effect on contracts is not modelled, so that the def is proved only if it cannot get here.
    fn unmodelled(&mut self, what: &'static str) {
        self.about = About::Text(what.into());
        self.broken.push((self.site(Kind::Throws), self.path.alive));
        self.may_raise(Kind::Throws, Term::TRUE);
        self.is_measured = false;
    }

    /// Raises `error` unless `holds`.
    fn require(&mut self, kind: Kind, error: &str, holds: Term) {
        if holds != Term::TRUE {
            self.raise_if(kind, self.text(error), self.t.not(holds));
        }
    }

    fn require_type(&mut self, holds: Term) {
        self.require(Kind::Type, "TypeMismatch", holds);
    }

    fn require_tag(&mut self, value: Value, tags: &[Tag]) {
        self.require_type(self.v.is_any_of(value, tags));
    }

    fn raise_if(&mut self, kind: Kind, error: Term, cond: Term) {
        self.raised.push(Raise { path: self.path_if(cond), site: self.site(kind), kind: error, details: None });
        self.assume(self.t.not(cond));
    }

    /// Where `cond` holds, anything may be raised, or nothing.
    fn may_raise(&mut self, kind: Kind, cond: Term) {
        if cond != Term::FALSE {
            let (path, error) = (self.path_if(cond), self.t.fresh(Sort::String));
            self.raised.push(Raise { path, site: self.site(kind), kind: error, details: None });
        }
    }

    /// Goes on from two paths, of which `cond` tells the first from the second.
    fn merge(&mut self, cond: Term, alive: Term, first: Path, second: Path) {
        let env = match (first.alive, second.alive) {
            (Term::FALSE, _) => second.env,
            (_, Term::FALSE) => first.env,
            _ if Rc::ptr_eq(&first.env, &second.env) => first.env,
            _ => {
                let both = |(&var, &value)| Some((var, self.v.choose(cond, value, *second.env.get(&var)?)));
                Rc::new(first.env.iter().filter_map(both).collect())
            }
        };
        self.path = Path { alive, env };
    }

    /// Goes on from any of these paths, with the value that it brings.
    fn join(&mut self, paths: Vec<(Path, Value)>) -> Value {
        let t = self.t;
        let mut paths = paths.into_iter().filter(|(path, _)| path.alive != Term::FALSE).rev();
        let (last, mut result) = paths.next().unwrap_or_else(|| (self.path_if(Term::FALSE), Value::NEVER));
        self.path = last;
        for (path, value) in paths {
            let (taken, rest) = (t.fresh(Sort::Bool), self.path.clone());
            let alive = t.or([t.and([taken, path.alive]), t.and([t.not(taken), rest.alive])]);
            self.merge(taken, alive, path, rest);
            result = self.v.choose(taken, value, result);
        }
        result
    }

    fn join_paths(&mut self, paths: impl IntoIterator<Item = Path>) {
        self.join(paths.into_iter().map(|path| (path, Value::NULL)).collect());
    }

    /// Also gives the condition under which the evaluation raises or breaks a callee's `@pre`, and forgets both.
    fn failing<T>(&mut self, evaluate: impl FnOnce(&mut Self) -> T) -> (T, Term) {
        let (raised, broken, about) = (self.raised.len(), self.broken.len(), self.about.clone());
        let result = evaluate(self);
        let (measures, others): (Vec<_>, Vec<_>) =
            self.broken.drain(broken..).partition(|(site, _)| site.kind == Kind::Decreases);
        self.broken.extend(measures.into_iter().filter(|_| self.t.bound().is_empty()));
        self.about = about;
        let raises = self.raised.drain(raised..).map(|raise| raise.path.alive);
        (result, self.t.or(raises.chain(others.into_iter().map(|(_, broken)| broken))))
    }

    /// Goes on where a clause holds, and gives the condition under which it does not.
    fn clause(&mut self, clause: &'a Clause) -> Term {
        let (fork, fails) = self.failing(|e| e.fork(&clause.expr));
        self.path.alive = fork.yes;
        self.t.or([fork.no, fails])
    }

    fn check_clause(&mut self, kind: Kind, clause: &'a Clause, at: Position) {
        let broken = self.clause(clause);
        self.broken.push((Site { kind, at, about: About::Clause(clause) }, broken));
    }

    fn assume_clauses(&mut self, clauses: &'a [Clause]) {
        for clause in clauses {
            self.clause(clause);
        }
    }
}

fn arguments(def: &Def, values: &[Value]) -> Rc<BTreeMap<VarId, Value>> {
    Rc::new(def.params.iter().map(|param| param.var).zip(values.iter().copied()).collect())
}
