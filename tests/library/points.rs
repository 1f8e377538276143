//! Neighbor graphs of point sets, and fusions of several views.

use strum::VariantArray;
use tightcut::io::{Content, Ids, Input};
use tightcut::points::{Connect, GraphSettings, Kernel, Metric, Points, Width, gallery};
use tightcut::{Agreement, Building, Dataset, Fusion, Graph, Message, Result, Settings, Severity, Status};

use crate::create_settings_without_bounds;

/// Returns the dense points with the coordinates `get_coordinate(row, column)`.
fn create_points(row_count: usize, dimension: usize, get_coordinate: impl Fn(usize, usize) -> f64) -> Points {
    let values = (0..row_count * dimension).map(|index| get_coordinate(index / dimension, index % dimension));
    Points::new(values.collect(), dimension).unwrap()
}

/// Replaces each coordinate of `points` by `transform(row, column, value)`.
fn map_coordinates(points: &Points, transform: impl Fn(usize, usize, f64) -> f64) -> Points {
    create_points(points.len(), points.dimension(), |row, column| transform(row, column, points.get(row, column)))
}

fn create_input(points: Points) -> Input {
    Input::new("a view", Content::Points(points))
}

/// Builds the dataset of `inputs`, and returns the labels of its `k` clusters.
fn cluster_inputs(inputs: Vec<Input>, settings: &GraphSettings, fusion: Option<Fusion>, k: usize) -> Result<Vec<i32>> {
    let dataset = Dataset::build(inputs, &Building { fusion, k: Some(k), ..Building::new(settings) })?;
    Ok(dataset.solve(&create_settings_without_bounds(k), &())?.labels)
}

fn cluster_points(points: Points, settings: &GraphSettings, k: usize) -> Vec<i32> {
    cluster_inputs(vec![create_input(points)], settings, None, k).unwrap()
}

/// [`cluster_inputs`] with a shared-neighbor threshold of 5.
fn cluster_views(inputs: Vec<Input>, fusion: Option<Fusion>, k: usize) -> Result<Vec<i32>> {
    cluster_inputs(inputs, &GraphSettings { shared: Some(5), ..GraphSettings::default() }, fusion, k)
}

fn compute_accuracy(labels: &[i32], true_labels: &[i32]) -> f64 {
    Agreement::between(labels, true_labels).unwrap().accuracy
}

#[track_caller]
fn assert_error_contains<T: std::fmt::Debug>(result: Result<T>, expected: &str) {
    let message = result.unwrap_err().to_string();
    assert!(message.contains(expected), "{message}");
}

/// Returns the weighted edges of the graph of the points 0, 1, 3 and 7 on a line.
fn build_line_edges(settings: &GraphSettings) -> Vec<(usize, usize, f64)> {
    let points = Points::new(vec![0.0, 1.0, 3.0, 7.0], 1).unwrap();
    Dataset::from_points(points, settings).unwrap().graph.edges().collect()
}

/// Returns the endpoints of [`build_line_edges`] for 2 neighbors and the unit kernel.
fn build_line_endpoints(connect: Connect, radius: Option<f64>) -> Vec<(usize, usize)> {
    let settings = GraphSettings { connect, radius, kernel: Kernel::Unit, neighbours: 2, ..GraphSettings::default() };
    build_line_edges(&settings).into_iter().map(|(u, v, _)| (u, v)).collect()
}

/// Returns the weight of the edge between the points 0 and 1 in [`build_line_edges`].
fn compute_first_edge_weight(settings: &GraphSettings) -> f64 {
    let (_, _, weight) = build_line_edges(settings)[0];
    weight
}

#[test]
fn knn_rule_connects_points_if_either_is_a_neighbor() {
    assert_eq!(build_line_endpoints(Connect::Neighbours, None), [(0, 1), (0, 2), (1, 2), (1, 3), (2, 3)]);
}

