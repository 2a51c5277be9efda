//! What there is to read: the reference, the catalogue and the samples, as `llmol://` resources and as a prompt.

use include_dir::{Dir, include_dir};
use llmol::Engine;
use llmol_spec::TOPICS;
use rmcp::model::Resource;

use crate::commands::{describe, help};
use crate::console::{Console, table};
use crate::problem::Fault;

static SAMPLES: Dir = include_dir!("$CARGO_MANIFEST_DIR/samples");

/// Between them: paging, a model's checked answer, named types, envelopes and a proof.
const PATTERNS: [&str; 4] = ["web/export_orders", "models/classify_tickets", "invoices", "proofs/binary_search"];

pub struct Sample {
    pub name: &'static str,
    pub text: &'static str,
}

impl Sample {
    /// The first sentence of its opening comment.
    pub fn about(&self) -> String {
        let comment = Vec::from_iter(self.text.lines().map_while(|line| line.strip_prefix("// "))).join(" ");
        comment.split_inclusive(". ").next().unwrap_or_default().trim_end().to_owned()
    }
}

pub fn samples() -> impl Iterator<Item = Sample> {
    let mut folders = vec![&SAMPLES];
    let files =
        std::iter::from_fn(move || folders.pop().inspect(|folder| folders.extend(folder.dirs()))).flat_map(Dir::files);
    files.filter_map(|file| {
        Some(Sample { name: file.path().to_str()?.strip_suffix(".jsonl")?, text: file.contents_utf8()? })
    })
}

pub fn sample(name: &str) -> Result<Sample, Fault> {
    let unknown = || Fault::usage(format!("There is no sample `{name:.80}`."), "llmol_list_samples has their names.");
    samples().find(|sample| sample.name == name.trim_end_matches(".jsonl")).ok_or_else(unknown)
}

pub fn contents() -> String {
    let topics = table(TOPICS.iter().map(|topic| format!("{}\t{}", topic.name, topic.summary)));
    format!(
        "Read `spec` first: it is the whole language. A topic is also a method, a namespace, an error code, or:\n{topics}"
    )
}

pub fn resources() -> Vec<Resource> {
    let resource = |path: String, about: &str| {
        Resource::new(format!("llmol://{path}"), &*path).with_description(about).with_mime_type(media_type(&path))
    };
    let whole = [("spec", "The language and every method, as a prompt."), ("catalogue", "Every method's contract.")];
    (whole.into_iter().map(|(path, about)| resource(path.to_owned(), about)))
        .chain(TOPICS.iter().map(|topic| resource(format!("help/{}", topic.name), topic.summary)))
        .chain(samples().map(|sample| resource(format!("samples/{}", sample.name), &sample.about())))
        .collect()
}

fn media_type(path: &str) -> &'static str {
    match path.split('/').next() {
        Some("catalogue") => "application/json",
        Some("samples") => "text/plain",
        _ => "text/markdown",
    }
}

/// A resource's text and its media type.
pub fn read(engine: &Engine, uri: &str) -> Option<(String, &'static str)> {
    let path = uri.strip_prefix("llmol://")?;
    let text = match path.split_once('/').unwrap_or((path, "")) {
        ("spec", "") => help::reference(engine),
        ("catalogue", "") => {
            let mut console = Console::keeping();
            describe::methods(&Vec::from_iter(engine.catalogue().signatures()), &mut console);
            console.into_kept().output
        }
        ("help", topic) => llmol_spec::topic(topic)?.text.to_owned(),
        ("samples", name) => sample(name).ok()?.text.to_owned(),
        _ => return None,
    };
    Some((text, media_type(path)))
}

pub fn prompt(engine: &Engine, task: &str) -> String {
    let pattern = |name| format!("## {name}\n```jsonl\n{}```\n", sample(name).expect("the patterns are samples").text);
    format!(
        "{}\n# Patterns\n{}\n# Task\nWrite an LLMOL program for the task below. Check it with llmol_validate, and follow \
         each diagnostic's `fix`. If it has contracts, prove them with llmol_verify. Then run it with llmol_run.\n\n{task}",
        help::reference(engine),
        PATTERNS.map(pattern).concat()
    )
}
