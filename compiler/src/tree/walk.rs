//! The children of each node of the tree, so that a pass spells out only the nodes that it cares about.

use crate::tree::{Arg, Args, Binding, Call, Callee, Clause, Def, Expr, Stmt, StmtKind, Target, VarId};

impl Expr {
    /// The expressions directly inside this one, in the order of evaluation. The body of an arrow is one of them.
    pub fn for_each_child<'a>(&'a self, mut f: impl FnMut(&'a Expr)) {
        match self {
            Expr::Literal(_) | Expr::Var(_) | Expr::Constant(_) | Expr::Input | Expr::Hole(_) => {}
            Expr::Array(items) | Expr::Template(items) => items.iter().for_each(f),
            Expr::Object(entries) => entries.iter().flat_map(|(key, value)| [key, value]).for_each(f),
            Expr::Negate(operand) | Expr::Not(operand) => f(operand),
            Expr::Binary(_, operands) => operands.iter().for_each(f),
            Expr::Choose(operands) => operands.iter().for_each(f),
            Expr::Chain(base, steps) => {
                f(base);
                steps.iter().for_each(|step| f(&step.key));
            }
            Expr::Call(call) => call.for_each_expr(f),
        }
    }

    /// This expression and then every one inside it, at any depth.
    pub fn visit<'a>(&'a self, f: &mut impl FnMut(&'a Expr)) {
        f(self);
        self.for_each_child(|child| child.visit(f));
    }

    pub fn reads(&self, var: VarId) -> bool {
        let mut found = false;
        self.visit(&mut |expr| found |= *expr == Expr::Var(var));
        found
    }
}

impl Call {
    /// The arguments that are expressions and the bodies of those that are arrows, in the order written.
    pub fn for_each_expr<'a>(&'a self, mut f: impl FnMut(&'a Expr)) {
        match &self.args {
            Args::Computed(object) => f(object),
            Args::Written(args) => {
                for (_, arg) in args {
                    match arg {
                        Arg::Value(value) => f(value),
                        Arg::Arrow(arrow) => f(&arrow.body),
                        Arg::Method(_) | Arg::Shape(_) => {}
                    }
                }
            }
        }
    }

    /// What it runs: any method that is passed to it, and its callee.
    pub fn methods(&self) -> impl Iterator<Item = Callee> {
        self.passed_methods().chain([self.callee])
    }

    /// The methods that are passed to this call by name, as a `fn`.
    pub fn passed_methods(&self) -> impl Iterator<Item = Callee> {
        let written = match &self.args {
            Args::Written(args) => args.as_slice(),
            Args::Computed(_) => &[],
        };
        written.iter().filter_map(|(_, arg)| match arg {
            Arg::Method(method) => Some(*method),
            _ => None,
        })
    }
}

impl Target {
    /// The names that it binds, assigns or changes.
    pub fn bindings(&self) -> &[Binding] {
        match self {
            Target::Name(binding) | Target::Place(binding, _) => std::slice::from_ref(binding),
            Target::Unpack(bindings) => bindings,
        }
    }

    /// The keys and indexes of a place; none for other targets.
    pub fn steps(&self) -> &[Expr] {
        match self {
            Target::Place(_, steps) => steps,
            Target::Name(_) | Target::Unpack(_) => &[],
        }
    }
}

impl Stmt {
    /// The `name` of a `let`, or the `bind` of a `call`.
    pub fn target(&self) -> Option<&Target> {
        match &self.kind {
            StmtKind::Let { target, .. } => Some(target),
            StmtKind::Call(line) => line.bind.as_ref(),
            _ => None,
        }
    }

    /// The expressions in this statement's own fields, clauses included, but none of those in its blocks. The value
    /// of a constant belongs to its [`Constant`](crate::tree::Constant), not to its line.
    pub fn for_each_expr<'a>(&'a self, mut f: impl FnMut(&'a Expr)) {
        self.for_each_operand(&mut f);
        self.clauses().for_each(|clause| f(&clause.expr));
    }

    /// As [`Stmt::for_each_expr`], without the clauses.
    pub fn for_each_operand<'a>(&'a self, mut f: impl FnMut(&'a Expr)) {
        match &self.kind {
            StmtKind::Let { target, value, .. } => target.steps().iter().chain([value]).for_each(f),
            StmtKind::Call(line) => {
                line.call.for_each_expr(&mut f);
                line.timeout_ms.iter().chain(line.bind.iter().flat_map(Target::steps)).for_each(f);
            }
            StmtKind::If { cond: operand, .. } | StmtKind::Match { on: operand, .. } => f(operand),
            StmtKind::RaiseAgain(operand) | StmtKind::Return(Some(operand)) => f(operand),
            StmtKind::While(repeat) => f(&repeat.cond),
            StmtKind::For(each) => f(&each.items),
            StmtKind::Raise { message, data, .. } => message.iter().chain(data).for_each(|field| f(field)),
            StmtKind::Assert { cond, message, .. } => [cond].into_iter().chain(message.as_deref()).for_each(f),
            StmtKind::Constant(_) | StmtKind::Try { .. } | StmtKind::Parallel(_) | StmtKind::Return(None) => {}
            StmtKind::Break | StmtKind::Continue | StmtKind::Hole(_) => {}
        }
    }

    /// The `@invariant` and `@decreases` clauses of a loop.
    pub fn clauses(&self) -> impl Iterator<Item = &Clause> {
        let (invariants, decreases) = match &self.kind {
            StmtKind::While(repeat) => (repeat.invariants.as_slice(), repeat.decreases.as_ref()),
            StmtKind::For(each) => (each.invariants.as_slice(), None),
            _ => (&[][..], None),
        };
        invariants.iter().chain(decreases)
    }

    /// The blocks directly inside this statement.
    pub fn for_each_block<'a>(&'a self, mut f: impl FnMut(&'a [Stmt])) {
        match &self.kind {
            StmtKind::If { then: first, otherwise: second, .. }
            | StmtKind::Try { body: first, handler: second, .. } => {
                f(first);
                f(second);
            }
            StmtKind::While(repeat) => f(&repeat.body),
            StmtKind::For(each) => f(&each.body),
            StmtKind::Match { cases, default, .. } => {
                cases.iter().map(|(_, body)| body).chain(default).for_each(|body| f(body));
            }
            StmtKind::Parallel(branches) => branches.iter().for_each(|branch| f(&branch.body)),
            StmtKind::Constant(_) | StmtKind::Let { .. } | StmtKind::Call(_) | StmtKind::Raise { .. } => {}
            StmtKind::RaiseAgain(_) | StmtKind::Return(_) | StmtKind::Assert { .. } => {}
            StmtKind::Break | StmtKind::Continue | StmtKind::Hole(_) => {}
        }
    }

    /// This statement and then every one inside it, at any depth.
    pub fn visit<'a>(&'a self, f: &mut impl FnMut(&'a Stmt)) {
        f(self);
        self.for_each_block(|block| block.iter().for_each(|inner| inner.visit(f)));
    }
}

impl Def {
    /// The expressions outside its body: clauses and defaults.
    pub fn header_exprs(&self) -> impl Iterator<Item = &Expr> {
        let defaults = self.params.iter().filter_map(|param| param.default.as_ref());
        self.clauses().map(|clause| &clause.expr).chain(defaults)
    }

    /// Its `@pre`, `@post` and `@decreases` clauses.
    pub fn clauses(&self) -> impl Iterator<Item = &Clause> {
        self.pre.iter().chain(&self.post).chain(&self.decreases)
    }
}
