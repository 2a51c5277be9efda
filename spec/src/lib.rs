//! The LLMOL language reference, as Markdown topics.

#![forbid(unsafe_code)]

/// One page of the reference.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Topic {
    /// What `llmol help` takes.
    pub name: &'static str,
    /// One line, for a list of topics.
    pub summary: &'static str,
    /// Markdown.
    pub text: &'static str,
    /// Whether a model needs it to write programs. The others are fine print, for look-up.
    pub in_prompt: bool,
}

macro_rules! topic {
    ($name:literal, $summary:literal, in_prompt: $in_prompt:literal) => {
        Topic {
            name: $name,
            summary: $summary,
            text: include_str!(concat!("../reference/", $name, ".md")),
            in_prompt: $in_prompt,
        }
    };
}

/// Every topic, in reading order.
pub static TOPICS: &[Topic] = &[
    topic!("overview", "What a program looks like.", in_prompt: true),
    topic!("values", "The seven types, equality, order and truth.", in_prompt: true),
    topic!("expressions", "Operators, calls, arrows, and when a string is code.", in_prompt: true),
    topic!("statements", "The 13 statements, scope and updates.", in_prompt: true),
    topic!("errors", "Envelopes, failure kinds, retry and timeouts.", in_prompt: true),
    topic!("contracts", "Hints, types, conditions and effect declarations.", in_prompt: true),
    topic!("concurrency", "Branches, tasks, fiber order and cancellation.", in_prompt: true),
    topic!("world", "HTTP, files, and waiting for a person.", in_prompt: true),
    topic!("providers", "Grants, secrets, the config file and mocks.", in_prompt: false),
    topic!("tools", "Models, MCP servers, Python and C#.", in_prompt: true),
    topic!("proofs", "The levels of `llmol verify`, and how to get a def verified.", in_prompt: false),
    topic!("holes", "Checking out a hole, filling it, and refining it into smaller ones.", in_prompt: false),
    topic!("jobs", "Resuming, answers, approvals, writes in doubt and changed programs.", in_prompt: false),
    topic!("source", "What the reader accepts, and modules.", in_prompt: false),
    topic!("names", "Fine print on branches, constants, unpacking and envelopes.", in_prompt: false),
    topic!("cost", "Which updates copy nothing, and the limits of a run.", in_prompt: false),
    topic!("testing", "Examples, property tests and weak contracts.", in_prompt: false),
    topic!("failures", "Fine print on retries, doubtful writes and broken contracts.", in_prompt: false),
];

/// The topic called `name`.
pub fn topic(name: &str) -> Option<&'static Topic> {
    TOPICS.iter().find(|topic| topic.name == name)
}

/// The topics that teach a model the language, as one text. The method catalogue belongs after it.
pub fn prompt() -> String {
    let texts: Vec<_> = TOPICS.iter().filter(|topic| topic.in_prompt).map(|topic| topic.text).collect();
    texts.join("\n")
}
