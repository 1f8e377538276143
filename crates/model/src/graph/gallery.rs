//! Generators of graphs with known structure, for tests, benchmarks and experiments.
//!
//! # Panics
//!
//! Each function panics if the graph would exceed a size limit of [`Graph::from_edges`], such as [`MAX_VERTICES`] or
//! [`MAX_EDGES`](super::MAX_EDGES).

use rand::RngExt;

use super::adjacency::Graph;
use super::assembly::MAX_VERTICES;
use super::edge_buffer::MAX_WEIGHT;
use crate::random::create_rng;

/// Id of the random stream of [`planted`].
const PLANTED_STREAM_ID: u64 = 0x91a7;
/// Id of the random stream of [`power_law`].
const POWER_LAW_STREAM_ID: u64 = 0x9017;

/// The product of `factors`. It panics above [`MAX_VERTICES`], so that an overflow cannot give a smaller graph.
fn count_vertices(factors: &[usize]) -> usize {
    let count = factors.iter().copied().fold(1, usize::saturating_mul);
    assert!(count <= MAX_VERTICES, "invalid vertex count {count}: expected at most {MAX_VERTICES}");
    count
}

fn build_weighted(n: usize, edges: impl IntoIterator<Item = (usize, usize, f64)>) -> Graph {
    Graph::from_edges(n, edges).expect("a generated graph must be within the size limits")
}

fn build_unweighted(n: usize, edges: impl IntoIterator<Item = (usize, usize)>) -> Graph {
    build_weighted(n, edges.into_iter().map(|(u, v)| (u, v, 1.0)))
}

/// The cycle on `n` vertices.
pub fn cycle(n: usize) -> Graph {
    build_unweighted(n, (0..n).map(|u| (u, (u + 1) % n)))
}

/// The grid graph with one dimension for each of `side_lengths`: a path for one, a three-dimensional mesh for three.
pub fn grid(side_lengths: &[usize]) -> Graph {
    let n = count_vertices(side_lengths);
    let iter_axis_edges = |axis: usize| {
        let stride: usize = side_lengths[..axis].iter().product();
        let side_length = side_lengths[axis];
        (0..n).filter(move |u| u / stride % side_length + 1 < side_length).map(move |u| (u, u + stride))
    };
    build_unweighted(n, (0..side_lengths.len()).flat_map(iter_axis_edges))
}

/// The hypercube on 2^`dimension` vertices.
pub fn hypercube(dimension: usize) -> Graph {
    grid(&vec![2; dimension])
}

/// A ring of `clique_count` cliques of `clique_size` vertices, each joined to the next by one edge of `bridge_weight`.
///
/// `bridge_weight` is clamped to [0, [`MAX_WEIGHT`]], and NaN counts as 0.
pub fn ring_of_cliques(clique_count: usize, clique_size: usize, bridge_weight: f64) -> Graph {
    let n = count_vertices(&[clique_count, clique_size]);
    let bridge_weight = if bridge_weight.is_nan() { 0.0 } else { bridge_weight.clamp(0.0, MAX_WEIGHT) };
    let clique_edges = (0..n).flat_map(|u| (u / clique_size * clique_size..u).map(move |v| (u, v, 1.0)));
    let bridges = (0..clique_count.min(n)).map(|clique| {
        let clique_end = (clique + 1) * clique_size;
        (clique_end - 1, clique_end % n, bridge_weight)
    });
    build_weighted(n, clique_edges.chain(bridges))
}

/// Guattery and Miller's cockroach graph on 4n vertices: two paths of 2n vertices, whose second halves form a ladder
/// graph.
pub fn cockroach(n: usize) -> Graph {
    let path_edges = (0..4 * n).filter(|u| (u + 1) % (2 * n) != 0).map(|u| (u, u + 1));
    let cross_edges = (n..2 * n).map(|u| (u, u + 2 * n));
    build_unweighted(4 * n, path_edges.chain(cross_edges))
}

/// A planted-partition graph with `n` vertices in `k` clusters of equal size, and the cluster of each vertex.
///
/// Each vertex draws ⌈`degree` / 2⌉ neighbors, each from all vertices with probability `mixing`, and otherwise from the
/// same cluster. `k` is clamped to `1..=n`.
pub fn planted(n: usize, k: usize, degree: usize, mixing: f64, seed: u64) -> (Graph, Vec<i32>) {
    let mut rng = create_rng(seed, PLANTED_STREAM_ID);
    let k = k.min(n).max(1);
    let get_cluster = |u: usize| u * k / n;
    let mut edges = Vec::new();
    for u in 0..n {
        let cluster = get_cluster(u);
        let cluster_members = (cluster * n).div_ceil(k)..((cluster + 1) * n).div_ceil(k);
        for _ in 0..degree.div_ceil(2) {
            let candidates = if rng.random::<f64>() < mixing { 0..n } else { cluster_members.clone() };
            let v = rng.random_range(candidates);
            edges.push((u.min(v), u.max(v)));
        }
    }
    edges.sort_unstable();
    edges.dedup();
    (build_unweighted(n, edges), (0..n).map(|u| get_cluster(u) as i32).collect())
}

/// A graph with a power-law degree distribution, by preferential attachment.
///
/// Each new vertex draws `edges_per_vertex` earlier vertices with probability proportional to their degrees, and gets
/// one edge to each distinct one.
pub fn power_law(n: usize, edges_per_vertex: usize, seed: u64) -> Graph {
    let mut rng = create_rng(seed, POWER_LAW_STREAM_ID);
    // Each vertex occurs once for each of its edges. Vertex 0 occurs once more, so that the first draw is possible.
    let mut endpoints = vec![0];
    let mut edges = Vec::new();
    for u in 1..n {
        let mut neighbors: Vec<usize> =
            (0..edges_per_vertex).map(|_| endpoints[rng.random_range(0..endpoints.len())]).collect();
        neighbors.sort_unstable();
        neighbors.dedup();
        for v in neighbors {
            endpoints.extend([u, v]);
            edges.push((u, v));
        }
    }
    build_unweighted(n, edges)
}
