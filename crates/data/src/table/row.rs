//! A sampled row of a table, and the type of a column across sampled rows.

use super::cells::{is_missing, is_numeric};

/// A sampled row.
pub(crate) struct Row<'a> {
    /// A subslice of the file that starts at this row.
    pub location: &'a [u8],
    /// The cells, without quotes and surrounding whitespace.
    pub cells: Vec<Vec<u8>>,
}

impl Row<'_> {
    /// The cell in `column`, which is empty if the row is too short.
    pub fn cell(&self, column: usize) -> &[u8] {
        self.cells.get(column).map_or(&[], Vec::as_slice)
    }

    /// The number of cells, not counting trailing empty ones.
    pub fn trimmed_length(&self) -> usize {
        self.cells.iter().rposition(|cell| !cell.is_empty()).map_or(0, |last| last + 1)
    }

    /// Iterates over the non-empty cells, with their column indices.
    pub fn non_empty_cells(&self) -> impl Iterator<Item = (usize, &[u8])> {
        self.cells.iter().map(Vec::as_slice).enumerate().filter(|(_, cell)| !cell.is_empty())
    }

    /// Converts the cells to strings, replacing invalid UTF-8.
    pub fn to_strings(&self) -> Vec<String> {
        self.cells.iter().map(|cell| String::from_utf8_lossy(cell).into_owned()).collect()
    }
}

/// The inferred type of a column.
#[derive(Clone, Copy, PartialEq)]
pub(crate) enum ColumnType {
    /// All cells are empty.
    Empty,
    /// At least half of the cells that are not missing are numbers.
    Numeric,
    /// Any other column.
    Text,
}

/// Infers the type of `column` from its cells in `rows`.
pub(super) fn infer_column_type(rows: &[Row<'_>], column: usize) -> ColumnType {
    let cells = || rows.iter().map(|row| row.cell(column));
    if cells().all(<[u8]>::is_empty) {
        return ColumnType::Empty;
    }
    let numeric_count = cells().filter(|cell| is_numeric(cell)).count();
    let present_count = cells().filter(|cell| !is_missing(cell)).count();
    if 2 * numeric_count >= present_count { ColumnType::Numeric } else { ColumnType::Text }
}
