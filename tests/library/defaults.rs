//! The automatic decisions of a run: the neighbor graph of points, size limits, k, and the resolution of modularity.

use rand::{RngExt, SeedableRng};
use rand_distr::StandardNormal;
use tightcut::graph::gallery;
use tightcut::io::{Content, Input};
use tightcut::points::{GraphSettings, Kernel, Points, Width};
use tightcut::{
    Agreement, Building, Dataset, Error, Graph, Objective, Observer, Settings, Severity, Solution, Stage, compare,
    score, score_observed, solve, solve_observed, sweep, verify,
};

use crate::constraints::count_cluster_components;
use crate::create_settings_without_bounds;
use crate::resources::contains_note;

/// An isotropic Gaussian cluster in the plane.
struct Blob {
    point_count: usize,
    center: [f64; 2],
    standard_deviation: f64,
}

impl Blob {
    fn new(point_count: usize, center: [f64; 2], standard_deviation: f64) -> Self {
        Self { point_count, center, standard_deviation }
    }
}

/// Returns the points of all `blobs`, and the index of each point's blob.
fn sample_blobs(blobs: &[Blob]) -> (Vec<[f64; 2]>, Vec<i32>) {
    let mut rng = rand_xoshiro::Xoshiro256PlusPlus::seed_from_u64(1);
    let mut points = Vec::new();
    let mut true_labels = Vec::new();
    for (label, blob) in (0..).zip(blobs) {
        for _ in 0..blob.point_count {
            points.push(blob.center.map(|x| x + blob.standard_deviation * rng.sample::<f64, _>(StandardNormal)));
            true_labels.push(label);
        }
    }
    (points, true_labels)
}

/// Returns four distant blobs that form two pairs of nearer blobs, and the index of each point's pair.
fn sample_blob_pairs() -> (Vec<[f64; 2]>, Vec<i32>) {
    let (points, blob_labels) = sample_blobs(&[0.0, 300.0, 30.0, 330.0].map(|x| Blob::new(60, [x, 0.0], 1.0)));
    (points, blob_labels.iter().map(|label| label % 2).collect())
}

fn create_dataset(points: &[[f64; 2]], settings: &GraphSettings) -> tightcut::Result<Dataset> {
    Dataset::from_points(Points::new(points.concat(), 2).unwrap(), settings)
}

/// The neighbor graph of one blob, with the given kernel and bandwidth.
fn build_blob_graph(kernel: Kernel, width: Width) -> tightcut::Result<Graph> {
    let (points, _) = sample_blobs(&[Blob::new(80, [0.0, 0.0], 1.0)]);
    Ok(create_dataset(&points, &GraphSettings { kernel, width, ..Default::default() })?.graph)
}

fn cluster_points(points: &[[f64; 2]], k: usize) -> Solution {
    create_dataset(points, &GraphSettings::default()).unwrap().solve(&create_settings_without_bounds(k), &()).unwrap()
}

/// The adjusted Rand index on the vertices that have a true label, which come first.
fn compute_ari(labels: &[i32], true_labels: &[i32]) -> f64 {
    Agreement::between(&labels[..true_labels.len()], true_labels).unwrap().ari
}

/// Two planted clusters of 200 vertices, and twelve whiskers: cliques of five vertices, each attached by one edge.
/// Returns the graph and the true labels of the first 400 vertices.
fn create_whisker_graph() -> (Graph, Vec<i32>) {
    let (core, true_labels) = gallery::planted(400, 2, 12, 0.1, 1);
    let mut edges: Vec<_> = core.edges().collect();
    for first in (400..460).step_by(5) {
        edges.extend((first..first + 5).flat_map(|u| (first..u).map(move |v| (u, v, 1.0))));
        edges.push((first, first * 7 % 400, 1.0));
    }
    (Graph::from_edges(460, edges).unwrap(), true_labels)
}

/// Bisects with the explicit objective NCut, which never adds size limits.
fn solve_unconstrained(graph: &Graph) -> Solution {
    solve(graph, &Settings { objective: Objective::Ncut, ..create_settings_without_bounds(2) }).unwrap()
}

/// Bisects with the automatic objective and the default bounds.
fn solve_with_auto_limits(graph: &Graph) -> Solution {
    solve(graph, &Settings { keep_certificate: true, ..Settings::new(2) }).unwrap()
}

