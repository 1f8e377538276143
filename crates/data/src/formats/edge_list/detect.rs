//! Detection of whether a table is an edge list or a numeric table.

use rayon::slice::ParallelSliceMut;
use tightcut_model::error::Result;
use tightcut_model::graph::EdgeBuffer;
use tightcut_model::message;
use tightcut_model::message::Parameter;
use tightcut_model::read_options::{Kind, ReadOptions};

use super::renumber::list_by_first_appearance;
use crate::formats::fast_path::FastEdgeParser;
use crate::formats::input::count_entries;
use crate::formats::number::{parse_digits, parse_unsigned};
use crate::table::Table;
use crate::table::cells::{is_numeric, is_text};
use crate::table::column_inference::{find_endpoint_columns, has_id_marker, looks_like_timestamp, normalize_name};
use crate::table::edge_columns::is_edge_list_header;
use crate::table::row::ColumnType;

/// Words in a leading comment that indicate that the file contains a graph.
const GRAPH_KEYWORDS: [&str; 8] = ["graph", "network", "edge", "node", "vertex", "vertices", "link", "arcs"];
/// Maximum number of columns of a typical edge list: two endpoints, a weight and a timestamp.
const MAX_EDGE_COLUMNS: usize = 4;

/// The inferred contents of a table.
enum TableContent {
    /// Each row is an edge.
    Edges,
    /// Each row is a point.
    Points,
    /// It could be either, so the user must decide.
    Ambiguous,
}

/// Decides whether `table` is an edge list, and fails if that is ambiguous. `has_table_extension` tells whether the
/// file name ends in `.csv` or `.tsv`.
pub(in crate::formats) fn is_edge_list(
    table: &Table<'_>,
    options: &ReadOptions,
    has_table_extension: bool,
) -> Result<bool> {
    match options.kind {
        Kind::Auto if options.id_column.is_none() && options.truth_column.is_none() => {
            match classify_table(table, has_table_extension)? {
                TableContent::Edges => Ok(true),
                TableContent::Points => Ok(false),
                TableContent::Ambiguous => Err(table.source.file_error(message!(
                    "this table could contain edges or points; pass {} or {}, or {} for two types of vertices",
                    Parameter::Kind.with_value("graph"),
                    Parameter::Kind.with_value("points"),
                    Parameter::Kind.with_value("bipartite")
                ))),
            }
        }
        Kind::Graph if options.columns.is_empty() && looks_like_matrix(table) => {
            Err(table.source.file_error(message!(
                "these rows look like a matrix, not edges; pass {}, or select the edge columns with {}",
                Parameter::Kind.with_value("affinity"),
                Parameter::Columns
            )))
        }
        Kind::Bipartite => Ok(is_bipartite_edge_list(table, options)),
        kind => Ok(kind == Kind::Graph),
    }
}

/// Whether a table that describes a bipartite graph is an edge list, as opposed to a biadjacency matrix.
fn is_bipartite_edge_list(table: &Table<'_>, options: &ReadOptions) -> bool {
    let first_row = &table.sample[0];
    let is_text_column = |column: usize| table.column_type_below_first_row(column) == ColumnType::Text;
    let selects_edge_columns = (2..=3).contains(&options.columns.len());
    let has_id_header =
        (1..table.column_count.min(3)).any(|column| has_id_marker(&String::from_utf8_lossy(first_row.cell(column))));
    // A cross-tabulation has an empty corner cell above its row names.
    let is_crosstab = first_row.cell(0).is_empty() && is_text_column(0);
    let is_wide_numeric = table.column_count > MAX_EDGE_COLUMNS + 1 && !(1..table.column_count).any(is_text_column);
    selects_edge_columns || has_id_header || !(is_crosstab || is_wide_numeric || looks_like_matrix(table))
}

/// Whether the rows are numeric, and either have too many columns for an edge or form a symmetric matrix.
fn looks_like_matrix(table: &Table<'_>) -> bool {
    let rows = &table.sample;
    let n = table.column_count;
    // After an empty corner cell, the first row and the first column contain names.
    let data_start = if rows[0].cell(0).is_empty() { 1 } else { 0 };
    let has_numeric_row =
        rows.get(data_start).is_some_and(|row| (data_start..n).all(|column| is_numeric(row.cell(column))));
    let is_symmetric = || rows.len() == n && (0..n).all(|u| (0..u).all(|v| rows[u].cell(v) == rows[v].cell(u)));
    has_numeric_row
        && find_endpoint_columns(&rows[0].cells).is_none()
        && (n > data_start + MAX_EDGE_COLUMNS || (n > 2 && is_symmetric()))
}

