//! The methods that a program may name.

use std::collections::BTreeMap;
use std::sync::Arc;

use llmol_vm::methods::{Builtin, Signature};

/// The built-in methods, and those of the host's providers by namespace.
#[derive(Clone, Debug, Default)]
pub struct Catalogue {
    providers: BTreeMap<String, Vec<Arc<Signature>>>,
}

impl Catalogue {
    /// Adds a provider, in place of any other with that namespace.
    pub fn add(&mut self, namespace: &str, methods: impl IntoIterator<Item = impl Into<Arc<Signature>>>) {
        self.providers.insert(namespace.to_owned(), methods.into_iter().map(Into::into).collect());
    }

    /// The providers' namespaces, in alphabetical order.
    pub fn namespaces(&self) -> impl Iterator<Item = &str> {
        self.providers.keys().map(String::as_str)
    }

    pub fn provider(&self, namespace: &str) -> Option<&[Arc<Signature>]> {
        self.providers.get(namespace).map(Vec::as_slice)
    }

    /// Every method: the built-in ones, then the providers'.
    pub fn signatures(&self) -> impl Iterator<Item = &Signature> {
        let built_in = Builtin::all().map(|method| -> &Signature { method.signature() });
        built_in.chain(self.providers.values().flatten().map(Arc::as_ref))
    }
}
