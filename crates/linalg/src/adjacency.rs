//! Graph operations on an adjacency matrix: prefetching, breadth-first order, induced subgraphs and external degrees.

use prefetch_index::prefetch_index;

use crate::csr::{Csr, NONE};
use crate::parallel::ParallelTasks;
use crate::scalar::Real;
use crate::slices::allocate_zeros;

/// Minimum number of entries for which external degrees are computed in parallel.
const MIN_PARALLEL_ENTRY_COUNT: usize = 4_000_000;
/// Number of rows in each task of that computation.
const ROWS_PER_TASK: usize = 1 << 14;
/// Number of rows by which that computation prefetches ahead.
const PREFETCH_DISTANCE: usize = 6;
/// Number of entries between two prefetches within a row: one cache line of `f64` values.
const PREFETCH_STEP: usize = 8;
/// Maximum number of prefetch steps for one row.
const MAX_PREFETCH_STEP_COUNT: usize = 12;

impl<T> Csr<T> {
    /// Prefetches `data[v]` for each neighbor v of `row`. Does nothing if `row` is out of range.
    #[inline(always)]
    pub fn prefetch_neighbors<U>(&self, row: usize, data: &[U]) {
        if row < self.row_count() {
            self.neighbors(row).iter().for_each(|&neighbor| prefetch_index(data, neighbor as usize));
        }
    }

    /// Prefetches the first column indices and values of `row`.
    #[inline(always)]
    pub fn prefetch_row(&self, row: usize) {
        let entries = self.row_range(row);
        let padded_end = entries.end + (PREFETCH_STEP - 1);
        for entry in (entries.start..padded_end).step_by(PREFETCH_STEP).take(MAX_PREFETCH_STEP_COUNT) {
            prefetch_index(&self.columns, entry);
            prefetch_index(&self.values, entry.min(self.values.len()));
        }
    }

    /// Returns all rows in breadth-first order, one connected component after another.
    pub fn compute_bfs_order(&self) -> Vec<u32> {
        let mut order = Vec::with_capacity(self.row_count());
        let mut is_visited = vec![false; self.row_count()];
        let mut queue_head = 0;
        for root in 0..self.row_count() {
            if is_visited[root] {
                continue;
            }
            is_visited[root] = true;
            order.push(root as u32);
            while let Some(&u) = order.get(queue_head) {
                queue_head += 1;
                for &v in self.neighbors(u as usize) {
                    if !is_visited[v as usize] {
                        is_visited[v as usize] = true;
                        order.push(v);
                    }
                }
            }
        }
        order
    }
}

impl<T: Real> Csr<T> {
    /// Returns the principal submatrix on `rows`. Its row i is row `rows[i]` of `self`.
    pub fn induce_submatrix(&self, rows: &[u32]) -> Self {
        self.induce_submatrix_with(rows, &mut vec![NONE; self.row_count()])
    }

    /// Like [`Self::induce_submatrix`], in time proportional to the entries of `rows`. The scratch buffer
    /// `local_indices` must contain [`NONE`] for each row of `self`, and is restored before returning.
    pub fn induce_submatrix_with(&self, rows: &[u32], local_indices: &mut [u32]) -> Self {
        for (local_index, &row) in rows.iter().enumerate() {
            local_indices[row as usize] = local_index as u32;
        }
        let max_entry_count = rows.iter().map(|&row| self.row_range(row as usize).len()).sum();
        let mut submatrix = Self::with_capacity(rows.len(), max_entry_count);
        for &row in rows {
            for (column, value) in self.row(row as usize) {
                if local_indices[column] != NONE {
                    submatrix.push(local_indices[column] as usize, value);
                }
            }
            submatrix.end_row();
        }
        for &row in rows {
            local_indices[row as usize] = NONE;
        }
        submatrix
    }
}

impl Csr<f64> {
    /// Returns [`Self::compute_external_degree`] for each row for which `may_be_boundary` holds, and 0 for the others.
    pub fn compute_external_degrees(&self, labels: &[u32], may_be_boundary: impl Fn(usize) -> bool + Sync) -> Vec<f64> {
        let mut external_degrees = allocate_zeros::<f64>(self.row_count());
        let should_prefetch = self.has_poor_locality();
        let fill_chunk = |first_row: usize, chunk: &mut [f64]| {
            for (row, external_degree) in (first_row..).zip(chunk).filter(|(row, _)| may_be_boundary(*row)) {
                if should_prefetch {
                    self.prefetch_neighbors(row + PREFETCH_DISTANCE, labels);
                }
                *external_degree = self.compute_external_degree(row, labels);
            }
        };
        if self.nonzero_count() < MIN_PARALLEL_ENTRY_COUNT {
            fill_chunk(0, &mut external_degrees);
        } else {
            let chunks = external_degrees.chunks_mut(ROWS_PER_TASK).enumerate();
            chunks.for_each_parallel(|(task, chunk)| fill_chunk(task * ROWS_PER_TASK, chunk));
        }
        external_degrees
    }

    /// Returns the total weight of the edges from `row` to vertices with a different label.
    #[inline(always)]
    pub fn compute_external_degree(&self, row: usize, labels: &[u32]) -> f64 {
        let label = labels[row];
        // Branch-free, because this is a hot loop and the comparison is hard to predict.
        self.row(row).fold(0.0, |sum, (neighbor, weight)| sum + weight * f64::from(u8::from(labels[neighbor] != label)))
    }
}
