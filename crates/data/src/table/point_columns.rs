//! Inference of the role of each column in a numeric table: id, ground truth, feature or text.

use tightcut_model::error::Result;
use tightcut_model::message;
use tightcut_model::message::Parameter;
use tightcut_model::read_options::ReadOptions;

use super::Table;
use super::cells::is_text;
use super::column_inference::{
    ID_NAMES, holds_ids, is_class_column, is_standard_id_name, is_time_related_name, is_year, looks_like_timestamp,
    normalize_name,
};
use super::row::ColumnType;
use crate::formats::number::parse_number;

/// Maximum absolute value of the integers in a column `y` that is treated as class codes.
const MAX_CLASS_CODE: f64 = 20.0;

/// The column indices of a numeric table, by role.
pub(crate) struct PointColumns {
    /// The column that names the rows.
    pub id: Option<usize>,
    /// The column of ground-truth classes.
    pub truth: Option<usize>,
    /// The columns of the matrix.
    pub features: Vec<usize>,
    /// The non-blank columns that are not used. It is empty if the user selected the features.
    pub skipped: Vec<usize>,
    /// The columns whose text is kept to describe the rows.
    pub texts: Vec<usize>,
}

impl PointColumns {
    /// Resolves the columns that `options` selects, and infers the others. `is_pairwise` tells whether the table is an
    /// affinity or distance matrix, as opposed to points.
    pub fn infer(table: &Table<'_>, options: &ReadOptions, is_pairwise: bool) -> Result<Self> {
        let truth = table.select_columns(options.truth_column.as_slice())?.first().copied();
        let mut features = table.select_columns(&options.columns)?;
        let id_candidates =
            if is_pairwise { Vec::from_iter(find_row_name_column(table)?) } else { find_id_columns(table)? };
        // A column with repeated ids names the rows only if it is unnamed or has a standard name for ids.
        let can_name_rows = |&column: &usize| {
            let name = table.column_name(column).as_bytes();
            let is_unassigned = Some(column) != truth && !features.contains(&column);
            let allows_duplicates = is_pairwise || normalize_name(name).is_empty() || is_standard_id_name(name);
            is_unassigned && (allows_duplicates || table.is_distinct(column))
        };
        let selected_id = table.select_columns(options.id_column.as_slice())?.first().copied();
        let id = selected_id.or_else(|| id_candidates.iter().copied().find(can_name_rows));

        let mut skipped = Vec::new();
        if features.is_empty() {
            for column in table.find_non_blank_columns() {
                if Some(column) == id || Some(column) == truth {
                    continue;
                }
                let is_metadata = !is_pairwise && (id_candidates.contains(&column) || is_annotation(table, column));
                if table.column_type(column) == ColumnType::Numeric && !is_metadata {
                    features.push(column);
                } else {
                    skipped.push(column);
                }
            }
        }
        if let Some(&column) = skipped.iter().find(|&&column| table.column_cells(column).all(is_vector)) {
            return Err(table.source.file_error(format!(
                "column {} holds a list of numbers in each cell; \
                 put each number in its own column, or save the table as Parquet or JSON Lines",
                table.describe_column(column)
            )));
        }
        if features.is_empty() {
            return Err(table.source.file_error(message!(
                "no column contains features; for an edge list, pass {}",
                Parameter::Kind.with_value("graph")
            )));
        }
        let texts = if options.keep_table { find_text_columns(table, id, truth) } else { Vec::new() };
        Ok(Self { id, truth, features, skipped, texts })
    }
}

/// Returns the columns of a point table that contain ids, with the best candidate for naming the rows first. A column
/// may be listed more than once.
fn find_id_columns(table: &Table<'_>) -> Result<Vec<usize>> {
    let all_columns = || 0..table.column_count;
    let mut columns = Vec::from_iter(table.find_column(&["id"]));
    // pandas leaves the columns of its index unnamed.
    let leading_unnamed_columns =
        (0..table.column_names.len()).take_while(|&column| table.column_name(column).is_empty());
    columns.extend(leading_unnamed_columns.filter(|&column| table.column_type(column) != ColumnType::Empty));
    columns.extend(table.find_column(&ID_NAMES));
    columns.extend(all_columns().filter(|&column| is_standard_id_name(table.column_name(column).as_bytes())));
    // Consecutive integers in the first column may also be the x coordinate.
    let could_be_coordinate =
        table.column_count <= 2 || table.column_name(0) == "x" || table.find_column(&["y"]).is_some();
    let has_row_index_column = !could_be_coordinate && table.has_row_index_column()?;
    if has_row_index_column || (table.column_type(0) == ColumnType::Text && table.is_distinct(0)) {
        columns.push(0);
    }
    columns.extend(all_columns().filter(|&column| holds_ids(table.column_name(column), &parse_sample(table, column))));
    Ok(columns)
}

/// Returns the column of a pairwise matrix that names its rows.
fn find_row_name_column(table: &Table<'_>) -> Result<Option<usize>> {
    if let Some(column) = (0..table.column_count).find(|&column| table.column_type(column) == ColumnType::Text) {
        return Ok(Some(column));
    }
    let Some((corner, other_names)) = table.column_names.split_first() else { return Ok(None) };
    let are_names_numeric = other_names.iter().all(|name| parse_number(name.as_bytes()).is_some());
    let has_corner_cell = corner.is_empty()
        || table.find_column(&ID_NAMES) == Some(0)
        || (are_names_numeric && is_text(corner.as_bytes()));
    Ok((has_corner_cell || table.count_rows()? + 1 == table.column_count).then_some(0))
}

/// Returns the text columns other than `truth`. The `id` column is included only if it contains spaces, because a
/// column of sentences can both name the rows and describe them.
fn find_text_columns(table: &Table<'_>, id: Option<usize>, truth: Option<usize>) -> Vec<usize> {
    (0..table.column_count)
        .filter(|&column| Some(column) != truth && table.column_type(column) == ColumnType::Text)
        .filter(|&column| Some(column) != id || table.column_cells(column).any(|cell| cell.contains(&b' ')))
        .collect()
}

/// Returns the numbers among the sampled cells of `column`.
fn parse_sample(table: &Table<'_>, column: usize) -> Vec<f64> {
    table.column_cells(column).filter_map(parse_number).collect()
}

/// Whether a numeric `column` contains each row's class or timestamp.
fn is_annotation(table: &Table<'_>, column: usize) -> bool {
    let name = table.column_name(column);
    let values = parse_sample(table, column);
    // A column `y` of repeated small integers is the class, unless a column `x` or `z` makes it a coordinate.
    let is_response = name == "y" && table.column_count > 2 && table.find_column(&["x", "z"]).is_none();
    let are_class_codes = values.iter().all(|value| value.fract() == 0.0 && value.abs() <= MAX_CLASS_CODE);
    let is_timestamp = |cell: &[u8]| looks_like_timestamp(cell) && !is_year(cell);
    is_class_column(name, &values)
        || (is_response && are_class_codes && !table.is_distinct(column))
        || (is_time_related_name(name) && table.column_cells(column).all(is_timestamp))
}

/// Whether `cell` is a bracketed list of numbers, which is how pandas saves a column of vectors.
fn is_vector(cell: &[u8]) -> bool {
    let contents = [b"[]", b"()", b"{}"].iter().find_map(|[open, close]| cell.strip_circumfix(&[*open], &[*close]));
    let entries = contents.unwrap_or_default().split(|&byte| byte == b',' || byte.is_ascii_whitespace());
    entries.filter(|entry| parse_number(entry).is_some()).count() > 1
}
