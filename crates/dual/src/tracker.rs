//! Warm-started LOBPCG, which tracks the lowest eigenpairs of the operator A while the dual variables change.
//!
//! The error of a Ritz value is estimated as rᵀPr, for its residual r and the preconditioner P. An update stops when
//! Σ f_i·r_iᵀPr_i ≤ c·tolerance, where f_i are the occupations at twice the smoothing, or at an iteration limit.

use tightcut_linalg::multigrid::Multigrid;
use tightcut_linalg::multivector::LANES;
use tightcut_linalg::{MultiVector, Operator, dot};
use tightcut_model::control::Control;
use tightcut_model::random::SeededRng;
use tightcut_spectral::hierarchy::SymbolicAnalysis;
use tightcut_spectral::lobpcg::{Eigenproblem, IterationControl, Lobpcg};

use crate::formulation::BoundFormulation;
use crate::variables::state::DualVariables;

/// Number of bisection iterations that find the threshold τ of the occupations.
const BISECTION_ITERATIONS: usize = 50;
/// The preconditioner's shift, in units of the eigenvalue scale.
const PRECONDITIONER_SHIFT: f64 = 0.5;

/// When an update of the eigenpairs stops.
#[derive(Clone, Copy)]
pub(crate) struct StoppingRule {
    /// Minimum number of LOBPCG iterations.
    pub min_iterations: usize,
    /// Maximum number of LOBPCG iterations.
    pub max_iterations: usize,
    /// Tolerance on the occupation-weighted mean error of the Ritz values, in rescaled units.
    pub tolerance: f64,
}

impl StoppingRule {
    /// Stops after exactly `iteration_count` iterations.
    pub fn from_iteration_count(iteration_count: usize) -> Self {
        Self { min_iterations: iteration_count, max_iterations: iteration_count, tolerance: 0.0 }
    }
}

/// The lowest Ritz pairs of A on the complement of the relaxation's constraint vectors. All values are in rescaled
/// units.
pub(crate) struct EigenpairTracker<'a> {
    /// The Ritz pairs and the LOBPCG workspace.
    eigensolver: Lobpcg<f32>,
    /// The relaxation that is optimized.
    pub formulation: &'a BoundFormulation,
    /// The typical size of an eigenvalue in the bound.
    eigenvalue_scale: f64,
    /// The structure of the multigrid preconditioner, which depends only on the graph.
    pub analysis: SymbolicAnalysis,
    /// The preconditioner from the latest restart.
    preconditioner: CachedMultigrid,
    /// The relaxation's constraint vectors.
    constraint_vectors: MultiVector<f32>,
    /// The sum of the Rayleigh quotients of `constraint_vectors`.
    fixed_value: f64,
    /// The stream of the random vectors.
    rng: SeededRng,
}

impl<'a> EigenpairTracker<'a> {
    /// The rows of `start_vectors` are in the anchors' vertex order.
    pub fn new(
        variables: &DualVariables,
        formulation: &'a BoundFormulation,
        start_vectors: MultiVector<f32>,
        eigenvalue_scale: f64,
        rng: SeededRng,
    ) -> Self {
        let constraint_vectors = formulation.relaxation.create_constraint_vectors(&variables.masses);
        let analysis = SymbolicAnalysis::new(&variables.adjacency, &variables.masses);
        Self {
            eigensolver: Lobpcg::new(start_vectors),
            preconditioner: CachedMultigrid::new(variables, eigenvalue_scale, &analysis),
            constraint_vectors: constraint_vectors.copy_columns(0..constraint_vectors.column_count()),
            fixed_value: 0.0,
            formulation,
            eigenvalue_scale,
            analysis,
            rng,
        }
    }

    pub fn vectors(&self) -> &MultiVector<f32> {
        &self.eigensolver.vectors
    }

    pub fn into_vectors(self) -> MultiVector<f32> {
        self.eigensolver.vectors
    }

    /// Makes the next update start from `vectors`.
    pub fn set_vectors(&mut self, vectors: MultiVector<f32>) {
        self.eigensolver.vectors = vectors;
    }

    pub fn release_workspace(&mut self) {
        self.eigensolver.release_workspace();
    }

    pub fn rebuild_preconditioner(&mut self, variables: &DualVariables) {
        self.preconditioner = CachedMultigrid::new(variables, self.eigenvalue_scale, &self.analysis);
    }

