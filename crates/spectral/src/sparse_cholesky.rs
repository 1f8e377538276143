//! Sparse Cholesky factorization through faer, with an approximate minimum degree (AMD) ordering.

use faer::dyn_stack::{MemBuffer, MemStack};
use faer::sparse::linalg::SupernodalThreshold;
use faer::sparse::linalg::cholesky::{
    CholeskySymbolicParams, SymbolicCholesky, SymbolicCholeskyRaw, SymmetricOrdering, factorize_symbolic_cholesky,
};
use faer::sparse::{SparseColMatRef, SymbolicSparseColMatRef};
use faer::{Par, Side};
use tightcut_linalg::cholesky::CholeskyFactor;
use tightcut_linalg::{Csr, Real, SymmetricMatrix};

/// The fill-reducing ordering and the sparsity pattern of the Cholesky factor, for one sparsity pattern of the matrix.
pub(crate) struct SymbolicFactorization(SymbolicCholesky<u32>);

impl SymbolicFactorization {
    /// Analyzes the matrices that have a full diagonal and the pattern of `off_diagonal`. Returns `None` if faer fails.
    pub(crate) fn new(off_diagonal: &Csr<f64>) -> Option<Self> {
        let params = CholeskySymbolicParams {
            supernodal_flop_ratio_threshold: SupernodalThreshold::FORCE_SIMPLICIAL,
            ..Default::default()
        };
        let lower = build_lower_triangle(off_diagonal, |_| 1.0);
        factorize_symbolic_cholesky(view_pattern(&lower), Side::Upper, SymmetricOrdering::Amd, params).ok().map(Self)
    }

    /// The number of entries of the factor.
    pub(crate) fn nonzero_count(&self) -> usize {
        self.0.len_val()
    }

    /// Factorizes `matrix`, which must have the analyzed pattern, and rounds the factor to `T`. Returns `None` if
    /// `matrix` is not positive definite in working precision.
    pub(crate) fn factorize<T: Real>(&self, matrix: &SymmetricMatrix<f64>) -> Option<CholeskyFactor<T>> {
        let values = self.compute_factor_values(matrix)?;
        let SymbolicCholeskyRaw::Simplicial(pattern) = self.0.raw() else { return None };
        let n = matrix.off_diagonal.row_count();
        let mut inverse_diagonal = Vec::with_capacity(n);
        let mut upper = Csr::with_capacity(n, values.len() - n);
        // Each column of faer's lower factor starts with its diagonal entry. The other entries become a row of `upper`.
        for offsets in pattern.col_ptr().array_windows() {
            let [start, end] = offsets.map(|offset| offset as usize);
            inverse_diagonal.push(T::from_f64(values[start].recip()));
            for (&row, &value) in pattern.row_idx()[start + 1..end].iter().zip(&values[start + 1..end]) {
                upper.push(row as usize, T::from_f64(value));
            }
            upper.end_row();
        }
        if inverse_diagonal.contains(&T::zero()) {
            return None;
        }
        let (permutation, _) = self.0.perm()?.arrays();
        Some(CholeskyFactor::new(permutation.to_vec(), inverse_diagonal, upper))
    }

    /// Runs the numeric factorization. This function is not generic, so faer's routine is compiled only once.
    fn compute_factor_values(&self, matrix: &SymmetricMatrix<f64>) -> Option<Vec<f64>> {
        let lower = build_lower_triangle(&matrix.off_diagonal, |row| matrix.diagonal[row]);
        let mut values = vec![0.0; self.nonzero_count()];
        let mut scratch = MemBuffer::new(self.0.factorize_numeric_llt_scratch::<f64>(Par::Seq, Default::default()));
        self.0
            .factorize_numeric_llt(
                &mut values,
                SparseColMatRef::new(view_pattern(&lower), &lower.values),
                Side::Upper,
                Default::default(),
                Par::Seq,
                MemStack::new(&mut scratch),
                Default::default(),
            )
            .ok()?;
        Some(values)
    }
}

/// Builds the lower triangle of a symmetric matrix, including the diagonal entries `diagonal(row)`.
fn build_lower_triangle(off_diagonal: &Csr<f64>, diagonal: impl Fn(usize) -> f64) -> Csr<f64> {
    let n = off_diagonal.row_count();
    let mut lower = Csr::with_capacity(n, off_diagonal.nonzero_count() / 2 + n);
    for row in 0..n {
        for (column, value) in off_diagonal.row(row) {
            if column < row {
                lower.push(column, value);
            }
        }
        lower.push(row, diagonal(row));
        lower.end_row();
    }
    lower
}

/// Views the rows of the square matrix `lower` as the columns of a faer pattern, which is therefore upper triangular.
fn view_pattern(lower: &Csr<f64>) -> SymbolicSparseColMatRef<'_, u32> {
    let n = lower.row_count();
    SymbolicSparseColMatRef::new_unsorted_checked(n, n, &lower.offsets, None, &lower.columns)
}
