//! The codes on standard error that do not come from the compiler: failures of a run, and of the command itself.

use llmol::{Failed, Limit};

pub struct Kind {
    pub code: &'static str,
    pub meaning: &'static str,
    pub fix: &'static str,
}

macro_rules! kinds {
    ($($code:ident $meaning:literal $fix:literal;)*) => {
        pub static KINDS: &[Kind] = &[$(Kind { code: stringify!($code), meaning: $meaning, fix: $fix }),*];
    };
}

kinds! {
    TypeMismatch "An operator, method or statement got a value of a type that it does not take. Nothing is coerced."
        "Convert the value first, with int(x), float(x) or str(x), or test it with type(x).";
    MissingKey "An object lacks the key that was read."
        "Where the key may be absent, write x.key ?? default or x?.key, or test has(x, 'key').";
    IndexOutOfRange "An index is outside its array or string. Only a literal negative index counts from the end."
        "Compare the index with len(x) first, or write x[i] ?? default.";
    DivideByZero "The divisor of /, // or % is zero." "Test the divisor first.";
    Overflow "A float result is not finite." "Keep the numbers in range, or use ints, which are exact.";
    InvalidArgument "An argument has the right type, but a value that the method cannot use."
        "See `llmol help METHOD` for what the method takes.";
    ParseError "Text is not in the format that it was read as."
        "Check the text, or call the method with `bind` and test IsSuccess.";
    NoMatch "No case of a `match` fits the value." "Add a case for it, or the default case \"_\".";
    AssertionError "The `cond` of an `assert` is falsy." "Mend what led to this state, or the assertion.";
    ContractViolation "A @type, @shape, @pre, @post, @invariant or @throws does not hold. Data says which."
        "For @pre or a param's type, mend the caller; otherwise the body or the contract.";
    Timeout "A call took longer than its `timeout_ms`." "Raise `timeout_ms`, add `retry`, or handle the failure.";
    Cancelled "The task that was awaited has been cancelled." "Await it with `bind` and test IsSuccess.";
    UnknownToken "The token or id names no task or subscription of this run."
        "Pass the Value of task.spawn or events.subscribe, bound with \"unwrap\":true.";
    Deadlock "Every fiber waits for another one." "Break the cycle of awaits.";
    InDoubt "A write failed in such a way that it may have happened. Data has the cause."
        "Find out whether it happened before repeating it, or mark its line \"idempotent\":true if a repeat is harmless.";
    PermissionDenied "The host does not allow this call with these arguments." "Stay within what is granted, or run it with the flag that the message names.";
    HttpError "A server answered with a status outside 2xx. Data has the response."
        "Test Error.Data.status, or add `retry` for 408, 429, 502, 503, 504 and 529.";
    NetworkError "No connection could be made, or it broke before the answer was complete."
        "Check the URL, or add `retry`.";
    TooManyRedirects "A request was redirected more than ten times." "Ask for the final URL.";
    TooLarge "A response or file is past the host's limit, or a value is too large to pass through Temporal." "Ask for less at a time, or raise the limit that the message names.";
    NotFound "There is no such file or folder. A relative path starts in the working folder."
        "Check the path, or test fs.exists first.";
    IoError "A file cannot be read or written." "Check that it is a file, its rights, and the space on its disk.";
    LlmError "A model's endpoint answered with an error, the model refused, or the run's token budget is spent."
        "Read the message; check the LLMOL_LLM_ variables or --max-tokens, or add `retry` for 429 and 503.";
    Truncated "A model ran out of tokens before it finished. Data has the text so far." "Raise `max_tokens`, or ask for less.";
    BadShape "A model's reply does not fit `shape`, or its arguments for a tool are not JSON. Data has its text."
        "Add `retry`, or make the prompt or the shape plainer.";
    ToolError "An MCP server reported that its tool failed." "Read the message, which is the server's own.";
    PythonError "Python code raised an exception, or gave a value that is not JSON." "See Data.traceback and Data.output.";
    CSharpError "A .NET method threw an exception, was not found, or cannot take its arguments."
        "See Data.traceback and Data.output.";
    NoMock "No rule of the --mock file fits a call. Data has its target and arguments."
        "Add a rule for it; see `llmol help providers`.";
    InternalError "llmol or a provider broke down." "Please report it, with the program and its input.";
    LimitExceeded "The run reached its limit on steps, memory, depth or time, or one value grew too large."
        "Look for a loop or recursion that never ends, or raise --max-steps, --max-memory, --max-depth or --timeout.";
    TestFailed "`llmol test` ran a def, and an example gave another answer or generated arguments broke a contract."
        "Mend the body, or the contract: keep the arguments out with a type or @pre, or list the kind in @throws.";
    InvalidArtifact "The file is not a proof artifact, is damaged, or has another version of the format."
        "Write it again with `llmol verify FILE --proof-artifact ARTIFACT`.";
    ArtifactMismatch "A source, verdict or counterexample is not as the proof artifact records it."
        "If the change is meant, write the artifact again with `llmol verify FILE --proof-artifact ARTIFACT`.";
    JobExists "--job names a file that is there already. A run never overwrites one."
        "Go on with it by `llmol resume`, or give another path.";
    JobBusy "Another process holds the job." "Wait for it to end. `llmol answer` and `llmol inspect` work meanwhile.";
    JobCorrupt "The file is not a job, is damaged or is in a later format. It was left as it is."
        "Check the path, or restore the job from a copy.";
    JobStorage "The job's file cannot be made or written. All that it had recorded is kept."
        "Check its folder, the rights and the free space. Then `llmol resume` goes on, if the job had begun.";
    ProgramDrift "The program or a module has changed since the job started, beyond comments and layout."
        "Undo the change, or resume with --force, which keeps the results of the calls that still match.";
    InputDrift "A line that a batch has run has changed, moved or gone since, so its writes could be made twice."
        "Put the lines back as they were, or name the right file with --each. New lines may be added at the end.";
    ReplayDiverged "The program does not make the calls that the job has recorded."
        "Have it make them, or resume with --force and a --skip ID for each recorded write that it is to leave out.";
    TemporalError "The Temporal server cannot be reached or refuses. A run that was submitted goes on all the same."
        "Check --address, --namespace and the TEMPORAL_ variables. `llmol submit --id ID` follows a run again.";
    AnswerRefused "An answer, --retry, --fail or --skip does not fit what the job waits for. Nothing was changed."
        "`llmol inspect JOB` shows each wait with its id and shape.";
    UnknownHole "The name is not that of exactly one hole of the file." "`llmol holes FILE` lists them.";
    HoleTaken "Someone else has checked the hole out." "Take another hole, or wait until this one is released or expires.";
    UnknownCheckout "No checkout of the file has that token, or the fills that were asked for."
        "`llmol checkout FILE --status` lists the checkouts. If the hole is free, check it out again.";
    InvalidPatch "A patch is one JSON object: {\"token\",\"fill\"} or {\"token\",\"patch\"}, and to refine also \"defs\"."
        "See `llmol help holes` for its form.";
    PatchFailed "An RFC 6902 operation names a place that is not there, or its `test` does not hold."
        "A path starts at the file's array of statements; the checkout's `pointer` is the hole's.";
    OutsideHole "A patch would change more than its hole, such as a contract."
        "Change only what is at or beneath the checkout's `pointer`.";
    InvalidFill "With the fill in place, the program does not validate, or has a new hole."
        "Send a complete fill. The token is still good.";
    NeverReturns "With the fill, its def can only raise, loop or recur without end, which would keep any contract."
        "Give each loop and recursion a way out that returns. The token is still good.";
    EmptyContract "The contract of a def that a refinement adds holds of any result, or admits no arguments."
        "Say in @post what the fill relies on, or say in @weak_ok why there is nothing to say.";
    UnmeetableContract "For some arguments, no result meets the contract of a def that a refinement adds."
        "Weaken its @post, or keep those arguments out with @pre.";
    BudgetSpent "`llmol fill` has used its tokens. What it has filled stays." "Run it again, or raise --max-tokens.";
    InvalidProgram "Holes are worked on only in a valid program, which has at most 1000."
        "Mend what `llmol validate` reports, or split the program into files.";
    InvalidArchive "A package's tarball is damaged or too large, has no module, or has a link or a path that leads out."
        "Pack only plain files and folders, by relative paths.";
    Usage "The command line, or LLMOL_FORMAT, cannot be understood." "See `llmol help COMMAND`.";
    UnreadableFile "A file named on the command line is missing, cannot be opened or is neither UTF-8 nor UTF-16."
        "Check its path, rights and encoding.";
    UnwritableOutput "Standard output, a proof artifact or a patched program cannot be written."
        "Check where it goes, the rights, and the space left there.";
    InvalidInput "--input, --input-file or a line of --each is not exactly one strict JSON value."
        "Remove comments and trailing commas, and put text in double quotes.";
}

pub fn named(code: &str) -> Option<&'static Kind> {
    KINDS.iter().find(|kind| kind.code.eq_ignore_ascii_case(code))
}

pub fn fix_for(failed: &Failed) -> &'static str {
    match failed.limit {
        Some(Limit::Steps) => "Look for a loop that never ends, or raise --max-steps.",
        Some(Limit::Memory) => "Keep less data at a time, or raise --max-memory.",
        Some(Limit::Depth) => "Look for recursion that never ends, or raise --max-depth.",
        Some(Limit::Time) => "Look for a loop or wait that never ends, or raise --timeout.",
        Some(Limit::Size) => "Split the value into smaller ones.",
        None => named(&failed.error.kind).map_or(
            "Remove its cause, or handle it: put the line in a `try`, or call it with `bind` and test IsSuccess.",
            |kind| kind.fix,
        ),
    }
}
