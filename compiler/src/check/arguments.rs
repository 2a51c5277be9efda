//! Matches arguments to parameters: by name on a `call` line, by position in an expression.

use std::sync::LazyLock;

use llmol_vm::methods::{Builtin, EffectMethod, HigherOrder};
use llmol_vm::types::Type;

use super::Checker;
use super::call::jump;
use super::expression::{STAND_IN, holds_prose};
use super::literals::{self, Mismatch};
use super::methods::{Formal, Method, Site, Takes};
use crate::Code;
use crate::suggest::{listed, nearest};
use crate::syntax::document::{Kind, Node};
use crate::syntax::expression::{Form, Syntax, parse_function};
use crate::syntax::{excerpt, is_name};
use crate::tree::{Arg, Args, Call, Callee, Expr, Literal};

const MAP: Callee = Callee::Builtin(Builtin::HigherOrder(HigherOrder::Map));
const REDUCE: Callee = Callee::Builtin(Builtin::HigherOrder(HigherOrder::Reduce));
const SPAWN: Callee = Callee::Builtin(Builtin::Effect(EffectMethod::Spawn));

/// `range` is the one method whose first parameter may be left out.
fn is_range(callee: Callee) -> bool {
    static RANGE: LazyLock<Option<Callee>> = LazyLock::new(|| Builtin::named("flow.range").map(Callee::Builtin));
    matches!(callee, Callee::Builtin(Builtin::Pure(_))) && *RANGE == Some(callee)
}

fn is_required(callee: Callee, formal: &Formal) -> bool {
    if is_range(callee) { &*formal.name == "end" } else { formal.required }
}

/// How many arguments a method passes to its `fn`.
fn passed_to_fn(callee: Callee) -> usize {
    match callee {
        SPAWN => 0,
        REDUCE => 2,
        _ => 1,
    }
}

