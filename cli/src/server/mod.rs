//! `llmol mcp` and `llmol serve`: the commands as MCP tools, and the manual as resources.

mod answer;
mod arguments;
mod handler;
mod http;
mod library;
mod running;
mod stdio;
mod tools;

use std::path::{Path, PathBuf};
use std::sync::Arc;
use std::time::Duration;

use clap::Args;
use handler::Handler;
pub use http::ServeArgs;
use llmol::{Config, Engine};
use tokio::runtime::Builder;
use tokio::signal::unix::{SignalKind, signal};

use crate::access::{self, AccessArgs};
use crate::args::LimitArgs;
use crate::console::Console;
use crate::problem::{Exit, Fault, Problem};

const ALLOW_RUN: &str = "LLMOL_MCP_ALLOW_RUN";
const MAX_MESSAGE_BYTES: usize = 16 << 20;
/// Further calls wait their turn.
const MAX_CALLS_AT_ONCE: usize = 32;
/// The compiler's passes recurse, within the limits on a source.
const STACK_BYTES: usize = 16 << 20;
/// For cancelled runs to save their jobs.
const GRACE: Duration = Duration::from_secs(3);

#[derive(Args)]
pub struct ServerArgs {
    /// The folder whose programs the tools may read and patch. By default the working folder, unless it is / or home
    #[arg(long, alias = "module-root", value_name = "DIR")]
    root: Option<PathBuf>,
    /// Cut a tool's result to this size
    #[arg(long, value_name = "SIZE", default_value = "64KiB", value_parser = llmol::parse_size)]
    max_result: usize,
    /// Run only what Z3 verifies, and accept only fills that it proves
    #[arg(long)]
    require_proof: bool,
    #[command(flatten)]
    access: AccessArgs,
    #[command(flatten)]
    limits: LimitArgs,
}

/// All that the server's owner has decided. No tool call changes any of it.
pub struct Host {
    engine: Engine,
    config: Config,
    root: Option<PathBuf>,
    may_run: bool,
    require_proof: bool,
    max_result: usize,
}

impl Host {
    fn new(args: &ServerArgs) -> Result<Arc<Host>, Fault> {
        let mut config = args.access.config()?.withhold(http::TOKEN);
        let LimitArgs { max_steps, max_memory, max_depth, timeout } = args.limits;
        (config.max_steps, config.max_memory) = (max_steps.or(config.max_steps), max_memory.or(config.max_memory));
        (config.max_depth, config.timeout) = (max_depth.or(config.max_depth), timeout.or(config.timeout));
        let root = match &args.root {
            Some(root) => Some(
                root.canonicalize()
                    .ok()
                    .filter(|root| root.is_dir())
                    .ok_or_else(|| Fault::usage(format!("{} is not a folder.", root.display()), "Check --root."))?,
            ),
            // A desktop client starts its servers in one of these, which says nothing of what its user wants.
            None => Path::new(".").canonicalize().ok().filter(|working| {
                working.parent().is_some() && std::env::home_dir().is_none_or(|home| !home.starts_with(working))
            }),
        };
        let builder = access::engine(&config)?.require_proof(args.require_proof);
        let engine = root.iter().fold(builder, |builder, root| builder.module_root(root)).build();
        let may_run = std::env::var_os(ALLOW_RUN).is_some_and(|value| value == "1");
        let (require_proof, max_result) = (args.require_proof, args.max_result.max(answer::LEAST_ROOM));
        Ok(Arc::new(Host { engine, config, root, may_run, require_proof, max_result }))
    }

    /// A program beneath the root. "Missing" and "outside" get one answer, so that nothing is learnt of other files.
    fn file(&self, path: &str) -> Result<PathBuf, Fault> {
        let Some(root) = &self.root else {
            return Err(denied(
                "This server has no folder.".into(),
                "Pass `source`, or have it started with --root DIR.",
            ));
        };
        let real = root.join(path).canonicalize().ok();
        real.filter(|real| real.starts_with(root) && real.is_file() && llmol::is_source_file(real)).ok_or_else(|| {
            let message = format!("There is no .jsonl or .llmol file `{path}` beneath {}.", root.display());
            denied(message, "Give a path within that folder, which only the server's --root can change.")
        })
    }
}

fn denied(message: String, fix: &str) -> Fault {
    Fault::Problem(Exit::Denied, Box::new(Problem::new("PermissionDenied", message, fix)))
}

pub fn mcp(args: &ServerArgs) -> Result<(), Fault> {
    until_stopped(args, stdio::serve)
}

pub fn serve(args: &ServeArgs, console: &mut Console) -> Result<(), Fault> {
    until_stopped(&args.server, |handler| http::serve(handler, args, console))
}

fn until_stopped<S>(args: &ServerArgs, serve: impl FnOnce(Handler) -> S) -> Result<(), Fault>
where
    S: Future<Output = Result<(), Fault>>,
{
    let failed = |why: std::io::Error| Fault::internal(&format!("cannot start its server: {why}"));
    let protocol = Builder::new_current_thread().enable_all().build().map_err(failed)?;
    let mut workers = Builder::new_current_thread();
    let workers =
        workers.max_blocking_threads(MAX_CALLS_AT_ONCE).thread_stack_size(STACK_BYTES).build().map_err(failed)?;
    let handler = Handler { host: Host::new(args)?, workers: workers.handle().clone() };
    let ended = protocol.block_on(async {
        let mut interrupt = signal(SignalKind::interrupt()).map_err(failed)?;
        let mut terminate = signal(SignalKind::terminate()).map_err(failed)?;
        tokio::select! {
            ended = serve(handler) => ended,
            _ = interrupt.recv() => Ok(()),
            _ = terminate.recv() => Ok(()),
        }
    });
    // Dropping the calls that are waited for is what ends their runs, so it comes before the wait for those.
    drop(protocol);
    workers.shutdown_timeout(GRACE);
    ended
}
