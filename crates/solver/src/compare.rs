//! Compares all partitioning methods on one graph, against one proved bound.

use std::time::Instant;

use tightcut_model::control::{Control, Observer, Status};
use tightcut_model::ensure;
use tightcut_model::error::{Error, Result};
use tightcut_model::graph::Graph;
use tightcut_model::memory::MemoryBudget;
use tightcut_model::message;
use tightcut_model::message::Nested;
use tightcut_model::partition::Problem;
use tightcut_model::settings::{Bound, Method, Rounding, Settings, Spectral};
use tightcut_model::solution::Solution;

use crate::pipeline::solve_observed;
use crate::plan::Plan;
use crate::score::{score, score_observed};
use crate::selection::ModelSelection;
use crate::stages::context::StageContext;
use crate::stages::outliers::restrict_clusters;
use crate::stages::partitioning::find_incumbent;
use crate::stages::size_limits::describe_added_limits;
use crate::threads::with_threads;
use crate::validation::validate_settings;

/// Maximum number of runs of each method.
const MAX_REPEATS: usize = 10_000;
/// Fraction of the time limit for the methods, if bounds follow.
const METHODS_TIME_FRACTION: f64 = 0.6;
/// Fraction of the methods' time for deciding whether to add size limits.
const SIZE_LIMITS_TIME_FRACTION: f64 = 0.2;
/// Fraction of the free memory for the labels of the finished runs.
const LABELS_MEMORY_FRACTION: f64 = 0.3;

/// The results of one method, or the score of one given partition.
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct Entry {
    /// The name of the method or of the partition.
    pub name: String,
    /// The solution for each seed that gave one. These solutions have no bounds.
    pub runs: Vec<Solution>,
    /// The mean duration of a run in seconds, or `None` for a given partition.
    pub seconds: Option<f64>,
}

/// The result of [`compare`].
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct Comparison {
    /// The methods, followed by the given partitions.
    pub entries: Vec<Entry>,
    /// The feasible solution with the lowest cut among the entries, with the bounds.
    pub best: Solution,
}

/// Runs every method with `repeats` seeds, scores the named partitions in `others`, and proves the bounds once.
///
/// All runs share the time limit and the memory limit. If those allow fewer runs, [`Comparison::best`] has a note.
///
/// ```
/// let graph = tightcut::graph::gallery::cockroach(10);
/// let comparison = tightcut::compare(&graph, &tightcut::Settings::new(2), &[], 1, &())?;
/// assert!(comparison.entries.iter().all(|entry| entry.runs[0].cut >= comparison.best.cut));
/// # Ok::<(), tightcut::Error>(())
/// ```
///
/// # Errors
///
/// - [`Error::Invalid`] if `repeats` is not in [1, 10000], if `settings.k` is 0, or if a partition in `others` cannot
///   be scored.
/// - An error of [`solve_observed`] if the settings are invalid, or if no entry has a feasible partition.
pub fn compare(
    graph: &Graph,
    settings: &Settings,
    others: &[(String, Vec<i32>)],
    repeats: usize,
    observer: &dyn Observer,
) -> Result<Comparison> {
    ensure!(
        (1..=MAX_REPEATS).contains(&repeats),
        "invalid repeats {repeats}: expected an integer in [1, {MAX_REPEATS}]"
    );
    validate_settings(settings)?;
    with_threads(settings.threads, || {
        run_comparison(graph, settings, others, repeats, &Control::new(observer, settings.time_limit))
    })
}