impl<'d> Checker<'d, '_> {
    /// The method with its parameters, as in `core.slice(x, start, end?)`.
    fn usage(&mut self, callee: Callee) -> String {
        let formals = self.formals(callee);
        let names = formals.iter().take(20).map(|formal| {
            let (before, after) =
                (if formal.variadic { "..." } else { "" }, if is_required(callee, formal) { "" } else { "?" });
            format!("{before}{}{after}", formal.name)
        });
        format!("{}({})", self.method_name(callee), names.collect::<Vec<_>>().join(", "))
    }

    /// The `args` of a `call` line whose target is at `at`.
    pub(super) fn named_arguments(&mut self, callee: Callee, args: Option<Node<'d>>, at: u32) -> Args {
        let formals = self.formals(callee);
        if let Some(string) = args.filter(|args| args.kind() == Kind::String) {
            return Args::Computed(self.computed_arguments(callee, &formals, string));
        }
        self.check_names(callee, &formals, 0, args, at);
        let mut written = Vec::with_capacity(args.map_or(0, |args| args.entries().count()));
        let mut function = None;
        for (key, node) in args.into_iter().flat_map(Node::entries) {
            let Some(index) = formals.iter().position(|formal| *formal.name == *key.text()) else { continue };
            let argument = match formals[index].takes {
                Takes::Value(_) => {
                    let value = self.value(node, holds_prose(key));
                    self.check_literal(callee, &formals[index], &value, formals[index].variadic, node.at());
                    Arg::Value(value)
                }
                Takes::Shape | Takes::Methods if node.kind() == Kind::Null && !formals[index].required => continue,
                Takes::Shape => Arg::Shape(self.shape(node)),
                Takes::Function if node.as_str().is_some_and(|text| text.contains("=>")) => {
                    self.arrow_on_line(callee, &formals[index], node, args.and_then(|args| args.get("args")))
                }
                Takes::Methods => Arg::Value(self.described_methods(node)),
                Takes::Function => {
                    self.named_function(node.as_str(), Site { string: node, inner: 0, in_expression: false })
                }
            };
            if let Arg::Method(method) = argument {
                function = Some((method, node.at()));
            }
            written.push((index as u32, argument));
        }
        if let Some((method, at)) = function {
            let further = written.iter().find(|(index, _)| &*formals[*index as usize].name == "args");
            let further =
                further.and_then(|(_, argument)| if let Arg::Value(value) = argument { Some(value) } else { None });
            self.check_function(callee, method, further.zip(args.and_then(|args| args.get("args"))), at);
        }
        Args::Written(written)
    }

    fn computed_arguments(&mut self, callee: Callee, formals: &[Formal], string: Node<'d>) -> Expr {
        let value = self.value(string, false);
        if let Some(formal) = formals.iter().find(|formal| formal.required && !matches!(formal.takes, Takes::Value(_)))
        {
            let message = format!(
                "`{}` of `{}` must be known at load, so `args` cannot be computed.",
                formal.name,
                self.method_name(callee)
            );
            self.report(string.at(), Code::BadArguments, message, "Write `args` as an object.");
        } else if matches!(value, Expr::Literal(_) | Expr::Template(_) | Expr::Array(_)) {
            let fix = format!("Name each argument of `{}` in an object.", self.usage(callee));
            self.report(string.at(), Code::BadArguments, "`args` is an object, or an expression that gives one.", fix);
        }
        value
    }

    pub(super) fn check_argument_names(&mut self, callee: Callee, args: Option<Node<'d>>, at: u32) {
        let formals = self.formals(callee);
        self.check_names(callee, &formals, 0, args, at);
    }

    /// Reports the unknown and missing keys of an object of arguments. The first `passed` come from elsewhere.
    fn check_names(&mut self, callee: Callee, formals: &[Formal], passed: usize, args: Option<Node<'d>>, at: u32) {
        let formals = &formals[passed..];
        let is_given = |formal: &Formal| args.is_some_and(|args| args.get(&formal.name).is_some());
        let mut missing: Vec<&str> = formals
            .iter()
            .filter(|formal| is_required(callee, formal) && !is_given(formal))
            .map(|formal| &*formal.name)
            .collect();
        for (key, _) in args.into_iter().flat_map(Node::entries) {
            if self.has_enough_errors() || formals.iter().any(|formal| *formal.name == *key.text()) {
                continue;
            }
            // A misnamed argument is one mistake, not also a missing one.
            let near = nearest(key.text(), formals.iter().map(|formal| &*formal.name)).or(missing.first().copied());
            missing.retain(|&name| Some(name) != near);
            let usage = self.usage(callee);
            let fix = near.map_or("Remove it".to_owned(), |near| format!("Write `{near}`"))
                + &format!(": the method is `{usage}`.");
            let more = if passed > 0 { " further" } else { "" };
            let message = format!("`{}` takes no{more} argument `{}`.", self.method_name(callee), excerpt(key.text()));
            self.report(key.at(), Code::BadArguments, message, fix);
        }
        if !missing.is_empty() {
            let message = format!(
                "`{}` needs {}.",
                self.method_name(callee),
                listed(missing.iter().map(|name| format!("`{name}`")))
            );
            let fix = format!("Pass every argument of `{}` that has no `?`.", self.usage(callee));
            self.report(args.map_or(at, Node::at), Code::BadArguments, message, fix);
        }
    }

    /// Reports a literal that cannot have the parameter's type; with `many`, an array of that type.
    fn check_literal(&mut self, callee: Callee, formal: &Formal, value: &Expr, many: bool, at: u32) {
        let Some(mut ty) = formal.ty().filter(|_| !(formal.nullable && *value == Expr::Literal(Literal::Null))) else {
            return;
        };
        let types = &mut self.program.checked.types;
        if many {
            ty = types.intern(Type::Array(ty));
        }
        let Some(Mismatch { path, ty, found }) = literals::mismatch(value, ty, types) else { return };
        let (wanted, found) = (excerpt(&types.display(ty).to_string()), literals::described(found));
        let message = format!(
            "`{}{}` of `{}` must be `{wanted}`, but is {found}.",
            formal.name,
            excerpt(&path),
            self.method_name(callee)
        );
        let fix = match value {
            Expr::Literal(Literal::Text(name)) if self.is_visible(name) => {
                format!("Write `${name}` for the value of that name.")
            }
            _ => format!("Pass a value of type `{wanted}`."),
        };
        self.report(at, Code::BadArguments, message, fix);
    }

    fn arrow_on_line(&mut self, callee: Callee, formal: &Formal, string: Node<'d>, further: Option<Node<'d>>) -> Arg {
        if let Some(further) = further.filter(|_| callee == MAP) {
            let fix = "Remove `args`: an arrow reads the names around it.";
            self.report(further.at(), Code::BadArguments, "An arrow takes no further arguments.", fix);
        }
        match parse_function(string.text()) {
            Ok(syntax) => {
                self.function_in_expression(callee, formal, syntax, Site { string, inner: 0, in_expression: true })
            }
            Err(problem) => {
                self.report_in(string, problem.at, problem.code, problem.message, problem.fix);
                Arg::Value(STAND_IN)
            }
        }
    }

    /// A `fn` argument that is not an arrow. `name` is its text, if it is text.
    fn named_function(&mut self, name: Option<&str>, site: Site<'d>) -> Arg {
        let (code, message, fix) = match name {
            Some(name) if jump(name).is_some() => {
                self.misplaced_jump(name, site);
                return Arg::Value(STAND_IN);
            }
            Some(name) if name.split('.').all(is_name) => match self.method(name, site) {
                Method::Known(method) => return Arg::Method(method),
                Method::Assumed(_) | Method::Unknown => return Arg::Value(STAND_IN),
            },
            Some(name) if name.contains("=>") => {
                (Code::BadArguments, "An arrow is syntax, not text.", "Remove the quotes around the arrow.")
            }
            _ => (
                Code::BadArguments,
                "`fn` is an arrow or the name of a method, known at load.",
                "Write the name in quotes, as in 'local.name', or write an arrow: `x => …`.",
            ),
        };
        self.report(site.string.near(site.inner), code, message, fix);
        Arg::Value(STAND_IN)
    }

    fn misplaced_jump(&mut self, name: &str, site: Site<'d>) {
        let message = format!("`{name}` can only be the `target` of a `call` line in a loop.");
        let fix = r#"Write {"op":"if","cond":…,"then":[{"op":"call","target":"flow.break"}]}."#;
        self.report_in(site.string, site.inner, Code::MisplacedStatement, message, fix);
    }

    /// Checks that `method`, as the `fn` of `callee`, gets all that it needs. `further` is its `args`.
    fn check_function(&mut self, callee: Callee, method: Callee, further: Option<(&Expr, Node<'d>)>, at: u32) {
        let (formals, passed) = (self.formals(method), passed_to_fn(callee));
        let takes_values = formals
            .iter()
            .enumerate()
            .all(|(index, formal)| matches!(formal.takes, Takes::Value(_)) || (index >= passed && !formal.required));
        let variadic = formals.last().is_some_and(|formal| formal.variadic);
        if passed == 1 && is_range(method) && further.is_none() {
            return;
        }
        if !takes_values || (passed > 0 && is_range(method)) || (formals.len() < passed && !variadic) {
            let what = ["only values", "one value", "the accumulator and an item"][passed];
            let message = format!(
                "`{}` passes {what} to its `fn`, which `{}` cannot take.",
                self.method_name(callee),
                self.usage(method)
            );
            return self.report(at, Code::BadArguments, message, "Name a def with such params, or write an arrow.");
        }
        let passed = passed.min(formals.len());
        match further {
            Some((Expr::Object(members), node)) if node.kind() == Kind::Object => {
                self.check_names(method, &formals, passed, Some(node), at);
                for ((key, node), (_, value)) in node.entries().zip(members) {
                    if let Some(formal) = formals[passed..].iter().find(|formal| *formal.name == *key.text()) {
                        self.check_literal(method, formal, value, formal.variadic, node.at());
                    }
                }
            }
            Some((Expr::Literal(Literal::Null), _)) | None => self.check_names(method, &formals, passed, None, at),
            Some(_) => {}
        }
    }

    pub(super) fn call_in_expression(
        &mut self,
        name: &str,
        arguments: Vec<Syntax<'d>>,
        string: Node<'d>,
        inner: u32,
    ) -> Expr {
        let site = Site { string, inner, in_expression: true };
        if jump(name).is_some() {
            self.misplaced_jump(name, site);
        } else if let Method::Known(callee) = self.method(name, site) {
            let formals = self.formals(callee);
            if self.check_count(callee, &formals, arguments.len(), site) {
                let args = Args::Written(self.positional_arguments(callee, &formals, arguments, string));
                return Expr::Call(Box::new(Call { callee, args }));
            }
        }
        // The arguments stay in the tree, where they count as reads.
        let mut parts = self.resolve_all(arguments, string);
        parts.push(STAND_IN);
        Expr::Array(parts)
    }

    fn check_count(&mut self, callee: Callee, formals: &[Formal], count: usize, site: Site<'d>) -> bool {
        let least = if is_range(callee) {
            1
        } else {
            formals.iter().rposition(|formal| formal.required).map_or(0, |last| last + 1)
        };
        let most = match formals.last() {
            Some(Formal { variadic: true, .. }) => usize::MAX,
            _ if callee == MAP => 2,
            _ => formals.len(),
        };
        if (least..=most).contains(&count) {
            return true;
        }
        let (bound, wanted) = match count {
            _ if least == most => ("", least),
            _ if count < least => ("at least ", least),
            _ => ("at most ", most),
        };
        let plural = if wanted == 1 { "" } else { "s" };
        let message =
            format!("`{}` takes {bound}{wanted} argument{plural} here, not {count}.", self.method_name(callee));
        let fix = match callee {
            MAP => {
                "Write `map(items, fn)`. Only a `call` line can add args, concurrency, settle or progress.".to_owned()
            }
            _ if count > most
                && let Some(by_key) =
                    Builtin::named(&format!("{}_by", self.method_name(callee).replace("core.", "flow."))) =>
            {
                format!("Call it as `{}`, or use `{}`.", self.usage(callee), self.usage(Callee::Builtin(by_key)))
            }
            _ => format!("Call it as `{}`.", self.usage(callee)),
        };
        self.report_in(site.string, site.inner, Code::BadArguments, message, fix);
        false
    }

    fn positional_arguments(
        &mut self,
        callee: Callee,
        formals: &[Formal],
        arguments: Vec<Syntax<'d>>,
        string: Node<'d>,
    ) -> Vec<(u32, Arg)> {
        let skipped = usize::from(arguments.len() == 1 && is_range(callee));
        let (mut written, mut rest) = (Vec::with_capacity(arguments.len().min(formals.len())), Vec::new());
        for (position, syntax) in arguments.into_iter().enumerate() {
            let index = (position + skipped).min(formals.len() - 1);
            match self.positional_argument(callee, &formals[index], syntax, string) {
                Arg::Value(value) if formals[index].variadic => rest.push(value),
                argument => written.push((index as u32, argument)),
            }
        }
        if !rest.is_empty() {
            written.push((formals.len() as u32 - 1, Arg::Value(Expr::Array(rest))));
        }
        written
    }

    fn positional_argument(&mut self, callee: Callee, formal: &Formal, syntax: Syntax<'d>, string: Node<'d>) -> Arg {
        let site = Site { string, inner: syntax.at, in_expression: true };
        if formal.takes == Takes::Function || matches!(syntax.form, Form::Arrow(..)) {
            return self.function_in_expression(callee, formal, syntax, site);
        }
        if formal.takes == Takes::Shape {
            return Arg::Shape(self.shape_in_expression(&syntax, string));
        }
        let value = self.resolve(syntax, string);
        self.check_literal(callee, formal, &value, false, string.near(site.inner));
        Arg::Value(value)
    }

    fn function_in_expression(&mut self, callee: Callee, formal: &Formal, syntax: Syntax<'d>, site: Site<'d>) -> Arg {
        let (parameters, body) = match syntax.form {
            Form::Arrow(parameters, body) => (parameters, body),
            form => {
                let name = if let Form::Literal(Literal::Text(name)) = &form { Some(&**name) } else { None };
                let argument = self.named_function(name, site);
                if let Arg::Method(method) = argument {
                    self.check_function(callee, method, None, site.string.near(site.inner));
                }
                return argument;
            }
        };
        self.check_arrow(callee, formal, parameters.len(), site);
        Arg::Arrow(Box::new(self.arrow(parameters, *body, site.string)))
    }

    fn check_arrow(&mut self, callee: Callee, formal: &Formal, parameters: usize, site: Site<'d>) {
        let least = passed_to_fn(callee);
        let (message, fix) =
            if formal.takes != Takes::Function || !matches!(callee, Callee::Builtin(Builtin::HigherOrder(_))) {
                let message = format!("`{}` of `{}` cannot be an arrow.", formal.name, self.method_name(callee));
                (
                    message,
                    format!(
                        "An arrow is only the `fn` of a `flow` method such as `sort_by(items, fn)`; this is `{}`.",
                        self.usage(callee)
                    ),
                )
            } else if !(least..=least + 1).contains(&parameters) {
                let forms = if callee == REDUCE {
                    "`(acc, x) => …`"
                } else {
                    "`x => …`, `(x, index) => …` or `([a, b]) => …`"
                };
                (
                    format!("The arrow of `{}` has the wrong number of parameters.", self.method_name(callee)),
                    format!("Write {forms}."),
                )
            } else {
                return;
            };
        self.report_in(site.string, site.inner, Code::BadArguments, message, fix);
    }
}
