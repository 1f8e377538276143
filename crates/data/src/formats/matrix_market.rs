//! The Matrix Market format: coordinate or array layout; real, integer or pattern entries; general or symmetric.

use std::io::Write;

use tightcut_model::error::{Error, Result};
use tightcut_model::graph::{EdgeBuffer, Graph, MAX_EDGES, MAX_VERTICES};
use tightcut_model::message;
use tightcut_model::message::Parameter;
use tightcut_model::read_options::Kind;

use super::fast_path::FastEdgeParser;
use super::ids::Ids;
use super::input::{Input, MatrixShape, Symmetry, count_entries, looks_like_distances};
use super::number::parse_unsigned;
use super::source::Source;
use super::text::{is_comment, parse_chunks, quote_text, split_chunks, split_first_line, split_lines, split_tokens};
use crate::points::Points;

/// The first line of the file: `%%MatrixMarket matrix LAYOUT FIELD SYMMETRY`.
#[derive(Clone, Copy)]
struct Banner {
    /// Whether the layout is `array`, as opposed to `coordinate`.
    is_dense: bool,
    /// Whether the field is `pattern`, so that entries have no values.
    is_pattern: bool,
    /// Whether only one triangle is stored.
    is_symmetric: bool,
}

impl Banner {
    fn parse(source: &Source, line: &[u8]) -> Result<Self> {
        let text = String::from_utf8_lossy(line).to_lowercase();
        let tokens: Vec<&str> = text.split_whitespace().collect();
        let ["%%matrixmarket" | "%matrixmarket", "matrix", layout @ ("coordinate" | "array"), field, symmetry, ..] =
            tokens[..]
        else {
            let reason = "expected a banner such as \"%%MatrixMarket matrix coordinate real symmetric\"";
            return Err(source.line_error(line, reason));
        };
        if !matches!(field, "real" | "double" | "integer" | "unsigned-integer" | "pattern") {
            return Err(source.line_error(line, format!("invalid field {field:?}: expected real, integer or pattern")));
        }
        let is_symmetric = match symmetry {
            "general" => false,
            "symmetric" | "hermitian" => true,
            "skew-symmetric" => {
                let reason = "a skew-symmetric matrix has negative entries; save their absolute values";
                return Err(source.line_error(line, reason));
            }
            _ => {
                let reason = format!("invalid symmetry {symmetry:?}: expected general or symmetric");
                return Err(source.line_error(line, reason));
            }
        };
        Ok(Self { is_dense: layout == "array", is_pattern: field == "pattern", is_symmetric })
    }
}

/// Reads a Matrix Market file, and interprets the matrix according to `kind`.
pub(super) fn read(source: Source, kind: Kind) -> Result<Input> {
    let banner_line = split_lines(source.bytes.trim_ascii_start()).next().unwrap_or(&source.bytes);
    let banner = Banner::parse(&source, banner_line)?;
    let size_line = split_lines(source.text_after(banner_line))
        .find(|line| !is_comment(line))
        .ok_or_else(|| source.file_error("the line with the sizes is missing"))?;
    let sizes: Option<Vec<usize>> = split_tokens(size_line).map(parse_unsigned).collect();
    let create_parser = |row_count, column_count| EntryParser {
        source: &source,
        banner,
        size_line,
        shape: MatrixShape { row_count, column_count },
    };
    let mut input = match sizes.as_deref() {
        Some(&[row_count, column_count]) if banner.is_dense && (row_count == column_count || !banner.is_symmetric) => {
            interpret_dense_matrix(&source, create_parser(row_count, column_count).read_dense_matrix()?, kind)?
        }
        Some(&[row_count, column_count, entry_count]) if !banner.is_dense => {
            let parser = create_parser(row_count, column_count);
            if parser.shape.is_adjacency(kind) {
                let buffers = parser.read_edges(entry_count)?;
                let symmetry = if banner.is_symmetric { Symmetry::NotExpected } else { Symmetry::Expected };
                Input::from_edge_buffers(&source.into_name(), row_count, buffers, Ids::From(1), symmetry)?
            } else {
                Input::from_dense(&source.name, parser.read_sparse_matrix(entry_count)?, kind)?
            }
        }
        _ => {
            let reason = format!("expected the sizes of the matrix, but found {}", quote_text(size_line));
            return Err(source.line_error(size_line, reason));
        }
    };
    match &mut input.ids {
        Ids::Sides(sides) => sides.ids = [Ids::From(1), Ids::From(1)],
        ids => *ids = Ids::From(1),
    }
    Ok(input)
}

/// With [`Kind::Auto`], a square dense `matrix` is an affinity matrix, and is rejected if it looks like distances.
fn interpret_dense_matrix(source: &Source, matrix: Points, kind: Kind) -> Result<Input> {
    if kind != Kind::Auto || matrix.len() != matrix.dimension() {
        return Input::from_dense(&source.name, matrix, kind);
    }
    if looks_like_distances(&matrix) {
        return Err(source.file_error(message!(
            "this matrix could contain distances; pass {} or {}",
            Parameter::Kind.with_value("distance"),
            Parameter::Kind.with_value("affinity")
        )));
    }
    Input::from_dense(&source.name, matrix, Kind::Affinity)
}

/// The parser for the entries that follow the size line.
struct EntryParser<'a> {
    /// The file.
    source: &'a Source,
    /// The file's banner.
    banner: Banner,
    /// The line with the dimensions of the matrix.
    size_line: &'a [u8],
    /// The dimensions of the matrix.
    shape: MatrixShape,
}

