//! The entry points that partition a problem.

use crate::context::PartitionContext;
use crate::exact::solve_exactly;
use crate::initial::lpt::assign_lpt;
use crate::level::Level;
use crate::memetic::budget::SearchBudget;
use crate::memetic::free_count::retry_with_given_counts;
use crate::memetic::instance::SearchInstance;
use crate::memetic::population::{MemeticSearch, SearchResult};
use crate::preset::{DEFAULT_PRESET, Preset};
use crate::repair::labels::renumber_blocks_by_size;
use crate::strategy::{Regime, Strategy, list_constraint_refiners};
use tightcut_model::control::Control;
use tightcut_model::graph::components::find_components;
use tightcut_model::partition::{Partition, Problem, apply_fixed_vertices};
use tightcut_model::random::create_rng;
use tightcut_model::settings::Settings;

/// The id of the random stream of a full search.
const SEARCH_STREAM_ID: u64 = 0x5ea7;
/// The id of the random stream of [`recombine_partitions`].
const RECOMBINATION_STREAM_ID: u64 = 0x5ea8;
/// The id of the random stream of [`enforce_constraints`].
const REPAIR_STREAM_ID: u64 = 0xc0f0;

/// Whether k is given and the size limits, not the objective, determine the sizes of the clusters.
pub fn is_balance_dominated(problem: &Problem<'_>, settings: &Settings) -> bool {
    let instance = SearchInstance::new(problem, Preset::for_effort(settings.effort), Control::default());
    !problem.objective_function.is_k_free && Regime::from_instance(&instance) == Regime::Kway
}

/// Returns the best partition that the multilevel memetic search finds. It is never worse than the best of the initial
/// partitions in `starts`, which may be empty.
///
/// The result may be infeasible: see [`Partition::is_feasible`].
pub fn search(problem: &Problem<'_>, starts: Vec<Partition>, settings: &Settings, control: &Control<'_>) -> Partition {
    run_memetic_search(problem, starts, false, settings, control).best
}

/// As [`search`], and also reports whether the initial population disagreed. With `is_second_search`, which marks the
/// search after size limits were added to a run, the population may be smaller.
pub fn run_memetic_search(
    problem: &Problem<'_>,
    initial_partitions: Vec<Partition>,
    is_second_search: bool,
    settings: &Settings,
    control: &Control<'_>,
) -> SearchResult {
    if !settings.skip_exact_methods
        && let Some(optimum) = solve_exactly(problem)
    {
        // The exact solver rounds its sums differently, so an initial partition may have a lower value.
        let best = initial_partitions.into_iter().fold(optimum, Partition::min_by_quality);
        return SearchResult { best, has_low_consensus: false };
    }
    let memetic_search = MemeticSearch::new(problem, settings, *control);
    let MemeticSearch { instance, strategy, .. } = &memetic_search;
    let budget =
        SearchBudget::for_search(problem, settings, strategy.population(), &instance.preset.memetic, is_second_search);
    let mut result = memetic_search.run(initial_partitions, budget, &mut create_rng(settings.seed, SEARCH_STREAM_ID));
    if let Strategy::Modularity(_) = strategy {
        result.best = retry_with_given_counts(instance, result.best, |subproblem, initial_partitions| {
            search(subproblem, initial_partitions, settings, control)
        });
    }
    result
}

/// Recombines `partitions` for a few generations, and returns the best result. Only a small graph gets new individuals.
pub fn recombine_partitions(
    problem: &Problem<'_>,
    partitions: Vec<Partition>,
    settings: &Settings,
    control: &Control<'_>,
) -> Partition {
    let memetic_search = MemeticSearch::new(problem, settings, *control);
    let MemeticSearch { instance, strategy, .. } = &memetic_search;
    let budget = SearchBudget::for_recombination(problem, strategy.population(), &instance.preset.memetic);
    memetic_search.run(partitions, budget, &mut create_rng(settings.seed, RECOMBINATION_STREAM_ID)).best
}

/// Enforces the constraints on `partition` with as few moves as it can, ignoring the deadline of `control`. A feasible
/// partition is returned unchanged.
pub fn enforce_constraints(problem: &Problem<'_>, partition: Partition, seed: u64, control: &Control<'_>) -> Partition {
    if partition.is_feasible() {
        return partition;
    }
    let instance = SearchInstance::new(problem, &DEFAULT_PRESET, control.without_deadline());
    let refiners = list_constraint_refiners(&instance);
    let mut rng = create_rng(seed, REPAIR_STREAM_ID);
    let repaired = instance.repair(partition.labels, &refiners, &mut rng);
    instance.repack(repaired, &refiners, &mut rng)
}

/// The only partition into one cluster or into singletons, numbered so that larger clusters have higher size limits.
/// Returns `None` for any other k, and for singletons with several vertex weights if that numbering is infeasible.
pub fn solve_trivial_count(problem: &Problem<'_>) -> Option<Partition> {
    let n = problem.vertex_count();
    let k = problem.k();
    if k != 1 && k != n {
        return None;
    }
    let labels = (0..n).map(|v| (v % k) as u32).collect();
    let context = PartitionContext::new(problem.objective_function, problem.constraints.balance.clone());
    let partition = problem.evaluate(renumber_blocks_by_size(&Level::from_problem(problem), &context, labels));
    // With several balance constraints, another numbering may be feasible.
    (partition.is_feasible() || k == 1 || problem.extra_sizes.is_empty()).then_some(partition)
}

/// Assigns entire connected components to the clusters by the LPT rule. Returns that partition if it is feasible and
/// its objective is 0.
pub fn group_components(problem: &Problem<'_>) -> Option<Partition> {
    let k = problem.k();
    let components = find_components(&problem.adjacency, |_, _| true);
    if components.cluster_count < k {
        return None;
    }
    let labels = components.prolong(&assign_lpt(&components.sum_by_cluster(&problem.sizes), k));
    let partition = problem.evaluate(apply_fixed_vertices(labels, &problem.constraints.fixed_vertices, k));
    (partition.is_feasible() && partition.value == 0.0).then_some(partition)
}
