//! `help` and `spec`: the reference, the commands, the methods and the codes.

use llmol::{Code, Effect, Engine, Signature};
use llmol_spec::{TOPICS, Topic};
use serde::Serialize;
use serde_json::json;

use super::describe;
use crate::access;
use crate::console::{Console, table};
use crate::kinds::{self, KINDS};
use crate::problem::Fault;
use crate::usage::Usage;

#[derive(Serialize)]
struct Overview<'a> {
    #[serde(flatten)]
    usage: &'a Usage,
    topics: Vec<serde_json::Value>,
    codes: Vec<&'static str>,
}

#[derive(Serialize)]
struct CommandAndTopic<'a> {
    #[serde(flatten)]
    usage: &'a Usage,
    topic: &'static str,
    text: &'static str,
}

pub fn overview(console: &mut Console) {
    let usage = Usage::of_llmol();
    let topics = TOPICS.iter().map(|topic| json!({ "name": topic.name, "about": topic.summary })).collect();
    console.say(&Overview { usage: &usage, topics, codes: codes().collect() }, || {
        let topics = table(TOPICS.iter().map(|topic| format!("  {}\t{}", topic.name, topic.summary)));
        format!(
            "{}\nTopics:\n{topics}\n`llmol help` also takes a command, a method, a namespace or an error code.",
            usage.text
        )
    });
}

pub fn topic(engine: &Engine, name: &str, console: &mut Console) -> Result<(), Fault> {
    let methods: Vec<_> = engine.catalogue().signatures().collect();
    let namespace: Vec<_> = methods.iter().copied().filter(|method| method.namespace() == name).collect();
    let mut explain =
        |code: &str, text: &str| console.say(&json!({ "code": code, "text": text }), || format!("{code}: {text}"));

    if let Some(code) = Code::named(name) {
        explain(code.name(), code.explanation());
    } else if let Some(kind) = kinds::named(name) {
        explain(kind.code, &format!("{} {}", kind.meaning, kind.fix));
    } else if let Some((usage, topic)) = llmol_spec::topic(name).and_then(|topic| Some((Usage::of(name)?, topic))) {
        let both = CommandAndTopic { usage: &usage, topic: topic.name, text: topic.text };
        console.say(&both, || format!("{}\n{}", usage.text, topic.text));
    } else if let Some(topic) = llmol_spec::topic(name) {
        page(topic, console);
    } else if let Some(usage) = Usage::of(name) {
        console.say(&usage, || &usage.text);
    } else if !namespace.is_empty() {
        describe::methods(&namespace, console);
    } else if let Some(method) = method_named(name, &methods) {
        console.say(method, || describe::method_text(method));
    } else if let Some(topic) = page_about(name) {
        page(topic, console);
    } else {
        return Err(unknown(name, &methods));
    }
    Ok(())
}

pub fn method(engine: &Engine, name: &str, console: &mut Console) -> Result<(), Fault> {
    let methods: Vec<_> = engine.catalogue().signatures().collect();
    console.json(method_named(name, &methods).ok_or_else(|| unknown(name, &methods))?);
    Ok(())
}

fn method_named<'a>(name: &str, methods: &[&'a Signature]) -> Option<&'a Signature> {
    methods.iter().copied().find(|method| method.name == name || method.method() == name)
}

/// For a statement, field or contract: the page with a list item that defines it, or else with the most mentions.
fn page_about(word: &str) -> Option<&'static Topic> {
    let words = |text: &'static str| text.split(|c: char| !c.is_alphanumeric() && !"_@".contains(c));
    let weigh = |topic: &Topic| {
        let mut items = topic.text.lines().filter_map(|line| line.strip_prefix("- `"));
        let defines = topic.in_prompt && items.any(|item| words(item).next() == Some(word));
        (defines, words(topic.text).filter(|mention| mention.eq_ignore_ascii_case(word)).count())
    };
    TOPICS.iter().max_by_key(|topic| weigh(topic)).filter(|topic| !word.is_empty() && weigh(topic).1 > 0)
}

fn page(topic: &Topic, console: &mut Console) {
    console.say(&json!({ "topic": topic.name, "text": topic.text }), || topic.text);
}

fn codes() -> impl Iterator<Item = &'static str> {
    Code::ALL.iter().map(|code| code.name()).chain(KINDS.iter().map(|kind| kind.code))
}

fn unknown(name: &str, methods: &[&Signature]) -> Fault {
    let name = &name[..name.floor_char_boundary(80)];
    let commands = Usage::command_names();
    let mut known: Vec<&str> = TOPICS.iter().map(|topic| topic.name).chain(codes()).collect();
    known.extend(commands.iter().map(String::as_str));
    known.extend(methods.iter().flat_map(|method| [&method.name, method.method(), method.namespace()]));
    let near = known.into_iter().map(|known| (strsim::osa_distance(name, known), known)).min();
    let guess = near
        .filter(|&(distance, _)| distance <= 1 + name.len() / 4)
        .map(|(_, near)| format!("Did you mean `{near}`? "));
    let fix = format!(
        "{}`llmol help` lists the topics and codes, and `llmol describe` the methods.",
        guess.unwrap_or_default()
    );
    Fault::usage(format!("There is no help on `{name}`."), fix)
}

pub fn spec(console: &mut Console) {
    let text = reference(&access::bare_engine());
    console.say(&json!({ "text": text }), || &text);
}

/// The language and the engine's methods, as a prompt.
pub fn reference(engine: &Engine) -> String {
    let mut methods: Vec<_> = engine.catalogue().signatures().collect();
    methods.sort_by_key(|method| (method.effect != Effect::Pure, method.namespace()));

    let mut text = llmol_spec::prompt() + "\n# Methods\n";
    for group in
        methods.chunk_by(|a, b| (a.effect == Effect::Pure, a.namespace()) == (b.effect == Effect::Pure, b.namespace()))
    {
        let usable = if group[0].effect == Effect::Pure { "pure" } else { "only on `call` lines" };
        text += &format!("## {} ({usable})\n", group[0].namespace());
        for alike in group.chunk_by(|a, b| (&a.params, &a.result, &a.hint) == (&b.params, &b.result, &b.hint)) {
            let names = Vec::from_iter(alike.iter().map(|method| method.method())).join(" ");
            text += &format!("{names}{}: {}\n", describe::prototype(alike[0]).replace(": any", ""), alike[0].hint);
        }
    }
    text
}
