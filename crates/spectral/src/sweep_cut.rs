//! Sweep cuts: the best split of a cluster into the sets {v : f_v above a threshold} and its complement.

use tightcut_linalg::Csr;
use tightcut_model::partition::{ObjectiveFunction, Partition, Problem};

use crate::embedding::Embedding;

/// A split is skipped unless its objective value is above this. Only cancellation can produce a negative value.
const MIN_SPLIT_VALUE: f64 = -1e-9;

/// Returns the best sweep cut of the second eigenvector. The problem should have k = 2. For any other k, the result is
/// infeasible.
pub fn threshold(problem: &Problem<'_>, embedding: &Embedding) -> Partition {
    let n = problem.vertex_count();
    let coordinates = embedding.scale_by_mass(embedding.values.len().min(2));
    let last_column = coordinates.column_count() - 1;
    let fiedler_vector: Vec<f32> = (0..n).map(|v| coordinates.row(v)[last_column]).collect();
    let graph = ClusterSubgraph {
        adjacency: problem.adjacency.clone().into_owned(),
        masses: problem.masses.clone(),
        degrees: problem.adjacency.compute_row_sums(),
        objective_function: problem.objective_function,
    };
    let sweep_cut = graph.find_sweep_cut(&fiedler_vector);
    let mut labels = vec![0; n];
    if problem.k() > 1 {
        for &v in &sweep_cut.order[..sweep_cut.prefix_length] {
            labels[v as usize] = 1;
        }
    }
    problem.evaluate(labels)
}

/// The subgraph that one cluster induces, with local vertex indices.
pub(crate) struct ClusterSubgraph {
    /// The edges within the cluster.
    pub(crate) adjacency: Csr<f64>,
    /// The mass of each vertex.
    pub(crate) masses: Vec<f64>,
    /// The weighted degree of each vertex in the whole graph.
    pub(crate) degrees: Vec<f64>,
    /// The k-way objective of the whole graph.
    pub(crate) objective_function: ObjectiveFunction,
}

/// A split of a cluster into a prefix of a vertex order and the remaining vertices.
pub(crate) struct SweepCut {
    /// The vertices of the cluster, in descending order of f.
    pub(crate) order: Vec<u32>,
    /// Number of vertices on the first side.
    pub(crate) prefix_length: usize,
    /// The amount by which the split increases the k-way objective.
    pub(crate) objective_increase: f64,
}

impl ClusterSubgraph {
    /// Finds the threshold on `f`, which has one value for each vertex, that minimizes the k-way objective.
    pub(crate) fn find_sweep_cut(&self, f: &[f32]) -> SweepCut {
        let n = f.len();
        let mut keyed_vertices: Vec<(f32, u32)> = f.iter().copied().zip(0..).collect();
        keyed_vertices.sort_unstable_by(|(a, _), (b, _)| b.total_cmp(a));
        let order: Vec<u32> = keyed_vertices.into_iter().map(|(_, v)| v).collect();

        // The weight of the edges from each vertex to other clusters.
        let external_degrees: Vec<f64> = self
            .adjacency
            .compute_row_sums()
            .iter()
            .zip(&self.degrees)
            .map(|(internal_degree, degree)| (degree - internal_degree).max(0.0))
            .collect();
        let total_external_weight: f64 = external_degrees.iter().sum();
        let total_mass: f64 = self.masses.iter().sum();

        let mut is_in_prefix = vec![false; n];
        // The weight of the edges between the prefix and the rest of the cluster.
        let mut internal_cut = 0.0;
        let mut prefix_external_weight = 0.0;
        let mut prefix_mass = 0.0;
        let mut best_value = f64::INFINITY;
        let mut best_prefix_length = 1;
        for (position, &v) in order[..n - 1].iter().enumerate() {
            let v = v as usize;
            let cut_changes = self.adjacency.row(v).map(|(u, weight)| if is_in_prefix[u] { -weight } else { weight });
            internal_cut += cut_changes.sum::<f64>();
            is_in_prefix[v] = true;
            prefix_external_weight += external_degrees[v];
            prefix_mass += self.masses[v];
            let prefix_cut = internal_cut + prefix_external_weight;
            let suffix_cut = internal_cut + total_external_weight - prefix_external_weight;
            let value = self.objective_function.evaluate_term(prefix_cut, prefix_mass)
                + self.objective_function.evaluate_term(suffix_cut, total_mass - prefix_mass);
            if value < best_value && value > MIN_SPLIT_VALUE {
                best_value = value;
                best_prefix_length = position + 1;
            }
        }
        let objective_increase = best_value - self.objective_function.evaluate_term(total_external_weight, total_mass);
        SweepCut { order, prefix_length: best_prefix_length, objective_increase }
    }
}
