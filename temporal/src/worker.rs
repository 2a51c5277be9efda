//! The process that carries runs out.

use std::time::Duration;

use llmol::Engine;
use temporalio_common::worker::WorkerDeploymentOptions;
use temporalio_sdk::{Runtime, Worker, WorkerOptions};

use crate::activities::Activities;
use crate::keeper::Keeper;
use crate::workflow::ProgramRun;
use crate::{Cluster, Error};

/// Serves the cluster's queue with this engine's providers, grants, limits and approval rules, on this thread.
///
/// A worker that is silent for `lost_after` counts as lost, and others take over its runs. `connected` gets a function
/// that ends the worker, once the calls that it is making have ended.
pub fn serve(
    engine: Engine,
    cluster: &Cluster,
    lost_after: Duration,
    connected: impl FnOnce(Box<dyn Fn() + Send>),
) -> Result<(), Error> {
    tokio::runtime::Builder::new_multi_thread().enable_all().build().map_err(Error::cluster)?.block_on(async {
        let runtime = Runtime::from_current_tokio(Default::default()).map_err(Error::cluster)?;
        let options = WorkerOptions::new(&cluster.queue)
            .deployment_options(WorkerDeploymentOptions::from_build_id(format!("llmol-{}", env!("CARGO_PKG_VERSION"))))
            .sticky_queue_schedule_to_start_timeout(lost_after)
            .max_heartbeat_throttle_interval(lost_after / 4)
            .register_activities(Activities { engine, lost_after })
            .register_workflow::<ProgramRun>()
            .and_then(|options| options.register_workflow::<Keeper>())
            .map_err(Error::cluster)?;
        let mut worker = Worker::new(&runtime, cluster.connect().await?, options.build()).map_err(Error::cluster)?;
        let (shut_down, tokio) = (worker.shutdown_handle(), tokio::runtime::Handle::current());
        connected(Box::new(move || {
            let _inside = tokio.enter();
            shut_down();
        }));
        worker.run().await.map_err(Error::cluster)
    })
}
