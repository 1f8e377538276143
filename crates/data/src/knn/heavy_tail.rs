//! The default kernel: an edge of length d has the weight (σ / max(d, σ))², with one global bandwidth σ.
//!
//! With local bandwidths, a group of near-duplicates or a few outliers would look like any other cluster, and cutting
//! it off would cost almost nothing. With this kernel, no weight exceeds 1, and the weight of a long edge decays only
//! polynomially.

use super::search::Neighbours;
use super::top_k::Neighbor;

/// The default neighbor count at an intrinsic dimension of 0, before clamping.
const BASE_NEIGHBOR_COUNT: f64 = 6.0;
/// Number of additional neighbors per intrinsic dimension. Thin manifolds such as spirals need few neighbors, and
/// high-dimensional data need more.
const NEIGHBORS_PER_DIMENSION: f64 = 2.0;
/// Minimum of the default neighbor count.
pub(super) const MIN_NEIGHBOR_COUNT: usize = 12;
/// Maximum of the default neighbor count.
pub(super) const MAX_NEIGHBOR_COUNT: usize = 20;
/// σ is the median distance to the neighbor with this rank, where the nearest has rank 1.
const BANDWIDTH_RANK: usize = 7;
/// The factor on the weight of an edge if only one endpoint has the other as a neighbor.
pub(super) const NON_MUTUAL_WEIGHT_FACTOR: f64 = 1.0 / 3.0;
/// The factor on the weight of an edge that is added to connect two components.
pub(super) const COMPONENT_LINK_WEIGHT_FACTOR: f64 = 1e-3;

/// Returns the median of `compute_statistic` over all neighbor lists. Values that are zero, subnormal, infinite or NaN
/// are excluded, and the result is `None` if no value remains.
fn compute_median(neighbors: &Neighbours, compute_statistic: impl Fn(&[Neighbor]) -> f64) -> Option<f64> {
    let mut values: Vec<f64> = neighbors.lists().map(compute_statistic).filter(|value| value.is_normal()).collect();
    if values.is_empty() {
        return None;
    }
    let middle = values.len() / 2;
    let (_, median, _) = values.select_nth_unstable_by(middle, f64::total_cmp);
    Some(*median)
}

/// Estimates the intrinsic dimension D of the data: the neighbor of rank 2r is 2^(1/D) times as far away as that of
/// rank r.
fn estimate_intrinsic_dimension(neighbors: &Neighbours) -> Option<f64> {
    let rank = neighbors.list_length.min(MIN_NEIGHBOR_COUNT) / 2;
    if rank == 0 {
        return None;
    }
    let compute_log_ratio =
        |list: &[Neighbor]| (list[2 * rank - 1].squared_distance / list[rank - 1].squared_distance).log2();
    Some(2.0 / compute_median(neighbors, compute_log_ratio)?)
}

/// Returns the default neighbor count for the intrinsic dimension of the data.
pub(super) fn choose_neighbor_count(neighbors: &Neighbours) -> usize {
    let dimension = estimate_intrinsic_dimension(neighbors).unwrap_or(0.0);
    let neighbor_count = (BASE_NEIGHBOR_COUNT + NEIGHBORS_PER_DIMENSION * dimension).round() as usize;
    neighbor_count.clamp(MIN_NEIGHBOR_COUNT, MAX_NEIGHBOR_COUNT)
}

/// Returns σ². For small inputs, [`BANDWIDTH_RANK`] is capped at half the point count and at the list length.
pub(super) fn compute_squared_bandwidth(neighbors: &Neighbours) -> f64 {
    let rank = BANDWIDTH_RANK.min(neighbors.query_count() / 2).min(neighbors.list_length);
    compute_median(neighbors, |list| list[rank - 1].squared_distance).unwrap_or(f64::INFINITY)
}

/// Returns the weight (σ / max(d, σ))², given d² and σ².
pub(super) fn compute_weight(squared_distance: f64, squared_bandwidth: f64) -> f64 {
    if squared_distance > squared_bandwidth { squared_bandwidth / squared_distance } else { 1.0 }
}
