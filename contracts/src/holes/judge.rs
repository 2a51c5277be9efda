//! Whether a fill keeps the contracts that it answers for. It may rely on those of others, filled or not.

use llmol_compiler::Hole;
use llmol_compiler::tree::{Checked, Def, DefId, StmtKind};
use llmol_vm::{Json, Limit, Limits};
use serde::Serialize;

use super::graph::Part;
use super::stubs::{self, REACHED};
use super::{Filled, Reason, Refusal, Result, Reuse, Sketch, refine};
use crate::execute::{LIMITS, Outcome};
use crate::prove::{DefReport, Kind, Level, Obligation, Prover, Report, Status};
use crate::testing::subject::Subject;
use crate::testing::{Ending, Verdict, examples, is_specified};

/// So many of the defs that use a filled one are verified with it.
const MAX_USERS: usize = 16;
/// What the smallest arguments that reach a fill may take.
const PATIENCE: Limits = Limits { steps: Some(10_000_000), ..LIMITS };

/// How much is known of an accepted fill, from most to least.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize)]
#[serde(rename_all = "snake_case")]
pub enum Standing {
    Verified,
    /// Proved, if the pending holes are filled to their contracts.
    Conditional,
    Tested,
    Asserted,
    /// There is no contract to hold it to.
    Unspecified,
}

#[derive(Clone, Debug, Serialize)]
pub struct Acceptance {
    pub hole: String,
    pub def: Option<String>,
    pub level: Standing,
    /// The holes that its def still reaches.
    pub pending: Vec<String>,
    /// The obligations that are not proved.
    pub open: Vec<Obligation>,
    /// What is refuted in the defs around it, through no fault of the fill.
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub warnings: Vec<String>,
    /// The defs that could do the work of new ones.
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub reuse: Vec<Reuse>,
    /// All that the program has left.
    pub holes: Vec<String>,
}

fn refutation(report: &DefReport) -> Option<Box<Refusal>> {
    report.obligations.iter().find_map(|obligation| {
        let args = obligation.counterexample.as_ref()?;
        Some(Refusal::shown_by(Reason::Refuted, format!("`{}` on {args} breaks {obligation}.", report.name), args))
    })
}

fn defs_among(parts: impl IntoIterator<Item = Part>) -> impl Iterator<Item = DefId> {
    parts.into_iter().filter_map(|part| if let Part::Def(def) = part { Some(def) } else { None })
}

impl Sketch<'_> {
    /// The holes in all that these defs reach.
    pub(super) fn pending(&self, defs: &[DefId]) -> Vec<&Hole> {
        let reached = self.graph.reach(defs.iter().copied().map(Part::Def));
        reached.into_iter().flat_map(|part| self.holes_of(part)).collect()
    }

    /// A hole in something that the def uses.
    fn unwritten_callee(&self, def: DefId) -> Option<&Hole> {
        self.pending(&[def]).into_iter().find(|hole| hole.def != Some(def))
    }
}

impl Filled<'_, '_> {
    /// Refuses a fill that is shown to be wrong, and with `require_proof` one that is not shown to be right.
    pub fn judge(&self, prover: &Prover, require_proof: bool) -> Result<Acceptance> {
        let Filled { before, hole, after, .. } = self;
        let reuse = self.vet_contracts(prover)?;
        let (owners, users) = self.concerned();
        let excerpt = after.excerpt(owners.iter().chain(&users).copied().map(Part::Def));
        let report = prover.verify(&excerpt);

        let mut level = if owners.is_empty() { Standing::Unspecified } else { Standing::Verified };
        for &def in &owners {
            level = level.max(self.standing(def, &excerpt, &report, prover)?);
            self.check_examples(def, &excerpt)?;
            self.check_hope(def, &excerpt, &report, prover)?;
        }
        self.check_users(&users, &report, prover)?;
        self.check_progress(&excerpt, &report, prover)?;
        // The proof cannot see past an earlier hole, so it says nothing of this one.
        if level == Standing::Conditional && !before.trail(hole).earlier_holes().is_empty() {
            level = Standing::Asserted;
        }

        let obligations = owners.iter().flat_map(|def| &report.defs[def.0 as usize].obligations);
        let open =
            Vec::from_iter(obligations.filter(|it| it.status != Status::Proved && it.kind != Kind::Decreases).cloned());
        let pending = Vec::from_iter(after.pending(&owners).into_iter().map(|hole| after.short_name(hole)));
        if require_proof && level > Standing::Conditional {
            let reason = owners.iter().find_map(|def| report.defs[def.0 as usize].reason.clone());
            let why = match (open.first(), before.trail(hole).earlier_holes().first()) {
                _ if level == Standing::Unspecified => "It is in no def that has a contract.".to_owned(),
                (_, Some(earlier)) => format!("`?{earlier}` comes before it, and has to be filled first."),
                (Some(open), _) => format!("There is no proof of {open}."),
                _ => reason.unwrap_or_default(),
            };
            return Err(Refusal::new(Reason::Unproved, format!("The fill is not proved. {why}")));
        }
        Ok(Acceptance {
            hole: before.short_name(hole),
            def: hole.def.map(|def| before.def(def).name.to_string()),
            level,
            pending,
            open,
            warnings: report.defs.iter().filter_map(refutation).map(|refusal| refusal.message).collect(),
            reuse,
            holes: after.analysis.holes.iter().map(|hole| after.short_name(hole)).collect(),
        })
    }

