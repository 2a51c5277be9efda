//! Version 1 of the job format, as docs/jobs.md describes it. Jobs wait for years, so nothing here may change its
//! meaning or its spelling, and nothing here refers to bytecode or to the VM's own numbering of requests.

use std::collections::BTreeSet;
use std::path::PathBuf;

use llmol_vm::{Failure, Json};
use serde::{Deserialize, Serialize};

use crate::world::Reply;

pub const FORMAT_VERSION: u32 = 1;

/// Names one call for the life of a job, in every generation.
pub(super) type Id = u64;

/// Microseconds since 1970.
pub(super) type Time = u64;

/// The first entry of a journal: all that a run needs besides the results of its calls.
#[derive(Clone, Serialize, Deserialize)]
pub(super) struct Header {
    /// 32 random hex digits: the first part of each idempotency key.
    pub job: String,
    pub generation: u32,
    /// Earlier generations used no id above this.
    pub last_id: Id,
    /// The program, then its modules.
    pub files: Vec<File>,
    pub imports: Vec<Import>,
    pub module_root: Option<PathBuf>,
    pub namespaces: Vec<String>,
    pub methods: Vec<Method>,
    pub contracts: String,
    pub approve: BTreeSet<String>,
    pub mock: Option<String>,
    pub input: Json,
}

#[derive(Clone, Serialize, Deserialize)]
pub(super) struct File {
    pub name: String,
    /// Where it was read from, if from a file.
    pub path: Option<PathBuf>,
    pub text: String,
}

#[derive(Clone, Serialize, Deserialize)]
pub(super) struct Import {
    pub from: String,
    pub path: String,
    pub module: String,
}

/// A provider's method that the program names, so that a replay needs no provider.
#[derive(Clone, Serialize, Deserialize)]
pub(super) struct Method {
    pub name: String,
    pub hint: String,
    pub params: Vec<Param>,
    pub result: String,
    pub write: bool,
    pub idempotent: bool,
    pub deterministic: bool,
}

#[derive(Clone, Serialize, Deserialize)]
pub(super) struct Param {
    pub name: String,
    #[serde(rename = "type")]
    pub ty: String,
    pub required: bool,
    pub variadic: bool,
    /// JSON as text, since a default of null differs from none.
    pub default: Option<String>,
}

/// One line of the later entries.
#[derive(Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub(super) enum Record<C = Call, O = Ending> {
    /// The program made this call.
    Ask(C),
    /// This write is about to leave.
    Send(Id),
    /// The program gets results in the order of these records.
    Result(Id, O),
    /// The program stopped waiting for this call.
    Drop(Id),
    /// The digests of events that have been passed on.
    Shown(Vec<u32>),
    /// A call of an earlier generation, for the next `ask` that equals it.
    Spare(Box<Spare>),
    End(End),
}

/// A record that is being written.
pub(super) type Line<'a> = Record<&'a Call, &'a Ending>;

impl Line<'_> {
    /// If the arguments or the value are at least `long`: the record with a null in their place, and them. No other
    /// null follows that one.
    pub fn hollowed(&self, long: usize) -> Option<(Record, Json)> {
        let (record, json) = match *self {
            Record::Ask(call) if call.args.text().len() >= long => {
                (Record::Ask(Call { args: Json::null(), ..call.clone() }), &call.args)
            }
            Record::Result(id, Ending::Value(value)) if value.text().len() >= long => {
                (Record::Result(id, Ending::Value(Json::null())), value)
            }
            _ => return None,
        };
        Some((record, json.clone()))
    }
}

#[derive(Clone, Serialize, Deserialize)]
pub(super) struct Call {
    pub id: Id,
    pub kind: CallKind,
    pub target: String,
    pub args: Json,
    /// The earlier write whose idempotency key this one repeats.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub key: Option<Id>,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub due: Option<Time>,
}

/// What a job asks of the world.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum CallKind {
    Read,
    Write,
    /// A sleep, a timeout, a backoff or a turn of `flow.throttle`.
    Timer,
    Checkpoint,
    /// `events.wait`.
    Answer,
    Approval,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub(super) enum Ending {
    Value(Json),
    Error(Failure),
}

#[derive(Clone, Serialize, Deserialize)]
pub(super) struct Spare {
    pub call: Call,
    pub sent: bool,
    /// No new write may leave until the program has made this call.
    pub owed: bool,
    /// With its rank: of two results that are both wanted, the lower is given first.
    pub result: Option<(u64, Ending)>,
}

#[derive(Clone, Serialize, Deserialize)]
pub(super) struct End {
    pub outcome: Ending,
    /// The call whose failure it was.
    pub call: Option<Id>,
}

impl From<Reply> for Ending {
    fn from(reply: Reply) -> Ending {
        reply.map_or_else(Ending::Error, Ending::Value)
    }
}

impl From<Ending> for Reply {
    fn from(ending: Ending) -> Reply {
        match ending {
            Ending::Value(value) => Ok(value),
            Ending::Error(error) => Err(error),
        }
    }
}

/// CRC-32 of `bytes`, carried on from that of all that came before them.
pub(super) fn checksum(before: u32, bytes: &[u8]) -> u32 {
    let mut hasher = crc32fast::Hasher::new_with_initial(before);
    hasher.update(bytes);
    hasher.finalize()
}

pub(super) fn digest(event: &llmol_vm::Event) -> u32 {
    checksum(0, &serde_json::to_vec(event).expect("an event is plain JSON"))
}
