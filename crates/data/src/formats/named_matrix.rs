//! Reading a table whose rows and columns are both named. If it is a pairwise matrix, its columns are matched to its
//! rows by name.

use tightcut_model::error::Result;
use tightcut_model::message;
use tightcut_model::message::{Message, Parameter};
use tightcut_model::read_options::Kind;

use super::ids::{Ids, Interner};
use super::input::Input;
use super::number::parse_digits;
use super::source::Source;
use super::text::quote_text;
use crate::points::Points;
use crate::table::column_inference::{is_entity_name, normalize_name};

/// Maximum relative difference between a row's last entry and the sum of its other entries, in a column of totals.
const TOTAL_TOLERANCE: f64 = 1e-6;

/// The names of a matrix's rows and columns.
pub(super) struct MatrixNames<'a> {
    /// The header cell above the row names.
    pub corner: &'a str,
    /// The name of each row.
    pub rows: Vec<Vec<u8>>,
    /// The name of each column.
    pub columns: Vec<&'a [u8]>,
}

/// Whether `names` are all empty, or are sequentially numbered defaults such as `0, 1, 2` or R's `V1, V2, V3`.
fn are_default_names(names: &[impl AsRef<[u8]>]) -> bool {
    let parse_suffix = |name: &[u8]| parse_digits(&name[name.iter().position(u8::is_ascii_digit)?..]);
    let counts_from =
        |start: usize| (start..).zip(names).all(|(number, name)| parse_suffix(name.as_ref()) == Some(number));
    names.iter().all(|name| name.as_ref().is_empty()) || counts_from(0) || counts_from(1)
}

/// Whether two names are equal apart from R's mangling of column names, which turns `a b` into `a.b` and `1` into `X1`.
fn is_mangled_name(row_name: &[u8], column_name: &[u8]) -> bool {
    let row_name = normalize_name(row_name);
    let column_name = normalize_name(column_name);
    row_name == column_name || column_name.strip_prefix('x') == Some(&row_name)
}

fn is_symmetric(matrix: &Points) -> bool {
    let n = matrix.len();
    n == matrix.dimension() && (0..n).all(|u| (0..u).all(|v| matrix.get(u, v) == matrix.get(v, u)))
}

/// Whether the last column of `matrix` is the sum of the other columns.
fn is_last_column_sum(matrix: &Points) -> bool {
    let last_column = matrix.dimension() - 1;
    (0..matrix.len()).all(|row| {
        let sum: f64 = (0..last_column).map(|column| matrix.get(row, column)).sum();
        (sum - matrix.get(row, last_column)).abs() <= TOTAL_TOLERANCE * sum
    })
}

/// The assignment of rows and columns to vertices by name.
struct NameMatching {
    /// The name of each vertex: first the row names, then the column names that match no row.
    vertex_names: Vec<Vec<u8>>,
    /// The vertex of each row.
    row_vertices: Vec<usize>,
    /// The vertex of each column.
    column_vertices: Vec<usize>,
    /// The number of columns whose name matches a row.
    matched_count: usize,
}

impl NameMatching {
    fn new(names: &MatrixNames<'_>) -> Self {
        let mut interner = Interner::default();
        let row_vertices = names.rows.iter().map(|name| interner.intern(name)).collect();
        let row_vertex_count = interner.names.len();
        let column_vertices: Vec<usize> = names.columns.iter().map(|name| interner.intern(name)).collect();
        let matched_count = column_vertices.iter().filter(|&&vertex| vertex < row_vertex_count).count();
        Self { vertex_names: interner.names, row_vertices, column_vertices, matched_count }
    }

    /// Whether the column names are a permutation of the row names.
    fn is_permutation(&self) -> bool {
        let vertex_count = self.vertex_names.len();
        self.row_vertices.len() == vertex_count
            && self.column_vertices.len() == vertex_count
            && self.matched_count == vertex_count
    }

    /// Whether `matrix` is square and its columns are evidently in the order of its rows, whatever their names.
    fn is_positional(&self, names: &MatrixNames<'_>, matrix: &Points) -> bool {
        if self.row_vertices.len() != self.column_vertices.len() {
            return false;
        }
        if self.row_vertices == self.column_vertices {
            return true;
        }
        let has_default_columns = are_default_names(&names.columns);
        if self.is_permutation() {
            return has_default_columns && is_symmetric(matrix);
        }
        if self.matched_count == 0 && (has_default_columns || are_default_names(&names.rows) || is_symmetric(matrix)) {
            return true;
        }
        (has_default_columns && names.corner.is_empty())
            || names.rows.iter().zip(&names.columns).all(|(row, column)| is_mangled_name(row, column))
    }

