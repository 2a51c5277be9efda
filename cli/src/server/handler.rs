//! The protocol's requests. Whatever takes time is done on another thread, so that the server goes on answering.

use std::sync::Arc;
use std::time::{Duration, Instant};

use llmol::Event;
use rmcp::model::*;
use rmcp::service::RequestContext;
use rmcp::{RoleServer, ServerHandler};
use tokio::sync::mpsc;

use super::arguments::{self, Arguments};
use super::running::{Brake, Link};
use super::tools::{self, Call, Role, TOOLS};
use super::{ALLOW_RUN, Host, answer, denied, library};
use crate::console::Console;
use crate::problem::Exit;

const PROMPT: &str = "write_llmol_program";
const INSTRUCTIONS: &str = "llmol checks, proves and runs programs in LLMOL, a small JSONL language. One program can \
    replace many tool calls: it loops, retries and calls the providers in llmol_list_providers. Read llmol_help with \
    topic `spec` first. Then write, llmol_validate, mend by each diagnostic's `fix`, and llmol_run.";

/// A call that has nothing to report says this often that it is still at work.
const HEARTBEAT: Duration = Duration::from_secs(1);
/// Progress has to rise with every report.
const LEAST_RISE: f64 = 0.001;
const REPORTS_QUEUED: usize = 64;

type Context = RequestContext<RoleServer>;
type Page = Option<PaginatedRequestParams>;

#[derive(Clone)]
pub struct Handler {
    pub host: Arc<Host>,
    pub workers: tokio::runtime::Handle,
}

impl Handler {
    async fn aside<T: Send + 'static>(&self, work: impl FnOnce(&Host) -> T + Send + 'static) -> Result<T, ErrorData> {
        let host = self.host.clone();
        let done = self.workers.spawn_blocking(move || work(&host)).await;
        done.map_err(|why| {
            ErrorData::internal_error(format!("This is a fault of llmol; please report it: {why}"), None)
        })
    }
}

impl ServerHandler for Handler {
    fn get_info(&self) -> ServerConfig {
        ServerConfig::new(ServerCapabilities::builder().enable_tools().enable_resources().enable_prompts().build())
            .with_server_info(Implementation::new("llmol", env!("CARGO_PKG_VERSION")))
            .with_instructions(INSTRUCTIONS)
    }

    async fn list_tools(&self, _: Page, _: Context) -> Result<ListToolsResult, ErrorData> {
        let tools = TOOLS.iter().map(|tool| {
            let runs = tool.role == Role::Runs;
            let hints =
                ToolAnnotations::new().read_only(!runs && tool.role != Role::Edits).destructive(runs).open_world(runs);
            let off = if runs && !self.host.may_run {
                format!(" It is off, for want of {ALLOW_RUN}=1.")
            } else {
                String::new()
            };
            Tool::new(tool.name, [tool.about, &off].concat(), arguments::schema(tool.parameters))
                .with_annotations(hints)
        });
        Ok(ListToolsResult::with_all_items(tools.collect()))
    }

    async fn call_tool(
        &self,
        request: CallToolRequestParams,
        mut context: Context,
    ) -> Result<CallToolResponse, ErrorData> {
        let unknown = || ErrorData::invalid_params(format!("There is no tool `{:.80}`.", request.name), None);
        let tool = TOOLS.iter().find(|tool| tool.name == request.name).ok_or_else(unknown)?;
        let arguments = match context.extensions.get_mut::<hyper::http::request::Parts>() {
            Some(request) => request.extensions.remove(),
            None => context.extensions.remove(),
        };
        let ((progress, mut reports), brake) = (mpsc::channel(REPORTS_QUEUED), PulledOnDrop(Arc::default()));
        let link = Link { progress, brake: brake.0.clone() };
        let mut work =
            std::pin::pin!(self.aside(move |host| carry_out(tool, host, arguments.unwrap_or_default(), link)));
        let mut reporter = Reporter { context: &context, started: Instant::now(), last: None };
        loop {
            tokio::select! {
                biased;
                () = context.ct.cancelled() => return Err(ErrorData::invalid_request("The call was cancelled.", None)),
                Some(event) = reports.recv() => reporter.report(Some(event)).await,
                result = &mut work => return result.map(Into::into),
                () = tokio::time::sleep(HEARTBEAT) => reporter.report(None).await,
            }
        }
    }

