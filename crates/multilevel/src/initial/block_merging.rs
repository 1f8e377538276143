//! Merges the smallest blocks of a partition, until it meets a minimum size and a range of block counts.

use std::cmp::Reverse;
use std::collections::BinaryHeap;
use std::ops::RangeInclusive;

use crate::level::Level;
use tightcut_model::clustering::Clustering;
use tightcut_model::clustering::aggregate::{DenseRatingMap, find_root};
use tightcut_model::partition::ObjectiveFunction;

/// Which blocks are merged, and when merging stops.
pub(crate) struct MergeCriteria {
    /// A block below this size is merged, while the number of blocks is above the start of `block_counts`.
    pub(crate) min_size: f64,
    /// A merged block stays within this size, unless the number of blocks is above the end of `block_counts`.
    pub(crate) max_size: f64,
    /// The allowed numbers of blocks.
    pub(crate) block_counts: RangeInclusive<usize>,
    /// Whether only adjacent blocks may merge.
    pub(crate) requires_adjacency: bool,
}

#[derive(Clone, Default)]
struct Block {
    /// Each adjacent block, which may since have been merged into another, with the edge weight to it.
    edges: Vec<(u32, f64)>,
    /// The weight of the edges that leave it.
    cut: f64,
    /// The total mass.
    mass: f64,
    /// The total size in the first balance constraint.
    size: f64,
    /// Whether one of its vertices is fixed.
    has_fixed_vertex: bool,
}

impl Block {
    /// The cut after a merge with `other`, to which it has the edge weight `shared_weight`.
    fn compute_merged_cut(&self, other: &Self, shared_weight: f64) -> f64 {
        (self.cut + other.cut - 2.0 * shared_weight).max(0.0)
    }

    fn absorb_block(&mut self, other: Self, shared_weight: f64) {
        self.cut = self.compute_merged_cut(&other, shared_weight);
        self.edges.extend(other.edges);
        self.mass += other.mass;
        self.size += other.size;
        self.has_fixed_vertex |= other.has_fixed_vertex;
    }
}

/// An entry of the queue of blocks. It is ordered by size and then by index.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
struct QueueEntry {
    /// The bits of the non-negative size at the time of insertion, which sort as the size does.
    size_bits: u64,
    /// The index of the block.
    index: usize,
}

impl QueueEntry {
    fn new(index: usize, block: &Block) -> Self {
        Self { size_bits: block.size.to_bits(), index }
    }

    /// Whether the block has neither been absorbed nor grown since the insertion.
    fn is_current(&self, blocks: &[Block], union_find: &[u32]) -> bool {
        union_find[self.index] as usize == self.index && blocks[self.index].size.to_bits() == self.size_bits
    }
}

/// A block into which the smallest block could be merged.
struct Partner {
    /// The index of the block.
    index: usize,
    /// The edge weight between the two blocks.
    shared_weight: f64,
}

/// The cost of a merge. It is ordered lexicographically, and lower is better.
#[derive(PartialEq, PartialOrd)]
struct MergeCost {
    /// The amount by which the merged block exceeds the maximum size.
    overload: f64,
    /// The increase of the partner's term in the objective.
    term_increase: f64,
}

/// Repeatedly merges the smallest block with the partner that gives the lowest objective. Two blocks with fixed
/// vertices are never merged, so the result may have more blocks than `criteria.block_counts` allows.
pub(crate) fn merge_smallest_blocks(
    level: &Level<'_>,
    objective_function: &ObjectiveFunction,
    partition: &Clustering,
    criteria: &MergeCriteria,
) -> Clustering {
    let mut blocks = collect_blocks(level, partition);
    let mut union_find: Vec<u32> = (0..partition.cluster_count as u32).collect();
    let mut rating_map = DenseRatingMap::new(partition.cluster_count);
    let mut queue: BinaryHeap<_> =
        blocks.iter().enumerate().map(|(index, block)| Reverse(QueueEntry::new(index, block))).collect();
    let mut block_count = partition.cluster_count;
    let mut last_unmerged = None;
    while block_count > *criteria.block_counts.start()
        && let Some(Reverse(entry)) = queue.pop()
    {
        if !entry.is_current(&blocks, &union_find) {
            continue;
        }
        let source = entry.index;
        let block = &blocks[source];
        let must_merge = block_count > *criteria.block_counts.end();
        if block.size >= criteria.min_size && !must_merge {
            break;
        }
        while queue.peek().is_some_and(|Reverse(next)| !next.is_current(&blocks, &union_find)) {
            queue.pop();
        }

        for &(neighbor, weight) in &block.edges {
            rating_map.add(find_root(&mut union_find, neighbor as usize) as u32, weight);
        }
        let mut partners = Vec::new();
        rating_map.drain(|index, shared_weight| partners.push(Partner { index, shared_weight }));
        if !criteria.requires_adjacency {
            // Among the blocks that are not adjacent, a small one costs least.
            for index in queue.peek().map(|Reverse(next)| next.index).into_iter().chain(last_unmerged) {
                partners.push(Partner { index: find_root(&mut union_find, index), shared_weight: 0.0 });
            }
        }
        partners.retain(|partner| {
            partner.index != source && !(block.has_fixed_vertex && blocks[partner.index].has_fixed_vertex)
        });
        let compute_cost = |partner: &Partner| {
            let other = &blocks[partner.index];
            let merged_cut = block.compute_merged_cut(other, partner.shared_weight);
            let merged_term = objective_function.evaluate_term(merged_cut, block.mass + other.mass);
            MergeCost {
                overload: (block.size + other.size - criteria.max_size).max(0.0),
                term_increase: merged_term - objective_function.evaluate_term(other.cut, other.mass),
            }
        };
        let best = partners.into_iter().reduce(|a, b| if compute_cost(&b) < compute_cost(&a) { b } else { a });
        let Some(target) = best.filter(|partner| must_merge || compute_cost(partner).overload == 0.0) else {
            last_unmerged = Some(source);
            continue;
        };

        let absorbed = std::mem::take(&mut blocks[source]);
        blocks[target.index].absorb_block(absorbed, target.shared_weight);
        union_find[source] = target.index as u32;
        queue.push(Reverse(QueueEntry::new(target.index, &blocks[target.index])));
        block_count -= 1;
    }
    let roots: Vec<u32> = (0..partition.cluster_count).map(|index| find_root(&mut union_find, index) as u32).collect();
    Clustering::from_labels(partition.prolong(&roots), partition.cluster_count)
}

fn collect_blocks(level: &Level<'_>, partition: &Clustering) -> Vec<Block> {
    let quotient = partition.contract(&level.adjacency);
    let mut blocks = vec![Block::default(); partition.cluster_count];
    for (u, v, weight) in quotient.triplets() {
        blocks[u].edges.push((v as u32, weight));
        blocks[u].cut += weight;
    }
    for (v, &label) in partition.labels.iter().enumerate() {
        let block = &mut blocks[label as usize];
        block.mass += level.masses[v];
        block.size += level.sizes[v];
        block.has_fixed_vertex |= level.is_fixed(v);
    }
    blocks
}