    /// Runs LOBPCG on the operator of `variables` until `rule` stops it. Returns `None` if a value is not finite.
    pub fn update_eigenpairs(
        &mut self,
        variables: &DualVariables,
        rule: StoppingRule,
        smoothing: f64,
        control: &Control<'_>,
    ) -> Option<()> {
        let smoothing = self.scale_smoothing(smoothing);
        let eigenvalue_count = self.formulation.eigenvalue_count();
        let preconditioner = &CorrectedPreconditioner {
            cached: &self.preconditioner,
            current_diagonal: &variables.operator.sparse_part.diagonal,
            min_diagonal: self.eigenvalue_scale as f32,
        };
        let eigenproblem = Eigenproblem { operator: variables, preconditioner, constraints: &self.constraint_vectors };
        let mut iteration_count = 0;
        self.eigensolver.iterate(&eigenproblem, rule.max_iterations, &mut self.rng, |residuals| {
            iteration_count += 1;
            let occupations = compute_occupations(residuals.values, eigenvalue_count, 2.0 * smoothing);
            let weighted_error: f64 = occupations
                .iter()
                .zip(residuals.squared_preconditioned_norms)
                .map(|(occupation, error)| occupation * error)
                .sum();
            let has_converged =
                iteration_count >= rule.min_iterations && weighted_error <= rule.tolerance * eigenvalue_count;
            IterationControl::from_state(has_converged, control.should_stop())
        })?;
        self.fixed_value =
            if self.constraint_vectors.column_count() > 0 { variables.compute_constant_quotient() } else { 0.0 };
        Some(())
    }

    /// Replaces up to `count` of the highest vectors by random ones. As these converge, they find low eigenvectors that
    /// are nearly orthogonal to the tracked ones, such as localized eigenvectors.
    pub fn randomize_highest_vectors(&mut self, count: usize) {
        let vector_count = self.eigensolver.vectors.column_count();
        let kept_count = vector_count.saturating_sub(count).max(self.required_vector_count());
        if kept_count < vector_count {
            let random_vectors =
                MultiVector::random(self.constraint_vectors.row_count(), vector_count - kept_count, &mut self.rng);
            self.eigensolver
                .vectors
                .update_rows(|u, row| row[kept_count..vector_count].copy_from_slice(random_vectors.row(u)));
        }
    }

    /// Adds up to [`LANES`] random vectors, without exceeding `max_vector_count` in total.
    pub fn add_random_vectors(&mut self, max_vector_count: usize) {
        let added_count = max_vector_count.saturating_sub(self.eigensolver.vectors.column_count()).min(LANES);
        if added_count > 0 {
            self.eigensolver.release_workspace();
            let random_vectors = MultiVector::random(self.constraint_vectors.row_count(), added_count, &mut self.rng);
            self.eigensolver.vectors = self.eigensolver.vectors.hstack(&random_vectors);
        }
    }

    /// Whether a guard vector, which is one of the highest few, has a positive occupation at this `smoothing`. A
    /// subspace that spans the full space is never saturated.
    pub fn is_saturated(&self, smoothing: f64) -> bool {
        let vector_count = self.eigensolver.values.len();
        let guard_count = (vector_count / LANES).max(2);
        let first_guard = vector_count.saturating_sub(guard_count).max(self.required_vector_count());
        vector_count + self.constraint_vectors.column_count() < self.constraint_vectors.row_count()
            && self.compute_occupations(smoothing).get(first_guard).is_some_and(|&occupation| occupation > 0.0)
    }

    /// The relaxation's value computed from the Ritz values.
    pub fn estimate_value(&self) -> f64 {
        self.fixed_value + self.formulation.relaxation.sum_lowest_eigenvalues(&self.eigensolver.values)
    }

    /// The relaxation's value with the Ritz values weighted by their occupations. It is above what less smoothing can
    /// reach.
    pub fn compute_weighted_value(&self, smoothing: f64) -> f64 {
        self.fixed_value + dot(&self.compute_occupations(smoothing), &self.eigensolver.values)
    }

    /// The smoothed value, which the optimizer maximizes.
    pub fn compute_smoothed_value(&self, smoothing: f64) -> f64 {
        let eigenvalue_count = self.formulation.eigenvalue_count();
        self.fixed_value
            + compute_smoothed_sum(&self.eigensolver.values, eigenvalue_count, self.scale_smoothing(smoothing))
    }

    /// The constraint vectors, followed by each occupied eigenvector times √(multiplicity·occupation).
    pub fn compute_weighted_vectors(&self, smoothing: f64) -> MultiVector<f32> {
        let weights: Vec<f32> = self
            .compute_occupations(smoothing)
            .into_iter()
            .take_while(|&occupation| occupation > 0.0)
            .map(|occupation| (self.formulation.multiplicity * occupation).sqrt() as f32)
            .collect();
        let fixed_count = self.constraint_vectors.column_count();
        let mut weighted_vectors = MultiVector::zeros(self.constraint_vectors.row_count(), fixed_count + weights.len());
        weighted_vectors.update_rows(|u, row| {
            let (fixed_entries, weighted_entries) = row.split_at_mut(fixed_count);
            fixed_entries.copy_from_slice(self.constraint_vectors.row(u));
            for ((output, entry), weight) in
                weighted_entries.iter_mut().zip(self.eigensolver.vectors.row(u)).zip(&weights)
            {
                *output = entry * weight;
            }
        });
        weighted_vectors
    }