    async fn list_resources(&self, _: Page, _: Context) -> Result<ListResourcesResult, ErrorData> {
        Ok(ListResourcesResult::with_all_items(library::resources()))
    }

    async fn read_resource(
        &self,
        request: ReadResourceRequestParams,
        _: Context,
    ) -> Result<ReadResourceResponse, ErrorData> {
        let uri = request.uri.clone();
        let unknown = || ErrorData::resource_not_found(format!("There is no resource {:.200}.", request.uri), None);
        let (text, media_type) =
            self.aside(move |host| library::read(&host.engine, &uri)).await?.ok_or_else(unknown)?;
        Ok(ReadResourceResult::new(vec![ResourceContents::text(text, request.uri).with_mime_type(media_type)]).into())
    }

    async fn list_prompts(&self, _: Page, _: Context) -> Result<ListPromptsResult, ErrorData> {
        let task = PromptArgument::new("task").with_description("What the program should do.").with_required(true);
        let about = "Write an LLMOL program, with the reference, the catalogue and patterns at hand.";
        Ok(ListPromptsResult::with_all_items(vec![Prompt::new(PROMPT, Some(about), Some(vec![task]))]))
    }

    async fn get_prompt(&self, request: GetPromptRequestParams, _: Context) -> Result<GetPromptResponse, ErrorData> {
        let task = request.arguments.and_then(|given| Some(given.get("task")?.as_str()?.to_owned()));
        let Some(task) = task.filter(|_| request.name == PROMPT) else {
            return Err(ErrorData::invalid_params(format!("The one prompt is {PROMPT}, and it needs a `task`."), None));
        };
        let text = self.aside(move |host| library::prompt(&host.engine, &task)).await?;
        Ok(GetPromptResult::new(vec![PromptMessage::new_text(rmcp::model::Role::User, text)]).into())
    }
}

fn carry_out(tool: &tools::Tool, host: &Host, arguments: Arguments, link: Link) -> CallToolResult {
    let mut call = Call { host, arguments, console: Console::keeping(), events: Default::default(), link };
    let ended = if tool.role == Role::Runs && !host.may_run {
        Err(denied("This server runs no programs.".into(), &format!("Its owner can start it with {ALLOW_RUN}=1.")))
    } else {
        call.arguments.check(tool.parameters).and_then(|()| (tool.work)(&mut call))
    };
    let is_answer = match ended {
        Ok(exit) => matches!(exit, Exit::Done | Exit::Suspended) || tool.role == Role::Judges,
        Err(fault) => fault.report(&mut call.console) == Exit::Done,
    };
    let content = vec![ContentBlock::text(answer::compose(call.console.into_kept(), call.events, host.max_result))];
    if is_answer { CallToolResult::success(content) } else { CallToolResult::error(content) }
}

/// However the wait for a call ends, by cancellation, a lost client or the end of the server, its work ends too.
struct PulledOnDrop(Arc<Brake>);

impl Drop for PulledOnDrop {
    fn drop(&mut self) {
        self.0.pull();
    }
}

struct Reporter<'c> {
    context: &'c Context,
    started: Instant,
    last: Option<f64>,
}

impl Reporter<'_> {
    async fn report(&mut self, event: Option<Event>) {
        let Some(token) = self.context.meta.get_progress_token() else { return };
        let (done, total, message) = match event {
            Some(Event::Progress { done, total, label }) => {
                (done.decode().unwrap_or(0.0), total.decode().ok(), label.decode().ok())
            }
            _ => (0.0, None, Some(format!("At work for {} s", self.started.elapsed().as_secs()))),
        };
        let progress =
            self.last.filter(|&last| done <= last).map_or(done, |last| (last + LEAST_RISE).max(last.next_up()));
        let mut report = ProgressNotificationParam::new(token, *self.last.insert(progress));
        (report.total, report.message) = (total.filter(|&total| total >= progress), message);
        // A client that has gone will not miss it.
        let _ = self.context.peer.notify_progress(report).await;
    }
}