fn run_comparison(
    graph: &Graph,
    requested: &Settings,
    others: &[(String, Vec<i32>)],
    repeats: usize,
    control: &Control<'_>,
) -> Result<Comparison> {
    let time_fraction = if requested.bound == Bound::None { 1.0 } else { METHODS_TIME_FRACTION };
    let methods_control = control.with_time_fraction(time_fraction);
    let memory = MemoryBudget::new(requested.memory);
    let graph_bytes = Problem::new(graph, requested)?.estimate_bytes();
    let max_label_bytes = if memory.has_limit() {
        LABELS_MEMORY_FRACTION * memory.compute_planned_bytes(graph_bytes)
    } else {
        f64::INFINITY
    };
    let CommonSettings { settings, unconstrained_cut, outlier_count } =
        resolve_common_settings(graph, requested, &methods_control)?;

    let run_settings = Settings {
        bound: Bound::None,
        keep_embedding: false,
        keep_certificate: false,
        init: Vec::new(),
        memory: memory.subtract(max_label_bytes),
        ..settings.clone()
    };
    let given_entries = score_given_partitions(graph, others, &run_settings)?;
    let mut methods = list_methods(&run_settings);
    let planned_count = repeats * methods.len();
    let RunTotals { run_count, retained_bytes, last_error } =
        run_methods(graph, &mut methods, repeats, max_label_bytes, &methods_control)?;
    let entries: Vec<Entry> = methods.into_iter().filter_map(MethodRuns::into_entry).chain(given_entries).collect();

    let runs = entries.iter().flat_map(|entry| &entry.runs);
    let best_run = find_lowest_cut(runs.clone().filter(|run| run.status != Status::Infeasible))
        .ok_or(last_error.unwrap_or(Error::Cancelled))?;
    let bound_settings =
        Settings { time_limit: control.remaining_time(), memory: memory.subtract(retained_bytes), ..settings };
    let mut best = score_observed(graph, &best_run.labels, &bound_settings, control.observer)?;

    best.unlimited_cut = unconstrained_cut;
    best.outlier_count = outlier_count;
    best.notes.extend(describe_added_limits(&best));
    if run_count < planned_count {
        best.notes.push(message!("the time and memory limits allowed only {run_count} of the {planned_count} runs"));
    }
    let timeout_count = runs.filter(|run| run.status == Status::TimeLimit).count();
    if timeout_count > 0 {
        best.notes.push(message!("{timeout_count} runs were stopped by the time limit"));
    }
    // The baseline is the best result of plain spectral clustering with the first seed.
    let first_runs = entries.iter().filter_map(|entry| entry.runs.first());
    if let Some(baseline) = find_lowest_cut(first_runs.filter(|run| run.spectral_cut == Some(run.cut))) {
        best.spectral_cut = baseline.spectral_cut;
        best.spectral_labels = baseline.spectral_labels.clone();
    }
    Ok(Comparison { entries, best })
}

fn find_lowest_cut<'a>(runs: impl Iterator<Item = &'a Solution>) -> Option<&'a Solution> {
    runs.min_by(|a, b| a.cut.total_cmp(&b.cut))
}

/// The result of [`resolve_common_settings`].
struct CommonSettings {
    /// The settings with an explicit objective.
    settings: Settings,
    /// The cut without size limits, if any were added.
    unconstrained_cut: Option<f64>,
    /// Number of vertices in the outlier groups for which a minimum size was added.
    outlier_count: usize,
}

/// Resolves the resolution and the automatic size limits once, so that every method solves the problem of a default
/// run.
fn resolve_common_settings(graph: &Graph, requested: &Settings, control: &Control<'_>) -> Result<CommonSettings> {
    let mut settings = ModelSelection::resolve(graph, requested, None, control)?.settings;
    let problem = Problem::new(graph, &settings)?;
    let mut unconstrained_cut = None;
    let mut outlier_count = 0;
    if settings.allows_auto_limits() {
        let control = control.with_time_fraction(SIZE_LIMITS_TIME_FRACTION);
        let search_settings = Settings {
            method: Method::Multilevel,
            bound: Bound::None,
            keep_embedding: false,
            init: Vec::new(),
            ..settings.clone()
        };
        let plan = Plan::from_selection(graph, ModelSelection::from_settings(search_settings), &control)?;
        let mut context = StageContext::from_plan(&plan, None, &control);
        let unconstrained = find_incumbent(&mut context, &plan)?;
        let restricted = restrict_clusters(&mut context, unconstrained);
        settings.limits = restricted.problem.user_constraints.size_limits;
        unconstrained_cut = restricted.unconstrained_cut;
        outlier_count = restricted.outlier_count;
    }
    // With an explicit objective, no method adds size limits.
    settings.objective = problem.objective_function.objective;
    Ok(CommonSettings { settings, unconstrained_cut, outlier_count })
}

fn score_given_partitions(graph: &Graph, partitions: &[(String, Vec<i32>)], settings: &Settings) -> Result<Vec<Entry>> {
    let mut entries = Vec::new();
    for (name, labels) in partitions {
        let solution = score(graph, labels, settings)
            .map_err(|error| Error::Invalid(message!("{name}: {}", Nested(&error.message()))))?;
        entries.push(Entry { name: name.clone(), runs: vec![solution], seconds: None });
    }
    Ok(entries)
}