fn solve_modularity(graph: &Graph, k: usize, resolution: Option<f64>) -> Solution {
    solve(graph, &Settings { objective: Objective::Modularity, resolution, ..Settings::new(k) }).unwrap()
}

#[test]
fn near_duplicates_and_outliers_form_no_cluster() {
    let (points, true_labels) = sample_blobs(&[
        Blob::new(300, [0.0, 0.0], 1.0),
        Blob::new(300, [5.0, 0.0], 1.0),
        Blob::new(14, [0.5, 0.5], 1e-4),
        Blob::new(4, [40.0, 40.0], 9.0),
    ]);
    assert!(compute_ari(&cluster_points(&points, 2).labels, &true_labels[..600]) > 0.9);
}

#[test]
fn components_of_points_are_grouped_by_distance() {
    let (points, pair_labels) = sample_blob_pairs();
    assert_eq!(compute_ari(&cluster_points(&points, 2).labels, &pair_labels), 1.0);
}

#[test]
fn components_of_distance_matrix_are_grouped_by_distance() {
    let (points, pair_labels) = sample_blob_pairs();
    let distances = points.iter().flat_map(|a| points.iter().map(|b| (a[0] - b[0]).hypot(a[1] - b[1]))).collect();
    let input = Input::new("distances", Content::Distances(Points::new(distances, points.len()).unwrap()));
    let graph = Dataset::build(vec![input], &Building::new(&GraphSettings::default())).unwrap().graph;
    assert_eq!(graph.component_count(), 1);
    assert_eq!(compute_ari(&solve(&graph, &create_settings_without_bounds(2)).unwrap().labels, &pair_labels), 1.0);
}

#[test]
fn many_components_are_joined_by_spanning_tree() {
    let create_blob = |index: i32| Blob::new(13, [f64::from(index % 40) * 100.0, f64::from(index / 40) * 100.0], 1.0);
    let (points, _) = sample_blobs(&(0..1100).map(create_blob).collect::<Vec<_>>());
    let graph = create_dataset(&points, &GraphSettings::default()).unwrap().graph;
    assert_eq!(graph.component_count(), 1);
    // Each blob is a clique with 78 edges.
    assert_eq!(graph.edge_count(), 1100 * 78 + 1099);
}

#[test]
fn auto_kernel_is_gaussian_only_with_explicit_width() {
    let gaussian = build_blob_graph(Kernel::Gaussian, Width::Auto).unwrap();
    assert_eq!(build_blob_graph(Kernel::Auto, Width::Local).unwrap(), gaussian);
    assert_ne!(build_blob_graph(Kernel::Auto, Width::Auto).unwrap(), gaussian);
}

#[test]
fn width_with_heavy_tail_kernel_is_rejected() {
    let error = build_blob_graph(Kernel::HeavyTail, Width::Fixed(1.0)).unwrap_err();
    assert!(error.to_string().contains("belong to the Gaussian"), "{error}");
}

#[test]
fn auto_objective_adds_size_limits_for_whiskers() {
    let (graph, true_labels) = create_whisker_graph();
    let limited = solve_with_auto_limits(&graph);
    assert!(compute_ari(&limited.labels, &true_labels) > 0.95);
    assert_eq!(limited.unlimited_cut, Some(solve_unconstrained(&graph).cut));
    assert!(contains_note(&limited, "limits were added"));
}

#[test]
fn explicit_objective_adds_no_size_limits() {
    let (graph, true_labels) = create_whisker_graph();
    let unconstrained = solve_unconstrained(&graph);
    assert!(compute_ari(&unconstrained.labels, &true_labels) < 0.01);
    assert_eq!(unconstrained.unlimited_cut, None);
    assert_eq!(unconstrained.size_limits, None);
}

#[test]
fn certificate_includes_added_size_limits() {
    let (graph, _) = create_whisker_graph();
    let limited = solve_with_auto_limits(&graph);
    let certificate = limited.certificate.as_ref().unwrap();
    assert_eq!(certificate.size_limits(), limited.size_limits);
    assert_eq!(certificate.objective, Objective::Ncut);
    assert!((solve_unconstrained(&graph).cut..=limited.cut).contains(&verify(&graph, certificate).unwrap()));
}

#[test]
fn score_adds_no_size_limits() {
    let (graph, _) = create_whisker_graph();
    let labels = solve_unconstrained(&graph).labels;
    assert_eq!(score(&graph, &labels, &create_settings_without_bounds(2)).unwrap().size_limits, None);
}

