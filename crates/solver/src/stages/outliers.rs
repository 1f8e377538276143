//! The partitioning stage under [`Objective::Auto`](tightcut_proof::objective::Objective::Auto), which keeps outlier
//! groups from forming clusters.
//!
//! It partitions the core, with size limits if that needs them, and attaches the outliers to its clusters. Without a
//! restriction the outlier groups would be the optimum, so the bounds are proved under a minimum size.

use std::borrow::Cow;

use tightcut_model::clustering::Clustering;
use tightcut_model::control::Stage;
use tightcut_model::partition::{Problem, Size, SizeLimits};
use tightcut_model::settings::{Bound, Settings};

use super::context::StageContext;
use super::incumbent::Incumbent;
use super::partitioning::find_partition;
use super::size_limits::{WIDE_LIMITS, add_size_limits, is_no_worse_than_starts};
use crate::outliers::{Core, attach_outliers};
use crate::plan::SearchPass;

/// Maximum number of times that outlier groups are removed and the core is partitioned.
const MAX_ROUND_COUNT: usize = 3;
/// Fraction of the remaining time for each of them.
const ROUND_TIME_FRACTION: f64 = 0.4;

/// Replaces `unconstrained`, the best partition without limits, if it needs size limits or has outlier groups as
/// clusters.
pub(crate) fn restrict_clusters<'a>(context: &mut StageContext<'_>, unconstrained: Incumbent<'a>) -> Incumbent<'a> {
    // An outlier component cannot join a cluster that must be connected.
    let core = if context.settings.connected { None } else { Core::from_components(&unconstrained.problem) };
    if let Some(core) = core {
        return match partition_without_outliers(context, &unconstrained, core) {
            Some(restricted) => restricted,
            None => add_size_limits(context, unconstrained),
        };
    }
    let incumbent = add_size_limits(context, unconstrained);
    let core = remove_outlier_clusters(&incumbent);
    core.and_then(|core| partition_without_outliers(context, &incumbent, core)).unwrap_or(incumbent)
}

/// The problem of `incumbent` without those of its clusters that are outlier groups, if it has any.
fn remove_outlier_clusters<'a>(incumbent: &Incumbent<'a>) -> Option<Core<'a>> {
    if incumbent.unconstrained_cut.is_some() {
        return None;
    }
    let clusters = Clustering { labels: incumbent.partition.labels.clone(), cluster_count: incumbent.problem.k() };
    Core::from_groups(&incumbent.problem, &clusters)
}

/// Partitions `core`, and extends the result to the problem of `unconstrained`. Returns `None` if that violates a
/// constraint, or is worse than a feasible partition in `settings.init`.
fn partition_without_outliers<'a>(
    context: &mut StageContext<'_>,
    unconstrained: &Incumbent<'a>,
    core: Core<'a>,
) -> Option<Incumbent<'a>> {
    let _span = tracing::info_span!("outliers").entered();
    let mut core_incumbent = partition_core(context, core)?;
    for _ in 1..MAX_ROUND_COUNT {
        match remove_outlier_clusters(&core_incumbent).and_then(|core| partition_core(context, core)) {
            Some(next_incumbent) => core_incumbent = next_incumbent,
            None => break,
        }
    }

    let problem = &*unconstrained.problem;
    let labels = attach_outliers(problem, &core_incumbent.problem, &core_incumbent.partition.labels);
    let restricted_problem = problem.with_size_limits(create_min_size_limit(problem, &labels)).ok()?;
    let partition = restricted_problem.evaluate(labels);
    if !partition.is_feasible() || !is_no_worse_than_starts(partition.value, problem, context.settings) {
        return None;
    }
    context.recorder = context.recorder.fork();
    Some(Incumbent {
        outlier_count: problem.vertex_count() - core_incumbent.problem.vertex_count(),
        problem: Cow::Owned(restricted_problem),
        partition,
        relaxations: Default::default(),
        unconstrained_cut: Some(unconstrained.partition.value),
    })
}

/// Partitions `core`, with size limits if it needs them. Returns `None` if the run is cancelled.
fn partition_core<'a>(context: &mut StageContext<'_>, core: Core<'a>) -> Option<Incumbent<'a>> {
    // The embedding of the core would serve no bound.
    let settings = Settings { bound: Bound::None, keep_embedding: false, init: Vec::new(), ..context.settings.clone() };
    let budget = context.budget;
    context.run_timed(Stage::Search, ROUND_TIME_FRACTION, |control| {
        if control.observer.cancelled() {
            return None;
        }
        let mut core_context = StageContext::new(&settings, budget, control);
        let incumbent = find_partition(&mut core_context, Cow::Owned(core.problem), SearchPass::Full).ok()?;
        Some(add_size_limits(&mut core_context, incumbent))
    })
}

/// The minimum of [`WIDE_LIMITS`], or the size of the smallest cluster of `labels` if that is lower.
fn create_min_size_limit(problem: &Problem<'_>, labels: &[u32]) -> SizeLimits {
    let min_size = problem.evaluate_clusters(labels).iter().map(|cluster| cluster.size).fold(f64::INFINITY, f64::min);
    let wide_percent = WIDE_LIMITS.min_percent / problem.k() as f64;
    let is_within_wide_limits = 100.0 * min_size >= wide_percent * problem.sizes.iter().sum::<f64>();
    let min = if is_within_wide_limits { Size::Percent(wide_percent) } else { Size::Absolute(min_size) };
    SizeLimits { min: Some(min), ..SizeLimits::default() }
}
