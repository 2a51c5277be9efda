//! From the name of a method to what it is and what it takes.

use std::sync::Arc;

use foldhash::HashMap;
use llmol_vm::methods::{BUILT_IN_NAMESPACES, Builtin, Effect, Param, Signature};
use llmol_vm::types::{TypeId, Types};

use super::Checker;
use super::namespaces::{Holds, Namespace};
use crate::suggest::{listed, nearest};
use crate::syntax::document::Node;
use crate::syntax::{excerpt, is_name};
use crate::tree::{Callee, DefId, ForeignId};
use crate::{CallSite, Code, effect_in_expression, habits};

/// A parameter of a def or of a method.
#[derive(Default)]
pub struct Formal {
    pub name: Box<str>,
    pub takes: Takes,
    pub required: bool,
    /// Null is the same as leaving it out.
    pub nullable: bool,
    pub variadic: bool,
}

#[derive(Clone, Copy, PartialEq)]
pub enum Takes {
    Value(Option<TypeId>),
    Function,
    Shape,
    Methods,
}

impl Default for Takes {
    fn default() -> Takes {
        Takes::Value(None)
    }
}

impl Formal {
    fn new(param: &Param, types: &mut Types) -> Formal {
        let takes = match param.ty.as_str() {
            Param::FN => Takes::Function,
            Param::SHAPE => Takes::Shape,
            Param::METHODS => Takes::Methods,
            text => Takes::Value(types.parse(text).ok()),
        };
        let nullable = !param.required && param.default.as_ref().is_none_or(|default| default.is_null());
        Formal { name: param.name.as_str().into(), takes, required: param.required, nullable, variadic: param.variadic }
    }

    pub fn ty(&self) -> Option<TypeId> {
        if let Takes::Value(ty) = self.takes { ty } else { None }
    }
}

/// The methods that the program has named so far.
#[derive(Default)]
pub struct Methods {
    /// By id.
    of_defs: Vec<Arc<[Formal]>>,
    of_others: HashMap<Callee, Arc<[Formal]>>,
    foreign: HashMap<Box<str>, Method>,
}

impl Methods {
    /// Adds the parameters of the def with the next id.
    pub fn declare(&mut self, formals: Vec<Formal>) {
        self.of_defs.push(formals.into());
    }
}

#[derive(Clone, Copy)]
pub enum Method {
    Known(Callee),
    /// In a namespace that the host lacks. It counts as a write that takes anything, so that effects are still checked.
    Assumed(Callee),
    /// It has been reported.
    Unknown,
}

/// Where a method is named: at byte `inner` of `string`.
#[derive(Clone, Copy)]
pub struct Site<'d> {
    pub string: Node<'d>,
    pub inner: u32,
    pub in_expression: bool,
}

