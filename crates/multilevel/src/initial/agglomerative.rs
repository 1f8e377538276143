//! Initial partitioning by greedy agglomeration.
//!
//! Each vertex starts as a block. The adjacent blocks A and B with the highest term(A) + term(B) − term(A ∪ B), times a
//! random factor, are merged until k blocks remain. If more remain without edges between them, the LPT rule joins them.

use rand::RngExt;

use super::lpt::assign_lpt;
use crate::context::PartitionContext;
use crate::level::Level;
use crate::queue::VertexQueue;
use crate::workspace::Workspace;
use tightcut_linalg::Csr;
use tightcut_model::clustering::Clustering;
use tightcut_model::clustering::rating_map::DenseRatingMap;

/// Each merge adds the cost of evaluating this number of mean vertices to the work budget.
const EVALUATIONS_PER_MERGE: isize = 16;
/// The cost of evaluating a block in addition to its edges, in arcs.
const EVALUATION_OVERHEAD_ARCS: usize = 4;

#[derive(Clone, Copy)]
pub(crate) struct AgglomerativeConfig {
    /// Each run draws a noise below this value. Each block's gains get a random factor in [1, 1 + noise).
    pub(crate) max_noise: f64,
}

pub(crate) struct AgglomerativePartitioner {
    /// The randomization.
    pub(crate) config: AgglomerativeConfig,
}

/// A block during agglomeration. One that has been absorbed has no members and no edges.
struct Block {
    /// One row with its edges. Their other ends are vertices, whose blocks may since have been merged.
    edges: Csr<f64>,
    /// Its vertices.
    members: Vec<u32>,
    /// The weight of the edges that leave it.
    cut: f64,
    /// The total mass.
    mass: f64,
    /// The total size in the first balance constraint.
    size: f64,
}

impl Block {
    fn from_vertex(level: &Level<'_>, v: usize) -> Self {
        let (columns, values) = level.adjacency.row(v).map(|(u, weight)| (u as u32, weight)).unzip();
        let edges = Csr { offsets: vec![0, level.neighbor_count(v) as u32], columns, values };
        Self { edges, members: vec![v as u32], cut: level.degrees[v], mass: level.masses[v], size: level.sizes[v] }
    }

    fn create_empty() -> Self {
        let mut edges = Csr::default();
        edges.end_row();
        Self { edges, members: Vec::new(), cut: 0.0, mass: 0.0, size: 0.0 }
    }

    /// Replaces the edges of this block, which has the index `block`, by one edge to each adjacent block.
    fn combine_edges(&mut self, block: usize, labels: &[u32], rating_map: &mut DenseRatingMap) {
        rating_map.add_row(&self.edges, 0, |u| labels[u]);
        self.edges = Csr::with_capacity(1, self.edges.nonzero_count());
        rating_map.drain(|other_block, weight| {
            if other_block != block {
                self.edges.push(other_block, weight);
            }
        });
        self.edges.end_row();
    }

    /// Adds `other`, to which it has the edge weight `shared_weight`.
    fn absorb_block(&mut self, other: Self, shared_weight: f64) {
        for (u, weight) in other.edges.row(0) {
            self.edges.push(u, weight);
        }
        self.edges.offsets[1] = self.edges.nonzero_count() as u32;
        self.members.extend(other.members);
        self.cut += other.cut - 2.0 * shared_weight;
        self.mass += other.mass;
        self.size += other.size;
    }
}

/// A possible merge of a block with an adjacent one.
struct MergeCandidate {
    /// The adjacent block.
    partner: usize,
    /// The edge weight between the two.
    shared_weight: f64,
    /// The gain, times the random factors of both blocks.
    priority: f64,
}

impl AgglomerativePartitioner {
    /// Returns a label below k for each vertex of `level`.
    pub(crate) fn partition(
        &self,
        level: &Level<'_>,
        context: &PartitionContext,
        workspace: &mut Workspace<'_>,
    ) -> Vec<u32> {
        let n = level.vertex_count();
        let k = context.k();
        let noise = workspace.rng.random_range(0.0..self.config.max_noise);
        let gain_factors: Vec<f64> = (0..n).map(|_| 1.0 + noise * workspace.rng.random::<f64>()).collect();
        let max_size = context.limits.envelope().map_or(f64::INFINITY, |bounds| bounds.max);
        let compute_term = |cut: f64, mass: f64| context.objective_function.evaluate_term(cut.max(0.0), mass);
        let compute_gain = |a: &Block, b: &Block, shared_weight: f64| {
            if a.size + b.size > max_size {
                return -(a.size + b.size);
            }
            let merged_term = compute_term(a.cut + b.cut - 2.0 * shared_weight, a.mass + b.mass);
            compute_term(a.cut, a.mass) + compute_term(b.cut, b.mass) - merged_term
        };

        let mut blocks: Vec<Block> = (0..n).map(|v| Block::from_vertex(level, v)).collect();
        let mut labels: Vec<u32> = (0..n as u32).collect();
        let mut block_count = n;
        let mut rating_map = DenseRatingMap::new(n);
        let mut queue = VertexQueue::new(n);
        for block in 0..n {
            queue.push(block, f64::INFINITY);
        }
        // Around a hub, each merge would make all priorities stale. Once reevaluation has used up the budget, at most
        // one block is reinserted for each merge, so the order is only approximately greedy.
        let arcs_per_merge = EVALUATIONS_PER_MERGE * (level.arc_count() / n + EVALUATION_OVERHEAD_ARCS) as isize;
        let mut arc_budget = arcs_per_merge * n as isize / 4;
        let mut has_reinserted = false;
        while let Some(block) = queue.pop()
            && block_count > k
            && !workspace.control.observer.cancelled()
        {
            arc_budget -= (blocks[block].edges.nonzero_count() + EVALUATION_OVERHEAD_ARCS) as isize;
            blocks[block].combine_edges(block, &labels, &mut rating_map);
            let candidates = blocks[block].edges.row(0).map(|(partner, shared_weight)| {
                let gain = compute_gain(&blocks[block], &blocks[partner], shared_weight);
                MergeCandidate { partner, shared_weight, priority: gain * gain_factors[partner] * gain_factors[block] }
            });
            let Some(best) = candidates.max_by(|a, b| a.priority.total_cmp(&b.priority)) else { continue };
            if !queue.is_highest_key(best.priority) && (arc_budget > 0 || !has_reinserted) {
                has_reinserted = true;
                queue.push(block, best.priority);
                continue;
            }

            let is_partner_larger = blocks[best.partner].members.len() > blocks[block].members.len();
            let (target, source) = if is_partner_larger { (best.partner, block) } else { (block, best.partner) };
            let absorbed = std::mem::replace(&mut blocks[source], Block::create_empty());
            for &v in &absorbed.members {
                labels[v as usize] = target as u32;
            }
            blocks[target].absorb_block(absorbed, best.shared_weight);
            arc_budget += arcs_per_merge;
            has_reinserted = false;
            block_count -= 1;
            queue.push(target, if arc_budget > 0 { f64::INFINITY } else { f64::NEG_INFINITY });
        }
        let clustering = Clustering::from_labels(labels, n);
        if clustering.cluster_count > k {
            clustering.prolong(&assign_lpt(&clustering.sum_by_cluster(&level.sizes), k))
        } else {
            clustering.labels
        }
    }
}
