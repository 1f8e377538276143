//! Detection of title rows above a table.
//!
//! The second half of the sampled rows determines the table's shape: its number of columns, and which are numeric. A
//! leading row is a title only if there is evidence that it is not data: a header follows it, its cells do not match
//! the column types, or it has no number and a blank line separates it from the table. Any other row is data, and is
//! later rejected with its line number if it lacks a cell.

use super::cells::{is_numeric, is_text};
use super::column_inference::find_endpoint_columns;
use super::dialect::find_mode;
use super::row::{ColumnType, Row, infer_column_type};
use crate::formats::source::Source;
use crate::formats::text::split_lines;

/// Returns the number of leading `rows` that are titles. `is_delimited` is false for a whitespace-separated table.
pub(super) fn count_title_rows(source: &Source, rows: &[Row<'_>], is_delimited: bool) -> usize {
    let body = &rows[rows.len() / 2..];
    let column_count = find_mode(body.iter().map(Row::trimmed_length)).value;
    let is_numeric_column =
        (0..column_count).map(|column| infer_column_type(body, column) == ColumnType::Numeric).collect();
    TitleDetector { source, rows, is_delimited, column_count, is_numeric_column }.count_title_rows()
}

/// The sampled rows, and the table shape that they are compared with.
struct TitleDetector<'a> {
    /// The file.
    source: &'a Source,
    /// The sampled rows, including any titles.
    rows: &'a [Row<'a>],
    /// Whether cells are separated by a delimiter, as opposed to whitespace.
    is_delimited: bool,
    /// The most frequent row length, without trailing empty cells.
    column_count: usize,
    /// For each column, whether it is numeric.
    is_numeric_column: Vec<bool>,
}

fn has_number(row: &Row<'_>) -> bool {
    row.non_empty_cells().any(|(_, cell)| is_numeric(cell))
}

impl TitleDetector<'_> {
    fn count_title_rows(&self) -> usize {
        let starts_table = |&index: &usize| self.has_full_width(&self.rows[index]) && !self.is_detached(index);
        let Some(start) = (0..self.rows.len()).find(starts_table) else { return 0 };
        if self.is_header(&self.rows[start]) {
            return start;
        }
        let is_title = |&index: &usize| {
            let row = &self.rows[index];
            !self.matches_column_types(row)
                || (!has_number(row) && (index..start).any(|later| self.ends_section(later)))
        };
        (0..start).take_while(is_title).count()
    }

    /// Whether at least half of the non-empty cells of `row` are in a column whose type allows them.
    fn matches_column_types(&self, row: &Row<'_>) -> bool {
        let matching_cells = row.non_empty_cells().filter(|&(column, cell)| {
            self.is_numeric_column.get(column).is_some_and(|&is_numeric| !is_numeric || !is_text(cell))
        });
        2 * matching_cells.count() >= row.non_empty_cells().count()
    }

    /// Whether `row` is as wide as the table. A header may leave one column unnamed.
    fn has_full_width(&self, row: &Row<'_>) -> bool {
        let length = row.trimmed_length();
        let is_short_header = length + 1 == self.column_count && length > 1 && !has_number(row);
        length == self.column_count || (self.is_delimited && length > self.column_count) || is_short_header
    }

    /// Whether `row` has full width, and either has text above most numeric columns or names the endpoints of an edge.
    fn is_header(&self, row: &Row<'_>) -> bool {
        let numeric_columns = || (0..self.column_count).filter(|&column| self.is_numeric_column[column]);
        let name_count = numeric_columns().filter(|&column| is_text(row.cell(column))).count();
        self.has_full_width(row)
            && (2 * name_count > numeric_columns().count() || find_endpoint_columns(&row.cells).is_some())
    }

    /// Whether there is at least one line between the row at `index` and the next row.
    fn has_gap_below(&self, index: usize) -> bool {
        let Some([row, next_row]) = self.rows.get(index..index + 2) else { return false };
        let text = &self.source.bytes[self.source.offset(row.location)..self.source.offset(next_row.location)];
        split_lines(text).count() > 1
    }

    /// Whether a gap follows the row at `index`, but not the next row. In a double-spaced file, no row ends a section.
    fn ends_section(&self, index: usize) -> bool {
        self.has_gap_below(index) && !self.has_gap_below(index + 1) && index + 2 < self.rows.len()
    }

    /// Whether the row at `index` is separate from the table below it. If that table has a header, it is enough for the
    /// row to be short or to end a section. Otherwise it must be both, and must not be a header itself.
    fn is_detached(&self, index: usize) -> bool {
        let row = &self.rows[index];
        let is_short = row.trimmed_length() < self.column_count;
        let next_full_row = self.rows[index + 1..].iter().find(|row| row.trimmed_length() >= self.column_count);
        if next_full_row.is_some_and(|row| self.is_header(row)) {
            is_short || self.ends_section(index)
        } else {
            is_short && self.ends_section(index) && !self.is_header(row)
        }
    }
}
