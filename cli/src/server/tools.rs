//! The tools. Each finds its arguments and hands them to the command of the same name.

use llmol::holes::{HoleFile, Submission, Terms};
use llmol::{Effect, Engine, Json, Source, proving, syntax, testing};
use serde_json::json;

use super::answer::Events;
use super::arguments::{Arguments, Parameter, optional, required};
use super::running::{self, Link};
use super::{Host, library};
use crate::commands::{describe, help, holes, test, validate, verify};
use crate::console::Console;
use crate::files;
use crate::problem::{Exit, Fault};

pub struct Tool {
    pub name: &'static str,
    pub about: &'static str,
    pub parameters: &'static [Parameter],
    pub role: Role,
    pub work: fn(&mut Call) -> Result<Exit, Fault>,
}

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Role {
    Informs,
    /// A verdict against the program is its answer, not a failure of the call.
    Judges,
    /// Changes a file beneath the root.
    Edits,
    /// Has the program's effects.
    Runs,
}

pub struct Call<'h> {
    pub host: &'h Host,
    pub arguments: Arguments,
    pub console: Console,
    pub events: Events,
    pub link: Link,
}

const SOURCE: Parameter = optional("source", "string", "The program's text, as JSONL. Give this or `file`.");
const FILE: Parameter = optional("file", "string", "The program's path in the server's folder, in place of `source`.");
const FILE_WITH_HOLES: Parameter = required("file", "string", "The program's path in the server's folder.");
const INPUT: Parameter = optional("input", "object", "The value of $input.");
const INPUT_JSON: Parameter = optional("input_json", "string", "$input as JSON text, for a value that is no object.");

