//! The tokio runtime behind blocking runs.

use std::future::pending;
use std::sync::atomic::{AtomicUsize, Ordering};
use std::sync::{LazyLock, Once, mpsc};
use std::thread;
use std::time::Duration;

use tokio::runtime::{self, Runtime};

/// Serves every blocking run of the process, so that what a provider keeps between runs, such as a pool of
/// connections, stays usable. Whichever thread enters it first drives its sockets and timers for all.
pub(crate) static RUNTIME: LazyLock<Runtime> = LazyLock::new(|| {
    runtime::Builder::new_current_thread().enable_all().build().expect("the system refused tokio its event queue")
});

/// Needs no further thread as long as one run at a time waits here.
pub(super) fn block_on<T>(work: impl Future<Output = T>) -> T {
    static INSIDE: AtomicUsize = AtomicUsize::new(0);
    struct Leave;
    impl Drop for Leave {
        fn drop(&mut self) {
            INSIDE.fetch_sub(1, Ordering::Relaxed);
        }
    }
    let _leave = Leave;
    if INSIDE.fetch_add(1, Ordering::Relaxed) > 0 {
        start_driver();
    }
    RUNTIME.block_on(work)
}

/// Gives the runtime a thread of its own, so that a run which computes or blocks holds up no other. The receiver
/// disconnects once that thread has taken over.
pub(crate) fn start_driver() -> mpsc::Receiver<()> {
    static STARTED: Once = Once::new();
    let (taking_over, has_taken_over) = mpsc::channel();
    STARTED.call_once(|| {
        let drive = async {
            // A spawned task runs on whichever thread drives the runtime.
            while tokio::spawn(async { thread::current().id() }).await.ok() != Some(thread::current().id()) {
                tokio::time::sleep(Duration::from_millis(1)).await;
            }
            drop(taking_over);
            pending::<()>().await;
        };
        thread::spawn(|| RUNTIME.block_on(drive));
    });
    has_taken_over
}
