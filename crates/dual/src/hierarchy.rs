//! The contracted graphs on which the dual ascent starts.
//!
//! One step propagates a correction of a flow over only a few edges, so the number of steps grows with the diameter of
//! a cluster. A contracted graph has a smaller diameter, and cheaper steps. Each aggregate is inside one finest cell,
//! so all levels have the same anchors.

use tightcut_linalg::Csr;
use tightcut_model::clustering::Clustering;
use tightcut_model::clustering::aggregate::aggregate_vertices;

use crate::anchors::Anchors;
use crate::config::HierarchyConfig;
use crate::terms::term::DualTerm;

/// One level of the hierarchy: a graph with its anchors and terms.
pub(crate) struct DualLevel {
    /// Exactly symmetric, with sorted rows.
    pub adjacency: Csr<f64>,
    /// The mass of each vertex, in the order of `adjacency`.
    pub masses: Vec<f64>,
    /// The cells and slots of the anchors.
    pub anchors: Anchors,
    /// The Lagrangian terms other than those of α, β and Λ.
    pub terms: Vec<Box<dyn DualTerm>>,
}

impl DualLevel {
    pub fn vertex_count(&self) -> usize {
        self.masses.len()
    }

    /// The masses in the anchors' vertex order.
    pub fn permute_masses(&self) -> Vec<f64> {
        self.anchors.vertex_order.iter().map(|&v| self.masses[v as usize]).collect()
    }

    /// The next coarser level, and the aggregate of each vertex in the anchors' order. Returns `None` if the minimum
    /// contraction ratio cannot be reached with at least `min_vertex_count` vertices.
    pub fn contract(&self, min_vertex_count: usize, config: &HierarchyConfig) -> Option<(Self, Clustering)> {
        let n = self.vertex_count();
        let vertex_order = &self.anchors.vertex_order;
        let min_aggregate_count = (config.min_vertices_per_cell * self.anchors.finest_cell_count() as f64)
            .max(min_vertex_count as f64)
            .max(n as f64 / config.max_contraction_ratio);
        let is_small_enough = |aggregate_count: f64| config.min_contraction_ratio * aggregate_count <= n as f64;
        if !is_small_enough(min_aggregate_count) {
            return None;
        }
        let mut aggregates = self.aggregate_within_cells(min_aggregate_count as usize);
        if !is_small_enough(aggregates.cluster_count as f64) {
            return None;
        }

        // The aggregates are renumbered by their first vertex in the anchors' order.
        let aggregate_count = aggregates.cluster_count;
        let ordered_labels = vertex_order.iter().map(|&v| aggregates.labels[v as usize]).collect();
        let ordered_aggregates = Clustering::from_labels(ordered_labels, aggregate_count);
        for (&v, &label) in vertex_order.iter().zip(&ordered_aggregates.labels) {
            aggregates.labels[v as usize] = label;
        }
        // Mirroring the upper triangle makes the matrix exactly symmetric, and transposing it sorts its rows.
        let contracted = aggregates.contract(&self.adjacency);
        let upper_triangle = contracted.triplets().filter(|&(u, v, _)| u < v);
        let entries = upper_triangle.flat_map(|(u, v, weight)| [(u, v, weight), (v, u, weight)]);
        let level = Self {
            adjacency: Csr::from_entries(aggregate_count, entries).transpose(aggregate_count),
            masses: aggregates.sum_by_cluster(&self.masses),
            anchors: self.anchors.contract(&ordered_aggregates),
            terms: self.terms.iter().map(|term| term.contract(&ordered_aggregates)).collect(),
        };
        Some((level, ordered_aggregates))
    }

    /// Aggregates the vertices of each finest cell, lightest first, into at least `min_count` aggregates in total.
    fn aggregate_within_cells(&self, min_count: usize) -> Clustering {
        let mut cells = vec![0; self.vertex_count()];
        for (&v, &cell) in self.anchors.vertex_order.iter().zip(&self.anchors.finest_cells) {
            cells[v as usize] = cell;
        }
        let mut merge_order: Vec<usize> = (0..self.vertex_count()).collect();
        merge_order.sort_by(|&u, &v| self.masses[u].total_cmp(&self.masses[v]));
        let score = |_, weight: f64, mass: f64| weight / mass;
        aggregate_vertices(&self.adjacency, &self.masses, &cells, merge_order.into_iter(), min_count, score)
    }

    /// √(mass of the vertex / mass of its aggregate) for each vertex in the anchors' order. These are the nonzero
    /// entries of the matrix that prolongs an eigenvector from `aggregates` to the vertices.
    pub fn compute_prolongation_weights(&self, aggregates: &Clustering) -> Vec<f32> {
        let masses = self.permute_masses();
        let aggregate_masses = aggregates.sum_by_cluster(&masses);
        let labeled_masses = masses.iter().zip(&aggregates.labels);
        labeled_masses.map(|(mass, &label)| (mass / aggregate_masses[label as usize]).sqrt() as f32).collect()
    }
}
