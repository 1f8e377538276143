//! The coarse quantizer of the inverted-file search: k-means centers, each of which defines a Voronoi cell.
//!
//! The center c nearest to x maximizes ⟨x, c⟩ − ‖c‖²/2, so one matrix product ranks the cells for a batch of points.
//! Training starts from random sample points, and stops after exactly [`LLOYD_ITERATION_COUNT`] iterations of Lloyd's
//! algorithm.

use faer::{Accum, Mat};

use super::normalized_points::{Normalization, NormalizedPoints};
use super::point_set::Points;
use super::top_k::{NO_EXCLUSION, TopK};
use tightcut_linalg::MultiVector;
use tightcut_linalg::multivector::multiply_matrices;
use tightcut_model::clustering::Clustering;
use tightcut_model::clustering::centers::{assign_to_centers, prepare_centers, prepare_centroids};
use tightcut_model::random::create_rng;

/// Number of k-means iterations.
const LLOYD_ITERATION_COUNT: usize = 5;
/// Number of training points per cell.
const SAMPLE_SIZE_PER_CELL: usize = 40;
/// The id of the random stream that draws the training sample.
const SAMPLE_STREAM_ID: u64 = 0xce11;

/// The cell centers, in normalized coordinates.
pub(super) struct Quantizer {
    /// One center c in each column.
    pub centers: Mat<f32>,
    /// −‖c‖²/2 for each center c.
    offsets: Vec<f32>,
}

impl Quantizer {
    /// Creates the quantizer whose centers have the coordinates `get_coordinate(cell, column)`.
    pub fn from_fn(cell_count: usize, dimension: usize, get_coordinate: impl Fn(usize, usize) -> f32) -> Self {
        let (centers, offsets) = prepare_centers(cell_count, dimension, get_coordinate);
        Self { centers, offsets }
    }

    /// Computes `cell_count` centers by k-means on a random sample of `points`.
    pub fn train(points: &Points, normalization: &Normalization, cell_count: usize) -> Self {
        let mut rng = create_rng(0, SAMPLE_STREAM_ID);
        let sample_size = points.len().min(SAMPLE_SIZE_PER_CELL * cell_count);
        let sample_rows = rand::seq::index::sample(&mut rng, points.len(), sample_size);
        let sample_rows = sample_rows.iter().map(|row| row as u32).collect();
        let sample = NormalizedPoints::from_rows(points, sample_rows, normalization).coordinates;
        let dimension = sample.column_count();
        let mut quantizer = Self::from_fn(cell_count, dimension, |cell, column| sample.row(cell)[column]);
        for _ in 0..LLOYD_ITERATION_COUNT {
            let (centers, offsets) = prepare_centroids(&sample, &quantizer.assign_cells(&sample));
            quantizer = Self { centers, offsets };
        }
        quantizer
    }

    pub fn cell_count(&self) -> usize {
        self.offsets.len()
    }

    /// Assigns each row of `coordinates` to its nearest center, except for one row for each cell that would be empty.
    pub fn assign_cells(&self, coordinates: &MultiVector<f32>) -> Clustering {
        let labels = assign_to_centers(coordinates, &self.centers, &self.offsets);
        Clustering { labels, cluster_count: self.cell_count() }
    }

    /// Returns the `probe_count` nearest cells of each of the `queries` at `positions`, by ascending distance.
    pub fn find_nearest_cells(
        &self,
        queries: &NormalizedPoints<'_>,
        positions: &[usize],
        probe_count: usize,
    ) -> Vec<Vec<u32>> {
        let mut coordinates = MultiVector::zeros(positions.len(), queries.coordinates.column_count());
        queries.gather_rows(positions.iter().copied(), &mut coordinates);
        let mut dot_products = Mat::zeros(self.cell_count(), positions.len());
        multiply_matrices(
            dot_products.as_mut(),
            Accum::Replace,
            self.centers.transpose(),
            coordinates.view(0..positions.len()).transpose(),
        );
        let mut top_k = TopK::new(probe_count);
        let mut nearest_cells = Vec::with_capacity(positions.len());
        for (query, &position) in positions.iter().enumerate() {
            let dot_products = dot_products.col_as_slice(query);
            top_k.scan_points(self.cell_count(), NO_EXCLUSION, |cell| {
                f64::from(queries.squared_norms[position] - 2.0 * (dot_products[cell] + self.offsets[cell]))
            });
            nearest_cells.push(top_k.sort_neighbors().iter().map(|cell| cell.index).collect());
        }
        nearest_cells
    }
}
