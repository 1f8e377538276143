//! Reading per-vertex values from a table with several columns: either `id,value` rows in any order, or rows of weights
//! in vertex order.

use tightcut_model::error::Result;
use tightcut_model::message;
use tightcut_model::message::Message;

use super::ids::{IdIndex, Ids};
use super::number::{find_counter_start, parse_digits, parse_number, parse_unsigned};
use super::source::Source;
use super::text::quote_text;
use super::vertex_values::{Purpose, ValueCell, VertexValues, create_header_note, is_value_column_name};
use crate::table::Table;
use crate::table::cells::is_text;
use crate::table::column_inference::{is_cluster_name, is_id_name, is_vertex_weight_name};
use crate::table::row::ColumnType;

/// Minimum fraction of a column's cells that must be distinct candidate ids for it to count as the id column.
const MIN_DISTINCT_ID_FRACTION: f64 = 0.9;

/// Whether the first column of `table` contains weights like the other columns, and not ids. Integers that are nearly
/// all distinct count as ids, unless they are not in `id_index` and a header gives the column another name.
pub(super) fn has_only_weight_columns(table: &Table<'_>, id_index: &IdIndex<'_>) -> bool {
    let first_row = &table.sample[0];
    let first_name = String::from_utf8_lossy(first_row.cell(0));
    let has_header = parse_number(first_name.as_bytes()).is_none();
    let header_row_count = if has_header { 1 } else { 0 };
    let cells: Vec<&[u8]> = table.column_cells(0).skip(header_row_count).collect();
    let has_id_name = first_name.is_empty() || first_row.to_strings().iter().any(|name| is_id_name(name));
    if has_id_name || cells.iter().any(|cell| is_text(cell)) || first_row.trimmed_length() == 1 {
        return false;
    }
    let could_be_id =
        |cell: &&[u8]| id_index.find_row(cell).is_some() || (!has_header && parse_unsigned(cell).is_some());
    let distinct_id_count = cells.iter().copied().filter(could_be_id).collect::<foldhash::HashSet<_>>().len();
    is_vertex_weight_name(&first_name) || (distinct_id_count as f64) < MIN_DISTINCT_ID_FRACTION * cells.len() as f64
}

/// Reads one row of weights for each vertex, in vertex order.
pub(super) fn read_weight_rows(
    mut table: Table<'_>,
    vertex_count: usize,
    notes: &mut Vec<Message>,
) -> Result<VertexValues> {
    if is_text(table.sample[0].cell(0)) {
        table.consume_header()?;
    }
    let source = table.source;
    let blank_columns = table.find_blank_columns();
    let weight_columns = table.find_non_blank_columns();
    let mut values = VertexValues::default();
    table.for_each_row(|location, cells| {
        table.validate_row_width(location, cells, &blank_columns)?;
        for &column in &weight_columns {
            let cell = values.store_text(source.offset(location), cells.get(column).copied().unwrap_or_default());
            values.cells.push(Some(cell));
        }
        Ok(())
    })?;
    notes.extend(table.create_skipped_line_notes());
    let row_count = values.cells.len() / weight_columns.len();
    if row_count != vertex_count {
        return Err(source.file_error(format!(
            "the file has {row_count} rows of weights for {vertex_count} vertices: expected one for each"
        )));
    }
    Ok(values)
}

/// The column indices of a table of ids and values.
struct KeyedColumns {
    /// The column of vertex ids.
    id: usize,
    /// The columns of values. There can be several only for weights.
    values: Vec<usize>,
    /// The columns that a note reports as unused.
    skipped: Vec<usize>,
}

