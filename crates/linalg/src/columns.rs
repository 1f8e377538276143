//! Constructors of multivectors from random numbers, or from the columns of other multivectors.

use std::ops::Range;

use faer::{Accum, MatRef};
use rand::{Rng, RngExt};

use crate::multivector::MultiVector;
use crate::scalar::Real;

impl<T: Real> MultiVector<T> {
    /// Creates a multivector whose entries are uniformly distributed in [−1, 1).
    pub fn random(row_count: usize, column_count: usize, rng: &mut impl Rng) -> Self {
        let mut vectors = Self::zeros(row_count, column_count);
        for row in 0..row_count {
            vectors.row_mut(row).fill_with(|| T::from_f64(f64::from(rng.random::<f32>()) * 2.0 - 1.0));
        }
        vectors
    }

    /// Copies the columns in `range`, and converts their entries to `U`.
    #[inline(never)]
    pub fn copy_columns<U: Real>(&self, range: Range<usize>) -> MultiVector<U> {
        let entry = |row: usize, column: usize| U::from_f64(self.row(row)[range.start + column].as_f64());
        MultiVector::from_fn(self.row_count(), range.len(), entry)
    }

    /// Returns the columns of `self`, followed by those of `other`.
    #[inline(never)]
    pub fn hstack(&self, other: &Self) -> Self {
        let mut stacked = Self::zeros(self.row_count(), self.column_count() + other.column_count());
        stacked.update_rows(|row, output| {
            output[..self.column_count()].copy_from_slice(self.row(row));
            output[self.column_count()..].copy_from_slice(other.row(row));
        });
        stacked
    }

    /// Computes `self·coefficients`.
    pub fn multiply(&self, coefficients: MatRef<'_, f64>) -> Self {
        let mut product = Self::zeros(self.row_count(), coefficients.ncols());
        product.combine_products(Accum::Replace, &[(self, coefficients)]);
        product
    }
}
