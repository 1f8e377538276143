//! Balanced k-way partitioning with METIS's semantics.

use tightcut::graph::gallery;
use tightcut::{Error, Graph, Parts, PartsRequest, even_parts};

/// The number of vertices in each of the `k` parts.
fn count_vertices(parts: &Parts, k: i32) -> Vec<usize> {
    (0..k).map(|part| parts.labels.iter().filter(|&&label| label == part).count()).collect()
}

#[test]
fn connected_parts_on_disconnected_graph_keep_balance() {
    let graph = Graph::from_edges(403, gallery::grid(&[20, 20]).edges()).unwrap();
    let parts = even_parts(&graph, &PartsRequest { connected: true, ..PartsRequest::new(4) }, &()).unwrap();
    assert!(count_vertices(&parts, 4).iter().all(|&count| count <= 103));
    assert!(parts.shortfall.unwrap().contains("not connected"));
}

#[test]
fn negligible_target_gives_empty_part() {
    let request =
        PartsRequest { targets: vec![vec![0.5, 1e-10, 0.5, 1e-10]], balance: vec![0.0], ..PartsRequest::new(4) };
    let parts = even_parts(&gallery::grid(&[20, 20]), &request, &()).unwrap();
    assert_eq!(count_vertices(&parts, 4), [200, 0, 200, 0]);
    assert_eq!(parts.shortfall, None);
}

#[test]
fn targets_hold_with_one_part_for_each_vertex() {
    let mut graph = gallery::cycle(40);
    graph.set_sizes((1..=40).map(f64::from).collect()).unwrap();
    let targets = (1..=40).rev().map(|size| f64::from(size) / 820.0).collect();
    let parts = even_parts(&graph, &PartsRequest { targets: vec![targets], ..PartsRequest::new(40) }, &()).unwrap();
    assert_eq!(parts.labels, (0..40).rev().collect::<Vec<_>>());
    assert_eq!(parts.shortfall, None);
}

#[test]
fn insufficient_memory_is_rejected() {
    let request = PartsRequest { memory: 100_000, ..PartsRequest::new(4) };
    let result = even_parts(&gallery::grid(&[100, 100]), &request, &());
    assert!(matches!(result, Err(Error::Memory(_))));
}
