//! The Python keyword and the default value of each of the library's parameters.

use pyo3::prelude::*;
use pyo3::types::PyDict;
use tightcut::points::GraphSettings;
use tightcut::{Mention, Parameter, Settings};

/// Formats a parameter and its optional value as a keyword argument, such as `effort="strong"`.
pub(crate) fn format_keyword(mention: &Mention) -> String {
    let name = match mention.parameter {
        Parameter::K => "n_clusters",
        Parameter::Threads => "n_jobs",
        Parameter::Neighbours => "n_neighbors",
        Parameter::Kind => "affinity",
        parameter => parameter.name(),
    };
    let Some(value) = mention.value.as_deref() else {
        return name.into();
    };
    if mention.parameter == Parameter::Kind {
        format!("{name}={:?}", convert_kind_to_affinity(value))
    } else if value.parse::<f64>().is_ok() {
        format!("{name}={value}")
    } else {
        format!("{name}={value:?}")
    }
}

/// Returns the value of `affinity` that selects the library's `input_kind`.
fn convert_kind_to_affinity(input_kind: &str) -> &'static str {
    match input_kind {
        "points" => "nearest_neighbors",
        "distance" => "precomputed_nearest_neighbors",
        "bipartite" => "bipartite",
        _ => "precomputed",
    }
}

/// Collects the library's default values by keyword, for the signature of the estimator.
pub(crate) fn collect_defaults(py: Python<'_>) -> PyResult<Bound<'_, PyDict>> {
    let settings = Settings::new(0);
    let graph_settings = GraphSettings::default();
    let choices: [(&str, &str); 9] = [
        ("objective", settings.objective.into()),
        ("method", settings.method.into()),
        ("effort", settings.effort.into()),
        ("bound", settings.bound.into()),
        ("rounding", settings.rounding.into()),
        ("spectral", settings.spectral.into()),
        ("connect", graph_settings.connect.into()),
        ("kernel", graph_settings.kernel.into()),
        ("metric", graph_settings.metric.into()),
    ];
    let defaults = PyDict::new(py);
    for (keyword, choice) in choices {
        defaults.set_item(keyword, choice)?;
    }
    defaults.set_item("gap", settings.gap)?;
    defaults.set_item("extra_vectors", settings.extra_vectors)?;
    Ok(defaults)
}
