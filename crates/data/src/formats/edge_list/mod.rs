//! Edge lists: two vertex ids and optionally a weight in each row.
//!
//! A first pass assumes that all ids are small integers. If it fails for any reason, a second pass parses the ids as
//! strings, and reports any error with its line number.

pub(super) mod detect;
mod renumber;
mod string_ids;
mod validate;
mod vertices;
pub(super) mod write;

use foldhash::fast::RandomState;
use rayon::prelude::*;
use tightcut_model::error::{Error, Result};
use tightcut_model::graph::EdgeBuffer;
use tightcut_model::message;
use tightcut_model::message::Message;
use tightcut_model::read_options::{Header, Kind, ReadOptions};

use super::fast_path::FastEdgeParser;
use super::input::{Content, Input, Symmetry};
use super::number::parse_number;
use super::source::Source;
use super::text::quote_text;
use crate::table::Table;
use crate::table::cells::is_text;
use crate::table::edge_columns::{EdgeColumns, WeightSource};
use string_ids::{StringEdgeBuffer, intern_ids};
use vertices::{Vertices, parse_small_id};

/// The first line of an unweighted edge list that tightcut wrote.
const UNWEIGHTED_HEADER: &[u8] = b"# source target\n";
/// The start of a KONECT file that contains a bipartite graph.
const KONECT_BIPARTITE_BANNER: &[u8] = b"% bip ";

/// A parsed edge list. It does not borrow the file, so the text can be freed before the graph is built.
pub(super) struct ParsedEdgeList {
    /// The edges of each chunk, with vertex indices as endpoints.
    buffers: Vec<EdgeBuffer>,
    /// The ids and the order of the vertices.
    vertices: Vertices,
    /// The notes about the columns and lines that were used or skipped.
    notes: Vec<Message>,
}

impl ParsedEdgeList {
    /// Frees `source`, which is the file that was parsed, and builds the graph.
    pub fn into_input(self, source: Source) -> Result<Input> {
        let Self { mut buffers, vertices, mut notes } = self;
        let placeholder_note = if source.bytes.starts_with(UNWEIGHTED_HEADER) {
            remove_placeholder_loops(&mut buffers, vertices.count)
        } else {
            None
        };
        let name = source.into_name();
        let mut input = Input::from_edge_buffers(&name, vertices.count, buffers, vertices.ids, Symmetry::NotExpected)?;
        if let Content::Graph(graph) = &mut input.content {
            graph.ordering = vertices.ordering;
        }
        notes.extend(vertices.merge_note);
        input.notes.splice(0..0, notes);
        input.notes.extend(placeholder_note);
        input.warnings.extend(validate::create_similar_ids_warning(&input.ids));
        Ok(input)
    }
}

/// Unweighted edge lists from earlier versions of tightcut end with a placeholder line `u u` for each isolated vertex.
/// If the self-loops in `buffers` are such lines, this discards them and returns a note.
fn remove_placeholder_loops(buffers: &mut [EdgeBuffer], vertex_count: usize) -> Option<Message> {
    let loop_count: usize = buffers.iter().map(|buffer| buffer.self_loop_count).sum();
    if loop_count == 0 {
        return None;
    }
    let entries = || buffers.iter().flat_map(|buffer| &buffer.endpoints);
    let mut has_neighbor = vec![false; vertex_count];
    for &[u, v] in entries().filter(|[u, v]| u != v) {
        has_neighbor[u as usize] = true;
        has_neighbor[v as usize] = true;
    }
    if entries().rev().take(loop_count).any(|&[u, _]| has_neighbor[u as usize]) {
        return None;
    }
    // Assembly ignores the self-loops of buffers that count none.
    for buffer in buffers {
        buffer.self_loop_count = 0;
    }
    Some(message!(
        "the last {loop_count} lines were read as vertices without edges; as self-loops they need a weight column"
    ))
}

/// Parses `table` as an edge list.
pub(super) fn read(mut table: Table<'_>, options: &ReadOptions) -> Result<ParsedEdgeList> {
    let columns = EdgeColumns::new(&mut table, options)?;
    table.column_count = table.column_count.max(2);
    let parser = RowParser { table: &table, columns: &columns, blank_columns: table.find_blank_columns() };
    let (mut buffers, mut vertices) = parser.parse_edges(options)?;
    if options.kind == Kind::Bipartite || table.source.bytes.starts_with(KONECT_BIPARTITE_BANNER) {
        vertices = vertices.into_bipartite(&mut buffers, get_side_names(&table, &columns));
    } else {
        validate::reject_mixed_entity_types(&table, &columns, options, &buffers, &vertices)?;
    }
    if options.header == Header::Auto && table.column_names.is_empty() {
        validate::reject_count_row(&table, &buffers, vertices.count)?;
    }
    if let Some(error) = columns.ambiguous_weight_error {
        return Err(error);
    }
    Ok(ParsedEdgeList { buffers, vertices, notes: create_notes(&table, &columns) })
}

/// Returns the names of the two endpoint columns if they are distinct texts, and otherwise `row` and `column`.
fn get_side_names(table: &Table<'_>, columns: &EdgeColumns) -> [String; 2] {
    let names = columns.endpoints.map(|column| table.column_name(column));
    let are_usable = names[0] != names[1] && names.iter().all(|name| is_text(name.as_bytes()));
    if are_usable { names.map(String::from) } else { ["row", "column"].map(String::from) }
}

