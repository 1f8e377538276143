//! Neighbor lists, and the choice of the search method that computes them.

use super::metric_space::MetricSpace;
use super::point_set::Points;
use super::top_k::{NO_EXCLUSION, Neighbor, TopK, search_each_query};
use super::{inverted_index, ivf, kd_tree};
use tightcut_model::control::Control;
use tightcut_model::error::{Error, Result};
use tightcut_model::message::Message;

/// A sparse matrix is converted to a dense one if the ratio of all its entries to the stored ones is below this value,
/// because dense matrix products are then faster than the inverted index.
const MIN_SPARSITY_RATIO: usize = 5;
/// Minimum number of queries that amortizes a single-precision copy of the points.
const MIN_IVF_QUERY_COUNT: usize = 8;
/// Up to this number of points, a linear scan is faster than matrix products.
const MAX_SCAN_POINT_COUNT: usize = 300;
/// Up to this ratio of the point count to the neighbor count, a linear scan is faster than an index.
const MAX_SCAN_POINTS_PER_NEIGHBOR: usize = 8;

/// Whether the neighbors are a small enough fraction of the points for an index to be faster than a linear scan.
fn is_selective(point_count: usize, neighbor_count: usize) -> bool {
    MAX_SCAN_POINTS_PER_NEIGHBOR * neighbor_count < point_count
}

/// Whether matrix products find `neighbor_count` of `point_count` points faster than a linear scan.
fn is_ivf_faster(point_count: usize, neighbor_count: usize) -> bool {
    point_count > MAX_SCAN_POINT_COUNT && is_selective(point_count, neighbor_count)
}

/// One list of nearest neighbors for each query. All lists have the same length, and are sorted by ascending distance.
pub struct Neighbours {
    /// Number of neighbors per query, which is at least 1.
    pub(super) list_length: usize,
    /// The concatenated lists.
    pub(super) entries: Vec<Neighbor>,
    /// A description of the search method, for a note to the user.
    pub(super) method: Message,
}

impl Neighbours {
    /// The number of neighbors per query.
    #[doc(hidden)]
    pub fn list_length(&self) -> usize {
        self.list_length
    }

    /// The number of queries.
    #[doc(hidden)]
    pub fn query_count(&self) -> usize {
        self.entries.len() / self.list_length
    }

    /// Returns the neighbors of `query`.
    #[doc(hidden)]
    pub fn get_list(&self, query: usize) -> &[Neighbor] {
        &self.entries[query * self.list_length..][..self.list_length]
    }

    /// The lists of all queries, in order.
    pub(super) fn lists(&self) -> impl Iterator<Item = &[Neighbor]> {
        self.entries.chunks(self.list_length)
    }

    /// Returns the label with the largest total weight among the neighbors of each query. The weight of a neighbor is
    /// the reciprocal of its squared distance, and a tie goes to the label of the nearer neighbor.
    ///
    /// A neighbor whose index is out of range for `labels` is ignored. A query without any other neighbor gets −1.
    pub fn vote(&self, labels: &[i32]) -> Vec<i32> {
        self.lists().map(|list| find_weighted_majority_label(list, labels).unwrap_or(-1)).collect()
    }

    /// Finds the `neighbor_count` nearest other points of each point in `space`.
    ///
    /// `neighbor_count` must be at least 1 and less than the point count. Only the inverted-file search can be
    /// approximate, and only it observes the deadline of `control`. All methods can be cancelled.
    pub(super) fn find_all(
        space: &MetricSpace,
        neighbor_count: usize,
        force_exact: bool,
        control: &Control<'_>,
    ) -> Result<Self> {
        let point_count = space.point_count();
        let untimed_control = &control.without_deadline();
        let (entries, method) = match space {
            MetricSpace::Euclidean(points) if points.is_sparse() => {
                if points.entry_count() * MIN_SPARSITY_RATIO > point_count * points.dimension() {
                    let dense_space = MetricSpace::Euclidean(points.to_dense()?);
                    return Self::find_all(&dense_space, neighbor_count, force_exact, control);
                }
                let entries = inverted_index::find_neighbors(points, None, neighbor_count, untimed_control);
                (entries, "exact, inverted index".into())
            }
            MetricSpace::Precomputed { distances, .. } if distances.is_sparse() => {
                let entries = search_each_query(point_count, neighbor_count, untimed_control, |query, top_k| {
                    insert_stored_distances(distances, query, top_k);
                });
                (entries, "precomputed, from the sparse distance matrix".into())
            }
            MetricSpace::Euclidean(points)
                if points.dimension() <= kd_tree::MAX_DIMENSION && is_selective(point_count, neighbor_count) =>
            {
                (kd_tree::find_neighbors(points, None, neighbor_count, untimed_control), "exact, k-d tree".into())
            }
            MetricSpace::Euclidean(points) if is_ivf_faster(point_count, neighbor_count) => {
                ivf::find_neighbors(points, neighbor_count, force_exact, control)?
            }
            _ => {
                let entries = search_each_query(point_count, neighbor_count, untimed_control, |query, top_k| {
                    top_k.scan_points(
                        point_count,
                        query,
                        #[inline(always)]
                        |point| space.compute_squared_distance(query, point),
                    );
                });
                (entries, "exact, all pairs".into())
            }
        };
        if untimed_control.should_stop() {
            return Err(Error::Cancelled);
        }
        Ok(Self { list_length: neighbor_count, entries, method })
    }

