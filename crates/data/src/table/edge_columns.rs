//! Header detection for edge lists, and inference of their endpoint and weight columns.

use tightcut_model::error::{Error, Result};
use tightcut_model::message;
use tightcut_model::message::Parameter;
use tightcut_model::read_options::{Header, ReadOptions};

use super::Table;
use super::cells::{is_numeric, is_text};
use super::column_inference::{
    EndpointTypes, WEIGHT_NAMES, find_endpoint_columns, has_id_marker, infer_endpoint_types, is_time_related_name,
    is_timestamp_name, looks_like_timestamp, normalize_name,
};
use super::dictionary_column::DictionaryColumn;
use super::header::FirstRow;
use super::row::ColumnType;
use crate::formats::number::{parse_digits, parse_unsigned};

/// Normalized names of a first column that identifies the edges, and is not an endpoint.
const EDGE_INDEX_NAMES: [&str; 5] = ["", "unnamed0", "index", "id", "edgeid"];

/// Where the edge weights come from.
pub(crate) enum WeightSource {
    /// Every weight is 1.
    Unit,
    /// The numeric column with this index.
    Column(usize),
    /// An entry of each row's attribute dictionary.
    Dictionary(DictionaryColumn),
}

impl WeightSource {
    fn from_column(table: &Table<'_>, column: usize) -> Self {
        DictionaryColumn::detect(table, column).map_or(Self::Column(column), Self::Dictionary)
    }
}

/// The columns of an edge list, by role.
pub(crate) struct EdgeColumns {
    /// The columns of the source and the target.
    pub endpoints: [usize; 2],
    /// Where the weights come from.
    pub weight: WeightSource,
    /// The non-blank columns that are not used. It is empty if the user selected the columns.
    pub skipped: Vec<usize>,
    /// The error to report if a column may or may not contain weights. It is deferred, so that errors in the ids are
    /// reported first.
    pub ambiguous_weight_error: Option<Error>,
}

impl EdgeColumns {
    /// Assigns the column names of `table`. Then resolves the columns that `options` selects, or else infers them.
    pub fn new(table: &mut Table<'_>, options: &ReadOptions) -> Result<Self> {
        infer_column_names(table, options)?;
        let (endpoints, weight) = match table.select_columns(&options.columns)?[..] {
            [] => return Self::infer(table),
            [source, target] => ([source, target], WeightSource::Unit),
            [source, target, weight] => ([source, target], WeightSource::from_column(table, weight)),
            _ => {
                return Err(table.source.file_error(message!(
                    "for an edge list, {} takes the source, the target and optionally the weight",
                    Parameter::Columns
                )));
            }
        };
        Ok(Self { endpoints, weight, skipped: Vec::new(), ambiguous_weight_error: None })
    }

    fn infer(table: &Table<'_>) -> Result<Self> {
        let named_weight_column = find_named_weight_column(table);
        let index_column = table.find_column(&EDGE_INDEX_NAMES).filter(|&column| column == 0);
        let mut unassigned = table.find_non_blank_columns();
        let endpoints = find_endpoint_columns(&table.column_names).unwrap_or_else(|| {
            let could_be_endpoint = |&column: &usize| {
                Some(column) != named_weight_column && !is_time_related_name(table.column_name(column))
            };
            match unassigned.iter().copied().filter(could_be_endpoint).collect::<Vec<_>>()[..] {
                [_, source, target, ..] if index_column.is_some() => [source, target],
                [source, target, ..] => [source, target],
                _ => [0, 1],
            }
        });
        unassigned.retain(|column| !endpoints.contains(column));
        if !unassigned.is_empty() {
            reject_timestamp_source(table, endpoints)?;
        }
        reject_row_index_column(table)?;

        let dictionary_column =
            unassigned.iter().copied().find(|&column| DictionaryColumn::detect(table, column).is_some());
        if let Some(column) = dictionary_column
            && column > 2
            && table.has_dictionaries()
            && table.column_names.is_empty()
        {
            let reason =
                format!("{column} tokens precede the dictionary; if ids contain spaces, separate them by commas");
            return Err(table.source.line_error(table.sample[0].location, reason));
        }

        let mut weight_column = named_weight_column.filter(|column| unassigned.contains(column)).or(dictionary_column);
        let mut ambiguous_weight_error = None;
        let is_candidate = |&column: &usize| Some(column) != index_column && could_be_weight_column(table, column);
        if weight_column.is_none()
            && let Some(column) = unassigned.iter().copied().find(is_candidate)
        {
            let create_error = |reason: &str| Some(create_ambiguous_weight_error(table, endpoints, column, reason));
            if has_text_name(table, column) {
                ambiguous_weight_error = create_error("is ambiguous: it could contain weights");
            } else if is_timestamp_column(table, column) {
                ambiguous_weight_error = create_error("looks like timestamps, not weights");
            } else {
                weight_column = Some(column);
            }
        }
        unassigned.retain(|&column| Some(column) != weight_column);
        Ok(Self {
            endpoints,
            weight: weight_column.map_or(WeightSource::Unit, |column| WeightSource::from_column(table, column)),
            skipped: unassigned,
            ambiguous_weight_error,
        })
    }
}

