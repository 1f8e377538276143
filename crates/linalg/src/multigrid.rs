//! An aggregation multigrid preconditioner for A = M^-½ (D − W) M^-½ + shift·I.
//!
//! One application is one V-cycle, with one damped Jacobi step before and after each coarse correction, and a Cholesky
//! solve on the coarsest level. If the Cholesky factor of A is sparse, that is the only level. With J the damped
//! inverse diagonal of A, R the restriction, and B a positive multiple of the cycle on the next level, a level applies
//!
//! ```text
//! 2J − JAJ + (I − JA) Rᵀ B R (I − AJ)
//! ```
//!
//! That map is linear, symmetric and positive definite, because A ≺ 2·diag(A) ⪯ 2J⁻¹. Lemma 4 of
//! `paper-notes/bound.md` relies on this.

use std::borrow::Cow;
use std::sync::{Mutex, PoisonError};

use crate::cholesky::CholeskyFactor;
use crate::csr::Csr;
use crate::multivector::MultiVector;
use crate::operator::{Operator, SymmetricMatrix};
use crate::scalar::Real;

/// Damping factor of the Jacobi smoother. Positive definiteness requires a value in (0, 1].
const JACOBI_DAMPING: f64 = 0.75;
/// Factor on the coarse correction, which piecewise constant interpolation underestimates.
const OVERCORRECTION: f64 = 1.4;

/// The result of one coarsening step.
pub struct Aggregation {
    /// Aggregate of each fine row.
    pub labels: Vec<u32>,
    /// Edge weights between the aggregates.
    pub coarse_adjacency: Csr<f64>,
}

/// Chooses the levels and the coarsest solver. It is not trusted: the cycle is symmetric positive definite for any
/// result of these methods.
pub trait HierarchyBuilder<T> {
    /// Aggregates the vertices of a level, or returns `None` to make it the coarsest level.
    fn coarsen(&self, adjacency: &Csr<f64>, masses: &[f64]) -> Option<Aggregation>;

    /// Computes an exact or approximate Cholesky factor of the matrix of the coarsest level.
    fn factorize(&self, matrix: &SymmetricMatrix<f64>) -> CholeskyFactor<T>;
}

/// The row of the prolongation matrix for one fine vertex, which has a single entry.
#[derive(Clone, Copy)]
struct ProlongationEntry<T> {
    /// The aggregate that contains the vertex.
    aggregate: u32,
    /// The matching entry of R, times [`OVERCORRECTION`].
    weight: T,
}

/// A level other than the coarsest.
struct MultigridLevel<T> {
    /// A on this level.
    matrix: SymmetricMatrix<T>,
    /// The diagonal of J.
    damped_inverse_diagonal: Vec<T>,
    /// R, aggregates × vertices. Each entry is √(vertex mass / aggregate mass).
    restriction: Csr<T>,
    /// Rᵀ times [`OVERCORRECTION`].
    prolongation: Vec<ProlongationEntry<T>>,
}

/// Scratch buffers of one [`MultigridLevel`].
#[derive(Default)]
struct LevelBuffers<T> {
    /// The current approximate solution.
    iterate: MultiVector<T>,
    /// The restricted residual.
    coarse_rhs: MultiVector<T>,
    /// The next level's solution for `coarse_rhs`.
    coarse_solution: MultiVector<T>,
}

/// Scratch buffers that are reused between cycles.
struct CycleBuffers<T> {
    /// One element for each element of `Multigrid::levels`.
    levels: Vec<LevelBuffers<T>>,
    /// The panels of the Cholesky solve.
    panels: Vec<MultiVector<T>>,
}

/// The preconditioner. [`Operator::apply`] runs one V-cycle.
pub struct Multigrid<T> {
    /// All levels but the coarsest, from fine to coarse.
    levels: Vec<MultigridLevel<T>>,
    /// The solver of the coarsest level.
    coarsest_factor: CholeskyFactor<T>,
    /// Behind a mutex because [`Operator::apply`] takes `&self`.
    buffers: Mutex<CycleBuffers<T>>,
}

