//! Partitions, and the exact evaluation of their objective value and feasibility.

use std::cmp::Ordering;

use tightcut_linalg::{Csr, NONE};
use tightcut_proof::objective::Objective;

use super::constraints::ConstraintViolation;
use super::fixed_vertices::count_fixed_violations;
use super::membership::collect_distinct_labels;
use super::problem::Problem;
use crate::clustering::Clustering;
use crate::error::{Error, Result};
use crate::message::{Message, Parameter};
use crate::{ensure, message};

/// A partition of the vertices of a [`Problem`], with its objective value.
#[derive(Clone, Debug, PartialEq)]
pub struct Partition {
    /// The cluster of each active vertex.
    #[doc(hidden)]
    pub labels: Vec<u32>,
    /// The cluster of each vertex in [`Problem::isolated`].
    #[doc(hidden)]
    pub isolated_labels: Vec<u32>,
    /// The objective value.
    #[doc(hidden)]
    pub value: f64,
    /// The total constraint violation, which is 0 for a feasible partition.
    #[doc(hidden)]
    pub violation: f64,
}

impl Partition {
    /// The objective value.
    pub fn cut(&self) -> f64 {
        self.value
    }

    /// Whether the partition has k non-empty clusters and satisfies every constraint.
    pub fn is_feasible(&self) -> bool {
        self.violation == 0.0
    }

    /// The highest label plus 1, which is the number of clusters if none is empty.
    #[doc(hidden)]
    pub fn cluster_count(&self) -> usize {
        compute_label_limit(&self.labels)
    }

    /// Orders partitions from best to worst: by constraint violation, and then by objective value.
    #[doc(hidden)]
    pub fn compare_quality(&self, other: &Self) -> Ordering {
        self.violation.total_cmp(&other.violation).then(self.value.total_cmp(&other.value))
    }

    /// The better of the two partitions by [`Self::compare_quality`], or `self` in a tie.
    #[doc(hidden)]
    pub fn min_by_quality(self, other: Self) -> Self {
        std::cmp::min_by(self, other, Self::compare_quality)
    }
}

/// The statistics of one cluster.
#[derive(Clone, Copy, Debug, Default, PartialEq, serde::Serialize)]
pub struct Cluster {
    /// The number of vertices.
    pub vertices: usize,
    /// The sum of the vertex sizes (the first vertex weight).
    pub size: f64,
    /// The sum of the vertex masses: the volume (sum of degrees) or the size, depending on the objective.
    pub mass: f64,
    /// The total weight of the edges between this cluster and the others.
    pub cut: f64,
    /// This cluster's term in the objective.
    pub term: f64,
}

/// The highest of `labels` plus 1, or 0 if there are none.
fn compute_label_limit(labels: &[u32]) -> usize {
    labels.iter().max().map_or(0, |&max_label| max_label as usize + 1)
}

/// The cut of each of `k` clusters. The cut edges are summed directly, so that no small weight is lost to cancellation.
pub fn compute_cluster_cuts(adjacency: &Csr<f64>, labels: &[u32], k: usize) -> Vec<f64> {
    let mut cuts = vec![0.0; k];
    for (&label, external_degree) in labels.iter().zip(adjacency.compute_external_degrees(labels, |_| true)) {
        cuts[label as usize] += external_degree;
    }
    cuts
}

