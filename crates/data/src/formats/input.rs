//! The result of reading a file, and its construction from a dense or sparse matrix.

use tightcut_model::error::Result;
use tightcut_model::graph::{AssembledGraph, EdgeBuffer, Graph, Order, VertexOrdering};
use tightcut_model::message;
use tightcut_model::message::{Message, Parameter};
use tightcut_model::read_options::Kind;

use super::ids::{Ids, Sides, parse_integer_id, sort_by_id};
use super::sheet::Sheet;
use super::source::format_error;
use crate::points::Points;

/// Number of leading rows and columns that [`could_be_pairwise`] examines.
const PAIRWISE_SAMPLE_SIZE: usize = 50;
/// Maximum relative difference between two entries that [`could_be_pairwise`] treats as symmetric.
const SYMMETRY_TOLERANCE: f64 = 1e-3;
/// Number of leading rows and columns that [`looks_like_distances`] examines.
const DISTANCE_SAMPLE_SIZE: usize = 30;
/// A detour violates the triangle inequality if it is shorter than this fraction of the direct distance.
const MIN_DETOUR_FRACTION: f64 = 0.99;

/// The data in an input.
#[derive(Clone, Debug)]
pub enum Content {
    /// A graph, or a similarity matrix.
    Graph(Graph),
    /// Points, from which a graph still has to be built.
    Points(Points),
    /// A square distance matrix, from which a graph still has to be built.
    Distances(Points),
}

/// The contents of one file or array.
#[derive(Clone, Debug)]
pub struct Input {
    /// The name that messages use for this input.
    pub name: String,
    /// The graph, the points or the distances.
    pub content: Content,
    /// The id of each vertex or row.
    pub ids: Ids,
    /// The classes from [`ReadOptions::truth_column`](tightcut_model::read_options::ReadOptions::truth_column),
    /// numbered in order of first appearance.
    pub truth: Option<Vec<i32>>,
    /// The feature names and the row texts.
    pub sheet: Sheet,
    /// Messages that describe how the input was read, one sentence each.
    pub notes: Vec<Message>,
    /// Messages about possible mistakes in the input, one sentence each.
    pub warnings: Vec<Message>,
}

/// Whether a format lists each edge in both directions.
#[derive(Clone, Copy, PartialEq)]
pub(super) enum Symmetry {
    /// It does, so asymmetric entries cause a warning.
    Expected,
    /// One direction is enough.
    NotExpected,
}

impl Input {
    /// Creates an input whose rows are numbered from 0.
    pub fn new(name: impl Into<String>, content: Content) -> Self {
        Self {
            name: name.into(),
            content,
            ids: Ids::From(0),
            truth: None,
            sheet: Sheet::default(),
            notes: Vec::new(),
            warnings: Vec::new(),
        }
    }

    /// The number of vertices or rows.
    pub fn rows(&self) -> usize {
        match &self.content {
            Content::Graph(graph) => graph.vertex_count(),
            Content::Points(points) | Content::Distances(points) => points.len(),
        }
    }

    /// Interprets a dense or sparse `matrix` as points, similarities, distances or a bipartite graph, according to
    /// `kind`.
    ///
    /// # Errors
    ///
    /// [`Error::Format`](tightcut_model::error::Error::Format) if `kind` is [`Kind::Auto`] and the matrix could be
    /// pairwise, if `kind` requires a square matrix and this one is not, if a distance or a weight is invalid, or if
    /// the graph exceeds the size limits.
    pub fn from_dense(name: impl Into<String>, matrix: Points, kind: Kind) -> Result<Self> {
        let name = name.into();
        let row_count = matrix.len();
        let column_count = matrix.dimension();
        match kind {
            Kind::Auto if row_count > 2 && could_be_pairwise(&matrix) => {
                let reason = message!(
                    "this square table could contain points or pairwise values; pass {}, {} or {}",
                    Parameter::Kind.with_value("points"),
                    Parameter::Kind.with_value("affinity"),
                    Parameter::Kind.with_value("distance")
                );
                Err(format_error(&name, reason))
            }
            Kind::Auto | Kind::Points => Ok(Self::new(name, Content::Points(matrix))),
            Kind::Bipartite => Self::from_biadjacency(&name, &matrix, Ids::From(0), Ids::From(0)),
            _ if column_count != row_count => {
                let reason = message!(
                    "{} needs a square matrix, but this has {row_count} rows and {column_count} columns",
                    Parameter::Kind.with_value(kind)
                );
                Err(format_error(&name, reason))
            }
            Kind::Distance => {
                if let Some((row, column, _)) = matrix.triples().find(|&(_, _, distance)| distance < 0.0) {
                    let reason =
                        format!("the distance in row {}, column {} is negative; check the matrix", row + 1, column + 1);
                    return Err(format_error(&name, reason));
                }
                Ok(Self::new(name, Content::Distances(matrix)))
            }
            Kind::Graph | Kind::Affinity => {
                let edges = collect_edges(&name, &matrix, 0)?;
                let mut input =
                    Self::from_edge_buffers(&name, row_count, vec![edges], Ids::From(0), Symmetry::Expected)?;
                if looks_like_distances(&matrix) {
                    input.warnings.push(message!(
                        "this affinity looks like distances (a zero diagonal, and the triangle inequality holds); \
                         if so, use {}",
                        Parameter::Kind.with_value("distance")
                    ));
                }
                Ok(input)
            }
        }
    }

