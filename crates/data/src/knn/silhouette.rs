//! The silhouette coefficient of a clustering, estimated on a sample.
//!
//! The silhouette of a point is (b − a) / max(a, b), where a is its mean distance to the other points of its cluster,
//! and b is its smallest mean distance to the points of another cluster. It is 0 where that formula is undefined.

use super::metric_space::MetricSpace;
use tightcut_linalg::parallel::ParallelTasks;
use tightcut_model::random::create_rng;

/// Maximum number of sample points.
const MAX_SAMPLE_SIZE: usize = 1000;
/// The id of the random stream that draws the sample.
const SAMPLE_STREAM_ID: u64 = 0x511;

/// Returns the mean silhouette of `labels`, which are below `k`. Points with a negative label are excluded.
pub fn compute_mean_silhouette(space: &MetricSpace, labels: &[i32], k: usize) -> f64 {
    let point_count = space.point_count();
    let mut rng = create_rng(0, SAMPLE_STREAM_ID);
    let mut sample = rand::seq::index::sample(&mut rng, point_count, point_count.min(MAX_SAMPLE_SIZE)).into_vec();
    sample.retain(|&point| labels[point] >= 0);
    let compute_silhouette = |&point: &usize| {
        let mut distance_sums = vec![0.0; k];
        let mut member_counts = vec![0.0; k];
        for &other in sample.iter().filter(|&&other| other != point) {
            let cluster = labels[other] as usize;
            distance_sums[cluster] += space.compute_squared_distance(point, other).sqrt();
            member_counts[cluster] += 1.0;
        }
        // The mean is NaN for a cluster without sample points, and `f64::min` ignores NaN.
        let compute_mean_distance = |cluster: usize| distance_sums[cluster] / member_counts[cluster];
        let point_cluster = labels[point] as usize;
        let a = compute_mean_distance(point_cluster);
        let b = (0..k).filter(|&cluster| cluster != point_cluster).map(compute_mean_distance).fold(f64::NAN, f64::min);
        let silhouette = (b - a) / b.max(a);
        if silhouette.is_finite() { silhouette } else { 0.0 }
    };
    // The sum is sequential, so that the result does not depend on the thread count.
    let silhouettes: Vec<f64> = sample.iter().map_parallel(compute_silhouette);
    silhouettes.iter().sum::<f64>() / sample.len() as f64
}
