//! The spectral embedding: the lowest eigenvectors of M^-½ L M^-½, for the Laplacian L and the mass matrix M.
//!
//! LOBPCG starts from the solution on a contracted graph, which has the same connected components. It stops when the
//! estimated error of each requested eigenvalue is a small fraction of the k-th eigenvalue, or after 200 iterations. It
//! also stops when four iterations have barely decreased the sum of those eigenvalues, which happens when rounding
//! error dominates the estimates.

use tightcut_linalg::multigrid::Multigrid;
use tightcut_linalg::multivector::LANES;
use tightcut_linalg::parallel;
use tightcut_linalg::{Csr, MultiVector, Real, SymmetricMatrix};
use tightcut_model::clustering::aggregate::aggregate_strong_edges;
use tightcut_model::control::{Control, Stage};
use tightcut_model::partition::Problem;
use tightcut_model::random::{SeededRng, create_rng};
use tightcut_model::settings::Settings;

use crate::hierarchy::SymbolicAnalysis;
use crate::lobpcg::{Eigenproblem, IterationControl, Lobpcg, Residuals, prefers_dense_solver};

/// Id of the random stream of the eigensolver.
const STREAM_ID: u64 = 0xe3bed;
/// Maximum number of LOBPCG iterations on each graph.
const MAX_ITERATIONS: usize = 200;
/// Maximum estimated error of an eigenvalue of the input graph, as a fraction of the k-th eigenvalue.
const TOLERANCE: f64 = 1e-3;
/// The same tolerance on a contracted graph.
const COARSE_TOLERANCE: f64 = 0.03;
/// Factor on the tolerance for the eigenvalues after the k-th.
const EXTRA_VECTOR_TOLERANCE_FACTOR: f64 = 5.0;
/// Number of iterations over which stagnation is measured.
const STALL_WINDOW: usize = 4;
/// Minimum relative decrease of the eigenvalue sum over that window, as a fraction of the tolerance.
const MIN_DECREASE_FRACTION: f64 = 0.1;
/// Estimate of the largest requested eigenvalue, as a fraction of that eigenvalue on the contracted graph.
const COARSE_EIGENVALUE_FRACTION: f64 = 0.4;
/// The same estimate without a contracted graph, as a fraction of the mean diagonal entry.
const MEAN_DIAGONAL_FRACTION: f64 = 0.01;
/// Shift of the preconditioner, as a fraction of that estimate.
const SHIFT_FRACTION: f64 = 0.1;
/// Minimum shift of the preconditioner.
const MIN_SHIFT: f64 = 1e-13;
/// Smallest eigenvalue that `f32` can resolve when the mean diagonal entry is near 1. Below it, the solver uses `f64`.
const MIN_F32_EIGENVALUE: f64 = 1e-5;
/// Amplitude of the noise that is added to prolonged vectors, relative to 1/√n. The noise introduces eigenvectors that
/// the contracted graph cannot represent because of symmetry.
const NOISE_AMPLITUDE: f32 = 1e-2;

/// The spectral embedding: orthonormal approximate eigenvectors on the vertices of a problem, in ascending order of
/// their Ritz values.
///
/// The first vector is M^½·1, normalised. Ritz values are upper bounds on the eigenvalues, so their sum is not a lower
/// bound on the cut.
#[derive(Clone, Debug)]
pub struct Embedding {
    /// One column for each element of `values`. A few less accurate columns may follow.
    #[doc(hidden)]
    pub vectors: MultiVector<f32>,
    /// The Ritz values, in ascending order.
    #[doc(hidden)]
    pub values: Vec<f64>,
}

impl Embedding {
    /// The Ritz values, in ascending order.
    pub fn values(&self) -> &[f64] {
        &self.values
    }

    /// The coordinates of `vertex`, one for each Ritz value. `vertex` is an index among the vertices of the problem.
    ///
    /// # Panics
    ///
    /// If the problem has no such vertex.
    pub fn row(&self, vertex: usize) -> &[f32] {
        &self.vectors.row(vertex)[..self.values.len()]
    }

