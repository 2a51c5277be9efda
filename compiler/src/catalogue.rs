//! The methods that a program may name.

use std::collections::BTreeMap;
use std::sync::{Arc, LazyLock};

use llmol_vm::methods::{Builtin, Signature, Unavailable};

type Listing = Result<Vec<Arc<Signature>>, Unavailable>;
type Lister = Box<dyn FnOnce() -> Listing + Send>;

/// The built-in methods, and those of the host's providers by namespace.
#[derive(Clone, Debug, Default)]
pub struct Catalogue {
    providers: BTreeMap<String, Arc<LazyLock<Listing, Lister>>>,
}

impl Catalogue {
    /// Adds a provider, in place of any other with that namespace.
    pub fn add(&mut self, namespace: &str, methods: impl IntoIterator<Item = impl Into<Arc<Signature>>>) {
        let methods = methods.into_iter().map(Into::into).collect();
        self.add_lazy(namespace, || Ok(methods));
    }

    /// Adds a provider whose methods are listed only once something names its namespace.
    pub fn add_lazy(&mut self, namespace: &str, list: impl FnOnce() -> Listing + Send + 'static) {
        self.providers.insert(namespace.to_owned(), Arc::new(LazyLock::new(Box::new(list))));
    }

    /// The providers' namespaces, in alphabetical order.
    pub fn namespaces(&self) -> impl Iterator<Item = &str> {
        self.providers.keys().map(String::as_str)
    }

    pub fn provider(&self, namespace: &str) -> Option<&[Arc<Signature>]> {
        self.providers.get(namespace)?.as_deref().ok()
    }

    /// Why a provider could not list its methods.
    pub fn unavailable(&self, namespace: &str) -> Option<&Unavailable> {
        LazyLock::force(self.providers.get(namespace)?).as_ref().err()
    }

    /// Every method: the built-in ones, then the providers'.
    pub fn signatures(&self) -> impl Iterator<Item = &Signature> {
        let built_in = Builtin::all().map(|method| -> &Signature { method.signature() });
        built_in.chain(self.namespaces().filter_map(|namespace| self.provider(namespace)).flatten().map(Arc::as_ref))
    }
}
