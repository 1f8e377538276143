//! The sparsity pattern of a sparse point set, in CSR format.

use std::ops::Range;

use tightcut_linalg::Csr;
use tightcut_linalg::csr::to_offset;
use tightcut_model::ensure;
use tightcut_model::error::Result;
use tightcut_model::graph::{MAX_EDGES, MAX_VERTICES};

/// Maximum amount by which the row count or the column count may exceed the entry count.
const MAX_EXCESS_LENGTH: usize = 20_000_000;

/// The positions of the stored entries of a sparse matrix.
#[derive(Clone, Debug)]
pub(super) struct SparsityPattern {
    /// The index of each row's first entry, followed by the entry count.
    offsets: Vec<u32>,
    /// The column of each entry. Columns ascend within each row.
    pub columns: Vec<u32>,
}

impl SparsityPattern {
    /// Returns the pattern of `entries`, which are `(row, column, value)` in any order, and their values in CSR order.
    /// Duplicate entries are summed.
    pub fn from_entries(
        row_count: usize,
        column_count: usize,
        entries: impl Iterator<Item = (usize, usize, f64)> + Clone,
    ) -> Result<(Self, Vec<f64>)> {
        let min_entry_count = entries.size_hint().0;
        ensure!(
            min_entry_count <= MAX_EDGES,
            "invalid entries: expected at most {MAX_EDGES}, but there are {min_entry_count} or more"
        );
        let mut entry_count = 0;
        let mut is_in_bounds = true;
        // Internal iteration is faster than a `for` loop on the nested iterators that callers pass.
        entries.clone().for_each(|(row, column, _)| {
            entry_count += 1;
            is_in_bounds &= (row < row_count) & (column < column_count);
        });
        ensure!(is_in_bounds, "invalid entries: expected indices inside the {row_count} × {column_count} matrix");
        ensure!(
            entry_count <= MAX_EDGES
                && row_count.max(column_count) <= MAX_VERTICES.min(entry_count + MAX_EXCESS_LENGTH),
            "a {row_count} × {column_count} matrix with {entry_count} entries is above the limits: expected at most \
             {MAX_EDGES} entries, and at most {MAX_EXCESS_LENGTH} more rows or columns than entries"
        );

        let unsorted = Csr::from_entries(row_count, entries);
        let mut merged = Csr::with_capacity(row_count, entry_count);
        let mut row_entries = Vec::new();
        for row in 0..row_count {
            row_entries.clear();
            row_entries.extend(unsorted.row(row));
            row_entries.sort_by_key(|&(column, _)| column);
            for duplicates in row_entries.chunk_by(|(column, _), (next_column, _)| column == next_column) {
                let (column, _) = duplicates[0];
                merged.push(column, duplicates.iter().map(|&(_, value)| value).sum());
            }
            merged.end_row();
        }
        Ok((Self { offsets: merged.offsets, columns: merged.columns }, merged.values))
    }

    pub fn row_count(&self) -> usize {
        self.offsets.len() - 1
    }

    /// The indices of the entries of `row`.
    #[inline(always)]
    pub fn row_range(&self, row: usize) -> Range<usize> {
        self.offsets[row] as usize..self.offsets[row + 1] as usize
    }

    /// Returns the index of the entry at (`row`, `column`), if it is stored.
    pub fn find_entry(&self, row: usize, column: usize) -> Option<usize> {
        let range = self.row_range(row);
        let offset = self.columns[range.clone()].binary_search(&(column as u32)).ok()?;
        Some(range.start + offset)
    }

    /// Returns the pattern of `rows`, in the given order.
    pub fn select_rows(&self, rows: &[u32]) -> Self {
        let mut selection = Self { offsets: vec![0], columns: Vec::new() };
        for &row in rows {
            selection.columns.extend(&self.columns[self.row_range(row as usize)]);
            selection.offsets.push(to_offset(selection.columns.len()));
        }
        selection
    }
}
