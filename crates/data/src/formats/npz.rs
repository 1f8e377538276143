//! Reading an input from an `.npz` file: a matrix from `scipy.sparse.save_npz`, or named arrays from `numpy.savez`.

use tightcut_model::error::Result;
use tightcut_model::graph::MAX_VERTICES;
use tightcut_model::read_options::{Kind, ReadOptions};

use super::data_frame::{ColumnData, DataFrame, NamedColumn};
use super::input::{Input, MatrixShape};
use super::numpy::{Archive, Array, ArrayResult};
use super::source::Source;
use crate::points::Points;

/// Reads an `.npz` file.
pub(super) fn read(source: &Source, options: &ReadOptions) -> Result<Input> {
    let mut archive = Archive::new(source)?;
    if archive.contains("format") && archive.contains("shape") {
        source.reject_column_options(options, "sparse matrix")?;
        return read_sparse_matrix(source, archive, options.kind);
    }
    let mut columns = Vec::new();
    for name in archive.list_names() {
        // An invalid array is an error only if it is selected as the features.
        let data = archive
            .read_array(&name, read_column)
            .unwrap_or_else(|error| ColumnData::Invalid(error.message().to_string()));
        columns.push(NamedColumn { name, data });
    }
    if columns.iter().all(|column| matches!(column.data, ColumnData::Scalars(_))) {
        return Err(source.file_error(
            "this archive contains no matrix; \
             use numpy.savez with a row for each point, scipy.sparse.save_npz, or for a spreadsheet, CSV",
        ));
    }
    DataFrame { columns }.into_input(source, options)
}

fn read_column(array: Array<'_>) -> ArrayResult<ColumnData> {
    if array.shape.len() <= 1 {
        array.read_texts().map(ColumnData::Scalars)
    } else {
        array.read_points().map(ColumnData::Vectors)
    }
}

/// Reads a SciPy sparse matrix in CSR, CSC or COO format.
fn read_sparse_matrix(source: &Source, mut archive: Archive<'_>, kind: Kind) -> Result<Input> {
    let shape = match archive.read_numbers("shape", |value| value)?[..] {
        [row_count, column_count] if row_count.max(column_count) <= MAX_VERTICES as f64 => {
            MatrixShape { row_count: row_count as usize, column_count: column_count as usize }
        }
        ref shape => {
            let reason = format!("invalid shape {shape:?}: expected two dimensions up to the limit of {MAX_VERTICES}");
            return Err(source.file_error(reason));
        }
    };
    let sparse_format = archive.read_array("format", |array| array.read_texts())?.concat();
    match &*String::from_utf8_lossy(&sparse_format) {
        "csr" => create_input(source, shape, archive.read_csr("", |value| value)?.triplets(), kind),
        "csc" => {
            let transpose = archive.read_csr("", |value| value)?;
            create_input(source, shape, transpose.triplets().map(|(column, row, value)| (row, column, value)), kind)
        }
        "coo" => {
            let values = archive.read_numbers("data", |value| value)?;
            // All row indices, followed by all column indices.
            let indices = if archive.contains("coords") {
                archive.read_indices("coords")?
            } else {
                [archive.read_indices("row")?, archive.read_indices("col")?].concat()
            };
            if indices.len() != 2 * values.len() {
                return Err(source.file_error("the file is damaged: its arrays differ in length"));
            }
            let (rows, columns) = indices.split_at(values.len());
            let entries = (0..values.len()).map(|index| (rows[index] as usize, columns[index] as usize, values[index]));
            create_input(source, shape, entries, kind)
        }
        other => Err(source.file_error(format!("the sparse format {other:?} is not supported; save matrix.tocsr()"))),
    }
}

/// Interprets the `(row, column, value)` entries of a sparse matrix according to `kind`.
fn create_input(
    source: &Source,
    shape: MatrixShape,
    entries: impl Iterator<Item = (usize, usize, f64)> + Clone,
    kind: Kind,
) -> Result<Input> {
    if shape.is_adjacency(kind) {
        return Input::from_sparse(&source.name, shape.row_count, entries);
    }
    let matrix = Points::from_sparse(shape.row_count, shape.column_count, entries)
        .map_err(|error| source.file_error(error.message()))?;
    Input::from_dense(&source.name, matrix, kind)
}
