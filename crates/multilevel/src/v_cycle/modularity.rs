//! The V-cycle for modularity with a free number of blocks.
//!
//! Coarsening joins vertices only where that increases modularity, so the coarsest level is already a partition. The
//! refiners may then empty a block or open one. Parents confine the coarsening to the blocks of their overlay. Finally,
//! each block is split into its connected components, which never decreases modularity.
//!
//! The cycle obeys the constraints that merging blocks cannot repair: a maximum size, and fixed vertices. Vertices that
//! are fixed to the same block get the same label, which need not be the index of that block.

use super::driver::{CoarsestLevel, VCycle};
use crate::coarsening::modularity::ModularityCoarsener;
use crate::context::PartitionContext;
use crate::level::Level;
use crate::partitioned_graph::{PartitionedGraph, select_best};
use crate::refinement::multi_refiner::MultiRefiner;
use crate::workspace::Workspace;
use tightcut_linalg::NONE;
use tightcut_model::clustering::Clustering;
use tightcut_model::graph::components::find_components;

#[derive(Clone, Copy)]
pub(crate) struct ModularityCycleConfig {
    /// Minimum resolution of the first cycle of an initial individual. At a lower one, aggregates that still mix
    /// communities would all merge.
    pub(crate) min_initial_resolution: f64,
    /// Number of new partitions of the contracted overlay, which compete with the parents.
    pub(crate) overlay_partition_count: usize,
    /// If set, an initial individual is the parent of further V-cycles while each decreases the objective by more than
    /// this fraction.
    pub(crate) min_iteration_gain: Option<f64>,
}

/// The algorithms of the modularity strategy.
pub(crate) struct ModularityCycle {
    /// How many V-cycles run, and at which resolution.
    pub(crate) config: ModularityCycleConfig,
    /// The refiners of each level.
    pub(crate) refiners: MultiRefiner,
}

impl ModularityCycle {
    /// Recombines `parents`, or creates an initial individual if there are none.
    pub(crate) fn run(
        &self,
        finest: &Level<'_>,
        context: &PartitionContext,
        parents: &[&[u32]],
        workspace: &mut Workspace<'_>,
    ) -> Clustering {
        let labels = if parents.is_empty() {
            self.create_initial_individual(finest, context, workspace)
        } else {
            self.run_cycle(finest, context, parents, self.config.overlay_partition_count, workspace)
        };
        merge_fixed_blocks(finest, find_components(&finest.adjacency, |u, v| labels[u] == labels[v]))
    }

    fn create_initial_individual(
        &self,
        finest: &Level<'_>,
        context: &PartitionContext,
        workspace: &mut Workspace<'_>,
    ) -> Vec<u32> {
        let resolution = context.objective_function.resolution;
        let mut initial_context = context.clone();
        initial_context.objective_function.resolution = resolution.max(self.config.min_initial_resolution);
        let mut labels = self.run_cycle(finest, &initial_context, &[], 0, workspace);
        if resolution < self.config.min_initial_resolution {
            labels = self.run_cycle(finest, context, &[&labels], self.config.overlay_partition_count, workspace);
        }
        let Some(min_gain) = self.config.min_iteration_gain else { return labels };
        let mut previous_objective = f64::INFINITY;
        while !workspace.control.should_abort()
            && let objective = compute_objective(finest, context, &labels)
            && objective < (1.0 - min_gain) * previous_objective
        {
            previous_objective = objective;
            labels = self.run_cycle(finest, context, &[&labels], 0, workspace);
        }
        labels
    }

    /// One V-cycle. It continues from the best of `parents` and of `new_partition_count` new partitions of the coarsest
    /// level. Without parents, each vertex of that level starts as a block.
    fn run_cycle(
        &self,
        finest: &Level<'_>,
        context: &PartitionContext,
        parents: &[&[u32]],
        new_partition_count: usize,
        workspace: &mut Workspace<'_>,
    ) -> Vec<u32> {
        let coarsener = ModularityCoarsener::new(context);
        let cycle = VCycle { coarsener: &coarsener, refiners: &self.refiners, coarse_slack: 0.0, is_traced: true };
        cycle.run(finest, context, parents, workspace, |coarsest, workspace| {
            let CoarsestLevel { level, parents: mut candidates, .. } = coarsest;
            let n = level.vertex_count();
            if candidates.is_empty() {
                let singletons = Clustering { labels: (0..n as u32).collect(), cluster_count: n };
                candidates.push(merge_fixed_blocks(level, singletons).labels);
            } else if !workspace.control.should_abort() {
                for _ in 0..new_partition_count {
                    // A second cycle, inside the blocks of the first, can move entire parts of those blocks.
                    let labels = self.run_cycle(level, context, &[], 0, workspace);
                    candidates.push(self.run_cycle(level, context, &[&labels], 0, workspace));
                }
            }
            let refined = candidates.iter().map(|labels| {
                let (labels, context) = context.compact_labels(labels, |_| n);
                let partition = self.refiners.refine_labels(level, &context, labels, workspace);
                (partition.compute_fitness(), partition.labels)
            });
            let (_, labels) = select_best(refined, |&(fitness, _)| fitness);
            labels
        })
    }
}

fn compute_objective(level: &Level<'_>, context: &PartitionContext, labels: &[u32]) -> f64 {
    let (labels, context) = context.compact_labels(labels, |block_count| block_count);
    PartitionedGraph::new(level, &context, labels).compute_fitness().objective
}

/// Merges the blocks that contain vertices with the same fixed block.
fn merge_fixed_blocks(level: &Level<'_>, blocks: Clustering) -> Clustering {
    /// What identifies a merged block.
    #[derive(Clone, Copy, PartialEq, Eq, Hash)]
    enum BlockKey {
        /// The block to which some of its vertices are fixed.
        Fixed(u32),
        /// The label of a block without fixed vertices.
        Free(u32),
    }

    if !level.has_fixed_vertices() {
        return blocks;
    }
    let mut keys: Vec<BlockKey> = (0..blocks.cluster_count as u32).map(BlockKey::Free).collect();
    for (&block, &fixed_block) in blocks.labels.iter().zip(&*level.fixed_blocks) {
        if fixed_block != NONE {
            keys[block as usize] = BlockKey::Fixed(fixed_block);
        }
    }
    Clustering::from_keys(blocks.labels.iter().map(|&block| keys[block as usize]))
}
