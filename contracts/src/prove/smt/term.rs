//! Terms, shared and lightly simplified as they are built. Sums are kept in one normal form.

use std::cell::{Cell, RefCell};
use std::collections::BTreeMap;
use std::rc::Rc;

use foldhash::{HashMap, HashSet};
use num_bigint::BigInt;
use num_integer::Integer;
use num_traits::{One, Signed, Zero};

/// Z3's alphabet stops at U+2FFFF. Its last plane is kept to stand for all the characters from here up.
pub const FIRST_UNMODELLED_CHAR: u32 = 0x20000;

/// A product of constants is left to the solver past this size, so that repeated squaring cannot exhaust memory.
const MAX_FOLDED_BITS: u64 = 1 << 14;

/// A term's arguments always come before it.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, PartialOrd, Ord)]
pub struct Term(pub u32);

impl Term {
    pub const FALSE: Term = Term(0);
    pub const TRUE: Term = Term(1);
    pub const ZERO: Term = Term(2);
    pub const ONE: Term = Term(3);
    pub const EMPTY_TEXT: Term = Term(4);
    /// The handle of `null`.
    pub const NULL: Term = Term(5);
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Sort {
    Bool,
    Int,
    Real,
    String,
    /// Stands for any value of the language. All that is known of one comes through a [`View`].
    Handle,
}

/// The functions that look into a handle. Each means what its name says of the real value, and anything at all where
/// the value has no such part.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum View {
    Tag,
    Bool,
    Int,
    Real,
    Text,
    Length,
    Item,
    /// The sum of the items before a position.
    Total,
    Size,
    Has,
    Field,
    /// The first member of a union type that the value fits.
    Member,
}

impl View {
    pub const ALL: [View; 12] = {
        use View::*;
        [Tag, Bool, Int, Real, Text, Length, Item, Total, Size, Has, Field, Member]
    };

    /// The sort of its second argument, if it has one, and of its result.
    pub fn sorts(self) -> (Option<Sort>, Sort) {
        match self {
            View::Tag | View::Int | View::Length | View::Size => (None, Sort::Int),
            View::Bool => (None, Sort::Bool),
            View::Real => (None, Sort::Real),
            View::Text => (None, Sort::String),
            View::Item => (Some(Sort::Int), Sort::Handle),
            View::Total | View::Member => (Some(Sort::Int), Sort::Int),
            View::Has => (Some(Sort::String), Sort::Bool),
            View::Field => (Some(Sort::String), Sort::Handle),
        }
    }
}

#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub enum Op {
    Bool(bool),
    /// A coefficient for each argument, and then the constant.
    Sum(Box<[BigInt]>),
    Text(Box<str>),
    /// The handle of the float with these bits.
    Float(u64),
    /// The variable of the quantifier at this depth.
    Bound(u32),
    /// Its arguments are the variable and the body.
    Forall,
    /// An operator of SMT-LIB.
    Theory(&'static str),
    View(View),
    /// A constant or function that the solver is free to choose, by its place among the symbols.
    Symbol(u32),
}

#[derive(Debug, PartialEq, Eq, Hash)]
pub struct Node {
    pub op: Op,
    pub args: Box<[Term]>,
    pub sort: Sort,
    /// A bit for each bound variable that is free here.
    pub free: u128,
    /// The latest symbol that it mentions.
    pub newest: u32,
}

#[derive(Clone, Debug, Default)]
pub struct Linear {
    pub parts: BTreeMap<Term, BigInt>,
    pub constant: BigInt,
}

#[derive(Default)]
pub struct Terms {
    nodes: RefCell<Vec<Rc<Node>>>,
    ids: RefCell<HashMap<Rc<Node>, Term>>,
    /// The sorts of each symbol's arguments, and of its result.
    pub(super) symbols: RefCell<Vec<(Box<[Sort]>, Sort)>>,
    named: RefCell<HashMap<String, u32>>,
    bound: RefCell<Vec<Term>>,
    /// When a choice among strings is a given literal.
    pub(super) choices: RefCell<HashMap<(Term, Term), Term>>,
    /// How much more may be built before the builder should give up.
    allowance: Cell<usize>,
}

impl Terms {
    pub fn new() -> Terms {
        let t = Terms { allowance: Cell::new(usize::MAX), ..Terms::default() };
        t.make(Op::Bool(false), Sort::Bool, &[]);
        t.make(Op::Bool(true), Sort::Bool, &[]);
        let fixed = [t.int(0), t.int(1), t.text(""), t.fresh(Sort::Handle)];
        debug_assert_eq!(fixed, [Term::ZERO, Term::ONE, Term::EMPTY_TEXT, Term::NULL]);
        t
    }

