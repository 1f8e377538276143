//! Neighbor search in high dimensions, with an inverted-file index (IVF-flat).
//!
//! The points are partitioned into cells, and each query is compared with all points of the cells that it probes. The
//! exact search probes all cells. The approximate search computes 1.5·√n cells by k-means, and probes the cells nearest
//! to the query. The probe count is the smallest that reaches [`TARGET_RECALL`] on a sample.

use std::ops::Range;
use std::sync::atomic::{AtomicUsize, Ordering};

use super::ivf_index::{IvfIndex, split_into_batches};
use super::normalized_points::{Normalization, NormalizedPoints};
use super::point_set::Points;
use super::quantizer::Quantizer;
use super::top_k::Neighbor;
use tightcut_linalg::parallel::ParallelTasks;
use tightcut_model::control::Control;
use tightcut_model::error::{Error, Result};
use tightcut_model::message::{Message, Parameter};
use tightcut_model::{ensure, message};

/// By default, the search is exact if its cost n² · (dimension + [`PAIR_OVERHEAD`]) is at most this value.
const MAX_EXACT_COST: f64 = 4e10;
/// The overhead for each pair of points, in units of one multiply-add of their dot product.
const PAIR_OVERHEAD: f64 = 30.0;
/// The ratio of the cell count to the square root of the point count.
const CELL_COUNT_FACTOR: f64 = 1.5;
/// The fraction of the true neighbors of the calibration sample that the probed cells must contain.
const TARGET_RECALL: f64 = 0.993;
/// Number of points whose true neighbors determine the probe count.
pub(super) const CALIBRATION_SAMPLE_SIZE: usize = 400;
/// Number of parallel tasks in the calibration.
const CALIBRATION_TASK_COUNT: usize = 4;
/// Minimum number of cells that a query probes. After the deadline, each query probes exactly this number.
const MIN_PROBE_COUNT: usize = 3;

/// The cells of a point set that is sorted by cell, and the cells that each query searches.
pub(super) struct ProbePlan<'a> {
    /// The rows of each cell.
    pub cells: Vec<Range<usize>>,
    /// The cell indices for each query.
    pub probes: &'a [Vec<u32>],
}

/// Whether an exact search is too expensive to be the default.
pub(super) fn is_exact_search_expensive(point_count: usize, dimension: usize) -> bool {
    (point_count as f64).powi(2) * (dimension as f64 + PAIR_OVERHEAD) > MAX_EXACT_COST
}

/// Returns the number of cells of an approximate search among `point_count` points.
pub(super) fn choose_cell_count(point_count: usize) -> usize {
    (CELL_COUNT_FACTOR * (point_count as f64).sqrt()) as usize
}

/// Returns the number of cells that each query must probe, or `None` if that is at least half of `cell_count`, so that
/// an exhaustive search is as fast.
///
/// `cell_ranks` has one element for each true neighbor of each query in a sample: the number of cells that are nearer
/// to the query than the neighbor's cell.
pub(super) fn choose_probe_count(mut cell_ranks: Vec<usize>, cell_count: usize) -> Option<usize> {
    cell_ranks.sort_unstable();
    let rank_quantile = cell_ranks.get((TARGET_RECALL * cell_ranks.len() as f64) as usize)?;
    let probe_count = rank_quantile.saturating_add(1).max(MIN_PROBE_COUNT);
    (probe_count.saturating_mul(2) < cell_count).then_some(probe_count)
}

