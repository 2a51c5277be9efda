//! Terms as SMT-LIB. No name from a program is ever printed, and its text only as escapes within a string.

use std::fmt::Write;

use foldhash::HashSet;
use num_bigint::BigInt;
use num_traits::{One, Signed};

use super::term::Node;
use super::{FIRST_UNMODELLED_CHAR, Op, Sort, Term, Terms, View};

pub struct Printer<'a> {
    t: &'a Terms,
    /// The terms that have a name in the scope being printed.
    named: HashSet<Term>,
    is_linear: bool,
}

impl<'a> Printer<'a> {
    pub fn new(t: &'a Terms) -> Printer<'a> {
        Printer::with_variables(t, &[])
    }

    /// Prints these terms as variables, whatever they are made of.
    pub fn with_variables(t: &'a Terms, variables: &[Term]) -> Printer<'a> {
        Printer { t, named: variables.iter().copied().collect(), is_linear: false }
    }

    /// If so, products and quotients of variables are printed as functions of which nothing is known.
    pub fn linear(self, is_linear: bool) -> Printer<'a> {
        Printer { is_linear, ..self }
    }

    pub fn name(term: Term) -> String {
        format!("t{}", term.0)
    }

    /// What every query may use.
    pub fn preamble() -> String {
        let mut out =
            "(declare-sort Handle 0)(declare-fun float (Int) Handle)(declare-fun rare (Int) String)".to_owned();
        out.extend(["*", "div", "mod"].map(|name| format!("(declare-fun some{name} (Int Int) Int)")));
        for view in View::ALL {
            let (second, result) = view.sorts();
            let second = second.map(|sort| format!(" {sort:?}")).unwrap_or_default();
            let _ = write!(out, "(declare-fun v{view:?} (Handle{second}) {result:?})");
        }
        out
    }

    /// Declares the symbols from `first` on, and says how many there are.
    pub fn declare(&self, first: usize, out: &mut String) -> usize {
        let symbols = self.t.symbols.borrow();
        for (at, (args, result)) in symbols.iter().enumerate().skip(first) {
            let args = Vec::from_iter(args.iter().map(|sort| format!("{sort:?}"))).join(" ");
            let _ = write!(out, "(declare-fun k{at} ({args}) {result:?})");
        }
        symbols.len()
    }

    /// Each part is named by a `let`, so the text is as small as the shared term.
    pub fn term(&self, root: Term, out: &mut String) {
        let cone = self.t.cone(&[root], |term, node| node.op != Op::Forall && !self.named.contains(&term));
        let mut scope = Printer { named: self.named.clone(), ..*self };
        let mut open = 0;
        for term in cone {
            let node = self.t.node(term);
            if term != root && !node.args.is_empty() && !scope.named.contains(&term) {
                let _ = write!(out, "(let (({} ", Printer::name(term));
                scope.operand(term, out);
                out.push_str("))");
                scope.named.insert(term);
                open += 1;
            }
        }
        scope.operand(root, out);
        out.extend(std::iter::repeat_n(')', open));
    }

    fn operand(&self, term: Term, out: &mut String) {
        if self.named.contains(&term) {
            return out.push_str(&Printer::name(term));
        }
        let node = self.t.node(term);
        match &node.op {
            Op::Bool(value) => out.push_str(if *value { "true" } else { "false" }),
            Op::Sum(factors) => self.sum(factors, &node.args, out),
            Op::Text(text) => string(text, out),
            Op::Float(bits) => out.push_str(&format!("(float {bits})")),
            Op::Bound(depth) => out.push_str(&format!("b{depth}")),
            Op::Forall => self.quantifier(&node, out),
            Op::Theory(name @ ("*" | "div" | "mod")) if self.is_linear && self.t.as_int(node.args[1]).is_none() => {
                self.application(&format!("some{name}"), &node.args, out);
            }
            Op::Theory(name) => self.application(name, &node.args, out),
            Op::View(view) => self.application(&format!("v{view:?}"), &node.args, out),
            Op::Symbol(at) => self.application(&format!("k{at}"), &node.args, out),
        }
    }

    fn application(&self, name: &str, args: &[Term], out: &mut String) {
        if args.is_empty() {
            return out.push_str(name);
        }
        let _ = write!(out, "({name}");
        for &arg in args {
            out.push(' ');
            self.operand(arg, out);
        }
        out.push(')');
    }

    fn sum(&self, factors: &[BigInt], args: &[Term], out: &mut String) {
        if args.is_empty() {
            return number(&factors[0], out);
        }
        out.push_str("(+ ");
        for (factor, &arg) in factors.iter().zip(args) {
            if factor.is_one() {
                self.operand(arg, out);
            } else {
                out.push_str("(* ");
                number(factor, out);
                out.push(' ');
                self.operand(arg, out);
                out.push(')');
            }
            out.push(' ');
        }
        number(&factors[args.len()], out);
        out.push(')');
    }

    fn quantifier(&self, node: &Node, out: &mut String) {
        let (variable, body) = (node.args[0], node.args[1]);
        let sort: Sort = self.t.node(variable).sort;
        out.push_str("(forall ((");
        self.operand(variable, out);
        let _ = write!(out, " {sort:?}))");
        // A name for a term over an outer variable of the same depth would mean the wrong one in here.
        let is_outer = |term, node: &Node| node.free == 0 && self.named.contains(&term);
        let used = self.t.cone(&[body], |term, node| !is_outer(term, node));
        let named = used.into_iter().filter(|&term| is_outer(term, &self.t.node(term))).collect();
        Printer { named, ..*self }.term(body, out);
        out.push(')');
    }
}

fn number(value: &BigInt, out: &mut String) {
    let _ = if value.is_negative() { write!(out, "(- {})", value.magnitude()) } else { write!(out, "{value}") };
}

fn string(text: &str, out: &mut String) {
    let is_rare = |c: char| u32::from(c) >= FIRST_UNMODELLED_CHAR;
    let has_rare = text.contains(is_rare);
    out.push_str(if has_rare { "(str.++ \"" } else { "\"" });
    for c in text.chars() {
        let _ = match c {
            _ if c.is_ascii_alphanumeric() => write!(out, "{c}"),
            _ if is_rare(c) => write!(out, "\" (rare {}) \"", u32::from(c)),
            _ => write!(out, "\\u{{{:x}}}", u32::from(c)),
        };
    }
    out.push_str(if has_rare { "\")" } else { "\"" });
}