    pub fn node(&self, term: Term) -> Rc<Node> {
        self.nodes.borrow()[term.0 as usize].clone()
    }

    pub fn allow(&self, terms: usize) {
        self.allowance.set(terms);
    }

    /// Whether the allowance is spent. What is built from then on must not be relied on.
    pub fn is_exhausted(&self) -> bool {
        self.allowance.get() == 0
    }

    pub fn make(&self, op: Op, sort: Sort, args: &[Term]) -> Term {
        self.allowance.set(self.allowance.get().saturating_sub(1 + args.len() / 4));
        let mut nodes = self.nodes.borrow_mut();
        let children = || args.iter().map(|arg| &nodes[arg.0 as usize]);
        let (free, newest) = children().fold((0, 0), |(free, newest), arg| (free | arg.free, arg.newest.max(newest)));
        let (free, newest) = match op {
            Op::Bound(depth @ ..u128::BITS) => (1 << depth, 0),
            Op::Bound(_) => {
                self.allow(0);
                (0, 0)
            }
            Op::Forall => (free & !nodes[args[0].0 as usize].free, newest),
            Op::Symbol(symbol) => (free, symbol.max(newest)),
            _ => (free, newest),
        };
        let node = Rc::new(Node { op, args: args.into(), sort, free, newest });
        *self.ids.borrow_mut().entry(node.clone()).or_insert_with(|| {
            nodes.push(node);
            Term(nodes.len() as u32 - 1)
        })
    }

    /// Every term within these, in the order of building. `enter` says whose arguments count.
    pub fn cone(&self, roots: &[Term], enter: impl Fn(Term, &Node) -> bool) -> Vec<Term> {
        let nodes = self.nodes.borrow();
        let (mut seen, mut pending) = (HashSet::default(), roots.to_vec());
        while let Some(term) = pending.pop() {
            let node = &nodes[term.0 as usize];
            if seen.insert(term) && enter(term, node) {
                pending.extend(&node.args);
            }
        }
        let mut cone = Vec::from_iter(seen);
        cone.sort_unstable();
        cone
    }

    fn declare(&self, args: &[Term], sort: Sort) -> u32 {
        let mut symbols = self.symbols.borrow_mut();
        symbols.push((args.iter().map(|&arg| self.node(arg).sort).collect(), sort));
        symbols.len() as u32 - 1
    }

    /// A new unknown. Under quantifiers it is one for each value of their variables.
    pub fn fresh(&self, sort: Sort) -> Term {
        let bound = self.bound.borrow();
        self.make(Op::Symbol(self.declare(&bound, sort)), sort, &bound)
    }

    /// A function of which nothing is known but that it is one. A name always goes with the same sorts.
    pub fn function(&self, name: &str, sort: Sort, args: &[Term]) -> Term {
        let symbol = *self.named.borrow_mut().entry(name.to_owned()).or_insert_with(|| self.declare(args, sort));
        self.make(Op::Symbol(symbol), sort, args)
    }

    pub fn view(&self, view: View, args: &[Term]) -> Term {
        self.make(Op::View(view), view.sorts().1, args)
    }

    pub fn theory(&self, name: &'static str, sort: Sort, args: &[Term]) -> Term {
        self.make(Op::Theory(name), sort, args)
    }

    /// The variables of the quantifiers that are being built.
    pub fn bound(&self) -> Vec<Term> {
        self.bound.borrow().clone()
    }

    /// Builds something about a variable that a quantifier could bind.
    pub fn binding<T>(&self, sort: Sort, build: impl FnOnce(Term) -> T) -> T {
        let depth = self.bound.borrow().len();
        let variable = self.make(Op::Bound(depth as u32), sort, &[]);
        self.bound.borrow_mut().push(variable);
        let built = build(variable);
        self.bound.borrow_mut().pop();
        built
    }

    pub fn forall(&self, sort: Sort, body: impl FnOnce(Term) -> Term) -> Term {
        let (variable, body) = self.binding(sort, |variable| (variable, body(variable)));
        if self.node(body).free & self.node(variable).free == 0 {
            return body;
        }
        self.make(Op::Forall, Sort::Bool, &[variable, body])
    }

