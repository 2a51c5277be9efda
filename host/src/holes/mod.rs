//! Several writers on one program: each checks out a hole, and a fill is written only once it has been judged.
//!
//! ```
//! use llmol::holes::{Reason, Standing, Submission, Terms};
//! use llmol::{Engine, Json};
//!
//! let folder = tempfile::tempdir()?;
//! let path = folder.path().join("next.jsonl");
//! std::fs::write(&path, r#"{"op":"def","name":"next","params":[{"name":"n","@type":"int"}],
//!     "@hint":{"intent":"A greater int."},"@post":"result > n","body":[{"op":"return","value":"${?more}"}]}"#)?;
//!
//! let file = Engine::default().hole_file(&path)?;
//! let token = file.checkout("more", Terms::default())?.token;
//! let wrong = file.patch(&Submission::new(&token, Json::encode("n * 2")?), false).unwrap_err();
//! assert_eq!(wrong.code, Reason::Refuted);
//! let right = file.patch(&Submission::new(&token, Json::encode("n + 1")?), false)?;
//! assert_eq!(right.acceptance.level, Standing::Verified);
//! # Ok::<(), Box<dyn std::error::Error>>(())
//! ```

mod leases;
#[cfg(feature = "llm")]
mod model;

use std::io::{self, Write};
use std::path::{Path, PathBuf};
use std::time::Duration;

pub use leases::Holder;
use leases::{Lease, Leases};
use llmol_contracts::holes::Sketch;
pub use llmol_contracts::holes::{
    Acceptance, Brief, Divergence, Goal, HoleSummary, Name, Reason, Refusal, Result, Reuse, Standing, Submission,
    Survey, Witness,
};
use llmol_contracts::prove::Prover;
#[cfg(feature = "llm")]
pub use model::{Attempt, Budget, Filling};
use serde::Serialize;

use crate::{Engine, Source};

/// A program on disk, whose checkouts lie in a hidden file beside it. Any number of processes may work on it at once.
pub struct HoleFile {
    engine: Engine,
    name: String,
    /// With its links followed, so that all its names share their checkouts.
    path: PathBuf,
}

/// What a checkout is for.
#[derive(Clone, Copy, Debug)]
pub struct Terms {
    pub lasts: Duration,
    /// Collect this many independent fills, and write none.
    pub rivals: Option<usize>,
}

impl Default for Terms {
    fn default() -> Terms {
        Terms { lasts: Duration::from_secs(3600), rivals: None }
    }
}

#[derive(Clone, Debug, Serialize)]
pub struct Checkout {
    pub token: String,
    /// One for each rival. The first is `token`.
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub tokens: Vec<String>,
    /// RFC 3339.
    pub expires: String,
    #[serde(flatten)]
    pub brief: Brief,
}

#[derive(Clone, Debug, Serialize)]
#[non_exhaustive]
pub struct Patched {
    #[serde(flatten)]
    pub acceptance: Acceptance,
    /// Its position among the rival fills, if it was collected and not written.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub collected: Option<usize>,
}

impl Engine {
    /// The holes of a valid program and its modules.
    pub fn holes(&self, source: impl Into<Source>) -> Result<Survey> {
        Ok(self.sketch(source.into())?.survey())
    }

    pub fn hole_file(&self, path: impl AsRef<Path>) -> Result<HoleFile> {
        let (path, name) = (path.as_ref(), path.as_ref().display().to_string());
        Ok(HoleFile { engine: self.clone(), path: path.canonicalize().map_err(unreadable(path))?, name })
    }

    fn sketch(&self, source: Source) -> Result<Sketch<'_>> {
        Sketch::new(source, self.catalogue(), &self.settings().modules)
    }
}

impl HoleFile {
    fn source(&self) -> Result<Source> {
        let source = crate::read_source(&self.path).map_err(unreadable(self.name.as_ref()))?;
        Ok(Source::new(&*self.name, source.text))
    }

