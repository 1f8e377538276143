//! The data from which a dataset is built.

use numpy::{PyArrayMethods, PyReadonlyArray1};
use pyo3::prelude::*;
use tightcut::{Building, Dataset, Error};

use crate::inputs::{Matrix, View};
use crate::shards::NeighborLists;

/// Builds a dataset from data that it owns, so it can run without the GIL.
type DatasetBuilder = Box<dyn FnOnce(&Building<'_>) -> tightcut::Result<Dataset> + Send>;

/// The result of a distributed neighbor search, or views in memory.
#[derive(FromPyObject)]
pub(crate) enum DatasetSource<'py> {
    Neighbors(NeighborSource<'py>),
    Views(Vec<View<'py>>),
}

/// A table of points that stays on Dask's workers. Each distinct point is a vertex.
#[derive(FromPyObject)]
#[pyo3(from_item_all)]
pub(crate) struct NeighborSource<'py> {
    /// A function that returns the [`NeighborLists`] of the vertices. It is a function so that Python keeps no
    /// reference to the lists, which are thus freed before the graph is assembled.
    search_neighbors: Bound<'py, PyAny>,
    /// The vertex of each row.
    vertex_of_row: PyReadonlyArray1<'py, u32>,
    /// A function from a list of vertices to the [`Matrix`] of their points.
    fetch_points: Py<PyAny>,
}

impl DatasetSource<'_> {
    pub(crate) fn into_builder(self) -> PyResult<DatasetBuilder> {
        match self {
            Self::Neighbors(source) => create_neighbors_builder(source),
            Self::Views(views) => create_views_builder(&views),
        }
    }
}

fn create_neighbors_builder(source: NeighborSource<'_>) -> PyResult<DatasetBuilder> {
    let lists: NeighborLists<'_> = source.search_neighbors.call0()?.extract()?;
    let neighbors = lists.to_neighbors(lists.query_count())?;
    let vertex_of_row = source.vertex_of_row.to_vec()?;
    let python_fetch_points = source.fetch_points;
    let fetch_points = move |vertices: &[u32]| {
        let build_points = Python::attach(|py| {
            python_fetch_points.bind(py).call1((vertices,))?.extract::<Matrix<'_>>()?.create_builder()
        })
        .map_err(|error| Error::Invalid(format!("failed to fetch points from the workers: {error}").into()))?;
        build_points()
    };
    Ok(Box::new(move |options| Dataset::from_neighbours(neighbors, vertex_of_row, &fetch_points, options)))
}

fn create_views_builder(views: &[View<'_>]) -> PyResult<DatasetBuilder> {
    let input_builders = views.iter().map(View::create_builder).collect::<PyResult<Vec<_>>>()?;
    Ok(Box::new(move |options| {
        let view_count = input_builders.len();
        let mut inputs = Vec::with_capacity(view_count);
        for (index, build_input) in input_builders.into_iter().enumerate() {
            let name = if view_count == 1 { "X".to_owned() } else { format!("X[{index}]") };
            inputs.push(build_input(&name)?);
        }
        Dataset::build(inputs, options)
    }))
}
