//! The work on one def: cheap attempts first, and dearer ones only for what they leave open.

use std::collections::{BTreeMap, BTreeSet};

use llmol_compiler::tree::DefId;

use super::encode::{About, Encoding, Mode, Subject};
use super::infer::{linear_invariants, phased_invariants, spacer_guesses, surviving};
use super::model::example;
use super::runs::Runs;
use super::smt::{Answer, Op, Session, Sexp, Sort, Strategy, Term};
use super::{Kind, Obligation, Status};

/// Ever longer runs in which to look for a counterexample.
pub const BOUNDS: [Mode; 3] = [
    Mode::Bounded { passes: 3, width: 3, calls: 3 },
    Mode::Bounded { passes: 8, width: 8, calls: 6 },
    Mode::Bounded { passes: 40, width: 2, calls: 40 },
];

pub const NEVER_RETURNS: &str = "It cannot return.";

/// The models of this many open obligations are run.
pub const MAX_MODELS: usize = 8;

/// The file, line, kind and text that tell an obligation from the others.
type Key = (u32, u32, Kind, String);

pub struct Proof<'a> {
    subject: &'a Subject<'a>,
    session: Session<'a>,
    pub runs: Runs<'a>,
    encoding: Encoding<'a>,
    /// The invariants that have been inferred and checked.
    known: Term,
    has_inferred: bool,
    obligations: BTreeMap<Key, Obligation>,
    /// When each obligation that is not yet proved is broken.
    open: BTreeMap<Key, Term>,
    /// Claims that the solver has a model of, so that no dearer strategy can prove their obligations.
    possible: Vec<Term>,
}

