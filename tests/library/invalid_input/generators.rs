//! Out-of-range arguments of the generators of synthetic points and graphs.

use tightcut::graph::gallery as graph_generators;
use tightcut::points::gallery as point_generators;

#[test]
fn point_generator_with_zero_points_returns_one_point() {
    assert_eq!(point_generators::rings(0, 0.1, 0).0.len(), 1);
}

#[test]
fn point_generator_with_noise_out_of_range_returns_points() {
    for noise in [f64::NAN, f64::INFINITY, f64::MIN] {
        assert_eq!(point_generators::moons(50, noise, 2, 0.5, 0).0.len(), 50);
    }
}

#[test]
fn planted_with_k_out_of_range_clamps_k() {
    assert_eq!(graph_generators::planted(4, 0, 2, 0.1, 0).1, [0; 4]);
    assert_eq!(graph_generators::planted(4, usize::MAX, 2, 0.1, 0).1, [0, 1, 2, 3]);
}

#[test]
fn ring_of_cliques_with_empty_cliques_returns_empty_graph() {
    assert_eq!(graph_generators::ring_of_cliques(3, 0, 1.0).vertex_count(), 0);
}

#[test]
fn ring_of_cliques_with_invalid_bridge_clamps_the_weight() {
    for (bridge_weight, expected_component_count) in [(f64::NAN, 3), (-1.0, 3), (f64::INFINITY, 1)] {
        assert_eq!(graph_generators::ring_of_cliques(3, 2, bridge_weight).component_count(), expected_component_count);
    }
}

#[test]
#[should_panic(expected = "expected at most 200000000")]
fn hypercube_with_overflowing_vertex_count_panics_with_limit() {
    graph_generators::hypercube(64);
}
