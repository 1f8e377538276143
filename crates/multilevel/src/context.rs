//! The objective and the constraints under which one level is partitioned.

use crate::level::Level;
use tightcut_model::clustering::Clustering;
use tightcut_model::partition::{BalanceConstraints, ObjectiveFunction, SizeBounds};
use tightcut_proof::objective::Objective;

/// When size limits count as tight, and what the V-cycles then add to them.
#[derive(Clone, Copy)]
pub(crate) struct BalanceConfig {
    /// The limits are tight if all blocks together may hold less than this multiple of the total size.
    pub(crate) tight_capacity_factor: f64,
    /// Under tight limits, the minimum size of a block in a V-cycle, as a fraction of its target size.
    pub(crate) min_block_fraction: f64,
}

/// What the refiners minimize, and the constraints that their moves obey.
#[derive(Clone)]
pub(crate) struct PartitionContext {
    /// The objective. Its `k` is the number of block labels.
    pub(crate) objective_function: ObjectiveFunction,
    /// The size limits of each block.
    pub(crate) limits: BalanceConstraints,
    /// Whether no move may disconnect a block.
    pub(crate) preserves_connectivity: bool,
}

impl PartitionContext {
    /// A context in which moves may disconnect blocks.
    pub(crate) fn new(objective_function: ObjectiveFunction, limits: BalanceConstraints) -> Self {
        Self { objective_function, limits, preserves_connectivity: false }
    }

    /// The number of blocks. If k is free, the number of available labels.
    #[inline(always)]
    pub(crate) fn k(&self) -> usize {
        self.objective_function.k
    }

    /// Whether blocks may become empty, and new ones may be opened.
    #[inline(always)]
    pub(crate) fn is_k_free(&self) -> bool {
        self.objective_function.is_k_free
    }

    #[inline(always)]
    pub(crate) fn has_size_limits(&self) -> bool {
        self.limits.is_constrained()
    }

    fn has_tight_limits(&self, level: &Level<'_>, config: &BalanceConfig) -> bool {
        self.has_size_limits()
            && self.limits.capacity() < config.tight_capacity_factor * level.sizes.iter().sum::<f64>()
    }

    /// Whether the size limits, and not the objective, determine the sizes of the blocks.
    pub(crate) fn is_balance_dominated(&self, level: &Level<'_>, config: &BalanceConfig) -> bool {
        self.has_tight_limits(level, config)
            || self.objective_function.objective == Objective::EdgeCut
            || self.limits.has_unequal_bounds()
            || level.constraint_count() > 1
    }

    /// For a free k: numbers the blocks of `labels` by first appearance. Returns the new labels, and a context with
    /// `count_labels(block count)` available labels.
    pub(crate) fn compact_labels(&self, labels: &[u32], count_labels: impl FnOnce(usize) -> usize) -> (Vec<u32>, Self) {
        let blocks = Clustering::from_keys(labels.iter().copied());
        let label_count = count_labels(blocks.cluster_count);
        let context = Self {
            objective_function: ObjectiveFunction { k: label_count, ..self.objective_function },
            limits: self.limits.repeat_first(label_count),
            ..*self
        };
        (blocks.labels, context)
    }

    /// The context for a coarse `level`, whose vertices are too large to meet the limits exactly. Each limit is widened
    /// by `slack` mean vertex sizes, and moves may disconnect blocks.
    pub(crate) fn with_relaxed_limits(&self, level: &Level<'_>, slack: f64) -> Self {
        let totals = if self.has_size_limits() { level.compute_total_sizes() } else { Vec::new() };
        let widen_bounds = |constraint: usize, _, bounds: SizeBounds| {
            let margin = slack * totals[constraint] / level.vertex_count() as f64;
            SizeBounds { min: (bounds.min - margin).max(0.0), max: bounds.max + margin }
        };
        Self::new(self.objective_function, self.limits.map(widen_bounds))
    }

    /// The context for V-cycles, in which moves may disconnect blocks. Under tight limits it raises the minimum sizes,
    /// because the spare capacity of many blocks would otherwise allow one block to be nearly empty.
    pub(crate) fn with_minimum_block_sizes(&self, level: &Level<'_>, config: &BalanceConfig) -> Self {
        let needs_minimum = self.has_tight_limits(level, config) && !level.has_fixed_vertices();
        let fill_ratio = level.sizes.iter().sum::<f64>() / self.limits.capacity();
        let max_vertex_size = level.sizes.iter().copied().fold(0.0, f64::max);
        let raise_minimum = |constraint: usize, _, bounds: SizeBounds| {
            let target_size = fill_ratio * bounds.max;
            let min_size = if needs_minimum && constraint == 0 { config.min_block_fraction * target_size } else { 0.0 };
            // A minimum that is one largest vertex below the target can always be met.
            let attainable_size = target_size - max_vertex_size;
            SizeBounds { min: bounds.min.max(min_size.ceil().min(attainable_size)), ..bounds }
        };
        Self::new(self.objective_function, self.limits.map(raise_minimum))
    }
}
