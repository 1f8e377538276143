//! The resource budget: how many eigenvectors fit the limits on work, time and memory.
//!
//! An embedding has one column for each eigenvector. With n vertices and w columns, one iteration of the eigensolver
//! costs w²·(n + 100·w) units of work, and its memory is proportional to n·w.

use tightcut_linalg::multivector::LANES;
use tightcut_model::control::Control;
use tightcut_model::error::{Error, Result};
use tightcut_model::memory::MemoryBudget;
use tightcut_model::message;
use tightcut_model::message::Parameter;
use tightcut_model::partition::Problem;
use tightcut_model::settings::{Bound, Method, Settings};

/// Number of columns that every limit allows, except an explicit memory limit.
const MIN_COLUMN_COUNT: usize = 8;
/// Maximum number of columns of an embedding, if the full subspace exceeds the budget.
const MAX_PARTIAL_COLUMN_COUNT: usize = 64;
/// The eigensolver adds one guard vector for every this number of columns.
const COLUMNS_PER_GUARD_VECTOR: usize = 16;

/// Typical bytes for each entry of the eigenvectors, including the eigensolver's workspace.
const TYPICAL_BYTES_PER_ENTRY: f64 = 48.0;
/// Maximum bytes for each entry of the eigenvectors, reached when a proof is retried in double precision.
const MAX_BYTES_PER_ENTRY: f64 = 120.0;
/// Bytes of the operator and its preconditioner, for each arc and each vertex.
const OPERATOR_BYTES_PER_ELEMENT: f64 = 115.0;
/// Bytes of a proof's random test vectors, for each vertex.
const PROOF_BYTES_PER_VERTEX: f64 = 600.0;

/// The factor on w³ in the work of one iteration, which accounts for the dense Rayleigh–Ritz problem.
const DENSE_WORK_FACTOR: f64 = 100.0;
/// Work of one iteration that each second of the time limit allows. It assumes several iterations on a small machine.
const WORK_PER_SECOND: f64 = 3e8;
/// Seconds to set up the eigensolver or a proof, for each arc and each vertex.
const SETUP_SECONDS_PER_ELEMENT: f64 = 4e-7;

/// The number of eigenvectors that a run needs, and the number that it may compute.
#[derive(Clone, Copy)]
pub(crate) struct ResourceBudget {
    /// Number of columns of the full subspace: k + `extra_vectors`, and at most the number of vertices.
    pub(crate) subspace_columns: usize,
    /// Maximum number of columns that the run computes.
    pub(crate) max_columns: usize,
}

impl ResourceBudget {
    /// Returns [`Error::Memory`] if the search does not fit the memory limit, or if no eigenvector does and `settings`
    /// require an embedding.
    pub(crate) fn new(problem: &Problem<'_>, settings: &Settings, control: &Control<'_>) -> Result<Self> {
        require_search_memory(problem, settings.memory)?;
        let is_spectral_method = !matches!(settings.method, Method::Auto | Method::Multilevel | Method::Tv);
        let max_columns = if is_spectral_method {
            compute_explicit_column_limit(problem, settings, control)
        } else {
            compute_optional_column_limit(problem, settings, control)
        };
        let requires_embedding = is_spectral_method || settings.method == Method::Tv || settings.keep_embedding;
        if max_columns == 0 && requires_embedding {
            return Err(Error::Memory(message!(
                "the eigenvectors need more memory than is allowed; raise {}",
                Parameter::Memory
            )));
        }
        let subspace_columns = problem.k().saturating_add(settings.extra_vectors).min(problem.vertex_count());
        Ok(Self { subspace_columns, max_columns })
    }

    /// Whether the full subspace is within the budget.
    pub(crate) fn allows_full_subspace(self) -> bool {
        self.subspace_columns <= self.max_columns
    }

    /// The number of columns to request from the eigensolver.
    pub(crate) fn embedding_columns(self) -> usize {
        if self.allows_full_subspace() { self.subspace_columns } else { self.max_columns.min(MAX_PARTIAL_COLUMN_COUNT) }
    }
}

