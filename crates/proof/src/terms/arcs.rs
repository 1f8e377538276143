//! The term of the arc coefficients α and β, and of the anchor multipliers Λ (section 1, Lemma 1):
//!
//! ```text
//! S_uu = Σ_v w α_{u→v}      S_uv = −½ w (α_{u→v} + α_{v→u})      U_ur = Σ_v w (β_{u→v,r} − β_{v→u,r}) − Λ_ur
//! ```
//!
//! Lemma 1 requires the coefficients of each arc and the entries of each anchor to
//! sum to at most 1. This module enforces that by dividing them by their sum if it exceeds 1 (section 5).

use tightcut_linalg::{Csr, NONE};

use crate::dual::{BoundProblem, Dual};

/// Computes the entries of S, U and Ψ in scaled edge weight units.
pub(crate) struct ArcTerm<'a> {
    /// The graph and its vertex indices.
    bound_problem: &'a BoundProblem<'a>,
    /// α, β, Ψ and Λ.
    dual: &'a Dual,
    /// The divisor of all edge weights and multipliers.
    weight_unit: f64,
    /// The index of the arc v→u for each arc u→v.
    reverse_arcs: Vec<u32>,
    /// The scaled weight of each arc, divided by max(α + Σ β, 1).
    normalized_weights: Vec<f64>,
}

impl<'a> ArcTerm<'a> {
    pub(crate) fn new(bound_problem: &'a BoundProblem<'a>, dual: &'a Dual, weight_unit: f64) -> Self {
        let normalize_weight = |arc: usize| {
            let alpha = f64::from(dual.laplacian_coefficients[arc]);
            let coefficient_sum = dual.flow_coefficients.row(arc).fold(alpha, |sum, (_, beta)| sum + f64::from(beta));
            bound_problem.adjacency.value(arc) / weight_unit / coefficient_sum.max(1.0)
        };
        let normalized_weights = (0..bound_problem.adjacency.nonzero_count()).map(normalize_weight).collect();
        let reverse_arcs = bound_problem.adjacency.compute_reverse_arc_indices();
        Self { bound_problem, dual, weight_unit, reverse_arcs, normalized_weights }
    }

    /// Returns w·α for `arc`.
    fn compute_weighted_alpha(&self, arc: usize) -> f64 {
        self.normalized_weights[arc] * f64::from(self.dual.laplacian_coefficients[arc])
    }

    /// Returns S_uu.
    pub(crate) fn compute_diagonal_entry(&self, u: usize) -> f64 {
        self.bound_problem.adjacency.row_range(u).map(|arc| self.compute_weighted_alpha(arc)).sum()
    }

    /// Builds the off-diagonal part of −S.
    pub(crate) fn build_adjacency(&self) -> Csr<f64> {
        let values = self.reverse_arcs.iter().enumerate().map(|(arc, &reverse_arc)| {
            0.5 * (self.compute_weighted_alpha(arc) + self.compute_weighted_alpha(reverse_arc as usize))
        });
        let Csr { offsets, columns, .. } = self.bound_problem.adjacency;
        Csr { offsets: offsets.clone(), columns: columns.clone(), values: values.collect() }
    }

    /// Returns Ψᵀ with each row sum at most 1. The entries of vertices that are in no cluster are dropped.
    pub(crate) fn normalize_anchors(&self) -> Csr<f64> {
        let mut problem_indices = vec![NONE; self.bound_problem.graph_vertex_count];
        for u in 0..self.bound_problem.masses.len() {
            problem_indices[self.bound_problem.graph_index(u)] = u as u32;
        }
        let anchors = &self.dual.anchors;
        let anchor_sums = anchors.compute_row_sums();
        let entries = anchors
            .triplets()
            .filter(|&(_, v, _)| problem_indices[v] != NONE)
            .map(|(anchor, v, value)| (anchor, problem_indices[v] as usize, value / anchor_sums[anchor].max(1.0)));
        Csr::from_entries(anchors.row_count(), entries)
    }

    /// Calls `visit(r, summand)` for each summand of each entry U_ur in row `u`.
    pub(crate) fn visit_flow_summands(&self, u: usize, visit: &mut impl FnMut(usize, f64)) {
        for outgoing_arc in self.bound_problem.adjacency.row_range(u) {
            let incoming_arc = self.reverse_arcs[outgoing_arc] as usize;
            for (arc, sign) in [(outgoing_arc, 1.0), (incoming_arc, -1.0)] {
                for (anchor, beta) in self.dual.flow_coefficients.row(arc) {
                    visit(anchor, sign * self.normalized_weights[arc] * f64::from(beta));
                }
            }
        }
        for (anchor, multiplier) in self.dual.anchor_multipliers.row(self.bound_problem.graph_index(u)) {
            visit(anchor, -multiplier / self.weight_unit);
        }
    }
}