    fn sketch(&self) -> Result<Sketch<'_>> {
        self.engine.sketch(self.source()?)
    }

    /// Both as they are now, and as they stay until the leases are dropped.
    fn hold(&self) -> Result<(Leases, Sketch<'_>)> {
        let mut leases = Leases::lock(&self.path)?;
        let sketch = self.sketch()?;
        leases.all.retain(|lease| sketch.hole(&lease.hole).is_ok());
        Ok((leases, sketch))
    }

    pub fn checkout(&self, hole: &str, terms: Terms) -> Result<Checkout> {
        let (mut leases, sketch) = self.hold()?;
        let hole = sketch.hole(hole)?;
        let name = sketch.short_name(hole);
        if terms.rivals.is_some() && hole.def.is_none() {
            let message = format!("`{name}` is in no def, so there are no arguments on which to compare its fills.");
            return Err(Refusal::new(Reason::UnknownHole, message));
        } else if let Some(taken) = leases.all.iter().find(|lease| lease.hole == sketch.full_name(hole)) {
            let until =
                if taken.fills.is_empty() { taken.holder().expires } else { "one of its fills is adopted".into() };
            return Err(Refusal::new(Reason::HoleTaken, format!("`{name}` is checked out until {until}.")));
        }
        let (lease, mut tokens) = Lease::new(sketch.full_name(hole), name, terms);
        let (token, expires) = (tokens[0].clone(), lease.holder().expires);
        tokens.retain(|_| terms.rivals.is_some());
        leases.all.push(lease);
        leases.save()?;
        Ok(Checkout { token, tokens, expires, brief: sketch.brief(hole) })
    }

    /// The checkouts in force, of one hole or of all.
    pub fn checkouts(&self, hole: Option<&str>) -> Result<Vec<Holder>> {
        let (leases, sketch) = self.hold()?;
        let wanted = hole.map(|hole| sketch.hole(hole).map(|hole| sketch.full_name(hole))).transpose()?;
        let is_wanted = |lease: &&Lease| wanted.as_ref().is_none_or(|hole| *hole == lease.hole);
        Ok(leases.all.iter().filter(is_wanted).map(Lease::holder).collect())
    }

    /// Ends the checkout that a token belongs to. The program need not be valid.
    pub fn release(&self, token: &str) -> Result<Holder> {
        let mut leases = Leases::lock(&self.path)?;
        let at = leases.position_of(token)?;
        leases.end(at)
    }

    /// Ends a hole's checkout, whoever has it.
    pub fn revoke(&self, hole: &str) -> Result<Holder> {
        let (mut leases, sketch) = self.hold()?;
        let full_name = sketch.full_name(sketch.hole(hole)?);
        let at = leases.all.iter().position(|lease| lease.hole == full_name);
        leases.end(at.ok_or_else(|| Refusal::new(Reason::UnknownCheckout, format!("`{hole}` is not checked out.")))?)
    }

    /// Judges a fill, and writes it and ends its checkout if it is accepted. One that is refused changes nothing.
    pub fn patch(&self, submission: &Submission, require_proof: bool) -> Result<Patched> {
        let (leases, sketch) = self.hold()?;
        let lease = leases.all[leases.position_of(&submission.token)?].clone();
        if lease.is_contest && submission.adds_defs() {
            return Err(Refusal::new(Reason::InvalidPatch, "A rival fill cannot add defs."));
        }
        // A proof may take seconds, so others go on meanwhile. If they change the file, it is judged again.
        drop(leases);
        let mut judged = self.judge(&sketch, &lease.hole, submission, require_proof)?;
        let mut leases = Leases::lock(&self.path)?;
        let (at, now) = (leases.position_of(&submission.token)?, self.source()?);
        if now != *sketch.source() {
            judged = self.judge(&self.engine.sketch(now)?, &lease.hole, submission, require_proof)?;
        }
        let collected = lease.is_contest.then(|| leases.all[at].collect(&submission.token, judged.fill));
        if collected.is_some() {
            leases.save()?;
        } else {
            self.write(&judged.text, leases, at)?;
        }
        Ok(Patched { acceptance: judged.acceptance, collected })
    }

    /// Compares the fills that have been collected for a hole, which need not be named if it is the only such.
    pub fn diverge(&self, hole: Option<&str>) -> Result<Divergence> {
        let (leases, sketch) = self.hold()?;
        let lease = leases.all[contest(&leases, &sketch, hole)?].clone();
        drop(leases);
        let hole = sketch.hole(&lease.hole)?;
        sketch.diverge(
            hole,
            hole.def.expect("a checkout for rivals is of a hole in a def"),
            &lease.fills,
            &self.prover()?,
        )
    }

    /// Writes one of the collected fills, if it is still accepted, and drops the others.
    pub fn adopt(&self, hole: Option<&str>, fill: usize) -> Result<Patched> {
        let (leases, sketch) = self.hold()?;
        let at = contest(&leases, &sketch, hole)?;
        let Lease { hole, fills, .. } = &leases.all[at];
        let missing = || format!("There is no fill {fill}: {} have been collected, counting from 0.", fills.len());
        let fill = fills.get(fill).ok_or_else(|| Refusal::new(Reason::UnknownCheckout, missing()))?;
        let judged = self.judge(&sketch, hole, &Submission::new("", fill.clone()), false)?;
        self.write(&judged.text, leases, at)?;
        Ok(Patched { acceptance: judged.acceptance, collected: None })
    }

    fn judge(&self, sketch: &Sketch, hole: &str, submission: &Submission, require_proof: bool) -> Result<Judged> {
        let filled = sketch.fill(sketch.hole(hole)?, submission)?;
        let acceptance = filled.judge(&self.prover()?, require_proof)?;
        // A judgement that was cut short may have missed a counterexample.
        if self.engine.settings().cancel.is_set() {
            return Err(Refusal::new(Reason::Unproved, "The patch was cancelled."));
        }
        Ok(Judged { acceptance, text: filled.text().to_owned(), fill: filled.fill().clone() })
    }

    fn prover(&self) -> Result<Prover> {
        self.engine.prover().map_err(|why| Refusal::new(Reason::NoSolver, why.to_string()))
    }

    fn write(&self, text: &str, mut leases: Leases, lease: usize) -> Result<()> {
        replace(&self.path, text, &self.path).map_err(unwritable(self.name.as_ref()))?;
        // The fill is in. A lease that stays behind has lost its hole, and is dropped when it is next read.
        let _ = leases.end(lease);
        Ok(())
    }
}