/// Returns [`Error::Memory`] if the smallest search on `problem` exceeds `memory_limit`, in bytes. 0 means no limit.
pub(crate) fn require_search_memory(problem: &Problem<'_>, memory_limit: u64) -> Result<()> {
    let search_bytes = tightcut_multilevel::estimate_min_bytes(problem);
    MemoryBudget::new(memory_limit).check_planned_bytes("the search", problem.estimate_bytes(), search_bytes)
}

/// Whether the remaining time covers the setup of the eigensolver or of a proof, which cannot be interrupted.
pub(crate) fn has_time_for_setup(problem: &Problem<'_>, control: &Control<'_>) -> bool {
    let setup_seconds = SETUP_SECONDS_PER_ELEMENT * count_elements(problem);
    control.remaining_time().is_none_or(|remaining| remaining.as_secs_f64() > setup_seconds)
}

/// The number of arcs plus the number of vertices.
fn count_elements(problem: &Problem<'_>) -> f64 {
    (problem.adjacency.nonzero_count() + problem.vertex_count()) as f64
}

/// The maximum number of columns that fit in memory. It is 0 only under an explicit memory limit.
pub(crate) fn compute_memory_column_limit(problem: &Problem<'_>, settings: &Settings) -> usize {
    let memory = MemoryBudget::new(settings.memory);
    let n = problem.vertex_count() as f64;
    if !memory.has_limit() {
        return ((memory.compute_planned_bytes(0.0) / (TYPICAL_BYTES_PER_ENTRY * n)) as usize).max(MIN_COLUMN_COUNT);
    }
    let operator_bytes = OPERATOR_BYTES_PER_ELEMENT * count_elements(problem);
    let proof_bytes = if settings.bound == Bound::None { 0.0 } else { PROOF_BYTES_PER_VERTEX * n };
    let free_bytes = memory.subtract(problem.estimate_bytes() + operator_bytes + proof_bytes);
    // A multivector is padded to a multiple of `LANES` columns.
    let padded_columns = (free_bytes as f64 / (MAX_BYTES_PER_ENTRY * n)) as usize / LANES * LANES;
    padded_columns - padded_columns / COLUMNS_PER_GUARD_VECTOR
}

/// The maximum number of columns for the remaining time, given that an iteration cannot be interrupted.
pub fn compute_time_column_limit(vertex_count: usize, control: &Control<'_>) -> usize {
    let Some(remaining) = control.remaining_time() else {
        return usize::MAX;
    };
    let work = WORK_PER_SECOND * remaining.as_secs_f64();
    let max_columns = (work / vertex_count as f64).sqrt().min((work / DENSE_WORK_FACTOR).cbrt());
    (max_columns as usize).max(MIN_COLUMN_COUNT)
}

/// The maximum number of columns under the user's explicit limits on memory and time.
fn compute_explicit_column_limit(problem: &Problem<'_>, settings: &Settings, control: &Control<'_>) -> usize {
    let limit_by_time = compute_time_column_limit(problem.vertex_count(), control);
    if MemoryBudget::new(settings.memory).has_limit() {
        limit_by_time.min(compute_memory_column_limit(problem, settings))
    } else {
        limit_by_time
    }
}

/// The maximum number of columns where eigenvectors are optional: within memory, time and the effort's limit on work.
pub fn compute_optional_column_limit(problem: &Problem<'_>, settings: &Settings, control: &Control<'_>) -> usize {
    let max_work = tightcut_spectral::Preset::for_effort(settings.effort).max_embedding_work;
    let limit_by_work = (max_work / problem.vertex_count() as f64).sqrt() as usize;
    limit_by_work
        .max(MIN_COLUMN_COUNT)
        .min(compute_memory_column_limit(problem, settings))
        .min(compute_time_column_limit(problem.vertex_count(), control))
}
