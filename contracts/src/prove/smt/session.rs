//! The queries about one def. They start from a reset solver, so their answers do not depend on what ran before.

use std::time::{Duration, Instant};

use super::process::Process;
use super::{Pool, Printer, Sexp, Term, Terms, with_lemmas};

/// Z3's own count of work for a query, which unlike time is the same on every run.
const QUICK_EFFORT: u32 = 600_000;
const THOROUGH_EFFORT: u32 = 2_000_000;

/// Z3 does not count all of its work, so a query that takes this long is killed.
const QUERY_TIME: Duration = Duration::from_secs(4);
/// And once a def has taken this long, its further queries are not asked.
const SESSION_TIME: Duration = Duration::from_secs(15);

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Answer {
    Unsat,
    Sat,
    /// No contradiction was found, and there may be a model that fits all but the quantifiers.
    Open,
    /// The solver ran out of effort, failed or was killed.
    Unknown,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Strategy {
    /// Quantifiers are instantiated only with the terms at hand. Costs no reset.
    Quick,
    /// The same, and products of variables are taken for unknowns.
    Linear,
    /// Z3's whole default procedure, from a reset.
    Thorough,
    /// Its older arithmetic, which is better at some products and quotients.
    OtherArithmetic,
}

impl Strategy {
    fn is_quick(self) -> bool {
        matches!(self, Strategy::Quick | Strategy::Linear)
    }
}

pub struct Session<'a> {
    pool: &'a Pool,
    pub t: &'a Terms,
    process: Option<Process>,
    /// How many symbols the solver has, if it is set up for quick queries.
    declared: Option<usize>,
    /// The last query was [`Strategy::Linear`].
    is_linear: bool,
    started: Instant,
}

impl<'a> Session<'a> {
    pub fn new(pool: &'a Pool, t: &'a Terms) -> Session<'a> {
        Session { pool, t, process: None, declared: None, is_linear: false, started: Instant::now() }
    }

    fn is_over(&self) -> bool {
        self.started.elapsed() > SESSION_TIME || self.pool.cancel.is_set()
    }

    fn ask(&mut self, request: String) -> Option<Vec<Sexp>> {
        let process = self.process.take().or_else(|| self.pool.take())?;
        let reply = process.ask(request, QUERY_TIME, &self.pool.cancel);
        self.process = reply.is_some().then_some(process);
        let reply = reply.filter(|reply| !reply.iter().any(|item| matches!(item.call(), Some(("error", _)))));
        self.declared = self.declared.filter(|_| reply.is_some());
        reply
    }

    /// Options outlive a reset, so each is set every time.
    fn reset(strategy: Strategy) -> String {
        let (effort, models) = if strategy.is_quick() { (QUICK_EFFORT, false) } else { (THOROUGH_EFFORT, true) };
        let arithmetic = if strategy == Strategy::OtherArithmetic { 2 } else { 6 };
        format!(
            "(reset)(set-option :rlimit {effort})(set-option :smt.mbqi {models})\
             (set-option :smt.arith.solver {arithmetic})"
        )
    }

    /// Whether the claim can be true.
    pub fn check(&mut self, claim: Term, strategy: Strategy) -> Answer {
        if claim == Term::FALSE {
            return Answer::Unsat;
        }
        if self.is_over() {
            return Answer::Unknown;
        }
        self.is_linear = strategy == Strategy::Linear;
        let (claim, printer) = (with_lemmas(self.t, claim), Printer::new(self.t).linear(self.is_linear));
        let is_quick = strategy.is_quick();
        let known = self.declared.filter(|_| is_quick);
        let mut request = known.map_or_else(|| Session::reset(strategy) + &Printer::preamble(), |_| "(pop)".to_owned());
        self.declared = is_quick.then_some(printer.declare(known.unwrap_or(0), &mut request));
        request.push_str(if is_quick { "(push)(assert " } else { "(assert " });
        printer.term(claim, &mut request);
        request.push_str(")(check-sat)(get-info :reason-unknown)");
        let reply = self.ask(request).unwrap_or_default();
        let answer = match (reply.first().and_then(Sexp::atom), reply.get(1).and_then(Sexp::call)) {
            (Some("unsat"), _) => Answer::Unsat,
            (Some("sat"), _) => Answer::Sat,
            (Some("unknown"), Some((_, [Sexp::Text(why)]))) if why.contains("incomplete") => Answer::Open,
            _ => Answer::Unknown,
        };
        self.declared = self.declared.filter(|_| answer != Answer::Unknown);
        answer
    }

    /// The values of terms in the model of the last query.
    pub fn values(&mut self, terms: &[Term]) -> Option<Vec<Sexp>> {
        if terms.is_empty() {
            return Some(Vec::new());
        }
        self.process.as_ref()?;
        let (mut request, printer) = (String::new(), Printer::new(self.t).linear(self.is_linear));
        for &term in terms {
            request.push_str("(eval ");
            printer.term(term, &mut request);
            request.push_str(" :completion true)");
        }
        self.ask(request).filter(|values| values.len() == terms.len())
    }

    /// The definitions that solve a script of Horn clauses.
    pub fn solve_horn(&mut self, clauses: &str) -> Option<Vec<Sexp>> {
        if self.is_over() {
            return None;
        }
        self.declared = None;
        // Inlined or sliced predicates come back with quantifiers in their definitions.
        let options =
            ["inline_linear", "inline_eager", "slice"].map(|pass| format!("(set-option :fp.xform.{pass} false)"));
        let (reset, options) = (Session::reset(Strategy::Thorough), options.concat());
        match &self.ask(format!("{reset}(set-logic HORN){options}{clauses}(check-sat)(get-model)"))?[..] {
            [answer, model] if answer.atom() == Some("sat") => Some(model.list()?.to_vec()),
            _ => None,
        }
    }
}

impl Drop for Session<'_> {
    fn drop(&mut self) {
        self.process.take().into_iter().for_each(|process| self.pool.give_back(process));
    }
}