/// Creates the notes about the columns that were used, and about the attributes and lines that were skipped.
fn create_notes(table: &Table<'_>, columns: &EdgeColumns) -> Vec<Message> {
    let [source, target] = columns.endpoints.map(|column| table.describe_column(column));
    let weights = match &columns.weight {
        WeightSource::Unit => "no weights".into(),
        WeightSource::Column(column) => format!("weights in column {}", table.describe_column(*column)),
        WeightSource::Dictionary(column) => format!("weights under {}, else 1", quote_text(&column.weight_key)),
    };
    let mut column_note = format!("read as edges from column {source} to column {target}, with {weights}");
    if !columns.skipped.is_empty() {
        column_note += &format!("; skipped: column {}", table.describe_columns(&columns.skipped));
    }
    let mut notes = vec![column_note.into()];
    if let WeightSource::Dictionary(column) = &columns.weight {
        notes.extend(column.create_skipped_keys_note());
    }
    notes.extend(table.create_skipped_line_notes());
    notes
}

/// The reason why the pass for integer ids stopped. In both cases, the pass for string ids follows.
enum IntegerPassError {
    /// An id is missing, or is not a small integer.
    NonIntegerId,
    /// A row is invalid for another reason, which the pass for string ids reports.
    InvalidRow,
}

impl From<Error> for IntegerPassError {
    fn from(_: Error) -> Self {
        Self::InvalidRow
    }
}

/// Parses the rows of an edge list.
struct RowParser<'a> {
    /// The edge list.
    table: &'a Table<'a>,
    /// The roles of its columns.
    columns: &'a EdgeColumns,
    /// The columns that must be empty in every row.
    blank_columns: Vec<usize>,
}

impl RowParser<'_> {
    /// Returns the edges of each chunk, with vertex indices as endpoints, and the vertices.
    fn parse_edges(&self, options: &ReadOptions) -> Result<(Vec<EdgeBuffer>, Vertices)> {
        if let Ok(mut buffers) = self.parse_integer_edges() {
            let vertices = Vertices::from_integer_ids(&mut buffers, options.order);
            return Ok((buffers, vertices));
        }
        let (mut buffers, ids) = intern_ids(self.parse_string_edges()?);
        let numeric_id_count = ids.par_iter().filter(|id| parse_number(id).is_some_and(f64::is_finite)).count();
        let is_mostly_numeric = 2 * numeric_id_count > ids.len();
        validate::reject_corrupt_ids(self.table, &ids, is_mostly_numeric)?;
        let vertices = Vertices::from_string_ids(&mut buffers, ids, is_mostly_numeric, options.order);
        Ok((buffers, vertices))
    }

    /// Parses all rows with their integer ids as endpoints.
    fn parse_integer_edges(&self) -> std::result::Result<Vec<EdgeBuffer>, IntegerPassError> {
        let endpoints = self.columns.endpoints;
        let fast_parser = match (endpoints, &self.columns.weight) {
            ([0, 1], WeightSource::Unit) => FastEdgeParser::for_table(self.table, false),
            ([0, 1], WeightSource::Column(2)) => FastEdgeParser::for_table(self.table, true),
            _ => None,
        };
        self.table.fold_rows_with_fast_path(
            |edges, text| fast_parser.as_ref().map_or(text, |parser| parser.consume_lines(text, edges)),
            |edges: &mut EdgeBuffer, location, cells| {
                let [Some(u), Some(v)] = endpoints.map(|column| cells.get(column).and_then(|id| parse_small_id(id)))
                else {
                    return Err(IntegerPassError::NonIntegerId);
                };
                edges.push(u, v, self.parse_weight(location, cells)?).map_err(|_| IntegerPassError::InvalidRow)
            },
        )
    }

    /// Parses all rows with arbitrary text as ids.
    fn parse_string_edges(&self) -> Result<Vec<StringEdgeBuffer>> {
        let source = self.table.source;
        let endpoints = self.columns.endpoints;
        let hasher = RandomState::default();
        self.table.fold_rows(|edges: &mut StringEdgeBuffer, location, cells| {
            let [Some(u), Some(v)] = endpoints.map(|column| cells.get(column).filter(|id| !id.is_empty())) else {
                return Err(source.line_error(location, "an edge needs two ids; fix or remove the line"));
            };
            let weight = self.parse_weight(location, cells)?;
            edges.push([u, v], weight, &hasher).map_err(|reason| source.line_error(location, reason))
        })
    }

    /// Checks the width of a row, and returns its weight.
    #[inline(always)]
    fn parse_weight(&self, location: &[u8], cells: &[&[u8]]) -> Result<f64> {
        self.table.validate_row_width(location, cells, &self.blank_columns)?;
        match &self.columns.weight {
            WeightSource::Unit => Ok(1.0),
            WeightSource::Column(column) => self.table.parse_number_cell(location, cells, *column),
            WeightSource::Dictionary(column) => column.parse_weight(self.table, location, cells),
        }
    }
}
