//! Starting a job, and taking it up again: as it was, or as a new generation.

use llmol_compiler::Source;
use llmol_providers::Mocks;
use llmol_vm::{Approvals, Failure, Json, RequestId};

use super::error::{JobError, Result};
use super::format::{Call, CallKind, Ending, Header, Id, Spare, Time};
use super::history::History;
use super::journal::Journal;
use super::player::Player;
use super::runner::{Rewrite, Runner};
use super::store::{JobStatus, Store};
use crate::{Engine, Program};

/// How to go on with a job. All of it is accepted, or none.
#[derive(Clone, Debug, Default)]
pub struct Resume {
    /// For an `events.wait`, an approval, or the `Value` of a write that is in doubt.
    pub answers: Vec<(RequestId, Json)>,
    /// Calls to make again: writes in doubt, or the call that failed the job.
    pub retry: Vec<RequestId>,
    /// Writes in doubt that are to fail with `InDoubt`.
    pub fail: Vec<RequestId>,
    /// The program, in place of the file that the job started from.
    pub program: Option<Source>,
    /// Go on although the program has changed. Its calls take the records that they equal.
    pub force: bool,
    /// Recorded writes that the changed program need not make.
    pub skip: Vec<RequestId>,
}

pub(super) fn write_header(store: Box<dyn Store>, header: &Header) -> Result<()> {
    Journal::anew(store, header).commit(JobStatus::Running, None, false)
}

impl Runner {
    /// Makes an empty store a job that [`Runner::resume`] can begin.
    pub fn create(program: &Program, input: &Json, store: Box<dyn Store>) -> Result<()> {
        write_header(store, &Header::new(program, input.clone()))
    }

    /// Commits nothing. Gives the program too, and the number that the job's idempotency keys start with.
    pub fn resume(engine: &Engine, store: Box<dyn Store>, how: Resume, now: u64) -> Result<(Runner, Program, u128)> {
        let (mut journal, mut header) = Journal::open(store)?;
        let (engine, keys) = (header.restrict(engine)?, header.key_prefix()?);
        let program = if how.force {
            match how.program.clone().map_or_else(|| header.current_program(), |given| Ok(Some(given)))? {
                Some(source) => engine.load(source)?,
                None => header.load(&engine)?,
            }
        } else {
            header.refresh(how.program.clone())?;
            header.load(&engine)?
        };
        let mut rewrites = how.force || !header.has_restrictions_of(&engine);
        if let Some(mocks) = engine.mocks() {
            skip_answered(mocks, &History::read(&mut journal)?, keys);
        }
        let (mut resend, mut redo) = (Vec::new(), Vec::new());
        if !(rewrites && how.answers.is_empty() && how.fail.is_empty() && how.retry.is_empty()) {
            let as_recorded = if rewrites { header.load_for_replay(&engine)? } else { program.clone() };
            let player = Player::restore(&as_recorded, &header, &mut journal)?;
            let mut runner = Runner::new(journal, player, Rewrite::default());
            runner.settle(&how, now)?;
            (resend, redo) = how.retry.iter().map(|id| id.0).partition(|&id| runner.send_again(id));
            rewrites |= !redo.is_empty();
            if !rewrites {
                return Ok((runner, program, keys));
            }
            journal = runner.journal;
        }

        let history = History::read(&mut journal)?;
        let mut rewrite = Rewrite { on_trial: true, is_retry: !redo.is_empty() && !how.force, ..Rewrite::default() };
        history.shown.iter().for_each(|&digest| *rewrite.shown.entry(digest).or_default() += 1);
        redo.iter().try_for_each(|&id| check_retry(&history, id))?;
        let mut spares = history.into_spares();
        waive(&mut spares, &how.skip)?;
        for spare in &mut spares {
            if redo.contains(&spare.call.id) {
                (spare.sent, spare.owed, spare.result) = (false, false, None);
            }
            spare.sent &= !resend.contains(&spare.call.id);
            spare.owed &= !rewrite.is_retry;
        }
        let mut last_id = spares.iter().map(|spare| spare.call.id).fold(header.last_id, Id::max);
        approve_past_calls(&mut spares, &Approvals(header.approve.clone()), &engine.settings().approvals, &mut last_id);
        rank_anew(&mut spares);

        let mut next = Header::new(&program, header.input);
        if !how.force {
            (next.files, next.module_root) = (header.files, header.module_root);
        }
        (next.job, next.generation, next.last_id) = (header.job, header.generation + 1, last_id);
        let player = Player::start(&program, &next, spares.into())?;
        let (opened, mut journal) = (journal.opened, Journal::anew(journal.store, &next));
        journal.opened = opened;
        Ok((Runner::new(journal, player, rewrite), program, keys))
    }

