//! The additional term of `cut-sum` (section 2, Theorem 5):
//!
//! ```text
//! C += (ρ − ν)·mmᵀ/V − diag δ + (Σ δ/V + ν/k)·M
//! ```
//!
//! A partition assigns each vertex to exactly one cluster, and its cluster masses satisfy Σ a² ≥ V²/k. Summed over its
//! clusters, the quadratic form of this term is therefore at most ρ·Σ a²/V.

use super::term::{ConstraintRow, ConstraintTerm};

/// Builds the term for m = `masses`. `delta` has one entry for each vertex.
pub(crate) fn build_assignment_term<'a>(
    masses: &'a [f64],
    k: usize,
    delta: &[f64],
    rho: f64,
    nu: f64,
) -> ConstraintTerm<'a> {
    let total_mass: f64 = masses.iter().sum();
    // The coefficient of M, and the same sum over absolute values.
    let shift = delta.iter().sum::<f64>() / total_mass + nu / k as f64;
    let shift_magnitude = delta.iter().map(|value| value.abs()).sum::<f64>() / total_mass + nu / k as f64;
    let rows = masses.iter().zip(delta).map(|(&mass, &delta)| {
        let mass_fraction = mass / total_mass;
        ConstraintRow {
            flow_summands: [rho * mass_fraction, -nu * mass_fraction],
            diagonal: shift * mass - delta,
            diagonal_magnitude: shift_magnitude * mass + delta.abs(),
        }
    });
    ConstraintTerm { anchor: masses, rows: rows.collect() }
}
