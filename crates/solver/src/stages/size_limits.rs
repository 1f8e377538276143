//! The stage that adds size limits under [`Objective::Auto`], if the clusters are unbalanced and not well separated.

use std::borrow::Cow;

use tightcut_model::control::Stage;
use tightcut_model::graph::components::find_components;
use tightcut_model::message;
use tightcut_model::message::{Message, Parameter};
use tightcut_model::partition::{Cluster, Problem, Size, SizeLimits, UserConstraints};
use tightcut_model::settings::Settings;
use tightcut_model::solution::Solution;
use tightcut_multilevel::CutEstimate;
use tightcut_proof::objective::Objective;

use super::context::StageContext;
use super::incumbent::Incumbent;
use super::partitioning::find_partition;
use crate::outliers::mark_small_sets;
use crate::plan::SearchPass;
use crate::separation::{CutMetrics, compute_negligible_term, compute_separation_ratio};

/// Fraction of the remaining time for deciding whether limits are needed.
const DECISION_TIME_FRACTION: f64 = 0.3;
/// Minimum separation ratio of a well-separated cluster.
const MIN_SEPARATION_RATIO: f64 = 2.0;
/// Limits that multiply the cut by at least this factor have divided a cluster.
const DIVIDING_CUT_RATIO: f64 = 3.0;
/// A mesh or an image has a mean degree below this. A neighbor graph of points does not, and connectivity means little
/// there, because arbitrary edges link its components.
const MAX_MESH_DEGREE: usize = 12;
/// The limits that are added by default. A partition within them needs no limits.
pub(super) const WIDE_LIMITS: RelativeLimits = RelativeLimits { min_percent: 45.0, max_percent: 200.0 };
/// The limits for high-dimensional points. Under the wide limits, one small dense cluster and one large remainder
/// would still have a lower cut than their overlapping classes.
const NARROW_LIMITS: RelativeLimits = RelativeLimits { min_percent: 60.0, max_percent: 150.0 };

/// Size limits relative to the mean cluster size.
#[derive(Clone, Copy)]
pub(super) struct RelativeLimits {
    /// Minimum size of a cluster, in percent of the mean.
    pub(super) min_percent: f64,
    /// Maximum size of a cluster, in percent of the mean.
    max_percent: f64,
}

impl RelativeLimits {
    /// The limits in percent of the total size, or `None` if the vertex sizes of `problem` cannot satisfy them.
    fn to_size_limits(self, problem: &Problem<'_>) -> Option<SizeLimits> {
        let k = problem.k();
        let limits = SizeLimits {
            min: Some(Size::Percent(self.min_percent / k as f64)),
            max: Some(Size::Percent(self.max_percent / k as f64)),
            balance: None,
        };
        limits.compute_bounds(&problem.sizes, k, &[]).is_ok().then_some(limits)
    }
}

/// Solves the problem again under size limits, if `incumbent` is unbalanced and not well separated.
///
/// Returns `incumbent` unchanged if it needs no limits, if no feasible partition is found under them, if they divide a
/// cluster, or if the partition is worse than a feasible one in `settings.init`.
pub(super) fn add_size_limits<'a>(context: &mut StageContext<'_>, incumbent: Incumbent<'a>) -> Incumbent<'a> {
    let _span = tracing::info_span!("size_limits").entered();
    let settings = context.settings;
    let problem = &*incumbent.problem;
    let cut = incumbent.partition.value;
    let clusters = problem.evaluate_clusters(&incumbent.partition.labels);
    if context.control.observer.cancelled() || is_balanced(&clusters) {
        return incumbent;
    }
    let next_estimate = context.run_timed(Stage::Choice, DECISION_TIME_FRACTION, |control| {
        tightcut_multilevel::estimate_next_k_cut(problem, &incumbent.partition, settings, control)
    });
    // Without a partition into k + 1 clusters, there is no evidence against `incumbent`.
    let Some(next_estimate) = next_estimate else { return incumbent };
    if is_well_separated(problem, &clusters, cut, &next_estimate) {
        return incumbent;
    }
    let Some(Ok(limited_problem)) = select_limits(problem).map(|limits| problem.with_size_limits(limits)) else {
        return incumbent;
    };
    // The cut of `incumbent` is no standard for the limited one if the graph has more pieces of the same kind.
    let is_arbitrary = has_further_small_cluster(&clusters, &next_estimate)
        || next_estimate.max_term < compute_negligible_term(problem);
    let is_acceptable = |limited_cut: f64| {
        (is_arbitrary || limited_cut < DIVIDING_CUT_RATIO * cut)
            && is_no_worse_than_starts(limited_cut, problem, settings)
    };

    // The notes and the trace describe one problem, so the second search gets a separate recorder.
    let limited_recorder = context.recorder.fork();
    let original_recorder = std::mem::replace(&mut context.recorder, limited_recorder);
    if let Ok(mut limited) = find_partition(context, Cow::Owned(limited_problem), SearchPass::WithAddedLimits)
        && is_acceptable(limited.partition.value)
    {
        if let Some(connected) = find_connected_partition(context, &limited)
            && is_acceptable(connected.partition.value)
        {
            limited = Incumbent { problem: limited.problem, ..connected };
        }
        return Incumbent { unconstrained_cut: Some(cut), ..limited };
    }
    context.recorder = original_recorder;
    incumbent
}

