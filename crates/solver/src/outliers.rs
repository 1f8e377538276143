//! Outlier groups: sets of vertices that are too small for a low cut to be evidence of a cluster.
//!
//! Let a graph have m edges, and a set have a volume of v edge ends. In a random graph with the same
//! degrees, v²/2m edges are expected between two such sets. If that is under [`MAX_EXPECTED_EDGE_COUNT`], chance alone
//! leaves them unconnected. This is the resolution limit of modularity. A set below it is an outlier group if it is
//! also far smaller than the clusters that are sought. The other vertices are the *core*.

use tightcut_model::clustering::Clustering;
use tightcut_model::graph::components::{find_components, find_components_by_arc};
use tightcut_model::partition::Problem;

/// The expected number of edges between two equal sets below which their separation is no evidence.
const MAX_EXPECTED_EDGE_COUNT: f64 = 0.25;
/// An edge is negligible if it has less than this fraction of the highest weight at each of its endpoints.
const NEGLIGIBLE_WEIGHT_FRACTION: f64 = 1e-4;
/// A set is small if it has less than this fraction of the mean cluster size, and of the size of the largest set.
const SMALL_SIZE_FRACTION: f64 = 0.15;

/// Whether each of the sets with `sizes` is small, if there are to be `k` clusters.
pub(crate) fn mark_small_sets(sizes: &[f64], k: usize) -> impl Iterator<Item = bool> {
    let mean_size = sizes.iter().sum::<f64>() / k as f64;
    let max_size = sizes.iter().copied().fold(0.0, f64::max);
    sizes.iter().map(move |&size| size < SMALL_SIZE_FRACTION * mean_size.min(max_size))
}

/// A problem without its outlier groups.
pub(crate) struct Core<'a> {
    /// The unconstrained problem on the remaining vertices, with the same k.
    pub(crate) problem: Problem<'a>,
    /// Number of outlier groups that were removed.
    pub(crate) outlier_group_count: usize,
}

impl<'a> Core<'a> {
    /// Removes the connected components that are outlier groups, ignoring negligible edges. See [`Self::from_groups`].
    pub(crate) fn from_components(problem: &Problem<'a>) -> Option<Self> {
        let adjacency = &*problem.adjacency;
        let max_weights: Vec<f64> = (0..problem.vertex_count())
            .map(|u| adjacency.row(u).map(|(_, weight)| weight).fold(0.0, f64::max))
            .collect();
        let components = find_components_by_arc(adjacency, |u, v, entry| {
            adjacency.value(entry) >= NEGLIGIBLE_WEIGHT_FRACTION * max_weights[u].min(max_weights[v])
        });
        Self::from_groups(problem, &components)
    }

    /// Removes those of `groups` that are outlier groups. Returns `None` if none is, or if under k vertices would
    /// remain.
    pub(crate) fn from_groups(problem: &Problem<'a>, groups: &Clustering) -> Option<Self> {
        let sizes = groups.sum_by_cluster(&problem.sizes);
        let arc_count = problem.adjacency.nonzero_count() as f64;
        let mean_weight = problem.adjacency.sum() / arc_count;
        // Both the number and the weight of a vertex's edges are evidence, so the larger one counts.
        let compute_volume =
            |v: usize| (problem.adjacency.row_range(v).len() as f64).max(problem.masses[v] / mean_weight);
        let volumes = groups.sum_by_cluster(&Vec::from_iter((0..problem.vertex_count()).map(compute_volume)));
        let is_outlier: Vec<bool> = mark_small_sets(&sizes, problem.k())
            .zip(volumes)
            .map(|(is_small, volume)| is_small && volume * volume / arc_count < MAX_EXPECTED_EDGE_COUNT)
            .collect();
        let outlier_group_count = is_outlier.iter().filter(|&&is_outlier| is_outlier).count();
        if outlier_group_count == 0 {
            return None;
        }
        let vertices: Vec<u32> =
            (0..problem.vertex_count() as u32).filter(|&v| !is_outlier[groups.labels[v as usize] as usize]).collect();
        (vertices.len() >= problem.k())
            .then(|| Self { problem: problem.restrict_to(&vertices, problem.k()), outlier_group_count })
    }
}

/// Extends `core_labels`, the clusters of the vertices of `core`, to all vertices of `problem`.
///
/// Each connected set of outliers joins the cluster of its heaviest edge into the core, or else the largest cluster.
pub(crate) fn attach_outliers(problem: &Problem<'_>, core: &Problem<'_>, core_labels: &[u32]) -> Vec<u32> {
    let mut graph_labels = vec![None; problem.graph.vertex_count()];
    for (v, &label) in core_labels.iter().enumerate() {
        graph_labels[core.graph_index(v)] = Some(label);
    }
    let get_label = |v: usize| graph_labels[problem.graph_index(v)];
    let clusters = core.evaluate_clusters(core_labels);
    let largest_cluster =
        (0..clusters.len()).max_by(|&a, &b| clusters[a].size.total_cmp(&clusters[b].size)).unwrap_or(0);

    let groups = find_components(&problem.adjacency, |u, v| get_label(u).is_none() && get_label(v).is_none());
    let mut group_labels = vec![largest_cluster as u32; groups.cluster_count];
    let mut max_weights = vec![0.0; groups.cluster_count];
    for u in (0..problem.vertex_count()).filter(|&u| get_label(u).is_none()) {
        let group = groups.labels[u] as usize;
        for (v, weight) in problem.adjacency.row(u) {
            if let Some(label) = get_label(v)
                && weight > max_weights[group]
            {
                max_weights[group] = weight;
                group_labels[group] = label;
            }
        }
    }
    (0..problem.vertex_count()).map(|v| get_label(v).unwrap_or(group_labels[groups.labels[v] as usize])).collect()
}
