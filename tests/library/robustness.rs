//! Default results on data with tiny components, outliers, identical rows and unbalanced classes.

use rand::{RngExt, SeedableRng};
use rand_distr::StandardNormal;
use tightcut::graph::gallery;
use tightcut::points::Points;
use tightcut::{Agreement, Dataset, Graph, Objective, Settings, Solution, compare, solve, sweep, verify};

use crate::constraints::count_cluster_components;
use crate::create_settings_without_bounds;
use crate::resources::contains_note;

/// Four planted clusters of 100 vertices, followed by `pair_count` components of one edge.
fn create_graph_with_pairs(pair_count: usize) -> (Graph, Vec<i32>) {
    let (core, true_labels) = gallery::planted(400, 4, 20, 0.1, 1);
    let pairs = (0..pair_count).map(|pair| (400 + 2 * pair, 401 + 2 * pair, 1.0));
    (Graph::from_edges(400 + 2 * pair_count, core.edges().chain(pairs)).unwrap(), true_labels)
}

/// A class of points around the point whose coordinate `axis` is `offset`, and whose other coordinates are 0.
struct Class {
    point_count: usize,
    axis: usize,
    offset: f64,
    standard_deviation: f64,
}

impl Class {
    fn new(point_count: usize, axis: usize, offset: f64) -> Self {
        Self { point_count, axis, offset, standard_deviation: 1.0 }
    }
}

fn sample_classes(classes: &[Class], dimension: usize) -> (Vec<f64>, Vec<i32>) {
    let mut rng = rand_xoshiro::Xoshiro256PlusPlus::seed_from_u64(3);
    let mut coordinates = Vec::new();
    let mut true_labels = Vec::new();
    for (label, class) in (0..).zip(classes) {
        for axis in (0..class.point_count).flat_map(|_| 0..dimension) {
            let center = if axis == class.axis { class.offset } else { 0.0 };
            coordinates.push(center + class.standard_deviation * rng.sample::<f64, _>(StandardNormal));
        }
        true_labels.extend(std::iter::repeat_n(label, class.point_count));
    }
    (coordinates, true_labels)
}

fn create_dataset(coordinates: Vec<f64>, dimension: usize) -> Dataset {
    Dataset::from_points(Points::new(coordinates, dimension).unwrap(), &Default::default()).unwrap()
}

/// 300 identical points and a distant class of 200.
fn create_dataset_with_copies() -> (Dataset, Vec<i32>) {
    let copies = Class { standard_deviation: 0.0, ..Class::new(300, 0, 0.0) };
    let (coordinates, true_labels) = sample_classes(&[copies, Class::new(200, 0, 30.0)], 2);
    (create_dataset(coordinates, 2), true_labels)
}

fn cluster_classes(classes: &[Class], dimension: usize, k: usize) -> (Solution, Vec<i32>) {
    let (coordinates, true_labels) = sample_classes(classes, dimension);
    (create_dataset(coordinates, dimension).solve(&create_settings_without_bounds(k), &()).unwrap(), true_labels)
}

/// The adjusted Rand index on the vertices that have a true label, which come first.
fn compute_ari(labels: &[i32], true_labels: &[i32]) -> f64 {
    Agreement::between(&labels[..true_labels.len()], true_labels).unwrap().ari
}

#[test]
fn tiny_components_join_clusters() {
    for pair_count in [1, 3, 200] {
        let (graph, true_labels) = create_graph_with_pairs(pair_count);
        let solution = solve(&graph, &create_settings_without_bounds(4)).unwrap();
        assert_eq!(compute_ari(&solution.labels, &true_labels), 1.0, "{pair_count} pairs");
        assert_eq!(solution.outlier_count, 2 * pair_count);
        assert!(contains_note(&solution, "tiny components"));
    }
}

#[test]
fn certificate_states_the_limit_that_excludes_tiny_components() {
    let (graph, _) = create_graph_with_pairs(3);
    let solution = solve(&graph, &Settings { keep_certificate: true, ..Settings::new(4) }).unwrap();
    let certificate = solution.certificate.as_ref().unwrap();
    assert_eq!(solution.unlimited_cut, Some(0.0));
    assert!(solution.size_limits.is_some());
    assert_eq!(certificate.size_limits(), solution.size_limits);
    assert!((f64::MIN_POSITIVE..=solution.cut).contains(&verify(&graph, certificate).unwrap()));
}

