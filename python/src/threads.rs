//! Execution of library calls without the GIL, with cancellation by Ctrl-C.

use std::fmt::Display;
use std::panic::{AssertUnwindSafe, catch_unwind};
use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering};
use std::sync::mpsc::{self, RecvTimeoutError};
use std::time::{Duration, Instant};

use pyo3::exceptions::PyRuntimeError;
use pyo3::prelude::*;
use tightcut::{Observer, describe_panic};

use crate::error::to_python_error;

/// The thread count that selects one thread for each core.
pub(crate) const ALL_CORES: usize = 0;

/// Duration of a task above which its freed pages are returned to the operating system. They would otherwise count
/// toward the peak memory of the next call.
const PAGE_RELEASE_THRESHOLD: Duration = Duration::from_millis(200);

/// Time between two checks for pending Python signals.
const SIGNAL_POLL_INTERVAL: Duration = Duration::from_millis(50);

/// An observer through which the calling thread cancels a task.
#[derive(Default)]
struct CancellationToken {
    is_cancelled: AtomicBool,
}

impl CancellationToken {
    fn cancel(&self) {
        self.is_cancelled.store(true, Ordering::Relaxed);
    }
}

impl Observer for CancellationToken {
    fn cancelled(&self) -> bool {
        self.is_cancelled.load(Ordering::Relaxed)
    }
}

/// Runs `task` in a pool of `thread_count` threads, while the calling thread polls for Python signals.
///
/// If a signal handler raises an exception, this function cancels the task and returns without waiting for it to stop.
/// Each call creates a new pool, because a shared pool would deadlock in a forked process.
pub(crate) fn run_without_gil<T: Send + 'static>(
    py: Python<'_>,
    thread_count: usize,
    task: impl FnOnce(&dyn Observer) -> tightcut::Result<T> + Send + 'static,
) -> PyResult<T> {
    let pool = rayon::ThreadPoolBuilder::new().num_threads(thread_count).build().map_err(create_thread_pool_error)?;
    let cancellation_token = Arc::new(CancellationToken::default());
    let observer = Arc::clone(&cancellation_token);
    let (sender, receiver) = mpsc::channel();
    pool.spawn(move || {
        let start_time = Instant::now();
        let result = catch_unwind(AssertUnwindSafe(|| task(&*observer))).map_err(|payload| describe_panic(&*payload));
        if start_time.elapsed() > PAGE_RELEASE_THRESHOLD {
            mimalloc::collect(true);
        }
        // After a cancellation there is no receiver, and the result is discarded.
        drop(sender.send(result));
    });
    py.detach(move || {
        loop {
            match receiver.recv_timeout(SIGNAL_POLL_INTERVAL) {
                Ok(Ok(result)) => return result.map_err(to_python_error),
                Ok(Err(panic_message)) => return Err(PyRuntimeError::new_err(panic_message)),
                Err(RecvTimeoutError::Timeout) => {
                    if let Err(exception) = Python::attach(|py| py.check_signals()) {
                        cancellation_token.cancel();
                        return Err(exception);
                    }
                }
                Err(error @ RecvTimeoutError::Disconnected) => return Err(create_thread_pool_error(error)),
            }
        }
    })
}

fn create_thread_pool_error(error: impl Display) -> PyErr {
    PyRuntimeError::new_err(format!("tightcut's thread pool failed: {error}"))
}
