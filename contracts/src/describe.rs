//! What a reviewer wants to know before a program runs: its defs, their contracts, and all that it can reach.

use std::collections::BTreeSet;

use llmol_compiler::Analysis;
use llmol_compiler::tree::{Callee, Checked, Clause, Def, Position};
use llmol_vm::Json;
use llmol_vm::methods::{Effect, Signature};
use serde::Serialize;

use crate::effects::arguments::first_arguments;
use crate::effects::graph::{Graph, Node, Route};
use crate::effects::secrets::secrets;

#[derive(Clone, Debug, PartialEq, Serialize)]
pub struct Description {
    /// Those of modules too.
    pub defs: Vec<DefDescription>,
    /// Each method that a run can reach and that is not pure, by name.
    pub effects: Vec<ReachedEffect>,
    /// The namespaces of the providers among them. A host narrows these to the names of its grants.
    pub grants: BTreeSet<String>,
    /// The flags that give those grants, and the secrets. Only a host knows them.
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub flags: Vec<String>,
}

#[derive(Clone, Debug, PartialEq, Serialize)]
pub struct ReachedEffect {
    pub target: String,
    pub effect: Effect,
    /// A shortest chain of calls that leads there.
    pub via: String,
    /// Where that chain starts.
    #[serde(skip)]
    pub at: Position,
    /// What a provider's method gets first, such as a URL, with `${…}` for each part that is not known at load.
    #[serde(skip)]
    pub first_arguments: BTreeSet<String>,
    /// The name of each secret that it may get, and the first argument that goes with it.
    #[serde(skip)]
    pub secrets: BTreeSet<(String, String)>,
}

#[derive(Clone, Debug, PartialEq, Serialize)]
pub struct DefDescription {
    pub name: String,
    pub file: String,
    pub line: u32,
    pub hint: Json,
    pub params: Vec<ParamDescription>,
    pub result: String,
    pub contracts: Declared,
    /// The strongest class among `reaches`. This and the next two are inferred.
    pub effect: Effect,
    pub deterministic: bool,
    pub reaches: Vec<String>,
}

#[derive(Clone, Debug, PartialEq, Serialize)]
pub struct ParamDescription {
    pub name: String,
    #[serde(rename = "type")]
    pub ty: String,
    pub required: bool,
}

/// The contracts that a def states, under the keys that it uses for them.
#[derive(Clone, Debug, PartialEq, Serialize)]
pub struct Declared {
    #[serde(rename = "@pre", skip_serializing_if = "Vec::is_empty")]
    pub pre: Vec<Box<str>>,
    #[serde(rename = "@post", skip_serializing_if = "Vec::is_empty")]
    pub post: Vec<Box<str>>,
    #[serde(rename = "@throws", skip_serializing_if = "Option::is_none")]
    pub throws: Option<Vec<Box<str>>>,
    #[serde(rename = "@decreases", skip_serializing_if = "Option::is_none")]
    pub decreases: Option<Box<str>>,
    #[serde(rename = "@pure", skip_serializing_if = "std::ops::Not::not")]
    pub pure: bool,
    #[serde(rename = "@deterministic", skip_serializing_if = "std::ops::Not::not")]
    pub deterministic: bool,
    #[serde(rename = "@allows", skip_serializing_if = "Option::is_none")]
    pub allows: Option<Vec<Box<str>>>,
    #[serde(rename = "@forbids", skip_serializing_if = "Vec::is_empty")]
    pub forbids: Vec<Box<str>>,
    #[serde(rename = "@weak_ok", skip_serializing_if = "Option::is_none")]
    pub weak_ok: Option<Box<str>>,
}

pub fn describe(analysis: &Analysis) -> Description {
    let (checked, graph) = (&analysis.checked, Graph::new(analysis));
    let mut effects: Vec<(Callee, &Signature)> = graph
        .methods()
        .filter_map(|method| Some((method, checked.signature(method).filter(|it| it.effect != Effect::Pure)?)))
        .collect();
    effects.sort_by_key(|(_, signature)| &signature.name);

    let defs = checked.defs.iter().map(|def| as_declared(checked, def)).collect();
    let mut description = Description { defs, effects: Vec::new(), grants: BTreeSet::new(), flags: Vec::new() };
    let (mut arguments, mut secrets) = (first_arguments(&graph), secrets(&graph));
    for (effect, signature) in effects {
        let routes = graph.routes_to(|method| method == effect);
        for id in routes.defs() {
            let def = &mut description.defs[id.0 as usize];
            def.effect = def.effect.max(signature.effect);
            def.deterministic &= signature.deterministic;
            def.reaches.push(signature.name.clone());
        }
        if let Some(Route { at, .. }) = routes.from(Node::Main) {
            let first_arguments = arguments.remove(&effect).unwrap_or_default();
            let via = graph.chain(&routes, Node::Main);
            description.effects.push(ReachedEffect {
                target: signature.name.clone(),
                effect: signature.effect,
                via,
                at,
                first_arguments,
                secrets: secrets.remove(&effect).unwrap_or_default(),
            });
            if let Callee::Foreign(_) = effect {
                description.grants.insert(signature.namespace().to_owned());
            }
        }
    }
    description
}

/// The def as written, reaching nothing so far.
fn as_declared(checked: &Checked, def: &Def) -> DefDescription {
    let type_text = |ty: Option<_>| ty.map_or("any".to_owned(), |ty| checked.types.display(ty).to_string());
    let text = |clause: &Clause| clause.text.clone();
    let params = def.params.iter().map(|param| ParamDescription {
        name: checked[param.var].name.to_string(),
        ty: type_text(param.ty),
        required: param.default.is_none(),
    });
    DefDescription {
        name: def.name.to_string(),
        file: checked.files[def.at.file as usize].clone(),
        line: def.at.line,
        hint: def.hint.clone(),
        params: params.collect(),
        result: type_text(def.result_ty),
        contracts: Declared {
            pre: def.pre.iter().map(text).collect(),
            post: def.post.iter().map(text).collect(),
            throws: def.throws.clone(),
            decreases: def.decreases.as_ref().map(text),
            pure: def.pure,
            deterministic: def.deterministic,
            allows: def.allows.clone(),
            forbids: def.forbids.clone(),
            weak_ok: def.weak_ok.clone(),
        },
        effect: Effect::Pure,
        deterministic: true,
        reaches: Vec::new(),
    }
}