impl Problem<'_> {
    /// Evaluates the partition that `labels` defines, with one label for each vertex of the graph.
    ///
    /// # Errors
    ///
    /// [`Error::Invalid`] if the length of `labels` is not the graph's vertex count, if a vertex that counts in the
    /// objective has a negative label, if those vertices do not have k distinct labels, or if a cluster has only
    /// vertices without mass.
    pub fn partition(&self, labels: &[i32]) -> Result<Partition> {
        let objective = self.objective_function.objective;
        let active_labels: Vec<i32> = self.select_active_values(labels, "labels")?.collect();
        if let Some(vertex) = active_labels.iter().position(|&label| label < 0) {
            let label_number = self.graph_index(vertex) + 1;
            return Err(Error::Invalid(message!(
                "label number {label_number} is negative, but that vertex needs a cluster"
            )));
        }
        let labeled_vertices = active_labels.iter().enumerate().map(|(v, &label)| (self.graph_index(v), label));
        let distinct_labels = collect_distinct_labels(objective, self.graph, labeled_vertices);
        ensure!(
            self.objective_function.is_k_free || distinct_labels.len() == self.k(),
            "the labels define {} clusters, but k is {}",
            distinct_labels.len(),
            self.k()
        );
        let find_cluster = |label: i32| distinct_labels.binary_search(&label).ok().map(|index| index as u32);
        let mut isolated_labels = Vec::new();
        if let Some(isolated) = &self.isolated {
            for (&vertex, &fixed_cluster) in isolated.vertices.iter().zip(&isolated.fixed_clusters) {
                let label = labels[vertex as usize];
                let cluster = find_cluster(label);
                ensure!(
                    label < 0 || cluster.is_some(),
                    "cluster {label} has only isolated vertices, so {objective} is undefined for it; use {}",
                    Parameter::Objective.with_value(Objective::EdgeCut)
                );
                isolated_labels.push(cluster.unwrap_or(fixed_cluster));
            }
        }
        let renumbered_labels = active_labels.iter().map(|&label| find_cluster(label).unwrap_or(NONE)).collect();
        Ok(self.evaluate_with_isolated(renumbered_labels, isolated_labels))
    }

    /// The label of each vertex of the graph, or −1 for a vertex that has no cluster.
    ///
    /// Clusters are numbered in order of first appearance, unless fixed vertices or unequal targets determine their
    /// numbers.
    pub fn labels(&self, partition: &Partition) -> Vec<i32> {
        let mut labels = self.expand_labels(partition);
        if self.constraints.fixed_vertices.is_empty() && !self.constraints.balance.has_unequal_bounds() {
            let assigned_labels = labels.iter().filter_map(|&label| u32::try_from(label).ok()).collect();
            let renumbered = Clustering::from_labels(assigned_labels, self.vertex_count());
            for (label, new_label) in labels.iter_mut().filter(|label| **label >= 0).zip(renumbered.labels) {
                *label = new_label as i32;
            }
        }
        labels
    }

    /// Like [`Self::labels`], but without renumbering the clusters.
    #[doc(hidden)]
    pub fn expand_labels(&self, partition: &Partition) -> Vec<i32> {
        let mut labels = vec![-1; self.graph.vertex_count()];
        for (vertex, &label) in partition.labels.iter().enumerate() {
            labels[self.graph_index(vertex)] = label as i32;
        }
        if let Some(isolated) = &self.isolated {
            for (&vertex, &label) in isolated.vertices.iter().zip(&partition.isolated_labels) {
                labels[vertex as usize] = label as i32;
            }
        }
        labels
    }

    /// The final feasibility check of a result. Returns the statistics of each cluster, and a violated constraint, if
    /// any.
    ///
    /// `labels` is indexed by the vertices of the graph, and has a cluster below k for each active vertex and for each
    /// vertex in [`Self::isolated`].
    #[doc(hidden)]
    pub fn check_labels(&self, labels: &[i32]) -> (Vec<Cluster>, Option<Message>) {
        let active_labels: Vec<u32> = (0..self.vertex_count()).map(|v| labels[self.graph_index(v)] as u32).collect();
        let isolated_vertices = self.isolated.iter().flat_map(|isolated| &isolated.vertices);
        let mut isolated_labels: Vec<u32> = isolated_vertices.map(|&v| labels[v as usize] as u32).collect();
        let mut clusters = self.evaluate_clusters(&active_labels);
        let violation = self.find_violation(&active_labels, &mut isolated_labels, &clusters);
        if let Some(isolated) = &self.isolated {
            for (&label, size) in isolated_labels.iter().zip(&isolated.sizes[0]) {
                clusters[label as usize].vertices += 1;
                clusters[label as usize].size += size;
            }
        }
        (clusters, violation.map(|violation| violation.reason))
    }

    /// The statistics of each cluster, for `labels` of the active vertices. They are computed without cancellation.
    #[doc(hidden)]
    pub fn evaluate_clusters(&self, labels: &[u32]) -> Vec<Cluster> {
        let function = &self.objective_function;
        let k = if function.is_k_free { compute_label_limit(labels) } else { self.k() };
        let cuts = compute_cluster_cuts(&self.adjacency, labels, k);
        let mut clusters: Vec<Cluster> = cuts.into_iter().map(|cut| Cluster { cut, ..Cluster::default() }).collect();
        // `self.masses` replaces a size of 0 by a positive number, so the sizes are used where they are the masses.
        let vertex_masses = if function.objective.uses_degrees() { &self.masses } else { &self.sizes };
        let mut internal_weights = vec![0.0; k];
        for (u, &label) in labels.iter().enumerate() {
            let cluster = &mut clusters[label as usize];
            cluster.vertices += 1;
            cluster.size += self.sizes[u];
            cluster.mass += vertex_masses[u];
            if function.objective == Objective::Minmax {
                let internal_edges = self.adjacency.row(u).filter(|&(v, _)| labels[v] == label);
                internal_weights[label as usize] += internal_edges.map(|(_, weight)| weight).sum::<f64>();
                if self.graph.has_merged_points {
                    internal_weights[label as usize] += 2.0 * self.graph.self_loop_weight(self.graph_index(u));
                }
            }
        }
        let masses: Vec<f64> = clusters.iter().map(|cluster| cluster.mass).collect();
        for (j, cluster) in clusters.iter_mut().enumerate() {
            // The subtraction from the total mass cancels only for a cluster with at least half of it.
            let sum_complement_mass = || {
                if 2.0 * masses[j] >= function.total_mass {
                    masses[..j].iter().chain(&masses[j + 1..]).sum()
                } else {
                    function.total_mass - masses[j]
                }
            };
            cluster.term =
                function.evaluate_exact_term(cluster.cut, cluster.mass, sum_complement_mass, || internal_weights[j]);
        }
        clusters
    }

    /// Evaluates `labels`, which has a cluster below k for each active vertex. Every reported cut is computed this way.
    #[doc(hidden)]
    pub fn evaluate(&self, labels: Vec<u32>) -> Partition {
        let isolated_labels = self.isolated.as_ref().map_or_default(|isolated| isolated.fixed_clusters.clone());
        self.evaluate_with_isolated(labels, isolated_labels)
    }

    /// Like [`Self::evaluate`], with labels for the vertices in [`Self::isolated`]. Those with the label `NONE` are
    /// assigned greedily.
    #[doc(hidden)]
    pub fn evaluate_with_isolated(&self, labels: Vec<u32>, mut isolated_labels: Vec<u32>) -> Partition {
        let clusters = self.evaluate_clusters(&labels);
        let violation =
            self.find_violation(&labels, &mut isolated_labels, &clusters).map_or(0.0, |violation| violation.amount);
        // The terms are summed in ascending order, so that the value is bit-identical under any numbering of the
        // clusters.
        let mut terms: Vec<f64> = clusters.iter().map(|cluster| cluster.term).collect();
        terms.sort_unstable_by(f64::total_cmp);
        Partition { labels, isolated_labels, value: terms.iter().sum(), violation }
    }

    /// Describes a constraint that `partition` violates, or returns `None` if it is feasible.
    #[doc(hidden)]
    pub fn describe_violation(&self, partition: &Partition) -> Option<Message> {
        if partition.is_feasible() {
            return None;
        }
        let clusters = self.evaluate_clusters(&partition.labels);
        let violation = self.find_violation(&partition.labels, &mut partition.isolated_labels.clone(), &clusters)?;
        Some(violation.reason)
    }

    /// Assigns the `isolated_labels` that are `NONE`, and returns the constraint violation of the resulting partition,
    /// if any. `clusters` has the statistics of `labels`.
    fn find_violation(
        &self,
        labels: &[u32],
        isolated_labels: &mut [u32],
        clusters: &[Cluster],
    ) -> Option<ConstraintViolation> {
        if self.objective_function.is_k_free {
            return match self.with_cluster_count(clusters.len()) {
                Ok(problem) => problem.find_violation(labels, isolated_labels, clusters),
                // This ranks below every partition with an allowed number of clusters.
                Err(error) => Some(ConstraintViolation { amount: f64::MAX, reason: error.message() }),
            };
        }
        let vertex_counts: Vec<usize> = clusters.iter().map(|cluster| cluster.vertices).collect();
        let mut loads: Vec<Vec<f64>> = vec![clusters.iter().map(|cluster| cluster.size).collect()];
        for sizes in &self.extra_sizes {
            let cluster_loads = loads.push_mut(vec![0.0; clusters.len()]);
            for (&label, size) in labels.iter().zip(sizes) {
                cluster_loads[label as usize] += size;
            }
        }
        let mut balance = &self.constraints.balance;
        let mut misplaced_count = 0;
        if let Some(isolated) = &self.isolated {
            isolated.assign_clusters(isolated_labels, &mut loads);
            balance = &isolated.limits;
            misplaced_count = count_fixed_violations(&isolated.fixed_clusters, isolated_labels);
        }
        self.constraints.find_violation(&self.adjacency, labels, &vertex_counts, balance, &loads, misplaced_count)
    }
}
