//! Runs independent tasks in parallel, with a limit on how many run at the same time.

use rayon::prelude::*;
use tracing::Span;

/// The results of `run_task` for the indices below `task_count`, in order. The indices are divided into at most
/// `max_concurrency` sequential chunks. Each task runs inside the caller's tracing span.
pub(crate) fn run_tasks<T: Send>(
    task_count: usize,
    max_concurrency: usize,
    run_task: impl Fn(usize) -> T + Sync,
) -> Vec<T> {
    let parent_span = Span::current();
    (0..task_count)
        .into_par_iter()
        .with_max_len(1)
        .with_min_len(task_count.div_ceil(max_concurrency))
        .map(|index| parent_span.in_scope(|| run_task(index)))
        .collect()
}