    /// Records the answers and the failures of `how`.
    fn settle(&mut self, how: &Resume, now: Time) -> Result<()> {
        self.take_up(now)?;
        for (id, value) in &how.answers {
            self.answer(id.0, Ending::Value(value.clone()), now)?;
        }
        for &RequestId(id) in &how.fail {
            if !self.is_in_doubt(id) {
                return Err(JobError::Refused(format!("{id} is not a write that is in doubt")));
            }
            let cause = Failure::new("Interrupted", "the job was cut off before the answer came");
            self.answer(id, Ending::Error(cause.in_doubt()), now)?;
        }
        Ok(())
    }
}

/// Moves each sequence of canned answers on past those that the job has had.
fn skip_answered(mocks: &Mocks, history: &History, keys: u128) {
    for Spare { call, .. } in history.calls.iter().map(|past| &past.record).filter(|past| past.result.is_some()) {
        if matches!(call.kind, CallKind::Read | CallKind::Write) {
            mocks.skip(&llmol_providers::Call::new(call.foreign(false, None), keys));
        }
    }
}

/// A failure from before the fatal one was dealt with by the program, and all since has built on that.
fn check_retry(history: &History, id: Id) -> Result<()> {
    let failed_at = |id: Id| {
        let Spare { call, result, .. } = &history.calls.iter().find(|past| past.record.call.id == id)?.record;
        let is_effect = matches!(call.kind, CallKind::Read | CallKind::Write);
        result.as_ref().filter(|(_, ending)| is_effect && matches!(ending, Ending::Error(_))).map(|&(rank, _)| rank)
    };
    match history.end.as_ref().and_then(|end| end.call) {
        Some(fatal) if failed_at(id).is_some() && failed_at(id) >= failed_at(fatal) => Ok(()),
        Some(fatal) => {
            Err(JobError::Refused(format!("{id} cannot be retried; the call that failed the job is {fatal}")))
        }
        None => Err(JobError::Refused(format!("{id} is neither in doubt nor a call that failed the job"))),
    }
}

/// A waived write stays on record, so that it is not repeated if the program comes to it after all.
fn waive(spares: &mut [Spare], ids: &[RequestId]) -> Result<()> {
    ids.iter().try_for_each(|&RequestId(id)| {
        let spare = spares.iter_mut().find(|spare| spare.call.id == id && spare.sent);
        spare.map(|spare| spare.owed = false).ok_or_else(|| JobError::Refused(format!("{id} is not a recorded write")))
    })
}

/// A rule that is new cannot ask about what has been done.
fn approve_past_calls(spares: &mut Vec<Spare>, before: &Approvals, now: &Approvals, last_id: &mut Id) {
    let is_done = |spare: &&Spare| spare.sent || (spare.call.kind == CallKind::Read && spare.result.is_some());
    let is_newly_guarded = |spare: &&Spare| now.cover(&spare.call.target) && !before.cover(&spare.call.target);
    let approvals = Vec::from_iter(spares.iter().filter(is_done).filter(is_newly_guarded).map(|spare| {
        *last_id += 1;
        let call = Call { id: *last_id, kind: CallKind::Approval, key: None, ..spare.call.clone() };
        let result = Some((0, Ending::Value(serde_json::Value::Bool(true).into())));
        Spare { call, sent: false, owed: false, result }
    }));
    spares.extend(approvals);
}

/// Keeps the order, and gives no two results the same rank.
fn rank_anew(spares: &mut [Spare]) {
    let mut ranks = Vec::from_iter(spares.iter_mut().filter_map(|spare| Some(&mut spare.result.as_mut()?.0)));
    ranks.sort();
    ranks.into_iter().zip(1..).for_each(|(rank, anew)| *rank = anew);
}