pub static TOOLS: &[Tool] = &[
    Tool {
        name: "llmol_help",
        about: "Teaches LLMOL. Read the topic `spec` before you write a program: it is the whole language and every \
            method. Also explains one topic, method, namespace or error code. Without a topic, it lists them.",
        parameters: &[optional("topic", "string", "`spec`, a topic, a method, a namespace or an error code.")],
        role: Role::Informs,
        work: explain,
    },
    Tool {
        name: "llmol_list_providers",
        about: "Lists the namespaces that a program may call, other MCP servers included, and what is granted of each.",
        parameters: &[],
        role: Role::Informs,
        work: list_providers,
    },
    Tool {
        name: "llmol_get_method_contract",
        about: "Gives one method's parameters, result, effect and kinds of failure.",
        parameters: &[required("method", "string", "Such as `http.get`.")],
        role: Role::Informs,
        work: |call| {
            let name: String = call.arguments.or_default("method")?;
            help::method(&call.host.engine, &name, &mut call.console).map(|()| Exit::Done)
        },
    },
    Tool {
        name: "llmol_list_samples",
        about: "Lists the sample programs, each with what it does.",
        parameters: &[],
        role: Role::Informs,
        work: |call| {
            let samples = library::samples().map(|it| json!({ "name": it.name, "about": it.about() }));
            call.console.json(&json!({ "samples": Vec::from_iter(samples) }));
            Ok(Exit::Done)
        },
    },
    Tool {
        name: "llmol_read_sample",
        about: "Gives a sample program's text.",
        parameters: &[required("name", "string", "A name from llmol_list_samples.")],
        role: Role::Informs,
        work: |call| {
            call.console.line(library::sample(&call.arguments.or_default::<String>("name")?)?.text);
            Ok(Exit::Done)
        },
    },
    Tool {
        name: "llmol_parse",
        about: "Gives the syntax tree of each statement. It checks only syntax.",
        parameters: &[SOURCE, FILE],
        role: Role::Informs,
        work: |call| {
            let trees = trees(call.source()?)?;
            call.console.line(Json::object([("statements", Json::array(trees))]));
            Ok(Exit::Done)
        },
    },
    Tool {
        name: "llmol_parse_line",
        about: "Checks one statement as it is written: its syntax, and with `source` also its names, types and calls.",
        parameters: &[
            optional("line", "string", "The statement."),
            optional("source", "string", "The statements before it. Without `line`, the statement itself."),
        ],
        role: Role::Judges,
        work: parse_line,
    },
    Tool {
        name: "llmol_validate",
        about: "Makes every static check, and runs nothing. Each diagnostic has a place and a `fix`.",
        parameters: &[SOURCE, FILE],
        role: Role::Judges,
        work: |call| Ok(validate::summarise(&call.host.engine.validate(call.source()?), &mut call.console)),
    },
    Tool {
        name: "llmol_describe",
        about: "Gives a program's defs and contracts, each effect that it can reach and the grants that it needs. \
            Without a program, it gives every method.",
        parameters: &[SOURCE, FILE],
        role: Role::Informs,
        work: |call| {
            match call.source_if_given()? {
                Some(source) => call.console.json(&call.host.engine.describe(source)?),
                None => {
                    describe::methods(&Vec::from_iter(call.host.engine.catalogue().signatures()), &mut call.console)
                }
            }
            Ok(Exit::Done)
        },
    },
    Tool {
        name: "llmol_verify",
        about: "Proves each def's contract with Z3, or finds arguments that break it. It has no effects.",
        parameters: &[
            SOURCE,
            FILE,
            optional("strict", "boolean", "Report each def that has a contract and is not verified."),
            optional("obligations", "boolean", "Add what is open, and which @post of a callee would close it."),
            optional("weakness_check", "boolean", "Warn of each contract that a trivial body meets."),
        ],
        role: Role::Judges,
        work: |call| {
            let [strict, obligations, weakness_check] =
                ["strict", "obligations", "weakness_check"].map(|flag| call.arguments.or_default(flag));
            let (strict, obligations, weakness_check) = (strict?, obligations?, weakness_check?);
            let options = proving::Options { strict, obligations, weakness_check, ..Default::default() };
            Ok(verify::prove(&call.engine(), call.source()?, options, &mut call.console)?.1)
        },
    },
    Tool {
        name: "llmol_test",
        about: "Runs each def's @examples, and property tests made from its types and @pre. It has no effects.",
        parameters: &[
            SOURCE,
            FILE,
            INPUT,
            INPUT_JSON,
            optional("seed", "integer", "The same seed gives the same cases."),
        ],
        role: Role::Judges,
        work: |call| {
            let (seed, input) = (call.arguments.or_default("seed")?, call.input()?);
            let options = testing::Options { seed, input, ..Default::default() };
            test::report(&call.engine(), call.source()?, &options, &mut call.console)
        },
    },
    Tool {
        name: "llmol_run",
        about: "Validates a program and runs it, within the server's grants and limits. Gives `status`, then `value`, \
            `error` or `waiting`, and `events`. One that is suspended or has failed gives a `job` for llmol_resume.",
        parameters: &[SOURCE, FILE, INPUT, INPUT_JSON],
        role: Role::Runs,
        work: running::run,
    },
    Tool {
        name: "llmol_resume",
        about: "Goes on with a job, repeating no finished write. A wait whose reason is `approval` is for a person to \
            answer, with `llmol answer JOB ID=true`: ask for that, then resume.",
        parameters: &[
            required("job", "string", "The `job` of a result."),
            optional("answers", "object", "For the id of each wait, its answer."),
            optional(
                "retry",
                "string[]",
                "The ids of calls to make again: in doubt, or the `call` that failed the job.",
            ),
            optional("fail", "string[]", "The ids of writes in doubt that are to fail."),
            optional("source", "string", "A mended program. Its calls take the recorded results that match."),
        ],
        role: Role::Runs,
        work: running::resume,
    },
    Tool {
        name: "llmol_holes",
        about: "Lists a program's holes, with their types and an order in which to fill them.",
        parameters: &[SOURCE, FILE],
        role: Role::Informs,
        work: |call| Ok(holes::list(&call.host.engine, call.source()?, &mut call.console)),
    },
    Tool {
        name: "llmol_checkout",
        about: "Locks a hole for an hour. Gives a `token` for llmol_patch, the names in scope, the precondition, the \
            path condition and the goal. With neither `hole` nor `release`, it lists the checkouts.",
        parameters: &[
            FILE_WITH_HOLES,
            optional("hole", "string", "A name from llmol_holes."),
            optional("release", "string", "A token whose checkout is to end."),
        ],
        role: Role::Edits,
        work: |call| {
            let (file, console) = (call.hole_file()?, &mut call.console);
            Ok(match (call.arguments.get::<String>("release")?, call.arguments.get::<String>("hole")?) {
                (Some(token), _) => holes::released(file.release(&token), console),
                (None, Some(hole)) => holes::checkout(&file, &hole, Terms::default(), console),
                (None, None) => holes::status(&file, None, console),
            })
        },
    },
    Tool {
        name: "llmol_patch",
        about: "Validates and verifies a fill for a hole that is checked out, then writes it. One that is rejected \
            changes nothing and keeps the token, so mend it by the diagnostics or the counterexample and send it again.",
        parameters: &[
            FILE_WITH_HOLES,
            required("token", "string", "From llmol_checkout."),
            optional("fill", "string", "For a body, its statements as JSONL. For an expression, the expression."),
            optional(
                "patch",
                "object[]",
                "In place of `fill`: RFC 6902 operations at or beneath the hole's `pointer`.",
            ),
            optional(
                "defs",
                "object[]",
                "New defs that the fill calls, each with a contract and no body: further holes.",
            ),
            optional("require_proof", "boolean", "Refuse the fill unless it is proved."),
        ],
        role: Role::Edits,
        work: |call| {
            let submission = Submission::parse(call.arguments.pick(&["token", "fill", "patch", "defs"]).text());
            let require_proof = call.arguments.or_default::<bool>("require_proof")? || call.host.require_proof;
            Ok(holes::patch(&call.hole_file()?, submission, require_proof, &mut call.console))
        },
    },
];