    /// ⌈c⌉, the number of eigenvectors that enter the bound.
    fn required_vector_count(&self) -> usize {
        self.formulation.eigenvalue_count().ceil() as usize
    }

    /// Each eigenvector gets only 1/multiplicity of a unit of occupation, so the same threshold τ needs proportionally
    /// more smoothing.
    fn scale_smoothing(&self, smoothing: f64) -> f64 {
        smoothing * self.formulation.multiplicity
    }

    fn compute_occupations(&self, smoothing: f64) -> Vec<f64> {
        compute_occupations(
            &self.eigensolver.values,
            self.formulation.eigenvalue_count(),
            self.scale_smoothing(smoothing),
        )
    }
}

/// The occupations f_i = clip((τ − θ_i)/μ + ½, 0, 1) of the ascending `eigenvalues` θ_i for the `smoothing` μ, with τ
/// chosen so that they sum to `eigenvalue_count`.
pub(crate) fn compute_occupations(eigenvalues: &[f64], eigenvalue_count: f64, smoothing: f64) -> Vec<f64> {
    let list_occupations = |threshold: f64| {
        eigenvalues.iter().map(move |eigenvalue| ((threshold - eigenvalue) / smoothing + 0.5).clamp(0.0, 1.0))
    };
    let last_eigenvalue = eigenvalues[eigenvalue_count.ceil() as usize - 1];
    let mut low = last_eigenvalue - smoothing;
    let mut high = last_eigenvalue + smoothing;
    for _ in 0..BISECTION_ITERATIONS {
        let middle = 0.5 * (low + high);
        if list_occupations(middle).sum::<f64>() < eigenvalue_count {
            low = middle;
        } else {
            high = middle;
        }
    }
    list_occupations(high).collect()
}

/// Σ f_i θ_i + (μ/2) Σ (f_i² − f_i), the smoothed sum of the `eigenvalue_count` lowest `eigenvalues`.
pub(crate) fn compute_smoothed_sum(eigenvalues: &[f64], eigenvalue_count: f64, smoothing: f64) -> f64 {
    let occupations = compute_occupations(eigenvalues, eigenvalue_count, smoothing);
    occupations.into_iter().zip(eigenvalues).map(|(f, eigenvalue)| f * eigenvalue + 0.5 * smoothing * (f * f - f)).sum()
}

/// A multigrid preconditioner for the dual variables of an earlier step.
struct CachedMultigrid {
    /// The approximate inverse of the shifted normalized Laplacian.
    multigrid: Multigrid<f32>,
    /// The diagonal of the normalized Laplacian that it was built for.
    diagonal: Vec<f32>,
}

impl CachedMultigrid {
    fn new(variables: &DualVariables, eigenvalue_scale: f64, analysis: &SymbolicAnalysis) -> Self {
        let adjacency = variables.compute_preconditioner_adjacency();
        let masses = &variables.masses;
        Self {
            diagonal: adjacency
                .compute_row_sums()
                .iter()
                .zip(masses)
                .map(|(degree, mass)| (degree / mass) as f32)
                .collect(),
            multigrid: Multigrid::new(&adjacency, masses, PRECONDITIONER_SHIFT * eigenvalue_scale, analysis),
        }
    }
}

/// The cached multigrid plus a Jacobi correction at the vertices whose diagonal entry has fallen since it was built.
struct CorrectedPreconditioner<'a> {
    /// The multigrid that is corrected.
    cached: &'a CachedMultigrid,
    /// The diagonal of the sparse part of A.
    current_diagonal: &'a [f32],
    /// Diagonal entries are raised to this value before they are inverted.
    min_diagonal: f32,
}

impl Operator<f32> for CorrectedPreconditioner<'_> {
    fn apply(&self, residuals: &MultiVector<f32>, output: &mut MultiVector<f32>) {
        self.cached.multigrid.apply(residuals, output);
        output.update_rows(|u, row| {
            let cached_inverse = self.cached.diagonal[u].max(self.min_diagonal).recip();
            let current_inverse = self.current_diagonal[u].max(self.min_diagonal).recip();
            let correction = (current_inverse - cached_inverse).max(0.0);
            for (entry, residual) in row.iter_mut().zip(residuals.row(u)) {
                *entry += correction * residual;
            }
        });
    }
}
