//! Modularity under constraints, with self-loops, and on many components.

use tightcut::graph::gallery;
use tightcut::{Bound, Graph, Objective, Settings, SizeLimits, Solution, score, solve, sweep, verify};

use crate::constraints::create_absolute_limits;
use crate::create_settings_without_bounds;

/// The modularity of the partition of `ring_of_cliques(8, 6, 1.0)` into its cliques.
const RING_MODULARITY: f64 = 0.8125;

/// The settings for modularity at resolution 1, without bounds.
fn create_settings(k: usize) -> Settings {
    Settings { objective: Objective::Modularity, resolution: Some(1.0), ..create_settings_without_bounds(k) }
}

fn list_sizes(solution: &Solution) -> Vec<usize> {
    solution.clusters.iter().map(|cluster| cluster.vertices).collect()
}

#[test]
fn bound_with_given_k_holds_for_any_k_within_limits() {
    let graph = gallery::ring_of_cliques(8, 6, 1.0);
    for limits in [create_absolute_limits(None, Some(25.0)), SizeLimits::default().with_balance("3%").unwrap()] {
        let settings = Settings { limits, bound: Bound::Tight, ..create_settings(2) };
        let upper_bound = 1.0 - solve(&graph, &settings).unwrap().bound().unwrap();
        assert!(upper_bound >= RING_MODULARITY);
    }
}

#[test]
fn min_size_with_free_k_merges_adjacent_cliques() {
    let settings = Settings { limits: create_absolute_limits(Some(10.0), None), ..create_settings(0) };
    let solution = solve(&gallery::ring_of_cliques(12, 5, 1.0), &settings).unwrap();
    assert_eq!(list_sizes(&solution), [10; 6]);
    assert_eq!(solution.edge_cut(), 6.0);
}

#[test]
fn max_size_with_free_k_halves_cliques() {
    let settings = Settings { limits: create_absolute_limits(None, Some(10.0)), ..create_settings(0) };
    assert_eq!(list_sizes(&solve(&gallery::ring_of_cliques(4, 20, 1.0), &settings).unwrap()), [10; 8]);
}

#[test]
fn fixed_vertices_with_free_k_number_their_communities() {
    let mut fixed = vec![-1; 48];
    fixed[0] = 5;
    fixed[6] = 0;
    let solution =
        solve(&gallery::ring_of_cliques(8, 6, 1.0), &Settings { fixed: Some(fixed), ..create_settings(0) }).unwrap();
    assert_eq!(solution.modularity(), Some(RING_MODULARITY));
    assert_eq!(solution.labels[5], 5);
    assert_eq!(solution.labels[11], 0);
}

#[test]
fn range_of_k_bounds_number_of_communities() {
    let graph = gallery::ring_of_cliques(8, 6, 1.0);
    for (range, expected_k) in [(2..=4, 4), (6..=10, 8), (10..=12, 10)] {
        let result = sweep(&graph, range, &create_settings(0), &()).unwrap();
        assert_eq!(result.solutions[result.suggested].clusters.len(), expected_k);
    }
}

#[test]
fn auto_k_skips_counts_whose_clusters_are_too_small() {
    let cliques = [0..30, 30..60, 60..90, 90..96];
    let internal_edges =
        cliques.iter().flat_map(|clique| clique.clone().flat_map(|u| (clique.start..u).map(move |v| (u, v, 1.0))));
    let graph = Graph::from_edges(96, internal_edges.chain([30, 60, 90].map(|v| (v - 1, v, 1.0)))).unwrap();
    assert_eq!(list_sizes(&solve(&graph, &create_settings_without_bounds(0)).unwrap()), [30, 30, 30, 6]);
    let settings = Settings { limits: create_absolute_limits(Some(20.0), None), ..create_settings_without_bounds(0) };
    assert_eq!(list_sizes(&solve(&graph, &settings).unwrap()), [30, 30, 36]);
}

#[test]
fn self_loop_adds_twice_its_weight_to_degree() {
    let graph = Graph::from_edges(3, [(0, 1, 1.0), (1, 1, 2.0), (2, 2, 1.0)]).unwrap();
    let expected = 1.0 - (6.0f64 / 8.0).powi(2) - (2.0f64 / 8.0).powi(2);
    assert_eq!(score(&graph, &[0, 0, 1], &create_settings(2)).unwrap().modularity(), Some(expected));
}

#[test]
fn graph_without_edges_has_singleton_communities() {
    let solution = solve(&Graph::from_edges(20, []).unwrap(), &create_settings(0)).unwrap();
    assert_eq!(list_sizes(&solution), [1; 20]);
    assert_eq!(solution.modularity(), Some(0.0));
}

#[test]
fn resolution_does_not_exceed_k() {
    let graph = gallery::power_law(60, 1, 0);
    for k in [20, 40, 60] {
        let solution = solve(&graph, &Settings { resolution: None, ..create_settings(k) }).unwrap();
        assert!(solution.resolution.unwrap() <= k as f64, "k = {k}");
    }
}

#[test]
fn bound_on_many_small_components_is_tight() {
    let ring = gallery::ring_of_cliques(6, 8, 1.0);
    let isolated_edges = (0..100).map(|index| (48 + 2 * index, 49 + 2 * index, 1.0));
    // Vertex 248 has only a self-loop, and vertex 249 has no edge.
    let graph = Graph::from_edges(250, ring.edges().chain(isolated_edges).chain([(248, 248, 1.0)])).unwrap();
    let settings = Settings { bound: Bound::Tight, keep_certificate: true, ..create_settings(0) };
    let solution = solve(&graph, &settings).unwrap();
    assert!((0.0..0.02).contains(&solution.gap().unwrap()), "{:?}", solution.gap());
    assert_eq!(verify(&graph, solution.certificate.as_ref().unwrap()).ok(), solution.tightened_bound);
}
