//! The partitioning stage: finds a feasible partition with the method that the settings select.

use std::borrow::Cow;

use tightcut_model::control::Stage;
use tightcut_model::error::Result;
use tightcut_model::graph::components::find_components;
use tightcut_model::message;
use tightcut_model::partition::{Partition, Problem};
use tightcut_model::preset::Effort;
use tightcut_model::settings::{Bound, Method, Settings};
use tightcut_multilevel::SearchResult;
use tightcut_spectral::Variant;

use super::context::StageContext;
use super::incumbent::{Incumbent, RelaxationSummary};
use crate::feasibility::{evaluate_initial_partitions, require_feasible};
use crate::plan::{Plan, SearchPass};

/// Fraction of the remaining time for rounding the embedding.
const ROUNDING_TIME_FRACTION: f64 = 0.4;
/// Fraction of the remaining time for subspace refinement, if it is the selected method.
const SUBSPACE_TIME_FRACTION: f64 = 0.6;
/// Fraction of the remaining time for total variation, if it is the selected method.
const TOTAL_VARIATION_TIME_FRACTION: f64 = 0.7;
/// Fraction of the remaining time for subspace refinement or total variation, if it provides a start for the search.
const START_TIME_FRACTION: f64 = 0.2;
/// Fraction of the remaining time for a search, if bounds or a second search may follow.
const SEARCH_TIME_FRACTION: f64 = 0.4;

/// The output of a partitioning method.
#[derive(Default)]
struct MethodOutput {
    /// The partitions that it found, which may be infeasible.
    partitions: Vec<Partition>,
    /// The results of the relaxations that it ran.
    relaxations: RelaxationSummary,
}

impl MethodOutput {
    fn from_partition(partition: Partition) -> Self {
        Self { partitions: vec![partition], ..Self::default() }
    }
}

/// Returns the partition that model selection found, or else runs the selected method.
pub(crate) fn find_incumbent<'a>(context: &mut StageContext<'_>, plan: &'a Plan<'a>) -> Result<Incumbent<'a>> {
    match &plan.selection.labels {
        Some(labels) => Ok(Incumbent::new(&plan.problem, plan.problem.partition(labels)?)),
        None => find_partition(context, Cow::Borrowed(&plan.problem), plan.first_pass),
    }
}

/// Finds a feasible partition that is no worse than any feasible partition in `settings.init`.
pub(super) fn find_partition<'a>(
    context: &mut StageContext<'_>,
    problem: Cow<'a, Problem<'a>>,
    pass: SearchPass,
) -> Result<Incumbent<'a>> {
    let _span = tracing::info_span!("partitioning").entered();
    let mut starts = evaluate_initial_partitions(&problem, context.settings)?;
    let output = match group_components(context, &problem) {
        Some(grouped) => {
            starts.push(grouped);
            MethodOutput { partitions: starts, ..MethodOutput::default() }
        }
        None => run_method(context, &problem, starts, pass),
    };
    let partition =
        output.partitions.into_iter().min_by(Partition::compare_quality).expect("every method returns a partition");
    require_feasible(&problem, &partition, &context.control)?;
    Ok(Incumbent { problem, partition, relaxations: output.relaxations, unconstrained_cut: None, outlier_count: 0 })
}

/// Groups entire connected components into a partition with a cut of 0, if that is feasible.
fn group_components(context: &mut StageContext<'_>, problem: &Problem<'_>) -> Option<Partition> {
    let partition = tightcut_multilevel::group_components(problem)?;
    if problem.k() > 1 {
        let component_count = find_components(&problem.adjacency, |_, _| true).cluster_count;
        context.recorder.record_note(message!(
            "the graph has {component_count} components, so entire components were grouped, with a cut of 0"
        ));
    }
    Some(partition)
}

/// Runs the selected method. The best partition in the output is no worse than the best of `starts`.
fn run_method(
    context: &mut StageContext<'_>,
    problem: &Problem<'_>,
    starts: Vec<Partition>,
    pass: SearchPass,
) -> MethodOutput {
    let mut output = match context.settings.method {
        Method::Auto => return run_auto_method(context, problem, starts, pass),
        Method::Multilevel => return MethodOutput::from_partition(run_search(context, problem, starts, pass).best),
        Method::Spectral => run_spectral_relaxations(context, problem, &[], pass),
        Method::Subspace => run_spectral_relaxations(context, problem, &[Variant::Orthogonal], pass),
        Method::SubspaceFree => run_spectral_relaxations(context, problem, &[Variant::Free], pass),
        Method::Tv => {
            MethodOutput::from_partition(run_total_variation(context, problem, TOTAL_VARIATION_TIME_FRACTION))
        }
    };
    // The starts come first, so that they win ties.
    output.partitions.splice(0..0, starts);
    output
}

/// [`Method::Auto`]: the multilevel search, combined with the relaxations if those are worth their time.
fn run_auto_method(
    context: &mut StageContext<'_>,
    problem: &Problem<'_>,
    mut starts: Vec<Partition>,
    pass: SearchPass,
) -> MethodOutput {
    if let Some(relaxed) = compute_relaxation_starts(context, problem, pass) {
        starts.extend(relaxed.partitions);
        let best = run_search(context, problem, starts, pass).best;
        return MethodOutput { partitions: vec![best], relaxations: relaxed.relaxations };
    }

    let search_result = run_search(context, problem, starts, pass);
    // If the population disagrees, eigenvectors may reveal clusters that coarsening hides.
    let should_try_relaxations = search_result.has_low_consensus
        && !problem.constraints.balance.is_constrained()
        && context.can_embed_full_subspace(problem)
        && !context.control.should_stop();
    if !should_try_relaxations {
        return MethodOutput::from_partition(search_result.best);
    }
    let MethodOutput { partitions: mut parents, relaxations } =
        run_spectral_relaxations(context, problem, &[Variant::Orthogonal], pass);
    parents.push(search_result.best);
    let settings = context.settings;
    let best = context.run_timed(Stage::Search, 1.0, |control| {
        tightcut_multilevel::recombine_partitions(problem, parents, settings, control)
    });
    MethodOutput { partitions: vec![best], relaxations }
}

