//! Linear equations and bounds among a loop's ints.
//!
//! It starts from the strongest claim, that no pass ever ends, and asks the solver for a pass that ends outside what is
//! claimed. The equations are then weakened to the smallest affine space that also holds that point, and each bound that
//! the point breaks moves out to its next threshold. When there is no such pass, the claim is an invariant.
//!
//! A loop that changes its ways, as at `if x > 50`, may need other relations before and after. Each such phase then gets
//! a claim of its own.

use std::collections::{BTreeMap, BTreeSet};

use num_bigint::BigInt;
use num_integer::Integer;
use num_traits::{One, Signed, Zero};

use super::assumed;
use crate::prove::encode::{LoopHead, Measure};
use crate::prove::smt::{Answer, Linear, Op, Session, Sexp, Sort, Strategy, Term, Terms};

const MAX_ROUNDS: usize = 500;
const MAX_MEASURES: usize = 20;
const MAX_CONSTANTS: usize = 10;
/// Sums of two variables are bounded by a third only in a loop with up to this many that change.
const MAX_SUMMED: usize = 5;
/// A loop is split into phases at this many of its conditions.
const MAX_SPLITS: usize = 3;

/// A factor for each of some measures.
type Direction = BTreeMap<usize, BigInt>;

/// `sum <= 0` or `sum == 0`.
#[derive(Clone)]
struct Comparison {
    sum: Linear,
    is_equation: bool,
}

/// The passes that start with a comparison of the measures true, or with it false.
struct Phase {
    direction: Direction,
    limit: BigInt,
    is_equation: bool,
    truth: bool,
}

struct Region {
    /// Which loop it is of.
    of: usize,
    /// Outside this, it claims nothing.
    phase: Option<Phase>,
    measures: Vec<Measure>,
    /// Each has a factor for each measure and then a constant, and comes to zero.
    equations: Vec<Vec<BigInt>>,
    /// Each is at most the least of its thresholds.
    bounds: BTreeMap<Direction, BTreeSet<BigInt>>,
}

/// `goal` is what the invariants are wanted for. Its comparisons suggest some.
pub fn linear_invariants(session: &mut Session, loops: &[LoopHead], known: Term, goal: Term) -> Term {
    let (t, suggested) = (session.t, suggestions(session.t, loops, goal));
    let regions = (0..loops.len()).filter_map(|of| Region::new(t, loops, of, &suggested, None));
    settle(session, loops, known, regions.collect())
}

/// As [`linear_invariants`], but for each side of the conditions on which a pass's outcome depends.
pub fn phased_invariants(session: &mut Session, loops: &[LoopHead], known: Term, goal: Term) -> Term {
    let (t, mut suggested, mut regions) = (session.t, suggestions(session.t, loops, goal), Vec::new());
    for (of, head) in loops.iter().enumerate() {
        let conditions = comparisons(t, &Vec::from_iter(head.measures.iter().map(|measure| measure.back)));
        suggested.extend(conditions.iter().cloned());
        let side = |condition, truth| Region::new(t, loops, of, &suggested, Some((condition, truth)));
        let splits = conditions.iter().filter_map(|condition| Some([side(condition, true)?, side(condition, false)?]));
        regions.extend(splits.take(MAX_SPLITS).flatten());
    }
    settle(session, loops, known, regions)
}

/// Grows the regions until no pass ends outside them, and gives what they then claim.
fn settle(session: &mut Session, loops: &[LoopHead], known: Term, mut regions: Vec<Region>) -> Term {
    let t = session.t;
    let (mut strategy, mut at, mut settled) = (Strategy::Quick, 0, 0);
    for _ in 0..MAX_ROUNDS {
        let claim_of = |of| {
            let own = regions.iter().filter(|region| region.of == of);
            t.and(own.map(|region| region.claim(t, |measure| measure.head)))
        };
        let claimed = assumed(t, loops, (0..loops.len()).map(claim_of));
        if settled == regions.len() {
            return claimed;
        }
        let escapes = t.not(regions[at].claim(t, |measure| measure.back));
        match session.check(t.and([known, claimed, loops[regions[at].of].back, escapes]), strategy) {
            Answer::Unsat => (at, settled) = ((at + 1) % regions.len(), settled + 1),
            answer => {
                let ends = Vec::from_iter(regions[at].measures.iter().map(|measure| measure.back));
                let values = if answer == Answer::Unknown { None } else { session.values(&ends) };
                let point: Option<Vec<_>> = values.and_then(|values| values.iter().map(Sexp::int).collect());
                if !point.is_some_and(|point| regions[at].include(&point)) {
                    if strategy == Strategy::Linear {
                        regions[at].equations.clear();
                        regions[at].bounds.clear();
                    }
                    strategy = Strategy::Linear;
                }
                settled = 0;
            }
        }
    }
    Term::TRUE
}

