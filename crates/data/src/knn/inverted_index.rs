//! Exact neighbor search among sparse points, with an inverted index.
//!
//! ‖x − y‖² = ‖x‖² + ‖y‖² − 2⟨x, y⟩, and one pass over the posting lists of the features of a query x gives ⟨x, y⟩ for
//! all points y. Among the points that have no feature in common with x, those with the smallest norms are the nearest.
//! The best candidates are then reranked by their directly computed distances.

use std::ops::Range;

use rayon::prelude::*;

use super::point_set::Points;
use super::top_k::{NO_EXCLUSION, Neighbor, TopK};
use tightcut_linalg::{Csr, dispatch_simd};
use tightcut_model::control::Control;

/// Number of additional candidates that are reranked, to resolve near ties.
const EXTRA_CANDIDATE_COUNT: usize = 4;
/// A query scans all points if the ratio of the point count to the total length of its posting lists is at most this
/// value.
const MAX_SCAN_RATIO: usize = 8;
/// Number of queries per parallel task. They scan each tile in turn, while the tile and its postings stay in the cache.
const QUERIES_PER_TASK: usize = 64;
/// Number of points per tile.
const TILE_SIZE: usize = 1 << 14;
/// Number of points that one vectorized comparison with the pruning threshold covers.
const PRUNING_CHUNK_SIZE: usize = 32;

/// The points, indexed by feature.
struct InvertedIndex {
    /// One row for each feature: the points in which it is nonzero, in ascending order, with their values.
    postings: Csr<f64>,
    /// ‖y‖² for each point y.
    squared_norms: Vec<f64>,
    /// The points with the smallest norms, as many as a query has candidates.
    smallest_norm_points: Vec<usize>,
}

/// A stored feature of a query.
struct QueryFeature {
    /// The entries of the feature's posting list that have not been read yet.
    unread_postings: Range<usize>,
    /// The query's value of the feature.
    value: f64,
}

/// The search state of a query x.
struct Query {
    /// ‖x‖².
    squared_norm: f64,
    /// The stored features of x.
    features: Vec<QueryFeature>,
    /// The nearest points so far, by ‖x‖² + ‖y‖² − 2⟨x, y⟩.
    candidates: TopK,
}

fn compute_squared_norm(points: &Points, row: usize) -> f64 {
    points.row_entries(row).map(|(_, value)| value * value).sum()
}

/// Returns the `neighbor_count` nearest of `points` for each of `queries`. If `queries` is `None`, each point is a
/// query and is excluded from its own list.
pub(super) fn find_neighbors(
    points: &Points,
    queries: Option<&Points>,
    neighbor_count: usize,
    control: &Control<'_>,
) -> Vec<Neighbor> {
    let excludes_self = queries.is_none();
    let queries = queries.unwrap_or(points);
    // One candidate may be the query itself.
    let candidate_count = neighbor_count + EXTRA_CANDIDATE_COUNT + 1;
    let index = InvertedIndex::new(points, queries.dimension(), candidate_count);
    let create_query = |row: usize| Query {
        squared_norm: compute_squared_norm(queries, row),
        features: queries
            .row_entries(row)
            .map(|(column, value)| QueryFeature { unread_postings: index.postings.row_range(column), value })
            .collect(),
        candidates: TopK::new(candidate_count),
    };
    let mut neighbors = vec![Neighbor::default(); queries.len() * neighbor_count];
    neighbors.par_chunks_mut(QUERIES_PER_TASK * neighbor_count).enumerate().for_each_init(
        || (vec![0.0; points.len()], TopK::new(neighbor_count)),
        |(dot_products, top_k), (task, lists)| {
            if control.should_stop() {
                return;
            }
            let first_row = QUERIES_PER_TASK * task;
            let mut batch: Vec<Query> = (first_row..).take(lists.len() / neighbor_count).map(create_query).collect();
            index.collect_candidates(&mut batch, dot_products);
            for ((row, mut query), list) in (first_row..).zip(batch).zip(lists.chunks_mut(neighbor_count)) {
                top_k.clear();
                for candidate in query.candidates.sort_neighbors() {
                    let point = candidate.index as usize;
                    if !excludes_self || point != row {
                        top_k.insert(point, queries.compute_squared_distance(row, points, point));
                    }
                }
                list.copy_from_slice(top_k.sort_neighbors());
            }
        },
    );
    neighbors
}

