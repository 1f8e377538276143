//! The retry loop around the proof's test of positive definiteness.
//!
//! Each attempt passes Ritz pairs (θ_i, x_i) and a margin e to the proof, which tests
//!
//! ```text
//! A + Σ (θ_c − θ_i) x_i x_iᵀ − (θ_c − e)·I ≻ 0.
//! ```
//!
//! After a failure, the directions that the test returns are added to the subspace, the eigensolver runs more
//! iterations, and the margin doubles. The loop stops when a test passes, when the Ritz values show that none can, or
//! after [`ProofConfig::max_attempts`] attempts.

use tightcut_linalg::MultiVector;
use tightcut_linalg::multivector::LANES;
use tightcut_model::certificate::Certificate;
use tightcut_model::control::Control;
use tightcut_model::preset::Effort;
use tightcut_model::random::{SeededRng, split_rng};
use tightcut_model::settings::Settings;
use tightcut_proof::certified_bound::{CertifiedBound, Deflation, Preconditioner, Proof};
use tightcut_proof::definiteness::PROBE_COUNT;
use tightcut_proof::dual::BoundProblem;
use tightcut_spectral::hierarchy::SymbolicAnalysis;
use tightcut_spectral::lobpcg::{Eigenproblem, IterationControl, Lobpcg, prefers_dense_solver};

use crate::config::ProofConfig;
use crate::preset::Preset;

/// Maximum number of vertices for which the dense eigendecomposition is always faster.
const DENSE_VERTEX_LIMIT: usize = 200;
/// Number of entries of the eigenvector matrix above which LOBPCG iterates by panels. Its seven copies of that matrix
/// would otherwise need more memory than the ascent.
const PANEL_THRESHOLD_ENTRIES: usize = 50_000_000;
/// Number of iterations by panels before an attempt, for each attempt that has failed.
const PANEL_ITERATIONS_PER_ATTEMPT: usize = 3;
/// Maximum number of eigenvectors that are computed for a certificate without any.
const MAX_DEFAULT_VECTOR_COUNT: usize = 1000;
/// Minimum eigenvalue magnitude from which the preconditioner's shift is computed, in rescaled units.
const MIN_EIGENVALUE_MAGNITUDE: f64 = 1e-13;

/// The value to prove.
#[derive(Clone, Copy)]
pub(crate) enum CertificationTarget {
    /// As high a value as possible. The first attempt gives up about the fraction `initial_margin` of the estimate.
    Maximum { initial_margin: f64 },
    /// This value of the relaxation.
    Value(f64),
}

/// The result of all attempts.
#[derive(Debug)]
pub(crate) enum CertificationResult {
    Proved(CertifiedBound),
    /// The certificate supports no bound above `max_bound`, which is below the target.
    Refuted {
        max_bound: f64,
    },
    /// The certificate is malformed or infeasible, for this reason.
    Invalid(String),
    /// An iteration limit or the deadline was reached, or a value was not finite.
    Undecided,
}

/// Proves bounds for one bound_problem.
pub(crate) struct Certifier<'a> {
    /// The problem that the bounds are about.
    pub bound_problem: BoundProblem<'a>,
    /// The margins and iteration limits.
    pub config: &'static ProofConfig,
    /// The deadline and cancellation.
    pub control: &'a Control<'a>,
    /// Whether a small matrix is decomposed densely.
    allows_dense_solver: bool,
}

impl<'a> Certifier<'a> {
    pub fn new(bound_problem: BoundProblem<'a>, settings: &Settings, control: &'a Control<'a>) -> Self {
        let config = &Preset::from_effort(settings.effort).proof;
        Self { bound_problem, config, control, allows_dense_solver: !settings.skip_exact_methods }
    }

    pub fn with_default_settings(bound_problem: BoundProblem<'a>, control: &'a Control<'a>) -> Self {
        Self { bound_problem, config: &Preset::from_effort(Effort::Default).proof, control, allows_dense_solver: true }
    }

