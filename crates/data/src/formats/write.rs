//! The entry points for writing graphs and matrices, which select a format by the output's extension.

use tightcut_model::error::{Error, Result};
use tightcut_model::graph::Graph;
use tightcut_model::read_options::Format;
use tightcut_model::{ensure, message};

use super::edge_list::write as edge_list;
use super::ids::Ids;
use super::output::Output;
use super::{matrix_market, metis, numpy};

/// Writes a graph as Matrix Market, METIS or an edge list, depending on the extension. A stream such as standard output
/// gets Matrix Market, unless it has a METIS extension.
///
/// # Errors
///
/// [`Error::Invalid`] if `ids` does not have one id for each vertex, if the extension is unsupported, or if an id needs
/// quoting and the format is a space-separated edge list. [`Error::Io`] if writing fails.
pub fn write_graph(output: &Output, graph: &Graph, ids: &Ids) -> Result<()> {
    ids.validate_count(graph.vertex_count())?;
    let extension = output.extension();
    match output.format() {
        Format::Metis => output.write(|writer| metis::write(graph, writer)),
        format if format == Format::Mtx || !output.is_file() => {
            output.write(|writer| matrix_market::write(graph, writer))
        }
        Format::Table => {
            let delimiter = if extension == "tsv" { b'\t' } else { b',' };
            output.write(|writer| edge_list::write_delimited(graph, ids, delimiter, writer))
        }
        format if format == Format::Edges || extension == "txt" => {
            edge_list::validate_unquoted_ids(ids, graph.vertex_count())?;
            output.write(|writer| edge_list::write_space_separated(graph, ids, writer))
        }
        _ => Err(Error::Invalid(message!(
            "{}: unsupported extension for a graph; use .mtx, .graph, .edges or .csv",
            output.path.display()
        ))),
    }
}

/// Writes the row-major matrix `values`, which has one column for each of `names`. The format is `.npy` for that
/// extension and CSV otherwise. A CSV file starts with a column of `ids` if they are given.
///
/// # Errors
///
/// [`Error::Invalid`] if `names` is empty, if the length of `values` is not a multiple of the length of `names`, or if
/// `ids` does not have one id for each row. [`Error::Io`] if writing fails.
pub fn write_matrix<T>(output: &Output, values: &[T], names: &[String], ids: Option<&Ids>) -> Result<()>
where
    T: npyz::AutoSerialize + Copy + std::fmt::Display,
{
    let value_count = values.len();
    let column_count = names.len();
    ensure!(column_count > 0, "invalid names of length 0: expected at least 1 column name");
    ensure!(
        value_count.is_multiple_of(column_count),
        "invalid values of length {value_count}: expected a multiple of {column_count}, the number of names"
    );
    let row_count = value_count / column_count;
    if let Some(ids) = ids {
        ids.validate_count(row_count)?;
    }
    if output.extension() == "npy" {
        return output.write(|writer| numpy::write_array(writer, &[row_count, column_count], values.iter().copied()));
    }
    output.write(|writer| {
        let mut csv_writer = csv::Writer::from_writer(writer);
        if ids.is_some() {
            csv_writer.write_field("vertex")?;
        }
        csv_writer.write_record(names)?;
        for (row, row_values) in values.chunks(column_count).enumerate() {
            if let Some(ids) = ids {
                csv_writer.write_field(ids.to_csv_cell(row))?;
            }
            csv_writer.write_record(row_values.iter().map(T::to_string))?;
        }
        csv_writer.flush()
    })
}
