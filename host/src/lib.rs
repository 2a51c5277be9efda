//! Runs LLMOL programs inside a Rust host.
//!
//! An [`Engine`] holds what programs may use: [`Method`]s and [`Provider`]s, a folder of modules, and limits. [`Engine::load`] checks
//! and compiles a [`Source`] to a [`Program`], and each [`Run`] of that reaches an [`Outcome`].
//!
//! ```
//! use llmol::{Engine, Event, Json, Outcome, Source};
//!
//! let text = r#"
//!     {"op":"call","target":"core.print","args":{"value":"Hello, ${input.name}"}}
//!     {"op":"return","value":"${len($input.name)}"}
//! "#;
//! let program = Engine::default().load(Source::new("hello.jsonl", text))?;
//!
//! let mut events = Vec::new();
//! let outcome = program.run(&Json::parse(r#"{"name":"Ada"}"#)?, |event| events.push(event))?;
//!
//! assert_eq!(events, [Event::Print { text: "Hello, Ada".into() }]);
//! assert_eq!(outcome, Outcome::Completed(Json::parse("3")?));
//! # Ok::<(), Box<dyn std::error::Error>>(())
//! ```

#![forbid(unsafe_code)]

mod admission;
pub mod batch;
mod config;
mod encoding;
mod engine;
mod files;
pub mod holes;
#[cfg(feature = "hub")]
pub mod hub;
pub mod job;
mod method;
mod program;
pub mod proving;
mod registry;
mod report;
mod run;
mod session;
mod standard;
pub mod testing;
mod world;

pub use config::{BadConfig, Config, FsConfig, HttpConfig, parse_duration, parse_size};
pub use encoding::{Utf8Reader, decode_text};
pub use engine::{Builder, Engine};
pub use files::{is_source_file, read_source, read_source_from};
pub use llmol_compiler::{Catalogue, Code, Contracts, Diagnostic, Hole, Severity, Source, Verdict};
pub use llmol_contracts::describe::{Declared, DefDescription, Description, ParamDescription, ReachedEffect};
#[cfg(feature = "guests")]
pub use llmol_providers::guests::GuestConfig;
#[cfg(feature = "llm")]
pub use llmol_providers::llm::{Api as LlmApi, LlmConfig};
#[cfg(feature = "mcp")]
pub use llmol_providers::mcp::{Header as McpHeader, McpConfig};
pub use llmol_providers::{
    BadDeclaration, BadGrant, BadMock, Call, Effect, Grant, Grants, Mocks, Need, Param, Provider, SecretGrant,
    Signature, Unavailable, WriteKey,
};
pub use llmol_vm::{Event, Failed, Failure, Json, Limit, Limits, Listing, Refused, RequestId, TraceFrame};
pub use llmol_vm::{FrameView, MAX_INT_BITS, SnapshotError, Tier, Variable};
pub use method::{Function, Method};
pub use program::{CallError, Program};
pub use registry::BadProvider;
pub use report::{Report, StreamEnding, StreamValidator};
pub use run::{CannotSave, NotHeld, Observer, Outcome, Run, SharedRun, StopHandle};
pub use session::Session;
pub use standard::Standard;
pub use world::{Wait, WaitReason};

/// Views of a program's text. They need no engine, since they check only its syntax.
pub mod syntax {
    pub use llmol_compiler::{Layout, MAX_SOURCE_BYTES, format, parse, schema, show};
}