    /// Creates the bipartite graph between the rows and the columns of `matrix`.
    pub(super) fn from_biadjacency(name: &str, matrix: &Points, row_ids: Ids, column_ids: Ids) -> Result<Self> {
        let row_count = matrix.len();
        let edges = collect_edges(name, matrix, row_count)?;
        let sides = Sides { names: ["row", "column"].map(Into::into), ids: [row_ids, column_ids], split: row_count };
        let ids = Ids::Sides(Box::new(sides));
        Self::from_edge_buffers(name, row_count + matrix.dimension(), vec![edges], ids, Symmetry::NotExpected)
    }

    /// Creates a graph from the `(row, column, weight)` entries of a sparse similarity matrix with `vertex_count` rows.
    ///
    /// # Errors
    ///
    /// [`Error::Format`](tightcut_model::error::Error::Format) if an entry is outside the matrix or has an invalid
    /// weight. It also fails if the graph exceeds the size limits.
    pub fn from_sparse(
        name: &str,
        vertex_count: usize,
        entries: impl Iterator<Item = (usize, usize, f64)>,
    ) -> Result<Self> {
        let mut edges = EdgeBuffer::with_capacity_for(&entries)?;
        for (u, v, weight) in entries {
            let entry_error = |reason: &str| format_error(name, format!("at ({u}, {v}), {reason}"));
            if u.max(v) >= vertex_count {
                return Err(entry_error("the entry lies outside the matrix"));
            }
            edges.push(u, v, weight).map_err(|reason| entry_error(&reason))?;
        }
        Self::from_edge_buffers(name, vertex_count, vec![edges], Ids::From(0), Symmetry::Expected)
    }

    /// Assembles a graph from `buffers`, with a note about self-loops and a warning about unexpected asymmetry.
    pub(super) fn from_edge_buffers(
        name: &str,
        vertex_count: usize,
        buffers: Vec<EdgeBuffer>,
        ids: Ids,
        symmetry: Symmetry,
    ) -> Result<Self> {
        let self_loop_count: usize = buffers.iter().map(|buffer| buffer.self_loop_count).sum();
        let AssembledGraph { graph, asymmetric_pair_count } =
            EdgeBuffer::assemble(vertex_count, buffers).map_err(|error| format_error(name, error.message()))?;
        let edge_count = graph.edge_count();
        let mut input = Self { ids, ..Self::new(name, Content::Graph(graph)) };
        if self_loop_count > 0 {
            input.notes.push(message!(
                "{self_loop_count} self-loops or diagonal entries are ignored by every objective except modularity"
            ));
        }
        // If every pair is asymmetric, the file stores one triangle, which needs no warning.
        if symmetry == Symmetry::Expected && asymmetric_pair_count > 0 && asymmetric_pair_count < edge_count {
            input.warnings.push(message!(
                "the matrix is asymmetric in {asymmetric_pair_count} pairs, and the larger entry of each was used; \
                 to apply another rule, symmetrize it first"
            ));
        }
        Ok(input)
    }

