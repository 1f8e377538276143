//! Rounding of points to clusters, by k-means or by the spectral rotation of Yu and Shi.
//!
//! Both alternate between fitting k directions to the clusters, and assigning each point x to the cluster j that
//! maximizes ⟨x, direction_j⟩ + offset_j. For k-means the directions are the centroids c_j, with the offsets −‖c_j‖²/2.
//! For rotation they are the polar factor of the cluster sums, with offsets of 0. The iteration stops when at most 0.2%
//! of the labels change, or after 30 iterations.

use faer::Mat;
use rand::RngExt;
use tightcut_linalg::dense::compute_polar_factor;
use tightcut_linalg::multivector::{CHUNK_ROWS, cast_matrix};
use tightcut_linalg::parallel::ParallelTasks;
use tightcut_linalg::{MultiVector, dispatch_simd, dot, squared_distance, sum_in_lanes};
use tightcut_model::clustering::Clustering;
use tightcut_model::clustering::centers::{assign_to_centers, prepare_centers, prepare_centroids, sum_cluster_points};
use tightcut_model::control::Control;
use tightcut_model::random::SeededRng;
use tightcut_model::settings::Rounding;

/// Maximum number of Lloyd iterations.
const MAX_ITERATIONS: usize = 30;
/// The iteration has converged when there are at least this many points for each changed label.
const MIN_POINTS_PER_CHANGE: usize = 500;
/// Number of candidates that greedy k-means++ samples for each center.
const CANDIDATES_PER_CENTER: usize = 3;
/// Number of points in each parallel task of the initialization.
const SEEDING_CHUNK_ROWS: usize = 8 * CHUNK_ROWS;
/// Lower limit on the norm by which a row is divided, so that a zero row stays zero.
const MIN_ROW_NORM: f32 = 1e-30;

/// Expands [`Rounding::Best`] to both roundings, and returns any other value as the only element.
pub(crate) fn select_roundings(rounding: Rounding) -> Vec<Rounding> {
    if rounding == Rounding::Best { vec![Rounding::Kmeans, Rounding::Rotation] } else { vec![rounding] }
}

/// Returns a copy of `points` with each row scaled to length 1.
pub fn normalize_rows(points: &MultiVector<f32>) -> MultiVector<f32> {
    let mut normalized = points.clone();
    normalized.update_rows(|_, point| {
        let inverse_norm = dot(point, point).sqrt().max(MIN_ROW_NORM).recip();
        point.iter_mut().for_each(|x| *x *= inverse_norm);
    });
    normalized
}

/// Improves `labels` by k-means or by spectral rotation. For rotation, the rows of `points` should have length 1.
pub fn run_lloyd_iterations(
    points: &MultiVector<f32>,
    labels: Vec<u32>,
    k: usize,
    rounding: Rounding,
    control: &Control<'_>,
) -> Vec<u32> {
    let dimension = points.column_count();
    let mut clustering = Clustering { labels, cluster_count: k };
    for _ in 0..MAX_ITERATIONS {
        if control.should_stop() {
            break;
        }
        let (directions, offsets) = if rounding == Rounding::Rotation {
            let cluster_sums = sum_cluster_points(points, &clustering);
            let transposed_sums =
                Mat::from_fn(dimension, k, |axis, cluster| f64::from(cluster_sums.row(cluster)[axis]));
            let rotation = compute_polar_factor(transposed_sums.as_ref());
            (cast_matrix(rotation.as_ref()), vec![0.0; k])
        } else {
            prepare_centroids(points, &clustering)
        };
        let new_labels = assign_to_centers(points, &directions, &offsets);
        let changed_count = new_labels.iter().zip(&clustering.labels).filter(|(new, old)| new != old).count();
        clustering.labels = new_labels;
        if MIN_POINTS_PER_CHANGE * changed_count <= points.row_count() {
            break;
        }
    }
    clustering.labels
}

