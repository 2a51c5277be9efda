//! Other bodies for a def: trivial ones, and its own with one slip.

use llmol_compiler::tree::{BinaryOp, Def, Expr, Literal, Stmt, StmtKind, Target, VarId};
use llmol_vm::types::Types;

use crate::testing::generate::Generator;
use crate::testing::subject::Subject;

/// A longer body is sampled evenly.
const MOST_EDITS: usize = 64;

pub(super) struct Mutant {
    pub def: Def,
    pub line: u32,
    pub change: String,
}

/// Bodies that return a plain constant or a parameter.
pub(super) fn trivial(subject: &Subject) -> Vec<Mutant> {
    let def = subject.def();
    let constants = Generator::new(subject, 0).plainest(def.result_ty.unwrap_or(Types::ANY));
    let constants = constants.iter().map(|value| (value.to_string(), value.expr()));
    // One of another type is no rival, and ruling it out would flatter the contract.
    let params = def.params.iter().filter(|param| match (param.ty, def.result_ty) {
        (Some(given), Some(wanted)) => subject.slice.types.implies(given, wanted),
        _ => true,
    });
    let params = params.map(|param| (name(subject, param.var), Expr::Var(param.var)));
    let returning = |(text, value)| {
        let body = vec![Stmt { at: def.at, kind: StmtKind::Return(Some(value)) }];
        Mutant { def: Def { body, ..def.clone() }, line: def.at.line, change: format!("return {text}") }
    };
    constants.chain(params).map(returning).collect()
}

/// Where a slip goes: the nth statement, and perhaps the nth expression in it.
enum Edit {
    Statement(StmtKind),
    Expression(usize, Expr),
}

pub(super) fn edits(subject: &Subject) -> Vec<Mutant> {
    let original = without_inner_contracts(subject.def());
    let mut statements = Vec::new();
    original.body.iter().for_each(|statement| statement.visit(&mut |statement| statements.push(statement)));
    let mut edits = Vec::new();
    for (at, statement) in statements.iter().enumerate() {
        edits.extend(statement_slip(statement, &statements).map(|(change, kind)| (at, change, Edit::Statement(kind))));
        let mut inner = Vec::new();
        statement.for_each_expr(|expr| expr.visit(&mut |expr| inner.push(expr)));
        // No contract can speak of a failure's message.
        for (nth, expr) in inner.into_iter().enumerate().filter(|_| !matches!(statement.kind, StmtKind::Raise { .. })) {
            edits
                .extend(slips(subject, expr).into_iter().map(|(change, new)| (at, change, Edit::Expression(nth, new))));
        }
    }
    let stride = edits.len().div_ceil(MOST_EDITS).max(1);
    let apply = |(at, change, edit): (usize, String, Edit)| {
        let (mut def, mut count) = (original.clone(), 0..);
        for_each_statement(&mut def, |statement| {
            if count.next() == Some(at) {
                edit.apply(statement);
            }
        });
        Mutant { def, line: statements[at].at.line, change }
    };
    edits.into_iter().step_by(stride).map(apply).collect()
}

impl Edit {
    fn apply(&self, statement: &mut Stmt) {
        match self {
            Edit::Statement(kind) => statement.kind = kind.clone(),
            Edit::Expression(nth, new) => {
                let mut count = 0..;
                for expr in statement.exprs_mut() {
                    expr.visit_mut(&mut |expr| {
                        if count.next() == Some(*nth) {
                            *expr = new.clone();
                        }
                    });
                }
            }
        }
    }
}

fn for_each_statement(def: &mut Def, mut f: impl FnMut(&mut Stmt)) {
    def.body.iter_mut().for_each(|statement| statement.visit_mut(&mut f));
}

/// A reader who skips the body does not see its invariants and asserts, so they earn the contract nothing.
fn without_inner_contracts(def: &Def) -> Def {
    let mut def = def.clone();
    for_each_statement(&mut def, |statement| match &mut statement.kind {
        StmtKind::While(repeat) => (repeat.invariants, repeat.decreases) = (Vec::new(), None),
        StmtKind::For(each) => each.invariants.clear(),
        StmtKind::Assert { .. } => statement.kind = nothing(),
        _ => {}
    });
    def
}