struct Judged {
    acceptance: Acceptance,
    text: String,
    fill: crate::Json,
}

fn contest(leases: &Leases, sketch: &Sketch, hole: Option<&str>) -> Result<usize> {
    let wanted = hole.map(|hole| sketch.hole(hole).map(|hole| sketch.full_name(hole))).transpose()?;
    let is_meant = |lease: &Lease| lease.is_contest && wanted.as_ref().is_none_or(|hole| *hole == lease.hole);
    match Vec::from_iter((0..leases.all.len()).filter(|&at| is_meant(&leases.all[at])))[..] {
        [at] => Ok(at),
        [] => Err(Refusal::new(Reason::UnknownCheckout, "No such hole is checked out with --multi.")),
        _ => Err(Refusal::new(Reason::UnknownHole, "Several holes are checked out with --multi: name one.")),
    }
}

/// Gives `path` this content all at once, and the permissions of `like`.
fn replace(path: &Path, text: &str, like: &Path) -> io::Result<()> {
    let permissions = like.metadata()?.permissions();
    if permissions.readonly() {
        return Err(io::Error::new(io::ErrorKind::PermissionDenied, "the program is read-only"));
    }
    let mut draft = tempfile::NamedTempFile::new_in(path.parent().unwrap_or(path))?;
    draft.write_all(text.as_bytes())?;
    draft.as_file().set_permissions(permissions)?;
    draft.as_file().sync_all()?;
    draft.persist(path).map(drop).map_err(|failed| failed.error)
}

fn unreadable(path: &Path) -> impl FnOnce(io::Error) -> Box<Refusal> {
    move |why| Refusal::new(Reason::UnreadableFile, format!("Cannot read {}: {why}.", path.display()))
}

fn unwritable(path: &Path) -> impl FnOnce(io::Error) -> Box<Refusal> {
    move |why| Refusal::new(Reason::UnwritableOutput, format!("Cannot write {}: {why}.", path.display()))
}
