//! The methods that take a `fn`.
//!
//! The `fn` is walked twice. Once for one item that the solver picks, which is where its raises and obligations are
//! recorded; and once under a quantifier, for what is then known of every item.

use llmol_vm::methods::HigherOrder;
use llmol_vm::types::{Type, Types};

use super::calls::{Arguments, Function};
use super::expr::Fork;
use super::{Encoder, Raise};
use crate::prove::Kind;
use crate::prove::smt::{Sort, Term};
use crate::prove::value::{ArrayId, Tag, Value};

/// A `fn` and what it is applied to.
#[derive(Clone, Copy)]
struct Applied<'a> {
    function: Function<'a>,
    items: ArrayId,
    len: Term,
}

impl<'a> Encoder<'a> {
    fn applied(&mut self, arguments: &Arguments<'a>) -> Applied<'a> {
        let items = arguments.value(0);
        self.require_tag(items, &[Tag::Array]);
        let function = arguments.function.expect("the checker requires a fn");
        Applied { function, items: items.array, len: self.v.array(items.array).len }
    }

    fn test(&mut self, applied: Applied<'a>, at: Term) -> Fork {
        let values = [self.v.item(applied.items, at), Value::int(at)];
        self.apply(applied.function, &values, Self::fork, |e, value| e.fork_on(e.v.truthy(value)))
    }

    fn transform(&mut self, applied: Applied<'a>, at: Term) -> Value {
        let values = [self.v.item(applied.items, at), Value::int(at)];
        self.apply(applied.function, &values, Self::expr, |_, value| value)
    }

    /// Evaluates on a path of its own, and forgets how it could fail.
    fn aside<T>(&mut self, evaluate: impl FnOnce(&mut Self) -> T) -> T {
        let (alive, broken) = (std::mem::replace(&mut self.path.alive, Term::TRUE), self.broken.len());
        let (result, _) = self.failing(evaluate);
        self.broken.truncate(broken);
        self.path.alive = alive;
        result
    }

    /// That `claim` holds at each position before `end`.
    fn before(&mut self, applied: Applied<'a>, end: Term, mut claim: impl FnMut(&mut Self, Term) -> Term) -> Term {
        self.v.every_item(applied.items, end, |_, at| self.aside(|e| claim(e, at)))
    }

    /// Evaluates for some one position, which it also gives, and comes back.
    fn visit<T>(&mut self, applied: Applied<'a>, evaluate: impl FnOnce(&mut Self, Term) -> T) -> (Term, T) {
        let (t, alive) = (self.t, self.path.alive);
        let at = t.sub(t.fresh(Sort::Int), self.v.origin(applied.items));
        self.assume(t.within(at, Term::ZERO, applied.len));
        let result = evaluate(self, at);
        self.path.alive = alive;
        (at, result)
    }

    /// Goes through the items while the `fn` is as truthy as `wanted`. Its `yes` is for getting to the end; its `no` is
    /// for an item that is not so, at the position that is also given.
    fn search(&mut self, applied: Applied<'a>, wanted: bool) -> (Term, Fork) {
        let t = self.t;
        let test = |e: &mut Self, at| if wanted { e.test(applied, at) } else { e.test(applied, at).swapped(e) };
        let raised = self.raised.len();
        let (at, stop) = self.visit(applied, test);
        if self.raised[raised..].iter().any(|raise| raise.path.alive != Term::FALSE) {
            let gets_there = self.before(applied, at, |e, at| test(e, at).yes);
            for Raise { path, .. } in &mut self.raised[raised..] {
                path.alive = t.and([path.alive, gets_there]);
            }
        }
        let passes = self.before(applied, applied.len, |e, at| test(e, at).yes);
        (at, Fork { yes: self.path_if(passes).alive, no: stop.no, cond: None })
    }

    pub(super) fn quantify(&mut self, is_all: bool, arguments: &Arguments<'a>) -> Fork {
        let applied = self.applied(arguments);
        let (_, fork) = self.search(applied, is_all);
        if is_all { fork } else { fork.swapped(self) }
    }

    pub(super) fn higher_order(&mut self, method: HigherOrder, arguments: &Arguments<'a>) -> Value {
        let (t, v) = (self.t, self.v);
        if let HigherOrder::All | HigherOrder::Any = method {
            let fork = self.quantify(method == HigherOrder::All, arguments);
            return self.branch(fork, |_| Value::bool(Term::TRUE), |_| Value::bool(Term::FALSE));
        }
        let applied = self.applied(arguments);
        let Applied { items, len, .. } = applied;
        match method {
            HigherOrder::Map if (2..6).any(|at| arguments.given(at).is_some()) => {
                self.unmodelled("map with args, concurrency, settle or progress");
                v.fresh(Types::ANY)
            }
            HigherOrder::Map => self.map(applied),
            HigherOrder::Filter => {
                self.visit(applied, |e, at| e.test(applied, at));
                let kept =
                    self.selected(items, t.fresh(Sort::Handle), |e, _, from| e.aside(|e| e.test(applied, from).yes));
                let none_lost =
                    self.before(applied, len, |e, at| t.or([e.test(applied, at).no, e.is_selected(kept, at)]));
                self.assume(none_lost);
                Value::array(kept)
            }
            HigherOrder::Find => {
                let (at, mut fork) = self.search(applied, false);
                fork.no = t.and([fork.no, self.before(applied, at, |e, at| e.test(applied, at).no)]);
                self.branch(fork, |_| Value::NULL, |_| v.item(items, at))
            }
            HigherOrder::Count => Value::int(self.count(applied)),
            HigherOrder::Reduce => self.reduce(applied, arguments.value(2)),
            _ => self.by_keys(method, applied, arguments),
        }
    }

    fn map(&mut self, applied: Applied<'a>) -> Value {
        let (t, v) = (self.t, self.v);
        let (_, sample) = self.visit(applied, |e, at| e.transform(applied, at));
        let mapped = v.fresh(v.intern(Type::Array(v.shape(sample))));
        let each = v.every(Term::ZERO, applied.len, |at| {
            self.aside(|e| {
                let (value, item) = (e.transform(applied, at), v.item(mapped.array, at));
                let same_kind = t.eq(value.is(Tag::Int), item.is(Tag::Int));
                e.path_if(t.and([v.equal(item, value), same_kind])).alive
            })
        });
        self.assume(t.and([t.eq(v.len(mapped), applied.len), each]));
        mapped
    }

    fn count(&mut self, applied: Applied<'a>) -> Term {
        let (t, len, origin) = (self.t, applied.len, self.v.origin(applied.items));
        let (_, fork) = self.visit(applied, |e, at| e.test(applied, at));
        let cond_at = |e: &mut Self, at| e.aside(|e| e.test(applied, at).cond);
        let one_if = |cond| t.ite(cond, Term::ONE, Term::ZERO);
        // Counts by the same test are one function of their bounds, which is what lets a loop be compared with one.
        let test = t.binding(Sort::Int, |at| cond_at(self, t.sub(at, origin))).filter(|_| self.is_repeatable(applied));
        let count = match (test, self.v.width.get()) {
            (Some(_), Some(width)) => {
                self.assume(t.le(len, t.int(width)));
                let counted =
                    (0..width).map(|at| t.and([t.lt(t.int(at), len), cond_at(self, t.int(at)).unwrap_or(Term::FALSE)]));
                return t.combine(counted.map(|cond| (1.into(), one_if(cond))));
            }
            (Some(test), None) if t.bound().is_empty() => {
                let up_to = |end| t.function(&format!("count of {}", test.0), Sort::Int, &[origin, end]);
                let last = t.sub(len, Term::ONE);
                if let Some(cond) = cond_at(self, last) {
                    self.assume(t.implies(t.lt(Term::ZERO, len), t.eq(up_to(len), t.add(up_to(last), one_if(cond)))));
                }
                self.assume(t.eq(up_to(Term::ZERO), Term::ZERO));
                up_to(len)
            }
            _ => t.fresh(Sort::Int),
        };
        let (none, all) = (self.before(applied, len, |e, at| e.test(applied, at).no), t.le(count, len));
        self.assume(t.and([t.le(Term::ZERO, count), all, t.or([t.eq(count, Term::ZERO), fork.yes])]));
        self.assume(t.implies(t.eq(count, Term::ZERO), none));
        count
    }

    /// Whether testing an item twice gives the very same condition, so that no unknown is made on the way.
    fn is_repeatable(&mut self, applied: Applied<'a>) -> bool {
        let [first, second] =
            [(); 2].map(|()| self.t.binding(Sort::Int, |at| self.aside(|e| e.test(applied, at).cond)));
        first == second
    }

    fn reduce(&mut self, applied: Applied<'a>, initial: Value) -> Value {
        let (t, v) = (self.t, self.v);
        let place = match applied.function {
            Function::Arrow(arrow) => (std::ptr::from_ref(arrow).addr(), None),
            Function::Method(_) => (0, None),
        };
        let step = |e: &mut Self, so_far, at| {
            e.apply(applied.function, &[so_far, v.item(applied.items, at), Value::int(at)], Self::expr, |_, value| {
                value
            })
        };
        if let Some(items) = v.listed(applied.items) {
            return (0..items.len()).fold(initial, |so_far, at| step(self, so_far, t.int(at)));
        }
        let (_, next) = self.visit(applied, |e, at| {
            let so_far = e.carried(place, t.eq(at, Term::ZERO), initial);
            step(e, so_far, at)
        });
        self.widen(place, next);
        self.carried(place, t.eq(applied.len, Term::ZERO), initial)
    }

    /// The methods whose `fn` gives a key, or a run of items. Little more than their types is modelled.
    fn by_keys(&mut self, method: HigherOrder, applied: Applied<'a>, arguments: &Arguments<'a>) -> Value {
        let (t, v, Applied { items, len, .. }) = (self.t, self.v, applied);
        let (_, key) = self.visit(applied, |e, at| {
            let key = e.transform(applied, at);
            match method {
                HigherOrder::FlatMap => e.require_tag(key, &[Tag::Array]),
                HigherOrder::GroupBy | HigherOrder::CountBy => {
                    e.require_type(t.not(v.is_any_of(key, &[Tag::Array, Tag::Object])))
                }
                _ => e.may_raise(Kind::Type, t.bool(!key.must_be(Tag::Text) && v.is_number(key) != Term::TRUE)),
            }
            key
        });
        let array_of = |ty| v.intern(Type::Array(ty));
        match method {
            HigherOrder::FlatMap => v.fresh(array_of(v.item_shape(key.array))),
            HigherOrder::GroupBy => v.fresh(v.intern(Type::Map(array_of(v.item_shape(items))))),
            HigherOrder::CountBy => v.fresh(v.parsed("map<int>")),
            HigherOrder::SortBy => {
                arguments.given(2).into_iter().for_each(|descending| self.require_tag(descending.value, &[Tag::Bool]));
                Value::array(self.permuted(items, t.fresh(Sort::Handle)))
            }
            _ => {
                self.require_argument(t.lt(Term::ZERO, len));
                let at = t.fresh(Sort::Int);
                self.assume(t.within(at, Term::ZERO, len));
                v.item(items, at)
            }
        }
    }
}
