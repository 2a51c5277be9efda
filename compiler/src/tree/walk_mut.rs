//! Walks that may change the tree. They meet nodes in the same order as those that only read it.

use crate::tree::{Arg, Args, Block, Call, Callee, Def, Expr, Stmt, StmtKind, Target};

impl Expr {
    /// This expression and then every one inside what it has become.
    pub fn visit_mut(&mut self, f: &mut impl FnMut(&mut Expr)) {
        f(self);
        let mut visit = |child: &mut Expr| child.visit_mut(f);
        match self {
            Expr::Literal(_) | Expr::Var(_) | Expr::Constant(_) | Expr::Input | Expr::Hole(_) => {}
            Expr::Array(items) | Expr::Template(items) => items.iter_mut().for_each(visit),
            Expr::Object(entries) => entries.iter_mut().flat_map(|(key, value)| [key, value]).for_each(visit),
            Expr::Negate(operand) | Expr::Not(operand) => visit(operand),
            Expr::Binary(_, operands) => operands.iter_mut().for_each(visit),
            Expr::Choose(operands) => operands.iter_mut().for_each(visit),
            Expr::Chain(base, steps) => {
                visit(base);
                steps.iter_mut().for_each(|step| visit(&mut step.key));
            }
            Expr::Call(call) => call.exprs_mut().into_iter().for_each(visit),
        }
    }
}

impl Call {
    fn exprs_mut(&mut self) -> Vec<&mut Expr> {
        match &mut self.args {
            Args::Computed(object) => vec![object],
            Args::Written(args) => Vec::from_iter(args.iter_mut().filter_map(|(_, arg)| match arg {
                Arg::Value(value) => Some(value),
                Arg::Arrow(arrow) => Some(&mut arrow.body),
                Arg::Method(_) | Arg::Shape(_) => None,
            })),
        }
    }

    /// The callee, and the methods that are passed to it by name.
    fn for_each_method_mut(&mut self, f: &mut impl FnMut(&mut Callee)) {
        f(&mut self.callee);
        let Args::Written(args) = &mut self.args else { return };
        for (_, arg) in args {
            if let Arg::Method(method) = arg {
                f(method);
            }
        }
    }
}

impl Target {
    fn steps_mut(&mut self) -> &mut [Expr] {
        if let Target::Place(_, steps) = self { steps } else { &mut [] }
    }
}

impl Stmt {
    /// As [`Stmt::for_each_expr`].
    pub fn exprs_mut(&mut self) -> Vec<&mut Expr> {
        match &mut self.kind {
            StmtKind::Let { target, value, .. } => target.steps_mut().iter_mut().chain([value]).collect(),
            StmtKind::Call(line) => {
                let place = line.bind.iter_mut().flat_map(Target::steps_mut);
                line.call.exprs_mut().into_iter().chain(&mut line.timeout_ms).chain(place).collect()
            }
            StmtKind::If { cond: operand, .. }
            | StmtKind::Match { on: operand, .. }
            | StmtKind::RaiseAgain(operand)
            | StmtKind::Return(Some(operand)) => vec![operand],
            StmtKind::While(repeat) => {
                let clauses = repeat.invariants.iter_mut().chain(&mut repeat.decreases);
                [&mut repeat.cond].into_iter().chain(clauses.map(|clause| &mut clause.expr)).collect()
            }
            StmtKind::For(each) => {
                [&mut each.items].into_iter().chain(each.invariants.iter_mut().map(|clause| &mut clause.expr)).collect()
            }
            StmtKind::Raise { message, data, .. } => message.iter_mut().chain(data).map(|field| &mut **field).collect(),
            StmtKind::Assert { cond, message, .. } => [cond].into_iter().chain(message.as_deref_mut()).collect(),
            _ => Vec::new(),
        }
    }

    fn blocks_mut(&mut self) -> Vec<&mut Block> {
        match &mut self.kind {
            StmtKind::If { then: first, otherwise: second, .. }
            | StmtKind::Try { body: first, handler: second, .. } => vec![first, second],
            StmtKind::While(repeat) => vec![&mut repeat.body],
            StmtKind::For(each) => vec![&mut each.body],
            StmtKind::Match { cases, default, .. } => cases.iter_mut().map(|(_, body)| body).chain(default).collect(),
            StmtKind::Parallel(branches) => branches.iter_mut().map(|branch| &mut branch.body).collect(),
            _ => Vec::new(),
        }
    }

    /// This statement and then every one inside what it has become.
    pub fn visit_mut(&mut self, f: &mut impl FnMut(&mut Stmt)) {
        f(self);
        self.blocks_mut().into_iter().flatten().for_each(|inner| inner.visit_mut(f));
    }
}

impl Def {
    pub fn drop_invariants(&mut self) {
        for statement in &mut self.body {
            statement.visit_mut(&mut |statement| match &mut statement.kind {
                StmtKind::While(repeat) => repeat.invariants.clear(),
                StmtKind::For(each) => each.invariants.clear(),
                _ => {}
            });
        }
    }

    /// Every place that names a method, in its body, clauses and defaults.
    pub fn for_each_method_mut(&mut self, mut f: impl FnMut(&mut Callee)) {
        fn within(expr: &mut Expr, f: &mut impl FnMut(&mut Callee)) {
            expr.visit_mut(&mut |inner| {
                if let Expr::Call(call) = inner {
                    call.for_each_method_mut(f);
                }
            });
        }
        let clauses = self.pre.iter_mut().chain(&mut self.post).chain(&mut self.decreases);
        let defaults = self.params.iter_mut().filter_map(|param| param.default.as_mut());
        clauses.map(|clause| &mut clause.expr).chain(defaults).for_each(|expr| within(expr, &mut f));
        for statement in &mut self.body {
            statement.visit_mut(&mut |statement| {
                if let StmtKind::Call(line) = &mut statement.kind {
                    line.call.for_each_method_mut(&mut f);
                }
                statement.exprs_mut().into_iter().for_each(|expr| within(expr, &mut f));
            });
        }
    }
}
