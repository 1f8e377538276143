//! The operator A = M^-½ (S + ½(UΨᵀ + ΨUᵀ)) M^-½ of the dual variables.

use tightcut_linalg::parallel;
use tightcut_linalg::{Csr, MultiVector, Operator};
use tightcut_proof::operator::QuadraticOperator;

use super::state::DualVariables;

/// Minimum fraction of each edge weight in the preconditioner's graph.
const MIN_PRECONDITIONER_FRACTION: f64 = 1e-3;

impl Operator<f32> for DualVariables {
    fn apply(&self, vectors: &MultiVector<f32>, output: &mut MultiVector<f32>) {
        let QuadraticOperator { sparse_part, flows: term_flows, anchors: anchor_weights, .. } = &self.operator;
        let (anchor_projections, flow_projections) =
            parallel::join(|| self.project_on_anchors(vectors), || self.project_on_flows(vectors));
        sparse_part.apply(vectors, output);
        self.slot_runs.multiply_add(&self.divergence, &anchor_projections, output);
        anchor_weights.multiply_add(&flow_projections, output);
        if term_flows.nonzero_count() > 0 {
            term_flows.multiply_add(&anchor_projections, output);
        }
    }
}

impl DualVariables {
    /// The Rayleigh quotient sᵀAs of s = M^½1/√V. α and β do not contribute to it, and each anchor has a sum of 1.
    pub fn compute_constant_quotient(&self) -> f64 {
        let sum_over_vertices =
            |entry: &dyn Fn(usize) -> f32| (0..self.vertex_count()).map(|u| f64::from(entry(u))).sum::<f64>();
        let term_values = self.terms.iter().map(|term| {
            sum_over_vertices(&|u| term.diagonal_entry(u))
                + sum_over_vertices(&|u| term.flow_entry(u)) * sum_over_vertices(&|u| term.anchor_entry(u))
        });
        let multiplier_sums = self.multipliers.compute_column_sums(|u, sums| {
            for (sum, multiplier) in sums.iter_mut().zip(self.multipliers.row(u)) {
                *sum += multiplier;
            }
        });
        (term_values.sum::<f64>() - multiplier_sums.iter().sum::<f64>()) / self.masses.iter().sum::<f64>()
    }

    /// ΨᵀM^-½·`vectors`.
    pub(super) fn project_on_anchors(&self, vectors: &MultiVector<f32>) -> MultiVector<f32> {
        let mut projections = MultiVector::zeros(self.operator.column_count, vectors.column_count());
        self.operator.anchors.transposed_multiply_add(vectors, &mut projections);
        projections
    }

    /// ½UᵀM^-½·`vectors`.
    pub(super) fn project_on_flows(&self, vectors: &MultiVector<f32>) -> MultiVector<f32> {
        let mut projections = MultiVector::zeros(self.operator.column_count, vectors.column_count());
        if self.operator.flows.nonzero_count() > 0 {
            self.operator.flows.transposed_multiply_add(vectors, &mut projections);
        }
        self.slot_runs.transposed_multiply_add(&self.divergence, vectors, &mut projections);
        projections
    }

    /// The off-diagonal part of −S, with each entry at least [`MIN_PRECONDITIONER_FRACTION`] of its edge weight.
    pub fn compute_preconditioner_adjacency(&self) -> Csr<f64> {
        let mut adjacency = self.adjacency.clone();
        for edge in &self.edges {
            let fraction = f64::from(0.5 * (edge.alpha[0] + edge.alpha[1])).max(MIN_PRECONDITIONER_FRACTION);
            for arc in edge.arcs {
                adjacency.values[arc as usize] *= fraction;
            }
        }
        adjacency
    }

    /// Recomputes all parts of the operator, after the variables were changed other than by a step.
    pub(super) fn rebuild_operator(&mut self) {
        self.recompute_divergence();
        self.update_operator();
    }

    /// Recomputes the divergence from β and Λ.
    fn recompute_divergence(&mut self) {
        self.divergence.update_rows(|u, row| {
            for (divergence, multiplier) in row.iter_mut().zip(self.multipliers.row(u)) {
                *divergence = -0.5 * self.inverse_sqrt_masses[u] * multiplier;
            }
        });
        for (index, edge) in self.edges.iter().enumerate() {
            for (endpoint, signed_weight) in [(edge.endpoints[0], edge.weight), (edge.endpoints[1], -edge.weight)] {
                let factor = 0.5 * signed_weight * self.inverse_sqrt_masses[endpoint as usize];
                for (divergence, flow) in
                    self.divergence.row_mut(endpoint as usize).iter_mut().zip(self.flows.row(index))
                {
                    *divergence += factor * flow;
                }
            }
        }
    }

    /// Recomputes S and the terms' columns of U.
    pub(super) fn update_operator(&mut self) {
        let QuadraticOperator { sparse_part, flows: term_flows, .. } = &mut self.operator;
        let inverse_sqrt_masses = &self.inverse_sqrt_masses;
        let mut degrees = vec![0f64; self.masses.len()];
        for edge in &self.edges {
            let [u, v] = edge.endpoints.map(|endpoint| endpoint as usize);
            degrees[u] += f64::from(edge.weight * edge.alpha[0]);
            degrees[v] += f64::from(edge.weight * edge.alpha[1]);
            let entry =
                -0.5 * edge.weight * (edge.alpha[0] + edge.alpha[1]) * inverse_sqrt_masses[u] * inverse_sqrt_masses[v];
            for arc in edge.arcs {
                sparse_part.off_diagonal.values[arc as usize] = entry;
            }
        }
        for (u, diagonal) in sparse_part.diagonal.iter_mut().enumerate() {
            let term_sum: f32 = self.terms.iter().map(|term| term.diagonal_entry(u)).sum();
            *diagonal = ((degrees[u] + f64::from(term_sum)) / self.masses[u]) as f32;
        }
        for (u, row) in term_flows.values.chunks_exact_mut(self.terms.len().max(1)).enumerate() {
            for (entry, term) in row.iter_mut().zip(&self.terms) {
                *entry = 0.5 * inverse_sqrt_masses[u] * term.flow_entry(u);
            }
        }
    }
}