    /// Copies at most the first `column_count` Ritz pairs, and a few further columns that serve as guard vectors.
    #[doc(hidden)]
    pub fn copy_leading_columns(&self, column_count: usize) -> Self {
        let values = self.values[..column_count.min(self.values.len())].to_vec();
        let vector_count = (1 + values.len().next_multiple_of(LANES)).min(self.vectors.column_count());
        Self { vectors: self.vectors.copy_columns(0..vector_count), values }
    }

    /// Returns the first `column_count` columns of M^-½ Y, where Y is the embedding and M is scaled to a total mass of
    /// 1. The first column is all ones.
    #[doc(hidden)]
    pub fn scale_by_mass(&self, column_count: usize) -> MultiVector<f32> {
        let mut coordinates = self.vectors.copy_columns::<f32>(0..column_count);
        coordinates.update_rows(|_, entries| {
            let sqrt_mass = entries[0];
            entries.iter_mut().for_each(|x| *x /= sqrt_mass);
        });
        coordinates
    }
}

/// Computes the `k + extra_vectors` lowest eigenvectors, or all of them if the problem has fewer vertices.
pub fn embed(problem: &Problem<'_>, settings: &Settings, control: &Control<'_>) -> Embedding {
    embed_columns(problem, problem.k().saturating_add(settings.extra_vectors), settings, control)
}

/// Computes the `column_count` lowest eigenvectors, or all of them if the problem has fewer vertices.
pub fn embed_columns(
    problem: &Problem<'_>,
    column_count: usize,
    settings: &Settings,
    control: &Control<'_>,
) -> Embedding {
    let n = problem.vertex_count();
    let scaled = problem.rescale();
    let trivial_eigenvector = MultiVector::<f32>::from_normalized_sqrt_masses(&scaled.masses);
    let requested_count = column_count.clamp(1, n) - 1;
    if requested_count == 0 {
        return Embedding { vectors: trivial_eigenvector, values: vec![0.0] };
    }
    let guard_vector_count = 1 + requested_count / 16;
    let solver = MultilevelEigensolver {
        accurate_count: (problem.k() - 1).clamp(1, requested_count),
        requested_count,
        block_size: (requested_count + guard_vector_count).next_multiple_of(LANES).min(n - 1),
        control,
    };
    let eigenvalue_unit = scaled.value_unit();
    let mut rng = create_rng(settings.seed, STREAM_ID);
    let pairs = solver.solve_with_reordering(scaled.adjacency, &scaled.masses, &mut rng);
    let mut values = vec![0.0];
    values.extend(pairs.values.iter().take(requested_count).map(|value| value.max(0.0) * eigenvalue_unit));
    Embedding { vectors: trivial_eigenvector.hstack(&pairs.vectors), values }
}

/// Approximate eigenpairs, without the trivial one.
struct LaplacianEigenpairs {
    /// The Ritz values, in ascending order.
    values: Vec<f64>,
    /// One Ritz vector for each value.
    vectors: MultiVector<f32>,
}

/// The initial state of LOBPCG on one graph.
struct InitialGuess {
    /// The starting vectors.
    vectors: MultiVector<f32>,
    /// An estimate of the largest requested eigenvalue.
    eigenvalue_scale: f64,
}

/// The parameters that the solves on all levels have in common. The counts exclude the trivial eigenvector.
struct MultilevelEigensolver<'a> {
    /// Number of eigenpairs that must meet the tolerance.
    accurate_count: usize,
    /// Number of eigenpairs that must meet the tolerance times [`EXTRA_VECTOR_TOLERANCE_FACTOR`].
    requested_count: usize,
    /// Number of vectors that LOBPCG iterates, including guard vectors.
    block_size: usize,
    /// Progress reporting and cancellation.
    control: &'a Control<'a>,
}

