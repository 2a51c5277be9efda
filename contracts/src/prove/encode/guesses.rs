//! Clauses that may be invariants of a loop that does not state them.
//!
//! A loop usually builds up what `@post` says of the whole, so each part of `@post` is tried with a variable of the loop,
//! or what the def would return now, for `$result`, and with what has been gone through so far for an argument.

use llmol_compiler::tree::{BinaryOp, Callee, Expr, StmtKind, VarId};
use llmol_vm::methods::{Builtin, HigherOrder};

use super::loops::Loop;
use super::{Encoder, Path};
use crate::prove::graph::defs_called_in;
use crate::prove::smt::Term;
use crate::prove::value::{ArrayForm, Tag, Value};

const MAX_GUESSES: usize = 96;

/// A claim about the variables of a loop.
#[derive(Clone, Copy, PartialEq, Eq)]
pub struct Guess {
    /// That it holds before a pass.
    pub holds: Term,
    /// That it does not after the pass.
    pub broken: Term,
}

/// How far a loop has come.
#[derive(Clone, Copy)]
enum Progress {
    Whole,
    Passes,
    /// The next int of a range that starts here.
    From(Term),
    Counter(VarId),
}

/// What stands for `$result`.
#[derive(Clone, Copy)]
enum Outcome<'a> {
    Variable(VarId),
    Returned(&'a Expr),
}

/// A condition, and whether it is claimed to be truthy.
type Claim<'a> = (&'a Expr, bool);

fn conjuncts<'a>(expr: &'a Expr, claims: &mut Vec<Claim<'a>>) {
    match expr {
        Expr::Binary(BinaryOp::And, operands) => operands.iter().for_each(|operand| conjuncts(operand, claims)),
        _ => {
            claims.push((expr, true));
            quantifiers(expr, claims);
        }
    }
}

/// A search that is still going on has so far found `all` true or `any` false, whatever `@post` makes of the outcome.
fn quantifiers<'a>(expr: &'a Expr, claims: &mut Vec<Claim<'a>>) {
    let claim = match expr {
        Expr::Call(call) if let Callee::Builtin(Builtin::HigherOrder(method)) = call.callee => {
            matches!(method, HigherOrder::All | HigherOrder::Any).then_some(method == HigherOrder::All)
        }
        Expr::Call(call) if matches!(call.callee, Callee::Builtin(method) if method.name() == "core.contains") => {
            Some(false)
        }
        _ => return expr.for_each_child(|child| quantifiers(child, claims)),
    };
    claims.extend(claim.map(|truth| (expr, truth)).filter(|claim| !claims.contains(claim)));
}

impl<'a> Encoder<'a> {
    pub(super) fn guesses(
        &mut self,
        repeat: Loop<'a>,
        assigned: &[VarId],
        paths: [&Path; 3],
        passes: Term,
    ) -> Vec<Guess> {
        let (t, def, [_, head, back]) = (self.t, self.subject.def(), paths);
        if back.alive == Term::FALSE {
            return Vec::new();
        }
        let mut guesses = self.structural_guesses(assigned, paths);
        let mut progress = vec![Progress::Whole];
        match repeat.items.map(|items| self.v.array(items)) {
            Some(items) if let ArrayForm::Counting(start) | ArrayForm::Slice(_, start) = items.form => {
                progress.extend([start, t.sub(start, Term::ONE), t.add(start, Term::ONE)].map(Progress::From));
            }
            Some(_) => progress.push(Progress::Passes),
            None => progress.extend(
                assigned.iter().filter(|var| head.env[var].must_be(Tag::Int)).map(|&var| Progress::Counter(var)),
            ),
        }
        let (mut claims, mut asserted) = (Vec::new(), Vec::new());
        def.post.iter().for_each(|post| conjuncts(&post.expr, &mut claims));
        for stmt in &def.body {
            stmt.visit(&mut |stmt| {
                if let StmtKind::Assert { cond, .. } = &stmt.kind {
                    conjuncts(cond, &mut asserted);
                }
            });
        }
        claims.extend(asserted);
        // A guess is never run, so the contract of a call in it might be that of a call that does not end.
        claims.retain(|(expr, _)| defs_called_in(expr).is_empty());
        let variables = Vec::from_iter(assigned.iter().copied().map(Outcome::Variable));
        let outcomes = [variables, self.returned_so_far(assigned, head)].concat();
        let saved = self.path.clone();
        for (expr, truth) in claims {
            let results =
                if expr.reads(def.result) { outcomes.iter().copied().map(Some).collect() } else { vec![None] };
            let read = Vec::from_iter(def.params.iter().map(|param| param.var).filter(|&param| expr.reads(param)));
            let cuts = progress.iter().flat_map(|&progress| match progress {
                Progress::Whole => vec![(progress, None)],
                _ => read.iter().map(|&param| (progress, Some(param))).collect(),
            });
            for (result, (progress, param)) in cuts.flat_map(|cut| results.iter().map(move |&result| (result, cut))) {
                let mut evaluate = |path: &Path, passes| {
                    self.path = Path { alive: Term::TRUE, env: path.env.clone() };
                    let (value, unmade) = self.failing(|e| {
                        result.map(|outcome| match outcome {
                            Outcome::Variable(var) => path.env[&var],
                            Outcome::Returned(expr) => e.expr(expr),
                        })
                    });
                    value.into_iter().for_each(|value| self.bind(def.result, value));
                    if let Some(param) = param {
                        self.cut(param, progress, passes, repeat)?;
                    }
                    let (fork, fails) = self.failing(|e| e.fork(expr));
                    let fork = if truth { fork } else { fork.swapped(self) };
                    Some((fork.yes, t.or([fork.no, fails, unmade])))
                };
                if guesses.len() < MAX_GUESSES
                    && let Some((holds, _)) = evaluate(head, passes).filter(|&(holds, _)| holds > Term::TRUE)
                    && let Some((_, broken)) = evaluate(back, t.add(passes, Term::ONE))
                {
                    guesses.push(Guess { holds, broken });
                }
            }
        }
        self.path = saved;
        guesses
    }

