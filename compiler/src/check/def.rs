//! Defs and their contracts.

use std::mem::{replace, take};

use foldhash::HashSet;
use llmol_vm::Json;

use super::bindings::spelled_name;
use super::envelopes::Envelopes;
use super::methods::{Formal, Takes};
use super::scope::{Ended, Found, Meaning, Role};
use super::{Checker, Context};
use crate::Code;
use crate::limits::MAX_PARAMS;
use crate::suggest::{listed, nearest};
use crate::syntax::document::{Kind, Node};
use crate::syntax::excerpt;
use crate::syntax::grammar::{CLAUSE, EXAMPLE, Fields, HINT, Key, Op, PARAM};
use crate::tree::{Callee, Clause, Def, DefId, Example, Param, VarId};

impl<'d> Checker<'d, '_> {
    /// Makes a def known by its name and params, which is all that its callers need.
    pub(super) fn declare(&mut self, node: Node<'d>) -> Option<DefId> {
        if self.has_enough_errors() {
            return None;
        }
        let fields = &Fields::read(Op::Def.record(), node, &mut self.unit.problems);
        let id = DefId(self.program.checked.defs.len() as u32);
        let name = fields.get(Key::Name).and_then(|node| self.def_name(node, id)).unwrap_or_default();
        if let Some(extra) = fields.each(Key::Params).nth(MAX_PARAMS) {
            let message = format!("A def has at most {MAX_PARAMS} params.");
            self.report(extra.at(), Code::ProgramTooLarge, message, "Pass one object that holds them.");
        }
        let formals: Vec<_> = fields.each(Key::Params).take(MAX_PARAMS).map(|param| self.formal(param)).collect();
        if fields.is_written(Key::Params) && fields.get(Key::Params).is_none() {
            self.unit.defs.remove(name);
            self.unit.doubtful.insert(name.into());
        }
        let def = Def {
            name: self.unit.alias.as_ref().map_or_else(|| name.into(), |alias| format!("{alias}.{name}").into()),
            at: self.position(node.at()),
            params: Vec::new(),
            body: Vec::new(),
            hint: fields.get(Key::Hint).map(|hint| self.hint(hint, &formals)).unwrap_or_default(),
            result_ty: self.declared_type(fields),
            result: self.program.checked.add_var("result"),
            pre: Vec::new(),
            post: Vec::new(),
            throws: fields.get(Key::Throws).map(|kinds| kinds.one_or_many().map(|kind| kind.text().into()).collect()),
            decreases: None,
            pure: fields.is_true(Key::Pure),
            deterministic: fields.is_true(Key::Deterministic),
            allows: None,
            forbids: Vec::new(),
            examples: Vec::new(),
            weak_ok: fields.text(Key::WeakOk).map(Box::from),
        };
        self.program.checked.defs.push(def);
        self.program.methods.declare(formals);
        Some(id)
    }

    fn def_name(&mut self, node: Node<'d>, id: DefId) -> Option<&'d str> {
        let name = self.name(node)?;
        let first = *self.unit.defs.entry(name.into()).or_insert(id);
        if first != id {
            let line = self.program.checked[first].at.line;
            let message = format!("There is already a def `{name}`, at line {line}.");
            self.report(node.at(), Code::DuplicateBinding, message, "Rename or remove one of them.");
        }
        Some(name)
    }

    fn formal(&mut self, param: Node<'d>) -> Formal {
        let (name, ty, required) = match param.kind() {
            Kind::Object => {
                let fields = &Fields::read(&PARAM, param, &mut self.unit.problems);
                (fields.get(Key::Name), self.declared_type(fields), !fields.is_written(Key::Default))
            }
            _ => (Some(param), None, true),
        };
        let name = name.and_then(spelled_name).unwrap_or_default();
        Formal {
            name: name.into(),
            takes: Takes::Value(ty),
            required: required && !name.is_empty(),
            ..Formal::default()
        }
    }

    fn hint(&mut self, node: Node<'d>, formals: &[Formal]) -> Json {
        let fields = Fields::read(&HINT, node, &mut self.unit.problems);
        if let Some(intent) = fields.get(Key::Intent).filter(|intent| intent.text().trim().is_empty()) {
            self.report(intent.at(), Code::MissingHint, "`intent` is empty.", "Say in a sentence what the def is for.");
        }
        let names = || formals.iter().map(|formal| &*formal.name);
        for (key, _) in fields.get(Key::Inputs).into_iter().flat_map(Node::entries) {
            if !self.has_enough_errors() && !names().any(|name| name == key.text()) {
                let all = || format!("Remove it; the params are {}.", listed(names()));
                let fix = nearest(key.text(), names()).map_or_else(all, |name| format!("Write `{name}`."));
                self.report(
                    key.at(),
                    Code::InvalidField,
                    format!("The def has no param `{}`.", excerpt(key.text())),
                    fix,
                );
            }
        }
        node.json()
    }

    /// Checks what may read constants and call other defs: defaults, contracts and the body.
    pub(super) fn define(&mut self, id: DefId, node: Node<'d>) {
        // `declare` has reported what is wrong with the fields themselves.
        let fields = &Fields::read(Op::Def.record(), node, &mut Vec::new());
        let outer = replace(&mut self.unit.context, Context { def: Some(id), ..Context::default() });
        let mark = self.unit.scope.mark();
        self.unit.scope.def_floor = mark;

        let params = self.params(id, fields);
        let (pre, decreases) = (self.clauses(fields, Key::Pre), self.clauses(fields, Key::Decreases).pop());
        let (result, post) = self.postconditions(id, fields);
        let (body, _) = self.body(fields.get(Key::Body));
        let [allows, forbids] = [Key::Allows, Key::Forbids]
            .map(|key| fields.get(key).map(|list| list.one_or_many().map(|entry| self.effect_name(entry)).collect()));
        let examples = fields.each(Key::Examples).filter_map(|example| self.example(id, example)).collect();

        self.unit.scope.end(mark, Ended::Def);
        self.unit.scope.def_floor = 0;
        self.share_constants();
        if replace(&mut self.unit.context, outer).binds_envelope {
            let mut envelopes = Envelopes::default();
            envelopes.follow(&body, self.document, &mut self.unit.problems);
            envelopes.finish(self.document, &mut self.unit.problems);
        }
        let def = &mut self.program.checked[id];
        (def.params, def.body, def.examples) = (params, body, examples);
        (def.pre, def.result, def.post, def.decreases) = (pre, result, post, decreases);
        (def.allows, def.forbids) = (allows, forbids.unwrap_or_default());
    }

    fn params(&mut self, id: DefId, fields: &Fields<'d>) -> Vec<Param> {
        self.unit.context.sees_only =
            Some("A default sees only constants and `$input`. Use null, and `??` in the body.");
        let written = fields.each(Key::Params).take(MAX_PARAMS).map(|param| match param.kind() {
            Kind::Object => {
                let fields = &Fields::read(&PARAM, param, &mut Vec::new());
                (fields.get(Key::Name), self.value_field(fields, Key::Default))
            }
            _ => (Some(param), None),
        });
        let written: Vec<_> = written.collect();
        self.unit.context.sees_only = None;
        let formals = self.formals(Callee::Def(id));
        let params = written.into_iter().zip(formals.iter()).map(|((name, default), formal)| {
            let var = match name {
                Some(name) => self.introduce(name, Role::Param),
                None => self.program.checked.add_var(""),
            };
            Param { var, ty: formal.ty(), default }
        });
        params.collect()
    }

    fn postconditions(&mut self, id: DefId, fields: &Fields<'d>) -> (VarId, Vec<Clause>) {
        let Some(node) = fields.get(Key::Post) else {
            return (self.program.checked[id].result, Vec::new());
        };
        if let Found::Here { bound, .. } = self.unit.scope.find("result") {
            let message = "In `@post`, `result` is the def's result, so no param can have that name.";
            self.report(bound.at, Code::DuplicateBinding, message, "Rename the param.");
        }
        let mark = self.unit.scope.mark();
        let result = self.hide_with("result", node.at(), Role::Param);
        let post = self.clauses(fields, Key::Post);
        self.unit.scope.end(mark, Ended::Expression);
        (result, post)
    }

    /// Marks the constants that the def has read, none of whose names it may also have bound.
    fn share_constants(&mut self) {
        let read: HashSet<_> = take(&mut self.unit.context.constants_read).into_iter().collect();
        for constant in &read {
            self.program.checked[*constant].shared = true;
        }
        for (constant, at) in take(&mut self.unit.context.constants_reused) {
            if read.contains(&constant) {
                let name = self.name_of(Meaning::Constant(constant));
                let message = format!("The def reads the constant `{name}`, so it cannot also bind that name.");
                let fix = format!("Choose another name, such as `my_{name}`. A def cannot change a constant.");
                self.report(at, Code::DuplicateBinding, message, fix);
            }
        }
    }

    pub(super) fn clauses(&mut self, fields: &Fields<'d>, key: Key) -> Vec<Clause> {
        let clause = |node: Node<'d>| {
            let (string, source) = match node.kind() {
                Kind::Object => {
                    let fields = Fields::read(&CLAUSE, node, &mut self.unit.problems);
                    (fields.get(Key::Expr)?, fields.text(Key::Source).map(Box::from))
                }
                _ => (node, None),
            };
            Some(Clause {
                at: self.position(string.at()),
                text: string.text().into(),
                source,
                expr: self.expression(string),
            })
        };
        fields.each(key).filter_map(clause).collect()
    }

    fn example(&mut self, id: DefId, node: Node<'d>) -> Option<Example> {
        let fields = Fields::read(&EXAMPLE, node, &mut self.unit.problems);
        let args = fields.get(Key::Args);
        if args.is_some() || !fields.is_written(Key::Args) {
            self.check_argument_names(Callee::Def(id), args, node.at());
        }
        let expected = match (fields.get(Key::Value), fields.text(Key::Error)) {
            (Some(value), None) => Ok(value.json()),
            (None, Some(kind)) => Err(kind.into()),
            (None, None) if fields.is_written(Key::Error) => return None,
            (value, _) => {
                let code = if value.is_some() { Code::InvalidField } else { Code::MissingField };
                let fix = r#"Write {"args":{…},"value":…} or {"args":{…},"error":"Kind"}."#;
                self.report(node.at(), code, "An example has either `value` or `error`.", fix);
                return None;
            }
        };
        Some(Example { args: args.map_or_else(|| serde_json::json!({}).into(), Node::json), expected })
    }
}
