//! The multilevel scheme: coarsen, partition the coarsest level, and refine on each level while uncoarsening.

use tracing::span::EnteredSpan;
use tracing::{debug_span, trace_span};

use crate::coarsening::coarsener::{Coarsener, CoarseningInput};
use crate::context::PartitionContext;
use crate::level::Level;
use crate::partitioned_graph::PartitionedGraph;
use crate::refinement::multi_refiner::MultiRefiner;
use crate::refinement::refiner::BalanceMode;
use crate::workspace::Workspace;
use tightcut_model::clustering::Clustering;
use tightcut_model::random::SeededRng;

/// The algorithms of one V-cycle.
pub(crate) struct VCycle<'a> {
    /// Builds the hierarchy.
    pub(crate) coarsener: &'a dyn Coarsener,
    /// They run on each level that is finer than the coarsest.
    pub(crate) refiners: &'a MultiRefiner,
    /// The widening of the size limits on coarse levels, in mean vertex sizes of the level. At 0 the limits are
    /// enforced on every level, so entire aggregates move where single vertices would have to cut heavy edges.
    pub(crate) coarse_slack: f64,
    /// Whether the cycle and its levels get tracing spans. The many small bisections get none.
    pub(crate) is_traced: bool,
}

/// What the initial partitioning gets.
pub(crate) struct CoarsestLevel<'a> {
    /// The graph.
    pub(crate) level: &'a Level<'a>,
    /// The cycle's context, with relaxed limits unless the level is also the finest.
    pub(crate) context: &'a PartitionContext,
    /// The labels of each parent on this level.
    pub(crate) parents: Vec<Vec<u32>>,
}

/// One step of coarsening.
struct Contraction {
    /// The coarse vertex of each vertex of the finer level.
    aggregates: Clustering,
    /// The contracted graph.
    coarse_level: Level<'static>,
}

/// The levels of one V-cycle.
struct Hierarchy<'a> {
    /// The level at depth 0.
    finest: &'a Level<'a>,
    /// The coarser levels, from fine to coarse. Their number is the depth of the coarsest.
    contractions: Vec<Contraction>,
}

impl Hierarchy<'_> {
    fn coarsest(&self) -> &Level<'_> {
        self.contractions.last().map_or(self.finest, |contraction| &contraction.coarse_level)
    }
}

impl VCycle<'_> {
    /// Returns a label for each vertex of `finest`. No aggregate spans two blocks of one of the `parents`, so the
    /// coarsest level can represent each of them. `partition_coarsest` returns the refined labels of that level.
    pub(crate) fn run(
        &self,
        finest: &Level<'_>,
        context: &PartitionContext,
        parents: &[&[u32]],
        workspace: &mut Workspace<'_>,
        partition_coarsest: impl FnOnce(CoarsestLevel<'_>, &mut Workspace<'_>) -> Vec<u32>,
    ) -> Vec<u32> {
        let _span = self.is_traced.then(|| {
            debug_span!("v_cycle", vertex_count = finest.vertex_count(), parent_count = parents.len()).entered()
        });
        let mut hierarchy = Hierarchy { finest, contractions: Vec::new() };
        let parents = self.coarsen(&mut hierarchy, parents, workspace.rng);
        let labels = {
            let _span = self.enter_level_span("initial_partitioning", &hierarchy);
            let context = &self.create_level_context(&hierarchy, context);
            partition_coarsest(CoarsestLevel { level: hierarchy.coarsest(), context, parents }, workspace)
        };
        self.uncoarsen(hierarchy, context, labels, workspace)
    }

    /// Adds levels to `hierarchy` until the coarsener stops. Returns the labels of `parents` on the coarsest level.
    fn coarsen(&self, hierarchy: &mut Hierarchy<'_>, parents: &[&[u32]], rng: &mut SeededRng) -> Vec<Vec<u32>> {
        let mut overlay = hierarchy.finest.compute_overlay(parents);
        let mut parents: Vec<Vec<u32>> = parents.iter().map(|labels| labels.to_vec()).collect();
        let mut finer_arc_count = None;
        loop {
            let _span = self.enter_level_span("coarsening", hierarchy);
            let level = hierarchy.coarsest();
            let input = CoarseningInput { level, overlay: &overlay, finer_arc_count };
            let Some(aggregates) = self.coarsener.compute_aggregates(&input, rng) else { return parents };
            for labels in &mut parents {
                *labels = aggregates.restrict(labels);
            }
            if !overlay.is_empty() {
                overlay = aggregates.restrict(&overlay);
            }
            finer_arc_count = Some(level.arc_count());
            let coarse_level = level.contract(&aggregates);
            hierarchy.contractions.push(Contraction { aggregates, coarse_level });
        }
    }

    /// Projects the `labels` of the coarsest level to the finest, and refines them after each projection.
    fn uncoarsen(
        &self,
        mut hierarchy: Hierarchy<'_>,
        context: &PartitionContext,
        mut labels: Vec<u32>,
        workspace: &mut Workspace<'_>,
    ) -> Vec<u32> {
        let mut is_coarse_boundary = vec![true; labels.len()];
        while let Some(Contraction { aggregates, coarse_level }) = hierarchy.contractions.pop() {
            drop(coarse_level);
            let _span = self.enter_level_span("refinement", &hierarchy);
            let mut level_context = self.create_level_context(&hierarchy, context);
            if context.is_k_free() {
                // The refiners may open one new block for each existing one.
                (labels, level_context) = level_context.compact_labels(&labels, |block_count| 2 * block_count);
            }
            let mut partition = PartitionedGraph::with_boundary_hint(
                hierarchy.coarsest(),
                &level_context,
                aggregates.prolong(&labels),
                |v| is_coarse_boundary[aggregates.labels[v] as usize],
            );
            let is_finest = hierarchy.contractions.is_empty();
            let has_exact_limits = self.coarse_slack == 0.0 && context.has_size_limits();
            let balance_mode = if is_finest || has_exact_limits { BalanceMode::Enforced } else { BalanceMode::Relaxed };
            self.refiners.refine(&mut partition, balance_mode, workspace);
            is_coarse_boundary = partition.external_degrees.iter().map(|&degree| degree != 0.0).collect();
            labels = partition.labels;
        }
        labels
    }

    /// The context of the currently coarsest level of `hierarchy`, given the `context` of its finest.
    fn create_level_context(&self, hierarchy: &Hierarchy<'_>, context: &PartitionContext) -> PartitionContext {
        if hierarchy.contractions.is_empty() {
            context.clone()
        } else {
            context.with_relaxed_limits(hierarchy.coarsest(), self.coarse_slack)
        }
    }

    /// Enters a span for one `phase` on the currently coarsest level of `hierarchy`.
    fn enter_level_span(&self, phase: &'static str, hierarchy: &Hierarchy<'_>) -> Option<EnteredSpan> {
        self.is_traced.then(|| {
            let level = hierarchy.coarsest();
            let depth = hierarchy.contractions.len();
            trace_span!("level", phase, depth, vertex_count = level.vertex_count(), arc_count = level.arc_count())
                .entered()
        })
    }
}
