//! The check step: verifies the final labels against every constraint, and builds the [`Solution`].
//!
//! [`check_result`] is the only function of the solver that creates a [`Solution`], so every result passes the check.

use tightcut_model::control::Status;
use tightcut_model::error::{Error, Result};
use tightcut_model::message;
use tightcut_model::message::{Message, Nested, Parameter};
use tightcut_model::partition::Problem;
use tightcut_model::settings::Settings;
use tightcut_model::solution::{Coordinates, OPTIMAL_GAP, Solution};

use super::bounds::LowerBounds;
use super::context::StageContext;
use super::incumbent::Incumbent;
use super::size_limits::describe_added_limits;
use crate::plan::Plan;

/// A cluster with less than this fraction of the mean cluster size causes a note.
const TINY_CLUSTER_FRACTION: f64 = 0.01;
/// The minimum size that the note on a tiny cluster suggests, in percent of the mean cluster size.
const SUGGESTED_MIN_SIZE_PERCENT: f64 = 25.0;

/// A solution, and the result of checking its labels.
pub(crate) struct CheckedSolution {
    /// The solution, whose status does not yet reflect `violation`.
    pub(crate) solution: Solution,
    /// The description of a constraint that the labels violate, or `None` if they are feasible.
    pub(crate) violation: Option<Message>,
}

impl CheckedSolution {
    /// Returns the solution, or [`Error::Infeasible`] if its labels violate a constraint.
    pub(crate) fn into_feasible(self) -> Result<Solution> {
        match self.violation {
            None => Ok(self.solution),
            Some(violation) => Err(Error::Infeasible(message!("the result is infeasible: {}", Nested(&violation)))),
        }
    }
}

/// Checks `labels`, which are the clusters of `incumbent` for each vertex of the graph, and builds the solution.
pub(crate) fn check_result(
    mut context: StageContext<'_>,
    plan: &Plan<'_>,
    incumbent: Incumbent<'_>,
    labels: Vec<i32>,
    bounds: LowerBounds,
) -> CheckedSolution {
    let _span = tracing::info_span!("check").entered();
    let settings = plan.settings();
    let problem = &*incumbent.problem;
    let (clusters, violation) = problem.check_labels(&labels);

    let mut solution = Solution::new(problem.objective_function.objective);
    solution.communication_volume = problem.graph.communication_volume(&labels, |_| 1.0) as u64;
    solution.labels = labels;
    solution.clusters = clusters;
    solution.cut = incumbent.partition.value;
    if problem.has_undefined_modularity() {
        solution.cut = 1.0;
        for cluster in &mut solution.clusters {
            cluster.term = cluster.mass / problem.objective_function.total_mass;
        }
    }

    let target_sum: f64 = settings.targets.iter().sum();
    solution.targets = settings.targets.iter().map(|target| target / target_sum).collect();
    solution.size_limits = problem.reported_limits.map(|limits| (limits.min, limits.max));
    solution.resolution = problem.objective_function.modularity_resolution();
    solution.choice = plan.selection.choice.clone();
    solution.unlimited_cut = incumbent.unconstrained_cut;
    solution.outlier_count = incumbent.outlier_count;

    solution.spectral_cut = incumbent.relaxations.spectral_cut;
    solution.spectral_labels = incumbent.relaxations.spectral_labels;
    solution.subspace_cut = incumbent.relaxations.subspace_cut;
    solution.relaxed_value = incumbent.relaxations.relaxed_value;
    if settings.keep_embedding {
        solution.embedding = Some(export_embedding(&mut context, problem));
    }

    solution.spectral_bound = bounds.spectral;
    solution.tightened_bound = bounds.tightened;
    solution.certificate = bounds.certificate;

    let diagnostics = context.recorder.into_diagnostics();
    solution.seconds = diagnostics.stage_seconds;
    solution.trace = diagnostics.trace;
    solution.status = resolve_status(diagnostics.stop_reason.unwrap_or(bounds.status), solution.gap(), settings);
    let result_notes = collect_result_notes(&solution, problem, settings);
    solution.notes = plan.selection.notes.iter().cloned().chain(diagnostics.notes).chain(result_notes).collect();
    CheckedSolution { solution, violation }
}

/// The embedding with a row for each vertex of the graph. It is computed here if no stage needed it.
fn export_embedding(context: &mut StageContext<'_>, problem: &Problem<'_>) -> Coordinates {
    let embedding = context.get_or_compute_embedding(problem);
    let column_count = embedding.values.len().min(context.budget.subspace_columns);
    let scaled = embedding.scale_by_mass(column_count);
    let mut rows = vec![0.0; problem.graph.vertex_count() * column_count];
    for v in 0..scaled.row_count() {
        rows[problem.graph_index(v) * column_count..][..column_count].copy_from_slice(scaled.row(v));
    }
    Coordinates { values: embedding.values[..column_count].to_vec(), rows }
}

/// The final status, from the `status` with which the stages ended and the `proved_gap` of the final partition.
fn resolve_status(status: Status, proved_gap: Option<f64>, settings: &Settings) -> Status {
    match (status, proved_gap) {
        (Status::Interrupted, _) => Status::Interrupted,
        (_, Some(gap)) if gap <= OPTIMAL_GAP => Status::Optimal,
        (Status::Gap, Some(gap)) if gap > settings.gap => Status::Done,
        _ => status,
    }
}

/// The notes that follow from the final labels.
fn collect_result_notes(solution: &Solution, problem: &Problem<'_>, settings: &Settings) -> Vec<Message> {
    let mut notes = Vec::new();
    if problem.has_undefined_modularity() {
        notes.push("the graph has no edge, so modularity is undefined and is reported as 0".into());
    }
    let excluded_count = solution.labels.iter().filter(|&&label| label < 0).count();
    if excluded_count > 0 {
        notes.push(message!(
            "vertices without an edge are labelled -1 ({excluded_count} of them); {} keeps them",
            Parameter::Objective.with_value("ratio")
        ));
    }
    notes.extend(describe_added_limits(solution));
    notes.extend(describe_tiny_cluster(solution, problem.k(), settings));
    notes
}

/// Suggests a minimum size if a cluster is tiny. There is no note if tiny clusters are expected: with automatic size
/// limits, with modularity, with an explicit minimum size, or with targets.
fn describe_tiny_cluster(solution: &Solution, k: usize, settings: &Settings) -> Option<Message> {
    if settings.allows_auto_limits()
        || solution.resolution.is_some()
        || settings.limits.min.is_some()
        || !settings.targets.is_empty()
    {
        return None;
    }
    let sizes = solution.clusters.iter().map(|cluster| cluster.size);
    let min_size = sizes.clone().fold(f64::INFINITY, f64::min);
    let mean_size = sizes.sum::<f64>() / k as f64;
    (min_size < TINY_CLUSTER_FRACTION * mean_size).then(|| {
        // In percent of the total size, rounded up to three decimals.
        let suggested_percent = (SUGGESTED_MIN_SIZE_PERCENT / k as f64 * 1000.0).ceil() / 1000.0;
        message!(
            "the smallest cluster has size {min_size}, under 1% of the average; for larger clusters, try {}",
            Parameter::MinSize.with_value(format_args!("{suggested_percent}%"))
        )
    })
}