    pub fn bool(&self, value: bool) -> Term {
        if value { Term::TRUE } else { Term::FALSE }
    }

    pub fn not(&self, term: Term) -> Term {
        let node = self.node(term);
        match node.op {
            Op::Bool(value) => self.bool(!value),
            Op::Theory("not") => node.args[0],
            _ => self.theory("not", Sort::Bool, &[term]),
        }
    }

    pub fn and(&self, terms: impl IntoIterator<Item = Term>) -> Term {
        self.connect("and", Term::TRUE, terms)
    }

    pub fn or(&self, terms: impl IntoIterator<Item = Term>) -> Term {
        self.connect("or", Term::FALSE, terms)
    }

    fn connect(&self, name: &'static str, neutral: Term, terms: impl IntoIterator<Item = Term>) -> Term {
        let mut terms = Vec::from_iter(terms.into_iter().filter(|&term| term != neutral));
        terms.sort_unstable();
        terms.dedup();
        let opposed = |&term: &Term| {
            let node = self.node(term);
            term <= Term::TRUE || node.op == Op::Theory("not") && terms.binary_search(&node.args[0]).is_ok()
        };
        match terms[..] {
            [] => neutral,
            [only] => only,
            _ if terms.iter().any(opposed) => self.not(neutral),
            _ => self.theory(name, Sort::Bool, &terms),
        }
    }

    pub fn implies(&self, premise: Term, conclusion: Term) -> Term {
        self.or([self.not(premise), conclusion])
    }

    pub fn ite(&self, cond: Term, then: Term, otherwise: Term) -> Term {
        let sort = self.node(then).sort;
        match (cond, then, otherwise) {
            (Term::TRUE, ..) => then,
            (Term::FALSE, ..) => otherwise,
            _ if then == otherwise => then,
            (_, Term::TRUE, _) => self.or([cond, otherwise]),
            (_, Term::FALSE, _) => self.and([self.not(cond), otherwise]),
            (_, _, Term::TRUE) => self.implies(cond, then),
            (_, _, Term::FALSE) => self.and([cond, then]),
            _ if sort == Sort::Int => self.choose_int(cond, then, otherwise),
            _ => self.theory("ite", sort, &[cond, then, otherwise]),
        }
    }

    /// `c ? x + 1 : x` becomes `x + (c ? 1 : 0)`. A run of `if`s then gives a sum of small choices, which the solver
    /// can bound without trying each path.
    fn choose_int(&self, cond: Term, then: Term, otherwise: Term) -> Term {
        let (mut shared, other) = (self.linear(then), self.linear(otherwise));
        shared.parts.retain(|part, factor| other.parts.get(part) == Some(factor));
        shared.constant.set_zero();
        let shared = self.sum(shared);
        self.add(shared, self.theory("ite", Sort::Int, &[cond, self.sub(then, shared), self.sub(otherwise, shared)]))
    }

    pub fn eq(&self, a: Term, b: Term) -> Term {
        let (x, y) = (self.node(a), self.node(b));
        match (&x.op, &y.op) {
            _ if a == b => Term::TRUE,
            _ if x.sort == Sort::Int && self.as_int(self.sub(a, b)).is_some() => Term::FALSE,
            (Op::Text(_), Op::Text(_)) => Term::FALSE,
            (Op::Bool(_), _) => self.ite(a, b, self.not(b)),
            (_, Op::Bool(_)) => self.eq(b, a),
            _ if x.sort == Sort::String
                && let Some(cases) = self.by_cases(a, b).or_else(|| self.by_cases(b, a)) =>
            {
                cases
            }
            _ => self.theory("=", Sort::Bool, &[a.min(b), a.max(b)]),
        }
    }

    pub fn int(&self, value: impl Into<BigInt>) -> Term {
        self.make(Op::Sum(Box::new([value.into()])), Sort::Int, &[])
    }

    pub fn as_int(&self, term: Term) -> Option<BigInt> {
        match &self.node(term).op {
            Op::Sum(factors) if factors.len() == 1 => Some(factors[0].clone()),
            _ => None,
        }
    }

    pub fn linear(&self, term: Term) -> Linear {
        let node = self.node(term);
        match &node.op {
            Op::Sum(factors) => Linear {
                parts: node.args.iter().copied().zip(factors.iter().cloned()).collect(),
                constant: factors[node.args.len()].clone(),
            },
            _ => Linear { parts: [(term, BigInt::one())].into(), constant: BigInt::zero() },
        }
    }