    /// Proves a bound from `certificate`, and replaces its eigenvectors by those that the proof used.
    pub fn certify(
        &self,
        certificate: &mut Certificate,
        target: CertificationTarget,
        rng: &mut SeededRng,
    ) -> CertificationResult {
        let proof = match Proof::new(&self.bound_problem, &certificate.dual) {
            Ok(Some(proof)) if (proof.rounding_error_bound + proof.constant_term).is_finite() => proof,
            Ok(Some(_)) => return CertificationResult::Undecided,
            Ok(None) => return CertificationResult::Proved(CertifiedBound::default()),
            Err(reason) => return CertificationResult::Invalid(reason),
        };
        let n = self.bound_problem.masses.len();
        let probe_rng = split_rng(rng);
        certificate.eigenvectors.take_if(|vectors| vectors.row_count() != n || vectors.column_count() == 0);
        let requested_count = match &certificate.eigenvectors {
            Some(vectors) => vectors.column_count(),
            None => compute_default_vector_count(&proof, n),
        };
        let vector_count = requested_count.min(n - proof.constraint_vectors.column_count());
        if self.allows_dense_solver && (n <= DENSE_VERTEX_LIMIT || prefers_dense_solver(n, vector_count + PROBE_COUNT))
        {
            let _span = tracing::debug_span!("proof_attempt", attempt = 0, method = "dense").entered();
            return proof.prove_dense().map_or(CertificationResult::Undecided, CertificationResult::Proved);
        }

        let start_vectors = match certificate.eigenvectors.take() {
            Some(vectors) => vectors.copy_columns(0..vector_count),
            None => MultiVector::random(n, vector_count, rng),
        };
        let mut attempts = ProofAttempts {
            proof: &proof,
            eigensolver: Lobpcg::new(start_vectors),
            target,
            config: self.config,
            eigensolver_rng: rng,
            probe_rng,
            control: self.control,
        };
        let result = attempts.run();
        let mut eigensolver = attempts.eigensolver;
        eigensolver.release_workspace();
        certificate.eigenvectors = Some(eigensolver.vectors.copy_columns(0..eigensolver.vectors.column_count()));
        result.unwrap_or(CertificationResult::Undecided)
    }
}

/// The state of the retry loop.
struct ProofAttempts<'a> {
    /// The operator that was rebuilt from the certificate.
    proof: &'a Proof,
    /// The Ritz pairs and the LOBPCG workspace.
    eigensolver: Lobpcg<f64>,
    /// The value to prove.
    target: CertificationTarget,
    /// The margins and iteration limits.
    config: &'a ProofConfig,
    /// The stream of the eigensolver's random vectors.
    eigensolver_rng: &'a mut SeededRng,
    /// The stream of the test's probe vectors, which must be independent of the eigensolver's.
    probe_rng: SeededRng,
    /// The deadline and cancellation.
    control: &'a Control<'a>,
}

