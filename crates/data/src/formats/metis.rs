//! The METIS graph format: a header `n m [fmt [ncon]]`, then one line with the neighbors of each vertex. A blank line
//! is a vertex without neighbors.

use std::io::Write;

use tightcut_linalg::parallel::ParallelTasks;
use tightcut_model::error::{Error, Result};
use tightcut_model::graph::{EdgeBuffer, Graph, MAX_EDGES, MAX_VERTICES};

use super::fast_path::{parse_float_prefix, parse_integer_prefix};
use super::ids::Ids;
use super::input::{Content, Input, Symmetry, count_entries};
use super::number::parse_digits;
use super::source::{Source, format_error};
use super::text::{is_comment, parse_chunks, quote_text, split_chunks, split_lines, split_tokens};
use super::vertex_weights::{create_multiple_weights_note, deinterleave_weights};

/// The valid values of `fmt`. Its three digits flag communication sizes, vertex weights and edge weights.
const FORMAT_CODES: [usize; 8] = [0, 1, 10, 11, 100, 101, 110, 111];

/// The first line of a METIS file.
struct Header {
    /// The number of vertices, `n`.
    vertex_count: usize,
    /// The number of undirected edges, `m`.
    edge_count: usize,
    /// Whether each line starts with a communication size, which is ignored.
    has_communication_sizes: bool,
    /// The number of weights of each vertex: `ncon`, or 0 without vertex weights.
    vertex_weight_count: usize,
    /// Whether each neighbor is followed by an edge weight.
    has_edge_weights: bool,
}

impl Header {
    fn parse(line: &[u8]) -> Option<Self> {
        let fields: Vec<usize> = split_tokens(line).take(5).map(parse_digits).collect::<Option<_>>()?;
        let format_code = fields.get(2).copied().unwrap_or(0);
        let constraint_count = fields.get(3).copied().unwrap_or(1).max(1);
        if !(2..=4).contains(&fields.len()) || !FORMAT_CODES.contains(&format_code) {
            return None;
        }
        Some(Self {
            vertex_count: fields[0],
            edge_count: fields[1],
            has_communication_sizes: format_code >= 100,
            vertex_weight_count: if format_code % 100 >= 10 { constraint_count } else { 0 },
            has_edge_weights: format_code % 10 == 1,
        })
    }

    /// The number of tokens for each neighbor.
    fn tokens_per_arc(&self) -> usize {
        if self.has_edge_weights { 2 } else { 1 }
    }
}

/// Iterates over the lines of `text` that are not comments, including blank lines.
fn split_vertex_lines(text: &[u8]) -> impl Iterator<Item = &[u8]> {
    split_lines(text).filter(|line| !matches!(line.trim_ascii_start(), [b'%' | b'#', ..]))
}

fn count_vertex_lines(text: &[u8]) -> usize {
    match memchr::memchr2(b'%', b'#', text) {
        None if text.ends_with(b"\n") => memchr::memchr_iter(b'\n', text).count(),
        _ => split_vertex_lines(text).count(),
    }
}

fn find_header_line(source: &Source) -> Option<&[u8]> {
    split_lines(&source.bytes).find(|line| !is_comment(line))
}

/// Whether `source` has a METIS header, followed by exactly the numbers of lines and tokens that the header declares.
pub(super) fn matches_format(source: &Source) -> bool {
    let Some(header_line) = find_header_line(source) else { return false };
    let Some(header) = Header::parse(header_line) else { return false };
    let body = source.text_after(header_line);
    let tokens_per_vertex = header.vertex_weight_count + usize::from(header.has_communication_sizes);
    let expected_token_count = header.vertex_count as u128 * tokens_per_vertex as u128
        + 2 * header.edge_count as u128 * header.tokens_per_arc() as u128;
    header.vertex_count > 2
        && count_vertex_lines(body) == header.vertex_count
        && split_vertex_lines(body).flat_map(split_tokens).count() as u128 == expected_token_count
}

/// An arc that was parsed from the start of a text.
struct ArcPrefix<'a> {
    /// The 1-based number of the neighbor.
    neighbor_number: usize,
    /// The edge weight.
    weight: f64,
    /// The remaining text.
    rest: &'a [u8],
}

