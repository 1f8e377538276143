//! LOBPCG: the lowest eigenpairs of a symmetric operator A on the orthogonal complement of given constraint vectors.
//!
//! Each iteration computes the lowest Ritz pairs (Θ, X) in the span of the current vectors X, their preconditioned
//! residuals W = preconditioner·(AX − XΘ), and the previous update directions P. It stops according to the caller's
//! stopping rule, or at the caller's iteration limit. If the matrix is small, or not much larger than the block, a
//! dense eigendecomposition is used instead.
//!
//! The entry points are marked `#[inline(never)]` and take callbacks as `dyn`, so that dependent crates link to the
//! `f32` and `f64` instances of this crate instead of compiling their own.

use faer::{Accum, Mat, MatRef};
use tightcut_linalg::dense::{compute_eigendecomposition, compute_orthonormalizer, compute_product};
use tightcut_linalg::multivector::compute_gram_matrices;
use tightcut_linalg::spectrum::densify_on_complement;
use tightcut_linalg::{MultiVector, Operator, Real};
use tightcut_model::random::SeededRng;

/// Matrix dimension up to which the dense solver is always used.
const MAX_DENSE_DIMENSION: usize = 100;
/// Ratio of the matrix dimension to the block size up to which the dense solver is used.
const MAX_DENSE_DIMENSION_RATIO: usize = 5;
/// Number of vectors that [`Lobpcg::iterate_by_panels`] iterates at a time.
const PANEL_WIDTH: usize = 16;
/// Maximum number of attempts to obtain linearly independent starting vectors.
const MAX_INITIALIZATION_ATTEMPTS: usize = 5;

/// Whether a dense eigendecomposition is cheaper than LOBPCG for `block_size` eigenpairs of an n × n matrix.
pub fn prefers_dense_solver(n: usize, block_size: usize) -> bool {
    n <= MAX_DENSE_DIMENSION || n <= MAX_DENSE_DIMENSION_RATIO * block_size
}

/// A symmetric eigenvalue problem with orthogonality constraints.
pub struct Eigenproblem<'a, T> {
    /// The symmetric operator A.
    pub operator: &'a dyn Operator<T>,
    /// A positive definite approximation of the inverse of A, or of a shifted A.
    pub preconditioner: &'a dyn Operator<T>,
    /// Orthonormal vectors to which all eigenvectors must be orthogonal.
    pub constraints: &'a MultiVector<T>,
}

impl<T: Real> Eigenproblem<'_, T> {
    /// Projects `vectors` onto the complement of the constraints, and sets `products` to the projection of A·`vectors`.
    fn project_and_apply(&self, vectors: &mut MultiVector<T>, products: &mut MultiVector<T>) {
        vectors.project_out(self.constraints);
        self.operator.apply(vectors, products);
        products.project_out(self.constraints);
    }
}

/// The convergence data that a stopping rule receives.
pub struct Residuals<'a> {
    /// The current Ritz values, in ascending order.
    pub values: &'a [f64],
    /// rᵀ·preconditioner·r for each residual r. It estimates the amount by which the Ritz value exceeds its eigenvalue.
    pub squared_preconditioned_norms: &'a [f64],
}

/// The decision of a stopping rule.
#[derive(Clone, Copy, PartialEq)]
pub enum IterationControl {
    /// Complete this iteration, and continue.
    Step,
    /// Complete this iteration, whose search directions are already computed, and then stop.
    LastStep,
    /// Stop immediately.
    Stop,
}

impl IterationControl {
    /// Stops immediately if the run is interrupted, and after this iteration if it has converged.
    pub fn from_state(has_converged: bool, is_interrupted: bool) -> Self {
        if is_interrupted {
            Self::Stop
        } else if has_converged {
            Self::LastStep
        } else {
            Self::Step
        }
    }
}

/// The buffers of an iteration. Each has the shape of X while it is in use.
#[derive(Default)]
struct LobpcgBuffers<T> {
    /// A·X.
    ax: MultiVector<T>,
    /// W, the preconditioned residuals.
    w: MultiVector<T>,
    /// A·W.
    aw: MultiVector<T>,
    /// P, the previous update directions.
    p: MultiVector<T>,
    /// A·P.
    ap: MultiVector<T>,
    /// Temporary storage for the residuals and for linear combinations.
    scratch: MultiVector<T>,
}

