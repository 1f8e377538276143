//! Permuting the vertices of a graph, and detecting the vertex order that a label vector refers to.

use std::borrow::Cow;

use super::adjacency::Graph;
use super::ordering::Order;
use crate::error::Result;

/// Complete labels fit the other order if their cut fraction in it is below this multiple of that in the current order.
const MAX_CUT_FRACTION_RATIO: f64 = 0.5;
/// Any labels fit the other order if their cut in it is lower by more than this number of standard deviations.
const MIN_Z_SCORE: f64 = 4.0;

/// Sums of edge weights under one assignment of labels to vertices.
#[derive(Default)]
struct CutStatistics {
    /// The weight of the edges whose endpoints both have a cluster.
    labeled_weight: f64,
    /// The weight of those among them whose endpoints are in different clusters.
    cut_weight: f64,
}

impl CutStatistics {
    /// Adds an edge whose endpoints have the given labels. Returns whether it is cut, or `None` if a label is negative.
    fn add_edge(&mut self, first_label: i32, second_label: i32, weight: f64) -> Option<bool> {
        if first_label.min(second_label) < 0 {
            return None;
        }
        self.labeled_weight += weight;
        let is_cut = first_label != second_label;
        if is_cut {
            self.cut_weight += weight;
        }
        Some(is_cut)
    }

    fn cut_fraction(&self) -> f64 {
        self.cut_weight / self.labeled_weight
    }
}

impl Graph {
    /// The graph whose vertex i is the vertex `permutation[i]` of this one.
    #[doc(hidden)]
    pub fn permute(&self, permutation: &[u32]) -> Result<Self> {
        let mut new_indices = vec![0; permutation.len()];
        for (new_index, &old_index) in permutation.iter().enumerate() {
            new_indices[old_index as usize] = new_index;
        }
        let edges = self.edges_and_self_loops().map(|(u, v, weight)| (new_indices[u], new_indices[v], weight));
        let permute_sizes = |sizes: &Vec<f64>| permutation.iter().map(|&old_index| sizes[old_index as usize]).collect();
        Ok(Self {
            has_merged_points: self.has_merged_points,
            sizes: self.sizes.as_ref().map(permute_sizes),
            extra_sizes: self.extra_sizes.iter().map(permute_sizes).collect(),
            ..Self::from_edges(permutation.len(), edges)?
        })
    }

    /// The graph that reading its file in `order` gives. It is unchanged if `order` is `None`, or if its source allows
    /// only one order.
    #[doc(hidden)]
    pub fn reorder_vertices(&self, order: Option<Order>) -> Result<Cow<'_, Self>> {
        match &self.ordering {
            Some(ordering) if order.is_some() && ordering.other_order() == order => {
                self.permute(&ordering.permutation).map(Cow::Owned)
            }
            _ => Ok(Cow::Borrowed(self)),
        }
    }

    /// Detects `labels` that were written for the other [`Order`] of this graph's file. Returns that order if they cut
    /// significantly less edge weight when they are interpreted in it. Edges at a vertex with a negative label are
    /// ignored.
    pub fn better_order(&self, labels: &[i32]) -> Option<Order> {
        let ordering = self.ordering.as_ref()?;
        if labels.is_empty() || ordering.permutation.len() != labels.len() {
            return None;
        }
        let mut permuted_labels = vec![0; labels.len()];
        for (&vertex, &label) in ordering.permutation.iter().zip(labels) {
            permuted_labels[vertex as usize] = label;
        }
        let mut current = CutStatistics::default();
        let mut permuted = CutStatistics::default();
        // The variance of the difference between the two cuts, under the null hypothesis that neither order fits
        // better.
        let mut variance = 0.0;
        let mean_weight = self.total_weight() / self.edge_count() as f64;
        for (u, v, weight) in self.edges() {
            let weight = weight / mean_weight;
            let is_cut = current.add_edge(labels[u], labels[v], weight);
            let is_cut_if_permuted = permuted.add_edge(permuted_labels[u], permuted_labels[v], weight);
            if is_cut != is_cut_if_permuted {
                variance += weight * weight;
            }
        }
        let labeled_weight = current.labeled_weight.min(permuted.labeled_weight);
        let cut_difference = (current.cut_fraction() - permuted.cut_fraction()) * labeled_weight;
        let is_significant = cut_difference > MIN_Z_SCORE * variance.sqrt();
        let is_complete = labels.iter().filter(|&&label| label < 0).count() <= self.isolated_count();
        let is_much_lower = permuted.cut_fraction() < MAX_CUT_FRACTION_RATIO * current.cut_fraction();
        if is_significant || (is_complete && is_much_lower) { ordering.other_order() } else { None }
    }
}
