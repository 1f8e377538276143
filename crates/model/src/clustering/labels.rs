//! A clustering as an array of labels.

use std::hash::Hash;

use tightcut_linalg::{Csr, NONE, Real, allocate_zeros};

/// A map from vertices, or from the rows of a matrix, to the clusters `0..cluster_count`.
#[derive(Clone, Debug, Default)]
pub struct Clustering {
    /// The cluster of each vertex.
    pub labels: Vec<u32>,
    /// The number of clusters. Every label is below it.
    pub cluster_count: usize,
}

impl Clustering {
    /// Renumbers `labels` consecutively, in order of first appearance. All must be below `label_limit`.
    pub fn from_labels(mut labels: Vec<u32>, label_limit: usize) -> Self {
        let mut label_map = vec![NONE; label_limit];
        let mut cluster_count = 0;
        for label in &mut labels {
            let new_label = &mut label_map[*label as usize];
            if *new_label == NONE {
                *new_label = cluster_count;
                cluster_count += 1;
            }
            *label = *new_label;
        }
        Self { labels, cluster_count: cluster_count as usize }
    }

    /// Creates one cluster for each distinct key, numbered in order of first appearance.
    pub fn from_keys<K: Copy + Eq + Hash>(keys: impl Iterator<Item = K>) -> Self {
        let mut label_map = foldhash::HashMap::default();
        // Equal keys are often consecutive, so caching the previous key saves lookups.
        let mut previous: Option<(K, u32)> = None;
        let assign_label = |key: K| match previous {
            Some((previous_key, label)) if previous_key == key => label,
            _ => {
                let unused_label = label_map.len() as u32;
                let label = *label_map.entry(key).or_insert(unused_label);
                previous = Some((key, label));
                label
            }
        };
        let labels = keys.map(assign_label).collect();
        Self { labels, cluster_count: label_map.len() }
    }

    /// The number of vertices in each cluster.
    pub fn count_members(&self) -> Vec<usize> {
        let mut member_counts = vec![0; self.cluster_count];
        for &cluster in &self.labels {
            member_counts[cluster as usize] += 1;
        }
        member_counts
    }

    /// The sum of `values` over the vertices of each cluster.
    pub fn sum_by_cluster(&self, values: &[f64]) -> Vec<f64> {
        let mut sums = allocate_zeros(self.cluster_count);
        for (&cluster, value) in self.labels.iter().zip(values) {
            sums[cluster as usize] += value;
        }
        sums
    }

    /// The clusters × vertices matrix whose row c has the entry `get_value(v)` for each vertex v of cluster c.
    pub fn list_members<T: Real>(&self, get_value: impl Fn(usize) -> T + Copy) -> Csr<T> {
        let entries = self.labels.iter().enumerate().map(move |(v, &cluster)| (cluster as usize, v, get_value(v)));
        Csr::from_entries(self.cluster_count, entries)
    }

    /// Moves vertices into each cluster until it has `get_min_count(cluster)` of them, or `select_vertex` returns
    /// `None`.
    ///
    /// `select_vertex(cluster, is_movable)` selects the next vertex to move into `cluster`. `is_movable(v)` is true if
    /// the current cluster of v has more vertices than its minimum.
    pub fn fill_small_clusters(
        &mut self,
        get_min_count: impl Fn(usize) -> usize,
        mut select_vertex: impl FnMut(usize, &dyn Fn(usize) -> bool) -> Option<usize>,
    ) {
        let mut member_counts = self.count_members();
        for cluster in 0..self.cluster_count {
            while member_counts[cluster] < get_min_count(cluster) {
                let is_movable = |v: usize| {
                    let source_cluster = self.labels[v] as usize;
                    member_counts[source_cluster] > get_min_count(source_cluster)
                };
                let Some(v) = select_vertex(cluster, &is_movable) else { break };
                member_counts[self.labels[v] as usize] -= 1;
                member_counts[cluster] += 1;
                self.labels[v] = cluster as u32;
            }
        }
    }

    /// The coarsest common refinement of this clustering and `labels`.
    pub fn overlay(&self, labels: &[u32]) -> Self {
        Self::from_keys(self.labels.iter().zip(labels))
    }

    /// Maps `coarse_labels`, one for each cluster, to a label for each vertex.
    pub fn prolong(&self, coarse_labels: &[u32]) -> Vec<u32> {
        self.labels.iter().map(|&cluster| coarse_labels[cluster as usize]).collect()
    }

    /// Maps `fine_labels`, one for each vertex, to a label for each cluster. They must be constant on each cluster.
    pub fn restrict(&self, fine_labels: &[u32]) -> Vec<u32> {
        let mut coarse_labels = vec![0; self.cluster_count];
        for (&cluster, &label) in self.labels.iter().zip(fine_labels) {
            coarse_labels[cluster as usize] = label;
        }
        coarse_labels
    }
}