impl<T: Real> Multigrid<T> {
    /// Builds the hierarchy. `adjacency` must be symmetric and non-negative, and `shift` must be positive.
    #[inline(never)]
    pub fn new(adjacency: &Csr<f64>, masses: &[f64], shift: f64, builder: &dyn HierarchyBuilder<T>) -> Self {
        let mut levels = Vec::new();
        let mut adjacency = Cow::Borrowed(adjacency);
        let mut masses = Cow::Borrowed(masses);
        while let Some(Aggregation { labels, coarse_adjacency }) = builder.coarsen(&adjacency, &masses) {
            let entries = labels.iter().enumerate().map(|(row, &aggregate)| (aggregate as usize, row, masses[row]));
            let member_masses = Csr::from_entries(coarse_adjacency.row_count(), entries);
            let coarse_masses = member_masses.compute_row_sums();
            let restriction_weight = |row: usize| (masses[row] / coarse_masses[labels[row] as usize]).sqrt();
            let prolongation_entry = |row: usize| ProlongationEntry {
                aggregate: labels[row],
                weight: T::from_f64(OVERCORRECTION * restriction_weight(row)),
            };
            let matrix = SymmetricMatrix::<T>::new_laplacian(&adjacency, &masses, shift);
            levels.push(MultigridLevel {
                damped_inverse_diagonal: matrix
                    .diagonal
                    .iter()
                    .map(|&entry| T::from_f64(JACOBI_DAMPING) / entry)
                    .collect(),
                matrix,
                restriction: member_masses.map(|_, row, _| T::from_f64(restriction_weight(row))),
                prolongation: (0..masses.len()).map(prolongation_entry).collect(),
            });
            adjacency = Cow::Owned(mirror_upper_triangle(&coarse_adjacency));
            masses = Cow::Owned(coarse_masses);
        }
        let coarsest_factor = builder.factorize(&SymmetricMatrix::new_laplacian(&adjacency, &masses, shift));
        let buffers =
            CycleBuffers { levels: levels.iter().map(|_| LevelBuffers::default()).collect(), panels: Vec::new() };
        Self { levels, coarsest_factor, buffers: Mutex::new(buffers) }
    }

    /// Runs the V-cycle on the last `level_buffers.len()` elements of `self.levels`, and on the coarsest level.
    fn run_cycle(
        &self,
        rhs: &MultiVector<T>,
        solution: &mut MultiVector<T>,
        level_buffers: &mut [LevelBuffers<T>],
        panels: &mut Vec<MultiVector<T>>,
    ) {
        let depth = self.levels.len() - level_buffers.len();
        let Some((buffers, coarser_buffers)) = level_buffers.split_first_mut() else {
            return self.coarsest_factor.solve(rhs, solution, panels);
        };
        let level = &self.levels[depth];
        let LevelBuffers { iterate, coarse_rhs, coarse_solution } = buffers;
        iterate.reshape(rhs.row_count(), rhs.column_count());
        coarse_rhs.reshape(level.restriction.row_count(), rhs.column_count());
        coarse_solution.reshape(level.restriction.row_count(), rhs.column_count());

        // Pre-smoothing from zero: x = Jb.
        let jacobi = &level.damped_inverse_diagonal;
        iterate
            .update_rows(|row, entries| entries.iter_mut().zip(rhs.row(row)).for_each(|(x, &b)| *x = b * jacobi[row]));

        // Coarse correction: x += RᵀBR(b − Ax). `solution` temporarily holds the residual.
        level.map_residual(rhs, iterate, solution, |_, _, residual| residual);
        level.restriction.apply(solution, coarse_rhs);
        self.run_cycle(coarse_rhs, coarse_solution, coarser_buffers, panels);
        iterate.update_rows(|row, entries| {
            let ProlongationEntry { aggregate, weight } = level.prolongation[row];
            let corrections = coarse_solution.row(aggregate as usize);
            entries.iter_mut().zip(corrections).for_each(|(x, &correction)| *x += weight * correction);
        });

        // Post-smoothing: x + J(b − Ax).
        level.map_residual(rhs, iterate, solution, |jacobi, x, residual| x + jacobi * residual);
    }
}

impl<T: Real> Operator<T> for Multigrid<T> {
    #[inline(never)]
    fn apply(&self, input: &MultiVector<T>, output: &mut MultiVector<T>) {
        let CycleBuffers { levels, panels } = &mut *self.buffers.lock().unwrap_or_else(PoisonError::into_inner);
        self.run_cycle(input, output, levels, panels);
    }
}

impl<T: Real> MultigridLevel<T> {
    /// Sets each entry of `output` to `map_entry(J, x, b − Ax)` at that entry, where x is `iterate` and b is `rhs`.
    fn map_residual(
        &self,
        rhs: &MultiVector<T>,
        iterate: &MultiVector<T>,
        output: &mut MultiVector<T>,
        map_entry: impl Fn(T, T, T) -> T + Sync,
    ) {
        self.matrix.off_diagonal.multiply_with(
            iterate,
            output,
            #[inline(always)]
            |row, first_column, product, output| {
                let columns = first_column..first_column + product.len();
                let b = &rhs.padded_row(row)[columns.clone()];
                let x = &iterate.padded_row(row)[columns];
                let diagonal = self.matrix.diagonal[row];
                let jacobi = self.damped_inverse_diagonal[row];
                for lane in 0..product.len() {
                    output[lane] = map_entry(jacobi, x[lane], b[lane] - product[lane] - diagonal * x[lane]);
                }
            },
        );
    }
}

/// Builds a matrix from the positive entries above the diagonal of `adjacency` and their transposes. The result is
/// symmetric and non-negative for any output of a [`HierarchyBuilder`].
fn mirror_upper_triangle(adjacency: &Csr<f64>) -> Csr<f64> {
    let edges = adjacency.triplets().filter(|&(u, v, weight)| u < v && weight > 0.0);
    let arcs = edges.flat_map(|(u, v, weight)| [(u, v, weight), (v, u, weight)]);
    Csr::from_entries(adjacency.row_count(), arcs)
}
