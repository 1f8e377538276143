//! The validation step, which precedes all work.
//!
//! Two more checks also precede any search: [`with_threads`](crate::with_threads) validates the thread count, and the
//! constructor of [`Problem`] validates the objective and the constraints.

use tightcut_model::error::{Error, Result};
use tightcut_model::graph::Graph;
use tightcut_model::message::Parameter;
use tightcut_model::partition::{Problem, membership};
use tightcut_model::settings::Settings;

/// Validates the settings that are independent of the graph.
pub(crate) fn validate_settings(settings: &Settings) -> Result<()> {
    if !(0.0..1.0).contains(&settings.gap) {
        return Err(Error::invalid_parameter(Parameter::Gap, settings.gap, "a value in [0, 1), such as 0.1 for 10%"));
    }
    Ok(())
}

/// Validates the partitions in `settings.init` against `settings.k`. If that is 0, model selection validates them.
pub(crate) fn validate_initial_partitions(graph: &Graph, settings: &Settings) -> Result<()> {
    if settings.k == 0 || settings.init.is_empty() {
        return Ok(());
    }
    let problem = Problem::new(graph, settings)?;
    for labels in &settings.init {
        let (completed_labels, _) = membership::complete_labels(settings.objective, graph, labels);
        problem.partition(&completed_labels)?;
    }
    Ok(())
}
