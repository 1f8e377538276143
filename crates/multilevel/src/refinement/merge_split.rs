//! Merge-split refinement, which makes a change that no sequence of single vertex moves reaches.
//!
//! Each of a fixed number of attempts merges a random block into a neighbor, grows a new block from a random vertex,
//! and runs localized FM. The result is kept if its fitness is better. It ignores fixed vertices and connectivity.

use rand::RngExt;

use super::fm::{LocalizedFmConfig, LocalizedFmRefiner};
use crate::partitioned_graph::PartitionedGraph;
use crate::queue::VertexQueue;
use crate::workspace::Workspace;
use tightcut_model::clustering::rating_map::DenseRatingMap;

/// A new block grows to at most this multiple of its best vertex count so far, plus [`EXTRA_GROWTH_VERTICES`].
const MAX_GROWTH_FACTOR: usize = 4;
/// Number of vertices by which a new block may exceed that multiple.
const EXTRA_GROWTH_VERTICES: usize = 30;

#[derive(Clone, Copy)]
pub(crate) struct MergeSplitConfig {
    /// Number of rounds. Each round makes one attempt for each block, within the following limits.
    pub(crate) round_count: usize,
    /// Minimum number of attempts in a round, unless `max_round_arcs` allows fewer.
    pub(crate) min_round_attempts: usize,
    /// Maximum number of attempts in a round.
    pub(crate) max_round_attempts: usize,
    /// Maximum product of the attempts in a round and the arcs of the level. It limits the work on dense levels.
    pub(crate) max_round_arcs: usize,
    /// The local search after each attempt.
    pub(crate) localized_fm: LocalizedFmConfig,
}

/// It runs only on the best partition of the coarsest level, so it is not in the list of a strategy's refiners.
pub(crate) struct MergeSplitRefiner {
    /// The number of attempts, and their local search.
    pub(crate) config: MergeSplitConfig,
}

impl MergeSplitRefiner {
    pub(crate) fn refine(&self, partition: &mut PartitionedGraph<'_>, workspace: &mut Workspace<'_>) {
        let config = &self.config;
        let level = partition.level;
        let k = partition.context.k();
        let localized_fm = LocalizedFmRefiner { config: config.localized_fm };
        let mut queue = VertexQueue::new(level.vertex_count());
        let mut rating_map = DenseRatingMap::new(k);
        let round_attempts = k
            .clamp(config.min_round_attempts, config.max_round_attempts)
            .min(config.max_round_arcs / (level.arc_count() + 1));
        for _ in 0..config.round_count * round_attempts {
            if workspace.control.should_abort() {
                break;
            }
            let mut candidate = partition.clone();
            let seed = workspace.rng.random_range(0..level.vertex_count());
            let block = workspace.rng.random_range(0..k);
            let Some(merged_vertices) = merge_block(&mut candidate, block, &mut rating_map) else { continue };
            workspace.boundary = merged_vertices;
            workspace.boundary.extend(grow_block(&mut candidate, block, seed, &mut queue));
            if candidate.blocks[block].vertex_count > 0 {
                localized_fm.run_rounds(&mut candidate, workspace);
                if candidate.compute_fitness() < partition.compute_fitness() {
                    *partition = candidate;
                }
            }
        }
    }
}

/// Moves all vertices of `block` to the adjacent block whose term increases least, and returns them. Returns `None` if
/// there is no adjacent block.
fn merge_block(
    partition: &mut PartitionedGraph<'_>,
    block: usize,
    rating_map: &mut DenseRatingMap,
) -> Option<Vec<u32>> {
    let level = partition.level;
    let members: Vec<u32> =
        (0..level.vertex_count() as u32).filter(|&v| partition.block(v as usize) == block).collect();
    for &v in &members {
        rating_map.add_row(&level.adjacency, v as usize, |u| partition.labels[u]);
    }
    let stats = partition.blocks[block];
    let mut best_target = None;
    let mut min_increase = f64::INFINITY;
    rating_map.drain(|target, weight| {
        let target_stats = partition.blocks[target];
        let merged_cut = stats.cut + target_stats.cut - 2.0 * weight;
        let merged_term =
            partition.context.objective_function.evaluate_term(merged_cut, stats.mass + target_stats.mass);
        let increase = merged_term - target_stats.term;
        if target != block && (best_target.is_none() || increase < min_increase) {
            best_target = Some(target);
            min_increase = increase;
        }
    });
    let target = best_target?;
    for &v in &members {
        partition.move_vertex(v as usize, target);
    }
    Some(members)
}

/// Grows the empty `block` from `seed`, over at most two thirds of the vertices of the seed's block. It keeps the
/// prefix of the moves with the lowest objective, and returns the vertices of that prefix.
fn grow_block(partition: &mut PartitionedGraph<'_>, block: usize, seed: usize, queue: &mut VertexQueue) -> Vec<u32> {
    let level = partition.level;
    let source = partition.block(seed);
    let max_vertex_count = 2 * partition.blocks[source].vertex_count / 3;
    let mut members = Vec::new();
    let mut best_objective = f64::INFINITY;
    let mut best_vertex_count = 0;
    queue.clear();
    queue.push(seed, 0.0);
    while let Some(v) = queue.pop()
        && members.len() < max_vertex_count.min(MAX_GROWTH_FACTOR * best_vertex_count + EXTRA_GROWTH_VERTICES)
    {
        partition.move_vertex(v, block);
        members.push(v as u32);
        let objective = partition.compute_pair_fitness([source, block]).objective;
        if objective < best_objective {
            best_objective = objective;
            best_vertex_count = members.len();
        }
        for u in level.iter_neighbors(v).filter(|&u| partition.block(u) == source) {
            queue.push(u, partition.external_degrees[u] / level.degrees[u]);
        }
    }
    for v in members.drain(best_vertex_count..) {
        partition.move_vertex(v as usize, source);
    }
    members
}