fn nothing() -> StmtKind {
    StmtKind::Try { body: Vec::new(), catch: None, handler: Vec::new() }
}

/// No slip changes which names are bound on a path, so the tree stays sound.
fn statement_slip(statement: &Stmt, all: &[&Stmt]) -> Option<(String, StmtKind)> {
    let returned_text = |statement: &Stmt| match &statement.kind {
        StmtKind::Return(Some(Expr::Literal(Literal::Text(text)))) => Some(text.clone()),
        _ => None,
    };
    let dropped = || Some(("drop the assignment".to_owned(), nothing()));
    match &statement.kind {
        StmtKind::Let { target: Target::Place(..), .. } => dropped(),
        StmtKind::Let { target: Target::Name(name), value, .. } if value.reads(name.var) => dropped(),
        StmtKind::If { cond, then, otherwise } => {
            let (cond, then, otherwise) = (cond.clone(), otherwise.clone(), then.clone());
            Some(("negate the condition".to_owned(), StmtKind::If { cond, then, otherwise }))
        }
        _ => {
            let old = returned_text(statement)?;
            let new = all.iter().filter_map(|other| returned_text(other)).find(|new| *new != old)?;
            Some((format!("'{old}' → '{new}'"), StmtKind::Return(Some(Expr::Literal(Literal::Text(new))))))
        }
    }
}

fn slips(subject: &Subject, expr: &Expr) -> Vec<(String, Expr)> {
    let literal = |old: &dyn ToString, new: &dyn ToString, value| {
        (format!("{} → {}", old.to_string(), new.to_string()), Expr::Literal(value))
    };
    match expr {
        Expr::Binary(op, operands) => {
            let swap = |new: BinaryOp| {
                (format!("{} → {}", op.spelling(), new.spelling()), Expr::Binary(new, operands.clone()))
            };
            rival(*op).map(swap).into_iter().collect()
        }
        Expr::Literal(Literal::Int(old)) => {
            let near = [1, -1].into_iter().filter_map(|step| old.checked_add(step));
            near.map(|new| literal(old, &new, Literal::Int(new))).collect()
        }
        Expr::Literal(Literal::Bool(old)) => vec![literal(old, &!old, Literal::Bool(!old))],
        Expr::Not(operand) => vec![("drop the `!`".to_owned(), (**operand).clone())],
        Expr::Negate(operand) => vec![("drop the `-`".to_owned(), (**operand).clone())],
        Expr::Choose(parts) => {
            let [cond, yes, no] = (**parts).clone();
            vec![("swap the arms of `?:`".to_owned(), Expr::Choose(Box::new([cond, no, yes])))]
        }
        Expr::Var(old) => {
            let params = &subject.def().params;
            let ty = params.iter().find(|param| param.var == *old).map(|param| param.ty);
            let twin = params.iter().find(|param| param.var != *old && Some(param.ty) == ty);
            let change = |new| (format!("{} → {}", name(subject, *old), name(subject, new)), Expr::Var(new));
            twin.map(|twin| change(twin.var)).into_iter().collect()
        }
        _ => Vec::new(),
    }
}

/// The operator that a slip would put in its place.
fn rival(op: BinaryOp) -> Option<BinaryOp> {
    use BinaryOp::*;
    Some(match op {
        Add => Sub,
        Sub | Mul => Add,
        Div | FloorDiv => Mul,
        Mod => FloorDiv,
        Eq => Ne,
        Ne => Eq,
        Lt => Le,
        Le => Lt,
        Gt => Ge,
        Ge => Gt,
        And => Or,
        Or => And,
        Coalesce => return None,
    })
}

fn name(subject: &Subject, var: VarId) -> String {
    format!("${}", subject.slice[var].name)
}
