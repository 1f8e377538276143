//! The pipeline from settings to a solution.
//!
//! 1. Validate the settings.
//! 2. Plan: resolve k, the resolution and the resource budget.
//! 3. Execute the stages: partition, add size limits, prove the bounds, improve the partition.
//! 4. Check the labels against every constraint, and build the [`Solution`].

use tightcut_model::control::{Control, Observer};
use tightcut_model::error::{Error, Result};
use tightcut_model::graph::Graph;
use tightcut_model::settings::Settings;
use tightcut_model::solution::Solution;
use tightcut_spectral::Embedding;

use crate::plan::Plan;
use crate::stages::bounds::prove_bounds;
use crate::stages::check::check_result;
use crate::stages::context::StageContext;
use crate::stages::improvement::improve_partition;
use crate::stages::outliers::restrict_clusters;
use crate::stages::partitioning::find_incumbent;
use crate::threads::with_threads;
use crate::validation::{validate_initial_partitions, validate_settings};

/// Partitions `graph` into `settings.k` clusters, and proves lower bounds on the cut of any such partition.
///
/// With the default objective, it adds size limits if the clusters are unbalanced and not well separated: see
/// [`Solution::unlimited_cut`]. With [`Settings::auto`], it selects k.
///
/// ```
/// use tightcut::{Settings, graph::gallery};
///
/// let solution = tightcut::solve(&gallery::ring_of_cliques(4, 6, 0.5), &Settings::new(4))?;
/// assert_eq!(solution.labels[..7], [0, 0, 0, 0, 0, 0, 1]);
/// assert!(solution.gap().unwrap() < 0.01);
/// # Ok::<(), tightcut::Error>(())
/// ```
///
/// # Errors
///
/// - [`Error::Invalid`] if a setting is out of range or does not match `graph`.
/// - [`Error::Infeasible`] if the constraints cannot be satisfied, or no partition was found that satisfies them.
/// - [`Error::Memory`] if `settings.memory` is too small for the search, or for eigenvectors that the settings require.
pub fn solve(graph: &Graph, settings: &Settings) -> Result<Solution> {
    solve_observed(graph, settings, &())
}

/// [`solve`], with an `observer` that receives progress reports and can cancel the run.
///
/// # Errors
///
/// The errors of [`solve`], and [`Error::Cancelled`] if `observer` cancels before there is a feasible partition.
pub fn solve_observed(graph: &Graph, settings: &Settings, observer: &dyn Observer) -> Result<Solution> {
    validate_settings(settings)?;
    with_threads(settings.threads, || {
        let control = Control::new(observer, settings.time_limit);
        validate_initial_partitions(graph, settings)?;
        let plan = Plan::new(graph, settings, &control)?;
        match execute_plan(&plan, None, &control) {
            Err(error @ Error::Infeasible(_)) => try_fallback_counts(&plan, &control).ok_or(error),
            result => result,
        }
    })
}

/// Runs the stages and checks their result. `shared_embedding` has the lowest eigenvectors, if a sweep computed them.
pub(crate) fn execute_plan(
    plan: &Plan<'_>,
    shared_embedding: Option<&Embedding>,
    control: &Control<'_>,
) -> Result<Solution> {
    let mut context = StageContext::from_plan(plan, shared_embedding, control);

    let mut incumbent = find_incumbent(&mut context, plan)?;
    if plan.settings().allows_auto_limits() {
        incumbent = restrict_clusters(&mut context, incumbent);
    }
    context.report_incumbent(&incumbent);

    let (bounds, dual_eigenvectors) = prove_bounds(&mut context, &incumbent.problem, &incumbent.partition);
    if let Some(improved) = improve_partition(&mut context, plan.first_pass, &incumbent, &bounds, dual_eigenvectors) {
        incumbent.partition = improved;
        context.report_incumbent(&incumbent);
    }

    let labels = incumbent.problem.labels(&incumbent.partition);
    check_result(context, plan, incumbent, labels, bounds).into_feasible()
}

/// Returns the solution for the first of the plan's fallback values of k that has one.
fn try_fallback_counts(plan: &Plan<'_>, control: &Control<'_>) -> Option<Solution> {
    let fallback_counts = plan.selection.fallback_counts.iter().take_while(|_| !control.should_stop());
    fallback_counts.map(|&k| execute_plan(&plan.with_fallback_count(k, control)?, None, control)).find_map(Result::ok)
}
