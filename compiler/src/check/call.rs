//! `call` lines.

use llmol_vm::methods::{Builtin, EffectMethod};

use super::Checker;
use super::expression::STAND_IN;
use super::methods::{Method, Site};
use super::scope::Exit;
use crate::Code;
use crate::syntax::document::{Kind, Node};
use crate::syntax::grammar::{Fields, Key, RETRY};
use crate::tree::{Args, Call, CallLine, Expr, Literal, Retry, StmtKind, Target};

const DEFAULT_BACKOFF_MS: f64 = 200.0;

/// The statement that a call of `flow.break` or `flow.continue` is.
pub fn jump(method: &str) -> Option<StmtKind> {
    // Most names are neither, and this spares them a lookup.
    match (method.ends_with("break") || method.ends_with("continue")).then(|| Builtin::named(method))?? {
        Builtin::Effect(EffectMethod::Break) => Some(StmtKind::Break),
        Builtin::Effect(EffectMethod::Continue) => Some(StmtKind::Continue),
        _ => None,
    }
}

impl<'d> Checker<'d, '_> {
    pub(super) fn call_statement(&mut self, fields: &Fields<'d>) -> (StmtKind, Exit) {
        let Some(target) = fields.get(Key::Target) else { return self.unchecked(fields.node) };
        let name = target.text();
        if !name.contains('.')
            && let Some(builtin) = Builtin::named(name)
        {
            let message = format!("A `target` is `namespace.method`, and `{name}` has no namespace.");
            self.report(target.at(), Code::UnknownMethod, message, format!("Write `{}`.", builtin.name()));
        }
        if let Some(jump) = jump(name) {
            return self.jump_statement(jump, name, fields);
        }
        let (args, site) = (fields.get(Key::Args), Site { string: target, inner: 0, in_expression: false });
        let unreadable = args.is_none() && fields.is_written(Key::Args);
        let call = match self.method(name, site) {
            Method::Known(callee) if !unreadable => {
                Ok(Call { callee, args: self.named_arguments(callee, args, target.at()) })
            }
            Method::Known(callee) | Method::Assumed(callee) => {
                Ok(Call { callee, args: Args::Computed(self.any_arguments(args)) })
            }
            Method::Unknown => Err(self.any_arguments(args)),
        };
        let timeout_ms = fields.get(Key::TimeoutMs).map(|node| self.timeout(node));
        let retry = fields.get(Key::Retry).map(|node| self.retry(node));
        let (ty, unwrap) = (self.declared_type(fields), fields.is_true(Key::Unwrap));
        let bind = fields.get(Key::Bind).map(|node| {
            if node.kind() == Kind::Array && !unwrap {
                let message = "An envelope is an object, so it cannot be unpacked.";
                self.report(node.at(), Code::InvalidField, message, r#"Add "unwrap":true to unpack the value."#);
            }
            self.target(node, fields.is_true(Key::Mut), ty.filter(|_| unwrap))
        });
        let kind = match call {
            Ok(call) => {
                self.unit.context.binds_envelope |= bind.is_some() && !unwrap;
                let idempotent = fields.is_true(Key::Idempotent);
                StmtKind::Call(Box::new(CallLine { call, bind, unwrap, ty, retry, timeout_ms, idempotent }))
            }
            Err(value) => StmtKind::Let { target: bind.unwrap_or(Target::Unpack(Vec::new())), value, ty: None },
        };
        (kind, Exit::GoesOn)
    }

    /// The arguments of a method whose parameters are unknown. Any of them might be a shape, which is no value.
    fn any_arguments(&mut self, args: Option<Node<'d>>) -> Expr {
        match args {
            Some(object) if object.kind() == Kind::Object => {
                let values = object.entries().filter(|(key, _)| key.text() != "shape");
                Expr::Array(values.map(|(_, value)| self.value(value, true)).collect())
            }
            Some(expression) => self.value(expression, true),
            None => STAND_IN,
        }
    }

    fn jump_statement(&mut self, jump: StmtKind, name: &str, fields: &Fields<'d>) -> (StmtKind, Exit) {
        if let Some(args) =
            fields.get(Key::Args).filter(|args| args.kind() != Kind::Object || args.items().next().is_some())
        {
            self.report(args.at(), Code::BadArguments, format!("`{name}` takes no arguments."), "Remove `args`.");
        }
        for key in [Key::Bind, Key::Retry, Key::TimeoutMs, Key::Type, Key::Shape] {
            if let Some(node) = fields.get(key) {
                let message = format!("`{name}` never gives an answer, so `{}` means nothing.", key.text());
                self.report(node.at(), Code::InvalidField, message, "Remove the field.");
            }
        }
        let context = &mut self.unit.context;
        let (message, fix) = match &mut context.loop_is_left {
            Some(is_left) => {
                *is_left |= matches!(jump, StmtKind::Break);
                return (jump, Exit::Stops);
            }
            None if context.in_branch => {
                ("is in no loop of its branch of `parallel`", "Bind a flag here, and test it after the `parallel`.")
            }
            None => ("is not in a loop", "Put it in the body of a `while` or `for`; `return` leaves a def."),
        };
        self.report(fields.node.at(), Code::MisplacedStatement, format!("`{name}` {message}."), fix);
        self.unchecked(fields.node)
    }

    fn timeout(&mut self, node: Node<'d>) -> Expr {
        let value = self.value(node, false);
        let is_wrong = match &value {
            Expr::Literal(Literal::Int(ms)) => *ms < 0,
            Expr::Literal(Literal::Float(ms)) => *ms < 0.0,
            Expr::Literal(_) | Expr::Template(_) | Expr::Array(_) | Expr::Object(_) => true,
            _ => false,
        };
        if is_wrong {
            let message = "`timeout_ms` takes a number of milliseconds that is not negative.";
            self.report(node.at(), Code::InvalidField, message, r#"Write it like "timeout_ms":5000."#);
        }
        value
    }

    fn retry(&mut self, node: Node<'d>) -> Retry {
        let fields = Fields::read(&RETRY, node, &mut self.unit.problems);
        Retry {
            attempts: fields.text(Key::Attempts).and_then(|text| text.parse().ok()).unwrap_or(1),
            backoff_ms: fields.text(Key::BackoffMs).and_then(|text| text.parse().ok()).unwrap_or(DEFAULT_BACKOFF_MS),
            on: fields.get(Key::On).map(|failures| failures.items().map(|failure| failure.text().into()).collect()),
        }
    }
}