    /// The same def after the fill. New defs shift the ids of those in modules.
    fn afterwards(&self, def: DefId) -> DefId {
        self.after.def_named(&self.before.def(def).name).expect("a fill removes no def")
    }

    /// The defs that the fill is part of or adds, and the nearest ones with a contract that use those.
    fn concerned(&self) -> (Vec<DefId>, Vec<DefId>) {
        let Filled { before, hole, after, added, .. } = self;
        let part = before.graph.part_with(hole.def, &hole.name);
        let has_contract = |def: DefId| is_specified(before.def(def));
        let users = before.graph.users(part, |user| !matches!(user, Part::Def(def) if has_contract(def)));
        let users =
            defs_among(users.into_iter().skip(1)).filter(|&def| has_contract(def)).map(|def| self.afterwards(def));
        let written = added.iter().filter_map(|name| after.def_named(name));
        let written = written.filter(|&def| after.graph.holes_in(Part::Def(def)).is_empty());
        match hole.def {
            Some(def) => ([self.afterwards(def)].into_iter().chain(written).collect(), users.take(MAX_USERS).collect()),
            // A constant is a part of each def that reads it.
            None => (users.chain(written).collect(), Vec::new()),
        }
    }

    fn standing(&self, def: DefId, excerpt: &Checked, report: &Report, prover: &Prover) -> Result<Standing> {
        let (after, own) = (&self.after, &report.defs[def.0 as usize]);
        let is_unfinished = |def| !after.pending(&[def]).is_empty();
        let callees = Vec::from_iter(own.rests_on.iter().filter_map(|name| after.def_named(name)));
        let level = |def: &DefId| report.defs[def.0 as usize].level;
        if let Some(refusal) = refutation(own) {
            let is_let_down = callees.iter().any(|def| level(def) == Level::Refuted) && prover.proves(excerpt, def);
            return if is_let_down { Ok(Standing::Asserted) } else { Err(refusal) };
        }
        let may_rely = callees.iter().all(|callee| level(callee) == Level::Verified || is_unfinished(*callee));
        Ok(match own.level {
            Level::Unspecified => Standing::Unspecified,
            _ if is_unfinished(def) && may_rely && prover.proves(excerpt, def) => Standing::Conditional,
            Level::Verified => Standing::Verified,
            // The cases that matter would have stopped at the call.
            Level::Tested if after.unwritten_callee(def).is_none() => Standing::Tested,
            _ => Standing::Asserted,
        })
    }

    fn check_examples(&self, id: DefId, excerpt: &Checked) -> Result<()> {
        let def = self.after.def(id);
        let Some(Ok(mut subject)) = (!def.examples.is_empty()).then(|| Subject::of(excerpt, id)) else { return Ok(()) };
        subject.executor = subject.executor.with_limits(Limits::default());
        let at_a_hole = (!self.after.pending(&[id]).is_empty()).then(|| Ending::Error("LimitExceeded".into()));
        let mut results = def.examples.iter().map(|example| examples::run(Ok(&subject), example, &Json::null()));
        let Some(failed) = results.find(|it| it.status == Verdict::Failed && it.actual != at_a_hole) else {
            return Ok(());
        };
        let actual = failed.actual.map(|actual| actual.to_string()).unwrap_or_default();
        let message =
            format!("`{}` on {} gives {actual}, but its example says {}.", def.name, failed.args, failed.expected);
        Err(Refusal::shown_by(Reason::TestFailed, message, &failed.args))
    }

