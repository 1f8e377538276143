//! Which vertices are *active*, that is, count in an objective.

use std::collections::BTreeSet;

use tightcut_proof::objective::Objective;

use crate::graph::Graph;

/// Whether the degrees sum to 0. Only modularity counts self-loops in a graph without edges.
pub(super) fn has_zero_volume(objective: Objective, graph: &Graph) -> bool {
    graph.edge_count() == 0 && (objective != Objective::Modularity || graph.self_loops().is_none())
}

/// Whether `objective` excludes `vertex` because it has no mass.
///
/// There are two exceptions. A graph of one vertex, which a single distinct point gives, keeps that vertex. For
/// modularity, a graph of zero volume keeps all vertices.
pub fn excludes_vertex(objective: Objective, graph: &Graph, vertex: usize) -> bool {
    if !objective.uses_degrees() || graph.neighbours(vertex).len() > 0 {
        return false;
    }
    match objective {
        Objective::Modularity => graph.self_loop_weight(vertex) == 0.0 && !has_zero_volume(objective, graph),
        _ => graph.vertex_count() > 1,
    }
}

/// For modularity, adds a singleton cluster to `labels` for each unlabeled vertex that has mass but no edge. The other
/// objectives label such a vertex −1. Returns the labels and the number of new clusters.
pub fn complete_labels(objective: Objective, graph: &Graph, labels: &[i32]) -> (Vec<i32>, usize) {
    let mut labels = labels.to_vec();
    if objective != Objective::Modularity || labels.len() != graph.vertex_count() {
        return (labels, 0);
    }
    let needs_label =
        |&v: &usize| labels[v] < 0 && graph.neighbours(v).len() == 0 && !excludes_vertex(objective, graph, v);
    let unlabeled_vertices: Vec<usize> = (0..labels.len()).filter(needs_label).collect();
    let max_label = labels.iter().copied().fold(-1, i32::max);
    for (offset, &vertex) in (1..).zip(&unlabeled_vertices) {
        labels[vertex] = max_label.saturating_add(offset);
    }
    (labels, unlabeled_vertices.len())
}

/// The distinct labels of the active vertices among the `(vertex, label)` pairs in `labeled_vertices`, in ascending
/// order.
pub fn collect_distinct_labels(
    objective: Objective,
    graph: &Graph,
    labeled_vertices: impl Iterator<Item = (usize, i32)>,
) -> Vec<i32> {
    let active_vertices = labeled_vertices.filter(|&(vertex, _)| !excludes_vertex(objective, graph, vertex));
    let distinct_labels: BTreeSet<i32> = active_vertices.map(|(_, label)| label).collect();
    distinct_labels.into_iter().collect()
}

/// The number of distinct non-negative labels of the active vertices.
pub fn count_clusters(objective: Objective, graph: &Graph, labels: &[i32]) -> usize {
    let labeled_vertices = labels.iter().copied().enumerate().filter(|&(_, label)| label >= 0);
    collect_distinct_labels(objective, graph, labeled_vertices).len()
}
