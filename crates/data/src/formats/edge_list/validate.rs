//! Checks for edge lists that parse, but probably do not describe the graph that the user intends.

use foldhash::HashMap;
use rayon::prelude::*;
use tightcut_model::error::Result;
use tightcut_model::graph::EdgeBuffer;
use tightcut_model::message;
use tightcut_model::message::{Message, Nested, Parameter};
use tightcut_model::read_options::{Kind, ReadOptions};

use super::vertices::Vertices;
use crate::formats::ids::Ids;
use crate::formats::input::count_entries;
use crate::formats::number::{IntegralFloat, parse_digits, parse_number};
use crate::formats::text::quote_text;
use crate::table::Table;
use crate::table::cells::is_missing;
use crate::table::column_inference::{EndpointTypes, infer_endpoint_types};
use crate::table::edge_columns::EdgeColumns;

/// Number of leading ids that are compared for the warning about similar ids.
const MAX_SIMILARITY_CHECK_IDS: usize = 100_000;

/// Rejects `ids` that show signs of a faulty export. The error is about the lexicographically smallest such id, at the
/// first line that contains it. `is_mostly_numeric` tells whether more than half of the ids are numbers.
pub(super) fn reject_corrupt_ids(table: &Table<'_>, ids: &[Vec<u8>], is_mostly_numeric: bool) -> Result<()> {
    let corrupt_ids = ids.par_iter().filter_map(|id| Some((id, diagnose_id(table, id, is_mostly_numeric)?)));
    let Some((id, reason)) = corrupt_ids.min() else { return Ok(()) };
    let mut first_location = None;
    table.for_each_row(|location, cells| {
        if first_location.is_none() && cells.contains(&&id[..]) {
            first_location = Some(location);
        }
        Ok(())
    })?;
    let location = first_location.unwrap_or(table.source.end_location());
    Err(table.source.line_error(location, format!("the id {} {reason}", quote_text(id))))
}

/// Returns what is wrong with `id` and how to fix it, as the predicate of a sentence, or `None` if it is valid.
fn diagnose_id(table: &Table<'_>, id: &[u8], is_mostly_numeric: bool) -> Option<&'static str> {
    if IntegralFloat::parse(id).is_some_and(|float| float.is_rounded) {
        Some("was rounded, so it may stand for several ids; save the ids as text")
    } else if is_mostly_numeric && is_placeholder(id) {
        Some("stands among numbers, and is not a valid vertex; fix or remove the line")
    } else if table.has_dictionaries() && id.starts_with(b"{") {
        Some("is a dictionary; each edge needs two endpoints")
    } else if table.spans_rows(id) {
        Some("contains other rows; remove the stray quotes")
    } else {
        None
    }
}

/// Whether `id` is a missing value, a spreadsheet error such as `#REF!`, the label of a total, or a non-finite number.
fn is_placeholder(id: &[u8]) -> bool {
    is_missing(id)
        || (id.starts_with(b"#") && id.ends_with(b"!"))
        || id.eq_ignore_ascii_case(b"total")
        || parse_number(id).is_some_and(|value| !value.is_finite())
}

/// Rejects endpoint columns that share an id although their names denote different entity types, such as users and
/// items.
pub(super) fn reject_mixed_entity_types(
    table: &Table<'_>,
    columns: &EdgeColumns,
    options: &ReadOptions,
    buffers: &[EdgeBuffer],
    vertices: &Vertices,
) -> Result<()> {
    let [source_name, target_name] = columns.endpoints.map(|column| table.column_name(column));
    let same_type_hint = match infer_endpoint_types(source_name, target_name) {
        EndpointTypes::Different => "rename them to source and target".into(),
        EndpointTypes::Ambiguous if options.columns.is_empty() => message!("select them with {}", Parameter::Columns),
        EndpointTypes::Ambiguous | EndpointTypes::Same => return Ok(()),
    };
    let roles = vertices.find_endpoint_roles(buffers);
    let Some(shared_vertex) = roles.iter().position(|role| role.is_source && role.is_target) else { return Ok(()) };
    let [source, target] = columns.endpoints.map(|column| table.describe_column(column));
    let id = vertices.ids.text(shared_vertex);
    Err(table.source.file_error(message!(
        "columns {source} and {target} seem to be the two sides of a bipartite graph, but both use the id {id:?}; \
         pass {}, or if they contain one type of vertex, {}",
        Parameter::Kind.with_value(Kind::Bipartite),
        Nested(&same_type_hint)
    )))
}

/// Rejects a first row that could be the number of vertices and the number of edges, which many programs write.
pub(super) fn reject_count_row(table: &Table<'_>, buffers: &[EdgeBuffer], vertex_count: usize) -> Result<()> {
    let first_row = &table.sample[0];
    // The first row was parsed as an edge, so it added one entry and up to two vertices.
    if first_row.trimmed_length() == 2
        && let Some(declared_vertex_count) = parse_digits(first_row.cell(0))
        && let Some(declared_edge_count @ 3..) = parse_digits(first_row.cell(1))
        && declared_edge_count + 1 == count_entries(buffers)
        && (declared_vertex_count..=declared_vertex_count + 2).contains(&vertex_count)
    {
        return Err(table.ambiguous_header_error("an edge, or count the vertices and edges"));
    }
    Ok(())
}

/// Creates a warning if two of the first [`MAX_SIMILARITY_CHECK_IDS`] ids differ only in case or in trailing periods.
pub(super) fn create_similar_ids_warning(ids: &Ids) -> Option<Message> {
    let Ids::Names(names) = ids else { return None };
    let mut names_by_key = HashMap::default();
    names.iter().take(MAX_SIMILARITY_CHECK_IDS).find_map(|name| {
        let key = str::from_utf8(name).ok()?.trim_end_matches('.').to_lowercase();
        let similar_name = names_by_key.insert(key, name)?;
        Some(message!(
            "{} and {} are different vertices; if they should be the same, spell them identically",
            quote_text(similar_name),
            quote_text(name)
        ))
    })
}
