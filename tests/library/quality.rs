//! Quality thresholds on generated graphs, at the default effort.
//!
//! Each comment gives the range that was measured with the solver seeds 0 to 9. The threshold is slightly worse than
//! that range, so a change that only reorders random draws passes, and a loss of quality fails.

use tightcut::graph::gallery;
use tightcut::points::GraphSettings;
use tightcut::{Dataset, Graph, Objective, Settings, SizeLimits, solve};

use crate::create_settings_without_bounds;

/// The default neighbor graph of `point_count` points on two noisy half circles.
fn create_moons_graph(point_count: usize) -> Graph {
    let (points, _) = tightcut::points::gallery::moons(point_count, 0.12, 2, 0.5, 1);
    Dataset::from_points(points, &GraphSettings::default()).unwrap().graph
}

fn compute_ncut(graph: &Graph, k: usize) -> f64 {
    solve(graph, &Settings { objective: Objective::Ncut, ..create_settings_without_bounds(k) }).unwrap().cut
}

fn compute_modularity(graph: &Graph) -> f64 {
    solve(graph, &Settings { objective: Objective::Modularity, ..create_settings_without_bounds(0) })
        .unwrap()
        .modularity()
        .unwrap()
}

/// The tightened bound divided by the cut, for NCut.
fn compute_bound_ratio(graph: &Graph, k: usize) -> f64 {
    let solution = solve(graph, &Settings { objective: Objective::Ncut, ..Settings::new(k) }).unwrap();
    solution.tightened_bound.unwrap() / solution.cut
}

#[test]
fn ncut_on_planted_partition_meets_threshold() {
    // Measured: 3.4940 to 3.4944. The planted labels have 3.5681.
    let (graph, _) = gallery::planted(800, 8, 10, 0.5, 1);
    let cut = compute_ncut(&graph, 8);
    assert!(cut <= 3.496, "cut {cut}");
}

#[test]
fn ncut_on_moons_neighbor_graph_meets_threshold() {
    // Measured: 0.3887 with every seed.
    let cut = compute_ncut(&create_moons_graph(1000), 12);
    assert!(cut <= 0.3895, "cut {cut}");
}

#[test]
fn edge_cut_on_balanced_grid_is_near_straight_cut() {
    // Three horizontal and three vertical lines give 16 equal squares. Measured: 1.017 to 1.038 times their cut.
    let straight_cut = 6.0 * 48.0;
    let limits = SizeLimits { balance: Some(0.03), ..SizeLimits::default() };
    let settings = Settings { objective: Objective::EdgeCut, limits, ..create_settings_without_bounds(16) };
    let cut = solve(&gallery::grid(&[48, 48]), &settings).unwrap().cut;
    assert!(cut <= 1.05 * straight_cut, "cut {cut}");
}

#[test]
fn modularity_on_ring_of_cliques_meets_threshold() {
    // Measured: 0.8871 to 0.8879, which is the value for pairs of cliques. Single cliques have 0.8758.
    let modularity = compute_modularity(&gallery::ring_of_cliques(30, 5, 1.0));
    assert!(modularity >= 0.887, "modularity {modularity}");
}

#[test]
fn modularity_on_power_law_graph_meets_threshold() {
    // Measured: 0.4204 to 0.4265.
    let modularity = compute_modularity(&gallery::power_law(2000, 3, 1));
    assert!(modularity >= 0.419, "modularity {modularity}");
}

#[test]
fn tightened_bound_on_grid_meets_threshold() {
    // Measured: 0.9617 to 0.9638.
    let ratio = compute_bound_ratio(&gallery::grid(&[20, 15]), 4);
    assert!((0.955..=1.0).contains(&ratio), "bound / cut = {ratio}");
}

#[test]
fn tightened_bound_on_moons_neighbor_graph_meets_threshold() {
    // Measured: 0.9991 to 0.9996.
    let ratio = compute_bound_ratio(&create_moons_graph(400), 8);
    assert!((0.995..=1.0).contains(&ratio), "bound / cut = {ratio}");
}
