//! Solves for each k in a range, with one shared embedding.

use std::collections::BTreeMap;
use std::ops::RangeInclusive;

use tightcut_model::control::{Control, Observer, Stage};
use tightcut_model::error::{Error, Result};
use tightcut_model::graph::Graph;
use tightcut_model::memory::MemoryBudget;
use tightcut_model::message;
use tightcut_model::message::{Message, Nested, Parameter};
use tightcut_model::partition::Problem;
use tightcut_model::settings::{Bound, Settings};
use tightcut_model::solution::Solution;
use tightcut_proof::objective::Objective;
use tightcut_spectral::{Embedding, embed_columns};

use crate::budget::{compute_memory_column_limit, compute_time_column_limit, has_time_for_setup};
use crate::pipeline::execute_plan;
use crate::plan::Plan;
use crate::selection::ModelSelection;
use crate::stages::recorder::create_span;
use crate::threads::with_threads;
use crate::validation::validate_settings;

/// Maximum number of values of k in a sweep.
const MAX_RANGE_LENGTH: usize = 1000;
/// Fraction of the time limit for the shared embedding.
const EMBEDDING_TIME_FRACTION: f64 = 0.4;
/// Minimum fraction of the remaining time for the suggested k.
const SUGGESTED_TIME_FRACTION: f64 = 0.5;
/// Bytes for each entry of the shared embedding: it stays in memory, and each run copies its leading columns.
const EMBEDDING_BYTES_PER_ENTRY: f64 = 8.0;

/// The result of [`sweep`].
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct Sweep {
    /// The solution for each k, in ascending order. Notes on the suggested solution list the values of k that were
    /// omitted because they are infeasible or the time ran out.
    pub solutions: Vec<Solution>,
    /// The eigengap λ_{k+1} − λ_k of each solution, or NaN if the time or memory limit allowed too few eigenvalues.
    pub eigengaps: Vec<f64>,
    /// The index of the solution whose k was selected. Only that solution has bounds.
    pub suggested: usize,
}

/// Solves for each k in `range`, and suggests one by the rule of [`Settings::auto`].
///
/// `settings.k` is ignored. All values of k share `settings.time_limit`.
///
/// ```
/// use tightcut::{Bound, Settings, graph::gallery};
///
/// let settings = Settings { bound: Bound::None, ..Settings::new(0) };
/// let sweep = tightcut::sweep(&gallery::ring_of_cliques(5, 6, 0.1), 2..=8, &settings, &())?;
/// assert_eq!(sweep.solutions[sweep.suggested].clusters.len(), 5);
/// # Ok::<(), tightcut::Error>(())
/// ```
///
/// # Errors
///
/// - [`Error::Invalid`] if `range` is empty, or has more than 1000 values up to the number of vertices.
/// - An error of [`solve_observed`](crate::solve_observed) if no k in `range` has a solution, or if `settings.init` is
///   not empty and the suggested k has no solution.
pub fn sweep(
    graph: &Graph,
    range: RangeInclusive<usize>,
    settings: &Settings,
    observer: &dyn Observer,
) -> Result<Sweep> {
    let mut results = Vec::new();
    let notes = sweep_with_callback(graph, range, settings, observer, &mut |solution, eigengap| {
        let retained_bytes = solution.estimate_bytes();
        results.push((solution, eigengap));
        retained_bytes
    })?;
    let (suggested_solution, _) = &mut results[0];
    suggested_solution.notes.extend(notes);
    let suggested_k = suggested_solution.clusters.len();
    results.sort_by_key(|(solution, _)| solution.clusters.len());
    let (solutions, eigengaps): (Vec<Solution>, Vec<f64>) = results.into_iter().unzip();
    let suggested = solutions.partition_point(|solution| solution.clusters.len() < suggested_k);
    Ok(Sweep { solutions, eigengaps, suggested })
}

/// As [`sweep`], but passes each solution and its eigengap to `on_solution`, starting with the suggested one.
///
/// `on_solution` is called at least once, and returns the number of bytes that it retains. The result has notes on the
/// omitted values of k.
///
/// # Errors
///
/// The errors of [`sweep`].
pub fn sweep_with_callback(
    graph: &Graph,
    range: RangeInclusive<usize>,
    settings: &Settings,
    observer: &dyn Observer,
    on_solution: &mut (dyn FnMut(Solution, f64) -> f64 + Send),
) -> Result<Vec<Message>> {
    let (min_k, requested_max_k) = range.into_inner();
    let max_k = requested_max_k.min(graph.vertex_count().max(min_k));
    validate_range(min_k, max_k)?;
    validate_settings(settings)?;
    with_threads(settings.threads, || {
        let control = Control::new(observer, settings.time_limit);
        let mut omitted = OmittedCounts::default();
        let sweep_plan = SweepPlan::new(graph, min_k..=max_k, settings, &control, &mut omitted)?;
        sweep_plan.solve_each_k(&control, &mut omitted, on_solution)?;

        let mut notes = Vec::from_iter(omitted.describe_failures());
        if max_k < requested_max_k {
            notes.push(message!("k above {max_k} was skipped, because the graph has only {max_k} vertices"));
        }
        if !omitted.stopped.is_empty() {
            notes.push(message!(
                "k = {} was skipped, because the run reached its time limit or was cancelled",
                format_ranges(omitted.stopped)
            ));
        }
        notes.extend(sweep_plan.describe_missing_eigengaps());
        Ok(notes)
    })
}

