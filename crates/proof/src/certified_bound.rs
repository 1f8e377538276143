//! The lower bound that a dual solution proves (sections 3 and 5).
//!
//! The relaxation value of every partition is at least a constant plus the sum of the c lowest eigenvalues of A on the
//! orthogonal complement of the constraint vectors. Ritz values are upper bounds on eigenvalues, so their sum proves
//! nothing. But for any vectors x_i, any shifts D_i ≥ 0 and any t, Lemma 3 states that
//!
//! ```text
//! K = A + Σ D_i x_i x_iᵀ − t·I ≻ 0 on that complement   implies   λ_1 + … + λ_c ≥ c·t − Σ D_i‖x_i‖².
//! ```
//!
//! This is Hotelling deflation. Given Ritz pairs (θ_i, x_i) and a small margin e, it uses t = θ_c − e and
//! D_i = max(θ_c − θ_i, 0). Small matrices use a dense eigendecomposition instead. Both paths subtract a bound on the
//! rounding error.

use faer::{Accum, Mat};
use rand::Rng;
use tightcut_linalg::multigrid::{HierarchyBuilder, Multigrid};
use tightcut_linalg::spectrum::{compute_eigenvalues, densify_on_complement};
use tightcut_linalg::{MultiVector, Operator};

use crate::definiteness::{PROBE_COUNT, test_positive_definite};
use crate::dual::{BoundProblem, Dual};
use crate::operator::ScaledOperator;
use crate::relaxations::{Relaxation, create_relaxation};

/// A value or an eigenvalue unit that is not above this gives the bound 0, because underflow may have reduced its
/// precision (section 5).
const UNDERFLOW_THRESHOLD: f64 = 1e-290;
/// Error of an eigenvalue from the dense decomposition, in units of the machine epsilon times the matrix norm
/// (section 5).
const DENSE_ERROR_FACTOR: f64 = 64.0;

/// The untrusted hints for [`Proof::prove_by_deflation`].
pub struct Deflation<'a> {
    /// The approximate eigenvectors x_i.
    pub ritz_vectors: &'a MultiVector<f64>,
    /// Their Ritz values θ_i.
    pub ritz_values: &'a [f64],
    /// θ_c, the largest Ritz value that the bound uses.
    pub max_ritz_value: f64,
    /// The distance e by which the certified threshold lies below θ_c.
    pub margin: f64,
}

/// The operator of a feasible dual solution, with the methods that bound its eigenvalues.
///
/// It implements `Deref` but not `DerefMut`, so untrusted code can read the [`ProofData`] but cannot modify it.
pub struct Proof(ProofData);

/// The contents of a [`Proof`]. Values are in units of [`ScaledOperator::eigenvalue_unit`].
pub struct ProofData {
    /// The operator A.
    pub scaled_operator: ScaledOperator,
    /// The relaxation that converts the eigenvalues of A to a bound on the objective.
    pub relaxation: Box<dyn Relaxation>,
    /// The orthonormal constraint vectors of the relaxation.
    pub constraint_vectors: MultiVector<f64>,
    /// The sum of the Rayleigh quotients of the constraint vectors: sᵀAs in Theorem 2.
    pub constant_term: f64,
    /// The bound on the rounding error of the relaxation value (section 5).
    pub rounding_error_bound: f64,
}

/// A proved lower bound on the objective. Only this module can construct one, except for the default bound of 0.
#[derive(Clone, Copy, Debug, Default)]
pub struct CertifiedBound {
    /// The bound with the rounding error bound subtracted once.
    verified_bound: f64,
    /// The bound with the rounding error bound subtracted twice.
    claimed_bound: f64,
}

impl CertifiedBound {
    /// The bound to report and to store in a certificate. It is slightly below [`Self::verified_bound`], so that
    /// verification also passes on a processor that rounds differently.
    pub fn claimed_bound(self) -> f64 {
        self.claimed_bound
    }

    /// The highest claimed bound that verification accepts.
    pub fn verified_bound(self) -> f64 {
        self.verified_bound
    }
}

/// A preconditioner that is positive definite by construction, as Lemma 4 requires.
pub struct Preconditioner(Multigrid<f64>);

