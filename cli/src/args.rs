//! The command line.

use std::path::PathBuf;
use std::time::Duration;

use clap::{Args, Parser, Subcommand, ValueEnum};
use clap_complete::Shell;

use crate::access::AccessArgs;
use crate::commands::each::EachArgs;
use crate::commands::holes::HoleCommand;
use crate::commands::hub::HubCommand;
use crate::commands::job::{self, JobArgs, ResumeArgs};
use crate::commands::temporal::{SubmitArgs, WorkerArgs};
use crate::commands::{ReplayArtifactArgs, TestArgs, VerifyArgs};
use crate::problem::Fault;
use crate::server::{ServeArgs, ServerArgs};

/// Checks and runs LLMOL programs. Output is JSON, one object a line.
#[derive(Parser)]
#[command(name = "llmol", bin_name = "llmol", version, disable_help_subcommand = true, arg_required_else_help = false)]
pub struct Cli {
    /// Write for a person, not as JSON. LLMOL_FORMAT=text does the same
    #[arg(long, global = true)]
    pub text: bool,
    #[command(subcommand)]
    pub command: Command,
}

#[derive(Subcommand)]
pub enum Command {
    /// Validate a program, then run it
    Run {
        #[command(flatten)]
        program: ProgramArgs,
        #[command(flatten)]
        run: RunArgs,
        #[command(flatten)]
        each: EachArgs,
        #[command(flatten)]
        job: JobArgs,
    },
    /// Go on with a job. Grants and limits are given again
    Resume(ResumeArgs),
    /// Leave an answer for a job, whether it is running or not
    Answer {
        /// The job's file
        job: PathBuf,
        /// The id of a wait, and its answer
        #[arg(value_name = "ID=JSON", value_parser = job::answer)]
        answer: (llmol::RequestId, llmol::Json),
        #[command(flatten)]
        limits: LimitArgs,
    },
    /// Run a job again from its record, touching nothing, and compare
    Replay(RecordArgs),
    /// Show where a job stands, what it has done and what it waits for
    Inspect(RecordArgs),
    /// List the jobs in the state folder
    Jobs {
        /// Delete those that have completed or failed
        #[arg(long)]
        prune: bool,
    },
    /// Carry out the runs of a Temporal task queue, under these grants and limits
    Worker(WorkerArgs),
    /// Run a program on Temporal's workers, or answer and follow a run that is there
    Submit(SubmitArgs),
    /// Make every static check, and run nothing
    Validate {
        #[command(flatten)]
        program: ProgramArgs,
        /// Answer each statement as it arrives
        #[arg(long)]
        stream: bool,
    },
    /// Prove each def's contract with Z3, or find arguments that break it
    Verify(VerifyArgs),
    /// Prove a program afresh, and compare with a proof artifact
    ReplayArtifact(ReplayArtifactArgs),
    /// Run each def's @examples, and property tests made from its types and @pre
    Test(TestArgs),
    #[command(flatten)]
    Hole(HoleCommand),
    /// Install packages of modules, find their defs, and start a project
    #[command(subcommand, arg_required_else_help = false)]
    Hub(HubCommand),
    /// Serve the commands to an agent: MCP on standard input and output
    Mcp(ServerArgs),
    /// Serve MCP over HTTP
    Serve(ServeArgs),
    /// Print the syntax tree of each statement
    Parse(FileArg),
    /// Print the source with one statement a line, comments kept
    Fmt {
        #[command(flatten)]
        source: FileArg,
        /// Indent each statement over several lines
        #[arg(long)]
        pretty: bool,
    },
    /// Print a program as pseudocode, for review
    Show(FileArg),
    /// Print the bytecode of each function
    Disasm {
        #[command(flatten)]
        program: ProgramArgs,
        /// Which contracts to compile in
        #[arg(long, value_enum, value_name = "MODE", default_value = "full")]
        contracts: ContractsArg,
    },
    /// List the methods, or a program's defs, contracts and effects
    Describe {
        /// The program, or - for standard input
        file: Option<PathBuf>,
        #[command(flatten)]
        modules: ModuleArgs,
    },
    /// Explain a topic, command, method, namespace or error code
    Help {
        /// Leave it out for a list
        topic: Vec<String>,
    },
    /// Print the language reference and the methods, as a prompt for a model
    Spec,
    /// Print the JSON Schema of a statement
    Schema,
    /// Print the version
    Version,
    /// Print a completion script for a shell
    Completions {
        /// The shell that will read it
        shell: Shell,
    },
    /// Run statements and expressions as they are typed
    Repl {
        #[command(flatten)]
        modules: ModuleArgs,
        #[command(flatten)]
        run: RunArgs,
    },
}

