//! The graph construction and the objective of the papers that the experiments reproduce.

use tightcut_model::graph_settings::{GraphSettings, Kernel};
use tightcut_model::settings::Settings;
use tightcut_proof::objective::Objective;

/// The relative gap at which the experiments on the gap stop tightening the bound.
pub(super) const GAP_TOLERANCE: f64 = 0.005;

/// The nearest-neighbour graph with a Gaussian kernel.
pub(super) fn create_graph_settings() -> GraphSettings {
    GraphSettings { kernel: Kernel::Gaussian, ..GraphSettings::default() }
}

/// NCut with `k` clusters. Unlike the default objective, it adds no size limits.
pub(super) fn create_ncut_settings(k: usize) -> Settings {
    Settings { objective: Objective::Ncut, ..Settings::new(k) }
}