#[test]
fn mutual_rule_connects_point_without_mutual_neighbor_to_its_nearest() {
    assert_eq!(build_line_endpoints(Connect::Mutual, None), [(0, 1), (0, 2), (1, 2), (2, 3)]);
}

#[test]
fn radius_rule_connects_point_with_empty_ball_to_its_nearest() {
    assert_eq!(build_line_endpoints(Connect::Ball, Some(2.0)), [(0, 1), (1, 2), (2, 3)]);
}

#[test]
fn full_rule_connects_all_pairs() {
    assert_eq!(build_line_endpoints(Connect::Full, None).len(), 6);
}

#[test]
fn full_rule_with_too_many_points_is_rejected() {
    let (points, _) = gallery::rings(50_000, 0.1, 0);
    let settings = GraphSettings { connect: Connect::Full, ..GraphSettings::default() };
    assert_error_contains(Dataset::from_points(points, &settings), "above the limit");
}

#[test]
fn heavy_tail_kernel_decays_beyond_the_median_bandwidth() {
    // The distances to the second nearest neighbors are 3, 2, 3 and 6, so σ is 3.
    assert_eq!(build_line_edges(&GraphSettings::default())[..3], [(0, 1, 1.0), (0, 2, 1.0), (0, 3, 9.0 / 49.0)]);
}

#[test]
fn heavy_tail_kernel_lowers_weight_of_non_mutual_edges() {
    // With one neighbor, only the first two points are mutual neighbors.
    let edges = build_line_edges(&GraphSettings { neighbours: 1, ..GraphSettings::default() });
    assert_eq!(edges, [(0, 1, 1.0), (1, 2, 1.0 / 3.0), (2, 3, 1.0 / 3.0 * (9.0 / 16.0))]);
}

#[test]
fn gaussian_kernel_without_width_uses_local_bandwidths() {
    let settings = GraphSettings { kernel: Kernel::Gaussian, ..GraphSettings::default() };
    assert_eq!(compute_first_edge_weight(&settings), (-1.0f64 / (7.0 * 6.0)).exp());
}

#[test]
fn gaussian_kernel_with_fixed_width_uses_that_bandwidth() {
    let settings = GraphSettings { width: Width::Fixed(2.0), ..GraphSettings::default() };
    assert_eq!(compute_first_edge_weight(&settings), (-1.0f64 / 8.0).exp());
}

#[test]
fn gaussian_kernel_with_tiny_width_gives_the_minimum_weight() {
    let settings = GraphSettings { width: Width::Fixed(1e-3), ..GraphSettings::default() };
    assert_eq!(compute_first_edge_weight(&settings), 1e-12);
}

#[test]
fn labels_are_invariant_under_scaling_and_translation() {
    let settings = GraphSettings::default();
    for dimension in [2, 20] {
        let (points, _) = gallery::moons(600, 0.12, dimension, 0.5, 1);
        // Integer coordinates cause many ties between distances.
        let points = map_coordinates(&points, |_, _, value| (20.0 * value).round());
        let expected = cluster_points(points.clone(), &settings, 4);
        for (scale, shift) in [(1e6, 0.0), (1e-6, 0.0), (1.0, 1e6)] {
            let transformed = map_coordinates(&points, |_, _, value| scale * value + shift);
            assert_eq!(cluster_points(transformed, &settings, 4), expected, "scale {scale}, shift {shift}");
        }
    }
}

#[test]
fn standardization_with_stretched_column_recovers_true_labels() {
    let (points, true_labels) = gallery::gaussians(200, 0.2, 0.25, 2);
    let stretched = map_coordinates(&points, |_, column, value| if column == 1 { value * 1e4 } else { value });
    let settings = GraphSettings { standardize: true, ..GraphSettings::default() };
    assert_eq!(cluster_points(stretched, &settings, 4), true_labels);
}

