//! The prolongation of the dual variables from a contracted graph to the next finer one.
//!
//! An edge between two aggregates copies α and β from its contracted edge, and the values of an aggregate are split in
//! proportion to the masses. The flows then end at the boundary of each aggregate, so they are continued inside it as
//! electrical flows, up to the capacity of its edges. Their potentials come from a fixed number of SOR sweeps.

use rayon::prelude::*;
use tightcut_linalg::parallel::ParallelTasks;
use tightcut_linalg::{Csr, MultiVector, dispatch_simd, split_at_ends};
use tightcut_model::clustering::Clustering;

use super::edge::{Edge, MIN_TASK_EDGES};
use super::state::DualVariables;
use crate::anchors::Anchors;

/// Number of Gauss–Seidel sweeps that compute the potentials inside an aggregate.
const SWEEP_COUNT: usize = 16;
/// The over-relaxation factor of those sweeps.
const RELAXATION_FACTOR: f32 = 1.4;

impl DualVariables {
    /// Sets the variables from those of `coarse`, whose vertices are the `aggregates` of this level's.
    pub fn prolong_from(&mut self, mut coarse: Self, aggregates: &Clustering) {
        let labeled_masses = self.masses.iter().zip(&aggregates.labels);
        let mass_fractions: Vec<f32> =
            labeled_masses.map(|(mass, &label)| (mass / coarse.masses[label as usize]) as f32).collect();
        self.prolong_vertex_variables(&mut coarse, aggregates, &mass_fractions);
        self.copy_edge_variables(&coarse, aggregates);
        drop(coarse);
        self.route_internal_flows(aggregates, &mass_fractions);
        self.rebuild_operator();
    }

    /// Splits Λ, the terms' multipliers and the anchor weights by `mass_fractions`, which has each vertex's fraction of
    /// its aggregate's mass. The multipliers are also multiplied by the retained fraction.
    fn prolong_vertex_variables(&mut self, coarse: &mut Self, aggregates: &Clustering, mass_fractions: &[f32]) {
        let retained_fraction = self.preset.hierarchy.retained_fraction;
        let parent = |u: usize| aggregates.labels[u] as usize;
        self.multipliers.update_rows(|u, row| {
            for (multiplier, coarse_multiplier) in row.iter_mut().zip(coarse.multipliers.row(parent(u))) {
                *multiplier = mass_fractions[u] * coarse_multiplier * retained_fraction;
            }
        });
        for (term, coarse_term) in self.terms.iter_mut().zip(&mut coarse.terms) {
            for (multipliers, coarse_multipliers) in
                term.multipliers_mut().into_iter().zip(coarse_term.multipliers_mut())
            {
                for (u, multiplier) in multipliers.iter_mut().enumerate() {
                    *multiplier = retained_fraction * mass_fractions[u] * coarse_multipliers[parent(u)];
                }
            }
        }
        let level_count = self.anchors.level_count();
        for (u, row) in self.operator.anchors.values.chunks_exact_mut(level_count + self.terms.len()).enumerate() {
            let coarse_row = coarse.operator.anchors.row(parent(u)).take(level_count);
            for (weight, (_, coarse_weight)) in row.iter_mut().zip(coarse_row) {
                *weight = mass_fractions[u].sqrt() * coarse_weight;
            }
        }
    }

    /// Copies α, β and the slacks to each edge between two aggregates from its contracted edge.
    fn copy_edge_variables(&mut self, coarse: &Self, aggregates: &Clustering) {
        let mut coarse_edge_indices = vec![0; coarse.adjacency.nonzero_count()];
        for (index, edge) in coarse.edges.iter().enumerate() {
            coarse_edge_indices[edge.arcs[0] as usize] = index;
        }
        for (index, edge) in self.edges.iter_mut().enumerate() {
            let [parent_u, parent_v] = edge.endpoints.map(|endpoint| aggregates.labels[endpoint as usize]);
            let lower_parent = parent_u.min(parent_v) as usize;
            // An edge inside an aggregate has no contracted edge.
            let Ok(position) = coarse.adjacency.neighbors(lower_parent).binary_search(&parent_u.max(parent_v)) else {
                continue;
            };
            let coarse_index = coarse_edge_indices[coarse.adjacency.offsets[lower_parent] as usize + position];
            edge.alpha = coarse.edges[coarse_index].alpha;
            edge.slack = coarse.edges[coarse_index].slack;
            let is_reversed = parent_u >= parent_v;
            if is_reversed {
                edge.alpha.reverse();
                edge.slack.reverse();
            }
            let sign = if is_reversed { -1.0 } else { 1.0 };
            for (flow, coarse_flow) in self.flows.row_mut(index).iter_mut().zip(coarse.flows.row(coarse_index)) {
                *flow = sign * coarse_flow;
            }
        }
    }

