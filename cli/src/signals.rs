//! The signals that suspend a job.

use signal_hook::consts::{SIGINT, SIGTERM, SIGXFSZ};
pub use signal_hook::iterator::Signals;

use crate::problem::Fault;

/// SIGXFSZ is caught so that a limit on file size is a write that fails.
pub fn catch_signals() -> Result<Signals, Fault> {
    Signals::new([SIGINT, SIGTERM, SIGXFSZ]).map_err(|why| Fault::internal(&format!("cannot catch signals: {why}")))
}

/// The first signal suspends the job. A second ends the process at once, which a job outlives too.
pub fn suspend_on(mut signals: Signals, suspend: impl Fn() + Send + 'static) {
    std::thread::spawn(move || {
        let mut requests = signals.forever().filter(|&signal| signal != SIGXFSZ);
        requests.next().inspect(|_| suspend());
        requests.next().map(signal_hook::low_level::emulate_default_handler)
    });
}
