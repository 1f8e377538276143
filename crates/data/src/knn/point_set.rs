//! The storage of a point set: a dense or sparse matrix in single or double precision, with one point per row.

use std::ops::Range;

use rayon::prelude::*;

use super::distance::{SparseRow, compute_dense_squared_distance, compute_sparse_squared_distance};
use super::sparsity_pattern::SparsityPattern;
use tightcut_linalg::Real;
use tightcut_model::error::{Error, Result};
use tightcut_model::graph::MAX_WEIGHT;
use tightcut_model::{ensure, message};

/// Maximum number of entries of the dense matrix to which a sparse point set is converted.
const MAX_DENSE_ENTRY_COUNT: usize = 1_000_000_000;

/// The stored coordinates, in row-major order.
#[derive(Clone, Debug)]
pub(super) enum Values {
    F32(Vec<f32>),
    F64(Vec<f64>),
}

impl From<Vec<f32>> for Values {
    fn from(values: Vec<f32>) -> Self {
        Self::F32(values)
    }
}

impl From<Vec<f64>> for Values {
    fn from(values: Vec<f64>) -> Self {
        Self::F64(values)
    }
}

/// Evaluates `$body` with `$name` bound to the vector inside a [`Values`]. `$body` is compiled once for each precision.
macro_rules! with_values {
    ($values:expr, |$name:ident| $body:expr) => {
        match $values {
            Values::F32($name) => $body,
            Values::F64($name) => $body,
        }
    };
}
pub(super) use with_values;

/// A dense or sparse matrix of finite numbers, with one point per row.
#[derive(Clone, Debug)]
pub struct Points {
    /// The stored coordinates.
    pub(super) values: Values,
    /// Number of columns.
    pub(super) dimension: usize,
    /// The positions of `values` if the matrix is sparse, or `None` if it is dense.
    pub(super) pattern: Option<SparsityPattern>,
    /// The power of two by which the coordinates were multiplied so that their squares do not underflow. Lengths in the
    /// user's units, such as a radius, must be multiplied by it too.
    pub(super) scale_factor: f64,
}

impl Points {
    /// Creates dense points from their coordinates in row-major order.
    ///
    /// # Errors
    ///
    /// [`Error::Invalid`] if `dimension` is 0, if the length of `values` is not a multiple of `dimension`, if the point
    /// count is 0 or above `u32::MAX`, or if a coordinate is NaN or outside ±10¹⁰⁰.
    pub fn new(values: Vec<f64>, dimension: usize) -> Result<Self> {
        Self::from_storage(Values::F64(values), dimension, None)
    }

    /// Creates dense points from their coordinates in row-major order, and stores them in single precision.
    ///
    /// # Errors
    ///
    /// The same as [`Self::new`].
    pub fn from_f32(values: Vec<f32>, dimension: usize) -> Result<Self> {
        Self::from_storage(Values::F32(values), dimension, None)
    }

    /// Creates dense points from the rows of `matrix`.
    ///
    /// # Errors
    ///
    /// The same as [`Self::new`].
    pub fn from_matrix(matrix: faer::MatRef<'_, f64>) -> Result<Self> {
        Self::new(matrix.row_iter().flat_map(|row| row.iter().copied()).collect(), matrix.ncols())
    }

    /// Creates sparse points from `(row, column, value)` entries in any order. Duplicate entries are summed.
    ///
    /// # Errors
    ///
    /// [`Error::Invalid`] if `row_count` or `dimension` is 0, if an entry is out of bounds, if a coordinate is NaN or
    /// outside ±10¹⁰⁰, or if the matrix exceeds a size limit, which the message states.
    pub fn from_sparse(
        row_count: usize,
        dimension: usize,
        entries: impl Iterator<Item = (usize, usize, f64)> + Clone,
    ) -> Result<Self> {
        let (pattern, values) = SparsityPattern::from_entries(row_count, dimension, entries)?;
        Self::from_storage(Values::F64(values), dimension, Some(pattern))
    }

    fn from_storage(values: Values, dimension: usize, pattern: Option<SparsityPattern>) -> Result<Self> {
        let points = Self { values, dimension, pattern, scale_factor: 1.0 };
        points.validate()?;
        Ok(points)
    }

    /// Converts the coordinates to single precision.
    ///
    /// # Errors
    ///
    /// [`Error::Invalid`] if a coordinate overflows `f32`.
    pub fn into_f32(self) -> Result<Self> {
        let values = with_values!(&self.values, |values| values.iter().map(|value| value.as_f64() as f32).collect());
        let points = Self { values: Values::F32(values), ..self };
        points.validate()?;
        Ok(points)
    }