impl ProofAttempts<'_> {
    /// Returns `None` if the result is undecided.
    fn run(&mut self) -> Option<CertificationResult> {
        let proof = self.proof;
        let control = self.control;
        let analysis = SymbolicAnalysis::new(&proof.scaled_operator.adjacency, &proof.scaled_operator.masses);
        apply_rayleigh_ritz(proof, &mut self.eigensolver, self.eigensolver_rng)?;
        let mut preconditioner = None;
        let mut shift = f64::INFINITY;
        for attempt in (0..self.config.max_attempts).take_while(|_| !control.should_stop()) {
            let _span = tracing::debug_span!("proof_attempt", attempt, method = "deflation").entered();
            // The shift is half of the eigenvalue magnitude. It is updated when that magnitude has fallen eightfold.
            let magnitude = estimate_eigenvalue_magnitude(proof, &self.eigensolver.values)?;
            if magnitude < 0.25 * shift {
                shift = 0.5 * magnitude;
                preconditioner = Some(proof.create_preconditioner(shift, &analysis));
            }
            let preconditioner = preconditioner.as_ref()?;
            let margin_rule = MarginRule::new(self.target, attempt, self.config);
            if attempt > 0 {
                self.refine_eigenvectors(attempt, preconditioner, margin_rule)?;
            }
            self.eigensolver.release_workspace();

            let Lobpcg { vectors, values, .. } = &self.eigensolver;
            let margin = margin_rule.compute_margin(proof, values);
            if estimate_value(proof, values) <= 2.0 * proof.rounding_error_bound || margin <= 0.0 {
                return Some(self.conclude_from_ritz_values());
            }
            let last_value = *select_bound_values(proof, values).last()?;
            let should_stop = || control.should_stop();
            match proof.prove_by_deflation(
                Deflation { ritz_vectors: vectors, ritz_values: values, max_ritz_value: last_value, margin },
                preconditioner,
                &mut self.probe_rng,
                &should_stop,
            ) {
                Ok(certified_bound) => return Some(CertificationResult::Proved(certified_bound)),
                Err(_) if control.should_stop() => break,
                Err(missed_directions) => self.augment_subspace(&missed_directions)?,
            }
        }
        None
    }

    /// The result when the Ritz values leave no margin. They are upper bounds on the eigenvalues, so no higher value
    /// can be proved, unless there are fewer than c of them.
    fn conclude_from_ritz_values(&self) -> CertificationResult {
        let proof = self.proof;
        let values = &self.eigensolver.values;
        let has_too_few_values =
            (select_bound_values(proof, values).len() as f64) < proof.relaxation.eigenvalue_count();
        match self.target {
            CertificationTarget::Maximum { .. } => CertificationResult::Proved(CertifiedBound::default()),
            CertificationTarget::Value(_) if has_too_few_values => CertificationResult::Undecided,
            CertificationTarget::Value(_) => {
                let max_value = (estimate_value(proof, values) - 2.0 * proof.rounding_error_bound).max(0.0);
                CertificationResult::Refuted {
                    max_bound: proof.relaxation.to_objective_bound(max_value * proof.scaled_operator.eigenvalue_unit),
                }
            }
        }
    }

    /// Runs the eigensolver until the errors are small relative to the margin. Returns `None` if a value is not finite.
    fn refine_eigenvectors(
        &mut self,
        attempt: usize,
        preconditioner: &Preconditioner,
        margin_rule: MarginRule,
    ) -> Option<()> {
        let Self { proof, config, control, .. } = *self;
        let eigenproblem = Eigenproblem {
            operator: &proof.scaled_operator.operator,
            preconditioner: preconditioner.operator(),
            constraints: &proof.constraint_vectors,
        };
        if self.eigensolver.vectors.row_count() * self.eigensolver.vectors.column_count() > PANEL_THRESHOLD_ENTRIES {
            let iteration_count = PANEL_ITERATIONS_PER_ATTEMPT * attempt;
            let should_stop = || control.should_stop();
            return self.eigensolver.iterate_by_panels(
                &eigenproblem,
                iteration_count,
                self.eigensolver_rng,
                &should_stop,
            );
        }
        let max_iterations = config.iterations_per_attempt * (2 * attempt + 1) / 2;
        let mut iteration_count = 0;
        self.eigensolver.iterate(&eigenproblem, max_iterations, self.eigensolver_rng, |residuals| {
            iteration_count += 1;
            let checked_count = select_bound_values(proof, residuals.values).len() + 2;
            let max_error =
                residuals.squared_preconditioned_norms.iter().take(checked_count).copied().fold(0.0, f64::max);
            let is_accurate =
                max_error < config.attempt_tolerance * margin_rule.compute_margin(proof, residuals.values);
            IterationControl::from_state(iteration_count > 2 * attempt && is_accurate, control.should_stop())
        })
    }

    /// Replaces the Ritz pairs by the lowest ones in the span of the current vectors and `missed_directions`.
    fn augment_subspace(&mut self, missed_directions: &MultiVector<f64>) -> Option<()> {
        let vector_count = self.eigensolver.vectors.column_count();
        let free_dimension =
            missed_directions.row_count() - self.proof.constraint_vectors.column_count() - vector_count;
        let added_count = missed_directions.column_count().min(free_dimension);
        let mut augmented =
            Lobpcg::new(self.eigensolver.vectors.hstack(&missed_directions.copy_columns(0..added_count)));
        apply_rayleigh_ritz(self.proof, &mut augmented, self.eigensolver_rng)?;
        augmented.release_workspace();
        self.eigensolver.vectors = augmented.vectors.copy_columns(0..vector_count);
        self.eigensolver.values = augmented.values[..vector_count].to_vec();
        Some(())
    }
}

