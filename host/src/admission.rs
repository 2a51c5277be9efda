//! What a valid program needs of its host before it may run: grants, and providers that are ready.

use llmol_compiler::{Analysis, Code, Diagnostic};
use llmol_contracts::describe::{ReachedEffect, describe};
use llmol_providers::{Need, Unavailable};

use crate::registry::{Registry, namespace_of};

/// Each grant that `effects` need, with the first of them that does.
pub(crate) fn needs<'e>(registry: &Registry, effects: &'e [ReachedEffect]) -> Vec<(Need, &'e ReachedEffect)> {
    let mut needs: Vec<(Need, _)> = Vec::new();
    for effect in effects {
        if let Some(need) = registry.need_of(&effect.target).filter(|need| needs.iter().all(|(seen, _)| seen != need)) {
            needs.push((need, effect));
        }
    }
    needs
}

/// The missing grants, or if there are none, the providers that cannot work.
pub(crate) fn obstacles(registry: &Registry, analysis: &Analysis) -> Vec<Diagnostic> {
    if analysis.checked.foreign.is_empty() {
        return Vec::new();
    }
    let mut effects = describe(analysis).effects;
    let ungranted = needs(registry, &effects).into_iter().filter(|(need, _)| !registry.grants.meet(need));
    let missing = ungranted.map(|(need, ReachedEffect { target, via, at, .. })| {
        let message = format!("The program can reach {target}, which needs `{need}`: {via}.");
        let fix = format!("Run it with `{need}`. {}", need.note.unwrap_or_default());
        analysis.sources.diagnostic(*at, Code::MissingGrant, message, fix.trim_end())
    });
    let missing: Vec<_> = missing.collect();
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