/// One method, and the results of its runs so far.
struct MethodRuns {
    /// The name of its entry.
    name: String,
    /// The settings that select the method, with the seed of the first run.
    settings: Settings,
    /// The solution of each successful run.
    solutions: Vec<Solution>,
    /// The seconds of each run, including those that found no feasible partition.
    run_seconds: Vec<f64>,
}

impl MethodRuns {
    /// Returns `None` if the method never ran.
    fn into_entry(self) -> Option<Entry> {
        if self.run_seconds.is_empty() {
            return None;
        }
        let mean_seconds = self.run_seconds.iter().sum::<f64>() / self.run_seconds.len() as f64;
        Some(Entry { name: self.name, runs: self.solutions, seconds: Some(mean_seconds) })
    }
}

/// The methods to compare, with the strongest last.
fn list_methods(base: &Settings) -> Vec<MethodRuns> {
    let mut methods = Vec::new();
    let mut add_method = |name: String, method: Method, spectral: Spectral, rounding: Rounding| {
        let settings = Settings { method, spectral, rounding, ..base.clone() };
        methods.push(MethodRuns { name, settings, solutions: Vec::new(), run_seconds: Vec::new() });
    };
    for spectral in [Spectral::Unnormalised, Spectral::ShiMalik, Spectral::NgJordanWeiss] {
        add_method(format!("spectral, {spectral}"), Method::Spectral, spectral, Rounding::Kmeans);
    }
    add_method("spectral, rotation".into(), Method::Spectral, Spectral::Best, Rounding::Rotation);
    for method in [Method::Subspace, Method::SubspaceFree] {
        for rounding in [Rounding::Kmeans, Rounding::Rotation] {
            add_method(format!("{method}, {rounding}"), method, base.spectral, rounding);
        }
    }
    for method in [Method::Tv, Method::Multilevel, Method::Auto] {
        add_method(method.to_string(), method, base.spectral, base.rounding);
    }
    methods
}

/// The totals over the runs of all methods.
#[derive(Default)]
struct RunTotals {
    /// The number of runs, including those that found no feasible partition.
    run_count: usize,
    /// The bytes of the retained solutions.
    retained_bytes: f64,
    /// The error of the last run that found no feasible partition or was cancelled.
    last_error: Option<Error>,
}

/// Runs each of `methods` up to `repeats` times. It stops early if the time runs out, or if after the first seed the
/// solutions exceed `max_retained_bytes`.
///
/// The order is seed by seed and from the strongest method down, so that an early stop leaves the most useful entries.
fn run_methods(
    graph: &Graph,
    methods: &mut [MethodRuns],
    repeats: usize,
    max_retained_bytes: f64,
    control: &Control<'_>,
) -> Result<RunTotals> {
    let mut totals = RunTotals::default();
    for repeat in 0..repeats {
        let is_first_seed = repeat == 0;
        for (index, method) in methods.iter_mut().enumerate().rev() {
            let is_memory_exhausted = !is_first_seed && totals.retained_bytes > max_retained_bytes;
            if totals.run_count > 0 && (control.should_stop() || is_memory_exhausted) {
                return Ok(totals);
            }
            // With the first seed, the remaining methods get equal fractions of the remaining time.
            let time_fraction = if is_first_seed { ((index + 1) as f64).recip() } else { 1.0 };
            let settings = Settings {
                seed: method.settings.seed.wrapping_add(repeat as u64),
                time_limit: control.with_time_fraction(time_fraction).remaining_time(),
                ..method.settings.clone()
            };
            let start_time = Instant::now();
            match solve_observed(graph, &settings, control.observer) {
                // An incomplete run would bias the mean of the complete ones.
                Ok(solution)
                    if !is_first_seed && matches!(solution.status, Status::TimeLimit | Status::Interrupted) =>
                {
                    return Ok(totals);
                }
                Ok(solution) => {
                    totals.retained_bytes += solution.estimate_bytes();
                    method.solutions.push(solution);
                }
                Err(error @ (Error::Infeasible(_) | Error::Cancelled)) => totals.last_error = Some(error),
                Err(Error::Memory(_)) if totals.run_count > 0 => continue,
                Err(error) => return Err(error),
            }
            method.run_seconds.push(start_time.elapsed().as_secs_f64());
            totals.run_count += 1;
        }
    }
    Ok(totals)
}
