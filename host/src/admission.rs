//! What a valid program needs of its host before it may run: grants, and providers that are ready.

use std::collections::{BTreeMap, BTreeSet};

use llmol_compiler::{Analysis, Code, Diagnostic};
use llmol_contracts::describe::{ReachedEffect, describe};
use llmol_providers::{Need, Unavailable};

use crate::registry::{Registry, namespace_of};

/// A grant that a program needs.
pub(crate) struct Needed<'e> {
    pub need: Need,
    /// With the hosts and folders that the source shows, and a placeholder for any that it does not.
    pub flags: BTreeSet<String>,
    /// The first that needs it.
    effect: &'e ReachedEffect,
}

pub(crate) fn needs<'e>(registry: &Registry, effects: &'e [ReachedEffect]) -> Vec<Needed<'e>> {
    let mut needs = BTreeMap::new();
    for effect in effects {
        let Some(need) = registry.need_of(&effect.target) else { continue };
        let flags = effect.first_arguments.iter().map(|text| match registry.scope_of(&effect.target, text) {
            Some(scope) => format!("--allow {}={}", need.name, shell_word(scope)),
            None => need.to_string(),
        });
        let flags: Vec<_> = flags.collect();
        needs.entry(need.name.clone()).or_insert(Needed { need, flags: BTreeSet::new(), effect }).flags.extend(flags);
    }
    needs.into_values().collect()
}

/// The `--secret` for each that `http` is to send, with the host if the source shows it.
pub(crate) fn secret_flags(registry: &Registry, effects: &[ReachedEffect]) -> BTreeSet<String> {
    let requests = effects.iter().filter(|effect| namespace_of(&effect.target) == "http");
    let flags = requests.flat_map(|ReachedEffect { target, secrets, .. }| {
        secrets.iter().map(move |(name, url)| {
            let host = registry.scope_of(target, url).map_or("HOST".to_owned(), shell_word);
            format!("--secret {}@{host}", shell_word(name.clone()))
        })
    });
    flags.collect()
}

/// The text comes from the program, and the flag is meant to be pasted into a shell.
fn shell_word(text: String) -> String {
    let is_plain = text.chars().all(|c| c.is_alphanumeric() || "./:_-".contains(c));
    if is_plain { text } else { format!("'{}'", text.replace('\'', r"'\''")) }
}

/// The missing grants, or if there are none, the providers that cannot work.
pub(crate) fn obstacles(registry: &Registry, analysis: &Analysis) -> Vec<Diagnostic> {
    if analysis.checked.foreign.is_empty() || registry.mocks.is_some() {
        return Vec::new();
    }
    let mut effects = describe(analysis).effects;
    let ungranted = needs(registry, &effects).into_iter().filter(|it| !registry.grants.meet(&it.need));
    let missing = ungranted.map(|Needed { need, flags, effect: ReachedEffect { target, via, at, .. } }| {
        let flags = Vec::from_iter(flags).join(" ");
        let message = format!("The program can reach {target}, which needs `{flags}`: {via}.");
        let fix = format!("Run it with `{flags}`. {}", need.note.unwrap_or_default());
        analysis.sources.diagnostic(*at, Code::MissingGrant, message, fix.trim_end())
    });
    let mut missing: Vec<_> = missing.collect();
    if let Some(effect) = effects.iter().find(|effect| namespace_of(&effect.target) == "http") {
        missing.extend(registry.secrets.unset().map(|name| {
            let message = format!(
                "`{name}` is granted as a secret, but that environment variable is not set, or has under 5 characters."
            );
            let fix = format!("Export {name}, or leave out its --secret.");
            analysis.sources.diagnostic(effect.at, Code::MissingGrant, message, fix)
        }));
    }
    if !missing.is_empty() {
        return missing;
    }
    effects.dedup_by(|a, b| namespace_of(&a.target) == namespace_of(&b.target));
    let unready = effects.iter().filter_map(|effect| {
        let Unavailable { message, fix } = registry.ready(&effect.target).err()?;
        Some(analysis.sources.diagnostic(effect.at, Code::UnknownProvider, message, fix))
    });
    unready.collect()
}
