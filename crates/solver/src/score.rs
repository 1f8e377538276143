//! Scores a given partition: the pipeline with the user's labels in place of the partitioning stage.

use tightcut_model::control::{Control, Observer, Status};
use tightcut_model::error::Result;
use tightcut_model::graph::Graph;
use tightcut_model::message;
use tightcut_model::message::Nested;
use tightcut_model::partition::{Partition, Problem, membership};
use tightcut_model::settings::{Bound, Settings};
use tightcut_model::solution::Solution;

use crate::plan::{Plan, SearchPass};
use crate::selection::ModelSelection;
use crate::stages::bounds::prove_bounds;
use crate::stages::check::{CheckedSolution, check_result};
use crate::stages::context::StageContext;
use crate::stages::incumbent::Incumbent;
use crate::stages::partitioning::run_search;
use crate::threads::with_threads;
use crate::validation::validate_settings;

/// Minimum relative improvement on the given cut for which a note reports a better partition.
const MIN_REPORTED_IMPROVEMENT: f64 = 1e-9;

/// Computes the cut of `labels` from any source, and proves lower bounds on the optimum.
///
/// `settings.k` must be the number of distinct labels. The solution has `labels` unchanged. If they violate a
/// constraint, its status is [`Status::Infeasible`] and it has no gap.
///
/// ```
/// use tightcut::{Settings, graph::gallery};
///
/// let stripes: Vec<i32> = (0..40).map(|vertex| vertex / 5 % 2).collect();
/// let solution = tightcut::score(&gallery::cycle(40), &stripes, &Settings::new(2))?;
/// assert!(solution.gap().unwrap() > 0.7);
/// # Ok::<(), tightcut::Error>(())
/// ```
///
/// # Errors
///
/// - [`Invalid`](tightcut_model::error::Error::Invalid) if a setting is out of range or does not match `graph`, or if
///   `labels` are not a partition into `settings.k` clusters.
/// - [`Infeasible`](tightcut_model::error::Error::Infeasible) if no partition can satisfy the constraints.
/// - [`Memory`](tightcut_model::error::Error::Memory) if `settings.memory` is too small for the search, or for
///   eigenvectors that the settings require.
pub fn score(graph: &Graph, labels: &[i32], settings: &Settings) -> Result<Solution> {
    score_observed(graph, labels, settings, &())
}

/// [`score`], with an `observer` that receives progress reports and can cancel the run.
///
/// # Errors
///
/// The errors of [`score`].
pub fn score_observed(graph: &Graph, labels: &[i32], settings: &Settings, observer: &dyn Observer) -> Result<Solution> {
    validate_settings(settings)?;
    with_threads(settings.threads, || {
        let control = Control::new(observer, settings.time_limit);
        let (completed_labels, added_count) = membership::complete_labels(settings.objective, graph, labels);
        let settings = Settings { k: settings.k.saturating_add(added_count), ..settings.clone() };
        let plan = Plan::from_selection(graph, ModelSelection::from_settings(settings), &control)?;
        let problem = &plan.problem;
        let given = problem.partition(&completed_labels)?;

        let mut context = StageContext::new(plan.settings(), plan.budget, &control);
        context.recorder.record_cut(&given);
        let anchor_partition = find_anchor_partition(&mut context, problem, &given);
        let (bounds, _) = prove_bounds(&mut context, problem, &anchor_partition);

        let is_improvable =
            anchor_partition.is_feasible() && anchor_partition.value < given.value * (1.0 - MIN_REPORTED_IMPROVEMENT);
        let checked_labels = problem.expand_labels(&given);
        let CheckedSolution { mut solution, violation } =
            check_result(context, &plan, Incumbent::new(problem, given), checked_labels, bounds);
        solution.labels = labels.to_vec();
        if let Some(violation) = violation {
            solution.status = Status::Infeasible;
            solution.notes.push(message!("no gap is reported for the labels, because {}", Nested(&violation)));
        } else if is_improvable {
            solution.notes.push(message!(
                "a partition with a cut of {} exists; tightcut's search finds it",
                format_args!("{:.6}", anchor_partition.value)
            ));
        }
        Ok(solution)
    })
}

/// The partition from which the tightened bound takes its anchors. A better partition gives a better bound, so this
/// searches from `given` if that bound is requested.
fn find_anchor_partition(context: &mut StageContext<'_>, problem: &Problem<'_>, given: &Partition) -> Partition {
    if context.settings.bound != Bound::Tight {
        return given.clone();
    }
    tightcut_multilevel::group_components(problem)
        .unwrap_or_else(|| run_search(context, problem, vec![given.clone()], SearchPass::Full).best)
}
