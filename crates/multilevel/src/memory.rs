//! Estimates of the memory that the search needs, and what a memory limit allows.

use tightcut_model::memory::MemoryBudget;
use tightcut_model::partition::Problem;
use tightcut_model::settings::Settings;

/// Minimum number of individuals that a search plans with, whatever the memory limit.
pub(crate) const MIN_POPULATION_SIZE: usize = 2;

/// The approximate bytes of one V-cycle: its levels and its partition.
fn estimate_cycle_bytes(problem: &Problem<'_>) -> f64 {
    (32 * problem.adjacency.nonzero_count() + 100 * problem.vertex_count() + 400 * problem.k()) as f64
}

/// The approximate bytes of a population with its offspring.
fn estimate_population_bytes(problem: &Problem<'_>, population_size: usize) -> f64 {
    (7 * (population_size + 4) * problem.vertex_count()) as f64
}

/// The approximate bytes of the smallest search: one V-cycle at a time, and a population of two.
pub fn estimate_min_bytes(problem: &Problem<'_>) -> f64 {
    estimate_cycle_bytes(problem) + estimate_population_bytes(problem, MIN_POPULATION_SIZE)
}

/// The bytes that a search may plan with. They are infinite unless `settings` have an explicit memory limit.
fn compute_available_bytes(problem: &Problem<'_>, settings: &Settings) -> f64 {
    let budget = MemoryBudget::new(settings.memory);
    if budget.has_limit() { budget.compute_planned_bytes(problem.estimate_bytes()) } else { f64::INFINITY }
}

/// The number of V-cycles that may run at the same time. It is at least 1.
pub(crate) fn compute_max_concurrency(problem: &Problem<'_>, settings: &Settings) -> usize {
    ((compute_available_bytes(problem, settings) / estimate_cycle_bytes(problem)) as usize).max(1)
}

/// The largest population size up to `requested_size` that fits into half of the available memory, but at least
/// [`MIN_POPULATION_SIZE`].
pub(crate) fn limit_population_size(problem: &Problem<'_>, settings: &Settings, requested_size: usize) -> usize {
    let available_bytes = compute_available_bytes(problem, settings);
    (MIN_POPULATION_SIZE..=requested_size)
        .rfind(|&size| 2.0 * estimate_population_bytes(problem, size) <= available_bytes)
        .unwrap_or(MIN_POPULATION_SIZE)
}
