//! Python functions as methods.
//!
//! An engine holds only their positions. The functions stay with the Python objects, where the garbage collector can
//! see them, and are lent to the thread for as long as a run proceeds on it.

use std::cell::RefCell;
use std::sync::Mutex;

use llmol::{BadDeclaration, Call, Effect, Failure, Json, Method, Param, Signature, StopHandle};
use pyo3::exceptions::{PyConnectionError, PyException, PyTimeoutError};
use pyo3::intern;
use pyo3::prelude::*;
use pyo3::types::{PyDict, PyTuple};
use serde::Deserialize;
use tokio::sync::oneshot;

use crate::values::{from_python, to_python};

type Reply = Result<Json, Failure>;

#[derive(Deserialize)]
pub struct Declaration {
    name: String,
    hint: String,
    params: Vec<Parameter>,
    result: String,
    effect: Repeating,
    fails: Vec<String>,
    is_async: bool,
}

#[derive(Deserialize)]
struct Parameter {
    name: String,
    #[serde(rename = "type")]
    ty: String,
    required: bool,
    default: Option<serde_json::Value>,
}

#[derive(Deserialize, PartialEq)]
#[serde(rename_all = "lowercase")]
enum Repeating {
    Read,
    Write,
    Idempotent,
}

impl Declaration {
    pub fn into_method(self, index: usize) -> Result<Method, BadDeclaration> {
        let param = |Parameter { name, ty, required, default }| Param {
            name,
            ty,
            required,
            default: default.map(Json::from),
            variadic: false,
        };
        let signature = Signature {
            params: self.params.into_iter().map(param).collect(),
            result: self.result,
            fails: self.fails,
            effect: if self.effect == Repeating::Read { Effect::Read } else { Effect::Write },
            idempotent: self.effect == Repeating::Idempotent,
            ..Signature::new(&format!("{}() -> any", self.name), &self.hint)?
        };
        Ok(if self.is_async {
            Method::untyped_async(signature, move |call| call_async(index, call))
        } else {
            Method::untyped(signature, move |call| call_plain(index, call))
        })
    }
}

/// The Python code that has a run proceed.
pub struct Caller {
    functions: Py<PyTuple>,
    /// Starts an async function on an event loop, and gives a `concurrent.futures.Future`.
    begin: Py<PyAny>,
    stop: StopHandle,
    /// What is raised once the run has been cancelled for its sake.
    interruption: Option<PyErr>,
    last_failure: Option<(Failure, PyErr)>,
}

thread_local! {
    static CALLER: RefCell<Option<Caller>> = const { RefCell::new(None) };
}

impl Caller {
    pub fn new(functions: Py<PyTuple>, begin: Py<PyAny>, stop: StopHandle) -> Caller {
        Caller { functions, begin, stop, interruption: None, last_failure: None }
    }

    /// Gives the last exception that became a failure, too. A method may have another run proceed within this one.
    pub fn during<T>(self, proceed: impl FnOnce() -> T) -> PyResult<(T, Option<(Failure, PyErr)>)> {
        struct Restore(Option<Caller>);
        impl Drop for Restore {
            fn drop(&mut self) {
                drop(CALLER.replace(self.0.take()));
            }
        }
        let _outer = Restore(CALLER.replace(Some(self)));
        let outcome = proceed();
        with_caller(|caller| caller.interruption.take().map_or(Ok((outcome, caller.last_failure.take())), Err))
    }
}

/// No Python code may run inside `work`, since that could come back here.
fn with_caller<T>(work: impl FnOnce(&mut Caller) -> T) -> T {
    CALLER.with_borrow_mut(|caller| work(caller.as_mut().expect("a run is proceeding on this thread")))
}

/// Cancels the run, and has `proceed` raise this.
pub fn interrupt(exception: PyErr) {
    let _earlier = with_caller(|caller| {
        caller.stop.cancel();
        caller.interruption.replace(exception)
    });
}

pub fn is_interrupted() -> bool {
    with_caller(|caller| caller.interruption.is_some())
}

fn prepare<'py>(py: Python<'py>, index: usize, call: &Call) -> PyResult<(Bound<'py, PyAny>, Bound<'py, PyDict>)> {
    let function = with_caller(|caller| caller.functions.bind(py).get_item(index))?;
    Ok((function, to_python(py, &call.request().args)?.cast_into()?))
}

fn call_plain(index: usize, call: &Call) -> Reply {
    Python::attach(|py| {
        let result = prepare(py, index, call).and_then(|(function, arguments)| function.call((), Some(&arguments)));
        reply(py, call.request().write, result)
    })
}

fn call_async(index: usize, call: &Call) -> impl Future<Output = Reply> + use<> {
    let ((ring, rung), is_write) = (oneshot::channel(), call.request().write);
    let begun = Python::attach(|py| {
        let begin = with_caller(|caller| caller.begin.clone_ref(py));
        let task = Task(begin.call1(py, prepare(py, index, call)?)?);
        task.0.call_method1(py, intern!(py, "add_done_callback"), (Bell(Mutex::new(Some(ring))),))?;
        Ok(task)
    });
    async move {
        let _ = rung.await;
        Python::attach(|py| reply(py, is_write, begun.and_then(|task| task.0.bind(py).call_method1("result", (0,)))))
    }
}

/// An async function on its event loop. It is cancelled if the program stops waiting for it.
struct Task(Py<PyAny>);

impl Drop for Task {
    fn drop(&mut self) {
        // It fails only if the loop has closed, which has ended the task as well.
        Python::try_attach(|py| drop(self.0.call_method0(py, intern!(py, "cancel"))));
    }
}

#[pyclass(frozen)]
struct Bell(Mutex<Option<oneshot::Sender<()>>>);

#[pymethods]
impl Bell {
    fn __call__(&self, _future: &Bound<'_, PyAny>) {
        self.0.lock().ok().and_then(|mut ring| ring.take()?.send(()).ok());
    }
}

fn reply(py: Python<'_>, is_write: bool, result: PyResult<Bound<'_, PyAny>>) -> Reply {
    let (exception, has_returned) = match result.map(|value| from_python(&value)) {
        Ok(Ok(value)) => return Ok(value),
        Ok(Err(not_json)) => (not_json, true),
        Err(exception) => (exception, false),
    };
    // KeyboardInterrupt and SystemExit are meant for the host, so no program may catch them.
    if !exception.is_instance_of::<PyException>(py) {
        interrupt(exception);
        return Err(Failure::new("Cancelled", "the host was interrupted"));
    }
    let failure = failure_of(py, &exception).unwrap_or_else(|why| Failure::new("InternalError", why.to_string()));
    let _earlier = with_caller(|caller| caller.last_failure.replace((failure.clone(), exception)));
    Err(if has_returned && is_write { failure.in_doubt() } else { failure })
}

/// It has no traceback, since that would show the program the host's code.
fn failure_of(py: Python<'_>, exception: &PyErr) -> PyResult<Failure> {
    let value = exception.value(py);
    if value.is_instance(&py.import("llmol")?.getattr("Failure")?)? {
        let text = |name| value.getattr(name)?.extract::<String>();
        return Ok(Failure::new(text("kind")?, text("message")?).with_data(from_python(&value.getattr("data")?)?));
    }
    let kind = match () {
        () if exception.is_instance_of::<PyTimeoutError>(py) => "Timeout".to_owned(),
        () if exception.is_instance_of::<PyConnectionError>(py) => "NetworkError".to_owned(),
        () => value.get_type().name()?.to_string(),
    };
    Ok(Failure::new(kind, value.str()?.to_string_lossy()))
}
