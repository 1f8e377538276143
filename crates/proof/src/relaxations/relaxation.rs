//! The interface of a relaxation, which the checker and the dual optimizer both use.

use tightcut_linalg::MultiVector;

/// An eigenvalue relaxation (section 2).
///
/// It assigns a *relaxation value* to every partition. That value is at least the sum of the Rayleigh quotients of the
/// constraint vectors, plus the sum of the c lowest eigenvalues of A on their orthogonal complement.
pub trait Relaxation: Sync {
    /// Creates the orthonormal constraint vectors, with one row for each element of `masses`. The masses may be in any
    /// unit and in any vertex order.
    fn create_constraint_vectors(&self, masses: &[f64]) -> MultiVector<f64> {
        MultiVector::zeros(masses.len(), 0)
    }

    /// c, the number of eigenvalues in the sum. Its fractional part is the weight of the last one.
    fn eigenvalue_count(&self) -> f64;

    /// Converts a lower bound on the relaxation value to a lower bound on the objective (section 6). The function is
    /// non-decreasing, and maps 0 to 0.
    fn to_objective_bound(&self, value: f64) -> f64;

    /// Sums the c lowest `eigenvalues`, which must be in ascending order. If there are fewer than c, the last one is
    /// repeated.
    fn sum_lowest_eigenvalues(&self, eigenvalues: &[f64]) -> f64 {
        let unit_weight_count = (self.eigenvalue_count() as usize).min(eigenvalues.len());
        let remaining_weight = self.eigenvalue_count() - unit_weight_count as f64;
        let last_eigenvalue = eigenvalues[unit_weight_count.min(eigenvalues.len() - 1)];
        eigenvalues[..unit_weight_count].iter().sum::<f64>() + remaining_weight * last_eigenvalue
    }
}
