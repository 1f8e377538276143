//! Reading a file with one value, or several weights, for each vertex.
//!
//! The supported layouts are one value per line in vertex order, a single row of values, an `.npy` array, and the
//! multi-column tables that [`vertex_table`] reads.

use std::path::Path;

use tightcut_model::error::Result;
use tightcut_model::graph::MAX_VERTICES;
use tightcut_model::message::{Message, Nested};
use tightcut_model::read_options::Format;
use tightcut_model::{ensure, message};

use super::detect::{detect_binary_format, has_table_extension};
use super::ids::Ids;
use super::number::parse_number;
use super::numpy::Array;
use super::source::Source;
use super::text::{is_comment, quote_text, split_lines};
use super::vertex_table;
use super::vertex_values::{Purpose, VertexValues, create_header_note, is_value_column_name};
use super::vertex_weights::create_multiple_weights_note;
use crate::table::Table;

/// The unparsed value of each vertex. Unlike [`read_labels`](crate::io::read_labels) and the similar functions, it also
/// reports how the file was read.
pub struct Column {
    /// The file, for error messages with line numbers.
    source: Source,
    /// The text of each value.
    values: VertexValues,
    /// The number of values for each vertex. It can exceed 1 only for weights.
    pub(super) values_per_vertex: usize,
    /// Whether the file has no usable ids, so that its values were assigned in vertex order.
    /// [`Graph::better_order`](tightcut_model::graph::Graph::better_order) can then check that order.
    pub by_position: bool,
    /// Messages about what was skipped or assumed.
    pub notes: Vec<Message>,
}

impl Column {
    /// Reads the values of the first `rows` vertices of `ids` from the file at `path`.
    ///
    /// # Errors
    ///
    /// [`Error::Invalid`](tightcut_model::error::Error::Invalid) if `rows` exceeds the number of `ids` or the limit on
    /// vertices. [`Error::Io`](tightcut_model::error::Error::Io) if the file cannot be read.
    /// [`Error::Format`](tightcut_model::error::Error::Format) if it is malformed, has the wrong number of values, or
    /// has an unknown or a conflicting id. A missing vertex is allowed only for [`Purpose::Pins`].
    pub fn read(path: &Path, ids: &Ids, rows: usize, purpose: Purpose) -> Result<Self> {
        ensure!(rows <= MAX_VERTICES, "invalid rows {rows}: expected at most {MAX_VERTICES}");
        let id_count = ids.row_count().unwrap_or(rows);
        ensure!(rows <= id_count, "invalid rows {rows}: expected at most {id_count}, the length of ids");
        let mut source = Source::open(path)?;
        let mut notes = Vec::new();
        let values = if detect_binary_format(&source.bytes) == Format::Npy {
            read_array(&source, rows, purpose)?
        } else {
            source = source.into_text()?;
            read_text(&source, ids, rows, purpose, &mut notes)?
        };
        let values_per_vertex = (values.cells.len() / rows.max(1)).max(1);
        if values_per_vertex > 1 {
            notes.push(create_multiple_weights_note(values_per_vertex));
        }
        let notes = notes.iter().map(|note| message!("{}: {}", source.name, Nested(note))).collect();
        Ok(Self { source, by_position: !values.is_matched_by_id, values, values_per_vertex, notes })
    }

    /// Iterates over the texts of the values that are present, in vertex order.
    pub(super) fn texts(&self) -> impl Iterator<Item = &[u8]> {
        self.values.cells.iter().flatten().map(|cell| self.values.text(cell))
    }

    /// Applies `parse` to each value, and uses `default` for the vertices that the file omits. If `parse` returns
    /// `None`, the error states that `expected` was expected.
    pub(super) fn parse_values<T: Copy>(
        &self,
        expected: &str,
        default: T,
        mut parse: impl FnMut(&[u8]) -> Option<T>,
    ) -> Result<Vec<T>> {
        let parse_cell = |cell: &Option<_>| {
            let Some(cell) = cell else { return Ok(default) };
            let text = self.values.text(cell);
            parse(text).ok_or_else(|| {
                let reason = format!("expected {expected}, but found {}", quote_text(text));
                match &self.source.bytes[cell.file_offset..] {
                    [] => self.source.file_error(reason),
                    location => self.source.line_error(location, reason),
                }
            })
        };
        self.values.cells.iter().map(parse_cell).collect()
    }
}

