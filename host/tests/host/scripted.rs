//! A provider that does on each attempt what the program's `plan` says, and keeps a record.

use std::sync::{Arc, Mutex};
use std::time::Duration;

use llmol::{Call, Effect, Engine, Failure, Json, Provider, Signature, WriteKey};
use serde::Deserialize;
use serde_json::json;

#[derive(Clone, Default)]
pub struct Scripted(Arc<Mutex<Vec<Attempt>>>);

#[derive(Clone, Debug)]
pub struct Attempt {
    pub key: WriteKey,
    /// It ran to its end, and was not dropped on the way.
    pub finished: bool,
    plan: Vec<String>,
}

impl Scripted {
    pub fn engine(&self) -> Engine {
        Engine::builder().provider(self.clone()).unwrap().build()
    }

    pub fn attempts(&self) -> Vec<Attempt> {
        self.0.lock().unwrap().clone()
    }
}

impl Provider for Scripted {
    fn namespace(&self) -> &str {
        "shop"
    }

    fn methods(&self) -> Vec<Signature> {
        let method = |name| {
            Signature::new(&format!("shop.{name}(plan: array<string>, echo?: any) -> any"), "Follows the plan.")
                .unwrap()
        };
        vec![method("read").effect(Effect::Read), method("write")]
    }

    async fn call(&self, call: &Call) -> Result<Json, Failure> {
        #[derive(Deserialize)]
        struct Args {
            plan: Vec<String>,
            #[serde(default)]
            echo: Json,
        }
        let Args { plan, echo } = call.args()?;
        let (index, step) = {
            let mut attempts = self.0.lock().unwrap();
            let step = plan[attempts.iter().filter(|earlier| earlier.plan == plan).count() % plan.len()].clone();
            attempts.push(Attempt { key: call.key(), finished: false, plan });
            (attempts.len() - 1, step)
        };
        if step.starts_with("unsent ") {
            call.mark_unsent();
        }
        let reply = match step.trim_start_matches("unsent ") {
            "ok" => Ok(echo),
            "slow" => {
                tokio::time::sleep(Duration::from_millis(40)).await;
                Ok(echo)
            }
            "hang" => std::future::pending().await,
            "panic" => panic!("out of {}", call.method()),
            "network" => Err(Failure::new("NetworkError", "the line went dead")),
            "infinite" => Ok(Json::parse("1e999").unwrap()),
            status => {
                Err(Failure::new("HttpError", status).with_data(json!({"status": status.parse::<u16>().unwrap()})))
            }
        };
        self.0.lock().unwrap()[index].finished = true;
        reply
    }
}