    /// Returns the reason why the columns cannot be matched to the rows by name, if there is one.
    fn find_conflict(&self, names: &MatrixNames<'_>, matrix: &Points, kind: Kind) -> Option<Message> {
        let vertex_count = self.vertex_names.len();
        let count_occurrences = |vertices: &[usize]| {
            let mut counts = vec![0usize; vertex_count];
            for &vertex in vertices {
                counts[vertex] += 1;
            }
            counts
        };
        let row_counts = count_occurrences(&self.row_vertices);
        let column_counts = count_occurrences(&self.column_vertices);
        if let Some(vertex) = (0..vertex_count).find(|&vertex| row_counts[vertex] > 1 || column_counts[vertex] > 1) {
            let name = quote_text(&self.vertex_names[vertex]);
            return Some(message!("the name {name} occurs twice, so columns cannot be matched to rows"));
        }
        let unmatched_vertex =
            (0..vertex_count).find(|&vertex| row_counts[vertex] != 1 || column_counts[vertex] != 1)?;
        let has_numeric_column_names = names.columns.iter().all(|name| parse_digits(name).is_some());
        if self.matched_count == 0 || (is_entity_name(names.corner) && has_numeric_column_names) {
            return Some(message!(
                "the rows and columns seem to be the two sides of a bipartite graph; if so, pass {}",
                Parameter::Kind.with_value("points")
            ));
        }
        // A symmetric matrix whose names partly agree by position has a mistake in a name, and is not a
        // cross-tabulation.
        let has_aligned_name = self.column_vertices.iter().zip(&self.row_vertices).any(|(column, row)| column == row);
        if kind == Kind::Distance || (has_aligned_name && is_symmetric(matrix)) {
            let name = quote_text(&self.vertex_names[unmatched_vertex]);
            return Some(message!("{name} is not both a row and a column; use the same names for both"));
        }
        None
    }
}

/// Interprets `matrix` according to `kind`. With [`Kind::Auto`], its rows are points.
pub(super) fn read(source: &Source, matrix: Points, names: MatrixNames<'_>, kind: Kind) -> Result<Input> {
    let matching = NameMatching::new(&names);
    let n = matching.vertex_names.len();
    if kind == Kind::Auto && matching.matched_count > 2.max(n / 2) && !are_default_names(&names.columns) {
        return Err(source.file_error(message!(
            "the columns have the same names as the rows; pass {}, {} or {}",
            Parameter::Kind.with_value("affinity"),
            Parameter::Kind.with_value("distance"),
            Parameter::Kind.with_value("points")
        )));
    }
    if kind != Kind::Auto
        && let Some(name) = names.columns.last()
        && (name.eq_ignore_ascii_case(b"total") || name.eq_ignore_ascii_case(b"all"))
        && is_last_column_sum(&matrix)
    {
        let reason = format!("the column {} holds totals, and is not a vertex; remove it", quote_text(name));
        return Err(source.file_error(reason));
    }
    if kind == Kind::Auto || matching.is_positional(&names, &matrix) {
        return Ok(Input { ids: Ids::Names(names.rows), ..Input::from_dense(&source.name, matrix, kind)? });
    }
    if let Some(reason) = matching.find_conflict(&names, &matrix, kind) {
        return Err(source.file_error(reason));
    }

    // The row names are distinct here, so each row's index is its vertex.
    let column_vertices = &matching.column_vertices;
    let positions = (0..matrix.len()).flat_map(|row| (0..column_vertices.len()).map(move |column| (row, column)));
    let entries = positions.map(|(row, column)| (row, column_vertices[column], matrix.get(row, column)));
    let mut input = if matching.is_permutation() {
        let mut values = vec![0.0; n * n];
        entries.for_each(|(u, v, value)| values[u * n + v] = value);
        Input::from_dense(&source.name, Points::new(values, n)?, kind)?
    } else {
        Input::from_sparse(&source.name, n, entries.filter(|&(_, _, value)| value != 0.0))?
    };
    input.notes.push(message!("the columns were matched to the rows by name, which gives {n} vertices"));
    Ok(Input { ids: Ids::Names(matching.vertex_names), ..input })
}
