//! What holds of some terms wherever they stand. A query gets the lemmas of the terms that it has.

use num_bigint::BigInt;
use num_traits::Float;

use super::{FIRST_UNMODELLED_CHAR, Op, Sort, Term, Terms, View};

/// `claim`, and the lemmas about its parts.
pub fn with_lemmas(t: &Terms, claim: Term) -> Term {
    let cone = t.cone(&[claim], |_, _| true);
    t.and(cone.into_iter().filter_map(|term| lemma(t, term)).chain([claim]))
}

fn lemma(t: &Terms, term: Term) -> Option<Term> {
    let node = t.node(term);
    let args = &node.args;
    Some(match node.op {
        Op::View(count @ (View::Length | View::Size)) if node.free != 0 => {
            t.forall(Sort::Handle, |handle| t.le(Term::ZERO, t.view(count, &[handle])))
        }
        _ if node.free != 0 => return None,
        Op::View(View::Length | View::Size) => t.le(Term::ZERO, term),
        Op::View(View::Has) => t.implies(term, t.lt(Term::ZERO, t.view(View::Size, &args[..1]))),
        Op::View(View::Total) => {
            let total = |end| t.view(View::Total, &[args[0], end]);
            let last = t.sub(args[1], Term::ONE);
            let item = t.view(View::Int, &[t.view(View::Item, &[args[0], last])]);
            let step = t.implies(t.le(Term::ZERO, last), t.eq(term, t.add(total(last), item)));
            t.and([t.eq(total(Term::ZERO), Term::ZERO), step])
        }
        Op::Float(bits) => t.eq(t.view(View::Real, &[term]), exact(t, f64::from_bits(bits))),
        Op::Theory("ite") if node.sort == Sort::Int => {
            let (low, high) = bounds(t, term, 4)?;
            t.and([t.le(t.int(low), term), t.le(term, t.int(high))])
        }
        Op::Theory("str.from_int") => t.implies(t.le(Term::ZERO, args[0]), t.lt(Term::ZERO, t.text_len(term))),
        Op::Symbol(_) | Op::Text(_) if node.sort == Sort::String => return stand_ins(t, &t.as_text(term)?),
        _ => return None,
    })
}

/// A character past Z3's alphabet is printed as a name: some one character of the plane that stands for them.
fn stand_ins(t: &Terms, text: &str) -> Option<Term> {
    let first = t.text(&char::from_u32(FIRST_UNMODELLED_CHAR - 1)?.to_string());
    let rare = text.chars().filter(|&c| u32::from(c) >= FIRST_UNMODELLED_CHAR).map(|c| t.text(&c.to_string()));
    Some(t.and(rare.flat_map(|c| {
        [t.eq(t.theory("str.len", Sort::Int, &[c]), Term::ONE), t.theory("str.<", Sort::Bool, &[first, c])]
    })))
}

/// The least and greatest value of a choice among constants.
fn bounds(t: &Terms, term: Term, depth: u32) -> Option<(BigInt, BigInt)> {
    let node = t.node(term);
    if node.op != Op::Theory("ite") {
        return t.as_int(term).map(|value| (value.clone(), value));
    }
    let arm = |at: usize| bounds(t, node.args[at], depth.checked_sub(1)?);
    let (then, otherwise) = (arm(1)?, arm(2)?);
    Some((then.0.min(otherwise.0), then.1.max(otherwise.1)))
}

fn exact(t: &Terms, float: f64) -> Term {
    let (mantissa, exponent, sign) = float.integer_decode();
    let numerator = (BigInt::from(mantissa) * sign) << exponent.max(0);
    let denominator = BigInt::from(1) << (-exponent).max(0);
    t.theory("/", Sort::Real, &[t.real(t.int(numerator)), t.real(t.int(denominator))])
}
