//! Invariants for loops that do not state them.
//!
//! Whatever proposes an invariant, it is kept only once an ordinary query shows that every pass ends with it true. Each
//! is about the head of its loop after at least one pass, since before the first the variables are known exactly.

mod horn;
mod linear;

pub use horn::spacer_guesses;
pub use linear::{linear_invariants, phased_invariants};

use super::encode::{Guess, LoopHead};
use super::smt::{Answer, Session, Strategy, Term, Terms};

/// That each loop's invariant holds at its head.
fn assumed(t: &Terms, loops: &[LoopHead], invariants: impl IntoIterator<Item = Term>) -> Term {
    t.and(loops.iter().zip(invariants).map(|(head, holds)| t.or([t.not(head.reached), head.is_first, holds])))
}

/// Drops guesses until the rest keep each other true, and gives those. `guesses` has a list for each loop.
pub fn surviving(session: &mut Session, loops: &[LoopHead], known: Term, mut guesses: Vec<Vec<Guess>>) -> Term {
    let t = session.t;
    let all = |guesses: &[Vec<Guess>]| {
        assumed(t, loops, guesses.iter().map(|guesses| t.and(guesses.iter().map(|guess| guess.holds))))
    };
    // Most guesses fail on the very first pass, which is asked about without any of the others.
    for (head, guesses) in loops.iter().zip(&mut guesses).filter(|_| loops.len() == 1) {
        guesses.retain(|guess| is_never(session, t.and([known, head.back, head.is_first, guess.broken])));
    }
    loop {
        let (premise, before) = (t.and([known, all(&guesses)]), guesses.iter().map(Vec::len).sum::<usize>());
        for (head, guesses) in loops.iter().zip(&mut guesses) {
            guesses.retain(|guess| is_never(session, t.and([premise, head.back, guess.broken])));
        }
        if guesses.iter().map(Vec::len).sum::<usize>() == before {
            return all(&guesses);
        }
    }
}

fn is_never(session: &mut Session, claim: Term) -> bool {
    session.check(claim, Strategy::Quick) == Answer::Unsat
}
