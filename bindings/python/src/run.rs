//! A run, which lets go of the GIL but for the moments in which it needs Python.

use std::sync::MutexGuard;
use std::time::Duration;

use llmol::{Event, Outcome, RequestId, SharedRun};
use pyo3::exceptions::PyRuntimeError;
use pyo3::intern;
use pyo3::prelude::*;
use pyo3::types::{PyString, PyTuple};

use crate::methods::{self, Caller};
use crate::refused;
use crate::values::{from_python, serialize, to_python};

/// How long Ctrl-C may go unnoticed.
const SIGNAL_CHECKS: Duration = Duration::from_millis(50);

#[pyclass(frozen, module = "llmol._llmol")]
pub struct Run(pub SharedRun);

impl Run {
    fn hold(&self) -> PyResult<MutexGuard<'_, llmol::Run>> {
        self.0.hold().map_err(|why| PyRuntimeError::new_err(why.to_string()))
    }
}

/// The status, what goes with it, and the exception behind a failure.
type Ending<'py> = (Bound<'py, PyString>, Bound<'py, PyAny>, Option<PyErr>);

#[pymethods]
impl Run {
    fn proceed<'py>(
        &self,
        py: Python<'py>,
        functions: Py<PyTuple>,
        begin: Py<PyAny>,
        on_event: Option<Py<PyAny>>,
    ) -> PyResult<Ending<'py>> {
        let run = &mut *self.hold()?;
        let observe = |event: Event| {
            let Some(on_event) = &on_event else { return };
            let tell = |py: Python<'_>| on_event.call1(py, (serialize(py, &event)?,)).map(drop);
            if !methods::is_interrupted() {
                Python::attach(tell).unwrap_or_else(methods::interrupt);
            }
        };
        let (outcome, cause) = Caller::new(functions, begin, self.0.stop_handle().clone()).during(|| {
            loop {
                if let Some(outcome) = py.detach(|| run.proceed_for(SIGNAL_CHECKS, observe)) {
                    return outcome;
                }
                py.check_signals().unwrap_or_else(methods::interrupt);
            }
        })?;
        Ok(match outcome {
            Outcome::Completed(value) => (intern!(py, "completed").clone(), to_python(py, &value)?, None),
            Outcome::Suspended(waits) => (intern!(py, "suspended").clone(), serialize(py, &waits)?, None),
            Outcome::Failed(failed) => {
                let cause =
                    cause.filter(|(failure, _)| [failure, &failure.clone().in_doubt()].contains(&&failed.error));
                (intern!(py, "failed").clone(), serialize(py, &failed)?, cause.map(|(_, exception)| exception))
            }
        })
    }

    fn answer(&self, id: u64, value: &Bound<'_, PyAny>) -> PyResult<()> {
        self.hold()?.answer(RequestId(id), from_python(value)?).map_err(refused)
    }

    fn save(&self, py: Python<'_>) -> PyResult<Vec<u8>> {
        let run = &mut *self.hold()?;
        py.detach(|| run.save()).map_err(refused)
    }

    fn cancel(&self) {
        self.0.stop_handle().cancel();
    }
}
