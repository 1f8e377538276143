//! Aggregates from parallel size-constrained label propagation.
//!
//! On a network with hubs, small aggregates keep nearly all edges, so each level would cost as much as the graph. Label
//! propagation grows them to the maximum load in one level: in each of a fixed number of rounds, each vertex takes the
//! label to which it has the highest edge weight. The vertices of a batch choose in parallel, from the labels before
//! the batch, and then move in ascending order, so the result does not depend on the number of threads.

use rand::RngExt;
use rayon::prelude::*;

use super::coarsener::CoarseningInput;
use tightcut_linalg::NONE;
use tightcut_model::clustering::Clustering;
use tightcut_model::random::SeededRng;

/// Number of batches in a round.
const BATCH_COUNT: usize = 64;
/// Number of vertices in one parallel task.
const TASK_SIZE: usize = 1024;
/// Maximum number of neighbors that a vertex rates. A hub takes an evenly spaced sample, so its table fits the cache.
const MAX_RATED_NEIGHBORS: usize = 1 << 14;
/// The labels of the neighbors are prefetched this number of vertices ahead.
const PREFETCH_DISTANCE: usize = 2;
/// The multiplier of the hash of a label.
const LABEL_HASH_MULTIPLIER: u32 = 0x9e37_79b1;
/// The multiplier that derives the salt of a vertex from its index.
const VERTEX_HASH_MULTIPLIER: u32 = 0x85eb_ca6b;

#[derive(Clone, Copy)]
pub(crate) struct LabelPropagationCoarseningConfig {
    /// Label propagation runs on levels with more than this number of vertices.
    pub(crate) min_vertex_count: usize,
    /// Number of passes over the vertices.
    pub(crate) round_count: usize,
}

/// An entry of [`HashRatingMap`].
#[derive(Clone, Copy)]
struct Slot {
    /// The key, or `NONE` if the slot is empty.
    label: u32,
    /// The sum of the edge weights to that label.
    weight: f32,
}

impl Slot {
    const EMPTY: Self = Self { label: NONE, weight: 0.0 };
}

/// The edge weight from one vertex to each label. Unlike an array over all labels, it stays in the cache.
#[derive(Default)]
struct HashRatingMap {
    /// A hash table with linear probing. All slots are empty between calls.
    slots: Vec<Slot>,
    /// The indices of the slots that are not empty.
    used_slots: Vec<u32>,
}

impl HashRatingMap {
    /// The allowed label with the highest total weight among the (label, weight) pairs of `edges`. `salt` breaks ties.
    #[inline(always)]
    fn find_weighted_majority_label(
        &mut self,
        edges: impl ExactSizeIterator<Item = (u32, f32)>,
        salt: u32,
        is_allowed: impl Fn(u32) -> bool,
    ) -> Option<u32> {
        let index_bits = (4 * edges.len()).next_power_of_two().ilog2().max(1);
        self.slots.resize(self.slots.len().max(1 << index_bits), Slot::EMPTY);
        let hash_label = |label: u32| (label ^ salt).wrapping_mul(LABEL_HASH_MULTIPLIER);
        for (label, weight) in edges {
            let mut index = hash_label(label) >> (32 - index_bits);
            while ![label, NONE].contains(&self.slots[index as usize].label) {
                index = (index + 1) & ((1 << index_bits) - 1);
            }
            let slot = &mut self.slots[index as usize];
            if slot.label == NONE {
                self.used_slots.push(index);
            }
            *slot = Slot { label, weight: slot.weight + weight };
        }
        let mut best_label = None;
        let mut best_key = 0;
        for index in self.used_slots.drain(..) {
            let Slot { label, weight } = std::mem::replace(&mut self.slots[index as usize], Slot::EMPTY);
            let key = u64::from(weight.to_bits()) << 32 | u64::from(hash_label(label));
            if key > best_key && is_allowed(label) {
                best_label = Some(label);
                best_key = key;
            }
        }
        best_label
    }
}

/// Aggregates whose `loads` add up to at most `max_load`, after `round_count` rounds.
pub(crate) fn cluster_by_label_propagation(
    input: &CoarseningInput<'_>,
    loads: &[f64],
    max_load: f64,
    round_count: usize,
    rng: &mut SeededRng,
) -> Clustering {
    let CoarseningInput { level, overlay, .. } = *input;
    let n = level.vertex_count();
    let adjacency = &*level.adjacency;
    // It brings the mean edge weight to 1, so that ratings are within the range of `f32`.
    let weight_scale = level.arc_count() as f64 / adjacency.sum();
    let batch_size = n.div_ceil(BATCH_COUNT);
    let mut labels: Vec<u32> = (0..n as u32).collect();
    let mut aggregate_loads = loads.to_vec();
    let mut choice_buffer = vec![NONE; batch_size];
    for batch_start in (0..round_count).flat_map(|_| (0..n).step_by(batch_size)) {
        let batch_salt = rng.random::<u32>();
        let choices = &mut choice_buffer[..batch_size.min(n - batch_start)];
        let tasks = choices.par_chunks_mut(TASK_SIZE).enumerate();
        tasks.for_each_init(HashRatingMap::default, |rating_map, (task_index, task_choices)| {
            for (v, choice) in (batch_start + task_index * TASK_SIZE..).zip(task_choices) {
                adjacency.prefetch_neighbors(v + PREFETCH_DISTANCE, &labels);
                let is_allowed = |label: u32| {
                    label == labels[v]
                        || (aggregate_loads[label as usize] + loads[v] <= max_load
                            && overlay.get(label as usize) == overlay.get(v))
                };
                let sample = adjacency.row(v).step_by(adjacency.row_range(v).len() / MAX_RATED_NEIGHBORS + 1);
                let edges = sample.map(|(u, weight)| (labels[u], (weight * weight_scale) as f32));
                let salt = batch_salt ^ (v as u32).wrapping_mul(VERTEX_HASH_MULTIPLIER);
                *choice = rating_map.find_weighted_majority_label(edges, salt, is_allowed).unwrap_or(labels[v]);
            }
        });
        for (v, &choice) in (batch_start..).zip(&*choices) {
            if choice != labels[v] && aggregate_loads[choice as usize] + loads[v] <= max_load {
                aggregate_loads[labels[v] as usize] -= loads[v];
                aggregate_loads[choice as usize] += loads[v];
                labels[v] = choice;
            }
        }
    }
    Clustering::from_labels(labels, n)
}
