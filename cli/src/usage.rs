//! `--help`, `--version` and usage errors, which are JSON like everything else.

use std::ffi::OsString;

use clap::error::ErrorKind;
use clap::{Arg, Command, CommandFactory};
use serde::Serialize;

use crate::args::Cli;
use crate::commands;
use crate::console::Console;
use crate::problem::{Exit, Fault};

/// The help of `llmol` or of one of its commands.
#[derive(Serialize)]
pub struct Usage {
    command: String,
    about: String,
    usage: String,
    #[serde(skip_serializing_if = "Vec::is_empty")]
    commands: Vec<Entry>,
    arguments: Vec<Entry>,
    #[serde(skip)]
    pub text: String,
}

#[derive(Default, Serialize)]
struct Entry {
    name: String,
    about: String,
    #[serde(skip_serializing_if = "Option::is_none")]
    takes: Option<String>,
    #[serde(skip_serializing_if = "Option::is_none")]
    default: Option<String>,
}

impl Usage {
    pub fn of_llmol() -> Usage {
        Usage::new(&mut llmol())
    }

    /// Such as `run` or `hub install`.
    pub fn of(command: &str) -> Option<Usage> {
        command.split(' ').try_fold(&mut llmol(), |outer, name| outer.find_subcommand_mut(name)).map(Usage::new)
    }

    /// Of the innermost command that the words name.
    fn within<'w>(command: &mut Command, mut words: impl Iterator<Item = &'w String>) -> Usage {
        match words.next().and_then(|word| command.find_subcommand_mut(word)) {
            Some(inner) => Usage::within(inner, words),
            None => Usage::new(command),
        }
    }

    pub fn command_names() -> Vec<String> {
        llmol().get_subcommands().map(|command| command.get_name().to_owned()).collect()
    }

    fn new(command: &mut Command) -> Usage {
        let about = |command: &Command| command.get_about().map(ToString::to_string).unwrap_or_default();
        let entry =
            |command: &Command| Entry { name: command.get_name().into(), about: about(command), ..Entry::default() };
        Usage {
            command: command.get_name().to_owned(),
            about: about(command),
            usage: command.render_usage().to_string().trim_start_matches("Usage: ").to_owned(),
            commands: command.get_subcommands().map(entry).collect(),
            arguments: command.get_arguments().map(argument).collect(),
            text: command.render_help().to_string(),
        }
    }
}

/// With its global flags handed down to each command.
fn llmol() -> Command {
    let mut llmol = Cli::command();
    llmol.build();
    llmol
}

fn argument(arg: &Arg) -> Entry {
    let placeholder = arg.get_value_names().and_then(<[_]>::first).map(ToString::to_string);
    let choices: Vec<_> = arg.get_possible_values().iter().map(|value| value.get_name().to_owned()).collect();
    let takes_value = arg.get_action().takes_values();
    let takes =
        if choices.is_empty() { placeholder.clone().filter(|_| !arg.is_positional()) } else { Some(choices.join("|")) };
    Entry {
        name: arg.get_long().map(|long| format!("--{long}")).or(placeholder).unwrap_or_default(),
        about: arg.get_help().map(ToString::to_string).unwrap_or_default(),
        takes: takes.filter(|_| takes_value),
        default: arg.get_default_values().first().filter(|_| takes_value).map(|value| value.display().to_string()),
    }
}

/// Answers a command line that clap did not turn into a command.
pub fn explain(error: &clap::Error, words: &[OsString], console: &mut Console) -> Result<Exit, Fault> {
    let words: Vec<_> = words.iter().skip(1).map(|word| word.to_string_lossy().into_owned()).collect();
    console.set_text(words.iter().any(|word| word == "--text"));
    let commands = words.iter().filter(|word| !word.starts_with('-'));
    let (usage, outermost) = (Usage::within(&mut llmol(), commands.clone()), commands.take(1));
    let topic = String::from_iter(outermost.filter(|name| Usage::of(name).is_some()).map(|name| format!(" {name}")));
    match error.kind() {
        ErrorKind::DisplayHelp => console.say(&usage, || &usage.text),
        ErrorKind::DisplayVersion => commands::version(console),
        _ => {
            // clap writes paragraphs: the error, perhaps tips, then the usage.
            let rendered = error.to_string();
            let paragraphs: Vec<_> =
                rendered.split("\n\n").map(|text| text.split_whitespace().collect::<Vec<_>>().join(" ")).collect();
            let tips: String =
                paragraphs.iter().filter_map(|text| text.strip_prefix("tip: ")).map(|tip| format!("{tip}. ")).collect();
            let fix = format!("{tips}Write `{}`; `llmol help{topic}` has the details.", usage.usage);
            return Err(Fault::usage(paragraphs[0].trim_start_matches("error: "), fix));
        }
    }
    Ok(Exit::Done)
}
