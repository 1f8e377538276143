//! The bounds on graphs with a known optimum and spectrum, and the stopping conditions of the dual ascent.

use std::f64::consts::TAU;
use std::sync::Mutex;
use std::sync::atomic::{AtomicBool, AtomicUsize, Ordering};
use std::time::Duration;

use tightcut::graph::gallery;
use tightcut::{
    Bound, Effort, Graph, Method, Objective, Observer, Settings, Solution, Stage, Status, score, solve, solve_observed,
    verify,
};

use crate::constraints::create_balance_limits;
use crate::resources::contains_note;

/// Solves, and asserts that the cut is `optimum`, that the spectral bound is within 1% of `expected_spectral`, and that
/// the certificate is valid. Returns the tightened bound divided by `optimum`.
fn solve_with_known_optimum(graph: &Graph, settings: Settings, optimum: f64, expected_spectral: f64) -> f64 {
    let solution = solve(graph, &Settings { keep_certificate: true, ..settings }).unwrap();
    let spectral = solution.spectral_bound.unwrap();
    let tightened = solution.tightened_bound.unwrap();
    assert!((solution.cut / optimum - 1.0).abs() < 1e-12, "cut {}, expected {optimum}", solution.cut);
    assert!(
        (0.99 * expected_spectral..=expected_spectral).contains(&spectral),
        "spectral bound {spectral}, expected {expected_spectral}"
    );
    assert!((spectral..=optimum).contains(&tightened), "tightened bound {tightened}, optimum {optimum}");
    assert_eq!(verify(graph, &solution.certificate.unwrap()).unwrap(), tightened);
    tightened / optimum
}

/// Solves, verifies the certificate, and returns the tightened bound divided by the cut.
fn compute_verified_ratio(graph: &Graph, settings: Settings) -> f64 {
    let solution = solve(graph, &Settings { keep_certificate: true, ..settings }).unwrap();
    let bound = verify(graph, solution.certificate.as_ref().unwrap()).unwrap();
    assert!(solution.spectral_bound <= Some(bound));
    assert_eq!(solution.tightened_bound, Some(bound));
    assert!(bound <= solution.cut);
    bound / solution.cut
}

/// Asserts that `solution` has `k` non-empty clusters, and that spectral bound ≤ tightened bound ≤ cut.
fn assert_valid(solution: &Solution, k: usize) {
    assert_eq!(solution.clusters.iter().filter(|cluster| cluster.vertices > 0).count(), k);
    assert!(solution.spectral_bound <= solution.tightened_bound);
    assert!(solution.tightened_bound <= Some(solution.cut));
}

/// The settings for balanced k-way partitioning with an imbalance of 3%.
fn create_kway_settings(k: usize) -> Settings {
    let limits = create_balance_limits(0.03);
    Settings { objective: Objective::EdgeCut, limits, keep_certificate: true, ..Settings::new(k) }
}

#[test]
fn bounds_on_cycle_match_known_spectrum() {
    for (n, k) in [(12, 3), (120, 5), (600, 4)] {
        let spectral = (1..k).map(|i: usize| 2.0 - 2.0 * (TAU * i.div_ceil(2) as f64 / n as f64).cos()).sum();
        let optimum = (2 * k * k) as f64 / n as f64;
        let settings = Settings { objective: Objective::Ratio, ..Settings::new(k) };
        assert!(solve_with_known_optimum(&gallery::cycle(n), settings, optimum, spectral) > 0.4);
    }
}

#[test]
fn spectral_bound_on_hypercube_is_tight() {
    for dimension in [4, 9] {
        let optimum = 2.0 / dimension as f64;
        assert!(solve_with_known_optimum(&gallery::hypercube(dimension), Settings::new(2), optimum, optimum) > 0.998);
    }
}

#[test]
fn tightened_bound_on_ring_of_cliques_is_tight() {
    for (count, size) in [(6, 5), (8, 40)] {
        let solution = solve(&gallery::ring_of_cliques(count, size, 0.1), &Settings::new(count)).unwrap();
        let optimum = count as f64 * 0.2 / ((size * (size - 1)) as f64 + 0.2);
        assert!((solution.cut / optimum - 1.0).abs() < 1e-12);
        assert!((0.99 * optimum..=optimum).contains(&solution.tightened_bound.unwrap()));
    }
}

