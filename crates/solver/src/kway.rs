//! Balanced k-way partitioning with METIS's semantics: the constraints are soft, so every valid request has a result.

use tightcut_model::control::{Control, Observer, Stage};
use tightcut_model::ensure;
use tightcut_model::error::{Error, Result};
use tightcut_model::graph::Graph;
use tightcut_model::message;
use tightcut_model::message::{Message, Parameter};
use tightcut_model::partition::{
    BalanceConstraints, ClusterCount, DEFAULT_IMBALANCE, METIS_TARGET_TOLERANCE, Partition, Problem, SizeArithmetic,
    SizeBounds, normalize_targets,
};
use tightcut_model::preset::Effort;
use tightcut_model::settings::Settings;
use tightcut_proof::objective::Objective;

use crate::budget::require_search_memory;
use crate::stages::recorder::create_span;

/// The options of [`even_parts`].
#[derive(Clone, Debug)]
pub struct PartsRequest {
    /// The number of parts. It may exceed the number of vertices.
    pub k: usize,
    /// Each part's fraction of the total weight: no list for equal parts, one list for all vertex weights, or one list
    /// for each vertex weight.
    pub targets: Vec<Vec<f64>>,
    /// The fraction by which a part may exceed its target: one value for all vertex weights, or one for each.
    pub balance: Vec<f64>,
    /// Whether each part should be connected.
    pub connected: bool,
    /// The amount of work for each search.
    pub effort: Effort,
    /// The number of independent searches, of which the best is returned.
    pub tries: usize,
    /// The random seed. The same seed gives the same labels on any number of threads.
    pub seed: u64,
    /// The memory limit in bytes, as in [`Settings::memory`].
    pub memory: u64,
}

impl PartsRequest {
    /// A request for `k` equal parts with an imbalance of at most 3%, at the fast effort.
    pub fn new(k: usize) -> Self {
        Self {
            k,
            targets: Vec::new(),
            balance: vec![DEFAULT_IMBALANCE],
            connected: false,
            effort: Effort::Fast,
            tries: 1,
            seed: 0,
            memory: 0,
        }
    }
}

/// The result of [`even_parts`].
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct Parts {
    /// The part of each vertex, numbered from 0.
    pub labels: Vec<i32>,
    /// The total weight of the edges between parts.
    pub edge_cut: f64,
    /// The description of a constraint that the labels violate, or `None` if they satisfy all.
    pub shortfall: Option<Message>,
}

/// Computes a balanced k-way partition with a low edge cut, and no lower bounds.
///
/// Part j has at most (1 + balance)·targetⱼ·total of each vertex weight, or, for integer weights, ⌈targetⱼ·total⌉ if
/// that is more. A part stays empty if (1 + balance)·targetⱼ·total is below every positive vertex weight and the other
/// parts have the capacity for all vertices.
///
/// If the limits cannot be satisfied, the result is the most balanced partition found, with a [`Parts::shortfall`]. On
/// a disconnected graph, the limits take precedence over connected parts.
///
/// ```
/// use tightcut::{PartsRequest, graph::gallery};
///
/// let parts = tightcut::even_parts(&gallery::grid(&[20, 10]), &PartsRequest::new(2), &())?;
/// assert_eq!((parts.edge_cut, parts.shortfall), (10.0, None));
/// # Ok::<(), tightcut::Error>(())
/// ```
///
/// # Errors
///
/// - [`Error::Invalid`] if `request.k` is 0, or if `request.targets` or `request.balance` is invalid.
/// - [`Error::Memory`] if `request.memory` is too small for the search.
/// - [`Error::Cancelled`] if `observer` cancels.
pub fn even_parts(graph: &Graph, request: &PartsRequest, observer: &dyn Observer) -> Result<Parts> {
    let n = graph.vertex_count();
    let k = request.k;
    validate_request(graph, request)?;
    let targets =
        request.targets.iter().map(|fractions| normalize_targets(fractions, k)).collect::<Result<Vec<_>>>()?;
    if n == 0 {
        return Ok(Parts { labels: Vec::new(), edge_cut: 0.0, shortfall: Some(describe_empty_parts(k, n)) });
    }

    let weights = build_weight_constraints(graph, request, &targets);
    let used_parts = select_used_parts(&weights, k, n);
    let mut problem = create_problem(graph, weights, &used_parts)?;
    require_search_memory(&problem, request.memory)?;

    let control = Control::new(observer, None);
    let best = if request.connected {
        find_connected_partition(&mut problem, request, &control)?
    } else {
        find_best_partition(&problem, request, &control)?
    };

    problem.constraints.connected = request.connected;
    let labels = problem.labels(&best);
    let (_, violation) = problem.check_labels(&labels);
    Ok(Parts {
        labels: labels.iter().map(|&label| used_parts[label as usize] as i32).collect(),
        // Adding 0 turns −0 into 0.
        edge_cut: best.value + 0.0,
        shortfall: violation.or_else(|| (k > n).then(|| describe_empty_parts(k, n))),
    })
}

