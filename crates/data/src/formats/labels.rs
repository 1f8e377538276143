//! Reading and writing cluster labels, and reading fixed vertices, classes and vertex weights.

use std::collections::BTreeSet;
use std::io::Write;
use std::path::Path;

use tightcut_model::ensure;
use tightcut_model::error::Result;

use super::ids::{Ids, Interner, Sides, escape_csv_formula, normalize_id};
use super::number::parse_number;
use super::numpy::write_array;
use super::output::Output;
use super::vertex_attributes::Column;
use super::vertex_values::Purpose;
use super::vertex_weights::deinterleave_weights;
use super::write::write_matrix;
use crate::table::cells::{is_missing, is_text};

/// Writes labels: as `vertex,cluster` rows to `.csv`, as an array to `.npy`, and otherwise one label per line. For a
/// bipartite graph, the `.csv` also has each vertex's `side` and its `id` within that side.
///
/// # Errors
///
/// [`Error::Invalid`](tightcut_model::error::Error::Invalid) if `ids` does not have one id for each label.
/// [`Error::Io`](tightcut_model::error::Error::Io) if writing fails.
pub fn write_labels(output: &Output, labels: &[i32], ids: &Ids) -> Result<()> {
    ids.validate_count(labels.len())?;
    match output.extension().as_str() {
        "csv" if let Ids::Sides(sides) = ids => output.write(|writer| write_bipartite_csv(labels, ids, sides, writer)),
        "csv" => write_matrix(output, labels, &["cluster".into()], Some(ids)),
        "npy" => output.write(|writer| write_array(writer, &[labels.len()], labels.iter().copied())),
        _ => output.write(|writer| write_label_lines(labels, writer)),
    }
}

fn write_bipartite_csv(labels: &[i32], ids: &Ids, sides: &Sides, writer: &mut dyn Write) -> std::io::Result<()> {
    let mut csv_writer = csv::Writer::from_writer(writer);
    csv_writer.write_record(["vertex", "cluster", "side", "id"])?;
    for (vertex, label) in labels.iter().enumerate() {
        let (side_name, id) = sides.of(vertex);
        let record = [ids.bytes(vertex), label.to_string().into_bytes().into(), side_name.as_bytes().into(), id];
        csv_writer.write_record(record.map(escape_csv_formula))?;
    }
    csv_writer.flush()
}

fn write_label_lines(labels: &[i32], writer: &mut dyn Write) -> std::io::Result<()> {
    let mut digit_buffer = core::fmt::NumBuffer::new();
    let mut text = Vec::with_capacity(3 * labels.len());
    for &label in labels {
        text.extend_from_slice(label.format_into(&mut digit_buffer).as_bytes());
        text.push(b'\n');
    }
    writer.write_all(&text)
}

/// Parses an integer label, which may be in floating-point notation as NumPy writes it: `2.000000000000000000e+00`.
fn parse_label(cell: &[u8]) -> Option<i32> {
    parse_number(cell).filter(|&value| f64::from(value as i32) == value).map(|value| value as i32)
}

impl Column {
    /// Parses the values as cluster labels. Integers are kept, and names are numbered in sorted order.
    ///
    /// # Errors
    ///
    /// [`Error::Format`](tightcut_model::error::Error::Format) unless the values are all integers or all names.
    pub fn labels(&self) -> Result<Vec<i32>> {
        if !self.texts().all(is_text) {
            return self.parse_values("a cluster number", -1, parse_label);
        }
        let names = Vec::from_iter(self.texts().map(normalize_id).collect::<BTreeSet<_>>());
        let find_label = |cell: &[u8]| names.binary_search(&normalize_id(cell)).ok().map(|index| index as i32);
        self.parse_values("a cluster", -1, find_label)
    }

    /// Parses the values as the clusters of fixed vertices. The result is −1 for a free vertex.
    ///
    /// # Errors
    ///
    /// [`Error::Format`](tightcut_model::error::Error::Format) if a value is neither missing nor an integer ≥ −1.
    pub fn pins(&self) -> Result<Vec<i32>> {
        self.parse_values("a cluster number, or -1 for a free vertex", -1, |cell| {
            if is_missing(cell) { Some(-1) } else { parse_label(cell).filter(|&label| label >= -1) }
        })
    }

    /// Parses the values as class names, which may be any text, and numbers them in order of first appearance.
    ///
    /// # Errors
    ///
    /// None at present, since every text is a valid class name.
    pub fn classes(&self) -> Result<Vec<i32>> {
        let mut interner = Interner::default();
        self.parse_values("a class", -1, |cell| Some(interner.intern(cell) as i32))
    }

    /// Parses the values as vertex weights. Entry `[i][v]` of the result is weight `i` of vertex `v`.
    ///
    /// # Errors
    ///
    /// [`Error::Format`](tightcut_model::error::Error::Format) if a value is not a finite, non-negative number.
    pub fn vertex_weights(&self) -> Result<Vec<Vec<f64>>> {
        let parse_weight = |cell: &[u8]| parse_number(cell).filter(|weight| weight.is_finite() && *weight >= 0.0);
        let weights = self.parse_values("a non-negative vertex weight", 1.0, parse_weight)?;
        Ok(deinterleave_weights(&weights, self.values_per_vertex))
    }
}

/// Reads a cluster label for each of `rows` rows. Integers are kept, and names are numbered in sorted order.
///
/// # Errors
///
/// Those of [`Column::read`] and [`Column::labels`].
pub fn read_labels(path: impl AsRef<Path>, ids: &Ids, rows: usize) -> Result<Vec<i32>> {
    Column::read(path.as_ref(), ids, rows, Purpose::Labels)?.labels()
}

/// Reads the clusters of fixed vertices. A row is free if it has the value −1, or is absent from an `id,value` file.
///
/// # Errors
///
/// Those of [`Column::read`] and [`Column::pins`].
pub fn read_pins(path: impl AsRef<Path>, ids: &Ids, rows: usize) -> Result<Vec<i32>> {
    Column::read(path.as_ref(), ids, rows, Purpose::Pins)?.pins()
}

/// Reads ground-truth classes, which may be any text, and numbers them in order of first appearance.
///
/// # Errors
///
/// Those of [`Column::read`].
pub fn read_classes(path: impl AsRef<Path>, ids: &Ids, rows: usize) -> Result<Vec<i32>> {
    Column::read(path.as_ref(), ids, rows, Purpose::Labels)?.classes()
}

/// Reads one vertex weight for each of `rows` rows.
///
/// # Errors
///
/// Those of [`read_vertex_weights`], and [`Error::Invalid`](tightcut_model::error::Error::Invalid) if the file has
/// several weights for each vertex.
pub fn read_sizes(path: impl AsRef<Path>, ids: &Ids, rows: usize) -> Result<Vec<f64>> {
    let mut weights = read_vertex_weights(&path, ids, rows)?;
    ensure!(weights.len() == 1, "{} has several weights for each vertex: expected one", path.as_ref().display());
    Ok(weights.remove(0))
}

/// Reads one or more weights for each of `rows` rows, in the layout that
/// [`Graph::set_vertex_weights`](tightcut_model::graph::Graph::set_vertex_weights) takes.
///
/// # Errors
///
/// Those of [`Column::read`] and [`Column::vertex_weights`].
pub fn read_vertex_weights(path: impl AsRef<Path>, ids: &Ids, rows: usize) -> Result<Vec<Vec<f64>>> {
    Column::read(path.as_ref(), ids, rows, Purpose::Sizes)?.vertex_weights()
}
