//! The Python class `Dataset`, which builds a graph and runs the solver on it.

use std::sync::Arc;
use std::time::Instant;

use numpy::{IntoPyArray, PyArray1, PyArrayMethods, PyReadonlyArray1};
use pyo3::prelude::*;
use tightcut::{Building, Observer, Settings};

use crate::Array1;
use crate::certificate::Certificate;
use crate::inputs::{copy_arrays, copy_optional_array};
use crate::options::{GraphOptions, SolverOptions};
use crate::result::{SolveResult, SolverOutput};
use crate::source::DatasetSource;
use crate::threads::run_without_gil;

/// A graph, with the mapping from the input rows to its vertices.
#[pyclass(frozen)]
pub(crate) struct Dataset {
    inner: Arc<tightcut::Dataset>,
    /// The number of threads for each call. 0 means all cores.
    thread_count: usize,
    /// The start of the graph's construction, from which the time limit counts.
    start_time: Instant,
}

/// An adjacency matrix in CSR format.
#[derive(IntoPyObject)]
struct CsrArrays<'py> {
    /// The start of each vertex's range in `columns`, followed by the total length.
    offsets: Array1<'py, u32>,
    /// The column index of each entry.
    columns: Array1<'py, u32>,
    /// The edge weight of each entry.
    weights: Array1<'py, f64>,
}

#[pymethods]
impl Dataset {
    /// Builds the graph. `vertex_weights` has one array for each balance constraint, and may be empty.
    /// `has_merged_points` marks a graph whose self-loops stand for identical points.
    #[new]
    #[pyo3(signature = (source, options, cluster_count, vertex_weights, true_labels, thread_count, has_merged_points = false))]
    #[expect(clippy::too_many_arguments, reason = "these are keyword arguments in Python")]
    fn new(
        py: Python<'_>,
        source: DatasetSource<'_>,
        options: GraphOptions,
        cluster_count: Option<usize>,
        vertex_weights: Vec<PyReadonlyArray1<'_, f64>>,
        true_labels: Option<PyReadonlyArray1<'_, i32>>,
        thread_count: usize,
        has_merged_points: bool,
    ) -> PyResult<Self> {
        let start_time = Instant::now();
        let time_limit = options.time_limit()?;
        let memory = options.memory_limit_bytes();
        let build_dataset = source.into_builder()?;
        let graph_settings = options.to_graph_settings()?;
        let fusion = options.parse_fusion()?;
        let vertex_weights = copy_arrays(&vertex_weights)?;
        let true_labels = copy_optional_array(true_labels.as_ref())?;
        let dataset = run_without_gil(py, thread_count, move |observer| {
            let build_options =
                Building { graph: &graph_settings, fusion, k: cluster_count, time_limit, memory, observer };
            let mut dataset = build_dataset(&build_options)?;
            dataset.graph.has_merged_points |= has_merged_points;
            if !vertex_weights.is_empty() {
                dataset.set_vertex_weights(vertex_weights)?;
            }
            if let Some(true_labels) = true_labels {
                dataset.set_truth(true_labels)?;
            }
            Ok(dataset)
        })?;
        Ok(Self { inner: Arc::new(dataset), thread_count, start_time })
    }

