//! Products and decompositions of small dense `f64` matrices.
//!
//! None of these functions is generic, so faer's routines are compiled only in this crate.

use faer::{Mat, MatMut, MatRef, Side};

use crate::slices::dot;

/// [`compute_orthonormalizer`] drops a vector whose Cholesky pivot is not above this absolute value.
const MIN_PIVOT: f64 = 1e-200;

/// A thin QR factorization.
pub struct QrFactors {
    /// The factor with orthonormal columns.
    pub q: Mat<f64>,
    /// The upper triangular factor.
    pub r: Mat<f64>,
}

/// Computes `a·b`. Use it instead of faer's `*`, which compiles the product kernels again in the calling crate.
pub fn compute_product(a: MatRef<'_, f64>, b: MatRef<'_, f64>) -> Mat<f64> {
    a * b
}

/// Overwrites `rhs` with `upper⁻¹·rhs`, for an upper triangular matrix `upper`.
pub fn solve_upper_triangular(upper: MatRef<'_, f64>, rhs: MatMut<'_, f64>) {
    upper.solve_upper_triangular_in_place(rhs);
}

/// Computes the eigenvalues, in ascending order, and the eigenvectors of a symmetric matrix from its lower triangle.
/// Returns `None` if an entry or an eigenvalue is not finite, or if the decomposition fails.
pub fn compute_eigendecomposition(matrix: MatRef<'_, f64>) -> Option<(Vec<f64>, Mat<f64>)> {
    if !matrix.is_all_finite() {
        return None;
    }
    let decomposition = matrix.self_adjoint_eigen(Side::Lower).ok()?;
    let eigenvalues: Vec<f64> = decomposition.S().column_vector().iter().copied().collect();
    if !eigenvalues.iter().all(|eigenvalue| eigenvalue.is_finite()) {
        return None;
    }
    Some((eigenvalues, decomposition.U().to_owned()))
}

/// Returns a matrix C with CᵀGC = I, where G is `gram`, the Gram matrix of a set of vectors.
///
/// It runs a Cholesky factorization without pivoting. A vector is dropped if at most the fraction `tolerance` of its
/// squared norm lies outside the span of the preceding vectors. C has one column for each vector that is kept.
pub fn compute_orthonormalizer(gram: MatRef<'_, f64>, tolerance: f64) -> Mat<f64> {
    let n = gram.nrows();
    let mut kept_indices: Vec<usize> = Vec::new();
    // The rows of the lower triangular factor, each up to its diagonal entry.
    let mut factor_rows: Vec<Vec<f64>> = Vec::new();
    for index in 0..n {
        let mut row = Vec::with_capacity(kept_indices.len() + 1);
        for (column, (&kept_index, kept_row)) in kept_indices.iter().zip(&factor_rows).enumerate() {
            row.push((gram[(index, kept_index)] - dot(&row, &kept_row[..column])) / kept_row[column]);
        }
        let pivot = gram[(index, index)] - dot(&row, &row);
        if pivot > tolerance * gram[(index, index)] && pivot > MIN_PIVOT {
            row.push(pivot.sqrt());
            kept_indices.push(index);
            factor_rows.push(row);
        }
    }
    let rank = kept_indices.len();
    let upper = Mat::from_fn(rank, rank, |i, j| factor_rows[j].get(i).copied().unwrap_or(0.0));
    let mut inverse = Mat::<f64>::identity(rank, rank);
    solve_upper_triangular(upper.as_ref(), inverse.as_mut());
    let mut orthonormalizer = Mat::zeros(n, rank);
    for (row, &kept_index) in kept_indices.iter().enumerate() {
        orthonormalizer.row_mut(kept_index).copy_from(inverse.row(row));
    }
    orthonormalizer
}

/// Returns the matrix with orthonormal columns (or rows, if it is wide) that is nearest to `matrix`: UVᵀ for the SVD
/// UΣVᵀ. Falls back to the identity if an entry is not finite or the SVD fails.
pub fn compute_polar_factor(matrix: MatRef<'_, f64>) -> Mat<f64> {
    if matrix.is_all_finite()
        && let Ok(svd) = matrix.thin_svd()
    {
        return compute_product(svd.U(), svd.V().transpose());
    }
    Mat::identity(matrix.nrows(), matrix.ncols())
}

/// Computes the thin QR factorization in which R has a non-negative diagonal.
pub fn compute_positive_qr(matrix: MatRef<'_, f64>) -> QrFactors {
    let factorization = matrix.qr();
    let q = factorization.compute_thin_Q();
    let r = factorization.thin_R();
    let sign = |j: usize| 1f64.copysign(r[(j, j)]);
    QrFactors {
        q: Mat::from_fn(q.nrows(), q.ncols(), |i, j| q[(i, j)] * sign(j)),
        r: Mat::from_fn(r.nrows(), r.ncols(), |i, j| r[(i, j)] * sign(i)),
    }
}
