//! Compares random combinations of all options on small graphs with an enumeration of all partitions.
//!
//! `TIGHTCUT_TEST_SEEDS=0..100000 cargo test --test library options` runs a different range of seeds.

mod case;
mod oracle;

use std::ops::RangeInclusive;
use std::panic::catch_unwind;

use case::Case;
use oracle::{Oracle, VertexSet, collect_clusters, enumerate_partitions};
use rayon::prelude::*;
use tightcut::{Error, Graph, Method, Objective, Solution};

/// The range of seeds if `TIGHTCUT_TEST_SEEDS` is not set.
const DEFAULT_SEEDS: &str = "0..3000";

/// The result of testing one case.
#[derive(Clone, Copy, PartialEq)]
enum CaseOutcome {
    /// The library returned a correct solution.
    Solved,
    /// The library returned a justified error.
    Rejected,
    /// An assertion failed, or the library panicked.
    Failed,
}

#[test]
fn every_option_combination_agrees_with_enumeration() {
    let seeds = std::env::var("TIGHTCUT_TEST_SEEDS").unwrap_or(DEFAULT_SEEDS.into());
    let (first, end) = seeds.split_once("..").expect("invalid TIGHTCUT_TEST_SEEDS: expected a range such as 0..100");
    let seeds = first.parse::<u64>().unwrap()..end.parse().unwrap();
    let run_seed = |seed: u64| catch_unwind(|| run_case(&Case::generate(seed))).unwrap_or(CaseOutcome::Failed);
    let outcomes: Vec<CaseOutcome> = seeds.clone().into_par_iter().map(run_seed).collect();
    let failed_seeds: Vec<u64> =
        seeds.zip(&outcomes).filter(|&(_, &outcome)| outcome == CaseOutcome::Failed).map(|(seed, _)| seed).collect();
    if let Some(&seed) = failed_seeds.first() {
        panic!("{} seeds failed: {failed_seeds:?}\nthe first: {:?}", failed_seeds.len(), Case::generate(seed));
    }
    let solved_count = outcomes.iter().filter(|&&outcome| outcome == CaseOutcome::Solved).count();
    assert!(outcomes.len() < 100 || 2 * solved_count > outcomes.len(), "only {solved_count} cases have a solution");
}

/// Runs `case`, and panics if the result is incorrect.
fn run_case(case: &Case) -> CaseOutcome {
    let graph = case.build_graph();
    let result = match &case.range {
        None => tightcut::solve(&graph, &case.settings),
        Some(range) => tightcut::sweep(&graph, range.clone(), &case.settings, &()).map(|mut sweep| {
            for solution in &sweep.solutions {
                assert_labels_and_cut(case, solution);
            }
            sweep.solutions.swap_remove(sweep.suggested)
        }),
    };
    match &result {
        Ok(solution) => {
            assert_labels_and_cut(case, solution);
            assert_quality(case, solution);
            assert_bounds(case, &graph, solution);
            CaseOutcome::Solved
        }
        Err(error) => {
            assert_error_is_justified(case, error);
            CaseOutcome::Rejected
        }
    }
}

fn create_oracle<'a>(case: &'a Case, solution: &Solution) -> Oracle<'a> {
    Oracle::new(case, solution.objective, solution.resolution.unwrap_or(0.0))
}

/// The minimum of the objective over the partitions of `vertices` for which `includes` holds.
fn find_minimum(oracle: &Oracle<'_>, vertices: VertexSet, includes: impl Fn(&[VertexSet]) -> bool) -> f64 {
    let partitions = enumerate_partitions(vertices).into_iter().filter(|clusters| includes(clusters));
    partitions.map(|clusters| oracle.evaluate(&clusters)).fold(f64::INFINITY, f64::min)
}

/// Whether `value` ≤ `limit`, up to rounding errors.
fn is_at_most(value: f64, limit: f64) -> bool {
    value <= limit * (1.0 + 1e-12)
}

fn assert_labels_and_cut(case: &Case, solution: &Solution) {
    let seed = case.settings.seed;
    let oracle = create_oracle(case, solution);
    let clusters = collect_clusters(&solution.labels, VertexSet::MAX);
    assert!(oracle.is_feasible(&clusters), "seed {seed}: infeasible labels {:?}", solution.labels);
    assert!(
        solution.size_limits.is_none_or(|(min, max)| oracle.are_sizes_within(&clusters, &(min..=max))),
        "seed {seed}: size_limits"
    );
    let expected_sizes = clusters.iter().map(|&set| oracle.compute_size(set));
    assert!(solution.clusters.iter().map(|cluster| cluster.size).eq(expected_sizes), "seed {seed}: cluster sizes");
    let expected_cut = oracle.evaluate(&clusters);
    assert!(
        is_at_most(solution.cut, expected_cut) && is_at_most(expected_cut, solution.cut),
        "seed {seed}: cut {}",
        solution.cut
    );
}

