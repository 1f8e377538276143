//! Recursive bisection by total variation minimization.
//!
//! RatioDCA (`ratio_dca.rs`) finds a two-way split of each cluster. The split that increases the k-way objective least
//! is applied, until there are k clusters.

use std::cmp::Reverse;

use tightcut_linalg::parallel::{self, ParallelTasks};
use tightcut_linalg::{Csr, MultiVector};
use tightcut_model::control::{Control, Stage};
use tightcut_model::partition::{ObjectiveFunction, Partition, Problem};
use tightcut_model::settings::Settings;

use crate::embedding::Embedding;
use crate::preset::Preset;
use crate::ratio_dca::run_ratio_dca;
use crate::sweep_cut::{ClusterSubgraph, SweepCut};

/// Computes a partition by recursive bisection with total variation minimisation. Each bisection starts from the
/// eigenvectors that have the best sweep cuts on its cluster.
pub fn total_variation(
    problem: &Problem<'_>,
    embedding: &Embedding,
    settings: &Settings,
    control: &Control<'_>,
) -> Partition {
    let k = problem.k();
    let scaled = problem.rescale();
    let total_mass = scaled.masses.iter().sum();
    let splitter = ClusterSplitter {
        adjacency: &scaled.adjacency,
        masses: &scaled.masses,
        degrees: scaled.adjacency.compute_row_sums(),
        coordinates: embedding.scale_by_mass(embedding.values.len()),
        objective_function: ObjectiveFunction::new(problem.objective_function.objective.to_surrogate(), total_mass, k),
        preset: Preset::for_effort(settings.effort),
        control,
    };
    // Each cluster is represented by its best split, whose `order` lists its vertices.
    let mut clusters = vec![splitter.find_split((0..problem.vertex_count() as u32).collect())];
    while clusters.len() < k {
        let best_index = (0..clusters.len())
            .filter(|&index| clusters[index].order.len() > 1)
            .min_by(|&a, &b| clusters[a].objective_increase.total_cmp(&clusters[b].objective_increase))
            .expect("k is at most the vertex count, so a cluster has more than one vertex");
        let SweepCut { order: mut prefix, prefix_length, .. } = clusters.swap_remove(best_index);
        let mut suffix = prefix.split_off(prefix_length);
        prefix.sort_unstable();
        suffix.sort_unstable();
        let is_last_split = clusters.len() + 2 >= k;
        let create_cluster = |vertices: Vec<u32>| {
            if is_last_split {
                // Only `order` will be read.
                SweepCut { order: vertices, prefix_length: 1, objective_increase: 0.0 }
            } else {
                splitter.find_split(vertices)
            }
        };
        let (prefix_cluster, suffix_cluster) = parallel::join(|| create_cluster(prefix), || create_cluster(suffix));
        clusters.extend([prefix_cluster, suffix_cluster]);
        control.report_progress(Stage::TotalVariation, clusters.len(), k);
    }
    let mut labels = vec![0; problem.vertex_count()];
    for (label, cluster) in clusters.iter().enumerate() {
        for &v in &cluster.order {
            labels[v as usize] = label as u32;
        }
    }
    problem.evaluate(labels)
}

/// The data of the whole graph that each bisection reads.
struct ClusterSplitter<'a> {
    /// The scaled edge weights.
    adjacency: &'a Csr<f64>,
    /// The scaled vertex masses.
    masses: &'a [f64],
    /// The row sums of `adjacency`.
    degrees: Vec<f64>,
    /// The eigenvectors, as M^-½ Y.
    coordinates: MultiVector<f32>,
    /// The k-way objective by which splits are compared.
    objective_function: ObjectiveFunction,
    /// The numbers of starting vectors.
    preset: &'a Preset,
    /// Deadline and cancellation.
    control: &'a Control<'a>,
}

impl ClusterSplitter<'_> {
    /// Finds the best split of the cluster `vertices`. The result uses the vertex indices of the whole graph.
    fn find_split(&self, vertices: Vec<u32>) -> SweepCut {
        if self.control.should_abort() {
            // Split in the middle of the given order. The negative increase gives priority to the largest cluster.
            let size = vertices.len();
            return SweepCut { order: vertices, prefix_length: size / 2, objective_increase: -(size as f64) };
        }
        let select_values = |values: &[f64]| vertices.iter().map(|&v| values[v as usize]).collect();
        let subgraph = ClusterSubgraph {
            adjacency: self.adjacency.induce_submatrix(&vertices),
            masses: select_values(self.masses),
            degrees: select_values(&self.degrees),
            objective_function: self.objective_function,
        };
        let start_vectors = self.select_start_vectors(&vertices, &subgraph.masses);
        let mut starts: Vec<(SweepCut, Vec<f32>)> =
            start_vectors.into_iter().map_parallel(|f| (subgraph.find_sweep_cut(&f), f));
        starts.sort_by(|(a, _), (b, _)| a.objective_increase.total_cmp(&b.objective_increase));
        starts.truncate(self.preset.max_ratio_dca_starts);
        let candidates: Vec<SweepCut> =
            starts.into_iter().map_parallel(|(sweep_cut, f)| run_ratio_dca(&subgraph, f, sweep_cut, self.control));
        let best_cut = candidates
            .into_iter()
            .min_by(|a, b| a.objective_increase.total_cmp(&b.objective_increase))
            .expect("there is at least one starting vector");
        let order = best_cut.order.iter().map(|&local_index| vertices[local_index as usize]).collect();
        SweepCut { order, ..best_cut }
    }

    /// Restricts the eigenvectors to `vertices`, which have the given `masses`, and returns those with the highest
    /// variance. They are the most likely to split the cluster well.
    fn select_start_vectors(&self, vertices: &[u32], masses: &[f64]) -> Vec<Vec<f32>> {
        // The constant eigenvector is skipped, unless it is the only one.
        let column_count = self.coordinates.column_count();
        let columns = if column_count > 1 { 1..column_count } else { 0..1 };
        let restrict_column =
            |column: usize| vertices.iter().map(|&v| self.coordinates.row(v as usize)[column]).collect();
        let mut start_vectors: Vec<Vec<f32>> = columns.map(restrict_column).collect();
        // Non-negative floats have the same order as their bit patterns.
        start_vectors.sort_by_cached_key(|f| Reverse(compute_weighted_scatter(f, masses).to_bits()));
        start_vectors.truncate(self.preset.max_sweep_count);
        start_vectors
    }
}

/// Returns Σ m·(f − mean)², with the mean weighted by m = `masses`. This is the variance of `f` times the total mass.
fn compute_weighted_scatter(f: &[f32], masses: &[f64]) -> f64 {
    let compute_moment =
        |power: i32| f.iter().zip(masses).map(|(&x, mass)| mass * f64::from(x).powi(power)).sum::<f64>();
    (compute_moment(2) - compute_moment(1).powi(2) / compute_moment(0)).max(0.0)
}
