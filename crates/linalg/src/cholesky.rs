//! Triangular solves with a sparse Cholesky factor: x = F⁻ᵀF⁻¹b, up to a permutation.
//!
//! That map is symmetric positive definite for every nonsingular triangular F, as Lemma 4 of `paper-notes/bound.md`
//! requires of a preconditioner. The proof therefore need not trust the code that computes F.

use crate::csr::{Csr, NONE};
use crate::multivector::{LANES, MultiVector};
use crate::parallel::ParallelTasks;
use crate::scalar::{Real, array_from_fn, dispatch_simd};

/// Number of right-hand sides in a wide panel. A narrow panel has [`LANES`].
const WIDE_PANEL_WIDTH: usize = 2 * LANES;

/// A lower triangular matrix F such that FFᵀ approximates a symmetrically permuted matrix.
pub struct CholeskyFactor<T> {
    /// Original index of each row of F.
    permutation: Vec<u32>,
    /// Row of F for each original index.
    inverse_permutation: Vec<u32>,
    /// Reciprocals of the diagonal entries of F.
    inverse_diagonal: Vec<T>,
    /// Strictly lower triangle of F.
    lower: Csr<T>,
    /// Strictly upper triangle of Fᵀ.
    upper: Csr<T>,
}

impl<T: Real> CholeskyFactor<T> {
    /// Creates a factor from the reciprocals of its diagonal and the strictly upper triangle of its transpose.
    ///
    /// # Panics
    ///
    /// If `permutation` is not a permutation of the rows, `upper` is not strictly upper triangular, or
    /// `inverse_diagonal` contains 0.
    pub fn new(permutation: Vec<u32>, inverse_diagonal: Vec<T>, upper: Csr<T>) -> Self {
        let n = upper.row_count();
        let mut inverse_permutation = vec![NONE; n];
        for (row, &original_row) in (0..).zip(&permutation) {
            inverse_permutation[original_row as usize] = row;
        }
        assert!(
            permutation.len() == n && !inverse_permutation.contains(&NONE),
            "invalid permutation: expected each index in 0..{n} exactly once"
        );
        assert!(upper.triplets().all(|(row, column, _)| row < column), "upper is not strictly upper triangular");
        assert!(!inverse_diagonal.contains(&T::zero()), "inverse_diagonal contains 0");
        Self { permutation, inverse_permutation, inverse_diagonal, lower: upper.transpose(n), upper }
    }

    /// Solves for every column of `rhs`. The columns are split into panels, which are solved in parallel in the scratch
    /// buffers `panels`.
    pub(crate) fn solve(&self, rhs: &MultiVector<T>, solution: &mut MultiVector<T>, panels: &mut Vec<MultiVector<T>>) {
        let stride = rhs.stride();
        let panel_width = if stride > WIDE_PANEL_WIDTH { WIDE_PANEL_WIDTH } else { LANES };
        panels.resize_with(stride.div_ceil(panel_width), MultiVector::default);
        panels.iter_mut().enumerate().for_each_parallel(|(panel_index, panel)| {
            let first_column = panel_index * panel_width;
            panel.reshape(rhs.row_count(), panel_width.min(stride - first_column));
            dispatch_simd(
                #[inline(always)]
                || match panel.column_count() {
                    WIDE_PANEL_WIDTH => self.solve_panel::<WIDE_PANEL_WIDTH>(rhs, first_column, panel.data_mut()),
                    _ => self.solve_panel::<LANES>(rhs, first_column, panel.data_mut()),
                },
            );
        });
        // Concatenate the panels, and undo the permutation.
        solution.chunks_mut().for_each_parallel(|(rows, chunk)| {
            for (row, output_row) in rows.zip(chunk.chunks_exact_mut(stride)) {
                let permuted_row = self.inverse_permutation[row] as usize;
                let tiles = panels.iter().flat_map(|panel| panel.row(permuted_row).as_chunks::<LANES>().0);
                output_row.as_chunks_mut::<LANES>().0.iter_mut().zip(tiles).for_each(|(output, tile)| *output = *tile);
            }
        });
    }

    /// Solves for `WIDTH` columns of `rhs`, starting at `first_column`. The rows of `panel` are in permuted order.
    #[inline(always)]
    fn solve_panel<const WIDTH: usize>(&self, rhs: &MultiVector<T>, first_column: usize, panel: &mut [T]) {
        // Forward substitution: y = F⁻¹b.
        for (row, &original_row) in self.permutation.iter().enumerate() {
            let sums = self.lower.gather_tile::<WIDTH>(row, panel, WIDTH, 0);
            let b = &rhs.padded_row(original_row as usize)[first_column..first_column + WIDTH];
            let y: [T; WIDTH] = array_from_fn(|lane| (b[lane] - sums[lane]) * self.inverse_diagonal[row]);
            panel[row * WIDTH..][..WIDTH].copy_from_slice(&y);
        }
        // Back substitution, in place: x = F⁻ᵀy.
        for row in (0..self.permutation.len()).rev() {
            let sums = self.upper.gather_tile::<WIDTH>(row, panel, WIDTH, 0);
            let x = &mut panel[row * WIDTH..][..WIDTH];
            let inverse_diagonal = self.inverse_diagonal[row];
            for lane in 0..WIDTH {
                x[lane] = (x[lane] - sums[lane]) * inverse_diagonal;
            }
        }
    }
}