impl<'a> Proof<'a> {
    /// Nothing if the def is too large.
    pub fn new(subject: &'a Subject<'a>, session: Session<'a>) -> Option<Proof<'a>> {
        let (encoding, runs) = (subject.encode(Mode::Proof { guess: false })?, Runs::new(subject.checked, subject.id));
        let (obligations, open, possible) = Default::default();
        let mut proof = Proof {
            subject,
            session,
            runs,
            encoding,
            known: Term::TRUE,
            has_inferred: false,
            obligations,
            open,
            possible,
        };
        proof.gather();
        Some(proof)
    }

    /// Takes from the encoding the obligations that have not been proved by an earlier one.
    fn gather(&mut self) {
        let (checked, mut cases) = (self.subject.checked, BTreeMap::<Key, Vec<Term>>::new());
        for (site, broken) in &self.encoding.broken {
            let key = (site.at.file, site.at.line, site.kind, site.about.show(checked));
            let is_open = self.open.contains_key(&key) || !self.obligations.contains_key(&key);
            if is_open || cases.contains_key(&key) {
                cases.entry(key.clone()).or_default().push(*broken);
            }
            self.obligations.entry(key).or_insert_with_key(|(_, line, kind, clause)| Obligation {
                kind: *kind,
                clause: clause.clone(),
                line: *line,
                source: if let About::Clause(clause) = site.about {
                    clause.source.as_deref().map(str::to_owned)
                } else {
                    None
                },
                status: Status::Proved,
                counterexample: None,
            });
        }
        self.open = cases.into_iter().map(|(key, cases)| (key, self.session.t.or(cases))).collect();
        self.open.retain(|_, broken| *broken != Term::FALSE);
    }

    fn any_open(&self) -> Term {
        self.session.t.or(self.open.values().copied())
    }

    /// Whether all that bears on the level is proved.
    pub fn holds(&self) -> bool {
        self.open.keys().all(|key| key.2 == Kind::Decreases)
    }

    pub fn is_measured(&self) -> bool {
        self.encoding.is_measured && self.open.keys().all(|key| key.2 != Kind::Decreases)
    }

    pub fn rests_on(&self) -> &BTreeSet<DefId> {
        &self.encoding.rests_on
    }

    fn is_settled(&self) -> bool {
        self.open.is_empty() || self.runs.is_refuted()
    }

    /// Asks about all that is open at once. A model shows which obligations to set aside before asking again.
    fn discharge(&mut self, strategy: Strategy) {
        let (t, mut hopeful) = (self.session.t, self.open.clone());
        while hopeful.len() > 1 {
            let (before, cases) = (hopeful.len(), Vec::from_iter(hopeful.values().copied()));
            // A flag for each, since a model cannot say whether a formula with a quantifier holds.
            let flags = Vec::from_iter(cases.iter().map(|_| t.fresh(Sort::Bool)));
            let flagged = t.and(flags.iter().zip(cases).map(|(&flag, broken)| t.implies(flag, broken)));
            match self.session.check(t.and([self.known, flagged, t.or(flags.iter().copied())]), strategy) {
                Answer::Unsat => return self.open.retain(|key, _| !hopeful.contains_key(key)),
                Answer::Unknown => break,
                answer @ (Answer::Sat | Answer::Open) => {
                    let mut raised = self.session.values(&flags).unwrap_or_default().into_iter();
                    let broken = hopeful.extract_if(.., |_, _| raised.next().as_ref().is_some_and(Sexp::is_true));
                    let claims = Vec::from_iter(broken.map(|(_, broken)| t.and([self.known, broken])));
                    self.possible
                        .extend(claims.into_iter().filter(|_| answer == Answer::Sat && strategy == Strategy::Quick));
                }
            }
            if hopeful.len() == before {
                break;
            }
        }
        for (key, broken) in hopeful {
            let claim = t.and([self.known, broken]);
            match self.session.check(claim, strategy) {
                Answer::Unsat => _ = self.open.remove(&key),
                Answer::Sat if strategy == Strategy::Quick => self.possible.push(claim),
                _ => {}
            }
        }
    }

    /// Asks about each open obligation by itself, and runs the arguments of any model.
    fn examine(&mut self, strategy: Strategy) {
        for (key, broken) in self.open.clone().into_iter().take(MAX_MODELS) {
            let claim = self.session.t.and([self.known, broken]);
            if strategy != Strategy::Quick
                && !self.possible.contains(&claim)
                && self.session.check(claim, strategy) == Answer::Unsat
            {
                self.open.remove(&key);
            } else if key.2 != Kind::Decreases && strategy == Strategy::Quick {
                self.try_example(claim, strategy);
            }
        }
    }

    fn try_example(&mut self, claim: Term, strategy: Strategy) -> Answer {
        let (answer, args) = example(&mut self.session, self.subject, claim, strategy);
        if let Some(args) = args {
            self.runs.knock(&args);
            self.runs.attempt(args);
        }
        answer
    }

    fn learn(&mut self, invariants: Term) {
        if invariants != Term::TRUE {
            self.known = self.session.t.and([self.known, invariants]);
            self.discharge(Strategy::Quick);
        }
    }

    fn infer_linear(&mut self, goal: Term) {
        let invariants = linear_invariants(&mut self.session, &self.encoding.loops, self.known, goal);
        self.has_inferred = true;
        self.learn(invariants);
    }

    fn infer(&mut self) {
        if self.encoding.loops.is_empty() {
            return;
        }
        if let Some(encoding) = self.subject.encode(Mode::Proof { guess: true }) {
            self.encoding = encoding;
            self.gather();
        }
        self.infer_linear(self.any_open());
    }

    fn infer_clauses(&mut self) {
        let guesses = self.encoding.loops.iter().map(|head| head.guesses.clone()).collect();
        let invariants = surviving(&mut self.session, &self.encoding.loops, self.known, guesses);
        self.learn(invariants);
        if invariants != Term::TRUE && !self.open.is_empty() {
            self.infer_linear(self.any_open());
        }
    }

    fn infer_phases(&mut self) {
        let goal = self.any_open();
        let invariants = phased_invariants(&mut self.session, &self.encoding.loops, self.known, goal);
        self.learn(invariants);
    }

    fn infer_cases(&mut self) {
        let (goal, loops) = (self.any_open(), &self.encoding.loops);
        if !loops.is_empty()
            && let Some(guesses) = spacer_guesses(&mut self.session, loops, self.known, goal)
        {
            let invariants = surviving(&mut self.session, loops, self.known, guesses);
            self.learn(invariants);
        }
    }

    /// The solver can be slow to find that a claim about products is false, where a few runs show it at once.
    fn test_if_nonlinear(&mut self) {
        let t = self.session.t;
        if t.cone(&[self.any_open()], |_, _| true).into_iter().any(|term| t.node(term).op == Op::Theory("*")) {
            self.runs.test();
        }
    }

    /// Looks for a counterexample among the runs within a bound.
    fn search(&mut self, bound: Mode) {
        let Some(encoding) = self.subject.encode(bound) else { return };
        let broken = self.session.t.or(encoding.broken.iter().map(|&(_, broken)| broken));
        if self.try_example(broken, Strategy::Quick) == Answer::Unknown {
            self.try_example(broken, Strategy::Thorough);
        }
    }

    /// Proves what can be proved. With `refutes`, it also looks for counterexamples, and stops at the first.
    pub fn decide(&mut self, refutes: bool) {
        type Step<'a> = (bool, fn(&mut Proof<'a>));
        let steps: [Step<'a>; 11] = [
            (true, |proof| proof.examine(Strategy::Quick)),
            (false, Proof::infer),
            (true, |proof| _ = proof.runs.test()),
            (true, |proof| proof.search(BOUNDS[0])),
            (false, Proof::infer_clauses),
            (false, |proof| proof.examine(Strategy::Thorough)),
            (false, Proof::infer_phases),
            (false, Proof::infer_cases),
            (false, |proof| proof.examine(Strategy::OtherArithmetic)),
            (true, |proof| proof.search(BOUNDS[1])),
            (true, |proof| proof.search(BOUNDS[2])),
        ];
        if refutes {
            self.test_if_nonlinear();
        }
        self.discharge(if self.runs.is_refuted() { Strategy::Linear } else { Strategy::Quick });
        for (is_refutation, step) in steps {
            if !self.is_settled() && (!is_refutation || refutes && !self.holds() && self.runs.can_run()) {
                step(self);
            }
        }
    }

    /// Proves what takes no more than linear invariants.
    pub fn try_quickly(&mut self) {
        self.discharge(Strategy::Quick);
        if !self.is_settled() {
            self.infer();
        }
    }

    /// For a def whose proof rests on one that may be wrong.
    pub fn refute(&mut self) {
        self.runs.test();
        for bound in BOUNDS {
            if !self.runs.is_refuted() && self.runs.can_run() {
                self.search(bound);
            }
        }
    }

    /// Why the proof may be empty, unless a run or the solver shows that the def can return.
    pub fn vacuity(&mut self) -> Option<&'static str> {
        const CONTRADICTORY: &str = "No arguments pass its types and @pre.";
        let t = self.session.t;
        if self.try_example(t.and([self.known, self.encoding.returns]), Strategy::Quick) == Answer::Unsat {
            let is_shut = self.session.check(self.encoding.admitted, Strategy::Quick) == Answer::Unsat;
            return Some(if is_shut { CONTRADICTORY } else { NEVER_RETURNS });
        }
        if !self.runs.returned {
            self.runs.test();
        }
        for bound in BOUNDS {
            if !self.runs.returned
                && self.runs.can_run()
                && let Some(encoding) = self.subject.encode(bound)
            {
                self.try_example(encoding.returns, Strategy::Thorough);
            }
        }
        if self.runs.returned {
            return None;
        }
        if !self.runs.admitted {
            return Some(
                "No arguments were found that pass its types and @pre. An entry in @examples would show some.",
            );
        }
        if !self.has_inferred {
            self.infer_linear(self.encoding.returns);
        }
        match self.session.check(t.and([self.known, self.encoding.returns_directly]), Strategy::Quick) {
            Answer::Unsat => Some(NEVER_RETURNS),
            Answer::Sat | Answer::Open if self.is_measured() || self.runs.needs_world => None,
            _ => Some("No run of it was seen to return. An entry in @examples would show one."),
        }
    }

    pub fn obligations(&self) -> Vec<Obligation> {
        let status = |key| if self.open.contains_key(key) { Status::Unknown } else { Status::Proved };
        self.obligations
            .iter()
            .map(|(key, obligation)| Obligation { status: status(key), ..obligation.clone() })
            .collect()
    }
}