/// How the margin of one attempt follows from the Ritz values.
#[derive(Clone, Copy)]
enum MarginRule {
    /// The attempt gives up this fraction of the estimate.
    Fraction(f64),
    /// The attempt certifies only this value of the relaxation, and the excess is its margin.
    ExcessOver(f64),
}

impl MarginRule {
    fn new(target: CertificationTarget, attempt: usize, config: &ProofConfig) -> Self {
        match target {
            CertificationTarget::Maximum { initial_margin } => {
                // However small `initial_margin` is, the last attempts have a wide margin.
                let min_fraction = config.max_margin / 3f64.powi((config.max_attempts - 1 - attempt) as i32);
                Self::Fraction((initial_margin * 2f64.powi(attempt as i32)).clamp(min_fraction, config.max_margin))
            }
            CertificationTarget::Value(value) => Self::ExcessOver(value),
        }
    }

    /// The margin e on each eigenvalue, in rescaled units.
    fn compute_margin(self, proof: &Proof, ritz_values: &[f64]) -> f64 {
        let estimate = estimate_value(proof, ritz_values);
        match self {
            Self::Fraction(fraction) => fraction * estimate.abs() / proof.relaxation.eigenvalue_count(),
            // Verification subtracts the rounding error bound once and a new claim twice, so this is halfway between.
            Self::ExcessOver(value) => {
                (estimate - 1.5 * proof.rounding_error_bound - value / proof.scaled_operator.eigenvalue_unit)
                    / proof.relaxation.eigenvalue_count()
            }
        }
    }
}

/// The number of eigenvectors for a certificate without any: c plus guard vectors, within a memory limit.
fn compute_default_vector_count(proof: &Proof, vertex_count: usize) -> usize {
    let eigenvalue_count = proof.relaxation.eigenvalue_count().ceil() as usize;
    let preferred_count = (eigenvalue_count + eigenvalue_count / (LANES - 1) + LANES).next_multiple_of(LANES);
    preferred_count.min((2 * PANEL_THRESHOLD_ENTRIES / vertex_count).clamp(LANES, MAX_DEFAULT_VECTOR_COUNT))
}

/// The Ritz values that enter the bound: the lowest c, without those of the guard vectors, which may not have
/// converged. If fewer than c remain, the last one substitutes for all later ones.
fn select_bound_values<'v>(proof: &Proof, ritz_values: &'v [f64]) -> &'v [f64] {
    let guard_count = ritz_values.len() / LANES;
    &ritz_values[..(proof.relaxation.eigenvalue_count().ceil() as usize).min(ritz_values.len() - guard_count)]
}

/// The relaxation's value computed from `ritz_values`, which overestimates it.
fn estimate_value(proof: &Proof, ritz_values: &[f64]) -> f64 {
    proof.constant_term + proof.relaxation.sum_lowest_eigenvalues(select_bound_values(proof, ritz_values))
}

/// The larger in magnitude of the mean and the last of the values in the bound. Returns `None` if there are none.
fn estimate_eigenvalue_magnitude(proof: &Proof, ritz_values: &[f64]) -> Option<f64> {
    let mean_magnitude = estimate_value(proof, ritz_values).abs() / proof.relaxation.eigenvalue_count();
    let last_value = select_bound_values(proof, ritz_values).last()?;
    Some(mean_magnitude.max(last_value.abs()).max(MIN_EIGENVALUE_MAGNITUDE))
}

/// Runs Rayleigh–Ritz on the current vectors of `eigensolver`, without any iteration.
fn apply_rayleigh_ritz(proof: &Proof, eigensolver: &mut Lobpcg<f64>, rng: &mut SeededRng) -> Option<()> {
    let operator = &proof.scaled_operator.operator;
    let eigenproblem = Eigenproblem { operator, preconditioner: operator, constraints: &proof.constraint_vectors };
    eigensolver.iterate(&eigenproblem, 0, rng, |_| IterationControl::Stop)
}