/// The state of the eigensolver.
#[derive(Default)]
pub struct Lobpcg<T> {
    /// X, the orthonormal Ritz vectors.
    pub vectors: MultiVector<T>,
    /// The Ritz values, in ascending order.
    pub values: Vec<f64>,
    /// Buffers that are reused between iterations and between calls.
    workspace: LobpcgBuffers<T>,
}

impl<T: Real> Lobpcg<T> {
    /// Creates a solver with arbitrary starting vectors. They are Ritz vectors only after [`Self::iterate`].
    pub fn new(vectors: MultiVector<T>) -> Self {
        Self { values: vec![0.0; vectors.column_count()], vectors, workspace: LobpcgBuffers::default() }
    }

    /// Frees the buffers. The next iteration allocates them again.
    pub fn release_workspace(&mut self) {
        self.workspace = LobpcgBuffers::default();
    }

    /// Runs up to `max_iterations` iterations, and calls `stopping_rule` once in each. Returns `None` if the operator
    /// produces a value that is not finite, or if too few vectors are linearly independent.
    pub fn iterate(
        &mut self,
        problem: &Eigenproblem<'_, T>,
        max_iterations: usize,
        rng: &mut SeededRng,
        mut stopping_rule: impl FnMut(&Residuals<'_>) -> IterationControl,
    ) -> Option<()> {
        self.run_iterations(problem, max_iterations, rng, &mut stopping_rule)
    }

    /// Implements [`Self::iterate`] once for all types of stopping rule.
    #[inline(never)]
    fn run_iterations(
        &mut self,
        problem: &Eigenproblem<'_, T>,
        max_iterations: usize,
        rng: &mut SeededRng,
        stopping_rule: &mut dyn FnMut(&Residuals<'_>) -> IterationControl,
    ) -> Option<()> {
        let n = self.vectors.row_count();
        let block_size = self.vectors.column_count();
        if prefers_dense_solver(n, block_size) {
            return self.solve_dense(problem);
        }
        self.initialize_ritz_pairs(problem, rng)?;
        for iteration in 0..max_iterations {
            let squared_preconditioned_norms = self.precondition_residuals(problem.preconditioner);
            let decision = stopping_rule(&Residuals {
                values: &self.values,
                squared_preconditioned_norms: &squared_preconditioned_norms,
            });
            if decision == IterationControl::Stop {
                break;
            }
            let LobpcgBuffers { w, aw, .. } = &mut self.workspace;
            aw.reshape(n, block_size);
            problem.project_and_apply(w, aw);
            let has_p = iteration > 0;
            let coefficients = self.solve_projected_problem(has_p)?;
            if decision == IterationControl::LastStep || iteration + 1 == max_iterations {
                self.update_vectors_only(&coefficients);
                break;
            }
            self.update_blocks(&coefficients);
        }
        Some(())
    }

    /// Runs `iteration_count` iterations on `PANEL_WIDTH` vectors at a time, each panel on the orthogonal complement of
    /// the previous ones. This converges more slowly than [`Self::iterate`], but needs less than half the memory.
    #[inline(never)]
    pub fn iterate_by_panels(
        &mut self,
        problem: &Eigenproblem<'_, T>,
        iteration_count: usize,
        rng: &mut SeededRng,
        should_stop: &dyn Fn() -> bool,
    ) -> Option<()> {
        self.release_workspace();
        let block_size = self.vectors.column_count();
        for first_column in (0..block_size).step_by(PANEL_WIDTH) {
            let columns = first_column..block_size.min(first_column + PANEL_WIDTH);
            let constraints = if first_column == 0 {
                problem.constraints
            } else {
                &problem.constraints.hstack(&self.vectors.copy_columns(0..first_column))
            };
            let panel_problem = Eigenproblem { constraints, ..*problem };
            let mut panel = Self::new(self.vectors.copy_columns(columns.clone()));
            panel.iterate(&panel_problem, iteration_count, rng, |_| {
                IterationControl::from_state(false, should_stop())
            })?;
            self.vectors.update_rows(|row, entries| entries[columns.clone()].copy_from_slice(panel.vectors.row(row)));
        }
        self.initialize_ritz_pairs(problem, rng)
    }

    /// Replaces the Ritz pairs by the lowest eigenpairs of the dense matrix.
    fn solve_dense(&mut self, problem: &Eigenproblem<'_, T>) -> Option<()> {
        let n = self.vectors.row_count();
        let block_size = self.vectors.column_count();
        let matrix = densify_on_complement(problem.operator, problem.constraints);
        let (eigenvalues, eigenvectors) = compute_eigendecomposition(matrix.as_ref())?;
        self.values = eigenvalues[..block_size].to_vec();
        self.vectors = MultiVector::from_fn(n, block_size, |row, column| T::from_f64(eigenvectors[(row, column)]));
        Some(())
    }

    /// Runs Rayleigh–Ritz on X alone, and computes AX. Linearly dependent vectors are replaced by random ones.
    fn initialize_ritz_pairs(&mut self, problem: &Eigenproblem<'_, T>, rng: &mut SeededRng) -> Option<()> {
        let n = self.vectors.row_count();
        let block_size = self.vectors.column_count();
        let x = &mut self.vectors;
        let LobpcgBuffers { ax, scratch, .. } = &mut self.workspace;
        ax.reshape(n, block_size);
        scratch.reshape(n, block_size);
        for _ in 0..MAX_INITIALIZATION_ATTEMPTS {
            problem.project_and_apply(x, ax);
            let [gram, projected_operator] = &compute_gram_matrices(&[(x, x), (x, ax)])[..] else {
                unreachable!("there is one matrix for each pair");
            };
            let (ritz_values, coefficients) = solve_rayleigh_ritz::<T>(gram, projected_operator)?;
            let rank = ritz_values.len();
            if rank < block_size {
                let random_vectors = MultiVector::random(n, block_size - rank, rng);
                *x = if rank == 0 { random_vectors } else { x.multiply(coefficients.as_ref()).hstack(&random_vectors) };
                continue;
            }
            for block in [x, ax] {
                scratch.combine_products(Accum::Replace, &[(block, coefficients.as_ref())]);
                std::mem::swap(block, scratch);
            }
            self.values = ritz_values;
            return Some(());
        }
        None
    }

    /// Sets W to the preconditioned residuals, and returns the inner product of each with its residual.
    fn precondition_residuals(&mut self, preconditioner: &dyn Operator<T>) -> Vec<f64> {
        let LobpcgBuffers { ax, w, scratch: residuals, .. } = &mut self.workspace;
        let ritz_values: Vec<T> = self.values.iter().map(|&value| T::from_f64(value)).collect();
        residuals.reshape(ax.row_count(), ax.column_count());
        w.reshape(ax.row_count(), ax.column_count());
        residuals.update_rows(|row, entries| {
            let operands = ax.row(row).iter().zip(self.vectors.row(row)).zip(&ritz_values);
            for (residual, ((&ax, &x), &theta)) in entries.iter_mut().zip(operands) {
                *residual = ax - theta * x;
            }
        });
        preconditioner.apply(residuals, w);
        residuals.compute_column_dots(w)
    }

    /// Runs Rayleigh–Ritz on the basis [X W], or on [X W P] if `has_p`. Stores the lowest Ritz values, and returns the
    /// coefficients of their Ritz vectors.
    fn solve_projected_problem(&mut self, has_p: bool) -> Option<RitzCoefficients> {
        let block_size = self.vectors.column_count();
        let LobpcgBuffers { ax, w, aw, p, ap, .. } = &self.workspace;
        let basis = [&self.vectors, w, p];
        let products = [ax, aw, ap];
        let block_count = if has_p { 3 } else { 2 };

        // Compute the lower block triangles of both matrices in one pass over the rows.
        let block_indices: Vec<(usize, usize)> = (0..block_count).flat_map(|i| (0..=i).map(move |j| (i, j))).collect();
        let pairs: Vec<_> =
            block_indices.iter().flat_map(|&(i, j)| [(basis[i], basis[j]), (basis[i], products[j])]).collect();
        let blocks = compute_gram_matrices(&pairs);
        let dimension = block_count * block_size;
        let mut gram = Mat::zeros(dimension, dimension);
        let mut projected_operator = Mat::zeros(dimension, dimension);
        for (&(i, j), [gram_block, projected_operator_block]) in block_indices.iter().zip(blocks.as_chunks().0) {
            set_symmetric_block(&mut gram, i, j, gram_block.as_ref());
            set_symmetric_block(&mut projected_operator, i, j, projected_operator_block.as_ref());
        }

        let (ritz_values, coefficients) = solve_rayleigh_ritz::<T>(&gram, &projected_operator)?;
        self.values = ritz_values.get(..block_size)?.to_vec();
        let copy_block =
            |index: usize| coefficients.submatrix(index * block_size, 0, block_size, block_size).to_owned();
        Some(RitzCoefficients { x: copy_block(0), w: copy_block(1), p: has_p.then(|| copy_block(2)) })
    }

    /// Sets X ← X·C_x + W·C_w + P·C_p. AX, P and AP are not updated, so no iteration may follow.
    fn update_vectors_only(&mut self, coefficients: &RitzCoefficients) {
        let LobpcgBuffers { w, p, scratch, .. } = &mut self.workspace;
        let mut terms = vec![(&self.vectors, coefficients.x.as_ref())];
        terms.extend(coefficients.list_direction_terms(w, p));
        scratch.combine_products(Accum::Replace, &terms);
        std::mem::swap(&mut self.vectors, scratch);
    }

    /// Sets P ← W·C_w + P·C_p and then X ← P + X·C_x, and applies the same update to AP and AX.
    fn update_blocks(&mut self, coefficients: &RitzCoefficients) {
        let LobpcgBuffers { ax, w, aw, p, ap, scratch } = &mut self.workspace;
        for (x, w, p) in [(&mut self.vectors, &*w, p), (ax, &*aw, ap)] {
            scratch.combine_products(Accum::Replace, &coefficients.list_direction_terms(w, p));
            // P is unallocated in the first iteration, and its buffer becomes `scratch`.
            p.reshape(x.row_count(), x.column_count());
            std::mem::swap(p, scratch);
            scratch.update_rows(|row, entries| entries.copy_from_slice(p.row(row)));
            scratch.combine_products(Accum::Add, &[(x, coefficients.x.as_ref())]);
            std::mem::swap(x, scratch);
        }
    }
}

/// The coefficients of the new Ritz vectors in the basis [X W P].
struct RitzCoefficients {
    /// C_x, the coefficients of X.
    x: Mat<f64>,
    /// C_w, the coefficients of W.
    w: Mat<f64>,
    /// C_p, the coefficients of P. The first iteration has no P.
    p: Option<Mat<f64>>,
}

impl RitzCoefficients {
    /// Lists the terms of `w`·C_w + `p`·C_p, for [`MultiVector::combine_products`].
    fn list_direction_terms<'a, T>(
        &'a self,
        w: &'a MultiVector<T>,
        p: &'a MultiVector<T>,
    ) -> Vec<(&'a MultiVector<T>, MatRef<'a, f64>)> {
        let mut terms = vec![(w, self.w.as_ref())];
        if let Some(p_coefficients) = &self.p {
            terms.push((p, p_coefficients.as_ref()));
        }
        terms
    }
}

/// Sets the block (`j`, `i`) of `matrix` to the transpose of the square matrix `block`, and then the block (`i`, `j`)
/// to `block`.
fn set_symmetric_block(matrix: &mut Mat<f64>, i: usize, j: usize, block: MatRef<'_, f64>) {
    let size = block.nrows();
    matrix.submatrix_mut(j * size, i * size, size, size).copy_from(block.transpose());
    matrix.submatrix_mut(i * size, j * size, size, size).copy_from(block);
}

/// Solves `projected_operator`·c = θ·`gram`·c, and returns the θ in ascending order with the c as columns. Basis
/// vectors that are linearly dependent in the precision `T` are dropped. Returns `None` if a value is not finite.
#[inline(never)]
pub fn solve_rayleigh_ritz<T: Real>(gram: &Mat<f64>, projected_operator: &Mat<f64>) -> Option<(Vec<f64>, Mat<f64>)> {
    let basis = compute_orthonormalizer(gram.as_ref(), T::epsilon().as_f64().sqrt());
    if basis.ncols() == 0 {
        return Some((Vec::new(), basis));
    }
    let left_product = compute_product(basis.transpose(), projected_operator.as_ref());
    let projected_projected_operator = compute_product(left_product.as_ref(), basis.as_ref());
    let (ritz_values, eigenvectors) = compute_eigendecomposition(projected_projected_operator.as_ref())?;
    Some((ritz_values, compute_product(basis.as_ref(), eigenvectors.as_ref())))
}

#[cfg(test)]
mod tests {
    use tightcut_linalg::SymmetricMatrix;
    use tightcut_linalg::multigrid::Multigrid;
    use tightcut_model::graph::{Graph, gallery};
    use tightcut_model::random::create_rng;