#[test]
fn explicit_objective_keeps_tiny_components_as_clusters() {
    let (graph, _) = create_graph_with_pairs(3);
    let solution =
        solve(&graph, &Settings { objective: Objective::Ncut, ..create_settings_without_bounds(4) }).unwrap();
    assert_eq!(solution.cut, 0.0);
    assert_eq!(solution.outlier_count, 0);
}

#[test]
fn compare_with_tiny_components_uses_the_limits_of_solve() {
    let (graph, _) = create_graph_with_pairs(3);
    let settings = create_settings_without_bounds(4);
    let best = compare(&graph, &settings, &[], 1, &()).unwrap().best;
    assert_eq!(best.size_limits, solve(&graph, &settings).unwrap().size_limits);
}

#[test]
fn auto_k_gives_each_tiny_component_its_own_cluster() {
    let (graph, true_labels) = create_graph_with_pairs(2);
    let solution = solve(&graph, &create_settings_without_bounds(0)).unwrap();
    assert_eq!(compute_ari(&solution.labels, &true_labels), 1.0);
    assert_eq!(solution.clusters.len(), 6);
    assert!(contains_note(&solution, "2 of the 6 clusters are tiny components"));
}

#[test]
fn sweep_with_tiny_components_suggests_the_k_of_the_core() {
    let (graph, true_labels) = create_graph_with_pairs(10);
    let result = sweep(&graph, 2..=6, &create_settings_without_bounds(0), &()).unwrap();
    assert_eq!(compute_ari(&result.solutions[result.suggested].labels, &true_labels), 1.0);
}

#[test]
fn distant_pair_of_points_joins_a_cluster_beside_a_small_class() {
    let classes = [Class::new(600, 0, 0.0), Class::new(40, 0, 7.0), Class::new(2, 1, 300.0)];
    let (solution, true_labels) = cluster_classes(&classes, 3, 2);
    assert!(compute_ari(&solution.labels, &true_labels[..640]) > 0.95);
}

#[test]
fn separated_unbalanced_classes_get_no_size_limits() {
    let classes = [Class::new(1000, 0, 6.0), Class::new(100, 1, 6.0), Class::new(10, 2, 6.0)];
    let (solution, true_labels) = cluster_classes(&classes, 20, 3);
    assert!(compute_ari(&solution.labels, &true_labels) > 0.95);
    assert_eq!(solution.size_limits, None);
}

#[test]
fn size_limits_on_an_image_give_connected_segments() {
    let mut rng = rand_xoshiro::Xoshiro256PlusPlus::seed_from_u64(0);
    let grid = gallery::grid(&[20, 20]);
    let intensities: Vec<f64> = (0..400).map(|_| rng.random_range(0.0..8.0)).collect();
    let edges = grid.edges().map(|(u, v, _)| (u, v, (-(intensities[u] - intensities[v]).powi(2)).exp()));
    let graph = Graph::from_edges(400, edges).unwrap();
    let solution = solve(&graph, &create_settings_without_bounds(6)).unwrap();
    assert!(solution.size_limits.is_some());
    assert_eq!(count_cluster_components(&graph, &solution.labels), 6);
}

#[test]
fn identical_points_can_form_a_cluster() {
    let (dataset, true_labels) = create_dataset_with_copies();
    assert_eq!(dataset.solve(&create_settings_without_bounds(2), &()).unwrap().labels, true_labels);
}

#[test]
fn repeating_every_point_changes_no_cut() {
    let (coordinates, _) = sample_classes(&[Class::new(60, 0, 0.0), Class::new(60, 0, 4.0)], 2);
    let compute_cut =
        |coordinates| create_dataset(coordinates, 2).solve(&create_settings_without_bounds(2), &()).unwrap().cut;
    assert_eq!(compute_cut(coordinates.repeat(30)), compute_cut(coordinates));
}

