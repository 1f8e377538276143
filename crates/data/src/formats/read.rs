//! The entry points for reading, and the dispatch to the reader of each format.

use std::path::Path;
use std::sync::Arc;

use tightcut_model::error::Result;
use tightcut_model::graph::Graph;
use tightcut_model::message;
use tightcut_model::message::Parameter;
use tightcut_model::read_options::{Format, Kind, ReadOptions};

use super::detect::{detect_binary_format, detect_text_format, has_table_extension};
use super::input::{Content, Input};
use super::sheet::OriginalFile;
use super::source::{Source, format_error};
use super::{delimited, dimacs, edge_list, gml, json_lines, matrix_market, metis, npz, numpy, pajek, parquet, xml};
use crate::table::Table;

/// Reads a file, or standard input if `path` is `-`. The data may be gzipped.
///
/// # Errors
///
/// [`Error::Io`](tightcut_model::error::Error::Io) if the file cannot be read or decompressed.
/// [`Error::Format`](tightcut_model::error::Error::Format) if it is malformed, is ambiguous, or contradicts `options`.
pub fn read(path: impl AsRef<Path>, options: &ReadOptions) -> Result<Input> {
    parse_source(Source::open(path.as_ref())?, options)
}

/// Parses `bytes` as the contents of a file called `name`.
///
/// ```
/// let bytes = b"source,target\nann,bo\nbo,cy\n".to_vec();
/// let input = tightcut::io::read_bytes("friends.csv", bytes, &Default::default())?;
/// assert_eq!((input.rows(), input.ids.text(2)), (3, "cy".to_string()));
/// # Ok::<(), tightcut::Error>(())
/// ```
///
/// # Errors
///
/// The same as [`read`].
pub fn read_bytes(name: &str, bytes: Vec<u8>, options: &ReadOptions) -> Result<Input> {
    parse_source(Source::new(name.into(), bytes)?, options)
}

/// Reads a graph in any supported format.
///
/// # Errors
///
/// The same as [`read`], and [`Error::Format`](tightcut_model::error::Error::Format) if the file contains no graph.
pub fn read_graph(path: impl AsRef<Path>) -> Result<Graph> {
    let input = read(path, &ReadOptions { kind: Kind::Graph, ..ReadOptions::default() })?;
    match input.content {
        Content::Graph(graph) => Ok(graph),
        _ => Err(format_error(&input.name, "the file contains no graph")),
    }
}

fn parse_source(mut source: Source, options: &ReadOptions) -> Result<Input> {
    let kind = options.kind;
    let mut format = options.format;
    if format == Format::Auto {
        format = detect_binary_format(&source.bytes);
    }
    if !matches!(format, Format::Npy | Format::Npz | Format::Parquet) {
        source = source.into_text()?;
    }
    if format == Format::Auto {
        format = detect_text_format(&source)?;
    }
    if !matches!(format, Format::Table | Format::Edges | Format::Npz | Format::Parquet | Format::Jsonl) {
        source.reject_column_options(options, format.into())?;
    }
    let mut input = match format {
        Format::Npy => Input::from_dense(source.name.clone(), numpy::read_points(source)?, kind)?,
        Format::Npz => npz::read(&source, options)?,
        Format::Mtx => matrix_market::read(source, kind)?,
        Format::Table | Format::Auto => {
            let has_table_extension = has_table_extension(&source.name);
            return delimited::read(source, options, has_table_extension);
        }
        Format::Parquet | Format::Jsonl => return read_data_frame(source, format, options),
        // The remaining formats can only contain a graph.
        _ if matches!(kind, Kind::Points | Kind::Distance) || (kind == Kind::Bipartite && format != Format::Edges) => {
            return Err(source.file_error(message!(
                "a {format} file contains a graph; remove {}, or pass {}",
                Parameter::Kind.with_value(kind),
                Parameter::Format.with_value("table")
            )));
        }
        Format::Edges => return edge_list::read(Table::new(&source)?, options)?.into_input(source),
        Format::Metis => metis::read(source)?,
        Format::Gml => gml::read(&source)?.apply_vertex_order(options.order)?,
        Format::Graphml | Format::Gexf => xml::read(&source)?.apply_vertex_order(options.order)?,
        Format::Dimacs => dimacs::read(&source)?,
        Format::Pajek => pajek::read(&source)?.apply_vertex_order(options.order)?,
    };
    if kind == Kind::Auto {
        let description = if matches!(input.content, Content::Graph(_)) { "a graph" } else { "points" };
        input.notes.insert(0, message!("read as {description} ({format})"));
    }
    Ok(input)
}

/// Reads a Parquet or JSON Lines file. With `keep_table`, the input retains the file so that it can be written back.
fn read_data_frame(source: Source, format: Format, options: &ReadOptions) -> Result<Input> {
    let frame =
        if format == Format::Parquet { parquet::read_frame(&source)? } else { json_lines::read_frame(&source)? };
    let mut input = frame.into_input(&source, options)?;
    if options.keep_table && (input.sheet.is_embedding || input.sheet.delimited.is_some()) {
        input.sheet.original = Some(OriginalFile { format, source: Arc::new(source) });
    }
    Ok(input)
}
