//! The Pajek format: a `*Vertices` section, then any of `*Arcs`, `*Edges`, `*Arcslist`, `*Edgeslist` and `*Matrix`. A
//! project file may also contain partitions and vectors, each with its own `*Vertices` line.

use std::collections::{BTreeMap, BTreeSet};

use tightcut_model::error::Result;
use tightcut_model::graph::{EdgeBuffer, MAX_VERTICES};
use tightcut_model::message;

use super::ids::Ids;
use super::input::{Input, MatrixShape, Symmetry};
use super::number::{parse_digits, parse_number};
use super::source::Source;
use super::text::{create_skipped_note, is_comment, quote_text, split_lines, split_tokens};

/// The space-separated keywords of an edge's drawing options. One of them may follow the endpoints instead of a weight.
const DRAWING_OPTIONS: &str = "w c p s a ap l lp lr lphi lc la fos font h1 h2 k1 k2 a1 a2";

/// The section that is being parsed.
#[derive(Clone, Copy, PartialEq)]
enum Section {
    /// The part before `*Vertices`, including any `*Network` line.
    Preamble,
    /// `*Vertices`: one vertex and its label per line.
    Vertices,
    /// `*Arcs`, `*Edges` or `*Links`: one edge per line.
    Edges,
    /// `*Arcslist` or `*Edgeslist`: one vertex and its neighbors per line.
    AdjacencyLists,
    /// `*Matrix`: entries in row-major order.
    Matrix,
    /// Data that is not part of the network, such as `*Partition`.
    Skipped,
}

/// The arguments of the `*Vertices` line.
#[derive(Clone, Copy, Default)]
struct VertexCounts {
    /// The number of vertices.
    total: usize,
    /// For a two-mode network, the number of vertices in the first mode.
    first_mode: Option<usize>,
}

impl VertexCounts {
    fn parse<'a>(tokens: impl Iterator<Item = &'a [u8]>) -> Option<Self> {
        match tokens.take(3).map(parse_digits).collect::<Vec<_>>()[..] {
            [Some(total @ ..=MAX_VERTICES)] => Some(Self { total, first_mode: None }),
            [Some(total @ ..=MAX_VERTICES), Some(first_mode)] if first_mode <= total => {
                Some(Self { total, first_mode: (1..total).contains(&first_mode).then_some(first_mode) })
            }
            _ => None,
        }
    }

    /// The shape of a `*Matrix` section. In a two-mode network, rows are the first mode and columns the second.
    fn matrix_shape(self) -> MatrixShape {
        match self.first_mode {
            Some(first_mode) => MatrixShape { row_count: first_mode, column_count: self.total - first_mode },
            None => MatrixShape { row_count: self.total, column_count: self.total },
        }
    }
}

/// The state of the line-by-line parser.
struct Parser<'a> {
    /// The file.
    source: &'a Source,
    /// The current section.
    section: Section,
    /// The number of entries read so far in the current `*Matrix` section.
    matrix_entry_count: usize,
    /// The arguments of the network's `*Vertices` line, once it has been read.
    vertex_counts: Option<VertexCounts>,
    /// The label of each listed vertex.
    labels: BTreeMap<usize, Vec<u8>>,
    /// The edges of all sections.
    edges: EdgeBuffer,
    /// The headings of the skipped sections, quoted for a message.
    skipped_sections: BTreeSet<String>,
    /// The distinct relation tags of a multi-relational network.
    relations: BTreeSet<&'a [u8]>,
    /// Whether any edge has time intervals, such as `[1-5]`.
    has_time_intervals: bool,
}

/// Reads a Pajek file.
pub(super) fn read(source: &Source) -> Result<Input> {
    let mut parser = Parser {
        source,
        section: Section::Preamble,
        matrix_entry_count: 0,
        vertex_counts: None,
        labels: BTreeMap::new(),
        edges: EdgeBuffer::default(),
        skipped_sections: BTreeSet::new(),
        relations: BTreeSet::new(),
        has_time_intervals: false,
    };
    for line in split_lines(&source.bytes).filter(|line| !is_comment(line)).map(<[u8]>::trim_ascii) {
        if line.starts_with(b"*") {
            parser.finish_section(line)?;
            parser.start_section(line)?;
        } else {
            parser.parse_data_line(line)?;
        }
    }
    parser.finish_section(source.end_location())?;
    parser.into_input()
}

impl<'a> Parser<'a> {
    fn into_input(self) -> Result<Input> {
        let Some(VertexCounts { total: vertex_count, .. }) = self.vertex_counts else {
            return Err(self.source.file_error("invalid Pajek file: there is no \"*Vertices\" line"));
        };
        let ids = Ids::from_unique_labels(self.labels.into_values().collect(), vertex_count).unwrap_or(Ids::From(1));
        let mut input =
            Input::from_edge_buffers(&self.source.name, vertex_count, vec![self.edges], ids, Symmetry::NotExpected)?;
        input.notes.extend(create_skipped_note("the sections", &self.skipped_sections));
        if self.relations.len() > 1 {
            input.notes.push(message!("the {} relations were summed", self.relations.len()));
        }
        if self.has_time_intervals {
            input.notes.push("skipped: the times at which edges are present".into());
        }
        Ok(input)
    }

    /// Checks that the current section, which ends at `location`, is complete.
    fn finish_section(&self, location: &[u8]) -> Result<()> {
        let MatrixShape { row_count, column_count } = self.vertex_counts.unwrap_or_default().matrix_shape();
        if self.section == Section::Matrix && self.matrix_entry_count != row_count * column_count {
            let reason =
                format!("the matrix has fewer than {row_count} × {column_count} entries; the file may be truncated");
            return Err(self.source.line_error(location, reason));
        }
        Ok(())
    }

