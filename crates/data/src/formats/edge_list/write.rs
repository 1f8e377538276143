//! Writing a graph as an edge list.

use std::io::Write;

use tightcut_model::error::{Error, Result};
use tightcut_model::graph::Graph;

use crate::formats::ids::Ids;
use crate::formats::text::is_comment;

/// Iterates over the edges and self-loops, and then a self-loop of weight 0 for each vertex that is in none of them.
fn list_entries(graph: &Graph) -> impl Iterator<Item = (usize, usize, f64)> + '_ {
    let is_isolated = |&u: &usize| graph.neighbours(u).len() == 0 && graph.self_loop_weight(u) == 0.0;
    graph.edges_and_self_loops().chain((0..graph.vertex_count()).filter(is_isolated).map(|u| (u, u, 0.0)))
}

/// Checks that the ids of `vertex_count` vertices can be read back from a space-separated edge list, which has no
/// quoting.
pub(in crate::formats) fn validate_unquoted_ids(ids: &Ids, vertex_count: usize) -> Result<()> {
    let needs_quotes = |id: &[u8]| id.iter().any(|&byte| byte <= b' ' || b",;|{\"".contains(&byte)) || is_comment(id);
    if ids.is_textual()
        && let Some(vertex) = (0..vertex_count).find(|&vertex| needs_quotes(&ids.bytes(vertex)))
    {
        let reason = format!("the id {:?} needs quotes; write the edges to a .csv file", ids.text(vertex));
        return Err(Error::Invalid(reason.into()));
    }
    Ok(())
}

/// Writes a header comment and one line per edge. The weight column is omitted if all weights are 1 and there are no
/// self-loops or isolated vertices.
pub(in crate::formats) fn write_space_separated(
    graph: &Graph,
    ids: &Ids,
    writer: &mut dyn Write,
) -> std::io::Result<()> {
    let is_weighted = list_entries(graph).any(|(u, v, weight)| u == v || weight != 1.0);
    writeln!(writer, "# source target{}", if is_weighted { " weight" } else { "" })?;
    list_entries(graph).try_for_each(|(u, v, weight)| {
        writer.write_all(&[&*ids.bytes(u), b" ", &ids.bytes(v)].concat())?;
        if is_weighted { writeln!(writer, " {weight:?}") } else { writeln!(writer) }
    })
}

/// Writes a CSV or TSV table with the columns `source`, `target` and `weight`.
pub(in crate::formats) fn write_delimited(
    graph: &Graph,
    ids: &Ids,
    delimiter: u8,
    writer: &mut dyn Write,
) -> std::io::Result<()> {
    let mut csv_writer = csv::WriterBuilder::new().delimiter(delimiter).from_writer(writer);
    csv_writer.write_record(["source", "target", "weight"])?;
    for (u, v, weight) in list_entries(graph) {
        csv_writer.write_record([&*ids.to_csv_cell(u), &ids.to_csv_cell(v), format!("{weight:?}").as_bytes()])?;
    }
    csv_writer.flush()
}