    fn sum(&self, Linear { parts, constant }: Linear) -> Term {
        let (args, mut factors): (Vec<_>, Vec<_>) = parts.into_iter().filter(|(_, factor)| !factor.is_zero()).unzip();
        if args.len() == 1 && factors[0].is_one() && constant.is_zero() {
            return args[0];
        }
        factors.push(constant);
        self.make(Op::Sum(factors.into()), Sort::Int, &args)
    }

    /// The sum of these multiples.
    pub fn combine(&self, multiples: impl IntoIterator<Item = (BigInt, Term)>) -> Term {
        let mut total = Linear::default();
        for (times, term) in multiples {
            let Linear { parts, constant } = self.linear(term);
            total.constant += constant * &times;
            parts.into_iter().for_each(|(part, factor)| *total.parts.entry(part).or_default() += factor * &times);
        }
        self.sum(total)
    }

    pub fn add(&self, a: Term, b: Term) -> Term {
        self.combine([(1.into(), a), (1.into(), b)])
    }

    pub fn sub(&self, a: Term, b: Term) -> Term {
        self.combine([(1.into(), a), ((-1).into(), b)])
    }

    pub fn neg(&self, term: Term) -> Term {
        self.sub(Term::ZERO, term)
    }

    pub fn mul(&self, a: Term, b: Term) -> Term {
        let small = |term| self.as_int(term).filter(|factor| factor.bits() < MAX_FOLDED_BITS);
        match (small(a), small(b)) {
            (Some(factor), _) => self.combine([(factor, b)]),
            (_, Some(factor)) => self.combine([(factor, a)]),
            _ => self.theory("*", Sort::Int, &[a.min(b), a.max(b)]),
        }
    }

    /// The floored quotient and its remainder. SMT-LIB's are floored only for a positive divisor.
    pub fn divide(&self, a: Term, b: Term) -> (Term, Term) {
        if let Some((a, b)) = self.as_int(a).zip(self.as_int(b)).filter(|(_, b)| !b.is_zero()) {
            return (self.int(a.div_floor(&b)), self.int(a.mod_floor(&b)));
        }
        let positive = self.lt(Term::ZERO, b);
        let direct = |name| self.theory(name, Sort::Int, &[a, b]);
        let mirrored = |name| self.theory(name, Sort::Int, &[self.neg(a), self.neg(b)]);
        (
            self.ite(positive, direct("div"), mirrored("div")),
            self.ite(positive, direct("mod"), self.neg(mirrored("mod"))),
        )
    }

    pub fn le(&self, a: Term, b: Term) -> Term {
        let excess = self.sub(a, b);
        match self.as_int(excess) {
            Some(excess) => self.bool(!excess.is_positive()),
            None => self.theory("<=", Sort::Bool, &[excess, Term::ZERO]),
        }
    }

    pub fn lt(&self, a: Term, b: Term) -> Term {
        self.not(self.le(b, a))
    }

    /// `start <= term < end`
    pub fn within(&self, term: Term, start: Term, end: Term) -> Term {
        self.and([self.le(start, term), self.lt(term, end)])
    }

    pub fn min(&self, a: Term, b: Term) -> Term {
        self.ite(self.le(a, b), a, b)
    }

    pub fn max(&self, a: Term, b: Term) -> Term {
        self.ite(self.le(b, a), a, b)
    }

    pub fn real(&self, int: Term) -> Term {
        self.theory("to_real", Sort::Real, &[int])
    }

    pub fn text(&self, text: &str) -> Term {
        self.make(Op::Text(text.into()), Sort::String, &[])
    }

    pub fn as_text(&self, term: Term) -> Option<Box<str>> {
        if let Op::Text(text) = &self.node(term).op { Some(text.clone()) } else { None }
    }

    pub fn text_len(&self, text: Term) -> Term {
        match self.as_text(text) {
            Some(text) => self.int(text.chars().count()),
            None => self.theory("str.len", Sort::Int, &[text]),
        }
    }

    pub fn join(&self, a: Term, b: Term) -> Term {
        match (self.as_text(a), self.as_text(b)) {
            _ if a == Term::EMPTY_TEXT => b,
            _ if b == Term::EMPTY_TEXT => a,
            (Some(a), Some(b)) if a.len() + b.len() <= 1024 => self.text(&format!("{a}{b}")),
            _ => self.theory("str.++", Sort::String, &[a, b]),
        }
    }
}