    /// Rejects an invalid shape, and coordinates that are NaN or out of range.
    #[doc(hidden)]
    pub fn validate(&self) -> Result<()> {
        let entry_count = self.entry_count();
        let dimension = self.dimension;
        ensure!(
            dimension > 0 && self.len() > 0,
            "there are no points, or they have no features: expected at least 1 row and 1 column"
        );
        ensure!(
            self.is_sparse() || entry_count.is_multiple_of(dimension),
            "invalid values of length {entry_count}: expected a multiple of the dimension, {dimension}"
        );
        ensure!(self.len() <= u32::MAX as usize, "invalid point count {}: expected at most {}", self.len(), u32::MAX);
        let is_invalid = |value: f64| value.is_nan() || value.abs() > MAX_WEIGHT;
        // The fold has no early exit, so that it vectorizes.
        let invalid_row = with_values!(&self.values, |values| (0..self.len()).into_par_iter().position_first(|row| {
            values[self.row_range(row)]
                .iter()
                .fold(false, |has_invalid, value| has_invalid | is_invalid(value.as_f64()))
        }));
        let Some(row) = invalid_row else { return Ok(()) };
        let (column, value) = self.row_entries(row).find(|&(_, value)| is_invalid(value)).unwrap_or_default();
        Err(Error::Invalid(message!(
            "row {}, column {} has the missing or out-of-range value {value:e}: expected a number within \
             ±{MAX_WEIGHT:e}; fix or drop it",
            row + 1,
            column + 1
        )))
    }

    /// The number of points, which is at least 1.
    #[expect(clippy::len_without_is_empty)]
    pub fn len(&self) -> usize {
        match &self.pattern {
            Some(pattern) => pattern.row_count(),
            None => self.entry_count() / self.dimension,
        }
    }

    /// The number of coordinates of each point.
    pub fn dimension(&self) -> usize {
        self.dimension
    }

    /// Whether the points are stored as a sparse matrix.
    pub fn is_sparse(&self) -> bool {
        self.pattern.is_some()
    }

    /// The number of stored entries.
    pub(super) fn entry_count(&self) -> usize {
        with_values!(&self.values, |values| values.len())
    }

    /// The indices in `values` of the entries of `row`.
    #[inline(always)]
    pub(super) fn row_range(&self, row: usize) -> Range<usize> {
        match &self.pattern {
            Some(pattern) => pattern.row_range(row),
            None => row * self.dimension..(row + 1) * self.dimension,
        }
    }

