//! Nodes for code that no source spells: harnesses, stubs and probes.

use crate::tree::{Arg, Args, Call, CallLine, Callee, Checked, Expr, Literal, Position, StmtKind, Target, Var, VarId};

impl Position {
    /// For what is about the program as a whole.
    pub const START: Position = Position { file: 0, line: 1, column: 1 };
}

impl Checked {
    /// A new immutable name.
    pub fn add_var(&mut self, name: &str) -> VarId {
        self.vars.push(Var { name: name.into(), mutable: false });
        VarId(self.vars.len() as u32 - 1)
    }
}

impl Args {
    /// Values for the first parameters, in their order.
    pub fn of(values: impl IntoIterator<Item = Expr>) -> Args {
        Args::Written((0..).zip(values.into_iter().map(Arg::Value)).collect())
    }
}

impl Expr {
    pub fn text(text: &str) -> Expr {
        Expr::Literal(Literal::Text(text.into()))
    }

    pub fn call(callee: Callee, args: Args) -> Expr {
        Expr::Call(Box::new(Call { callee, args }))
    }
}

impl StmtKind {
    /// A `call` line that raises its failure, and perhaps binds its value.
    pub fn call(callee: Callee, args: Args, bind: Option<Target>) -> StmtKind {
        let (call, unwrap) = (Call { callee, args }, bind.is_some());
        let line = CallLine { call, bind, unwrap, ty: None, retry: None, timeout_ms: None, idempotent: false };
        StmtKind::Call(Box::new(line))
    }
}
