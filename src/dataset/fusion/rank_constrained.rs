//! Rank-constrained graph learning: a graph with exactly k connected components that is close to the input graphs.
//!
//! Let S be the weighted mean of the row-normalized inputs S_v. The algorithm alternates between two updates. Row i of
//! the similarity matrix N becomes the projection of S_ij − (γ/2)·‖F_i − F_j‖² onto the simplex over the neighbors j of
//! i. F becomes the k lowest eigenvectors of the Laplacian of (N + Nᵀ)/2. The weight of input v in S is 1/‖N − S_v‖.
//!
//! The penalty γ grows while there are fewer than k components, and shrinks while there are more. The algorithm stops
//! at k components, after [`MAX_ITERATION_COUNT`] iterations, at the deadline, or if the input already has more than k
//! components.

use super::embedding::compute_embedding;
use super::graph_arithmetic::{compute_normalized_sum, compute_weighted_sum};
use crate::dataset::diagnostics::Diagnostics;
use tightcut_linalg::{Csr, MultiVector, squared_distance};
use tightcut_model::control::Control;
use tightcut_model::error::Result;
use tightcut_model::graph::Graph;
use tightcut_model::graph::components::find_components;
use tightcut_model::message;
use tightcut_model::settings::Settings;
use tightcut_proof::objective::Objective;

/// Maximum number of alternating updates.
const MAX_ITERATION_COUNT: usize = 40;
/// The first nonzero γ, as a multiple of n/k. The squared distance between rows of F in different clusters is about
/// 2k/n.
const INITIAL_PENALTY_FACTOR: f64 = 0.03;
/// The initial factor by which γ grows or shrinks in one iteration.
const INITIAL_STEP_FACTOR: f64 = 2.0;
/// The lower limit on ‖N − S_v‖² per vertex, which keeps the weight of each input finite.
const MIN_SQUARED_RESIDUAL_PER_VERTEX: f64 = 1e-6;
/// The factor on the fused graph that is added to a learned graph without exactly k components, to connect those
/// components.
const FUSED_GRAPH_FACTOR: f64 = 1e-3;

/// The result of [`learn_graph`].
pub(super) struct LearnedGraph {
    /// The last iterate (N + Nᵀ)/2 among those whose component count is closest to k.
    pub graph: Graph,
    /// For each iteration, the number of components and the sum of the k lowest Laplacian eigenvalues.
    pub history: Vec<(usize, f64)>,
}

impl LearnedGraph {
    /// Returns the components as clusters if there are `settings.k` of them. Otherwise, it adds a warning, and the
    /// solver partitions the sum of the learned graph and [`FUSED_GRAPH_FACTOR`] times `fused_graph`.
    pub fn extract_labels(
        &self,
        fused_graph: &Graph,
        settings: &Settings,
        diagnostics: &mut Diagnostics,
    ) -> Result<Vec<i32>> {
        let components = find_components(self.graph.adjacency(), |_, _| true);
        let k = settings.k;
        if components.cluster_count == k {
            return Ok(components.labels.iter().map(|&component| component as i32).collect());
        }
        diagnostics.add_warning(message!(
            "the learned graph has {} components, not {k}, so the clusters were computed by partitioning it",
            components.cluster_count
        ));
        let graph = compute_weighted_sum([(&self.graph, 1.0), (fused_graph, FUSED_GRAPH_FACTOR)])?;
        Ok(tightcut_solver::solve(&graph, settings)?.labels)
    }
}

/// The search for a penalty γ that gives k components.
struct PenaltySchedule {
    /// γ, which is 0 in the first iteration.
    penalty: f64,
    /// The factor by which γ grows or shrinks.
    step_factor: f64,
    /// Whether the last update increased γ.
    is_increasing: bool,
}

impl PenaltySchedule {
    /// Updates γ after an iteration that gave `component_count` components, which differs from `k`.
    fn update_penalty(&mut self, component_count: usize, k: usize, vertex_count: usize) {
        // Each overshoot halves the step on a logarithmic scale.
        if self.is_increasing && component_count > k {
            self.step_factor = self.step_factor.sqrt();
        }
        self.is_increasing = component_count < k;
        if self.penalty == 0.0 {
            self.penalty = INITIAL_PENALTY_FACTOR * vertex_count as f64 / k as f64;
        } else if self.is_increasing {
            self.penalty *= self.step_factor;
        } else {
            self.penalty /= self.step_factor;
        }
    }
}

/// The input graphs, with their weights in the mean S.
struct WeightedViews<'a> {
    /// The sparsity pattern of the union of the inputs, which is also that of N. Its values are not used.
    pattern: &'a Csr<f64>,
    /// S_v for each input, at the entries of `pattern`.
    values: Vec<Vec<f64>>,
    /// The unnormalized weight of each input.
    weights: Vec<f64>,
}

