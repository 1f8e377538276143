//! Invalid arguments and inconsistent fields of `Points`, `Dataset` and `Predictor`.

use tightcut::graph::gallery as graph_generators;
use tightcut::io::{Content, Ids, Input, Sheet};
use tightcut::points::{GraphSettings, Metric, Points, Width};
use tightcut::{Building, Coordinates, Dataset, Fusion, Predictor, Result, Settings, Solution};

use super::{create_collinear_points, create_ids, create_merged_dataset};
use crate::{assert_error, create_settings_without_bounds};

fn build_dataset(inputs: Vec<Input>, fusion: Option<Fusion>, k: usize) -> Result<Dataset> {
    Dataset::build(inputs, &Building { fusion, k: Some(k), ..Building::new(&GraphSettings::default()) })
}

fn create_input(point_count: usize) -> Input {
    Input::new("line", Content::Points(create_collinear_points(point_count)))
}

#[test]
fn sparse_points_with_too_many_entries_return_error() {
    let entries = std::iter::repeat_n((0, 0, 1.0), usize::MAX);
    assert_error(Points::from_sparse(1, 1, entries), "invalid entries: expected at most 1000000000");
}

#[test]
fn from_points_with_invalid_width_returns_error() {
    for sigma in [0.0, -1.0, f64::NAN, f64::INFINITY] {
        let settings = GraphSettings { width: Width::Fixed(sigma), ..GraphSettings::default() };
        assert_error(Dataset::from_points(create_collinear_points(5), &settings), &format!("invalid `width` {sigma}"));
    }
}

#[test]
fn silhouette_width_with_isolated_row_builds_a_graph() {
    let distances = Points::from_sparse(7, 7, (0..6).map(|row| (row, (row + 1) % 6, 1.0))).unwrap();
    let settings = GraphSettings { width: Width::Silhouette, ..GraphSettings::default() };
    let inputs = vec![Input::new("cycle", Content::Distances(distances))];
    let dataset = Dataset::build(inputs, &Building { k: Some(2), ..Building::new(&settings) }).unwrap();
    assert_eq!(dataset.graph.isolated_count(), 1);
}

#[test]
fn predict_with_overflow_in_standardization_returns_error() {
    for metric in [Metric::Euclidean, Metric::Cosine] {
        let settings = GraphSettings { standardize: true, metric, ..GraphSettings::default() };
        let predictor = Predictor::new(Points::new(vec![0.0, 1e-20], 1).unwrap(), vec![0, 1], &settings).unwrap();
        assert_error(predictor.predict(Points::from_f32(vec![1e30], 1).unwrap()), "after standardising, row 1");
    }
}

#[test]
fn build_with_wrong_id_count_returns_error() {
    let inputs = vec![create_input(5), Input { ids: create_ids(3), ..create_input(5) }];
    assert_error(build_dataset(inputs, None, 2), "line: invalid ids of length 3: expected 5");
}

#[test]
fn build_with_wrong_truth_length_returns_error() {
    let inputs = vec![create_input(5), Input { ids: create_ids(5), truth: Some(vec![0]), ..create_input(5) }];
    assert_error(build_dataset(inputs, None, 2), "line: invalid truth of length 1: expected 5");
}

#[test]
fn build_with_non_square_distances_returns_error() {
    let inputs = vec![Input::new("matrix", Content::Distances(create_collinear_points(5)))];
    assert_error(build_dataset(inputs, None, 2), "matrix: invalid distances of shape 5 × 1");
}

#[test]
fn build_with_two_spellings_of_one_id_returns_error() {
    let inputs =
        [["1", "1.0"], ["1", "2"]].map(|ids| Input { ids: Ids::Names(ids.map(Into::into).into()), ..create_input(2) });
    assert_error(build_dataset(inputs.into(), None, 2), "two spellings of an id");
}

#[test]
fn anchor_fusion_with_zero_k_returns_error() {
    let inputs = vec![create_input(3); 2];
    assert_error(build_dataset(inputs, Some(Fusion::Anchors), 0), "invalid `k` 0: expected 1 to 3");
}

#[test]
fn graph_fusion_with_k_out_of_range_returns_error() {
    for fusion in [Fusion::Coreg, Fusion::Learned, Fusion::Snn, Fusion::Consensus] {
        for k in [0, 7, usize::MAX] {
            let inputs = vec![Input::new("cycle", Content::Graph(graph_generators::cycle(6))); 2];
            assert_error(build_dataset(inputs, Some(fusion), k), &format!("invalid `k` {k}: expected 1 to 6"));
        }
    }
}

#[test]
fn spread_with_too_few_values_returns_empty_vector() {
    assert!(create_merged_dataset().spread(&[0, 1, 2]).is_empty());
}

#[test]
fn solution_for_rows_with_empty_solution_returns_empty_values() {
    let mut solution = Solution::default();
    solution.embedding = Some(Coordinates { values: Vec::new(), rows: Vec::new() });
    let solution = create_merged_dataset().solution_for_rows(solution);
    assert!(solution.labels.is_empty());
    assert!(solution.embedding.unwrap().rows.is_empty());
}

#[test]
fn vertex_ids_with_wrong_id_count_returns_row_indices() {
    let mut dataset = create_merged_dataset();
    dataset.ids = create_ids(1);
    assert_eq!(dataset.vertex_ids().text(1), "2");
}

#[test]
fn score_with_wrong_id_count_reports_the_row_index() {
    let mut dataset = create_merged_dataset();
    dataset.ids = create_ids(0);
    let solution = dataset.score(&[0, 1, 0, 1, 1, 1], &create_settings_without_bounds(2), &()).unwrap();
    assert!(solution.notes.iter().any(|note| note.contains("with id 1")));
}

#[test]
fn dataset_with_replaced_graph_returns_error() {
    let mut dataset = create_merged_dataset();
    let labels = [0, 0, 0, 1, 1, 1];
    dataset.graph = graph_generators::cycle(3);
    let expected = "invalid graph with 3 vertices: expected 4";
    assert_error(dataset.solve(&Settings::new(2), &()), expected);
    assert_error(dataset.score(&labels, &Settings::new(2), &()), expected);
    assert_error(dataset.compare(&Settings::new(2), &[], 1, &()), expected);
    assert_error(dataset.explain(&labels, None, &Sheet::default()), expected);
}

#[test]
fn explain_with_wrong_id_count_returns_error() {
    let mut dataset = create_merged_dataset();
    dataset.ids = create_ids(2);
    assert_error(dataset.explain(&[0; 6], None, &Sheet::default()), "invalid ids of length 2: expected 6");
}

#[test]
fn explain_with_wrong_table_length_returns_error() {
    let explanation = create_merged_dataset().explain(&[0; 6], Some(&create_collinear_points(4)), &Sheet::default());
    assert_error(explanation, "invalid table of length 4: expected 6");
}
