//! Fixed vertices: those whose cluster is prescribed.
//!
//! In this module, `fixed_clusters` has the prescribed cluster of each vertex, or `NONE` for a free vertex. It is empty
//! if the user has given no such array.

use tightcut_linalg::NONE;

use super::matching::find_max_weight_matching;
use crate::clustering::Clustering;
use crate::ensure;
use crate::error::Result;

/// Checks that a vertex can be fixed to `cluster` in a partition into `k` clusters.
pub(super) fn validate_fixed_cluster(cluster: u32, k: usize) -> Result<()> {
    ensure!((cluster as usize) < k, "invalid cluster {cluster} of a fixed vertex: expected 0 to {}", k - 1);
    Ok(())
}

/// The number of fixed vertices whose label is not their prescribed cluster.
pub(super) fn count_fixed_violations(fixed_clusters: &[u32], labels: &[u32]) -> usize {
    fixed_clusters.iter().zip(labels).filter(|&(&cluster, &label)| cluster != NONE && cluster != label).count()
}

/// Makes `labels` agree with `fixed_clusters`.
///
/// It permutes the `k` cluster numbers to match as many fixed vertices as possible, moves the remaining fixed vertices,
/// and refills any empty cluster with a free vertex.
pub fn apply_fixed_vertices(labels: Vec<u32>, fixed_clusters: &[u32], k: usize) -> Vec<u32> {
    if fixed_clusters.is_empty() {
        return labels;
    }
    let iter_pairs = || labels.iter().copied().zip(fixed_clusters.iter().copied());
    let fixed_pairs = iter_pairs().filter(|&(_, cluster)| cluster != NONE);
    let (_, label_map) =
        find_max_weight_matching(k, k, fixed_pairs.map(|(label, cluster)| (label as usize, cluster as usize)));
    let new_labels =
        iter_pairs().map(|(label, cluster)| if cluster == NONE { label_map[label as usize] as u32 } else { cluster });
    let mut clustering = Clustering { labels: new_labels.collect(), cluster_count: k };
    let mut free_vertices = (0..fixed_clusters.len()).filter(|&v| fixed_clusters[v] == NONE);
    clustering.fill_small_clusters(|_| 1, |_, is_movable| free_vertices.find(|&v| is_movable(v)));
    clustering.labels
}
