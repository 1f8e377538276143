//! The options for building a dataset.

use std::time::Duration;

use tightcut_model::control::{Control, Observer};
use tightcut_model::error::{Error, Result};
use tightcut_model::graph_settings::GraphSettings;
use tightcut_model::message::{Mention, Parameter};
use tightcut_model::recipe::Fusion;
use tightcut_model::settings::{Bound, Settings};
use tightcut_model::{ensure, message};
use tightcut_proof::objective::Objective;

/// The options of [`Dataset::build`](crate::Dataset::build), which turns one or more inputs into a graph.
#[derive(Clone, Copy)]
pub struct Building<'a> {
    /// The settings for the neighbor graph of each point set or distance matrix.
    pub graph: &'a GraphSettings,
    /// The method that combines several inputs. With `None`, it is [`Fusion::Joined`] if all inputs are points, and
    /// [`Fusion::Sum`] otherwise.
    pub fusion: Option<Fusion>,
    /// The number of clusters. Some fusions require it, and so does
    /// [`Width::Silhouette`](crate::points::Width::Silhouette).
    pub k: Option<usize>,
    /// The time limit for building the graph and for the solve that follows. To meet it, the neighbor search, the
    /// bandwidth selection and the fusions stop early or use a cheaper approximation.
    pub time_limit: Option<Duration>,
    /// The memory limit in bytes, with the same meaning as [`Settings::memory`].
    pub memory: u64,
    /// The observer, which can cancel the work.
    pub observer: &'a dyn Observer,
}

impl<'a> Building<'a> {
    /// Creates options with the given `graph` settings, and defaults for the other fields.
    pub fn new(graph: &'a GraphSettings) -> Self {
        Self { graph, fusion: None, k: None, time_limit: None, memory: 0, observer: &() }
    }

    /// Returns the settings for a solve that is only a step in building the graph: NCut with `k` clusters, without a
    /// bound, within the remaining time of `control`.
    pub(super) fn create_auxiliary_settings(&self, k: usize, control: &Control<'_>) -> Settings {
        Settings {
            objective: Objective::Ncut,
            bound: Bound::None,
            time_limit: control.remaining_time(),
            memory: self.memory,
            ..Settings::new(k)
        }
    }

    /// Returns `k`, which the option `required_by` needs. Fails if it is not set, or is not in `1..=vertex_count`.
    pub(super) fn require_k(&self, required_by: Mention, vertex_count: usize) -> Result<usize> {
        let Some(k) = self.k else {
            return Err(Error::Invalid(message!(
                "{} requires a single number of clusters; pass {}",
                required_by,
                Parameter::K
            )));
        };
        ensure!(
            (1..=vertex_count).contains(&k),
            "invalid {} {k}: expected 1 to {vertex_count}, the vertex count",
            Parameter::K
        );
        Ok(k)
    }

    /// Rejects a `k` that exceeds the number of distinct points.
    pub(super) fn validate_distinct_count(&self, distinct_count: usize) -> Result<()> {
        let k = self.k.unwrap_or(1);
        ensure!(k <= distinct_count, "k is {k}, but there are only {distinct_count} distinct points; lower k");
        Ok(())
    }
}