/// Runs the relaxations whose partitions start the search, or returns `None` if they are not worth their time.
///
/// They are worth it at the strong effort, and wherever the eigenvectors are needed anyway. Under tight balance
/// constraints, the strong effort is better spent on the search.
fn compute_relaxation_starts(
    context: &mut StageContext<'_>,
    problem: &Problem<'_>,
    pass: SearchPass,
) -> Option<MethodOutput> {
    let settings = context.settings;
    let is_embedding_needed = settings.bound != Bound::None || settings.keep_embedding || context.has_embedding();
    let uses_all_relaxations = tightcut_spectral::Preset::for_effort(settings.effort).use_all_relaxations
        && !tightcut_multilevel::is_balance_dominated(problem, settings);
    if !context.can_embed_full_subspace(problem) {
        return None;
    }
    if uses_all_relaxations {
        let mut output = run_spectral_relaxations(context, problem, &[Variant::Orthogonal, Variant::Free], pass);
        if !context.control.should_stop() {
            output.partitions.push(run_total_variation(context, problem, START_TIME_FRACTION));
        }
        Some(output)
    } else if is_embedding_needed {
        Some(run_spectral_relaxations(context, problem, &[Variant::Orthogonal], pass))
    } else {
        None
    }
}

/// Runs spectral clustering, and refines its partition in the subspace with each of `variants`.
fn run_spectral_relaxations(
    context: &mut StageContext<'_>,
    problem: &Problem<'_>,
    variants: &[Variant],
    pass: SearchPass,
) -> MethodOutput {
    let settings = &*get_pass_settings(context.settings, pass);
    let embedding = context.get_or_compute_embedding(problem);
    let eigenvector_count = embedding.values.len();
    if eigenvector_count < problem.k() {
        context.recorder.record_note(message!(
            "the clusters were computed from only {eigenvector_count} eigenvectors, to stay within the time and \
             memory limits"
        ));
    }
    let rounded = context.run_timed(Stage::Rounding, ROUNDING_TIME_FRACTION, |control| {
        tightcut_spectral::round(problem, &embedding, settings, control)
    });
    let rounded = enforce_constraints(context, problem, rounded);
    let mut relaxations = RelaxationSummary {
        spectral_cut: Some(rounded.value),
        spectral_labels: Some(problem.labels(&rounded)),
        ..RelaxationSummary::default()
    };

    let time_fraction = if settings.method == Method::Auto { START_TIME_FRACTION } else { SUBSPACE_TIME_FRACTION };
    let mut partitions = vec![rounded.clone()];
    for &variant in variants {
        let refinement = context.run_timed(Stage::Subspace, time_fraction, |control| {
            tightcut_spectral::refine(problem, &embedding, &rounded, variant, settings, control)
        });
        let refined = rounded.clone().min_by_quality(enforce_constraints(context, problem, refinement.partition));
        if relaxations.subspace_cut.is_none_or(|cut| refined.value < cut) {
            relaxations.subspace_cut = Some(refined.value);
            relaxations.relaxed_value = Some(refinement.relaxed_value);
        }
        partitions.push(refined);
    }
    MethodOutput { partitions, relaxations }
}

/// Partitions recursively by minimizing total variation.
fn run_total_variation(context: &mut StageContext<'_>, problem: &Problem<'_>, time_fraction: f64) -> Partition {
    let settings = context.settings;
    let embedding = context.get_or_compute_embedding(problem);
    let partition = context.run_timed(Stage::TotalVariation, time_fraction, |control| {
        tightcut_spectral::total_variation(problem, &embedding, settings, control)
    });
    enforce_constraints(context, problem, partition)
}

/// Repairs the constraint violations of a relaxation's `partition`, and records its cut.
fn enforce_constraints(context: &mut StageContext<'_>, problem: &Problem<'_>, partition: Partition) -> Partition {
    let repaired =
        tightcut_multilevel::enforce_constraints(problem, partition, context.settings.seed, &context.control);
    context.recorder.record_cut(&repaired);
    repaired
}

/// Runs the multilevel search. Its result is no worse than the best of `starts`.
pub(crate) fn run_search(
    context: &mut StageContext<'_>,
    problem: &Problem<'_>,
    starts: Vec<Partition>,
    pass: SearchPass,
) -> SearchResult {
    let settings = &*get_pass_settings(context.settings, pass);
    let is_second_search = pass == SearchPass::WithAddedLimits;
    let may_search_again = settings.allows_auto_limits() && !is_second_search;
    let time_fraction = if settings.bound != Bound::None || may_search_again { SEARCH_TIME_FRACTION } else { 1.0 };
    context.run_timed(Stage::Search, time_fraction, |control| {
        tightcut_multilevel::run_memetic_search(problem, starts, is_second_search, settings, control)
    })
}

/// The settings for the relaxations and the search of `pass`.
fn get_pass_settings(settings: &Settings, pass: SearchPass) -> Cow<'_, Settings> {
    match pass {
        SearchPass::Preliminary => Cow::Owned(Settings { effort: Effort::Fast, ..settings.clone() }),
        SearchPass::Full | SearchPass::WithAddedLimits => Cow::Borrowed(settings),
    }
}
