//! The types of the names in a body, and the type that its place asks of a hole. `any` is "unknown".
//!
//! These are advice for whoever writes the fill. Nothing is accepted or left unchecked on their account, so they go
//! further than the compiler's own rules.

use foldhash::HashMap;
use llmol_compiler::tree::{
    Arg, Args, BinaryOp, Call, Callee, Checked, Def, Expr, Literal, Pattern, Stmt, StmtKind, Target, Typing, VarId,
};
use llmol_vm::methods::Builtin;
use llmol_vm::types::{Field, Type, TypeId, Types};

use super::trail::{holes_in, operands};

const ANY: TypeId = Types::ANY;

pub struct Advice<'a> {
    checked: &'a Checked,
    types: Types,
    vars: HashMap<VarId, TypeId>,
    /// In the order of their ids.
    constants: Vec<TypeId>,
}

impl Typing<'_> for Advice<'_> {
    fn types(&mut self) -> &mut Types {
        &mut self.types
    }

    fn type_by_pass(&mut self, expr: &Expr, depth: u32) -> Option<TypeId> {
        let mut either = |[a, b]: [&Expr; 2]| {
            let (a, b) = (self.type_within(a, depth), self.type_within(b, depth));
            self.either(a, b)
        };
        Some(match expr {
            Expr::Choose(parts) => either([&parts[1], &parts[2]]),
            Expr::Binary(BinaryOp::And | BinaryOp::Or | BinaryOp::Coalesce, parts) => either(parts.each_ref()),
            Expr::Var(var) => *self.vars.get(var)?,
            Expr::Constant(id) => *self.constants.get(id.0 as usize)?,
            Expr::Call(call) => self.result_of(call),
            Expr::Chain(base, steps) => {
                let base = self.type_within(base, depth);
                steps.iter().fold(base, |ty, step| self.child(ty, Some(&step.key)))
            }
            Expr::Array(items) => {
                let items = Vec::from_iter(items.iter().map(|item| self.type_within(item, depth)));
                let is_uniform = items.windows(2).all(|pair| pair[0] == pair[1]);
                self.types.intern(Type::Array(items.first().copied().filter(|_| is_uniform).unwrap_or(ANY)))
            }
            Expr::Object(_) => self.types.intern(Type::Map(ANY)),
            _ => self.type_by_rule(expr, depth)?,
        })
    }
}

