//! What `worker` and `submit` do.

use std::time::SystemTime;

use llmol::{Config, Diagnostic, Event, Json, Observer, Outcome, Source};
use llmol_temporal::{Answer, Client, Cluster, Decisions, Ending, Error, Standing, Update};
use serde_json::{Value, json};

use super::{ClusterArgs, SubmitArgs, WorkerArgs};
use crate::commands::events::EventPrinter;

use crate::commands::run;
use crate::commands::status::{self, JobFacts, Status};
use crate::console::Console;
use crate::problem::{Exit, Fault, Problem};
use crate::signals::{catch_signals, suspend_on};
use crate::{access, files};

impl From<&ClusterArgs> for Cluster {
    fn from(ClusterArgs { address, namespace, queue }: &ClusterArgs) -> Cluster {
        Cluster { address: address.clone(), namespace: namespace.clone(), queue: queue.clone() }
    }
}

pub fn worker(
    WorkerArgs { cluster, lost_after, tier, access, limits }: WorkerArgs,
    console: &mut Console,
) -> Result<Exit, Fault> {
    let config = llmol_temporal::CREDENTIALS.into_iter().fold(access.config()?, Config::withhold);
    let engine = run::limited_engine(&config, &limits)?.tier(tier.into()).build();
    let mut caught = Ok(());
    let connected = |shut_down| {
        caught = catch_signals().map(|signals| suspend_on(signals, shut_down));
        console.say(&json!({ "event": "worker", "queue": cluster.queue }), || format!("Serving {}.", cluster.queue));
        console.flush();
    };
    llmol_temporal::serve(engine, &(&cluster).into(), lost_after, connected).map_err(|error| fault(error, ""))?;
    caught.map(|()| Exit::Done)
}

pub fn submit(args: SubmitArgs, console: &mut Console) -> Result<Exit, Fault> {
    let id = args.id.clone().unwrap_or_else(|| {
        let now = SystemTime::UNIX_EPOCH.elapsed().unwrap_or_default().as_micros();
        format!("llmol-{now}-{}", std::process::id())
    });
    let connect = || Client::connect(&(&args.cluster).into()).map_err(|error| fault(error, &id));
    let (client, first_event, source) = match &args.file {
        Some(file) => {
            let input = files::input_from(args.input.as_deref(), args.input_file.as_deref(), file)?;
            let (root, source) = (files::module_root_from(args.module_root.as_deref(), file)?, files::source(file)?);
            let bundle = match access::engine(&Default::default())?.module_root(root).build().bundle(source.clone()) {
                Ok(bundle) => bundle,
                Err(report) => return Ok(status::reject(&report, console)),
            };
            let client = connect()?;
            client.submit(&id, bundle, input).map_err(|error| fault(error, &id))?;
            console.say(&json!({ "event": "submitted", "id": id }), || format!("Submitted as {id}."));
            console.flush();
            (client, 0, source)
        }
        None => {
            let answer = |(id, value): &(_, Json)| Answer { id: format!("{id}"), value: value.clone() };
            let decisions = Decisions {
                answers: args.answer.iter().map(answer).collect(),
                retry: args.retry.clone(),
                fail: args.fail.clone(),
            };
            let client = connect()?;
            let first_event = client.resume(&id, decisions).map_err(|error| fault(error, &id))?;
            (client, first_event, Source::new(&id, ""))
        }
    };
    if args.detach {
        return Ok(Exit::Done);
    }
    let outcome = match follow(&client, &id, first_event, console).map_err(|error| fault(error, &id))? {
        Standing::Suspended(waits) => Outcome::Suspended(waits),
        Standing::Ended(Ending::Completed(value)) => Outcome::Completed(value),
        Standing::Ended(Ending::Failed(failed)) => Outcome::Failed(failed),
        Standing::Ended(Ending::Rejected(errors)) => return Ok(reject(&errors, &source, console)),
    };
    Ok(status::conclude_with(&outcome, [&source], &JobFacts::of_workflow(&id), console))
}

fn follow(client: &Client, id: &str, first_event: u64, console: &mut Console) -> Result<Standing, Error> {
    let mut printer = EventPrinter::new(console);
    let warning = |message: String, data: Value| Event::Log { level: "warn".to_owned(), message, data: data.into() };
    client.follow(id, first_event, |update| match update {
        Update::Event(event) => printer.event(event),
        Update::Missed(count) => printer.event(warning(
            format!("{count} events came faster than they could be fetched, and are not shown"),
            json!({ "missed": count }),
        )),
        Update::Unattended => printer.event(warning(
            "no worker answers; the run waits until an `llmol worker` serves its queue and namespace".to_owned(),
            Value::Null,
        )),
        Update::Lull => printer.flush(),
    })
}

fn reject(errors: &[Diagnostic], source: &Source, console: &mut Console) -> Exit {
    let exit = Exit::for_diagnostics(errors);
    for mut problem in errors.iter().map(Problem::from) {
        if exit == Exit::Denied {
            problem.fix += " Grants are flags of `llmol worker`.";
        }
        console.problem(&problem, [source]);
    }
    if !console.is_text() {
        let errors = errors.len();
        console.json(&if exit == Exit::Denied { Status::Denied { errors } } else { Status::Invalid { errors } });
    }
    exit
}

fn fault(error: Error, id: &str) -> Fault {
    let (exit, code, fix) = match &error {
        Error::Cluster(why) => {
            return Fault::Problem(Exit::Job, Box::new(Problem::of_kind("TemporalError", format!("Temporal: {why}."))));
        }
        Error::Exists => {
            (Exit::Job, "JobExists", "Leave out the program to go on with that run, or give another --id.")
        }
        Error::Unknown => (Exit::Usage, "Usage", "Check --id, --namespace and --address."),
        Error::Refused(_) => {
            (Exit::Usage, "AnswerRefused", "`llmol submit --id ID` shows each wait with its id and shape.")
        }
        Error::TooLarge(_) => (Exit::Usage, "TooLarge", "Pass the URL or path of the data, and read it in parts."),
    };
    Fault::Problem(exit, Box::new(Problem::new(code, format!("The run {id}: {error}."), fix)))
}
