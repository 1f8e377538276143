//! Tall dense matrices in row-major order, so that a sparse product reads whole cache lines.

use std::ops::Range;

use faer::{Accum, Mat, MatMut, MatRef};

use crate::parallel::ParallelTasks;
use crate::scalar::{Real, dispatch_simd};

/// Number of entries in a SIMD vector. Rows are padded with zeros to a multiple of it.
pub const LANES: usize = 8;
/// Number of rows in a parallel chunk.
pub const CHUNK_ROWS: usize = 512;
/// Size of a cache line, in bytes.
pub(crate) const CACHE_LINE_BYTES: usize = 64;
/// Number of extra entries that are allocated so that the first row can start at a cache line.
const ALIGNMENT_SLACK: usize = CACHE_LINE_BYTES / size_of::<f32>();
/// Maximum number of tasks in a parallel sum.
const MAX_TASK_COUNT: usize = 32;

/// A set of vectors of equal length, stored as the columns of a row-major matrix.
#[derive(Debug, Default)]
pub struct MultiVector<T> {
    /// The padded rows, from index `start`.
    storage: Vec<T>,
    /// Index of the first entry of `storage` that is aligned to a cache line.
    start: usize,
    /// Length of each vector.
    row_count: usize,
    /// Number of vectors.
    column_count: usize,
}

impl<T: Real> Clone for MultiVector<T> {
    /// A derived `clone` would lose the alignment, because the new allocation needs a different `start`.
    fn clone(&self) -> Self {
        let mut copy = Self::zeros(self.row_count, self.column_count);
        copy.data_mut().copy_from_slice(self.data());
        copy
    }
}

impl<T: Real> MultiVector<T> {
    /// Creates a multivector of zeros.
    pub fn zeros(row_count: usize, column_count: usize) -> Self {
        let storage = vec![T::zero(); row_count * compute_stride(column_count) + ALIGNMENT_SLACK];
        let start = storage.as_ptr().align_offset(CACHE_LINE_BYTES).min(ALIGNMENT_SLACK);
        Self { storage, start, row_count, column_count }
    }

    /// Creates a multivector with the entries `entry(row, column)`.
    pub fn from_fn(row_count: usize, column_count: usize, entry: impl Fn(usize, usize) -> T + Sync) -> Self {
        let mut vectors = Self::zeros(row_count, column_count);
        vectors.update_rows(|row, output| {
            output.iter_mut().enumerate().for_each(|(column, x)| *x = entry(row, column));
        });
        vectors
    }

    /// Creates the single unit vector s = M^½·1/√V, where M = diag(`masses`) and V is their sum.
    #[inline(never)]
    pub fn from_normalized_sqrt_masses(masses: &[f64]) -> Self {
        let total_mass: f64 = masses.iter().sum();
        Self::from_fn(masses.len(), 1, |row, _| T::from_f64((masses[row] / total_mass).sqrt()))
    }

    /// The length of each vector.
    pub fn row_count(&self) -> usize {
        self.row_count
    }

    /// The number of vectors.
    pub fn column_count(&self) -> usize {
        self.column_count
    }

    /// The entries of `row`, without padding.
    #[inline(always)]
    pub fn row(&self, row: usize) -> &[T] {
        &self.storage[self.start + row * self.stride()..][..self.column_count]
    }

    /// The mutable entries of `row`, without padding.
    #[inline(always)]
    pub fn row_mut(&mut self, row: usize) -> &mut [T] {
        let row_start = self.start + row * self.stride();
        &mut self.storage[row_start..][..self.column_count]
    }

    /// The entries of `row`, followed by its padding.
    #[inline(always)]
    pub fn padded_row(&self, row: usize) -> &[T] {
        &self.storage[self.start + row * self.stride()..][..self.stride()]
    }

    /// The number of entries in a padded row.
    #[inline(always)]
    pub fn stride(&self) -> usize {
        compute_stride(self.column_count)
    }

    /// All padded rows, in order.
    #[inline(always)]
    pub fn data(&self) -> &[T] {
        &self.storage[self.start..][..self.row_count * self.stride()]
    }

    /// All padded rows, in order. The caller must leave the padding zero.
    #[inline(always)]
    pub fn data_mut(&mut self) -> &mut [T] {
        let length = self.row_count * self.stride();
        &mut self.storage[self.start..][..length]
    }