/// Reads an `.npy` vector, or for weights also a matrix with one row for each vertex.
fn read_array(source: &Source, vertex_count: usize, purpose: Purpose) -> Result<VertexValues> {
    let array = Array::new(&source.bytes).map_err(|reason| source.file_error(reason))?;
    let shape = &array.shape;
    let is_vector =
        shape.iter().product::<usize>() == vertex_count && shape.iter().filter(|&&length| length > 1).count() <= 1;
    let is_weight_matrix =
        purpose == Purpose::Sizes && matches!(shape[..], [row_count, _] if row_count == vertex_count);
    let texts = if is_vector {
        array.read_texts()
    } else if is_weight_matrix {
        let weights = array.read_row_major(|weight| weight);
        weights.map(|weights| weights.iter().map(|weight| weight.to_string().into_bytes()).collect())
    } else {
        Err(format!("invalid shape {shape:?} for {vertex_count} vertices: expected one value for each"))
    };
    let texts = texts.map_err(|reason| source.file_error(reason))?;
    Ok(VertexValues::from_texts(source, texts.iter().map(Vec::as_slice)))
}

/// Detects the layout of a text file, and reads it.
fn read_text(
    source: &Source,
    ids: &Ids,
    vertex_count: usize,
    purpose: Purpose,
    notes: &mut Vec<Message>,
) -> Result<VertexValues> {
    let table = Table::new(source)?;
    // For fixed vertices, a single row of two cells is an id and its cluster.
    let is_single_row =
        table.sample.len() == 1 && table.column_count == vertex_count && (vertex_count > 2 || purpose != Purpose::Pins);
    if is_single_row {
        let texts = table.sample[0].cells.iter().map(|cell| cell.trim_prefix(b"[").trim_suffix(b"]"));
        return Ok(VertexValues::from_texts(source, texts));
    }
    if table.column_count > 1 {
        let id_index = ids.build_index(vertex_count);
        if purpose == Purpose::Sizes && vertex_table::has_only_weight_columns(&table, &id_index) {
            return vertex_table::read_weight_rows(table, vertex_count, notes);
        }
        // Two words on a line may also be a class name that contains a space, so the last sampled row must have an id.
        if table.is_delimited() || table.column_cells(0).last().is_some_and(|id| id_index.find_row(id).is_some()) {
            return vertex_table::read_keyed_rows(table, ids, &id_index, vertex_count, purpose, notes);
        }
        if purpose == Purpose::Sizes {
            return Err(source.file_error(
                "the rows start with no vertex's id; for several weights without ids, name the columns in a header",
            ));
        }
    }
    read_value_lines(source, vertex_count, notes)
}

/// Reads one value per line, after an optional header.
fn read_value_lines(source: &Source, vertex_count: usize, notes: &mut Vec<Message>) -> Result<VertexValues> {
    let lines: Vec<&[u8]> = split_lines(&source.bytes)
        .filter(|line| !is_comment(line))
        .map(<[u8]>::trim_ascii)
        .map(|line| line.strip_circumfix(b"\"", b"\"").unwrap_or(line))
        .collect();
    let Some((&first_line, later_lines)) = lines.split_first() else {
        return Err(source.file_error("the file contains no values"));
    };
    let has_one_extra_line = later_lines.len() == vertex_count;
    let header_line_count = match lines.iter().position(|line| parse_number(line).is_some()) {
        // pandas writes the header `0` for an unnamed series. Outside a CSV file, that line is one label too many.
        Some(0) if first_line == b"0" && has_one_extra_line && has_table_extension(&source.name) => 1,
        Some(0) => 0,
        Some(first_number_index) if lines.len() - first_number_index == vertex_count => first_number_index,
        _ if (has_one_extra_line || is_value_column_name(first_line)) && !later_lines.contains(&first_line) => 1,
        _ => 0,
    };
    let texts = &lines[header_line_count..];
    if texts.len() != vertex_count {
        return Err(source.file_error(format!(
            "the file has {} values for {vertex_count} vertices: expected one per line, or rows of an id and a value",
            texts.len()
        )));
    }
    if header_line_count > 0 && !is_value_column_name(first_line) {
        notes.push(create_header_note(source, first_line));
    }
    Ok(VertexValues::from_texts(source, texts.iter().copied()))
}
