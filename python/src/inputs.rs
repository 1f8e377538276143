//! Conversion of NumPy arrays to the library's points and inputs.
//!
//! A conversion has two steps. The first copies the arrays while it holds the GIL, and returns a builder that owns the
//! copies. The builder does the parallel work, so it runs without the GIL in the thread pool of the call.

use numpy::{Element, PyArrayMethods, PyReadonlyArray1, PyReadonlyArray2, PyUntypedArrayMethods};
use pyo3::prelude::*;
use tightcut::io::Input;
use tightcut::points::Points;

use crate::options::parse_choice;

/// Builds points from data that it owns.
pub(crate) type PointsBuilder = Box<dyn FnOnce() -> tightcut::Result<Points> + Send>;

/// Builds an input from data that it owns. Its argument is the name of the input in messages.
pub(crate) type InputBuilder = Box<dyn FnOnce(&str) -> tightcut::Result<Input> + Send>;

/// The stored entries of a sparse matrix, in coordinate format.
#[derive(FromPyObject)]
#[pyo3(from_item_all)]
pub(crate) struct CooEntries<'py> {
    /// The row index of each entry.
    rows: PyReadonlyArray1<'py, u32>,
    /// The column index of each entry.
    columns: PyReadonlyArray1<'py, u32>,
    /// The value of each entry.
    values: PyReadonlyArray1<'py, f64>,
}

impl CooEntries<'_> {
    fn copy_entries(&self) -> PyResult<OwnedCooEntries> {
        Ok(OwnedCooEntries {
            rows: self.rows.to_vec()?,
            columns: self.columns.to_vec()?,
            values: self.values.to_vec()?,
        })
    }
}

/// A copy of [`CooEntries`] that can be used without the GIL.
struct OwnedCooEntries {
    rows: Vec<u32>,
    columns: Vec<u32>,
    values: Vec<f64>,
}

impl OwnedCooEntries {
    /// Iterates over the `(row, column, value)` of each entry. Cloning the iterator does not copy the entries.
    fn triplets(&self) -> impl Iterator<Item = (usize, usize, f64)> + Clone {
        let positions = self.rows.iter().zip(&self.columns);
        positions.zip(&self.values).map(|((&row, &column), &value)| (row as usize, column as usize, value))
    }

    /// Like [`Self::triplets`], but frees the entries as soon as the iterator is dropped.
    fn into_triplets(self) -> impl Iterator<Item = (usize, usize, f64)> {
        let positions = self.rows.into_iter().zip(self.columns);
        positions.zip(self.values).map(|((row, column), value)| (row as usize, column as usize, value))
    }
}

/// A dense matrix in C order, or a sparse matrix.
#[derive(FromPyObject)]
pub(crate) enum Matrix<'py> {
    DenseF32(PyReadonlyArray2<'py, f32>),
    DenseF64(PyReadonlyArray2<'py, f64>),
    #[pyo3(from_item_all)]
    Sparse {
        row_count: usize,
        column_count: usize,
        entries: CooEntries<'py>,
        /// Whether the user's matrix has single precision. `entries` always has double precision.
        is_float32: bool,
    },
}

impl Matrix<'_> {
    pub(crate) fn create_builder(&self) -> PyResult<PointsBuilder> {
        Ok(match self {
            Self::DenseF32(array) => {
                let values = array.to_vec()?;
                let dimension = array.shape()[1];
                Box::new(move || Points::from_f32(values, dimension))
            }
            Self::DenseF64(array) => {
                let values = array.to_vec()?;
                let dimension = array.shape()[1];
                Box::new(move || Points::new(values, dimension))
            }
            &Self::Sparse { row_count, column_count, ref entries, is_float32 } => {
                let entries = entries.copy_entries()?;
                Box::new(move || {
                    let points = Points::from_sparse(row_count, column_count, entries.triplets())?;
                    if is_float32 { points.into_f32() } else { Ok(points) }
                })
            }
        })
    }
}

/// One view of the data.
#[derive(FromPyObject)]
pub(crate) enum View<'py> {
    /// A matrix, and the name of the input kind that determines its interpretation.
    #[pyo3(from_item_all)]
    Matrix { matrix: Matrix<'py>, input_kind: String },
    /// A sparse adjacency matrix.
    #[pyo3(from_item_all)]
    Graph { vertex_count: usize, entries: CooEntries<'py> },
}

impl View<'_> {
    pub(crate) fn create_builder(&self) -> PyResult<InputBuilder> {
        Ok(match self {
            Self::Matrix { matrix, input_kind } => {
                let build_points = matrix.create_builder()?;
                let input_kind = parse_choice("input_kind", input_kind)?;
                Box::new(move |name| Input::from_dense(name, build_points()?, input_kind))
            }
            &Self::Graph { vertex_count, ref entries } => {
                let entries = entries.copy_entries()?;
                Box::new(move |name| Input::from_sparse(name, vertex_count, entries.into_triplets()))
            }
        })
    }
}

pub(crate) fn copy_arrays<T: Element>(arrays: &[PyReadonlyArray1<'_, T>]) -> PyResult<Vec<Vec<T>>> {
    arrays.iter().map(|array| Ok(array.to_vec()?)).collect()
}

pub(crate) fn copy_optional_array<T: Element>(array: Option<&PyReadonlyArray1<'_, T>>) -> PyResult<Option<Vec<T>>> {
    Ok(array.map(|array| array.to_vec()).transpose()?)
}