/// Asserts that the cut is no worse than any feasible initial partition, and optimal if an exact method ran.
fn assert_quality(case: &Case, solution: &Solution) {
    let settings = &case.settings;
    let oracle = create_oracle(case, solution);
    for clusters in settings.init.iter().map(|labels| collect_clusters(labels, oracle.members)) {
        let is_no_worse = !oracle.is_feasible(&clusters) || is_at_most(solution.cut, oracle.evaluate(&clusters));
        assert!(is_no_worse, "seed {}: worse than init", settings.seed);
    }
    let is_k_optimized = settings.objective == Objective::Modularity && settings.k == 0;
    // Without a constraint, communities are made connected after the search.
    let may_be_reconnected = solution.objective == Objective::Modularity && (settings.k > 0 || case.range.is_some());
    if uses_search(case) && !settings.skip_exact_methods && solution.unlimited_cut.is_none() {
        let optimum = find_minimum(&oracle, oracle.members, |clusters| {
            (is_k_optimized || clusters.len() == solution.clusters.len()) && oracle.has_feasible_numbering(clusters)
        });
        let is_unconstrained = !settings.limits.any()
            && settings.targets.is_empty()
            && settings.fixed.is_none()
            && settings.init.is_empty();
        let is_optimal = is_at_most(solution.cut, optimum);
        assert!(
            is_optimal || (may_be_reconnected && is_unconstrained),
            "seed {}: {} > {optimum}",
            settings.seed,
            solution.cut
        );
    }
}

/// Asserts that the bound holds for each problem that it is claimed for: under all constraints, under the size limits
/// that the solution reports, and under those of the certificate.
fn assert_bounds(case: &Case, graph: &Graph, solution: &Solution) {
    let seed = case.settings.seed;
    let oracle = create_oracle(case, solution);
    let bound = solution.bound().unwrap();
    let certificate = solution.certificate.as_ref().unwrap();
    assert!((0.0..=bound).contains(&solution.spectral_bound.unwrap()), "seed {seed}: spectral bound");
    assert_eq!(tightcut::verify(graph, certificate).unwrap(), bound, "seed {seed}");

    let is_for_any_k = solution.objective == Objective::Modularity;
    let find_optimum = |vertices: VertexSet, limits: Option<RangeInclusive<f64>>| {
        find_minimum(&oracle, vertices, |clusters| {
            (is_for_any_k
                || (clusters.len() == solution.clusters.len() && clusters.iter().all(|set| set & oracle.active != 0)))
                && limits.as_ref().is_none_or(|limits| oracle.are_sizes_within(clusters, limits))
        })
    };
    let mut optima = vec![
        solution.cut,
        find_optimum(oracle.members, solution.size_limits.map(|(min, max)| min..=max)),
        find_optimum(oracle.active, certificate.size_limits().map(|(min, max)| min..=max)),
    ];
    if is_for_any_k {
        optima.push(find_optimum(oracle.members, Some(oracle.get_explicit_limits())));
    }
    assert!(
        optima.iter().all(|&optimum| bound <= optimum * (1.0 + 4.0 * f64::EPSILON)),
        "seed {seed}: invalid bound {bound} > {optima:?}"
    );
}

fn uses_search(case: &Case) -> bool {
    matches!(case.settings.method, Method::Auto | Method::Multilevel)
}

/// Asserts that `case` has no solution, or that `error` has one of the accepted causes.
fn assert_error_is_justified(case: &Case, error: &Error) {
    let settings = &case.settings;
    assert!(matches!(error, Error::Invalid(_) | Error::Infeasible(_)), "seed {}: {error}", settings.seed);
    let oracle = Oracle::new(case, settings.objective, 1.0);
    let count_clusters =
        |labels: &Vec<i32>| collect_clusters(labels, oracle.active).iter().filter(|&&set| set != 0).count();
    let init_counts: Vec<usize> = settings.init.iter().map(count_clusters).collect();
    // Only modularity with k free compares partitions with different numbers of clusters.
    let compares_counts = settings.objective == Objective::Modularity && settings.k == 0;
    let has_cluster_without_mass = settings
        .init
        .iter()
        .any(|labels| collect_clusters(labels, oracle.members).iter().any(|&set| set != 0 && set & oracle.active == 0));
    let optimum = find_minimum(&oracle, oracle.members, |clusters| {
        (compares_counts || init_counts.iter().all(|&count| count == clusters.len()))
            && oracle.has_feasible_numbering(clusters)
    });
    // A heuristic may miss the few connected partitions within the limits, or those on which minmax is finite.
    let is_exact = uses_search(case) && !settings.skip_exact_methods;
    let may_be_missed = matches!(error, Error::Infeasible(message) if message.contains("partition found"))
        && !is_exact
        && (settings.connected || settings.objective == Objective::Minmax);
    assert!(optimum.is_infinite() || has_cluster_without_mass || may_be_missed, "seed {}: {error}", settings.seed);
}
