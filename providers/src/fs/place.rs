//! From a program's path to a place beneath a granted folder.

use std::io::{self, ErrorKind};
use std::path::{self, Component, Path, PathBuf};

use cap_std::ambient_authority;
use cap_std::fs::{Dir, Metadata};

use crate::{Failure, Grants, excerpt};

/// Everything is opened through `root`, so the system itself keeps a link from leading out, even one made meanwhile.
pub(super) struct Place {
    pub root: Dir,
    /// Never empty: the root itself is `.`.
    pub within: PathBuf,
    /// As the program wrote it.
    pub shown: String,
}

impl Place {
    /// A relative path starts in the working folder. A folder that is granted for writing is made if it is missing.
    pub fn find(grants: &Grants, path: &str, to_write: bool) -> Result<Place, Failure> {
        if path.is_empty() || path.contains('\0') {
            let message = format!("{:?} is not a path; the working folder is \".\"", excerpt(path));
            return Err(Failure::new("InvalidArgument", message));
        }
        if Path::new(path).starts_with("~") {
            let message = format!("{}: ~ is not the home folder here; write the whole path", excerpt(path));
            return Err(Failure::new("InvalidArgument", message));
        }
        let failed = |error| failure(path, &error);
        let whole = normalised(Path::new(path)).map_err(failed)?;
        let mut led_out = None;
        for folder in grants.folders(to_write) {
            let beneath = |root: io::Result<PathBuf>| whole.strip_prefix(root.ok()?).ok();
            let Some(within) = beneath(normalised(folder)).or_else(|| beneath(folder.canonicalize())) else { continue };
            if to_write {
                std::fs::create_dir_all(folder).map_err(failed)?;
            }
            let root = Dir::open_ambient_dir(folder, ambient_authority()).map_err(failed)?;
            let place = Place { root, within: Path::new(".").join(within), shown: path.to_owned() };
            match place.root.metadata(&place.within) {
                // Another of the granted folders may hold both ends of the link.
                Err(error) if leads_out(&error) => led_out = Some(failed(error)),
                _ => return Ok(place),
            }
        }
        Err(led_out.unwrap_or_else(|| {
            let grant = if to_write { "fs.write" } else { "fs.read" };
            let granted: Vec<_> = grants.folders(to_write).map(|folder| folder.display().to_string()).collect();
            let (path, granted) = (excerpt(path), granted.join(", "));
            let message =
                format!("{path} is outside the folders of {grant} ({granted}); grant its own with --allow {grant}=DIR");
            Failure::new("PermissionDenied", message)
        }))
    }

    pub fn metadata(&self) -> Result<Metadata, Failure> {
        self.root.metadata(&self.within).map_err(|error| self.failure(&error))
    }

    pub fn failure(&self, error: &io::Error) -> Failure {
        failure(&self.shown, error)
    }
}

/// Absolute, with each `..` taking away the name before it. It reads nothing, so it tells nothing about the outside.
fn normalised(path: &Path) -> io::Result<PathBuf> {
    let mut whole = PathBuf::new();
    for component in path::absolute(path)?.components() {
        match component {
            Component::ParentDir => drop(whole.pop()),
            other => whole.push(other),
        }
    }
    Ok(whole)
}

/// cap-std's refusal differs from the system's in having no error number.
fn leads_out(error: &io::Error) -> bool {
    error.kind() == ErrorKind::PermissionDenied && error.raw_os_error().is_none()
}

fn failure(path: &str, error: &io::Error) -> Failure {
    let (kind, why) = match error.kind() {
        _ if leads_out(error) => ("PermissionDenied", "a link on the way is absolute or leaves the granted folder"),
        ErrorKind::NotFound | ErrorKind::NotADirectory => ("NotFound", "there is no such file or folder"),
        _ => ("IoError", &*error.to_string()),
    };
    Failure::new(kind, format!("{}: {why}", excerpt(path)))
}
