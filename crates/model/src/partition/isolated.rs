//! Isolated vertices that have no mass but need a cluster, because they are fixed or there is a balance constraint.
//!
//! If the masses are degrees, such vertices do not affect the objective, but their sizes count toward the size bounds.
//! The active vertices are therefore partitioned under relaxed bounds that allow every assignment of the isolated ones.
//! These are then assigned greedily to the remaining capacity.

use std::collections::BinaryHeap;

use tightcut_linalg::NONE;

use super::balance::{BalanceConstraints, SizeBounds};

/// The isolated vertices of a problem that get a cluster. All arrays are in the order of `vertices`.
#[derive(Clone, Debug)]
pub struct IsolatedVertices {
    /// Their indices in the graph, by descending size.
    pub vertices: Vec<u32>,
    /// For each vertex weight, the size of each vertex.
    pub(super) sizes: Vec<Vec<f64>>,
    /// The cluster that each vertex is fixed to, or `NONE`.
    pub fixed_clusters: Vec<u32>,
    /// The bounds on the sizes of the clusters, including these vertices.
    pub limits: BalanceConstraints,
}

impl IsolatedVertices {
    /// `graph_sizes[weight index]` and `fixed` are indexed by the vertices of the graph.
    pub(super) fn new(mut vertices: Vec<u32>, graph_sizes: &[Vec<f64>], fixed: Option<&[i32]>) -> Self {
        vertices.sort_by(|&u, &v| graph_sizes[0][v as usize].total_cmp(&graph_sizes[0][u as usize]));
        let get_fixed_cluster =
            |&v: &u32| fixed.and_then(|fixed| u32::try_from(fixed[v as usize]).ok()).unwrap_or(NONE);
        let fixed_clusters = vertices.iter().map(get_fixed_cluster).collect();
        let sizes = graph_sizes.iter().map(|sizes| vertices.iter().map(|&v| sizes[v as usize]).collect()).collect();
        Self { vertices, sizes, fixed_clusters, limits: BalanceConstraints::default() }
    }

    /// Assigns each vertex whose label is `NONE` to the cluster with the most remaining capacity, and adds the sizes of
    /// all vertices to `loads[weight index][cluster]`.
    pub(super) fn assign_clusters(&self, labels: &mut [u32], loads: &mut [Vec<f64>]) {
        for (index, &label) in labels.iter().enumerate() {
            if label != NONE {
                self.add_to_loads(index, label as usize, loads);
            }
        }
        // The bit patterns of non-negative floats are ordered like their values.
        let create_heap_entry =
            |cluster: usize, loads: &[Vec<f64>]| (self.compute_min_capacity(cluster, loads).to_bits(), cluster);
        let cluster_count = loads[0].len();
        let mut heap: BinaryHeap<_> = (0..cluster_count).map(|cluster| create_heap_entry(cluster, loads)).collect();
        for (index, label) in labels.iter_mut().enumerate() {
            if *label == NONE
                && let Some(mut top_entry) = heap.peek_mut()
            {
                let (_, cluster) = *top_entry;
                *label = cluster as u32;
                self.add_to_loads(index, cluster, loads);
                *top_entry = create_heap_entry(cluster, loads);
            }
        }
    }

    /// Adds the sizes of `self.vertices[index]` to the loads of `cluster`.
    fn add_to_loads(&self, index: usize, cluster: usize, loads: &mut [Vec<f64>]) {
        for (cluster_loads, sizes) in loads.iter_mut().zip(&self.sizes) {
            cluster_loads[cluster] += sizes[index];
        }
    }

    /// The minimum over the vertex weights of the scaled remaining capacity of `cluster`, or 0 if that is negative.
    fn compute_min_capacity(&self, cluster: usize, loads: &[Vec<f64>]) -> f64 {
        let capacities = self.limits.iter_weights().zip(loads).map(|(constraint, cluster_loads)| {
            constraint.scale * constraint.remaining_capacity(cluster, cluster_loads[cluster])
        });
        capacities.fold(f64::INFINITY, f64::min).max(0.0)
    }

    /// The bounds that the active vertices satisfy in every feasible partition.
    pub(super) fn compute_necessary_limits(&self) -> BalanceConstraints {
        let total_sizes: Vec<f64> = self.sizes.iter().map(|sizes| sizes.iter().sum()).collect();
        self.limits.map(|weight_index, _, bounds| bounds.relax_min(total_sizes[weight_index]))
    }

    /// The bounds that remain for the active vertices once the isolated ones have `labels`. Those with the label `NONE`
    /// are assigned greedily.
    pub fn compute_remaining_limits(&self, labels: &[u32]) -> BalanceConstraints {
        if !self.limits.is_constrained() {
            return BalanceConstraints::default();
        }
        let mut loads = vec![vec![0.0; self.limits.bounds().len()]; self.sizes.len()];
        self.assign_clusters(&mut labels.to_vec(), &mut loads);
        self.limits.map(|weight_index, cluster, bounds| {
            let load = loads[weight_index][cluster];
            SizeBounds { min: (bounds.min - load).max(0.0), max: (bounds.max - load).max(0.0) }
        })
    }
}
