//! Makes failing arguments as plain as they can be while they fail in the same way.
//!
//! It knows nothing of types or `@pre`: a candidate that breaks them is refused when it is run, and so is not kept.

use num_bigint::BigInt;

use super::datum::Datum;

/// Candidates that one failure may cost.
const TRIES: u32 = 2000;

/// `fails` says whether a candidate is as good a counterexample, or gives None to end the search.
pub(crate) fn shrink(args: Datum, fails: impl FnMut(&Datum) -> Option<bool>) -> Datum {
    let mut search = Search { best: args, fails, tries_left: TRIES };
    let mut changed = true;
    while changed {
        changed = search.simplify(&mut Vec::new());
        while search.simplify_together() || search.shorten_with_index() {
            changed = true;
        }
    }
    search.best
}

struct Search<F> {
    best: Datum,
    fails: F,
    tries_left: u32,
}

impl<F: FnMut(&Datum) -> Option<bool>> Search<F> {
    /// Simplifies the value at `path`, and then its parts. Says whether anything changed.
    fn simplify(&mut self, path: &mut Vec<usize>) -> bool {
        let mut changed = false;
        while simpler(at(&mut self.best, path)).into_iter().any(|value| self.attempt(|args| *at(args, path) = value)) {
            changed = true;
        }
        for part in 0..at(&mut self.best, path).parts_mut().len() {
            path.push(part);
            changed |= self.simplify(path);
            path.pop();
        }
        changed
    }

    /// Changes equal scalars and keys all at once, and two ints by the same amount, since a failure often needs them
    /// to stay as they are to each other.
    fn simplify_together(&mut self) -> bool {
        let mut scalars = Vec::new();
        for_each_scalar(&mut self.best, &mut |scalar| {
            scalars.extend((!scalars.contains(scalar)).then(|| scalar.clone()))
        });
        let alike = scalars.iter().any(|old| {
            let unused = simpler(old).into_iter().filter(|new| matches!(new, Datum::Int(_)) || !scalars.contains(new));
            unused.into_iter().any(|new| self.replace(&[(old.clone(), new)]))
        });
        let ints = scalars.iter().filter_map(|scalar| if let Datum::Int(int) = scalar { Some(int) } else { None });
        let mut pairs =
            ints.clone().flat_map(|a| ints.clone().filter(move |b| a.magnitude() < b.magnitude()).map(move |b| (a, b)));
        alike
            || pairs.any(|(a, b)| {
                [a.clone(), a / 2, a / 8, BigInt::from_biguint(a.sign(), 1_u8.into())]
                    .into_iter()
                    .filter(|by| *by != BigInt::ZERO)
                    .any(|by: BigInt| {
                        let moved_b = if a.sign() == b.sign() { b - &by } else { b + &by };
                        self.replace(
                            &[(a.clone(), a - by), (b.clone(), moved_b)]
                                .map(|(old, new)| (Datum::Int(old), Datum::Int(new))),
                        )
                    })
            })
    }

    /// Drops the first item of an array and lowers an int by one, which keeps an index at its item or at the end.
    fn shorten_with_index(&mut self) -> bool {
        let count = self.best.parts_mut().len();
        (0..count).flat_map(|array| (0..count).map(move |index| [array, index])).any(|pair| {
            let mut candidate = self.best.clone();
            match candidate.parts_mut().get_disjoint_mut(pair) {
                Ok([Datum::Array(items), Datum::Int(index)]) if !items.is_empty() && *index > BigInt::ZERO => {
                    items.remove(0);
                    *index -= 1;
                }
                _ => return false,
            }
            self.attempt(|args| *args = candidate)
        })
    }

    fn replace(&mut self, changes: &[(Datum, Datum)]) -> bool {
        self.attempt(|args| {
            for_each_scalar(args, &mut |scalar| {
                if let Some((_, new)) = changes.iter().find(|(old, _)| old == scalar) {
                    *scalar = new.clone();
                }
            });
        })
    }