/// Whether `column` has a name that is neither empty nor a number.
fn has_text_name(table: &Table<'_>, column: usize) -> bool {
    let name = table.column_name(column);
    !name.is_empty() && !is_numeric(name.as_bytes())
}

/// Whether `column` contains timestamps, judging by its name and its sampled cells.
fn is_timestamp_column(table: &Table<'_>, column: usize) -> bool {
    let name = table.column_name(column);
    let name_allows_timestamps = is_time_related_name(name) || !is_text(name.as_bytes());
    is_timestamp_name(name) || (name_allows_timestamps && table.column_cells(column).all(looks_like_timestamp))
}

/// Returns the column whose name denotes an edge weight.
fn find_named_weight_column(table: &Table<'_>) -> Option<usize> {
    let starts_with_weight = |name: &String| normalize_name(name.as_bytes()).starts_with("weight");
    table
        .find_column(&WEIGHT_NAMES)
        .or_else(|| table.column_names.iter().position(starts_with_weight))
        .or_else(|| if table.column_count > 2 { table.find_column(&["rating"]) } else { None })
}

/// Whether `column` could contain weights, although its name does not denote them.
fn could_be_weight_column(table: &Table<'_>, column: usize) -> bool {
    let is_numeric = table.column_type(column) == ColumnType::Numeric;
    let has_other_role = has_id_marker(table.column_name(column)) || is_timestamp_column(table, column);
    if has_text_name(table, column) { is_numeric && !has_other_role } else { is_numeric || !has_other_role }
}

/// Creates the error that asks the user whether `column` contains the weights.
fn create_ambiguous_weight_error(table: &Table<'_>, endpoints: [usize; 2], column: usize, reason: &str) -> Error {
    let endpoint_selector = format!("{},{}", endpoints[0] + 1, endpoints[1] + 1);
    table.source.file_error(message!(
        "column {} {reason}; pass {} to ignore it, or {} to use it",
        table.describe_column(column),
        Parameter::Columns.with_value(&endpoint_selector),
        Parameter::Columns.with_value(format!("{endpoint_selector},{}", column + 1))
    ))
}

/// Rejects an unnamed source column that looks like timestamps while the target column does not.
fn reject_timestamp_source(table: &Table<'_>, endpoints: [usize; 2]) -> Result<()> {
    let [source, target] = endpoints;
    if !has_text_name(table, source) && is_timestamp_column(table, source) && !is_timestamp_column(table, target) {
        return Err(table.source.file_error(message!(
            "the first column looks like timestamps; select the two endpoint columns, as in {}",
            Parameter::Columns.with_value("2,3")
        )));
    }
    Ok(())
}

/// Rejects a table without a header whose first column could be a row index in front of the two endpoints.
fn reject_row_index_column(table: &Table<'_>) -> Result<()> {
    // The first column of a path, or of a tree's parent list, is also consecutive. `is_path` excludes paths, and
    // requiring a delimiter and an integer third column excludes most parent lists.
    let has_integer_third_column = table.column_cells(2).all(|cell| parse_unsigned(cell).is_some());
    let is_path = table.sample.array_windows().all(|[row, next_row]| row.cell(1) == next_row.cell(0));
    if table.column_names.is_empty()
        && table.is_delimited()
        && has_integer_third_column
        && !is_path
        && table.has_row_index_column()?
    {
        return Err(table.source.file_error(message!(
            "the first column only counts the rows; pass {} if it is an index, and otherwise 1,2,3",
            Parameter::Columns.with_value("2,3")
        )));
    }
    Ok(())
}

/// Whether `names` look like the column names of an edge list, as opposed to an edge or to prose.
pub(crate) fn is_edge_list_header(names: &[String]) -> bool {
    if find_endpoint_columns(names).is_some() {
        return true;
    }
    let [first, second, attribute_names @ ..] = names else { return false };
    let is_attribute_name =
        |name: &String| WEIGHT_NAMES.contains(&normalize_name(name.as_bytes()).as_str()) || is_time_related_name(name);
    matches!(format!("{first}{second}").as_str(), "uv" | "ij")
        || infer_endpoint_types(first, second) == EndpointTypes::Different
        || (!attribute_names.is_empty() && attribute_names.iter().all(is_attribute_name))
}

