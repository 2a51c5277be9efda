//! Invariants with cases in them, from Z3's Spacer. It sees only linear arithmetic; all else is a free variable.

use std::fmt::Write;

use foldhash::HashMap;

use crate::prove::encode::{Guess, LoopHead, Measure};
use crate::prove::smt::{Op, Printer, Session, Sexp, Sort, Term, Terms, with_lemmas};

/// There is a clause for each pair of loops.
const MAX_LOOPS: usize = 8;

/// For each loop, what Spacer takes for an invariant that rules out `goal`. They are yet to be checked.
pub fn spacer_guesses(session: &mut Session, loops: &[LoopHead], known: Term, goal: Term) -> Option<Vec<Vec<Guess>>> {
    let t = session.t;
    if loops.len() > MAX_LOOPS {
        return None;
    }
    let state = |at: usize, when: fn(&Measure) -> Term| (at, Vec::from_iter(loops[at].measures.iter().map(when)));
    let (mut script, mut arrivals) = (String::new(), vec![(goal, None)]);
    for (at, head) in loops.iter().enumerate() {
        let _ = write!(script, "(declare-fun loop{at} ({}) Bool)", "Int ".repeat(head.measures.len()));
        arrivals.push((head.entry, Some(state(at, |measure| measure.entry))));
        arrivals.push((head.back, Some(state(at, |measure| measure.back))));
    }
    // A run arrives from the start of the def or from a loop's head, and passes no later head on the way.
    for (arrives, conclusion) in &arrivals {
        let cone = t.cone(&[*arrives], |_, _| true);
        let passed = Vec::from_iter((0..loops.len()).filter(|&at| cone.binary_search(&loops[at].reached).is_ok()));
        for source in passed.iter().copied().map(Some).chain([None]) {
            let later = passed.iter().filter(|&&at| Some(at) > source).map(|&at| t.not(loops[at].reached));
            let from = source.into_iter().flat_map(|at| [loops[at].reached, loops[at].entry]);
            let premise = source.map(|at| state(at, |measure| measure.head));
            clause(t, t.and(later.chain(from).chain([*arrives, known])), [premise, conclusion.clone()], &mut script);
        }
    }
    let definitions = session.solve_horn(&script)?;
    let guesses = (0..loops.len()).map(|at| {
        let (params, body) = definitions.iter().find_map(|definition| match definition.call()? {
            ("define-fun", [name, params, _, body]) if name.atom()? == format!("loop{at}") => {
                Some((params.list()?, body))
            }
            _ => None,
        })?;
        let read = |when| {
            let names = params.iter().filter_map(|param| Some(param.call()?.0));
            read(t, body, &names.zip(state(at, when).1).collect())
        };
        Some(Guess { holds: read(|measure| measure.head)?, broken: t.not(read(|measure| measure.back)?) })
    });
    Some(guesses.map(Vec::from_iter).collect())
}

/// `premise ∧ constraint → conclusion`, where each of the two is a loop and the values of its measures.
fn clause(t: &Terms, constraint: Term, states: [Option<(usize, Vec<Term>)>; 2], script: &mut String) {
    let mut constraint = vec![constraint];
    let [premise, conclusion] = states.map(|state| {
        let (at, values) = state?;
        let names = values.into_iter().map(|value| {
            let variable = t.fresh(Sort::Int);
            constraint.push(t.eq(variable, value));
            Printer::name(variable)
        });
        Some(format!("(loop{at} {})", Vec::from_iter(names).join(" ")))
    });
    let constraint = with_lemmas(t, t.and(constraint));
    if constraint == Term::FALSE {
        return;
    }
    let is_arithmetic = |op: &Op, args: &[Term]| match op {
        Op::Bool(_) | Op::Sum(_) | Op::Theory("and" | "or" | "not" | "ite" | "<=") => true,
        Op::Theory("=") => matches!(t.node(args[0]).sort, Sort::Int | Sort::Bool),
        Op::Theory("div" | "mod") => t.as_int(args[1]).is_some() && args[1] != Term::ZERO,
        _ => false,
    };
    let mut variables = t.cone(&[constraint], |_, node| is_arithmetic(&node.op, &node.args));
    variables.retain(|&term| !is_arithmetic(&t.node(term).op, &t.node(term).args));
    script.push_str("(assert (forall ((unused Int)");
    for &variable in &variables {
        let _ = write!(script, "({} {:?})", Printer::name(variable), t.node(variable).sort);
    }
    let _ = write!(script, ") (=> (and {} ", premise.as_deref().unwrap_or("true"));
    Printer::with_variables(t, &variables).term(constraint, script);
    let _ = write!(script, ") {})))", conclusion.as_deref().unwrap_or("false"));
}

fn read<'a>(t: &Terms, formula: &'a Sexp, names: &HashMap<&'a str, Term>) -> Option<Term> {
    if let Some(int) = formula.int() {
        return Some(t.int(int));
    }
    let (name, args) = match formula.atom() {
        Some(truth @ ("true" | "false")) => return Some(t.bool(truth == "true")),
        Some(name) => return names.get(name).copied(),
        None => formula.call()?,
    };
    if let ("let", [bindings, body]) = (name, args) {
        let mut inner = names.clone();
        for binding in bindings.list()? {
            let (name, [value]) = binding.call()? else { return None };
            inner.insert(name, read(t, value, names)?);
        }
        return read(t, body, &inner);
    }
    let args = args.iter().map(|arg| read(t, arg, names)).collect::<Option<Vec<_>>>()?;
    Some(match (name, &args[..]) {
        ("and", _) => t.and(args),
        ("or", _) => t.or(args),
        ("+", _) => t.combine(args.into_iter().map(|arg| (1.into(), arg))),
        ("not", &[a]) => t.not(a),
        ("-", &[a]) => t.neg(a),
        ("-", &[a, b]) => t.sub(a, b),
        ("*", &[a, b]) => t.mul(a, b),
        ("div", &[a, b]) => t.divide(a, b).0,
        ("mod", &[a, b]) => t.divide(a, b).1,
        ("=>", &[a, b]) => t.implies(a, b),
        ("=", &[a, b]) => t.eq(a, b),
        ("<=", &[a, b]) | (">=", &[b, a]) => t.le(a, b),
        ("<", &[a, b]) | (">", &[b, a]) => t.lt(a, b),
        ("ite", &[cond, then, otherwise]) => t.ite(cond, then, otherwise),
        _ => return None,
    })
}
