//! The `cut-sum` relaxation (Theorem 5). If no cluster has a mass above ā, then for each c in [1, V/ā]
//!
//! ```text
//! F = Σ cut + ρ·Σ a²/V ≥ V·(λ_1 + … + λ_c)/c.
//! ```
//!
//! A smaller c gives a lower mean eigenvalue, so rounding errors in V/ā are directed downward.

use super::relaxation::Relaxation;
use crate::dual::BoundProblem;
use crate::objective::Objective;

pub(super) struct CutSum {
    /// c, the number of eigenvalues in the sum.
    eigenvalue_count: f64,
    /// The objective value for a mean eigenvalue of 1.
    objective_scale: f64,
}

impl CutSum {
    /// Returns `None` unless the objective is the edge cut or modularity.
    pub(super) fn new(bound_problem: &BoundProblem<'_>) -> Option<Self> {
        match bound_problem.objective {
            Objective::EdgeCut => Some(Self::for_edge_cut(bound_problem)),
            // 1 − modularity is F/V, and ā = V.
            Objective::Modularity => Some(Self { eigenvalue_count: 1.0, objective_scale: 1.0 }),
            _ => None,
        }
    }

    fn for_edge_cut(bound_problem: &BoundProblem<'_>) -> Self {
        let BoundProblem { masses, sizes, size_limits, k, .. } = *bound_problem;
        // Section 5: V and V/ā are each decreased by more than their relative rounding error.
        let safety_factor = 1.0 - 2.0 * (masses.len() + 4) as f64 * f64::EPSILON;
        let total_mass = safety_factor * masses.iter().sum::<f64>();
        // A vertex of size 0 has a small positive mass, so ā is the maximum size plus all such added mass.
        let added_mass: f64 = masses.iter().zip(sizes).map(|(mass, size)| (mass - size).max(0.0)).sum();
        let eigenvalue_count = match size_limits {
            Some([_, max_size]) => safety_factor * total_mass / (max_size + added_mass),
            None => 1.0,
        };
        // The edge cut is F/2.
        Self { eigenvalue_count: eigenvalue_count.clamp(1.0, k as f64), objective_scale: total_mass / 2.0 }
    }
}

impl Relaxation for CutSum {
    fn eigenvalue_count(&self) -> f64 {
        self.eigenvalue_count
    }

    fn to_objective_bound(&self, value: f64) -> f64 {
        value / self.eigenvalue_count * self.objective_scale
    }
}
