//! The Python class `Certificate`.

use std::path::PathBuf;
use std::sync::Arc;

use pyo3::prelude::*;
use tightcut::io;

use crate::threads::{ALL_CORES, run_without_gil};

/// A certificate that was read from a file. Its properties describe the problem that it bounds.
#[pyclass(frozen)]
pub(crate) struct Certificate {
    pub(crate) inner: Arc<tightcut::Certificate>,
}

#[pymethods]
impl Certificate {
    #[new]
    fn new(py: Python<'_>, path: PathBuf) -> PyResult<Self> {
        let certificate = run_without_gil(py, ALL_CORES, move |_| io::read_certificate(path))?;
        Ok(Self { inner: Arc::new(certificate) })
    }

    #[getter]
    fn cluster_count(&self) -> usize {
        self.inner.k
    }

    #[getter]
    fn objective(&self) -> String {
        self.inner.objective.to_string()
    }

    /// The resolution, if the objective is modularity.
    #[getter]
    fn resolution(&self) -> Option<f64> {
        self.inner.resolution
    }

    /// The minimum and the maximum cluster size, if the bound only holds within size limits.
    #[getter]
    fn size_limits(&self) -> Option<(f64, f64)> {
        self.inner.size_limits()
    }

    /// The order of the vertices, `"ids"` or `"appearance"`, if the certificate records one.
    #[getter]
    fn vertex_order(&self) -> Option<String> {
        self.inner.order.map(|order| order.to_string())
    }

    /// The options that built the graph, as JSON. It is `null` if the certificate records none.
    #[getter]
    fn recipe_json(&self) -> String {
        serde_json::json!(self.inner.recipe).to_string()
    }

    /// Whether the certificate records vertex weights.
    #[getter]
    fn has_vertex_weights(&self) -> bool {
        self.inner.recipe.as_ref().is_some_and(|recipe| recipe.sizes.is_some())
    }

    /// Whether sparse features were converted to dense ones before the graph was built.
    #[getter]
    fn uses_dense_features(&self) -> bool {
        self.inner.recipe.as_ref().is_some_and(|recipe| recipe.densifies)
    }
}