#[derive(Args)]
pub struct FileArg {
    /// The program, or - for standard input
    pub file: PathBuf,
}

#[derive(Args)]
pub struct ProgramArgs {
    #[command(flatten)]
    pub source: FileArg,
    #[command(flatten)]
    pub modules: ModuleArgs,
}

#[derive(Args)]
pub struct ModuleArgs {
    /// Modules must lie beneath this. By default the working folder if the program is in it, else the program's own
    #[arg(long, value_name = "DIR")]
    pub module_root: Option<PathBuf>,
    #[command(flatten)]
    pub access: AccessArgs,
}

#[derive(Args)]
pub struct RunArgs {
    /// The value of $input
    #[arg(long, value_name = "JSON", allow_negative_numbers = true)]
    pub input: Option<String>,
    /// A file that holds the value of $input, or - for standard input
    #[arg(long, value_name = "FILE", conflicts_with = "input")]
    pub input_file: Option<PathBuf>,
    /// What to compile to machine code: nothing, whatever runs a few times, or whatever repays it
    #[arg(long, value_enum, default_value = "auto")]
    pub tier: Tier,
    /// Which contracts to check while running
    #[arg(long, value_enum, value_name = "MODE", default_value = "full")]
    pub contracts: ContractsArg,
    /// Run only if Z3 verifies every def that has a contract
    #[arg(long)]
    pub require_proof: bool,
    #[command(flatten)]
    pub limits: LimitArgs,
}

#[derive(Args)]
pub struct RecordArgs {
    /// The job's file
    pub job: PathBuf,
    #[command(flatten)]
    pub limits: LimitArgs,
}

#[derive(Args)]
pub struct LimitArgs {
    /// Stop after this many steps: calls, passes of loops and like amounts of work
    #[arg(long, value_name = "N")]
    pub max_steps: Option<u64>,
    /// Stop when values and frames take more than this, such as 512MiB. By default 4GiB, in a server 256MiB
    #[arg(long, value_name = "SIZE", value_parser = llmol::parse_size)]
    pub max_memory: Option<usize>,
    /// Stop when calls nest deeper than this. By default 1000000, in a server 10000
    #[arg(long, value_name = "N")]
    pub max_depth: Option<u32>,
    /// Stop after this long, such as 500ms, 30s or 2h. A bare number is seconds
    #[arg(long, value_name = "DURATION", value_parser = llmol::parse_duration)]
    pub timeout: Option<Duration>,
}

#[derive(Clone, Copy, ValueEnum)]
pub enum Tier {
    Interpreter,
    Native,
    Auto,
}

impl From<Tier> for llmol::Tier {
    fn from(tier: Tier) -> llmol::Tier {
        match tier {
            Tier::Interpreter => llmol::Tier::Interpreter,
            Tier::Native => llmol::Tier::Native,
            Tier::Auto => llmol::Tier::Auto,
        }
    }
}

#[derive(Clone, Copy, ValueEnum)]
pub enum ContractsArg {
    Full,
    Unproven,
    None,
}

impl From<ContractsArg> for llmol::Contracts {
    fn from(mode: ContractsArg) -> llmol::Contracts {
        match mode {
            ContractsArg::Full => llmol::Contracts::Full,
            ContractsArg::Unproven => llmol::Contracts::Unproven,
            ContractsArg::None => llmol::Contracts::None,
        }
    }
}

pub fn environment_wants_text() -> Result<bool, Fault> {
    match &*std::env::var_os("LLMOL_FORMAT").unwrap_or_default().to_string_lossy() {
        "text" => Ok(true),
        "json" | "" => Ok(false),
        other => Err(Fault::usage(format!("LLMOL_FORMAT is `{other}`."), "Set it to json or text, or unset it.")),
    }
}

#[cfg(test)]
mod tests {
    use clap::CommandFactory;

    use super::*;

    #[test]
    fn the_commands_are_consistent() {
        Cli::command().debug_assert();
    }
}
