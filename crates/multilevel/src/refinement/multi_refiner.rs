//! A list of refiners that run in order on each level.

use super::refiner::{BalanceMode, LevelConditions, Refiner};
use crate::context::PartitionContext;
use crate::level::Level;
use crate::partitioned_graph::PartitionedGraph;
use crate::workspace::Workspace;

/// When the boundary of a level counts as large. Both values must be exceeded.
#[derive(Clone, Copy)]
pub(crate) struct LargeBoundaryThreshold {
    /// Number of arcs of the level.
    pub(crate) arc_count: usize,
    /// Fraction of the vertices that are on the boundary.
    pub(crate) boundary_fraction: f64,
}

impl LargeBoundaryThreshold {
    fn is_exceeded(&self, level: &Level<'_>, boundary_size: usize) -> bool {
        level.arc_count() > self.arc_count
            && boundary_size as f64 > self.boundary_fraction * level.vertex_count() as f64
    }
}

/// The levels on which a refiner runs.
#[derive(Clone, Copy)]
pub(crate) enum LevelFilter {
    /// Every level.
    All,
    /// The levels whose boundary is large when the refiner would start.
    LargeBoundary(LargeBoundaryThreshold),
    /// The levels whose boundary was not large before the first refiner.
    SmallInitialBoundary(LargeBoundaryThreshold),
}

impl LevelFilter {
    fn accepts_level(&self, level: &Level<'_>, conditions: LevelConditions, boundary_size: usize) -> bool {
        match self {
            Self::All => true,
            Self::LargeBoundary(threshold) => threshold.is_exceeded(level, boundary_size),
            Self::SmallInitialBoundary(threshold) => !threshold.is_exceeded(level, conditions.initial_boundary_size),
        }
    }
}

/// An entry of a [`MultiRefiner`].
struct Step {
    /// The levels on which it runs.
    filter: LevelFilter,
    /// The algorithm.
    refiner: Box<dyn Refiner>,
}

/// Once the run is aborted, only the first refiner runs, so a list for size limits must start with the rebalancer.
#[derive(Default)]
pub(crate) struct MultiRefiner {
    /// The refiners, in the order in which they run.
    steps: Vec<Step>,
}

impl MultiRefiner {
    /// Appends a refiner that runs on every level.
    pub(crate) fn push(&mut self, refiner: impl Refiner + 'static) {
        self.push_filtered(LevelFilter::All, refiner);
    }

    /// Appends a refiner that runs on the levels that `filter` accepts.
    pub(crate) fn push_filtered(&mut self, filter: LevelFilter, refiner: impl Refiner + 'static) {
        self.steps.push(Step { filter, refiner: Box::new(refiner) });
    }

    pub(crate) fn refine(
        &self,
        partition: &mut PartitionedGraph<'_>,
        balance_mode: BalanceMode,
        workspace: &mut Workspace<'_>,
    ) {
        workspace.boundary = partition.collect_boundary();
        let conditions = LevelConditions { balance_mode, initial_boundary_size: workspace.boundary.len() };
        for Step { filter, refiner } in &self.steps {
            if !filter.accepts_level(partition.level, conditions, workspace.boundary.len()) {
                continue;
            }
            let earlier_labels = cfg!(debug_assertions).then(|| partition.labels.clone());
            refiner.refine(partition, conditions, workspace);
            if let Some(earlier_labels) = earlier_labels {
                partition.assert_invariants(&earlier_labels);
            }
            if workspace.control.should_abort() {
                break;
            }
        }
    }

    /// The partition of `level` with `labels`, after refinement with enforced size limits.
    pub(crate) fn refine_labels<'a>(
        &self,
        level: &'a Level<'a>,
        context: &'a PartitionContext,
        labels: Vec<u32>,
        workspace: &mut Workspace<'_>,
    ) -> PartitionedGraph<'a> {
        let mut partition = PartitionedGraph::new(level, context, labels);
        self.refine(&mut partition, BalanceMode::Enforced, workspace);
        partition
    }
}
