//! `worker` and `submit`. Every build knows their arguments, and one with the feature `temporal` carries them out.

#![cfg_attr(not(feature = "temporal"), allow(dead_code))]

#[cfg(feature = "temporal")]
mod commands;

use std::path::PathBuf;
use std::time::Duration;

use clap::Args;
#[cfg(feature = "temporal")]
pub use commands::{submit, worker};
use llmol::{Json, RequestId};
#[cfg(not(feature = "temporal"))]
pub use {lacking as submit, lacking as worker};

use super::job;
use crate::access::AccessArgs;
use crate::args::{LimitArgs, Tier};
#[cfg(not(feature = "temporal"))]
use crate::{console::Console, problem::Exit, problem::Fault};

#[derive(Args)]
struct ClusterArgs {
    /// The Temporal server. By default TEMPORAL_ADDRESS, else localhost:7233
    #[arg(long, value_name = "HOST:PORT")]
    address: Option<String>,
    /// By default TEMPORAL_NAMESPACE, else default
    #[arg(long, value_name = "NAME")]
    namespace: Option<String>,
    /// The task queue
    #[arg(long, alias = "task-queue", value_name = "NAME", default_value = "llmol")]
    queue: String,
}

#[derive(Args)]
pub struct WorkerArgs {
    #[command(flatten)]
    cluster: ClusterArgs,
    /// A worker that is silent for this long counts as lost, and a write that it was making is in doubt
    #[arg(long, value_name = "DURATION", value_parser = lost_after, default_value = "10s")]
    lost_after: Duration,
    /// What to compile to machine code, in the runs that this worker admits
    #[arg(long, value_enum, default_value = "auto")]
    tier: Tier,
    #[command(flatten)]
    access: AccessArgs,
    #[command(flatten)]
    limits: LimitArgs,
}

#[derive(Args)]
pub struct SubmitArgs {
    /// The program, or - for standard input. Leave it out to go on with the run that --id names
    #[arg(required_unless_present = "id")]
    file: Option<PathBuf>,
    /// The workflow id, which names one run for good. By default a new one
    #[arg(long)]
    id: Option<String>,
    /// The value of $input
    #[arg(long, value_name = "JSON", allow_negative_numbers = true, requires = "file")]
    input: Option<String>,
    /// A file that holds the value of $input, or - for standard input
    #[arg(long, value_name = "FILE", conflicts_with = "input", requires = "file")]
    input_file: Option<PathBuf>,
    /// Modules must lie beneath this. By default the working folder if the program is in it, else the program's own
    #[arg(long, value_name = "DIR", requires = "file")]
    module_root: Option<PathBuf>,
    /// Answer a wait, approve or refuse a call with true or false, or give the Value of a write in doubt
    #[arg(long, value_name = "ID=JSON", value_parser = job::answer, conflicts_with = "file")]
    answer: Vec<(RequestId, Json)>,
    /// Send a write in doubt again
    #[arg(long, value_name = "ID", conflicts_with = "file")]
    retry: Vec<String>,
    /// Fail a write in doubt with InDoubt
    #[arg(long, value_name = "ID", conflicts_with = "file")]
    fail: Vec<String>,
    /// Return at once, and do not follow the run
    #[arg(long)]
    detach: bool,
    #[command(flatten)]
    cluster: ClusterArgs,
}

fn lost_after(text: &str) -> Result<Duration, &'static str> {
    let is_usable = |time: &Duration| (1..=3600).contains(&time.as_secs());
    Some(llmol::parse_duration(text)?).filter(is_usable).ok_or("write a duration from 1s to 1h")
}

#[cfg(not(feature = "temporal"))]
pub fn lacking<T>(_: T, _: &mut Console) -> Result<Exit, Fault> {
    Err(Fault::usage(
        "This llmol was built without Temporal.",
        "Build it with `cargo build --release --features temporal`.",
    ))
}
