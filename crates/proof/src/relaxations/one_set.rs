//! The `one-set` relaxation (Theorem 6). For k = 2, the lighter cluster satisfies cut/a ≥ λ_1(A), and the Cheeger sum
//! is twice that ratio.

use super::relaxation::Relaxation;
use crate::dual::BoundProblem;
use crate::objective::Objective::{AsymmetricCheeger, Cheeger, Ncheeger};

pub(super) struct OneSet;

impl OneSet {
    /// Returns `None` unless the objective is a Cheeger cut with k = 2.
    pub(super) fn new(bound_problem: &BoundProblem<'_>) -> Option<Self> {
        let is_cheeger_cut = matches!(bound_problem.objective, Cheeger | Ncheeger | AsymmetricCheeger);
        (is_cheeger_cut && bound_problem.k == 2).then_some(Self)
    }
}

impl Relaxation for OneSet {
    fn eigenvalue_count(&self) -> f64 {
        1.0
    }

    fn to_objective_bound(&self, value: f64) -> f64 {
        2.0 * value
    }
}
