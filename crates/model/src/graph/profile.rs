//! Structural statistics of a graph, from which the stages select their strategies.

use tightcut_linalg::Csr;

/// The growth rate is low if 3-hop balls have less than this multiple of the vertices of 1-hop balls. For points in the
/// plane the ratio is up to 9.
const MAX_GROWTH_RATIO: f64 = 10.0;
/// Number of start vertices from which the growth rate is measured.
const SAMPLE_SIZE: usize = 100;
/// Maximum number of arcs that are followed from one start vertex.
const MAX_VISITED_ARCS: usize = 20_000;
/// Degrees are skewed if the expected degree of a random edge's endpoint exceeds this multiple of the mean degree.
const SKEWED_DEGREE_RATIO: f64 = 1.4;

/// A classification of a graph by its sparsity pattern.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct GraphProfile {
    /// Whether neighborhoods grow slowly with their radius, as in meshes and in graphs of low-dimensional points.
    pub has_low_growth_rate: bool,
    /// Whether the graph has hubs, as social networks do and nearest-neighbor graphs do not.
    pub has_skewed_degrees: bool,
}

impl GraphProfile {
    pub(crate) fn new(adjacency: &Csr<f64>) -> Self {
        Self { has_low_growth_rate: has_low_growth_rate(adjacency), has_skewed_degrees: has_skewed_degrees(adjacency) }
    }

    /// Whether the graph resembles a nearest-neighbor graph of high-dimensional points.
    pub fn is_high_dimensional(self) -> bool {
        !self.has_low_growth_rate && !self.has_skewed_degrees
    }
}

fn has_low_growth_rate(adjacency: &Csr<f64>) -> bool {
    let vertex_count = adjacency.row_count();
    // For each vertex, the last start vertex whose search has visited it.
    let mut last_start = vec![usize::MAX; vertex_count];
    // The number of vertices within 1, 2 and 3 hops, summed over the sample.
    let mut ball_sizes = [0; 3];
    for start in (0..vertex_count).step_by(vertex_count.div_ceil(SAMPLE_SIZE).max(1)) {
        let mut ball = vec![start];
        let mut frontier_start = 0;
        let mut visited_arc_count = 0;
        last_start[start] = start;
        for ball_size in &mut ball_sizes {
            let frontier = frontier_start..ball.len();
            frontier_start = ball.len();
            for index in frontier {
                if visited_arc_count < MAX_VISITED_ARCS {
                    let neighbors = adjacency.row(ball[index]).map(|(v, _)| v);
                    visited_arc_count += neighbors.len();
                    ball.extend(neighbors.filter(|&v| std::mem::replace(&mut last_start[v], start) != start));
                }
            }
            *ball_size += ball.len();
        }
    }
    let [one_hop_size, _, three_hop_size] = ball_sizes;
    (three_hop_size as f64) < MAX_GROWTH_RATIO * one_hop_size as f64
}

/// Computes [`GraphProfile::has_skewed_degrees`] alone, for a contracted graph, which has no profile.
pub fn has_skewed_degrees(adjacency: &Csr<f64>) -> bool {
    let squared_degrees: f64 = (0..adjacency.row_count()).map(|v| (adjacency.row_range(v).len() as f64).powi(2)).sum();
    squared_degrees * adjacency.row_count() as f64 > SKEWED_DEGREE_RATIO * (adjacency.nonzero_count() as f64).powi(2)
}
