//! `python`: CPython, in a new process for each call.

use std::path::{Path, PathBuf};
use std::process::Command;
use std::sync::{Arc, OnceLock};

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

/// Every Python that there has been can run it.
const VERSION_CHECK: &str =
    "import sys; sys.exit('it is Python ' + sys.version.split()[0] if sys.version_info < (3, 9) else 0)";

pub struct Python {
    interpreter: Result<PathBuf, Unavailable>,
    works: OnceLock<Result<(), Unavailable>>,
    secrets: Arc<Secrets>,
}

impl Python {
    /// A relative path in `config` starts in `folder`.
    pub fn new(config: &GuestConfig, folder: &Path, secrets: Arc<Secrets>) -> Python {
        Python { interpreter: PYTHON.find(config, folder), works: OnceLock::new(), secrets }
    }

    fn interpreter(&self) -> Result<Command, Unavailable> {
        Ok(child::command(self.interpreter.clone()?, &self.secrets))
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

    /// macOS, Windows and pyenv each have a stand-in by that name, which only fails.
    fn ready(&self) -> Result<(), Unavailable> {
        let check = || PYTHON.output_of(self.interpreter()?.args(["-S", "-c", VERSION_CHECK])).map(drop);
        self.works.get_or_init(check).clone()
    }

    async fn call(&self, call: &Call) -> Result<Json, Failure> {
        let mut runner = self.interpreter().map_err(|why| PYTHON.not_ready(why))?;
        runner.args(["-X", "utf8", "-u", "-c", include_str!("runner.py")]);
        PYTHON.run(runner, call, &self.secrets).await
    }
}