    /// The expressions that the def returns, if they are made of a loop's variables and can be read at its head.
    fn returned_so_far(&self, assigned: &[VarId], head: &Path) -> Vec<Outcome<'a>> {
        let mut found = Vec::new();
        for stmt in &self.subject.def().body {
            let StmtKind::Return(Some(expr)) = &stmt.kind else { continue };
            let mut is_readable = !matches!(expr, Expr::Var(_)) && defs_called_in(expr).is_empty();
            expr.visit(&mut |part| is_readable &= !matches!(part, Expr::Var(var) if !head.env.contains_key(var)));
            found.extend(
                (is_readable && assigned.iter().any(|&var| expr.reads(var))).then_some(Outcome::Returned(expr)),
            );
        }
        found
    }

    /// Puts in place of an argument as much of it as the loop has dealt with.
    fn cut(&mut self, param: VarId, progress: Progress, passes: Term, repeat: Loop) -> Option<()> {
        let (t, v, whole) = (self.t, self.v, self.path.env[&param]);
        let is_counted = repeat.items.is_none_or(|items| matches!(v.array(items).form, ArrayForm::Counting(_)));
        let done = match progress {
            Progress::Whole | Progress::Passes => passes,
            Progress::From(start) => t.add(start, passes),
            Progress::Counter(var) => self.path.env[&var].int,
        };
        if whole.must_be(Tag::Array) {
            self.bind(param, Value::array(v.slice(whole.array, Term::ZERO, done)));
        } else if whole.must_be(Tag::Int) && is_counted {
            self.bind(param, Value::int(done));
        } else {
            return None;
        }
        Some(())
    }

    /// That a variable has the result's type, is not of some kind, or keeps the keys that it had.
    fn structural_guesses(&self, assigned: &[VarId], [entry, head, back]: [&Path; 3]) -> Vec<Guess> {
        let (t, v) = (self.t, self.v);
        let mut guesses = Vec::new();
        for var in assigned {
            let mut guess = |claim: &dyn Fn(Value) -> Term| {
                let holds = claim(head.env[var]);
                guesses.extend((holds > Term::TRUE).then(|| Guess { holds, broken: t.not(claim(back.env[var])) }));
            };
            self.subject.def().result_ty.into_iter().for_each(|ty| guess(&|value| v.fits(value, ty)));
            head.env[var].possible_tags().for_each(|tag| guess(&|value| t.not(value.is(tag))));
            if head.env[var].must_be(Tag::Object) {
                guess(&|value| v.every_field(entry.env[var].object, |key, _| v.field(value.object, key).0));
                guess(&|value| v.every_field(value.object, |_, item| t.le(Term::ZERO, item.int)));
            }
            if head.env[var].must_be(Tag::Array) && v.item(head.env[var].array, Term::ZERO).must_be(Tag::Int) {
                let len = |value: Value| v.array(value.array).len;
                guess(&|value| v.every_item(value.array, len(value), |item, _| t.le(Term::ZERO, item.int)));
            }
        }
        guesses
    }
}
