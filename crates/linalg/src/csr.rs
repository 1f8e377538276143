//! Sparse matrices in compressed sparse row (CSR) format.

use std::ops::Range;

use crate::multivector::split_into_tasks;
use crate::parallel::ParallelTasks;
use crate::scalar::Real;

/// Sentinel for a missing index.
pub const NONE: u32 = u32::MAX;

/// Number of pairs of consecutive entries that [`Csr::has_poor_locality`] samples.
const LOCALITY_SAMPLE_COUNT: usize = 64;
/// Maximum difference between two column indices that count as close in memory.
const MAX_LOCAL_DISTANCE: u32 = 1 << 12;
/// Maximum number of rows for which per-row data is assumed to fit in the cache.
const MAX_CACHED_ROW_COUNT: usize = 1 << 16;

/// Converts an entry count to a row offset.
///
/// # Panics
///
/// If `entry_count` exceeds `u32::MAX`. Callers reject input that could exceed it, so a panic here is a bug.
#[inline(always)]
pub fn to_offset(entry_count: usize) -> u32 {
    u32::try_from(entry_count).expect("a sparse matrix has at most u32::MAX entries")
}

/// A sparse matrix in CSR format.
#[derive(Clone, Debug, PartialEq)]
pub struct Csr<T> {
    /// The entries of row `r` have the indices `offsets[r]..offsets[r + 1]`.
    pub offsets: Vec<u32>,
    /// Column index of each entry.
    pub columns: Vec<u32>,
    /// Value of each entry, except in a matrix from [`Self::from_pattern`], which stores fewer values. An adjacency
    /// matrix may be of that kind, so read its values through [`Self::row`] or [`Self::value`].
    pub values: Vec<T>,
}

impl<T> Default for Csr<T> {
    fn default() -> Self {
        Self::with_capacity(0, 0)
    }
}

impl<T> Csr<T> {
    /// Creates a matrix without rows, to be filled by [`Self::push`] and [`Self::end_row`].
    pub fn with_capacity(row_count: usize, entry_count: usize) -> Self {
        let mut offsets = Vec::with_capacity(row_count + 1);
        offsets.push(0);
        Self { offsets, columns: Vec::with_capacity(entry_count), values: Vec::with_capacity(entry_count) }
    }

    /// Appends an entry to the current row.
    #[inline(always)]
    pub fn push(&mut self, column: usize, value: T) {
        self.columns.push(column as u32);
        self.values.push(value);
    }

    /// Completes the current row.
    #[inline(always)]
    pub fn end_row(&mut self) {
        self.offsets.push(to_offset(self.columns.len()));
    }

    /// Appends the rows of `other`.
    pub fn append(&mut self, other: Self) {
        let base_offset = self.nonzero_count();
        self.offsets.extend(other.offsets[1..].iter().map(|&offset| to_offset(base_offset + offset as usize)));
        self.columns.extend(other.columns);
        self.values.extend(other.values);
    }

    /// The number of rows.
    #[inline(always)]
    pub fn row_count(&self) -> usize {
        self.offsets.len() - 1
    }

    /// The number of stored entries.
    pub fn nonzero_count(&self) -> usize {
        self.columns.len()
    }

    /// The indices of the entries of `row`.
    #[inline(always)]
    pub fn row_range(&self, row: usize) -> Range<usize> {
        self.offsets[row] as usize..self.offsets[row + 1] as usize
    }

    /// The column indices of `row`.
    #[inline(always)]
    pub fn neighbors(&self, row: usize) -> &[u32] {
        &self.columns[self.row_range(row)]
    }

    /// Whether the matrix is large, and most sampled pairs of consecutive entries have distant column indices. A loop
    /// over such a matrix is limited by memory latency, unless it prefetches the data of the next rows.
    pub fn has_poor_locality(&self) -> bool {
        let samples = self.columns.array_windows().step_by(self.nonzero_count() / LOCALITY_SAMPLE_COUNT + 1);
        let distant_samples = samples.filter(|[column, next]| column.abs_diff(*next) > MAX_LOCAL_DISTANCE);
        self.row_count() > MAX_CACHED_ROW_COUNT && distant_samples.count() > LOCALITY_SAMPLE_COUNT / 2
    }
}

impl<T: Real> Csr<T> {
    /// Creates a matrix whose entries are all 1. `values` has only the length of the longest row, and every row reads
    /// it from index 0, which saves two thirds of the memory.
    pub fn from_pattern(offsets: Vec<u32>, columns: Vec<u32>) -> Self {
        let max_row_length = offsets.array_windows().map(|[start, end]| end - start).max().unwrap_or(0);
        Self { offsets, columns, values: vec![T::one(); max_row_length as usize] }
    }

