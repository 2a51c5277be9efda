//! What the command line names: the program, its input and the folder of its modules.

use std::fs::File;
use std::io::{self, Read};
use std::path::{Path, PathBuf};

use llmol::{Builder, Json, Source};

use crate::access;
use crate::args::{ModuleArgs, RunArgs};
use crate::problem::{Exit, Fault, Problem};

const MAX_INPUT_BYTES: u64 = 1 << 30;

pub fn is_stdin(path: &Path) -> bool {
    path == Path::new("-")
}

/// What diagnostics call the file.
pub fn name(path: &Path) -> String {
    if is_stdin(path) { "<stdin>".to_owned() } else { path.display().to_string() }
}

pub fn open(path: &Path) -> Result<Box<dyn Read + Send>, Fault> {
    if is_stdin(path) {
        return Ok(Box::new(io::stdin()));
    }
    Ok(Box::new(File::open(path).map_err(|why| Fault::unreadable(path, why))?))
}

pub fn source(path: &Path) -> Result<Source, Fault> {
    llmol::read_source_from(name(path), open(path)?).map_err(|why| Fault::unreadable(path, why))
}

/// `$input`, for the program at `program`.
pub fn input(args: &RunArgs, program: &Path) -> Result<Json, Fault> {
    input_from(args.input.as_deref(), args.input_file.as_deref(), program)
}

pub fn input_from(text: Option<&str>, file: Option<&Path>, program: &Path) -> Result<Json, Fault> {
    let Some(path) = file else { return text.map_or(Ok(Json::null()), json) };
    if is_stdin(path) && is_stdin(program) {
        return Err(Fault::usage("Standard input cannot be both the program and its input.", "Put one in a file."));
    }
    let mut bytes = Vec::new();
    open(path)?.take(MAX_INPUT_BYTES + 1).read_to_end(&mut bytes).map_err(|why| Fault::unreadable(path, why))?;
    if bytes.len() as u64 > MAX_INPUT_BYTES {
        let fix = "Split it, or run its parts with --each.";
        return Err(Fault::usage(format!("{} is larger than an input may be, 1 GiB.", name(path)), fix));
    }
    let text = llmol::decode_text(bytes).map_err(|why| Fault::unreadable(path, why))?;
    Json::from_document(text.trim_start_matches('\u{feff}')).map_err(|why| {
        let problem =
            Problem::new("InvalidInput", format!("{}: {why}.", name(path)), "Save one strict JSON value there.");
        Fault::new(Exit::Usage, problem)
    })
}

pub fn json(input: &str) -> Result<Json, Fault> {
    Json::parse(input.strip_prefix('\u{feff}').unwrap_or(input)).map_err(Fault::bad_input)
}

/// An engine for the program at `program`, with its module root and the standard providers.
pub fn engine(args: &ModuleArgs, program: &Path) -> Result<Builder, Fault> {
    Ok(access::engine(&args.access.config()?)?.module_root(module_root(args, program)?))
}

pub fn module_root(args: &ModuleArgs, program: &Path) -> Result<PathBuf, Fault> {
    module_root_from(args.module_root.as_deref(), program)
}

pub fn module_root_from(given: Option<&Path>, program: &Path) -> Result<PathBuf, Fault> {
    match given {
        Some(root) if root.is_dir() => Ok(root.to_owned()),
        Some(root) => Err(Fault::usage(format!("{} is not a folder.", root.display()), "Check --module-root.")),
        None => Ok(folder_outside_working_folder(program).unwrap_or_else(|| ".".into())),
    }
}

fn folder_outside_working_folder(program: &Path) -> Option<PathBuf> {
    let program = program.canonicalize().ok().filter(|program| program.is_file())?;
    let is_inside = Path::new(".").canonicalize().is_ok_and(|working| program.starts_with(working));
    program.parent().filter(|_| !is_inside).map(Path::to_owned)
}