impl WeightedViews<'_> {
    /// Returns N at the entries of `pattern`, for the `eigenvectors` F and the `penalty` γ. Without F, the penalty term
    /// is 0.
    fn compute_similarities(&self, eigenvectors: Option<&MultiVector<f32>>, penalty: f64) -> Vec<f64> {
        let total_weight: f64 = self.weights.iter().sum();
        let append_row = |u: usize, (): &mut (), similarities: &mut Csr<f64>| {
            let row_start = similarities.nonzero_count();
            for entry in self.pattern.row_range(u) {
                let v = self.pattern.columns[entry] as usize;
                let embedding_distance =
                    eigenvectors.map_or(0.0, |vectors| squared_distance(vectors.padded_row(u), vectors.padded_row(v)));
                let weighted_sum: f64 =
                    self.values.iter().zip(&self.weights).map(|(values, weight)| weight * values[entry]).sum();
                similarities.push(v, weighted_sum / total_weight - 0.5 * penalty * f64::from(embedding_distance));
            }
            project_onto_simplex(&mut similarities.values[row_start..]);
        };
        Csr::from_rows(self.pattern.row_count(), || (), append_row).values
    }

    /// Sets the weight of each input to 1/‖N − S_v‖, for the `similarities` N.
    fn update_weights(&mut self, similarities: &[f64]) {
        let min_squared_residual = MIN_SQUARED_RESIDUAL_PER_VERTEX * self.pattern.row_count() as f64;
        for (weight, values) in self.weights.iter_mut().zip(&self.values) {
            *weight = squared_distance(similarities, values).max(min_squared_residual).sqrt().recip();
        }
    }
}

/// Learns a graph with `k` components, or as close to `k` as the iteration gets, from one or more `graphs`.
pub(super) fn learn_graph(graphs: &[Graph], k: usize, control: &Control<'_>) -> Result<LearnedGraph> {
    let union_graph = compute_normalized_sum(graphs)?;
    let pattern = union_graph.adjacency();
    let mut views = WeightedViews {
        pattern,
        values: graphs.iter().map(|graph| compute_row_normalized_values(graph, pattern)).collect(),
        weights: vec![1.0; graphs.len()],
    };
    let mut schedule = PenaltySchedule { penalty: 0.0, step_factor: INITIAL_STEP_FACTOR, is_increasing: true };
    let mut eigenvectors: Option<MultiVector<f32>> = None;
    let mut history = Vec::new();
    let mut best_graph = None;
    let mut min_count_difference = usize::MAX;
    for _ in 0..MAX_ITERATION_COUNT {
        let similarities = views.compute_similarities(eigenvectors.as_ref(), schedule.penalty);
        let graph = symmetrize_matrix(pattern, &similarities)?;
        let component_count = graph.component_count();
        if component_count < k {
            // The ratio cut's embedding consists of eigenvectors of the unnormalized Laplacian.
            let settings = Settings { objective: Objective::Ratio, extra_vectors: 0, ..Settings::new(k) };
            let embedding = compute_embedding(&graph, &settings, control)?;
            history.push((component_count, embedding.values.iter().sum()));
            eigenvectors = Some(embedding.vectors.copy_columns(0..k));
            views.update_weights(&similarities);
        } else {
            history.push((component_count, 0.0));
        }
        if component_count.abs_diff(k) <= min_count_difference {
            min_count_difference = component_count.abs_diff(k);
            best_graph = Some(graph);
        }
        let is_input_too_disconnected = component_count > k && eigenvectors.is_none();
        if component_count == k || is_input_too_disconnected || control.should_stop() {
            break;
        }
        schedule.update_penalty(component_count, k, pattern.row_count());
    }
    Ok(LearnedGraph { graph: best_graph.expect("the first iteration is unconditional"), history })
}

/// Returns the graph (N + Nᵀ)/2, where N has `values` at the entries of `pattern`.
fn symmetrize_matrix(pattern: &Csr<f64>, values: &[f64]) -> Result<Graph> {
    let n = pattern.row_count();
    let matrix = sprs::CsMatViewI::new((n, n), &pattern.offsets[..], &pattern.columns[..], values);
    let symmetric = (&matrix + &matrix.transpose_view().to_csr()).map(|sum| 0.5 * sum);
    Graph::from_sparse(symmetric.view())
}

/// Scales each row of the adjacency matrix of `graph` to a sum of 1, and returns its values at the entries of
/// `pattern`, which contains all edges of `graph`.
fn compute_row_normalized_values(graph: &Graph, pattern: &Csr<f64>) -> Vec<f64> {
    let degrees = graph.adjacency().compute_row_sums();
    let mut values = vec![0.0; pattern.nonzero_count()];
    for (u, v, weight) in graph.adjacency().triplets() {
        if let Ok(offset) = pattern.neighbors(u).binary_search(&(v as u32)) {
            values[pattern.row_range(u).start + offset] = weight / degrees[u];
        }
    }
    values
}

/// Replaces `values` by their Euclidean projection onto the probability simplex, max(x − threshold, 0), with Michelot's
/// algorithm.
fn project_onto_simplex(values: &mut [f64]) {
    let mut threshold = f64::NEG_INFINITY;
    // Each pass except the last removes at least one value from the active set, so there are at most `values.len()`
    // passes.
    for _ in 0..values.len() {
        let mut active_sum = 0.0;
        let mut active_count = 0.0;
        for value in values.iter().filter(|&&value| value > threshold) {
            active_sum += value;
            active_count += 1.0;
        }
        let next_threshold = (active_sum - 1.0) / active_count;
        if next_threshold <= threshold || active_count == 0.0 {
            break;
        }
        threshold = next_threshold;
    }
    for value in values {
        *value = (*value - threshold).max(0.0);
    }
}

#[cfg(test)]
mod tests {
    use super::project_onto_simplex;

    #[test]
    fn simplex_projection_zeroes_values_at_or_below_threshold() {
        let mut values = [1.0, 0.5, -1.0, 0.25];
        project_onto_simplex(&mut values);
        assert_eq!(values, [0.75, 0.25, 0.0, 0.0]);
    }
}
