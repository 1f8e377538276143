//! Greedy aggregation of vertices, for coarsening a graph.
//!
//! One pass visits the vertices in a given order. Each vertex that is still a singleton joins the adjacent aggregate
//! with the highest positive rating. No vertex joins once the number of aggregates has reached a given minimum.

use std::hint::select_unpredictable;

use prefetch_index::prefetch_index;
use tightcut_linalg::{Csr, allocate_zeros};

use super::labels::Clustering;
pub use super::rating_map::DenseRatingMap;
pub use super::union_find::find_root;

/// Distance, in vertex indices, at which the states of a vertex's neighbors are prefetched.
const NEIGHBOR_PREFETCH_DISTANCE: usize = 32;
/// Distance, in vertex indices, at which the states of those neighbors' representatives are prefetched.
const REPRESENTATIVE_PREFETCH_DISTANCE: usize = 12;

/// The aggregation state of one vertex. It is one struct so that a neighbor costs one cache miss on a graph with poor
/// locality.
#[derive(Clone, Copy)]
struct VertexState {
    /// The vertex that represents its aggregate.
    representative: u32,
    /// The block that its aggregate must stay within.
    block: u32,
    /// For a representative, the total mass of its aggregate.
    mass: f64,
    /// For a representative, the edge weight between its aggregate and the vertex that is being visited.
    connectivity: f64,
}

/// Aggregates the vertices of `visit_order`, by the rating
/// `rate(vertex, edge weight to the aggregate, aggregate's mass)`.
///
/// `blocks` is empty, or has a block for each vertex; no aggregate then spans two blocks. At least
/// `min_aggregate_count` aggregates remain.
pub fn aggregate_vertices(
    adjacency: &Csr<f64>,
    masses: &[f64],
    blocks: &[u32],
    visit_order: impl Iterator<Item = usize>,
    min_aggregate_count: usize,
    rate: impl Fn(usize, f64, f64) -> f64,
) -> Clustering {
    aggregate_with_size_limit(adjacency, masses, blocks, visit_order, min_aggregate_count, None, rate)
}

/// Like [`aggregate_vertices`]. With a `size_limit` of `(sizes, max_size)`, the `sizes` in an aggregate sum to at most
/// `max_size`.
#[inline(always)]
pub fn aggregate_with_size_limit(
    adjacency: &Csr<f64>,
    masses: &[f64],
    blocks: &[u32],
    visit_order: impl Iterator<Item = usize>,
    min_aggregate_count: usize,
    size_limit: Option<(&[f64], f64)>,
    rate: impl Fn(usize, f64, f64) -> f64,
) -> Clustering {
    // In this copy, the entry of a representative is the size of its aggregate.
    let mut size_limit = size_limit.map(|(sizes, max_size)| (sizes.to_vec(), max_size));
    let n = adjacency.row_count();
    let create_singleton = |u: usize| VertexState {
        representative: u as u32,
        block: blocks.get(u).copied().unwrap_or(0),
        mass: masses[u],
        connectivity: 0.0,
    };
    let mut states: Vec<VertexState> = (0..n).map(create_singleton).collect();
    let mut is_aggregated = allocate_zeros::<bool>(n);
    let mut aggregate_count = n;
    // The representatives of the aggregates that are adjacent to the visited vertex.
    let mut candidates = Vec::new();
    let has_poor_locality = adjacency.has_poor_locality();
    for u in visit_order {
        // A visit order is roughly ascending, so the vertices with slightly higher indices come soon.
        if has_poor_locality && u + NEIGHBOR_PREFETCH_DISTANCE < n {
            let get_neighbors_to_rate = |w: usize| if is_aggregated[w] { &[][..] } else { adjacency.neighbors(w) };
            for &v in get_neighbors_to_rate(u + NEIGHBOR_PREFETCH_DISTANCE) {
                prefetch_index(&states, v as usize);
            }
            for &v in get_neighbors_to_rate(u + REPRESENTATIVE_PREFETCH_DISTANCE) {
                prefetch_index(&states, states[v as usize].representative as usize);
            }
        }
        if is_aggregated[u] || aggregate_count <= min_aggregate_count {
            continue;
        }
        let row = adjacency.row(u);
        let block = states[u].block;
        if candidates.len() < row.len() {
            candidates.resize(row.len(), 0);
        }
        let mut candidate_count = 0;
        // Branch-free hot loop: it always writes the next candidate, and keeps it only if it is new.
        for (v, weight) in row {
            let representative = states[v].representative;
            let state = &mut states[representative as usize];
            candidates[candidate_count] = representative;
            candidate_count += usize::from(state.connectivity == 0.0);
            state.connectivity += weight;
        }
        let mut best_rating = 0;
        let mut target = u;
        // Branch-free hot loop: the bit patterns of positive floats are ordered like their values.
        for candidate in candidates[..candidate_count].iter().map(|&candidate| candidate as usize) {
            let state = &mut states[candidate];
            let rating = rate(u, std::mem::take(&mut state.connectivity), state.mass).to_bits() as i64;
            let is_within_limit =
                size_limit.as_ref().is_none_or(|(sizes, max_size)| sizes[candidate] + sizes[u] <= *max_size);
            let is_better = (rating > best_rating) & (state.block == block) & is_within_limit;
            (best_rating, target) = select_unpredictable(is_better, (rating, candidate), (best_rating, target));
        }
        if target != u {
            states[u].representative = target as u32;
            states[target].mass += masses[u];
            if let Some((sizes, _)) = &mut size_limit {
                sizes[target] += sizes[u];
            }
            is_aggregated[u] = true;
            is_aggregated[target] = true;
            aggregate_count -= 1;
        }
    }
    Clustering::from_labels(states.iter().map(|state| state.representative).collect(), n)
}

/// Aggregates in index order by the rating (edge weight) / √(aggregate's mass), without a limit on the mass.
pub fn aggregate_strong_edges(adjacency: &Csr<f64>, masses: &[f64]) -> Clustering {
    aggregate_vertices(adjacency, masses, &[], 0..adjacency.row_count(), 1, |_, weight, mass| weight / mass.sqrt())
}
