//! Header detection for numeric tables: whether the first row names the columns.

use tightcut_model::error::Result;
use tightcut_model::read_options::{Header, Kind, ReadOptions};

use super::Table;
use super::cells::{is_numeric, is_text};
use super::column_inference::{is_standard_class_name, is_standard_id_name, is_year};
use super::row::{ColumnType, Row};
use crate::formats::number::{find_counter_start, parse_digits, parse_number};

/// Minimum length of an arithmetic progression in the first row that is taken as evidence of a header.
const MIN_PROGRESSION_LENGTH: usize = 5;
/// Maximum second difference within an arithmetic progression, relative to the middle term.
const PROGRESSION_TOLERANCE: f64 = 1e-9;

/// The inferred role of a table's first row.
#[derive(Clone, Copy, PartialEq)]
pub(super) enum FirstRow {
    /// It names the columns.
    Header,
    /// It is a data row.
    Data,
    /// It could be either, so the user must decide.
    Ambiguous,
}

/// Assigns the column names of a numeric `table`, from its first row or from the comment above that row.
pub(crate) fn infer_column_names(table: &mut Table<'_>, options: &ReadOptions) -> Result<()> {
    let comment_names = table.parse_comment_header().filter(|names| !would_drop_feature(table, names));
    let has_header_row = match options.header {
        Header::No => return Ok(()),
        Header::Yes => comment_names.is_none() || has_text_header(table),
        Header::Auto if has_text_header(table) => true,
        Header::Auto if comment_names.is_some() => false,
        Header::Auto if matches!(options.kind, Kind::Affinity | Kind::Distance) => has_matrix_header(table)?,
        Header::Auto => match classify_numeric_first_row(table) {
            FirstRow::Header => true,
            FirstRow::Data => false,
            FirstRow::Ambiguous => return Err(table.ambiguous_header_error("data or name the columns")),
        },
    };
    table.assign_column_names(has_header_row, comment_names)
}

/// Whether `names` would mark a column of non-integers as ids or classes. A comment that does so, such as
/// `# Iris species`, is prose and not a header.
fn would_drop_feature(table: &Table<'_>, names: &[String]) -> bool {
    names.iter().enumerate().any(|(column, name)| {
        (is_standard_id_name(name.as_bytes()) || is_standard_class_name(name))
            && table.column_cells(column).filter_map(parse_number).any(|value| value.fract() != 0.0)
    })
}

/// Whether the first row has text above numeric columns, or starts with a standard name for ids. A single text cell
/// among numbers is treated as an invalid value instead.
fn has_text_header(table: &Table<'_>) -> bool {
    let first_row = &table.sample[0];
    let is_name = |&column: &usize| {
        is_text(first_row.cell(column)) && table.column_type_below_first_row(column) == ColumnType::Numeric
    };
    let name_count = (0..first_row.cells.len()).filter(is_name).count();
    let number_count = first_row.cells.iter().filter(|cell| is_numeric(cell)).count();
    name_count > number_count.min(1) || is_standard_id_name(first_row.cell(0))
}

/// Returns the columns in which `row` has a number.
fn find_number_columns(row: &Row<'_>) -> Vec<usize> {
    (0..row.cells.len()).filter(|&column| parse_number(row.cell(column)).is_some()).collect()
}

/// Whether the first row's cell in `column` is also the first cell of a later row.
fn matches_row_name(table: &Table<'_>, column: usize) -> bool {
    table.column_cells(0).skip(1).any(|name| name == table.sample[0].cell(column))
}

/// Whether a numeric first row names the columns of a pairwise matrix. Without a header, such a matrix is square.
fn has_matrix_header(table: &Table<'_>) -> Result<bool> {
    let columns = find_number_columns(&table.sample[0]);
    let corner = table.sample[0].cell(0);
    let row_count = table.count_rows()?;
    let has_corner_cell =
        corner.is_empty() || (is_text(corner) && table.column_type_below_first_row(0) == ColumnType::Numeric);
    let shares_names_with_rows =
        is_text(corner) && row_count != columns.len() && columns.iter().any(|&column| matches_row_name(table, column));
    Ok(has_corner_cell || row_count == columns.len() + 1 || shares_names_with_rows)
}

/// Whether the first row's number in `column` is unlike those below it: it is the only one written as an integer, or it
/// is farther from their range than the length of that range.
fn is_first_cell_outlier(table: &Table<'_>, column: usize) -> bool {
    let first_cell = table.sample[0].cell(column);
    let later_cells = || table.column_cells(column).skip(1);
    let min = later_cells().filter_map(parse_number).fold(f64::MAX, f64::min);
    let max = later_cells().filter_map(parse_number).fold(f64::MIN, f64::max);
    (parse_digits(first_cell).is_some() && later_cells().all(|cell| parse_digits(cell).is_none()))
        || parse_number(first_cell).is_some_and(|value| value < min - (max - min) || value > max + (max - min))
}

/// Decides whether a first row of numbers is a header, such as pandas' default `0, 1, 2`, years or wavelengths.
fn classify_numeric_first_row(table: &Table<'_>) -> FirstRow {
    let first_row = &table.sample[0];
    let later_rows = &table.sample[1..];
    let columns = find_number_columns(first_row);
    if columns.is_empty() || later_rows.is_empty() {
        return FirstRow::Data;
    }
    let values: Vec<f64> = columns.iter().filter_map(|&column| parse_number(first_row.cell(column))).collect();
    let has_row_names = table.column_type_below_first_row(0) == ColumnType::Text;

    // An empty corner cell above an index column.
    if first_row.cell(0).is_empty()
        && (has_row_names
            || find_counter_start(first_row.cells[1..].iter().map(Vec::as_slice)).is_some()
            || find_counter_start(table.column_cells(0).skip(1)).is_some()
            || columns.iter().all(|&column| matches_row_name(table, column)))
    {
        return FirstRow::Header;
    }
    let is_progression =
        values.array_windows().all(|[a, b, c]| a != b && (a + c - 2.0 * b).abs() <= PROGRESSION_TOLERANCE * b.abs());
    let is_long_progression = is_progression && values.len() >= MIN_PROGRESSION_LENGTH;

    // The default column names of pandas.
    if values.len() > 1 && find_counter_start(first_row.cells.iter().map(Vec::as_slice)) == Some(0) {
        let has_no_integer = |row: &Row<'_>| row.cells.iter().all(|cell| parse_digits(cell).is_none());
        let is_above_floats = later_rows.len() > 2 && later_rows.iter().all(has_no_integer);
        return if is_long_progression || is_above_floats { FirstRow::Header } else { FirstRow::Ambiguous };
    }
    let are_all_outliers = columns.iter().all(|&column| is_first_cell_outlier(table, column));
    // A single number is weak evidence, so a column of row names counts as one more.
    let evidence_count = values.len() + usize::from(has_row_names);

    // Years.
    let has_only_years = |row: &Row<'_>| columns.iter().all(|&column| is_year(row.cell(column)));
    if evidence_count > 1
        && has_only_years(first_row)
        && ((is_progression && values.len() > 2) || !later_rows.iter().any(has_only_years))
    {
        return if is_long_progression || are_all_outliers { FirstRow::Header } else { FirstRow::Ambiguous };
    }

    // Any other monotonic axis, such as wavelengths.
    let is_monotonic = values.is_sorted_by(|a, b| a < b) || values.is_sorted_by(|a, b| a > b);
    if evidence_count > 2 && is_monotonic && are_all_outliers && later_rows.len() > 2 {
        return if is_long_progression { FirstRow::Header } else { FirstRow::Ambiguous };
    }
    FirstRow::Data
}