#[test]
fn cosine_metric_with_scaled_rows_recovers_true_labels() {
    let (points, true_labels) = gallery::gaussians(200, 0.2, 0.25, 2);
    let scaled = map_coordinates(&points, |row, _, value| (value - 1.0) * (1 + row % 50) as f64);
    let settings = GraphSettings { metric: Metric::Cosine, ..GraphSettings::default() };
    assert_eq!(cluster_points(scaled, &settings, 4), true_labels);
}

#[test]
fn silhouette_width_on_full_graph_recovers_true_labels() {
    let (points, true_labels) = gallery::gaussians(200, 0.2, 0.25, 2);
    let settings = GraphSettings { connect: Connect::Full, width: Width::Silhouette, ..GraphSettings::default() };
    assert_eq!(cluster_points(points, &settings, 4), true_labels);
}

/// Returns the total edge weight for each of several graph settings, after multiplying all lengths by `scale`.
fn compute_total_weights(points: &Points, distances: &Points, scale: f64) -> Vec<f64> {
    let scale_values = |matrix: &Points| map_coordinates(matrix, |_, _, value| value * scale);
    let compute_total_weight = |content: Content, settings: &GraphSettings, fusion: Option<Fusion>| {
        let options = Building { fusion, ..Building::new(settings) };
        Dataset::build(vec![Input::new("a view", content)], &options).unwrap().graph.total_weight()
    };
    let default_settings = GraphSettings::default();
    let point_settings = [
        GraphSettings::default(),
        GraphSettings { standardize: true, ..GraphSettings::default() },
        GraphSettings { metric: Metric::Cosine, ..GraphSettings::default() },
        GraphSettings { width: Width::Fixed(0.3 * scale), ..GraphSettings::default() },
        GraphSettings { connect: Connect::Ball, radius: Some(0.4 * scale), ..GraphSettings::default() },
    ];
    let mut weights = Vec::new();
    for settings in &point_settings {
        weights.push(compute_total_weight(Content::Points(scale_values(points)), settings, None));
    }
    weights.push(compute_total_weight(Content::Points(scale_values(points)), &default_settings, Some(Fusion::Joined)));
    weights.push(compute_total_weight(Content::Distances(scale_values(distances)), &default_settings, None));
    weights
}

#[test]
fn graph_with_tiny_coordinates_has_the_same_total_weight() {
    for dimension in [2, 12] {
        let (points, _) = gallery::moons(400, 0.1, dimension, 0.5, 1);
        let compute_manhattan_distance =
            |u: usize, v: usize| (0..2).map(|column| (points.get(u, column) - points.get(v, column)).abs()).sum();
        let distances = create_points(400, 400, compute_manhattan_distance);
        let expected_weights = compute_total_weights(&points, &distances, 1.0);
        let actual_weights = compute_total_weights(&points, &distances, 1e-170);
        for (actual, expected) in actual_weights.iter().zip(&expected_weights) {
            assert!((actual / expected - 1.0).abs() < 1e-5, "{actual_weights:?}, expected {expected_weights:?}");
        }
    }
}

/// Returns five points on a line, of which the first two are identical.
fn create_points_with_duplicate() -> Points {
    Points::new(vec![0.0, 0.0, 1.0, 5.0, 6.0], 1).unwrap()
}

#[test]
fn identical_points_are_merged_into_one_vertex() {
    let dataset = Dataset::from_points(create_points_with_duplicate(), &GraphSettings::default()).unwrap();
    assert_eq!(dataset.graph.sizes(), Some(&[2.0, 1.0, 1.0, 1.0][..]));
}

#[test]
fn score_with_split_identical_points_is_infeasible() {
    let dataset = Dataset::from_points(create_points_with_duplicate(), &GraphSettings::default()).unwrap();
    let solution = dataset.score(&[0, 1, 0, 1, 1], &Settings::new(2), &()).unwrap();
    assert_eq!(solution.status, Status::Infeasible);
    assert_eq!(solution.gap(), None);
}

