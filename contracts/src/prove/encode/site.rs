//! Where an obligation comes from, and how it is shown.

use std::borrow::Cow;

use llmol_compiler::tree::{Arg, Args, Call, Callee, Checked, Clause, Expr, Literal, Pattern, Position, VarId};
use llmol_vm::types::TypeId;

use crate::prove::Kind;

/// An expression is shown down to this depth, and lists up to this length.
const SHOWN_DEPTH: u32 = 5;
const SHOWN_ITEMS: usize = 6;

#[derive(Clone)]
pub struct Site<'a> {
    pub kind: Kind,
    pub at: Position,
    pub about: About<'a>,
}

#[derive(Clone)]
pub enum About<'a> {
    Clause(&'a Clause),
    Expr(&'a Expr),
    Call(&'a Call),
    Place(VarId, &'a [Expr]),
    /// A name, and the type that it must have.
    Type(&'a str, TypeId),
    Text(Cow<'a, str>),
}

impl About<'_> {
    pub fn show(&self, checked: &Checked) -> String {
        let shown = Shown(checked);
        match self {
            About::Clause(clause) => clause.text.to_string(),
            About::Expr(expr) => shown.expr(expr, SHOWN_DEPTH),
            About::Call(call) => shown.call(call, SHOWN_DEPTH),
            About::Place(var, keys) => {
                keys.iter().fold(format!("${}", shown.name(*var)), |place, key| place + &shown.step(key, SHOWN_DEPTH))
            }
            About::Type(name, ty) => format!("{name}: {}", checked.types.display(*ty)),
            About::Text(text) => text.to_string(),
        }
    }
}

/// An expression, to any depth.
pub fn expression_text(checked: &Checked, expr: &Expr) -> String {
    Shown(checked).expr(expr, u32::MAX)
}

struct Shown<'a>(&'a Checked);

impl Shown<'_> {
    fn name(&self, var: VarId) -> &str {
        &self.0[var].name
    }

    fn expr(&self, expr: &Expr, depth: u32) -> String {
        let Some(depth) = depth.checked_sub(1) else { return "…".to_owned() };
        let whole = |expr| self.expr(expr, depth);
        let part = |expr| match expr {
            &Expr::Binary(..) | Expr::Choose(_) => format!("({})", whole(expr)),
            _ => whole(expr),
        };
        match expr {
            Expr::Literal(Literal::Float(float)) => llmol_vm::float_text(*float).to_string(),
            Expr::Literal(Literal::Text(text)) => format!("'{}'", text.escape_debug()),
            Expr::Literal(literal) => literal.to_string(),
            Expr::Var(var) => format!("${}", self.name(*var)),
            Expr::Constant(id) => format!("${}", self.0[*id].name),
            Expr::Input => "$input".to_owned(),
            Expr::Hole(name) => format!("?{name}"),
            Expr::Array(items) => format!("[{}]", listed(items.iter().map(whole))),
            Expr::Template(parts) => format!("join([{}])", listed(parts.iter().map(whole))),
            Expr::Object(entries) => {
                format!(
                    "{{{}}}",
                    listed(entries.iter().map(|(key, value)| format!("[{}]: {}", whole(key), whole(value))))
                )
            }
            Expr::Negate(operand) => format!("-{}", part(operand)),
            Expr::Not(operand) => format!("!{}", part(operand)),
            Expr::Binary(op, operands) => format!("{} {} {}", part(&operands[0]), op.spelling(), part(&operands[1])),
            Expr::Choose(parts) => format!("{} ? {} : {}", whole(&parts[0]), part(&parts[1]), whole(&parts[2])),
            Expr::Chain(base, steps) => steps.iter().fold(part(base), |chain, step| {
                let key = self.step(&step.key, depth);
                if step.optional { format!("{chain}?.{}", key.trim_start_matches('.')) } else { chain + &key }
            }),
            Expr::Call(call) => self.call(call, depth),
        }
    }

    fn step(&self, key: &Expr, depth: u32) -> String {
        match key {
            Expr::Literal(Literal::Text(key))
                if key.starts_with(char::is_alphabetic) && key.chars().all(|c| c.is_alphanumeric() || c == '_') =>
            {
                format!(".{key}")
            }
            _ => format!("[{}]", self.expr(key, depth)),
        }
    }

    fn method(&self, callee: Callee) -> String {
        match callee {
            Callee::Builtin(method) => method.name().trim_start_matches("core.").trim_start_matches("flow.").to_owned(),
            _ => self.0.target_name(callee),
        }
    }

    fn call(&self, call: &Call, depth: u32) -> String {
        let is_variadic =
            |at: u32| matches!(call.callee, Callee::Builtin(method) if method.signature().params[at as usize].variadic);
        let args = match &call.args {
            Args::Computed(args) => format!("...{}", self.expr(args, depth)),
            Args::Written(args) => listed(args.iter().map(|(at, arg)| match arg {
                Arg::Value(Expr::Array(items)) if is_variadic(*at) => {
                    listed(items.iter().map(|item| self.expr(item, depth)))
                }
                Arg::Value(value) => self.expr(value, depth),
                Arg::Arrow(arrow) => format!("({}) => {}", self.patterns(&arrow.params), self.expr(&arrow.body, depth)),
                Arg::Method(method) => format!("'{}'", self.method(*method)),
                Arg::Shape(ty) => self.0.types.display(*ty).to_string(),
            })),
        };
        format!("{}({args})", self.method(call.callee))
    }

    fn patterns(&self, patterns: &[Pattern]) -> String {
        listed(patterns.iter().map(|pattern| match pattern {
            Pattern::Name(var) => self.name(*var).to_owned(),
            Pattern::Unpack(parts) => format!("[{}]", self.patterns(parts)),
        }))
    }
}

fn listed(mut items: impl Iterator<Item = String>) -> String {
    let shown = Vec::from_iter(items.by_ref().take(SHOWN_ITEMS)).join(", ");
    if items.next().is_some() { shown + ", …" } else { shown }
}
