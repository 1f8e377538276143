//! A randomized test that an operator K is positive definite on a subspace (section 4, Lemma 4).
//!
//! It runs conjugate gradients with a positive definite preconditioner P on standard Gaussian right-hand sides g, which
//! are called probes:
//!
//! ```text
//! r_0 = g,   p_0 = P r_0,   r_{j+1} = r_j − a_j K p_j,   p_{j+1} = P r_{j+1} + b_j p_j
//! ```
//!
//! While all a_j and b_j are positive, the component of r_j along a direction of non-positive curvature cannot shrink.
//! If there is such a direction, ‖r_j‖ therefore reaches ε with probability under 0.8ε. The test passes when every
//! probe has reached ‖r_j‖ ≤ ε. It fails at the first coefficient that is not positive, after `MAX_ITERATIONS`
//! iterations, or when it is interrupted.

use rand::Rng;
use rand_distr::{Distribution, StandardNormal};
use tightcut_linalg::{MultiVector, array_from_fn};

/// Number of independent probes. An operator that is not positive definite passes with probability under
/// (0.8ε)^`PROBE_COUNT` < 2·10⁻¹⁷.
pub const PROBE_COUNT: usize = 8;
/// ε, the residual norm at which a probe has converged.
const RESIDUAL_TOLERANCE: f64 = 0.01;
/// Maximum number of conjugate gradient iterations.
const MAX_ITERATIONS: usize = 1500;

/// A symmetric linear map, called as `map(input, output)`.
type LinearMap<'a> = &'a dyn Fn(&MultiVector<f64>, &mut MultiVector<f64>);

/// Tests whether `operator` is positive definite on the orthogonal complement of `constraint_vectors`.
///
/// Both maps must return vectors in that complement, and `preconditioner` must be positive definite on it.
///
/// # Errors
///
/// If the test does not pass. The error contains the last search directions, which approximate a direction of
/// non-positive curvature if one was encountered.
pub(crate) fn test_positive_definite(
    operator: LinearMap<'_>,
    preconditioner: LinearMap<'_>,
    constraint_vectors: &MultiVector<f64>,
    rng: &mut dyn Rng,
    should_stop: &dyn Fn() -> bool,
) -> Result<(), MultiVector<f64>> {
    let n = constraint_vectors.row_count();
    let mut residuals = MultiVector::zeros(n, PROBE_COUNT);
    let mut directions = MultiVector::zeros(n, PROBE_COUNT);
    // Holds Pr in the first half of an iteration, and Kp in the second.
    let mut products = MultiVector::zeros(n, PROBE_COUNT);
    for row in 0..n {
        residuals.row_mut(row).fill_with(|| StandardNormal.sample(rng));
    }
    residuals.project_out(constraint_vectors);

    let is_positive = |x: f64| x > 0.0 && x.is_finite();
    let mut has_converged = [false; PROBE_COUNT];
    // Infinity makes b zero in the first iteration.
    let mut previous_squared_preconditioned_norms = vec![f64::INFINITY; PROBE_COUNT];
    for _ in 0..MAX_ITERATIONS {
        if should_stop() {
            break;
        }
        // Both coefficients are 0 for a converged probe, so its residual no longer changes.
        let compute_coefficients = |numerators: &[f64], denominators: &[f64]| -> [f64; PROBE_COUNT] {
            array_from_fn(|probe| if has_converged[probe] { 0.0 } else { numerators[probe] / denominators[probe] })
        };

        // p ← Pr + b·p, where b is rᵀPr divided by its previous value. A row of the probes is one SIMD vector.
        preconditioner(&residuals, &mut products);
        let squared_preconditioned_norms = residuals.compute_column_dots(&products);
        let b = compute_coefficients(&squared_preconditioned_norms, &previous_squared_preconditioned_norms);
        directions.update_padded_rows(|row, p| {
            p[0] = array_from_fn(|probe| products.row(row)[probe] + b[probe] * p[0][probe]);
        });

        // r ← r − a·Kp, where a = rᵀPr / pᵀKp.
        operator(&directions, &mut products);
        let curvatures = directions.compute_column_dots(&products);
        let are_coefficients_positive = (0..PROBE_COUNT)
            .filter(|&probe| !has_converged[probe])
            .all(|probe| is_positive(squared_preconditioned_norms[probe]) && is_positive(curvatures[probe]));
        if !are_coefficients_positive {
            break;
        }
        let a = compute_coefficients(&squared_preconditioned_norms, &curvatures);
        residuals.update_padded_rows(|row, r| {
            r[0] = array_from_fn(|probe| r[0][probe] - a[probe] * products.row(row)[probe]);
        });

        for (probe, squared_norm) in residuals.compute_column_dots(&residuals).into_iter().enumerate() {
            if squared_norm <= RESIDUAL_TOLERANCE * RESIDUAL_TOLERANCE {
                has_converged[probe] = true;
            }
        }
        if has_converged == [true; PROBE_COUNT] {
            return Ok(());
        }
        previous_squared_preconditioned_norms = squared_preconditioned_norms;
    }
    Err(directions)
}
