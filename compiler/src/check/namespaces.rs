//! `use`: providers and modules.

use std::sync::Arc;

use foldhash::HashMap;
use llmol_vm::methods::BUILT_IN_NAMESPACES;

use super::Checker;
use crate::limits::{MAX_MODULE_DEPTH, MAX_SOURCE_BYTES};
use crate::suggest::{listed, nearest};
use crate::syntax::document::Node;
use crate::syntax::grammar::{Fields, Key};
use crate::syntax::{excerpt, reader};
use crate::tree::DefId;
use crate::{Code, Import, Source};

/// The defs of a module, by name.
pub type Exports = Arc<HashMap<Box<str>, DefId>>;

pub struct Namespace {
    /// Where its `use` is. Zero once a missing one has been reported.
    pub at: u32,
    pub holds: Holds,
}

#[derive(Clone)]
pub enum Holds {
    Provider,
    Module(Exports),
    /// A module that has been reported as unusable.
    Unknown,
}

impl<'d> Checker<'d, '_> {
    pub(super) fn use_statement(&mut self, fields: &Fields<'d>) {
        let (at, fix) = (
            fields.node.at(),
            r#"Write {"op":"use","provider":"http"} or {"op":"use","module":"lib.jsonl","as":"lib"}."#,
        );
        match [Key::Provider, Key::Module, Key::As].map(|key| fields.is_written(key)) {
            [true, false, false] | [false, true, true] => {}
            [true, ..] => self.report(at, Code::InvalidField, "`provider` goes with neither `module` nor `as`.", fix),
            _ => self.report(at, Code::MissingField, "`use` needs `provider`, or both `module` and `as`.", fix),
        }
        if let Some(provider) = fields.get(Key::Provider) {
            self.use_provider(provider);
        }
        if let Some(node) = fields.get(Key::As)
            && let Some(alias) = self.name(node)
        {
            if BUILT_IN_NAMESPACES.contains(&alias) || self.unit.namespaces.get(alias).is_some_and(|other| other.at > 0)
            {
                return self.namespace_taken(node);
            }
            let exports = fields.get(Key::Module).and_then(|path| self.load_module(path, alias));
            if let Some(def) = exports.as_ref().and_then(|defs| defs.values().next()) {
                let module = self.program.checked[*def].at.file;
                self.program.aliases.insert((self.unit.file, alias.into()), module);
            }
            self.unit
                .namespaces
                .insert(alias.into(), Namespace { at, holds: exports.map_or(Holds::Unknown, Holds::Module) });
        }
    }

    fn namespace_taken(&mut self, node: Node) {
        let message = format!("The namespace `{}` is taken.", node.text());
        self.report(node.at(), Code::DuplicateBinding, message, "Give the module another name in `as`.");
    }

    fn use_provider(&mut self, node: Node) {
        let (name, catalogue) = (node.text(), self.program.catalogue);
        if BUILT_IN_NAMESPACES.contains(&name) {
            return;
        }
        if let Some(why) = catalogue.unavailable(name) {
            self.report(node.at(), Code::UnknownProvider, &why.message, &why.fix);
        } else if catalogue.provider(name).is_none() {
            let all = || {
                format!(
                    "Its providers are: {}. The methods of core and flow need no `use`.",
                    listed(catalogue.namespaces())
                )
            };
            let fix = nearest(name, catalogue.namespaces()).map_or_else(all, |near| format!("Write `{near}`."));
            self.report(
                node.at(),
                Code::UnknownProvider,
                format!("The host has no provider `{}`.", excerpt(name)),
                fix,
            );
        }
        let used =
            self.unit.namespaces.entry(name.into()).or_insert(Namespace { at: node.at(), holds: Holds::Provider });
        if !matches!(used.holds, Holds::Provider) {
            self.namespace_taken(node);
        }
    }

    fn load_module(&mut self, node: Node, alias: &str) -> Option<Exports> {
        let (path, program) = (excerpt(node.text()), &mut *self.program);
        let from = &self.document.source.name;
        let loaded = program.resolver.load(from, node.text()).inspect(|Source { name, .. }| {
            program.imports.push(Import { from: from.clone(), path: node.text().to_owned(), module: name.clone() });
        });
        let (code, message, fix) = match loaded {
            Err(why) => (
                Code::InvalidModule,
                format!("The module `{path}` cannot be used: {}.", why.trim_end_matches('.')),
                "Give its path relative to this file, beneath the root for modules.",
            ),
            Ok(source) => match program.modules.get(&source.name) {
                Some(Some(exports)) => return Some(exports.clone()),
                Some(None) => {
                    let cycle = program.chain.iter().skip_while(|&name| *name != source.name).chain([&source.name]);
                    let cycle = cycle.map(String::as_str).collect::<Vec<_>>().join(" -> ");
                    (
                        Code::InvalidModule,
                        format!("Modules use each other: {cycle}."),
                        "Move what they share into a third.",
                    )
                }
                None if program.chain.len() > MAX_MODULE_DEPTH => {
                    let message = format!("Modules use each other more than {MAX_MODULE_DEPTH} levels deep.");
                    (Code::ProgramTooLarge, message, "Merge some of them.")
                }
                None if program.source_bytes + source.text.len() > MAX_SOURCE_BYTES => {
                    self.unit.problems.push(reader::too_large(node.at()));
                    return None;
                }
                None => {
                    let name = source.name.clone();
                    let (document, problems) = reader::read(source);
                    let module = program.check_file(document, problems, Some(alias));
                    self.unit.doubtful.extend(module.doubtful);
                    let exports = Arc::new(module.defs);
                    program.modules.insert(name, Some(exports.clone()));
                    return Some(exports);
                }
            },
        };
        self.report(node.at(), code, message, fix);
        None
    }
}
