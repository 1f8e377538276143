//! Centered and scaled copies of dense points in single precision, which are the operands of the matrix products.

use super::point_set::Points;
use tightcut_linalg::parallel::map_indices;
use tightcut_linalg::{MultiVector, dot};

/// Maximum number of points from which a [`Normalization`] is estimated.
const MAX_SAMPLE_SIZE: usize = 255;
/// Normalized coordinates are clamped to this magnitude, so that their products stay finite in `f32`. The search falls
/// back to a linear scan for a query that may have been clamped.
const MAX_COORDINATE: f32 = 1e15;
/// A normalized point with a larger squared norm may have been clamped to [`MAX_COORDINATE`].
const MAX_UNCLAMPED_SQUARED_NORM: f32 = 1e29;

/// The map x ↦ (x − `center`) · `scale`.
pub(super) struct Normalization {
    /// The median of each column in a sample.
    pub center: Vec<f64>,
    /// The reciprocal of the largest distance from the first point to a point of the sample, or 1 if that distance is
    /// 0.
    pub scale: f64,
}

impl Normalization {
    /// Estimates the normalization from evenly spaced rows of `points`.
    pub fn from_points(points: &Points) -> Self {
        let sample = (0..points.len()).step_by(points.len().div_ceil(MAX_SAMPLE_SIZE));
        let compute_median = |column: usize| {
            let mut values: Vec<f64> = sample.clone().map(|row| points.get(row, column)).collect();
            let middle = values.len() / 2;
            let (_, median, _) = values.select_nth_unstable_by(middle, f64::total_cmp);
            *median
        };
        let center = (0..points.dimension()).map(compute_median).collect();
        let max_distance = sample.map(|row| points.compute_squared_distance(row, points, 0)).fold(0.0, f64::max).sqrt();
        Self { center, scale: if max_distance > 0.0 { max_distance.recip() } else { 1.0 } }
    }
}

/// Selected rows of a point set after a [`Normalization`]. A *position* is a row index of this copy.
pub(super) struct NormalizedPoints<'a> {
    /// The original points.
    pub source: &'a Points,
    /// The row of `source` at each position.
    pub source_rows: Vec<u32>,
    /// The normalized coordinates at each position.
    pub coordinates: MultiVector<f32>,
    /// The squared norm of each row of `coordinates`.
    pub squared_norms: Vec<f32>,
}

impl<'a> NormalizedPoints<'a> {
    /// Normalizes the rows `source_rows` of `source`, in that order.
    pub fn from_rows(source: &'a Points, source_rows: Vec<u32>, normalization: &Normalization) -> Self {
        let mut coordinates = MultiVector::zeros(source_rows.len(), source.dimension());
        coordinates.update_rows(|position, output| {
            let row = source_rows[position] as usize;
            source.write_centered_row(row, &normalization.center, normalization.scale, output);
            for coordinate in output {
                *coordinate = coordinate.clamp(-MAX_COORDINATE, MAX_COORDINATE);
            }
        });
        let squared_norms = map_indices(source_rows.len(), |position| {
            dot(coordinates.padded_row(position), coordinates.padded_row(position))
        });
        Self { source, source_rows, coordinates, squared_norms }
    }

    /// Normalizes all rows of `source`, in their original order.
    pub fn from_all_rows(source: &'a Points, normalization: &Normalization) -> Self {
        Self::from_rows(source, (0..source.len() as u32).collect(), normalization)
    }

    /// Whether a coordinate of the point at `position` may have been clamped.
    pub fn is_possibly_clamped(&self, position: usize) -> bool {
        self.squared_norms[position] > MAX_UNCLAMPED_SQUARED_NORM
    }

    /// Copies the coordinates at `positions` to the first rows of `output`.
    pub fn gather_rows(&self, positions: impl Iterator<Item = usize>, output: &mut MultiVector<f32>) {
        for (output_row, position) in positions.enumerate() {
            output.row_mut(output_row).copy_from_slice(self.coordinates.row(position));
        }
    }
}