impl KeyedColumns {
    fn infer(table: &Table<'_>, purpose: Purpose) -> Result<Self> {
        let reads_weights = purpose == Purpose::Sizes;
        let is_numeric = |column: &usize| table.column_type(*column) == ColumnType::Numeric;
        let has_id_name = |column: &usize| is_id_name(table.column_name(*column));
        let has_value_name = |column: &usize| {
            let name = table.column_name(*column);
            if reads_weights { is_vertex_weight_name(name) } else { is_cluster_name(name) }
        };
        let mut columns = table.find_non_blank_columns();

        // A pandas index may precede the ids. But if all other columns are weights, the index itself contains the ids.
        if columns.len() > 2 && table.find_column(&["", "unnamed0", "index"]) == Some(0) {
            let is_index_of_weights = reads_weights
                && columns.iter().filter(|column| has_value_name(column)).count() != 1
                && columns[1..].iter().all(|column| is_numeric(column) && !has_id_name(column));
            if !is_index_of_weights {
                columns.remove(0);
            }
        }
        // Among several weights, the id column may be in any position. It is moved to the front.
        if reads_weights && let Some(position) = columns.iter().position(has_id_name) {
            columns[..=position].rotate_right(1);
        }

        let (value_columns, other_columns): (Vec<usize>, Vec<usize>) =
            columns.iter().copied().partition(has_value_name);
        if let [value] = value_columns[..]
            && let Some((&id, skipped)) = other_columns.split_first()
            && !(reads_weights && skipped.iter().any(is_numeric))
        {
            return Ok(Self { id, values: vec![value], skipped: skipped.to_vec() });
        }
        match columns[..] {
            [id, value] => Ok(Self { id, values: vec![value], skipped: Vec::new() }),
            [id, ref candidates @ ..] if reads_weights && candidates.iter().any(is_numeric) => {
                let (values, skipped) = candidates.iter().copied().partition(is_numeric);
                Ok(Self { id, values, skipped })
            }
            _ => Err(table
                .source
                .file_error(format!("the file has {} columns: expected one of ids and one of values", columns.len()))),
        }
    }
}

/// One row of a table of ids and values.
struct KeyedRow<'a> {
    /// Where the row starts in the file.
    location: &'a [u8],
    /// The vertex id.
    id: Vec<u8>,
    /// The row's values.
    cells: Vec<ValueCell>,
}

/// Reads rows of an id and its values, for the first `vertex_count` vertices of `ids`.
pub(super) fn read_keyed_rows(
    mut table: Table<'_>,
    ids: &Ids,
    id_index: &IdIndex<'_>,
    vertex_count: usize,
    purpose: Purpose,
    notes: &mut Vec<Message>,
) -> Result<VertexValues> {
    let source = table.source;
    skip_row_count_line(&mut table)?;
    consume_optional_header(&mut table, id_index, vertex_count, notes)?;
    let columns = KeyedColumns::infer(&table, purpose)?;
    if !columns.skipped.is_empty() {
        notes.push(message!("skipped: column {}", table.describe_columns(&columns.skipped)));
    }

    let blank_columns = table.find_blank_columns();
    let mut values = VertexValues::default();
    let mut rows = Vec::new();
    table.for_each_row(|location, cells| {
        table.validate_row_width(location, cells, &blank_columns)?;
        let get_cell = |column: usize| cells.get(column).copied().unwrap_or_default();
        let store_value = |&column: &usize| values.store_text(source.offset(location), get_cell(column));
        let cells = columns.values.iter().map(store_value).collect();
        rows.push(KeyedRow { location, id: get_cell(columns.id).to_vec(), cells });
        Ok(())
    })?;
    notes.extend(table.create_skipped_line_notes());

    // pandas and R write row numbers in the id column, and so does tightcut for an input without ids.
    let has_row_numbers =
        rows.len() == vertex_count && find_counter_start(rows.iter().map(|row| &row.id[..])).is_some();
    if has_row_numbers {
        if rows.iter().any(|row| id_index.find_row(&row.id).is_none()) {
            notes.push("the ids are only row numbers, so the values were assigned in vertex order".into());
            values.cells = rows.into_iter().flat_map(|row| row.cells).map(Some).collect();
            return Ok(values);
        }
        // Files from version 0.1.0 have row numbers under this header if it did not recognize the input's id column.
        let has_tightcut_header = rows[0].id == b"0" && table.column_names == ["vertex", "cluster"];
        let differs_from_row = |row: usize| parse_digits(&ids.bytes(row)) != Some(row);
        if has_tightcut_header && matches!(ids, Ids::Names(_)) && (0..vertex_count).any(differs_from_row) {
            return Err(source.file_error(
                "the column \"vertex\" could contain ids or the numbers of the rows; rename it to id, or remove it",
            ));
        }
    }

    let values_per_vertex = columns.values.len();
    values.is_matched_by_id = true;
    values.cells = vec![None; vertex_count * values_per_vertex];
    for (position, row) in rows.into_iter().enumerate() {
        let matches_position =
            position < vertex_count && (*ids.bytes(position) == row.id || *ids.to_csv_cell(position) == row.id);
        let vertex = if matches_position { position } else { find_unique_vertex(source, id_index, &row)? };
        // Two forms of the same id may each have a row, if their labels are equal.
        let first_cell_index = vertex * values_per_vertex;
        if let Some(previous) = &values.cells[first_cell_index]
            && (purpose == Purpose::Sizes || values.text(previous) != values.text(&row.cells[0]))
        {
            let reason = format!("the vertex {} occurs twice; keep one row", quote_text(&row.id));
            return Err(source.line_error(row.location, reason));
        }
        for (offset, cell) in row.cells.into_iter().enumerate() {
            values.cells[first_cell_index + offset] = Some(cell);
        }
    }
    if purpose != Purpose::Pins
        && let Some(vertex) = values.cells.iter().step_by(values_per_vertex).position(Option::is_none)
    {
        let reason = format!("the vertex {:?} is missing: expected a row for each vertex", ids.text(vertex));
        return Err(source.file_error(reason));
    }
    Ok(values)
}