/// Parses one arc on the fast path.
#[inline(always)]
fn parse_arc_prefix(text: &[u8], has_weight: bool) -> Option<ArcPrefix<'_>> {
    let is_separator = |byte: u8| matches!(byte, b' ' | b'\n');
    let neighbor = parse_integer_prefix(text)?;
    if !has_weight {
        let arc = ArcPrefix { neighbor_number: neighbor.value, weight: 1.0, rest: neighbor.rest };
        return is_separator(neighbor.terminator).then_some(arc);
    }
    let weight = parse_float_prefix(neighbor.rest)?;
    let arc = ArcPrefix { neighbor_number: neighbor.value, weight: weight.value, rest: weight.rest };
    (neighbor.terminator == b' ' && is_separator(weight.terminator)).then_some(arc)
}

/// Parses the lines of `chunk`, which start at `first_vertex`. Returns their arcs and their interleaved vertex weights.
fn parse_chunk(source: &Source, header: &Header, chunk: &[u8], first_vertex: usize) -> Result<(EdgeBuffer, Vec<f64>)> {
    let n = header.vertex_count;
    let separator_count = memchr::memchr_iter(b' ', chunk).count() + memchr::memchr_iter(b'\n', chunk).count();
    let mut edges = EdgeBuffer::with_capacity(separator_count / header.tokens_per_arc());
    let mut vertex_weights = Vec::new();
    for (u, line) in (first_vertex..).zip(split_vertex_lines(chunk)) {
        let mut tokens = split_tokens(line);
        if u >= n {
            if tokens.next().is_none() {
                continue;
            }
            let reason = format!("the header promises {n} vertices, but more follow; a blank line counts as a vertex");
            return Err(source.line_error(line, reason));
        }
        if header.has_communication_sizes {
            source.parse_weight(line, tokens.next())?;
        }
        for _ in 0..header.vertex_weight_count {
            vertex_weights.push(source.parse_weight(line, tokens.next())?);
        }

        // The fast path reads from the file and not from `line`, because it loads 9 bytes at a time.
        let mut offset = tokens.next().map_or(line.len(), |token| source.offset(token) - source.offset(line));
        let mut text = &source.bytes[source.offset(line) + offset..];
        while offset < line.len()
            && let Some(ArcPrefix { neighbor_number, weight, rest }) = parse_arc_prefix(text, header.has_edge_weights)
            && (1..=n).contains(&neighbor_number)
        {
            edges.push(u, neighbor_number - 1, weight).map_err(|reason| source.line_error(line, reason))?;
            offset += text.len() - rest.len();
            text = rest;
        }

        // The general path takes over from the first token that the fast path did not accept.
        let mut tokens = split_tokens(&line[offset.min(line.len())..]);
        while let Some(token) = tokens.next() {
            let v = source.parse_vertex(line, Some(token), n)?;
            let weight = if header.has_edge_weights { source.parse_weight(line, tokens.next())? } else { 1.0 };
            edges.push(u, v, weight).map_err(|reason| source.line_error(line, reason))?;
        }
    }
    Ok((edges, vertex_weights))
}

/// Returns the header's line and its contents, after checking them against the size limits.
fn read_header(source: &Source) -> Result<(&[u8], Header)> {
    let line = find_header_line(source).ok_or_else(|| source.file_error("the file contains no graph"))?;
    let Some(header) = Header::parse(line) else {
        let reason = format!("expected a METIS header \"vertices edges [format]\", but found {}", quote_text(line));
        return Err(source.line_error(line, reason));
    };
    if header.vertex_count > MAX_VERTICES || header.edge_count > MAX_EDGES {
        let reason = format!("the header is above the limit of {MAX_VERTICES} vertices and {MAX_EDGES} edges");
        return Err(source.line_error(line, reason));
    }
    Ok((line, header))
}

