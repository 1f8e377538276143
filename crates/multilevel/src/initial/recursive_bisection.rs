//! Initial partitioning into blocks of given relative sizes, by recursive multilevel bisection of the edge cut.

use std::ops::Range;

use rand::RngExt;

use crate::coarsening::size_constrained::{AggregationConfig, LoadMeasure, SizeConstrainedCoarsener};
use crate::context::PartitionContext;
use crate::level::Level;
use crate::partitioned_graph::{PartitionedGraph, select_best};
use crate::queue::VertexQueue;
use crate::refinement::fm::BoundaryFmConfig;
use crate::refinement::jet::JetConfig;
use crate::refinement::multi_refiner::MultiRefiner;
use crate::refinement::refiner::BalanceMode;
use crate::v_cycle::driver::{CoarsestLevel, VCycle};
use crate::workspace::{Workspace, iter_attempts};
use tightcut_model::clustering::Clustering;
use tightcut_model::partition::{BalanceConstraints, ObjectiveFunction, SizeBounds};
use tightcut_model::random::SeededRng;
use tightcut_proof::objective::Objective;

#[derive(Clone, Copy)]
pub(crate) struct BisectionConfig {
    /// Number of vertices of the coarsest level of a bisection, for each balance constraint.
    pub(crate) coarsest_vertex_count: usize,
    /// Number of greedy bisections of that level, of which the best is kept.
    pub(crate) attempt_count: usize,
    /// The Jet refiner of each level.
    pub(crate) jet: JetConfig,
    /// The FM refiner of each level.
    pub(crate) boundary_fm: BoundaryFmConfig,
}

/// The sizes of the blocks in one balance constraint.
pub(crate) struct SizeTargets {
    /// For each block, a number that is proportional to its target size.
    relative_sizes: Vec<f64>,
    /// The fraction by which a side of one bisection may exceed its target size.
    tolerance: f64,
}

impl SizeTargets {
    /// The targets for each balance constraint of `context`, or equal sizes if it has no limits. All bisections
    /// together may use the imbalance that the limits allow, up to the fraction `max_imbalance`.
    pub(crate) fn from_context(finest: &Level<'_>, context: &PartitionContext, max_imbalance: f64) -> Vec<Self> {
        let k = context.k();
        // The imbalances of the log₂ k levels of the recursion add up like a random walk.
        let compute_tolerance = |imbalance: f64| imbalance.clamp(0.0, max_imbalance) / (k as f64).log2().sqrt();
        if !context.has_size_limits() {
            return vec![Self { relative_sizes: vec![1.0; k], tolerance: compute_tolerance(max_imbalance) }];
        }
        let create_targets = |(limits, total_size): (&BalanceConstraints, f64)| {
            let min_total: f64 = limits.bounds().iter().map(|bounds| bounds.min).sum();
            let imbalance = (limits.capacity() / total_size - 1.0).min(1.0 - min_total / total_size);
            Self {
                relative_sizes: limits.bounds().iter().map(|bounds| bounds.max.max(f64::MIN_POSITIVE)).collect(),
                tolerance: compute_tolerance(if total_size > 0.0 { imbalance } else { 0.0 }),
            }
        };
        context.limits.iter_weights().zip(finest.compute_total_sizes()).map(create_targets).collect()
    }

    /// The target size of the blocks `side`, if the `blocks` that contain them have `total_size`.
    fn compute_side_size(&self, side: &Range<usize>, blocks: &Range<usize>, total_size: f64) -> f64 {
        let sum_sizes = |blocks: &Range<usize>| self.relative_sizes[blocks.clone()].iter().sum::<f64>();
        total_size * (sum_sizes(side) / sum_sizes(blocks))
    }
}

pub(crate) struct RecursiveBisection {
    /// The coarsest level of each bisection.
    pub(crate) config: BisectionConfig,
    /// The limits on aggregates.
    pub(crate) aggregation: AggregationConfig,
    /// The targets of each balance constraint.
    pub(crate) targets: Vec<SizeTargets>,
    /// Number of V-cycles for each bisection, of which the best is kept.
    pub(crate) cycle_count: usize,
    /// The widening of the size limits on coarse levels, in mean vertex sizes.
    pub(crate) coarse_slack: f64,
    /// The refiners of each level.
    pub(crate) refiners: MultiRefiner,
}