/// Returns the vertex with the id of `row`. It fails if the input has duplicate ids, because rows can then be matched
/// only by position.
fn find_unique_vertex(source: &Source, id_index: &IdIndex<'_>, row: &KeyedRow<'_>) -> Result<usize> {
    match id_index.find_row(&row.id) {
        Some(vertex) if id_index.is_unique => Ok(vertex),
        _ => {
            let reason = format!("the input has no unique vertex {}; use the ids of the input", quote_text(&row.id));
            Err(source.line_error(row.location, reason))
        }
    }
}

/// Removes a first row that contains only the number of later rows, as Scotch writes it.
fn skip_row_count_line(table: &mut Table<'_>) -> Result<()> {
    let first_row = &table.sample[0];
    if table.sample.len() > 1
        && first_row.trimmed_length() == 1
        && parse_digits(first_row.cell(0)) == Some(table.count_rows()? - 1)
    {
        table.sample.remove(0);
    }
    Ok(())
}

/// Consumes the first row if it is a header. It adds a note unless that is obvious from the column names.
fn consume_optional_header(
    table: &mut Table<'_>,
    id_index: &IdIndex<'_>,
    vertex_count: usize,
    notes: &mut Vec<Message>,
) -> Result<()> {
    let first_row = &table.sample[0];
    let has_value_name = first_row.cells.iter().skip(1).any(|cell| is_value_column_name(cell))
        && first_row.cells.iter().all(|cell| parse_number(cell).is_none());
    if first_row.cell(0).is_empty() || has_value_name {
        return table.consume_header();
    }
    let has_text_above_numbers =
        is_text(first_row.cell(0)) && table.column_type_below_first_row(0) == ColumnType::Numeric;
    let has_text_header =
        id_index.find_row(first_row.cell(0)).is_none() && (is_text(first_row.cell(1)) || has_text_above_numbers);
    // By default, pandas names the columns 0 and 1.
    if has_text_header || (first_row.cells == [b"0", b"1"] && table.count_rows()? == vertex_count + 1) {
        notes.push(create_header_note(table.source, first_row.location));
        table.consume_header()?;
    }
    Ok(())
}
