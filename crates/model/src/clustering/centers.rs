//! Assignment of points to their nearest centers.
//!
//! The center c that minimizes ‖x − c‖² maximizes the affine score ⟨x, c⟩ − ½‖c‖², so the scores of a chunk of points
//! are one matrix product.

use faer::{Accum, Mat};
use rayon::prelude::*;
use tightcut_linalg::multivector::{CHUNK_ROWS, multiply_matrices};
use tightcut_linalg::{MultiVector, Operator, dispatch_simd, dot};

use super::labels::Clustering;

/// Assigns each row x of `points` to the cluster j with the highest score ⟨x, column j of `directions`⟩ + `offsets[j]`.
///
/// A cluster that would be empty gets the point whose score decreases least by moving there.
pub fn assign_to_centers(points: &MultiVector<f32>, directions: &Mat<f32>, offsets: &[f32]) -> Vec<u32> {
    let n = points.row_count();
    let k = directions.ncols();
    let mut labels = vec![0u32; n];
    let mut best_scores = vec![f32::NEG_INFINITY; n];
    let chunks = labels.par_chunks_mut(CHUNK_ROWS).zip(best_scores.par_chunks_mut(CHUNK_ROWS)).enumerate();
    chunks.for_each_init(
        || Mat::<f32>::zeros(CHUNK_ROWS, k),
        |products, (chunk_index, (labels, best_scores))| {
            let first_row = chunk_index * CHUNK_ROWS;
            let rows = points.view(first_row..first_row + labels.len());
            let output = products.as_mut().subrows_mut(0, labels.len());
            multiply_matrices(output, Accum::Replace, rows, directions.as_ref());
            dispatch_simd(
                #[inline(always)]
                || {
                    for (j, &offset) in offsets.iter().enumerate() {
                        // The stores are unconditional, so that this loop is vectorized.
                        for ((label, best_score), &product) in
                            labels.iter_mut().zip(best_scores.iter_mut()).zip(products.col_as_slice(j))
                        {
                            let score = product + offset;
                            let is_better = score > *best_score;
                            *label = if is_better { j as u32 } else { *label };
                            *best_score = if is_better { score } else { *best_score };
                        }
                    }
                },
            );
        },
    );
    let mut clustering = Clustering { labels, cluster_count: k };
    clustering.fill_small_clusters(
        |_| 1,
        |empty_cluster, is_movable| {
            let direction = directions.col_as_slice(empty_cluster);
            // The cluster's offset is the same for all points, so it is omitted from the loss.
            let losses = (0..n)
                .filter(|&row| is_movable(row))
                .map(|row| (row, best_scores[row] - dot(points.row(row), direction)));
            losses.min_by(|(_, a), (_, b)| a.total_cmp(b)).map(|(row, _)| row)
        },
    );
    clustering.labels
}

/// The directions and offsets with which [`assign_to_centers`] selects the nearest of `k` centers.
/// `get_coordinate(j, i)` is coordinate i of center j.
pub fn prepare_centers(
    k: usize,
    dimension: usize,
    get_coordinate: impl Fn(usize, usize) -> f32,
) -> (Mat<f32>, Vec<f32>) {
    let directions = Mat::from_fn(dimension, k, |i, j| get_coordinate(j, i));
    let offsets = (0..k).map(|j| -0.5 * dot(directions.col_as_slice(j), directions.col_as_slice(j))).collect();
    (directions, offsets)
}

/// The sum of the rows of `points` in each cluster.
pub fn sum_cluster_points(points: &MultiVector<f32>, clustering: &Clustering) -> MultiVector<f32> {
    let mut sums = MultiVector::zeros(clustering.cluster_count, points.column_count());
    clustering.list_members(|_| 1f32).apply(points, &mut sums);
    sums
}

/// The update step of Lloyd's algorithm: [`prepare_centers`] for the mean of each cluster.
pub fn prepare_centroids(points: &MultiVector<f32>, clustering: &Clustering) -> (Mat<f32>, Vec<f32>) {
    let sums = sum_cluster_points(points, clustering);
    let counts = clustering.count_members();
    prepare_centers(clustering.cluster_count, points.column_count(), |cluster, axis| {
        sums.row(cluster)[axis] / counts[cluster].max(1) as f32
    })
}
