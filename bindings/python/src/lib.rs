//! The native part of the Python package. `llmol/_engine.py` is its only caller, and holds the public interface.

#![forbid(unsafe_code)]

mod engine;
mod methods;
mod run;
mod values;

use pyo3::exceptions::PyValueError;
use pyo3::prelude::*;

pyo3::create_exception!(
    llmol,
    Refused,
    PyValueError,
    "An input, an answer or saved bytes do not fit. Nothing changed."
);

fn refused(why: impl ToString) -> PyErr {
    Refused::new_err(why.to_string())
}

#[pymodule]
mod _llmol {
    use std::ffi::OsString;

    use pyo3::prelude::*;

    #[pymodule_export]
    use super::Refused;
    #[pymodule_export]
    use super::engine::{Engine, Program};
    #[pymodule_export]
    use super::run::Run;

    #[pymodule_export]
    const VERSION: &str = env!("CARGO_PKG_VERSION");

    #[pyfunction]
    fn main(py: Python<'_>, words: Vec<OsString>) -> u8 {
        py.detach(|| llmol_cli::main(&words))
    }
}