/// Chooses `k` points as centers, and returns the index of the nearest center for each point.
///
/// For k-means it uses greedy k-means++. For rotation, each center is the point that is closest to orthogonal to the
/// previous centers. If the run is aborted, the remaining centers are sampled uniformly.
pub fn initialize_labels(
    points: &MultiVector<f32>,
    k: usize,
    rounding: Rounding,
    control: &Control<'_>,
    rng: &mut SeededRng,
) -> Vec<u32> {
    let n = points.row_count();
    let initial_score = if rounding == Rounding::Rotation { 0.0 } else { f32::MAX };
    let mut centers = vec![rng.random_range(0..n)];
    let mut seeding = SeedingScores::compute(points, &vec![initial_score; n], centers[0], rounding);
    while centers.len() < k && !control.should_abort() {
        let candidates: Vec<usize> = if rounding == Rounding::Rotation {
            vec![seeding.find_max_score_point()]
        } else {
            (0..CANDIDATES_PER_CENTER).map(|_| seeding.sample_point(rng)).collect()
        };
        let (center, updated_seeding) = candidates
            .into_iter()
            .map(|center| (center, SeedingScores::compute(points, &seeding.scores, center, rounding)))
            .min_by(|(_, a), (_, b)| a.total().total_cmp(&b.total()))
            .expect("there is at least one candidate");
        seeding = updated_seeding;
        centers.push(center);
    }
    centers.extend(rand::seq::index::sample(rng, n, k - centers.len()));
    let (directions, offsets) =
        prepare_centers(k, points.column_count(), |cluster, axis| points.row(centers[cluster])[axis]);
    assign_to_centers(points, &directions, &offsets)
}

/// The dissimilarity between each point and the centers that have been chosen.
struct SeedingScores {
    /// For k-means, the squared distance from each point to its nearest center. For rotation, −Σ |⟨point, center⟩|.
    scores: Vec<f32>,
    /// The sum of each chunk of [`SEEDING_CHUNK_ROWS`] scores.
    chunk_sums: Vec<f64>,
}

impl SeedingScores {
    /// Computes the scores that result from `previous_scores` when the point with index `center` becomes a center.
    fn compute(points: &MultiVector<f32>, previous_scores: &[f32], center: usize, rounding: Rounding) -> Self {
        let center = points.padded_row(center);
        let mut scores = previous_scores.to_vec();
        let chunk_sums = scores.chunks_mut(SEEDING_CHUNK_ROWS).enumerate().map_parallel(|(chunk_index, chunk)| {
            dispatch_simd(
                #[inline(always)]
                || {
                    for (row, score) in (chunk_index * SEEDING_CHUNK_ROWS..).zip(chunk.iter_mut()) {
                        *score = match rounding {
                            Rounding::Rotation => *score - dot(points.padded_row(row), center).abs(),
                            _ => score.min(squared_distance(points.padded_row(row), center)),
                        };
                    }
                    f64::from(sum_in_lanes(chunk, chunk, |score, _| score))
                },
            )
        });
        Self { scores, chunk_sums }
    }

    /// The sum of all scores.
    fn total(&self) -> f64 {
        self.chunk_sums.iter().sum()
    }

    /// Returns the index of the last point with the highest score.
    fn find_max_score_point(&self) -> usize {
        (0..self.scores.len()).max_by(|&a, &b| self.scores[a].total_cmp(&self.scores[b])).unwrap_or(0)
    }

    /// Samples the index of a point with a probability proportional to its score.
    fn sample_point(&self, rng: &mut SeededRng) -> usize {
        let mut target = rng.random::<f64>() * self.total();
        let chunk_start = SEEDING_CHUNK_ROWS * search_cumulative_sum(self.chunk_sums.iter().copied(), &mut target);
        let scores = self.scores[chunk_start..].iter().map(|&score| f64::from(score));
        chunk_start + search_cumulative_sum(scores, &mut target)
    }
}

/// Returns the first index at which the cumulative sum of `weights` exceeds `target`, or 0 if there is none. The
/// weights that are skipped are subtracted from `target`.
fn search_cumulative_sum(weights: impl Iterator<Item = f64>, target: &mut f64) -> usize {
    for (index, weight) in weights.enumerate() {
        if weight > *target {
            return index;
        }
        *target -= weight;
    }
    0
}
