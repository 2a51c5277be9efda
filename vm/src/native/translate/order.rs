//! The order in which instructions are translated.
//!
//! The first pass of a small innermost loop is translated apart from the rest. What it loads and checks is then known
//! in the loop proper, so whatever does not change is done only once.

use foldhash::{HashMap, HashSet};

use super::Translator;
use crate::code::Instruction;

const MAX_PEELED: usize = 80;

#[derive(Clone, Copy)]
pub struct Visit {
    pub pc: usize,
    pub opens_loop: bool,
}

impl Translator<'_, '_> {
    fn landings(&self, pc: usize) -> impl DoubleEndedIterator<Item = usize> {
        self.code.successors(pc).into_iter().map(|next| self.past_drops(next)).filter(|&next| self.is_translated(next))
    }

    /// An instruction follows all that leads to it, other than round a cycle.
    pub(super) fn order_from(&mut self, start: usize) -> Vec<Visit> {
        let (order, heads) = self.reverse_postorder(start);
        self.scope().heads.extend(heads.iter().map(|&head| (head, None)));
        let mut sources = HashMap::<usize, Vec<usize>>::default();
        order.iter().for_each(|&pc| self.landings(pc).for_each(|next| sources.entry(next).or_default().push(pc)));
        let (mut visits, mut placed) = (Vec::new(), HashSet::default());
        for (at, &pc) in order.iter().enumerate() {
            if !placed.insert(pc) {
                continue;
            }
            let body = heads.contains(&pc).then(|| body_of(&order[at..], &sources)).flatten();
            match body.filter(|body| body[1..].iter().all(|pc| !heads.contains(pc) && !placed.contains(pc))) {
                Some(body) if body.iter().all(|&pc| self.is_simple(pc)) => {
                    visits.extend(body.iter().map(|&pc| Visit { pc, opens_loop: false }));
                    visits.extend(body.iter().map(|&own| Visit { pc: own, opens_loop: own == pc }));
                    placed.extend(body);
                }
                _ => visits.push(Visit { pc, opens_loop: heads.contains(&pc) }),
            }
        }
        visits
    }

    /// Beside a call or an allocation, a few loads cost too little to be worth twice the code.
    fn is_simple(&self, pc: usize) -> bool {
        use Instruction::*;
        !matches!(self.code.instructions[pc], Call { .. } | Template { .. } | NewObject { .. })
    }

    /// Also gives the instructions at which a cycle is entered.
    fn reverse_postorder(&self, start: usize) -> (Vec<usize>, HashSet<usize>) {
        let (mut order, mut heads) = (Vec::new(), HashSet::default());
        let (mut open, mut seen) = (HashSet::default(), HashSet::default());
        let mut pending = Vec::from_iter(self.is_translated(start).then_some((start, false)));
        while let Some((pc, is_finished)) = pending.pop() {
            if is_finished {
                open.remove(&pc);
                order.push(pc);
            } else if open.contains(&pc) {
                heads.insert(pc);
            } else if seen.insert(pc) {
                open.insert(pc);
                pending.push((pc, true));
                pending.extend(self.landings(pc).rev().map(|next| (next, false)));
            }
        }
        order.reverse();
        (order, heads)
    }
}

/// The instructions of the loop whose head is the first of `rest`, in that order, if there are few.
fn body_of(rest: &[usize], sources: &HashMap<usize, Vec<usize>>) -> Option<Vec<usize>> {
    let mut body = vec![rest[0]];
    let mut pending = Vec::from_iter(sources.get(&rest[0])?.iter().copied().filter(|source| rest.contains(source)));
    while let Some(pc) = pending.pop() {
        if !body.contains(&pc) {
            body.push(pc);
            pending.extend(sources.get(&pc).filter(|_| body.len() <= MAX_PEELED)?);
        }
    }
    Some(Vec::from_iter(rest.iter().copied().filter(|pc| body.contains(pc)))).filter(|found| found.len() == body.len())
}
