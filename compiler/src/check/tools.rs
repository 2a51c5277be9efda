//! An argument of type `methods`: a literal list of names, which becomes a constant that describes each method.
//!
//! Describing a method does not call it, so the names are no edges of the call graph and need no grant. The `call`
//! lines that the program dispatches to are the edges.

use std::collections::BTreeMap;

use foldhash::HashSet;
use llmol_vm::Json;
use llmol_vm::types::{Parameter, Type, Types};
use serde::Deserialize;
use serde_json::json;

use super::Checker;
use super::expression::STAND_IN;
use super::methods::{Method, Site, Takes};
use crate::Code;
use crate::syntax::document::{Kind, Node};
use crate::tree::{Callee, Expr};

#[derive(Default, Deserialize)]
#[serde(default)]
struct Hint {
    intent: String,
    inputs: BTreeMap<String, String>,
    output: Option<String>,
}

impl<'d> Checker<'d, '_> {
    /// The text of `[{name, description, parameters}]`, where `parameters` is a JSON Schema.
    pub(super) fn described_methods(&mut self, list: Node<'d>) -> Expr {
        let is_name = |item: Node| item.as_str().is_some_and(|name| !name.contains('$'));
        if list.kind() != Kind::Array || !list.items().all(is_name) {
            let fix = r#"Write the names out, as in ["local.search","fs.read"]."#;
            self.report(list.at(), Code::BadArguments, "This is a list of methods' names, known at load.", fix);
            return STAND_IN;
        }
        let mut seen = HashSet::default();
        let described = list.items().filter(|name| seen.insert(name.text())).filter_map(|name| self.described(name));
        Expr::text(Json::array(described).text())
    }

    fn described(&mut self, name: Node<'d>) -> Option<Json> {
        let site = Site { string: name, inner: 0, in_expression: false };
        let Method::Known(callee) = self.find_method(name.text(), site) else { return None };
        let formals = self.formals(callee);
        if let Some(formal) = formals.iter().find(|formal| formal.required && !matches!(formal.takes, Takes::Value(_)))
        {
            let message = format!("`{}` of `{}` is not a value, so a model cannot give it.", formal.name, name.text());
            self.report(name.at(), Code::BadArguments, message, "Name a def that calls it.");
            return None;
        }
        let hint = self.hint_of(callee);
        let types = &mut self.program.checked.types;
        let parameters = formals.iter().filter(|formal| matches!(formal.takes, Takes::Value(_))).map(|formal| {
            let ty = formal.ty().unwrap_or(Types::ANY);
            Parameter {
                name: &formal.name,
                ty: if formal.variadic { types.intern(Type::Array(ty)) } else { ty },
                required: formal.required,
                description: hint.inputs.get(&*formal.name).map(String::as_str),
            }
        });
        let parameters = Vec::from_iter(parameters);
        let output = hint.output.as_ref().map(|output| format!("\nGives: {output}")).unwrap_or_default();
        Some(Json::object([
            ("name", json!(name.text()).into()),
            ("description", json!(format!("{}{output}", hint.intent)).into()),
            ("parameters", types.json_schema_of_arguments(&parameters)),
        ]))
    }

    fn hint_of(&self, callee: Callee) -> Hint {
        let checked = &self.program.checked;
        match callee {
            Callee::Def(id) => checked[id].hint.decode().unwrap_or_default(),
            _ => Hint {
                intent: checked.signature(callee).map(|it| it.hint.clone()).unwrap_or_default(),
                ..Hint::default()
            },
        }
    }
}
