//! The steps of a repair: renumber the blocks, restore fixed vertices and connectivity, and run the refiners.

use super::connectivity::connect_blocks;
use super::steiner::connect_fixed_vertices;
use crate::context::PartitionContext;
use crate::level::Level;
use crate::refinement::multi_refiner::MultiRefiner;
use crate::workspace::Workspace;
use tightcut_model::clustering::Clustering;
use tightcut_model::partition::apply_fixed_vertices;

/// Restores the fixed vertices and, if `context` requires it, connectivity. Then `refiners` restore the size limits as
/// far as local moves can, and improve the objective.
pub(crate) fn repair_labels(
    level: &Level<'_>,
    context: &PartitionContext,
    mut labels: Vec<u32>,
    refiners: &MultiRefiner,
    workspace: &mut Workspace<'_>,
) -> Vec<u32> {
    let k = context.k();
    if context.limits.has_unequal_bounds() {
        labels = renumber_blocks_by_size(level, context, labels);
    }
    labels = apply_fixed_vertices(labels, &level.fixed_blocks, k);
    if context.preserves_connectivity {
        connect_fixed_vertices(level, &mut labels, k, workspace);
        labels = connect_blocks(level, &labels, k);
    }
    refiners.refine_labels(level, context, labels, workspace).labels
}

/// Renumbers the blocks so that larger blocks get higher maximum sizes, if that decreases the violation of the limits.
pub(crate) fn renumber_blocks_by_size(level: &Level<'_>, context: &PartitionContext, labels: Vec<u32>) -> Vec<u32> {
    let k = context.k();
    let limits = &context.limits;
    let blocks = Clustering { labels, cluster_count: k };
    let sizes = blocks.sum_by_cluster(&level.sizes);
    let sort_blocks = |get_key: &dyn Fn(usize) -> f64| {
        let mut order: Vec<usize> = (0..k).collect();
        order.sort_by(|&a, &b| get_key(a).total_cmp(&get_key(b)));
        order
    };
    let blocks_by_size = sort_blocks(&|block| sizes[block]);
    let blocks_by_limit = sort_blocks(&|block| limits.bounds()[block].max);
    let mut new_labels = vec![0; k];
    for (block, new_label) in blocks_by_size.into_iter().zip(blocks_by_limit) {
        new_labels[block] = new_label as u32;
    }
    let current_violation: f64 = (0..k).map(|block| limits.violation(block, sizes[block])).sum();
    let new_violation: f64 = (0..k).map(|block| limits.violation(new_labels[block] as usize, sizes[block])).sum();
    if new_violation < current_violation { blocks.prolong(&new_labels) } else { blocks.labels }
}
