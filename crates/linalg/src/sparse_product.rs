//! Products of a sparse matrix, or of its transpose, with a multivector (SpMM).
//!
//! Each output row is computed in tiles of 32, 16 or 8 columns, whose accumulators stay in SIMD registers.

use prefetch_index::prefetch_index;

use crate::csr::Csr;
use crate::multivector::{CACHE_LINE_BYTES, MultiVector};
use crate::parallel::ParallelTasks;
use crate::scalar::{Real, dispatch_simd};

/// Maximum size of an input that is assumed to fit in the cache, in bytes. Larger inputs may be prefetched.
const MAX_CACHED_INPUT_BYTES: usize = 16 << 20;
/// Number of matrix rows by which the product prefetches ahead.
const PREFETCH_DISTANCE: usize = 3;
/// Maximum number of tasks in a transposed product. Each task accumulates into a private copy of the output.
const MAX_TRANSPOSED_TASK_COUNT: usize = 16;
/// Minimum number of matrix entries in such a task for each output row, to amortize that copy.
const MIN_TASK_ENTRIES_PER_OUTPUT_ROW: usize = 32;
/// Additional number of matrix entries in such a task, to amortize its scheduling.
const MIN_TASK_ENTRY_COUNT: usize = 4096;

impl<T: Real> Csr<T> {
    /// Computes `self·input`, and calls `write_tile(row, first column, product tile, output tile)` for each tile of
    /// each row. Callers fuse their elementwise work into `write_tile`.
    pub(crate) fn multiply_with(
        &self,
        input: &MultiVector<T>,
        output: &mut MultiVector<T>,
        write_tile: impl Fn(usize, usize, &[T], &mut [T]) + Sync,
    ) {
        let data = input.data();
        let stride = input.stride();
        debug_assert_eq!((output.row_count(), output.stride()), (self.row_count(), stride));
        let should_prefetch = size_of_val(data) > MAX_CACHED_INPUT_BYTES && self.has_poor_locality();
        output.chunks_mut().for_each_parallel(|(rows, chunk)| {
            dispatch_simd(
                #[inline(always)]
                || {
                    for (row, output_row) in rows.zip(chunk.chunks_exact_mut(stride)) {
                        if should_prefetch && row + PREFETCH_DISTANCE < self.row_count() {
                            self.prefetch_input_rows(row + PREFETCH_DISTANCE, data, stride);
                        }
                        let mut column = 0;
                        while column + 32 <= stride {
                            let product = self.gather_tile::<32>(row, data, stride, column);
                            write_tile(row, column, &product, &mut output_row[column..column + 32]);
                            column += 32;
                        }
                        if column + 16 <= stride {
                            let product = self.gather_tile::<16>(row, data, stride, column);
                            write_tile(row, column, &product, &mut output_row[column..column + 16]);
                            column += 16;
                        }
                        if column < stride {
                            let product = self.gather_tile::<8>(row, data, stride, column);
                            write_tile(row, column, &product, &mut output_row[column..column + 8]);
                        }
                    }
                },
            );
        });
    }

    /// Computes `output += self·input`.
    #[inline(never)]
    pub fn multiply_add(&self, input: &MultiVector<T>, output: &mut MultiVector<T>) {
        self.multiply_with(input, output, |_, _, product, sums| {
            sums.iter_mut().zip(product).for_each(|(sum, &x)| *sum += x);
        });
    }

    /// Computes `output += selfᵀ·input`. `output` should have few rows, because each task allocates a copy of it.
    #[inline(never)]
    pub fn transposed_multiply_add(&self, input: &MultiVector<T>, output: &mut MultiVector<T>) {
        let stride = input.stride();
        let row_count = self.row_count();
        let entries_per_task = MIN_TASK_ENTRIES_PER_OUTPUT_ROW * output.row_count() + MIN_TASK_ENTRY_COUNT;
        let max_task_count = (self.nonzero_count() / entries_per_task).clamp(1, MAX_TRANSPOSED_TASK_COUNT);
        let rows_per_task = row_count.div_ceil(max_task_count);
        let run_task = |task: usize| {
            let mut sums = MultiVector::<T>::zeros(output.row_count(), output.column_count());
            let data = sums.data_mut();
            dispatch_simd(
                #[inline(always)]
                || {
                    for row in task * rows_per_task..row_count.min((task + 1) * rows_per_task) {
                        let (tiles, remainder) = input.padded_row(row).as_chunks::<16>();
                        for (tile_index, tile) in tiles.iter().enumerate() {
                            self.scatter_tile(row, *tile, data, stride, 16 * tile_index);
                        }
                        if let Some(tile) = remainder.first_chunk::<8>() {
                            self.scatter_tile(row, *tile, data, stride, stride - 8);
                        }
                    }
                },
            );
            sums
        };
        let task_sums: Vec<_> = (0..row_count.div_ceil(rows_per_task)).map_parallel(run_task);
        output.add_all(&task_sums);
    }

    /// Prefetches each cache line of the rows of the row-major matrix `data` that the product with `row` reads.
    #[inline(always)]
    fn prefetch_input_rows(&self, row: usize, data: &[T], stride: usize) {
        for &neighbor in self.neighbors(row) {
            let columns = (0..stride).step_by(CACHE_LINE_BYTES / size_of::<T>()).chain([stride - 1]);
            columns.for_each(|column| prefetch_index(data, neighbor as usize * stride + column));
        }
    }

    /// Multiplies `row` by `WIDTH` columns of the row-major matrix `data`, starting at `first_column`.
    #[inline(always)]
    pub(crate) fn gather_tile<const WIDTH: usize>(
        &self,
        row: usize,
        data: &[T],
        stride: usize,
        first_column: usize,
    ) -> [T; WIDTH] {
        let mut sums = [T::zero(); WIDTH];
        for (neighbor, value) in self.row(row) {
            let start = neighbor * stride + first_column;
            let tile = &data[start..start + WIDTH];
            for lane in 0..WIDTH {
                sums[lane] += value * tile[lane];
            }
        }
        sums
    }

    /// Adds the outer product of `row` and `tile` to `WIDTH` columns of the row-major matrix `data`, starting at
    /// `first_column`.
    #[inline(always)]
    fn scatter_tile<const WIDTH: usize>(
        &self,
        row: usize,
        tile: [T; WIDTH],
        data: &mut [T],
        stride: usize,
        first_column: usize,
    ) {
        for (neighbor, value) in self.row(row) {
            let sums = &mut data[neighbor * stride + first_column..][..WIDTH];
            for lane in 0..WIDTH {
                sums[lane] += value * tile[lane];
            }
        }
    }
}
