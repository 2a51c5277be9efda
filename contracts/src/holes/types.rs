//! The types of the names in a body, and the type that its place asks of a hole. `any` is "unknown".
//!
//! These are advice for whoever writes the fill. Nothing is accepted or left unchecked on their account.

use foldhash::HashMap;
use llmol_compiler::tree::{
    Arg, Args, BinaryOp, Call, Callee, Checked, Def, Expr, Literal, Pattern, Stmt, StmtKind, Target, VarId,
};
use llmol_vm::methods::Builtin;
use llmol_vm::types::{Field, Type, TypeId, Types};

use super::trail::{holes_in, operands};

const ANY: TypeId = Types::ANY;

pub struct Typing<'a> {
    checked: &'a Checked,
    types: Types,
    vars: HashMap<VarId, TypeId>,
    /// In the order of their ids.
    constants: Vec<TypeId>,
}

impl<'a> Typing<'a> {
    pub fn new(checked: &'a Checked) -> Typing<'a> {
        let types = checked.types.clone();
        let mut typing = Typing { checked, types, vars: HashMap::default(), constants: Vec::new() };
        for constant in &checked.constants {
            let ty = constant.ty.unwrap_or_else(|| typing.of(&constant.value));
            typing.constants.push(ty);
        }
        typing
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
                let ty = ty.unwrap_or_else(|| self.of(value));
                self.assign(target, ty);
            }
            StmtKind::Call(line) if let Some(target) = &line.bind => {
                let value = line.ty.unwrap_or_else(|| self.result_of(&line.call));
                let ty = if line.unwrap { value } else { self.envelope(value) };
                self.assign(target, ty);
            }
            StmtKind::For(each) => {
                let (items, int) = (self.of(&each.items), self.types.intern(Type::Int));
                self.bind(&each.item, self.child(items, None));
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
                    self.assign(&Target::Name(*binding), self.child(ty, Some(&Literal::Int(at))));
                }
            }
            Target::Place(..) => {}
        }
    }

    fn bind(&mut self, pattern: &Pattern, ty: TypeId) {
        match pattern {
            Pattern::Name(var) => drop(self.vars.insert(*var, ty)),
            Pattern::Unpack(parts) => {
                parts.iter().zip(0..).for_each(|(part, at)| self.bind(part, self.child(ty, Some(&Literal::Int(at)))));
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

    fn is(&mut self, ty: TypeId, wanted: &str) -> bool {
        let wanted = self.parsed(wanted);
        self.types.implies(ty, wanted)
    }

    fn child(&self, ty: TypeId, key: Option<&Literal>) -> TypeId {
        let child = match (&self.types[self.types.resolve(ty)], key) {
            (Type::Array(item) | Type::Map(item), _) => Some(item),
            (Type::String, _) => Some(&ty),
            (Type::Tuple(items), Some(&Literal::Int(at))) => items.get(at as usize),
            (Type::Record(fields), Some(Literal::Text(key))) => {
                fields.iter().find(|field| field.key == *key).map(|field| &field.ty)
            }
            _ => None,
        };
        child.copied().unwrap_or(ANY)
    }

    pub fn of(&mut self, expr: &Expr) -> TypeId {
        use BinaryOp::*;
        let name = match expr {
            Expr::Var(var) => return self.vars.get(var).copied().unwrap_or(ANY),
            Expr::Constant(id) => return self.constants.get(id.0 as usize).copied().unwrap_or(ANY),
            Expr::Input | Expr::Hole(_) => return ANY,
            Expr::Call(call) => return self.result_of(call),
            Expr::Negate(operand) => return self.of(operand),
            Expr::Chain(base, steps) => {
                let base = self.of(base);
                return steps.iter().fold(base, |ty, step| self.step(ty, &step.key));
            }
            Expr::Array(items) => {
                let items = Vec::from_iter(items.iter().map(|item| self.of(item)));
                let is_uniform = items.windows(2).all(|pair| pair[0] == pair[1]);
                return self.types.intern(Type::Array(items.first().copied().filter(|_| is_uniform).unwrap_or(ANY)));
            }
            Expr::Choose(parts) => {
                let (then, otherwise) = (self.of(&parts[1]), self.of(&parts[2]));
                return self.either(then, otherwise);
            }
            Expr::Binary(Eq | Ne | Lt | Le | Gt | Ge, _) | Expr::Not(_) | Expr::Literal(Literal::Bool(_)) => "bool",
            Expr::Binary(Div, _) | Expr::Literal(Literal::Float(_)) => "number",
            Expr::Binary(op, parts) => {
                let (left, right) = (self.of(&parts[0]), self.of(&parts[1]));
                match op {
                    And | Or | Coalesce => return self.either(left, right),
                    _ if self.is(left, "int") && self.is(right, "int") => "int",
                    // Nothing is coerced, so one operand of `+` tells the kind of the other.
                    Add => ["number", "string", "array"]
                        .into_iter()
                        .find(|kind| self.is(left, kind) || self.is(right, kind))
                        .unwrap_or("any"),
                    _ => "number",
                }
            }
            Expr::Literal(Literal::Null) => "null",
            Expr::Literal(Literal::Int(_) | Literal::Big(_)) => "int",
            Expr::Literal(Literal::Text(_)) | Expr::Template(_) => "string",
            Expr::Object(_) => "object",
        };
        self.parsed(name)
    }

    fn step(&self, container: TypeId, key: &Expr) -> TypeId {
        self.child(container, if let Expr::Literal(key) = key { Some(key) } else { None })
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
            StmtKind::Constant(id) => self.checked[id].ty.unwrap_or(ANY),
            StmtKind::Let { target: Target::Name(binding), ty, .. } => ty.or(binding.keeps).unwrap_or(ANY),
            StmtKind::Let { target: Target::Place(binding, keys), value, ty } if is(value) => {
                let root = self.of(&Expr::Var(binding.var));
                ty.unwrap_or_else(|| keys.iter().fold(root, |ty, key| self.step(ty, key)))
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
            Expr::Binary(Add | Sub | Mul | FloorDiv | Mod, _) | Expr::Negate(_) if self.is(whole, "int") => whole,
            Expr::Binary(Add | Eq | Ne | Lt | Le | Gt | Ge, parts) => self.of(&parts[usize::from(is(&parts[0]))]),
            Expr::Binary(..) | Expr::Negate(_) => self.parsed("number"),
            Expr::Array(items) => {
                self.child(whole, items.iter().position(is).map(|at| Literal::Int(at as i64)).as_ref())
            }
            Expr::Object(entries) => match entries.iter().find(|(_, value)| is(value)) {
                Some((key, _)) => self.step(whole, key),
                None => self.parsed("string"),
            },
            Expr::Chain(base, steps) if !is(base) => {
                let base = self.of(base);
                let container =
                    steps.iter().take_while(|step| !is(&step.key)).fold(base, |ty, it| self.step(ty, &it.key));
                let key =
                    [("array|string", "int"), ("object", "string")].into_iter().find(|it| self.is(container, it.0));
                self.parsed(key.map_or("int|string", |(_, key)| key))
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
                        let items = self.of(items);
                        self.bind(item, self.child(items, None));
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
