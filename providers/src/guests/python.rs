//! `python`: CPython, in a new process for each call.

use std::path::{Path, PathBuf};
use std::sync::Arc;

use super::{GuestConfig, Language};
use crate::{Call, Failure, Json, Need, Provider, Secrets, Signature, Unavailable, child};

const PYTHON: Language = Language {
    namespace: "python",
    kind: "PythonError",
    command: if cfg!(windows) { "python" } else { "python3" },
    variable: "LLMOL_PYTHON",
    how_to_install: "Install Python 3.9 or later: `apt install python3`, `brew install python`, or from python.org.",
};

const METHODS: [(&str, &str); 3] = [
    ("python.eval(code: string, vars?: object) -> any", "The value of a Python expression that may read vars."),
    ("python.exec(code: string, vars?: object) -> any", "Runs Python statements; gives what they assign to `result`."),
    (
        "python.call(module: string, function: string, args?: array, kwargs?: object) -> any",
        "Imports a Python module and calls a function of it.",
    ),
];

pub struct Python {
    interpreter: Result<PathBuf, Unavailable>,
    secrets: Arc<Secrets>,
}

impl Python {
    /// A relative path in `config` starts in `folder`.
    pub fn new(config: &GuestConfig, folder: &Path, secrets: Arc<Secrets>) -> Python {
        Python { interpreter: PYTHON.find(config, folder), secrets }
    }
}

impl Provider for Python {
    fn namespace(&self) -> &str {
        PYTHON.namespace
    }

    fn methods(&self) -> Vec<Signature> {
        let declare = |(declaration, hint)| Signature::new(declaration, hint).expect("the declaration is valid");
        METHODS.map(|method| declare(method).fails(&[PYTHON.kind])).into()
    }

    fn needs(&self, _: &str) -> Option<Need> {
        Some(PYTHON.need())
    }

    fn ready(&self) -> Result<(), Unavailable> {
        self.interpreter.clone().map(drop)
    }

    async fn call(&self, call: &Call) -> Result<Json, Failure> {
        let mut runner = child::command(self.interpreter.clone().map_err(|why| PYTHON.not_ready(why))?, &self.secrets);
        runner.args(["-X", "utf8", "-u", "-c", include_str!("runner.py")]);
        PYTHON.run(runner, call, &self.secrets).await
    }
}