impl InvertedIndex {
    /// Indexes `points` for queries that have `query_dimension` features and keep `candidate_count` candidates.
    fn new(points: &Points, query_dimension: usize, candidate_count: usize) -> Self {
        let squared_norms: Vec<f64> = (0..points.len()).map(|row| compute_squared_norm(points, row)).collect();
        let mut smallest_norms = TopK::new(candidate_count);
        smallest_norms.scan_points(points.len(), NO_EXCLUSION, |row| squared_norms[row]);
        let nonzeros = points.triples().filter(|&(_, _, value)| value != 0.0);
        let transposed_entries = nonzeros.map(|(row, column, value)| (column, row, value));
        Self {
            postings: Csr::from_entries(points.dimension().max(query_dimension), transposed_entries),
            smallest_norm_points: smallest_norms.sort_neighbors().iter().map(|point| point.index as usize).collect(),
            squared_norms,
        }
    }

    /// Fills the candidates of each query in `batch`. `dot_products` is scratch memory with one element for each point,
    /// and is all zeros before and after the call.
    fn collect_candidates(&self, batch: &mut [Query], dot_products: &mut [f64]) {
        let point_count = self.squared_norms.len();
        let mut scanning_queries = Vec::new();
        for query in batch {
            let posting_count: usize = query.features.iter().map(|feature| feature.unread_postings.len()).sum();
            if MAX_SCAN_RATIO * posting_count < point_count {
                self.insert_posting_candidates(query, dot_products);
            } else {
                scanning_queries.push(query);
            }
        }
        for tile_start in (0..point_count).step_by(TILE_SIZE) {
            let tile_end = point_count.min(tile_start + TILE_SIZE);
            for query in &mut scanning_queries {
                self.insert_tile_candidates(query, tile_start, &mut dot_products[tile_start..tile_end]);
            }
        }
    }

    /// Adds the dot product of `query` with the point `first_point + i` to `dot_products[i]`, and advances the query's
    /// posting lists past those points.
    #[inline(always)]
    fn accumulate_dot_products(&self, query: &mut Query, first_point: usize, dot_products: &mut [f64]) {
        for QueryFeature { unread_postings, value } in &mut query.features {
            let points = &self.postings.columns[unread_postings.clone()];
            let point_values = &self.postings.values[unread_postings.clone()];
            let mut read_count = 0;
            for (&point, point_value) in points.iter().zip(point_values) {
                let Some(dot_product) = dot_products.get_mut(point as usize - first_point) else { break };
                *dot_product += *value * point_value;
                read_count += 1;
            }
            unread_postings.start += read_count;
        }
    }

    /// Inserts the points with the smallest norms and the points in the query's posting lists as candidates.
    fn insert_posting_candidates(&self, query: &mut Query, dot_products: &mut [f64]) {
        let posting_lists: Vec<&[u32]> =
            query.features.iter().map(|feature| &self.postings.columns[feature.unread_postings.clone()]).collect();
        let listed_points = posting_lists.iter().copied().flatten().map(|&point| point as usize);
        let points = self.smallest_norm_points.iter().copied().chain(listed_points);
        self.accumulate_dot_products(query, 0, dot_products);
        points.clone().for_each(|point| {
            // A point may occur in several lists. NaN marks it as visited, because `TopK::insert` ignores NaN.
            let dot_product = std::mem::replace(&mut dot_products[point], f64::NAN);
            query.candidates.insert(point, query.squared_norm + self.squared_norms[point] - 2.0 * dot_product);
        });
        points.for_each(|point| dot_products[point] = 0.0);
    }

    /// Inserts the `dot_products.len()` points from `tile_start` on as candidates.
    fn insert_tile_candidates(&self, query: &mut Query, tile_start: usize, dot_products: &mut [f64]) {
        self.accumulate_dot_products(query, tile_start, dot_products);
        let query_squared_norm = query.squared_norm;
        let norm_chunks = self.squared_norms[tile_start..].chunks(PRUNING_CHUNK_SIZE);
        let chunks = norm_chunks.zip(dot_products.chunks_mut(PRUNING_CHUNK_SIZE));
        let chunk_starts = (tile_start..).step_by(PRUNING_CHUNK_SIZE);
        dispatch_simd(
            #[inline(always)]
            || {
                for (chunk_start, (squared_norms, dot_products)) in chunk_starts.zip(chunks) {
                    let squared_distances = squared_norms
                        .iter()
                        .zip(&*dot_products)
                        .map(|(squared_norm, dot_product)| query_squared_norm + squared_norm - 2.0 * dot_product);
                    // The fold is branch-free and has no early exit, so that it vectorizes.
                    let threshold = query.candidates.pruning_threshold;
                    let has_candidate = squared_distances
                        .clone()
                        .fold(false, |has_candidate, squared_distance| has_candidate | (squared_distance <= threshold));
                    if has_candidate {
                        for (point, squared_distance) in (chunk_start..).zip(squared_distances) {
                            query.candidates.insert(point, squared_distance);
                        }
                    }
                    dot_products.fill(0.0);
                }
            },
        );
    }
}