fn validate_range(min_k: usize, max_k: usize) -> Result<()> {
    let range = format_args!("{min_k}..{max_k}");
    if min_k > max_k {
        return Err(Error::invalid_parameter(Parameter::K, range, "a non-empty range, with the smaller number first"));
    }
    if max_k - min_k >= MAX_RANGE_LENGTH {
        let expected = format_args!("a range of at most {MAX_RANGE_LENGTH} values");
        return Err(Error::invalid_parameter(Parameter::K, range, expected));
    }
    Ok(())
}

/// The values of k for which a sweep has no solution.
#[derive(Default)]
struct OmittedCounts {
    /// Each k that is invalid, infeasible or exceeds the memory limit, with its error.
    failures: BTreeMap<usize, Error>,
    /// Each k that was skipped because of the time limit or a cancellation.
    stopped: Vec<usize>,
}

impl OmittedCounts {
    /// Removes and returns the error of the smallest k that failed. At least one k must have failed.
    fn take_first_error(&mut self) -> Error {
        self.failures.pop_first().expect("a sweep without a solution has a failed k").1
    }

    /// A note that lists each k that failed, with the error of the smallest.
    fn describe_failures(&self) -> Option<Message> {
        let (k, error) = self.failures.first_key_value()?;
        let failed_counts = format_ranges(self.failures.keys().copied().collect());
        Some(message!("k = {failed_counts} was skipped; for {k}, {}", Nested(&error.message())))
    }
}

/// What the runs of a sweep share.
struct SweepPlan<'a> {
    /// The user's settings.
    settings: &'a Settings,
    /// The smallest k of the sweep.
    min_k: usize,
    /// The problem for the largest valid k.
    largest_problem: Problem<'a>,
    /// The embedding of `largest_problem`.
    embedding: Embedding,
    /// The number of columns that were requested for `embedding`.
    column_count: usize,
}

impl<'a> SweepPlan<'a> {
    /// Finds the largest valid k in `k_range`, and computes its embedding. Adds each larger k to `omitted`.
    fn new(
        graph: &'a Graph,
        k_range: RangeInclusive<usize>,
        settings: &'a Settings,
        control: &Control<'_>,
        omitted: &mut OmittedCounts,
    ) -> Result<Self> {
        let min_k = *k_range.start();
        let largest_problem = find_largest_problem(graph, k_range, settings, omitted)?;

        let _span = create_span(Stage::Embedding).entered();
        let control = control.with_time_fraction(EMBEDDING_TIME_FRACTION);
        let limit_by_time = if has_time_for_setup(&largest_problem, &control) {
            compute_time_column_limit(largest_problem.vertex_count(), &control)
        } else {
            0
        };
        let max_columns = compute_memory_column_limit(&largest_problem, settings).min(limit_by_time);
        // The eigengap of the largest k needs at least one extra eigenvalue.
        let column_count = largest_problem.k().saturating_add(settings.extra_vectors.max(1)).min(max_columns).max(1);
        let embedding = embed_columns(&largest_problem, column_count, settings, &control);
        if control.observer.cancelled() {
            return Err(Error::Cancelled);
        }
        Ok(Self { settings, min_k, largest_problem, embedding, column_count })
    }

    /// Selects the suggested k, and then solves for each k by ascending distance from it. Succeeds if any k does.
    fn solve_each_k(
        &self,
        control: &Control<'_>,
        omitted: &mut OmittedCounts,
        on_solution: &mut dyn FnMut(Solution, f64) -> f64,
    ) -> Result<()> {
        let graph = self.largest_problem.graph;
        let suggested = ModelSelection::resolve(graph, self.settings, Some(self.find_valid_range()), control)?;
        let mut cluster_counts: Vec<usize> = (self.min_k..=self.largest_problem.k()).collect();
        cluster_counts.sort_by_key(|k| k.abs_diff(suggested.settings.k));

        let entry_count = self.largest_problem.vertex_count() * self.embedding.vectors.column_count();
        let mut retained_bytes = EMBEDDING_BYTES_PER_ENTRY * entry_count as f64;
        let mut has_solution = false;
        for (index, &k) in cluster_counts.iter().enumerate() {
            if has_solution && control.should_stop() {
                omitted.stopped.push(k);
                continue;
            }
            let equal_fraction = ((cluster_counts.len() - index) as f64).recip();
            let time_fraction = if has_solution { equal_fraction } else { equal_fraction.max(SUGGESTED_TIME_FRACTION) };
            let control = control.with_time_fraction(time_fraction);
            let memory = MemoryBudget::new(self.settings.memory).subtract(retained_bytes);

            let selection = if index == 0 {
                Ok(ModelSelection { settings: Settings { memory, ..suggested.settings.clone() }, ..suggested.clone() })
            } else {
                let settings = Settings { k, memory, ..self.create_secondary_settings(&suggested, has_solution) };
                ModelSelection::resolve(graph, &settings, None, &control)
                    .map(|selection| ModelSelection { choice: suggested.choice.clone(), ..selection })
            };
            match selection.and_then(|selection| self.solve_selection(selection, &control)) {
                Ok(solution) => {
                    retained_bytes += on_solution(solution, self.compute_eigengap(k));
                    has_solution = true;
                }
                // The result must be no worse than the initial partitions, which no other k can guarantee.
                Err(error) if !has_solution && !self.settings.init.is_empty() => return Err(error),
                Err(error @ (Error::Invalid(_) | Error::Infeasible(_) | Error::Memory(_))) => {
                    omitted.failures.insert(k, error);
                }
                Err(_) if has_solution => omitted.stopped.push(k),
                Err(error) => return Err(error),
            }
        }
        if has_solution { Ok(()) } else { Err(omitted.take_first_error()) }
    }