impl Preconditioner {
    /// The preconditioner as a linear operator, for use in an eigensolver.
    pub fn operator(&self) -> &dyn Operator<f64> {
        &self.0
    }
}

impl std::ops::Deref for Proof {
    type Target = ProofData;

    fn deref(&self) -> &ProofData {
        &self.0
    }
}

impl Proof {
    /// Checks `dual` and builds its operator. Returns `None` if only the bound 0 can be proved, because the relaxation
    /// sums no eigenvalues or a vertex has mass 0.
    ///
    /// # Errors
    ///
    /// If `dual` fails [`Dual::check_feasibility`], or if its relaxation does not apply to the objective. The message
    /// completes the sentence "the certificate is …".
    pub fn new(bound_problem: &BoundProblem<'_>, dual: &Dual) -> Result<Option<Self>, String> {
        dual.check_feasibility(bound_problem)?;
        let relaxation = create_relaxation(bound_problem, dual.relaxation).ok_or_else(|| {
            format!(
                "infeasible: {} does not bound {} at k = {}",
                dual.relaxation, bound_problem.objective, bound_problem.k
            )
        })?;
        if relaxation.eigenvalue_count() <= 0.0 || bound_problem.masses.contains(&0.0) {
            return Ok(None);
        }
        let n = bound_problem.masses.len();
        let scaled_operator = ScaledOperator::new(bound_problem, dual);
        let constraint_vectors = relaxation.create_constraint_vectors(&scaled_operator.masses);
        let mut products = MultiVector::zeros(n, constraint_vectors.column_count());
        scaled_operator.operator.apply(&constraint_vectors, &mut products);
        let constant_term = constraint_vectors.compute_column_dots(&products).iter().sum();

        // Section 5: ℓ·N₁ + (ℓ + n + R)·N₂ + n·‖As‖ machine epsilons for each eigenvalue and each constraint vector.
        let product_norm = products.compute_column_dots(&products).iter().sum::<f64>().sqrt();
        let error_factor = scaled_operator.rounding_error_factor + n as f64 * product_norm;
        let summand_count = relaxation.eigenvalue_count() + constraint_vectors.column_count() as f64;
        let rounding_error_bound = error_factor * f64::EPSILON * summand_count;
        Ok(Some(Self(ProofData {
            scaled_operator,
            relaxation,
            constraint_vectors,
            constant_term,
            rounding_error_bound,
        })))
    }

    /// Converts `value`, a lower bound on the relaxation value up to rounding error, to a bound on the objective.
    fn create_bound(&self, value: f64) -> CertifiedBound {
        let eigenvalue_unit = self.scaled_operator.eigenvalue_unit;
        let compute_bound = |safety_margin: f64| {
            let unscaled_value = (value - safety_margin) * eigenvalue_unit;
            let is_reliable = unscaled_value.is_finite()
                && unscaled_value > UNDERFLOW_THRESHOLD
                && eigenvalue_unit > UNDERFLOW_THRESHOLD;
            if is_reliable { self.relaxation.to_objective_bound(unscaled_value) } else { 0.0 }
        };
        CertifiedBound {
            verified_bound: compute_bound(self.rounding_error_bound),
            claimed_bound: compute_bound(2.0 * self.rounding_error_bound),
        }
    }

    /// Proves a bound from a dense eigendecomposition of A. Returns `None` if an entry or an eigenvalue is not finite.
    pub fn prove_dense(&self) -> Option<CertifiedBound> {
        let matrix = densify_on_complement(&self.scaled_operator.operator, &self.constraint_vectors);
        let eigenvalues = compute_eigenvalues(matrix.as_ref())?;
        // The error is proportional to the norm of `matrix`, which includes the shift of the constraint vectors.
        let spectral_norm = eigenvalues[0].abs().max(eigenvalues[eigenvalues.len() - 1].abs());
        let decomposition_error =
            DENSE_ERROR_FACTOR * f64::EPSILON * spectral_norm * self.relaxation.eigenvalue_count();
        // The largest eigenvalues belong to the constraint vectors.
        let complement_eigenvalues = &eigenvalues[..eigenvalues.len() - self.constraint_vectors.column_count()];
        Some(self.create_bound(
            self.constant_term + self.relaxation.sum_lowest_eigenvalues(complement_eigenvalues) - decomposition_error,
        ))
    }

