//! Linear operators on multivectors, and sparse symmetric matrices.

use crate::csr::Csr;
use crate::multivector::MultiVector;
use crate::scalar::Real;

/// A linear map that is applied to all columns of a multivector at once. Eigensolvers require it to be symmetric.
pub trait Operator<T: Real>: Sync {
    /// Overwrites `output`, which must already have the shape of the result, with the map applied to `input`.
    fn apply(&self, input: &MultiVector<T>, output: &mut MultiVector<T>);
}

impl<T: Real> Operator<T> for Csr<T> {
    #[inline(never)]
    fn apply(&self, input: &MultiVector<T>, output: &mut MultiVector<T>) {
        self.multiply_with(input, output, |_, _, product, output| output.copy_from_slice(product));
    }
}

/// A sparse symmetric matrix whose diagonal is stored separately.
#[derive(Clone, Debug)]
pub struct SymmetricMatrix<T> {
    /// The diagonal entries.
    pub diagonal: Vec<T>,
    /// The entries of both triangles.
    pub off_diagonal: Csr<T>,
}

impl<T: Real> SymmetricMatrix<T> {
    /// Creates M^-½ (D − W) M^-½ + `shift`·I. W is the symmetric matrix `adjacency`, D is the diagonal matrix of its
    /// row sums, and M = diag(`masses`).
    #[inline(never)]
    pub fn new_laplacian(adjacency: &Csr<f64>, masses: &[f64], shift: f64) -> Self {
        let inverse_sqrt_masses: Vec<f64> = masses.iter().map(|mass| mass.sqrt().recip()).collect();
        let diagonal = adjacency
            .compute_row_sums()
            .iter()
            .zip(masses)
            .map(|(degree, mass)| T::from_f64(degree / mass + shift))
            .collect();
        let off_diagonal =
            adjacency.map(|u, v, weight| T::from_f64(-weight * inverse_sqrt_masses[u] * inverse_sqrt_masses[v]));
        Self { diagonal, off_diagonal }
    }
}

impl<T: Real> Operator<T> for SymmetricMatrix<T> {
    #[inline(never)]
    fn apply(&self, input: &MultiVector<T>, output: &mut MultiVector<T>) {
        self.off_diagonal.multiply_with(
            input,
            output,
            #[inline(always)]
            |row, first_column, product, output| {
                let input = &input.padded_row(row)[first_column..first_column + product.len()];
                let diagonal = self.diagonal[row];
                for lane in 0..product.len() {
                    output[lane] = product[lane] + diagonal * input[lane];
                }
            },
        );
    }
}
