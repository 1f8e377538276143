//! Selects k under the constraints, from the scale that [`select_scale`] finds in the core of the graph.
//!
//! A separation ratio counts only if its partition satisfies the size limits, and modularity is maximized under them.
//! Each outlier component adds a cluster, unless k must lie in a range and the objective can attach it to another.

use std::borrow::Cow;
use std::ops::RangeInclusive;

use tightcut_model::control::Control;
use tightcut_model::error::{Error, Result};
use tightcut_model::graph::Graph;
use tightcut_model::partition::{ClusterCount, Problem, SizeBounds, SizeLimits};
use tightcut_model::settings::Settings;
use tightcut_model::solution::Choice;
use tightcut_multilevel::Scale;
use tightcut_proof::objective::Objective;

use crate::communities::{Communities, find_communities};
use crate::outliers::Core;
use crate::scale_selection::{Candidate, SEPARATED_RATIO, select_scale};

/// The result of [`select_cluster_count`].
pub(crate) struct SelectedCount {
    /// The selected number of clusters.
    pub(crate) k: usize,
    /// How many of them are outlier components.
    pub(crate) outlier_cluster_count: usize,
    /// Whether `k` counts outlier components or well-separated clusters, which must stay clusters even if they are
    /// tiny.
    pub(crate) is_partition_final: bool,
    /// The evidence for `k`.
    pub(crate) choice: Choice,
    /// The communities, if `k` is their number.
    pub(crate) communities: Option<SelectedCommunities>,
    /// The nearest other values of k that the constraints allow.
    pub(crate) fallback_counts: Vec<usize>,
}

/// The partition that maximizes modularity at the selected resolution.
pub(crate) struct SelectedCommunities {
    /// The resolution.
    pub(crate) resolution: f64,
    /// The community of each vertex of the graph.
    pub(crate) labels: Vec<i32>,
}

/// Selects k, within `k_range` if there is one.
pub(crate) fn select_cluster_count(
    graph: &Graph,
    k_range: Option<RangeInclusive<usize>>,
    settings: &Settings,
    control: &Control<'_>,
) -> Result<SelectedCount> {
    let cluster_count = k_range.clone().map_or(ClusterCount::ANY, ClusterCount::Free);
    let problem = Problem::from_settings(graph, settings, cluster_count)?;
    // In a graph without edges, modularity gives singletons.
    let mut scale = Scale::Resolution(1.0);
    let mut choice = Choice::default();
    let mut outlier_cluster_count = 0;
    let mut attaches_outliers = false;
    if let Ok(mut ncut_problem) = Problem::unconstrained(graph, ClusterCount::Exactly(1), Objective::Ncut) {
        if !settings.has_size_limits()
            && let Some(core) = Core::from_components(&ncut_problem)
        {
            ncut_problem = core.problem;
            attaches_outliers = k_range.is_some() && settings.allows_auto_limits() && !settings.connected;
            outlier_cluster_count = if attaches_outliers { 0 } else { core.outlier_group_count };
        }
        let size_bounds = problem.constraints.balance.envelope().unwrap_or(SizeBounds::UNBOUNDED);
        let is_feasible = |candidate: &Candidate| {
            candidate.sizes.iter().all(|size| (size_bounds.min..=size_bounds.max).contains(size))
                && problem.with_cluster_count(candidate.k + outlier_cluster_count).is_ok()
        };
        let subtract_outliers = |k: &usize| k.saturating_sub(outlier_cluster_count).max(1);
        let core_range = k_range.map(|range| subtract_outliers(range.start())..=subtract_outliers(range.end()));
        (scale, choice) = select_scale(&ncut_problem, core_range, &is_feasible, settings, control);
        for (k, _) in &mut choice.contrasts {
            *k += outlier_cluster_count;
        }
        for candidate in &mut choice.stabilities {
            candidate.k += outlier_cluster_count;
        }
    }
    if control.observer.cancelled() {
        return Err(Error::Cancelled);
    }

    let (preferred_k, mut communities) = match scale {
        Scale::ClusterCount(k) => (k + outlier_cluster_count, None),
        Scale::Resolution(resolution) => {
            let Communities { labels, count } = find_selection_communities(graph, resolution, settings, control)?;
            (count, Some(SelectedCommunities { resolution, labels }))
        }
    };
    let mut allowed_counts = problem.list_nearest_subproblems(preferred_k).map(|subproblem| subproblem.k());
    let k = allowed_counts.next().unwrap_or(preferred_k);
    if k != preferred_k {
        communities = None;
        outlier_cluster_count = 0;
        choice.preferred_k = Some(preferred_k);
        choice.stands_out = false;
    }
    // Without these constraints, the first allowed k always has a feasible partition.
    let may_be_infeasible = settings.has_size_limits() || settings.connected || settings.objective == Objective::Minmax;
    let fallback_counts = if may_be_infeasible {
        allowed_counts.take(tightcut_multilevel::MAX_FALLBACK_COUNTS).collect()
    } else {
        Vec::new()
    };
    let is_separated = choice.contrasts.iter().any(|&(count, ratio)| count == k && ratio >= SEPARATED_RATIO);
    let is_partition_final = outlier_cluster_count > 0 || (choice.is_by_contrast && is_separated && !attaches_outliers);
    Ok(SelectedCount { k, outlier_cluster_count, is_partition_final, choice, communities, fallback_counts })
}

/// Finds the communities at `resolution`, under the constraints of `settings` that are independent of k.
fn find_selection_communities(
    graph: &Graph,
    resolution: f64,
    settings: &Settings,
    control: &Control<'_>,
) -> Result<Communities> {
    // If the communities become the result, their modularity must count self-loops. The other objectives ignore them,
    // unless they stand for identical points.
    let graph = if settings.allows_auto_limits() || graph.has_merged_points {
        Cow::Borrowed(graph)
    } else {
        graph.without_self_loops()
    };
    let settings = Settings {
        objective: Objective::Modularity,
        resolution: Some(resolution),
        limits: settings.limits.keep_k_independent_only(),
        ..settings.clone()
    };
    match find_communities(&graph, &settings, ClusterCount::ANY.range(), control) {
        // Modularity excludes isolated vertices, which another objective may need to satisfy the constraints.
        Err(Error::Infeasible(_) | Error::Invalid(_)) => {
            let unconstrained = Settings { limits: SizeLimits::default(), fixed: None, connected: false, ..settings };
            find_communities(&graph, &unconstrained, ClusterCount::ANY.range(), control)
        }
        result => result,
    }
}
