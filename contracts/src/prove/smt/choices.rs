//! Comparisons of strings that are chosen by conditions, as the states of a state machine are. Z3 5 runs out of effort on
//! nested `ite`s of strings, so they are put to it as conditions alone.

use super::{Op, Sort, Term, Terms};

const MAX_LITERALS: usize = 64;

impl Terms {
    /// `choice == other`, unless `choice` is no `ite`, or neither side is made of literals.
    pub(super) fn by_cases(&self, choice: Term, other: Term) -> Option<Term> {
        let node = Some(self.node(choice)).filter(|node| node.op == Op::Theory("ite"))?;
        if self.as_text(other).is_none() {
            let both_are = |literal| self.and([self.eq(choice, literal), self.eq(other, literal)]);
            return Some(self.or(self.literals(choice)?.into_iter().map(both_are)));
        }
        let known = self.choices.borrow().get(&(choice, other)).copied();
        let cases =
            known.unwrap_or_else(|| self.ite(node.args[0], self.eq(node.args[1], other), self.eq(node.args[2], other)));
        self.choices.borrow_mut().insert((choice, other), cases);
        Some(cases)
    }

    /// All that a choice can come to, if those are a few literals.
    fn literals(&self, choice: Term) -> Option<Vec<Term>> {
        let mut arms = self.cone(&[choice], |_, node| node.op == Op::Theory("ite") && node.sort == Sort::String);
        arms.retain(|&arm| self.node(arm).sort == Sort::String && self.node(arm).op != Op::Theory("ite"));
        (arms.len() <= MAX_LITERALS && arms.iter().all(|&arm| self.as_text(arm).is_some())).then_some(arms)
    }
}