    /// A call of an unwritten def cannot be run, but its contract may show that no body of it would help.
    fn check_hope(&self, def: DefId, excerpt: &Checked, report: &Report, prover: &Prover) -> Result<()> {
        let (after, own) = (&self.after, &report.defs[def.0 as usize]);
        let open = own.obligations.iter().find(|it| it.status != Status::Proved && it.kind != Kind::Decreases);

        let Some((open, hole)) = open.zip(after.unwritten_callee(def)) else { return Ok(()) };
        let mut probe = after.with_alarms(def, |_| true);
        // A hole in an invariant rings no alarm, and without invariants a def only has more ways to end well.
        if !after.graph.holes_in(Part::Def(def)).is_empty() {
            probe[def].drop_invariants();
        }
        let Some(args) = prover.dooming(&probe, def, refine::samples(excerpt, def, prover), REACHED) else {
            return Ok(());
        };
        let (name, hole) = (&own.name, after.short_name(hole));
        let message = format!("`{name}` on {args} breaks its contract, whatever fills `?{hole}`. See {open}.");
        Err(Refusal::shown_by(Reason::Refuted, message, &args))
    }

    /// A def without a contract has only those of its users to go by, unless they were broken already.
    fn check_users(&self, users: &[DefId], report: &Report, prover: &Prover) -> Result<()> {
        let Filled { before, hole, .. } = self;
        let users = users.iter().filter(|_| hole.def.is_some_and(|def| !is_specified(before.def(def))));
        for user in users.map(|def| &report.defs[def.0 as usize]) {
            if let Some((refusal, def)) = refutation(user).zip(before.def_named(&user.name))
                && prover.verify(&before.excerpt([Part::Def(def)])).defs[def.0 as usize].level != Level::Refuted
            {
                return Err(refusal);
            }
        }
        Ok(())
    }

    /// A def that cannot return keeps any contract.
    fn check_progress(&self, excerpt: &Checked, report: &Report, prover: &Prover) -> Result<()> {
        let Filled { before, hole, after, .. } = self;
        let Some(def) = hole.def.map(|def| self.afterwards(def)) else { return self.check_top_level(prover) };
        let (own, is_whole) = (&report.defs[def.0 as usize], after.graph.holes_in(Part::Def(def)).is_empty());
        if is_whole && own.level != Level::Verified && prover.never_returns(excerpt, def) {
            let message = format!("With this fill, `{}` can never return what its contract asks for.", own.name);
            return Err(Refusal::new(Reason::NeverReturns, message));
        } else if own.total || (own.level != Level::Asserted && before.trail(hole).is_whole_body()) {
            return Ok(());
        }
        // Another branch may return and so hide that this one does not, or the loop may be beyond the solver.
        let Some((args, subject)) = self.way_in(prover).zip(Subject::of(excerpt, def).ok()) else { return Ok(()) };
        match subject.run_within(PATIENCE, &args, &Json::null(), 0).0 {
            Outcome::Limit(limit)
                if limit == Limit::Steps || (limit == Limit::Depth && after.pending(&[def]).is_empty()) =>
            {
                let message =
                    format!("`{}` does not end on {args}, the smallest arguments that reach the fill.", own.name);
                Err(Refusal::shown_by(Reason::NeverReturns, message, &args))
            }
            _ => Ok(()),
        }
    }

    /// Arguments on which the def gets to the hole: a counterexample to the claim that it does not.
    fn way_in(&self, prover: &Prover) -> Option<Json> {
        let (id, name) = (self.hole.def?, &*self.hole.name);
        let mut probe = self.before.with_alarms(id, |hole| hole == name);
        probe[id].throws.get_or_insert_default();
        let obligations = prover.verify(&probe).defs.swap_remove(id.0 as usize).obligations;
        obligations.into_iter().filter(|it| it.clause.contains(REACHED)).find_map(|it| it.counterexample)
    }

    fn check_top_level(&self, prover: &Prover) -> Result<()> {
        let after = &self.after;
        if !self.hole.is_body || after.analysis.holes.iter().any(|hole| hole.def.is_none()) {
            return Ok(());
        }
        let mut body = after.checked().main.clone();
        body.retain(|statement| !matches!(statement.kind, StmtKind::Constant(_)));
        let mut probe = after.excerpt([Part::Main]);
        let main = stubs::add(&mut probe, |def| Def { body, ..def });
        match prover.never_returns(&probe, main) {
            true => Err(Refusal::new(Reason::NeverReturns, "With this fill, the program can never complete.")),
            false => Ok(()),
        }
    }
}