impl RecursiveBisection {
    /// Returns a label from `blocks` for each vertex of `level`, which must have at least one vertex for each block.
    pub(crate) fn partition(&self, level: &Level<'_>, blocks: Range<usize>, workspace: &mut Workspace<'_>) -> Vec<u32> {
        let n = level.vertex_count();
        if blocks.len() == 1 || blocks.len() == n {
            return (0..n).map(|v| (blocks.start + v % blocks.len()) as u32).collect();
        }
        let middle = blocks.start + blocks.len() / 2;
        let side_blocks = [blocks.start..middle, middle..blocks.end];
        let mut sides = Clustering { labels: self.bisect(level, &side_blocks, workspace), cluster_count: 2 };
        // Each side needs a vertex for each of its blocks.
        let mut donors = 0..n;
        sides.fill_small_clusters(|side| side_blocks[side].len(), |_, is_spare| donors.find(|&v| is_spare(v)));

        let mut labels = vec![0; n];
        for (side, blocks) in (0..).zip(side_blocks) {
            let members: Vec<u32> = (0..n as u32).filter(|&v| sides.labels[v as usize] == side).collect();
            let member_labels = self.partition(&level.induce_subgraph(&members), blocks, workspace);
            for (&v, block) in members.iter().zip(member_labels) {
                labels[v as usize] = block;
            }
        }
        labels
    }

    /// Returns the side, 0 or 1, of each vertex. `side_blocks` has the two consecutive ranges of blocks.
    fn bisect(&self, level: &Level<'_>, side_blocks: &[Range<usize>; 2], workspace: &mut Workspace<'_>) -> Vec<u32> {
        let blocks = side_blocks[0].start..side_blocks[1].end;
        let total_sizes = level.compute_total_sizes();
        let compute_bounds = |(targets, &total_size): (&SizeTargets, &f64)| {
            let compute_max = |side| targets.compute_side_size(side, &blocks, total_size) * (1.0 + targets.tolerance);
            side_blocks.iter().map(|side| SizeBounds { min: 0.0, max: compute_max(side) }).collect()
        };
        let limits = BalanceConstraints::new(self.targets.iter().zip(&total_sizes).map(compute_bounds));
        let context = PartitionContext::new(ObjectiveFunction::new(Objective::EdgeCut, total_sizes[0], 2), limits);
        let first_side_size = self.targets[0].compute_side_size(&side_blocks[0], &blocks, total_sizes[0]);
        let coarsener = SizeConstrainedCoarsener {
            config: self.aggregation,
            target_vertex_count: self.config.coarsest_vertex_count * level.constraint_count(),
            load_measure: LoadMeasure::Size,
            preserves_whiskers: false,
            label_propagation: None,
        };
        let cycle = VCycle {
            coarsener: &coarsener,
            refiners: &self.refiners,
            coarse_slack: self.coarse_slack,
            is_traced: false,
        };
        let candidates = iter_attempts(self.cycle_count, workspace.control).map(|_| {
            let labels = cycle.run(level, &context, &[], workspace, |coarsest, workspace| {
                self.bisect_coarsest(&coarsest, first_side_size, workspace)
            });
            PartitionedGraph::new(level, &context, labels)
        });
        select_best(candidates, PartitionedGraph::compute_fitness).labels
    }

    /// The best of several refined greedy bisections, in which side 0 has the target size `first_side_size`.
    fn bisect_coarsest(
        &self,
        coarsest: &CoarsestLevel<'_>,
        first_side_size: f64,
        workspace: &mut Workspace<'_>,
    ) -> Vec<u32> {
        let candidates = iter_attempts(self.config.attempt_count, workspace.control).map(|_| {
            let mut partition = grow_greedy_bisection(coarsest.level, coarsest.context, first_side_size, workspace.rng);
            self.refiners.refine(&mut partition, BalanceMode::Enforced, workspace);
            partition
        });
        select_best(candidates, PartitionedGraph::compute_fitness).labels
    }
}

/// Grows block 0 from a random vertex, always by the vertex with the highest gain, until it has `target_size`.
fn grow_greedy_bisection<'a>(
    level: &'a Level<'a>,
    context: &'a PartitionContext,
    target_size: f64,
    rng: &mut SeededRng,
) -> PartitionedGraph<'a> {
    let n = level.vertex_count();
    let mut partition = PartitionedGraph::with_boundary_hint(level, context, vec![1; n], |_| false);
    let mut queue = VertexQueue::new(n);
    let first_seed = rng.random_range(0..n);
    // A further seed is needed whenever block 0 has covered a component.
    let mut seeds = (0..n).map(|offset| (first_seed + offset) % n);
    while partition.blocks[1].vertex_count > 1
        && (partition.blocks[0].size < target_size || partition.blocks[0].vertex_count == 0)
    {
        let Some(v) = queue.pop().or_else(|| seeds.find(|&v| partition.block(v) == 1)) else { break };
        partition.move_vertex(v, 0);
        for u in level.iter_neighbors(v).filter(|&u| partition.block(u) == 1) {
            queue.push(u, partition.compute_gain_upper_bound(u, 0));
        }
    }
    partition
}
