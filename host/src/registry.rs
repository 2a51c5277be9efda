//! The providers of an engine, by namespace.

use std::sync::{Arc, OnceLock};

use foldhash::{HashMap, HashSet};
use futures_util::FutureExt;
use futures_util::future::BoxFuture;
use llmol_compiler::Catalogue;
use llmol_providers::{BadDeclaration, BadMock, Call, Failure, Grants, Mocks, Need, Provider, Secrets, Unavailable};
use llmol_vm::Responder;
use llmol_vm::code::ForeignSite;
use llmol_vm::methods::{BUILT_IN_NAMESPACES, Effect, Param, Signature};
use llmol_vm::types::Types;

use crate::method::{Body, Direct, Method};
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
    #[error(transparent)]
    Declaration(#[from] BadDeclaration),
    #[error("`{method}` declares {declared} parameters, but its closure takes {taken}")]
    WrongArity { method: String, declared: usize, taken: usize },
}

/// [`Provider`] as a trait object.
trait AnyProvider: Send + Sync {
    fn needs(&self, method: &str) -> Option<Need>;
    fn scope(&self, method: &str, text: &str) -> Option<String>;
    fn ready(&self) -> Result<(), Unavailable>;
    fn call<'a>(&'a self, call: &'a Call) -> BoxFuture<'a, Reply>;
}

impl<P: Provider> AnyProvider for P {
    fn needs(&self, method: &str) -> Option<Need> {
        Provider::needs(self, method)
    }

    fn scope(&self, method: &str, text: &str) -> Option<String> {
        Provider::scope(self, method, text)
    }

    fn ready(&self) -> Result<(), Unavailable> {
        Provider::ready(self)
    }

    fn call<'a>(&'a self, call: &'a Call) -> BoxFuture<'a, Reply> {
        Provider::call(self, call).boxed()
    }
}

#[derive(Clone, Default)]
pub(crate) struct Registry {
    pub catalogue: Catalogue,
    pub grants: Arc<Grants>,
    pub secrets: Arc<Secrets>,
    /// With these, no provider is called and no grant is needed.
    pub mocks: Option<Arc<Mocks>>,
    /// Each is filled by the time the catalogue has its methods.
    providers: HashMap<String, Slot>,
    /// By their whole name. The slot of their namespace stays empty.
    closures: HashMap<String, Arc<Closure>>,
}

struct Closure {
    signature: Arc<Signature>,
    body: Body,
    direct: Option<Direct>,
}

type Slot = Arc<OnceLock<Box<dyn AnyProvider>>>;

impl Registry {
    pub fn add(&mut self, provider: impl Provider) -> Result<(), BadProvider> {
        let (namespace, methods) = (provider.namespace().to_owned(), provider.methods());
        self.reserve(&namespace)?.get_or_init(|| Box::new(provider));
        check_methods(&namespace, &methods)?;
        self.catalogue.add(&namespace, methods);
        Ok(())
    }

    /// A namespace takes any number of these, but then no provider.
    pub fn add_method(&mut self, Method { signature, body, direct }: Method) -> Result<(), BadProvider> {
        let signature = Arc::new(signature?);
        let namespace = signature.namespace();
        check_methods(namespace, std::slice::from_ref(&signature))?;
        if self.closures.contains_key(&signature.name) {
            return Err(BadProvider::RepeatedMethod(signature.name.clone()));
        } else if self.closures.keys().all(|name| namespace_of(name) != namespace) {
            self.reserve(namespace)?;
        }
        let earlier = self.catalogue.provider(namespace).unwrap_or_default().to_vec();
        self.catalogue.add(namespace, earlier.into_iter().chain([signature.clone()]));
        self.closures.insert(signature.name.clone(), Arc::new(Closure { signature, body, direct }));
        Ok(())
    }

    /// `build` runs once, when a program first names the namespace, on the thread that checks that program.
    pub fn add_lazy<P: Provider>(
        &mut self,
        namespace: &str,
        build: impl FnOnce() -> Result<P, Unavailable> + Send + 'static,
    ) -> Result<(), BadProvider> {
        let (slot, name) = (self.reserve(namespace)?, namespace.to_owned());
        self.catalogue.add_lazy(namespace, move || {
            let provider = build()?;
            let methods = provider.methods();
            check_methods(&name, &methods).map_err(|why| {
                Unavailable::new(format!("The provider `{name}` cannot be used: {why}."), "Mend the provider.")
            })?;
            slot.get_or_init(|| Box::new(provider));
            Ok(methods.into_iter().map(Arc::new).collect())
        });
        Ok(())
    }

