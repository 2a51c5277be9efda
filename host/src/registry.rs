//! The providers of an engine, by namespace.

use std::sync::Arc;

use foldhash::{HashMap, HashSet};
use futures_util::FutureExt;
use futures_util::future::BoxFuture;
use llmol_compiler::Catalogue;
use llmol_providers::{Call, Provider};
use llmol_vm::methods::{BUILT_IN_NAMESPACES, Effect, Param, Signature};
use llmol_vm::types::Types;

use crate::world::Reply;

/// Why a provider cannot be registered.
#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
#[non_exhaustive]
pub enum BadProvider {
    #[error("the namespace `{0}` is taken, by a built-in one or another provider")]
    NamespaceTaken(String),
    #[error("the provider of `{namespace}` declares `{method}`; name it `{namespace}.…`")]
    OutsideNamespace { namespace: String, method: String },
    #[error("`{0}` is declared twice")]
    RepeatedMethod(String),
    #[error("`{0}` has a parameter of type `fn`, but only JSON values can be passed to a provider")]
    TakesFn(String),
    #[error("a parameter of `{method}` has the type `{ty}`, which is not one that a program could write")]
    UnknownType { method: String, ty: String },
    #[error(
        "`{0}` is declared pure or local, but its answer comes from outside the program; make it a read or a write"
    )]
    NotAnEffect(String),
}

/// [`Provider`] as a trait object.
pub(crate) trait AnyProvider: Send + Sync {
    fn call<'a>(&'a self, call: &'a Call) -> BoxFuture<'a, Reply>;
}

impl<P: Provider> AnyProvider for P {
    fn call<'a>(&'a self, call: &'a Call) -> BoxFuture<'a, Reply> {
        Provider::call(self, call).boxed()
    }
}

#[derive(Default)]
pub(crate) struct Registry {
    pub catalogue: Catalogue,
    providers: HashMap<String, Arc<dyn AnyProvider>>,
}

impl Registry {
    pub fn add(&mut self, provider: impl Provider) -> Result<(), BadProvider> {
        let (namespace, methods) = (provider.namespace().to_owned(), provider.methods());
        if BUILT_IN_NAMESPACES.contains(&&*namespace) || self.providers.contains_key(&namespace) {
            return Err(BadProvider::NamespaceTaken(namespace));
        }
        check_methods(&namespace, &methods)?;
        self.catalogue.add(&namespace, methods);
        self.providers.insert(namespace, Arc::new(provider));
        Ok(())
    }

    /// `target` comes from a program that was checked against this registry's catalogue.
    pub fn provider_of(&self, target: &str) -> Arc<dyn AnyProvider> {
        self.providers[target.split_once('.').map_or(target, |(namespace, _)| namespace)].clone()
    }
}

fn check_methods(namespace: &str, methods: &[Signature]) -> Result<(), BadProvider> {
    let (mut names, mut types) = (HashSet::default(), Types::default());
    for signature in methods {
        let method = signature.name.clone();
        if signature.namespace() != namespace {
            return Err(BadProvider::OutsideNamespace { namespace: namespace.to_owned(), method });
        } else if !names.insert(&signature.name) {
            return Err(BadProvider::RepeatedMethod(method));
        } else if signature.params.iter().any(|param| param.ty == Param::FN) {
            return Err(BadProvider::TakesFn(method));
        } else if let Some(Param { ty, .. }) =
            signature.params.iter().find(|param| param.ty != Param::SHAPE && types.parse(&param.ty).is_err())
        {
            return Err(BadProvider::UnknownType { method, ty: ty.clone() });
        } else if signature.effect < Effect::Read {
            return Err(BadProvider::NotAnEffect(method));
        }
    }
    Ok(())
}
