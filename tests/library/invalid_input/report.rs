//! HTML reports for inconsistent solutions and datasets.

use tightcut::graph::gallery as graph_generators;
use tightcut::report::Report;
use tightcut::{Coordinates, Graph, Solution};

use super::{create_ids, create_merged_dataset};
use crate::create_settings_without_bounds;

fn solve_cycle() -> (Graph, Solution) {
    let graph = graph_generators::cycle(12);
    let solution = tightcut::solve(&graph, &create_settings_without_bounds(2)).unwrap();
    (graph, solution)
}

#[test]
fn html_with_solution_for_another_graph_shows_a_note() {
    let (_, solution) = solve_cycle();
    let html = Report::new("cycle", &graph_generators::cycle(5), &solution).html();
    assert!(html.contains("invalid labels of length 12: expected 5"));
}

#[test]
fn html_with_replaced_dataset_graph_shows_a_note() {
    let mut dataset = create_merged_dataset();
    let solution = dataset.solve(&create_settings_without_bounds(2), &()).unwrap();
    dataset.graph = graph_generators::cycle(3);
    assert!(Report::of_dataset("points", &dataset, &solution).html().contains("invalid graph with 3 vertices"));
}

#[test]
fn html_with_wrong_id_count_lists_row_indices() {
    let mut dataset = create_merged_dataset();
    let solution = dataset.score(&[0, 0, 0, 1, 1, 1], &create_settings_without_bounds(2), &()).unwrap();
    dataset.ids = create_ids(1);
    assert!(Report::of_dataset("points", &dataset, &solution).html().contains("3, 4, 5"));
}

#[test]
fn html_with_missing_or_infinite_positions_omits_those_points() {
    let mut dataset = create_merged_dataset();
    let solution = dataset.solve(&create_settings_without_bounds(2), &()).unwrap();
    dataset.positions = Some(vec![[f32::INFINITY; 2]; 5]);
    assert!(!Report::of_dataset("points", &dataset, &solution).html().contains("by final cluster"));
}

#[test]
fn html_with_incomplete_embedding_draws_the_other_points() {
    let (graph, mut solution) = solve_cycle();
    solution.embedding = Some(Coordinates { values: vec![0.0, 1.0, 2.0], rows: vec![1.0; 8] });
    assert!(Report::new("cycle", &graph, &solution).html().contains("by final cluster"));
}

#[test]
fn html_with_too_few_spectral_labels_omits_their_plot() {
    let (graph, mut solution) = solve_cycle();
    solution.embedding = Some(Coordinates { values: vec![0.0, 1.0, 2.0], rows: vec![1.0; 36] });
    solution.spectral_labels = Some(vec![0]);
    solution.spectral_cut = Some(1.0);
    assert!(!Report::new("cycle", &graph, &solution).html().contains("by plain spectral clustering"));
}

#[test]
fn html_with_extreme_values_draws_charts() {
    let (graph, mut solution) = solve_cycle();
    for value in [f64::NAN, f64::NEG_INFINITY, f64::MAX, 1e300, -1.0] {
        solution.cut = value;
        solution.spectral_bound = Some(-value);
        solution.trace.cuts = vec![(-value, -value), (value, value)];
        solution.trace.estimates = solution.trace.cuts.clone();
        assert!(Report::new("cycle", &graph, &solution).html().contains("bound (estimate)"));
    }
}
