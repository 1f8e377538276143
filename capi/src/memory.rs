//! Keeps a call within the memory that the process can allocate, for example under `RLIMIT_AS` or strict overcommit.
//!
//! A failed allocation aborts a Rust process. A call therefore first reserves its maximum possible usage, without
//! touching the pages. If that fails, it runs under a memory limit that can be reserved, or returns an error code.
//!
//! An *element* is one arc or one vertex weight.

use crate::error::{CallError, Result};

/// Bytes for each element while the graph is built.
const BUILD_BYTES_PER_ELEMENT: usize = 64;
/// Maximum bytes of allocator overhead. The allocator maps large segments, so it may double a smaller request.
const MAX_OVERHEAD_BYTES: usize = 64 << 20;
/// Upper estimate of the bytes for each element that a search uses on each thread.
const SEARCH_BYTES_PER_ELEMENT: usize = 200;
/// Upper estimate of the bytes for each element that the bounds use.
const BOUND_BYTES_PER_ELEMENT: usize = 8000;
/// Maximum bytes that the bounds use without a memory limit.
const MAX_BOUND_BYTES: u64 = 8 << 30;

/// Whether `bytes` and the allocator's overhead can be reserved.
fn can_reserve(bytes: usize) -> bool {
    let mut buffer = Vec::<u8>::new();
    let result = buffer.try_reserve_exact(bytes.saturating_add(bytes.min(MAX_OVERHEAD_BYTES)));
    // This keeps the optimizer from removing the allocation.
    std::hint::black_box(&buffer);
    result.is_ok()
}

/// Returns an error if a graph with `element_count` elements does not fit in memory.
pub(crate) fn require_graph_memory(element_count: usize) -> Result<()> {
    let bytes = BUILD_BYTES_PER_ELEMENT.saturating_mul(element_count);
    if can_reserve(bytes) {
        return Ok(());
    }
    let mebibytes = bytes.div_ceil(1 << 20);
    Err(CallError::out_of_memory(format!("cannot allocate the {mebibytes} MiB that the graph needs")))
}

/// The memory limit in bytes for a run on the current thread pool, or 0 if it needs none.
pub(crate) fn find_memory_limit(element_count: usize, needs_eigenvectors: bool) -> u64 {
    let search_bytes = (SEARCH_BYTES_PER_ELEMENT * rayon::current_num_threads()).saturating_mul(element_count);
    let max_bound_bytes = if needs_eigenvectors { usize::try_from(MAX_BOUND_BYTES).unwrap_or(usize::MAX) } else { 0 };
    let bound_bytes = BOUND_BYTES_PER_ELEMENT.saturating_mul(element_count).min(max_bound_bytes);
    let max_bytes = search_bytes.max(bound_bytes);
    if can_reserve(max_bytes) {
        return 0;
    }
    // Each attempt is 20% smaller. If none succeeds, a limit of 1 byte makes the solver return a memory error.
    let mut smaller_limits =
        std::iter::successors(Some(max_bytes / 5 * 4), |&bytes| Some(bytes / 5 * 4)).take_while(|&bytes| bytes > 0);
    smaller_limits.find(|&bytes| can_reserve(bytes)).unwrap_or(1) as u64
}