#[test]
fn single_distinct_point_forms_one_cluster() {
    assert_eq!(cluster_points(Points::new(vec![2.0; 6], 2).unwrap(), &GraphSettings::default(), 1), [0, 0, 0]);
}

#[test]
fn dataset_assigns_severities_to_notes_and_warnings() {
    let input = Input {
        notes: vec!["a note".into()],
        warnings: vec!["a warning".into()],
        ..create_input(create_points_with_duplicate())
    };
    let settings = GraphSettings { shared: Some(1), ..GraphSettings::default() };
    let dataset = Dataset::build(vec![input], &Building::new(&settings)).unwrap();
    let list_severities = |messages: &[Message]| messages.iter().map(Message::severity).collect::<Vec<_>>();
    // The input's note, the duplicate rows, and the search method.
    assert_eq!(list_severities(&dataset.notes), [Severity::Info; 3]);
    // The input's warning, and the unused `shared` option.
    assert_eq!(list_severities(&dataset.warnings), [Severity::Warning; 2]);
}

#[test]
fn snn_fusion_recovers_clusters_that_each_view_misses() {
    for (k, (views, true_labels)) in [(3, gallery::ring_views(300, 0.15, 0)), (2, gallery::moon_views(200, 0.15, 0))] {
        let measure_accuracy = |views: &[Points], fusion: Option<Fusion>| {
            let labels = cluster_views(views.iter().cloned().map(create_input).collect(), fusion, k).unwrap();
            compute_accuracy(&labels, &true_labels)
        };
        for single_view in views.chunks(1) {
            let view_accuracy = measure_accuracy(single_view, None);
            assert!(view_accuracy < 0.97, "k {k}, accuracy {view_accuracy}");
        }
        let fused_accuracy = measure_accuracy(&views, Some(Fusion::Snn));
        assert!(fused_accuracy >= 0.99, "k {k}, accuracy {fused_accuracy}");
    }
}

#[test]
fn each_fusion_recovers_well_separated_clusters() {
    let views = [1, 2, 3].map(|seed| gallery::gaussians(200, 0.4, 0.25, seed));
    let (_, true_labels) = &views[0];
    for &fusion in Fusion::VARIANTS {
        let inputs = views.iter().map(|(points, _)| create_input(points.clone())).collect();
        let labels = cluster_views(inputs, Some(fusion), 4).unwrap();
        assert!(compute_accuracy(&labels, true_labels) > 0.97, "{fusion}");
    }
}

#[test]
fn anchor_and_consensus_fusions_with_noise_view_recover_clusters() {
    let (views, true_labels) = gallery::moon_views(600, 0.05, 0);
    let noise = Points::new((0..1200).map(|index| f64::from(index * index).sin()).collect(), 2).unwrap();
    for fusion in [Fusion::Anchors, Fusion::Consensus] {
        let inputs = views.iter().chain([&noise]).cloned().map(create_input).collect();
        let labels = cluster_inputs(inputs, &GraphSettings::default(), Some(fusion), 2).unwrap();
        assert!(compute_accuracy(&labels, &true_labels) > 0.95, "{fusion}");
    }
}

/// Returns an input with the ids `p<number>` for each of `id_numbers`.
fn create_named_input(name: &str, points: Points, id_numbers: impl Iterator<Item = usize>) -> Input {
    let ids = Ids::Names(id_numbers.map(|number| format!("p{number}").into_bytes()).collect());
    Input { ids, ..Input::new(name, Content::Points(points)) }
}

/// Returns two views with 60 rows each.
fn create_view_pair() -> [Points; 2] {
    let (views, _) = gallery::moon_views(60, 0.2, 1);
    views
}

/// Clusters the first view of [`create_view_pair`], named `a.csv` and with the ids `p0` to `p59`, together with
/// `second_input`.
fn cluster_with_reference_view(second_input: Input) -> Result<Vec<i32>> {
    let [first_view, _] = create_view_pair();
    cluster_views(vec![create_named_input("a.csv", first_view, 0..60), second_input], None, 3)
}

