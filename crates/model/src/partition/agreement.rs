//! External clustering metrics: the agreement between a partition and ground-truth classes.

use super::matching::find_max_weight_matching;
use crate::clustering::Clustering;
use crate::ensure;
use crate::error::Result;

/// Four metrics of the agreement between clusters and ground-truth classes. Each is 1 for a perfect match.
///
/// ```
/// let agreement = tightcut::Agreement::between(&[0, 0, 1, 1], &[7, 7, 3, 3])?;
/// assert_eq!((agreement.accuracy, agreement.ari), (1.0, 1.0));
/// # Ok::<(), tightcut::Error>(())
/// ```
#[derive(Clone, Copy, Debug, PartialEq, serde::Serialize)]
pub struct Agreement {
    /// The fraction of correctly labeled items under the best one-to-one matching of clusters to classes.
    pub accuracy: f64,
    /// The fraction of items that belong to the most frequent class of their cluster.
    pub purity: f64,
    /// The normalized mutual information: the mutual information divided by the arithmetic mean of the two entropies.
    pub nmi: f64,
    /// The adjusted Rand index.
    pub ari: f64,
}

/// `value / max_value`, capped at 1. It is 1 if `max_value` is 0.
fn normalize_score(value: f64, max_value: f64) -> f64 {
    if max_value == 0.0 { 1.0 } else { (value / max_value).min(1.0) }
}

/// The contingency table of two labelings, in sparse form.
pub struct ContingencyTable {
    /// The `(cluster, class)` of each item, sorted.
    pairs: Vec<(usize, usize)>,
    /// The number of items in each cluster.
    cluster_sizes: Vec<f64>,
    /// The number of items in each class.
    class_sizes: Vec<f64>,
}

/// A nonzero entry of a contingency table.
struct Cell {
    /// The row of the table.
    cluster: usize,
    /// The column of the table.
    class: usize,
    /// The number of items that are in both `cluster` and `class`.
    count: f64,
}

impl ContingencyTable {
    pub fn new<L: Eq + std::hash::Hash>(labels: &[L], true_labels: &[L]) -> Self {
        let clusters = Clustering::from_keys(labels.iter());
        let classes = Clustering::from_keys(true_labels.iter());
        let count_items = |clustering: &Clustering| clustering.sum_by_cluster(&vec![1.0; clustering.labels.len()]);
        let item_labels = clusters.labels.iter().zip(&classes.labels);
        let mut pairs: Vec<_> = item_labels.map(|(&cluster, &class)| (cluster as usize, class as usize)).collect();
        pairs.sort_unstable();
        Self { pairs, cluster_sizes: count_items(&clusters), class_sizes: count_items(&classes) }
    }

    fn iter_cells(&self) -> impl Iterator<Item = Cell> {
        self.pairs.chunk_by(|a, b| a == b).map(|occurrences| {
            let (cluster, class) = occurrences[0];
            Cell { cluster, class, count: occurrences.len() as f64 }
        })
    }

    /// The adjusted Rand index, (index − expected index) / (maximum index − expected index). The index is the number of
    /// item pairs that have both the same cluster and the same class.
    pub fn compute_ari(&self) -> f64 {
        let count_pairs = |item_count: f64| item_count * (item_count - 1.0) / 2.0;
        let index: f64 = self.iter_cells().map(|cell| count_pairs(cell.count)).sum();
        let cluster_pair_count: f64 = self.cluster_sizes.iter().copied().map(count_pairs).sum();
        let class_pair_count: f64 = self.class_sizes.iter().copied().map(count_pairs).sum();
        let expected_index = cluster_pair_count * class_pair_count / count_pairs(self.pairs.len() as f64).max(1.0);
        let max_index = (cluster_pair_count + class_pair_count) / 2.0;
        normalize_score(index - expected_index, max_index - expected_index)
    }

    /// For each cluster in order of first appearance, the maximum over the classes of |intersection| / |union|.
    pub fn compute_max_jaccard_indices(&self) -> Vec<f64> {
        let mut indices = vec![0f64; self.cluster_sizes.len()];
        for Cell { cluster, class, count } in self.iter_cells() {
            let union_size = self.cluster_sizes[cluster] + self.class_sizes[class] - count;
            indices[cluster] = indices[cluster].max(count / union_size);
        }
        indices
    }

    fn compute_accuracy(&self) -> f64 {
        let cluster_count = self.cluster_sizes.len();
        let class_count = self.class_sizes.len();
        // The matching needs the smaller side as its rows.
        let (matched_count, _) = if cluster_count <= class_count {
            find_max_weight_matching(cluster_count, class_count, self.pairs.iter().copied())
        } else {
            let transposed_pairs = self.pairs.iter().map(|&(cluster, class)| (class, cluster));
            find_max_weight_matching(class_count, cluster_count, transposed_pairs)
        };
        matched_count as f64 / self.pairs.len() as f64
    }

    fn compute_purity(&self) -> f64 {
        let mut majority_counts = vec![0f64; self.cluster_sizes.len()];
        for Cell { cluster, count, .. } in self.iter_cells() {
            majority_counts[cluster] = majority_counts[cluster].max(count);
        }
        majority_counts.iter().sum::<f64>() / self.pairs.len() as f64
    }

    fn compute_nmi(&self) -> f64 {
        let n = self.pairs.len() as f64;
        let mut mutual_information = 0.0;
        for Cell { cluster, class, count } in self.iter_cells() {
            mutual_information +=
                count / n * (count * n / (self.cluster_sizes[cluster] * self.class_sizes[class])).ln();
        }
        let compute_entropy = |sizes: &[f64]| sizes.iter().map(|size| size / n * (n / size).ln()).sum::<f64>();
        let mean_entropy = (compute_entropy(&self.cluster_sizes) + compute_entropy(&self.class_sizes)) / 2.0;
        normalize_score(mutual_information.max(0.0), mean_entropy)
    }
}

impl Agreement {
    /// Compares the cluster `labels` with the ground-truth classes `true_labels`. Each distinct value, including −1, is
    /// one cluster or class.
    ///
    /// # Errors
    ///
    /// [`Error::Invalid`](crate::error::Error::Invalid) if `labels` is empty, or the two lengths differ.
    pub fn between(labels: &[i32], true_labels: &[i32]) -> Result<Self> {
        ensure!(!labels.is_empty(), "invalid labels of length 0: expected at least 1 label");
        ensure!(
            labels.len() == true_labels.len(),
            "there are {} true classes for {} vertices; expected one per vertex",
            true_labels.len(),
            labels.len()
        );
        let table = ContingencyTable::new(labels, true_labels);
        Ok(Self {
            accuracy: table.compute_accuracy(),
            purity: table.compute_purity(),
            nmi: table.compute_nmi(),
            ari: table.compute_ari(),
        })
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn agreement_of_three_mixed_clusters_matches_scikit_learn() {
        let labels = [0, 0, 0, 0, 0, 0, 1, 1, 1, 1, 1, 1, 2, 2, 2, 2, 2];
        let true_labels = [0, 0, 0, 0, 0, 1, 0, 1, 1, 1, 1, 2, 0, 0, 2, 2, 2];
        let agreement = Agreement::between(&labels, &true_labels).unwrap();
        assert_eq!(agreement.purity, 12.0 / 17.0);
        assert_eq!(agreement.accuracy, 12.0 / 17.0);
        assert!((agreement.nmi - 0.3646).abs() < 1e-4, "{agreement:?}");
        assert!((agreement.ari - 0.2429).abs() < 1e-4, "{agreement:?}");
    }
}