#[test]
fn size_limits_are_not_added_if_they_worsen_initial_partition() {
    let (graph, _) = create_whisker_graph();
    let initial = solve_unconstrained(&graph);
    let solution =
        solve(&graph, &Settings { init: vec![initial.labels], ..create_settings_without_bounds(2) }).unwrap();
    assert!(solution.cut <= initial.cut);
}

#[test]
fn size_limits_are_added_if_initial_partition_satisfies_them() {
    let (graph, _) = create_whisker_graph();
    let initial = solve_with_auto_limits(&graph);
    let solution =
        solve(&graph, &Settings { init: vec![initial.labels], ..create_settings_without_bounds(2) }).unwrap();
    assert_eq!(solution.size_limits, initial.size_limits);
}

#[test]
fn compare_adds_same_size_limits_as_solve() {
    let (graph, _) = create_whisker_graph();
    let expected = solve_with_auto_limits(&graph);
    let best = compare(&graph, &create_settings_without_bounds(2), &[], 1, &()).unwrap().best;
    assert_eq!(best.size_limits, expected.size_limits);
    assert_eq!(best.unlimited_cut, expected.unlimited_cut);
}

#[test]
fn well_separated_small_cluster_gets_no_size_limits() {
    let (points, true_labels) = sample_blobs(&[Blob::new(1000, [0.0, 0.0], 1.0), Blob::new(25, [9.0, 0.0], 0.5)]);
    let solution = cluster_points(&points, 2);
    assert_eq!(compute_ari(&solution.labels, &true_labels), 1.0);
    assert_eq!(solution.size_limits, None);
}

#[test]
fn auto_k_finds_distant_blobs() {
    let centers = [[0.0, 0.0], [30.0, 0.0], [0.0, 90.0]];
    let (points, true_labels) = sample_blobs(&centers.map(|center| Blob::new(100, center, 1.0)));
    let solution = cluster_points(&points, 0);
    assert_eq!(compute_ari(&solution.labels, &true_labels), 1.0);
    assert!(solution.choice.unwrap().stands_out);
}

#[test]
fn auto_k_finds_unbalanced_clusters_in_dense_graph() {
    let true_labels = [[0; 100].as_slice(), &[1; 60], &[2; 10]].concat();
    let get_weight = |u: usize, v: usize| {
        let mean_weight = if true_labels[u] == true_labels[v] { 0.8 } else { 0.3 };
        mean_weight + 0.05 * ((u * v) as f64).sin()
    };
    let edges = (0..170).flat_map(|u| (0..u).map(move |v| (u, v, get_weight(u, v))));
    let solution = solve(&Graph::from_edges(170, edges).unwrap(), &Settings::auto()).unwrap();
    assert_eq!(compute_ari(&solution.labels, &true_labels), 1.0);
    assert!(solution.choice.unwrap().stands_out);
}

#[test]
fn auto_k_on_single_blob_is_not_significant() {
    let (points, _) = sample_blobs(&[Blob::new(800, [0.0, 0.0], 1.0)]);
    assert!(!cluster_points(&points, 0).choice.unwrap().stands_out);
}

#[test]
fn auto_k_on_power_law_graph_falls_back_to_modularity() {
    let solution = solve(&gallery::power_law(1000, 4, 1), &Settings::auto()).unwrap();
    assert_eq!(solution.objective, Objective::Modularity);
    assert!(!solution.choice.unwrap().stands_out);
}

#[test]
fn auto_k_recovers_large_planted_partition() {
    let (graph, true_labels) = gallery::planted(25_000, 5, 20, 0.3, 0);
    assert!(compute_ari(&solve(&graph, &create_settings_without_bounds(0)).unwrap().labels, &true_labels) > 0.99);
}

#[test]
fn auto_k_from_initial_partition_has_informational_note() {
    let (graph, true_labels) = create_whisker_graph();
    // Each whisker joins the cluster that it is attached to. Size limits are then added, which must keep the note.
    let whisker_labels = (400..460).map(|v| true_labels[v / 5 * 5 * 7 % 400]);
    let initial_labels = true_labels.iter().copied().chain(whisker_labels).collect();
    let solution =
        solve(&graph, &Settings { init: vec![initial_labels], ..create_settings_without_bounds(0) }).unwrap();
    assert!(solution.unlimited_cut.is_some());
    assert!(solution.notes[0].contains("k is 2"), "{:?}", solution.notes);
    assert_eq!(solution.notes[0].severity(), Severity::Info);
}

