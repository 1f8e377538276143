//! The module's functions for prediction, output files, input inspection and the command.

use std::ffi::OsString;
use std::path::PathBuf;

use numpy::{IntoPyArray, PyArrayMethods, PyReadonlyArray1};
use pyo3::prelude::*;
use tightcut::{Predictor, io};

use crate::Array1;
use crate::error::to_python_error;
use crate::inputs::Matrix;
use crate::options::GraphOptions;
use crate::threads::{ALL_CORES, run_without_gil};

/// Assigns each query to the cluster with the largest weight among its nearest training points.
#[pyfunction]
pub(crate) fn predict<'py>(
    py: Python<'py>,
    training_points: Matrix<'_>,
    training_labels: PyReadonlyArray1<'_, i32>,
    queries: Matrix<'_>,
    options: GraphOptions,
    thread_count: usize,
) -> PyResult<Array1<'py, i32>> {
    let build_training_points = training_points.create_builder()?;
    let training_labels = training_labels.to_vec()?;
    let build_queries = queries.create_builder()?;
    let settings = options.to_graph_settings()?;
    let labels = run_without_gil(py, thread_count, move |_| {
        Predictor::new(build_training_points()?, training_labels, &settings)?.predict(build_queries()?)
    })?;
    Ok(labels.into_pyarray(py))
}

/// Raises an exception if no file can be written to `path`.
#[pyfunction]
pub(crate) fn check_writable(path: PathBuf) -> PyResult<()> {
    io::Output::new(path).map(drop).map_err(to_python_error)
}

/// Writes `text` to `path` as UTF-8.
#[pyfunction]
pub(crate) fn write_text(path: PathBuf, text: &str) -> PyResult<()> {
    let output = io::Output::new(path).map_err(to_python_error)?;
    output.write(|writer| writer.write_all(text.as_bytes())).map_err(to_python_error)
}

/// The evidence on what a square matrix holds.
#[derive(IntoPyObject)]
pub(crate) struct SquareMatrixProperties {
    /// Whether the matrix is symmetric or has a constant diagonal, so that it could hold pairwise values.
    is_pairwise_candidate: bool,
    /// Whether the matrix has a zero diagonal and satisfies the triangle inequality.
    is_distance_like: bool,
}

/// Tests the leading rows and columns of a square matrix for the properties of pairwise values.
#[pyfunction]
pub(crate) fn inspect_square_matrix(py: Python<'_>, matrix: Matrix<'_>) -> PyResult<SquareMatrixProperties> {
    let build_matrix = matrix.create_builder()?;
    run_without_gil(py, 1, move |_| {
        let matrix = build_matrix()?;
        Ok(SquareMatrixProperties {
            is_pairwise_candidate: io::could_be_pairwise(&matrix),
            is_distance_like: io::looks_like_distances(&matrix),
        })
    })
}

/// Returns whether a numeric column holds ids, from its `name` and its leading `values`.
#[pyfunction]
pub(crate) fn is_id_column(name: &str, values: Vec<f64>) -> bool {
    io::holds_ids(name, &values)
}

/// Runs the `tightcut` command with `arguments`, which start with the program name, and returns its exit status.
#[pyfunction]
pub(crate) fn run_command(py: Python<'_>, arguments: Vec<OsString>) -> PyResult<u8> {
    run_without_gil(py, ALL_CORES, move |_| Ok(tightcut::cli::main(|| arguments)))
}