    /// Parses a heading `line`, which starts with `*`.
    fn start_section(&mut self, line: &'a [u8]) -> Result<()> {
        let source = self.source;
        let mut tokens = split_tokens(line[1..].trim_ascii_start());
        let name = tokens.next().unwrap_or_default();
        self.section = match &name.to_ascii_lowercase()[..] {
            b"vertices" if self.section == Section::Skipped => Section::Skipped,
            b"vertices" | b"network" if self.vertex_counts.is_some() => {
                return Err(source.line_error(line, "a second network starts here; save each network to its own file"));
            }
            b"network" => Section::Preamble,
            b"vertices" => {
                let Some(vertex_counts) = VertexCounts::parse(tokens) else {
                    let reason = format!("expected a number of vertices up to the limit of {MAX_VERTICES}");
                    return Err(source.line_error(line, reason));
                };
                self.vertex_counts = Some(vertex_counts);
                self.section = Section::Vertices;
                return Ok(());
            }
            b"arcs" | b"edges" | b"links" => Section::Edges,
            b"arcslist" | b"edgeslist" => Section::AdjacencyLists,
            b"matrix" => {
                self.matrix_entry_count = 0;
                Section::Matrix
            }
            b"partition" | b"vector" | b"permutation" | b"cluster" | b"hierarchy" | b"description" => {
                self.skipped_sections.insert(quote_text(line));
                Section::Skipped
            }
            _ => {
                let reason = format!("the section {} is unknown; fix or remove it", quote_text(name));
                return Err(source.line_error(line, reason));
            }
        };
        if let Some(relation) = tokens.next().filter(|token| token.starts_with(b":")) {
            self.relations.insert(relation);
        }
        Ok(())
    }

    fn parse_data_line(&mut self, line: &'a [u8]) -> Result<()> {
        match self.section {
            Section::Preamble => Err(self.source.line_error(line, "expected \"*Vertices\" and their number first")),
            Section::Vertices => self.parse_vertex_line(line),
            Section::Edges => self.parse_edge_line(line),
            Section::AdjacencyLists => self.parse_adjacency_line(line),
            Section::Matrix => self.parse_matrix_line(line),
            Section::Skipped => Ok(()),
        }
    }

    fn parse_vertex_line(&mut self, line: &[u8]) -> Result<()> {
        let source = self.source;
        let mut tokens = split_tokens(line);
        let vertex = self.parse_vertex(line, tokens.next())?;
        let mut label = tokens.next().unwrap_or_default();
        if label.starts_with(b"\"") {
            // A quoted label may contain spaces.
            let text = &line[source.offset(label) - source.offset(line) + 1..];
            label = &text[..memchr::memchr(b'"', text).unwrap_or(text.len())];
        }
        if self.labels.insert(vertex, label.to_vec()).is_some() {
            return Err(
                source.line_error(line, "this vertex is listed twice; a line such as \"*Edges\" may be missing")
            );
        }
        Ok(())
    }

    fn parse_edge_line(&mut self, line: &'a [u8]) -> Result<()> {
        let mut tokens = split_tokens(line).peekable();
        if let Some(relation) = tokens.next_if(|token| token.ends_with(b":")) {
            self.relations.insert(relation);
        }
        let u = self.parse_vertex(line, tokens.next())?;
        let v = self.parse_vertex(line, tokens.next())?;
        let is_drawing_option =
            |token: &[u8]| DRAWING_OPTIONS.split(' ').any(|option| token.eq_ignore_ascii_case(option.as_bytes()));
        let is_time_interval = |token: &[u8]| token[0] == b'[';
        let weight = match tokens.next_if(|token| !is_drawing_option(token) && !is_time_interval(token)) {
            Some(token) => self.source.parse_weight(line, Some(token))?,
            None => 1.0,
        };
        self.add_edge(line, u, v, weight)?;
        if tokens.peek().is_some_and(|token| parse_number(token).is_some()) {
            let reason = "the line has more than two endpoints and a weight; for adjacency lists, use \"*Edgeslist\"";
            return Err(self.source.line_error(line, reason));
        }
        self.has_time_intervals |= tokens.any(is_time_interval);
        Ok(())
    }

    fn parse_adjacency_line(&mut self, line: &[u8]) -> Result<()> {
        let mut tokens = split_tokens(line);
        let u = self.parse_vertex(line, tokens.next())?;
        for token in tokens {
            let v = self.parse_vertex(line, Some(token))?;
            self.add_edge(line, u, v, 1.0)?;
        }
        Ok(())
    }

    fn parse_matrix_line(&mut self, line: &[u8]) -> Result<()> {
        let vertex_counts = self.vertex_counts.unwrap_or_default();
        let MatrixShape { row_count, column_count } = vertex_counts.matrix_shape();
        let first_column_vertex = vertex_counts.first_mode.unwrap_or(0);
        for token in split_tokens(line) {
            if self.matrix_entry_count == row_count * column_count {
                let reason = format!("the matrix has more than {row_count} × {column_count} entries");
                return Err(self.source.line_error(line, reason));
            }
            let row = self.matrix_entry_count / column_count;
            let column = self.matrix_entry_count % column_count;
            let weight = self.source.parse_weight(line, Some(token))?;
            self.add_edge(line, row, first_column_vertex + column, weight)?;
            self.matrix_entry_count += 1;
        }
        Ok(())
    }

    fn parse_vertex(&self, line: &[u8], token: Option<&[u8]>) -> Result<usize> {
        self.source.parse_vertex(line, token, self.vertex_counts.unwrap_or_default().total)
    }

    fn add_edge(&mut self, line: &[u8], u: usize, v: usize, weight: f64) -> Result<()> {
        self.edges.push(u, v, weight).map_err(|reason| self.source.line_error(line, reason))
    }
}
