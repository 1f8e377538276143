//! The V-cycle for a given number of blocks. It creates a partition from scratch, or recombines parents.

use rand::RngExt;

use super::driver::{CoarsestLevel, VCycle};
use crate::coarsening::label_propagation::LabelPropagationCoarseningConfig;
use crate::coarsening::size_constrained::{AggregationConfig, LoadMeasure, SizeConstrainedCoarsener};
use crate::context::PartitionContext;
use crate::initial::agglomerative::AgglomerativePartitioner;
use crate::initial::recursive_bisection::RecursiveBisection;
use crate::level::Level;
use crate::partitioned_graph::{PartitionedGraph, select_best};
use crate::refinement::merge_split::MergeSplitRefiner;
use crate::refinement::multi_refiner::MultiRefiner;
use crate::repair::labels::repair_labels;
use crate::workspace::{Workspace, iter_attempts};
use tightcut_model::partition::apply_fixed_vertices;
use tightcut_model::random::SeededRng;

/// Agglomeration takes time up to vertices × arcs. Where coarsening stalls above this product, bisection replaces it.
const MAX_AGGLOMERATION_WORK: usize = 1 << 30;

#[derive(Clone, Copy)]
pub(crate) struct CycleConfig {
    /// Mean number of vertices for each block on the coarsest level. A cycle draws 0.5 to 1.5 times this number.
    pub(crate) coarsest_vertices_per_block: usize,
    /// The widening of the size limits on coarse levels, in mean vertex sizes.
    pub(crate) coarse_slack: f64,
    /// If set, the probability that a cycle uses no slack.
    pub(crate) zero_slack_probability: Option<f64>,
    /// The probability that a cycle preserves whiskers.
    pub(crate) whisker_probability: f64,
    /// Number of V-cycles in each bisection of the initial partitioning, of which the best is kept.
    pub(crate) bisection_cycle_count: usize,
}

/// The initial partitioning for blocks whose sizes the objective determines.
pub(crate) struct Agglomeration {
    /// Creates initial partitions.
    pub(crate) partitioner: AgglomerativePartitioner,
    /// Improves the best initial partition, unless there are fixed vertices.
    pub(crate) refiner: MergeSplitRefiner,
}

/// The algorithms that a strategy has chosen for a V-cycle with a given number of blocks.
pub(crate) struct GivenCountCycle {
    /// The parameters from which each run draws its coarsener and its slack.
    pub(crate) config: CycleConfig,
    /// The limits on aggregates.
    pub(crate) aggregation: AggregationConfig,
    /// If set, large levels with skewed degrees are coarsened by label propagation.
    pub(crate) label_propagation: Option<LabelPropagationCoarseningConfig>,
    /// Number of new partitions of the coarsest level.
    pub(crate) initial_partition_count: usize,
    /// Creates the initial partitions that `agglomeration` does not.
    pub(crate) bisection: RecursiveBisection,
    /// If set, it creates all initial partitions, or every second one under size limits, and they also compete with
    /// the parents. Otherwise a cycle with parents creates no new partitions.
    pub(crate) agglomeration: Option<Agglomeration>,
    /// The refiners of each level.
    pub(crate) refiners: MultiRefiner,
    /// If set, the blocks are made connected on the coarsest level, and then refined by these. That is cheap there, and
    /// finer levels seldom disconnect much.
    pub(crate) connectivity_refiners: Option<MultiRefiner>,
}

impl GivenCountCycle {
    /// Returns a label for each vertex of `finest`. The cycle continues from the best of `parents` and of the new
    /// partitions of the coarsest level.
    pub(crate) fn run(
        &self,
        finest: &Level<'_>,
        context: &PartitionContext,
        parents: &[&[u32]],
        workspace: &mut Workspace<'_>,
    ) -> Vec<u32> {
        let coarse_slack = self.draw_coarse_slack(workspace.rng);
        let coarsener = self.draw_coarsener(finest, context, workspace.rng);
        let cycle = VCycle { coarsener: &coarsener, refiners: &self.refiners, coarse_slack, is_traced: true };
        cycle.run(finest, context, parents, workspace, |coarsest, workspace| {
            self.partition_coarsest(coarsest, coarsener.target_vertex_count, workspace)
        })
    }

    fn draw_coarse_slack(&self, rng: &mut SeededRng) -> f64 {
        if let Some(probability) = self.config.zero_slack_probability
            && rng.random::<f64>() < probability
        {
            0.0
        } else {
            self.config.coarse_slack
        }
    }

    fn draw_coarsener(
        &self,
        finest: &Level<'_>,
        context: &PartitionContext,
        rng: &mut SeededRng,
    ) -> SizeConstrainedCoarsener {
        let k = context.k();
        let mean_count = self.config.coarsest_vertices_per_block;
        let vertices_per_block = rng.random_range(mean_count / 2..=mean_count * 3 / 2);
        SizeConstrainedCoarsener {
            config: self.aggregation,
            target_vertex_count: (vertices_per_block * k).min(finest.vertex_count() / 4).max(2 * k),
            load_measure: if context.has_size_limits() { LoadMeasure::Size } else { LoadMeasure::Mass },
            preserves_whiskers: rng.random::<f64>() < self.config.whisker_probability,
            label_propagation: self.label_propagation,
        }
    }

    fn partition_coarsest(
        &self,
        coarsest: CoarsestLevel<'_>,
        target_vertex_count: usize,
        workspace: &mut Workspace<'_>,
    ) -> Vec<u32> {
        let CoarsestLevel { level, context, parents: mut candidates } = coarsest;
        let is_too_large = level.vertex_count() > 2 * target_vertex_count
            && level.vertex_count().saturating_mul(level.arc_count()) > MAX_AGGLOMERATION_WORK;
        let agglomeration = if is_too_large { None } else { self.agglomeration.as_ref() };
        if agglomeration.is_some() || candidates.is_empty() {
            for attempt in iter_attempts(self.initial_partition_count, workspace.control) {
                let prefers_bisection = context.has_size_limits() && attempt % 2 == 0;
                let labels = if let Some(agglomeration) = agglomeration
                    && !prefers_bisection
                {
                    agglomeration.partitioner.partition(level, context, workspace)
                } else {
                    self.bisection.partition(level, 0..context.k(), workspace)
                };
                candidates.push(apply_fixed_vertices(labels, &level.fixed_blocks, context.k()));
            }
        }
        let refined =
            candidates.into_iter().map(|labels| self.refiners.refine_labels(level, context, labels, workspace));
        let mut best = select_best(refined, PartitionedGraph::compute_fitness);
        if let Some(agglomeration) = agglomeration
            && !level.has_fixed_vertices()
        {
            agglomeration.refiner.refine(&mut best, workspace);
        }
        let Some(refiners) = &self.connectivity_refiners else { return best.labels };
        let connected_context = PartitionContext { preserves_connectivity: true, ..context.clone() };
        repair_labels(level, &connected_context, best.labels, refiners, workspace)
    }
}