#[test]
fn certificate_for_identical_points_verifies_on_the_saved_graph() {
    let (dataset, _) = create_dataset_with_copies();
    let solution = dataset.solve(&Settings { keep_certificate: true, ..Settings::new(3) }, &()).unwrap();
    let certificate = solution.certificate.as_ref().unwrap();
    let entries: Vec<_> = dataset.graph.edges_and_self_loops().collect();
    // The last entry is the only self-loop, which the METIS format omits.
    for saved_entries in [&entries[..], &entries[..entries.len() - 1]] {
        let mut saved_graph = Graph::from_edges(201, saved_entries.iter().copied()).unwrap();
        saved_graph.set_sizes(dataset.graph.sizes().unwrap().to_vec()).unwrap();
        assert_eq!(verify(&saved_graph, certificate).ok(), solution.tightened_bound);
    }
}

#[test]
fn certificate_without_the_self_loops_of_identical_points_still_verifies() {
    let (dataset, _) = create_dataset_with_copies();
    let settings = Settings { objective: Objective::Ncut, keep_certificate: true, ..Settings::new(3) };
    let solution = solve(&dataset.graph.without_self_loops(), &settings).unwrap();
    let certificate = solution.certificate.as_ref().unwrap();
    assert_eq!(verify(&dataset.graph, certificate).ok(), solution.tightened_bound);
    assert!(certificate.ignores_self_loops_of(&dataset.graph));
}

#[test]
fn modularity_certificate_for_identical_points_is_rejected_without_their_self_loops() {
    let (dataset, _) = create_dataset_with_copies();
    let settings = Settings { objective: Objective::Modularity, keep_certificate: true, ..Settings::auto() };
    let certificate = dataset.solve(&settings, &()).unwrap().certificate.unwrap();
    assert!(verify(&dataset.graph, &certificate).is_ok());
    assert!(verify(&dataset.graph.without_self_loops(), &certificate).is_err());
}

#[test]
fn minmax_counts_identical_points_as_internal_weight() {
    let (dataset, true_labels) = create_dataset_with_copies();
    let settings = Settings { objective: Objective::Minmax, ..create_settings_without_bounds(2) };
    let solution = dataset.solve(&settings, &()).unwrap();
    assert_eq!(solution.labels, true_labels);
    assert!(solution.cut < 1e-3, "{}", solution.cut);
}

#[test]
fn auto_k_with_tiny_components_keeps_moderately_separated_clusters_whole() {
    let (core, true_labels) = gallery::planted(180, 3, 20, 0.25, 0);
    let pairs = [180, 182, 184].map(|u| (u, u + 1, 1.0));
    let graph = Graph::from_edges(186, core.edges().chain(pairs)).unwrap();
    let solution = solve(&graph, &create_settings_without_bounds(0)).unwrap();
    assert!(compute_ari(&solution.labels, &true_labels) > 0.95);
}

#[test]
fn sweep_with_explicit_objective_counts_tiny_components_in_the_range() {
    let (graph, _) = create_graph_with_pairs(3);
    let settings = Settings { objective: Objective::Ncut, ..create_settings_without_bounds(0) };
    let result = sweep(&graph, 6..=9, &settings, &()).unwrap();
    assert_eq!(result.solutions[result.suggested].clusters.len(), 7);
}

#[test]
fn auto_k_finds_many_small_communities() {
    let (graph, true_labels) = gallery::planted(2000, 80, 12, 0.3, 0);
    let solution = solve(&graph, &create_settings_without_bounds(0)).unwrap();
    assert!(compute_ari(&solution.labels, &true_labels) > 0.95, "k = {}", solution.clusters.len());
}

#[test]
fn auto_k_continues_past_an_outlying_group() {
    let classes = [Class::new(300, 0, 4.0), Class::new(300, 1, 4.0), Class::new(300, 2, 4.0), Class::new(20, 3, 60.0)];
    let (solution, true_labels) = cluster_classes(&classes, 8, 0);
    assert!(compute_ari(&solution.labels, &true_labels) > 0.9, "k = {}", solution.clusters.len());
}

#[test]
fn auto_k_on_dense_noise_reports_no_stable_partition() {
    let (solution, _) = cluster_classes(&[Class::new(600, 0, 0.0)], 30, 0);
    assert_eq!(solution.choice.unwrap().stability, None);
}
