//! The search with a free number of blocks.
//!
//! The modularity V-cycle obeys only a maximum size and fixed vertices. If its communities violate another constraint,
//! merging small blocks chooses a number of blocks, and a V-cycle for that number finishes the offspring. If the best
//! partition of the search is still infeasible, or its number of blocks is at a limit, full searches with given numbers
//! of blocks follow.

use rand::RngExt;

use super::config::FreeCountConfig;
use super::given_count;
use super::instance::SearchInstance;
use crate::initial::block_merging::{MergeCriteria, merge_smallest_blocks};
use crate::strategy::{GivenCountStrategy, ModularityStrategy};
use tightcut_linalg::dot;
use tightcut_model::clustering::Clustering;
use tightcut_model::partition::{Partition, Problem, SizeBounds, apply_fixed_vertices};
use tightcut_model::random::SeededRng;

/// Maximum number of cluster counts that are searched one by one, if k is free and no feasible partition was found.
pub const MAX_FALLBACK_COUNTS: usize = 12;

/// Recombines `parents`, or creates an initial individual if there are none.
pub(crate) fn create_offspring(
    instance: &SearchInstance<'_>,
    strategy: &ModularityStrategy,
    parents: &[&[u32]],
    rng: &mut SeededRng,
) -> Partition {
    let SearchInstance { problem, level, .. } = instance;
    let communities = strategy.cycle.run(level, &instance.cycle_context, parents, &mut instance.create_workspace(rng));
    let label_count = communities.cluster_count.max(*problem.cluster_count.range().start());
    let partition =
        problem.evaluate(apply_fixed_vertices(communities.labels.clone(), &level.fixed_blocks, label_count));
    if partition.is_feasible() {
        return partition;
    }

    let (mut blocks, criteria) = draw_merge_task(instance, &strategy.free_count, communities, parents, rng);
    blocks = merge_smallest_blocks(level, &problem.objective_function, &blocks, &criteria);
    let Some(subproblem) = problem.list_nearest_subproblems(blocks.cluster_count).next() else { return partition };
    let k = subproblem.k();
    if blocks.cluster_count > k {
        let criteria = MergeCriteria { block_counts: k..=k, ..criteria };
        blocks = merge_smallest_blocks(level, &problem.objective_function, &blocks, &criteria);
    }
    let subinstance = SearchInstance::new(&subproblem, instance.preset, instance.control);
    solve_subproblem(&subinstance, blocks, parents, rng).into_iter().fold(partition, Partition::min_by_quality)
}

/// Chooses the blocks that are merged, which are `communities` or those of the first parent, and when merging stops.
fn draw_merge_task(
    instance: &SearchInstance<'_>,
    config: &FreeCountConfig,
    communities: Clustering,
    parents: &[&[u32]],
    rng: &mut SeededRng,
) -> (Clustering, MergeCriteria) {
    let problem = instance.problem;
    let bounds = problem.constraints.balance.envelope().unwrap_or(SizeBounds::UNBOUNDED);
    let mut criteria = MergeCriteria {
        min_size: bounds.min,
        max_size: bounds.max,
        block_counts: problem.cluster_count.range(),
        requires_adjacency: instance.requires_connectivity(),
    };
    if let Some(parent) = parents.first()
        && rng.random_bool(config.parent_count_probability)
    {
        let blocks = Clustering::from_keys(parent.iter());
        let drawn_count = blocks.cluster_count - rng.random_range(0..=1);
        let block_count = drawn_count.clamp(*criteria.block_counts.start(), *criteria.block_counts.end());
        criteria.block_counts = block_count..=block_count;
        return (blocks, criteria);
    }
    if problem.user_constraints.size_limits.has_balance_constraint() {
        // Balanced blocks should have about the expected size of the community of a random vertex.
        let sizes = communities.sum_by_cluster(&instance.level.sizes);
        criteria.min_size = criteria.min_size.max(dot(&sizes, &sizes) / sizes.iter().sum::<f64>());
    }
    criteria.min_size *= rng.random_range(config.min_merged_size_fraction..config.max_merged_size_fraction).min(1.0);
    (communities, criteria)
}

/// Partitions for an `instance` with a given k: the repaired `blocks` if there are k of them, and their offspring with
/// those of `parents` that have k blocks.
fn solve_subproblem(
    instance: &SearchInstance<'_>,
    blocks: Clustering,
    parents: &[&[u32]],
    rng: &mut SeededRng,
) -> Vec<Partition> {
    let k = instance.problem.k();
    let strategy = GivenCountStrategy::new(instance);
    let mut partitions = Vec::new();
    if blocks.cluster_count == k {
        partitions.push(instance.repair(blocks.labels, &strategy.repair_refiners, rng));
        if instance.control.should_abort() {
            return partitions;
        }
    }
    let has_k_blocks = |labels: &&[u32]| labels.iter().max() == Some(&(k as u32 - 1));
    let repaired_labels = partitions.iter().map(|partition| &partition.labels[..]);
    let parents: Vec<&[u32]> = repaired_labels.chain(parents.iter().copied().filter(has_k_blocks)).collect();
    partitions.push(given_count::create_offspring(instance, &strategy, &parents, rng));
    partitions
}

/// Returns `best`, the result of the search with a free k, unless it is infeasible or its number of blocks is at an end
/// of the allowed range. A search with a given k does better in those cases, so `search_subproblem` then runs for the
/// nearest numbers of blocks, with `best` as its initial partition if that is feasible, until it finds a feasible one.
pub(crate) fn retry_with_given_counts(
    instance: &SearchInstance<'_>,
    best: Partition,
    search_subproblem: impl Fn(&Problem<'_>, Vec<Partition>) -> Partition,
) -> Partition {
    let problem = instance.problem;
    let block_count = best.cluster_count();
    let allowed_counts = problem.cluster_count.range();
    let is_trivial = !(2..problem.vertex_count()).contains(&block_count);
    let is_at_limit = !is_trivial && [*allowed_counts.start(), *allowed_counts.end()].contains(&block_count);
    if best.is_feasible() && !is_at_limit {
        return best;
    }
    let initial_partitions = if best.is_feasible() { vec![best.clone()] } else { Vec::new() };
    problem
        .list_nearest_subproblems(block_count)
        .take(MAX_FALLBACK_COUNTS)
        .take_while(|_| !instance.control.should_stop())
        .map(|subproblem| search_subproblem(&subproblem, initial_partitions.clone()))
        .find(Partition::is_feasible)
        .unwrap_or(best)
}
