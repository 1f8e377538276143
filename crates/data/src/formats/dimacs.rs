//! The DIMACS format: `c` comment lines, a problem line `p PROBLEM vertices edges`, and then `a` or `e` lines with two
//! endpoints and an optional weight. The files of the PACE challenges omit that letter.

use tightcut_model::error::Result;
use tightcut_model::graph::{EdgeBuffer, MAX_EDGES, MAX_VERTICES};
use tightcut_model::message;
use tightcut_model::message::Parameter;

use super::ids::Ids;
use super::input::{Content, Input, Symmetry, count_entries};
use super::number::parse_digits;
use super::source::Source;
use super::text::{is_comment, parse_chunks, quote_text, split_chunks, split_lines, split_tokens};

/// The problem types whose lines are edges with at most one weight.
const SUPPORTED_PROBLEMS: [&[u8]; 10] = [b"sp", b"edge", b"edges", b"col", b"clq", b"max", b"cut", b"tw", b"td", b"ds"];

/// Iterates over the lines of `text` that are neither blank nor comments.
fn split_statements(text: &[u8]) -> impl Iterator<Item = &[u8]> {
    split_lines(text).filter(|line| !is_comment(line) && !matches!(line.trim_ascii_start(), [b'c' | b'C', ..]))
}

/// The problem line.
struct Header<'a> {
    /// The line itself.
    line: &'a [u8],
    /// The problem type, in lowercase.
    problem: Vec<u8>,
    /// The declared number of vertices.
    vertex_count: usize,
    /// The declared number of edges.
    edge_count: usize,
}

impl<'a> Header<'a> {
    fn parse(source: &'a Source) -> Option<Self> {
        let line = split_statements(&source.bytes).next()?;
        match split_tokens(line).take(5).collect::<Vec<_>>()[..] {
            [b"p" | b"P", problem, vertex_count, edge_count] if problem.iter().all(u8::is_ascii_alphabetic) => {
                Some(Self {
                    line,
                    problem: problem.to_ascii_lowercase(),
                    vertex_count: parse_digits(vertex_count)?,
                    edge_count: parse_digits(edge_count)?,
                })
            }
            _ => None,
        }
    }
}

/// Whether the first statement of `source` is a DIMACS problem line.
pub(super) fn matches_format(source: &Source) -> bool {
    Header::parse(source).is_some()
}

/// The contents of one chunk of lines.
#[derive(Default)]
struct ParsedChunk {
    /// The edges from `a` and `e` lines.
    edges: EdgeBuffer,
    /// The `(vertex, weight)` pairs from `n` lines.
    vertex_weights: Vec<(usize, f64)>,
    /// Whether an `n` line declares the source or the sink of a flow problem.
    has_terminals: bool,
}

fn parse_chunk(source: &Source, text: &[u8], vertex_count: usize) -> Result<ParsedChunk> {
    let mut chunk = ParsedChunk::default();
    for line in split_statements(text) {
        let mut tokens = split_tokens(line).peekable();
        let line_type = tokens.next_if(|token| token[0].is_ascii_alphabetic()).unwrap_or(b"e");
        match line_type {
            b"a" | b"A" | b"e" | b"E" => {
                let u = source.parse_vertex(line, tokens.next(), vertex_count)?;
                let v = source.parse_vertex(line, tokens.next(), vertex_count)?;
                let weight = tokens.next().map_or(Ok(1.0), |token| source.parse_weight(line, Some(token)))?;
                chunk.edges.push(u, v, weight).map_err(|reason| source.line_error(line, reason))?;
            }
            b"n" | b"N" => {
                let vertex = source.parse_vertex(line, tokens.next(), vertex_count)?;
                match tokens.next() {
                    Some(b"s" | b"t") => chunk.has_terminals = true,
                    token => chunk.vertex_weights.push((vertex, source.parse_weight(line, token)?)),
                }
            }
            _ => {
                let reason = format!("invalid line type {}: expected c, a, e or n", quote_text(line_type));
                return Err(source.line_error(line, reason));
            }
        }
        if let Some(token) = tokens.next() {
            let reason = format!("unexpected {}: expected at most two endpoints and one weight", quote_text(token));
            return Err(source.line_error(line, reason));
        }
    }
    Ok(chunk)
}

/// Reads a DIMACS file.
pub(super) fn read(source: &Source) -> Result<Input> {
    let Some(Header { line: header_line, problem, vertex_count, edge_count }) = Header::parse(source) else {
        return Err(source.file_error("expected a DIMACS line such as \"p edge VERTICES EDGES\" after the comments"));
    };
    if !SUPPORTED_PROBLEMS.contains(&&problem[..]) {
        let reason =
            format!("unsupported problem {}: it defines no graph with one weight per edge", quote_text(&problem));
        return Err(source.line_error(header_line, reason));
    }
    if vertex_count > MAX_VERTICES || edge_count > MAX_EDGES {
        let reason = format!("the header is above the limit of {MAX_VERTICES} vertices and {MAX_EDGES} edges");
        return Err(source.line_error(header_line, reason));
    }
    let chunks =
        parse_chunks(split_chunks(source.text_after(header_line)), |text| parse_chunk(source, text, vertex_count))?;
    let has_terminals = chunks.iter().any(|chunk| chunk.has_terminals);
    let (buffers, chunk_weights): (Vec<EdgeBuffer>, Vec<_>) =
        chunks.into_iter().map(|chunk| (chunk.edges, chunk.vertex_weights)).unzip();

    // Except for shortest-path problems, some collections count each edge twice, and some list it twice.
    let is_shortest_path = problem == b"sp";
    let listed_count = count_entries(&buffers);
    let differs_by_factor_two = listed_count == 2 * edge_count || 2 * listed_count == edge_count;
    if listed_count != edge_count && (is_shortest_path || !differs_by_factor_two) {
        let reason =
            format!("the header promises {edge_count} edges, but {listed_count} follow; the file may be truncated");
        return Err(source.line_error(header_line, reason));
    }

    let mut input = Input::from_edge_buffers(&source.name, vertex_count, buffers, Ids::From(1), Symmetry::NotExpected)?;
    if let Content::Graph(graph) = &mut input.content
        && chunk_weights.iter().any(|weights| !weights.is_empty())
    {
        let mut vertex_weights = vec![1.0; vertex_count];
        for &(vertex, weight) in chunk_weights.iter().flatten() {
            vertex_weights[vertex] = weight;
        }
        graph.set_sizes(vertex_weights).map_err(|error| source.file_error(error.to_string()))?;
    }
    if is_shortest_path {
        input.notes.push("each arc's length is its weight, so long arcs cost most to cut".into());
    }
    if has_terminals {
        input.notes.push(message!("skipped: the source and the sink; use {} for fixed vertices", Parameter::Fixed));
    }
    Ok(input)
}
