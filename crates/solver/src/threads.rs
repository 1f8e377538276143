//! The thread pool of a run.

use tightcut_model::error::{Error, Result};
use tightcut_model::message;
use tightcut_model::message::Parameter;

/// Maximum number of threads in a new pool.
const MAX_THREAD_COUNT: usize = 1024;

/// Runs `work` on a pool with the given number of `threads`, or on rayon's current pool if that is `None`.
///
/// # Errors
///
/// [`Error::Invalid`] if `threads` is not in [1, 1024] or the threads cannot be started, and any error of `work`.
pub fn with_threads<T: Send>(threads: Option<usize>, work: impl FnOnce() -> Result<T> + Send) -> Result<T> {
    let Some(thread_count) = threads.filter(|&count| count != rayon::current_num_threads()) else {
        // On a worker of the pool, each parallel step starts without first waking another thread.
        return rayon::scope(|_| work());
    };
    if !(1..=MAX_THREAD_COUNT).contains(&thread_count) {
        let expected = format_args!("an integer in [1, {MAX_THREAD_COUNT}]");
        return Err(Error::invalid_parameter(Parameter::Threads, thread_count, expected));
    }
    let pool = rayon::ThreadPoolBuilder::new()
        .num_threads(thread_count)
        .build()
        .map_err(|error| Error::Invalid(message!("cannot start {thread_count} threads: {error}")))?;
    pool.install(work)
}