/// Normalizes `queries` in parallel batches, and concatenates the results of `process_batch`.
///
/// `process_batch` receives the rows of the batch in `queries`, its normalized points, and the indices
/// `0..rows.len()` into the batch.
pub(super) fn map_query_batches<T: Send>(
    queries: &Points,
    normalization: &Normalization,
    process_batch: impl Fn(Range<usize>, &NormalizedPoints<'_>, &[usize]) -> Vec<T> + Sync,
) -> Vec<T> {
    let batch_results = split_into_batches(0..queries.len()).map_parallel(|rows| {
        let source_rows = rows.clone().map(|row| row as u32).collect();
        let batch = NormalizedPoints::from_rows(queries, source_rows, normalization);
        let positions: Vec<usize> = (0..rows.len()).collect();
        process_batch(rows, &batch, &positions)
    });
    batch_results.into_iter().flatten().collect()
}

/// Returns the `neighbor_count` nearest of `points` for each of `queries`.
///
/// Without a `probe_plan`, the search is exhaustive. With one, a list that the probed cells cannot fill is padded with
/// entries at an infinite distance.
pub(super) fn query_neighbors(
    points: &Points,
    queries: &Points,
    probe_plan: Option<ProbePlan<'_>>,
    neighbor_count: usize,
) -> Vec<Neighbor> {
    let normalization = Normalization::from_points(points);
    let probes = probe_plan.as_ref().map(|plan| plan.probes);
    let index = match probe_plan {
        Some(plan) => IvfIndex::from_cells(points, &normalization, plan.cells),
        None => IvfIndex::with_uniform_cells(points, &normalization),
    };
    map_query_batches(queries, &normalization, |rows, batch, positions| {
        index.search_batch(batch, positions, probes.map(|probes| &probes[rows]), neighbor_count)
    })
}

/// Returns the `neighbor_count` nearest other points of each point, and a description of the search method.
///
/// After the deadline of `control`, an approximate search probes only [`MIN_PROBE_COUNT`] cells. An expensive search
/// that is exact only because of `force_exact` fails at the time limit.
pub(super) fn find_neighbors(
    points: &Points,
    neighbor_count: usize,
    force_exact: bool,
    control: &Control<'_>,
) -> Result<(Vec<Neighbor>, Message)> {
    let normalization = Normalization::from_points(points);
    let is_expensive = is_exact_search_expensive(points.len(), points.dimension());
    let is_approximate = is_expensive && !force_exact;
    let quantizer = is_approximate.then(|| Quantizer::train(points, &normalization, choose_cell_count(points.len())));
    let index = match &quantizer {
        Some(quantizer) => IvfIndex::from_quantizer(points, &normalization, quantizer),
        None => IvfIndex::with_uniform_cells(points, &normalization),
    };
    let probe_count = quantizer.as_ref().and_then(|quantizer| calibrate_probe_count(&index, quantizer, neighbor_count));

    let late_query_count = AtomicUsize::new(0);
    let select_probes = |positions: &[usize]| {
        let quantizer = quantizer.as_ref()?;
        let batch_probe_count = if control.should_stop() {
            late_query_count.fetch_add(positions.len(), Ordering::Relaxed);
            MIN_PROBE_COUNT
        } else {
            probe_count?
        };
        Some(quantizer.find_nearest_cells(&index.points, positions, batch_probe_count))
    };
    let search_batch = |batch: &Range<usize>| {
        if control.observer.cancelled() || (is_expensive && force_exact && control.should_abort()) {
            return None;
        }
        let positions: Vec<usize> = batch.clone().collect();
        let probes = select_probes(&positions);
        Some(index.search_batch(&index.points, &positions, probes.as_deref(), neighbor_count))
    };
    let batches: Vec<Range<usize>> = index.cells.iter().cloned().flat_map(split_into_batches).collect();
    let batch_results: Vec<Vec<Neighbor>> = batches.iter().map_parallel(search_batch).into_iter().flatten().collect();
    if control.observer.cancelled() {
        return Err(Error::Cancelled);
    }
    ensure!(
        batch_results.len() == batches.len(),
        "the exact neighbour search did not finish within the time limit; raise the limit, or drop {}",
        Parameter::Exact
    );
    let neighbors = restore_row_order(&batch_results.concat(), &index.points.source_rows, neighbor_count);
    Ok((neighbors, describe_method(probe_count, index.cells.len(), late_query_count.into_inner())))
}

/// Describes a finished search. `late_query_count` is the number of queries that were searched after the deadline.
fn describe_method(probe_count: Option<usize>, cell_count: usize, late_query_count: usize) -> Message {
    if late_query_count > 0 {
        return message!(
            "approximate; because of the time limit, {late_query_count} points probed only {MIN_PROBE_COUNT} of \
             {cell_count} cells"
        );
    }
    match probe_count {
        Some(probe_count) => message!(
            "approximate, probing {probe_count} of {cell_count} cells, with a recall of 99% on a sample; {} forces an \
             exact search",
            Parameter::Exact
        ),
        None => "exact, blocked matrix products".into(),
    }
}

/// Runs an exhaustive search for evenly spaced points of `index`, and passes the result to [`choose_probe_count`].
fn calibrate_probe_count(index: &IvfIndex<'_>, quantizer: &Quantizer, neighbor_count: usize) -> Option<usize> {
    let point_count = index.points.source_rows.len();
    let cell_count = index.cells.len();
    let mut cell_of_row = vec![0; point_count];
    for (cell, positions) in (0..).zip(&index.cells) {
        for &row in &index.points.source_rows[positions.clone()] {
            cell_of_row[row as usize] = cell;
        }
    }
    let compute_cell_ranks = |positions: &[usize]| {
        let true_neighbors = index.search_batch(&index.points, positions, None, neighbor_count);
        let cell_rankings = quantizer.find_nearest_cells(&index.points, positions, cell_count);
        let mut cell_ranks = Vec::with_capacity(true_neighbors.len());
        for (list, ranking) in true_neighbors.chunks(neighbor_count).zip(&cell_rankings) {
            for neighbor in list {
                let neighbor_cell = cell_of_row[neighbor.index as usize];
                cell_ranks.push(ranking.iter().position(|&cell| cell == neighbor_cell).unwrap_or(point_count));
            }
        }
        cell_ranks
    };
    let sample: Vec<usize> =
        (0..CALIBRATION_SAMPLE_SIZE).map(|sample_index| sample_index * point_count / CALIBRATION_SAMPLE_SIZE).collect();
    let tasks = sample.chunks(CALIBRATION_SAMPLE_SIZE / CALIBRATION_TASK_COUNT);
    choose_probe_count(tasks.map_parallel(compute_cell_ranks).into_iter().flatten().collect(), cell_count)
}

/// Reorders concatenated neighbor lists so that list i becomes list `source_rows[i]`.
fn restore_row_order(neighbors: &[Neighbor], source_rows: &[u32], neighbor_count: usize) -> Vec<Neighbor> {
    let mut reordered = vec![Neighbor::default(); neighbors.len()];
    for (list, &row) in neighbors.chunks(neighbor_count).zip(source_rows) {
        reordered[row as usize * neighbor_count..][..neighbor_count].copy_from_slice(list);
    }
    reordered
}
