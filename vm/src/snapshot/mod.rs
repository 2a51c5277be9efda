//! Saving a run at a safepoint, and restoring it.
//!
//! A snapshot is a header, the scheduler's state with each value left out, and those values as a [`graph`]. Dead
//! registers hold nothing counted, so frames are saved whole and need no map of what is live.

mod graph;

use std::cell::RefCell;

use serde::{Deserialize, Deserializer, Serialize, Serializer, de};

use crate::code::Code;
use crate::fault::{Cause, Fault};
use crate::fibers::Fibers;
use crate::machine::{Machine, Raised};
use crate::thread::{Link, Thread};
use crate::value::Value;
use crate::value::heap::{self, Reservation};

const MAGIC: [u8; 8] = *b"llmol-vm";

/// Raise this when a release changes the layout below or the meaning of any saved state.
const VERSION: u32 = 2;

#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
pub enum SnapshotError {
    #[error("these bytes are not a snapshot")]
    Foreign,
    #[error("the snapshot was made by another version of llmol")]
    OtherVersion,
    #[error("the snapshot is of another program")]
    OtherProgram,
    #[error("the snapshot is damaged")]
    Damaged,
    #[error("the snapshot does not fit the limits: {0}")]
    TooLarge(String),
}

impl<Pop, Finish> From<postcard::DeserializerError<Pop, Finish>> for SnapshotError {
    fn from(_: postcard::DeserializerError<Pop, Finish>) -> SnapshotError {
        SnapshotError::Damaged
    }
}

impl From<Fault> for SnapshotError {
    fn from(fault: Fault) -> SnapshotError {
        if matches!(*fault.0, Cause::Limit(..)) {
            SnapshotError::TooLarge(fault.message())
        } else {
            SnapshotError::Damaged
        }
    }
}

#[derive(Serialize, Deserialize)]
struct State<F> {
    steps: u64,
    constants: Vec<Value>,
    defined: Vec<bool>,
    /// A run can pause between a raise and its handler's `Catch`.
    raised: Raised,
    fibers: F,
    /// For each fiber its frames, outermost first.
    threads: Vec<Vec<SavedFrame>>,
}

#[derive(Serialize, Deserialize)]
struct SavedFrame {
    pc: usize,
    registers: Vec<Value>,
}

thread_local! {
    /// Where values go while the state around them is written, and come from while it is read.
    static ROOTS: RefCell<Vec<Value>> = const { RefCell::new(Vec::new()) };
}

impl Serialize for Value {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        ROOTS.with_borrow_mut(|roots| roots.push(self.clone()));
        serializer.serialize_unit()
    }
}

impl<'de> Deserialize<'de> for Value {
    fn deserialize<D: Deserializer<'de>>(_: D) -> Result<Value, D::Error> {
        ROOTS.with_borrow_mut(Vec::pop).ok_or_else(|| de::Error::custom("a value is missing"))
    }
}

impl Serialize for Reservation {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        self.bytes().serialize(serializer)
    }
}

impl<'de> Deserialize<'de> for Reservation {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Reservation, D::Error> {
        Reservation::new(usize::deserialize(deserializer)?).map_err(|fault| de::Error::custom(fault.message()))
    }
}

pub(crate) fn save(machine: &mut Machine) -> Vec<u8> {
    let code = &machine.program.code;
    let threads =
        machine.fibers.threads().map(|thread| save_thread(code, thread.map_or(&machine.thread, |own| own))).collect();
    let (constants, defined) = (machine.constants.to_vec(), machine.defined.to_vec());
    let raised = machine.raised.clone();
    let state = State { steps: heap::current().steps(), constants, defined, raised, fibers: &machine.fibers, threads };
    let saved = postcard::to_vec(&state).expect("the state is plain data");
    let header = (MAGIC, VERSION, machine.program.fingerprint(), saved);
    let mut bytes = postcard::to_vec(&header).expect("the header is plain data");
    graph::write(&mut bytes, &ROOTS.take(), machine.inherited_shapes);
    bytes
}

fn save_thread(code: &Code, thread: &Thread) -> Vec<SavedFrame> {
    let saved = |(base, pc)| SavedFrame {
        pc,
        registers: thread.stack[base..][..code.function_at(pc).registers as usize].to_vec(),
    };
    let mut frames = Vec::from_iter(thread.frames().map(saved));
    frames.reverse();
    frames
}

pub(crate) fn load(machine: &mut Machine, bytes: &[u8]) -> Result<(), SnapshotError> {
    let bytes = bytes.strip_prefix(&MAGIC).ok_or(SnapshotError::Foreign)?;
    let (version, bytes) = postcard::take_from_bytes::<u32>(bytes)?;
    if version != VERSION {
        return Err(SnapshotError::OtherVersion);
    }
    let ((fingerprint, state), values) = postcard::take_from_bytes::<(u64, &[u8])>(bytes)?;
    if fingerprint != machine.program.fingerprint() {
        return Err(SnapshotError::OtherProgram);
    }
    let mut roots = heap::current().uncounted(|| graph::read(values, machine.program.code.types.iter().len()))?;
    roots.reverse();
    ROOTS.set(roots);
    let state = postcard::from_bytes::<State<Fibers>>(state);
    let unused = ROOTS.take();
    let State { steps, constants, defined, raised, mut fibers, threads } = state?;

    let code = &machine.program.code;
    let tables_fit = constants.len() == code.constants.len() && defined.len() == constants.len();
    if !(tables_fit
        && unused.is_empty()
        && steps < 1 << 62
        && fibers.is_coherent()
        && fibers.threads().count() == threads.len())
    {
        return Err(SnapshotError::Damaged);
    }
    for (own, frames) in fibers.threads().zip(threads) {
        *own.unwrap_or(&mut machine.thread) = load_thread(code, frames, machine.max_depth)?;
    }
    machine.fixed = defined.as_slice().into();
    (machine.constants, machine.defined, machine.fibers) = (constants.into(), defined.into(), fibers);
    machine.raised = raised;
    heap::current().set_steps(steps);
    Ok(())
}

/// Rebuilds each link from the bytecode, so that no saved byte says where a frame lies or where control returns to.
fn load_thread(code: &Code, frames: Vec<SavedFrame>, max_depth: u32) -> Result<Thread, SnapshotError> {
    let mut thread: Option<Thread> = None;
    for SavedFrame { pc, registers } in frames {
        let function = code.instructions.get(pc).map(|_| code.function_at(pc)).ok_or(SnapshotError::Damaged)?;
        let thread = match &mut thread {
            None => thread.insert(Thread::start(function, [])?),
            Some(thread) => {
                let called = Link::of(code, thread.pc).filter(|(_, callee)| callee.entry == function.entry);
                thread.push(called.ok_or(SnapshotError::Damaged)?.0, function, max_depth)?;
                thread
            }
        };
        if registers.len() != function.registers as usize {
            return Err(SnapshotError::Damaged);
        }
        thread.stack[thread.base..].iter_mut().zip(registers).for_each(|(register, value)| *register = value);
        thread.pc = pc;
    }
    thread.ok_or(SnapshotError::Damaged)
}