    /// Builds the rows in parallel. `fill_row(row, scratch, matrix)` pushes the entries of `row`. Each task calls
    /// `create_scratch` once.
    pub fn from_rows<S>(
        row_count: usize,
        create_scratch: impl Fn() -> S + Sync,
        fill_row: impl Fn(usize, &mut S, &mut Self) + Sync,
    ) -> Self {
        let build_submatrix = |rows: Range<usize>| {
            let mut submatrix = Self::with_capacity(rows.len(), 0);
            let mut scratch = create_scratch();
            for row in rows {
                fill_row(row, &mut scratch, &mut submatrix);
                submatrix.end_row();
            }
            submatrix
        };
        let submatrices: Vec<Self> = split_into_tasks(row_count).map_parallel(build_submatrix);
        let mut matrix = Self::with_capacity(row_count, submatrices.iter().map(Self::nonzero_count).sum());
        for submatrix in submatrices {
            matrix.append(submatrix);
        }
        matrix
    }

    /// Builds a matrix from `(row, column, value)` triplets, by a stable counting sort on the row index.
    pub fn from_entries(row_count: usize, entries: impl Iterator<Item = (usize, usize, T)> + Clone) -> Self {
        // After the prefix sum, `offsets[row + 1]` is the start of `row`. Inserting its entries advances it to the end.
        let mut offsets = vec![0u32; row_count + 2];
        let entry_count = entries.clone().inspect(|&(row, ..)| offsets[row + 2] += 1).count();
        let entry_count = to_offset(entry_count) as usize;
        for index in 2..row_count + 2 {
            offsets[index] += offsets[index - 1];
        }
        let mut columns = vec![0; entry_count];
        let mut values = vec![T::zero(); entry_count];
        entries.for_each(|(row, column, value)| {
            let index = offsets[row + 1] as usize;
            offsets[row + 1] += 1;
            columns[index] = column as u32;
            values[index] = value;
        });
        offsets.pop();
        Self { offsets, columns, values }
    }

    /// Whether the values are stored as in [`Self::from_pattern`].
    #[inline(always)]
    fn is_pattern(&self) -> bool {
        self.values.len() != self.columns.len()
    }

    /// The value of the entry with index `entry`.
    #[inline(always)]
    pub fn value(&self, entry: usize) -> T {
        if self.is_pattern() { T::one() } else { self.values[entry] }
    }

    /// The `(column, value)` pairs of `row`.
    #[inline(always)]
    pub fn row(&self, row: usize) -> impl ExactSizeIterator<Item = (usize, T)> + Clone + '_ {
        let columns = self.neighbors(row);
        let start = if self.is_pattern() { 0 } else { self.offsets[row] as usize };
        columns.iter().map(|&column| column as usize).zip(self.values[start..start + columns.len()].iter().copied())
    }

    /// All `(row, column, value)` triplets, in storage order.
    pub fn triplets(&self) -> impl Iterator<Item = (usize, usize, T)> + Clone + '_ {
        (0..self.row_count()).flat_map(move |row| self.row(row).map(move |(column, value)| (row, column, value)))
    }

    /// Computes the sum of all entries.
    pub fn sum(&self) -> f64 {
        if self.is_pattern() {
            self.nonzero_count() as f64
        } else {
            self.values.iter().fold(0.0, |sum, value| sum + value.as_f64())
        }
    }

    /// Computes the sum of each row.
    pub fn compute_row_sums(&self) -> Vec<f64> {
        let sum_row = |row: usize| {
            if self.is_pattern() {
                self.row_range(row).len() as f64
            } else {
                self.row(row).map(|(_, value)| value.as_f64()).sum()
            }
        };
        (0..self.row_count()).map(sum_row).collect()
    }

    /// Transposes a matrix with `column_count` columns. The rows of the result are sorted by column index.
    pub fn transpose(&self, column_count: usize) -> Self {
        Self::from_entries(column_count, self.triplets().map(|(row, column, value)| (column, row, value)))
    }

    /// Returns a matrix with the same sparsity pattern and the values `map_entry(row, column, value)`.
    pub fn map<U>(&self, map_entry: impl Fn(usize, usize, T) -> U) -> Csr<U> {
        let mut values = Vec::with_capacity(self.nonzero_count());
        self.triplets().for_each(|(row, column, value)| values.push(map_entry(row, column, value)));
        Csr { offsets: self.offsets.clone(), columns: self.columns.clone(), values }
    }

    /// Returns the index of the entry (v, u) for each entry (u, v) of a symmetric matrix with sorted rows.
    ///
    /// # Panics
    ///
    /// If the matrix is not exactly symmetric. Every proof calls this function, and relies on that check.
    pub fn compute_reverse_arc_indices(&self) -> Vec<u32> {
        // Index of the first unmatched entry of each row.
        let mut cursors = self.offsets.clone();
        let mut reverse_arcs = Vec::with_capacity(self.nonzero_count());
        self.triplets().for_each(|(u, v, value)| {
            let reverse_arc = cursors[v] as usize;
            let has_reverse_arc = self.row_range(v).contains(&reverse_arc) && self.columns[reverse_arc] as usize == u;
            assert!(has_reverse_arc && self.value(reverse_arc) == value, "the matrix is not symmetric");
            reverse_arcs.push(reverse_arc as u32);
            cursors[v] += 1;
        });
        reverse_arcs
    }
}