    /// Builds an approximate inverse of the sparse part of A plus `shift`·I.
    ///
    /// # Panics
    ///
    /// If `shift` is not positive.
    pub fn create_preconditioner(&self, shift: f64, builder: &dyn HierarchyBuilder<f64>) -> Preconditioner {
        assert!(shift > 0.0, "invalid shift {shift}: expected a positive value");
        Preconditioner(Multigrid::new(&self.scaled_operator.adjacency, &self.scaled_operator.masses, shift, builder))
    }

    /// Proves a bound by Lemma 3, with the x_i in `ritz_vectors`, the θ_i in `ritz_values`, θ_c = `max_ritz_value` and
    /// e = `margin`. None of these is trusted. `rng` must be independent of all other arguments.
    ///
    /// # Errors
    ///
    /// If K does not pass the test for positive definiteness. The error contains the last search directions of the
    /// test, which approximate the eigenvectors that `ritz_vectors` lacks.
    pub fn prove_by_deflation(
        &self,
        deflation: Deflation<'_>,
        preconditioner: &Preconditioner,
        rng: &mut dyn Rng,
        should_stop: &dyn Fn() -> bool,
    ) -> Result<CertifiedBound, MultiVector<f64>> {
        let Deflation { ritz_vectors, ritz_values, max_ritz_value, margin } = deflation;
        // t and the D_i.
        let threshold = max_ritz_value - margin;
        let shifts: Vec<f64> = ritz_values.iter().map(|value| (max_ritz_value - value).max(0.0)).collect();

        // K is nearly singular along the x_i, so the preconditioner adds x_i x_iᵀ / (θ_i + D_i − t). These weights are
        // positive, and capped to limit the rounding error, so it stays positive definite (section 5).
        let min_deflated_eigenvalue = self.rounding_error_bound / self.relaxation.eigenvalue_count();
        let inverse_deflated_eigenvalues: Vec<f64> = ritz_values
            .iter()
            .zip(&shifts)
            .map(|(value, shift)| (value + shift - threshold).max(min_deflated_eigenvalue).recip())
            .collect();

        let apply_deflated_operator = |input: &MultiVector<f64>, output: &mut MultiVector<f64>| {
            self.scaled_operator.operator.apply(input, output);
            add_low_rank_product(ritz_vectors, &shifts, input, output);
            output.project_out(&self.constraint_vectors);
            output.update_rows(|row, entries| {
                entries.iter_mut().zip(input.row(row)).for_each(|(y, x)| *y -= threshold * x);
            });
        };
        let apply_preconditioner = |input: &MultiVector<f64>, output: &mut MultiVector<f64>| {
            preconditioner.operator().apply(input, output);
            add_low_rank_product(ritz_vectors, &inverse_deflated_eigenvalues, input, output);
            output.project_out(&self.constraint_vectors);
        };
        test_positive_definite(
            &apply_deflated_operator,
            &apply_preconditioner,
            &self.constraint_vectors,
            rng,
            should_stop,
        )?;

        // Σ D_i‖x_i‖², increased by the relative rounding error of a sum of n terms (section 5).
        let squared_norms = ritz_vectors.compute_column_dots(ritz_vectors);
        let deflation_cost: f64 =
            shifts.iter().zip(squared_norms).map(|(shift, squared_norm)| shift * squared_norm).sum();
        let deflation_cost = deflation_cost * (1.0 + ritz_vectors.row_count() as f64 * f64::EPSILON);
        Ok(self.create_bound(self.constant_term + self.relaxation.eigenvalue_count() * threshold - deflation_cost))
    }
}

/// Computes `output += X·diag(weights)·Xᵀ·input`, where X is `vectors` and `input` has [`PROBE_COUNT`] columns.
fn add_low_rank_product(
    vectors: &MultiVector<f64>,
    weights: &[f64],
    input: &MultiVector<f64>,
    output: &mut MultiVector<f64>,
) {
    let projections = vectors.compute_gram_matrix(input);
    let coefficients = Mat::from_fn(vectors.column_count(), PROBE_COUNT, |i, j| weights[i] * projections[(i, j)]);
    output.combine_products(Accum::Add, &[(vectors, coefficients.as_ref())]);
}
