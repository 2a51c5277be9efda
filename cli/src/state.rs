//! The user's state folder, where the jobs go that were given no path.

use std::fs::DirBuilder;
use std::os::unix::fs::DirBuilderExt;
use std::path::{Path, PathBuf};
use std::time::SystemTime;

use etcetera::BaseStrategy;

use crate::files;
use crate::problem::{Exit, Fault, Problem};

pub fn state_folder() -> Result<PathBuf, Fault> {
    let folders = etcetera::choose_base_strategy().map_err(|why| no_state_folder(&why))?;
    Ok(folders.state_dir().unwrap_or_else(|| folders.data_dir()).join("llmol/jobs"))
}

fn no_state_folder(why: &dyn std::fmt::Display) -> Fault {
    let fix = "Set XDG_STATE_HOME to a folder that can be written, or run with --job PATH or --no-job.";
    let problem = Problem::new("JobStorage", format!("There is nowhere to keep the job: {why}."), fix);
    Fault::new(Exit::Job, problem)
}

pub fn made_state_folder() -> Result<PathBuf, Fault> {
    let folder = state_folder()?;
    let made = DirBuilder::new().recursive(true).mode(0o700).create(&folder);
    made.map_err(|why| no_state_folder(&format_args!("{}: {why}", folder.display())))?;
    Ok(folder)
}

pub fn automatic_path(program: &Path) -> Result<PathBuf, Fault> {
    let folder = made_state_folder()?;
    let stem = program.file_stem().filter(|_| !files::is_stdin(program)).unwrap_or("stdin".as_ref());
    let stem = String::from_iter(stem.to_string_lossy().chars().take(40));
    let now = SystemTime::UNIX_EPOCH.elapsed().unwrap_or_default().as_millis();
    Ok(folder.join(format!("{stem}-{now}-{}.job", std::process::id())))
}

pub fn is_automatic(path: &Path) -> bool {
    let folder = path.canonicalize().ok().and_then(|path| Some(path.parent()?.to_owned()));
    folder.is_some() && folder == state_folder().ok().and_then(|state| state.canonicalize().ok())
}