    /// Sets α and β on the edges inside the `aggregates`, and then blends all edges with the Laplacian.
    fn route_internal_flows(&mut self, aggregates: &Clustering, mass_fractions: &[f32]) {
        let slot_count = self.anchors.slot_count;
        let sources = self.compute_boundary_sources(aggregates, mass_fractions);
        let internal_arcs = self.adjacency.triplets().filter(|&(u, v, _)| aggregates.labels[u] == aggregates.labels[v]);
        let internal_adjacency =
            Csr::from_entries(self.vertex_count(), internal_arcs.map(|(u, v, weight)| (u, v, weight as f32)));
        let potentials = solve_potentials(sources, &internal_adjacency, &self.anchors);

        let retained_fraction = self.preset.hierarchy.retained_fraction;
        let edges = self.edges.par_iter_mut().zip(self.flows.data_mut().par_chunks_exact_mut(slot_count));
        edges.with_min_len(MIN_TASK_EDGES).for_each(|(edge, flows)| {
            if is_internal(edge, aggregates) {
                let [row_u, row_v] = edge.endpoints.map(|endpoint| potentials.row(endpoint as usize));
                for ((flow, potential_u), potential_v) in flows.iter_mut().zip(row_u).zip(row_v) {
                    *flow = potential_u - potential_v;
                }
                edge.fit_flows(flows, row_u[slot_count] - row_v[slot_count]);
            }
            // A small part of the Laplacian limits the loss from the flows that exceeded the capacities.
            edge.blend_with_laplacian(flows, retained_fraction);
        });
    }

    /// The flow that enters each vertex from other aggregates, minus its mass fraction of its aggregate's total. There
    /// is one column for each slot, and a last one for the difference between an edge's two α, which also acts as a
    /// flow.
    fn compute_boundary_sources(&self, aggregates: &Clustering, mass_fractions: &[f32]) -> MultiVector<f32> {
        let slot_count = self.anchors.slot_count;
        let mut sources = MultiVector::zeros(self.vertex_count(), slot_count + 1);
        for (index, edge) in self.edges.iter().enumerate().filter(|(_, edge)| !is_internal(edge, aggregates)) {
            for (endpoint, signed_weight) in [(edge.endpoints[0], -edge.weight), (edge.endpoints[1], edge.weight)] {
                let row = sources.row_mut(endpoint as usize);
                for (source, flow) in row.iter_mut().zip(self.flows.row(index)) {
                    *source += signed_weight * flow;
                }
                row[slot_count] += signed_weight * (edge.alpha[0] - edge.alpha[1]);
            }
        }
        let mut totals = MultiVector::zeros(aggregates.cluster_count, slot_count + 1);
        aggregates.list_members(|_| 1f32).multiply_add(&sources, &mut totals);
        sources.update_rows(|u, row| {
            for (source, total) in row.iter_mut().zip(totals.row(aggregates.labels[u] as usize)) {
                *source -= mass_fractions[u] * total;
            }
        });
        sources
    }
}

/// Whether both endpoints of `edge` are in the same one of the `aggregates`.
fn is_internal(edge: &Edge, aggregates: &Clustering) -> bool {
    aggregates.labels[edge.endpoints[0] as usize] == aggregates.labels[edge.endpoints[1] as usize]
}

/// Approximately solves L·potentials = `sources` for the Laplacian L of `adjacency`, and reuses the storage of
/// `sources`. No edge may leave a finest cell of `anchors`, as each cell is a separate task.
fn solve_potentials(mut sources: MultiVector<f32>, adjacency: &Csr<f32>, anchors: &Anchors) -> MultiVector<f32> {
    let stride = sources.stride();
    let cells: Vec<_> = anchors.iter_cell_ranges().collect();
    let chunks = split_at_ends(sources.data_mut(), cells.iter().map(|cell| cell.end * stride));
    cells.iter().zip(chunks).for_each_parallel(|(cell, sources)| {
        let mut potentials = vec![0.0; sources.len()];
        let mut sums = vec![0.0; stride];
        dispatch_simd(
            #[inline(always)]
            || {
                for u in (0..SWEEP_COUNT).flat_map(|_| cell.clone()) {
                    let offset = (u - cell.start) * stride;
                    let mut degree = 0.0;
                    sums.copy_from_slice(&sources[offset..offset + stride]);
                    for (v, weight) in adjacency.row(u) {
                        degree += weight;
                        for (sum, potential) in sums.iter_mut().zip(&potentials[(v - cell.start) * stride..]) {
                            *sum += weight * potential;
                        }
                    }
                    let factor = if degree > f32::MIN_POSITIVE { RELAXATION_FACTOR / degree } else { 0.0 };
                    for (potential, sum) in potentials[offset..].iter_mut().zip(&sums) {
                        *potential = (1.0 - RELAXATION_FACTOR) * *potential + factor * sum;
                    }
                }
            },
        );
        sources.copy_from_slice(&potentials);
    });
    sources
}
