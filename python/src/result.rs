//! The Python class `SolveResult`, which gives access to a solution and renders its reports.

use std::path::PathBuf;
use std::sync::{Arc, OnceLock};

use numpy::PyArray1;
use pyo3::exceptions::PyValueError;
use pyo3::prelude::*;
use tightcut::report::Report;
use tightcut::{Comparison, Dataset, Explanation, Severity, Solution, io};

use crate::Array1;
use crate::error::to_python_error;
use crate::inputs::Matrix;
use crate::keywords::format_keyword;
use crate::threads::run_without_gil;

/// The output of `solve` or `score`, or the output of `compare`.
pub(crate) enum SolverOutput {
    Solution(Solution),
    Comparison(Comparison),
}

/// The attributes of `RowMetadata` in `_result.py`.
#[derive(FromPyObject)]
struct RowMetadata<'py> {
    /// The features of each row.
    feature_matrix: Option<Matrix<'py>>,
    /// The name of each column of `feature_matrix`. It may be empty.
    feature_names: Vec<String>,
    /// The text of each row. It may be empty.
    texts: Vec<String>,
    /// Any object that returns a row's id when it is indexed by the row's position.
    ids: Option<Bound<'py, PyAny>>,
}

/// A solution or a comparison, with its dataset.
#[pyclass(frozen)]
pub(crate) struct SolveResult {
    dataset: Arc<Dataset>,
    output: SolverOutput,
    /// The number of threads for `explain_clusters`. 0 means all cores.
    thread_count: usize,
    /// The cluster summaries, which the first call of `explain_clusters` sets.
    explanation: OnceLock<Explanation>,
}

impl SolveResult {
    pub(crate) fn new(dataset: Arc<Dataset>, output: SolverOutput, thread_count: usize) -> Self {
        Self { dataset, output, thread_count, explanation: OnceLock::new() }
    }

    /// The solution, or the best solution of a comparison.
    fn solution(&self) -> &Solution {
        match &self.output {
            SolverOutput::Solution(solution) => solution,
            SolverOutput::Comparison(comparison) => &comparison.best,
        }
    }

    fn create_report(&self) -> Report<'_> {
        let report = match &self.output {
            SolverOutput::Solution(solution) => Report::of_dataset("Balanced cut", &self.dataset, solution),
            SolverOutput::Comparison(comparison) => {
                Report::of_comparison("Methods compared", &self.dataset, comparison)
            }
        };
        report.worded(format_keyword).explained(self.explanation.get())
    }
}

#[pymethods]
impl SolveResult {
    /// Adds a summary of each cluster to the reports, and returns the firmness of each row.
    fn explain_clusters<'py>(&self, py: Python<'py>, metadata: RowMetadata<'_>) -> PyResult<Array1<'py, f64>> {
        let dataset = Arc::clone(&self.dataset);
        let labels = self.solution().labels.clone();
        let features_builder = metadata.feature_matrix.as_ref().map(Matrix::create_builder).transpose()?;
        let mut table_metadata = io::Sheet::default();
        table_metadata.features = metadata.feature_names;
        table_metadata.texts = metadata.texts;
        let mut explanation = run_without_gil(py, self.thread_count, move |_| {
            let features = features_builder.map(|build_points| build_points()).transpose()?;
            dataset.explain(&labels, features.as_ref(), &table_metadata)
        })?;
        if let Some(ids) = &metadata.ids {
            for member in explanation.clusters.iter_mut().flat_map(|cluster| &mut cluster.typical) {
                member.id = ids.get_item(member.row)?.to_string();
            }
        }
        let explanation = self.explanation.get_or_init(|| explanation);
        Ok(PyArray1::from_slice(py, &explanation.firmness))
    }

    fn render_json(&self) -> String {
        self.create_report().json().to_string()
    }

    fn render_html(&self) -> String {
        self.create_report().html()
    }

    /// Returns one sentence that compares the cut with the bounds.
    fn format_gap_summary(&self) -> String {
        self.create_report().verdict()
    }

    /// Returns the diagnostics that have the severity of a warning.
    fn format_warnings(&self) -> Vec<String> {
        self.solution()
            .notes
            .iter()
            .filter(|note| note.severity() == Severity::Warning)
            .map(|note| note.worded(format_keyword))
            .collect()
    }

    /// Returns the label of each input row.
    fn copy_labels<'py>(&self, py: Python<'py>) -> Array1<'py, i32> {
        PyArray1::from_slice(py, &self.solution().labels)
    }

    /// Returns the spectral embedding, flattened in row-major order, if the solver kept it.
    fn copy_embedding<'py>(&self, py: Python<'py>) -> Option<Array1<'py, f32>> {
        self.solution().embedding.as_ref().map(|embedding| PyArray1::from_slice(py, &embedding.rows))
    }

    fn save_certificate(&self, path: PathBuf) -> PyResult<()> {
        let output = io::Output::new(path).map_err(to_python_error)?;
        let Some(certificate) = &self.solution().certificate else {
            return Err(PyValueError::new_err(
                "the result has no certificate to save; a certificate proves a bound, so bound cannot be \"none\"",
            ));
        };
        io::write_certificate(&output, certificate).map_err(to_python_error)
    }
}
