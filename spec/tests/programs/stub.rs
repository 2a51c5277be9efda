//! The provider `stub`, whose calls say how they are to be answered.

use std::time::Duration;

use llmol::{Call, Effect, Failure, Json, Provider, Signature};

pub struct Stub;

#[derive(serde::Deserialize)]
struct Order {
    #[serde(default)]
    value: Json,
    ms: f64,
    fail: Option<String>,
}

impl Order {
    fn answer(self) -> Result<Json, Failure> {
        self.fail.map_or(Ok(self.value), |kind| Err(Failure::new(kind, "as ordered")))
    }
}

pub fn in_virtual_time(call: &llmol_vm::ForeignCall) -> (f64, Result<Json, Failure>) {
    let order: Order = call.args.decode().unwrap();
    (order.ms, order.answer())
}

impl Provider for Stub {
    fn namespace(&self) -> &str {
        "stub"
    }

    fn methods(&self) -> Vec<Signature> {
        let declare = |name, effect| {
            let declaration = format!("stub.{name}(value?: any, ms: number = 0, fail?: string) -> any");
            Signature::new(&declaration, "After ms, gives value or fails with the kind fail.").unwrap().effect(effect)
        };
        vec![declare("read", Effect::Read), declare("write", Effect::Write)]
    }

    async fn call(&self, call: &Call) -> Result<Json, Failure> {
        let order: Order = call.args()?;
        tokio::time::sleep(Duration::from_secs_f64(order.ms / 1000.0)).await;
        order.answer()
    }
}