fn suggestions(t: &Terms, loops: &[LoopHead], goal: Term) -> Vec<Comparison> {
    comparisons(t, &Vec::from_iter(loops.iter().map(|head| head.back).chain([goal])))
}

fn comparisons(t: &Terms, formulas: &[Term]) -> Vec<Comparison> {
    let compared = t.cone(formulas, |_, _| true).into_iter().filter_map(|term| {
        let node = t.node(term);
        let is_comparison = matches!(node.op, Op::Theory("<=" | "=")) && t.node(node.args[0]).sort == Sort::Int;
        (is_comparison && node.free == 0).then(|| Comparison {
            sum: t.linear(t.sub(node.args[0], node.args[1])),
            is_equation: node.op == Op::Theory("="),
        })
    });
    compared.collect()
}

impl Region {
    /// Nothing if the condition of `phase` is not about the loop's own ints, or cannot change.
    fn new(
        t: &Terms,
        loops: &[LoopHead],
        of: usize,
        comparisons: &[Comparison],
        phase: Option<(&Comparison, bool)>,
    ) -> Option<Region> {
        let head = &loops[of];
        let mut measures = head.measures.clone();
        measures.sort_by_key(|measure| !measure.moves());
        measures.truncate(MAX_MEASURES);
        let mut region = Region { of, phase: None, measures, equations: Vec::new(), bounds: BTreeMap::new() };
        let moving = region.measures.iter().filter(|measure| measure.moves()).count();
        let is_fixed = |term| t.node(term).newest < t.node(head.reached).newest;
        if let Some((Comparison { sum, is_equation }, truth)) = phase {
            let direction =
                region.direction(sum, is_fixed).filter(|direction| direction.keys().any(|&at| at < moving))?;
            region.phase = Some(Phase { direction, limit: -&sum.constant, is_equation: *is_equation, truth });
        }

        let steps = region.measures[..moving].iter().flat_map(|measure| [measure.entry, measure.back]);
        let steps = t.cone(&Vec::from_iter(steps), |term, _| !is_fixed(term));
        let constants = steps.iter().map(|&term| t.linear(term).constant);
        let constants = BTreeSet::from_iter(
            constants.chain(comparisons.iter().map(|it| it.sum.constant.clone())).map(|int| int.abs()),
        );
        let ends = constants.iter().take(MAX_CONSTANTS / 2).chain(constants.iter().rev().take(MAX_CONSTANTS / 2));
        let constants = BTreeSet::from_iter(ends.flat_map(|int| [int.clone(), -int]));
        let around = |int: &BigInt| [int - 1, int.clone(), int + 1];
        let (wide, near) = (Vec::from_iter(constants.iter().flat_map(around)), [-2, -1, 0, 1, 2].map(BigInt::from));

        for Comparison { sum, .. } in comparisons {
            let direction = region.direction(sum, is_fixed).filter(|direction| direction.keys().any(|&at| at < moving));
            let limits = constants
                .iter()
                .filter(|step| step.bits() <= 8)
                .chain(&near)
                .flat_map(|step| [0, 1].map(|less| step - less - &sum.constant));
            direction.into_iter().for_each(|direction| region.bound(direction, &Vec::from_iter(limits.clone())));
        }
        for at in 1..moving {
            let entry = t.linear(region.measures[at].entry);
            let Some(start) = region.direction(&entry, is_fixed) else { continue };
            for rate in constants.iter().chain(&near[1..4]) {
                let gain = start.iter().map(|(&at, factor)| (at, -factor)).chain([(at, 1.into()), (0, -rate)]);
                region.bound(gain.collect(), std::slice::from_ref(&entry.constant));
            }
        }
        let count = region.measures.len();
        let direction = |parts: &[(usize, i32)]| parts.iter().map(|&(at, factor)| (at, factor.into())).collect();
        for at in 0..moving {
            region.bound(direction(&[(at, 1)]), &wide);
            for other in at + 1..count {
                region.bound(direction(&[(at, 1), (other, -1)]), &near);
                let thirds = (0..count)
                    .filter(|&third| at > 0 && other < moving && moving <= MAX_SUMMED && third != at && third != other);
                thirds.for_each(|third| region.bound(direction(&[(at, 1), (other, 1), (third, -1)]), &near[2..3]));
            }
        }
        region.equations = (0..=count).map(|one| (0..=count).map(|at| u8::from(at == one).into()).collect()).collect();
        Some(region)
    }