    /// The range from the smallest to the largest valid k.
    fn find_valid_range(&self) -> RangeInclusive<usize> {
        let max_k = self.largest_problem.k();
        let is_valid = |&k: &usize| create_problem(self.largest_problem.graph, k, self.settings).is_ok();
        (self.min_k..max_k).find(is_valid).unwrap_or(max_k)..=max_k
    }

    /// The settings for a k other than the `suggested` one. If the sweep `has_solution` already, this k only shows how
    /// the cut grows, so it gets neither bounds nor automatic size limits.
    fn create_secondary_settings(&self, suggested: &ModelSelection, has_solution: bool) -> Settings {
        let is_modularity = self.settings.objective == Objective::Modularity;
        let resolution = if is_modularity { suggested.settings.resolution } else { None };
        let mut settings = Settings { resolution, init: Vec::new(), ..self.settings.clone() };
        if has_solution {
            settings.objective = self.largest_problem.objective_function.objective;
            settings.bound = Bound::None;
            settings.keep_certificate = false;
            settings.keep_embedding = false;
        }
        settings
    }

    /// Runs the pipeline for `selection`, with the shared embedding if that is valid for it.
    fn solve_selection(&self, selection: ModelSelection, control: &Control<'_>) -> Result<Solution> {
        let graph = self.largest_problem.graph;
        // Modularity counts every self-loop, so a switch to it can change the masses of a graph that has any.
        let has_switched_to_modularity =
            selection.settings.objective == Objective::Modularity && self.settings.objective != Objective::Modularity;
        let has_different_masses = has_switched_to_modularity && graph.self_loops().is_some();
        let embedding = if has_different_masses { None } else { Some(&self.embedding) };
        execute_plan(&Plan::from_selection(graph, selection, control)?, embedding, control)
    }

    /// λ_{k+1} − λ_k. It is 0 if k is the number of vertices, and NaN if the embedding has too few eigenvalues.
    fn compute_eigengap(&self, k: usize) -> f64 {
        match self.embedding.values.get(k.max(1) - 1..k + 1) {
            Some(&[lower, upper]) => upper - lower,
            _ if k == self.largest_problem.vertex_count() => 0.0,
            _ => f64::NAN,
        }
    }

    /// The note for a sweep in which some k has no eigengap.
    fn describe_missing_eigengaps(&self) -> Option<Message> {
        let is_any_missing = (self.min_k..=self.largest_problem.k()).any(|k| self.compute_eigengap(k).is_nan());
        is_any_missing.then(|| {
            let first_missing_k = self.column_count.max(self.min_k);
            message!("no k from {first_missing_k} on has an eigengap, because the eigenvalues need more time or memory")
        })
    }
}

fn create_problem<'a>(graph: &'a Graph, k: usize, settings: &Settings) -> Result<Problem<'a>> {
    Problem::new(graph, &Settings { k, ..settings.clone() })
}

/// Returns the problem for the largest valid k in the non-empty `k_range`, and adds each larger k to `omitted`.
fn find_largest_problem<'a>(
    graph: &'a Graph,
    k_range: RangeInclusive<usize>,
    settings: &Settings,
    omitted: &mut OmittedCounts,
) -> Result<Problem<'a>> {
    for k in k_range.rev() {
        match create_problem(graph, k, settings) {
            Ok(problem) => return Ok(problem),
            Err(error) => omitted.failures.insert(k, error),
        };
    }
    Err(omitted.take_first_error())
}

/// Formats `values` in ascending order, with consecutive ones as a range: `2, 5..9`.
fn format_ranges(mut values: Vec<usize>) -> String {
    values.sort_unstable();
    let format_range = |consecutive: &[usize]| match consecutive {
        [first, .., last] => format!("{first}..{last}"),
        _ => consecutive[0].to_string(),
    };
    values.chunk_by(|a, b| a + 1 == *b).map(format_range).collect::<Vec<_>>().join(", ")
}
