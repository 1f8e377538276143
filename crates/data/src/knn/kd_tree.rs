//! Exact neighbor search in low dimensions, with kiddo's k-d tree.

use std::num::NonZero;

use kiddo::{ImmutableKdTree, SquaredEuclidean};

use super::point_set::Points;
use super::top_k::{Neighbor, TopK, is_possible_tie, search_each_query};
use tightcut_model::control::Control;

/// Maximum dimension for which the k-d tree is used.
pub(super) const MAX_DIMENSION: usize = 7;
/// While the last neighbor is tied, a query is repeated with twice as many results, until their number exceeds this
/// multiple of the neighbor count.
const MAX_TIE_EXPANSION: usize = 8;

/// Returns the `neighbor_count` nearest of `points` for each of `queries`. If `queries` is `None`, each point is a
/// query and is excluded from its own list.
pub(super) fn find_neighbors(
    points: &Points,
    queries: Option<&Points>,
    neighbor_count: usize,
    control: &Control<'_>,
) -> Vec<Neighbor> {
    match points.dimension() {
        ..=2 => find_padded_neighbors::<2>(points, queries, neighbor_count, control),
        3..=4 => find_padded_neighbors::<4>(points, queries, neighbor_count, control),
        _ => find_padded_neighbors::<MAX_DIMENSION>(points, queries, neighbor_count, control),
    }
}

/// Returns the coordinates of `row`, padded with zeros to `D` dimensions.
fn pad_row<const D: usize>(points: &Points, row: usize) -> [f64; D] {
    std::array::from_fn(|column| if column < points.dimension() { points.get(row, column) } else { 0.0 })
}

/// [`find_neighbors`] with a tree of `D` dimensions, which kiddo requires at compile time.
fn find_padded_neighbors<const D: usize>(
    points: &Points,
    queries: Option<&Points>,
    neighbor_count: usize,
    control: &Control<'_>,
) -> Vec<Neighbor> {
    let padded_points: Vec<[f64; D]> = (0..points.len()).map(|row| pad_row(points, row)).collect();
    let tree = ImmutableKdTree::<f64, D>::new_from_slice(&padded_points)
        .expect("the coordinates are finite, and the point count fits in 32 bits");
    let excludes_self = queries.is_none();
    let queries = queries.unwrap_or(points);
    search_each_query(queries.len(), neighbor_count, control, |query, top_k: &mut TopK| {
        let coordinates = pad_row(queries, query);
        // Two additional results: one for the query itself, and one that shows whether the last neighbor is tied.
        let mut result_count = NonZero::<usize>::MIN.saturating_add(neighbor_count + 1);
        let results = loop {
            let results = tree.query(&coordinates).nearest_n::<SquaredEuclidean<f64>>(result_count).execute();
            let is_tied = results
                .get(result_count.get() - 1)
                .is_some_and(|last| is_possible_tie(results[neighbor_count].distance, last.distance));
            if !is_tied || result_count.get() > MAX_TIE_EXPANSION * neighbor_count {
                break results;
            }
            result_count = result_count.saturating_add(result_count.get());
        };
        for result in &results {
            let point = result.item as usize;
            if !excludes_self || point != query {
                top_k.insert(point, result.distance);
            }
        }
    })
}