impl Call<'_> {
    /// For work that may take long, and is to end with the call.
    pub fn engine(&self) -> Engine {
        self.host.engine.cancelled_by(self.link.brake.pulled.clone())
    }

    pub fn source_if_given(&self) -> Result<Option<Source>, Fault> {
        match (self.arguments.get::<String>("source")?, self.arguments.get::<String>("file")?) {
            (Some(_), Some(_)) => Err(Fault::usage("Both `source` and `file` are given.", "Keep one of them.")),
            (_, Some(path)) => files::source(&self.host.file(&path)?).map(Some),
            (text, None) => Ok(text.map(|text| Source::new("<source>", text))),
        }
    }

    pub fn source(&self) -> Result<Source, Fault> {
        self.source_if_given()?.ok_or_else(|| Fault::usage("The argument `source` is missing.", SOURCE.about))
    }

    pub fn input(&self) -> Result<Json, Fault> {
        match (self.arguments.get("input")?, self.arguments.get::<String>("input_json")?) {
            (Some(_), Some(_)) => Err(Fault::usage("Both `input` and `input_json` are given.", "Keep one of them.")),
            (_, Some(text)) => files::json(&text),
            (value, None) => Ok(value.unwrap_or_default()),
        }
    }

    fn hole_file(&self) -> Result<HoleFile, Fault> {
        holes::open(&self.engine(), &self.host.file(&self.arguments.or_default::<String>("file")?)?)
    }
}

fn explain(Call { host, arguments, console, .. }: &mut Call) -> Result<Exit, Fault> {
    console.set_text(true);
    match arguments.or_default::<String>("topic")?.as_str() {
        "" => console.line(library::contents()),
        "spec" => console.line(help::reference(&host.engine)),
        topic => help::topic(&host.engine, topic, console)?,
    }
    Ok(Exit::Done)
}

fn list_providers(Call { host, console, .. }: &mut Call) -> Result<Exit, Fault> {
    let catalogue = host.engine.catalogue();
    let methods = Vec::from_iter(catalogue.signatures());
    let mut names = Vec::from_iter(methods.iter().map(|method| method.namespace()).chain(catalogue.namespaces()));
    names.sort_unstable();
    names.dedup();
    let providers = names.into_iter().map(|name| {
        let own = Vec::from_iter(methods.iter().filter(|method| method.namespace() == name));
        let grants = host.config.allow.names().filter(|grant| grant.split('.').next() == Some(name));
        let is_built_in = catalogue.namespaces().all(|provider| provider != name);
        let mut entry = json!({ "name": name, "methods": Vec::from_iter(own.iter().map(|it| it.method())) });
        entry["writes"] = own.iter().any(|method| method.effect >= Effect::Write).into();
        entry["granted"] = if is_built_in || host.engine.mocks().is_some() { json!([name]) } else { grants.collect() };
        catalogue.unavailable(name).into_iter().for_each(|why| entry["unavailable"] = why.message.clone().into());
        entry
    });
    console.json(&json!({ "providers": Vec::from_iter(providers), "may_run": host.may_run }));
    Ok(Exit::Done)
}

fn trees(source: Source) -> Result<Vec<Json>, Fault> {
    syntax::parse(source).map_err(|diagnostics| Fault::Invalid(diagnostics, Vec::new()))
}

fn parse_line(Call { host, arguments, console, .. }: &mut Call) -> Result<Exit, Fault> {
    let (line, earlier) = match (arguments.get::<String>("line")?, arguments.get::<String>("source")?) {
        (Some(line), earlier) | (earlier @ None, Some(line)) => (line, earlier),
        (None, None) => return Err(Fault::usage("The argument `line` is missing.", "Give one statement.")),
    };
    let (statement, mut diagnostics) = match trees(Source::new("<line>", &*line)) {
        Ok(trees) if trees.len() == 1 => (Json::clone(&trees[0]), Vec::new()),
        Ok(trees) => {
            let message = format!("The line holds {} statements.", trees.len());
            return Err(Fault::usage(message, "Give one, or use llmol_validate."));
        }
        Err(Fault::Invalid(diagnostics, _)) => (Json::null(), diagnostics),
        Err(fault) => return Err(fault),
    };
    if let Some(earlier) = earlier.filter(|_| diagnostics.is_empty()) {
        let mut validator = host.engine.validate_stream("<source>");
        validator.feed(&format!("{}\n", earlier.trim_end()));
        diagnostics.extend(validator.feed(&format!("{line}\n")).into_iter().flat_map(|verdict| verdict.diagnostics));
    }
    let [valid, found] = [json!(diagnostics.is_empty()), json!(diagnostics)].map(Json::from);
    console.line(Json::object([("valid", valid), ("statement", statement), ("diagnostics", found)]));
    Ok(Exit::for_diagnostics(&diagnostics))
}
