//! Balanced k-way partitioning of a graph in CSR format, for `part_graph`.

use numpy::{IntoPyArray, PyArrayMethods, PyReadonlyArray1};
use pyo3::prelude::*;
use tightcut::{Graph, PartsRequest, SizeLimits};

use crate::Array1;
use crate::error::to_python_error;
use crate::inputs::{copy_arrays, copy_optional_array};
use crate::keywords::format_keyword;
use crate::options::parse_choice;
use crate::threads::run_without_gil;

/// The graph and the options of a k-way partitioning problem.
#[derive(FromPyObject)]
#[pyo3(from_item_all)]
pub(crate) struct KwayRequest<'py> {
    /// The start of each vertex's range in `neighbors`, followed by the total length.
    offsets: PyReadonlyArray1<'py, i64>,
    /// The concatenated neighbor lists.
    neighbors: PyReadonlyArray1<'py, i64>,
    /// One weight for each entry of `neighbors`, or `None` for unit weights.
    edge_weights: Option<PyReadonlyArray1<'py, f64>>,
    /// One array for each balance constraint, or no arrays for unit weights.
    vertex_weights: Vec<PyReadonlyArray1<'py, f64>>,
    /// The number of parts.
    part_count: usize,
    /// Each part's fraction of the total weight: no list for equal parts, one list for all balance constraints, or one
    /// list for each.
    target_fractions: Vec<Vec<f64>>,
    /// The allowed imbalance, such as `"0.03"` or `"3%"`.
    balance: String,
    /// Whether each part must be connected.
    connected: bool,
    /// The name of the effort preset.
    effort: String,
    /// The seed of the random number generator.
    seed: u64,
    /// The number of threads. 0 means all cores.
    thread_count: usize,
}

/// A k-way partition.
#[derive(IntoPyObject)]
pub(crate) struct KwayResult<'py> {
    /// The total weight of the edges between parts.
    edge_cut: f64,
    /// The part of each vertex.
    labels: Array1<'py, i32>,
    /// A description of the constraint that the partition violates, if there is one.
    constraint_violation: Option<String>,
}

/// Computes a balanced k-way partition with a low edge cut.
#[pyfunction]
pub(crate) fn partition_kway<'py>(py: Python<'py>, request: KwayRequest<'_>) -> PyResult<KwayResult<'py>> {
    let options = PartsRequest {
        targets: request.target_fractions,
        balance: vec![parse_imbalance(&request.balance).map_err(to_python_error)?],
        connected: request.connected,
        effort: parse_choice("effort", &request.effort)?,
        seed: request.seed,
        ..PartsRequest::new(request.part_count)
    };
    let offsets = request.offsets.to_vec()?;
    let neighbors = request.neighbors.to_vec()?;
    let edge_weights = copy_optional_array(request.edge_weights.as_ref())?;
    let vertex_weights = copy_arrays(&request.vertex_weights)?;
    let parts = run_without_gil(py, request.thread_count, move |observer| {
        let get_edge_weight = |index: usize| edge_weights.as_ref().map_or(1.0, |weights| weights[index]);
        let mut graph = Graph::from_csr(&offsets, &neighbors, get_edge_weight)?;
        graph.set_vertex_weights(vertex_weights)?;
        tightcut::even_parts(&graph, &options, observer)
    })?;
    Ok(KwayResult {
        edge_cut: parts.edge_cut,
        labels: parts.labels.into_pyarray(py),
        constraint_violation: parts.shortfall.map(|message| message.worded(format_keyword)),
    })
}

/// Parses `balance` as a fraction, with the same validation as the estimator's parameter.
fn parse_imbalance(balance: &str) -> tightcut::Result<f64> {
    match SizeLimits::default().with_balance(balance)?.balance {
        Some(imbalance) => Ok(imbalance),
        // `with_balance` stores a percentage of 100% or more as a maximum size.
        None => tightcut::parse_share(balance),
    }
}