    /// The stored entries of `row` as `(column, value)`, by ascending column.
    #[inline(always)]
    #[doc(hidden)]
    pub fn row_entries(&self, row: usize) -> impl ExactSizeIterator<Item = (usize, f64)> + Clone + '_ {
        let range = self.row_range(row);
        let row_start = range.start;
        range.map(move |index| {
            let column = match &self.pattern {
                Some(pattern) => pattern.columns[index] as usize,
                None => index - row_start,
            };
            (column, with_values!(&self.values, |values| values[index].as_f64()))
        })
    }

    /// All stored entries as `(row, column, value)`, in row-major order.
    #[doc(hidden)]
    pub fn triples(&self) -> impl Iterator<Item = (usize, usize, f64)> + Clone + '_ {
        (0..self.len()).flat_map(move |row| self.row_entries(row).map(move |(column, value)| (row, column, value)))
    }

    /// Returns the coordinate at (`row`, `column`).
    ///
    /// # Panics
    ///
    /// If `row` is not below [`Self::len`]. If `column` is not below [`Self::dimension`], it panics or returns an
    /// unspecified value.
    #[inline(always)]
    pub fn get(&self, row: usize, column: usize) -> f64 {
        self.get_stored(row, column).unwrap_or(0.0)
    }

    /// Returns the coordinate at (`row`, `column`), or `None` if a sparse matrix does not store it.
    #[inline(always)]
    pub(super) fn get_stored(&self, row: usize, column: usize) -> Option<f64> {
        let index = match &self.pattern {
            Some(pattern) => pattern.find_entry(row, column)?,
            None => row * self.dimension + column,
        };
        Some(with_values!(&self.values, |values| values[index].as_f64()))
    }

    /// Returns the squared distance from `row` of these points to `other_row` of `other`. Both point sets must be
    /// dense, or both sparse.
    #[inline(always)]
    pub(super) fn compute_squared_distance(&self, row: usize, other: &Self, other_row: usize) -> f64 {
        let range = self.row_range(row);
        let other_range = other.row_range(other_row);
        with_values!(&self.values, |values| with_values!(&other.values, |other_values| {
            match (&self.pattern, &other.pattern) {
                (Some(pattern), Some(other_pattern)) => compute_sparse_squared_distance(
                    SparseRow { columns: &pattern.columns[range.clone()], values: &values[range] },
                    SparseRow {
                        columns: &other_pattern.columns[other_range.clone()],
                        values: &other_values[other_range],
                    },
                    self.dimension,
                ),
                _ => compute_dense_squared_distance(&values[range], &other_values[other_range]),
            }
        }))
    }

    /// Writes `(point − center) · scale` to `output`, for the point in `row`. The points must be dense.
    #[inline(always)]
    pub(super) fn write_centered_row(&self, row: usize, center: &[f64], scale: f64, output: &mut [f32]) {
        with_values!(&self.values, |values| {
            for ((output, value), center) in output.iter_mut().zip(&values[row * self.dimension..]).zip(center) {
                *output = ((value.as_f64() - center) * scale) as f32;
            }
        });
    }

    /// Returns a dense copy. Fails if that would have more than [`MAX_DENSE_ENTRY_COUNT`] entries.
    #[doc(hidden)]
    pub fn to_dense(&self) -> Result<Self> {
        let point_count = self.len();
        let dimension = self.dimension;
        ensure!(
            point_count * dimension <= MAX_DENSE_ENTRY_COUNT,
            "dense features are required, but {point_count} × {dimension} entries are above the limit of \
             {MAX_DENSE_ENTRY_COUNT}"
        );
        let values = with_values!(&self.values, |stored_values| {
            let mut dense_values = vec![Default::default(); point_count * dimension];
            for ((row, column, _), &value) in self.triples().zip(stored_values) {
                dense_values[row * dimension + column] = value;
            }
            Values::from(dense_values)
        });
        Ok(Self { values, pattern: None, ..*self })
    }

    /// Converts these points to the storage format of `other`, which is dense or sparse.
    #[doc(hidden)]
    pub fn into_format_of(self, other: &Self) -> Result<Self> {
        if self.is_sparse() == other.is_sparse() {
            Ok(self)
        } else if self.is_sparse() {
            self.to_dense()
        } else {
            Self::from_sparse(self.len(), self.dimension, self.triples().filter(|&(_, _, value)| value != 0.0))
        }
    }

    /// Returns a copy of `rows`, in the given order.
    #[doc(hidden)]
    pub fn select_rows(&self, rows: &[u32]) -> Self {
        let ranges = rows.iter().map(|&row| self.row_range(row as usize));
        let values = with_values!(&self.values, |values| {
            Values::from(ranges.flat_map(|range| &values[range]).copied().collect::<Vec<_>>())
        });
        let pattern = self.pattern.as_ref().map(|pattern| pattern.select_rows(rows));
        Self { values, pattern, ..*self }
    }

    /// Returns the points whose column j is column `columns[j]` of these points, in double precision.
    #[doc(hidden)]
    pub fn select_columns(&self, columns: &[usize]) -> Result<Self> {
        if !self.is_sparse() {
            let select_in_row = |row: usize| columns.iter().map(move |&column| self.get(row, column));
            return Self::new((0..self.len()).flat_map(select_in_row).collect(), columns.len());
        }
        let mut new_columns = vec![None; self.dimension];
        for (new_column, &column) in columns.iter().enumerate() {
            new_columns[column] = Some(new_column);
        }
        let entries = self.triples().filter_map(|(row, column, value)| Some((row, new_columns[column]?, value)));
        Self::from_sparse(self.len(), columns.len(), entries)
    }

    /// Removes all rows except `rows`, in place. `rows` must be in ascending order.
    #[doc(hidden)]
    pub fn retain_rows(&mut self, rows: &[u32]) {
        let mut entry_count = 0;
        for &row in rows {
            let range = self.row_range(row as usize);
            with_values!(&mut self.values, |values| values.copy_within(range.clone(), entry_count));
            entry_count += range.len();
        }
        with_values!(&mut self.values, |values| values.truncate(entry_count));
        self.pattern = self.pattern.as_ref().map(|pattern| pattern.select_rows(rows));
    }
}