    /// Returns the adjacency matrix, without self-loops.
    fn copy_adjacency<'py>(&self, py: Python<'py>) -> CsrArrays<'py> {
        let (offsets, columns, weights) = self.inner.graph.to_sparse().into_raw_storage();
        CsrArrays {
            offsets: offsets.into_pyarray(py),
            columns: columns.into_pyarray(py),
            weights: weights.into_pyarray(py),
        }
    }

    /// Returns the vertex of each input row.
    fn copy_vertex_of_row<'py>(&self, py: Python<'py>) -> Array1<'py, usize> {
        let vertices: Vec<usize> = (0..self.inner.rows()).map(|row| self.inner.vertex(row)).collect();
        vertices.into_pyarray(py)
    }

    /// Returns the weight of each vertex's self-loop, or `None` if the graph has no self-loops.
    fn copy_self_loop_weights<'py>(&self, py: Python<'py>) -> Option<Array1<'py, f64>> {
        self.inner.graph.self_loops().map(|weights| PyArray1::from_slice(py, weights))
    }

    /// Partitions the graph, and proves the requested bounds.
    fn solve(&self, py: Python<'_>, options: SolverOptions<'_>) -> PyResult<SolveResult> {
        let settings = self.create_settings(&options)?;
        self.run_solver(py, move |dataset, observer| dataset.solve(&settings, observer).map(SolverOutput::Solution))
    }

    /// Evaluates the partition `labels`, and proves the requested bounds.
    fn score(
        &self,
        py: Python<'_>,
        labels: PyReadonlyArray1<'_, i32>,
        options: SolverOptions<'_>,
    ) -> PyResult<SolveResult> {
        let labels = labels.to_vec()?;
        let settings = self.create_settings(&options)?;
        self.run_solver(py, move |dataset, observer| {
            dataset.score(&labels, &settings, observer).map(SolverOutput::Solution)
        })
    }

    /// Runs each method `repeat_count` times, and compares the results with `named_partitions`.
    fn compare(
        &self,
        py: Python<'_>,
        named_partitions: Vec<(String, PyReadonlyArray1<'_, i32>)>,
        repeat_count: usize,
        options: SolverOptions<'_>,
    ) -> PyResult<SolveResult> {
        let named_partitions = named_partitions
            .into_iter()
            .map(|(name, labels)| Ok((name, labels.to_vec()?)))
            .collect::<PyResult<Vec<_>>>()?;
        let settings = self.create_settings(&options)?;
        self.run_solver(py, move |dataset, observer| {
            dataset.compare(&settings, &named_partitions, repeat_count, observer).map(SolverOutput::Comparison)
        })
    }

    /// Checks `certificate` against the graph, and returns the bound that it proves.
    fn verify(&self, py: Python<'_>, certificate: &Certificate) -> PyResult<f64> {
        let dataset = Arc::clone(&self.inner);
        let certificate = Arc::clone(&certificate.inner);
        run_without_gil(py, self.thread_count, move |observer| {
            let dataset = restore_vertex_weights(dataset, &certificate)?;
            tightcut::verify_observed(&dataset.graph, &certificate, observer)
        })
    }

    /// Returns whether the certificate's claim is about the graph without its self-loops.
    fn are_self_loops_ignored(&self, certificate: &Certificate) -> bool {
        certificate.inner.ignores_self_loops_of(&self.inner.graph)
    }

    /// Returns whether the certificate's claim holds under the size limits in `options`.
    fn are_size_limits_covered(
        &self,
        py: Python<'_>,
        certificate: &Certificate,
        options: SolverOptions<'_>,
    ) -> PyResult<bool> {
        let dataset = Arc::clone(&self.inner);
        let certificate = Arc::clone(&certificate.inner);
        let settings = options.to_settings()?;
        run_without_gil(py, self.thread_count, move |_| {
            let dataset = restore_vertex_weights(dataset, &certificate)?;
            certificate.covers_targets(&dataset.graph, settings.limits, &settings.targets)
        })
    }
}

impl Dataset {
    /// Converts `options`, and subtracts the time since `start_time` from the time limit.
    fn create_settings(&self, options: &SolverOptions<'_>) -> PyResult<Settings> {
        let mut settings = options.to_settings()?;
        settings.time_limit = settings.time_limit.map(|limit| limit.saturating_sub(self.start_time.elapsed()));
        Ok(settings)
    }

    fn run_solver(
        &self,
        py: Python<'_>,
        solve: impl FnOnce(&tightcut::Dataset, &dyn Observer) -> tightcut::Result<SolverOutput> + Send + 'static,
    ) -> PyResult<SolveResult> {
        let dataset = Arc::clone(&self.inner);
        let thread_count = self.thread_count;
        run_without_gil(py, thread_count, move |observer| {
            let output = solve(&dataset, observer)?;
            Ok(SolveResult::new(dataset, output, thread_count))
        })
    }
}

/// Returns `dataset` with the vertex weights that `certificate` records, unless the dataset already has vertex weights.
/// The dataset that Python holds is not modified.
fn restore_vertex_weights(
    mut dataset: Arc<tightcut::Dataset>,
    certificate: &tightcut::Certificate,
) -> tightcut::Result<Arc<tightcut::Dataset>> {
    if let Some(recipe) = &certificate.recipe
        && recipe.sizes.is_some()
    {
        Arc::make_mut(&mut dataset).adopt_sizes(recipe)?;
    }
    Ok(dataset)
}
