//! The names in a folder.

use glob::{MatchOptions, Pattern};

use super::place::Place;
use crate::{Failure, excerpt};

const WITHIN_ONE_NAME: MatchOptions =
    MatchOptions { case_sensitive: true, require_literal_separator: true, require_literal_leading_dot: false };

impl Place {
    /// The paths beneath this folder that match, sorted. A link is listed, but never entered.
    pub fn list(&self, glob: Option<&str>) -> Result<Vec<String>, Failure> {
        let glob = glob.unwrap_or("*").trim_start_matches("./");
        let unusable = |why| Failure::new("InvalidArgument", format!("the glob {:?} {why}", excerpt(glob)));
        if glob.starts_with('/') || glob.split('/').any(|name| name == "..") {
            return Err(unusable("must lie beneath `path`".to_owned()));
        } else if glob.split_once('{').is_some_and(|(_, rest)| rest.contains(',')) {
            return Err(unusable("has {a,b}, but only * ** ? and [a-z] are special: filter the names".to_owned()));
        }
        let pattern = Pattern::new(glob).map_err(|why| unusable(format!("is not valid: {}", why.msg)))?;
        let max_depth = if glob.contains("**") { usize::MAX } else { glob.matches('/').count() };
        if !self.metadata()?.is_dir() {
            return Err(Failure::new("IoError", format!("{}: it is a file, not a folder", self.shown)));
        }

        let failed = |error| self.failure(&error);
        let (mut found, mut folders) = (Vec::new(), vec![(self.within.clone(), String::new(), 0)]);
        while let Some((folder, prefix, depth)) = folders.pop() {
            for entry in self.root.read_dir(&folder).map_err(failed)? {
                let entry = entry.map_err(failed)?;
                let name = format!("{prefix}{}", entry.file_name().to_string_lossy());
                if depth < max_depth && entry.file_type().map_err(failed)?.is_dir() {
                    folders.push((folder.join(entry.file_name()), format!("{name}/"), depth + 1));
                }
                if pattern.matches_with(&name, WITHIN_ONE_NAME) {
                    found.push(name);
                }
            }
        }
        found.sort_unstable();
        Ok(found)
    }
}
