//! All eigenvalues of a small operator, for the dense path in section 3 of `paper-notes/bound.md`.

use faer::{Mat, MatRef, Side};

use crate::multivector::MultiVector;
use crate::operator::Operator;
use crate::scalar::Real;

/// Lower limit on the norm bound in [`densify_on_complement`], which keeps the shift positive for a zero operator.
const MIN_NORM_BOUND: f64 = 1e-300;

/// Computes the eigenvalues of a symmetric matrix from its lower triangle, in ascending order. Returns `None` if an
/// entry or an eigenvalue is not finite, or if the decomposition fails.
pub fn compute_eigenvalues(matrix: MatRef<'_, f64>) -> Option<Vec<f64>> {
    if !matrix.is_all_finite() {
        return None;
    }
    let eigenvalues = matrix.self_adjoint_eigenvalues(Side::Lower).ok()?;
    eigenvalues.iter().all(|eigenvalue| eigenvalue.is_finite()).then_some(eigenvalues)
}

/// Returns the dense matrix PAP + 2‖PAP‖∞·QQᵀ, where A is `operator`, Q is `constraints` and P = I − QQᵀ.
///
/// Q must have orthonormal columns. They become the eigenvectors of the largest eigenvalues, and the other eigenvalues
/// are those of A on the orthogonal complement of Q.
#[inline(never)]
pub fn densify_on_complement<T: Real>(operator: &dyn Operator<T>, constraints: &MultiVector<T>) -> Mat<f64> {
    let n = constraints.row_count();
    let mut projector = MultiVector::from_fn(n, n, |row, column| if row == column { T::one() } else { T::zero() });
    projector.project_out(constraints);
    let mut projected = MultiVector::zeros(n, n);
    operator.apply(&projector, &mut projected);
    projected.project_out(constraints);

    let row_norms = (0..n).map(|row| projected.row(row).iter().map(|x| x.as_f64().abs()).sum());
    let norm_bound = row_norms.fold(MIN_NORM_BOUND, f64::max);
    Mat::from_fn(n, n, |i, j| {
        let symmetrized_entry = 0.5 * (projected.row(i)[j].as_f64() + projected.row(j)[i].as_f64());
        let constraint_entry: f64 =
            constraints.row(i).iter().zip(constraints.row(j)).map(|(a, b)| a.as_f64() * b.as_f64()).sum();
        symmetrized_entry + 2.0 * norm_bound * constraint_entry
    })
}