#[test]
fn alignment_of_reversed_view_restores_row_order() {
    let [_, view] = create_view_pair();
    let reversed_view = map_coordinates(&view, |row, column, _| view.get(59 - row, column));
    let actual = cluster_with_reference_view(create_named_input("b.csv", reversed_view, (0..60).rev())).unwrap();
    let expected = cluster_with_reference_view(create_input(view)).unwrap();
    assert_eq!(actual, expected);
}

#[test]
fn alignment_with_missing_id_is_rejected() {
    let [_, view] = create_view_pair();
    let result = cluster_with_reference_view(create_named_input("b.csv", view, 1..61));
    assert_error_contains(result, "b.csv lacks the id \"p0\" of a.csv");
}

#[test]
fn alignment_with_different_row_count_is_rejected() {
    let (points, _) = gallery::rings(59, 0.1, 0);
    assert_error_contains(cluster_with_reference_view(create_input(points)), "59 rows, but a.csv has 60");
}

#[test]
fn alignment_accepts_graph_as_view() {
    let input = Input::new("a graph", Content::Graph(tightcut::graph::gallery::cycle(60)));
    assert_eq!(cluster_with_reference_view(input).unwrap().len(), 60);
}

/// Returns the fusions that accept graphs as views.
fn list_graph_fusions() -> impl Iterator<Item = Fusion> {
    Fusion::VARIANTS.iter().copied().filter(|fusion| !matches!(fusion, Fusion::Joined | Fusion::Anchors))
}

/// Fuses two planted-partition graphs on 40 vertices. In view i, each edge has the weight `edge_weights[i]`, and each
/// vertex has the weight `vertex_weights[i]`.
fn fuse_planted_graphs(fusion: Fusion, edge_weights: [f64; 2], vertex_weights: [f64; 2]) -> Result<Graph> {
    let create_view = |view: usize| {
        let (planted, _) = tightcut::graph::gallery::planted(40, 2, 12, 0.3, view as u64);
        let mut graph = Graph::from_edges(40, planted.edges().map(|(u, v, _)| (u, v, edge_weights[view]))).unwrap();
        graph.set_sizes(vec![vertex_weights[view]; 40]).unwrap();
        Input::new("a view", Content::Graph(graph))
    };
    let settings = GraphSettings::default();
    let options = Building { fusion: Some(fusion), k: Some(2), ..Building::new(&settings) };
    Ok(Dataset::build(vec![create_view(0), create_view(1)], &options)?.graph)
}

#[test]
fn graph_fusions_are_invariant_under_scaling_of_edge_weights() {
    for fusion in list_graph_fusions() {
        let unscaled = fuse_planted_graphs(fusion, [1.0; 2], [1.0, 3.0]).unwrap();
        let scaled = fuse_planted_graphs(fusion, [1e3, 1e-9], [1.0, 3.0]).unwrap();
        for ((_, _, expected), (_, _, actual)) in unscaled.edges().zip(scaled.edges()) {
            assert!((expected / actual - 1.0).abs() < 1e-9, "{fusion}");
        }
    }
}

#[test]
fn graph_fusions_with_one_weighted_view_keep_its_vertex_weights() {
    for fusion in list_graph_fusions() {
        let graph = fuse_planted_graphs(fusion, [1.0; 2], [1.0, 3.0]).unwrap();
        assert_eq!(graph.sizes(), Some(&[3.0; 40][..]), "{fusion}");
    }
}

#[test]
fn graph_fusions_with_conflicting_vertex_weights_are_rejected() {
    for fusion in list_graph_fusions() {
        assert_error_contains(fuse_planted_graphs(fusion, [1.0; 2], [2.0, 3.0]), "different weights");
    }
}