/// Partitions a mesh or an image again with connected clusters, if `limited` meets its limits by joining distant
/// pieces.
fn find_connected_partition<'a>(context: &mut StageContext<'_>, limited: &Incumbent<'a>) -> Option<Incumbent<'a>> {
    let problem = &*limited.problem;
    let labels = &limited.partition.labels;
    let is_mesh = problem.profile().has_low_growth_rate
        && problem.adjacency.nonzero_count() < MAX_MESH_DEGREE * problem.vertex_count();
    if !is_mesh || find_components(&problem.adjacency, |u, v| labels[u] == labels[v]).cluster_count == problem.k() {
        return None;
    }
    let constraints = UserConstraints { connected: true, ..UserConstraints::clone(&problem.user_constraints) };
    let connected_problem = problem.clone().with_constraints(constraints).ok()?;
    find_partition(context, Cow::Owned(connected_problem), SearchPass::WithAddedLimits).ok()
}

/// Whether `cut` is at most the cut of each partition in `settings.init` that is feasible in `problem`.
pub(super) fn is_no_worse_than_starts(cut: f64, problem: &Problem<'_>, settings: &Settings) -> bool {
    let mut starts = settings.init.iter().flat_map(|labels| problem.partition(labels));
    starts.all(|start| !start.is_feasible() || cut <= start.value)
}

/// The limits for the graph of `problem`, or `None` if its vertex sizes cannot satisfy any.
fn select_limits(problem: &Problem<'_>) -> Option<SizeLimits> {
    if problem.profile().is_high_dimensional()
        && let Some(limits) = NARROW_LIMITS.to_size_limits(problem)
    {
        return Some(limits);
    }
    WIDE_LIMITS.to_size_limits(problem)
}

fn is_balanced(clusters: &[Cluster]) -> bool {
    let mean_size = clusters.iter().map(|cluster| cluster.size).sum::<f64>() / clusters.len() as f64;
    let balanced_percents = WIDE_LIMITS.min_percent..=WIDE_LIMITS.max_percent;
    clusters.iter().all(|cluster| balanced_percents.contains(&(100.0 * cluster.size / mean_size)))
}

/// Whether each of `clusters`, whose terms sum to `cut`, has a separation ratio of [`MIN_SEPARATION_RATIO`].
fn is_well_separated(problem: &Problem<'_>, clusters: &[Cluster], cut: f64, next_estimate: &CutEstimate) -> bool {
    let next = CutMetrics { term: next_estimate.max_term, gain: 1.0 - (next_estimate.value - cut) };
    clusters.iter().all(|cluster| {
        // The gain of separating this cluster from the union of all others.
        let gain = 1.0 - cluster.term / (1.0 - cluster.mass / problem.objective_function.total_mass);
        compute_separation_ratio(problem, CutMetrics { term: cluster.term, gain }, next) >= MIN_SEPARATION_RATIO
    })
}

/// Whether the partition into k + 1 clusters has more small clusters than `clusters`. A network always has another
/// whisker to split off, whereas after the last small class, the next cut divides a large one.
fn has_further_small_cluster(clusters: &[Cluster], next_estimate: &CutEstimate) -> bool {
    let count_small = |sizes: &[f64]| mark_small_sets(sizes, clusters.len()).filter(|&is_small| is_small).count();
    let sizes: Vec<f64> = clusters.iter().map(|cluster| cluster.size).collect();
    count_small(&next_estimate.sizes) > count_small(&sizes)
}

/// The note for a `solution` with added size limits, or `None` if none were added.
pub(crate) fn describe_added_limits(solution: &Solution) -> Option<Message> {
    let unconstrained_cut = solution.unlimited_cut?;
    let (min_size, max_size) = solution.size_limits?;
    let reason = match solution.outlier_count {
        0 => "the clusters are not well separated".to_owned(),
        count => format!("{count} vertices are in tiny components or whiskers"),
    };
    Some(message!(
        "{reason}, so size limits were added: sizes from {min_size} to {max_size}; without them the cut is {}, as with {}",
        format_args!("{unconstrained_cut:.6}"),
        Parameter::Objective.with_value(Objective::Ncut)
    ))
}
