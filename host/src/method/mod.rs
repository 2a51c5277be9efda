//! A method that is one closure.

mod arguments;
mod direct;

use std::sync::Arc;

pub use arguments::Function;
pub(crate) use direct::Direct;
use futures_util::FutureExt;
use futures_util::future::{BoxFuture, ready};
use llmol_providers::{Call, Effect, Param, Signature};
use serde::Serialize;

use crate::world::Reply;
use crate::{BadProvider, Failure};

/// A closure that programs can call, for [`Builder::method`](crate::Builder::method).
///
/// The closure takes the declared parameters in their order, as any types that serde can read. An optional parameter
/// is an `Option`. The method is a write, which is never repeated, until [`Method::read`] says otherwise.
///
/// ```
/// use llmol::{Engine, Failure, Method};
///
/// let price = Method::new(
///     "shop.price(item: string, count: int = 1) -> int",
///     "The price in cents.",
///     |item: String, count: u32| match &*item {
///         "tea" => Ok(250 * count),
///         _ => Err(Failure::new("NotSold", format!("we do not sell {item}"))),
///     },
/// );
/// let engine = Engine::builder().method(price.read().fails(&["NotSold"]))?.build();
/// let program = engine.load(r#"
///     {"op":"use","provider":"shop"}
///     {"op":"call","target":"shop.price","args":{"item":"$input","count":2},"bind":"cents","unwrap":true}
///     {"op":"return","value":"$cents"}
/// "#)?;
/// assert_eq!(program.call::<u32>("tea")?, 500);
/// # Ok::<(), Box<dyn std::error::Error>>(())
/// ```
#[must_use]
pub struct Method {
    pub(crate) signature: Result<Signature, BadProvider>,
    pub(crate) body: Body,
    pub(crate) direct: Option<Direct>,
}

/// The signature's parameters come with each call, so that a closure need not own a copy.
type Plain = dyn Fn(&Call, &[Param]) -> Reply + Send + Sync;
type Async = dyn for<'a> Fn(&'a Call, &[Param]) -> BoxFuture<'a, Reply> + Send + Sync;

pub(crate) enum Body {
    Plain(Box<Plain>),
    Async(Box<Async>),
}

impl Method {
    /// From a plain closure. It is called on the run's own thread, with no runtime or future in between, and nothing
    /// interrupts it: neither `timeout_ms` nor the run's time limit.
    pub fn new<Args, Value: Serialize + 'static>(
        declaration: &str,
        hint: &str,
        function: impl Function<Args, Output = Result<Value, Failure>>,
    ) -> Method {
        let signature = declare(declaration, hint, function.arity());
        let function = Arc::new(function);
        let direct = Some(direct::direct(function.clone()));
        let body = move |call: &Call, params: &[Param]| call.reply(&function.apply(call, params)??);
        Method { signature, body: Body::Plain(Box::new(body)), direct }
    }

    /// From a closure that gives a future. It is polled as that of a [`Provider`](crate::Provider) is, so calls from
    /// several fibers overlap, and `timeout_ms` drops it.
    ///
    /// ```
    /// use std::time::Duration;
    ///
    /// let nap = llmol::Method::new_async("clock.nap(ms: int) -> int", "Waits, and gives `ms`.", async |ms: u64| {
    ///     tokio::time::sleep(Duration::from_millis(ms)).await;
    ///     Ok(ms)
    /// });
    /// let engine = llmol::Engine::builder().method(nap.read())?.build();
    /// # Ok::<(), Box<dyn std::error::Error>>(())
    /// ```
    pub fn new_async<Args, Value: Serialize>(
        declaration: &str,
        hint: &str,
        function: impl Function<Args, Output: Future<Output = Result<Value, Failure>> + Send + 'static>,
    ) -> Method {
        let signature = declare(declaration, hint, function.arity());
        let body = async_body(move |call, params| match function.apply(call, params) {
            Ok(answer) => answer.map(|value| call.reply(&value?)).boxed(),
            Err(failure) => ready(Err(failure)).boxed(),
        });
        Method { signature, body, direct: None }
    }

    /// As [`Method::new`], for a closure that wants the [`Call`] itself: its idempotency key, or its arguments as JSON.
    pub fn untyped(signature: Signature, function: impl Fn(&Call) -> Reply + Send + Sync + 'static) -> Method {
        Method { signature: Ok(signature), body: Body::Plain(Box::new(move |call, _| function(call))), direct: None }
    }

    /// As [`Method::new_async`], for a closure that wants the [`Call`] itself.
    pub fn untyped_async<Answer: Future<Output = Reply> + Send + 'static>(
        signature: Signature,
        function: impl Fn(&Call) -> Answer + Send + Sync + 'static,
    ) -> Method {
        Method { signature: Ok(signature), body: async_body(move |call, _| function(call).boxed()), direct: None }
    }

    /// Says that it changes nothing, and so is safe to repeat.
    pub fn read(self) -> Method {
        self.change(|signature| signature.effect(Effect::Read))
    }

    /// Says that it is a write which is harmless to repeat.
    pub fn idempotent(self) -> Method {
        self.change(Signature::idempotent)
    }

    /// Names the kinds of failure that are particular to it, for whoever writes the program.
    pub fn fails(self, kinds: &[&str]) -> Method {
        self.change(|signature| signature.fails(kinds))
    }

    fn change(self, change: impl FnOnce(Signature) -> Signature) -> Method {
        Method { signature: self.signature.map(change), ..self }
    }
}

fn async_body(body: impl for<'a> Fn(&'a Call, &[Param]) -> BoxFuture<'a, Reply> + Send + Sync + 'static) -> Body {
    Body::Async(Box::new(body))
}

fn declare(declaration: &str, hint: &str, arity: usize) -> Result<Signature, BadProvider> {
    let signature = Signature::new(declaration, hint)?;
    if signature.params.len() != arity {
        return Err(BadProvider::WrongArity { declared: signature.params.len(), taken: arity, method: signature.name });
    }
    Ok(signature)
}