/// Fails the test if any stage starts.
struct NoWorkObserver;

impl Observer for NoWorkObserver {
    fn progress(&self, stage: Stage, _: f64) {
        panic!("the stage {stage} started");
    }
}

#[test]
fn invalid_gap_is_rejected_before_any_stage() {
    let graph = gallery::cycle(12);
    let create_settings = |k: usize| Settings { gap: 1.5, ..Settings::new(k) };
    let errors = [
        solve_observed(&graph, &create_settings(0), &NoWorkObserver).unwrap_err(),
        score_observed(&graph, &[0; 12], &create_settings(1), &NoWorkObserver).unwrap_err(),
        sweep(&graph, 2..=4, &create_settings(0), &NoWorkObserver).unwrap_err(),
        compare(&graph, &create_settings(2), &[], 1, &NoWorkObserver).unwrap_err(),
    ];
    for error in errors {
        assert!(matches!(&error, Error::Invalid(message) if message.contains("1.5")), "{error}");
    }
}

#[test]
fn sweep_suggests_same_partition_as_auto_k() {
    let graph = gallery::ring_of_cliques(6, 8, 0.2);
    let result = sweep(&graph, 2..=9, &Settings::auto(), &()).unwrap();
    assert_eq!(result.solutions[result.suggested].labels, solve(&graph, &Settings::auto()).unwrap().labels);
}

#[test]
fn sweep_proves_bounds_only_for_suggested_k() {
    let result = sweep(&gallery::ring_of_cliques(6, 8, 0.2), 2..=9, &Settings::auto(), &()).unwrap();
    let bounded_solutions = result.solutions.iter().filter(|solution| solution.bound().is_some());
    assert!(bounded_solutions.map(|solution| solution.clusters.len()).eq([6]));
}

#[test]
fn communities_are_independent_of_thread_count() {
    let graph = gallery::power_law(600, 2, 3);
    for k in [0, 5] {
        let solve_on_threads = |thread_count: usize| {
            let settings =
                Settings { objective: Objective::Modularity, threads: Some(thread_count), ..Settings::new(k) };
            solve(&graph, &settings).unwrap().labels
        };
        assert_eq!(solve_on_threads(1), solve_on_threads(3));
    }
}

#[test]
fn communities_are_connected() {
    let graph = gallery::power_law(600, 2, 3);
    for k in [0, 5] {
        let solution =
            solve(&graph, &Settings { objective: Objective::Modularity, ..create_settings_without_bounds(k) }).unwrap();
        assert_eq!(count_cluster_components(&graph, &solution.labels), solution.clusters.len());
    }
}

#[test]
fn default_resolution_is_1_only_if_k_is_free() {
    let graph = gallery::power_law(600, 2, 3);
    for k in [0, 5] {
        let solution =
            solve(&graph, &Settings { objective: Objective::Modularity, ..create_settings_without_bounds(k) }).unwrap();
        assert_eq!(solution.resolution == Some(1.0), k == 0);
    }
}

#[test]
fn modularity_with_given_k_selects_resolution_that_gives_k() {
    let graph = gallery::ring_of_cliques(40, 4, 1.0);
    // At resolution 1, the resolution limit of modularity merges adjacent cliques.
    assert!(solve_modularity(&graph, 0, None).clusters.len() < 30);
    let solution = solve_modularity(&graph, 40, None);
    assert!(solution.clusters.iter().all(|cluster| cluster.vertices == 4));
    assert_eq!(solve_modularity(&graph, 0, solution.resolution).labels, solution.labels);
}

#[test]
fn resolution_without_modularity_is_rejected() {
    let settings = Settings { resolution: Some(2.0), ..Settings::new(2) };
    let error = solve(&gallery::ring_of_cliques(40, 4, 1.0), &settings).unwrap_err();
    assert!(error.to_string().contains("belongs to"), "{error}");
}

#[test]
fn low_resolution_does_not_merge_sparse_planted_clusters() {
    let (graph, true_labels) = gallery::planted(4000, 10, 10, 0.3, 0);
    let settings =
        Settings { objective: Objective::Modularity, resolution: Some(0.5), ..create_settings_without_bounds(0) };
    assert!(compute_ari(&solve(&graph, &settings).unwrap().labels, &true_labels) > 0.9);
}