fn validate_request(graph: &Graph, request: &PartsRequest) -> Result<()> {
    if request.k == 0 {
        return Err(Error::invalid_parameter(Parameter::K, request.k, "at least one part"));
    }
    let weight_count = graph.extra_sizes.len() + 1;
    let target_list_count = request.targets.len();
    ensure!(
        [0, 1, weight_count].contains(&target_list_count),
        "invalid {} with {target_list_count} lists: expected one list for all {weight_count} vertex weights, \
         or one for each",
        Parameter::Targets
    );
    let balance_count = request.balance.len();
    ensure!(
        [1, weight_count].contains(&balance_count),
        "invalid {} with {balance_count} values: expected one value for all {weight_count} vertex weights, \
         or one for each",
        Parameter::Balance
    );
    match request.balance.iter().find(|&balance| !(0.0..f64::INFINITY).contains(balance)) {
        Some(balance) => Err(Error::invalid_parameter(Parameter::Balance, balance, "a finite, non-negative value")),
        None => Ok(()),
    }
}

fn describe_empty_parts(k: usize, vertex_count: usize) -> Message {
    message!("some of the {k} parts are empty, because the graph has only {vertex_count} vertices")
}

/// The balance constraint on one vertex weight.
struct WeightConstraint<'a> {
    /// The weight of each vertex.
    sizes: Vec<f64>,
    /// Their total, and the rounding of limits on them.
    arithmetic: SizeArithmetic,
    /// The fraction by which a part may exceed its target.
    imbalance: f64,
    /// Each part's fraction of the total. Empty if every part has `equal_fraction`.
    fractions: &'a [f64],
    /// 1/k.
    equal_fraction: f64,
}

impl WeightConstraint<'_> {
    fn get_fraction(&self, part: usize) -> f64 {
        *self.fractions.get(part).unwrap_or(&self.equal_fraction)
    }

    fn get_max_size(&self, part: usize) -> f64 {
        self.arithmetic.compute_metis_max_size(self.get_fraction(part), self.imbalance)
    }
}

/// Builds a constraint for each vertex weight that is positive for some vertex. If there is none, each vertex has
/// weight 1.
fn build_weight_constraints<'a>(
    graph: &Graph,
    request: &PartsRequest,
    targets: &'a [Vec<f64>],
) -> Vec<WeightConstraint<'a>> {
    let mut weights: Vec<_> = graph.collect_all_sizes().into_iter().enumerate().collect();
    weights.retain(|(_, sizes)| sizes.iter().any(|&size| size > 0.0));
    if weights.is_empty() {
        weights.push((0, vec![1.0; graph.vertex_count()]));
    }
    let build_constraint = |(index, sizes): (usize, Vec<f64>)| WeightConstraint {
        arithmetic: SizeArithmetic::new(&sizes, 0),
        // A list of length 1 applies to every weight.
        imbalance: request.balance[index % request.balance.len()],
        fractions: targets.get(index % targets.len().max(1)).map_or_default(Vec::as_slice),
        equal_fraction: (request.k as f64).recip(),
        sizes,
    };
    weights.into_iter().map(build_constraint).collect()
}