    fn attempt(&mut self, change: impl FnOnce(&mut Datum)) -> bool {
        if self.tries_left == 0 {
            return false;
        }
        let mut candidate = self.best.clone();
        change(&mut candidate);
        let verdict = (self.fails)(&candidate);
        self.tries_left = if verdict.is_some() { self.tries_left - 1 } else { 0 };
        if verdict == Some(true) {
            self.best = candidate;
        }
        verdict == Some(true)
    }
}

fn at<'a>(root: &'a mut Datum, path: &[usize]) -> &'a mut Datum {
    path.iter().fold(root, |value, &part| value.parts_mut().swap_remove(part))
}

/// The ints, floats, texts and keys of the arguments, but not their names.
fn for_each_scalar(args: &mut Datum, f: &mut impl FnMut(&mut Datum)) {
    for value in args.parts_mut() {
        if let Datum::Object(entries) = value {
            for (key, _) in entries {
                let mut text = Datum::Text(std::mem::take(key));
                f(&mut text);
                if let Datum::Text(text) = text {
                    *key = text;
                }
            }
        }
        match value {
            Datum::Int(_) | Datum::Float(_) | Datum::Text(_) => f(value),
            _ => for_each_scalar(value, f),
        }
    }
}

/// Strictly plainer values, the plainest first.
fn simpler(value: &Datum) -> Vec<Datum> {
    let mut candidates = Vec::new();
    match value {
        Datum::Null | Datum::Bool(false) => {}
        Datum::Bool(true) => candidates.push(Datum::Bool(false)),
        Datum::Int(int) => {
            let small = [0, 1, -1, 2].map(BigInt::from).into_iter().filter(|small| small.magnitude() < int.magnitude());
            let halfway = (1..int.bits().min(128)).map(|halvings| int - int / (BigInt::from(1) << halvings));
            candidates.extend(small.chain((*int < BigInt::ZERO).then(|| -int)).chain(halfway).map(Datum::Int));
        }
        Datum::Float(float) => {
            candidates.extend((float.abs() < 1e18).then(|| Datum::int(*float as i64)));
            let rounder =
                [0.0, 0.5, 1.0, float.abs(), float.trunc(), (float / 2.0).trunc(), (float * 10.0).round() / 10.0];
            let rank = |float: f64| (float.to_string().len(), float.abs());
            candidates.extend(
                rounder.into_iter().filter(|other| other.is_finite() && rank(*other) < rank(*float)).map(Datum::Float),
            );
        }
        Datum::Text(text) => {
            let letters = Vec::from_iter(text.chars());
            let rank = |letter| (letter != 'a', letter != 'b');
            let plainer = (0..letters.len()).flat_map(|at| ['a', 'b'].map(|plain| (at, plain)));
            let plainer = plainer.filter(|&(at, plain)| rank(plain) < rank(letters[at]));
            let plainer = plainer.map(|(at, plain)| [&letters[..at], &[plain], &letters[at + 1..]].concat());
            candidates.extend(shorter(&letters).chain(plainer).map(|letters| Datum::Text(String::from_iter(letters))));
        }
        Datum::Array(items) => {
            candidates.extend(shorter(items).map(Datum::Array));
            // A subtree, in place of its tree.
            candidates.extend(items.iter().filter(|item| matches!(item, Datum::Array(_) | Datum::Object(_))).cloned());
        }
        Datum::Object(entries) => {
            candidates.extend(shorter(entries).map(Datum::Object));
            candidates
                .extend(entries.iter().map(|(_, part)| part).filter(|part| matches!(part, Datum::Object(_))).cloned());
        }
    }
    candidates
}

/// The items without all of them, then without each half, each quarter, and so on down to each one.
fn shorter<T: Clone>(items: &[T]) -> impl Iterator<Item = Vec<T>> {
    let widths = std::iter::successors(Some(items.len()), |width| Some(width / 2)).take_while(|&width| width > 0);
    let gaps = widths.flat_map(|width| (0..=items.len() - width).step_by(width).map(move |start| start..start + width));
    gaps.take(256).map(|gap| [&items[..gap.start], &items[gap.end..]].concat())
}
