//! The steps of a distributed inverted-file search, for a point set that does not fit in one process.
//!
//! Each row is assigned to the cell with the nearest center, and a *shard* is a range of consecutive cells. Each query
//! is sent to the shards that contain its nearest cells, and the resulting neighbor lists are merged.
//! `Dataset::from_neighbours` builds the graph from the lists. The Python package schedules these steps with Dask.

use super::ivf::{self, ProbePlan};
use super::knn_result::LOCAL_BANDWIDTH_RANK;
use super::normalized_points::{Normalization, NormalizedPoints};
use super::point_set::Points;
use super::quantizer::Quantizer;
pub use super::search::Neighbours;
use super::top_k::Neighbor;
use super::{heavy_tail, kd_tree};
use tightcut_model::error::{Error, Result};
use tightcut_model::graph_settings::{Connect, GraphSettings, Width};
use tightcut_model::message::{Message, Parameter};
use tightcut_model::{ensure, message};

/// The parameters of a distributed search.
#[derive(Clone, Copy, Debug)]
#[non_exhaustive]
pub struct Plan {
    /// Number of neighbors to find for each row.
    pub neighbours: usize,
    /// Number of cells.
    pub cells: usize,
    /// Number of rows whose true neighbors determine the [`probe_count`], or 0 if each row probes all cells.
    pub sample: usize,
}

impl Plan {
    /// Plans the search among `row_count` points with `dimension` features.
    ///
    /// # Errors
    ///
    /// [`Error::Invalid`] if `settings` are invalid, or require all points in memory: a radius, [`Connect::Ball`],
    /// [`Connect::Full`] or [`Width::Silhouette`].
    pub fn new(row_count: usize, dimension: usize, settings: &GraphSettings) -> Result<Self> {
        let settings = settings.resolve()?;
        ensure!(
            !matches!(settings.connect, Connect::Ball | Connect::Full) && settings.radius.is_none(),
            "a chunked table supports only nearest-neighbour graphs; for a radius graph or for all pairs, load it whole"
        );
        ensure!(
            settings.width != Width::Silhouette,
            "{} requires the entire table in memory; pass a number instead",
            Parameter::Width.with_value("silhouette")
        );
        let neighbor_count =
            if settings.neighbours == 0 { heavy_tail::MAX_NEIGHBOR_COUNT } else { settings.neighbours };
        let is_approximate = ivf::is_exact_search_expensive(row_count, dimension) && !settings.exact;
        Ok(Self {
            neighbours: neighbor_count.max(LOCAL_BANDWIDTH_RANK),
            cells: ivf::choose_cell_count(row_count).min(row_count),
            sample: if is_approximate { ivf::CALIBRATION_SAMPLE_SIZE } else { 0 },
        })
    }
}

/// Returns the centers of up to `cell_count` cells in row-major order, computed by k-means on `sample`.
///
/// A `cell_count` of 0 counts as 1. A sparse `sample` is converted to a dense one first, and the result is empty if
/// that would have more than 10⁹ entries.
pub fn cell_centres(sample: &Points, cell_count: usize) -> Vec<f64> {
    if sample.is_sparse() {
        return sample.to_dense().map_or_default(|dense_sample| cell_centres(&dense_sample, cell_count));
    }
    let normalization = Normalization::from_points(sample);
    let quantizer = Quantizer::train(sample, &normalization, cell_count.clamp(1, sample.len()));
    let coordinates = quantizer.centers.col_iter().flat_map(|center| center.iter().zip(&normalization.center));
    coordinates.map(|(&coordinate, offset)| f64::from(coordinate) / normalization.scale + offset).collect()
}

/// Returns the indices of the `count` nearest `centers` of each query by ascending distance, in row-major order.
///
/// # Errors
///
/// [`Error::Invalid`] if `centers` or `queries` are sparse, if their dimensions differ, or if `count` is 0 or above the
/// number of centers.
pub fn nearest_cells(centers: &Points, queries: &Points, count: usize) -> Result<Vec<u32>> {
    validate_query(centers, queries, count)?;
    let normalization = Normalization::from_points(centers);
    let coordinates = NormalizedPoints::from_all_rows(centers, &normalization).coordinates;
    let quantizer =
        Quantizer::from_fn(centers.len(), centers.dimension(), |cell, column| coordinates.row(cell)[column]);
    Ok(ivf::map_query_batches(queries, &normalization, |_, batch, positions| {
        quantizer.find_nearest_cells(batch, positions, count).concat()
    }))
}

/// Returns the number of cells that each row must probe, or `None` if it should probe all `cell_count` cells.
///
/// `cell_ranks` has one element for each true neighbor of each query in a sample: the number of cells that are nearer
/// to the query than the neighbor's cell.
pub fn probe_count(cell_ranks: Vec<usize>, cell_count: usize) -> Option<usize> {
    ivf::choose_probe_count(cell_ranks, cell_count)
}

/// Returns the group index of each row. Identical rows form a group, and the groups are numbered in order of first
/// appearance.
pub fn identical(points: &Points) -> Vec<u32> {
    points.group_identical_rows().labels
}

