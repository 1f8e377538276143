//! The inverted-file index, and its search for one batch of queries.
//!
//! Candidates are selected by ‖x‖² + ‖y‖² − 2⟨x, y⟩, with the dot products from a matrix product in single precision.
//! They are then reranked in double precision. If the rounding error could have excluded a true neighbor of a query,
//! that query falls back to a linear scan in double precision.

use std::ops::Range;

use faer::{Accum, Mat};

use super::normalized_points::{Normalization, NormalizedPoints};
use super::point_set::Points;
use super::quantizer::Quantizer;
use super::top_k::{NO_EXCLUSION, Neighbor, TopK, search_each_query};
use tightcut_linalg::multivector::multiply_matrices;
use tightcut_linalg::{MultiVector, dispatch_simd};
use tightcut_model::control::Control;

/// Maximum number of points, and of queries, in one matrix product.
const BATCH_SIZE: usize = 512;
/// Number of points per cell in an index without a quantizer.
const UNIFORM_CELL_SIZE: usize = BATCH_SIZE / 2;
/// Number of additional candidates that are reranked, to resolve near ties.
const EXTRA_CANDIDATE_COUNT: usize = 4;
/// Number of points that one vectorized comparison with the pruning threshold covers.
const PRUNING_CHUNK_SIZE: usize = 32;
/// The assumed rounding error of a single-precision squared distance, as a fraction of the query's squared norm.
const RELATIVE_ROUNDING_ERROR: f64 = 4e-6;
/// A rounding error up to this fraction of the last neighbor's squared distance does not cause a linear scan.
const NEGLIGIBLE_ERROR_FRACTION: f64 = 1e-4;

/// Splits `range` into consecutive ranges of `size` indices. The last one may be shorter.
fn split_range(range: Range<usize>, size: usize) -> impl Iterator<Item = Range<usize>> {
    let end = range.end;
    range.step_by(size).map(move |start| start..end.min(start + size))
}

/// Splits `range` into consecutive ranges of at most [`BATCH_SIZE`] indices.
pub(super) fn split_into_batches(range: Range<usize>) -> impl Iterator<Item = Range<usize>> {
    split_range(range, BATCH_SIZE)
}

/// Normalized points, partitioned into cells.
pub(super) struct IvfIndex<'a> {
    /// The points, sorted by cell.
    pub points: NormalizedPoints<'a>,
    /// The positions in `points` of each cell.
    pub cells: Vec<Range<usize>>,
    /// The scale of the normalization of `points`.
    scale: f64,
}

impl<'a> IvfIndex<'a> {
    /// Creates an index for points that are already sorted by cell. `cells` has the rows of each cell.
    pub fn from_cells(points: &'a Points, normalization: &Normalization, cells: Vec<Range<usize>>) -> Self {
        Self { points: NormalizedPoints::from_all_rows(points, normalization), cells, scale: normalization.scale }
    }

    /// Creates an index for exhaustive search, whose cells are consecutive ranges of [`UNIFORM_CELL_SIZE`] rows.
    pub fn with_uniform_cells(points: &'a Points, normalization: &Normalization) -> Self {
        Self::from_cells(points, normalization, split_range(0..points.len(), UNIFORM_CELL_SIZE).collect())
    }

    /// Creates an index with the cells of `quantizer`.
    pub fn from_quantizer(points: &'a Points, normalization: &Normalization, quantizer: &Quantizer) -> Self {
        // The unsorted copy is a temporary, so it is freed before the sorted copy is allocated.
        let assignment = quantizer.assign_cells(&NormalizedPoints::from_all_rows(points, normalization).coordinates);
        let members = assignment.list_members(|_| 0f32);
        let cells = (0..quantizer.cell_count()).map(|cell| members.row_range(cell)).collect();
        let points = NormalizedPoints::from_rows(points, members.columns, normalization);
        Self { points, cells, scale: normalization.scale }
    }

    /// Returns the concatenated lists of the `neighbor_count` nearest points of the `queries` at `positions`. The
    /// indices in the lists are rows of the original points.
    ///
    /// `probes` has the cells that each query searches. If it is `None`, each query searches all cells. If `queries` is
    /// `self.points`, each query is excluded from its own list. Otherwise, a list that the probed cells cannot fill is
    /// padded with entries at an infinite distance.
    pub fn search_batch(
        &self,
        queries: &NormalizedPoints<'_>,
        positions: &[usize],
        probes: Option<&[Vec<u32>]>,
        neighbor_count: usize,
    ) -> Vec<Neighbor> {
        let mut candidates = self.collect_candidates(queries, positions, probes, count_candidates(neighbor_count));
        let candidates: Vec<&[Neighbor]> = candidates.iter_mut().map(TopK::sort_neighbors).collect();
        search_each_query(positions.len(), neighbor_count, &Control::default(), |query, top_k| {
            self.rerank_candidates(queries, positions[query], candidates[query], neighbor_count, top_k);
        })
    }

