//! The `ratio-sum` relaxation (Theorem 2). With s = M^½·1/√V, and λ_i the eigenvalues of A on the orthogonal complement
//! of s,
//!
//! ```text
//! Σ cut/a ≥ sᵀAs + λ_1 + … + λ_{k−1}.
//! ```

use tightcut_linalg::MultiVector;

use super::relaxation::Relaxation;
use crate::dual::BoundProblem;
use crate::objective::Objective;

pub(super) struct RatioSum {
    /// The objective to bound.
    objective: Objective,
    /// The number of clusters.
    k: f64,
    /// A lower bound on the size of every cluster: lo in section 6.
    min_cluster_size: f64,
}

impl RatioSum {
    /// Returns `None` if the objective is modularity.
    pub(super) fn new(bound_problem: &BoundProblem<'_>) -> Option<Self> {
        if bound_problem.objective == Objective::Modularity {
            return None;
        }
        let min_vertex_size = bound_problem.sizes.iter().copied().fold(f64::INFINITY, f64::min);
        let min_cluster_size = match bound_problem.size_limits {
            Some([min_size, _]) => min_size.max(min_vertex_size),
            None => min_vertex_size,
        };
        Some(Self { objective: bound_problem.objective, k: bound_problem.k as f64, min_cluster_size })
    }
}

impl Relaxation for RatioSum {
    fn create_constraint_vectors(&self, masses: &[f64]) -> MultiVector<f64> {
        MultiVector::from_normalized_sqrt_masses(masses)
    }

    fn eigenvalue_count(&self) -> f64 {
        self.k - 1.0
    }

    /// Implements the table in section 6, where b is the bound on Σ cut/a.
    fn to_objective_bound(&self, value: f64) -> f64 {
        // Section 5: each formula rounds at most four times, and only that of `minmax` amplifies the errors.
        let b = value * (1.0 - 8.0 * f64::EPSILON);
        match self.objective {
            Objective::Auto | Objective::Ncut | Objective::Ratio | Objective::Ncheeger | Objective::Cheeger => b,
            Objective::AsymmetricCheeger => b / (self.k - 1.0).max(1.0),
            Objective::Minmax => b / (1.0 - b / self.k).max(0.0),
            Objective::EdgeCut => b * self.min_cluster_size / 2.0,
            Objective::Modularity => 0.0,
        }
    }
}