impl<'a> Advice<'a> {
    pub fn new(checked: &'a Checked) -> Advice<'a> {
        let types = checked.types.clone();
        let mut advice = Advice { checked, types, vars: HashMap::default(), constants: Vec::new() };
        for constant in &checked.constants {
            let ty = constant.ty.unwrap_or_else(|| advice.type_of(&constant.value));
            advice.constants.push(ty);
        }
        advice
    }

    pub fn text(&self, ty: TypeId) -> String {
        self.types.display(ty).to_string()
    }

    /// Takes in every binding of a def, or else of the top level.
    pub fn study(&mut self, def: Option<&Def>) {
        self.vars.extend(def.iter().flat_map(|def| &def.params).map(|param| (param.var, param.ty.unwrap_or(ANY))));
        for statement in def.map_or(&self.checked.main, |def| &def.body) {
            statement.visit(&mut |statement| self.note(statement));
        }
    }

    fn note(&mut self, statement: &Stmt) {
        match &statement.kind {
            StmtKind::Let { target, value, ty } => {
                let ty = ty.unwrap_or_else(|| self.type_of(value));
                self.assign(target, ty);
            }
            StmtKind::Call(line) if let Some(target) = &line.bind => {
                let value = line.ty.unwrap_or_else(|| self.result_of(&line.call));
                let ty = if line.unwrap { value } else { self.envelope(value) };
                self.assign(target, ty);
            }
            StmtKind::For(each) => {
                let (items, int) = (self.type_of(&each.items), self.types.intern(Type::Int));
                let item = self.child(items, None);
                self.bind(&each.item, item);
                self.vars.extend(each.index.map(|index| (index, int)));
            }
            StmtKind::Try { catch: Some(catch), .. } => {
                let ty = self.envelope(ANY);
                self.vars.insert(*catch, ty);
            }
            _ => {}
        }
    }

    fn envelope(&mut self, value: TypeId) -> TypeId {
        let fields = [("IsSuccess", self.parsed("bool")), ("Value", value), ("Error", self.parsed("{Kind: string}?"))];
        self.types.intern(Type::Record(fields.map(|(key, ty)| Field { key: key.into(), ty, optional: false }).into()))
    }

    /// A name has any of the types that it is given.
    fn assign(&mut self, target: &Target, ty: TypeId) {
        match target {
            Target::Name(binding) => {
                let either = self.vars.get(&binding.var).copied().map_or(ty, |earlier| self.either(earlier, ty));
                self.vars.insert(binding.var, binding.keeps.unwrap_or(either));
            }
            Target::Unpack(bindings) => {
                for (binding, at) in bindings.iter().zip(0..) {
                    let item = self.item(ty, at);
                    self.assign(&Target::Name(*binding), item);
                }
            }
            Target::Place(..) => {}
        }
    }

    fn bind(&mut self, pattern: &Pattern, ty: TypeId) {
        match pattern {
            Pattern::Name(var) => drop(self.vars.insert(*var, ty)),
            Pattern::Unpack(parts) => {
                for (at, part) in parts.iter().enumerate() {
                    let item = self.item(ty, at);
                    self.bind(part, item);
                }
            }
        }
    }

    fn either(&mut self, a: TypeId, b: TypeId) -> TypeId {
        match (self.types.implies(a, b), self.types.implies(b, a)) {
            (true, _) => b,
            (_, true) => a,
            _ => self.types.union([a, b]),
        }
    }

    pub fn parsed(&mut self, text: &str) -> TypeId {
        self.types.parse(text).unwrap_or(ANY)
    }

    fn child(&mut self, ty: TypeId, key: Option<&Expr>) -> TypeId {
        if self.is(ty, &Type::String) { ty } else { self.type_of_child(ty, key).unwrap_or(ANY) }
    }

    fn item(&mut self, ty: TypeId, at: usize) -> TypeId {
        self.child(ty, Some(&Expr::Literal(Literal::Int(at as i64))))
    }

    fn result_of(&mut self, call: &Call) -> TypeId {
        match call.callee {
            Callee::Def(id) => self.checked[id].result_ty.unwrap_or(ANY),
            callee => self.checked.signature(callee).map_or(ANY, |method| self.parsed(&method.result)),
        }
    }

    /// The type that a hole among the statement's own expressions should have. `result` is its def's.
    pub fn wanted(&mut self, statement: &Stmt, result: TypeId, hole: &str) -> TypeId {
        let Some(expr) = operands(self.checked, statement).into_iter().find(|expr| holes_in(expr).contains(&hole))
        else {
            return ANY;
        };
        let is = |other: &Expr| std::ptr::eq(other, expr);
        let whole = match &statement.kind {
            StmtKind::Return(_) => result,
            StmtKind::Constant(id) => self.checked[*id].ty.unwrap_or(ANY),
            StmtKind::Let { target: Target::Name(binding), ty, .. } => ty.or(binding.keeps).unwrap_or(ANY),
            StmtKind::Let { target: Target::Place(binding, keys), value, ty } if is(value) => {
                let root = self.type_of(&Expr::Var(binding.var));
                ty.unwrap_or_else(|| keys.iter().fold(root, |ty, key| self.child(ty, Some(key))))
            }
            StmtKind::Call(line) => return self.wanted_by_call(&line.call, hole),
            StmtKind::For(each) if is(&each.items) => self.parsed("array"),
            StmtKind::While(repeat) if repeat.decreases.as_ref().is_some_and(|it| is(&it.expr)) => self.parsed("int"),
            StmtKind::If { .. } | StmtKind::While(_) | StmtKind::For(_) => self.parsed("bool"),
            StmtKind::Assert { cond, .. } if is(cond) => self.parsed("bool"),
            _ => ANY,
        };
        self.wanted_in(expr, whole, hole)
    }

    /// Follows the type that is wanted of a whole expression down to its hole.
    pub fn wanted_in(&mut self, expr: &Expr, whole: TypeId, hole: &str) -> TypeId {
        use BinaryOp::*;
        let mut holder = None;
        expr.for_each_child(|child| holder = holder.or(Some(child).filter(|child| holes_in(child).contains(&hole))));
        let Some(holder) = holder else { return whole };
        let is = |other: &Expr| std::ptr::eq(other, holder);
        let part = match expr {
            Expr::Call(call) => return self.wanted_by_call(call, hole),
            Expr::Not(_) | Expr::Binary(And | Or, _) => self.parsed("bool"),
            Expr::Choose(parts) if is(&parts[0]) => self.parsed("bool"),
            Expr::Choose(_) | Expr::Binary(Coalesce, _) => whole,
            Expr::Binary(Add | Sub | Mul | FloorDiv | Mod, _) | Expr::Negate(_) if self.is(whole, &Type::Int) => whole,
            Expr::Binary(Add | Eq | Ne | Lt | Le | Gt | Ge, parts) => self.type_of(&parts[usize::from(is(&parts[0]))]),
            Expr::Binary(..) | Expr::Negate(_) => self.parsed("number"),
            Expr::Array(items) => self.item(whole, items.iter().position(is).unwrap_or(0)),
            Expr::Object(entries) => match entries.iter().find(|(_, value)| is(value)) {
                Some((key, _)) => self.child(whole, Some(key)),
                None => self.parsed("string"),
            },
            Expr::Chain(base, steps) if !is(base) => {
                let base = self.type_of(base);
                let container =
                    steps.iter().take_while(|step| !is(&step.key)).fold(base, |ty, it| self.child(ty, Some(&it.key)));
                let [array, string, object] =
                    [Type::Array(ANY), Type::String, Type::Map(ANY)].map(|kind| self.is(container, &kind));
                self.parsed(if array || string {
                    "int"
                } else if object {
                    "string"
                } else {
                    "int|string"
                })
            }
            _ => ANY,
        };
        self.wanted_in(holder, part, hole)
    }

    fn wanted_by_call(&mut self, call: &Call, hole: &str) -> TypeId {
        let args = match &call.args {
            Args::Written(args) => args,
            Args::Computed(object) => {
                let whole = self.parsed("object");
                return self.wanted_in(object, whole, hole);
            }
        };
        for (at, arg) in args {
            match arg {
                Arg::Value(value) if holes_in(value).contains(&hole) => {
                    let whole = self.type_of_param(call.callee, *at as usize);
                    return self.wanted_in(value, whole, hole);
                }
                Arg::Arrow(arrow) if holes_in(&arrow.body).contains(&hole) => {
                    let name = if let Callee::Builtin(method) = call.callee { Builtin::name(method) } else { "" };
                    if let Some((_, Arg::Value(items))) = args.iter().find(|(at, _)| *at == 0)
                        && let Some(item) = arrow.params.get(usize::from(name == "flow.reduce"))
                    {
                        let items = self.type_of(items);
                        let ty = self.child(items, None);
                        self.bind(item, ty);
                    }
                    let is_test = matches!(name, "flow.filter" | "flow.find" | "flow.any" | "flow.all" | "flow.count");
                    let whole = self.parsed(if is_test { "bool" } else { "any" });
                    return self.wanted_in(&arrow.body, whole, hole);
                }
                _ => {}
            }
        }
        ANY
    }

    fn type_of_param(&mut self, callee: Callee, at: usize) -> TypeId {
        if let Callee::Def(id) = callee {
            return self.checked[id].params[at].ty.unwrap_or(ANY);
        }
        let Some(param) = self.checked.signature(callee).map(|method| &method.params[at]) else { return ANY };
        let ty = self.parsed(&param.ty);
        if param.variadic { self.types.intern(Type::Array(ty)) } else { ty }
    }
}