/// Infers the contents of `table` from its column names and its sample, and if necessary from all its ids.
fn classify_table(table: &Table<'_>, has_table_extension: bool) -> Result<TableContent> {
    let first_row = &table.sample[0];
    let later_rows = &table.sample[1..];
    let starts_with_number = is_numeric(first_row.cell(0));
    let comment_names = if starts_with_number { table.parse_comment_header() } else { None };
    let names = comment_names.unwrap_or_else(|| first_row.to_strings());
    let get_name = |column: usize| names.get(column).map_or("", String::as_str);
    if find_endpoint_columns(&names).is_some() || table.has_dictionaries() {
        return Ok(TableContent::Edges);
    }

    // A pandas index and timestamp columns are not evidence either way, so `effective_width` excludes them.
    let has_index = first_row.cell(0).is_empty();
    let source = if has_index { 1 } else { 0 };
    let target = source + 1;
    let has_timestamps =
        |column: usize| !later_rows.is_empty() && later_rows.iter().all(|row| looks_like_timestamp(row.cell(column)));
    let effective_width =
        (source..table.column_count).filter(|&column| column <= target || !has_timestamps(column)).count();

    // Two columns of text.
    let has_text_endpoints =
        (source..=target).all(|column| table.column_type_below_first_row(column) == ColumnType::Text);
    let has_shared_ids = || later_rows.iter().any(|row| table.column_cells(source).any(|id| id == row.cell(target)));
    if has_text_endpoints
        && ((!has_index && effective_width <= 3) || (effective_width <= MAX_EDGE_COLUMNS + 1 && has_shared_ids()))
    {
        return Ok(TableContent::Edges);
    }

    // Column names that suggest ids, above a source column with repeated values.
    let do_endpoints_parse = |parse: fn(&[u8]) -> Option<usize>| {
        later_rows.iter().all(|row| parse(row.cell(source)).is_some() && parse(row.cell(target)).is_some())
    };
    let has_integer_endpoints = do_endpoints_parse(parse_unsigned);
    let has_whitespace_separated_ids = !table.is_delimited() && do_endpoints_parse(parse_digits);
    let has_id_names = (is_edge_list_header(&names[source..]) && is_text(get_name(source).as_bytes()))
        || (has_id_marker(get_name(source)) && has_id_marker(get_name(target)))
        || (has_index && get_name(source) == "0" && effective_width <= 3 && has_integer_endpoints);
    if has_id_names && effective_width <= MAX_EDGE_COLUMNS && !table.is_distinct(source) {
        // Such names are conclusive only in a comment above whitespace-separated integers.
        return Ok(if starts_with_number && has_whitespace_separated_ids {
            TableContent::Edges
        } else {
            TableContent::Ambiguous
        });
    }
    let starts_with_x = normalize_name(get_name(0).as_bytes()).starts_with('x');
    if has_index || effective_width > 3 || starts_with_x || !has_integer_endpoints {
        return Ok(TableContent::Points);
    }

    // Two columns of integers, and at most one more column.
    let is_headerless_id_list = has_whitespace_separated_ids
        && !has_table_extension
        && (0..2).all(|column| parse_digits(first_row.cell(column)).is_some());
    let comments = String::from_utf8_lossy(table.preamble()).to_lowercase();
    if is_headerless_id_list && GRAPH_KEYWORDS.iter().any(|keyword| comments.contains(keyword)) {
        return Ok(TableContent::Edges);
    }
    let DistinctIds { row_count, ids } = collect_distinct_ids(table)?;
    // As a graph, the table would have more than 1.25 vertices per edge.
    if 4 * ids.len() > 5 * row_count + 8 {
        return Ok(TableContent::Points);
    }
    // Vertex numbers start at 0 or 1, and exceed their count by at most 10%.
    let are_ids_dense = ids.last().is_some_and(|&max_id| ids[0] <= 1 && max_id <= ids.len() + ids.len() / 10);
    let is_unnamed_and_narrow = !is_text(get_name(0).as_bytes()) && table.column_count <= 3;
    Ok(if is_headerless_id_list && is_unnamed_and_narrow && are_ids_dense {
        TableContent::Edges
    } else {
        TableContent::Ambiguous
    })
}

/// The integers in the first two columns of one chunk.
#[derive(Default)]
struct ChunkIds {
    /// The rows that the fast path parsed.
    edges: EdgeBuffer,
    /// The integers from all other rows.
    other_ids: Vec<usize>,
}

/// The integers in the first two columns of a table.
struct DistinctIds {
    /// The number of rows.
    row_count: usize,
    /// The distinct integers, in ascending order.
    ids: Vec<usize>,
}

fn collect_distinct_ids(table: &Table<'_>) -> Result<DistinctIds> {
    let fast_parser = FastEdgeParser::for_table(table, table.column_count == 3);
    let chunks = table.fold_rows_with_fast_path(
        |chunk: &mut ChunkIds, text| {
            fast_parser.as_ref().map_or(text, |parser| parser.consume_lines(text, &mut chunk.edges))
        },
        |chunk, _, cells| -> Result<()> {
            chunk.other_ids.extend(cells.iter().take(2).filter_map(|cell| parse_unsigned(cell)));
            Ok(())
        },
    )?;
    let (buffers, other_ids): (Vec<_>, Vec<_>) = chunks.into_iter().map(|chunk| (chunk.edges, chunk.other_ids)).unzip();
    let mut ids = other_ids.concat();
    let row_count = ids.len() / 2 + count_entries(&buffers);
    ids.extend(list_by_first_appearance(&buffers).into_iter().map(|id| id as usize));
    ids.par_sort_unstable();
    ids.dedup();
    Ok(DistinctIds { row_count, ids })
}