/// Reads a METIS file.
pub(super) fn read(source: Source) -> Result<Input> {
    let (header_line, header) = read_header(&source)?;
    let n = header.vertex_count;
    let chunks = split_chunks(source.text_after(header_line));
    let chunk_line_counts: Vec<usize> = chunks.iter().map_parallel(|chunk| count_vertex_lines(chunk));
    let mut first_vertices = Vec::with_capacity(chunks.len());
    let mut line_count = 0;
    for chunk_line_count in chunk_line_counts {
        first_vertices.push(line_count);
        line_count += chunk_line_count;
    }
    let parsed_chunks = parse_chunks(chunks.iter().zip(&first_vertices), |(chunk, &first_vertex)| {
        parse_chunk(&source, &header, chunk, first_vertex)
    })?;
    let (buffers, chunk_weights): (Vec<EdgeBuffer>, Vec<Vec<f64>>) = parsed_chunks.into_iter().unzip();
    let arc_count = count_entries(&buffers);

    // Editors strip trailing blank lines. That is accepted if the missing lines can only have been blank.
    if line_count < n {
        let mut arcs = buffers.iter().flat_map(|buffer| &buffer.endpoints);
        if arc_count != 2 * header.edge_count
            || header.vertex_weight_count > 0
            || arcs.any(|&[_, v]| v as usize >= line_count)
        {
            let reason = format!(
                "the header promises {n} vertices, but only {line_count} lines follow; the file may be truncated"
            );
            return Err(source.line_error(header_line, reason));
        }
    }

    let header_line_number = source.line_number(header_line);
    let name = source.into_name();
    let mut input = Input::from_edge_buffers(&name, n, buffers, Ids::From(1), Symmetry::Expected)?;
    if let Content::Graph(graph) = &mut input.content {
        let expected = header.edge_count;
        let actual = graph.edge_count();
        if ![arc_count, arc_count / 2, actual].contains(&expected) {
            let reason =
                format!("the header promises {expected} edges, but the lines contain {actual}; check its format code");
            return Err(Error::Format { file: name, line: Some(header_line_number), message: reason.into() });
        }
        if header.vertex_weight_count > 0 {
            let weights = chunk_weights.concat();
            // In a file without vertices, nothing else limits the `ncon` that the header declares.
            let weight_count = header.vertex_weight_count.min(weights.len());
            graph
                .set_vertex_weights(deinterleave_weights(&weights, weight_count))
                .map_err(|error| format_error(&name, error.message()))?;
        }
    }
    if header.vertex_weight_count > 1 {
        input.notes.push(create_multiple_weights_note(header.vertex_weight_count));
    }
    if header.has_communication_sizes {
        input.notes.push("skipped: the communication size of each vertex".into());
    }
    Ok(input)
}

/// Returns the reason why METIS itself would reject the file that [`write()`] produces for `graph`, if there is one.
pub(super) fn find_incompatibility(graph: &Graph) -> Option<&'static str> {
    let vertex_weights = graph.sizes().into_iter().chain(graph.extra_sizes.iter().map(Vec::as_slice)).flatten();
    let mut weights = graph.adjacency().values.iter().chain(vertex_weights);
    match weights.find(|&&weight| f64::from(weight as i32) != weight) {
        Some(weight) if weight.fract() != 0.0 => Some("it has fractional weights; scale and round them"),
        Some(_) => Some("it has weights that exceed 32 bits; scale them down"),
        None => (graph.edge_count() == 0).then_some("it has no edges"),
    }
}

/// Writes `graph` in METIS format. Weights are not rounded, although METIS itself requires integers.
pub(super) fn write(graph: &Graph, writer: &mut dyn Write) -> std::io::Result<()> {
    let has_edge_weights = graph.edges().any(|(.., weight)| weight != 1.0);
    let has_vertex_weights = graph.has_sizes();
    write!(writer, "{} {}", graph.vertex_count(), graph.edge_count())?;
    if has_vertex_weights || has_edge_weights {
        write!(writer, " 0{}{}", u8::from(has_vertex_weights), u8::from(has_edge_weights))?;
    }
    if !graph.extra_sizes.is_empty() {
        write!(writer, " {}", graph.extra_sizes.len() + 1)?;
    }
    writeln!(writer)?;
    for u in 0..graph.vertex_count() {
        let mut separator = "";
        if has_vertex_weights {
            write!(writer, "{}", graph.sizes().map_or(1.0, |weights| weights[u]))?;
            for weights in &graph.extra_sizes {
                write!(writer, " {}", weights[u])?;
            }
            separator = " ";
        }
        for (v, weight) in graph.neighbours(u) {
            write!(writer, "{separator}{}", v + 1)?;
            separator = " ";
            if has_edge_weights {
                write!(writer, " {weight}")?;
            }
        }
        writeln!(writer)?;
    }
    Ok(())
}
