//! Feature concatenation: the columns of several views in one matrix.

use tightcut_data::points::{ColumnStatistics, Points};
use tightcut_model::error::Result;

/// Minimum divisor in the scaling of a view. It keeps the scale of a constant view finite.
const MIN_TOTAL_DEVIATION: f64 = 1e-300;

/// One view, with its transformation into the concatenated matrix.
struct ScaledView<'a> {
    /// The original points.
    points: &'a Points,
    /// The statistics of each column of `points`.
    column_statistics: Vec<ColumnStatistics>,
    /// The factor that gives the view a total variance of 1.
    scale: f64,
    /// The index of the view's first column in the concatenated matrix.
    column_offset: usize,
}

impl<'a> ScaledView<'a> {
    fn new(points: &'a Points, column_offset: usize) -> Self {
        let column_statistics = points.compute_column_statistics();
        let total_variance: f64 = column_statistics.iter().map(|column| column.standard_deviation.powi(2)).sum();
        let scale = total_variance.sqrt().max(MIN_TOTAL_DEVIATION).recip();
        Self { points, column_statistics, scale, column_offset }
    }

    /// Returns the stored entries of `row` as `(row, column, value)` entries of the concatenated matrix.
    fn transform_row(&self, row: usize) -> impl Iterator<Item = (usize, usize, f64)> + Clone {
        self.points.row_entries(row).map(move |(column, value)| {
            // Centering does not change any distance, so a sparse view is not centered, and stays sparse.
            let center = if self.points.is_sparse() { 0.0 } else { self.column_statistics[column].mean };
            (row, self.column_offset + column, (value - center) * self.scale)
        })
    }
}

/// Scales each view to a total variance of 1, and concatenates their columns in single precision. The result is sparse
/// if any view is sparse.
pub(super) fn concatenate_features(views: &[Points]) -> Result<Points> {
    let mut scaled_views = Vec::new();
    let mut column_count = 0;
    for points in views {
        scaled_views.push(ScaledView::new(points, column_count));
        column_count += points.dimension();
    }
    let row_count = views[0].len();
    let entries = (0..row_count).flat_map(|row| scaled_views.iter().flat_map(move |view| view.transform_row(row)));
    if views.iter().any(Points::is_sparse) {
        return Points::from_sparse(row_count, column_count, entries)?.into_f32();
    }
    let mut values = Vec::with_capacity(row_count * column_count);
    entries.for_each(|(_, _, value)| values.push(value as f32));
    Points::from_f32(values, column_count)
}