/// Checks that `points` and `queries` are dense and have the same dimension, and that there are `count` points to find.
fn validate_query(points: &Points, queries: &Points, count: usize) -> Result<()> {
    ensure!(!points.is_sparse() && !queries.is_sparse(), "invalid sparse chunk: expected dense points");
    ensure!(
        queries.dimension() == points.dimension(),
        "invalid queries with {} features: expected {}",
        queries.dimension(),
        points.dimension()
    );
    ensure!((1..=points.len()).contains(&count), "invalid count {count}: expected 1 to {}", points.len());
    Ok(())
}

/// Checks that each of `query_count` queries lists distinct cells below `cell_count`.
fn validate_probes(probes: &[Vec<u32>], query_count: usize, cell_count: usize) -> Result<()> {
    ensure!(
        probes.len() == query_count,
        "invalid probing with {} cell lists: expected {query_count}, one for each query",
        probes.len()
    );
    let mut last_query_by_cell = vec![usize::MAX; cell_count];
    for (query, cells) in probes.iter().enumerate() {
        for &cell in cells {
            let cell = cell as usize;
            ensure!(
                cell < cell_count && last_query_by_cell[cell] != query,
                "invalid cell {cell} in probing for query {query}: expected distinct indices below {cell_count}"
            );
            last_query_by_cell[cell] = query;
        }
    }
    Ok(())
}

impl Neighbours {
    /// Finds the `count` nearest of a shard's `points` for each of `queries`.
    ///
    /// `probing` is the pair of the end offset of each cell in `points`, and the cells that each query searches. A list
    /// that those cells cannot fill is padded with entries at an infinite distance. If `probing` is `None`, or if the
    /// dimension is low enough for a k-d tree, the search is exact.
    ///
    /// # Errors
    ///
    /// [`Error::Invalid`] if `points` or `queries` are sparse, if their dimensions differ, if `count` is 0 or above the
    /// number of points, or if `probing` is used and does not match `points` and `queries`.
    pub fn in_shard(
        points: &Points,
        queries: &Points,
        probing: Option<(&[usize], &[Vec<u32>])>,
        count: usize,
    ) -> Result<Self> {
        validate_query(points, queries, count)?;
        let (cell_ends, probes) = match probing {
            Some(probing) if points.dimension() > kd_tree::MAX_DIMENSION => probing,
            _ => return Ok(Self::find_for_queries(points, queries, count)),
        };
        ensure!(
            cell_ends.is_sorted() && cell_ends.last() == Some(&points.len()),
            "invalid cell ends in probing: expected ascending offsets that end at the point count, {}",
            points.len()
        );
        validate_probes(probes, queries.len(), cell_ends.len())?;
        let cell_starts = std::iter::once(&0).chain(cell_ends);
        let cells = cell_starts.zip(cell_ends).map(|(&start, &end)| start..end).collect();
        let entries = ivf::query_neighbors(points, queries, Some(ProbePlan { cells, probes }), count);
        Ok(Self { list_length: count, entries, method: Message::default() })
    }

    /// Creates the lists from the `indices` and the squared distances `squares` of `count` neighbors per query, in
    /// row-major order. Each list must be sorted by ascending distance.
    ///
    /// # Errors
    ///
    /// [`Error::Invalid`] if `count` is 0, if the lengths of `indices` and `squares` are not the same multiple of
    /// `count`, if a squared distance is negative or NaN, or if an index is not below `point_count`.
    pub fn from_lists(indices: &[u32], squares: &[f64], count: usize, point_count: usize) -> Result<Self> {
        ensure!(count > 0, "invalid count 0: expected at least 1 neighbour for each query");
        ensure!(
            indices.len() == squares.len() && indices.len().is_multiple_of(count),
            "invalid lengths {} of indices and {} of squares: expected the same multiple of count {count}",
            indices.len(),
            squares.len()
        );
        if let Some(value) = squares.iter().find(|&&value| value.is_nan() || value < 0.0) {
            return Err(Error::Invalid(message!("invalid squared distance {value}: expected at least 0")));
        }
        let entries = indices
            .iter()
            .zip(squares)
            .map(|(&index, &squared_distance)| Neighbor { squared_distance, index })
            .collect();
        let neighbors = Self { list_length: count, entries, method: Message::default() };
        neighbors.validate_indices(point_count)?;
        Ok(neighbors)
    }

    /// Checks that the index of each neighbor is below `point_count`.
    #[doc(hidden)]
    pub fn validate_indices(&self, point_count: usize) -> Result<()> {
        for &Neighbor { index, .. } in &self.entries {
            ensure!(
                (index as usize) < point_count,
                "invalid neighbour index {index}: expected an index below the point count, {point_count}"
            );
        }
        Ok(())
    }

    /// Returns the indices and the squared distances of the neighbors, in row-major order.
    pub fn into_lists(self) -> (Vec<u32>, Vec<f64>) {
        self.entries.iter().map(|neighbor| (neighbor.index, neighbor.squared_distance)).unzip()
    }
}
