//! The crash simulator. It runs the real job code and VM over a generated program, on a simulated disk and world, and
//! kills the process or cuts the power at any storage step, until the job ends. A seed fixes all of it.

mod disk;
mod oracle;
mod program;
mod world;

use disk::Disk;
use fastrand::Rng;
use llmol::job::core::{Letter, Progress, Runner};
use llmol::job::{JobError, Resume};
use llmol::{Engine, Event, Json, Outcome, Source, Wait, WaitReason};
use world::World;

/// A job that has not ended after this many processes, or steps of one, is stuck.
const PATIENCE: u32 = 20_000;

/// A fault to put into the job's surroundings, as if its own code had it, to show that the checks bite.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Plant {
    /// A write leaves before its intent is on the disk.
    NoSync,
    /// Idempotency keys change from one process to the next.
    FreshKeys,
}

#[derive(Debug, Default)]
pub struct Tally {
    pub jobs: u64,
    pub crashes: u64,
    pub power_cuts: u64,
    pub writes: u64,
    pub in_doubt: u64,
    pub forced: u64,
    pub retried: u64,
}

struct Simulation<'a> {
    rng: Rng,
    engine: Engine,
    disk: Disk,
    world: World,
    shown: Vec<Event>,
    tally: &'a mut Tally,
}

impl Tally {
    /// Takes one job to its end. A failure has the seed and the program.
    pub fn simulate(&mut self, seed: u64, plant: Option<Plant>) -> Result<(), String> {
        let (mut rng, disk) = (Rng::with_seed(seed), Disk::default());
        let text = program::generate(&mut rng);
        let builder = Engine::builder().timeout(None).provider(program::Bank).map_err(|why| why.to_string())?;
        let engine = builder.approve(program::GUARDED).map_err(|why| why.to_string())?.build();
        let world = World::new(rng.fork(), disk.clone());
        let mut simulation = Simulation { rng, engine, disk, world, shown: Vec::new(), tally: self };
        simulation.run(Source::new("", &text), plant).map_err(|why| format!("seed {seed}: {why}\n{text}"))
    }
}

impl Simulation<'_> {
    fn run(&mut self, source: Source, plant: Option<Plant>) -> Result<(), String> {
        let program = self.engine.load(source.clone()).map_err(|report| report.to_string())?;
        Runner::create(&program, &Json::null(), self.disk.store()).map_err(|why| why.to_string())?;
        self.disk.platter().sync();
        self.disk.platter().ignores_sync = plant == Some(Plant::NoSync);
        let (has_power_cuts, mut retries, mut how) = (self.rng.bool(), self.rng.u8(..3), Resume::default());
        let mut may_show_others = has_power_cuts;
        for _ in 0..PATIENCE {
            how.force = self.rng.u8(..8) == 0;
            self.tally.forced += u64::from(how.force);
            self.world.now += self.rng.u64(..200_000);
            self.world.key_drift += u64::from(plant == Some(Plant::FreshKeys)) << 32;
            let lived = self.live(std::mem::take(&mut how));
            self.world.cut_off();
            self.world.violation.take().map_or(Ok(()), Err)?;
            match lived {
                Err(JobError::Storage(_)) => self.crash(has_power_cuts),
                Err(error) => return Err(error.to_string()),
                Ok((Outcome::Suspended(waits), _)) => how = self.decide(waits),
                // Nobody repeats a write that may have happened without asking the bank.
                Ok((Outcome::Failed(failed), Some(call))) if retries > 0 && failed.error.kind == "Refused" => {
                    (how.retry, retries, may_show_others) = (vec![call], retries - 1, true);
                    self.tally.retried += 1;
                }
                Ok((outcome, _)) => return self.judge(source, &outcome, may_show_others),
            }
        }
        Err("the job does not end".to_owned())
    }

    /// One process, from taking up the job until it crashes or has an outcome.
    fn live(&mut self, how: Resume) -> Result<(Outcome, Option<llmol::RequestId>), JobError> {
        self.disk.platter().fuse = (self.rng.u8(..8) > 0).then(|| self.rng.u32(..16));
        let (mut runner, ..) = Runner::resume(&self.engine, self.disk.store(), how, self.world.now)?;
        for _ in 0..PATIENCE {
            match runner.advance(&mut self.world, &mut |event| self.shown.push(event))? {
                Progress::Reached(outcome @ Outcome::Failed(_)) => return Ok((outcome, runner.failed_call())),
                Progress::Reached(outcome) => return Ok((outcome, None)),
                Progress::Busy => {}
                Progress::Idle => match self.rng.u8(..40) {
                    0..=2 => return Err(JobError::Storage("crash".to_owned())),
                    3 => runner.suspend(self.world.now),
                    _ => {
                        let next = runner.deadline().into_iter().chain(self.world.next_result_at()).min();
                        self.world.now = self.world.now.max(next.unwrap_or_default());
                    }
                },
            }
        }
        Err(JobError::Refused("the process hangs".to_owned()))
    }

    fn crash(&mut self, has_power_cuts: bool) {
        self.tally.crashes += 1;
        if has_power_cuts && self.rng.bool() {
            self.tally.power_cuts += 1;
            self.disk.platter().lose_power(&mut self.rng);
        }
        // As after an upgrade.
        if self.rng.u8(..4) == 0 {
            self.disk.platter().now.snapshot = Default::default();
        }
    }

    /// What a person does about some of the waits. Of a write in doubt, they ask the bank.
    fn decide(&mut self, waits: Vec<Wait>) -> Resume {
        let mut how = Resume::default();
        for Wait { id, args, reason, .. } in waits {
            let verdict = Json::from(serde_json::json!(self.rng.u8(..5) > 0));
            self.tally.in_doubt += u64::from(reason == WaitReason::InDoubt);
            match (reason, self.rng.u8(..4), self.world.applied.get(args.text())) {
                (WaitReason::Checkpoint, ..) | (_, 0, _) => {}
                (WaitReason::InDoubt, _, Some((_, value))) => how.answers.push((id, value.clone())),
                (WaitReason::InDoubt, 1, None) => how.fail.push(id),
                (WaitReason::InDoubt, _, None) => how.retry.push(id),
                (_, 1, _) => self.disk.platter().post(Letter { id: id.0, at: self.world.now, value: verdict }),
                _ => how.answers.push((id, verdict)),
            }
        }
        how
    }

    fn judge(&mut self, source: Source, outcome: &Outcome, may_show_others: bool) -> Result<(), String> {
        let events = oracle::check(&self.engine, source, &self.disk.platter().now, &self.world, outcome)?;
        // A kill may lose events, but shows none twice and none that did not happen.
        let mut unbroken = events.iter();
        if !may_show_others && !self.shown.iter().all(|shown| unbroken.any(|event| event == shown)) {
            return Err(format!("the job showed {:?}, and an unbroken run {events:?}", self.shown));
        }
        let (replayed, _) = self.engine.replay_store(self.disk.store(), |_| {}).map_err(|why| why.to_string())?;
        self.tally.jobs += 1;
        self.tally.writes += self.world.applied.len() as u64;
        if replayed == *outcome { Ok(()) } else { Err(format!("the replay gave {replayed:?}, not {outcome:?}")) }
    }
}