impl<'d> Checker<'d, '_> {
    pub(super) fn formals(&mut self, callee: Callee) -> Arc<[Formal]> {
        let (checked, methods) = (&mut self.program.checked, &mut self.program.methods);
        let signature = match callee {
            Callee::Builtin(builtin) => builtin.signature(),
            Callee::Foreign(id) => &checked.foreign[id.0 as usize],
            Callee::Def(id) => return methods.of_defs[id.0 as usize].clone(),
        };
        let read = || signature.params.iter().map(|param| Formal::new(param, &mut checked.types)).collect();
        methods.of_others.entry(callee).or_insert_with(read).clone()
    }

    /// What messages call it.
    pub(super) fn method_name(&self, callee: Callee) -> String {
        let checked = &self.program.checked;
        match callee {
            Callee::Def(id) if checked[id].at.file == self.unit.file => {
                format!("local.{}", method_part(&checked[id].name))
            }
            _ => checked.target_name(callee),
        }
    }

    /// Finds a method and adds the edge to the call graph.
    pub(super) fn method(&mut self, name: &str, site: Site<'d>) -> Method {
        let method = self.find_method(name, site);
        let constant = matches!(method, Method::Known(Callee::Builtin(Builtin::Pure(_) | Builtin::HigherOrder(_))));
        self.unit.context.varies |= !constant && (self.unit.incomplete || !matches!(method, Method::Unknown));
        if let Method::Known(callee) | Method::Assumed(callee) = method {
            let (caller, at) = (self.unit.context.def, self.position(site.string.near(site.inner)));
            self.program.calls.push(CallSite { caller, callee, at, in_expression: site.in_expression });
            // Whether a def is pure takes the whole call graph. For other methods it is known as the statement closes.
            if site.in_expression && matches!(callee, Callee::Builtin(Builtin::Effect(_)) | Callee::Foreign(_)) {
                let (message, fix) = effect_in_expression(&self.method_name(callee), None);
                self.report_in(site.string, site.inner, Code::EffectViolation, message, fix);
            }
        }
        method
    }

    pub(super) fn method_exists(&self, name: &str) -> bool {
        Builtin::named(name).is_some()
            || name.split_once('.').is_some_and(|(namespace, method)| match self.unit.namespaces.get(namespace) {
                Some(Namespace { holds: Holds::Module(defs), .. }) => defs.contains_key(method),
                _ if namespace == "local" => self.unit.defs.contains_key(method),
                _ => self.provided(name).is_some(),
            })
    }

    fn provided(&self, name: &str) -> Option<&Arc<Signature>> {
        self.program.catalogue.provider(name.split_once('.')?.0)?.iter().find(|signature| signature.name == name)
    }

    pub(super) fn find_method(&mut self, name: &str, site: Site<'d>) -> Method {
        if let Some(builtin) = Builtin::named(name) {
            return Method::Known(Callee::Builtin(builtin));
        }
        let found = match name.split_once('.').filter(|(namespace, method)| is_name(namespace) && !method.is_empty()) {
            Some(("local", def)) => self.unit.defs.get(def).map(|&id| Method::Known(Callee::Def(id))),
            Some((namespace, method)) if !BUILT_IN_NAMESPACES.contains(&namespace) => {
                match self.namespace(namespace, method, site) {
                    Some(Holds::Provider) => self.foreign(name, namespace),
                    Some(Holds::Module(defs)) => defs.get(method).map(|&id| Method::Known(Callee::Def(id))),
                    Some(Holds::Unknown) => Some(Method::Unknown),
                    None => None,
                }
            }
            _ => None,
        };
        found.unwrap_or_else(|| {
            if !(self.unit.incomplete && name.starts_with("local.")) {
                self.unknown_method(name, site.string, site.inner);
            }
            Method::Unknown
        })
    }

    /// What a namespace that needs a `use` holds. None if it is more likely no namespace at all.
    fn namespace(&mut self, namespace: &str, method: &str, site: Site) -> Option<Holds> {
        let holds = match self.unit.namespaces.get(namespace) {
            Some(used) if used.at <= site.string.at() => return Some(used.holds.clone()),
            Some(used) => used.holds.clone(),
            None if self.unit.doubtful.contains(namespace) => return Some(Holds::Unknown),
            None if self.program.catalogue.provider(namespace).is_some() => Holds::Provider,
            None if is_mistaken_namespace(namespace, method) || self.is_visible(namespace) => return None,
            None => Holds::Provider,
        };
        let message = format!("`{namespace}` needs a `use` line before this one.");
        let fix = format!(
            r#"Put {{"op":"use","provider":"{namespace}"}} at the top, or a `use` of a module with "as":"{namespace}"."#
        );
        self.report_in(site.string, site.inner, Code::MissingUse, message, fix);
        self.unit.namespaces.insert(namespace.into(), Namespace { at: 0, holds: holds.clone() });
        Some(holds)
    }

    fn foreign(&mut self, name: &str, namespace: &str) -> Option<Method> {
        if let Some(&method) = self.program.methods.foreign.get(name) {
            return Some(method);
        }
        let callee = Callee::Foreign(ForeignId(self.program.checked.foreign.len() as u32));
        let (signature, method) = match self.program.catalogue.provider(namespace) {
            Some(_) => (self.provided(name)?.clone(), Method::Known(callee)),
            None => (Arc::new(assumed_signature(name)), Method::Assumed(callee)),
        };
        self.program.checked.foreign.push(signature);
        self.program.methods.foreign.insert(name.into(), method);
        Some(method)
    }

    #[cold]
    fn unknown_method(&mut self, name: &str, string: Node, inner: u32) {
        if !self.has_enough_errors() && !self.unit.doubtful.contains(method_part(name)) {
            let message = format!("There is no method `{}`.", excerpt(name));
            self.report_in(string, inner, Code::UnknownMethod, message, self.instead_of_method(name));
        }
    }

    fn instead_of_method(&self, name: &str) -> String {
        let (namespace, method) = name.split_once('.').unwrap_or(("", name));
        let is_namespace = BUILT_IN_NAMESPACES.contains(&namespace)
            || self.unit.namespaces.contains_key(namespace)
            || self.program.catalogue.provider(namespace).is_some();
        let own = if is_namespace { self.methods_of(namespace) } else { self.methods_of("") };
        let prefix = if is_namespace { &name[..=namespace.len()] } else { "" };
        if name.starts_with('$') {
            r#"A method's name is a literal. To choose one as the program runs, use `match`."#.to_owned()
        } else if !is_namespace && self.is_visible(namespace) {
            format!("Values have no methods. {}", habits::method_of_value(namespace, method))
        } else if self.unit.defs.contains_key(method) {
            format!("Write `local.{method}`.")
        } else if name == "console.log" {
            "Write `core.print`.".to_owned()
        } else if let Some(builtin) =
            habits::built_in(method).filter(|_| !is_namespace || matches!(namespace, "core" | "flow" | "local"))
        {
            format!("Write `{}`.", builtin.name())
        } else if let Some(call) = habits::method(method, "x").filter(|_| !is_namespace || namespace == "core") {
            format!("Write `{call}`.")
        } else if let Some(near) = nearest(method, own.iter().copied()) {
            format!("Write `{prefix}{near}`.")
        } else if is_namespace && namespace != "core" {
            format!("The methods of `{namespace}` are: {}.", listed(own))
        } else {
            "`llmol describe` lists the methods. A def is called as `local.name`.".to_owned()
        }
    }

    /// Some of the methods of a namespace, to suggest. The empty namespace has those that need no prefix.
    fn methods_of(&self, namespace: &str) -> Vec<&str> {
        let first_defs = |defs: &HashMap<Box<str>, DefId>| {
            // A file's defs have consecutive ids, so any one of them leads to the first.
            let all = &self.program.checked.defs;
            let Some(any) = defs.values().next().map(|id| id.0 as usize) else { return Vec::new() };
            let file = all[any].at.file;
            let first = all[..any].partition_point(|def| def.at.file != file);
            all[first..].iter().take(300).filter(|def| def.at.file == file).map(|def| method_part(&def.name)).collect()
        };
        match (self.unit.namespaces.get(namespace), self.program.catalogue.provider(namespace)) {
            (Some(Namespace { holds: Holds::Module(defs), .. }), _) => first_defs(defs),
            (_, Some(signatures)) => signatures.iter().map(|signature| signature.method()).collect(),
            _ if namespace == "local" => first_defs(&self.unit.defs),
            _ => {
                let wanted = |own: &str| own == namespace || (namespace.is_empty() && matches!(own, "core" | "flow"));
                let names = Builtin::all().filter_map(|builtin| builtin.name().split_once('.'));
                names.filter(|(own, _)| wanted(own)).map(|(_, method)| method).collect()
            }
        }
    }

    /// An entry of `@allows` or `@forbids`. A misspelt one would forbid nothing, so it is an error; but it may well
    /// name a provider that this host lacks.
    pub(super) fn effect_name(&mut self, node: Node<'d>) -> Box<str> {
        let (name, catalogue) = (node.text(), self.program.catalogue);
        let namespace = name.split_once('.').map_or(name, |(namespace, _)| namespace);
        let is_listed = BUILT_IN_NAMESPACES.contains(&namespace)
            || match self.unit.namespaces.get(namespace) {
                Some(Namespace { holds: Holds::Module(_), .. }) => true,
                _ => catalogue.provider(namespace).is_some(),
            };
        if is_listed {
            if name != namespace && !self.method_exists(name) && !self.unit.incomplete {
                self.unknown_method(name, node, 0);
            }
        } else if let Some(builtin) = Builtin::named(name) {
            return builtin.name().into();
        } else if !is_name(namespace) || name.contains('*') {
            let message = format!("`{}` is neither a namespace nor a method.", excerpt(name));
            self.report(node.at(), Code::InvalidField, message, r#"Write it like "http" or "http.get"."#);
        } else if !self.unit.namespaces.contains_key(namespace)
            && !self.unit.incomplete
            && let Some(near) = nearest(namespace, catalogue.namespaces().chain(BUILT_IN_NAMESPACES))
        {
            self.report(
                node.at(),
                Code::UnknownProvider,
                format!("There is no namespace `{namespace}`."),
                format!("Write `{near}`."),
            );
        }
        name.into()
    }
}

fn method_part(name: &str) -> &str {
    name.split_once('.').map_or(name, |(_, method)| method)
}

/// Whether this is a built-in namespace misspelt, or a library of another language such as `Math` or `json`.
fn is_mistaken_namespace(namespace: &str, method: &str) -> bool {
    let is_library =
        ["math", "json", "object", "array", "string", "str", "console"].contains(&&*namespace.to_lowercase());
    is_library || (nearest(namespace, BUILT_IN_NAMESPACES).is_some() && habits::built_in(method).is_some())
}

fn assumed_signature(name: &str) -> Signature {
    Signature {
        name: name.to_owned(),
        hint: "A method of a provider that the host lacks.".to_owned(),
        params: Vec::new(),
        result: "any".to_owned(),
        fails: Vec::new(),
        effect: Effect::Write,
        deterministic: false,
        idempotent: false,
    }
}