    /// Returns the `candidate_count` nearest points of each query in single precision, as positions in `self.points`.
    fn collect_candidates(
        &self,
        queries: &NormalizedPoints<'_>,
        positions: &[usize],
        probes: Option<&[Vec<u32>]>,
        candidate_count: usize,
    ) -> Vec<TopK> {
        let all_queries: Vec<usize> = (0..positions.len()).collect();
        let queries_by_cell = probes.map(|probes| self.group_queries_by_cell(probes));
        let mut candidates: Vec<TopK> = positions.iter().map(|_| TopK::new(candidate_count)).collect();
        let mut query_coordinates = MultiVector::zeros(positions.len(), self.points.coordinates.column_count());
        let mut dot_products = Mat::<f32>::zeros(BATCH_SIZE, positions.len());
        queries.gather_rows(positions.iter().copied(), &mut query_coordinates);
        // Starting with the cell of the first query lowers the pruning thresholds early.
        let first_cell = match probes.and_then(|probes| probes[0].first()) {
            Some(&cell) => cell as usize,
            None => self.cells.partition_point(|cell| cell.end <= positions[0]),
        };
        for cell in (first_cell..self.cells.len()).chain(0..first_cell) {
            let cell_queries = match &queries_by_cell {
                Some(queries_by_cell) => {
                    let cell_queries = &queries_by_cell[cell];
                    queries.gather_rows(cell_queries.iter().map(|&query| positions[query]), &mut query_coordinates);
                    cell_queries
                }
                None => &all_queries,
            };
            if cell_queries.is_empty() {
                continue;
            }
            for point_batch in split_into_batches(self.cells[cell].clone()) {
                multiply_matrices(
                    dot_products.as_mut().submatrix_mut(0, 0, point_batch.len(), cell_queries.len()),
                    Accum::Replace,
                    self.points.coordinates.view(point_batch.clone()),
                    query_coordinates.view(0..cell_queries.len()).transpose(),
                );
                dispatch_simd(
                    #[inline(always)]
                    || {
                        for (column, &query) in cell_queries.iter().enumerate() {
                            self.insert_candidates(
                                point_batch.clone(),
                                dot_products.col_as_slice(column),
                                queries.squared_norms[positions[query]],
                                &mut candidates[query],
                            );
                        }
                    },
                );
            }
        }
        candidates
    }

    /// Returns the queries that probe each cell, given the cells that each query probes.
    fn group_queries_by_cell(&self, probes: &[Vec<u32>]) -> Vec<Vec<usize>> {
        let mut queries_by_cell = vec![Vec::new(); self.cells.len()];
        for (query, cells) in probes.iter().enumerate() {
            for &cell in cells {
                queries_by_cell[cell as usize].push(query);
            }
        }
        queries_by_cell
    }

    /// Inserts the points at `positions` into the `candidates` of one query, given their `dot_products` with it.
    #[inline(always)]
    fn insert_candidates(
        &self,
        positions: Range<usize>,
        dot_products: &[f32],
        query_squared_norm: f32,
        candidates: &mut TopK,
    ) {
        let norm_chunks = self.points.squared_norms[positions.clone()].chunks(PRUNING_CHUNK_SIZE);
        let chunks = norm_chunks.zip(dot_products.chunks(PRUNING_CHUNK_SIZE));
        for (chunk_index, (squared_norms, dot_products)) in chunks.enumerate() {
            // ‖y‖² − 2⟨x, y⟩, which is the squared distance without the constant ‖x‖².
            let scores = squared_norms
                .iter()
                .zip(dot_products)
                .map(|(squared_norm, dot_product)| squared_norm - 2.0 * dot_product);
            let max_score = candidates.pruning_threshold as f32 - query_squared_norm;
            // The fold is branch-free and has no early exit, so that it vectorizes.
            if scores.clone().fold(false, |has_candidate, score| has_candidate | (score <= max_score)) {
                let chunk_start = positions.start + PRUNING_CHUNK_SIZE * chunk_index;
                for (position, score) in (chunk_start..).zip(scores) {
                    candidates.insert(position, f64::from(score + query_squared_norm));
                }
            }
        }
    }

    /// Fills `top_k` with the neighbors of the query at `position`, from the double-precision distances of its
    /// `candidates`.
    fn rerank_candidates(
        &self,
        queries: &NormalizedPoints<'_>,
        position: usize,
        candidates: &[Neighbor],
        neighbor_count: usize,
        top_k: &mut TopK,
    ) {
        let points = self.points.source;
        let query_row = queries.source_rows[position] as usize;
        let excludes_self = std::ptr::eq(queries, &self.points);
        let excluded_row = if excludes_self { query_row } else { NO_EXCLUSION };
        dispatch_simd(
            #[inline(always)]
            || {
                for candidate in candidates {
                    let row = self.points.source_rows[candidate.index as usize] as usize;
                    if row != excluded_row {
                        top_k.insert(row, queries.source.compute_squared_distance(query_row, points, row));
                    }
                }
            },
        );
        let last_neighbor = top_k.sort_neighbors().get(neighbor_count - 1).copied();
        let is_possibly_clamped = queries.is_possibly_clamped(position);
        let has_all_probed_points = candidates.len() < count_candidates(neighbor_count);
        if !excludes_self && has_all_probed_points && !is_possibly_clamped {
            top_k.pad_with(0);
            return;
        }
        // A point that is not a candidate can be nearer than the last neighbor only if the rounding error exceeds the
        // margin between the last neighbor and the last candidate. All of these are squared distances in normalized
        // coordinates.
        let rounding_error = RELATIVE_ROUNDING_ERROR * f64::from(queries.squared_norms[position]);
        let last_candidate_distance = candidates.last().map_or(0.0, |candidate| candidate.squared_distance);
        let may_miss_neighbor = last_neighbor.is_none_or(|neighbor| {
            let last_neighbor_distance = neighbor.squared_distance * self.scale * self.scale;
            let margin = last_candidate_distance - last_neighbor_distance;
            rounding_error > margin.max(NEGLIGIBLE_ERROR_FRACTION * last_neighbor_distance)
        });
        if may_miss_neighbor || is_possibly_clamped {
            top_k.scan_points(
                points.len(),
                excluded_row,
                #[inline(always)]
                |row| queries.source.compute_squared_distance(query_row, points, row),
            );
        }
    }
}

/// Returns the number of candidates that are reranked for `neighbor_count` neighbors. One of them may be the query
/// itself.
fn count_candidates(neighbor_count: usize) -> usize {
    neighbor_count + EXTRA_CANDIDATE_COUNT + 1
}