    use super::*;
    use crate::hierarchy::SymbolicAnalysis;

    /// The lowest nontrivial Laplacian eigenvalues of a graph, from both methods.
    struct ComputedEigenvalues {
        /// The result of [`Lobpcg::iterate`].
        by_block: Vec<f64>,
        /// The result of [`Lobpcg::iterate_by_panels`].
        by_panels: Vec<f64>,
    }

    fn compute_lowest_eigenvalues(graph: &Graph, count: usize) -> ComputedEigenvalues {
        let adjacency = graph.adjacency();
        let n = adjacency.row_count();
        let masses = vec![1.0; n];
        let mut rng = create_rng(1, 0);
        let problem = Eigenproblem {
            operator: &SymmetricMatrix::<f64>::new_laplacian(adjacency, &masses, 0.0),
            preconditioner: &Multigrid::new(adjacency, &masses, 1e-4, &SymbolicAnalysis::new(adjacency, &masses)),
            constraints: &MultiVector::from_fn(n, 1, |_, _| (n as f64).sqrt().recip()),
        };
        let stopping_rule = |residuals: &Residuals<'_>| {
            let has_converged = residuals.squared_preconditioned_norms[..count].iter().all(|&norm| norm < 1e-13);
            IterationControl::from_state(has_converged, false)
        };
        let mut block_solver = Lobpcg::new(MultiVector::random(n, count + 4, &mut rng));
        block_solver.iterate(&problem, 100, &mut rng, stopping_rule).unwrap();
        let mut panel_solver = Lobpcg::new(MultiVector::random(n, count + 20, &mut rng));
        panel_solver.iterate_by_panels(&problem, 30, &mut rng, &|| false).unwrap();
        ComputedEigenvalues {
            by_block: block_solver.values[..count].to_vec(),
            by_panels: panel_solver.values[..count].to_vec(),
        }
    }