    /// A sum in terms of the measures, to which parts that the loop cannot change are added as needed.
    fn direction(&mut self, sum: &Linear, is_fixed: impl Fn(Term) -> bool) -> Option<Direction> {
        let find = |measures: &[Measure], part| measures.iter().position(|measure| measure.head == part);
        let new = Vec::from_iter(sum.parts.keys().copied().filter(|&part| find(&self.measures, part).is_none()));
        let is_useful = new.len() < sum.parts.len() || sum.parts.len() <= 2;
        if !is_useful || !new.iter().all(|&part| is_fixed(part)) || self.measures.len() + new.len() > MAX_MEASURES {
            return None;
        }
        self.measures.extend(new.into_iter().map(Measure::fixed));
        sum.parts.iter().map(|(&part, factor)| Some((find(&self.measures, part)?, factor.clone()))).collect()
    }

    /// Proposes that a sum lies on either side of each of these.
    fn bound(&mut self, mut direction: Direction, limits: &[BigInt]) {
        direction.retain(|_, factor| !factor.is_zero());
        let opposite = direction.iter().map(|(&at, factor)| (at, -factor)).collect();
        self.bounds.entry(opposite).or_default().extend(limits.iter().map(|limit| -limit));
        self.bounds.entry(direction).or_default().extend(limits.iter().cloned());
    }

    fn claim(&self, t: &Terms, when: impl Fn(&Measure) -> Term) -> Term {
        let terms = Vec::from_iter(self.measures.iter().map(when).chain([Term::ONE]));
        let equations = self.equations.iter().map(|factors| {
            let parts = factors.iter().cloned().zip(terms.iter().copied());
            t.eq(t.combine(parts.filter(|(factor, _)| !factor.is_zero())), Term::ZERO)
        });
        let sum = |direction: &Direction| t.combine(direction.iter().map(|(&at, factor)| (factor.clone(), terms[at])));
        let bounds = (self.bounds.iter())
            .filter_map(|(direction, limits)| Some(t.le(sum(direction), t.int(limits.first()?.clone()))));
        let applies = self.phase.as_ref().map_or(Term::TRUE, |phase| {
            let (sum, limit) = (sum(&phase.direction), t.int(phase.limit.clone()));
            let holds = if phase.is_equation { t.eq(sum, limit) } else { t.le(sum, limit) };
            if phase.truth { holds } else { t.not(holds) }
        });
        t.implies(applies, t.and(equations.chain(bounds)))
    }

    /// Grows to hold a point, and says whether it had to.
    fn include(&mut self, point: &[BigInt]) -> bool {
        let mut grew = false;
        for (direction, limits) in &mut self.bounds {
            let value: BigInt = direction.iter().map(|(&at, factor)| factor * &point[at]).sum();
            grew |= limits.first().is_some_and(|limit| *limit < value);
            *limits = limits.split_off(&value);
        }
        let one = BigInt::one();
        let error =
            |factors: &[BigInt]| -> BigInt { factors.iter().zip(point.iter().chain([&one])).map(|(a, b)| a * b).sum() };
        let Some(at) = self.equations.iter().rposition(|factors| !error(factors).is_zero()) else { return grew };
        let pivot = self.equations.remove(at);
        for factors in &mut self.equations {
            let (own, other) = (error(factors), error(&pivot));
            factors.iter_mut().zip(&pivot).for_each(|(factor, pivot)| *factor = &*factor * &other - pivot * &own);
            let divisor = factors.iter().fold(BigInt::zero(), |divisor, factor| divisor.gcd(factor));
            factors.iter_mut().for_each(|factor| *factor /= &divisor);
        }
        true
    }
}
