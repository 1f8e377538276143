//! The thread pool of one call.

use crate::error::{CallError, Result, catch_panic};

/// Number of arcs of the graph that justify one thread.
const ARCS_PER_THREAD: usize = 10_000;
/// Number of threads that any graph justifies.
const BASE_THREAD_COUNT: usize = 2;

/// Runs `work` on a new pool of at most `thread_limit` threads, where 0 means one for each core.
///
/// All threads have been joined when this returns, so the caller may fork.
pub(crate) fn run_on_new_pool<T: Send>(
    thread_limit: usize,
    arc_count: usize,
    work: impl FnOnce() -> Result<T> + Send,
) -> Result<T> {
    let max_threads =
        if thread_limit == 0 { std::thread::available_parallelism().map_or(1, Into::into) } else { thread_limit };
    let thread_count = max_threads.min((arc_count / ARCS_PER_THREAD).max(BASE_THREAD_COUNT));
    let mut handles = Vec::new();
    let pool = rayon::ThreadPoolBuilder::new()
        .num_threads(thread_count)
        .spawn_handler(|worker| {
            handles.push(std::thread::Builder::new().spawn(|| worker.run())?);
            Ok(())
        })
        .build();
    // The workers exit when the pool is dropped, which happens at the end of its match arm.
    let result = match pool {
        Ok(pool) => catch_panic(|| pool.install(work)),
        Err(error) => Err(CallError::out_of_memory(format!("cannot start threads: {error}"))),
    };
    for handle in handles {
        let _ = handle.join();
    }
    result
}