    /// Finds the exact `neighbor_count` nearest of `points` for each of `queries`. Both must be dense, or both sparse.
    #[doc(hidden)]
    pub fn find_for_queries(points: &Points, queries: &Points, neighbor_count: usize) -> Self {
        let control = &Control::default();
        let entries = if points.is_sparse() {
            inverted_index::find_neighbors(points, Some(queries), neighbor_count, control)
        } else if points.dimension() <= kd_tree::MAX_DIMENSION {
            kd_tree::find_neighbors(points, Some(queries), neighbor_count, control)
        } else if is_ivf_faster(points.len(), neighbor_count) && queries.len() >= MIN_IVF_QUERY_COUNT {
            ivf::query_neighbors(points, queries, None, neighbor_count)
        } else {
            search_each_query(queries.len(), neighbor_count, control, |query, top_k| {
                top_k.scan_points(
                    points.len(),
                    NO_EXCLUSION,
                    #[inline(always)]
                    |point| queries.compute_squared_distance(query, points, point),
                );
            })
        };
        Self { list_length: neighbor_count, entries, method: "exact".into() }
    }
}

/// Inserts the off-diagonal entries in row `query` of a sparse distance matrix into `top_k`. If there are too few, the
/// list is padded with the query itself at an infinite distance.
fn insert_stored_distances(distances: &Points, query: usize, top_k: &mut TopK) {
    for (point, distance) in distances.row_entries(query) {
        if point != query {
            top_k.insert(point, distance * distance);
        }
    }
    top_k.pad_with(query);
}

/// Returns the result of [`Neighbours::vote`] for one `list`, or `None` if no neighbor has a label.
fn find_weighted_majority_label(list: &[Neighbor], labels: &[i32]) -> Option<i32> {
    let get_label = |neighbor: &Neighbor| labels.get(neighbor.index as usize).copied();
    let sum_weights = |label: i32| -> f64 {
        let matching_neighbors = list.iter().filter(|neighbor| get_label(neighbor) == Some(label));
        matching_neighbors.map(|neighbor| neighbor.squared_distance.recip()).sum()
    };
    // `max_by` returns the last maximum, which is the nearest neighbor in reverse order.
    list.iter().rev().filter_map(get_label).max_by(|&left, &right| sum_weights(left).total_cmp(&sum_weights(right)))
}

#[cfg(test)]
mod tests {
    use rand::RngExt;
    use tightcut_model::random::create_rng;

    use super::*;

    const NEIGHBOR_COUNT: usize = 10;

    /// Returns the recall of the search on about 200 queries, relative to a linear scan, and the search method.
    fn measure_recall(points: Points, force_exact: bool) -> (f64, Message) {
        let point_count = points.len();
        let space = MetricSpace::Euclidean(points);
        let neighbors = Neighbours::find_all(&space, NEIGHBOR_COUNT, force_exact, &Control::default()).unwrap();
        let queries = (0..point_count).step_by(point_count / 200);
        let expected_count = NEIGHBOR_COUNT * queries.len();
        let mut top_k = TopK::new(NEIGHBOR_COUNT);
        let mut hit_count = 0;
        for query in queries {
            top_k.scan_points(point_count, query, |point| space.compute_squared_distance(query, point));
            for expected in top_k.sort_neighbors() {
                if neighbors.get_list(query).iter().any(|actual| actual.index == expected.index) {
                    hit_count += 1;
                }
            }
        }
        (f64::from(hit_count) / expected_count as f64, neighbors.method)
    }

    /// Returns points in 40 clusters. Each cluster is a unit cube, at an offset of at most `separation` in each
    /// coordinate.
    fn generate_clusters(point_count: usize, dimension: usize, separation: f64) -> Points {
        let mut rng = create_rng(3, 0);
        let mut values = Vec::new();
        for row in 0..point_count {
            let cluster = row % 40;
            for column in 0..dimension {
                let offset = separation * ((cluster * (column + 7)) as f64).sin();
                values.push(offset + rng.random::<f64>());
            }
        }
        Points::new(values, dimension).unwrap()
    }

    #[test]
    fn kd_tree_search_matches_linear_scan() {
        assert_eq!(measure_recall(generate_clusters(2000, 3, 2.0), false), (1.0, "exact, k-d tree".into()));
    }

    #[test]
    fn exhaustive_ivf_search_matches_linear_scan() {
        let expected = (1.0, "exact, blocked matrix products".into());
        assert_eq!(measure_recall(generate_clusters(2000, 20, 2.0), false), expected);
    }

    /// Some rows have only rare features. The posting lists of the other rows span two tiles.
    #[test]
    fn inverted_index_search_matches_linear_scan() {
        let point_count = 17_000;
        let dimension = 900;
        let mut rng = create_rng(5, 0);
        let generate_entry = |index: usize| {
            let column_count = if index.is_multiple_of(5) { 2 } else { dimension };
            (index / 3, rng.random_range(0..column_count), rng.random::<f64>())
        };
        let entries: Vec<_> = (0..3 * point_count).map(generate_entry).collect();
        let points = Points::from_sparse(point_count, dimension, entries.into_iter()).unwrap();
        assert_eq!(measure_recall(points, false), (1.0, "exact, inverted index".into()));
    }

    #[test]
    fn exact_search_with_separation_beyond_single_precision_has_full_recall() {
        let (recall, _) = measure_recall(generate_clusters(1000, 20, 1e7), true);
        assert_eq!(recall, 1.0);
    }

    #[test]
    fn approximate_search_has_high_recall() {
        let (recall, method) = measure_recall(generate_clusters(30_000, 24, 0.6), false);
        assert!(recall >= 0.98 && method.starts_with("approximate"), "recall {recall}, method {method}");
    }
}
