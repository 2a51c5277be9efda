//! Binding, assigning and reading names.

use foldhash::HashSet;
use llmol_vm::methods::Builtin;
use llmol_vm::types::{Type, TypeId};

use super::Checker;
use super::expression::STAND_IN;
use super::scope::{Bound, Ended, Found, Meaning, Role};
use crate::suggest::nearest;
use crate::syntax::document::{Kind, Node};
use crate::syntax::expression::{self, Form};
use crate::syntax::grammar::{Fields, Key};
use crate::syntax::{excerpt, is_name};
use crate::tree::{Binding, ConstId, Constant, Expr, Pattern, StmtKind, Target, VarId};
use crate::{Code, habits};

const INPUT: &str = "input";

/// Stands in for a target that is in error.
const NO_TARGET: Target = Target::Unpack(Vec::new());

/// The name that a string spells, with or without a `$`.
pub fn spelled_name(node: Node<'_>) -> Option<&str> {
    let text = node.as_str()?;
    Some(text.strip_prefix('$').unwrap_or(text))
        .filter(|name| is_name(name) && !matches!(*name, "true" | "false" | "null"))
}

impl<'d> Checker<'d, '_> {
    pub(super) fn name(&mut self, node: Node<'d>) -> Option<&'d str> {
        let name = spelled_name(node);
        if name.is_none() {
            let fix = "Use letters, digits and `_`, with no digit first. true, false and null are taken.";
            self.report(node.at(), Code::InvalidField, format!("`{}` is not a name.", excerpt(node.text())), fix);
        }
        name
    }

    pub(super) fn name_of(&self, meaning: Meaning) -> &str {
        match meaning {
            Meaning::Var(var) => &self.program.checked[var].name,
            Meaning::Constant(constant) => &self.program.checked[constant].name,
        }
    }

    fn is_input(&self, name: &str) -> bool {
        name == INPUT && self.unit.alias.is_none()
    }

    pub(super) fn is_visible(&self, name: &str) -> bool {
        match self.unit.scope.find(name) {
            Found::Here { .. } | Found::TopLevel(Bound { meaning: Meaning::Constant(_), .. }) => true,
            _ => self.is_input(name),
        }
    }

    /// Binds an immutable name, hiding any other.
    pub(super) fn hide_with(&mut self, name: &str, at: u32, role: Role) -> VarId {
        let var = self.program.checked.add_var(name);
        self.unit.scope.bind(name, Bound { meaning: Meaning::Var(var), role, mutable: false, keeps: None, at });
        var
    }

    /// Binds a param, a loop's variable or a `catch` name.
    pub(super) fn introduce(&mut self, node: Node<'d>, role: Role) -> VarId {
        let Some(name) = self.name(node) else { return self.program.checked.add_var("") };
        let taken = match self.unit.scope.find(name) {
            Found::Here { bound, .. } => Some(format!("is already bound, at line {}", self.document.line(bound.at))),
            _ if self.is_input(name) => Some("is the run's input".to_owned()),
            found => {
                self.note_reuse(&found, node.at());
                None
            }
        };
        if let Some(taken) = taken {
            let message = format!("`{name}` {taken}, and no statement shadows a name.");
            self.report(node.at(), Code::DuplicateBinding, message, format!("Choose another name, such as `{name}2`."));
        }
        self.hide_with(name, node.at(), role)
    }

    fn note_reuse(&mut self, found: &Found, at: u32) {
        if let Found::TopLevel(Bound { meaning: Meaning::Constant(constant), .. }) = found {
            self.unit.context.constants_reused.push((*constant, at));
        }
    }

    pub(super) fn pattern(&mut self, node: Node<'d>) -> Pattern {
        match node.kind() {
            Kind::Array => Pattern::Unpack(node.items().map(|item| self.pattern(item)).collect()),
            _ => Pattern::Name(self.introduce(node, Role::Loop)),
        }
    }

    pub(super) fn let_statement(&mut self, fields: &Fields<'d>, top_level: bool) -> StmtKind {
        let context = &mut self.unit.context;
        context.varies = false;
        if top_level {
            context.constants_read.clear();
        }
        let value = self.value_field(fields, Key::Value).unwrap_or(STAND_IN);
        let (ty, mutable) = (self.declared_type(fields), fields.is_true(Key::Mut));
        let Some(node) = fields.get(Key::Name) else { return StmtKind::Let { target: NO_TARGET, value, ty } };
        if top_level
            && !mutable
            && !self.unit.context.varies
            && let Some(name) = spelled_name(node).filter(|name| !self.is_visible(name))
        {
            let (at, id) = (self.position(fields.node.at()), ConstId(self.program.checked.constants.len() as u32));
            self.program.checked.constants.push(Constant { name: name.into(), at, value, ty, shared: false });
            self.program.constant_reads.extend(self.unit.context.constants_read.drain(..).map(|read| (id, read)));
            let bound = Bound { meaning: Meaning::Constant(id), role: Role::Let, mutable, keeps: None, at: node.at() };
            self.unit.scope.bind(name, bound);
            return StmtKind::Constant(id);
        }
        StmtKind::Let { target: self.target(node, mutable, ty), value, ty }
    }

    /// The `name` of a `let` or the `bind` of a `call`. A new mutable name keeps the type `ty`.
    pub(super) fn target(&mut self, node: Node<'d>, mutable: bool, ty: Option<TypeId>) -> Target {
        let target = match spelled_name(node) {
            Some(name) => self.bind_or_assign(name, node.at(), mutable, ty).map(Target::Name),
            None if node.kind() == Kind::Array => Some(self.unpack(node, mutable, ty)),
            None => self.place(node),
        };
        target.unwrap_or(NO_TARGET)
    }

    fn unpack(&mut self, names: Node<'d>, mutable: bool, ty: Option<TypeId>) -> Target {
        let (mut bindings, mut seen) = (Vec::new(), HashSet::default());
        for (index, node) in names.items().enumerate() {
            let Some(name) = self.name(node) else { continue };
            if !seen.insert(name) {
                let message = format!("`{name}` is unpacked twice.");
                self.report(node.at(), Code::DuplicateBinding, message, "Give each item a name of its own.");
                continue;
            }
            let types = &self.program.checked.types;
            let item_ty = ty.and_then(|ty| match &types[types.resolve(ty)] {
                Type::Tuple(items) => items.get(index).copied(),
                Type::Array(item) => Some(*item),
                _ => None,
            });
            bindings.extend(self.bind_or_assign(name, node.at(), mutable, item_ty));
        }
        Target::Unpack(bindings)
    }

    fn place(&mut self, node: Node<'d>) -> Option<Target> {
        let (name, steps) = match expression::parse(node.text()).map(|syntax| syntax.form) {
            Ok(Form::Chain(base, steps))
                if steps.iter().all(|step| !step.optional)
                    && let Form::Name(name) = base.form =>
            {
                (name, steps)
            }
            Err(problem) if node.text().contains('[') => {
                self.report_in(node, problem.at, problem.code, problem.message, problem.fix);
                return None;
            }
            _ => {
                let message = format!("`{}` is neither a name nor a place.", excerpt(node.text()));
                let fix = r#"Write a name like "total", a place like "counts[$word]", or names like ["a","b"]."#;
                self.report(node.at(), Code::InvalidField, message, fix);
                return None;
            }
        };
        let keys = steps.into_iter().map(|step| self.resolve(step.key, node)).collect();
        if !self.is_visible(name) {
            self.unknown_name(name, node, 0);
            return None;
        }
        Some(Target::Place(self.assign(name, node.at())?, keys))
    }

    fn bind_or_assign(&mut self, name: &str, at: u32, mutable: bool, ty: Option<TypeId>) -> Option<Binding> {
        let found = self.unit.scope.find(name);
        if matches!(found, Found::Here { .. }) || self.is_input(name) {
            return self.assign(name, at);
        }
        self.note_reuse(&found, at);
        let var = self.unit.scope.sibling(name).unwrap_or_else(|| self.program.checked.add_var(name));
        self.program.checked[var].mutable |= mutable;
        let keeps = ty.filter(|_| mutable);
        self.unit.scope.bind(name, Bound { meaning: Meaning::Var(var), role: Role::Let, mutable, keeps, at });
        Some(Binding { var, keeps })
    }

    /// Assigns a visible name.
    fn assign(&mut self, name: &str, at: u32) -> Option<Binding> {
        let found = self.unit.scope.find(name);
        if let Found::Here {
            bound: Bound { meaning: Meaning::Var(var), mutable: true, keeps, .. },
            outside_branch: false,
        } = found
        {
            return Some(Binding { var, keeps });
        }
        let copy = || format!(r#"Change a copy: {{"op":"let","name":"my_{name}","value":"${name}","mut":true}}."#);
        let (why, fix) = match found {
            Found::Here { outside_branch: true, .. } => (
                "is bound outside this branch of `parallel`",
                "Bind a new name in the branch, and assign it after the `parallel`.".to_owned(),
            ),
            Found::Here { bound: Bound { role: Role::Let, at, .. }, .. } => (
                "is immutable",
                format!(
                    r#"Add "mut":true wherever it is first bound (line {}), or use another name."#,
                    self.document.line(at)
                ),
            ),
            Found::Here { bound: Bound { role: Role::Param, .. }, .. } => ("is a param", copy()),
            Found::Here { bound: Bound { role: Role::Loop, .. }, .. } => ("is a loop's variable", copy()),
            Found::Here { .. } => ("is the `catch` name", copy()),
            _ if name == INPUT => ("is the run's input", copy()),
            _ => ("is a constant", copy()),
        };
        self.report(at, Code::ImmutableAssignment, format!("`{name}` {why}, so it cannot be assigned."), fix);
        None
    }

    /// Reads the name at byte `inner` of `string`.
    pub(super) fn read(&mut self, name: &str, string: Node, inner: u32) -> Expr {
        match self.unit.scope.find(name) {
            Found::Here { bound: Bound { meaning: Meaning::Var(var), role, .. }, .. } => {
                self.unit.context.varies |= role != Role::Arrow;
                Expr::Var(var)
            }
            Found::Here { bound: Bound { meaning: Meaning::Constant(constant), .. }, .. }
            | Found::TopLevel(Bound { meaning: Meaning::Constant(constant), .. }) => {
                self.unit.context.constants_read.push(constant);
                Expr::Constant(constant)
            }
            _ if self.is_input(name) => {
                self.unit.context.varies = true;
                Expr::Input
            }
            _ => {
                self.unknown_name(name, string, inner);
                STAND_IN
            }
        }
    }

    #[cold]
    fn unknown_name(&mut self, name: &str, string: Node, inner: u32) {
        let found = self.unit.scope.find(name);
        let may_come = self.unit.incomplete && self.unit.context.def.is_some() && matches!(found, Found::Nothing);
        if may_come || self.unit.doubtful.contains(name) || self.has_enough_errors() {
            return;
        }
        let (why, fix) = match found {
            Found::TopLevel(bound) => {
                let what = if bound.mutable { "mutable" } else { "computed as the program runs" };
                let why = format!(": the top-level `{name}` is {what}, and a def sees only constants");
                (why, "Pass it to the def as a param.".to_owned())
            }
            _ if name == INPUT => (": a module has no input".to_owned(), "Pass it to the def as a param.".to_owned()),
            _ => self.why_ended(name).unwrap_or_else(|| (String::new(), self.instead_of(name))),
        };
        self.report_in(string, inner, Code::UnknownName, format!("`{}` is not visible here{why}.", excerpt(name)), fix);
    }

    fn why_ended(&self, name: &str) -> Option<(String, String)> {
        let (ended, at) = self.unit.scope.ended(name)?;
        let def_start = self.unit.context.def.map(|def| self.program.checked[def].at);
        if def_start.is_some_and(|start| at < self.document.offset(start)) {
            return None;
        }
        let before = |what: &str| format!(r#"Bind it before {what} with "mut":true, and assign it inside."#);
        let (why, fix) = match ended {
            Ended::Branch => ("only some paths bind it", before("the branches")),
            Ended::TryBody => ("the body of a `try` may raise before it is bound", before("the `try`")),
            Ended::Loop => ("it ends with each pass of its loop", before("the loop")),
            Ended::Catch => {
                ("a `catch` name ends with its handler", "Copy it to another name in the handler.".to_owned())
            }
            Ended::Parallel => ("it belongs to another branch", "Read it after the `parallel`.".to_owned()),
            Ended::Def | Ended::Expression => return None,
        };
        Some((format!(": {why} (line {})", self.document.line(at)), fix))
    }

    fn instead_of(&self, name: &str) -> String {
        let recent = self.unit.scope.latest().take(300).map(|meaning| self.name_of(meaning));
        let visible = [INPUT].into_iter().chain(recent).filter(|name| self.is_visible(name));
        if let Some(meant) = habits::keyword(name).or_else(|| nearest(name, visible)) {
            format!("Write `{meant}`.")
        } else if let Some(fix) = self.unit.context.sees_only {
            fix.to_owned()
        } else if self.unit.defs.contains_key(name) {
            format!("It is a def: call it as `local.{name}(…)`.")
        } else if Builtin::named(name).is_some() {
            format!("Bind it first with `let`, or call the method as `{name}(…)`.")
        } else {
            format!("Bind it first with `let`; for text, write '{}' in quotes.", excerpt(name))
        }
    }
}
