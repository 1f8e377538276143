//! The best partition of a run, as it passes from stage to stage.

use std::borrow::Cow;

use tightcut_model::partition::{Partition, Problem};

/// The best partition so far, with the problem that it solves.
pub(crate) struct Incumbent<'a> {
    /// The plan's problem, or a copy with added size limits.
    pub(crate) problem: Cow<'a, Problem<'a>>,
    /// The best partition of `problem`.
    pub(crate) partition: Partition,
    /// The results of the relaxations on `problem`.
    pub(crate) relaxations: RelaxationSummary,
    /// The best cut before size limits were added, if any were.
    pub(crate) unconstrained_cut: Option<f64>,
    /// Number of vertices in outlier groups, which were attached to the clusters of the others.
    pub(crate) outlier_count: usize,
}

impl<'a> Incumbent<'a> {
    /// An incumbent for which no relaxation ran and no size limits were added.
    pub(crate) fn new(problem: &'a Problem<'a>, partition: Partition) -> Self {
        let relaxations = RelaxationSummary::default();
        Self { problem: Cow::Borrowed(problem), partition, relaxations, unconstrained_cut: None, outlier_count: 0 }
    }
}

/// The results of the relaxations that a solution reports. A field is `None` if its relaxation did not run.
#[derive(Default)]
pub(crate) struct RelaxationSummary {
    /// The cut of spectral clustering.
    pub(crate) spectral_cut: Option<f64>,
    /// The labels of spectral clustering, for each vertex of the graph.
    pub(crate) spectral_labels: Option<Vec<i32>>,
    /// The lowest cut after subspace refinement.
    pub(crate) subspace_cut: Option<f64>,
    /// The soft cut of the refinement that gave `subspace_cut`.
    pub(crate) relaxed_value: Option<f64>,
}
