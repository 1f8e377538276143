//! The JSON Lines format: one object per line, whose keys are the column names.

use serde_json::{Map, Value};
use tightcut_model::error::Result;

use super::data_frame::{ColumnData, DataFrame, NamedColumn};
use super::source::Source;
use super::text::{parse_chunks, split_chunks, split_lines};
use crate::points::Points;

/// Maximum number by which the distinct keys of the file may exceed the keys of its largest object. It limits memory,
/// because each distinct key takes a cell in every row.
const MAX_EXTRA_KEYS: usize = 100;

/// The value of one key in one object.
#[derive(Clone)]
enum Cell {
    /// Any value other than a list of numbers, as text. A null is empty.
    Text(Vec<u8>),
    /// A non-empty list of numbers.
    Numbers(Vec<f64>),
}

impl From<Value> for Cell {
    fn from(value: Value) -> Self {
        match value {
            Value::Null => Self::Text(Vec::new()),
            Value::String(text) => Self::Text(text.into_bytes()),
            // pandas writes a missing number as null.
            Value::Array(items) if !items.is_empty() && items.iter().all(|item| item.is_number() || item.is_null()) => {
                Self::Numbers(items.iter().map(|item| item.as_f64().unwrap_or(f64::NAN)).collect())
            }
            other => Self::Text(other.to_string().into_bytes()),
        }
    }
}

/// Converts `cells` to a column of vectors if any of them is a list of numbers, and otherwise to one of scalars.
fn convert_column(cells: Vec<Cell>) -> ColumnData {
    let get_list_length = |cell: &Cell| if let Cell::Numbers(list) = cell { list.len() } else { 0 };
    let list_lengths: Vec<usize> = cells.iter().map(get_list_length).collect();
    let mut numbers = Vec::with_capacity(list_lengths.iter().sum());
    let mut texts = Vec::new();
    for cell in cells {
        match cell {
            Cell::Text(text) => texts.push(text),
            Cell::Numbers(list) => numbers.extend(list),
        }
    }
    if numbers.is_empty() {
        ColumnData::Scalars(texts)
    } else {
        ColumnData::from_lists(&list_lengths, |dimension| Points::new(numbers, dimension))
    }
}

/// Parses `line` as a JSON object, and returns its keys and values.
fn parse_object(source: &Source, line: &[u8]) -> Result<Vec<(String, Cell)>> {
    match serde_json::from_slice::<Map<String, Value>>(line) {
        Ok(object) => Ok(object.into_iter().map(|(key, value)| (key, Cell::from(value))).collect()),
        Err(error) => {
            // The JSON parser sees a single line, so its own line number would be misleading.
            let reason = error.to_string().replace(" at line 1 ", " at ");
            Err(source.line_error(line, format!("expected one JSON object on each line: {reason}")))
        }
    }
}

/// Reads a JSON Lines file. A key that is absent from an object becomes a missing value.
pub(super) fn read_frame(source: &Source) -> Result<DataFrame> {
    let parse_chunk = |chunk: &[u8]| -> Result<Vec<_>> {
        split_lines(chunk).filter(|line| !line.trim_ascii().is_empty()).map(|line| parse_object(source, line)).collect()
    };
    let chunk_objects = parse_chunks(split_chunks(&source.bytes), parse_chunk)?;
    let row_count: usize = chunk_objects.iter().map(Vec::len).sum();
    let max_key_count = chunk_objects.iter().flatten().map(Vec::len).max().unwrap_or(0);
    let mut column_indices = foldhash::HashMap::default();
    let mut column_names = Vec::new();
    let mut column_cells: Vec<Vec<Cell>> = Vec::new();
    for (row, object) in chunk_objects.into_iter().flatten().enumerate() {
        for (key, cell) in object {
            let column = *column_indices.entry(key).or_insert_with_key(|key: &String| {
                column_names.push(key.clone());
                column_cells.push(vec![Cell::Text(Vec::new()); row_count]);
                column_cells.len() - 1
            });
            if column_cells.len() > max_key_count + MAX_EXTRA_KEYS {
                return Err(source.file_error(format!(
                    "the file has over {MAX_EXTRA_KEYS} more distinct keys than its largest object; \
                     use the same keys on all lines"
                )));
            }
            column_cells[column][row] = cell;
        }
    }
    let columns = column_names.into_iter().zip(column_cells);
    Ok(DataFrame { columns: columns.map(|(name, cells)| NamedColumn { name, data: convert_column(cells) }).collect() })
}
