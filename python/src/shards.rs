//! The steps of the distributed neighbor search. Each runs on one thread, because Dask runs many tasks at once.

use numpy::{IntoPyArray, PyArrayMethods, PyReadonlyArray1, PyReadonlyArray2, PyUntypedArrayMethods};
use pyo3::prelude::*;
use tightcut::points::shards::{self, Neighbours, Plan};

use crate::Array1;
use crate::error::to_python_error;
use crate::inputs::Matrix;
use crate::options::GraphOptions;
use crate::threads::run_without_gil;

/// The nearest neighbors of each query, by ascending distance.
#[derive(FromPyObject)]
#[pyo3(from_item_all)]
pub(crate) struct NeighborLists<'py> {
    /// The indices of the neighbors, with one row for each query.
    indices: PyReadonlyArray2<'py, u32>,
    /// The squared distance for each entry of `indices`.
    squared_distances: PyReadonlyArray2<'py, f64>,
}

impl NeighborLists<'_> {
    pub(crate) fn query_count(&self) -> usize {
        self.indices.shape()[0]
    }

    /// Copies the lists, and checks that every index is below `point_count`.
    pub(crate) fn to_neighbors(&self, point_count: usize) -> PyResult<Neighbours> {
        let neighbor_count = self.indices.shape()[1];
        Neighbours::from_lists(
            self.indices.as_slice()?,
            self.squared_distances.as_slice()?,
            neighbor_count,
            point_count,
        )
        .map_err(to_python_error)
    }
}

/// The parameters of the search in one table.
#[derive(IntoPyObject)]
pub(crate) struct SearchPlan {
    /// The number of neighbors of each row in the graph.
    graph_neighbor_count: usize,
    /// The number of neighbors that determine the label of a new row.
    prediction_neighbor_count: usize,
    /// The number of cells.
    cell_count: usize,
    /// The number of rows whose true neighbors calibrate the probe count. 0 if every query probes every cell.
    calibration_row_count: usize,
}

/// The cells of a shard, and the cells that each query probes. Cell indices are relative to the shard's first cell.
#[derive(FromPyObject)]
#[pyo3(from_item_all)]
pub(crate) struct Probes<'py> {
    /// The end of each cell's range in the shard's points.
    cell_ends: Vec<usize>,
    /// The probed cells, with one row for each query. An index past the last cell belongs to another shard.
    probed_cells: PyReadonlyArray2<'py, u32>,
}

/// A copy of [`Probes`] without the cells of other shards.
struct LocalProbes {
    cell_ends: Vec<usize>,
    probed_cells: Vec<Vec<u32>>,
}

impl Probes<'_> {
    fn into_local(self) -> LocalProbes {
        let cell_count = self.cell_ends.len();
        let probed_cells = self
            .probed_cells
            .as_array()
            .outer_iter()
            .map(|cells| cells.iter().copied().filter(|&cell| (cell as usize) < cell_count).collect())
            .collect();
        LocalProbes { cell_ends: self.cell_ends, probed_cells }
    }
}

/// The nearest points of one shard, flattened query by query.
#[derive(IntoPyObject)]
pub(crate) struct ShardNeighbors<'py> {
    /// The indices of the neighbors among the shard's points.
    indices: Array1<'py, u32>,
    /// The squared distance for each entry of `indices`. It is infinite for the entries that pad a short list.
    squared_distances: Array1<'py, f64>,
}

/// Chooses the parameters of the search in a table with `row_count` rows and `dimension` features.
#[pyfunction]
pub(crate) fn plan_search(row_count: usize, dimension: usize, options: GraphOptions) -> PyResult<SearchPlan> {
    let settings = options.to_graph_settings()?;
    let plan = Plan::new(row_count, dimension, &settings).map_err(to_python_error)?;
    Ok(SearchPlan {
        graph_neighbor_count: plan.neighbours,
        prediction_neighbor_count: settings.voters(),
        cell_count: plan.cells,
        calibration_row_count: plan.sample,
    })
}

/// Runs k-means on `sample`, and returns up to `cell_count` centers, flattened in row-major order.
#[pyfunction]
pub(crate) fn compute_cell_centers<'py>(
    py: Python<'py>,
    sample: Matrix<'_>,
    cell_count: usize,
) -> PyResult<Array1<'py, f64>> {
    let build_sample = sample.create_builder()?;
    let centers = run_without_gil(py, 1, move |_| Ok(shards::cell_centres(&build_sample()?, cell_count)))?;
    Ok(centers.into_pyarray(py))
}

/// Returns the `cell_count` nearest cells of each query by ascending distance, flattened query by query.
#[pyfunction]
pub(crate) fn find_nearest_cells<'py>(
    py: Python<'py>,
    centers: Matrix<'_>,
    queries: Matrix<'_>,
    cell_count: usize,
) -> PyResult<Array1<'py, u32>> {
    let build_centers = centers.create_builder()?;
    let build_queries = queries.create_builder()?;
    let cells =
        run_without_gil(py, 1, move |_| shards::nearest_cells(&build_centers()?, &build_queries()?, cell_count))?;
    Ok(cells.into_pyarray(py))
}

/// Returns the number of cells that a query must probe, or `None` for all `cell_count` cells.
///
/// `neighbor_cell_ranks` holds, for each true neighbor of a sample of queries, the number of cells that are nearer to
/// the query than the neighbor's cell.
#[pyfunction]
pub(crate) fn choose_probe_count(neighbor_cell_ranks: Vec<usize>, cell_count: usize) -> Option<usize> {
    shards::probe_count(neighbor_cell_ranks, cell_count)
}

/// Returns the index of each row's group of identical rows. Groups are numbered by first occurrence.
#[pyfunction]
pub(crate) fn group_identical_rows<'py>(py: Python<'py>, rows: Matrix<'_>) -> PyResult<Array1<'py, u32>> {
    let build_rows = rows.create_builder()?;
    let groups = run_without_gil(py, 1, move |_| Ok(shards::identical(&build_rows()?)))?;
    Ok(groups.into_pyarray(py))
}

/// Finds the `neighbor_count` nearest `points` of each query. Without `probes`, every query probes every cell.
#[pyfunction]
pub(crate) fn search_shard<'py>(
    py: Python<'py>,
    points: Matrix<'_>,
    queries: Matrix<'_>,
    probes: Option<Probes<'_>>,
    neighbor_count: usize,
) -> PyResult<ShardNeighbors<'py>> {
    let build_points = points.create_builder()?;
    let build_queries = queries.create_builder()?;
    let probes = probes.map(Probes::into_local);
    let (indices, squared_distances) = run_without_gil(py, 1, move |_| {
        let probes = probes.as_ref().map(|probes| (probes.cell_ends.as_slice(), probes.probed_cells.as_slice()));
        Ok(Neighbours::in_shard(&build_points()?, &build_queries()?, probes, neighbor_count)?.into_lists())
    })?;
    Ok(ShardNeighbors { indices: indices.into_pyarray(py), squared_distances: squared_distances.into_pyarray(py) })
}

/// Assigns each query to the cluster with the largest weight among its `neighbors`, which index into `labels`.
#[pyfunction]
pub(crate) fn predict_from_neighbors<'py>(
    py: Python<'py>,
    neighbors: NeighborLists<'_>,
    labels: PyReadonlyArray1<'_, i32>,
) -> PyResult<Array1<'py, i32>> {
    let labels = labels.to_vec()?;
    Ok(neighbors.to_neighbors(labels.len())?.vote(&labels).into_pyarray(py))
}