/// The parts that receive vertices, in ascending order. The unused parts are those with the smallest targets.
fn select_used_parts(weights: &[WeightConstraint<'_>], k: usize, vertex_count: usize) -> Vec<usize> {
    if weights[0].fractions.is_empty() {
        return (0..k.min(vertex_count)).collect();
    }
    let sum_fractions = |part: usize| weights.iter().map(|weight| weight.fractions[part]).sum::<f64>();
    let mut parts: Vec<usize> = (0..k).collect();
    parts.sort_by(|&a, &b| sum_fractions(b).total_cmp(&sum_fractions(a)));
    parts.truncate(vertex_count);
    let sum_limits = |weight: &WeightConstraint<'_>| parts.iter().map(|&part| weight.get_max_size(part)).sum();
    let mut capacities: Vec<f64> = weights.iter().map(sum_limits).collect();
    // Remove the smallest part while no vertex fits in it and the other parts have enough capacity.
    while let [_, .., part] = parts[..] {
        let is_removable = weights.iter().zip(&capacities).all(|(weight, capacity)| {
            let SizeArithmetic { total, min_positive_size, .. } = weight.arithmetic;
            (1.0 + weight.imbalance) * (total * weight.get_fraction(part)) < min_positive_size
                && capacity - weight.get_max_size(part) >= total * (1.0 - METIS_TARGET_TOLERANCE)
        });
        if !is_removable {
            break;
        }
        for (capacity, weight) in capacities.iter_mut().zip(weights) {
            *capacity -= weight.get_max_size(part);
        }
        parts.pop();
    }
    parts.sort_unstable();
    parts
}

/// The edge-cut problem with one cluster for each of `used_parts`, under the limits of `weights`.
fn create_problem<'a>(
    graph: &'a Graph,
    mut weights: Vec<WeightConstraint<'_>>,
    used_parts: &[usize],
) -> Result<Problem<'a>> {
    let mut problem = Problem::unconstrained(graph, ClusterCount::Exactly(used_parts.len()), Objective::EdgeCut)?;
    let create_size_bounds = |weight: &WeightConstraint| {
        used_parts.iter().map(|&part| SizeBounds { min: 0.0, max: weight.get_max_size(part) }).collect()
    };
    problem.constraints.balance = BalanceConstraints::new(weights.iter().map(create_size_bounds));
    problem.extra_sizes = weights.drain(1..).map(|weight| weight.sizes).collect();
    problem.sizes = weights.remove(0).sizes;
    Ok(problem)
}

/// Searches for connected parts. If the graph is disconnected and the constraints are unsatisfiable or the search finds
/// no feasible partition, it clears `problem.constraints.connected` and searches without that constraint.
fn find_connected_partition(
    problem: &mut Problem<'_>,
    request: &PartsRequest,
    control: &Control<'_>,
) -> Result<Partition> {
    problem.constraints.connected = true;
    if problem.constraints.check_satisfiable(&problem.adjacency, &problem.sizes, problem.k()).is_ok() {
        let partition = find_best_partition(problem, request, control)?;
        if partition.is_feasible() || problem.graph.component_count() == 1 {
            return Ok(partition);
        }
    }
    problem.constraints.connected = problem.graph.component_count() == 1;
    find_best_partition(problem, request, control)
}

/// The best partition from `request.tries` searches with consecutive seeds.
fn find_best_partition(problem: &Problem<'_>, request: &PartsRequest, control: &Control<'_>) -> Result<Partition> {
    if let Some(partition) = tightcut_multilevel::solve_trivial_count(problem) {
        return Ok(partition);
    }
    let run_search = |index: u64| {
        let _span = create_span(Stage::Search).entered();
        let seed = request.seed.wrapping_add(index);
        let settings = Settings { effort: request.effort, seed, memory: request.memory, ..Settings::new(problem.k()) };
        tightcut_multilevel::search(problem, Vec::new(), &settings, control)
    };
    let partitions = (0..request.tries.max(1) as u64).take_while(|_| !control.should_stop()).map(run_search);
    match partitions.reduce(Partition::min_by_quality) {
        Some(best) if !control.should_stop() => Ok(best),
        _ => Err(Error::Cancelled),
    }
}
