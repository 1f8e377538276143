//! The Lagrangian term of the size limits lo ≤ ⟨z, x⟩ ≤ hi, with multipliers γ, η ≥ 0 (section 1, "Size limits"):
//!
//! ```text
//! C −= ½((γ − η)zᵀ + z(γ − η)ᵀ) + diag(hi·η − lo·γ)
//! ```

use super::term::{ConstraintRow, ConstraintTerm};

/// Builds the term for z = `sizes`. `gamma` and `eta` have one entry for each vertex.
pub(crate) fn build_size_term<'a>(
    sizes: &'a [f64],
    lo: f64,
    hi: f64,
    gamma: &[f64],
    eta: &[f64],
) -> ConstraintTerm<'a> {
    let rows = gamma.iter().zip(eta).map(|(&gamma, &eta)| ConstraintRow {
        flow_summands: [-gamma, eta],
        diagonal: lo * gamma - hi * eta,
        diagonal_magnitude: lo * gamma + hi * eta,
    });
    ConstraintTerm { anchor: sizes, rows: rows.collect() }
}
