//! Engines and programs.

use std::error::Error;
use std::path::PathBuf;
use std::time::Duration;

use llmol::proving::Options;
use llmol::{BadConfig, Config, Contracts, Grant, Report, SecretGrant, Source, Standard};
use pyo3::IntoPyObjectExt;
use pyo3::exceptions::PyValueError;
use pyo3::prelude::*;
use pyo3::types::PyString;
use serde::{Deserialize, Serialize};

use crate::methods::Declaration;
use crate::refused;
use crate::run::Run;
use crate::values::{from_python, serialize};

#[derive(Deserialize)]
struct Settings {
    methods: Vec<Declaration>,
    allow: Vec<Grant>,
    secrets: Vec<SecretGrant>,
    approve: Vec<String>,
    providers: Option<Vec<Standard>>,
    max_steps: Option<f64>,
    max_memory: Option<f64>,
    max_depth: Option<f64>,
    timeout: Option<f64>,
    require_proof: bool,
    contracts: Checks,
    solver: Option<PathBuf>,
}

#[derive(Deserialize)]
#[serde(rename_all = "lowercase")]
enum Checks {
    Full,
    Unproven,
    None,
}

impl Settings {
    fn builder(self, mut config: Config) -> Result<llmol::Builder, Box<dyn Error>> {
        config.allow.extend(self.allow);
        config.secret.extend(self.secrets);
        config.approve.extend(self.approve);
        config.providers = self.providers.or(config.providers);
        config.max_steps = self.max_steps.map(|steps| steps as u64).or(config.max_steps);
        config.max_memory = self.max_memory.map(|bytes| bytes as usize).or(config.max_memory);
        config.max_depth = self.max_depth.map(|calls| calls as u32).or(config.max_depth);
        config.timeout = self.timeout.map(Duration::from_secs_f64).or(config.timeout);
        let contracts = match self.contracts {
            Checks::Full => Contracts::Full,
            Checks::Unproven => Contracts::Unproven,
            Checks::None => Contracts::None,
        };
        let builder = llmol::Engine::builder().require_proof(self.require_proof).contracts(contracts);
        let mut builder = self.solver.into_iter().fold(builder, llmol::Builder::solver);
        for (index, declaration) in self.methods.into_iter().enumerate() {
            builder = builder.method(declaration.into_method(index)?)?;
        }
        Ok(builder.standard_providers(&config)?)
    }
}

#[pyclass(frozen, module = "llmol._llmol")]
pub struct Engine(llmol::Engine);

#[pyclass(frozen, module = "llmol._llmol")]
pub struct Program(llmol::Program);

fn read(source: &Bound<'_, PyAny>) -> PyResult<Source> {
    if let Ok(text) = source.cast::<PyString>() {
        let text = text.to_str()?;
        if !text.contains(['{', '\n']) && llmol::is_source_file(text.as_ref()) {
            return Err(PyValueError::new_err(format!("a str is a program's text; for the file, pass Path({text:?})")));
        }
        return Ok(text.into());
    }
    let path: PathBuf = source.extract()?;
    Ok(llmol::read_source(&path)
        .map_err(|why| std::io::Error::new(why.kind(), format!("{}: {why}", path.display())))?)
}

/// A dict, or else a list.
fn or_diagnostics(py: Python<'_>, found: Result<impl Serialize, Report>) -> PyResult<Bound<'_, PyAny>> {
    found.map_or_else(|report| serialize(py, report.diagnostics()), |found| serialize(py, &found))
}

#[pymethods]
impl Engine {
    #[new]
    fn new(settings: &Bound<'_, PyAny>, config: Option<PathBuf>, module_root: Option<PathBuf>) -> PyResult<Engine> {
        let unusable = |why: String| PyValueError::new_err(why);
        // By way of a value, so that an error names no place in a text that the user never saw.
        let settings = from_python(settings)?.decode().and_then(serde_json::from_value::<Settings>);
        let config = config.map(|path| {
            Config::read(&path).map_err(|why| match why {
                BadConfig::Unreadable(why) => {
                    std::io::Error::new(why.kind(), format!("{}: {why}", path.display())).into()
                }
                why => unusable(format!("{}, {why}", path.display())),
            })
        });
        let builder =
            settings.map_err(|why| unusable(why.to_string()))?.builder(config.transpose()?.unwrap_or_default());
        let builder = builder.map_err(|why| unusable(why.to_string()))?;
        Ok(Engine(module_root.into_iter().fold(builder, llmol::Builder::module_root).build()))
    }

    fn validate<'py>(&self, source: &Bound<'py, PyAny>) -> PyResult<Bound<'py, PyAny>> {
        let (py, source) = (source.py(), read(source)?);
        serialize(py, py.detach(|| self.0.validate(source)).diagnostics())
    }

    fn describe<'py>(&self, source: &Bound<'py, PyAny>) -> PyResult<Bound<'py, PyAny>> {
        let (py, source) = (source.py(), read(source)?);
        or_diagnostics(py, py.detach(|| self.0.describe(source)))
    }

    fn verify<'py>(
        &self,
        source: &Bound<'py, PyAny>,
        obligations: bool,
        weakness_check: bool,
    ) -> PyResult<Bound<'py, PyAny>> {
        let (py, source) = (source.py(), read(source)?);
        or_diagnostics(
            py,
            py.detach(|| self.0.prove(source, Options { obligations, weakness_check, ..Options::default() })),
        )
    }

    fn load<'py>(&self, source: &Bound<'py, PyAny>) -> PyResult<Bound<'py, PyAny>> {
        let (py, source) = (source.py(), read(source)?);
        match py.detach(|| self.0.load(source)) {
            Ok(program) => Program(program).into_bound_py_any(py),
            Err(report) => serialize(py, report.diagnostics()),
        }
    }

    fn methods<'py>(&self, py: Python<'py>) -> PyResult<Bound<'py, PyAny>> {
        serialize(py, &py.detach(|| Vec::from_iter(self.0.catalogue().signatures())))
    }
}

#[pymethods]
impl Program {
    fn start(&self, input: &Bound<'_, PyAny>) -> PyResult<Run> {
        self.0.start(&from_python(input)?).map(|run| Run(llmol::SharedRun::new(&self.0, run))).map_err(refused)
    }

    fn restore(&self, py: Python<'_>, saved: &[u8]) -> PyResult<Run> {
        py.detach(|| self.0.restore(saved)).map(|run| Run(llmol::SharedRun::new(&self.0, run))).map_err(refused)
    }

    fn warnings<'py>(&self, py: Python<'py>) -> PyResult<Bound<'py, PyAny>> {
        serialize(py, self.0.report().diagnostics())
    }
}