impl MultilevelEigensolver<'_> {
    /// Solves on the input graph. A graph with poor locality, such as one built from the unordered rows of a table, is
    /// first permuted to breadth-first order, so that the sparse products find neighbors in the cache.
    fn solve_with_reordering(
        &self,
        mut adjacency: Csr<f64>,
        masses: &[f64],
        rng: &mut SeededRng,
    ) -> LaplacianEigenpairs {
        if !adjacency.has_poor_locality() {
            return self.solve(&adjacency, masses, TOLERANCE, rng);
        }
        let order = adjacency.compute_bfs_order();
        // The assignment frees the original matrix.
        adjacency = adjacency.induce_submatrix(&order);
        let masses: Vec<f64> = order.iter().map(|&v| masses[v as usize]).collect();
        let permuted = self.solve(&adjacency, &masses, TOLERANCE, rng);
        let mut vectors = MultiVector::zeros(permuted.vectors.row_count(), permuted.vectors.column_count());
        for (position, &v) in order.iter().enumerate() {
            vectors.row_mut(v as usize).copy_from_slice(permuted.vectors.row(position));
        }
        LaplacianEigenpairs { values: permuted.values, vectors }
    }

    /// Solves on one level. If the run is cancelled or LOBPCG fails, it returns the starting vectors with values of 0.
    fn solve(&self, adjacency: &Csr<f64>, masses: &[f64], tolerance: f64, rng: &mut SeededRng) -> LaplacianEigenpairs {
        let n = adjacency.row_count();
        let guess = self.compute_coarse_guess(adjacency, masses, rng).unwrap_or_else(|| {
            let mean_diagonal = adjacency.sum() / masses.iter().sum::<f64>();
            InitialGuess {
                vectors: MultiVector::random(n, self.block_size, rng),
                eigenvalue_scale: MEAN_DIAGONAL_FRACTION * mean_diagonal,
            }
        });
        let pairs = if self.control.observer.cancelled() {
            None
        } else if guess.eigenvalue_scale < MIN_F32_EIGENVALUE || prefers_dense_solver(n, self.block_size) {
            self.run_lobpcg::<f64>(adjacency, masses, &guess, tolerance, rng)
        } else {
            self.run_lobpcg::<f32>(adjacency, masses, &guess, tolerance, rng)
        };
        pairs.unwrap_or_else(|| LaplacianEigenpairs { values: vec![0.0; self.block_size], vectors: guess.vectors })
    }

    /// Solves on a contracted graph with about a tenth of the vertices, and prolongs the result. Returns `None` if this
    /// graph is small enough for the dense solver, or if the contracted graph is too small or too large to help.
    fn compute_coarse_guess(&self, adjacency: &Csr<f64>, masses: &[f64], rng: &mut SeededRng) -> Option<InitialGuess> {
        let n = adjacency.row_count();
        if prefers_dense_solver(n, self.block_size) {
            return None;
        }
        let mut aggregates = aggregate_strong_edges(adjacency, masses);
        let mut coarse_adjacency = aggregates.contract(adjacency);
        let coarser_aggregates = aggregate_strong_edges(&coarse_adjacency, &aggregates.sum_by_cluster(masses));
        if coarser_aggregates.cluster_count > 4 * self.block_size {
            aggregates.labels = aggregates.prolong(&coarser_aggregates.labels);
            aggregates.cluster_count = coarser_aggregates.cluster_count;
            coarse_adjacency = coarser_aggregates.contract(&coarse_adjacency);
        }
        if aggregates.cluster_count <= 2 * self.block_size || 2 * aggregates.cluster_count > n {
            return None;
        }
        let coarse_masses = aggregates.sum_by_cluster(masses);
        let coarse_pairs = self.solve(&coarse_adjacency, &coarse_masses, COARSE_TOLERANCE, rng);

        let mut vectors = MultiVector::<f32>::random(n, self.block_size, rng);
        let noise_scale = NOISE_AMPLITUDE / (n as f32).sqrt();
        vectors.update_rows(|row, entries| {
            let aggregate = aggregates.labels[row] as usize;
            let prolongation_weight = (masses[row] / coarse_masses[aggregate]).sqrt() as f32;
            for (x, &coarse_entry) in entries.iter_mut().zip(coarse_pairs.vectors.row(aggregate)) {
                *x = prolongation_weight * coarse_entry + noise_scale * *x;
            }
        });
        let eigenvalue_scale = COARSE_EIGENVALUE_FRACTION * coarse_pairs.values[self.requested_count - 1];
        Some(InitialGuess { vectors, eigenvalue_scale })
    }

    /// Runs LOBPCG in the precision `T`. Returns `None` if it fails.
    fn run_lobpcg<T: Real>(
        &self,
        adjacency: &Csr<f64>,
        masses: &[f64],
        guess: &InitialGuess,
        tolerance: f64,
        rng: &mut SeededRng,
    ) -> Option<LaplacianEigenpairs> {
        let shift = (SHIFT_FRACTION * guess.eigenvalue_scale).max(MIN_SHIFT);
        let (laplacian, preconditioner) = parallel::join(
            || SymmetricMatrix::<T>::new_laplacian(adjacency, masses, 0.0),
            || Multigrid::<T>::new(adjacency, masses, shift, &SymbolicAnalysis::new(adjacency, masses)),
        );
        let eigenproblem = Eigenproblem {
            operator: &laplacian,
            preconditioner: &preconditioner,
            constraints: &MultiVector::from_normalized_sqrt_masses(masses),
        };
        let mut lobpcg = Lobpcg::new(guess.vectors.copy_columns::<T>(0..self.block_size));
        // The sum of the requested Ritz values in each previous iteration.
        let mut sum_history: Vec<f64> = Vec::new();
        lobpcg.iterate(&eigenproblem, MAX_ITERATIONS, rng, |residuals| {
            let converged_count = self.count_converged(residuals, tolerance, shift);
            self.control.report_progress(Stage::Embedding, converged_count, self.requested_count);
            let has_converged = converged_count == self.requested_count && !sum_history.is_empty();

            let sum: f64 = residuals.values[..self.requested_count].iter().map(|value| value.max(shift)).sum();
            let earlier_sum = sum_history.iter().nth_back(STALL_WINDOW - 1);
            let has_stalled =
                earlier_sum.is_some_and(|earlier| earlier - sum < MIN_DECREASE_FRACTION * tolerance * sum);
            sum_history.push(sum);
            IterationControl::from_state(has_converged || has_stalled, self.control.should_stop())
        })?;
        lobpcg.release_workspace();
        Some(LaplacianEigenpairs { values: lobpcg.values, vectors: lobpcg.vectors.copy_columns(0..self.block_size) })
    }

    /// Counts the requested Ritz values whose estimated error is within the relative `tolerance`. The error is relative
    /// to the largest of the value itself, the k-th Ritz value, and `min_scale`.
    fn count_converged(&self, residuals: &Residuals<'_>, tolerance: f64, min_scale: f64) -> usize {
        let is_converged = |index: usize| {
            let tolerance =
                if index < self.accurate_count { tolerance } else { EXTRA_VECTOR_TOLERANCE_FACTOR * tolerance };
            let scale = residuals.values[index.max(self.accurate_count - 1)].max(min_scale);
            residuals.squared_preconditioned_norms[index] <= tolerance * scale
        };
        (0..self.requested_count).filter(|&index| is_converged(index)).count()
    }
}

#[cfg(test)]
mod tests {
    use tightcut_model::graph::{Graph, gallery};
    use tightcut_proof::objective::Objective;

    use super::*;

    #[test]
    fn embedding_with_poor_locality_keeps_vertex_order() {
        let n = 70_000;
        let grid_length = 350;
        let permute = |v: usize| v * 30_011 % n;
        let grid = gallery::grid(&[grid_length, n / grid_length]);
        let graph = Graph::from_edges(n, grid.edges().map(|(u, v, weight)| (permute(u), permute(v), weight))).unwrap();
        assert!(graph.adjacency().has_poor_locality());

        let settings = Settings { objective: Objective::Ratio, ..Settings::new(2) };
        let embedding = embed(&Problem::new(&graph, &settings).unwrap(), &settings, &Control::default());
        let rayleigh_quotient: f64 =
            graph.edges().map(|(u, v, _)| f64::from(embedding.row(u)[1] - embedding.row(v)[1]).powi(2)).sum();
        let expected = 2.0 - 2.0 * (std::f64::consts::PI / grid_length as f64).cos();
        assert!((rayleigh_quotient / expected - 1.0).abs() < 0.01, "{rayleigh_quotient}, expected {expected}");
    }
}