impl EntryParser<'_> {
    /// Reads a coordinate matrix as the edges of a graph.
    fn read_edges(&self, entry_count: usize) -> Result<Vec<EdgeBuffer>> {
        if self.shape.row_count > MAX_VERTICES || entry_count > MAX_EDGES {
            let reason = format!("the sizes are above the limit of {MAX_VERTICES} vertices and {MAX_EDGES} entries");
            return Err(self.source.line_error(self.size_line, reason));
        }
        let buffers = parse_chunks(split_chunks(self.body()), |chunk| self.parse_edge_chunk(chunk))?;
        let actual_count = count_entries(&buffers);
        if actual_count != entry_count {
            return Err(self.entry_count_error(entry_count as u128, actual_count));
        }
        Ok(buffers)
    }

    fn parse_edge_chunk(&self, mut text: &[u8]) -> Result<EdgeBuffer> {
        let mut edges = EdgeBuffer::default();
        let fast_parser = FastEdgeParser {
            separators: *b" \t",
            is_weighted: !self.banner.is_pattern,
            vertex_numbers: 1..self.shape.row_count + 1,
        };
        while let Some((line, rest)) = split_first_line(fast_parser.consume_lines(text, &mut edges)) {
            text = rest;
            if is_comment(line) {
                continue;
            }
            let (u, v, weight) = self.parse_entry(line)?;
            edges.push(u, v, weight).map_err(|reason| self.source.line_error(line, reason))?;
        }
        Ok(edges)
    }

    /// Reads a coordinate matrix as sparse rows.
    fn read_sparse_matrix(&self, entry_count: usize) -> Result<Points> {
        let parse_chunk = |chunk: &[u8]| -> Result<Vec<_>> {
            split_lines(chunk).filter(|line| !is_comment(line)).map(|line| self.parse_entry(line)).collect()
        };
        let chunk_entries = parse_chunks(split_chunks(self.body()), parse_chunk)?;
        let actual_count = chunk_entries.iter().map(Vec::len).sum();
        if actual_count != entry_count {
            return Err(self.entry_count_error(entry_count as u128, actual_count));
        }
        let entries = chunk_entries.iter().flatten().copied();
        let mirrored_entries = entries
            .clone()
            .filter(|&(row, column, _)| self.banner.is_symmetric && row != column)
            .map(|(row, column, value)| (column, row, value));
        Points::from_sparse(self.shape.row_count, self.shape.column_count, entries.chain(mirrored_entries))
            .map_err(|error| self.source.file_error(error.message()))
    }

    /// Parses a line of a coordinate matrix as `(row, column, value)`, with 0-based indices.
    #[inline(always)]
    fn parse_entry(&self, line: &[u8]) -> Result<(usize, usize, f64)> {
        let mut tokens = split_tokens(line);
        let row = self.source.parse_vertex(line, tokens.next(), self.shape.row_count)?;
        let column = self.source.parse_vertex(line, tokens.next(), self.shape.column_count)?;
        let value = if self.banner.is_pattern { 1.0 } else { self.source.parse_weight(line, tokens.next())? };
        if tokens.next().is_some() {
            let reason = "the line has more numbers than the banner allows; fix the line or the banner";
            return Err(self.source.line_error(line, reason));
        }
        Ok((row, column, value))
    }

    /// Reads an array matrix. Its entries are in column-major order, and a symmetric one has only its lower triangle.
    fn read_dense_matrix(&self) -> Result<Points> {
        let MatrixShape { row_count, column_count } = self.shape;
        let tokens = split_lines(self.body()).filter(|line| !is_comment(line)).flat_map(split_tokens);
        let values = tokens.map(|token| self.source.parse_weight(token, Some(token))).collect::<Result<Vec<f64>>>()?;
        let expected_count = if self.banner.is_symmetric {
            row_count as u128 * (row_count as u128 + 1) / 2
        } else {
            row_count as u128 * column_count as u128
        };
        if values.len() as u128 != expected_count || expected_count == 0 {
            return Err(self.entry_count_error(expected_count, values.len()));
        }
        let get_entry = |row_major_index: usize| {
            let row = row_major_index / column_count;
            let column = row_major_index % column_count;
            if self.banner.is_symmetric {
                let stored_row = row.max(column);
                let stored_column = row.min(column);
                values[stored_column * row_count - stored_column * (stored_column + 1) / 2 + stored_row]
            } else {
                values[column * row_count + row]
            }
        };
        Points::new((0..row_count * column_count).map(get_entry).collect(), column_count)
            .map_err(|error| self.source.file_error(error.to_string()))
    }

    /// The text after the size line.
    fn body(&self) -> &[u8] {
        self.source.text_after(self.size_line)
    }

    fn entry_count_error(&self, expected: u128, actual: usize) -> Error {
        let reason = format!("the header promises {expected} entries, but {actual} follow; the file may be truncated");
        self.source.line_error(self.size_line, reason)
    }
}

/// Writes the lower triangle of the adjacency matrix of `graph`, as a pattern if all weights are 1.
pub(super) fn write(graph: &Graph, writer: &mut dyn Write) -> std::io::Result<()> {
    let n = graph.vertex_count();
    let is_weighted = graph.edges_and_self_loops().any(|(.., weight)| weight != 1.0);
    let field = if is_weighted { "real" } else { "pattern" };
    writeln!(writer, "%%MatrixMarket matrix coordinate {field} symmetric")?;
    writeln!(writer, "{n} {n} {}", graph.edges_and_self_loops().count())?;
    graph.edges_and_self_loops().try_for_each(|(u, v, weight)| {
        if is_weighted {
            writeln!(writer, "{} {} {weight:?}", v + 1, u + 1)
        } else {
            writeln!(writer, "{} {}", v + 1, u + 1)
        }
    })
}