/// Assigns the column names of an edge list, from its first row or from the comment above that row.
fn infer_column_names(table: &mut Table<'_>, options: &ReadOptions) -> Result<()> {
    let comment_names = table.parse_comment_header().filter(|names| is_comment_header(table, options, names));
    let has_header_row = match options.header {
        Header::No => return Ok(()),
        Header::Yes => comment_names.is_none(),
        Header::Auto => match classify_first_row(table, options) {
            FirstRow::Header => true,
            FirstRow::Ambiguous if comment_names.is_none() => {
                return Err(table.ambiguous_header_error("a header or an edge"));
            }
            FirstRow::Data | FirstRow::Ambiguous => false,
        },
    };
    table.assign_column_names(has_header_row, comment_names)
}

/// Whether the words `names` of a comment are column names. Prose such as `# movie actors` or `# made last year` can
/// resemble a header, so it counts only if the cells are consistent with it.
fn is_comment_header(table: &Table<'_>, options: &ReadOptions, names: &[String]) -> bool {
    let is_consistent = |column: usize| match column {
        0 | 1 => table.column_type(column) == ColumnType::Numeric,
        _ => !is_time_related_name(&names[column]) || table.column_cells(column).all(looks_like_timestamp),
    };
    options.columns.iter().any(|selector| names.contains(selector))
        || find_endpoint_columns(names).is_some()
        || (is_edge_list_header(names) && (0..names.len()).all(is_consistent))
}

/// Decides whether the first row of an edge list is a header or an edge.
fn classify_first_row(table: &Table<'_>, options: &ReadOptions) -> FirstRow {
    let first_row = &table.sample[0];
    let later_rows = &table.sample[1..];
    let cells = &first_row.cells[..first_row.trimmed_length()];
    // pandas leaves its index unnamed, and by default names the other columns 0, 1, 2.
    let has_index = first_row.cell(0).is_empty();
    let name_cells = if has_index { &cells[1..] } else { cells };
    if name_cells.len() > 1 && name_cells.iter().enumerate().all(|(index, cell)| parse_digits(cell) == Some(index)) {
        return if has_index { FirstRow::Header } else { classify_counting_first_row(table) };
    }
    let is_selected_name = |selector: &String| {
        first_row.cells.iter().any(|cell| cell == selector.as_bytes()) && is_text(selector.as_bytes())
    };
    if options.columns.iter().any(is_selected_name) {
        return FirstRow::Header;
    }

    // Words that recur in later rows are ids, even `node1` and `node2`.
    let named_endpoints = find_endpoint_columns(cells);
    let has_recurring_endpoint = named_endpoints.unwrap_or([0, 1]).iter().any(|&column| {
        let cell = first_row.cell(column);
        later_rows.iter().any(|row| row.cells != first_row.cells && row.cells.iter().any(|id| id == cell))
    });
    if table.has_dictionaries() {
        return FirstRow::Data;
    }
    if !name_cells.iter().all(|cell| is_text(cell)) {
        return if named_endpoints.is_some() && !has_recurring_endpoint { FirstRow::Header } else { FirstRow::Data };
    }
    if has_index || (0..cells.len()).any(|column| table.column_type_below_first_row(column) == ColumnType::Numeric) {
        return FirstRow::Header;
    }
    if has_recurring_endpoint {
        return FirstRow::Data;
    }
    if is_edge_list_header(&first_row.to_strings()[..cells.len()]) {
        return FirstRow::Header;
    }
    // If neither of the first two cells occurs anywhere else in the file, the row may well be a header.
    let occurs_once =
        |column: usize| memchr::memmem::find_iter(&table.source.bytes, first_row.cell(column)).nth(1).is_none();
    if table.is_delimited() && later_rows.len() > 1 && occurs_once(0) && occurs_once(1) {
        FirstRow::Ambiguous
    } else {
        FirstRow::Data
    }
}

/// Decides whether a first row `0, 1` or `0, 1, 2, …` is the default header of pandas or an edge.
fn classify_counting_first_row(table: &Table<'_>) -> FirstRow {
    if !table.is_delimited() {
        return FirstRow::Data;
    }
    let cell_count = table.sample[0].trimmed_length();
    let later_rows = &table.sample[1..];
    let has_no_plain_integer =
        |column: usize| later_rows.len() > 1 && later_rows.iter().all(|row| parse_digits(row.cell(column)).is_none());
    // An integer above integers in float notation (`2` above `3.0`) indicates a header. A fraction (`0.5`) does not.
    let has_different_notation = |column: usize| {
        has_no_plain_integer(column)
            && later_rows.iter().any(|row| parse_unsigned(row.cell(column)).is_some() || is_text(row.cell(column)))
    };
    let is_edge_repeated = later_rows.iter().any(|row| row.cell(0) == b"0" && row.cell(1) == b"1");
    if (0..cell_count).any(has_different_notation) {
        FirstRow::Header
    } else if is_edge_repeated || (cell_count > 2 && has_no_plain_integer(2)) {
        FirstRow::Ambiguous
    } else {
        FirstRow::Data
    }
}