    /// The same providers, with these mocks in front of them.
    pub fn with_mocks(&self, mocks: Mocks) -> Registry {
        Registry { mocks: Some(Arc::new(mocks)), ..self.clone() }
    }

    pub fn mock(&mut self, mocks: Mocks) -> Result<(), BadMock> {
        mocks.check(|target| {
            let method = self.catalogue.provider(namespace_of(target))?.iter().find(|method| method.name == target)?;
            Some(method.params.iter().map(|param| &*param.name).collect())
        })?;
        self.mocks = Some(Arc::new(mocks));
        Ok(())
    }

    fn reserve(&mut self, namespace: &str) -> Result<Slot, BadProvider> {
        if BUILT_IN_NAMESPACES.contains(&namespace) || self.providers.contains_key(namespace) {
            return Err(BadProvider::NamespaceTaken(namespace.to_owned()));
        }
        Ok(self.providers.entry(namespace.to_owned()).or_default().clone())
    }

    /// `target` comes from a program that was checked against this registry's catalogue. A built-in one has none.
    fn provider_of(&self, target: &str) -> Option<&dyn AnyProvider> {
        self.providers.get(namespace_of(target))?.get().map(Box::as_ref)
    }

    /// False for a lazy provider that nothing has named yet.
    pub fn is_set_up(&self, target: &str) -> bool {
        self.provider_of(target).is_some() || self.closures.contains_key(target)
    }

    pub fn need_of(&self, target: &str) -> Option<Need> {
        self.provider_of(target)?.needs(target.split_once('.')?.1)
    }

    pub fn scope_of(&self, target: &str, first_argument: &str) -> Option<String> {
        self.provider_of(target)?.scope(target.split_once('.')?.1, first_argument)
    }

    pub fn ready(&self, target: &str) -> Result<(), Unavailable> {
        self.provider_of(target).map_or(Ok(()), AnyProvider::ready)
    }

    /// Whether [`Registry::call_plain`] can answer for it.
    pub fn is_plain(&self, target: &str) -> bool {
        self.mocks.is_none() && self.closures.get(target).is_some_and(|closure| matches!(closure.body, Body::Plain(_)))
    }

    pub fn call_plain(&self, call: &Call) -> Reply {
        let Closure { signature, body: Body::Plain(function), .. } = &*self.closures[call.target()] else {
            unreachable!("the caller asked `is_plain`")
        };
        self.secrets.scrub_reply(function(call, &signature.params))
    }

    /// For a plain closure with typed arguments. With secrets, every answer has to be searched as text.
    pub fn responder(&self, site: &ForeignSite) -> Option<Responder> {
        let direct = self.closures.get(&*site.target)?.direct.as_ref();
        direct.filter(|_| self.mocks.is_none() && self.secrets.is_empty()).map(|direct| direct(site))
    }

    /// The one way to a provider: nothing passes without its grant, and no secret comes back.
    pub async fn call(&self, call: &Call) -> Reply {
        if let Some(mocks) = &self.mocks {
            return mocks.answer(call).await;
        }
        let target = call.target();
        if let Some(need) = self.need_of(target).filter(|need| !self.grants.meet(need)) {
            return Err(Failure::new("PermissionDenied", format!("{target} needs `{need}`")));
        }
        self.secrets.scrub_reply(match (self.provider_of(target), self.closures.get(target).map(Arc::as_ref)) {
            (Some(provider), _) => provider.call(call).await,
            (_, Some(Closure { signature, body: Body::Async(function), .. })) => {
                function(call, &signature.params).await
            }
            (_, Some(Closure { signature, body: Body::Plain(function), .. })) => function(call, &signature.params),
            (None, None) => Err(Failure::new("PermissionDenied", format!("this host does not offer {target}"))),
        })
    }
}

pub(crate) fn namespace_of(target: &str) -> &str {
    target.split_once('.').map_or(target, |(namespace, _)| namespace)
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
        } else if let Some(Param { ty, .. }) = signature
            .params
            .iter()
            .find(|param| !Param::KNOWN_AT_LOAD.contains(&&*param.ty) && types.parse(&param.ty).is_err())
        {
            return Err(BadProvider::UnknownType { method, ty: ty.clone() });
        } else if signature.effect < Effect::Read {
            return Err(BadProvider::NotAnEffect(method));
        }
    }
    Ok(())
}
