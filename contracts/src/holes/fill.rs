//! From what someone submits to a valid program in which one hole is gone.

use indexmap::IndexMap;
use llmol_compiler::edit::{Site, statements_in, with_statements};
use llmol_compiler::{Diagnostic, Hole};
use llmol_vm::Json;
use serde::Deserialize;

use super::patch::{self, Operation, Verb, even_null};
use super::{Reason, Refusal, Result, Sketch};

/// `{"token","fill"}` or `{"token","patch"}`. To refine, it also has `defs`.
#[derive(Clone, Debug, Default, Deserialize)]
#[serde(deny_unknown_fields, expecting = "an object with `token`, and `fill` or `patch`")]
pub struct Submission {
    pub token: String,
    #[serde(default, deserialize_with = "even_null")]
    fill: Option<Json>,
    patch: Option<Vec<Operation>>,
    #[serde(default)]
    defs: Vec<Json>,
}

impl Submission {
    pub fn new(token: impl Into<String>, fill: Json) -> Submission {
        Submission { token: token.into(), fill: Some(fill), ..Submission::default() }
    }

    pub fn parse(text: &str) -> Result<Submission> {
        let unreadable = |why: &dyn std::fmt::Display| {
            Refusal::new(Reason::InvalidPatch, format!("The patch cannot be read: {why}."))
        };
        let json = Json::from_document(text.trim_start_matches('\u{feff}')).map_err(|why| unreadable(&why))?;
        match json.decode::<Submission>().map_err(|why| unreadable(&why))? {
            submission if submission.fill.is_some() != submission.patch.is_some() => Ok(submission),
            _ => Err(Refusal::new(Reason::InvalidPatch, "A patch has either `fill` or `patch`.")),
        }
    }

    /// Takes each `add` at the end of the program for one of `defs`.
    pub fn refining(mut self) -> Result<Submission> {
        let is_new = |it: &mut Operation| it.op == Verb::Add && it.path == "/-" && it.value.is_some();
        self.defs.extend(self.patch.iter_mut().flat_map(|all| all.extract_if(.., is_new)).filter_map(|it| it.value));
        if self.defs.is_empty() {
            return Err(Refusal::new(
                Reason::InvalidPatch,
                "A refinement needs `defs`, the new defs that its fill calls.",
            ));
        }
        Ok(self)
    }

    pub fn adds_defs(&self) -> bool {
        !self.defs.is_empty()
    }
}

/// A program before and after one fill.
pub struct Filled<'s, 'h> {
    pub(super) before: &'s Sketch<'h>,
    pub(super) hole: &'s Hole,
    pub(super) after: Sketch<'h>,
    /// The names of the defs that came with it.
    pub(super) added: Vec<String>,
    fill: Json,
}

impl Filled<'_, '_> {
    pub fn text(&self) -> &str {
        &self.after.source().text
    }

    /// A `fill` that has the same effect.
    pub fn fill(&self) -> &Json {
        &self.fill
    }
}

impl<'h> Sketch<'h> {
    /// Puts a submission in place and validates the result. Nothing is proved yet.
    pub fn fill<'s>(&'s self, hole: &'s Hole, submission: &Submission) -> Result<Filled<'s, 'h>> {
        let site = self.analysis.sources.site(hole);
        let fill = match &submission.patch {
            Some(operations) => {
                let value = patch::apply(self.analysis.sources.statements(), operations, &site.pointer())?;
                if hole.is_body { value } else { expression_in(&site, value)? }
            }
            None => submission.fill.clone().unwrap_or_default(),
        };
        let (added, defs): (Vec<_>, Vec<_>) = submission.defs.iter().map(with_body).collect::<Result<_>>()?;
        let text = written(&site, hole, &fill).and_then(|text| with_statements(text, &defs));
        let after = self.rewritten(text.map_err(Refusal::invalid_fill)?)?;

        let is_added =
            |hole: &&Hole| hole.def.is_some_and(|def| added.iter().any(|name| **name == *after.def(def).name));
        if after.analysis.holes.iter().filter(|hole| !is_added(hole)).count() >= self.analysis.holes.len() {
            let message =
                "The fill has a hole of its own. To leave work for later, refine: call a new def that has a contract.";
            return Err(Refusal::new(Reason::InvalidFill, message));
        }
        Ok(Filled { before: self, hole, after, added, fill })
    }
}

fn written(site: &Site, hole: &Hole, fill: &Json) -> std::result::Result<String, Vec<Diagnostic>> {
    let is_container = fill.text().starts_with(['[', '{']);
    match fill.decode::<String>() {
        Ok(text) if hole.is_body && !text.starts_with('?') => match Json::parse(&text) {
            Ok(array) if array.text().starts_with('[') => site.with_value(&array),
            _ => site.with_value(&Json::array(statements_in(&text)?)),
        },
        _ if hole.is_body && fill.text().starts_with('{') => site.with_value(&Json::array([fill.clone()])),
        _ if hole.is_body || (is_container && site.is_alone()) => site.with_value(fill),
        Ok(text) if site.is_template(&text) => site.with_value(fill),
        Ok(text) => site.with_expression(&text),
        Err(_) => site.with_expression(fill.text()),
    }
}

/// The `fill` that turns the string of an expression hole into `value`.
fn expression_in(site: &Site, value: Json) -> Result<Json> {
    let text = value.decode::<String>().ok();
    let inner = text.as_deref().and_then(|text| text.strip_prefix(site.before)?.strip_suffix(site.after));
    let encoded = |text: &str| Json::from(serde_json::Value::from(text));
    match (inner, &text) {
        // In a value field, a string without code is text.
        (None, Some(text)) if site.is_alone() && !text.contains('$') => Ok(encoded(value.text())),
        _ if site.is_alone() => Ok(value),
        (Some(inner), _) => Ok(encoded(inner)),
        (None, _) => {
            let (before, after) = (site.before, site.after);
            let message = format!("The string around the hole has to stay as it is: `{before}…{after}`.");
            Err(Refusal::new(Reason::OutsideHole, message))
        }
    }
}

/// A new def and its name. If it has no body, that is a hole of the same name.
fn with_body(def: &Json) -> Result<(String, Json)> {
    let mut fields: IndexMap<String, Json> = def.decode().unwrap_or_default();
    let text = |key: &str| fields.get(key).and_then(|value| value.decode::<String>().ok());
    let Some(name) = text("name").filter(|_| text("op").as_deref() == Some("def")) else {
        return Err(Refusal::new(Reason::OutsideHole, "A refinement adds only `def` statements, each with its name."));
    };
    fields.entry("body".into()).or_insert_with(|| serde_json::Value::from(format!("?{name}")).into());
    Ok((name, Json::object(fields)))
}
