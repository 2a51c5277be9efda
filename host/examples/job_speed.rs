//! The llmol side of `bench/run jobs`. `job_speed WORK COUNT JOB` does one kind of work in a new job, with a provider that
//! answers at once, and prints its times in seconds.

use std::error::Error;
use std::time::Instant;

use llmol::job::Resume;
use llmol::{Call, Effect, Engine, Failure, Json, Limits, Outcome, Provider, Signature, Source};
use serde_json::json;

#[global_allocator]
static ALLOCATOR: mimalloc::MiMalloc = mimalloc::MiMalloc;

struct Instantly;

impl Provider for Instantly {
    fn namespace(&self) -> &str {
        "step"
    }

    fn methods(&self) -> Vec<Signature> {
        let method =
            |name| Signature::new(&format!("step.{name}(n: int) -> int"), "Gives 1.").expect("it is well formed");
        vec![method("write"), method("read").effect(Effect::Read)]
    }

    async fn call(&self, call: &Call) -> Result<Json, Failure> {
        call.reply(&1)
    }
}

const STOP: &str = r#"{"op":"call","target":"core.checkpoint","args":{"stop":true}}"#;

fn program(work: &str) -> Option<String> {
    let each = |body: &str| format!(r#"{{"op":"for","var":"n","in":"range($input)","body":[{body}]}}"#);
    let read = r#"{"op":"call","target":"step.read","args":{"n":"$n"}}"#;
    let at_once =
        r#"{"op":"call","target":"flow.map","args":{"items":"${range($input)}","fn":"step.write","concurrency":64}}"#;
    let orders = r#"{"op":"let","name":"orders","value":"${map(range($input), n => {id: n, customer: 'customer-' + str(n % 1000), cents: n * 37 % 10000, status: n % 3 == 0 ? 'open' : 'paid', skus: ['sku-' + str(n % 50), 'sku-' + str(n % 7)]})}"}
        {"op":"call","target":"core.print","args":{"value":"built"}}"#;
    let keep =
        r#"{"op":"let","name":"totals[str($n % 50000)]","value":"${(totals[str(n % 50000)] ?? 0) + n * n % 7}"}"#;
    let body = match work {
        "writes" => each(r#"{"op":"call","target":"step.write","args":{"n":"$n"}}"#),
        "reads" => each(read),
        "concurrent" => at_once.to_owned(),
        "state" => format!(r#"{orders} {STOP} {{"op":"return","value":"${{len(orders)}}"}}"#),
        "resume" => format!("{}\n{STOP}", each(read)),
        "compute" | "compute-without-job" => {
            format!(r#"{{"op":"let","name":"totals","value":{{}},"mut":true}} {}"#, each(keep))
        }
        _ => return None,
    };
    Some(format!("{{\"op\":\"use\",\"provider\":\"step\"}}\n{body}"))
}

fn main() -> Result<(), Box<dyn Error>> {
    let args = Vec::from_iter(std::env::args().skip(1));
    let [work, count, path] = &args[..] else { return Err("usage: job_speed WORK COUNT JOB".into()) };
    let limits = Limits { steps: None, memory: 1 << 31, ..Limits::default() };
    let engine = Engine::builder().provider(Instantly)?.limits(limits).timeout(None).build();
    let program = engine.load(Source::new("", program(work).ok_or("there is no such work")?))?;

    let (input, mut start) = (Json::parse(count)?, Instant::now());
    let mut job = (work != "compute-without-job").then(|| program.start_job(path, &input)).transpose()?;
    // What comes before a print is preparation.
    let restart = |_| start = Instant::now();
    let mut outcome = match &mut job {
        Some(job) => job.proceed(restart)?,
        None => program.run(&input, restart)?,
    };
    let mut times = json!({ "run": start.elapsed().as_secs_f64() });
    drop(job);
    if let Outcome::Suspended(_) = outcome {
        times["bytes"] = std::fs::metadata(path)?.len().into();
        let start = Instant::now();
        let mut job = engine.resume(path, Resume::default())?;
        times["load"] = start.elapsed().as_secs_f64().into();
        outcome = job.proceed(|_| {})?;
        times["resume"] = start.elapsed().as_secs_f64().into();
    }
    let Outcome::Completed(_) = outcome else { return Err(format!("{outcome:?}").into()) };
    println!("{times}");
    Ok(())
}
