//! Programs and modules on disk.

use std::fs::File;
use std::io::{self, Read};
use std::path::{Path, PathBuf};

use llmol_compiler::{MAX_SOURCE_BYTES, Modules, NoModules, Source};

use crate::{Utf8Reader, decode_text};

/// Reads a program from a file. Its path becomes its name.
pub fn read_source(path: impl AsRef<Path>) -> io::Result<Source> {
    read_source_from(path.as_ref().display().to_string(), File::open(path)?)
}

/// Reads a program from any stream, such as standard input.
pub fn read_source_from(name: impl Into<String>, reader: impl Read) -> io::Result<Source> {
    let mut bytes = Vec::new();
    if Utf8Reader::new(reader).take(MAX_SOURCE_BYTES as u64 + 1).read_to_end(&mut bytes)? > MAX_SOURCE_BYTES {
        // Enough for the compiler to refuse it as too large, wherever it was cut.
        return Ok(Source::new(name, String::from_utf8_lossy(&bytes)));
    }
    Ok(Source::new(name, decode_text(bytes)?))
}

/// Whether a path has the extension of a program.
pub fn is_source_file(path: &Path) -> bool {
    path.extension().is_some_and(|extension| extension == "jsonl" || extension == "llmol")
}

/// The modules beneath one folder, if the host has named one.
#[derive(Clone, Default)]
pub(crate) struct ModuleRoot(pub Option<PathBuf>);

impl Modules for ModuleRoot {
    fn load(&self, from: &str, path: &str) -> Result<Source, String> {
        let Some(root) = &self.0 else { return NoModules.load(from, path) };
        if Path::new(path).has_root() {
            return Err("its path must be relative to the file that uses it".to_owned());
        }
        // Diagnostics quote what they reject, so a program must not be able to name `.env` or a key file.
        if !is_source_file(Path::new(path)) {
            return Err("its name must end in .jsonl or .llmol".to_owned());
        }
        let real_root =
            root.canonicalize().map_err(|why| format!("the module root {} cannot be opened: {why}", root.display()))?;
        // A program that came as text counts as lying in the root.
        let user = Path::new(from).canonicalize().ok().filter(|user| user.is_file());
        let folder = user.as_deref().and_then(Path::parent).unwrap_or(&real_root);

        // One answer for "missing" and "outside", so that a program cannot learn which files lie beyond the root.
        let absent = || format!("there is no such file beneath the module root, {}", real_root.display());
        let real = folder.join(path).canonicalize().map_err(|_| absent())?;
        let is_module = real.is_file() && is_source_file(&real);
        let beneath = real.strip_prefix(&real_root).ok().filter(|_| is_module).ok_or_else(absent)?;
        let name = if root == Path::new(".") { beneath.to_owned() } else { root.join(beneath) };
        File::open(&real)
            .and_then(|file| read_source_from(name.display().to_string(), file))
            .map_err(|why| why.to_string())
    }
}