#[test]
fn bounds_scale_with_edge_weights() {
    let graph = gallery::grid(&[25, 12]);
    for scale in [1e-90, 1.0, 1e90] {
        let scaled = Graph::from_edges(300, graph.edges().map(|(u, v, weight)| (u, v, weight * scale))).unwrap();
        let optimum = 12.0 * scale * (1.0 / 144.0 + 1.0 / 156.0);
        let spectral = scale * (2.0 - 2.0 * (TAU / 50.0).cos());
        let settings = Settings { objective: Objective::Ratio, ..Settings::new(2) };
        assert!(solve_with_known_optimum(&scaled, settings, optimum, spectral) > 0.8);
    }
}

#[test]
fn bound_with_size_limits_exceeds_unconstrained_cut() {
    let graph = gallery::power_law(400, 1, 3);
    let settings = Settings { objective: Objective::Ratio, ..Settings::new(6) };
    let unconstrained = solve(&graph, &settings).unwrap();
    let limited = solve(&graph, &Settings { limits: create_balance_limits(0.03), ..settings }).unwrap();
    assert!(limited.tightened_bound.unwrap() > unconstrained.cut);
    assert!(limited.tightened_bound.unwrap() <= limited.cut);
}

#[test]
fn results_are_independent_of_thread_count() {
    let (graph, _) = gallery::planted(3000, 5, 6, 0.3, 1);
    for method in [Method::Auto, Method::Subspace, Method::Tv] {
        let bound = if method == Method::Auto { Bound::Tight } else { Bound::Spectral };
        let solve_on_threads = |thread_count: usize| {
            let settings = Settings { threads: Some(thread_count), method, bound, gap: 0.15, ..Settings::new(5) };
            let solution = solve(&graph, &settings).unwrap();
            (solution.labels, solution.spectral_bound, solution.tightened_bound)
        };
        let expected = solve_on_threads(1);
        for thread_count in [1, 2, 3] {
            assert!(solve_on_threads(thread_count) == expected, "{method} on {thread_count} threads");
        }
    }
}

#[test]
fn ascent_stops_at_requested_gap() {
    let solution = solve(&gallery::grid(&[40, 30]), &Settings { gap: 0.5, ..Settings::new(4) }).unwrap();
    assert_eq!(solution.status, Status::Gap);
    assert!((0.2..=0.5).contains(&solution.gap().unwrap()));
}

#[test]
fn zero_time_limit_gives_valid_solution() {
    let settings = Settings { time_limit: Some(Duration::ZERO), ..Settings::new(4) };
    let solution = solve(&gallery::grid(&[40, 30]), &settings).unwrap();
    assert_eq!(solution.status, Status::TimeLimit);
    assert_valid(&solution, 4);
}

/// Cancels the run after 40 steps of the dual ascent.
#[derive(Default)]
struct CancellingObserver {
    /// The number of progress reports of the dual ascent.
    step_count: AtomicUsize,
    /// The last labels that were reported before the first step.
    labels_before_ascent: Mutex<Vec<i32>>,
}

impl Observer for CancellingObserver {
    fn progress(&self, stage: Stage, _: f64) {
        if stage == Stage::TightenedBound {
            self.step_count.fetch_add(1, Ordering::Relaxed);
        }
    }

    fn partition(&self, labels: &[i32], _: f64) {
        if self.step_count.load(Ordering::Relaxed) == 0 {
            *self.labels_before_ascent.lock().unwrap() = labels.to_vec();
        }
    }

    fn cancelled(&self) -> bool {
        self.step_count.load(Ordering::Relaxed) > 40
    }
}

#[test]
fn cancelled_ascent_still_proves_its_bound() {
    let observer = CancellingObserver::default();
    let solution = solve_observed(&gallery::grid(&[20, 15]), &Settings::new(4), &observer).unwrap();
    assert_valid(&solution, 4);
    assert_eq!(solution.status, Status::Interrupted);
    assert_eq!(solution.labels, observer.labels_before_ascent.into_inner().unwrap());
    assert!(solution.tightened_bound.unwrap() > 2.0 * solution.spectral_bound.unwrap());
}

#[test]
fn memory_limit_weakens_bounds_with_note() {
    let graph = gallery::grid(&[40, 30]);
    for (memory, expected) in [(7_000_000, "fewer anchors"), (3_000_000, "not tightened"), (1_000_000, "bounds are 0")]
    {
        let solution = solve(&graph, &Settings { memory, ..Settings::new(4) }).unwrap();
        assert_valid(&solution, 4);
        assert!(contains_note(&solution, expected), "{:?}", solution.notes);
    }
}