    /// Changes the shape of a scratch buffer, and reuses its allocation if that is large enough. Afterward the entries
    /// are unspecified, and the padding is zero.
    pub fn reshape(&mut self, row_count: usize, column_count: usize) {
        if self.start + row_count * compute_stride(column_count) > self.storage.len() {
            *self = Self::zeros(row_count, column_count);
        } else if row_count != self.row_count || column_count != self.column_count {
            self.row_count = row_count;
            self.column_count = column_count;
            self.data_mut().fill(T::zero());
        }
    }

    /// A faer view of the range `rows`.
    pub fn view(&self, rows: Range<usize>) -> MatRef<'_, T> {
        let data = &self.data()[rows.start * self.stride()..rows.end * self.stride()];
        MatRef::from_row_major_slice(data, rows.len(), self.stride()).subcols(0, self.column_count)
    }

    /// An iterator over chunks of [`CHUNK_ROWS`] padded rows. Each item has the chunk's row range and entries.
    pub fn chunks_mut(&mut self) -> impl Iterator<Item = (Range<usize>, &mut [T])> {
        let stride = self.stride();
        self.data_mut().chunks_mut(CHUNK_ROWS * stride).enumerate().map(move |(chunk_index, chunk)| {
            let first_row = chunk_index * CHUNK_ROWS;
            (first_row..first_row + chunk.len() / stride, chunk)
        })
    }

    /// Calls `update(row, entries)` for every row, in parallel.
    pub fn update_rows(&mut self, update: impl Fn(usize, &mut [T]) + Sync) {
        let column_count = self.column_count;
        self.update_padded_rows(
            #[inline(always)]
            |row, entries| update(row, &mut entries.as_flattened_mut()[..column_count]),
        );
    }

    /// Calls `update(row, SIMD vectors)` for every padded row, in parallel. `update` must leave the padding zero.
    pub fn update_padded_rows(&mut self, update: impl Fn(usize, &mut [[T; LANES]]) + Sync) {
        let stride = self.stride();
        self.chunks_mut().for_each_parallel(|(rows, chunk)| {
            dispatch_simd(
                #[inline(always)]
                || {
                    for (row, entries) in rows.zip(chunk.chunks_exact_mut(stride)) {
                        update(row, entries.as_chunks_mut().0);
                    }
                },
            );
        });
    }

    /// Adds `summands`, which have the shape of `self`, in their order.
    #[inline(never)]
    pub fn add_all(&mut self, summands: &[Self]) {
        self.update_rows(|row, sums| {
            for summand in summands {
                sums.iter_mut().zip(summand.row(row)).for_each(|(sum, &x)| *sum += x);
            }
        });
    }

    /// Computes Σ vectors·coefficients over the pairs in `terms`. The sum replaces `self` or is added to it, according
    /// to `accumulate`.
    #[inline(never)]
    pub fn combine_products(&mut self, accumulate: Accum, terms: &[(&Self, MatRef<'_, f64>)]) {
        let terms: Vec<(&Self, Mat<T>)> =
            terms.iter().map(|&(vectors, coefficients)| (vectors, cast_matrix(coefficients))).collect();
        let column_count = self.column_count;
        let stride = self.stride();
        self.chunks_mut().for_each_parallel(|(rows, chunk)| {
            let mut output = MatMut::from_row_major_slice_mut(chunk, rows.len(), stride).subcols_mut(0, column_count);
            for (index, (vectors, coefficients)) in terms.iter().enumerate() {
                let accumulate = if index == 0 { accumulate } else { Accum::Add };
                T::multiply_matrices(output.as_mut(), accumulate, vectors.view(rows.clone()), coefficients.as_ref());
            }
        });
    }

    /// Subtracts from each vector its projection onto the orthonormal columns of `basis`.
    #[inline(never)]
    pub fn project_out(&mut self, basis: &Self) {
        if basis.column_count == 1 {
            // A matrix product with one column would leave most SIMD lanes unused.
            let coefficients = self.compute_column_sums(|row, sums| {
                let basis_entry = basis.row(row)[0];
                sums.iter_mut().zip(self.padded_row(row)).for_each(|(sum, &x)| *sum += basis_entry * x);
            });
            let coefficients: Vec<T> = coefficients.into_iter().map(T::from_f64).collect();
            self.update_rows(|row, entries| {
                let basis_entry = basis.row(row)[0];
                entries.iter_mut().zip(&coefficients).for_each(|(x, &coefficient)| *x -= basis_entry * coefficient);
            });
        } else if basis.column_count > 1 {
            let coefficients = -basis.compute_gram_matrix(self);
            self.combine_products(Accum::Add, &[(basis, coefficients.as_ref())]);
        }
    }

    /// Computes `selfᵀ·other`.
    pub fn compute_gram_matrix(&self, other: &Self) -> Mat<f64> {
        compute_gram_matrices(&[(self, other)]).remove(0)
    }

    /// Computes the inner product of each column with the same column of `other`.
    #[inline(never)]
    pub fn compute_column_dots(&self, other: &Self) -> Vec<f64> {
        self.compute_column_sums(|row, sums| {
            for ((sum, &x), &y) in sums.iter_mut().zip(self.padded_row(row)).zip(other.padded_row(row)) {
                *sum += x * y;
            }
        })
    }

    /// Computes one sum over the rows for each column. `add_row(row, sums)` adds the terms of `row` to `sums`, which
    /// has the length of a padded row.
    pub fn compute_column_sums(&self, add_row: impl Fn(usize, &mut [T]) + Sync) -> Vec<f64> {
        let sum_rows = |rows: Range<usize>| {
            let mut sums = vec![T::zero(); self.stride()];
            dispatch_simd(
                #[inline(always)]
                || {
                    for row in rows {
                        add_row(row, &mut sums);
                    }
                },
            );
            sums
        };
        let task_sums: Vec<Vec<T>> = split_into_tasks(self.row_count).map_parallel(sum_rows);
        (0..self.column_count).map(|column| task_sums.iter().map(|sums| sums[column].as_f64()).sum()).collect()
    }
}

/// Returns the number of entries in a padded row of `column_count` columns.
#[inline(always)]
fn compute_stride(column_count: usize) -> usize {
    column_count.max(1).next_multiple_of(LANES)
}

/// Splits `0..row_count` into at most `MAX_TASK_COUNT` consecutive ranges, for a parallel sum.
pub fn split_into_tasks(row_count: usize) -> impl Iterator<Item = Range<usize>> {
    let rows_per_task = row_count.div_ceil(MAX_TASK_COUNT).max(CHUNK_ROWS);
    let task_count = row_count.div_ceil(rows_per_task);
    (0..task_count).map(move |task| task * rows_per_task..row_count.min((task + 1) * rows_per_task))
}

/// Copies a small matrix, and rounds its entries to `T`.
pub fn cast_matrix<T: Real>(matrix: MatRef<'_, f64>) -> Mat<T> {
    Mat::from_fn(matrix.nrows(), matrix.ncols(), |i, j| T::from_f64(matrix[(i, j)]))
}

/// Computes `output = a·b` or `output += a·b` on one thread.
#[inline]
pub fn multiply_matrices<T: Real>(output: MatMut<'_, T>, accumulate: Accum, a: MatRef<'_, T>, b: MatRef<'_, T>) {
    T::multiply_matrices(output, accumulate, a, b);
}

/// Computes aᵀb for each pair (a, b) in `pairs`, in one pass over the rows.
#[inline(never)]
pub fn compute_gram_matrices<T: Real>(pairs: &[(&MultiVector<T>, &MultiVector<T>)]) -> Vec<Mat<f64>> {
    let sum_rows = |task_rows: Range<usize>| {
        let mut sums: Vec<Mat<T>> = pairs.iter().map(|(a, b)| Mat::zeros(a.column_count, b.column_count)).collect();
        for first_row in task_rows.clone().step_by(CHUNK_ROWS) {
            let rows = first_row..task_rows.end.min(first_row + CHUNK_ROWS);
            for ((a, b), sum) in pairs.iter().zip(&mut sums) {
                T::multiply_matrices(sum.as_mut(), Accum::Add, a.view(rows.clone()).transpose(), b.view(rows.clone()));
            }
        }
        sums
    };
    let row_count = pairs[0].0.row_count;
    let task_sums: Vec<Vec<Mat<T>>> = split_into_tasks(row_count).map_parallel(sum_rows);
    let mut totals: Vec<Mat<f64>> = pairs.iter().map(|(a, b)| Mat::zeros(a.column_count, b.column_count)).collect();
    for sums in &task_sums {
        for (total, sum) in totals.iter_mut().zip(sums) {
            faer::zip!(total, sum).for_each(|faer::unzip!(total, sum)| *total += sum.as_f64());
        }
    }
    totals
}
