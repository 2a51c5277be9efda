//! What only the library can do with a job. The tests of the command cover the rest.

use llmol::job::{JobError, JobStatus, Resume, Summary};
use llmol::{Engine, Json, Outcome};
use serde_json::json;

use crate::{load, value};

#[tokio::test]
async fn a_held_job_is_answered_in_place_and_is_busy_to_its_own_process() {
    let wait = json!({"op": "call", "target": "events.wait", "args": {"name": "n", "shape": "int"}, "bind": "n", "unwrap": true});
    let (engine, folder) = (Engine::default(), tempfile::tempdir().unwrap());
    let (program, path) = (load(&engine, &[wait, json!({"op": "return", "value": "$n"})]), folder.path().join("job"));
    let mut job = program.start_job(&path, &Json::null()).unwrap();
    job.suspend_handle().suspend();
    assert_eq!(job.proceed_async(drop).await.unwrap(), Outcome::Suspended(Vec::new()));
    let Outcome::Suspended(waits) = job.proceed_async(drop).await.unwrap() else { panic!("it waits") };

    assert!(matches!(engine.resume(&path, Resume::default()), Err(JobError::Busy)));
    assert!(matches!(job.answer(waits[0].id, json!("seven").into()), Err(JobError::Refused(_))));
    job.answer(waits[0].id, json!(7).into()).unwrap();
    assert_eq!(value(job.proceed_async(drop).await.unwrap()), 7);
    drop(job);
    assert_eq!(Summary::read(&path).unwrap().status, JobStatus::Completed);
}