#[test]
fn score_of_poor_partition_has_large_gap_and_tight_bound() {
    let graph = gallery::ring_of_cliques(4, 8, 0.5);
    let labels: Vec<i32> = (0..32).map(|vertex| 10 + vertex % 4).collect();
    let scored = score(&graph, &labels, &Settings::new(4)).unwrap();
    let best_cut = solve(&graph, &Settings::new(4)).unwrap().cut;
    assert_eq!(scored.labels, labels);
    assert!(scored.gap().unwrap() > 0.9);
    assert!((0.99 * best_cut..=best_cut).contains(&scored.tightened_bound.unwrap()));
}

#[test]
fn score_of_infeasible_partition_has_no_gap() {
    let labels: Vec<i32> = (0..32).map(|vertex| i32::from(vertex < 8)).collect();
    let settings = Settings { limits: create_balance_limits(0.0), ..Settings::new(2) };
    let scored = score(&gallery::ring_of_cliques(4, 8, 0.5), &labels, &settings).unwrap();
    assert_eq!(scored.status, Status::Infeasible);
    assert_eq!(scored.gap(), None);
}

#[test]
fn kway_bound_with_integer_weights_rounds_up_to_optimum() {
    let solution = solve(&gallery::ring_of_cliques(6, 40, 1.0), &create_kway_settings(3)).unwrap();
    assert_eq!(solution.cut, 3.0);
    assert_eq!(solution.tightened_bound, Some(3.0));
    assert_eq!(solution.status, Status::Optimal);
}

#[test]
fn kway_bound_is_strong_if_limits_allow_empty_part() {
    assert!(compute_verified_ratio(&gallery::grid(&[36, 36]), create_kway_settings(36)) > 0.7);
}

#[test]
fn kway_bound_is_strong_with_zero_size_vertices() {
    let mut graph = gallery::grid(&[24, 12]);
    graph.set_sizes((0..288).map(|v| f64::from(v % 3)).collect()).unwrap();
    assert!(compute_verified_ratio(&graph, create_kway_settings(4)) > 0.7);
}

#[test]
fn cheeger_bounds_for_unbalanced_cut_are_tight() {
    let hypercube = gallery::hypercube(8);
    let path_edges = [(0, 256, 1.0), (256, 257, 1.0), (257, 258, 1.0)];
    let graph = Graph::from_edges(259, hypercube.edges().chain(path_edges)).unwrap();
    assert_eq!(compute_verified_ratio(&graph, Settings { objective: Objective::Cheeger, ..Settings::new(2) }), 1.0);
    assert!(compute_verified_ratio(&graph, Settings { objective: Objective::Ncheeger, ..Settings::new(2) }) > 0.9);
}

#[test]
fn modularity_bound_is_strong_with_many_components() {
    let (planted, _) = gallery::planted(400, 8, 10, 0.1, 1);
    let isolated_edges = (0..100).map(|index| (400 + 2 * index, 401 + 2 * index, 1.0));
    let graph = Graph::from_edges(600, planted.edges().chain(isolated_edges)).unwrap();
    assert!(compute_verified_ratio(&graph, Settings { objective: Objective::Modularity, ..Settings::new(0) }) > 0.85);
}

/// Records the progress of the dual ascent until its first estimate of the gap, which comes from the finest level.
#[derive(Default)]
struct CoarseProgressObserver {
    /// The completed fraction in each progress report.
    fractions: Mutex<Vec<f64>>,
    /// Whether a gap was reported.
    has_gap: AtomicBool,
}

impl Observer for CoarseProgressObserver {
    fn progress(&self, stage: Stage, fraction: f64) {
        if stage == Stage::TightenedBound && !self.has_gap.load(Ordering::Relaxed) {
            self.fractions.lock().unwrap().push(fraction);
        }
    }

    fn gap(&self, _: f64) {
        self.has_gap.store(true, Ordering::Relaxed);
    }
}

#[test]
fn ascent_reports_progress_on_coarse_levels() {
    let observer = CoarseProgressObserver::default();
    let settings = Settings { effort: Effort::Fast, ..Settings::new(4) };
    let solution = solve_observed(&gallery::grid(&[70, 60]), &settings, &observer).unwrap();
    assert!(observer.has_gap.into_inner());
    let fractions = observer.fractions.into_inner().unwrap();
    assert!(fractions.len() > 10, "{fractions:?}");
    assert!((0.02..1.0).contains(fractions.last().unwrap()), "{fractions:?}");
    assert!(solution.gap().unwrap() < 0.5);
}