    #[test]
    fn iterate_on_cycle_finds_double_eigenvalues() {
        for (index, value) in compute_lowest_eigenvalues(&gallery::cycle(500), 6).by_block.into_iter().enumerate() {
            let angle = std::f64::consts::TAU * (index / 2 + 1) as f64 / 500.0;
            let expected = 2.0 - 2.0 * angle.cos();
            assert!((value - expected).abs() < 1e-10, "eigenvalue {index} is {value}, expected {expected}");
        }
    }

    #[test]
    fn iterate_on_hypercube_finds_all_copies_of_lowest_eigenvalue() {
        let values = compute_lowest_eigenvalues(&gallery::hypercube(9), 9).by_block;
        assert!(values.iter().all(|value| (value - 2.0).abs() < 1e-10), "{values:?}");
    }

    #[test]
    fn iterate_by_panels_on_multiple_eigenvalues_matches_iterate() {
        for (graph, count) in [(gallery::cycle(500), 6), (gallery::hypercube(9), 9)] {
            let eigenvalues = compute_lowest_eigenvalues(&graph, count);
            for (value, expected) in eigenvalues.by_panels.iter().zip(&eigenvalues.by_block) {
                assert!((value - expected).abs() < 1e-6 * expected, "{value}, expected {expected}");
            }
        }
    }
}
