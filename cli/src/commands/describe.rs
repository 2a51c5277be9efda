//! `describe`: the methods, or one program.

use std::path::Path;

use llmol::{DefDescription, Description, Effect, Param, Signature};
use serde::Serialize;

use crate::args::ModuleArgs;
use crate::console::{Console, table};
use crate::problem::Fault;
use crate::{access, files};

#[derive(Serialize)]
struct Methods<'a> {
    methods: &'a [&'a Signature],
}

pub fn catalogue(modules: &ModuleArgs, console: &mut Console) -> Result<(), Fault> {
    let engine = access::engine(&modules.access.config()?)?.build();
    methods(&engine.catalogue().signatures().collect::<Vec<_>>(), console);
    Ok(())
}

pub fn methods(methods: &[&Signature], console: &mut Console) {
    console.say(&Methods { methods }, || methods.iter().map(|method| method_text(method)).collect::<String>());
}

pub fn method_text(method: &Signature) -> String {
    let fails =
        if method.fails.is_empty() { String::new() } else { format!(" Fails with {}.", method.fails.join(", ")) };
    format!("{}{}  [{}]\n    {}{fails}\n", method.name, prototype(method), class(method.effect), method.hint)
}

/// What follows the name in a declaration: `(x: string, end?: int) -> string`.
pub fn prototype(method: &Signature) -> String {
    let param = |Param { name, ty, required, default, variadic }: &Param| {
        let dots = if *variadic { "..." } else { "" };
        match default {
            Some(default) => format!("{name}: {ty} = {default}"),
            None => format!("{dots}{name}{}: {ty}", if *required { "" } else { "?" }),
        }
    };
    format!("({}) -> {}", method.params.iter().map(param).collect::<Vec<_>>().join(", "), method.result)
}

pub fn class(effect: Effect) -> String {
    format!("{effect:?}").to_lowercase()
}

pub fn program(file: &Path, modules: &ModuleArgs, console: &mut Console) -> Result<(), Fault> {
    let description = files::engine(modules, file)?.build().describe(files::source(file)?)?;
    console.say(&description, || program_text(&description));
    Ok(())
}

fn program_text(Description { defs, effects, flags, .. }: &Description) -> String {
    let defs: String = defs.iter().map(def_text).collect();
    let rows = table(effects.iter().map(|it| format!("  {}\t{}\t{}", it.target, class(it.effect), it.via)));
    let effects = if effects.is_empty() { " none\n".to_owned() } else { format!("\n{rows}") };
    let grants = if flags.is_empty() { "none".to_owned() } else { flags.join(" ") };
    format!("{defs}Effects:{effects}Grants: {grants}")
}

fn def_text(def: &DefDescription) -> String {
    let DefDescription { name, file, line, result, .. } = def;
    let params: Vec<_> =
        def.params.iter().map(|it| format!("{}{}: {}", it.name, if it.required { "" } else { "?" }, it.ty)).collect();
    let hint = def.hint.decode::<serde_json::Value>().unwrap_or_default();
    let mut rows = vec![format!("  intent\t{}", hint["intent"].as_str().unwrap_or_default())];
    let contracts = serde_json::json!(def.contracts);
    for (key, stated) in contracts.as_object().into_iter().flatten() {
        let parts = stated.as_array().map_or(std::slice::from_ref(stated), Vec::as_slice);
        let parts: Vec<_> = parts.iter().map(|part| part.as_str().map_or(part.to_string(), str::to_owned)).collect();
        rows.push(format!("  {key}\t{}", if parts.is_empty() { "nothing".to_owned() } else { parts.join("; ") }));
    }
    if !def.reaches.is_empty() {
        rows.push(format!("  reaches\t{}", def.reaches.join(", ")));
    }
    format!("{name}({}) -> {result}  [{}]  {file}:{line}\n{}\n", params.join(", "), class(def.effect), table(rows))
}
