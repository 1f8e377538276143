//! Conversion of the dictionaries that `_parameters.py` builds to the library's settings.
//!
//! A field without a comment holds the estimator's parameter of the same name.

use std::str::FromStr;
use std::time::Duration;

use numpy::PyReadonlyArray1;
use pyo3::exceptions::PyValueError;
use pyo3::prelude::*;
use tightcut::points::GraphSettings;
use tightcut::{Fusion, Settings, SizeLimits};

use crate::error::to_python_error;
use crate::inputs::{copy_arrays, copy_optional_array};

/// The options for graph construction.
#[derive(FromPyObject)]
#[pyo3(from_item_all)]
pub(crate) struct GraphOptions {
    connect: String,
    n_neighbors: Option<usize>,
    radius: Option<f64>,
    shared: Option<usize>,
    kernel: String,
    width: Option<String>,
    metric: String,
    standardize: bool,
    exact: bool,
    fusion: Option<String>,
    time_limit: Option<f64>,
    memory: Option<f64>,
}

impl GraphOptions {
    pub(crate) fn to_graph_settings(&self) -> PyResult<GraphSettings> {
        Ok(GraphSettings {
            connect: parse_choice("connect", &self.connect.replace("neighbors", "neighbours"))?,
            neighbours: self.n_neighbors.unwrap_or_default(),
            radius: self.radius,
            shared: self.shared,
            kernel: parse_choice("kernel", &self.kernel)?,
            width: parse_optional(self.width.as_deref())?.unwrap_or_default(),
            metric: parse_choice("metric", &self.metric)?,
            standardize: self.standardize,
            exact: self.exact,
        })
    }

    pub(crate) fn parse_fusion(&self) -> PyResult<Option<Fusion>> {
        self.fusion.as_deref().map(|value| parse_choice("fusion", value)).transpose()
    }

    pub(crate) fn time_limit(&self) -> PyResult<Option<Duration>> {
        convert_time_limit(self.time_limit)
    }

    pub(crate) fn memory_limit_bytes(&self) -> u64 {
        convert_memory_limit(self.memory)
    }
}

/// The options for the solver.
#[derive(FromPyObject)]
#[pyo3(from_item_all)]
pub(crate) struct SolverOptions<'py> {
    /// The number of clusters, or 0 for `"auto"`.
    n_clusters: usize,
    objective: String,
    resolution: Option<f64>,
    method: String,
    rounding: String,
    spectral: String,
    extra_vectors: usize,
    effort: String,
    bound: String,
    gap: f64,
    time_limit: Option<f64>,
    memory: Option<f64>,
    min_size: Option<String>,
    max_size: Option<String>,
    balance: Option<String>,
    targets: Vec<String>,
    connected: bool,
    init: Vec<PyReadonlyArray1<'py, i32>>,
    /// The cluster to which each row is fixed, or -1 for a free row.
    fixed: Option<PyReadonlyArray1<'py, i32>>,
    /// Whether the solution includes the spectral embedding.
    keep_embedding: bool,
    /// Whether the solution includes the certificate.
    keep_certificate: bool,
    /// The seed that `random_state` gave.
    seed: u64,
}

impl SolverOptions<'_> {
    pub(crate) fn to_settings(&self) -> PyResult<Settings> {
        Ok(Settings {
            k: self.n_clusters,
            objective: parse_choice("objective", &self.objective)?,
            resolution: self.resolution,
            method: parse_choice("method", &self.method)?,
            rounding: parse_choice("rounding", &self.rounding)?,
            spectral: parse_choice("spectral", &self.spectral)?,
            extra_vectors: self.extra_vectors,
            effort: parse_choice("effort", &self.effort)?,
            bound: parse_choice("bound", &self.bound)?,
            gap: self.gap,
            time_limit: convert_time_limit(self.time_limit)?,
            memory: convert_memory_limit(self.memory),
            limits: self.parse_size_limits()?,
            targets: self.parse_target_fractions()?,
            init: copy_arrays(&self.init)?,
            fixed: copy_optional_array(self.fixed.as_ref())?,
            connected: self.connected,
            keep_embedding: self.keep_embedding,
            keep_certificate: self.keep_certificate,
            seed: self.seed,
            ..Settings::auto()
        })
    }

    fn parse_size_limits(&self) -> PyResult<SizeLimits> {
        let limits = SizeLimits {
            min: parse_optional(self.min_size.as_deref())?,
            max: parse_optional(self.max_size.as_deref())?,
            balance: None,
        };
        match &self.balance {
            Some(balance) => limits.with_balance(balance).map_err(to_python_error),
            None => Ok(limits),
        }
    }

    fn parse_target_fractions(&self) -> PyResult<Vec<f64>> {
        self.targets.iter().map(|target| tightcut::parse_share(target).map_err(to_python_error)).collect()
    }
}

/// Parses the `value` of the parameter `name` as a variant of `T`. An underscore in `value` counts as a hyphen.
pub(crate) fn parse_choice<T: FromStr + strum::VariantArray + ToString>(name: &str, value: &str) -> PyResult<T> {
    value.replace('_', "-").parse().map_err(|_| {
        let choices: Vec<String> = T::VARIANTS.iter().map(T::to_string).collect();
        PyValueError::new_err(format!("invalid {name}={value:?}: expected one of {}", choices.join(", ")))
    })
}

fn parse_optional<T: FromStr<Err = tightcut::Error>>(text: Option<&str>) -> PyResult<Option<T>> {
    text.map(str::parse).transpose().map_err(to_python_error)
}

fn convert_time_limit(seconds: Option<f64>) -> PyResult<Option<Duration>> {
    let Some(seconds) = seconds else {
        return Ok(None);
    };
    Duration::try_from_secs_f64(seconds).map(Some).map_err(|_| {
        PyValueError::new_err(format!("invalid time_limit={seconds:?}: expected a number of seconds in [0, 2^64)"))
    })
}

/// Converts `memory` to the library's representation, in which 0 means no explicit limit.
fn convert_memory_limit(bytes: Option<f64>) -> u64 {
    bytes.unwrap_or_default() as u64
}