    /// For a graph whose vertices are in declaration order: sorts them by id if `order` is [`Order::Ids`]. If they were
    /// sorted or all ids are integers, it also records the permutation to the other order in the graph.
    pub(super) fn apply_vertex_order(mut self, order: Option<Order>) -> Result<Self> {
        let (Content::Graph(graph), Ids::Names(names)) = (&mut self.content, &mut self.ids) else { return Ok(self) };
        let are_integers = names.iter().all(|name| parse_integer_id(name).is_some());
        if !are_integers && order != Some(Order::Ids) {
            return Ok(self);
        }
        let mut sorted_vertices: Vec<u32> = (0..names.len() as u32).collect();
        sort_by_id(&mut sorted_vertices, &names[..], are_integers);
        if order == Some(Order::Ids) {
            let mut new_indices = vec![0; sorted_vertices.len()];
            for (new_index, &vertex) in (0..).zip(&sorted_vertices) {
                new_indices[vertex as usize] = new_index;
            }
            *graph = graph.permute(&sorted_vertices)?;
            *names = sorted_vertices.iter().map(|&vertex| std::mem::take(&mut names[vertex as usize])).collect();
            graph.ordering = Some(VertexOrdering::new(Order::Ids, new_indices));
        } else {
            graph.ordering = Some(VertexOrdering::new(Order::Appearance, sorted_vertices));
        }
        Ok(self)
    }
}

/// The dimensions of a matrix.
#[derive(Clone, Copy)]
pub(super) struct MatrixShape {
    /// The number of rows.
    pub row_count: usize,
    /// The number of columns.
    pub column_count: usize,
}

impl MatrixShape {
    pub fn is_square(self) -> bool {
        self.row_count == self.column_count
    }

    /// Whether a sparse matrix of this shape is read as an adjacency matrix when the user requests `kind`.
    pub fn is_adjacency(self, kind: Kind) -> bool {
        self.is_square() && matches!(kind, Kind::Auto | Kind::Graph | Kind::Affinity)
    }
}

/// Returns the total number of entries in `buffers`.
pub(super) fn count_entries(buffers: &[EdgeBuffer]) -> usize {
    buffers.iter().map(|buffer| buffer.endpoints.len()).sum()
}

/// Creates the edge `(row, column_offset + column)` for each nonzero entry of `matrix`.
fn collect_edges(name: &str, matrix: &Points, column_offset: usize) -> Result<EdgeBuffer> {
    let mut edges = EdgeBuffer::default();
    for (row, column, weight) in matrix.triples().filter(|&(_, _, weight)| weight != 0.0) {
        edges
            .push(row, column_offset + column, weight)
            .map_err(|reason| format_error(name, format!("in row {}, column {}, {reason}", row + 1, column + 1)))?;
    }
    Ok(edges)
}

/// Whether `matrix` is square, and its leading submatrix is symmetric or has a constant diagonal.
#[doc(hidden)]
pub fn could_be_pairwise(matrix: &Points) -> bool {
    if matrix.len() != matrix.dimension() {
        return false;
    }
    let size = matrix.len().min(PAIRWISE_SAMPLE_SIZE);
    let is_close = |a: f64, b: f64| (a - b).abs() <= SYMMETRY_TOLERANCE * a.abs().max(b.abs());
    let is_symmetric = (0..size).all(|i| (0..size).all(|j| is_close(matrix.get(i, j), matrix.get(j, i))));
    is_symmetric || (0..size).all(|i| matrix.get(i, i) == matrix.get(0, 0))
}

/// Whether `matrix` is square, and its leading submatrix is zero exactly on the diagonal, is not constant elsewhere,
/// and satisfies the triangle inequality.
#[doc(hidden)]
pub fn looks_like_distances(matrix: &Points) -> bool {
    if matrix.len() <= 3 || matrix.len() != matrix.dimension() {
        return false;
    }
    let size = matrix.len().min(DISTANCE_SAMPLE_SIZE);
    let pairs = || (0..size).flat_map(|i| (0..size).map(move |j| (i, j)));
    let has_shorter_detour = |i: usize, j: usize| {
        (0..size).any(|via| matrix.get(i, via) + matrix.get(via, j) < MIN_DETOUR_FRACTION * matrix.get(i, j))
    };
    pairs().all(|(i, j)| (matrix.get(i, j) == 0.0) == (i == j) && !has_shorter_detour(i, j))
        && pairs().any(|(i, j)| i != j && matrix.get(i, j) != matrix.get(0, 1))
}
